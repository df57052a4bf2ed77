//! The buffer protocol for classes written in Python, which cannot have it before Python 3.12.

use std::ffi::c_int;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::error::check_status;

/// A base class whose instances export the memory of what their `_memory()` returns.
#[pyclass(frozen, subclass, name = "_Exporter", module = "anymetal._native")]
pub(crate) struct Exporter;

#[pymethods]
impl Exporter {
    #[new]
    #[pyo3(signature = (*_arguments, **_keywords))]
    fn new(_arguments: &Bound<'_, PyTuple>, _keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let memory = this.call_method0("_memory")?;
        // SAFETY: Python passes a view to fill. `memory` becomes its exporter, and releases it.
        check_status(this.py(), unsafe {
            ffi::PyObject_GetBuffer(memory.as_ptr(), view, flags)
        })
    }

    /// Never called. Without it, `numpy.frombuffer` would let go of the view at once.
    unsafe fn __releasebuffer__(&self, _view: *mut ffi::Py_buffer) {}
}
