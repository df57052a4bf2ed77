//! Scalarisation: code that runs once for each active lane.

use anymetal_ir::llvm::{Branching, Operand};
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Type};

use super::{Addresses, Builder, Mask, Temporary, UNALIGNED};

impl Builder {
    /// As [`Self::for_each_lane`], but unrolled for when all the lanes are active.
    pub fn for_each_lane_unrolled(
        &mut self,
        addresses: &Addresses,
        values: &[Operand],
        mask: &Mask,
        body: impl Fn(&mut Self, &Operand, &[Operand]) -> Operand,
    ) -> Operand {
        if self.prefers_short_code() {
            return self.for_each_lane(addresses, values, mask, body);
        }
        let unrolled = |out: &mut Self| {
            let mut results = Vec::new();
            for lane in 0..out.width {
                let offset = out.lane(&addresses.offsets, lane);
                let pointer = out.offset(&addresses.base, &offset);
                let own: Vec<_> = values.iter().map(|each| out.lane(each, lane)).collect();
                results.push(body(out, &pointer, &own));
            }
            match results[0].ty {
                Type::Void => Vec::new(),
                _ => vec![out.vector(&results)],
            }
        };
        let mut result = match mask {
            None => unrolled(self),
            Some(lanes) => {
                let is_full = self.all(lanes);
                self.choose(&is_full, unrolled, |out| {
                    let result = out.for_each_lane(addresses, values, mask, &body);
                    Vec::from_iter(Some(result).filter(|result| result.ty != Type::Void))
                })
            }
        };
        result
            .pop()
            .unwrap_or(Operand::constant(Type::Void, 1, 0u8))
    }

    /// Writes a loop over the lanes of a mask, lowest first. `body` gets a lane's address and
    /// values; what it gives is collected into a vector, with zero in the other lanes.
    pub fn for_each_lane(
        &mut self,
        addresses: &Addresses,
        values: &[Operand],
        mask: &Mask,
        body: impl FnOnce(&mut Self, &Operand, &[Operand]) -> Operand,
    ) -> Operand {
        let spill_slot = |out: &mut Self, position| out.temporary(Temporary::Vector(position));
        let inputs: Vec<&Operand> = [&addresses.offsets].into_iter().chain(values).collect();
        for (position, input) in inputs.iter().enumerate() {
            let (pointer, access) = spill_slot(self, position + 1);
            self.store(&pointer, input, access);
        }
        let (results, aligned) = spill_slot(self, 0);
        self.writer.store(
            &results,
            &Operand::constant(Type::I64, self.width, 0u8),
            aligned,
        );
        let bits = self.mask_word(mask);
        let (remaining, word) = self.temporary(Temporary::RemainingLanes);
        self.store(&remaining, &bits, word);
        let [test, step, done] = [(); 3].map(|()| self.new_label());
        self.jump(test);

        self.start(test);
        let left = self.load(Type::I32, 1, &remaining, word);
        let has_more = self.compare(IntPredicate::Ne, &left, &left.like(0u8));
        self.branch(&has_more, step, done);
        self.start(step);
        let lane = self.trailing_zeros(&left);
        let below = self.binary_with(BinaryOp::Sub, &left, 1);
        let left = self.binary(BinaryOp::And, &left, &below);
        self.store(&remaining, &left, word);
        let lane = self.cast(CastOp::ZeroExtend, &lane, Type::I64);
        let element = |out: &mut Self, position, ty: Type| {
            let (pointer, offset) = (
                spill_slot(out, position).0,
                out.binary_with(BinaryOp::Mul, &lane, ty.bytes()),
            );
            out.offset(&pointer, &offset)
        };
        let mut scalars = Vec::new();
        for (position, input) in inputs.iter().enumerate() {
            let pointer = element(self, position + 1, input.ty);
            scalars.push(self.load(input.ty, 1, &pointer, UNALIGNED));
        }
        let pointer = self.offset(&addresses.base, &scalars[0]);
        let result = body(self, &pointer, &scalars[1..]);
        if result.ty != Type::Void {
            let pointer = element(self, 0, result.ty);
            self.store(&pointer, &result, UNALIGNED);
        }
        self.jump(test);

        self.start(done);
        match result.ty {
            Type::Void => result,
            ty => self.writer.load(ty, self.width, &results, aligned),
        }
    }
}
