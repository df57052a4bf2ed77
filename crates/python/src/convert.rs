//! Reads plain arguments, refusing wrong ones by name.

use std::path::PathBuf;

use anymetal::Size;
use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::types::PyInt;

use crate::error::{OrRaise, refuse};
use crate::exit::protect_thread;

/// One of the package's own Python modules, imported once.
macro_rules! python_module {
    ($py:expr, $name:literal) => {{
        static MODULE: pyo3::sync::PyOnceLock<Py<PyModule>> = pyo3::sync::PyOnceLock::new();
        $crate::exit::protect_thread();
        MODULE
            .get_or_try_init($py, || {
                $py.import(concat!("anymetal.", $name)).map(Bound::unbind)
            })?
            .bind($py)
    }};
}
pub(crate) use python_module;

/// The name of the object's class, for a message.
pub(crate) fn class_name(object: &Bound<'_, PyAny>) -> String {
    let name = object.get_type().name();
    name.map_or_else(|_| "object".to_owned(), |name| name.to_string())
}

/// An unsigned integer that fits `T`.
pub(crate) fn unsigned<T: TryFrom<u64>>(object: &Bound<'_, PyAny>, name: &str) -> PyResult<T> {
    protect_thread();
    match object.extract::<u64>().map(T::try_from) {
        Ok(Ok(number)) => Ok(number),
        _ => {
            let largest = u64::MAX >> (64 - 8 * size_of::<T>());
            refuse!("{name} must be an integer from 0 to {largest}, not {object:?}")
        }
    }
}

/// As [`unsigned`], but what is no integer at all is a `TypeError`, as it is in PyObjC.
pub(crate) fn index<T: TryFrom<u64>>(object: &Bound<'_, PyAny>, name: &str) -> PyResult<T> {
    protect_thread();
    object.extract::<i128>()?;
    unsigned(object, name)
}

/// As [`unsigned`], with zero for an argument that was left out.
pub(crate) fn offset(object: Option<&Bound<'_, PyAny>>) -> PyResult<usize> {
    object.map_or(Ok(0), |object| unsigned(object, "offset"))
}

/// An integer, or a sequence of up to three.
pub(crate) fn size(object: &Bound<'_, PyAny>, name: &str) -> PyResult<Size> {
    let axes = if object.is_instance_of::<PyInt>() {
        None
    } else {
        object.len().ok()
    };
    let mut size = [1_usize; 3];
    match axes {
        None => size[0] = unsigned(object, name)?,
        Some(axes @ 1..=3) => {
            for (axis, length) in size[..axes].iter_mut().enumerate() {
                let Ok(item) = object.get_item(axis) else {
                    refuse!("{name} must be an integer or a sequence, not {object:?}");
                };
                *length = unsigned(&item, name)?;
            }
        }
        Some(axes) => refuse!("{name} must have one to three axes, not {axes}"),
    }
    Ok(size.into())
}

pub(crate) fn path(object: &Bound<'_, PyAny>, name: &str) -> PyResult<PathBuf> {
    match object.extract() {
        Ok(path) => Ok(path),
        Err(_) => refuse!("{name} must be a path, not {object:?}"),
    }
}

/// The value that `object` names among `choices`.
pub(crate) fn choice<T: Copy>(
    object: &Bound<'_, PyAny>,
    name: &str,
    choices: &[(&str, T)],
) -> PyResult<T> {
    let text = object.extract::<&str>().ok();
    match choices.iter().find(|(word, _)| Some(*word) == text) {
        Some(&(_, value)) => Ok(value),
        None => {
            let words: Vec<_> = choices
                .iter()
                .map(|(word, _)| format!("'{word}'"))
                .collect();
            refuse!("{name} must be one of {}, not {object:?}", words.join(", "))
        }
    }
}

/// An instance of one of this module's classes.
pub(crate) fn instance<'a, T>(object: &'a Bound<'_, PyAny>, name: &str) -> PyResult<&'a T>
where
    T: PyClass<Frozen = pyo3::pyclass::boolean_struct::True> + Sync,
{
    match object.cast::<T>() {
        Ok(instance) => Ok(instance.get()),
        Err(_) => {
            let (wanted, given) = (<T as PyClass>::NAME, class_name(object));
            refuse!("{name} must be an anymetal.{wanted}, not {given}")
        }
    }
}

/// One of a set of choices, by its name.
pub(crate) fn named<T: std::str::FromStr<Err: Into<anymetal::Error>>>(
    name: &Bound<'_, PyAny>,
) -> PyResult<T> {
    name.to_string().parse().or_raise(name.py())
}
