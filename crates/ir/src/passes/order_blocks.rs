//! Gives optimised code a block order that structured source could have had.
//!
//! The lanes of a SIMD-group reconverge according to the layout, which an optimiser shuffles.
//!
//! **Needs** tail calls eliminated, since that makes loops.
//!
//! **Leaves** each function of an [optimised](Module::is_optimized) module in [topological
//! order](topological_order), unless its control flow is irreducible. Other modules are in source
//! order already, and stay as they are.

use crate::{Module, Unsupported, topological_order};

pub fn run(module: &mut Module) -> Result<bool, Unsupported> {
    if !module.is_optimized {
        return Ok(false);
    }
    let mut changed = false;
    for function in module.functions.values_mut() {
        if let Some(order) = topological_order(function) {
            changed |= order != function.layout;
            function.layout = order;
        }
    }
    Ok(changed)
}
