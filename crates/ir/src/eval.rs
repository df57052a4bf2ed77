//! The meaning of every pure operation, on types of at most 64 bits.
//!
//! Values are bits in the low end of a `u64`, with the rest zero. Float and bfloat denormals
//! flush to zero in arithmetic, comparisons and conversions; half denormals survive.

use half::{bf16, f16};

use crate::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, TernaryOp, Type, UnaryOp};

/// The value of a pure operation that gives `ty`, whose first argument has type `operand`.
/// `None` for operations that depend on more than their arguments.
pub fn pure(op: Op, ty: Type, operand: Type, args: &[u64]) -> Option<u64> {
    Some(match (op, args) {
        (Op::Unary(op), &[x]) => unary(op, ty, x),
        (Op::Binary(op), &[a, b]) => binary(op, ty, a, b),
        (Op::Ternary(op), &[a, b, c]) => ternary(op, ty, a, b, c),
        (Op::Cast(op), &[x]) => cast(op, operand, ty, x),
        (Op::IntCompare(predicate), &[a, b]) => int_compare(predicate, operand, a, b).into(),
        (Op::FloatCompare(predicate), &[a, b]) => float_compare(predicate, operand, a, b).into(),
        (Op::Select, &[0, _, chosen] | &[_, chosen, _]) => chosen,
        (Op::Offset, &[pointer, bytes]) => pointer.wrapping_add(bytes),
        _ => return None,
    })
}

/// The value of a unary operation.
#[inline]
pub fn unary(op: UnaryOp, ty: Type, x: u64) -> u64 {
    let unused = 64 - ty.bits();
    let real = |function: fn(f64) -> f64| from_real(ty, function(to_real(ty, x)));
    match op {
        UnaryOp::FNeg => x ^ ty.sign_bit(),
        UnaryOp::FAbs => x & !ty.sign_bit(),
        UnaryOp::Floor => real(f64::floor),
        UnaryOp::Ceil => real(f64::ceil),
        UnaryOp::Trunc => real(f64::trunc),
        UnaryOp::RoundEven => real(f64::round_ties_even),
        UnaryOp::Round => real(f64::round),
        UnaryOp::Sqrt => real(f64::sqrt),
        UnaryOp::FastRsqrt => real(|x| x.sqrt().recip()),
        UnaryOp::NativeExp2 => real(f64::exp2),
        UnaryOp::NativeLog2 => real(f64::log2),
        UnaryOp::NativeSin => real(f64::sin),
        UnaryOp::NativeCos => real(f64::cos),
        UnaryOp::Abs => ty.signed(x).unsigned_abs(),
        UnaryOp::PopCount => x.count_ones().into(),
        UnaryOp::LeadingZeros => (x.leading_zeros() - unused).into(),
        UnaryOp::TrailingZeros => x.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => x.reverse_bits() >> unused,
        UnaryOp::SwapBytes => x.swap_bytes() >> unused,
    }
}

/// The value of a binary operation.
#[inline(always)]
pub fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let count = || b % u64::from(ty.bits());
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    let largest = (ty.mask() >> 1) as i64;
    let saturate = |value: i64| value.clamp(-largest - 1, largest) as u64;
    // Doubles hold more than twice a float's digits, so rounding twice gives the same result.
    let real =
        |function: fn(f64, f64) -> f64| from_real(ty, function(to_real(ty, a), to_real(ty, b)));
    let result = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a / b.max(1),
        BinaryOp::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
        BinaryOp::URem => a % b.max(1),
        BinaryOp::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count(),
        BinaryOp::LShr => a >> count(),
        BinaryOp::AShr => (signed_a >> count()) as u64,
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::SAddSat => saturate(signed_a.saturating_add(signed_b)),
        BinaryOp::UAddSat => a.saturating_add(b).min(ty.mask()),
        BinaryOp::SSubSat => saturate(signed_a.saturating_sub(signed_b)),
        BinaryOp::USubSat => a.saturating_sub(b),
        BinaryOp::FAdd => real(|a, b| a + b),
        BinaryOp::FSub => real(|a, b| a - b),
        BinaryOp::FMul => real(|a, b| a * b),
        BinaryOp::FDiv => real(|a, b| a / b),
        BinaryOp::FMin => real(|a, b| if a < b || b.is_nan() { a } else { b }),
        BinaryOp::FMax => real(|a, b| if a > b || b.is_nan() { a } else { b }),
        BinaryOp::CopySign => (a & !ty.sign_bit()) | (b & ty.sign_bit()),
    };
    result & ty.mask()
}

