//! Finds the *divergent* blocks: those that a group of threads, such as a warp, may run while some
//! of its lanes wait elsewhere.
//!
//! Lanes that have returned do not count, since no instruction ever waits for them.

use std::ops::RangeInclusive;

use anymetal_ir::{Block, Function, SecondaryMap, Terminator, Value};

/// Where a group diverges. Blocks are named by their positions in the layout.
pub struct Divergence {
    /// The position of each block.
    pub positions: SecondaryMap<Block, usize>,
    /// The blocks of each loop.
    pub loops: Vec<RangeInclusive<usize>>,
    /// For each block, whether lanes may be waiting at a later one while it runs.
    pub divergent: Vec<bool>,
    /// For each block, whether the lanes that leave it by one edge may be only part of the group.
    pub ends_divergent: Vec<bool>,
    /// The first block that may run after some lanes have returned.
    pub first_after_return: usize,
}

impl Divergence {
    pub fn new(function: &Function, is_uniform: impl Fn(Value) -> bool) -> Self {
        let count = function.layout.len();
        let mut divergence = Self {
            positions: SecondaryMap::new(),
            loops: Vec::new(),
            divergent: vec![false; count],
            ends_divergent: vec![false; count],
            first_after_return: count,
        };
        for (position, &block) in function.layout.iter().enumerate() {
            divergence.positions[block] = position;
        }
        for (position, &block) in function.layout.iter().enumerate() {
            let targets = function[block].terminator.successors();
            let headers = targets.map(|target| divergence.positions[target]);
            let header = headers.min().filter(|&header| header <= position);
            divergence
                .loops
                .extend(header.map(|header| header..=position));
        }
        while divergence.spread(function, &is_uniform) {}
        divergence
    }

    /// Marks the blocks that divergent edges jump over. True if a further loop became divergent.
    fn spread(&mut self, function: &Function, is_uniform: impl Fn(Value) -> bool) -> bool {
        let mut changed = false;
        let mut farthest_waiting = 0;
        for (position, &block) in function.layout.iter().enumerate() {
            let terminator = &function[block].terminator;
            let staying = || terminator.successors().filter(|&to| !is_exit(function, to));
            let varies =
                matches!(terminator, Terminator::Branch(condition, _) if !is_uniform(*condition));
            let enclosing = || {
                self.loops
                    .iter()
                    .filter(|blocks| blocks.contains(&position))
            };
            self.divergent[position] |= position < farthest_waiting;
            let divergent = self.divergent[position];

            if (divergent || varies) && staying().count() < terminator.edges().len().max(1) {
                let first = enclosing().map(|blocks| *blocks.start()).min();
                self.first_after_return =
                    self.first_after_return.min(first.unwrap_or(position + 1));
            }
            self.ends_divergent[position] = divergent || (varies && staying().count() > 1);
            if !self.ends_divergent[position] {
                continue;
            }
            for target in staying().map(|to| self.positions[to]) {
                farthest_waiting = farthest_waiting.max(target);
                for left in enclosing().filter(|blocks| target > *blocks.end()) {
                    changed |= !self.divergent[*left.start()];
                    self.divergent[left.clone()].fill(true);
                }
            }
        }
        changed
    }
}

/// Whether a block does nothing but return.
pub fn is_exit(function: &Function, block: Block) -> bool {
    function[block].insts.is_empty() && function[block].terminator.edges().is_empty()
}
