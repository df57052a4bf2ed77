//! The cheapest exact test that an access lies within its object.

use anymetal_ir::{BinaryOp, Builder, CastOp, IntPredicate, Type, Value};

use crate::analysis::Sum;

/// Whether `width` bytes at `offset` lie within `size` bytes. `is_small` promises that the size
/// fits a signed 32-bit integer.
pub fn within(
    builder: &mut Builder,
    offset: Value,
    width: u64,
    size: Value,
    is_small: bool,
) -> Value {
    if is_small && let Some(condition) = index_within(builder, offset, width, size) {
        return condition;
    }
    let starts = starts_within(builder, width, size, is_small);
    builder.compare(IntPredicate::Ult, offset, starts)
}

/// The number of offsets at which `width` bytes lie within `size` bytes.
pub fn starts_within(builder: &mut Builder, width: u64, size: Value, is_small: bool) -> Value {
    if !is_small || width > u32::MAX.into() {
        return builder.binary_with(BinaryOp::USubSat, size, width - 1);
    }
    let size = builder.cast(CastOp::Truncate, size, Type::I32);
    let starts = builder.binary_with(BinaryOp::USubSat, size, width - 1);
    builder.cast(CastOp::ZeroExtend, starts, Type::I64)
}

/// The usual case, an array index, as one 32-bit comparison with a limit that rarely changes.
fn index_within(builder: &mut Builder, offset: Value, width: u64, size: Value) -> Option<Value> {
    let sum = Sum::of(builder.function, offset);
    let [term] = sum.terms[..] else { return None };
    let is_modest = (1..1 << 20).contains(&term.factor) && sum.constant.unsigned_abs() < 1 << 20;
    if !is_modest || builder.type_of(term.value).bits() > 32 {
        return None;
    }
    // Whole elements of the constant move into the index where they can make a negative one valid.
    // If that sum wraps it is near 2³¹ or above, and so beyond all but the longest byte arrays.
    let elements = match term.signed || sum.constant < 0 {
        true => sum.constant.div_euclid(term.factor),
        false => 0,
    };
    if elements < 0 && term.signed && term.factor == 1 {
        return None;
    }
    let (factor, rest) = (
        term.factor as u64,
        (sum.constant - elements * term.factor) as u64,
    );
    let index = builder.cast(term.extension(), term.value, Type::I32);
    let index = builder.binary_with(BinaryOp::Add, index, elements as u64);
    let size = builder.cast(CastOp::Truncate, size, Type::I32);
    let room = match factor.checked_sub(rest + width) {
        Some(slack) => builder.binary_with(BinaryOp::Add, size, slack),
        None => builder.binary_with(BinaryOp::USubSat, size, rest + width - factor),
    };
    let limit = builder.binary_with(BinaryOp::UDiv, room, factor);
    Some(builder.compare(IntPredicate::Ult, index, limit))
}
