//! Loads, stores and atomics: each gets the cheapest form that its address's shape allows.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, Op, Type, Value};

use super::addresses::Addresses;
use super::emitter::{Emitter, Piece};
use super::masks::Mask;
use super::plan::Class;
use super::vectors::{UNALIGNED, zeros};
use crate::analysis::accessed_object;

impl Emitter<'_> {
    pub fn access(&mut self, access: Value) {
        let inst = &self.function[access];
        let is_shared = self.has_shared_operands(access);
        let is_once = self.width == 1 || is_shared && matches!(inst.op, Op::Load(_) | Op::Store(_));
        for part in if is_once { 0..1 } else { self.parts() } {
            let mut result = self.access_by_part(access, part);
            // A volatile variable is how a kernel keeps fast math from reordering a sum.
            if matches!(inst.op, Op::Load(manner) if manner.volatile) && inst.ty == Type::Float {
                result = self.out.fenced(&result);
            }
            self.define_result(access, part, result);
        }
    }

    fn has_shared_operands(&self, access: Value) -> bool {
        (self.function[access].operands()).all(|operand| self.plan.class(operand) == Class::Shared)
    }

    /// Records what one part of an instruction gave, as a scalar or a vector.
    pub fn define_result(&mut self, value: Value, part: u32, result: Operand) {
        match self.plan.class(value) {
            _ if self.function[value].ty == Type::Void => {}
            Class::Shared if part > 0 => {}
            Class::Shared | Class::Linear => {
                let first = self.out.lane(&result, 0);
                self.define(value, Piece::Scalar(part), first);
            }
            _ if result.lanes == 1 => {
                let spread = self.progression(&result, 0);
                self.define(value, Piece::Vector(part), spread);
            }
            _ => self.define(value, Piece::Vector(part), result),
        }
    }

    /// How an access must be made, given that one core runs the whole threadgroup.
    pub fn manner(&self, access: Value) -> Access {
        let object = accessed_object(self.function, access);
        let is_private =
            matches!(object, Op::Local(_)) || self.prepared.is_threadgroup_object(object);
        match self.function[access].op {
            _ if is_private => UNALIGNED,
            Op::Load(manner) | Op::Store(manner) => Access { align: 1, ..manner },
            _ => Access {
                atomic: true,
                ..UNALIGNED
            },
        }
    }

    /// Whether an access is a plain load or store of something other than a local, so that it
    /// may be part of a wider move.
    pub fn may_be_widened(&self, access: Value) -> bool {
        matches!(self.function[access].op, Op::Load(_) | Op::Store(_))
            && self.manner(access).is_plain()
            && !matches!(accessed_object(self.function, access), Op::Local(_))
    }

    fn access_by_part(&mut self, access: Value, part: u32) -> Operand {
        let inst = &self.function[access];
        if let Op::Local(local) = accessed_object(self.function, access)
            && let Some(granule) = self.locals[&local].granule
        {
            return self.interleaved_access(access, self.locals[&local], granule, part);
        }
        let has_one_address =
            self.is_uniform(inst.args[0]) && inst.guard.is_none_or(|guard| self.is_uniform(guard));
        match inst.op {
            Op::Load(_) if has_one_address => return self.uniform_load(access, part),
            Op::Store(_) if has_one_address => return self.uniform_store(access, part),
            _ if self.width == 1 => {
                let args: Vec<Operand> = inst.args.iter().map(|&arg| self.scalar(arg, 0)).collect();
                let (manner, guard) = (self.manner(access), self.runs(access, 0));
                return self.when(&guard, |emitter| {
                    emitter.scalar_access(access, manner, &args[0], &args[1..])
                });
            }
            _ => {}
        }

        let (manner, ty) = (self.manner(access), self.function.accessed_type(access));
        let values: Vec<Operand> = inst.args[1..]
            .iter()
            .map(|&arg| self.vector(arg, part))
            .collect();
        if !manner.is_plain() || !matches!(inst.op, Op::Load(_) | Op::Store(_)) {
            let mask = self.access_mask(access, part);
            return self.access_each_lane(access, part, &values, &mask);
        }
        let stride = self
            .stride(access)
            .filter(|&stride| stride == ty.bytes() as i64 || stride == 0 && values.is_empty());
        let regular = |emitter: &mut Self, first: &Operand, mask: &Mask| match values.first() {
            Some(value) => {
                emitter.store_rows(
                    access,
                    std::slice::from_ref(value),
                    first,
                    mask,
                    |emitter| {
                        emitter.prefetch(access, part, first);
                        emitter.store_consecutive(value, first, mask);
                    },
                );
                None
            }
            None if stride == Some(0) => Some(emitter.load_repeated(ty, first, mask)),
            None => {
                emitter.prefetch(access, part, first);
                Some(emitter.load_consecutive(ty, first, mask))
            }
        };
        let loaded = if let Some(first) = stride.and_then(|_| self.first_address(access, part)) {
            self.under_guard(access, part, |emitter, mask| regular(emitter, &first, mask))
        } else {
            let mask = self.access_mask(access, part);
            let addresses = self.addresses(access, part);
            let scattered =
                |emitter: &mut Self| emitter.scattered(ty, values.first(), &addresses, &mask);
            match stride {
                Some(stride) => {
                    let (holds, first) = self.test_stride(&addresses, stride);
                    let holds = self.test_varying_term(access, part).unwrap_or(holds);
                    let regular =
                        |emitter: &mut Self| Vec::from_iter(regular(emitter, &first, &mask));
                    self.usually(&holds, regular, |emitter| {
                        Vec::from_iter(scattered(emitter))
                    })
                    .pop()
                }
                None => match self.butterfly_distance(access) {
                    Some(distance) => {
                        self.butterfly(distance, ty, values.first(), &addresses, &mask)
                    }
                    None => scattered(self),
                },
            }
        };
        loaded.unwrap_or(Operand::constant(Type::Void, 1, 0u8))
    }

    /// Gathers, or scatters a value.
    pub fn scattered(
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

    /// The active lanes of a part that pass an instruction's guard.
    pub fn access_mask(&mut self, value: Value, part: u32) -> Mask {
        let guard = self.function[value]
            .guard
            .map(|guard| self.vector(guard, part));
        self.intersect(&self.masks[part as usize].clone(), &guard)
    }

    /// Whether an access with one address happens at all. A block that runs has an active lane,
    /// but any one of its parts may have none.
    fn runs(&mut self, access: Value, part: u32) -> Option<Operand> {
        let inst = &self.function[access];
        let is_shared = self.has_shared_operands(access);
        let is_active = self.masks[part as usize]
            .clone()
            .filter(|_| !is_shared)
            .map(|mask| self.any(&mask));
        let guard = inst.guard.map(|guard| self.scalar(guard, part));
        self.intersect(&is_active, &guard)
    }

    pub fn uniform_load(&mut self, access: Value, part: u32) -> Operand {
        let mut pointer = self.scalar(self.function[access].args[0], part);
        if let Some(runs) = self.runs(access, part) {
            pointer = self.out.select(&runs, &pointer, &zeros());
        }
        self.out
            .load(self.function[access].ty, 1, &pointer, self.manner(access))
    }

    /// Lanes that store different values race, and the lowest wins.
    fn uniform_store(&mut self, access: Value, part: u32) -> Operand {
        let (pointer, value) = (self.function[access].args[0], self.function[access].args[1]);
        let (pointer, runs, manner) = (
            self.scalar(pointer, part),
            self.runs(access, part),
            self.manner(access),
        );
        let value = self.narrowest(value, part);
        let mask = self.masks[part as usize].clone();
        self.when(&runs, |emitter| {
            let lane = if value.lanes == 1 {
                value.like(0u8)
            } else {
                emitter.first_lane(&mask)
            };
            let value = emitter.out.chosen_lane(&value, &lane);
            emitter.out.store(&pointer, &value, manner)
        })
    }
}
