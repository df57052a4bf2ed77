//! The one error type.

use std::any::Any;
use std::fmt;

use anymetal_hal as hal;
use anymetal_reflect::{Diagnostic, Fault, OptionError};

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why something failed. The device stays usable afterwards.
#[derive(Clone)]
pub struct Error(Box<hal::Error>);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source was refused; see [`Error::diagnostics`].
    Compile,
    /// An argument was wrong, or an object was used in the wrong state.
    Argument,
    /// A kernel went wrong while running; see [`Error::faults`].
    Kernel,
    /// The device, its driver or its compiler is absent or failed.
    Device,
}

impl Error {
    /// Which kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            hal::Error::Compile(_) => ErrorKind::Compile,
            hal::Error::Argument(_) => ErrorKind::Argument,
            hal::Error::Kernel(_) | hal::Error::Faults(..) => ErrorKind::Kernel,
            hal::Error::Device(_) => ErrorKind::Device,
        }
    }

    /// The compiler's messages; empty unless the kind is [`ErrorKind::Compile`].
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match &*self.0 {
            hal::Error::Compile(error) => &error.diagnostics,
            _ => &[],
        }
    }

    /// What a kernel's code did wrong; empty unless the kind is [`ErrorKind::Kernel`]. Only the
    /// `check` device gives their lines.
    pub fn faults(&self) -> &[Fault] {
        match &*self.0 {
            hal::Error::Faults(_, faults) => faults,
            _ => &[],
        }
    }

    pub(crate) fn into_hal(self) -> hal::Error {
        *self.0
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        hal::Error::Argument(message.into()).into()
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        hal::Error::Device(message.into()).into()
    }
}

/// Returns an [`ErrorKind::Argument`] error with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::argument(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// The message of a panic that was caught.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}

#[doc(hidden)]
impl From<hal::Error> for Error {
    fn from(error: hal::Error) -> Self {
        Self(Box::new(error))
    }
}

#[doc(hidden)]
impl From<anymetal_compiler::Error> for Error {
    fn from(error: anymetal_compiler::Error) -> Self {
        hal::Error::from(error).into()
    }
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        Self::argument(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Prints the text as it is, so that a compiler's report stays readable when `main` returns it.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} error: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
