//! Reads one argument of a launch.

use std::sync::Arc;

use anymetal::dynamic::{ElementType, HostArray};
use anymetal::{Argument, internal};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::{ffi, intern};

use crate::array::{import_array, memory_of};
use crate::buffer::Buffer;
use crate::convert::{python_module, unsigned};
use crate::dtype::element_type;
use crate::error::{ArgumentError, OrRaise, without_gil};
use crate::sampler::Sampler;
use crate::texture::Texture;
use crate::value::{numpy_number, plain_number, value};

/// The argument for a `threadgroup` pointer: this many bytes for each threadgroup.
#[pyclass(frozen, name = "threadgroup", module = "anymetal")]
pub(crate) struct Threadgroup {
    /// The size in bytes.
    #[pyo3(get)]
    nbytes: usize,
}

#[pymethods]
impl Threadgroup {
    #[new]
    fn new(nbytes: &Bound<'_, PyAny>) -> PyResult<Self> {
        let nbytes = unsigned(nbytes, "nbytes")?;
        Ok(Self { nbytes })
    }

    fn __getnewargs__(&self) -> (usize,) {
        (self.nbytes,)
    }

    fn __repr__(&self) -> String {
        format!("anymetal.threadgroup({})", self.nbytes)
    }
}

/// An unusable object becomes an argument too, so that the launch can name its parameter.
pub(crate) fn argument(object: &Bound<'_, PyAny>) -> PyResult<Argument<'static>> {
    let py = object.py();
    match usable_argument(object) {
        Err(error) if error.is_instance_of::<ArgumentError>(py) => {
            Ok(Argument::refused(error.value(py).to_string()))
        }
        result => result,
    }
}

fn usable_argument(object: &Bound<'_, PyAny>) -> PyResult<Argument<'static>> {
    if let Ok(buffer) = object.cast_exact::<Buffer>() {
        return Ok(buffer.get().argument());
    }
    if let Ok(array) = object.cast::<PyUntypedArray>() {
        return host_array(array);
    }
    if let Some(number) = plain_number(object)? {
        return Ok(number.into());
    }
    if let Ok(memory) = object.cast_exact::<Threadgroup>() {
        return Ok(Argument::threadgroup(memory.get().nbytes));
    }
    if let Ok(texture) = object.cast_exact::<Texture>() {
        return Ok((&texture.get().inner).into());
    }
    if let Ok(sampler) = object.cast_exact::<Sampler>() {
        return Ok((&sampler.get().0).into());
    }
    if let Some(number) = numpy_number(object)? {
        return Ok(number.into());
    }
    if let Some((array, is_writable)) = import_array(object)? {
        let argument = usable_argument(&array)?;
        return Ok(if is_writable {
            argument
        } else {
            argument.read_only()
        });
    }
    // SAFETY: the object is alive and this thread is attached.
    if unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0 {
        let py = object.py();
        let array = python_module!(py, "_arrays").call_method1(intern!(py, "view"), (object,))?;
        return host_array(array.cast()?);
    }
    Ok(value(object)?.into())
}

/// Waits for the committed work that writes any of an array's memory.
#[pyfunction]
pub(crate) fn _wait_for_writers(array: &Bound<'_, PyUntypedArray>) -> PyResult<()> {
    let (py, size) = (array.py(), array.dtype().itemsize());
    let (start, element) = (memory_of(array).0, ElementType::Unchecked { size });
    // SAFETY: NumPy describes its own memory, and the array outlives the description.
    let host = unsafe { HostArray::new(start, element, array.shape(), array.strides()) };
    let host = host.or_raise(py)?;
    without_gil(py, || internal::wait_for_writers(&host))
}

fn host_array(array: &Bound<'_, PyUntypedArray>) -> PyResult<Argument<'static>> {
    let element = element_type(&array.dtype())?;
    let (start, is_writable) = memory_of(array);
    // SAFETY: NumPy describes its own memory, which it neither frees nor moves while the array has
    // another owner. Python code holds no Rust references.
    let host = unsafe { HostArray::new(start, element, array.shape(), array.strides()) };
    let host = host.or_raise(array.py())?;
    let host = host.owned_by(Arc::new(array.clone().unbind()));
    if !is_writable {
        return Ok(host.into());
    }
    // SAFETY: NumPy allows writes, and any bytes will do, since the dtype holds no objects.
    Ok(unsafe { host.writable() }.into())
}
