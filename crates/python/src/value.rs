//! Reads Python's numbers, resources, sequences, dicts and dataclasses as the crate's values.

use anymetal::Value;
use anymetal::dynamic::ElementType;
use anymetal::reflect::Scalar;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyMapping, PySequence, PyString, PyType};
use pyo3::{IntoPyObjectExt, intern};

use crate::buffer::Buffer;
use crate::convert::{class_name, python_module};
use crate::dtype::element_type;
use crate::error::refuse;
use crate::sampler::Sampler;
use crate::texture::Texture;

/// Deeper than any real type; it stops a list that holds itself.
const MAX_NESTING: usize = 64;

pub(crate) fn value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    nested_value(object, 0)
}

/// A number, or a list of them, as Python's.
pub(crate) fn to_object<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Int(integer) => integer.into_bound_py_any(py),
        Value::Float(real) => real.into_bound_py_any(py),
        Value::List(items) => {
            let items = items.iter().map(|item| to_object(py, item));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        other => unreachable!("only numbers come back from the crate, not {other:?}"),
    }
}

/// The value of one of Python's own numbers.
pub(crate) fn plain_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    Ok(if let Ok(truth) = object.cast::<PyBool>() {
        Some(Value::Bool(truth.is_true()))
    } else if object.is_instance_of::<PyInt>() {
        Some(integer(object)?)
    } else if let Ok(real) = object.cast::<PyFloat>() {
        Some(Value::Float(real.value()))
    } else {
        None
    })
}

/// The value of one of NumPy's scalars, unless it is a record.
pub(crate) fn numpy_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    static GENERIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    if !object.is_instance(GENERIC.import(py, "numpy", "generic")?)? {
        return Ok(None);
    }
    let dtype: Bound<'_, PyArrayDescr> = object.getattr(intern!(py, "dtype"))?.cast_into()?;
    if dtype.has_fields() {
        return Ok(None);
    }
    Ok(Some(match dtype.kind() {
        b'b' => Value::Bool(object.is_truthy()?),
        b'i' | b'u' => integer(object)?,
        kind if kind == b'f' || element_type(&dtype)? == ElementType::Scalar(Scalar::BFloat) => {
            Value::Float(object.extract()?)
        }
        _ => unsupported(object)?,
    }))
}

fn nested_value(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    if let Some(number) = plain_number(object)? {
        return Ok(number);
    }
    if let Ok(buffer) = object.cast_exact::<Buffer>() {
        return Ok(Value::Pointer(buffer.get().pointer()));
    }
    if let Ok(texture) = object.cast_exact::<Texture>() {
        return Ok((&texture.get().inner).into());
    }
    if let Ok(sampler) = object.cast_exact::<Sampler>() {
        return Ok((&sampler.get().0).into());
    }
    if depth == MAX_NESTING {
        refuse!(
            "a {} is nested more than {MAX_NESTING} deep",
            class_name(object)
        );
    }
    let inner = |item: &Bound<'_, PyAny>| nested_value(item, depth + 1);
    let list = || {
        let items = object.try_iter()?.map(|item| inner(&item?));
        items.collect::<PyResult<_>>().map(Value::List)
    };

    if let Ok(array) = object.cast::<PyUntypedArray>() {
        return match array.ndim() {
            0 => inner(&array.get_item(())?),
            _ => list(),
        };
    }
    if let Some(number) = numpy_number(object)? {
        return Ok(number);
    }
    if object.cast::<PySequence>().is_ok() && !object.is_instance_of::<PyString>() {
        return list();
    }
    let fields = match object.cast::<PyMapping>() {
        Ok(mapping) => mapping.items()?.into_any(),
        Err(_) => python_module!(object.py(), "_arrays").call_method1("fields", (object,))?,
    };
    if fields.is_none() {
        return unsupported(object);
    }
    let field = |item: PyResult<Bound<'_, PyAny>>| {
        let (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item?.extract()?;
        Ok((name.to_string(), inner(&value)?))
    };
    let fields = fields.try_iter()?.map(field);
    fields.collect::<PyResult<_>>().map(Value::Record)
}

fn integer(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Ok(small) = object.extract::<i64>() {
        return Ok(small.into());
    }
    // Beyond 128 bits only a floating-point type could take it.
    match (object.extract(), object.extract()) {
        (Ok(large), _) => Ok(Value::Int(large)),
        (_, Ok(huge)) => Ok(Value::Float(huge)),
        _ => refuse!("the integer is too large for any type"),
    }
}

fn unsupported(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    refuse!(
        "expected a real number, an array, a sequence, a dict or a dataclass, not {}",
        class_name(object)
    )
}