/// The value of a ternary operation.
#[inline(always)]
pub fn ternary(op: TernaryOp, ty: Type, a: u64, b: u64, c: u64) -> u64 {
    let bits = u64::from(ty.bits());
    let joined = (u128::from(a) << bits) | u128::from(b);
    match op {
        TernaryOp::Fma => {
            let product = to_real(ty, a) * to_real(ty, b);
            from_real(ty, sum_rounded_to_odd(product, to_real(ty, c)))
        }
        TernaryOp::FunnelLeft => (joined >> (bits - c % bits)) as u64 & ty.mask(),
        TernaryOp::FunnelRight => (joined >> (c % bits)) as u64 & ty.mask(),
    }
}

/// The value of a conversion.
#[inline(always)]
pub fn cast(op: CastOp, from: Type, to: Type, x: u64) -> u64 {
    let largest = (to.mask() >> 1) as i64;
    let result = match op {
        CastOp::Truncate | CastOp::ZeroExtend | CastOp::Bitcast => x,
        CastOp::SignExtend => from.signed(x) as u64,
        // Widening a bfloat only moves bits.
        CastOp::FloatExtend if from == Type::BFloat => x << 16,
        CastOp::FloatExtend | CastOp::FloatTruncate => from_real(to, to_real(from, x)),
        CastOp::FloatToSigned => (to_real(from, x) as i64).clamp(-largest - 1, largest) as u64,
        CastOp::FloatToUnsigned => (to_real(from, x) as u64).min(to.mask()),
        CastOp::SignedToFloat => from_real(to, int_rounded_to_odd(from.signed(x).into())),
        CastOp::UnsignedToFloat => from_real(to, int_rounded_to_odd(x.into())),
    };
    result & to.mask()
}

/// The value of a comparison of integers or pointers.
#[inline(always)]
pub fn int_compare(predicate: IntPredicate, ty: Type, a: u64, b: u64) -> bool {
    match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Slt => ty.signed(a) < ty.signed(b),
        IntPredicate::Sle => ty.signed(a) <= ty.signed(b),
        IntPredicate::Sgt => ty.signed(a) > ty.signed(b),
        IntPredicate::Sge => ty.signed(a) >= ty.signed(b),
    }
}

/// The value of a comparison of floats.
#[inline]
pub fn float_compare(predicate: FloatPredicate, ty: Type, a: u64, b: u64) -> bool {
    let outcome = match to_real(ty, a).partial_cmp(&to_real(ty, b)) {
        Some(std::cmp::Ordering::Equal) => 1,
        Some(std::cmp::Ordering::Greater) => 2,
        Some(std::cmp::Ordering::Less) => 4,
        None => 8,
    };
    predicate as u8 & outcome != 0
}

/// The value that leaves the other operand of a reduction unchanged.
pub fn identity(op: BinaryOp, ty: Type) -> Option<u64> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor | BinaryOp::UMax => 0,
        BinaryOp::Mul => 1,
        BinaryOp::And | BinaryOp::UMin => ty.mask(),
        BinaryOp::SMin => ty.mask() >> 1,
        BinaryOp::SMax | BinaryOp::FAdd => ty.sign_bit(),
        BinaryOp::FMul => from_real(ty, 1.0),
        BinaryOp::FMin | BinaryOp::FMax => from_real(ty, f64::NAN),
        _ => return None,
    })
}

