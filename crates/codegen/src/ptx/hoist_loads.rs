//! Moves a block's loads from read-only memory above its stores and barriers.
//!
//! `ptxas` would do it, but not across the branches that guards make. A copy of two tiles to
//! threadgroup memory would then wait for memory twice.
//!
//! **Needs** the [`AccessPlan`], which says what is read-only. **Leaves** each block with the same
//! instructions, and the members of each group still consecutive.

use anymetal_ir::{Block, Function, Value};
use rustc_hash::FxHashSet;

use super::access_plan::AccessPlan;
use super::transfer::Memory;

/// The most that one block hoists, since each hoisted load occupies registers for longer.
const MAX_BYTES: u64 = 64;

pub(super) fn hoist_loads(function: &mut Function, plan: &AccessPlan) {
    for block in function.layout.clone() {
        let insts = &function[block].insts;
        let Some(first_effect) = insts.iter().position(|&at| function[at].op.has_effect()) else {
            continue;
        };
        let early = movable(function, plan, block, first_effect);
        function[block].insts[first_effect..].sort_by_key(|value| !early.contains(value));
    }
}

/// The loads that can move up to `position`, with the instructions that they need.
fn movable(
    function: &Function,
    plan: &AccessPlan,
    block: Block,
    position: usize,
) -> FxHashSet<Value> {
    let later = &function[block].insts[position..];
    let mut stuck = FxHashSet::default();
    let (mut pending, mut bytes) = (Vec::new(), 0);
    for &value in later {
        let is_stuck = |value: Value| function[value].operands().any(|used| stuck.contains(&used));
        if !function[value].op.is_pure() || is_stuck(value) {
            let group = plan.by_first.get(&value);
            if let Some(group) = group.filter(|group| group.memory == Memory::ReadOnly) {
                let members = || group.members.iter().map(|member| member.0);
                let size: u64 = members().map(|load| function[load].ty.bytes()).sum();
                if bytes + size <= MAX_BYTES
                    && !members().any(|load| function[load].op.writes_memory() || is_stuck(load))
                {
                    bytes += size;
                    pending.extend(members());
                }
            }
            stuck.insert(value);
        }
    }
    let later: FxHashSet<Value> = later.iter().copied().collect();
    let mut early = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if later.contains(&value) && early.insert(value) {
            pending.extend(function[value].operands());
        }
    }
    early
}
