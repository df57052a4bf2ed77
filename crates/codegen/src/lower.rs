//! The part of the pipeline that the back ends share: specialise, optimise and guard.

use anymetal_ir::{Function, Global, GlobalData, Module, PrimaryMap, Unroll, Value, llvm};
use anymetal_toolchain::Toolchain;
use rustc_hash::FxHashMap;

use crate::analysis::Loops;
use crate::bounds::{self, Objects};
use crate::passes::{self, Cluster, Halves};
use crate::{Error, Prepared, Variant, check, layout, optimize, ssa};

/// What a back end's hardware offers.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub has_native_math: bool,
    pub halves: Halves,
    /// The size, in LLVM's measure, past which a loop stays rolled whatever its pragma asks.
    pub most_unrolled: u32,
}

/// One thread's code for one variant.
///
/// It is [arranged](layout::arrange), and its loops are [closed](ssa::close_loops). Lanes meet at
/// the earliest block of the layout. It has no calls, copies, fills, pins, tentative barriers or opaque pointers, and
/// only the queries that [`passes::specialize`] leaves.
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
    pub fn print(self) -> String {
        let functions = [self.function].into_iter().collect();
        llvm::print(&Module {
            functions,
            globals: self.globals,
            ..Module::default()
        })
    }
}

pub fn lower(
    prepared: &Prepared,
    variant: &Variant,
    hardware: Hardware,
    toolchain: &Toolchain,
) -> Result<Lowered, Error> {
    let objects = |globals, locals| Objects {
        globals,
        hidden_globals: &prepared.hidden_globals,
        written: &prepared.facts().written,
        locals,
        variant,
    };
    let mut function = prepared.function.clone();
    passes::lower_traps(&mut function, prepared, variant);
    passes::specialize(&mut function, variant, hardware.has_native_math);
    passes::simplify(&mut function);
    passes::place_barriers(&mut function, prepared, variant)?;
    let (escaped, visible) = bounds::partition_locals(&mut function, prepared);
    if variant.guarded {
        bounds::guard_visible(&mut function, &objects(&prepared.globals, visible));
        passes::simplify(&mut function);
    }
    bounds::prepare_locals(&mut function, prepared, &escaped);
    soften_unrolling(&mut function);
    passes::pin_ways_out(&mut function);
    check(&function, "specialising")?;

    let (mut function, globals) = optimize::optimize(
        &function,
        prepared,
        variant,
        hardware.most_unrolled,
        toolchain,
    )?;
    let hidden = bounds::reveal_locals(&mut function);
    passes::remove_pins(&mut function);
    passes::expand_copies(&mut function);
    passes::split_odd_accesses(&mut function);
    passes::widen_small_floats(&mut function, hardware.halves);
    passes::simplify(&mut function);
    let loops = layout::arrange(&mut function)?;
    passes::confirm_barriers(&mut function, &loops, prepared, variant);
    check(&function, "optimising")?;

    let checks = bounds::guard_hidden(&mut function, &objects(&globals, hidden));
    let loops = Loops::new(&function);
    bounds::hoist_guards(&mut function, &loops, &checks, !variant.large);
    check(&function, "guarding")?;
    passes::simplify(&mut function);
    let loops = layout::arrange(&mut function)?;
    ssa::close_loops(&mut function, &loops);
    let clusters = passes::form_clusters(&mut function, variant.overlapping);
    check(&function, "lowering")?;

    Ok(Lowered {
        function,
        globals,
        loops,
        clusters,
    })
}

/// LLVM would obey a request for full unrolling at any size, and then take minutes.
fn soften_unrolling(function: &mut Function) {
    for block in function.layout.clone() {
        if function[block].unroll == Some(Unroll::Full) {
            function[block].unroll = Some(Unroll::Enable);
        }
    }
}
