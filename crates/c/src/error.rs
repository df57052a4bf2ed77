//! Status codes, each thread's last error, and the boundary that no panic crosses.

use std::cell::RefCell;
use std::ffi::c_char;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use anymetal::ErrorKind;
use anymetal::reflect::{Diagnostic, Severity};

use crate::arena::{Arena, WithArena};
use crate::convert::required;

/// The outcome of a call. Take a number that you do not know for a failure.
pub type am_status = u32;
/// Success.
pub const AM_OK: am_status = 0;
/// The source was refused.
pub const AM_ERROR_COMPILE: am_status = 1;
/// An argument was wrong, or a handle was used out of turn.
pub const AM_ERROR_ARGUMENT: am_status = 2;
/// A kernel went wrong while running.
pub const AM_ERROR_KERNEL: am_status = 3;
/// The device, its driver or its compiler is absent or failed.
pub const AM_ERROR_DEVICE: am_status = 4;
/// A bug in anymetal stopped the call.
pub const AM_ERROR_INTERNAL: am_status = 5;

/// How much a diagnostic matters.
pub type am_severity = u32;
/// The code cannot be compiled.
pub const AM_SEVERITY_ERROR: am_severity = 0;
/// The code is probably wrong.
pub const AM_SEVERITY_WARNING: am_severity = 1;
/// More about the diagnostic before.
pub const AM_SEVERITY_NOTE: am_severity = 2;

/// One message from the compiler.
#[repr(C)]
pub struct am_diagnostic {
    severity: am_severity,
    message: *const c_char,
    /// NULL if it concerns no place in the source.
    file: *const c_char,
    /// Counted from 1, as is the column.
    line: u32,
    column: u32,
}

/// Why a call failed.
#[repr(C)]
pub struct am_error {
    status: am_status,
    message: *const c_char,
    diagnostic_count: usize,
    diagnostics: *const *const am_diagnostic,
}

pub(crate) struct Failure {
    status: am_status,
    message: String,
    diagnostics: Vec<Diagnostic>,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Returns an `AM_ERROR_ARGUMENT` failure with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Failure::argument(format!($($message)*)))
    };
}
pub(crate) use refuse;

thread_local! {
    static LAST: RefCell<Option<WithArena<am_error>>> = const { RefCell::new(None) };
}

/// This thread's latest failure, valid until its next. It is never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn am_last_error() -> *const am_error {
    const NONE: &am_error = &am_error {
        status: AM_OK,
        message: c"no error is recorded on this thread".as_ptr(),
        diagnostic_count: 0,
        diagnostics: ptr::null(),
    };
    let last = LAST.try_with(|last| last.borrow().as_ref().map(|error| error.pointer));
    last.ok().flatten().unwrap_or(NONE)
}

/// Runs the body of a function, and records its failure or its panic.
pub(crate) fn call(body: impl FnOnce() -> Result<()>) -> am_status {
    let failure = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return AM_OK,
        Ok(Err(failure)) => failure,
        Err(payload) => {
            let text = anymetal::internal::panic_message(&*payload);
            let message = format!("a bug in anymetal stopped this call: {text}");
            Failure::new(AM_ERROR_INTERNAL, message)
        }
    };
    // The slot is gone only while the thread ends.
    let _ = LAST.try_with(|last| last.replace(Some(failure.describe_for_c())));
    failure.status
}

/// As [`call`], for a body whose result goes to `out`.
pub(crate) fn call_with_output<T>(
    out: Option<&mut T>,
    body: impl FnOnce() -> Result<T>,
) -> am_status {
    call(|| {
        let out = required(out, "the pointer for the result")?;
        *out = body()?;
        Ok(())
    })
}

/// As [`call`], for a body that makes a handle.
pub(crate) fn create<T>(
    mut out: Option<&mut *mut T>,
    body: impl FnOnce() -> Result<T>,
) -> am_status {
    if let Some(out) = &mut out {
        **out = ptr::null_mut();
    }
    call_with_output(out, || Ok(Box::into_raw(Box::new(body()?))))
}

/// As [`create`], for a handle that the caller need not take.
pub(crate) fn create_if_wanted<T>(
    out: Option<&mut *mut T>,
    body: impl FnOnce() -> Result<T>,
) -> am_status {
    match out {
        Some(_) => create(out, body),
        None => call(|| body().map(drop)),
    }
}

pub(crate) fn release<T>(handle: Option<Box<T>>) {
    call(|| {
        drop(handle);
        Ok(())
    });
}

impl Failure {
    fn new(status: am_status, message: String) -> Self {
        Self {
            status,
            message,
            diagnostics: Vec::new(),
        }
    }

    pub(crate) fn argument(message: String) -> Self {
        Self::new(AM_ERROR_ARGUMENT, message)
    }

    pub(crate) fn describe_for_c(&self) -> WithArena<am_error> {
        WithArena::new(|arena| am_error {
            status: self.status,
            message: arena.text(&self.message),
            diagnostic_count: self.diagnostics.len(),
            diagnostics: arena.list(&self.diagnostics, describe),
        })
    }
}

impl<E: Into<anymetal::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: anymetal::Error = error.into();
        Self {
            status: match error.kind() {
                ErrorKind::Compile => AM_ERROR_COMPILE,
                ErrorKind::Argument => AM_ERROR_ARGUMENT,
                ErrorKind::Kernel => AM_ERROR_KERNEL,
                _ => AM_ERROR_DEVICE,
            },
            message: error.to_string(),
            diagnostics: error.diagnostics().to_vec(),
        }
    }
}

pub(crate) fn describe(arena: &mut Arena, diagnostic: &Diagnostic) -> *const am_diagnostic {
    let location = diagnostic.location.as_ref();
    let description = am_diagnostic {
        severity: match diagnostic.severity {
            Severity::Error => AM_SEVERITY_ERROR,
            Severity::Warning => AM_SEVERITY_WARNING,
            _ => AM_SEVERITY_NOTE,
        },
        message: arena.text(&diagnostic.message),
        file: location.map_or(ptr::null(), |location| arena.text(&location.file)),
        line: location.map_or(0, |location| location.line),
        column: location.map_or(0, |location| location.column),
    };
    arena.one(description)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(call(|| panic!("at {}", 7)), AM_ERROR_INTERNAL);
        // SAFETY: the error is never null, and lives until this thread's next failure.
        let message = unsafe { CStr::from_ptr((*am_last_error()).message) };
        assert!(message.to_string_lossy().ends_with("at 7"));
    }
}
