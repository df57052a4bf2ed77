//! The meaning of Metal's options for resources and for the compiler.

use crate::error::refuse;
use crate::{MathMode, Result, Storage};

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
