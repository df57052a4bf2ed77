//! Code generation for NVIDIA GPUs.
//!
//! A GPU runs one thread's code as it is, so little is left to do after lowering: [`convergence`]
//! makes warps act as SIMD-groups, [`dialect`] spells the result for NVPTX, and clang does the
//! rest.

mod abi;
mod access_plan;
mod convergence;
mod dialect;
mod fault;
mod hints;
mod hoist_loads;
mod lower_unanimous;
mod math;
mod memory;
mod objects;
mod pipeline_loads;
mod simd;
mod small_integers;
mod swizzle;
mod synchronize_volatile;
mod target;
mod tensor_cores;
mod tile_loads;
mod tiles;
mod transfer;
mod unroll_loops;
mod words;
mod workarounds;

use anymetal_ir::{SIMD_WIDTH, llvm};
use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Launch, Parameters, Slot};
pub use target::Target;

use self::access_plan::AccessPlan;
use self::dialect::Nvptx;
use self::lower_unanimous::lower_unanimous;
use self::objects::DeviceObjects;
use self::pipeline_loads::pipeline_loads;
use self::small_integers::convert_small_integers;
use self::swizzle::Swizzles;
use self::synchronize_volatile::synchronize_volatile;
use self::tile_loads::TileLoads;
use self::tiles::Tiles;
use self::unroll_loops::unroll_loops;
use crate::analysis::Uniformity;
use crate::lower::{Hardware, Lowered, lower};
use crate::passes::{Halves, Reach, form_clusters};
use crate::{Error, PassManager, Prepared, Variant, ssa};

const HARDWARE: Hardware = Hardware {
    has_native_math: true,
    vector_lanes: None,
    reach: Reach {
        near: access_plan::CACHE_LINE as u64,
        far: 1 << 24,
    },
    halves: Halves::Arithmetic,
    unroll_threshold: 2000,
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
    /// The threads of a block.
    pub threads: u32,
}

/// Generates PTX for one variant of a kernel.
pub fn generate(
    prepared: &Prepared,
    variant: &Variant,
    target: Target,
    toolchain: &Toolchain,
    manager: &mut PassManager,
) -> Result<Code, Error> {
    let Lowered {
        mut function,
        globals,
        loops,
        mut clusters,
    } = lower(prepared, variant, HARDWARE, toolchain, manager)?;
    let objects = DeviceObjects::new(prepared, variant, &globals);
    let mut on = manager.on(&mut function, &globals);
    on.run("lower-unanimous", lower_unanimous);
    on.run("synchronize-volatile", synchronize_volatile);
    on.run("unroll-loops", |f| unroll_loops(f, &loops));
    let mut tiles = on.run("assign-tensor-cores", |f| Tiles::new(f, variant, target));
    if on.run("pipeline-loads", |f| pipeline_loads(f, &loops, &objects)) {
        clusters = form_clusters(&mut function, variant.overlapping, HARDWARE.reach);
    }
    let mut on = manager.on(&mut function, &globals);
    on.run("convert-small-integers", |f| {
        convert_small_integers(f, variant.threads())
    });

    let plan = manager.produce(
        "plan-wide-accesses",
        || AccessPlan::new(&function, &objects, clusters),
        |plan| plan.describe(&function, &globals),
    );
    let swizzles = manager.produce(
        "choose-swizzles",
        || Swizzles::choose(&function, &loops, &objects, &plan, &tiles),
        |swizzles| swizzles.describe(&function, &globals),
    );
    let mut on = manager.on(&mut function, &globals);
    on.run("hoist-loads", |f| hoist_loads::hoist_loads(f, &plan));
    let (lanes, uniformity) = on.run("reconverge", |f| {
        let uniformity = Uniformity::new(f, &loops, SIMD_WIDTH);
        let lanes = convergence::reconverge(f, |value| uniformity.is_uniform(value));
        ssa::repair(f);
        (lanes, uniformity)
    });
    on.verify()?;

    tiles.form_batches(&function);
    let tile_loads = manager.produce(
        "plan-tile-loads",
        || {
            TileLoads::plan(
                &function,
                &objects,
                &plan.widths.proved,
                &uniformity,
                &tiles,
            )
        },
        |loads| loads.describe(&function),
    );
    let fetches_ahead = tiles.uses_tensor_cores() && target.fetches_ahead();
    let tiles = (tiles, tile_loads);
    let keeps_lines = manager.keeps_lines;
    let write = || {
        let dialect = Nvptx::new(&function, &objects, plan, swizzles, tiles, lanes, target);
        dialect.module(&function, keeps_lines)
    };
    let mut module = manager.produce("write-nvptx", write, String::clone);
    if keeps_lines {
        module = llvm::with_debug_info(&module);
    }
    let compile = || compile(&module, target, toolchain);
    let mut ptx = manager.try_produce("compile-ptx", compile, String::clone)?;
    for (name, workaround) in workarounds::ALL {
        ptx = manager.produce(name, || workaround(&ptx), String::clone);
    }
    if fetches_ahead {
        ptx = manager.produce("fetch-ahead", || hints::fetch_ahead(&ptx), String::clone);
    }
    Ok(Code {
        ptx,
        parameters: objects.parameters,
        threads: variant.threads(),
    })
}

fn compile(module: &str, target: Target, toolchain: &Toolchain) -> Result<String, Error> {
    let architecture = format!("-march={}", target.name());
    let arguments = ARGUMENTS.split_whitespace().chain([&*architecture]);
    Ok(String::from_utf8_lossy(&toolchain.clang(arguments, module)?).into_owned())
}
