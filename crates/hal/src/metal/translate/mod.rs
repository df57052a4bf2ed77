//! Turns our inputs into Apple's, and Apple's outputs into ours.

#![forbid(unsafe_code)]

pub mod declarations;
pub mod diagnostics;
pub mod includes;
pub mod optional;
pub mod overlap;
pub mod reflection;
mod scan;
mod tokens;
pub mod versions;
