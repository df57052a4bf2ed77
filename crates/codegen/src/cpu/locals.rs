//! Locals that stay in memory, one copy for each lane.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, BinaryOp, CastOp, Local, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::frame::frame;
use super::vectors::Addresses;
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
        let stored = inst.args.get(1).map(|&value| self.vector(value, part));
        let stored = stored.map(|value| self.out.cast(CastOp::Bitcast, &value, ty.as_int()));
        let offset = self.function[inst.args[0]].args.get(1).copied();
        let is_shared = offset.is_none_or(|offset| self.plan.part.is_uniform(offset));
        let mut start = self.part_start(layout, part);
        let mut scattered = None;
        match offset {
            Some(offset) if is_shared => {
                let mut offset = self.scalar(offset, part);
                if let Some(mask) = &mask {
                    // With no lane active, the offset may be anything.
                    let is_used = self.any(mask);
                    offset = self.out.select(&is_used, &offset, &offset.like(0u8));
                }
                let offset = self
                    .out
                    .binary_with(BinaryOp::Mul, &offset, self.width.into());
                start = self.out.offset(&start, &offset);
            }
            Some(offset) => {
                let offsets = self.low_offsets(offset, part);
                let rows = self
                    .out
                    .binary_with(BinaryOp::Mul, &offsets, self.width.into());
                let columns = Operand::constants(
                    Type::I32,
                    (0..u64::from(self.width)).map(|lane| lane * granule),
                );
                scattered = Some(self.out.binary(BinaryOp::Add, &rows, &columns));
            }
            None => {}
        }

        let (piece_type, row) = (Type::int_of_bytes(granule), Access::plain(granule as u32));
        let mut loaded = Operand::constant(ty.as_int(), self.width, 0u8);
        for byte in (0..ty.bytes()).step_by(granule as usize) {
            let base = self.out.offset_by(&start, byte * u64::from(self.width));
            let addresses = scattered.clone().map(|offsets| Addresses {
                base: base.clone(),
                offsets,
            });
            let Some(stored) = &stored else {
                let piece = match &addresses {
                    Some(addresses) => self.gather(piece_type, addresses, &mask),
                    None => self.out.load(piece_type, self.width, &base, row),
                };
                let piece = self.out.cast(CastOp::ZeroExtend, &piece, ty.as_int());
                let piece = self.out.binary_with(BinaryOp::Shl, &piece, 8 * byte);
                loaded = self.out.binary(BinaryOp::Or, &piece, &loaded);
                continue;
            };
            let piece = self.out.binary_with(BinaryOp::LShr, stored, 8 * byte);
            let mut piece = self.out.cast(CastOp::Truncate, &piece, piece_type);
            if let Some(addresses) = &addresses {
                self.scatter(&piece, addresses, &mask);
                continue;
            }
            if let Some(mask) = &mask {
                let old = self.out.load(piece_type, self.width, &base, row);
                piece = self.out.select(mask, &piece, &old);
            }
            self.out.store(&base, &piece, row);
        }
        if let (Some(_), Some(mask)) = (inst.guard, &mask) {
            loaded = self.out.select(mask, &loaded, &loaded.like(0u8));
        }
        self.out.cast(CastOp::Bitcast, &loaded, ty)
    }
}
