//! Finds the blocks that a group of threads, such as a warp, may reach divided, with some of its
//! lanes waiting elsewhere.
//!
//! Lanes that have returned do not divide a group, since no instruction ever waits for them.

use std::ops::RangeInclusive;

use anymetal_ir::{Block, Function, SecondaryMap, Terminator, Value};

/// Where a group divides. Blocks are named by their positions in the layout.
pub struct Divergence {
    /// The position of each block.
    pub positions: SecondaryMap<Block, usize>,
    /// The blocks of each loop.
    pub loops: Vec<RangeInclusive<usize>>,
    /// For each block, whether lanes may be waiting at a later one while it runs.
    pub divided: Vec<bool>,
    /// For each block, whether the lanes that leave it by one edge may be only part of the group.
    pub scatters: Vec<bool>,
    /// The first block that may run after some lanes have returned.
    pub first_depleted: usize,
}

impl Divergence {
    pub fn new(function: &Function, is_uniform: impl Fn(Value) -> bool) -> Self {
        let count = function.layout.len();
        let mut divergence = Self {
            positions: SecondaryMap::new(),
            loops: Vec::new(),
            divided: vec![false; count],
            scatters: vec![false; count],
            first_depleted: count,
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

    /// Marks what scattered lanes jump over. Tells whether that has divided a further loop.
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
            self.divided[position] |= position < farthest_waiting;
            let divided = self.divided[position];

            if (divided || varies) && staying().count() < terminator.edges().len().max(1) {
                let first = enclosing().map(|blocks| *blocks.start()).min();
                self.first_depleted = self.first_depleted.min(first.unwrap_or(position + 1));
            }
            self.scatters[position] = divided || (varies && staying().count() > 1);
            if !self.scatters[position] {
                continue;
            }
            for target in staying().map(|to| self.positions[to]) {
                farthest_waiting = farthest_waiting.max(target);
                for left in enclosing().filter(|blocks| target > *blocks.end()) {
                    changed |= !self.divided[*left.start()];
                    self.divided[left.clone()].fill(true);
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
