//! Predecessors, reverse postorder and dominance.

use crate::{Block, Function, SecondaryMap};

/// The control-flow graph of a function's reachable blocks.
#[derive(Debug)]
pub struct Cfg {
    order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// The position in reverse postorder, for a reachable block.
    number: Option<u32>,
    predecessors: Vec<Block>,
    dominator: Option<Block>,
    /// The numbers of the blocks that it dominates, in a preorder of the dominator tree.
    subtree: std::ops::Range<u32>,
}

impl Cfg {
    /// Analyses a function.
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self {
            order: reverse_postorder(function),
            nodes: SecondaryMap::new(),
        };
        for (number, &block) in cfg.order.iter().enumerate() {
            cfg.nodes[block].number = Some(number as u32);
            for successor in function[block].terminator.successors() {
                cfg.nodes[successor].predecessors.push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Whether a block is reachable from the entry.
    pub fn reaches(&self, block: Block) -> bool {
        self.nodes[block].number.is_some()
    }

    /// Whether an edge goes against [`Self::order`], and so closes a cycle.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.nodes[to].number <= self.nodes[from].number
    }

    /// The source of each edge into a block.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    /// The immediate dominator: the nearest other block on every path to this one.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    /// Whether every path to `block` passes through `candidate`, which may be the block itself.
    pub fn dominates(&self, candidate: Block, block: Block) -> bool {
        let subtree = &self.nodes[candidate].subtree;
        self.reaches(block) && subtree.contains(&self.nodes[block].subtree.start)
    }

    /// The nearest common dominator.
    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.is_retreating(a, b) {
                &mut a
            } else {
                &mut b
            };
            *later = self
                .dominator(*later)
                .expect("the entry is the earliest block");
        }
        a
    }

    /// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
    fn find_dominators(&mut self) {
        let entry = self.order[0];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for position in 1..self.order.len() {
                let block = self.order[position];
                let predecessors = self.predecessors(block).iter().copied();
                let dominator = predecessors
                    .filter(|&from| from == entry || self.dominator(from).is_some())
                    .reduce(|a, b| self.common_dominator(a, b));
                changed |= dominator != self.dominator(block);
                self.nodes[block].dominator = dominator;
            }
        }
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = SecondaryMap::with_default(1u32);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.dominator(block) {
                sizes[parent] += sizes[block];
            }
        }
        let mut next_child = SecondaryMap::with_default(0u32);
        for &block in &self.order {
            let mut start = 0;
            if let Some(parent) = self.nodes[block].dominator {
                start = next_child[parent];
                next_child[parent] += sizes[block];
            }
            next_child[block] = start + 1;
            self.nodes[block].subtree = start..start + sizes[block];
        }
    }
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut order = Vec::new();
    let mut seen = SecondaryMap::new();
    let successors = |block: Block| function[block].terminator.successors().rev();
    let mut stack = vec![(function.entry(), successors(function.entry()))];
    seen[function.entry()] = true;
    while let Some((block, pending)) = stack.last_mut() {
        match pending.next() {
            Some(next) if std::mem::replace(&mut seen[next], true) => {}
            Some(next) => stack.push((next, successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
