//! Narrows arrays of 64-bit numbers to Metal's scalar types.

use std::ffi::c_void;

use anymetal::dynamic::convert_numbers;

use crate::convert::{bytes_mut, items};
use crate::error::{am_status, call, refuse};
use crate::reflection::{AM_DOUBLE, AM_LONG, AM_ULONG, am_scalar, decode_scalar};

/// Converts `count` numbers from `source`, which is AM_DOUBLE, AM_LONG or AM_ULONG, to any of Metal's
/// scalar types at `destination`. The two must not overlap. As with a kernel's arguments, a number
/// that does not fit is refused, and `destination` is then partly written. Since revision 4.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_convert_numbers(
    source_scalar: am_scalar,
    source: *const c_void,
    count: usize,
    destination_scalar: am_scalar,
    destination: *mut c_void,
) -> am_status {
    call(|| {
        let scalar = decode_scalar(destination_scalar)?;
        if ![AM_DOUBLE, AM_LONG, AM_ULONG].contains(&source_scalar) {
            refuse!("source_scalar must be AM_DOUBLE, AM_LONG or AM_ULONG");
        }
        // SAFETY: the caller passes `count` numbers, and each of those types has eight bytes.
        let numbers = unsafe { items(source.cast::<[u8; 8]>(), count, "source")? };
        // No scalar is longer than those, so this cannot overflow.
        let size = count * scalar.size() as usize;
        // SAFETY: the caller passes room for `count` scalars, apart from the source.
        let bytes = unsafe { bytes_mut(destination.cast(), size, "destination")? };
        let numbers = numbers.iter().copied();
        Ok(match source_scalar {
            AM_DOUBLE => convert_numbers(numbers.map(f64::from_ne_bytes), scalar, bytes),
            AM_LONG => convert_numbers(numbers.map(i64::from_ne_bytes), scalar, bytes),
            _ => convert_numbers(numbers.map(u64::from_ne_bytes), scalar, bytes),
        }?)
    })
}
