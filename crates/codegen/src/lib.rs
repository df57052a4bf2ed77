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
mod passes;
mod prepare;
pub mod ptx;
mod ssa;
mod variant;

pub use error::Error;
pub use facts::{Facts, Fault};
pub use prepare::Prepared;
pub use variant::{Edges, Variant};

/// A hash of this crate's sources, for the keys of the disk cache.
pub const FINGERPRINT: &str = env!("ANYMETAL_FINGERPRINT");

/// Verifies a function after a stage. A wrong kernel is worse than a slow compile.
fn check(function: &anymetal_ir::Function, stage: &str) -> Result<(), Error> {
    anymetal_ir::verify(function)
        .map_err(|error| Error::Internal(format!("after {stage}, {error}")))
}
