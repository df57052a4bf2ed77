//! Converts small integers to floats with an addition, as quantised kernels do for every weight.
//!
//! The instruction that converts a byte or a short runs at an eighth of the rate of arithmetic. But
//! the floats from 2²³ on are consecutive integers, so a small integer that is added to the bits of
//! one is added to its value.
//!
//! **Needs** `widen-integers` to have run. **Leaves** the clusters as they are.

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{BinaryOp, Builder, CastOp, Function, Op, Type, Value};

use crate::analysis::Ranges;
use crate::passes::rewrite;

/// The middle of the floats that are consecutive integers, and how far those go either way.
const BIAS: f32 = (3 << 22) as f32;
const REACH: i128 = 1 << 22;

pub(super) fn convert_small_integers(function: &mut Function, threads: u32) {
    let ranges = Ranges::new(function, threads);
    rewrite(function, |builder, value| {
        let inst = &builder.function[value];
        let extension = match (inst.op, inst.ty) {
            (Op::Cast(CastOp::SignedToFloat), Type::Float | Type::Half) => CastOp::SignExtend,
            (Op::Cast(CastOp::UnsignedToFloat), Type::Float | Type::Half) => CastOp::ZeroExtend,
            _ => return None,
        };
        let (integer, ty) = (inst.args[0], inst.ty);
        let gains = |integer| gains(builder, &ranges, integer, extension);
        let source = &builder.function[integer];
        let [minuend, subtrahend] = match (source.op, &source.args[..]) {
            _ if gains(integer) => {
                let bias = builder.constant(Type::Float, BIAS.to_bits().into());
                [biased(builder, &ranges, integer, extension), bias]
            }
            // The biases cancel in a difference, such as the one that blends two texels.
            (Op::Binary(BinaryOp::Sub), &[left, right])
                if source.ty == Type::I32
                    && extension == CastOp::SignExtend
                    && gains(left)
                    && gains(right) =>
            {
                [left, right].map(|it| biased(builder, &ranges, it, extension))
            }
            _ => return None,
        };
        let float = builder.binary(BinaryOp::FSub, minuend, subtrahend);
        Some(builder.cast(CastOp::FloatTruncate, float, ty))
    });
}

/// Whether an integer is small, and slow to convert. A whole word converts in one quick
/// instruction, so adding the bias has to merge with the instruction that makes it.
fn gains(builder: &Builder, ranges: &Ranges, integer: Value, extension: CastOp) -> bool {
    let inst = &builder.function[integer];
    let constant = || builder.function.bits_of(inst.args[1]);
    let merges = match inst.op {
        Op::Binary(BinaryOp::And) => true,
        Op::Binary(BinaryOp::Add) => constant().is_some(),
        Op::Binary(BinaryOp::LShr) => constant() == Some(24),
        _ => false,
    };
    let least = if extension == CastOp::SignExtend {
        -REACH
    } else {
        0
    };
    let is_small = || {
        let range = ranges.at(builder.function, integer, builder.block);
        least <= range.low && range.high < REACH
    };
    matches!(inst.ty.bits(), 8 | 16) || inst.ty == Type::I32 && merges && is_small()
}

/// The float that is the bias plus a small integer.
fn biased(builder: &mut Builder, ranges: &Ranges, integer: Value, extension: CastOp) -> Value {
    let op = builder.function[integer].op;
    let is_field = matches!(op, Op::Binary(BinaryOp::And | BinaryOp::LShr))
        && ranges.at(builder.function, integer, builder.block).low >= 0;
    let word = builder.cast(extension, integer, Type::I32);
    let addition = if is_field {
        BinaryOp::Or
    } else {
        BinaryOp::Add
    };
    let bits = builder.binary_with(addition, word, BIAS.to_bits().into());
    builder.cast(CastOp::Bitcast, bits, Type::Float)
}

/// Writes the subtraction of the bias so that LLVM cannot see it. Under fast math it would add a
/// later constant, such as the 0.5 of `0.5f + x`, to the bias, where that is rounded away.
pub(super) fn write_unbiasing(
    out: &mut Writer,
    function: &Function,
    value: Value,
    operands: &Operands,
) -> Option<Operand> {
    let inst = &function[value];
    let (Op::Binary(BinaryOp::FSub), &[minuend, subtrahend]) = (inst.op, &inst.args[..]) else {
        return None;
    };
    let (Op::Cast(CastOp::Bitcast), &[bits]) = (function[minuend].op, &function[minuend].args[..])
    else {
        return None;
    };
    let bias = function.bits_of(*function[bits].args.get(1)?)?;
    (inst.ty == Type::Float && bias == BIAS.to_bits().into()).then(|| {
        let call = format_args!(
            "call float asm \"sub.rn.ftz.f32 $0, $1, $2;\", \"=f,f,f\"({}, {}) \
             nounwind willreturn memory(none)",
            operands[minuend], operands[subtrahend]
        );
        out.assign(Type::Float, 1, call)
    })
}

/// Writes a masked field and the bias as one instruction, which `ptxas` would not make by itself.
pub(super) fn write_biased_field(
    out: &mut Writer,
    function: &Function,
    value: Value,
    operands: &Operands,
) -> Option<Operand> {
    let inst = &function[value];
    let (Op::Binary(BinaryOp::Or), Type::I32, &[field, bias]) = (inst.op, inst.ty, &inst.args[..])
    else {
        return None;
    };
    if function.bits_of(bias)? != BIAS.to_bits().into() {
        return None;
    }
    let (instruction, word, other) = match (byte_of_word(function, field), &function[field]) {
        (Some((word, byte)), _) => {
            let selector = Operand::constant(Type::I32, 1, 0x7650 | byte);
            ("prmt.b32 $0, $1, $3, $2;", word, selector)
        }
        (None, inst) if inst.op == Op::Binary(BinaryOp::And) => (
            "lop3.b32 $0, $1, $2, $3, 0xEA;",
            inst.args[0],
            operands[inst.args[1]].clone(),
        ),
        _ => return None,
    };
    let call = format_args!(
        "call i32 asm \"{instruction}\", \"=r,r,r,r\"({}, {other}, {}) \
         nounwind willreturn memory(none)",
        operands[word], operands[bias]
    );
    Some(out.assign(Type::I32, 1, call))
}

/// The word of which a value is a byte, other than its first, and which byte that is.
fn byte_of_word(function: &Function, value: Value) -> Option<(Value, u64)> {
    let with_constant = |value: Value, op| {
        let inst = Some(&function[value]).filter(|inst| inst.op == Op::Binary(op))?;
        Some((inst.args[0], function.bits_of(inst.args[1])?))
    };
    match with_constant(value, BinaryOp::And) {
        Some((shifted, 0xFF)) => {
            with_constant(shifted, BinaryOp::LShr).filter(|it| matches!(it.1, 8 | 16))
        }
        _ => with_constant(value, BinaryOp::LShr).filter(|it| it.1 == 24),
    }
    .map(|(word, count)| (word, count / 8))
}