/// The number that the bits of a float stand for in arithmetic.
#[inline(always)]
pub fn to_real(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::Half => f16::from_bits(bits as u16).to_f64(),
        Type::BFloat => flush(f32::from_bits((bits as u32) << 16)).into(),
        _ => flush(f32::from_bits(bits as u32)).into(),
    }
}

/// The bits of the float nearest to a number.
#[inline(always)]
pub(crate) fn from_real(ty: Type, real: f64) -> u64 {
    match ty {
        Type::Half => f16::from_f32(f32_rounded_to_odd(real)).to_bits().into(),
        Type::BFloat => bf16::from_f32(flush(f32_rounded_to_odd(real)))
            .to_bits()
            .into(),
        _ => flush(real as f32).to_bits().into(),
    }
}

#[inline]
fn flush(x: f32) -> f32 {
    if x.is_subnormal() {
        0f32.copysign(x)
    } else {
        x
    }
}

// Round-to-odd avoids double rounding. If an inexact result goes to the neighbour whose last bit is
// set, a second rounding to fewer digits gives what a single one would.

fn f32_rounded_to_odd(real: f64) -> f32 {
    let nearest = real as f32;
    if !nearest.is_finite() || f64::from(nearest) == real {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > real.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

#[inline(always)]
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let part_of_b = sum - a;
    let error = (a - (sum - part_of_b)) + (b - part_of_b);
    if !sum.is_finite() || error == 0.0 {
        return sum;
    }
    let overshot = (error < 0.0) != (sum < 0.0);
    f64::from_bits((sum.to_bits() - u64::from(overshot)) | 1)
}

fn int_rounded_to_odd(int: i128) -> f64 {
    const LOW: i128 = 0xffff_ffff;
    sum_rounded_to_odd((int & !LOW) as f64, (int & LOW) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn float(x: f32) -> u64 {
        x.to_bits().into()
    }

    #[test]
    fn trapping_divisions_use_the_divisor_one() {
        assert_eq!(binary(BinaryOp::UDiv, Type::I32, 7, 0), 7);
        assert_eq!(binary(BinaryOp::SRem, Type::I32, 7, 0), 0);
        let least = 1 << 31;
        assert_eq!(binary(BinaryOp::SDiv, Type::I32, least, 0xffff_ffff), least);
    }

    #[test]
    fn shifts_wrap_their_count() {
        assert_eq!(binary(BinaryOp::LShr, Type::I32, 8, 33), 4);
        assert_eq!(binary(BinaryOp::AShr, Type::I8, 0x80, 9), 0xc0);
    }

    #[test]
    fn float_to_int_saturates() {
        let convert = |op, x| cast(op, Type::Float, Type::I8, float(x));
        assert_eq!(convert(CastOp::FloatToUnsigned, -1.0), 0);
        assert_eq!(convert(CastOp::FloatToUnsigned, 300.0), 255);
        assert_eq!(convert(CastOp::FloatToSigned, -300.0), 0x80);
        assert_eq!(convert(CastOp::FloatToSigned, f32::NAN), 0);
    }

    #[test]
    fn only_half_keeps_denormals() {
        assert_eq!(binary(BinaryOp::FAdd, Type::Float, 1, 1), 0);
        assert_eq!(binary(BinaryOp::FAdd, Type::Half, 1, 1), 2);
        assert!(float_compare(FloatPredicate::Oeq, Type::Float, 1, 0));
    }

    #[test]
    fn results_are_rounded_once() {
        let (a, b, c) = (
            1.0 + f32::EPSILON * 2048.0,
            1.0 + f32::EPSILON * 2048.0,
            1e-30,
        );
        let fused = ternary(TernaryOp::Fma, Type::Float, float(a), float(b), float(c));
        assert_eq!(fused, float(a.mul_add(b, c)));

        let just_above_a_tie = (1 << 62) + (1 << 38) + 1;
        let converted = cast(
            CastOp::UnsignedToFloat,
            Type::I64,
            Type::Float,
            just_above_a_tie,
        );
        assert_eq!(converted, float(just_above_a_tie as f32));
    }
}
