//! Bit-precise tracking of undefined values in registers, like Memcheck's V bits or
//! MemorySanitizer's shadow.
//!
//! Correct kernels copy and combine undefined values all the time: padding, unused members, lanes
//! whose results are discarded. So each value has a shadow that operations propagate, and only a
//! use is reported: a branch, an address, an atomic update or a store to a buffer.

use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Op, eval};

use crate::lanes::{Lanes, Mask, WIDTH};
use crate::program::{Instruction, Register, StepIndex};

/// Where an undefined value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// The local that the mark at this step declares.
    Scalar(StepIndex),
    /// Bytes that were never written.
    Memory { object: u32, offset: u32 },
    /// This inactive lane.
    Lane(u8),
}

/// The first read of an undefined value.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cause {
    pub source: Source,
    /// [`Cause::UNREAD`] while the value has not left its variable.
    pub site: StepIndex,
    pub thread: u32,
}

impl Cause {
    pub const UNREAD: StepIndex = StepIndex::MAX;

    pub const fn unread(declaration: StepIndex) -> Self {
        Self {
            source: Source::Scalar(declaration),
            site: Self::UNREAD,
            thread: 0,
        }
    }
}

/// The shadow of one value: its undefined bits, and where they come from.
#[derive(Clone, Copy)]
pub(super) struct Undef {
    /// Ones for the bits that are undefined. If there are none, the rest means nothing.
    pub bits: u64,
    /// Whether it is the result of arithmetic, and so cannot be padding.
    pub computed: bool,
    pub cause: Cause,
}

impl Undef {
    pub const NONE: Self = Self::new(0, Cause::unread(0));

    pub const fn new(bits: u64, cause: Cause) -> Self {
        Self {
            bits,
            computed: false,
            cause,
        }
    }

    pub fn is_some(self) -> bool {
        self.bits != 0
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    pub fn with_bits(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    /// The shadow of an arithmetic result whose `bits` depend on this value.
    pub fn propagated_to(self, bits: u64) -> Self {
        Self {
            bits: if self.is_some() { bits } else { 0 },
            computed: true,
            cause: self.cause,
        }
    }
}

/// The shadows of a SIMD-group's registers. A pointer's belongs to its address register.
pub(super) struct RegisterShadow {
    /// For each register, the lanes with any undefined bit. Most steps need only this.
    lanes: Vec<u32>,
    details: Vec<Option<Box<[Undef; WIDTH]>>>,
}

impl RegisterShadow {
    pub fn new(count: usize) -> Self {
        Self {
            lanes: vec![0; count],
            details: vec![None; count],
        }
    }

    /// Those of `lanes` in which a register has an undefined bit.
    #[inline]
    pub fn undefined(&self, register: Register, lanes: Mask) -> Mask {
        Mask(self.lanes[register] & lanes.0)
    }

    /// Those of `lanes` in which it has none.
    #[inline]
    pub fn defined(&self, register: Register, lanes: Mask) -> Mask {
        Mask(!self.lanes[register] & lanes.0)
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> Undef {
        if !Mask(self.lanes[register]).contains(lane) {
            return Undef::NONE;
        }
        let details = self.details[register].as_ref();
        details.map_or(Undef::NONE, |details| details[lane])
    }

    #[inline]
    pub fn clear(&mut self, register: Register, lanes: Mask) {
        self.lanes[register] &= !lanes.0;
    }

    /// Sets the shadow of a lane that has been cleared.
    #[inline]
    pub fn add(&mut self, register: Register, lane: usize, undef: Undef) {
        if undef.is_some() {
            self.lanes[register] |= 1 << lane;
            let fresh = || Box::new([Undef::NONE; WIDTH]);
            self.details[register].get_or_insert_with(fresh)[lane] = undef;
        }
    }

    /// The shadow of one lane's result of an operation that touches no memory. For a shuffle, the
    /// source lane must be active.
    pub fn result(
        &self,
        instruction: &Instruction,
        registers: &[Lanes],
        active: Mask,
        lane: usize,
    ) -> Undef {
        let &Instruction { op, ty, args, .. } = instruction;
        let mut undefs = [Undef::NONE; 3];
        for (undef, &register) in undefs.iter_mut().zip(instruction.operands()) {
            *undef = self.get(register, lane);
        }
        let [a, b, c] = undefs;
        let [x, y, _] = args.map(|register| registers[register][lane]);
        let (any, either) = (a.or(b).or(c), a.bits | b.bits);
        let in_any_lane = || {
            let first = self.undefined(args[0], active).next();
            first.map_or(Undef::NONE, |lane| self.get(args[0], lane))
        };
        let is_zero = |undef: Undef, value| !undef.is_some() && value == 0;
        match op {
            Op::Select if !a.is_some() => undefs[if x != 0 { 1 } else { 2 }],
            Op::Shuffle if !b.is_some() => self.get(args[0], y as usize % WIDTH),
            Op::Shuffle => b.propagated_to(ty.mask()),
            Op::Ballot => {
                let undefined_lanes = self.undefined(args[0], active);
                in_any_lane().propagated_to(undefined_lanes.0.into())
            }
            Op::Reduce(_) | Op::Unanimous => in_any_lane().propagated_to(ty.mask()),
            Op::Binary(BinaryOp::And) => any.with_bits(either & (x | a.bits) & (y | b.bits)),
            Op::Binary(BinaryOp::Or) => any.with_bits(either & (!x | a.bits) & (!y | b.bits)),
            Op::Binary(BinaryOp::Xor) => any.propagated_to(either),
            Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)) if !b.is_some() => {
                a.with_bits(eval::binary(op, ty, a.bits, y))
            }
            Op::Binary(BinaryOp::Mul) if is_zero(a, x) || is_zero(b, y) => Undef::NONE,
            // A carry affects only the bits at and above the lowest undefined one.
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) => {
                any.propagated_to((either | either.wrapping_neg()) & ty.mask())
            }
            Op::Cast(
                op @ (CastOp::Truncate | CastOp::ZeroExtend | CastOp::SignExtend | CastOp::Bitcast),
            ) => a.with_bits(eval::cast(op, instruction.operand, ty, a.bits)),
            Op::IntCompare(IntPredicate::Eq | IntPredicate::Ne) if (x ^ y) & !either != 0 => {
                Undef::NONE
            }
            _ => any.propagated_to(ty.mask()),
        }
    }
}
