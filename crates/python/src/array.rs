//! Reaches the memory of NumPy's arrays, and of other libraries'.

use std::slice;

use anymetal::dynamic::{ElementType, convert_numbers};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::buffer::Buffer;
use crate::convert::python_module;
use crate::dtype::element_type;
use crate::error::without_gil;

/// Another library's array as a NumPy array or a `Buffer`, and whether it may be written.
pub(crate) fn import_array<'py>(
    object: &Bound<'py, PyAny>,
) -> PyResult<Option<(Bound<'py, PyAny>, bool)>> {
    let is_plain = object.is_instance_of::<PyDict>()
        || object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PyUntypedArray>()
        || object.is_instance_of::<Buffer>();
    if is_plain {
        return Ok(None);
    }
    let py = object.py();
    python_module!(py, "_exchange")
        .call_method1(intern!(py, "import_array"), (object,))?
        .extract()
}

/// The address of an array's first element, and whether it may be written.
pub(crate) fn memory_of(array: &Bound<'_, PyUntypedArray>) -> (*mut u8, bool) {
    // SAFETY: `array` keeps the object alive, and this thread is attached.
    let raw = unsafe { &*_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
    (raw.data.cast(), raw.flags & NPY_ARRAY_WRITEABLE != 0)
}

/// The memory of a contiguous array.
pub(crate) fn contiguous_bytes<'a>(array: &'a Bound<'_, PyUntypedArray>) -> &'a [u8] {
    assert!(array.is_c_contiguous());
    match array.len() * array.dtype().itemsize() {
        0 => &[],
        // SAFETY: the array is contiguous and outlives the slice, whose bytes are only copied.
        length => unsafe { slice::from_raw_parts(memory_of(array).0.cast_const(), length) },
    }
}

/// Has `write` fill a contiguous array, without the GIL.
pub(crate) fn write_into(
    array: &Bound<'_, PyUntypedArray>,
    write: impl FnOnce(&mut [u8]) -> anymetal::Result<()> + Send,
) -> PyResult<()> {
    let (length, (start, is_writable)) = (contiguous_bytes(array).len(), memory_of(array));
    if !is_writable {
        return Err(PyValueError::new_err("the destination is read-only"));
    }
    let bytes = match length {
        0 => &mut [],
        // SAFETY: the array has this many writable bytes and outlives the slice, and Python code
        // holds no Rust references to them.
        _ => unsafe { slice::from_raw_parts_mut(start, length) },
    };
    without_gil(array.py(), || write(bytes))
}

/// Converts an array of 64-bit numbers into a new one of a scalar type of Metal's, and refuses any
/// that does not fit.
#[pyfunction]
pub(crate) fn _convert_numbers(
    source: &Bound<'_, PyUntypedArray>,
    destination: &Bound<'_, PyUntypedArray>,
) -> PyResult<()> {
    let wide = (source.dtype().kind(), source.dtype().itemsize());
    let (ElementType::Scalar(scalar), (kind @ (b'f' | b'i' | b'u'), 8)) =
        (element_type(&destination.dtype())?, wide)
    else {
        return Err(PyTypeError::new_err("these dtypes cannot be converted"));
    };
    let numbers = contiguous_bytes(source).as_chunks().0.iter().copied();
    write_into(destination, |bytes| match kind {
        b'f' => convert_numbers(numbers.map(f64::from_ne_bytes), scalar, bytes),
        b'i' => convert_numbers(numbers.map(i64::from_ne_bytes), scalar, bytes),
        _ => convert_numbers(numbers.map(u64::from_ne_bytes), scalar, bytes),
    })
}
