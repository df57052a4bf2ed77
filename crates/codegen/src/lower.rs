//! The part of the pipeline that the back ends share: specialise, optimise and guard.

use std::time::Instant;

use anymetal_ir::{Function, Global, GlobalData, Op, PrimaryMap, Storage, Value};
use anymetal_toolchain::Toolchain;
use rustc_hash::FxHashMap;

use crate::analysis::{Loops, Uniformity, Widths};
use crate::bounds::{self, Executor, GuardedObjects};
use crate::passes::{self, Cluster, Halves, Reach};
use crate::{Error, Output, PassManager, Prepared, Variant, optimize, ssa};

/// What a back end's hardware offers.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub has_native_math: bool,
    /// The lanes of a CPU's vector. A GPU has none, and its accesses must be aligned.
    pub vector_lanes: Option<u32>,
    pub reach: Reach,
    pub halves: Halves,
    /// The size, in LLVM's measure, past which a loop stays rolled whatever its pragma asks.
    pub unroll_threshold: u32,
}

/// One thread's code for one variant.
///
/// It is [canonical](passes::canonicalize_cfg) and in [LCSSA form](ssa::form_lcssa), and lanes
/// reconverge at the earliest block of the layout. It has no calls, copies, fills, anchors,
/// tentative barriers or opaque pointers, and only the queries that [`passes::specialize`] leaves.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub function: Function,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub loops: Loops,
    /// By their first member.
    pub clusters: FxHashMap<Value, Cluster>,
}

impl Lowered {
    /// Its LLVM text.
    pub fn print(&self, marks_lines: bool) -> String {
        let output = Output::Function(&self.function, &self.globals);
        if marks_lines {
            output.print_marked()
        } else {
            output.print()
        }
    }
}

pub fn lower(
    prepared: &Prepared,
    variant: &Variant,
    hardware: Hardware,
    toolchain: &Toolchain,
    manager: &mut PassManager,
) -> Result<Lowered, Error> {
    let objects = |globals, locals| GuardedObjects {
        globals,
        hidden_globals: &prepared.hidden_globals,
        written: &prepared.facts().written,
        locals,
        variant,
    };
    let mut function = prepared.function.clone();
    let mut on = manager.on(&mut function, &prepared.globals);
    on.run("lower-traps", |f| passes::lower_traps(f, prepared, variant));
    on.run("specialize", |f| {
        passes::specialize(f, variant, hardware.has_native_math)
    });
    on.run("simplify", passes::simplify);
    on.try_run("place-barriers", |f| {
        passes::place_barriers(f, prepared, variant)
    })?;
    let escaped = on.run("guard-visible", |f| {
        let (escaped, visible) = bounds::partition_locals(f, prepared);
        if variant.guarded {
            bounds::guard_visible(f, &objects(&prepared.globals, visible));
            passes::simplify(f);
        }
        escaped
    });
    on.run("prepare-locals", |f| {
        bounds::prepare_locals(f, prepared, &escaped)
    });
    on.run("soften-unrolling", passes::soften_unrolling);
    on.run("anchor-barrier-bypasses", passes::anchor_barrier_bypasses);
    on.verify()?;

    let start = Instant::now();
    let (mut function, globals) = optimize::optimize(
        &function,
        prepared,
        variant,
        hardware.unroll_threshold,
        manager.keeps_lines,
        toolchain,
    )?;
    let output = Output::Function(&function, &globals);
    manager.report("optimize", start.elapsed(), output);

    let mut on = manager.on(&mut function, &globals);
    let hidden = on.run("reveal-locals", bounds::reveal_locals);
    on.run("remove-anchors", passes::remove_anchors);
    on.run("scalarize-leftovers", passes::scalarize_leftover_locals);
    on.run("expand-copies", passes::expand_copies);
    on.run("split-odd-accesses", passes::split_odd_accesses);
    on.run("widen-small-floats", |f| {
        passes::widen_small_floats(f, hardware.halves)
    });
    on.run("widen-integers", |f| {
        passes::widen_integers(f, variant.threads())
    });
    on.run("separate-constants", |f| {
        passes::separate_constants(f, variant.threads())
    });
    on.run("simplify", passes::simplify);
    let loops = on.try_run("canonicalize-cfg", passes::canonicalize_cfg)?;
    on.run("confirm-barriers", |f| {
        passes::confirm_barriers(f, &loops, prepared, variant)
    });
    on.verify()?;

    let checks = on.run("guard-hidden", |f| {
        bounds::guard_hidden(f, &objects(&globals, hidden))
    });
    on.run("hoist-guards", |f| {
        let loops = Loops::new(f);
        let executor = match hardware.vector_lanes {
            Some(count) => Executor::Vector(Uniformity::new(f, &loops, count)),
            None => Executor::Threads(Widths::new(f, |it| {
                alignment(prepared, variant, &globals, it)
            })),
        };
        bounds::hoist_guards(f, &loops, &checks, !variant.large, &executor)
    });
    on.verify()?;

    on.run("simplify", passes::simplify);
    let loops = on.try_run("canonicalize-cfg", passes::canonicalize_cfg)?;
    on.run("form-lcssa", |f| ssa::form_lcssa(f, &loops));
    let clusters = on.run("form-clusters", |f| {
        passes::form_clusters(f, variant.overlapping, hardware.reach)
    });
    on.verify()?;

    Ok(Lowered {
        function,
        globals,
        loops,
        clusters,
    })
}

/// The least alignment that any back end gives to an object.
fn alignment(
    prepared: &Prepared,
    variant: &Variant,
    globals: &PrimaryMap<Global, GlobalData>,
    object: Op,
) -> u32 {
    let Op::Global(global) = object else { return 1 };
    match globals[global].storage {
        Storage::Binding(_) if prepared.is_threadgroup(global) => Variant::MAX_ALIGNMENT.into(),
        Storage::Binding(_) => variant.alignment.into(),
        _ => globals[global].align,
    }
}
