//! The built-in operations.

use anymetal::Value;
use anymetal::ops::{self, Array, Binary, Unary};

use crate::buffer::am_buffer;
use crate::convert::{decode, required};
use crate::error::{Result, am_status, call, call_with_output, create_if_wanted, refuse};
use crate::reflection::{am_scalar, decode_scalar};
use crate::value::{am_value, am_value_float, am_value_int, am_value_uint};

/// Arithmetic on two operands.
pub type am_binary = u32;
/// a + b.
pub const AM_ADD: am_binary = 1;
/// a - b.
pub const AM_SUBTRACT: am_binary = 2;
/// a * b.
pub const AM_MULTIPLY: am_binary = 3;
/// a / b, for floating-point types.
pub const AM_DIVIDE: am_binary = 4;

/// A function of one operand. All but AM_NEGATE are for floating-point types.
pub type am_unary = u32;
/// -a.
pub const AM_NEGATE: am_unary = 101;
/// The square root.
pub const AM_SQRT: am_unary = 102;
/// The sine.
pub const AM_SIN: am_unary = 103;
/// The cosine.
pub const AM_COS: am_unary = 104;
/// The tangent.
pub const AM_TAN: am_unary = 105;

const BINARY: [(am_binary, Binary); 4] = [
    (AM_ADD, Binary::Add),
    (AM_SUBTRACT, Binary::Subtract),
    (AM_MULTIPLY, Binary::Multiply),
    (AM_DIVIDE, Binary::Divide),
];

const UNARY: [(am_unary, Unary); 5] = [
    (AM_NEGATE, Unary::Negate),
    (AM_SQRT, Unary::Sqrt),
    (AM_SIN, Unary::Sin),
    (AM_COS, Unary::Cos),
    (AM_TAN, Unary::Tan),
];

/// Combines two buffers of one type and shape, or a buffer and a number, element by element.
///
/// Each operation returns when its result is visible. It writes to `out`, which may overlap the
/// operands, or to a new buffer if that is NULL. `result` gets a new handle to either, and may be
/// NULL if `out` is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_ops_binary(
    operation: am_binary,
    a: am_value,
    b: am_value,
    out: Option<&am_buffer>,
    result: Option<&mut *mut am_buffer>,
) -> am_status {
    produce(out, result, |out| {
        let operation = decode(operation, &BINARY, "am_binary")?;
        // SAFETY: the caller passes valid values.
        let (a, b) = unsafe { (a.operand()?, b.operand()?) };
        Ok(ops::binary(operation, a, b, out)?)
    })
}

/// Applies a function to each element.
#[unsafe(no_mangle)]
pub extern "C" fn am_ops_unary(
    operation: am_unary,
    a: Option<&am_buffer>,
    out: Option<&am_buffer>,
    result: Option<&mut *mut am_buffer>,
) -> am_status {
    produce(out, result, |out| {
        let operation = decode(operation, &UNARY, "am_unary")?;
        Ok(ops::unary(operation, array(a, "a")?, out)?)
    })
}

/// Converts each element. On the way to an integer type, a floating-point number is truncated and
/// clamped, and an integer wraps around.
#[unsafe(no_mangle)]
pub extern "C" fn am_ops_cast(
    a: Option<&am_buffer>,
    scalar: am_scalar,
    out: Option<&am_buffer>,
    result: Option<&mut *mut am_buffer>,
) -> am_status {
    produce(out, result, |out| {
        Ok(ops::cast(array(a, "a")?, decode_scalar(scalar)?, out)?)
    })
}

/// The product of matrices and vectors.
#[unsafe(no_mangle)]
pub extern "C" fn am_ops_matmul(
    a: Option<&am_buffer>,
    b: Option<&am_buffer>,
    out: Option<&am_buffer>,
    result: Option<&mut *mut am_buffer>,
) -> am_status {
    produce(out, result, |out| {
        Ok(ops::matmul(array(a, "a")?, array(b, "b")?, out)?)
    })
}

/// Sets every element to `number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_ops_fill(buffer: Option<&am_buffer>, number: am_value) -> am_status {
    call(|| {
        // SAFETY: the caller passes a valid value.
        let number = unsafe { number.plain()? };
        Ok(ops::fill(array(buffer, "buffer")?, number)?)
    })
}

/// Adds up all elements: an AM_VALUE_FLOAT for floating-point types, an AM_VALUE_INT for signed
/// integers, and else an AM_VALUE_UINT.
#[unsafe(no_mangle)]
pub extern "C" fn am_ops_sum(a: Option<&am_buffer>, total: Option<&mut am_value>) -> am_status {
    call_with_output(total, || {
        let a = array(a, "a")?;
        Ok(match ops::sum(a)? {
            Value::Int(total) if a.scalar().is_signed_integer() => am_value_int(total as i64),
            Value::Int(total) => am_value_uint(total as u64),
            Value::Float(total) => am_value_float(total),
            other => unreachable!("a sum is a number, not {other:?}"),
        })
    })
}

fn array<'a>(buffer: Option<&'a am_buffer>, name: &str) -> Result<&'a Array> {
    Ok(&required(buffer, name)?.array)
}

fn produce(
    out: Option<&am_buffer>,
    result: Option<&mut *mut am_buffer>,
    operation: impl FnOnce(Option<&Array>) -> Result<Array>,
) -> am_status {
    let is_lost = out.is_none() && result.is_none();
    create_if_wanted(result, || {
        if is_lost {
            refuse!("out and result are both NULL, so the result would be lost");
        }
        operation(out.map(|out| &out.array)).map(am_buffer::new)
    })
}
