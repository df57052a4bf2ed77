//! Which bits an integer may have set, wherever it is computed.

use anymetal_ir::{BinaryOp, CastOp, Function, Op, Query, Value};

use super::Sum;

/// How far an expression is followed. What lies deeper may be anything.
const MAX_DEPTH: u32 = 10;

/// Answers for the low 32 bits.
#[derive(Clone, Copy)]
pub struct PossibleBits<'a> {
    function: &'a Function,
    threads: u32,
}

impl<'a> PossibleBits<'a> {
    /// `threads` is the size of the threadgroup.
    pub fn new(function: &'a Function, threads: u32) -> Self {
        Self { function, threads }
    }

    pub fn of(self, value: Value) -> u32 {
        self.bits(value, MAX_DEPTH)
    }

    /// The same of a sum's terms, without its constant, and of one more that may have `others`.
    pub fn of_sum(self, sum: &Sum, others: u32) -> u32 {
        sum.terms.iter().fold(others, |all, term| {
            let bits = self.extended(term.value, term.signed, MAX_DEPTH);
            added(all, multiplied(bits, term.factor as u32))
        })
    }

    fn extended(self, value: Value, signed: bool, depth: u32) -> u32 {
        let (bits, ty) = (self.bits(value, depth), self.function[value].ty);
        match signed && u64::from(bits) & ty.sign_bit() != 0 {
            true => bits | !ty.mask() as u32,
            false => bits,
        }
    }

    fn bits(self, value: Value, depth: u32) -> u32 {
        let inst = &self.function[value];
        let of = |position: usize| self.bits(inst.args[position], depth - 1);
        let constant = inst.args.get(1).and_then(|&at| self.function.bits_of(at));
        let count = constant.filter(|&count| count < inst.ty.bits().min(32).into());
        let bits = match (inst.op, constant, count) {
            (Op::Const(bits), ..) => bits as u32,
            _ if depth == 0 => u32::MAX,
            // The spare lanes of the last SIMD-group compute too.
            (Op::Query(Query::LocalIndex), ..) => self.threads.next_power_of_two().max(32) - 1,
            (Op::Cast(CastOp::Truncate | CastOp::ZeroExtend), ..) => of(0),
            (Op::Cast(CastOp::SignExtend), ..) => self.extended(inst.args[0], true, depth - 1),
            (Op::Select, ..) => of(1) | of(2),
            (Op::Binary(BinaryOp::And), ..) => of(0) & of(1),
            (Op::Binary(BinaryOp::Or | BinaryOp::Xor), ..) => of(0) | of(1),
            (Op::Binary(BinaryOp::Add), ..) => added(of(0), of(1)),
            (Op::Binary(BinaryOp::Mul), Some(factor), _) => multiplied(of(0), factor as u32),
            (Op::Binary(BinaryOp::Shl), _, Some(count)) => of(0) << count,
            (Op::Binary(BinaryOp::LShr), _, Some(count)) if inst.ty.bits() <= 32 => of(0) >> count,
            _ => u32::MAX,
        };
        bits & inst.ty.mask() as u32
    }
}

/// The bits that a sum may have, given those that its two terms may.
fn added(a: u32, b: u32) -> u32 {
    // The largest terms have every carry that any have.
    let carries = a.wrapping_add(b) ^ a ^ b;
    a | b | carries
}

fn multiplied(bits: u32, factor: u32) -> u32 {
    let shifts = (0..u32::BITS).filter(|shift| factor >> shift & 1 != 0);
    shifts.fold(0, |all, shift| added(all, bits << shift))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_products_set_only_the_bits_that_they_may() {
        let parts = |mask: u32| (0..=mask).filter(move |part| part & !mask == 0);
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            for x in parts(a) {
                assert_eq!((x * b) & !multiplied(a, b), 0, "{x} × {b}");
                assert!(parts(b).all(|y| (x + y) & !added(a, b) == 0), "{a} + {b}");
            }
        }
    }
}
