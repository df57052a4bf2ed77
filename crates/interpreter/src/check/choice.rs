//! Recognises a branch that only chooses between values, as `a > b ? a : b` does.
//!
//! Hardware selects there, so an undefined condition harms nothing but what was chosen.

use anymetal_ir::Op;
use smallvec::SmallVec;

use crate::program::{Register, Step, Transfer};

/// Registers, each with the bits that it may hold.
pub(super) type Chosen = SmallVec<[(Register, u64); 4]>;

/// What the two sides of a branch set, if each does nothing else and both then jump to one step.
pub(super) fn chosen(steps: &[Step], sides: &[Transfer; 2]) -> Option<Chosen> {
    let mut chosen = Chosen::new();
    let one = follow(steps, &sides[0], &mut chosen)?;
    let other = follow(steps, &sides[1], &mut chosen)?;
    if one.target != other.target || one.moves.is_empty() {
        return None;
    }
    chosen.extend(one.moves.iter().map(|&(to, _)| (to, u64::MAX)));
    Some(chosen)
}

/// The jump that ends a side which has no effect but on registers.
fn follow<'a>(steps: &'a [Step], side: &Transfer, chosen: &mut Chosen) -> Option<&'a Transfer> {
    for step in &steps[side.target as usize..] {
        match step {
            Step::Jump(transfer) => return Some(transfer),
            &Step::Move { to, keep, .. } => chosen.push((to, keep)),
            Step::Run(instruction) if instruction.gives_value() && is_pure(instruction.op) => {}
            _ => break,
        }
    }
    None
}

fn is_pure(op: Op) -> bool {
    matches!(op, Op::Load(_)) || !(op.is_access() || op.is_simd())
}
