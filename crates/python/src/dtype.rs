//! Translates between NumPy's dtypes and Metal's types.

use std::collections::HashSet;
use std::sync::Arc;

use anymetal::dynamic::{ElementType, Record, RecordField};
use anymetal::reflect::{DataType, Field, Scalar, Shape};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::python_module;
use crate::error::refuse;

type Dtype<'py> = Bound<'py, PyArrayDescr>;

/// The dtype that an object stands for, which may be the name "bfloat16".
pub(crate) fn named_dtype<'py>(name: &Bound<'py, PyAny>) -> PyResult<Dtype<'py>> {
    let dtype = python_module!(name.py(), "_arrays").call_method1("dtype_named", (name,))?;
    Ok(dtype.cast_into()?)
}

/// What an array of `dtype` holds.
pub(crate) fn element_type(dtype: &Dtype<'_>) -> PyResult<ElementType> {
    if let Some(scalar) = built_in_scalar(dtype) {
        return Ok(ElementType::Scalar(scalar));
    }
    if dtype.has_object() {
        refuse!("an array of Python objects cannot be given to a device");
    }
    let size = dtype.itemsize();
    if let Some(names) = dtype.names() {
        let fields = names.into_iter().map(|name| record_field(dtype, name));
        let fields = fields.collect::<PyResult<_>>()?;
        return Ok(ElementType::Record(Arc::new(Record { size, fields })));
    }
    Ok(if dtype.char() == b'V' {
        ElementType::Unchecked { size }
    } else if dtype.typeobj().name()? == "bfloat16" && dtype.is_native_byteorder() != Some(false) {
        ElementType::Scalar(Scalar::BFloat)
    } else {
        let name = dtype.to_string().into();
        ElementType::Other { name, size }
    })
}

fn built_in_scalar(dtype: &Dtype<'_>) -> Option<Scalar> {
    // Other packages number their dtypes from here, and choose kinds freely.
    const FIRST_USER_TYPE: i32 = 256;
    if dtype.num() >= FIRST_USER_TYPE || dtype.is_native_byteorder() == Some(false) {
        return None;
    }
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => Scalar::Bool,
        (b'i', 1) => Scalar::Char,
        (b'u', 1) => Scalar::UChar,
        (b'i', 2) => Scalar::Short,
        (b'u', 2) => Scalar::UShort,
        (b'i', 4) => Scalar::Int,
        (b'u', 4) => Scalar::UInt,
        (b'i', 8) => Scalar::Long,
        (b'u', 8) => Scalar::ULong,
        (b'f', 2) => Scalar::Half,
        (b'f', 4) => Scalar::Float,
        _ => return None,
    })
}

fn record_field(record: &Dtype<'_>, name: String) -> PyResult<RecordField> {
    let (mut dtype, offset) = record.get_field(&name)?;
    let mut count = 1;
    while dtype.has_subarray() {
        count *= dtype.shape().iter().product::<usize>();
        dtype = dtype.base();
    }
    Ok(RecordField {
        name,
        offset,
        element: element_type(&dtype)?,
        count,
    })
}

/// Whether this is, or holds, a record with unused bytes after its last field.
pub(crate) fn ends_in_padding(element: &ElementType) -> bool {
    let ElementType::Record(record) = element else {
        return false;
    };
    let end = |field: &RecordField| field.offset + field.count * field.element.size();
    let fields = || record.fields.iter();
    fields().all(|field| end(field) < record.size)
        || fields().any(|field| ends_in_padding(&field.element))
}

/// The dtype with the layout of `data_type`, padding included.
pub(crate) fn dtype_of<'py>(py: Python<'py>, data_type: &DataType) -> PyResult<Dtype<'py>> {
    let lanes = |scalar: Scalar, bytes: u64| bytes / scalar.size();
    match &data_type.shape {
        Shape::Scalar(scalar) | Shape::Atomic(scalar) => scalar_dtype(py, *scalar),
        Shape::Vector { scalar, .. } => {
            let length = lanes(*scalar, data_type.size);
            PyArrayDescr::new(py, (scalar_dtype(py, *scalar)?, (length,)))
        }
        Shape::Matrix {
            scalar, columns, ..
        } => {
            let rows = lanes(*scalar, data_type.size / u64::from(*columns));
            PyArrayDescr::new(py, (scalar_dtype(py, *scalar)?, (columns, rows)))
        }
        Shape::Array { element, length } => {
            let element = dtype_of(py, element)?;
            let shape = [vec![*length as usize], element.shape()].concat();
            PyArrayDescr::new(py, (element.base(), shape))
        }
        Shape::Struct(fields) => struct_dtype(py, fields, data_type.size),
        Shape::Pointer { .. } | Shape::Texture(_) | Shape::Sampler | Shape::Tensor(_) => {
            scalar_dtype(py, Scalar::ULong)
        }
        _ if data_type.size == 1 => scalar_dtype(py, Scalar::UChar),
        _ => PyArrayDescr::new(py, format!("V{}", data_type.size)),
    }
}

pub(crate) fn scalar_dtype(py: Python<'_>, scalar: Scalar) -> PyResult<Dtype<'_>> {
    match scalar {
        Scalar::BFloat => {
            let dtype = python_module!(py, "_arrays").call_method0("bfloat16")?;
            Ok(dtype.cast_into()?)
        }
        // The crate's messages use NumPy's names.
        _ => PyArrayDescr::new(py, ElementType::Scalar(scalar).to_string()),
    }
}

fn struct_dtype<'py>(py: Python<'py>, fields: &[Field], size: u64) -> PyResult<Dtype<'py>> {
    let format = |field: &Field| match field.data_type.shape {
        // A field has an offset of its own, so a vector's dtype can leave out the padding.
        Shape::Vector { scalar, length, .. } => {
            PyArrayDescr::new(py, (scalar_dtype(py, scalar)?, (length,)))
        }
        _ => dtype_of(py, &field.data_type),
    };
    let offsets: Vec<_> = fields.iter().map(|field| field.offset).collect();
    let formats = fields.iter().map(format).collect::<PyResult<Vec<_>>>()?;
    let layout = PyDict::new(py);
    layout.set_item("names", distinct_names(fields))?;
    layout.set_item("offsets", offsets)?;
    layout.set_item("formats", formats)?;
    layout.set_item("itemsize", size)?;
    PyArrayDescr::new(py, layout)
}

/// NumPy allows no name twice, so a base's field that a later one hides gains an underscore.
fn distinct_names(fields: &[Field]) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
    for name in names.iter_mut().rev() {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
    }
    names
}
