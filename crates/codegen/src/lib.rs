//! Turns kernel IR into CPU code or PTX.

#![forbid(unsafe_code)]

mod analysis;
mod bounds;
pub mod cpu;
mod error;
mod facts;
mod layout;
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
