//! How a value differs between lanes that run in step, and how operations change that.

use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Type};

/// A claim that lane `i` holds lane 0's value plus `i` strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub stride: i64,
    /// Whether the stride is at least a guess.
    is_regular: bool,
    /// How many low bits the claim is true for: [`Shape::ALL`] for the whole value, and 0 if the
    /// stride is only a guess.
    pub exact_bits: u32,
    /// How many low bits of lane 0's value are known.
    pub known_bits: u32,
    /// Those bits.
    pub residue: u64,
}

fn low(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits.min(64)).unwrap_or(0)
}

impl Shape {
    pub const ALL: u32 = 128;
    pub const VARYING: Self = Self {
        stride: 0,
        is_regular: false,
        exact_bits: 0,
        known_bits: 0,
        residue: 0,
    };
    pub const UNIFORM: Self = Self {
        is_regular: true,
        exact_bits: Self::ALL,
        ..Self::VARYING
    };

    pub fn constant(bits: u64) -> Self {
        Self {
            known_bits: 64,
            residue: bits,
            ..Self::UNIFORM
        }
    }

    /// The shape of the thread's index, when `lanes` consecutive threads run in step.
    pub fn thread_index(lanes: u32) -> Self {
        Self {
            stride: (lanes > 1).into(),
            known_bits: lanes.trailing_zeros(),
            ..Self::UNIFORM
        }
    }

    pub fn is_exact(self) -> bool {
        self.exact_bits == Self::ALL
    }

    pub fn is_uniform(self) -> bool {
        self.is_exact() && self.stride == 0
    }

    /// The stride that the lanes probably have, if any.
    pub fn likely_stride(self) -> Option<i64> {
        self.is_regular.then_some(self.stride)
    }

    /// How many low bits are zero in every lane.
    pub fn trailing_zeros(self) -> u32 {
        self.first_zeros()
            .min(self.stride.trailing_zeros())
            .min(self.exact_bits)
    }

    fn first_zeros(self) -> u32 {
        self.residue.trailing_zeros().min(self.known_bits)
    }

    fn as_constant(self) -> Option<u64> {
        (self.is_uniform() && self.known_bits == 64).then_some(self.residue)
    }

    /// The same stride as a mere guess.
    fn guessed(self) -> Self {
        Self {
            stride: self.stride,
            is_regular: self.is_regular,
            ..Self::VARYING
        }
    }

    fn with_known(self, known_bits: u32, residue: u64) -> Self {
        Self {
            known_bits,
            residue,
            ..self
        }
    }

    /// The canonical form for a type.
    fn fit(self, ty: Type) -> Self {
        let width = ty.bits();
        if width > 64 || self.exact_bits == 0 {
            return if self.is_uniform() {
                Self::UNIFORM
            } else {
                self.guessed()
            };
        }
        let known_bits = if self.known_bits >= width {
            64
        } else {
            self.known_bits
        };
        Self {
            stride: ty.signed(self.stride as u64),
            exact_bits: if self.exact_bits >= width {
                Self::ALL
            } else {
                self.exact_bits
            },
            known_bits,
            residue: self.residue & low(known_bits) & ty.mask(),
            ..self
        }
    }

    /// What holds for a value that is, in all lanes alike, one of these two.
    pub fn meet(self, other: Self) -> Self {
        if self.likely_stride() != other.likely_stride() {
            return Self::VARYING;
        }
        let agreeing = (self.residue ^ other.residue).trailing_zeros();
        let known_bits = self.known_bits.min(other.known_bits).min(agreeing);
        let exact_bits = self.exact_bits.min(other.exact_bits);
        Self { exact_bits, ..self }.with_known(known_bits, self.residue & low(known_bits))
    }

    /// What holds for a value that is, lane by lane, one of these two.
    pub fn blend(self, other: Self) -> Self {
        match (self.likely_stride(), other.likely_stride()) {
            (_, Some(0)) => self.guessed(),
            (Some(0), _) => other.guessed(),
            _ => self.meet(other).guessed(),
        }
    }

    /// The fewest low bits that hold all the differences between the lanes, none carrying further.
    fn varying_bits(self, lanes: u32) -> Option<u32> {
        let span = u64::try_from(self.stride)
            .ok()?
            .checked_mul(u64::from(lanes) - 1)?;
        let fits = |&bits: &u32| (self.residue & low(bits)).saturating_add(span) <= low(bits);
        (0..=self.known_bits.min(63))
            .find(fits)
            .filter(|_| self.is_exact())
    }

    pub fn cast(self, op: CastOp, from: Type, to: Type, lanes: u32) -> Self {
        let shape = match op {
            CastOp::Truncate => self,
            CastOp::Bitcast if !from.is_float() && !to.is_float() => self,
            CastOp::ZeroExtend | CastOp::SignExtend => {
                let room = from.bits() - u32::from(op == CastOp::SignExtend);
                let stays_exact = self.varying_bits(lanes).is_some_and(|bits| bits <= room);
                Self {
                    exact_bits: if stays_exact {
                        Self::ALL
                    } else {
                        self.exact_bits.min(from.bits())
                    },
                    known_bits: self.known_bits.min(from.bits()),
                    ..self
                }
            }
            _ => Self::opaque([self]),
        };
        shape.fit(to)
    }

