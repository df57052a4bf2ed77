//! Loads and stores at a uniform address, as scalar accesses.

use anymetal_ir::Value;
use anymetal_ir::llvm::Operand;

use crate::cpu::builder::{Builder, zeros};
use crate::cpu::plan::AccessGroup;
use crate::cpu::values::Values;

pub fn emit(out: &mut Builder, values: &mut Values, group: &AccessGroup, part: u32) -> Operand {
    let inst = &values.plan().function()[group.leader()];
    let mut pointer = values.scalar(out, inst.args[0], part);
    let runs = scalar_predicate(out, values, group.leader(), part);
    let Some(&stored) = inst.args.get(1) else {
        // Reading zeros instead costs less than a branch.
        if let Some(runs) = runs {
            pointer = out.select(&runs, &pointer, &zeros());
        }
        return out.load(inst.ty, 1, &pointer, group.flags);
    };
    let stored = values.scalar_if_uniform(out, stored, part);
    out.if_then(&runs, |out| {
        // Lanes that store different values race, and the lowest active one wins.
        let lane = match stored.lanes {
            1 => stored.like(0u8),
            _ => out.first_lane(values.mask(part)),
        };
        let stored = out.chosen_lane(&stored, &lane);
        out.store(&pointer, &stored, group.flags)
    })
}

/// Whether an access with a uniform address and guard happens at all; `None` if it always does. A
/// block that runs has an active lane, but any one of its parts may have none.
pub fn scalar_predicate(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    part: u32,
) -> Option<Operand> {
    let plan = values.plan();
    let is_per_part = !plan.values().has_chunk_uniform_operands(access);
    let mask = values.mask(part).as_ref().filter(|_| is_per_part);
    let is_active = mask.map(|mask| out.any(mask));
    let guard = plan.function()[access].guard;
    let guard = guard.map(|guard| values.scalar(out, guard, part));
    out.intersect(&is_active, &guard)
}
