//! Products of SIMD-group matrices, as shuffles and fused multiply-adds.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Inst, Op, SIMD_WIDTH, TernaryOp, Type, Value, tile};
use rustc_hash::FxHashMap;

use crate::cpu::builder::Builder;
use crate::cpu::values::Values;

#[derive(Default)]
pub struct Tiles {
    /// The shuffles that the block has made of each tile, by the first lane that each reads.
    factors: FxHashMap<(Value, u32, tile::Source), Operand>,
}

impl Tiles {
    pub fn product(&mut self, out: &mut Builder, values: &mut Values, value: Value) {
        let args = &values.plan().function()[value].args;
        let fma = Inst::new(Op::Ternary(TernaryOp::Fma), Type::Float, &[]);
        for part in values.plan().values().parts() {
            let mut sum = values.vector(out, args[3], part);
            for term in 0..tile::SIDE {
                let left = args[term as usize % 2];
                let left = self.factor(out, values, left, part, tile::left_lane(term));
                let right = self.factor(out, values, args[2], part, tile::right_lane(term));
                sum = out.arithmetic(&fma, &[&left, &right, &sum]);
            }
            values.define_part(out, value, part, sum);
        }
    }

    /// What a part's lanes read of a tile for one term of the dot product. It all lies in one part.
    fn factor(
        &mut self,
        out: &mut Builder,
        values: &mut Values,
        tile: Value,
        part: u32,
        source: tile::Source,
    ) -> Operand {
        let width = out.width();
        let first = part * width;
        let lane = |own: u32| own & !(SIMD_WIDTH - 1) | source.of(own % SIMD_WIDTH);
        let shuffle = || {
            let vector = values.vector(out, tile, lane(first) / width);
            let picks = (first..first + width).map(|own| lane(own) % width);
            out.shuffle(&vector, &vector, picks)
        };
        let key = (tile, lane(first), source);
        self.factors.entry(key).or_insert_with(shuffle).clone()
    }
}
