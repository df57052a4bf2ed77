//! The part of the pipeline that the back ends share: specialise, optimise and guard.

use anymetal_ir::{
    Access, Function, Global, GlobalData, Local, Module, Op, PrimaryMap, SecondaryMap, Type,
    Unroll, Value, llvm,
};
use anymetal_toolchain::Toolchain;
use rustc_hash::FxHashMap;

use crate::analysis::{Loops, Origins};
use crate::bounds::{self, Objects};
use crate::passes::{self, Cluster, Halves, Replacements};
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
/// the earliest block of the layout. It has no calls, copies, fills, pins or opaque pointers, and
/// only the queries that [`passes::specialize`] leaves.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub function: Function,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub loops: Loops,
    /// By their first member.
    pub clusters: FxHashMap<Value, Cluster>,
    /// Where each threadgroup variable lies within the threadgroup's memory.
    pub threadgroup_offsets: SecondaryMap<Global, u64>,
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
    passes::specialize(&mut function, variant, hardware.has_native_math);
    passes::simplify(&mut function);
    let (escaped, visible) = partition_locals(&mut function, prepared);
    if variant.guarded {
        bounds::guard_visible(&mut function, &objects(&prepared.globals, visible));
        passes::simplify(&mut function);
    }
    prepare_locals(&mut function, prepared, &escaped);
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
    let hidden = reveal(&mut function);
    passes::remove_pins(&mut function);
    passes::expand_copies(&mut function);
    passes::split_odd_accesses(&mut function);
    passes::widen_small_floats(&mut function, hardware.halves);
    passes::simplify(&mut function);
    layout::arrange(&mut function)?;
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

    let threadgroup_offsets = prepared.threadgroup_offsets.clone();
    Ok(Lowered {
        function,
        globals,
        loops,
        clusters,
        threadgroup_offsets,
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

type Numbered = FxHashMap<Local, u32>;

/// The locals whose address escapes, and the others.
fn partition_locals(function: &mut Function, prepared: &Prepared) -> (Numbered, Numbered) {
    let escaped = Origins::new(function).escaped;
    let numbered = prepared
        .locals
        .iter()
        .copied()
        .zip(prepared.globals.len() as u32..);
    numbered
        .partition(|&(local, _)| escaped.contains(&function.intern(Op::Local(local), Type::Ptr)))
}

/// Hides the escaped locals, and clears all: the optimiser may delete code that reads garbage.
fn prepare_locals(function: &mut Function, prepared: &Prepared, escaped: &Numbered) {
    let (mut builder, _) = passes::prepend_entry(function);
    let mut replacements = Replacements::default();
    for &local in &prepared.locals {
        let address = builder.function.intern(Op::Local(local), Type::Ptr);
        let (size, access) = (
            builder.function[local].size,
            Access::plain(builder.function[local].align),
        );
        let (zero, size) = (
            builder.constant(Type::I8, 0),
            builder.constant(Type::I64, size),
        );
        builder.push(Op::Fill(access), Type::Void, &[address, zero, size]);
        if let Some(&object) = escaped.get(&local) {
            let object = builder.constant(Type::I32, object.into());
            replacements.insert(
                address,
                builder.push(Op::Opaque, Type::Ptr, &[address, object]),
            );
        }
    }
    for position in 1..function.layout.len() {
        function.map_uses_in(function.layout[position], |value| {
            replacements.resolve(value)
        });
    }
}

/// Removes the opaque pointers, and gives the locals that were behind them.
fn reveal(function: &mut Function) -> Numbered {
    let mut hidden = Numbered::default();
    passes::rewrite(function, |builder, value| {
        let inst = &builder.function[value];
        let (Op::Opaque, &[address, object]) = (inst.op, &inst.args[..]) else {
            return None;
        };
        if let Op::Local(local) = builder.function[address].op {
            hidden.extend(
                builder
                    .function
                    .bits_of(object)
                    .map(|object| (local, object as u32)),
            );
        }
        Some(address)
    });
    hidden
}