    /// The result of an operation that we know nothing about.
    pub fn opaque(operands: impl IntoIterator<Item = Self>) -> Self {
        let together = operands.into_iter().fold(Self::UNIFORM, Self::meet);
        if together.is_exact() {
            together
        } else {
            together.guessed()
        }
    }

    pub fn binary(op: BinaryOp, ty: Type, a: Self, b: Self, lanes: u32) -> Self {
        use BinaryOp::*;
        let count = b
            .as_constant()
            .map(|count| (count % u64::from(ty.bits())) as u32);
        let shape = match op {
            _ if ty.bits() > 64 => None,
            Add => Some(a.plus(b)),
            Sub => Some(a.plus(b.times(u64::MAX))),
            Mul if let Some(factor) = b.as_constant() => Some(a.times(factor)),
            Mul if a.is_uniform() && b.is_uniform() => {
                Some(Self::UNIFORM.with_known(a.first_zeros() + b.first_zeros(), 0))
            }
            Shl => count.map(|count| a.times(1 << count)),
            LShr | AShr => count.and_then(|count| a.shifted_right(count, ty, lanes)),
            And => b.as_constant().and_then(|mask| a.masked(mask, ty, lanes)),
            Or | Xor => a
                .high_bits_changed(b, lanes)
                .or(b.high_bits_changed(a, lanes)),
            UDiv | URem => b
                .as_constant()
                .and_then(|divisor| a.divided(op, divisor, lanes)),
            SMin | SMax | UMin | UMax if !(a.is_uniform() && b.is_uniform()) => Some(a.blend(b)),
            _ => None,
        };
        // A flat index that is split into row and column rarely changes row within a vector.
        let is_split = a.likely_stride() == Some(1)
            && b.likely_stride() == Some(0)
            && b.as_constant().is_none_or(|bits| bits >= lanes.into());
        let guess = match op {
            URem | SRem | And if is_split => a.guessed(),
            UDiv | SDiv if is_split => b.guessed(),
            _ => Self::opaque([a, b]),
        };
        shape.unwrap_or(guess).fit(ty)
    }

    pub fn compare(predicate: IntPredicate, ty: Type, a: Self, b: Self, lanes: u32) -> Self {
        use IntPredicate::*;
        // The lanes agree if the bound cannot fall among them.
        let agree = |value: Self, predicate, bound: Self| {
            let first_above = match predicate {
                Ult | Uge | Slt | Sge => bound,
                Ule | Ugt | Sle | Sgt => bound.plus(Self::constant(1)),
                Eq | Ne => return false,
            };
            let bits = value.varying_bits(lanes).filter(|&bits| bits < ty.bits());
            bound.is_uniform() && bits.is_some_and(|bits| first_above.first_zeros() >= bits)
        };
        if agree(a, predicate, b) || agree(b, predicate.swapped(), a) {
            return Self::UNIFORM;
        }
        Self::opaque([a, b])
    }

    fn plus(self, other: Self) -> Self {
        if !self.is_regular || !other.is_regular {
            return Self::VARYING;
        }
        Self {
            stride: self.stride.wrapping_add(other.stride),
            exact_bits: self.exact_bits.min(other.exact_bits),
            known_bits: self.known_bits.min(other.known_bits),
            residue: self.residue.wrapping_add(other.residue),
            ..self
        }
    }

    fn times(self, factor: u64) -> Self {
        let zeros = factor.trailing_zeros();
        let stride = self.stride.wrapping_mul(factor as i64);
        if self.exact_bits == 0 {
            return Self {
                stride,
                ..self.guessed()
            };
        }
        Self {
            stride,
            exact_bits: (self.exact_bits + zeros).min(Self::ALL),
            known_bits: (self.known_bits + zeros).min(64),
            residue: self.residue.wrapping_mul(factor),
            ..self
        }
    }

    fn shifted_right(self, count: u32, ty: Type, lanes: u32) -> Option<Self> {
        let known_bits = self.known_bits.min(ty.bits()).saturating_sub(count);
        let varying = self.varying_bits(lanes).filter(|&bits| bits < ty.bits());
        let shape = if varying.is_some_and(|bits| bits <= count) {
            Self::UNIFORM
        } else if self.stride.trailing_zeros() >= count {
            let wrapping_bits = self.exact_bits.min(ty.bits()).saturating_sub(count);
            let exact_bits = if varying.is_some() {
                Self::ALL
            } else {
                wrapping_bits
            };
            Self {
                stride: self.stride >> count,
                exact_bits,
                ..self
            }
        } else {
            return None;
        };
        Some(shape.with_known(known_bits, self.residue >> count))
    }

