//! Code generation for CPUs: one thread's code becomes code for many lanes at once.
//!
//! A threadgroup runs as *chunks* of lanes, and a chunk as *parts* of one vector each. A value
//! that is uniform or linear within a part stays a scalar, a branch that is uniform within the
//! chunk stays a branch, and everything else is masked.
//!
//! Each module uses only those above it in this table, and owns its own state.
//!
//! | Module | Job | State |
//! |---|---|---|
//! | `target`, `abi` | Instruction sets, and how the runtime calls the code | |
//! | `passes` | The last changes to the scalar IR | |
//! | `plan` | Decides lanes, where values live and each access's form. Writes no code | The printable `Plan` |
//! | `builder` | Writes masks, shuffles, gathers and arithmetic. Does not use `plan` | The text, stack and frame |
//! | `launch` | Reads the launch's arguments in generated code | |
//! | `values` | Finds the operands that stand for a value | The value table and active lanes |
//! | `ops` | Emits arithmetic, SIMD-group operations and matrix products | |
//! | `memory` | Emits each form of access. Does not use `ops` | Prefetch steps |
//! | `split` | Cuts the text of a very long function into several | |
//! | `control` | Emits blocks, branches, barriers and the loops around them | Labels and waiting lanes |
//!
//! An observer of the [`PassManager`] sees the plan after `plan-vectorization`, and the code that
//! follows from it after `vectorize`.

mod abi;
mod builder;
mod control;
mod launch;
mod memory;
mod ops;
mod passes;
mod plan;
mod split;
mod target;
mod values;

use anymetal_ir::{Op, llvm};
use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Entry, Launch, SCRATCH_ALIGN, Span};
pub use target::{Isa, Target};

use self::passes::{end_blocks_at_barriers, retire_spare_lanes};
use self::plan::{CACHE_LINE, Kernel, Lanes, Plan};
use crate::lower::{Hardware, lower};
use crate::passes::{Halves, Reach, canonicalize_cfg, hide_wide_products};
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
    let vectorized = vectorize(prepared, variant, target, toolchain, manager)?;
    let objects = compile(&vectorized, target, &["-c"], toolchain)?;
    Ok(Code {
        shared_object: toolchain.link_shared(&objects)?,
        scratch_bytes: vectorized.module.scratch_bytes,
        group_cost: vectorized.group_cost,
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
            let lowered = lower(prepared, variant, hardware, toolchain, manager)?;
            return Ok(lowered.print(manager.keeps_lines));
        }
        Stage::Vector => &["-S", "-emit-llvm"],
        Stage::Assembly => &["-S"],
    };
    let vectorized = vectorize(prepared, variant, target, toolchain, manager)?;
    let compile_to_text = || {
        let text = compile(&vectorized, target, flags, toolchain)?;
        Ok(String::from_utf8_lossy(&text.concat()).into_owned())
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
        vector_lanes: Some(target.isa.vector_lanes()),
        reach: Reach {
            near: CACHE_LINE as u64,
            far: CACHE_LINE as u64,
        },
        // Tiles stay in registers only if every loop over them is unrolled.
        unroll_threshold: if has_tiles { 2000 } else { 400 },
        halves: if target.isa == Isa::Sse4 {
            Halves::Nothing
        } else {
            Halves::Conversions
        },
    }
}

struct Vectorized {
    module: control::VectorModule,
    group_cost: Option<u64>,
    lanes: Lanes,
    optimizes_for_size: bool,
}

fn vectorize(
    prepared: &Prepared,
    variant: &Variant,
    target: &Target,
    toolchain: &Toolchain,
    manager: &mut PassManager,
) -> Result<Vectorized, Error> {
    let hardware = hardware(prepared, target);
    let mut lowered = lower(prepared, variant, hardware, toolchain, manager)?;
    let choose_lanes = || Lanes::choose(&lowered, prepared.facts(), variant, target);
    let lanes = manager.produce("choose-lanes", choose_lanes, |lanes| format!("{lanes}\n"));

    let mut on = manager.on(&mut lowered.function, &lowered.globals);
    on.run("retire-spare-lanes", |function| {
        retire_spare_lanes(function, variant.threads(), lanes.count())
    });
    if target.isa != Isa::Neon {
        on.run("hide-wide-products", hide_wide_products);
    }
    on.run("end-blocks-at-barriers", end_blocks_at_barriers);
    lowered.loops = on.try_run("canonicalize-cfg", canonicalize_cfg)?;
    on.verify()?;

    let plan = || Plan::new(Kernel::new(&lowered, prepared, variant), lanes, target.isa);
    let plan = manager.produce("plan-vectorization", plan, Plan::to_string);
    let keeps_lines = manager.keeps_lines;
    let emit = || control::emit_module(&plan, keeps_lines);
    let mut module = manager.produce("vectorize", emit, |module| module.texts.concat());
    if keeps_lines {
        for text in &mut module.texts {
            *text = llvm::with_debug_info(text);
        }
    }
    let vectors = u64::from(lanes.parts * lanes.chunks);
    let has_loops = lowered.loops.iter().next().is_some();
    Ok(Vectorized {
        module,
        group_cost: (!has_loops).then(|| lowered.function.insts().count() as u64 * vectors),
        lanes,
        optimizes_for_size: plan.optimizes_for_size(),
    })
}

fn compile(
    vectorized: &Vectorized,
    target: &Target,
    flags: &[&str],
    toolchain: &Toolchain,
) -> Result<Vec<Vec<u8>>, Error> {
    // With one lane, it is the thread's own loops that are worth vectorising.
    let loops = if vectorized.lanes.count() == 1 {
        "-fvectorize"
    } else {
        "-fno-vectorize"
    };
    // Scheduling takes quadratic time, and the processor reorders instructions anyway.
    let schedules = format!("-enable-misched={}", !vectorized.optimizes_for_size);
    // So does merging stores, and a split function keeps many small slots side by side.
    let merges = format!("-combiner-store-merging={}", !vectorized.module.is_split);
    // Sinking each part's arithmetic to its store would keep the parts from overlapping.
    let common =
        "-x ir -O2 -fPIC -fno-slp-vectorize -mllvm -disable-machine-sink -w - -o -".split(' ');
    let arguments = [
        target.isa.triple(),
        loops,
        "-mllvm",
        &schedules,
        "-mllvm",
        &merges,
    ]
    .into_iter()
    .chain(flags.iter().copied())
    .chain(common);
    Ok(toolchain.clang_each(&Vec::from_iter(arguments), &vectorized.module.texts)?)
}
