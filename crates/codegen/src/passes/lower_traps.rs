//! Turns each trap into the fault record that a dropped write would leave.
//!
//! **Needs** every trap to be among [`Prepared::traps`].
//!
//! **Leaves** no [`Op::Trap`]. A guarded variant has an [`Op::Fault`] in its place, whose object
//! number [`Facts::trap`](crate::Facts::trap) decodes. An unguarded one reports nothing, so it has
//! nothing.

use anymetal_ir::{Function, Op, Trap, Type};

use crate::{Prepared, Variant};

/// Removes the traps that only the checker reports, and the flags of barriers.
pub fn remove_checker_traps(function: &mut Function) {
    super::rewrite(function, |builder, value| {
        let op = builder.function[value].op;
        (op == Op::BarrierFlags || matches!(op, Op::Trap(trap) if trap.is_for_checker()))
            .then_some(value)
    });
}

/// The different traps of a function, in layout order.
pub fn distinct_traps(function: &Function) -> Vec<Trap> {
    let mut traps = Vec::new();
    for value in function.insts() {
        if let Op::Trap(trap) = function[value].op
            && !traps.contains(&trap)
        {
            traps.push(trap);
        }
    }
    traps
}

pub fn lower_traps(function: &mut Function, prepared: &Prepared, variant: &Variant) {
    let first_number = prepared.facts().objects.len() as u64;
    for (&trap, number) in prepared.traps.iter().zip(first_number..) {
        super::rewrite(function, |builder, value| {
            if builder.function[value].op != Op::Trap(trap) {
                return None;
            }
            if variant.guarded {
                let object = builder.constant(Type::I32, number);
                let zero = builder.constant(Type::I64, 0);
                builder.push(Op::Fault, Type::Void, &[object, zero, zero]);
            }
            // A trap has no uses, so it can stand for itself, outside any block.
            Some(value)
        });
    }
}
