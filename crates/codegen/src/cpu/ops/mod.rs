//! Emits the instructions that touch no memory: arithmetic, and operations across lanes.

mod simd;
mod tiles;

use anymetal_ir::{Op, Value};

use self::tiles::Tiles;
use super::builder::Builder;
use super::values::Values;

/// The emitter for one block. What it caches is valid only within that block.
#[derive(Default)]
pub struct Ops {
    tiles: Tiles,
}

impl Ops {
    pub fn emit(&mut self, out: &mut Builder, values: &mut Values, value: Value) {
        match values.plan().function()[value].op {
            Op::Shuffle | Op::Ballot | Op::Reduce(_) => simd::emit(out, values, value),
            Op::Unanimous => simd::unanimous(out, values, value),
            Op::TileProduct => self.tiles.product(out, values, value),
            _ => {
                for piece in values.pieces(value) {
                    let operand = values.compute(out, value, piece);
                    values.define(out, value, piece, operand);
                }
            }
        }
    }
}
