//! Starts a block's loads from read-only memory before its stores and barriers.
//!
//! The assembler would do it, but not across the branches that guards make. A copy of two tiles to
//! threadgroup memory would then wait for memory twice.

use anymetal_ir::{Block, Function, Value};
use rustc_hash::FxHashSet;

use super::runs::Runs;
use super::transfer::Memory;

/// The most that a thread holds in registers for longer than it must.
const MOST_BYTES: u64 = 64;

pub(super) fn start_loads_early(function: &mut Function, runs: &Runs) {
    for block in function.layout.clone() {
        let insts = &function[block].insts;
        let Some(first_effect) = insts.iter().position(|&at| function[at].op.has_effect()) else {
            continue;
        };
        let early = movable(function, runs, block, first_effect);
        function[block].insts[first_effect..].sort_by_key(|value| !early.contains(value));
    }
}

/// The loads that can move up to `position`, with the instructions that they need.
fn movable(function: &Function, runs: &Runs, block: Block, position: usize) -> FxHashSet<Value> {
    let later = &function[block].insts[position..];
    let mut stuck = FxHashSet::default();
    let (mut pending, mut bytes) = (Vec::new(), 0);
    for &value in later {
        let is_stuck = |value: Value| function[value].operands().any(|used| stuck.contains(&used));
        if !function[value].op.is_pure() || is_stuck(value) {
            let run = runs.by_first.get(&value);
            if let Some(run) = run.filter(|run| run.memory == Memory::ReadOnly) {
                let members = || run.members.iter().map(|member| member.0);
                let size: u64 = members().map(|load| function[load].ty.bytes()).sum();
                if bytes + size <= MOST_BYTES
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
