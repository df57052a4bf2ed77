//! Moves index arithmetic out of the loops that do not change it.

use anymetal_ir::Function;

use crate::analysis::{Homes, Loops};

/// Every operation is total, so one may run before a loop that would have skipped it.
pub fn hoist_invariants(function: &mut Function, loops: &Loops) {
    let mut homes = Homes::new(function);
    for each in loops.iter().rev() {
        for block in each.blocks(function).to_vec() {
            for value in std::mem::take(&mut function[block].insts) {
                let inst = &function[value];
                let is_inside = |used| homes.of(used).is_some_and(|at| loops.contains(each, at));
                let stays =
                    !inst.op.is_pure() || inst.ty.is_float() || inst.operands().any(is_inside);
                let home = if stays { block } else { each.preheader };
                function[home].insts.push(value);
                homes.set(value, home);
            }
        }
    }
}
