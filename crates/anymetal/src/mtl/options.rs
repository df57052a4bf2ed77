//! The meaning of Metal's options for resources and for the compiler.

use anymetal_hal as hal;

use crate::error::refuse;
use crate::{CompileOptions, MathMode, Result, Storage};

/// The default options, except that a write out of bounds is only warned of, on the standard error.
/// Apple's hardware lets such writes pass, so programs have them.
pub fn compile_options() -> CompileOptions {
    CompileOptions {
        bounds: hal::Bounds::Warn,
        ..CompileOptions::new()
    }
}

/// The storage mode in a set of `MTLResourceOptions`. Its other bits change nothing here.
pub fn storage(resource_options: u64) -> Result<Storage> {
    const SHIFT: u32 = 4;
    Ok(match (resource_options >> SHIFT) & 0xF {
        0 => Storage::Shared,
        1 => Storage::Managed,
        2 => Storage::Private,
        _ => refuse!("the options {resource_options:#x} name no storage mode that anymetal has"),
    })
}

/// The math mode for an `MTLMathMode` and an `MTLMathFloatingPointFunctions`.
///
/// Metal chooses the two separately. Here only safe math has the precise functions, so asking for
/// those selects it.
pub fn math_mode(mode: u64, functions: u64) -> MathMode {
    const SAFE: u64 = 0;
    const RELAXED: u64 = 1;
    const PRECISE_FUNCTIONS: u64 = 1;
    match (mode, functions) {
        (SAFE, _) | (_, PRECISE_FUNCTIONS) => MathMode::Safe,
        (RELAXED, _) => MathMode::Relaxed,
        _ => MathMode::Fast,
    }
}
