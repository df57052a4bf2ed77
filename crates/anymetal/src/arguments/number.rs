//! Converts numbers to and from Metal's scalar types. Every binding narrows its language's numbers
//! by the rule in this file.

use anymetal_reflect::Scalar;
use half::{bf16, f16};

use super::Value;
use crate::error::refuse;
use crate::{Error, Result};

/// Converts `numbers` to `scalar`, and stores them in `destination`, which has room for exactly
/// these.
///
/// The rule is that of a kernel's arguments. A floating-point type takes the nearest value, but
/// refuses a finite number that would become infinite. An integer type refuses a fraction, and a
/// number outside its range.
///
/// ```
/// use anymetal::dynamic::convert_numbers;
/// use anymetal::reflect::Scalar;
///
/// let mut bytes = [0; 2];
/// convert_numbers([7.0, -1.0], Scalar::Char, &mut bytes)?;
/// assert_eq!(bytes, [7, 0xff]);
/// let error = convert_numbers([1e5], Scalar::Half, &mut bytes).unwrap_err();
/// assert_eq!(error.to_string(), "100000.0 does not fit in half");
/// # Ok::<(), anymetal::Error>(())
/// ```
pub fn convert_numbers(
    numbers: impl IntoIterator<Item: Into<Value>, IntoIter: ExactSizeIterator>,
    scalar: Scalar,
    destination: &mut [u8],
) -> Result<()> {
    let (numbers, size) = (numbers.into_iter(), scalar.size() as usize);
    if numbers.len().checked_mul(size) != Some(destination.len()) {
        refuse!(
            "{} bytes are not {} numbers of type {}",
            destination.len(),
            numbers.len(),
            scalar.name()
        );
    }
    for (number, bytes) in numbers.zip(destination.chunks_exact_mut(size)) {
        let bits = scalar_bits(scalar, &number.into()).map_err(Error::argument)?;
        bytes.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    Ok(())
}

/// The `scalar` at the start of `bytes`.
pub(crate) fn read_number(scalar: Scalar, bytes: &[u8]) -> Value {
    let size = scalar.size() as usize;
    let mut padded = [0; 8];
    padded[..size].copy_from_slice(&bytes[..size]);
    let bits = u64::from_le_bytes(padded);
    match scalar {
        Scalar::Bool => Value::Bool(bits != 0),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        Scalar::Half => f16::from_bits(bits as u16).into(),
        Scalar::BFloat => bf16::from_bits(bits as u16).into(),
        _ if scalar.is_signed_integer() => {
            let unused_bits = 64 - 8 * size;
            ((bits << unused_bits).cast_signed() >> unused_bits).into()
        }
        _ => bits.into(),
    }
}

/// The bits of `value` as a `scalar`, or the reason why it cannot be one.
pub(super) fn scalar_bits(scalar: Scalar, value: &Value) -> std::result::Result<u64, String> {
    let (integer, real) = match *value {
        Value::Bool(truth) => (Some(truth.into()), truth.into()),
        Value::Int(integer) => (Some(integer), integer as f64),
        Value::Float(real) => ((real.fract() == 0.0).then_some(real as i128), real),
        _ => {
            return Err(format!(
                "{} takes a number, not {}",
                scalar.name(),
                value.describe()
            ));
        }
    };
    let finite =
        |bits: u64, is_infinite: bool| (!is_infinite || real.is_infinite()).then_some(bits);
    let bits = match scalar {
        Scalar::Float => finite((real as f32).to_bits().into(), (real as f32).is_infinite()),
        Scalar::Half => {
            let half = f16::from_f32(round_to_odd(real));
            finite(half.to_bits().into(), half.is_infinite())
        }
        Scalar::BFloat => {
            let bfloat = bf16::from_f32(round_to_odd(real));
            finite(bfloat.to_bits().into(), bfloat.is_infinite())
        }
        _ => {
            let width = if scalar == Scalar::Bool {
                1
            } else {
                8 * scalar.size()
            };
            let least = if scalar.is_signed_integer() {
                -(1_i128 << (width - 1))
            } else {
                0
            };
            integer
                .filter(|integer| (least..least + (1 << width)).contains(integer))
                .map(|integer| integer as u64)
        }
    };
    bits.ok_or_else(|| format!("{} does not fit in {}", value.describe(), scalar.name()))
}

/// Narrows to `f32` by rounding an inexact result to the neighbour whose last bit is odd. Rounding
/// that to a shorter type then gives the same result as rounding `real` to it directly.
fn round_to_odd(real: f64) -> f32 {
    let nearest = real as f32;
    if !nearest.is_finite() || f64::from(nearest) == real {
        return nearest;
    }
    let rounded_away_from_zero = f64::from(nearest).abs() > real.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away_from_zero)) | 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_must_fit() {
        let scalar = |scalar, value: Value| scalar_bits(scalar, &value).ok();
        assert_eq!(scalar(Scalar::Char, (-128).into()), Some(-128_i64 as u64));
        assert_eq!(scalar(Scalar::Char, 128.into()), None);
        assert_eq!(scalar(Scalar::UInt, (-1).into()), None);
        assert_eq!(scalar(Scalar::ULong, u64::MAX.into()), Some(u64::MAX));
        assert_eq!(scalar(Scalar::Int, 2.0.into()), Some(2));
        assert_eq!(scalar(Scalar::Bool, 2.into()), None);
        for real in [2.5, f64::NAN, f64::INFINITY, 1e300] {
            assert_eq!(scalar(Scalar::Long, real.into()), None);
        }
        assert_eq!(scalar(Scalar::Float, 1e39.into()), None);
        assert_eq!(scalar(Scalar::Half, 65520.into()), None);
        assert_eq!(scalar(Scalar::Half, f64::NEG_INFINITY.into()), Some(0xfc00));
    }

    #[test]
    fn short_floats_are_rounded_once() {
        let just_above_a_tie = |ulp: f64| Value::Float(1.0 + ulp / 2.0 + 1e-12);
        assert_eq!(
            scalar_bits(Scalar::Half, &just_above_a_tie(1.0 / 1024.0)),
            Ok(0x3c01)
        );
        assert_eq!(
            scalar_bits(Scalar::BFloat, &just_above_a_tie(1.0 / 128.0)),
            Ok(0x3f81)
        );
    }

    #[test]
    fn a_converted_number_reads_back() {
        let cases: [(Scalar, Value); 7] = [
            (Scalar::Bool, true.into()),
            (Scalar::Char, (-128).into()),
            (Scalar::UShort, 65535.into()),
            (Scalar::Long, i64::MIN.into()),
            (Scalar::ULong, u64::MAX.into()),
            (Scalar::Half, (-0.5).into()),
            (Scalar::BFloat, 256.0.into()),
        ];
        for (scalar, number) in cases {
            let mut bytes = vec![0; scalar.size() as usize];
            convert_numbers([number.clone()], scalar, &mut bytes).unwrap();
            assert_eq!(read_number(scalar, &bytes), number);
        }
        assert!(convert_numbers([1, 2], Scalar::Int, &mut [0; 4]).is_err());
    }
}
