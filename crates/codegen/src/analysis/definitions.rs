//! Where values are defined, and what block parameters receive.

use anymetal_ir::{Block, Function, SecondaryMap, Value};
use smallvec::SmallVec;

/// The block that defines each value.
pub struct DefiningBlocks(SecondaryMap<Value, Option<Block>>);

impl DefiningBlocks {
    pub fn new(function: &Function) -> Self {
        let mut definitions = SecondaryMap::with_capacity(function.values.len());
        for &block in &function.layout {
            for &value in function[block].params.iter().chain(&function[block].insts) {
                definitions[value] = Some(block);
            }
        }
        Self(definitions)
    }

    /// `None` for a constant, and for a value made since.
    pub fn of(&self, value: Value) -> Option<Block> {
        self.0[value]
    }

    /// Records that a value has moved.
    pub fn set(&mut self, value: Value, def_block: Block) {
        self.0[value] = Some(def_block);
    }
}

/// The arguments that each block parameter receives, with the blocks that pass them.
pub struct Incoming(SecondaryMap<Value, SmallVec<[(Block, Value); 2]>>);

impl Incoming {
    pub fn new(function: &Function) -> Self {
        let mut incoming: SecondaryMap<Value, SmallVec<_>> = SecondaryMap::new();
        for &block in &function.layout {
            for edge in function[block].terminator.edges() {
                for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                    incoming[param].push((block, arg));
                }
            }
        }
        Self(incoming)
    }

    /// In layout order, so a loop's preheader comes before its latch.
    pub fn of(&self, param: Value) -> &[(Block, Value)] {
        &self.0[param]
    }

    pub fn values(&self, param: Value) -> impl Iterator<Item = Value> {
        self.of(param).iter().map(|&(_, value)| value)
    }
}
