//! Emits the function around the instructions: a prologue, the loops over threadgroups and chunks,
//! and the kernel's blocks with their masks.

mod blocks;
mod outer_loops;

use anymetal_ir::Op;

use self::blocks::Blocks;
use self::outer_loops::OuterLoops;
use super::abi::{SCRATCH_ALIGN, THREADGROUP_BYTES};
use super::builder::Builder;
use super::launch;
use super::memory::{self, Memory};
use super::plan::{Place, Plan};
use super::values::{Piece, Values};

/// A kernel as LLVM vector code.
pub struct VectorModule {
    pub text: String,
    /// The scratch memory that each concurrent call needs.
    pub scratch_bytes: u64,
}

pub fn emit_module(plan: &Plan) -> VectorModule {
    let (lanes, locals) = (plan.lanes(), plan.locals().frame_bytes());
    let mut builder = Builder::new(plan.isa(), lanes.width, plan.optimizes_for_size(), locals);
    let (out, values) = (&mut builder, &mut Values::new(plan));
    let mut blocks = Blocks::new(out, plan);
    let mut loops = OuterLoops::new(out, lanes);

    out.start(loops.entry());
    let entry_label = out.take_text();
    write_prologue(out, values);
    let memory = Memory::new(out, values);
    let prologue = out.take_text();

    // The blocks are written before the loops around them, since they decide the frame's size.
    for &block in &plan.function().layout {
        blocks.emit(out, values, &memory, &mut loops, block);
    }
    let resume_points = blocks.emit_resume_points(out);
    let body = out.take_text();

    let frame_bytes = out.frame_bytes().next_multiple_of(SCRATCH_ALIGN as u64);
    let suspends = !resume_points.is_empty();
    // Chunks that never suspend can all use one frame.
    let frame_stride = suspends.then_some(frame_bytes);
    loops.open(out, frame_stride);
    blocks.reset_slots(out, values);
    loops.enter_chunk(out, blocks.entry(), &resume_points);
    loops.close(out, suspends);
    memory.write_epilogue(out);
    out.line("ret void");
    let outer_loops = out.take_text();

    launch::write_definitions(out, plan.kernel());
    // `noalias` promises that every access to that memory derives from the parameter. LLVM would
    // forward a store to a later load straight past an access by absolute address.
    let scratch = match out.has_absolute_addresses() {
        true => format!("ptr align {SCRATCH_ALIGN}"),
        false => format!("ptr noalias align {SCRATCH_ALIGN}"),
    };
    out.top_level(format_args!(
        "define internal void @run(ptr noalias %launch, i64 %first, i64 %end, {scratch} %threadgroup, {scratch} %frames) #0 {{"
    ));
    let allocas = out.take_allocas();
    out.text += &[entry_label, allocas, prologue, outer_loops, body].concat();
    out.top_level("}");
    let frames = if suspends { lanes.chunks } else { 1 };
    VectorModule {
        text: builder.finish(),
        scratch_bytes: THREADGROUP_BYTES + frame_bytes * u64::from(frames),
    }
}

/// Computes what is the same for the whole call.
fn write_prologue(out: &mut Builder, values: &mut Values) {
    let (plan, function) = (values.plan(), values.plan().function());
    out.define_absolute_base();
    for (value, inst) in &function.values {
        if let Op::Global(global) = inst.op {
            values.define_in_prologue(value, launch::global_address(out, plan.kernel(), global));
        }
    }
    let is_hoisted = |&value: &_| plan.values().place(value) == Place::Prologue;
    for value in function.insts().filter(is_hoisted) {
        let operand = match plan.accesses().led_by(value) {
            Some(load) => memory::hoisted_load(out, values, load),
            None => values.compute(out, value, Piece::Scalar(0)),
        };
        values.define_in_prologue(value, operand);
    }
}
