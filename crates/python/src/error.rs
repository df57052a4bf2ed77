//! Turns the crate's errors, and its panics, into Python exceptions.

use std::any::Any;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};

use anymetal::ErrorKind;
use anymetal::reflect::{Diagnostic, Fault};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::convert::python_module;
use crate::exit::protect_thread;
use crate::signals::take_raised;

pyo3::import_exception!(anymetal._errors, ArgumentError);
pyo3::import_exception!(anymetal._errors, CompileError);
pyo3::import_exception!(anymetal._errors, DeviceError);
pyo3::import_exception!(anymetal._errors, KernelError);
pyo3::import_exception!(anymetal._errors, UnknownKernelError);

/// Returns an `ArgumentError` with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::ArgumentError::new_err(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// Calls into the crate with the GIL released: for anything that may compile, copy or wait.
pub(crate) fn without_gil<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> anymetal::Result<T> + Send,
) -> PyResult<T> {
    protect_thread();
    match py.detach(|| panic::catch_unwind(AssertUnwindSafe(work))) {
        Ok(result) => take_raised().map_or_else(|| result.or_raise(py), Err),
        Err(payload) => Err(from_panic(&*payload)),
    }
}

/// Converts the error of a call that was made with the GIL held.
pub(crate) trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T, E: Into<anymetal::Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error.into()).unwrap_or_else(|failure| failure))
    }
}

/// Raises what a function of Python's C interface has set, unless it returned zero.
pub(crate) fn check_status(py: Python<'_>, status: c_int) -> PyResult<()> {
    match status {
        0 => Ok(()),
        _ => Err(PyErr::fetch(py)),
    }
}

/// The error that Python itself gives for a keyword that a function lacks.
pub(crate) fn unknown_keyword(name: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("got an unexpected keyword argument {name:?}"))
}

#[cold]
fn exception(py: Python<'_>, error: &anymetal::Error) -> PyResult<PyErr> {
    if let Some(raised) = take_raised() {
        return Ok(raised);
    }
    let message = error.to_string();
    Ok(match error.kind() {
        ErrorKind::Compile => {
            let diagnostics = error.diagnostics().iter();
            let diagnostics: PyResult<Vec<_>> = diagnostics.map(|one| record(py, one)).collect();
            CompileError::new_err((message, diagnostics?))
        }
        ErrorKind::Argument => ArgumentError::new_err(message),
        ErrorKind::Kernel => {
            let faults: PyResult<Vec<_>> = error.faults().iter().map(|it| fault(py, it)).collect();
            KernelError::new_err((message, faults?))
        }
        _ => DeviceError::new_err(message),
    })
}

fn fault(py: Python<'_>, fault: &Fault) -> PyResult<Py<PyAny>> {
    let location = fault.error.location.as_ref();
    let notes = fault.notes.iter().map(|note| record(py, note));
    let fields = (
        location.map(|location| &location.file),
        location.map(|location| location.line),
        location.map(|location| location.column),
        fault.check,
        &fault.error.message,
        notes.collect::<PyResult<Vec<_>>>()?,
    );
    Ok(python_module!(py, "_records")
        .call_method1("Fault", fields)?
        .unbind())
}

pub(crate) fn record(py: Python<'_>, diagnostic: &Diagnostic) -> PyResult<Py<PyAny>> {
    let location = diagnostic.location.as_ref();
    let fields = (
        location.map(|location| &location.file),
        location.map(|location| location.line),
        location.map(|location| location.column),
        diagnostic.severity.name(),
        &diagnostic.message,
    );
    let record = python_module!(py, "_records").call_method1("Diagnostic", fields)?;
    Ok(record.unbind())
}

#[cold]
fn from_panic(payload: &(dyn Any + Send)) -> PyErr {
    let message = anymetal::internal::panic_message(payload);
    DeviceError::new_err(format!("a bug in anymetal stopped this call: {message}"))
}
