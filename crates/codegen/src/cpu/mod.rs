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
use crate::{Error, PassManager, Prepared, Variant};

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
    let manager = &mut PassManager::default();
    let module = vectorize(prepared, variant, target, toolchain, manager)?;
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
    manager: &mut PassManager,
) -> Result<String, Error> {
    let flags: &[&str] = match stage {
        Stage::Scalar => {
            let hardware = hardware(prepared, target);
            return Ok(lower(prepared, variant, hardware, toolchain, manager)?.print());
        }
        Stage::Vector => &["-S", "-emit-llvm"],
        Stage::Assembly => &["-S"],
    };
    let module = vectorize(prepared, variant, target, toolchain, manager)?;
    let compile_to_text = || {
        let text = compile(&module, target, flags, toolchain)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    };
    manager.try_produce("compile-native", compile_to_text, String::clone)
}

fn hardware(prepared: &Prepared, target: &Target) -> Hardware {
    let function = &prepared.function;
    let has_tiles = function
        .insts()
        .any(|value| function[value].op == Op::TileProduct);
    Hardware {
        has_native_math: false,
        // Tiles stay in registers only if every loop over them is unrolled.
        unroll_threshold: if has_tiles { 2000 } else { 400 },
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
    manager: &mut PassManager,
) -> Result<VectorModule, Error> {
    let hardware = hardware(prepared, target);
    let mut lowered = lower(prepared, variant, hardware, toolchain, manager)?;
    let lanes = Lanes::choose(&lowered, prepared.facts(), variant, target);
    let mut on = manager.on(&mut lowered.function, &lowered.globals);
    on.run("retire-spare-lanes", |function| {
        if !variant.threads().is_multiple_of(lanes.count()) {
            retire_spare_lanes(function, variant.threads());
        }
    });
    if target.isa != Isa::Neon {
        on.run("hide-wide-products", passes::hide_wide_products);
    }
    on.run("end-blocks-at-barriers", end_blocks_at_barriers);
    lowered.loops = on.try_run("canonicalize-cfg", passes::canonicalize_cfg)?;
    on.verify()?;

    let plan = Plan::new(&lowered, prepared, variant, lanes);
    let (text, scratch_bytes) = manager.produce(
        "vectorize",
        || Emitter::new(&lowered, prepared, variant, &plan, target.isa).module(),
        |(text, _)| text.clone(),
    );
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
