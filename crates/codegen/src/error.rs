//! Why code could not be generated.

use anymetal_ir::Unsupported;

/// Why code could not be generated.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kernel uses something that we cannot compile rightly.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// Clang or its linker could not be run, or refused what we gave it.
    #[error(transparent)]
    Toolchain(#[from] anymetal_toolchain::Error),
    /// A fault of ours.
    #[error("internal compiler error: {0}")]
    Internal(String),
}
