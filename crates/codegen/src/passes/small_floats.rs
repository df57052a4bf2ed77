//! Does 16-bit float arithmetic in `float`, for hardware that lacks it.
//!
//! **Needs** nothing. **Leaves** no `bfloat`, and `half` only in what [`Halves`] allows. Every
//! operation still rounds once, to 16 bits.

use anymetal_ir::{
    BinaryOp, Builder, CastOp, FloatPredicate, Function, IntPredicate, Op, Type, UnaryOp, Value,
};

use super::{Replacements, rewrite};

/// What the hardware can do with halves. None is trusted with bfloat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halves {
    Arithmetic,
    Conversions,
    Nothing,
}

const SIGN: u64 = 0x8000;

/// Makes each value of a widened type a 16-bit integer with the same bits.
pub fn widen_small_floats(function: &mut Function, halves: Halves) {
    let is_widened = |ty| ty == Type::BFloat || ty == Type::Half && halves != Halves::Arithmetic;
    let types: Vec<Type> = function.values.values().map(|inst| inst.ty).collect();
    let old_type = |value: Value| types[value.as_u32() as usize];
    if !types.iter().copied().any(is_widened) {
        return;
    }
    let mut constants = Replacements::default();
    for value in function
        .values
        .keys()
        .filter(|&value| is_widened(old_type(value)))
    {
        match function[value].op {
            op @ Op::Const(_) => constants.insert(value, function.intern(op, Type::I16)),
            _ => function[value].ty = Type::I16,
        }
    }
    rewrite(function, |builder, value| {
        let (inst, ty) = (builder.function[value].clone(), old_type(value));
        let is_arithmetic = inst.op.is_pure() && inst.op != Op::Select;
        if !is_arithmetic
            || !(is_widened(ty) || inst.args.iter().any(|&arg| is_widened(old_type(arg))))
        {
            return None;
        }
        let bits: Vec<Value> = inst
            .args
            .iter()
            .map(|&arg| constants.resolve(arg))
            .collect();
        match (inst.op, &bits[..]) {
            (Op::Cast(CastOp::Bitcast), &[x]) => {
                return Some(builder.cast(CastOp::Bitcast, x, inst.ty));
            }
            (Op::Unary(UnaryOp::FNeg), &[x]) => {
                return Some(builder.binary_with(BinaryOp::Xor, x, SIGN));
            }
            (Op::Unary(UnaryOp::FAbs), &[x]) => {
                return Some(builder.binary_with(BinaryOp::And, x, !SIGN));
            }
            (Op::Binary(BinaryOp::CopySign), &[x, sign]) => {
                let magnitude = builder.binary_with(BinaryOp::And, x, !SIGN);
                let sign = builder.binary_with(BinaryOp::And, sign, SIGN);
                return Some(builder.binary(BinaryOp::Or, magnitude, sign));
            }
            _ => {}
        }
        let args: Vec<Value> = (inst.args.iter().zip(bits))
            .map(|(&arg, bits)| match old_type(arg) {
                from if is_widened(from) => widen(builder, bits, from, halves),
                _ => arg,
            })
            .collect();
        let wide = match inst.op {
            Op::Cast(CastOp::FloatExtend | CastOp::FloatTruncate) => args[0],
            Op::Cast(op @ (CastOp::SignedToFloat | CastOp::UnsignedToFloat))
                if ty == Type::BFloat =>
            {
                int_rounded_to_odd(builder, op, args[0])
            }
            Op::Ternary(_) => fma_rounded_to_odd(builder, &args),
            op => builder.push(op, if is_widened(ty) { Type::Float } else { ty }, &args),
        };
        Some(if is_widened(ty) {
            narrow(builder, wide, ty, halves)
        } else {
            wide
        })
    });
    constants.apply(function);
}

fn float(builder: &mut Builder, x: f32) -> Value {
    builder.constant(Type::Float, x.to_bits().into())
}

fn widen(builder: &mut Builder, bits: Value, from: Type, halves: Halves) -> Value {
    if from == Type::Half && halves == Halves::Conversions {
        let half = builder.cast(CastOp::Bitcast, bits, Type::Half);
        return builder.cast(CastOp::FloatExtend, half, Type::Float);
    }
    let bits = builder.cast(CastOp::ZeroExtend, bits, Type::I32);
    let high = builder.binary_with(BinaryOp::Shl, bits, 16);
    let with_sign = builder.cast(CastOp::Bitcast, high, Type::Float);
    if from == Type::BFloat {
        return with_sign;
    }
    let magnitude = builder.binary_with(BinaryOp::And, bits, SIGN - 1);
    let moved = builder.binary_with(BinaryOp::Shl, magnitude, 13);
    let normal = builder.binary_with(BinaryOp::Add, moved, (127 - 15) << 23);
    let special = builder.binary_with(BinaryOp::Or, moved, 0xff << 23);
    let is_special = builder.compare_with(IntPredicate::Uge, magnitude, 0x7c00);
    let large = builder.select(is_special, special, normal);
    let large = builder.cast(CastOp::Bitcast, large, Type::Float);
    let steps = builder.cast(CastOp::SignedToFloat, magnitude, Type::Float);
    let step = float(builder, 2f32.powi(-24));
    let small = builder.binary(BinaryOp::FMul, steps, step);
    let is_small = builder.compare_with(IntPredicate::Ult, magnitude, 0x400);
    let unsigned = builder.select(is_small, small, large);
    builder.binary(BinaryOp::CopySign, unsigned, with_sign)
}

