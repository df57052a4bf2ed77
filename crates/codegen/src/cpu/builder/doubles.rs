//! Operations that a CPU lacks but can do exactly in double precision.
//!
//! The IR has no such type, so a double travels as the 64-bit integer with its bits.

use anymetal_ir::llvm::{Operand, Writer};
use anymetal_ir::{BinaryOp, IntPredicate, Type};

/// Divides integers that fit 32 bits, which no CPU does for vectors. Half a unit more in the
/// dividend outweighs the error of a reciprocal, which is free if the divisor does not change.
pub fn divide(out: &mut Writer, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
    let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    let (widening, narrowing) = if is_signed {
        ("sitofp", "fptosi")
    } else {
        ("uitofp", "fptoui")
    };
    let b = out.safe_divisor(op, a, b);
    let [dividend, divisor] = [a, &b].map(|x| widen(out, widening, x));
    let sign = out.binary_with(BinaryOp::And, &dividend, 1 << 63);
    let half = out.binary_with(BinaryOp::Or, &sign, 0.5f64.to_bits());
    let dividend = arithmetic(out, "fadd", &dividend, &half);
    let reciprocal = arithmetic(out, "fdiv", &divisor.like(1f64.to_bits()), &divisor);
    let quotient = arithmetic(out, "fmul", &dividend, &reciprocal);
    let quotient = narrow(out, narrowing, &quotient, a);
    if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
        return quotient;
    }
    let whole = out.binary(BinaryOp::Mul, &quotient, &b);
    out.binary(BinaryOp::Sub, a, &whole)
}

/// A fused multiply-add of floats. The product is exact. The sum is rounded to odd, so that
/// narrowing it rounds only once.
pub fn fma(out: &mut Writer, args: &[&Operand]) -> Operand {
    let [a, b, addend] = [0, 1, 2].map(|position| widen(out, "fpext", args[position]));
    let product = arithmetic(out, "fmul", &a, &b);
    let sum = arithmetic(out, "fadd", &product, &addend);
    let part_of_addend = arithmetic(out, "fsub", &sum, &product);
    let part_of_product = arithmetic(out, "fsub", &sum, &part_of_addend);
    let lost_of_product = arithmetic(out, "fsub", &product, &part_of_product);
    let lost_of_addend = arithmetic(out, "fsub", &addend, &part_of_addend);
    let error = arithmetic(out, "fadd", &lost_of_product, &lost_of_addend);

    let signs = out.binary(BinaryOp::Xor, &sum, &error);
    let overshot = out.binary_with(BinaryOp::LShr, &signs, 63);
    let toward_zero = out.binary(BinaryOp::Sub, &sum, &overshot);
    let odd = out.binary_with(BinaryOp::Or, &toward_zero, 1);
    let magnitude = out.binary_with(BinaryOp::And, &error, u64::MAX >> 1);
    let below = out.binary_with(BinaryOp::Sub, &magnitude, 1);
    let is_inexact = out.compare(IntPredicate::Ult, &below, &below.like(f64::MAX.to_bits()));
    let rounded = out.select(&is_inexact, &odd, &sum);
    narrow(out, "fptrunc", &rounded, args[0])
}

fn double_type(lanes: u32) -> String {
    match lanes {
        1 => "double".to_owned(),
        _ => format!("<{lanes} x double>"),
    }
}

/// Gives the name of the double with these bits.
fn from_bits(out: &mut Writer, bits: &Operand) -> std::rc::Rc<str> {
    let text = format_args!("bitcast {bits} to {}", double_type(bits.lanes));
    out.assign(Type::I64, bits.lanes, text).name
}

/// Writes an instruction that gives a double, and gives its bits.
fn to_bits(out: &mut Writer, lanes: u32, instruction: std::fmt::Arguments) -> Operand {
    let double = out.assign(Type::I64, lanes, instruction);
    let text = format_args!(
        "bitcast {} {} to {}",
        double_type(lanes),
        double.name,
        double.full_type()
    );
    out.assign(Type::I64, lanes, text)
}

fn widen(out: &mut Writer, keyword: &str, x: &Operand) -> Operand {
    to_bits(
        out,
        x.lanes,
        format_args!("{keyword} {x} to {}", double_type(x.lanes)),
    )
}

fn narrow(out: &mut Writer, keyword: &str, bits: &Operand, like: &Operand) -> Operand {
    let (ty, double) = (double_type(bits.lanes), from_bits(out, bits));
    out.assign(
        like.ty,
        like.lanes,
        format_args!("{keyword} {ty} {double} to {}", like.full_type()),
    )
}

fn arithmetic(out: &mut Writer, keyword: &str, a: &Operand, b: &Operand) -> Operand {
    let [left, right] = [a, b].map(|bits| from_bits(out, bits));
    to_bits(
        out,
        a.lanes,
        format_args!("{keyword} {} {left}, {right}", double_type(a.lanes)),
    )
}
