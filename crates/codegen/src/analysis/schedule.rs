//! The order in which lanes that run in step visit blocks.
//!
//! They always run the earliest block of the layout where any of them waits. Tracking where lanes
//! may be waiting gives Moll and Hack's partial linearisation: uniform branches stay branches.

use anymetal_ir::{Block, Function, SecondaryMap, Terminator, Value};

use super::Loops;

/// Where other lanes may be while each block of a canonical function runs.
#[derive(Debug, Default)]
pub struct Schedule {
    waiting: SecondaryMap<Block, Vec<Block>>,
    is_deferred: SecondaryMap<Block, bool>,
}

impl Schedule {
    pub fn new(function: &Function, loops: &Loops, is_uniform: impl Fn(Value) -> bool) -> Self {
        let mut schedule = Self::default();
        let mut repeat = true;
        while std::mem::take(&mut repeat) {
            for &block in &function.layout {
                let terminator = &function[block].terminator;
                let successors: Vec<Block> = terminator.successors().collect();
                let mut flow = |taken: &[Block]| repeat |= schedule.flow(loops, block, taken);
                match terminator {
                    Terminator::Branch(condition, _) if !is_uniform(*condition) => {
                        flow(&successors)
                    }
                    _ => successors.iter().for_each(|&successor| flow(&[successor])),
                }
                if schedule.is_deferred[block] {
                    schedule.flow(loops, block, &[]);
                }
            }
        }
        schedule
    }

    /// Sends the lanes of `block` to `taken`. True if that changed an earlier block.
    fn flow(&mut self, loops: &Loops, block: Block, taken: &[Block]) -> bool {
        let mut candidates = [&self.waiting[block], taken].concat();
        candidates.sort_unstable_by_key(|&candidate| loops.position(candidate));
        candidates.dedup();
        let Some((&next, others)) = candidates.split_first() else {
            return false;
        };
        self.is_deferred[next] |= taken.len() > 1;
        others
            .iter()
            .for_each(|&other| self.is_deferred[other] = true);

        let waiting = &mut self.waiting[next];
        let before = waiting.len();
        waiting.extend(others);
        waiting.sort_unstable_by_key(|&other| loops.position(other));
        waiting.dedup();
        waiting.len() > before && loops.position(next) <= loops.position(block)
    }

    /// The blocks where other lanes may wait while this one runs, earliest first. If there are
    /// none, all lanes are active.
    pub fn waiting(&self, block: Block) -> &[Block] {
        &self.waiting[block]
    }

    /// Whether a block's turn may come with no lane waiting for it.
    pub fn may_be_idle(&self, block: Block) -> bool {
        self.is_deferred[block] && !self.waiting[block].is_empty()
    }

    /// Whether lanes may already be waiting at `target` when others come from `block`.
    pub fn joins(&self, block: Block, target: Block) -> bool {
        self.waiting[block].contains(&target)
    }

    /// The block whose turn is next once the lanes of `block` have gone to `taken`.
    pub fn next(&self, loops: &Loops, block: Block, taken: &[Block]) -> Option<Block> {
        let candidates = self.waiting[block].first().into_iter().chain(taken);
        candidates
            .copied()
            .min_by_key(|&candidate| loops.position(candidate))
    }
}