    fn masked(self, mask: u64, ty: Type, lanes: u32) -> Option<Self> {
        let constant_bits = self.stride.trailing_zeros().min(self.exact_bits);
        let cleared_above = ty.bits() - (mask << (64 - ty.bits())).leading_zeros().min(ty.bits());
        let kept = (mask | low(self.trailing_zeros())).trailing_ones();
        let varying = self.varying_bits(lanes);
        let shape = if cleared_above <= constant_bits
            || varying.is_some_and(|bits| mask & low(bits) == 0)
        {
            Self::UNIFORM
        } else if varying.is_some_and(|bits| kept >= bits) {
            self
        } else if kept > constant_bits {
            Self {
                exact_bits: self.exact_bits.min(kept),
                ..self
            }
        } else {
            return None;
        };
        let known_bits = (low(self.known_bits) | !mask).trailing_ones();
        Some(shape.with_known(known_bits, self.residue & mask))
    }

    fn high_bits_changed(self, by: Self, lanes: u32) -> Option<Self> {
        let untouched = by.first_zeros();
        let is_clear = by.is_uniform() && self.varying_bits(lanes)? <= untouched;
        is_clear.then(|| self.with_known(self.known_bits.min(untouched), self.residue))
    }

    fn divided(self, op: BinaryOp, divisor: u64, lanes: u32) -> Option<Self> {
        let zeros = divisor.trailing_zeros();
        (divisor != 0 && self.varying_bits(lanes)? <= zeros).then(|| match op {
            BinaryOp::UDiv => Self::UNIFORM,
            _ => self.with_known(self.known_bits.min(zeros), self.residue),
        })
    }
}

#[cfg(test)]
mod tests {
    use anymetal_ir::eval;

    use super::*;

    const LANES: u32 = 8;

    /// A shape with the values that it describes.
    #[derive(Clone, Copy)]
    struct Sample(Type, Shape, [u64; LANES as usize]);

    impl Sample {
        fn check(self) -> Self {
            let Self(ty, shape, values) = self;
            for (lane, value) in values.into_iter().enumerate() {
                let claimed =
                    values[0].wrapping_add((shape.stride as u64).wrapping_mul(lane as u64));
                assert_eq!(
                    (claimed ^ value) & low(shape.exact_bits) & ty.mask(),
                    0,
                    "{shape:?} {values:?}"
                );
            }
            assert_eq!(
                (values[0] ^ shape.residue) & low(shape.known_bits),
                0,
                "{shape:?} {values:?}"
            );
            self
        }
    }

    #[test]
    fn every_claim_holds_for_random_expressions() {
        let mut state = 1u64;
        let mut random = move || {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            state >> 33
        };
        let integer_ops = &BinaryOp::ALL[..BinaryOp::SAddSat as usize];
        for _ in 0..30_000 {
            let first = (random() % 128) * u64::from(LANES);
            let index = std::array::from_fn(|lane| first + lane as u64);
            let mut seen = vec![Sample(Type::I32, Shape::thread_index(LANES), index)];
            for _ in 0..8 {
                let Sample(ty, shape, values) =
                    seen[seen.len() - 1 - (random() as usize % 2).min(seen.len() - 1)];
                let bits = [
                    random() % 12,
                    1 << (random() % 33),
                    (1 << (random() % 33)) - 1,
                    !(random() % 9) << (random() % 6),
                ];
                let bits = bits[random() as usize % 4] & ty.mask();
                let earlier = seen[random() as usize % seen.len()];
                let Sample(_, other, others) = match random() % 4 {
                    0 if earlier.0 == ty => earlier,
                    1 => Sample(ty, Shape::UNIFORM, [bits; LANES as usize]),
                    _ => Sample(ty, Shape::constant(bits), [bits; LANES as usize]),
                };
                let each = |apply: &dyn Fn(u64, u64) -> u64| {
                    std::array::from_fn(|lane| apply(values[lane], others[lane]))
                };

                let predicate = IntPredicate::ALL[random() as usize % IntPredicate::ALL.len()];
                let truths = each(&|a, b| eval::int_compare(predicate, ty, a, b).into());
                Sample(
                    Type::BOOL,
                    Shape::compare(predicate, ty, shape, other, LANES),
                    truths,
                )
                .check();

                let op = integer_ops[random() as usize % integer_ops.len()];
                let to = [Type::I8, Type::I16, Type::I32, Type::I64][random() as usize % 4];
                let next = if random() % 4 == 0 && to != ty {
                    let extension = [CastOp::ZeroExtend, CastOp::SignExtend][random() as usize % 2];
                    let op = if to.bits() < ty.bits() {
                        CastOp::Truncate
                    } else {
                        extension
                    };
                    Sample(
                        to,
                        shape.cast(op, ty, to, LANES),
                        each(&|a, _| eval::cast(op, ty, to, a)),
                    )
                } else {
                    Sample(
                        ty,
                        Shape::binary(op, ty, shape, other, LANES),
                        each(&|a, b| eval::binary(op, ty, a, b)),
                    )
                };
                seen.push(next.check());
            }
        }
    }
}
