//! The ways in which anything can fail.

use std::sync::Arc;

use anymetal_process::exit::Exiting;
use anymetal_reflect::{CompileError, Diagnostic, Fault};

/// The result of a back end's operation.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with the text that the user will read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The source was refused.
    #[error("{0}")]
    Compile(Arc<CompileError>),
    /// The caller asked for something that cannot be done.
    #[error("{0}")]
    Argument(String),
    /// Work failed or was stopped while running.
    #[error("{0}")]
    Kernel(String),
    /// A kernel's code did these things wrong.
    #[error("{0}")]
    Faults(String, Arc<[Fault]>),
    /// The device, its driver or its compiler is absent or failed.
    #[error("{0}")]
    Device(String),
}

impl Error {
    /// Source is refused as a whole, because it exceeds a limit.
    pub fn over_limit(message: String) -> Self {
        CompileError::from(Diagnostic::error(message, None)).into()
    }

    /// An allocation of `length` bytes failed.
    pub fn out_of_memory(length: usize) -> Self {
        Self::Device(format!("out of memory: cannot allocate {length} bytes"))
    }
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        Self::Compile(Arc::new(error))
    }
}

impl From<anymetal_compiler::Error> for Error {
    fn from(error: anymetal_compiler::Error) -> Self {
        match error {
            anymetal_compiler::Error::Compile(error) => error.into(),
            anymetal_compiler::Error::Argument(message) => Self::Argument(message),
            error => Self::Device(error.to_string()),
        }
    }
}

impl From<Exiting> for Error {
    fn from(error: Exiting) -> Self {
        Self::Device(error.to_string())
    }
}
