//! Recognises a branch that acts as a `select`, as in `a > b ? a : b`.
//!
//! Optimised code has no branch there, so an undefined condition is no finding. It only makes the
//! result undefined.

use anymetal_ir::Op;
use smallvec::SmallVec;

use crate::program::{Register, Step, Transfer};

/// Registers, each with the bits that it may hold.
pub(super) type SelectResults = SmallVec<[(Register, u64); 4]>;

/// What the two sides of a branch set, if each does nothing else and both then jump to one step.
pub(super) fn select_results(steps: &[Step], sides: &[Transfer; 2]) -> Option<SelectResults> {
    let mut results = SelectResults::new();
    let one = side_without_effects(steps, &sides[0], &mut results)?;
    let other = side_without_effects(steps, &sides[1], &mut results)?;
    if one.target != other.target || one.moves.is_empty() {
        return None;
    }
    results.extend(one.moves.iter().map(|&(to, _)| (to, u64::MAX)));
    Some(results)
}

/// The jump that ends a side which has no effect but on registers.
fn side_without_effects<'a>(
    steps: &'a [Step],
    side: &Transfer,
    results: &mut SelectResults,
) -> Option<&'a Transfer> {
    for step in &steps[side.target as usize..] {
        match step {
            Step::Jump(transfer) => return Some(transfer),
            &Step::Move { to, keep, .. } => results.push((to, keep)),
            Step::Run(instruction) if instruction.gives_value() && is_pure(instruction.op) => {}
            _ => break,
        }
    }
    None
}

fn is_pure(op: Op) -> bool {
    matches!(op, Op::Load(_)) || !(op.is_access() || op.is_simd())
}
