//! The addresses that a part's lanes access, and tests that they lie a stride apart.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Op, Type, Value};

use super::emitter::Emitter;
use super::plan::{Class, Place};

/// One address for each lane.
#[derive(Clone, Debug)]
pub struct Addresses {
    pub base: Operand,
    /// Signed, in bytes.
    pub offsets: Operand,
}

impl Emitter<'_> {
    /// The distance between neighbouring lanes' addresses, or a guess at it.
    pub fn stride(&self, access: Value) -> Option<i64> {
        self.plan
            .part
            .shape(self.function[access].args[0])
            .likely_stride()
    }

    /// An access's global and offset, if the active lanes' offsets fit 31 bits. Arithmetic that
    /// wraps at 32 bits then gives their addresses.
    fn small_offset(&self, access: Value) -> Option<(Value, Value)> {
        let pointer = &self.function[self.function[access].args[0]];
        let (Op::Offset, &[base, offset]) = (pointer.op, &pointer.args[..]) else {
            return None;
        };
        (matches!(self.function[base].op, Op::Global(_)) && !self.variant.large)
            .then_some((base, offset))
    }

    /// Lane 0's address, if the stride is certain to give those of the active lanes.
    pub fn first_address(&mut self, access: Value, part: u32) -> Option<Operand> {
        let pointer = self.function[access].args[0];
        if self.plan.class(pointer) == Class::Linear {
            return Some(self.scalar(pointer, part));
        }
        let (base, offset) = self
            .small_offset(access)
            .filter(|&(_, offset)| self.plan.class(offset) == Class::Wrapping)?;
        let (base, offset) = (self.scalar(base, part), self.scalar(offset, part));
        // An idle lane 0 may lie on the other side of a wrap from the active lanes.
        let is_active =
            self.masks[part as usize].is_none() && self.function[access].guard.is_none();
        let offset = self.out.cast(
            CastOp::Truncate,
            &offset,
            if is_active { Type::I64 } else { Type::I32 },
        );
        Some(self.out.offset(&base, &offset))
    }

    /// Whether the addresses are a stride apart, and the first of them.
    pub fn test_stride(&mut self, addresses: &Addresses, stride: i64) -> (Operand, Operand) {
        let first = self.out.lane(&addresses.offsets, 0);
        let holds = self.is_progression(&addresses.offsets, stride);
        (holds, self.out.offset(&addresses.base, &first))
    }

    /// Tests the stride on the one term of an offset that varies. Accesses that differ only by
    /// their row then share a test.
    pub fn test_varying_term(&mut self, access: Value, part: u32) -> Option<Operand> {
        let (_, mut term) = self.small_offset(access)?;
        let mut factor = 1i64;
        while self.plan.has_operands_at_hand(term) {
            let inst = &self.function[term];
            term = match (inst.op, &inst.args[..]) {
                (Op::Binary(BinaryOp::Add), &[a, b]) if self.is_uniform(a) => b,
                (Op::Binary(BinaryOp::Add), &[a, b]) if self.is_uniform(b) => a,
                (Op::Binary(BinaryOp::Shl), &[a, count])
                    if let Some(count @ ..32) = self.function.bits_of(count) =>
                {
                    factor = factor.checked_mul(1 << count)?;
                    a
                }
                (Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend), &[narrow])
                    if self.function[narrow].ty == Type::I32 =>
                {
                    narrow
                }
                _ => break,
            };
        }
        let stride = self.plan.part.shape(term).likely_stride()?;
        (stride.checked_mul(factor) == self.stride(access)).then(|| {
            let lanes = self.vector(term, part);
            let lanes = self.out.cast(CastOp::Truncate, &lanes, Type::I32);
            self.is_progression(&lanes, stride)
        })
    }

    fn is_progression(&mut self, lanes: &Operand, stride: i64) -> Operand {
        let first = self.out.lane(lanes, 0);
        let expected = self.progression(&first, stride);
        let agrees = self.out.compare(IntPredicate::Eq, lanes, &expected);
        self.all(&agrees)
    }

    pub fn addresses(&mut self, access: Value, part: u32) -> Addresses {
        if let Some((base, offset)) = self.small_offset(access) {
            return Addresses {
                base: self.scalar(base, part),
                offsets: self.low_offsets(offset, part),
            };
        }
        let pointer = self.function[access].args[0];
        if self.is_uniform(pointer) {
            return Addresses {
                base: self.scalar(pointer, part),
                offsets: Operand::constant(Type::I32, self.width, 0u8),
            };
        }
        if let (Op::Offset, &[base, offset]) =
            (self.function[pointer].op, &self.function[pointer].args[..])
            && self.plan.part.is_uniform(base)
            && self.plan.place(pointer) == Place::Floating
        {
            return Addresses {
                base: self.scalar(base, part),
                offsets: self.vector(offset, part),
            };
        }
        let pointers = self.vector(pointer, part);
        let offsets = self.out.cast(CastOp::Bitcast, &pointers, Type::I64);
        self.has_untraced_addresses = true;
        Addresses {
            base: Operand::named(Type::Ptr, 1, "%anywhere"),
            offsets,
        }
    }

    /// The low 32 bits of a 64-bit integer, computed in 32 bits as far as its operands are at hand.
    pub fn low_offsets(&mut self, value: Value, part: u32) -> Operand {
        self.low_bits(value, part, 6)
    }

    fn low_bits(&mut self, value: Value, part: u32, depth: u32) -> Operand {
        let inst = &self.function[value];
        let is_open = depth > 0
            && self.plan.class(value) != Class::Shared
            && self.plan.has_operands_at_hand(value);
        match (inst.op, &inst.args[..]) {
            (
                Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::And)),
                &[a, b],
            ) if is_open => {
                let [a, b] = [a, b].map(|operand| self.low_bits(operand, part, depth - 1));
                self.out.binary(op, &a, &b)
            }
            (Op::Binary(op @ BinaryOp::Shl), &[a, count])
                if is_open && let Some(count @ ..32) = self.function.bits_of(count) =>
            {
                let a = self.low_bits(a, part, depth - 1);
                self.out.binary_with(op, &a, count)
            }
            (Op::Cast(op @ (CastOp::ZeroExtend | CastOp::SignExtend)), &[narrow]) if is_open => {
                let narrow = self.vector(narrow, part);
                self.out.resize(op, &narrow, Type::I32)
            }
            _ if self.plan.class(value) == Class::Varying => {
                let wide = self.vector(value, part);
                self.out.cast(CastOp::Truncate, &wide, Type::I32)
            }
            _ => {
                let first = self.scalar(value, part);
                let first = self.out.cast(CastOp::Truncate, &first, Type::I32);
                self.progression(&first, self.plan.part.shape(value).stride)
            }
        }
    }
}