fn narrow(builder: &mut Builder, x: Value, to: Type, halves: Halves) -> Value {
    if to == Type::Half && halves == Halves::Conversions {
        let half = builder.cast(CastOp::FloatTruncate, x, Type::Half);
        return builder.int_bits(half);
    }
    let bits = builder.int_bits(x);
    let magnitude = builder.binary_with(BinaryOp::And, bits, 0x7fff_ffff);
    let (least_normal, small, normal, nan);
    if to == Type::BFloat {
        (least_normal, nan) = (1 << 23, 0x7fc0);
        small = builder.constant(Type::I32, 0);
        normal = shifted_to_even(builder, magnitude, 16);
    } else {
        (least_normal, nan) = ((127 - 14) << 23, 0x7e00);
        // At one half, a float's last bit is worth the least denormal half.
        let (positive, one_half) = (builder.unary(UnaryOp::FAbs, x), float(builder, 0.5));
        let sum = builder.binary(BinaryOp::FAdd, positive, one_half);
        let sum = builder.int_bits(sum);
        small = builder.binary_with(BinaryOp::And, sum, 0x7ff);
        let rebiased = builder.binary_with(BinaryOp::Sub, magnitude, (127 - 15) << 23);
        let rounded = shifted_to_even(builder, rebiased, 13);
        normal = builder.binary_with(BinaryOp::UMin, rounded, 0x7c00);
    }
    let is_small = builder.compare_with(IntPredicate::Ult, magnitude, least_normal);
    let number = builder.select(is_small, small, normal);
    let is_nan = builder.compare_with(IntPredicate::Ugt, magnitude, 0xff << 23);
    let nan = builder.constant(Type::I32, nan);
    let unsigned = builder.select(is_nan, nan, number);
    let high = builder.binary_with(BinaryOp::LShr, bits, 16);
    let sign = builder.binary_with(BinaryOp::And, high, SIGN);
    let result = builder.binary(BinaryOp::Or, unsigned, sign);
    builder.cast(CastOp::Truncate, result, Type::I16)
}

/// Shifts right, rounding to nearest and ties to even.
fn shifted_to_even(builder: &mut Builder, bits: Value, count: u64) -> Value {
    let kept = builder.binary_with(BinaryOp::LShr, bits, count);
    let is_odd = builder.binary_with(BinaryOp::And, kept, 1);
    let biased = builder.binary_with(BinaryOp::Add, bits, (1 << (count - 1)) - 1);
    let biased = builder.binary(BinaryOp::Add, biased, is_odd);
    builder.binary_with(BinaryOp::LShr, biased, count)
}

// An inexact result with its last bit set can be rounded again without a second error.

fn int_rounded_to_odd(builder: &mut Builder, op: CastOp, mut x: Value) -> Value {
    let ty = builder.type_of(x);
    if ty.bits() > 24 {
        let magnitude = if op == CastOp::SignedToFloat {
            builder.unary(UnaryOp::Abs, x)
        } else {
            x
        };
        let zeros = builder.unary(UnaryOp::LeadingZeros, magnitude);
        let most_dropped = builder.constant(ty, u64::from(ty.bits()) - 23);
        let dropped = builder.binary(BinaryOp::USubSat, most_dropped, zeros);
        let kept = builder.binary(BinaryOp::LShr, x, dropped);
        let truncated = builder.binary(BinaryOp::Shl, kept, dropped);
        let is_inexact = builder.compare(IntPredicate::Ne, truncated, x);
        let sticky = builder.cast(CastOp::ZeroExtend, is_inexact, ty);
        let odd = builder.binary(BinaryOp::Or, kept, sticky);
        x = builder.binary(BinaryOp::Shl, odd, dropped);
    }
    builder.cast(op, x, Type::Float)
}

fn fma_rounded_to_odd(builder: &mut Builder, args: &[Value]) -> Value {
    let (product, addend) = (builder.binary(BinaryOp::FMul, args[0], args[1]), args[2]);
    let sum = builder.binary(BinaryOp::FAdd, product, addend);
    let part_of_addend = builder.binary(BinaryOp::FSub, sum, product);
    let part_of_product = builder.binary(BinaryOp::FSub, sum, part_of_addend);
    let lost_of_product = builder.binary(BinaryOp::FSub, product, part_of_product);
    let lost_of_addend = builder.binary(BinaryOp::FSub, addend, part_of_addend);
    let error = builder.binary(BinaryOp::FAdd, lost_of_product, lost_of_addend);

    let [sum_bits, error_bits] = [sum, error].map(|x| builder.int_bits(x));
    let signs = builder.binary(BinaryOp::Xor, sum_bits, error_bits);
    let overshot = builder.binary_with(BinaryOp::LShr, signs, 31);
    let toward_zero = builder.binary(BinaryOp::Sub, sum_bits, overshot);
    let odd = builder.binary_with(BinaryOp::Or, toward_zero, 1);
    let odd = builder.cast(CastOp::Bitcast, odd, Type::Float);
    let zero = float(builder, 0.0);
    let is_inexact = builder.push(
        Op::FloatCompare(FloatPredicate::One),
        Type::BOOL,
        &[error, zero],
    );
    builder.select(is_inexact, odd, sum)
}
