//! The compiler driver: Metal source or a `.metallib` in, cached code for a target out.
//!
//! It runs the front end and the code generators in turn, and knows no back end, dispatch or
//! buffer.
//!
//! | Stage | Result | Cached on disk |
//! |---|---|---|
//! | [`Library::compile`] or [`Library::load`] | The front end's translation unit | Yes |
//! | [`Library::function`] | One kernel of it, with values for its constants | No |
//! | [`Kernel::new`] | That kernel's parameters and the facts about its code | Yes |
//! | [`Kernel::code`] | The code of one variant for a [`Target`] | Yes |
//!
//! An interpreter stops after the second stage, and runs [`Function::ir`].
//!
//! Each cache key covers all that its entry depends on, and when every entry is present clang never
//! starts. No lock is held while compiling, so a `fork` never leaves one taken; threads that race
//! do the work twice.

#![forbid(unsafe_code)]

mod cache;
mod error;
mod function;
mod inspect;
mod kernel;
mod library;
mod source_file;
mod source_lines;
mod target;
mod toolchain;

pub use anymetal_msl::air::Contents as Metallib;
pub use cache::{CacheUsage, DiskCache};
pub use error::{Error, Result};
pub use function::Function;
pub use inspect::{Inspection, PassReport};
pub use kernel::Kernel;
pub use library::Library;
pub use source_file::SourceFile;
pub use target::Target;
pub use toolchain::{set_ziglang, toolchain};
