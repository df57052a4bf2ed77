//! Finds the accesses that a thread may have made since its last barrier.

use std::collections::BTreeMap;

use anymetal_ir::{Block, EntitySet, Function, Op, SecondaryMap, Value};

use super::{DefiningBlocks, Loops};

/// Each access, with the outermost loop around it that may have begun a new iteration since.
pub type Pending = BTreeMap<Value, Option<usize>>;

/// A block, and how many of its instructions come before.
pub type Point = (Block, usize);

/// A forward data-flow analysis of a canonical function.
pub struct PendingAccesses<'a> {
    function: &'a Function,
    loops: &'a Loops,
    definitions: DefiningBlocks,
    tracked: &'a EntitySet<Value>,
    is_barrier: fn(Op) -> bool,
    /// What the back edge brought to each loop's header in the last sweep.
    carried: SecondaryMap<Block, Pending>,
}

impl<'a> PendingAccesses<'a> {
    pub fn new(
        function: &'a Function,
        loops: &'a Loops,
        tracked: &'a EntitySet<Value>,
        is_barrier: fn(Op) -> bool,
    ) -> Self {
        Self {
            function,
            loops,
            definitions: DefiningBlocks::new(function),
            tracked,
            is_barrier,
            carried: SecondaryMap::new(),
        }
    }

    /// Shows `visit` all that is pending at each point.
    pub fn for_each_point(
        mut self,
        has_new_barrier: impl Fn(Point) -> bool,
        mut visit: impl FnMut(Point, &Pending),
    ) {
        self.settle(&has_new_barrier);
        self.sweep(|point, pending| {
            visit(point, pending);
            has_new_barrier(point)
        });
    }

    /// Follows the back edges until the next sweep will see all that is pending.
    pub fn settle(&mut self, has_new_barrier: impl Fn(Point) -> bool) {
        while self.sweep(|point, _| has_new_barrier(point)) {}
    }

    /// Visits each point in layout order. Where `adds_barrier` says so, it goes on as if a barrier
    /// stood there. True if that changed what some back edge carries.
    pub fn sweep(&mut self, mut adds_barrier: impl FnMut(Point, &Pending) -> bool) -> bool {
        let (function, loops) = (self.function, self.loops);
        let mut at_starts = self.carried.clone();
        let mut changed = false;
        for &block in &function.layout {
            let mut pending = std::mem::take(&mut at_starts[block]);
            let insts = &function[block].insts;
            for position in 0..=insts.len() {
                if adds_barrier((block, position), &pending) {
                    pending.clear();
                }
                match insts.get(position) {
                    Some(&value) if (self.is_barrier)(function[value].op) => pending.clear(),
                    Some(&value) if self.tracked.contains(value) => {
                        pending.entry(value).or_default();
                    }
                    _ => {}
                }
            }
            if let Some(each) = loops.innermost(block).filter(|each| each.latch == block) {
                for (&access, repeated) in &mut pending {
                    let def_block = self.definitions.of(access);
                    if def_block.is_some_and(|def_block| loops.contains(each, def_block)) {
                        *repeated = outermost(*repeated, Some(each.index));
                    }
                }
                changed |= pending != self.carried[each.header];
                self.carried[each.header] = pending;
                continue;
            }
            for target in function[block].terminator.successors() {
                for (&access, &repeated) in &pending {
                    let known = at_starts[target].entry(access).or_default();
                    *known = outermost(*known, repeated);
                }
            }
        }
        changed
    }
}

fn outermost(a: Option<usize>, b: Option<usize>) -> Option<usize> {
    a.into_iter().chain(b).min()
}
