//! Accesses to a local whose copies are interleaved, so that each row holds one granule for every
//! lane of a part.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Type, Value};

use super::addresses;
use crate::cpu::builder::{Addresses, Builder, Mask, UNALIGNED};
use crate::cpu::plan::{Indexing, LocalLayout};
use crate::cpu::values::{Values, local_start};

/// Emits a load or store, one granule at a time. Gives what a load read.
pub fn emit(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    layout: LocalLayout,
    granule: u64,
    indexing: Indexing,
    part: u32,
) -> Operand {
    let function = values.plan().function();
    let (inst, ty) = (&function[access], function.accessed_type(access));
    let mask = values.predicate(out, access, part);
    let offset = match function[inst.args[0]].args.get(1) {
        None => Operand::constant(Type::I64, 1, 0u8),
        Some(&offset) if indexing == Indexing::Uniform => {
            // With no lane active, the offset may be anything, so row 0 is used instead.
            let (offset, lanes) = (values.scalar(out, offset, part), out.mask_vector(&mask));
            let has_lanes = out.any(&lanes);
            out.select(&has_lanes, &offset, &offset.like(0u8))
        }
        Some(&offset) => addresses::low_32_bits(out, values, offset, part),
    };
    let rows = Rows {
        start: local_start(out, layout, part),
        ty: Type::int_of_bytes(granule),
        size: layout.size,
    };
    let stored = addresses::stored_vector(out, values, access, part);
    let stored = stored.map(|value| out.cast(CastOp::Bitcast, &value, ty.as_int()));

    let mut loaded = Operand::constant(ty.as_int(), out.width(), 0u8);
    for byte in (0..ty.bytes()).step_by(granule as usize) {
        let offset = out.binary_with(BinaryOp::Add, &offset, byte);
        if let Some(stored) = &stored {
            let piece = out.binary_with(BinaryOp::LShr, stored, 8 * byte);
            let piece = out.cast(CastOp::Truncate, &piece, rows.ty);
            rows.store(out, indexing, &offset, &piece, &mask);
        } else {
            let piece = rows.load(out, indexing, &offset, &mask);
            let piece = out.cast(CastOp::ZeroExtend, &piece, ty.as_int());
            let piece = out.binary_with(BinaryOp::Shl, &piece, 8 * byte);
            loaded = out.binary(BinaryOp::Or, &piece, &loaded);
        }
    }
    if let (Some(_), Some(mask)) = (inst.guard, &mask) {
        loaded = out.select(mask, &loaded, &loaded.like(0u8));
    }
    out.cast(CastOp::Bitcast, &loaded, ty)
}

/// One part's copies of a local. Offsets are bytes within one lane's copy.
struct Rows {
    start: Operand,
    /// The integer type of a granule.
    ty: Type,
    /// The bytes of one copy.
    size: u64,
}

impl Rows {
    fn load(
        &self,
        out: &mut Builder,
        indexing: Indexing,
        offset: &Operand,
        mask: &Mask,
    ) -> Operand {
        let width = out.width();
        match indexing {
            Indexing::Uniform => {
                let row = self.row_address(out, offset);
                out.load(self.ty, width, &row, UNALIGNED)
            }
            Indexing::Select => {
                let mut loaded = Operand::constant(self.ty, width, 0u8);
                for (offset, is_chosen) in self.lanes_by_row(out, offset) {
                    let row = self.load(out, Indexing::Uniform, &offset, mask);
                    loaded = out.select(&is_chosen, &row, &loaded);
                }
                loaded
            }
            Indexing::Gather => {
                let addresses = self.lane_addresses(out, offset);
                out.gather(self.ty, &addresses, mask)
            }
        }
    }

    fn store(
        &self,
        out: &mut Builder,
        indexing: Indexing,
        offset: &Operand,
        value: &Operand,
        mask: &Mask,
    ) {
        match indexing {
            // No other core sees the frame, so a blend can stand for a masked store.
            Indexing::Uniform => {
                let (old, mask) = (
                    self.load(out, indexing, offset, mask),
                    out.mask_vector(mask),
                );
                let (row, new) = (
                    self.row_address(out, offset),
                    out.select(&mask, value, &old),
                );
                out.store(&row, &new, UNALIGNED);
            }
            Indexing::Select => {
                for (offset, is_chosen) in self.lanes_by_row(out, offset) {
                    let mask = out.intersect(mask, &Some(is_chosen));
                    self.store(out, Indexing::Uniform, &offset, value, &mask);
                }
            }
            Indexing::Gather => {
                let addresses = self.lane_addresses(out, offset);
                out.scatter(value, &addresses, mask);
            }
        }
    }

    /// Each row's offset, with the lanes that have that offset.
    fn lanes_by_row(&self, out: &mut Builder, offsets: &Operand) -> Vec<(Operand, Operand)> {
        let with_lanes = |offset: u64| {
            let is_chosen = out.compare(IntPredicate::Eq, offsets, &offsets.like(offset));
            (Operand::constant(Type::I64, 1, offset), is_chosen)
        };
        let rows = (0..self.size).step_by(self.ty.bytes() as usize);
        rows.map(with_lanes).collect()
    }

    fn row_address(&self, out: &mut Builder, offset: &Operand) -> Operand {
        let width = u64::from(out.width());
        let distance = out.binary_with(BinaryOp::Mul, offset, width);
        out.offset(&self.start, &distance)
    }

    fn lane_addresses(&self, out: &mut Builder, offsets: &Operand) -> Addresses {
        let width = u64::from(out.width());
        let rows = out.binary_with(BinaryOp::Mul, offsets, width);
        let columns = Operand::constants(Type::I32, (0..width).map(|lane| lane * self.ty.bytes()));
        Addresses {
            base: self.start.clone(),
            offsets: out.binary(BinaryOp::Add, &rows, &columns),
        }
    }
}
