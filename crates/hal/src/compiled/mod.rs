//! Implements the back-end traits on `anymetal-compiler`, for every back end but `metal`.
//!
//! `cpu` and `cuda` use all of it, and each supplies a [`Loader`]. The interpreter generates no
//! code, so it uses only [`Library`], [`pipeline_info`] and the errors for faults.

mod fault;
mod info;
#[cfg(target_os = "linux")]
mod kernel;
mod library;
#[cfg(target_os = "linux")]
mod variant;

pub(crate) use fault::{StrayWrite, trap_error};
pub(crate) use info::{pipeline_info, usage};
#[cfg(target_os = "linux")]
pub(crate) use kernel::{Kernel, Loader, library};
pub(crate) use library::Library;
pub use library::MAX_INDIRECT_BUFFERS;
