//! Addresses as a base plus a sum of scaled terms plus a constant.

use anymetal_ir::{BinaryOp, CastOp, Function, Op, Type, Value};
use smallvec::SmallVec;

/// How far an expression is followed. What lies deeper is a term.
const MAX_DEPTH: u32 = 8;

/// A 64-bit integer as a sum, modulo 2⁶⁴.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// Sorted, with no value twice and no factor zero.
    pub terms: SmallVec<[Term; 2]>,
    pub constant: i64,
}

/// An integer, widened to 64 bits and multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub value: Value,
    /// Whether a narrower value is widened as signed.
    pub signed: bool,
    pub factor: i64,
}

impl Sum {
    pub fn of(function: &Function, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add(function, value, 1, MAX_DEPTH);
        sum
    }

    fn add(&mut self, function: &Function, value: Value, factor: i64, depth: u32) {
        let inst = &function[value];
        let known = |position: usize| function.signed_of(inst.args[position]);
        let mut add =
            |position: usize, factor| self.add(function, inst.args[position], factor, depth - 1);
        match inst.op {
            Op::Const(bits) => self.add_constant(bits as i64, factor),
            _ if depth == 0 => self.add_term(value, false, factor),
            Op::Binary(BinaryOp::Add) => (0..2).for_each(|position| add(position, factor)),
            Op::Binary(BinaryOp::Sub) => {
                add(0, factor);
                add(1, factor.wrapping_neg());
            }
            Op::Binary(BinaryOp::Mul) if let Some(scale) = known(1) => {
                add(0, factor.wrapping_mul(scale))
            }
            Op::Binary(BinaryOp::Shl) if let Some(count) = known(1) => {
                add(0, factor.wrapping_shl(count as u32))
            }
            Op::Cast(op @ (CastOp::ZeroExtend | CastOp::SignExtend)) => {
                let (narrow, low_bits) = split_low_bits(function, inst.args[0]);
                self.add_constant(low_bits, factor);
                self.add_term(narrow, op == CastOp::SignExtend, factor);
            }
            _ => self.add_term(value, false, factor),
        }
    }

    fn add_constant(&mut self, constant: i64, factor: i64) {
        self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
    }

    fn add_term(&mut self, value: Value, signed: bool, factor: i64) {
        match self
            .terms
            .binary_search_by_key(&(value, signed), |term| (term.value, term.signed))
        {
            Ok(found) => self.terms[found].factor = self.terms[found].factor.wrapping_add(factor),
            Err(place) => self.terms.insert(
                place,
                Term {
                    value,
                    signed,
                    factor,
                },
            ),
        }
        self.terms.retain(|term| term.factor != 0);
    }

    /// How many of its low bits are zero for all values of the terms.
    pub fn trailing_zeros(&self, function: &Function) -> u32 {
        let of_term = |term: &Term| {
            term.factor.trailing_zeros() + trailing_zeros(function, term.value, MAX_DEPTH)
        };
        self.terms
            .iter()
            .map(of_term)
            .fold(self.constant.trailing_zeros(), u32::min)
    }
}

impl Term {
    /// The conversion that widens its value.
    pub fn extension(self) -> CastOp {
        if self.signed {
            CastOp::SignExtend
        } else {
            CastOp::ZeroExtend
        }
    }
}

/// Splits off a constant that is added to bits known to be zero, and so never carries.
fn split_low_bits(function: &Function, value: Value) -> (Value, i64) {
    let inst = &function[value];
    if inst.op == Op::Binary(BinaryOp::Add)
        && let Some(constant @ 0..) = function.signed_of(inst.args[1])
        && constant >> trailing_zeros(function, inst.args[0], MAX_DEPTH).min(63) == 0
    {
        return (inst.args[0], constant);
    }
    (value, 0)
}

fn trailing_zeros(function: &Function, value: Value, depth: u32) -> u32 {
    let inst = &function[value];
    let of = |position: usize| trailing_zeros(function, inst.args[position], depth - 1);
    let zeros = match inst.op {
        Op::Const(bits) => bits.trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or) => of(0).min(of(1)),
        Op::Binary(BinaryOp::And) => of(0).max(of(1)),
        Op::Binary(BinaryOp::Mul) => of(0) + of(1),
        Op::Binary(BinaryOp::Shl) => {
            let count = function.bits_of(inst.args[1]).unwrap_or(0);
            of(0) + (count % u64::from(inst.ty.bits())) as u32
        }
        Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend | CastOp::Truncate) => of(0),
        Op::Select => of(1).min(of(2)),
        _ => 0,
    };
    zeros.min(inst.ty.bits())
}

/// A pointer as a base that is not itself moved, and a distance in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// After bounds guards, a global or local wherever the pointer has only one origin.
    pub base: Value,
    pub offset: Sum,
}

impl Address {
    pub fn of(function: &Function, pointer: Value) -> Self {
        debug_assert_eq!(function[pointer].ty, Type::Ptr);
        let (mut base, mut offset) = (pointer, Sum::default());
        while function[base].op == Op::Offset {
            offset.add(function, function[base].args[1], 1, MAX_DEPTH);
            base = function[base].args[0];
        }
        Self { base, offset }
    }

    /// The distance from the base, if it is constant.
    pub fn fixed_offset(&self) -> Option<i64> {
        self.offset.terms.is_empty().then_some(self.offset.constant)
    }
}

/// The operation that gives the [base](Address::base) of an access's address.
pub fn accessed_object(function: &Function, access: Value) -> Op {
    function[Address::of(function, function[access].args[0]).base].op
}
