//! Turns our inputs into Apple's, and Apple's outputs into ours.

#![forbid(unsafe_code)]

#[cfg(any(has_metal, test))]
pub mod declarations;
#[cfg(any(has_metal, test))]
pub mod diagnostics;
pub mod includes;
#[cfg(any(has_metal, test))]
pub mod optional;
#[cfg(any(has_metal, test))]
pub mod overlap;
#[cfg(any(has_metal, test))]
pub mod reflection;
mod scan;
#[cfg(any(has_metal, test))]
mod tokens;
#[cfg(any(has_metal, test))]
pub mod versions;
