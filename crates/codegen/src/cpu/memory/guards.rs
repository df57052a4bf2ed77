//! Bounds guards: testing one for a whole vector in scalar code, and recording a dropped write.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, IntPredicate, Value};

use crate::bounds::failed_guard;
use crate::cpu::builder::{Builder, Mask};
use crate::cpu::launch;
use crate::cpu::values::Values;

/// Emits an access for the lanes of a part that are active and pass its guard.
///
/// Where one scalar test can show that every lane passes, `access_with` is called twice:
///
/// ```text
/// if (lane 0's index < limit - span) access_with(active lanes)
/// else                               access_with(active lanes & guard)
/// ```
pub fn predicated(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    part: u32,
    access_with: impl Fn(&mut Builder, &Mask) -> Option<Operand>,
) -> Option<Operand> {
    let masked = |out: &mut Builder, values: &mut Values| {
        let mask = values.predicate(out, access, part);
        access_with(out, &mask)
    };
    let guard = values.plan().function()[access].guard;
    let Some(all_pass) = guard.and_then(|guard| test_all_lanes(out, values, guard, part)) else {
        return masked(out, values);
    };
    let active = values.mask(part).clone();
    let mut loaded = out.likely_if_else(
        &all_pass,
        |out| Vec::from_iter(access_with(out, &active)),
        |out| Vec::from_iter(values.scoped(|values| masked(out, values))),
    );
    loaded.pop()
}

/// Records the dropped write of the lowest lane in which a `Fault` instruction runs, if any.
pub fn emit_fault(out: &mut Builder, values: &mut Values, fault: Value) {
    match test_no_fault(out, values, fault) {
        Some(all_pass) => out.likely_if_else_void(
            &all_pass,
            |_| (),
            |out| values.scoped(|values| record_lowest_lane(out, values, fault)),
        ),
        None => record_lowest_lane(out, values, fault),
    }
}

/// Tests in scalar code that a guard holds in every lane of a part, if the plan has such a test.
fn test_all_lanes(
    out: &mut Builder,
    values: &mut Values,
    guard: Value,
    part: u32,
) -> Option<Operand> {
    let test = values
        .plan()
        .scalar_guard(guard)
        .filter(|_| !out.is_cold())?;
    let [first, limit] = [test.index, test.limit].map(|value| values.scalar(out, value, part));
    let first_limit = out.binary_with(BinaryOp::USubSat, &limit, test.span);
    Some(out.compare(IntPredicate::Ult, &first, &first_limit))
}

/// Tests in scalar code that the guard whose failure a fault records holds all through the chunk.
fn test_no_fault(out: &mut Builder, values: &mut Values, fault: Value) -> Option<Operand> {
    let (function, plan) = (values.plan().function(), values.plan().values());
    let fails = function[fault].guard?;
    let guard = failed_guard(function, fault).filter(|_| plan.has_available_operands(fails))?;
    let parts: Option<Vec<Operand>> = (plan.parts())
        .map(|part| test_all_lanes(out, values, guard, part))
        .collect();
    (parts?.into_iter()).reduce(|a, b| out.binary(BinaryOp::And, &a, &b))
}

fn record_lowest_lane(out: &mut Builder, values: &mut Values, fault: Value) {
    let (plan, last_lane) = (values.plan(), u64::from(out.width() - 1));
    let masks: Vec<Mask> = (plan.values().parts())
        .map(|part| values.predicate(out, fault, part))
        .collect();
    let vectors: Vec<Operand> = masks.iter().map(|mask| out.mask_vector(mask)).collect();
    let any_fails = out.any_of(vectors.iter().cloned());
    let all_pass = out.binary_with(BinaryOp::Xor, &any_fails, 1);
    let record = |out: &mut Builder, values: &mut Values| {
        // The parts go from last to first, so that the lowest one with a fault is selected.
        let mut details: Vec<Operand> = Vec::new();
        for part in plan.values().parts().rev() {
            let has_lanes = out.any(&vectors[part as usize]);
            let lane = out.first_lane(&masks[part as usize]);
            let lane = out.binary_with(BinaryOp::And, &lane, last_lane);
            for (position, &arg) in plan.function()[fault].args.iter().enumerate() {
                let lanes = values.scalar_if_uniform(out, arg, part);
                let detail = out.chosen_lane(&lanes, &lane);
                match details.get_mut(position) {
                    Some(later) => *later = out.select(&has_lanes, &detail, later),
                    None => details.push(detail),
                }
            }
        }
        launch::record_fault(out, &details);
    };
    out.likely_if_else_void(
        &all_pass,
        |_| (),
        |out| values.scoped(|values| record(out, values)),
    );
}
