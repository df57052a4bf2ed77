//! Masked loads and stores, gathers and scatters, with what each instruction set has.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, Type};

use super::{Addresses, Builder, Mask, UNALIGNED};
use crate::cpu::target::Isa;

/// Readable zeros, for lanes that must not touch their own address.
pub fn zeros() -> Operand {
    Operand::named(Type::Ptr, 1, "@zeros")
}

impl Builder {
    fn has_masked_moves(&self, ty: Type) -> bool {
        self.isa == Isa::Avx512 || self.isa == Isa::Avx2 && ty.bits() >= 32
    }

    fn contiguous_addresses(&mut self, first: &Operand, ty: Type, lanes: u32) -> Addresses {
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
    pub fn load_contiguous(&mut self, ty: Type, first: &Operand, mask: &Mask) -> Operand {
        let unmasked = |out: &mut Self| out.writer.load(ty, out.width, first, UNALIGNED);
        let Some(lanes) = mask else {
            return unmasked(self);
        };
        if self.has_masked_moves(ty) {
            return self.masked_load(ty, first, lanes);
        }
        let is_full = self.all(lanes);
        let partial = |out: &mut Self| {
            let addresses = out.contiguous_addresses(first, ty, out.width);
            vec![out.outlined_gather(ty, &addresses, mask)]
        };
        self.likely_if_else(&is_full, |out| vec![unmasked(out)], partial)
            .remove(0)
    }

    /// Loads one element for all the lanes of a mask; the others are zero.
    pub fn load_broadcast(&mut self, ty: Type, pointer: &Operand, mask: &Mask) -> Operand {
        let has_lanes = mask.as_ref().map(|mask| self.any(mask));
        let pointer = has_lanes.map_or(pointer.clone(), |has_lanes| {
            self.select(&has_lanes, pointer, &zeros())
        });
        let element = self.load(ty, 1, &pointer, UNALIGNED);
        let splat = self.splat(&element);
        let mask = self.mask_vector(mask);
        self.select(&mask, &splat, &splat.like(0u8))
    }

    pub fn store_contiguous(&mut self, value: &Operand, first: &Operand, mask: &Mask) {
        let unmasked = |out: &mut Self| _ = out.store(first, value, UNALIGNED);
        let Some(lanes) = mask else {
            return unmasked(self);
        };
        if self.isa == Isa::Avx512 || self.has_masked_moves(value.ty) && self.optimizes_for_size {
            return self.masked_store(value, first, lanes);
        }
        let is_full = self.all(lanes);
        if self.has_masked_moves(value.ty) {
            // AMD's processors before Zen 4 take many cycles over a masked store.
            let masked = |out: &mut Self| out.masked_store(value, first, lanes);
            return self.if_else_void(&is_full, unmasked, masked);
        }
        let addresses = self.contiguous_addresses(first, value.ty, self.width);
        self.likely_if_else_void(&is_full, unmasked, |out| {
            out.scatter(value, &addresses, mask)
        });
    }

    pub fn masked_load(&mut self, ty: Type, first: &Operand, mask: &Operand) -> Operand {
        let zero = Operand::constant(ty, mask.lanes, 0u8);
        let text = format_args!(
            "call {} @llvm.masked.load(ptr align 1 {}, {mask}, {zero})",
            zero.full_type(),
            first.name
        );
        self.assign(ty, mask.lanes, text)
    }

    pub fn masked_store(&mut self, value: &Operand, first: &Operand, mask: &Operand) {
        self.line(format_args!(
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
        let mut pointers = self.offset(&addresses.base, &addresses.offsets);
        let mut mask = mask.clone();
        // Without the instruction, a mask would cost a branch for each lane.
        if let Some(lanes) = mask.take_if(|_| !has_gathers) {
            let elsewhere = self.splat(&zeros());
            pointers = self.select(&lanes, &pointers, &elsewhere);
        }
        let (zero, mask) = (
            Operand::constant(ty, self.width, 0u8),
            self.mask_vector(&mask),
        );
        let (result, pointer_type) = (zero.full_type(), pointers.full_type());
        let text = format_args!(
            "call {result} @llvm.masked.gather({pointer_type} align 1 {}, {mask}, {zero})",
            pointers.name
        );
        self.writer.assign(ty, self.width, text)
    }

    /// x86 gathers no elements under 32 bits, so this gathers a word around each and shifts it.
    /// The word is chosen so that it touches no page that the element does not.
    fn gather_within_words(&mut self, ty: Type, addresses: &Addresses, mask: &Mask) -> Operand {
        let start = self.cast(CastOp::Bitcast, &addresses.base, Type::I64);
        let start = self.cast(CastOp::Truncate, &start, addresses.offsets.ty);
        let start = self.splat(&start);
        let address = self.binary(BinaryOp::Add, &start, &addresses.offsets);
        let within_word = self.binary_with(BinaryOp::And, &address, 3);
        let before = self.binary_with(BinaryOp::UMin, &within_word, 4 - ty.bytes());
        let offsets = self.binary(BinaryOp::Sub, &addresses.offsets, &before);
        let words = self.gather(
            Type::I32,
            &Addresses {
                offsets,
                ..addresses.clone()
            },
            mask,
        );
        let before = self.cast(CastOp::Truncate, &before, Type::I32);
        let shift = self.binary_with(BinaryOp::Shl, &before, 3);
        let elements = self.binary(BinaryOp::LShr, &words, &shift);
        let elements = self.cast(CastOp::Truncate, &elements, ty.as_int());
        self.cast(CastOp::Bitcast, &elements, ty)
    }

    pub fn scatter(&mut self, value: &Operand, addresses: &Addresses, mask: &Mask) {
        if self.isa != Isa::Avx512 || value.ty.bits() < 32 {
            if self.prefers_short_code() {
                return self.outlined_scatter(value, addresses, mask);
            }
            self.for_each_lane_unrolled(
                addresses,
                std::slice::from_ref(value),
                mask,
                |out, pointer, values| out.store(pointer, &values[0], UNALIGNED),
            );
            return;
        }
        let (pointers, mask) = (
            self.offset(&addresses.base, &addresses.offsets),
            self.mask_vector(mask),
        );
        let pointer_type = pointers.full_type();
        self.line(format_args!(
            "call void @llvm.masked.scatter({value}, {pointer_type} align 1 {}, {mask})",
            pointers.name
        ));
    }

    /// Scatters a value if there is one, and else gathers.
    pub fn gather_or_scatter(
        &mut self,
        ty: Type,
        stored: Option<&Operand>,
        addresses: &Addresses,
        mask: &Mask,
    ) -> Option<Operand> {
        match stored {
            Some(value) => self.scatter(value, addresses, mask),
            None => return Some(self.gather(ty, addresses, mask)),
        }
        None
    }
}
