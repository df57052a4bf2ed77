//! Moves index arithmetic out of the loops that do not change it.
//!
//! `place-barriers` runs it on a copy of the function, to sharpen its analysis.
//!
//! **Needs** a canonical function. **Leaves** it canonical, with no invariant integer arithmetic in
//! a loop.

use anymetal_ir::Function;

use crate::analysis::{DefiningBlocks, Loops};

/// Every operation is total, so one may run before a loop that would have skipped it.
pub fn hoist_invariants(function: &mut Function, loops: &Loops) {
    let mut definitions = DefiningBlocks::new(function);
    for each in loops.iter().rev() {
        for block in each.blocks(function).to_vec() {
            for value in std::mem::take(&mut function[block].insts) {
                let inst = &function[value];
                let is_inside = |used| {
                    definitions
                        .of(used)
                        .is_some_and(|at| loops.contains(each, at))
                };
                let stays =
                    !inst.op.is_pure() || inst.ty.is_float() || inst.operands().any(is_inside);
                let def_block = if stays { block } else { each.preheader };
                function[def_block].insts.push(value);
                definitions.set(value, def_block);
            }
        }
    }
}
