//! Hooks for the package's own start-up, command line and tests.

use std::path::PathBuf;

use anymetal::internal;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::Device;
use crate::error::without_gil;
use crate::kernel::Kernel;
use crate::options::compile_options;

/// Tells the runtime where the `ziglang` package keeps its program.
#[pyfunction]
pub(crate) fn _set_ziglang(path: PathBuf) {
    internal::set_ziglang(path);
}

/// The reference interpreter.
#[pyfunction]
pub(crate) fn _open_interpreter(py: Python<'_>) -> PyResult<Device> {
    without_gil(py, internal::interpreter).map(Device)
}

/// Each back end that has no usable device, with the reason.
#[pyfunction]
pub(crate) fn _absent_back_ends(py: Python<'_>) -> PyResult<Vec<(&'static str, String)>> {
    without_gil(py, || Ok(internal::absent_backends()))
}

/// The path and version of the compiler that the devices other than metal use.
#[pyfunction]
pub(crate) fn _compiler(py: Python<'_>) -> PyResult<(PathBuf, String)> {
    without_gil(py, internal::compiler)
}

/// A kernel's code as "ir", "asm", or PTX for an architecture such as "sm_90". `lines` adds the
/// source's lines as comments.
#[pyfunction]
#[pyo3(signature = (kernel, form, *, lines=false))]
pub(crate) fn _code(py: Python<'_>, kernel: &Kernel, form: &str, lines: bool) -> PyResult<String> {
    Ok(without_gil(py, || {
        internal::inspect(&kernel.inner, form, lines, &|_| false)
    })?
    .code)
}

/// The name and seconds of each pass on the way to that code, and its output if `shown` names it.
/// `None` shows all.
#[pyfunction]
#[pyo3(signature = (kernel, form, shown, *, lines=false))]
pub(crate) fn _passes(
    py: Python<'_>,
    kernel: &Kernel,
    form: &str,
    shown: Option<Vec<String>>,
    lines: bool,
) -> PyResult<Vec<(&'static str, f64, Option<String>)>> {
    let is_shown =
        |pass: &str| (shown.as_ref()).is_none_or(|shown| shown.iter().any(|name| name == pass));
    let inspection = without_gil(py, || {
        internal::inspect(&kernel.inner, form, lines, &is_shown)
    })?;
    let passes = inspection.passes.into_iter();
    Ok(passes
        .map(|pass| (pass.name, pass.time.as_secs_f64(), pass.output))
        .collect())
}

/// Compiles a file to a unit of a library, and gives it with the compiler's warnings.
#[pyfunction]
pub(crate) fn _compile_unit(
    path: PathBuf,
    keywords: &Bound<'_, PyDict>,
) -> PyResult<(Vec<u8>, Vec<String>)> {
    let options = compile_options(keywords)?;
    let (library, unit) = without_gil(keywords.py(), || {
        internal::compile_unit(&anymetal::Device::open("cpu")?, &path, &options)
    })?;
    let warnings = library.warnings().iter().map(ToString::to_string);
    Ok((unit, warnings.collect()))
}

/// Joins files of units into one library.
#[pyfunction]
pub(crate) fn _link_units(py: Python<'_>, files: Vec<Vec<u8>>) -> PyResult<Vec<u8>> {
    without_gil(py, || internal::link_units(&files))
}

/// Begins a profile, unless one is being recorded.
#[pyfunction]
pub(crate) fn _begin_trace() -> bool {
    internal::trace::begin()
}

/// Ends a profile, and gives each span's category, name, start, length, thread and details as JSON.
#[pyfunction]
pub(crate) fn _end_trace() -> Vec<(&'static str, String, f64, f64, u32, String)> {
    let fields = |span: internal::trace::Span| {
        let (start, length) = (span.start.as_secs_f64(), span.length.as_secs_f64());
        let details = span.details.to_string();
        (
            span.category,
            span.name,
            start,
            length,
            span.thread,
            details,
        )
    };
    internal::trace::end().into_iter().map(fields).collect()
}

/// The folder of the disk cache, if there is one.
#[pyfunction]
pub(crate) fn _cache_folder(py: Python<'_>) -> PyResult<Option<PathBuf>> {
    without_gil(py, internal::cache_folder)
}

/// The disk cache's number of entries, their bytes, and the most bytes that it may hold.
#[pyfunction]
pub(crate) fn _cache_usage(py: Python<'_>) -> PyResult<(usize, u64, u64)> {
    let usage = without_gil(py, internal::cache_usage)?;
    Ok((usage.entries, usage.bytes, usage.capacity))
}

/// Removes every entry of the disk cache.
#[pyfunction]
pub(crate) fn _clear_cache(py: Python<'_>) -> PyResult<()> {
    without_gil(py, internal::clear_cache)
}

/// The bytes copied so far to the device's own memory, and from it.
#[pyfunction]
pub(crate) fn _transfers(py: Python<'_>, device: &Device) -> PyResult<(u64, u64)> {
    let transfers = without_gil(py, || internal::transfers(&device.0))?;
    Ok((transfers.uploaded_bytes, transfers.downloaded_bytes))
}
