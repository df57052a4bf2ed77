//! Turns a profile by source line, or a thread's trace, into Python's records.

use anymetal::internal::{Assigned, LineCounts, Observed, Visit};
use anymetal::reflect::{DataType, Location, Shape};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use crate::convert::python_module;
use crate::dtype::dtype_of;

/// The lines, the visits, whether a trace was cut short, and the launch's error.
pub(crate) type Records<'py> = (
    Vec<Bound<'py, PyAny>>,
    Vec<Bound<'py, PyAny>>,
    bool,
    Option<String>,
);

pub(crate) fn records(py: Python<'_>, observed: Observed) -> PyResult<Records<'_>> {
    let lines = observed
        .lines
        .iter()
        .map(|(at, counts)| line(py, at, counts));
    let visits = observed.visits.iter().map(|it| visit(py, it));
    Ok((
        lines.collect::<PyResult<_>>()?,
        visits.collect::<PyResult<_>>()?,
        observed.is_cut_short,
        observed.error,
    ))
}

fn place(location: &Location) -> (&str, u32, &str) {
    let text = location.text.as_deref().unwrap_or_default();
    (&location.file, location.line, text)
}

fn line<'py>(py: Python<'py>, at: &Location, counts: &LineCounts) -> PyResult<Bound<'py, PyAny>> {
    let fields = PyDict::new(py);
    fields.set_item("active_lanes", counts.active_lanes)?;
    for (name, count) in [
        ("cost", counts.cost()),
        ("runs", counts.runs),
        ("operations", counts.operations),
        ("bytes_read", counts.bytes_read),
        ("bytes_written", counts.bytes_written),
        ("threadgroup_bytes", counts.threadgroup_bytes),
        ("sectors", counts.sectors),
        ("fewest_sectors", counts.fewest_sectors),
        ("bank_passes", counts.passes),
        ("bank_conflicts", counts.bank_conflicts),
    ] {
        fields.set_item(name, count)?;
    }
    python_module!(py, "_analysis").call_method("LineProfile", place(at), Some(&fields))
}

fn visit<'py>(py: Python<'py>, visit: &Visit) -> PyResult<Bound<'py, PyAny>> {
    let values = PyDict::new(py);
    for (name, assigned) in &visit.assignments {
        values.set_item(name, value(py, assigned, &assigned.data_type, 0)?)?;
    }
    let (file, line, text) = place(&visit.location);
    python_module!(py, "_tracing").call_method1("Step", (file, line, text, visit.depth, values))
}

/// A NumPy scalar, a tuple for a vector, a list for an array or a matrix, or a dict for a struct.
fn value<'py>(
    py: Python<'py>,
    whole: &Assigned,
    data_type: &DataType,
    offset: u64,
) -> PyResult<Bound<'py, PyAny>> {
    let elements = |element: &DataType, count: u64| {
        let each = (0..count).map(|at| value(py, whole, element, offset + at * element.size));
        each.collect::<PyResult<Vec<_>>>()
    };
    let bytes = &whole.bytes[offset as usize..][..data_type.size as usize];
    Ok(match data_type.shape {
        Shape::Vector { scalar, length, .. } => {
            PyTuple::new(py, elements(&DataType::scalar(scalar), length.into())?)?.into_any()
        }
        Shape::Matrix {
            scalar,
            columns,
            rows,
        } => PyList::new(
            py,
            elements(&DataType::vector(scalar, rows), columns.into())?,
        )?
        .into_any(),
        Shape::Array {
            ref element,
            length,
        } => PyList::new(py, elements(element, length)?)?.into_any(),
        Shape::Struct(ref fields) => {
            let members = PyDict::new(py);
            for field in fields {
                let member = value(py, whole, &field.data_type, offset + field.offset)?;
                members.set_item(&field.name, member)?;
            }
            members.into_any()
        }
        _ if let Some(place) = whole.pointers.get(&offset) => PyString::new(py, place).into_any(),
        _ => {
            let bytes = PyBytes::new(py, bytes);
            python_module!(py, "_tracing")
                .call_method1("scalar", (bytes, dtype_of(py, data_type)?))?
        }
    })
}
