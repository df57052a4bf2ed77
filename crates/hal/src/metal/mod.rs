//! Apple's Metal. `native` makes the calls and exists only on macOS; `translate` holds all that
//! can be done, and so tested, without a Mac.

#[cfg(target_os = "macos")]
mod native;
#[cfg(any(target_os = "macos", test))]
mod translate;

#[cfg(target_os = "macos")]
pub(crate) use native::{count, open};
