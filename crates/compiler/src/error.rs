//! The ways in which compiling can fail.

use std::io;
use std::path::PathBuf;

use anymetal_process::environment::NotANumber;
use anymetal_reflect::{CompileError, Diagnostic};

/// The result of a stage of compilation.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with the text that the user will read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source was refused.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// The caller asked for something that does not exist or exceeds a limit.
    #[error("{0}")]
    Argument(String),
    /// Clang is absent, failed or was cancelled.
    #[error(transparent)]
    Toolchain(anymetal_toolchain::Error),
    /// An environment variable has a wrong value.
    #[error(transparent)]
    Setting(#[from] NotANumber),
    /// The cache's folder could not be listed or cleared.
    #[error("cannot {action} the cache in {folder}: {source}")]
    Cache {
        /// "read" or "clear".
        action: &'static str,
        /// The cache's folder.
        folder: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A bug of ours.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl From<anymetal_toolchain::Error> for Error {
    fn from(error: anymetal_toolchain::Error) -> Self {
        match error {
            // Running out of time or memory is blamed on the source.
            anymetal_toolchain::Error::Limit(message) => {
                Self::Compile(Diagnostic::error(message, None).into())
            }
            error => Self::Toolchain(error),
        }
    }
}

impl From<anymetal_msl::Error> for Error {
    fn from(error: anymetal_msl::Error) -> Self {
        match error {
            anymetal_msl::Error::Compile(error) => error.into(),
            anymetal_msl::Error::Toolchain(error) => error.into(),
        }
    }
}
