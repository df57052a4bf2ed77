//! Emits the function around the instructions: a prologue, the loops over threadgroups and chunks,
//! and the kernel's blocks with their masks.

mod blocks;
mod outer_loops;

use anymetal_ir::llvm::{LineMark, LineMarks, Operand, Writer};
use anymetal_ir::{Op, SIMD_WIDTH, Type};

use self::blocks::Blocks;
use self::outer_loops::OuterLoops;
use super::abi::{SCRATCH_ALIGN, THREADGROUP_BYTES};
use super::builder::{Builder, allocas};
use super::memory::{self, Memory};
use super::plan::{Place, Plan};
use super::values::{Piece, Values};
use super::{launch, split};

/// Pieces share a module up to this many bytes, which repay starting the compiler.
const MODULE_BYTES: usize = 300_000;

/// A kernel as LLVM vector code.
pub struct VectorModule {
    /// Modules to compile separately, and then link.
    pub texts: Vec<String>,
    pub is_split: bool,
    /// The scratch memory that each concurrent call needs.
    pub scratch_bytes: u64,
}

/// The inside of the kernel's function.
struct Body {
    builder: Builder,
    entry_label: String,
    /// All that follows that label, but for the `alloca`s.
    text: String,
    /// Of all the chunks together, with the workspace before them.
    frames_bytes: u64,
}

pub fn emit_module(plan: &Plan, marks_lines: bool) -> VectorModule {
    let (width, locals) = (plan.lanes().width, plan.locals().frame_bytes());
    let builder = || {
        Builder::new(
            Writer::new(marks_lines),
            plan.isa(),
            width,
            plan.optimizes_for_size(),
            locals,
        )
    };
    let body = emit_body(plan, builder());
    if body.text.lines().count() <= split::MAX_WHOLE_LINES {
        return whole_module(plan, body);
    }
    let mut marking = builder();
    marking.mark_segments();
    split_modules(plan, emit_body(plan, marking))
}

fn emit_body(plan: &Plan, mut builder: Builder) -> Body {
    let lanes = plan.lanes();
    let (out, values) = (&mut builder, &mut Values::new(plan));
    let marks = out.marks_of(plan.function());
    // What runs the threads belongs to no line of the source.
    let overhead = out.marks_lines().then(LineMark::default);
    let mut blocks = Blocks::new(out, plan, &marks);
    let mut loops = OuterLoops::new(out, lanes);

    out.start_segment(loops.entry(), 0);
    let entry_label = out.take_text();
    out.mark = overhead;
    write_prologue(out, values, &marks);
    out.mark = overhead;
    let memory = Memory::new(out, values);
    let prologue = out.take_text();

    // The blocks are written before the loops around them, since they decide the frame's size.
    for &block in &plan.function().layout {
        blocks.emit(out, values, &memory, &mut loops, block);
    }
    out.mark = overhead;
    let resume_points = blocks.emit_resume_points(out);
    let body = out.take_text();

    let frame_bytes = out.frame_bytes().next_multiple_of(SCRATCH_ALIGN as u64);
    let suspends = !resume_points.is_empty();
    // Chunks that never suspend can all use one frame.
    let frame_stride = suspends.then_some(frame_bytes);
    let workspace = plan.tiles().workspace_bytes * u64::from(lanes.count() / SIMD_WIDTH);
    loops.open(out, workspace, frame_stride);
    blocks.reset_slots(out, values);
    loops.enter_chunk(out, blocks.entry(), &resume_points);
    loops.close(out, suspends);
    memory.write_epilogue(out);
    out.line("ret void");
    let outer_loops = out.take_text();
    out.mark = None;

    Body {
        builder,
        entry_label,
        text: [prologue, outer_loops, body].concat(),
        frames_bytes: workspace + frame_bytes * u64::from(if suspends { lanes.chunks } else { 1 }),
    }
}

fn whole_module(plan: &Plan, mut body: Body) -> VectorModule {
    let (temporaries, slots) = body.builder.stack_slots();
    let inside = [
        body.entry_label,
        allocas(&slots),
        allocas(&temporaries),
        body.text,
    ];
    // `noalias` promises that every access to that memory derives from the parameter. LLVM would
    // forward a store to a later load straight past an access by absolute address.
    let is_apart = !body.builder.has_absolute_addresses();
    launch::write_definitions(&mut body.builder, plan.kernel(), "internal");
    body.builder.text += &launch::entry(is_apart, &inside.concat());
    VectorModule {
        texts: vec![body.builder.finish()],
        is_split: false,
        scratch_bytes: THREADGROUP_BYTES + body.frames_bytes,
    }
}

fn split_modules(plan: &Plan, mut body: Body) -> VectorModule {
    let (temporaries, slots) = body.builder.stack_slots();
    let operand = |name: &str| {
        let ty = match name {
            "%first" | "%end" => Type::I64,
            "%frame" | "%anywhere" => Type::Ptr,
            _ => Type::I32,
        };
        (body.builder.find(name)).unwrap_or_else(|| Operand::named(ty, 1, name))
    };
    let split = split::split(&split::Whole {
        body: &(body.entry_label + &body.text),
        temporaries: &allocas(&temporaries),
        slots: &slots,
        parameters: &["%first", "%end"].map(operand),
        operand: &operand,
    });
    // Every module defines the constants, and the linker keeps one of each.
    launch::write_definitions(&mut body.builder, plan.kernel(), "linkonce_odr hidden");
    let marks_lines = body.builder.marks_lines();
    let shared = body.builder.finish();
    let state = format!(
        "  %state = getelementptr i8, ptr %frames, i64 {}\n",
        body.frames_bytes
    );
    let mut text = launch::entry(false, &(state + &split.start));
    let (mut texts, mut first) = (Vec::new(), 0);
    for (piece, definition) in split.pieces.iter().enumerate() {
        text += definition;
        let length = match marks_lines {
            true => text
                .lines()
                .map(|it| LineMark::split_off(it).0.len() + 1)
                .sum(),
            false => text.len(),
        };
        if length >= MODULE_BYTES || piece + 1 == split.pieces.len() {
            let others = (0..first).chain(piece + 1..split.pieces.len());
            text.extend(others.map(split::declaration));
            texts.push(std::mem::take(&mut text) + &shared);
            first = piece + 1;
        }
    }
    VectorModule {
        texts,
        is_split: true,
        scratch_bytes: THREADGROUP_BYTES + body.frames_bytes + split.state_bytes,
    }
}

/// Computes what is the same for the whole call.
fn write_prologue(out: &mut Builder, values: &mut Values, marks: &LineMarks) {
    let (plan, function) = (values.plan(), values.plan().function());
    out.define_absolute_base();
    for (value, inst) in &function.values {
        if let Op::Global(global) = inst.op {
            values.define_in_prologue(value, launch::global_address(out, plan.kernel(), global));
        }
    }
    let is_hoisted = |&value: &_| plan.values().place(value) == Place::Prologue;
    for value in function.insts().filter(is_hoisted) {
        out.limit_segment(0);
        out.mark = marks.of_value(value);
        let operand = match plan.accesses().led_by(value) {
            Some(load) => memory::hoisted_load(out, values, load),
            None => values.compute(out, value, Piece::Scalar(0)),
        };
        values.define_in_prologue(value, operand);
    }
}
