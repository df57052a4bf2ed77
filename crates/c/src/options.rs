//! The choices made when compiling.

use std::ffi::c_char;

use anymetal::{Bounds, CompileOptions, MathMode};

use crate::convert::{self, decode, required, text};
use crate::error::{Result, am_status, call, create, release};

/// How to compile a library. While one thread changes it, no other may use it.
pub struct am_options(pub(crate) CompileOptions);

/// Which floating-point shortcuts are allowed.
pub type am_math = u32;
/// Reassociation and approximate functions. The default.
pub const AM_MATH_FAST: am_math = 0;
/// The same, with NaN and infinity respected on every device.
pub const AM_MATH_RELAXED: am_math = 1;
/// IEEE arithmetic and precise functions.
pub const AM_MATH_SAFE: am_math = 2;

/// What follows an access out of bounds. The metal device checks nothing.
pub type am_bounds = u32;
/// A read gives zero; a write is dropped, and the launch fails. The default.
pub const AM_BOUNDS_RAISE: am_bounds = 0;
/// A read gives zero; a write is dropped.
pub const AM_BOUNDS_IGNORE: am_bounds = 1;
/// Undefined behaviour.
pub const AM_BOUNDS_UNCHECKED: am_bounds = 2;

const MATH: [(am_math, MathMode); 3] = [
    (AM_MATH_FAST, MathMode::Fast),
    (AM_MATH_RELAXED, MathMode::Relaxed),
    (AM_MATH_SAFE, MathMode::Safe),
];

const BOUNDS: [(am_bounds, Option<Bounds>); 3] = [
    (AM_BOUNDS_RAISE, Some(Bounds::Raise)),
    (AM_BOUNDS_IGNORE, Some(Bounds::Ignore)),
    (AM_BOUNDS_UNCHECKED, None),
];

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn am_options_create(options: Option<&mut *mut am_options>) -> am_status {
    create(options, || Ok(am_options(CompileOptions::new())))
}

/// Defines a preprocessor macro.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_options_define(
    options: Option<&mut am_options>,
    name: *const c_char,
    value: *const c_char,
) -> am_status {
    change(options, |options| {
        // SAFETY: the caller passes C strings.
        Ok(unsafe { options.define(text(name, "name")?, text(value, "value")?) })
    })
}

/// Adds a folder in which to look for included files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_options_include_dir(
    options: Option<&mut am_options>,
    path: *const c_char,
) -> am_status {
    change(options, |options| {
        // SAFETY: the caller passes a C string.
        Ok(options.include_dir(unsafe { convert::path(path, "path")? }))
    })
}

/// Chooses the math mode.
#[unsafe(no_mangle)]
pub extern "C" fn am_options_set_math(
    options: Option<&mut am_options>,
    math: am_math,
) -> am_status {
    change(options, |options| {
        Ok(options.math(decode(math, &MATH, "am_math")?))
    })
}

/// Chooses what follows an access out of bounds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_options_set_bounds(
    options: Option<&mut am_options>,
    bounds: am_bounds,
) -> am_status {
    change(options, |options| {
        Ok(match decode(bounds, &BOUNDS, "am_bounds")? {
            Some(bounds) => options.bounds(bounds),
            // SAFETY: the caller chose this, and answers for its kernels.
            None => unsafe { options.unchecked_bounds() },
        })
    })
}

/// Chooses the version of the Metal Shading Language, such as "3.1".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_options_set_language_version(
    options: Option<&mut am_options>,
    version: *const c_char,
) -> am_status {
    change(options, |options| {
        // SAFETY: the caller passes a C string.
        Ok(options.language_version(unsafe { text(version, "version")? }.parse()?))
    })
}

/// Chooses whether source that Apple's compiler would refuse is an error, instead of a warning.
#[unsafe(no_mangle)]
pub extern "C" fn am_options_set_strict(
    options: Option<&mut am_options>,
    strict: bool,
) -> am_status {
    change(options, |options| Ok(options.strict(strict)))
}

/// Releases options.
#[unsafe(no_mangle)]
pub extern "C" fn am_options_release(options: Option<Box<am_options>>) {
    release(options);
}

/// A failure leaves the options as they were.
fn change(
    options: Option<&mut am_options>,
    edit: impl FnOnce(CompileOptions) -> Result<CompileOptions>,
) -> am_status {
    call(|| {
        let am_options(options) = required(options, "options")?;
        *options = edit(options.clone())?;
        Ok(())
    })
}
