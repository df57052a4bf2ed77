//! Moves a block's loads from global memory up, so that many are in flight together.
//!
//! `ptxas` would do it, but not across the branches that guards and tests of alignment make. A copy
//! of two tiles to threadgroup memory would then wait for memory twice.
//!
//! **Needs** the [`AccessPlan`], which says what is read-only. **Leaves** each block with the same
//! instructions, and the members of each group still consecutive.

use anymetal_ir::{Function, Op, Value};
use rustc_hash::FxHashSet;

use super::access_plan::{AccessGroup, AccessPlan};
use super::transfer::{Memory, Space};

/// The most that moves to one place, since each hoisted load occupies registers for longer.
const MAX_BYTES: u64 = 128;

pub(super) fn hoist_loads(function: &mut Function, plan: &AccessPlan) {
    for block in function.layout.clone() {
        let mut insts = std::mem::take(&mut function[block].insts);
        let group = |at: &Value| plan.by_first.get(at);
        let is_global = |it: &AccessGroup| it.space == Some(Space::Global);
        let has_branches = (insts.iter().filter(|&&at| !function[at].op.has_effect()))
            .filter_map(group)
            .any(|it| it.has_branch(function));
        // Whatever uses a load before a branch would wait for it there.
        let is_obstacle = |at: &Value| {
            function[*at].op.has_effect()
                || group(at)
                    .is_some_and(|it| it.has_branch(function) || has_branches && is_global(it))
        };
        let mut start = 0;
        while let Some(skipped) = insts[start..].iter().position(is_obstacle) {
            let later = &mut insts[start + skipped..];
            let (early, last) = movable(function, plan, later);
            let length = later.iter().rposition(|it| early.contains(it)).unwrap_or(0);
            later[..=length].sort_by_key(|value| !early.contains(value));
            let passed = later.iter().position(|&value| Some(value) == last);
            start += skipped + passed.map_or(later.len(), |position| position + 1);
        }
        function[block].insts = insts;
    }
}

/// The loads that can move to the front, with the instructions that they need. If a load has to be
/// left for another place, also the last instruction that it must follow.
fn movable(
    function: &Function,
    plan: &AccessPlan,
    later: &[Value],
) -> (FxHashSet<Value>, Option<Value>) {
    let (mut stuck, mut harmless) = (FxHashSet::default(), FxHashSet::default());
    let (mut pending, mut bytes, mut length) = (Vec::new(), 0, later.len());
    let (mut last_write, mut last) = (None, None);
    for (position, &value) in later.iter().enumerate() {
        let op = function[value].op;
        let is_stuck = |value: Value| function[value].operands().any(|used| stuck.contains(&used));
        if op.is_pure() && !is_stuck(value) {
            continue;
        }
        if let Some(group) = plan.by_first.get(&value) {
            let members = || group.accesses();
            if group.is_apart_from_buffers && group.memory != Memory::Volatile {
                harmless.extend(members());
            }
            let is_global_load = group.space == Some(Space::Global) && !op.has_effect();
            if is_global_load && !members().any(is_stuck) {
                bytes += members().map(|load| function[load].ty.bytes()).sum::<u64>();
                let is_full = position > 0 && bytes > MAX_BYTES;
                last = match is_full {
                    true => later[..position]
                        .iter()
                        .copied()
                        .rfind(|it| stuck.contains(it)),
                    false => last_write.filter(|_| group.memory != Memory::ReadOnly),
                };
                if last.is_some() {
                    length = position;
                    break;
                }
                pending.extend(members());
            }
        }
        if op.has_effect() && op != Op::Fault && !harmless.contains(&value) {
            last_write = Some(value);
        }
        stuck.insert(value);
    }
    let window: FxHashSet<Value> = later[..length].iter().copied().collect();
    let mut early = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if window.contains(&value) && early.insert(value) {
            pending.extend(function[value].operands());
        }
    }
    (early, last)
}
