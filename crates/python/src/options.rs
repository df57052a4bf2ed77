//! Reads the keywords of `compile` and `load`.

use std::path::PathBuf;

use anymetal::{Bounds, CompileOptions, LanguageVersion, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};

use crate::convert::{choice, class_name, named, path};
use crate::error::{OrRaise, refuse, unknown_keyword};
use crate::value::value;

/// `None` removes the guards.
const BOUNDS: [(&str, Option<Bounds>); 3] = [
    ("raise", Some(Bounds::Raise)),
    ("ignore", Some(Bounds::Ignore)),
    ("unchecked", None),
];

pub(crate) fn compile_options(keywords: &Bound<'_, PyDict>) -> PyResult<CompileOptions> {
    let mut options = CompileOptions::new();
    for (name, value) in keywords {
        options = match name.extract()? {
            "defines" | "include_dirs" | "language_version" if value.is_none() => options,
            "defines" => with_defines(options, &value)?,
            "include_dirs" => with_include_dirs(options, &value)?,
            "math" => options.math(named(&value)?),
            "bounds" => match choice(&value, "bounds", &BOUNDS)? {
                Some(bounds) => options.bounds(bounds),
                // SAFETY: the Python caller takes on the promise by asking, as the manual says.
                None => unsafe { options.unchecked_bounds() },
            },
            "language_version" => options.language_version(language_version(&value)?),
            "strict" => match value.extract() {
                Ok(is_strict) => options.strict(is_strict),
                Err(_) => refuse!("strict must be True or False, not {value:?}"),
            },
            _ => return Err(unknown_keyword(&name)),
        };
    }
    Ok(options)
}

fn with_defines(
    mut options: CompileOptions,
    defines: &Bound<'_, PyAny>,
) -> PyResult<CompileOptions> {
    let Ok(defines) = defines.cast::<PyMapping>() else {
        refuse!("defines must be a dict, not {}", class_name(defines));
    };
    for item in defines.items()? {
        let (name, definition): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        let text = if let Ok(text) = definition.cast::<PyString>() {
            text.to_str()?.to_owned()
        } else if definition.is_none() {
            "1".to_owned()
        } else {
            match value(&definition) {
                Ok(Value::Bool(truth)) => u8::from(truth).to_string(),
                Ok(Value::Int(integer)) => integer.to_string(),
                Ok(Value::Float(real)) if real.is_finite() => format!("{real:?}"),
                _ => {
                    refuse!("the macro `{name}` needs text or a finite number, not {definition:?}")
                }
            }
        };
        options = options.define(name.to_string(), text);
    }
    Ok(options)
}

fn with_include_dirs(
    options: CompileOptions,
    folders: &Bound<'_, PyAny>,
) -> PyResult<CompileOptions> {
    if let Ok(folder) = folders.extract::<PathBuf>() {
        return Ok(options.include_dir(folder));
    }
    let Ok(mut items) = folders.try_iter() else {
        refuse!("include_dirs must be a list of paths, not {folders:?}");
    };
    items.try_fold(options, |options, folder| {
        Ok(options.include_dir(path(&folder?, "each of include_dirs")?))
    })
}

/// From `"3.1"`, `3.1` or `(3, 1)`.
fn language_version(version: &Bound<'_, PyAny>) -> PyResult<LanguageVersion> {
    match version.extract() {
        Ok((major, minor)) => LanguageVersion::new(major, minor),
        Err(_) => version.to_string().parse(),
    }
    .or_raise(version.py())
}
