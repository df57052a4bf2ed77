//! Shows the optimiser each local: as it is, or as an opaque pointer if its address escapes.

use anymetal_ir::{Access, Function, Local, Op, Type};
use rustc_hash::FxHashMap;

use crate::Prepared;
use crate::analysis::Origins;
use crate::passes::{self, Replacements};

/// Locals, with their numbers in a [`Fault`](crate::Fault).
type Numbered = FxHashMap<Local, u32>;

/// The locals whose address escapes, and the others.
pub fn partition_locals(function: &mut Function, prepared: &Prepared) -> (Numbered, Numbered) {
    let escaped = Origins::new(function).escaped;
    let numbered = prepared
        .locals
        .iter()
        .copied()
        .zip(prepared.globals.len() as u32..);
    numbered
        .partition(|&(local, _)| escaped.contains(&function.intern(Op::Local(local), Type::Ptr)))
}

/// **Needs** a function that LLVM has not seen.
///
/// **Leaves** the escaped locals behind [`Op::Opaque`], and every local filled with zeros, since
/// LLVM may delete code that reads uninitialised memory.
pub fn prepare_locals(function: &mut Function, prepared: &Prepared, escaped: &Numbered) {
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

/// Gives the locals that were hidden. **Needs** LLVM to be done. **Leaves** no [`Op::Opaque`].
pub fn reveal_locals(function: &mut Function) -> Numbered {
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
