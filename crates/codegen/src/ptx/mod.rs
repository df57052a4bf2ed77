//! Code generation for NVIDIA GPUs.

#[allow(dead_code)]
mod abi;
#[allow(dead_code)]
mod target;

use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Launch, MAX_PARAMETER_BYTES, Parameters, SLOT_ALIGN, Slot};
pub use target::Target;

use crate::{Error, Prepared, Variant};

/// A kernel as PTX.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// A module that defines [`ENTRY_SYMBOL`].
    pub ptx: String,
    /// The layout of its parameter block.
    pub parameters: Parameters,
}

/// Generates PTX for one variant of a kernel.
pub fn generate(_: &Prepared, _: &Variant, _: Target, _: &Toolchain) -> Result<Code, Error> {
    Err(Error::Internal("PTX generation is unfinished".into()))
}
