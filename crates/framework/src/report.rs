//! Telling the user of a program's mistakes. There is nobody to throw an exception to, so a
//! mistake that a Mac would assert on ends the process.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};

use anymetal::internal::environment;

use crate::locks::Locked;
use crate::settings;

/// Why a call cannot go on. The bridge prints it with the selector, and aborts.
pub struct Misuse(pub String);

pub type Result<T = ()> = std::result::Result<T, Misuse>;

impl From<anymetal::Error> for Misuse {
    fn from(error: anymetal::Error) -> Self {
        Self(error.to_string())
    }
}

/// Returns a [`Misuse`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::report::Misuse(format!($($message)*)))
    };
}

/// Under validation, refuses unless a documented rule holds. Otherwise it evaluates nothing.
macro_rules! validate {
    ($holds:expr, $($message:tt)*) => {
        if $crate::settings::is_validating() && !$holds {
            $crate::report::refuse!($($message)*);
        }
    };
}

pub(crate) use {refuse, validate};

/// Writes a line to the standard error, and ignores a failure to do so.
pub fn print(message: impl Display) {
    _ = io::stderr().write_all(format!("anymetal: {message}\n").as_bytes());
}

pub fn fatal(message: impl Display) -> ! {
    print(format_args!("error: {message}"));
    // SAFETY: a null stream asks for all of C's to be flushed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    std::process::abort()
}

/// The value of a C function's work, or the end of the process.
pub fn or_fatal<T>(function: &str, outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|Misuse(message)| fatal(format_args!("{function}: {message}")))
}

/// Prints each different warning once. Under validation, Apple's variable can make it an error.
pub fn warn(message: String) {
    static SHOWN: Locked<BTreeSet<String>> = Locked::new(BTreeSet::new());
    /// Messages with numbers in them could otherwise fill the memory and the screen.
    const MAX_SHOWN: usize = 1000;
    let mode =
        environment::text("MTL_DEBUG_LAYER_WARNING_MODE").filter(|_| settings::is_validating());
    match mode.as_deref() {
        Some("assert") => fatal(message),
        Some("ignore") => {}
        _ => {
            let mut shown = SHOWN.lock();
            if shown.len() < MAX_SHOWN && shown.insert(message.clone()) {
                print(format_args!("warning: {message}"));
            }
        }
    }
}
