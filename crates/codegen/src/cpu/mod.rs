//! Code generation for CPUs.

mod abi;
mod target;

use anymetal_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

pub use abi::{ENTRY_SYMBOL, Entry, Launch, SCRATCH_ALIGN, Span, THREADGROUP_BYTES};
pub use target::{Isa, Target};

use crate::{Error, Prepared, Variant};

/// A kernel as native code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// A shared object that defines [`ENTRY_SYMBOL`] and needs nothing.
    pub shared_object: Vec<u8>,
    /// The scratch memory that each concurrent call needs.
    pub scratch_bytes: u64,
    /// A rough count of the instructions that one threadgroup takes; `None` if it has loops.
    pub group_cost: Option<u64>,
}

/// Generates native code for one variant of a kernel.
pub fn generate(_: &Prepared, _: &Variant, _: &Target, _: &Toolchain) -> Result<Code, Error> {
    Err(Error::Internal("CPU code generation is unfinished".into()))
}
