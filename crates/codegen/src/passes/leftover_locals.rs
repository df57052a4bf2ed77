//! Scalarises the locals that LLVM left in memory, because their indices became constant only after
//! its last attempt. A pointer in one would otherwise have no known origin.
//!
//! **Needs** LLVM to be done. **Leaves** what [`scalarize`] does, if there is any local.

use std::collections::BTreeMap;

use anymetal_ir::{Field, Function, Local, Op, Type};

use super::scalarize::{place, scalarize};

/// A larger local is better off in memory.
const MAX_BYTES: u64 = 256;

pub fn scalarize_leftover_locals(function: &mut Function) {
    let mut accessed: BTreeMap<Local, BTreeMap<u64, Type>> = BTreeMap::new();
    for access in function.insts() {
        if let Op::Load(_) | Op::Store(_) = function[access].op
            && let Some((local, offset)) = place(function, function[access].args[0])
        {
            let types = accessed.entry(local).or_default();
            types.insert(offset, function.accessed_type(access));
        }
    }
    accessed.retain(|&local, _| function[local].size <= MAX_BYTES);
    if accessed.is_empty() {
        return;
    }
    for (local, types) in accessed {
        function[local].fields = fields(function[local].size, &types).into();
    }
    scalarize(function);
}

/// LLVM declares a local as bytes, so its fields are taken from its accesses.
fn fields(size: u64, types: &BTreeMap<u64, Type>) -> Vec<Field> {
    let (mut fields, mut offset) = (Vec::new(), 0);
    while offset < size {
        let fits = |ty: &Type| ty.bits() == 8 * ty.bytes() as u32 && offset + ty.bytes() <= size;
        let ty = types.get(&offset).copied().filter(fits).unwrap_or(Type::I8);
        fields.push(Field { offset, ty });
        offset += ty.bytes();
    }
    fields
}
