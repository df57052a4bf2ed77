//! Turns kernel IR into CPU code or PTX.
//!
//! | Module | Job |
//! |---|---|
//! | `prepare` | The passes that run once for a kernel, in order |
//! | `lower` | The passes that run for each [`Variant`] on any device, in order |
//! | [`cpu`], [`ptx`] | The back ends, each with the rest of its pipeline in its `mod.rs` |
//! | `passes`, `bounds` | The shared passes. Each says what it **needs** and what it **leaves** |
//! | `analysis` | What passes and back ends can learn about a function |
//!
//! A [`PassManager`] runs every pass under a name, by which `anymetal inspect` and the filetests
//! know it.

#![forbid(unsafe_code)]

mod analysis;
mod bounds;
pub mod cpu;
mod error;
mod facts;
mod lower;
mod optimize;
mod pass_manager;
mod passes;
mod prepare;
pub mod ptx;
mod ssa;
mod variant;

pub use error::Error;
pub use facts::{Facts, Fault};
pub use pass_manager::{Output, PassManager, Step};
pub use passes::standalone_pass;
pub use prepare::Prepared;
pub use variant::{Edges, Variant};

/// A hash of this crate's sources, for the keys of the disk cache.
pub const FINGERPRINT: &str = env!("ANYMETAL_FINGERPRINT");
