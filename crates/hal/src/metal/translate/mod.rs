//! Turns our inputs into Apple's, and Apple's outputs into ours.

#![forbid(unsafe_code)]

pub mod diagnostics;
pub mod includes;
pub mod optional;
pub mod reflection;
mod scan;
pub mod versions;
