//! Operations across the lanes of a SIMD-group, which is one or more parts.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, Op, SIMD_WIDTH, Type, Value, eval};

use super::Isa;
use super::emitter::{Emitter, Piece};

impl Emitter<'_> {
    pub fn simd_operation(&mut self, value: Value) {
        let inst = &self.function[value];
        let parts: Vec<u32> = self.parts().collect();
        for group in parts.chunks((SIMD_WIDTH / self.width) as usize) {
            let vectors: Vec<Operand> = group
                .iter()
                .map(|&part| self.vector(inst.args[0], part))
                .collect();
            let common = match inst.op {
                Op::Ballot => Some(self.ballot(group, &vectors)),
                Op::Reduce(op) => Some(self.reduce(op, group, &vectors)),
                _ => None,
            };
            for &part in group {
                let result = common
                    .clone()
                    .unwrap_or_else(|| self.read_lanes(&vectors, inst.args[1], part));
                self.define_result(value, part, result);
            }
        }
    }

    fn ballot(&mut self, group: &[u32], conditions: &[Operand]) -> Operand {
        let mut ballot = Operand::constant(Type::I32, 1, 0u8);
        for (position, (&part, condition)) in group.iter().zip(conditions).enumerate() {
            let votes =
                self.intersect(&self.masks[part as usize].clone(), &Some(condition.clone()));
            let bits = self.mask_bits(&self.explicit(&votes));
            let bits = self.out.cast(CastOp::ZeroExtend, &bits, Type::I32);
            let bits = self.out.binary_with(
                BinaryOp::Shl,
                &bits,
                position as u64 * u64::from(self.width),
            );
            ballot = self.out.binary(BinaryOp::Or, &bits, &ballot);
        }
        ballot
    }

    fn reduce(&mut self, op: BinaryOp, group: &[u32], vectors: &[Operand]) -> Operand {
        let identity = eval::identity(op, vectors[0].ty).expect("every reduction has an identity");
        let active: Vec<Operand> = (group.iter().zip(vectors))
            .map(|(&part, vector)| match &self.masks[part as usize] {
                Some(mask) => self.out.select(mask, vector, &vector.like(identity)),
                None => vector.clone(),
            })
            .collect();
        let mut rest = self.concatenate(&active);
        while rest.lanes > 1 {
            let half = rest.lanes / 2;
            let [low, high] =
                [0..half, half..2 * half].map(|lanes| self.shuffle(&rest, &rest, lanes));
            rest = self.out.binary(op, &low, &high);
        }
        rest
    }

    /// What the lanes of a part read from their SIMD-group.
    fn read_lanes(&mut self, vectors: &[Operand], source: Value, part: u32) -> Operand {
        let sources = self.narrowest(source, part);
        let is_one_lane = sources.lanes == 1;
        let sources = self
            .out
            .binary_with(BinaryOp::And, &sources, (SIMD_WIDTH - 1).into());
        if let (false, Isa::Avx512, [low, high]) = (is_one_lane, self.isa, vectors) {
            return self.out.call(
                "llvm.x86.avx512.vpermi2var.d.512",
                Type::I32,
                self.width,
                &[low, &sources, high],
            );
        }
        let all = self.concatenate(vectors);
        if is_one_lane {
            return self.lane(&all, &sources);
        }
        let mut result = sources.like(0u8);
        for lane in 0..self.width {
            let lane = Operand::constant(Type::I32, 1, lane);
            let source = self.lane(&sources, &lane);
            let value = self.lane(&all, &source);
            result = self.out.assign(
                Type::I32,
                self.width,
                format_args!("insertelement {result}, {value}, {lane}"),
            );
        }
        result
    }

    /// True if the condition holds in every active lane of the chunk.
    pub fn unanimous(&mut self, value: Value) {
        let condition = self.function[value].args[0];
        let mut dissent = Operand::constant(Type::BOOL, self.width, false);
        for part in self.parts() {
            let holds = self.vector(condition, part);
            let fails = self.out.binary_with(BinaryOp::Xor, &holds, 1);
            let fails = self.intersect(&self.masks[part as usize].clone(), &Some(fails));
            dissent = self
                .out
                .binary(BinaryOp::Or, &self.explicit(&fails), &dissent);
        }
        let has_dissent = self.any(&dissent);
        let agreed = self.out.binary_with(BinaryOp::Xor, &has_dissent, 1);
        self.define(value, Piece::Scalar(0), agreed);
    }
}
