//! Accesses to the members of short structures, as wide moves and shuffles.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{CastOp, Op, Type, Value};

use super::emitter::{Emitter, Mask};
use super::plan::Place;
use super::vectors::UNALIGNED;
use crate::passes::Cluster;

/// With more elements to a structure, shuffling is no faster than gathering.
const LONGEST_STRUCTURE: i64 = 8;

impl Emitter<'_> {
    pub fn cluster(&mut self, cluster: &Cluster) {
        let mut rest = &cluster.members[..];
        while let [(first, start), ..] = *rest {
            let stride = self.structure_length(first).and(self.stride(first));
            let bytes = self.function.accessed_type(first).bytes();
            let belongs = |member: &&(Value, u64)| {
                member.1 - start < stride.unwrap_or(0) as u64
                    && (member.1 - start).is_multiple_of(bytes)
            };
            let length = rest.iter().take_while(belongs).count();
            match length {
                0 => self.instruction(first),
                _ => self.structure(&rest[..length]),
            }
            rest = &rest[length.max(1)..];
        }
    }

    /// How many elements lie between neighbouring lanes, if a few do.
    pub fn structure_length(&self, access: Value) -> Option<u32> {
        let (stride, bytes) = (
            self.stride(access)?,
            self.function.accessed_type(access).bytes() as i64,
        );
        let is_ordinary = matches!(self.function[access].op, Op::Load(_) | Op::Store(_))
            && self.manner(access).is_plain()
            && self.plan.place(access) != Place::Prologue
            && !matches!(self.base_of(access), Op::Local(_));
        let length = Some(stride / bytes).filter(|length| (2..=LONGEST_STRUCTURE).contains(length));
        length
            .filter(|_| is_ordinary && stride % bytes == 0)
            .map(|length| length as u32)
    }

    /// Makes accesses that lie within one stride, given with their distances.
    pub fn structure(&mut self, members: &[(Value, u64)]) {
        let (lead, start) = members[0];
        let ty = self.function.accessed_type(lead).as_int();
        let length = self.structure_length(lead).expect("the caller checked");
        let fields: Vec<u32> = members
            .iter()
            .map(|member| ((member.1 - start) / ty.bytes()) as u32)
            .collect();
        for part in self.parts() {
            let masks: Vec<Mask> = members
                .iter()
                .map(|member| self.access_mask(member.0, part))
                .collect();
            let addresses: Vec<_> = members
                .iter()
                .map(|member| self.addresses(member.0, part))
                .collect();
            let mut stored = Vec::new();
            for &value in members
                .iter()
                .filter_map(|member| self.function[member.0].args.get(1))
            {
                let value = self.vector(value, part);
                stored.push(self.out.cast(CastOp::Bitcast, &value, ty));
            }
            let whole = masks
                .iter()
                .fold(None, |all, mask| self.intersect(&all, mask));
            let mut is_regular = whole.map(|mask| self.all(&mask));
            let first = self.first_address(lead, part).unwrap_or_else(|| {
                let (holds, first) =
                    self.test_stride(&addresses[0], i64::from(length) * ty.bytes() as i64);
                is_regular = self.intersect(&is_regular, &Some(holds));
                first
            });

            let regular =
                |emitter: &mut Self| emitter.move_structures(ty, &first, length, &fields, &stored);
            let irregular = |emitter: &mut Self| {
                let each = addresses.iter().zip(&masks).enumerate();
                each.filter_map(|(position, (addresses, mask))| {
                    emitter.scattered(ty, stored.get(position), addresses, mask)
                })
                .collect()
            };
            let loaded = match &is_regular {
                Some(condition) => self.usually(condition, regular, irregular),
                None => regular(self),
            };
            for (&(member, _), bits) in members.iter().zip(loaded) {
                let result = self
                    .out
                    .cast(CastOp::Bitcast, &bits, self.function[member].ty);
                self.define_result(member, part, result);
            }
        }
    }

    /// Loads these fields of one structure for each lane, or stores them if there are values.
    fn move_structures(
        &mut self,
        ty: Type,
        first: &Operand,
        length: u32,
        fields: &[u32],
        stored: &[Operand],
    ) -> Vec<Operand> {
        let (width, is_store) = (self.width, !stored.is_empty());
        let member_at = |element: u32| fields.iter().position(|&field| field == element % length);
        // A load may cross the gaps between fields, but not run past the last lane's last one.
        let end = (width - 1) * length + fields[fields.len() - 1] + 1;
        let is_moved = |element: u32| {
            if is_store {
                member_at(element).is_some()
            } else {
                element < end
            }
        };
        let by_member = is_store.then(|| self.concatenate(stored));
        let mut rows = Vec::new();
        for row in 0..length {
            let elements = row * width..(row + 1) * width;
            let pointer = self
                .out
                .offset_by(first, u64::from(elements.start) * ty.bytes());
            let mask = (!elements.clone().all(is_moved)).then(|| {
                Operand::constants(
                    Type::BOOL,
                    elements.clone().map(|element| is_moved(element).into()),
                )
            });
            let Some(by_member) = &by_member else {
                rows.push(match &mask {
                    Some(mask) => self.masked_load(ty, &pointer, mask),
                    None => self.out.load(ty, width, &pointer, UNALIGNED),
                });
                continue;
            };
            let picks = elements
                .map(|element| member_at(element).unwrap_or(0) as u32 * width + element / length);
            let value = self.shuffle(by_member, by_member, picks);
            match &mask {
                Some(mask) => self.masked_store(&value, &pointer, mask),
                None => _ = self.out.store(&pointer, &value, UNALIGNED),
            }
        }
        if is_store {
            return Vec::new();
        }
        let all = self.concatenate(&rows);
        fields
            .iter()
            .map(|field| self.shuffle(&all, &all, (0..width).map(|lane| lane * length + field)))
            .collect()
    }
}
