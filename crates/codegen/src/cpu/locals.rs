//! Locals that stay in memory, one copy for each lane.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Local, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::addresses::Addresses;
use super::emitter::Emitter;
use super::frame::frame;
use super::masks::Mask;
use super::vectors::UNALIGNED;
use crate::analysis::Address;

/// Where the copies of a local lie in a chunk's frame.
#[derive(Clone, Copy, Debug)]
pub struct LocalLayout {
    offset: u64,
    /// The bytes of one copy.
    size: u64,
    /// If the copies of a part are interleaved, the bytes that each lane has at a time. An index
    /// that the lanes share then makes a contiguous vector.
    pub granule: Option<u64>,
}

/// One part's copies of an interleaved local. Each row holds one granule for every lane.
struct Rows {
    start: Operand,
    ty: Type,
    /// The bytes of one copy.
    size: u64,
}

const MAX_TRIED_ROWS: u64 = 12;

impl Emitter<'_> {
    pub fn lay_out_locals(&mut self) {
        let function = self.function;
        let local_of = |pointer| match function[Address::of(function, pointer).base].op {
            Op::Local(local) => Some(local),
            _ => None,
        };
        let mut granules: FxHashMap<Local, Option<u64>> = FxHashMap::default();
        let mut limit = |pointer: Value, granule: &dyn Fn() -> Option<u64>| {
            if let Some(local) = (function[pointer].ty == Type::Ptr)
                .then(|| local_of(pointer))
                .flatten()
            {
                let known = granules.entry(local).or_insert(Some(8));
                *known = (*known).min(granule());
            }
        };
        for &block in &function.layout {
            for &value in &function[block].insts {
                for (position, &arg) in function[value].args.iter().enumerate() {
                    match (function[value].op, position) {
                        (Op::Offset, 0) => {
                            limit(arg, &|| function[arg].op.is_constant().then_some(8))
                        }
                        (Op::Load(_) | Op::Store(_), 0) => {
                            limit(arg, &|| Some(self.granule_for(value)))
                        }
                        _ => limit(arg, &|| None),
                    }
                }
            }
            function[block]
                .terminator
                .operands()
                .for_each(|value| limit(value, &|| None));
        }
        let mut granules: Vec<_> = granules.into_iter().collect();
        granules.sort_unstable();
        for (local, granule) in granules {
            let align = u64::from(function[local].align).clamp(8, super::SCRATCH_ALIGN as u64);
            let size = function[local].size.max(1).next_multiple_of(align);
            let offset = self.reserve(size * u64::from(self.plan.lanes.count()), align.max(64));
            let granule = granule.filter(|_| self.width > 1);
            self.locals.insert(
                local,
                LocalLayout {
                    offset,
                    size,
                    granule,
                },
            );
        }
    }

    /// The largest granule that an access never straddles unevenly.
    fn granule_for(&self, access: Value) -> u64 {
        let pointer = &self.function[self.function[access].args[0]];
        let zeros = pointer.args.get(1).map_or(64, |&offset| {
            let by_form =
                crate::analysis::Sum::of(self.function, offset).trailing_zeros(self.function);
            by_form.max(self.plan.part.shape(offset).trailing_zeros())
        });
        self.function
            .accessed_type(access)
            .bytes()
            .min(1 << zeros.min(3))
    }

    fn part_start(&mut self, layout: LocalLayout, part: u32) -> Operand {
        self.out.offset_by(
            &frame(),
            layout.offset + layout.size * u64::from(part * self.width),
        )
    }

    /// The addresses of a part's copies of a local that is not interleaved.
    pub fn local_address(&mut self, local: Local, part: u32) -> Operand {
        let layout = self.locals[&local];
        let start = self.part_start(layout, part);
        self.progression(&start, layout.size as i64)
    }

    /// A load or store of an interleaved local, for one part. Gives what a load read.
    pub fn interleaved_access(
        &mut self,
        access: Value,
        layout: LocalLayout,
        granule: u64,
        part: u32,
    ) -> Operand {
        let (inst, ty) = (&self.function[access], self.function.accessed_type(access));
        let mask = self.access_mask(access, part);
        let offset = match self.function[inst.args[0]].args.get(1) {
            None => Operand::constant(Type::I64, 1, 0u8),
            Some(&offset) if self.is_uniform(offset) => {
                // With no lane active, the offset may be anything.
                let (offset, is_used) =
                    (self.scalar(offset, part), self.any(&self.explicit(&mask)));
                self.out.select(&is_used, &offset, &offset.like(0u8))
            }
            Some(&offset) => self.low_offsets(offset, part),
        };
        let rows = Rows {
            start: self.part_start(layout, part),
            ty: Type::int_of_bytes(granule),
            size: layout.size,
        };
        let stored = inst.args.get(1).map(|&value| self.vector(value, part));
        let stored = stored.map(|value| self.out.cast(CastOp::Bitcast, &value, ty.as_int()));

        let mut loaded = Operand::constant(ty.as_int(), self.width, 0u8);
        for byte in (0..ty.bytes()).step_by(granule as usize) {
            let offset = self.out.binary_with(BinaryOp::Add, &offset, byte);
            if let Some(stored) = &stored {
                let piece = self.out.binary_with(BinaryOp::LShr, stored, 8 * byte);
                let piece = self.out.cast(CastOp::Truncate, &piece, rows.ty);
                self.store_granule(&rows, &offset, &piece, &mask);
            } else {
                let piece = self.load_granule(&rows, &offset, &mask);
                let piece = self.out.cast(CastOp::ZeroExtend, &piece, ty.as_int());
                let piece = self.out.binary_with(BinaryOp::Shl, &piece, 8 * byte);
                loaded = self.out.binary(BinaryOp::Or, &piece, &loaded);
            }
        }
        if let (Some(_), Some(mask)) = (inst.guard, &mask) {
            loaded = self.out.select(mask, &loaded, &loaded.like(0u8));
        }
        self.out.cast(CastOp::Bitcast, &loaded, ty)
    }

    fn load_granule(&mut self, rows: &Rows, offset: &Operand, mask: &Mask) -> Operand {
        if offset.lanes == 1 {
            let row = self.row(rows, offset);
            return self.out.load(rows.ty, self.width, &row, UNALIGNED);
        }
        let Some(candidates) = self.candidate_rows(rows, offset) else {
            let addresses = self.granule_addresses(rows, offset);
            return self.gather(rows.ty, &addresses, mask);
        };
        let zero = Operand::constant(rows.ty, self.width, 0u8);
        candidates
            .into_iter()
            .fold(zero, |others, (offset, is_chosen)| {
                let row = self.load_granule(rows, &offset, mask);
                self.out.select(&is_chosen, &row, &others)
            })
    }

    fn store_granule(&mut self, rows: &Rows, offset: &Operand, value: &Operand, mask: &Mask) {
        if offset.lanes == 1 {
            let (old, mask) = (self.load_granule(rows, offset, mask), self.explicit(mask));
            let (row, new) = (self.row(rows, offset), self.out.select(&mask, value, &old));
            self.out.store(&row, &new, UNALIGNED);
        } else if let Some(candidates) = self.candidate_rows(rows, offset) {
            for (offset, is_chosen) in candidates {
                let mask = self.intersect(mask, &Some(is_chosen));
                self.store_granule(rows, &offset, value, &mask);
            }
        } else {
            let addresses = self.granule_addresses(rows, offset);
            self.scatter(value, &addresses, mask);
        }
    }

    /// Each row's offset with the lanes that have it, if trying them all beats gathering.
    fn candidate_rows(
        &mut self,
        rows: &Rows,
        offsets: &Operand,
    ) -> Option<Vec<(Operand, Operand)>> {
        let all = (0..rows.size).step_by(rows.ty.bytes() as usize);
        let candidate = |offset: u64| {
            let is_chosen = self
                .out
                .compare(IntPredicate::Eq, offsets, &offsets.like(offset));
            (Operand::constant(Type::I64, 1, offset), is_chosen)
        };
        (rows.size <= MAX_TRIED_ROWS * rows.ty.bytes()).then(|| all.map(candidate).collect())
    }

    fn row(&mut self, rows: &Rows, offset: &Operand) -> Operand {
        let distance = self
            .out
            .binary_with(BinaryOp::Mul, offset, self.width.into());
        self.out.offset(&rows.start, &distance)
    }

    fn granule_addresses(&mut self, rows: &Rows, offsets: &Operand) -> Addresses {
        let row_starts = self
            .out
            .binary_with(BinaryOp::Mul, offsets, self.width.into());
        let columns = (0..u64::from(self.width)).map(|lane| lane * rows.ty.bytes());
        let offsets = self.out.binary(
            BinaryOp::Add,
            &row_starts,
            &Operand::constants(Type::I32, columns),
        );
        Addresses {
            base: rows.start.clone(),
            offsets,
        }
    }
}
