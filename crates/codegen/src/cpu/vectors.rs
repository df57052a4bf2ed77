//! Masked, gathered and lane-by-lane memory operations, with what each instruction set has.

use anymetal_ir::llvm::{Branching, Operand};
use anymetal_ir::{Access, BinaryOp, CastOp, IntPredicate, Type};

use super::Isa;
use super::addresses::Addresses;
use super::emitter::{Emitter, Slot};
use super::masks::Mask;
use super::plan::Place;

/// Any address may be misaligned.
pub const UNALIGNED: Access = Access::plain(1);

/// Readable zeros, for lanes that must not touch their own address.
pub fn zeros() -> Operand {
    Operand::named(Type::Ptr, 1, "@zeros")
}

impl Emitter<'_> {
    fn has_masked_moves(&self, ty: Type) -> bool {
        self.isa == Isa::Avx512 || self.isa == Isa::Avx2 && ty.bits() >= 32
    }

    fn consecutive(&mut self, first: &Operand, ty: Type, lanes: u32) -> Addresses {
        let offsets = Operand::constants(
            Type::I32,
            (0..u64::from(lanes)).map(|lane| lane * ty.bytes()),
        );
        Addresses {
            base: first.clone(),
            offsets,
        }
    }

    /// Loads consecutive elements; those outside the mask are zero.
    pub fn load_consecutive(&mut self, ty: Type, first: &Operand, mask: &Mask) -> Operand {
        let whole = |emitter: &mut Self| emitter.out.load(ty, emitter.width, first, UNALIGNED);
        let Some(lanes) = mask else {
            return whole(self);
        };
        if self.has_masked_moves(ty) {
            return self.masked_load(ty, first, lanes);
        }
        let is_whole = self.all(lanes);
        let ragged = |emitter: &mut Self| {
            let addresses = emitter.consecutive(first, ty, emitter.width);
            vec![emitter.outlined_gather(ty, &addresses, mask)]
        };
        self.usually(&is_whole, |emitter| vec![whole(emitter)], ragged)
            .remove(0)
    }

    /// Loads one element for all the lanes of a mask; the others are zero.
    pub fn load_repeated(&mut self, ty: Type, pointer: &Operand, mask: &Mask) -> Operand {
        let has_lanes = mask.as_ref().map(|mask| self.any(mask));
        let pointer = has_lanes.map_or(pointer.clone(), |has_lanes| {
            self.out.select(&has_lanes, pointer, &zeros())
        });
        let element = self.out.load(ty, 1, &pointer, UNALIGNED);
        let repeated = self.progression(&element, 0);
        let mask = self.explicit(mask);
        self.out.select(&mask, &repeated, &repeated.like(0u8))
    }

    pub fn store_consecutive(&mut self, value: &Operand, first: &Operand, mask: &Mask) {
        let whole = |emitter: &mut Self| _ = emitter.out.store(first, value, UNALIGNED);
        let Some(lanes) = mask else {
            return whole(self);
        };
        if self.isa == Isa::Avx512 || self.has_masked_moves(value.ty) && self.plan.is_large {
            return self.masked_store(value, first, lanes);
        }
        let is_whole = self.all(lanes);
        if self.has_masked_moves(value.ty) {
            // AMD's processors before Zen 4 take many cycles over a masked store.
            let masked = |emitter: &mut Self| emitter.masked_store(value, first, lanes);
            return self.either(&is_whole, whole, masked);
        }
        let addresses = self.consecutive(first, value.ty, self.width);
        self.usually_do(&is_whole, whole, |emitter| {
            emitter.scatter(value, &addresses, mask)
        });
    }

    pub fn masked_load(&mut self, ty: Type, first: &Operand, mask: &Operand) -> Operand {
        let zero = Operand::constant(ty, mask.lanes, 0u8);
        let text = format_args!(
            "call {} @llvm.masked.load(ptr align 1 {}, {mask}, {zero})",
            zero.full_type(),
            first.name
        );
        self.out.assign(ty, mask.lanes, text)
    }

    pub fn masked_store(&mut self, value: &Operand, first: &Operand, mask: &Operand) {
        self.out.line(format_args!(
            "call void @llvm.masked.store({value}, ptr align 1 {}, {mask})",
            first.name
        ));
    }

    /// Loads from any addresses; lanes outside the mask are zero.
    pub fn gather(&mut self, ty: Type, addresses: &Addresses, mask: &Mask) -> Operand {
        let has_gathers = matches!(self.isa, Isa::Avx2 | Isa::Avx512);
        if self.is_cold && !(has_gathers && ty.bits() >= 32) {
            return self.outlined_gather(ty, addresses, mask);
        }
        if has_gathers && ty.bits() < 32 {
            return self.gather_within_words(ty, addresses, mask);
        }
        let mut pointers = self.out.offset(&addresses.base, &addresses.offsets);
        let mut mask = mask.clone();
        // Without the instruction, a mask would cost a branch for each lane.
        if let Some(lanes) = mask.take_if(|_| !has_gathers) {
            let elsewhere = self.progression(&zeros(), 0);
            pointers = self.out.select(&lanes, &pointers, &elsewhere);
        }
        let (zero, mask) = (Operand::constant(ty, self.width, 0u8), self.explicit(&mask));
        let (result, pointer_type) = (zero.full_type(), pointers.full_type());
        let text = format_args!(
            "call {result} @llvm.masked.gather({pointer_type} align 1 {}, {mask}, {zero})",
            pointers.name
        );
        self.out.assign(ty, self.width, text)
    }

    /// Gathers 32 bits around each small element, reaching into no other page than it does.
    fn gather_within_words(&mut self, ty: Type, addresses: &Addresses, mask: &Mask) -> Operand {
        let start = self.out.cast(CastOp::Bitcast, &addresses.base, Type::I64);
        let start = self
            .out
            .cast(CastOp::Truncate, &start, addresses.offsets.ty);
        let start = self.progression(&start, 0);
        let address = self.out.binary(BinaryOp::Add, &start, &addresses.offsets);
        let within_word = self.out.binary_with(BinaryOp::And, &address, 3);
        let before = self
            .out
            .binary_with(BinaryOp::UMin, &within_word, 4 - ty.bytes());
        let offsets = self.out.binary(BinaryOp::Sub, &addresses.offsets, &before);
        let words = self.gather(
            Type::I32,
            &Addresses {
                offsets,
                ..addresses.clone()
            },
            mask,
        );
        let before = self.out.cast(CastOp::Truncate, &before, Type::I32);
        let shift = self.out.binary_with(BinaryOp::Shl, &before, 3);
        let elements = self.out.binary(BinaryOp::LShr, &words, &shift);
        let elements = self.out.cast(CastOp::Truncate, &elements, ty.as_int());
        self.out.cast(CastOp::Bitcast, &elements, ty)
    }

    pub fn scatter(&mut self, value: &Operand, addresses: &Addresses, mask: &Mask) {
        if self.isa != Isa::Avx512 || value.ty.bits() < 32 {
            if self.is_cold || self.plan.is_large {
                return self.outlined_scatter(value, addresses, mask);
            }
            self.for_each_lane_quickly(
                addresses,
                std::slice::from_ref(value),
                mask,
                |emitter, pointer, values| emitter.out.store(pointer, &values[0], UNALIGNED),
            );
            return;
        }
        let (pointers, mask) = (
            self.out.offset(&addresses.base, &addresses.offsets),
            self.explicit(mask),
        );
        let pointer_type = pointers.full_type();
        self.out.line(format_args!(
            "call void @llvm.masked.scatter({value}, {pointer_type} align 1 {}, {mask})",
            pointers.name
        ));
    }

    /// As [`Self::for_each_lane`], but with straight code for when all the lanes take part.
    pub fn for_each_lane_quickly(
        &mut self,
        addresses: &Addresses,
        values: &[Operand],
        mask: &Mask,
        body: impl Fn(&mut Self, &Operand, &[Operand]) -> Operand,
    ) -> Operand {
        if self.is_cold || self.plan.is_large {
            return self.for_each_lane(addresses, values, mask, body);
        }
        let straight = |emitter: &mut Self| {
            let mut results = Vec::new();
            for lane in 0..emitter.width {
                let offset = emitter.out.lane(&addresses.offsets, lane);
                let pointer = emitter.out.offset(&addresses.base, &offset);
                let own: Vec<_> = values
                    .iter()
                    .map(|each| emitter.out.lane(each, lane))
                    .collect();
                results.push(body(emitter, &pointer, &own));
            }
            match results[0].ty {
                Type::Void => Vec::new(),
                _ => vec![emitter.out.vector(&results)],
            }
        };
        let mut result = match mask {
            None => straight(self),
            Some(lanes) => {
                let is_whole = self.all(lanes);
                self.choose(&is_whole, straight, |emitter| {
                    let result = emitter.for_each_lane(addresses, values, mask, &body);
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
        let room = |emitter: &mut Self, position| {
            emitter.slot(
                Slot::Spill(position),
                Place::Stack,
                Type::I64,
                emitter.width,
            )
        };
        let inputs: Vec<&Operand> = [&addresses.offsets].into_iter().chain(values).collect();
        for (position, input) in inputs.iter().enumerate() {
            let (pointer, access) = room(self, position + 1);
            self.out.store(&pointer, input, access);
        }
        let (results, aligned) = room(self, 0);
        self.out.store(
            &results,
            &Operand::constant(Type::I64, self.width, 0u8),
            aligned,
        );
        let bits = self.mask_word(mask);
        self.write(Slot::LanesLeft, Place::Stack, &bits);
        let [test, step, done] = [(); 3].map(|()| self.out.new_label());
        self.out.jump(test);

        self.out.start(test);
        let left = self.read(Slot::LanesLeft, Place::Stack, Type::I32, 1);
        let has_more = self.out.compare(IntPredicate::Ne, &left, &left.like(0u8));
        self.out.branch(&has_more, step, done);
        self.out.start(step);
        let lane = self.trailing_zeros(&left);
        let below = self.out.binary_with(BinaryOp::Sub, &left, 1);
        let left = self.out.binary(BinaryOp::And, &left, &below);
        self.write(Slot::LanesLeft, Place::Stack, &left);
        let lane = self.out.cast(CastOp::ZeroExtend, &lane, Type::I64);
        let element = |emitter: &mut Self, position, ty: Type| {
            let (pointer, offset) = (
                room(emitter, position).0,
                emitter.out.binary_with(BinaryOp::Mul, &lane, ty.bytes()),
            );
            emitter.out.offset(&pointer, &offset)
        };
        let mut scalars = Vec::new();
        for (position, input) in inputs.iter().enumerate() {
            let pointer = element(self, position + 1, input.ty);
            scalars.push(self.out.load(input.ty, 1, &pointer, UNALIGNED));
        }
        let pointer = self.out.offset(&addresses.base, &scalars[0]);
        let result = body(self, &pointer, &scalars[1..]);
        if result.ty != Type::Void {
            let pointer = element(self, 0, result.ty);
            self.out.store(&pointer, &result, UNALIGNED);
        }
        self.out.jump(test);

        self.out.start(done);
        match result.ty {
            Type::Void => result,
            ty => self.out.load(ty, self.width, &results, aligned),
        }
    }
}
