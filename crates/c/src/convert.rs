//! Checks C's pointers and numbers, and turns them into Rust's.

use std::ffi::{CStr, OsStr, c_char};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;
use std::str::FromStr;
use std::time::Duration;

use crate::error::{Failure, Result, refuse};

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Failure::argument(format!("{name} is NULL")))
}

/// # Safety
///
/// `start` is null, or points to `count` items that stay as they are for `'a`.
pub(crate) unsafe fn items<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_extent(start, count, size_of::<T>(), name)?;
    // SAFETY: the caller's promise, and it is not null.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// # Safety
///
/// `start` is null, or points to `size` bytes that nothing else uses for `'a`.
pub(crate) unsafe fn bytes_mut<'a>(
    start: *mut u8,
    size: usize,
    name: &str,
) -> Result<&'a mut [u8]> {
    if size == 0 {
        return Ok(&mut []);
    }
    check_extent(start, size, 1, name)?;
    // SAFETY: the caller's promise, and it is not null.
    Ok(unsafe { slice::from_raw_parts_mut(start, size) })
}

/// Refuses memory that cannot hold `count` items of `size` bytes.
pub(crate) fn check_extent<T>(
    start: *const T,
    count: usize,
    size: usize,
    name: &str,
) -> Result<()> {
    if start.is_null() && count > 0 {
        refuse!("{name} is NULL");
    }
    if isize::try_from(count.saturating_mul(size)).is_err() {
        refuse!("{name} cannot have {count} items");
    }
    Ok(())
}

/// # Safety
///
/// `start` is null, or points to a C string that stays as it is for `'a`.
unsafe fn string<'a>(start: *const c_char, name: &str) -> Result<&'a [u8]> {
    check_extent(start, 1, 1, name)?;
    // SAFETY: the caller's promise, and it is not null.
    Ok(unsafe { CStr::from_ptr(start) }.to_bytes())
}

/// # Safety
///
/// As for [`string`].
pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller upholds the same contract.
    let bytes = unsafe { string(start, name)? };
    str::from_utf8(bytes).map_err(|error| Failure::argument(format!("{name}: {error}")))
}

/// # Safety
///
/// As for [`string`].
pub(crate) unsafe fn path<'a>(start: *const c_char, name: &str) -> Result<&'a Path> {
    // SAFETY: the caller upholds the same contract.
    let bytes = unsafe { string(start, name)? };
    Ok(Path::new(OsStr::from_bytes(bytes)))
}

/// The value that a C string names.
///
/// # Safety
///
/// As for [`string`].
pub(crate) unsafe fn named<T: FromStr<Err: Display>>(
    start: *const c_char,
    name: &str,
) -> Result<T> {
    // SAFETY: the caller upholds the same contract.
    let parsed = unsafe { text(start, name)? }.parse::<T>();
    parsed.map_err(|error| Failure::argument(error.to_string()))
}

/// The meaning of a constant of the C type `name`.
pub(crate) fn decode<T: Copy>(code: u32, table: &[(u32, T)], name: &str) -> Result<T> {
    match table.iter().find(|(known, _)| *known == code) {
        Some(&(_, meaning)) => Ok(meaning),
        None => refuse!("{code} is not a valid {name}"),
    }
}

/// The constant for `meaning`, which the table has.
pub(crate) fn encode<T: PartialEq>(meaning: T, table: &[(u32, T)]) -> u32 {
    let entry = table.iter().find(|(_, known)| *known == meaning);
    entry.expect("each variant has a constant").0
}

pub(crate) fn timeout(seconds: f64) -> Result<Duration> {
    if seconds.is_nan() || seconds < 0.0 {
        refuse!("a timeout must be at least 0 seconds, not {seconds}");
    }
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
