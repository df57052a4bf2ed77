//! The loops of a [canonical](crate::passes::canonicalize_cfg) function.

use std::ops::Range;

use anymetal_ir::{Block, Function, SecondaryMap};

/// One loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Its position among the function's loops.
    pub index: usize,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// The positions of its blocks in the layout, from the header to the latch.
    pub range: Range<usize>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

impl Loop {
    pub fn blocks<'f>(&self, function: &'f Function) -> &'f [Block] {
        &function.layout[self.range.clone()]
    }

    /// Its blocks that are in no inner loop.
    pub fn own_blocks(&self, function: &Function, loops: &Loops) -> Vec<Block> {
        let blocks = self.blocks(function).iter().copied();
        blocks
            .filter(|&block| loops.innermost[block] == Some(self.index))
            .collect()
    }

    /// The blocks outside it that its edges lead to.
    pub fn exits(&self, function: &Function, loops: &Loops) -> Vec<Block> {
        let blocks = self.blocks(function).iter();
        let targets = blocks.flat_map(|&block| function[block].terminator.successors());
        targets
            .filter(|&target| !loops.contains(self, target))
            .collect()
    }
}

/// A function's loops, outer ones first, and the position of each block in its layout.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: Vec<Loop>,
    positions: SecondaryMap<Block, usize>,
    innermost: SecondaryMap<Block, Option<usize>>,
}

impl Loops {
    pub fn new(function: &Function) -> Self {
        let mut positions = SecondaryMap::new();
        let mut sources: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for (position, &block) in function.layout.iter().enumerate() {
            positions[block] = position;
            function[block]
                .terminator
                .successors()
                .for_each(|to| sources[to].push(block));
        }
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
        for (start, &header) in function.layout.iter().enumerate() {
            if let [preheader, latch] = sources[header][..]
                && positions[latch] >= start
            {
                let (index, range, parent) =
                    (loops.len(), start..positions[latch] + 1, innermost[header]);
                function.layout[range.clone()]
                    .iter()
                    .for_each(|&block| innermost[block] = Some(index));
                if let Some(parent) = parent {
                    loops[parent].is_innermost = false;
                }
                loops.push(Loop {
                    index,
                    preheader,
                    header,
                    latch,
                    range,
                    parent,
                    is_innermost: true,
                });
            }
        }
        Self {
            loops,
            positions,
            innermost,
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Loop> {
        self.loops.iter()
    }

    pub fn position(&self, block: Block) -> usize {
        self.positions[block]
    }

    pub fn contains(&self, each: &Loop, block: Block) -> bool {
        each.range.contains(&self.position(block))
    }

    pub fn innermost(&self, block: Block) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.loops[index])
    }

    /// The loops that contain a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost(block), |each| {
            each.parent.map(|index| &self.loops[index])
        })
    }

    /// How many loops a block is in.
    pub fn depth(&self, block: Block) -> u32 {
        self.around(block).count() as u32
    }
}
