//! Writes pure operations, on scalars or vectors, so that they are defined for all inputs.

use std::fmt::{self, Display};

use super::writer::{Operand, Writer, full_type, list};
use crate::llvm::externals;
use crate::{BinaryOp, CastOp, FastMath, IntPredicate, Op, Type, UnaryOp};

impl Display for FastMath {
    /// LLVM's flags, each followed by a space.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut allowed = Self::SPELLINGS
            .into_iter()
            .filter(|flag| self.allows(flag.0));
        allowed.try_for_each(|(_, spelling)| write!(f, "{spelling} "))
    }
}

impl Writer {
    /// Writes a pure operation. One that LLVM lacks becomes a call of an undefined function.
    pub fn pure(&mut self, op: Op, ty: Type, math: FastMath, args: &[&Operand]) -> Operand {
        let lanes = args.iter().map(|arg| arg.lanes).max().unwrap_or(1);
        let math = math.for_type(ty);
        let mut write = |text: fmt::Arguments| self.assign(ty, lanes, text);
        match (op, args) {
            (Op::Unary(UnaryOp::FNeg), [x]) => write(format_args!("fneg {math}{x}")),
            (Op::Unary(op), [x]) if op.spelling().starts_with("llvm.") => {
                let is_poison = Operand::constant(Type::BOOL, 1, 0u8);
                let args: &[_] = match op {
                    UnaryOp::Abs | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                        &[*x, &is_poison]
                    }
                    _ => args,
                };
                self.intrinsic(op.spelling(), math, args)
            }
            (Op::Binary(op), [left, right]) => self.binary_with_math(op, math, left, right),
            (Op::Ternary(op), _) => self.intrinsic(op.spelling(), math, args),
            (Op::Cast(op), [x]) => self.cast(op, x, ty),
            (Op::IntCompare(predicate), [left, right]) => self.compare(predicate, left, right),
            (Op::FloatCompare(predicate), [left, right]) => {
                let predicate = predicate.spelling();
                write(format_args!("fcmp {predicate} {left}, {}", right.name))
            }
            (Op::Select, [condition, a, b]) => write(format_args!("select {condition}, {a}, {b}")),
            (Op::Offset, [pointer, bytes]) => self.offset(pointer, bytes),
            _ => self.external(op, ty, args),
        }
    }

    fn external(&mut self, op: Op, ty: Type, args: &[&Operand]) -> Operand {
        let symbol = match op {
            Op::Unary(op) => op.spelling().to_owned(),
            _ => externals::symbol(op).unwrap_or_else(|| panic!("{op:?} is not a call")),
        };
        let params = list(args.iter().map(|arg| arg.ty));
        let attributes = externals::attributes(op);
        self.declare(format_args!(
            "declare {ty} @{symbol}({params}) {attributes}"
        ));
        self.call(&symbol, ty, 1, args)
    }

    fn intrinsic(&mut self, symbol: &str, math: FastMath, args: &[&Operand]) -> Operand {
        let (result, arguments) = (args[0], list(args));
        let ty = result.full_type();
        let text = format_args!("call {math}{ty} @{symbol}({arguments})");
        self.assign(result.ty, result.lanes, text)
    }

    /// Writes a binary operation without fast-math flags.
    pub fn binary(&mut self, op: BinaryOp, left: &Operand, right: &Operand) -> Operand {
        self.binary_with_math(op, FastMath::default(), left, right)
    }

    /// Writes a binary operation whose right operand is a constant.
    pub fn binary_with(&mut self, op: BinaryOp, left: &Operand, right: u64) -> Operand {
        self.binary(op, left, &left.like(right))
    }

    fn binary_with_math(
        &mut self,
        op: BinaryOp,
        math: FastMath,
        left: &Operand,
        right: &Operand,
    ) -> Operand {
        let name = op.spelling();
        if name.starts_with("llvm.") {
            return self.intrinsic(name, math, &[left, right]);
        }
        let right = match op {
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => self.shift_count(right),
            _ => self.safe_divisor(op, left, right),
        };
        self.assign(
            left.ty,
            left.lanes,
            format_args!("{name} {math}{left}, {}", right.name),
        )
    }

    fn shift_count(&mut self, count: &Operand) -> Operand {
        let width = u64::from(count.ty.bits());
        match count.bits {
            Some(bits) => count.like(bits % u128::from(width)),
            None if width.is_power_of_two() => self.binary_with(BinaryOp::And, count, width - 1),
            None => self.binary_with(BinaryOp::URem, count, width),
        }
    }

    /// The right operand of `op`, or 1 where that is a division that would trap.
    pub fn safe_divisor(&mut self, op: BinaryOp, left: &Operand, right: &Operand) -> Operand {
        match op {
            BinaryOp::UDiv | BinaryOp::URem if right.bits.is_none_or(|bits| bits == 0) => {
                self.binary_with(BinaryOp::UMax, right, 1)
            }
            BinaryOp::SDiv | BinaryOp::SRem => self.signed_divisor(left, right),
            _ => right.clone(),
        }
    }

    fn signed_divisor(&mut self, dividend: &Operand, divisor: &Operand) -> Operand {
        let (zero, minus_one) = (divisor.like(0u8), divisor.like(u128::MAX));
        if divisor.bits.is_some() && *divisor != zero && *divisor != minus_one {
            return divisor.clone();
        }
        let least = dividend.like(1u128 << (dividend.ty.bits() - 1));
        let is_least = self.compare(IntPredicate::Eq, dividend, &least);
        let is_minus_one = self.compare(IntPredicate::Eq, divisor, &minus_one);
        let overflows = self.binary(BinaryOp::And, &is_least, &is_minus_one);
        let is_zero = self.compare(IntPredicate::Eq, divisor, &zero);
        let traps = self.binary(BinaryOp::Or, &overflows, &is_zero);
        self.select(&traps, &divisor.like(1u8), divisor)
    }

    /// Writes a conversion, unless the value already has that type.
    pub fn cast(&mut self, op: CastOp, x: &Operand, ty: Type) -> Operand {
        let clamped = self.clamped_for_half(op, x, ty);
        let x = clamped.as_ref().unwrap_or(x);
        let keyword = match op {
            _ if x.ty == ty => return x.clone(),
            CastOp::FloatToSigned => return self.call("llvm.fptosi.sat", ty, x.lanes, &[x]),
            CastOp::FloatToUnsigned => return self.call("llvm.fptoui.sat", ty, x.lanes, &[x]),
            CastOp::Bitcast if x.ty == Type::Ptr => "ptrtoint",
            CastOp::Bitcast if ty == Type::Ptr => "inttoptr",
            _ => op.spelling(),
        };
        let result = full_type(ty, x.lanes);
        self.assign(ty, x.lanes, format_args!("{keyword} {x} to {result}"))
    }

    /// LLVM assumes that an integer with few significant bits converts to `half` exactly, however
    /// large it is, and so folds `float(half(n << 30))` to `float(n << 30)`. Clamping the integer
    /// to ±65535 gives the same `half`, infinity included, and makes that assumption true.
    fn clamped_for_half(&mut self, op: CastOp, x: &Operand, ty: Type) -> Option<Operand> {
        const LIMIT: i64 = 65535;
        match op {
            _ if ty != Type::Half || x.ty.bits() <= 16 => None,
            CastOp::UnsignedToFloat => Some(self.binary_with(BinaryOp::UMin, x, LIMIT as u64)),
            CastOp::SignedToFloat => {
                let below = self.binary_with(BinaryOp::SMin, x, LIMIT as u64);
                Some(self.binary(BinaryOp::SMax, &below, &x.like(-LIMIT as u128)))
            }
            _ => None,
        }
    }

    /// The same float behind `llvm.arithmetic.fence`, across which LLVM does not optimise.
    pub fn fenced(&mut self, x: &Operand) -> Operand {
        self.call("llvm.arithmetic.fence", x.ty, x.lanes, &[x])
    }

    /// Truncates an integer, or widens it with `extension`.
    pub fn resize(&mut self, extension: CastOp, x: &Operand, ty: Type) -> Operand {
        let narrows = ty.bits() < x.ty.bits();
        self.cast(if narrows { CastOp::Truncate } else { extension }, x, ty)
    }

    /// Writes a comparison of integers or pointers.
    pub fn compare(&mut self, predicate: IntPredicate, left: &Operand, right: &Operand) -> Operand {
        let text = format_args!("icmp {} {left}, {}", predicate.spelling(), right.name);
        self.assign(Type::BOOL, left.lanes, text)
    }

    /// Writes a choice between two values.
    pub fn select(
        &mut self,
        condition: &Operand,
        if_true: &Operand,
        if_false: &Operand,
    ) -> Operand {
        self.pure(
            Op::Select,
            if_true.ty,
            FastMath::default(),
            &[condition, if_true, if_false],
        )
    }

    /// The condition, with a hint that it nearly always has this value.
    pub fn likely(&mut self, condition: &Operand, value: bool) -> Operand {
        self.call(
            "llvm.expect",
            Type::BOOL,
            1,
            &[condition, &condition.like(value)],
        )
    }

    /// Scalars of one type as a vector. A lone one stays as it is.
    pub fn vector(&mut self, elements: &[Operand]) -> Operand {
        if let [only] = elements {
            return only.clone();
        }
        let (ty, lanes) = (elements[0].ty, elements.len() as u32);
        let insert = |vector: Operand, (lane, element)| {
            self.assign(
                ty,
                lanes,
                format_args!("insertelement {vector}, {element}, i32 {lane}"),
            )
        };
        let empty = Operand::named(ty, lanes, "poison");
        elements.iter().enumerate().fold(empty, insert)
    }

    /// One lane of a vector. A scalar stays as it is.
    pub fn lane(&mut self, vector: &Operand, lane: u32) -> Operand {
        self.chosen_lane(vector, &Operand::constant(Type::I32, 1, lane))
    }

    /// The lane of a vector that an operand names. A scalar stays as it is.
    pub fn chosen_lane(&mut self, vector: &Operand, lane: &Operand) -> Operand {
        match vector.lanes {
            1 => vector.clone(),
            _ => self.assign(
                vector.ty,
                1,
                format_args!("extractelement {vector}, {lane}"),
            ),
        }
    }

    /// Moves a pointer by a signed number of bytes.
    pub fn offset(&mut self, pointer: &Operand, bytes: &Operand) -> Operand {
        let lanes = pointer.lanes.max(bytes.lanes);
        self.assign(
            Type::Ptr,
            lanes,
            format_args!("getelementptr i8, {pointer}, {bytes}"),
        )
    }

    /// Moves a pointer by a constant number of bytes.
    pub fn offset_by(&mut self, pointer: &Operand, bytes: u64) -> Operand {
        match bytes {
            0 => pointer.clone(),
            _ => self.offset(pointer, &Operand::constant(Type::I64, 1, bytes)),
        }
    }
}
