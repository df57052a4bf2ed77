//! Apple's Metal. `native` makes the calls; `translate` holds all that can be done without them.
//!
//! `has_metal` holds on macOS, and with the feature `metal-on-framework`. That is for tests, and
//! builds the same code for anymetal's own `libMetal.so`.

#[cfg(has_metal)]
mod native;
mod translate;

#[cfg(has_metal)]
pub(crate) use native::{count, open};
pub use translate::includes::Expanded;
