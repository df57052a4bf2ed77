//! Copies blocks, within a function or from one to another.

use anymetal_ir::{Block, BlockData, Function, Inst, Value};
use rustc_hash::FxHashMap;

/// What each copied block and value became. Others stand for themselves.
#[derive(Default)]
pub struct Copies {
    blocks: FxHashMap<Block, Block>,
    pub values: FxHashMap<Value, Value>,
}

impl Copies {
    /// Copies blocks of `source`, or else of `function` itself, and leaves them out of the layout.
    pub fn add(&mut self, function: &mut Function, source: Option<&Function>, blocks: &[Block]) {
        for &block in blocks {
            let mut data: BlockData = source.unwrap_or(function)[block].clone();
            for value in data.params.iter_mut().chain(&mut data.insts) {
                let inst: Inst = source.unwrap_or(function)[*value].clone();
                let copy = function.values.push(inst);
                self.values.insert(std::mem::replace(value, copy), copy);
            }
            self.blocks.insert(block, function.blocks.push(data));
        }
        for &block in blocks {
            let copy = self.block(block);
            function.map_uses_in(copy, |value| self.value(value));
            for edge in function[copy].terminator.edges_mut() {
                edge.target = self.block(edge.target);
            }
        }
    }

    pub fn block(&self, original: Block) -> Block {
        *self.blocks.get(&original).unwrap_or(&original)
    }

    pub fn value(&self, original: Value) -> Value {
        *self.values.get(&original).unwrap_or(&original)
    }
}
