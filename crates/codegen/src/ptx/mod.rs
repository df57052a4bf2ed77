//! Code generation for NVIDIA GPUs.
//!
//! A GPU runs one thread's code as it is, so little is left to do after lowering: [`convergence`]
//! makes warps act as SIMD-groups, [`dialect`] spells the result for NVPTX, and clang does the rest.

mod abi;
mod alignment;
mod convergence;
mod dialect;
mod early_loads;
mod fault;
mod math;
mod memory;
mod mend;
mod objects;
mod runs;
mod simd;
mod target;
mod tiles;
mod transfer;

use anymetal_ir::{Access, Function, Op, Type, Unroll};
use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Launch, Parameters, Slot};
pub use target::Target;

use self::dialect::Nvptx;
use self::objects::Objects;
use self::runs::Runs;
use self::tiles::Tiles;
use crate::analysis::{Loops, Uniformity};
use crate::lower::{Hardware, Lowered, lower};
use crate::passes::{self, Halves};
use crate::{Error, Prepared, Variant, check, ssa};

const HARDWARE: Hardware = Hardware {
    has_native_math: true,
    halves: Halves::Arithmetic,
    most_unrolled: 2000,
};

/// Products and sums fuse only where the kernel allows it. Combining vectors would take wide loads
/// apart and lose what is known about them. A GPU repays more unrolling than LLVM expects. Guards
/// make many blocks, for which LLVM takes quadratic time unless told that the function is huge.
const ARGUMENTS: &str = "--target=nvptx64-nvidia-cuda -Xclang -target-feature -Xclang +ptx80 -x ir \
    -O3 -ffp-contract=on -fno-vectorize -fno-slp-vectorize -mllvm -disable-vector-combine \
    -mllvm -unroll-threshold=1000 -mllvm -cgpp-huge-func=0 -fno-verbose-asm -w -S - -o -";

/// A kernel as PTX.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// A module that defines [`ENTRY_SYMBOL`].
    pub ptx: String,
    /// The layout of its parameter block.
    pub parameters: Parameters,
}

/// Generates PTX for one variant of a kernel.
pub fn generate(
    prepared: &Prepared,
    variant: &Variant,
    target: Target,
    toolchain: &Toolchain,
) -> Result<Code, Error> {
    let Lowered {
        mut function,
        globals,
        loops,
        clusters,
    } = lower(prepared, variant, HARDWARE, toolchain)?;
    let objects = Objects::new(prepared, variant, &globals);
    adapt_to_independent_lanes(&mut function);
    unroll_short_loops(&mut function, &loops);
    let mut tiles = Tiles::new(&mut function, variant, target);
    let runs = Runs::new(&function, &objects, clusters);
    early_loads::start_loads_early(&mut function, &runs);
    let uniformity = Uniformity::new(&function, &loops, anymetal_ir::SIMD_WIDTH);
    let lanes = convergence::converge(&mut function, |value| uniformity.is_uniform(value));
    ssa::repair(&mut function);
    check(&function, "converging")?;

    tiles.form_batches(&function);
    let module = Nvptx::new(&function, &objects, runs, tiles, lanes, target).module(&function);
    let architecture = format!("-march={}", target.name());
    let ptx = toolchain.clang(
        ARGUMENTS.split_whitespace().chain([&*architecture]),
        &module,
    )?;
    Ok(Code {
        ptx: mend::mend(&String::from_utf8_lossy(&ptx)),
        parameters: objects.parameters,
    })
}

/// Keeps many loads in flight. LLVM takes a guarded load for a dear call, and would hardly unroll.
fn unroll_short_loops(function: &mut Function, loops: &Loops) {
    const LONGEST: usize = 32;
    for each in loops.iter() {
        let insts: Vec<_> = function.insts_in(each.blocks(function)).collect();
        let has_guard = insts.iter().any(|&value| function[value].guard.is_some());
        let (is_short, header) = (insts.len() <= LONGEST, &mut function[each.header]);
        if header.is_brief_loop && is_short && has_guard && header.unroll.is_none() {
            header.unroll = Some(Unroll::AtLeast(16));
        }
    }
}

/// Lets each lane choose its own copy of a loop, and brings lanes into step where they may talk
/// through `volatile` memory.
fn adapt_to_independent_lanes(function: &mut Function) {
    passes::rewrite(function, |builder, value| {
        match builder.function[value].op {
            Op::Unanimous => Some(builder.function[value].args[0]),
            Op::Load(Access {
                volatile: true,
                atomic: false,
                ..
            })
            | Op::Store(Access {
                volatile: true,
                atomic: false,
                ..
            }) => {
                builder.push(Op::SimdBarrier, Type::Void, &[]);
                None
            }
            _ => None,
        }
    });
}
