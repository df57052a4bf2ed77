//! Code generation for CPUs: one thread's code becomes code for many lanes at once.
//!
//! A threadgroup runs as *chunks* of lanes, and a chunk as *parts* of one vector each. A value
//! that is uniform or linear within a part stays a scalar, a branch that is uniform within the
//! chunk stays a branch, and everything else is masked.

mod abi;
mod addresses;
mod arithmetic;
mod atomics;
mod butterflies;
mod control;
mod doubles;
mod emitter;
mod footprint;
mod frame;
mod guards;
mod lanes;
mod launch;
mod locals;
mod masks;
mod memory;
mod moment;
mod outlined;
mod paths;
mod patterned;
mod plan;
mod routing;
mod simd;
mod streams;
mod strided;
mod target;
mod vectors;

use anymetal_ir::{Function, IntPredicate, Op, Query};
use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Entry, Launch, SCRATCH_ALIGN, Span};
pub use target::{Isa, Target};

use self::emitter::Emitter;
use self::lanes::Lanes;
use self::plan::Plan;
use crate::lower::{Hardware, lower};
use crate::passes::{self, Halves};
use crate::{Error, Prepared, Variant, layout};

/// A kernel as native code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// A shared object that defines [`ENTRY_SYMBOL`] and needs nothing.
    pub shared_object: Vec<u8>,
    /// The scratch memory that each concurrent call needs.
    pub scratch_bytes: u64,
    /// A rough count of the instructions that one threadgroup takes; `None` if it has loops.
    pub group_cost: Option<u64>,
}

/// Generates native code for one variant of a kernel.
pub fn generate(
    prepared: &Prepared,
    variant: &Variant,
    target: &Target,
    toolchain: &Toolchain,
) -> Result<Code, Error> {
    let module = vectorize(prepared, variant, target, toolchain)?;
    let object = compile(&module, target, &["-c"], toolchain)?;
    Ok(Code {
        shared_object: toolchain.link_shared(&object)?,
        scratch_bytes: module.scratch_bytes,
        group_cost: module.group_cost,
    })
}

/// A point on the way to native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// One thread's IR, optimised and guarded.
    Scalar,
    /// The vector code, as LLVM has optimised it.
    Vector,
    /// Assembly.
    Assembly,
}

/// What [`generate`] has at some stage, for people to read.
pub fn text(
    prepared: &Prepared,
    variant: &Variant,
    target: &Target,
    toolchain: &Toolchain,
    stage: Stage,
) -> Result<String, Error> {
    let flags: &[&str] = match stage {
        Stage::Scalar => {
            return Ok(lower(prepared, variant, hardware(prepared, target), toolchain)?.print());
        }
        Stage::Vector => &["-S", "-emit-llvm"],
        Stage::Assembly => &["-S"],
    };
    let text = compile(
        &vectorize(prepared, variant, target, toolchain)?,
        target,
        flags,
        toolchain,
    )?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn hardware(prepared: &Prepared, target: &Target) -> Hardware {
    let function = &prepared.function;
    let has_tiles = function
        .insts()
        .any(|value| function[value].op == Op::TileProduct);
    Hardware {
        has_native_math: false,
        // Tiles stay in registers only if every loop over them is unrolled.
        most_unrolled: if has_tiles { 2000 } else { 400 },
        halves: if target.isa == Isa::Sse4 {
            Halves::Nothing
        } else {
            Halves::Conversions
        },
    }
}

struct VectorModule {
    text: String,
    scratch_bytes: u64,
    group_cost: Option<u64>,
    lanes: Lanes,
    is_large: bool,
}

fn vectorize(
    prepared: &Prepared,
    variant: &Variant,
    target: &Target,
    toolchain: &Toolchain,
) -> Result<VectorModule, Error> {
    let mut lowered = lower(prepared, variant, hardware(prepared, target), toolchain)?;
    let lanes = Lanes::choose(&lowered, prepared.facts(), variant, target);
    if !variant.threads().is_multiple_of(lanes.count()) {
        retire_spare_lanes(&mut lowered.function, variant.threads());
    }
    if target.isa != Isa::Neon {
        passes::hide_wide_products(&mut lowered.function);
    }
    end_blocks_at_barriers(&mut lowered.function);
    lowered.loops = layout::arrange(&mut lowered.function)?;
    crate::check(&lowered.function, "splitting at barriers")?;

    let plan = Plan::new(&lowered, prepared, variant, lanes);
    let (text, scratch_bytes) =
        Emitter::new(&lowered, prepared, variant, &plan, target.isa).module();
    let vectors = u64::from(lanes.parts * lanes.chunks);
    let has_loops = lowered.loops.iter().next().is_some();
    let group_cost = (!has_loops).then(|| lowered.function.insts().count() as u64 * vectors);
    Ok(VectorModule {
        text,
        scratch_bytes,
        group_cost,
        lanes,
        is_large: plan.is_large,
    })
}

fn compile(
    module: &VectorModule,
    target: &Target,
    flags: &[&str],
    toolchain: &Toolchain,
) -> Result<Vec<u8>, Error> {
    // With one lane, it is the thread's own loops that are worth vectorising.
    let loops = if module.lanes.count() == 1 {
        "-fvectorize"
    } else {
        "-fno-vectorize"
    };
    // Scheduling takes quadratic time, and the processor reorders instructions anyway.
    let schedules = format!("-enable-misched={}", !module.is_large);
    // Sinking each part's arithmetic to its store would keep the parts from overlapping.
    let common =
        "-x ir -O2 -fPIC -fno-slp-vectorize -mllvm -disable-machine-sink -w - -o -".split(' ');
    let arguments = [target.isa.triple(), loops, "-mllvm", &schedules]
        .into_iter()
        .chain(flags.iter().copied())
        .chain(common);
    Ok(toolchain.clang(arguments, &module.text)?)
}

/// Makes the lanes past the threadgroup's last thread return at once.
fn retire_spare_lanes(function: &mut Function, threads: u32) {
    let (mut builder, body) = passes::prepend_entry(function);
    let exit = builder.function.append_block();
    let index = builder.query(Query::LocalIndex);
    let exists = builder.compare_with(IntPredicate::Ult, index, threads.into());
    builder.branch(exists, body, exit);
}

fn end_blocks_at_barriers(function: &mut Function) {
    for mut block in function.layout.clone() {
        while let Some(position) = function[block]
            .insts
            .iter()
            .position(|&value| function[value].op == Op::Barrier)
        {
            block = function.split_block(block, position + 1);
        }
    }
}
