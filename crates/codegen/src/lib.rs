//! Turns kernel IR into CPU code or PTX.

#![forbid(unsafe_code)]

pub mod cpu;
mod error;
mod facts;
mod prepare;
pub mod ptx;
mod variant;

pub use error::Error;
pub use facts::{Facts, Fault};
pub use prepare::Prepared;
pub use variant::{Edges, Variant};
