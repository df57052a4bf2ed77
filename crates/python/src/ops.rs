//! The functions behind `anymetal.ops`, and the operators of `Buffer`.

use anymetal::Value;
use anymetal::dynamic::ElementType;
use anymetal::ops::{self, Array, Binary, Unary};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::buffer::Buffer;
use crate::convert::{choice, class_name, instance};
use crate::dtype::{element_type, named_dtype};
use crate::error::{ArgumentError, refuse, without_gil};
use crate::value::{numpy_number, plain_number, to_object};

pub(crate) type Object<'py> = Bound<'py, PyAny>;
type Out<'a, 'py> = Option<&'a Object<'py>>;

const BINARY: [(&str, Binary); 4] = [
    ("add", Binary::Add),
    ("subtract", Binary::Subtract),
    ("multiply", Binary::Multiply),
    ("divide", Binary::Divide),
];

const UNARY: [(&str, Unary); 5] = [
    ("negate", Unary::Negate),
    ("sqrt", Unary::Sqrt),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tan", Unary::Tan),
];

enum Operand {
    Array(Array),
    Number(Value),
}

impl Operand {
    /// `None` for an object that is neither a buffer nor a number.
    fn find(object: &Object<'_>) -> PyResult<Option<Self>> {
        Ok(match object.cast::<Buffer>() {
            Ok(buffer) => Some(Self::Array(buffer.get().array(object.py())?)),
            Err(_) => number(object)?.map(Self::Number),
        })
    }

    fn of(object: &Object<'_>) -> PyResult<Self> {
        match Self::find(object)? {
            Some(operand) => Ok(operand),
            None => refuse!(
                "an operand must be a Buffer or a number, not a {}; `array` makes a Buffer",
                class_name(object)
            ),
        }
    }

    fn borrow(&self) -> ops::Operand<'_> {
        match self {
            Self::Array(array) => array.into(),
            Self::Number(number) => number.clone().into(),
        }
    }
}

fn number(object: &Object<'_>) -> PyResult<Option<Value>> {
    match plain_number(object)? {
        None => numpy_number(object),
        number => Ok(number),
    }
}

fn array(object: &Object<'_>, name: &str) -> PyResult<Array> {
    instance::<Buffer>(object, name)?.array(object.py())
}

/// Returns `out` itself if there is one, and else the new array.
fn produce<'py>(
    py: Python<'py>,
    out: Out<'_, 'py>,
    operation: impl FnOnce(Option<&Array>) -> anymetal::Result<Array> + Send,
) -> PyResult<Object<'py>> {
    let output = out.map(|out| array(out, "out")).transpose()?;
    let result = without_gil(py, || operation(output.as_ref()))?;
    match out {
        Some(out) => Ok(out.clone()),
        None => Buffer::of_array(py, &result)?.into_bound_py_any(py),
    }
}

fn binary<'py>(
    operation: Binary,
    a: &Object<'py>,
    b: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    let (py, a, b) = (a.py(), Operand::of(a)?, Operand::of(b)?);
    produce(py, out, |out| {
        ops::binary(operation, a.borrow(), b.borrow(), out)
    })
}

/// Leaves operands of other types to their own operators.
pub(crate) fn operator<'py>(
    operation: Binary,
    a: &Object<'py>,
    b: &Object<'py>,
) -> PyResult<Object<'py>> {
    if Operand::find(a)?.is_none() || Operand::find(b)?.is_none() {
        return Ok(a.py().NotImplemented().into_bound(a.py()));
    }
    binary(operation, a, b, None)
}

/// Refuses operands of other types, or Python would rebind the name and leave the buffer as it was.
pub(crate) fn in_place<'py>(operation: Binary, a: &Object<'py>, b: &Object<'py>) -> PyResult<()> {
    binary(operation, a, b, Some(a)).map(drop)
}

pub(crate) fn unary<'py>(
    operation: Unary,
    a: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    let (py, a) = (a.py(), array(a, "a")?);
    produce(py, out, |out| ops::unary(operation, &a, out))
}

#[pyfunction]
pub(crate) fn _binary<'py>(
    name: &Object<'py>,
    a: &Object<'py>,
    b: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    binary(choice(name, "name", &BINARY)?, a, b, out)
}

#[pyfunction]
pub(crate) fn _unary<'py>(
    name: &Object<'py>,
    a: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    unary(choice(name, "name", &UNARY)?, a, out)
}

#[pyfunction]
pub(crate) fn _matmul<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    let (py, a, b) = (a.py(), array(a, "a")?, array(b, "b")?);
    produce(py, out, |out| ops::matmul(&a, &b, out))
}

#[pyfunction]
pub(crate) fn _cast<'py>(
    a: &Object<'py>,
    dtype: &Object<'py>,
    out: Out<'_, 'py>,
) -> PyResult<Object<'py>> {
    let (py, a) = (a.py(), array(a, "a")?);
    let unknown = |error| ArgumentError::new_err(format!("cannot cast to that dtype: {error}"));
    let dtype = named_dtype(dtype).map_err(unknown)?;
    let ElementType::Scalar(scalar) = element_type(&dtype)? else {
        refuse!("cannot cast to {dtype}, which is not one of Metal's scalar types");
    };
    produce(py, out, |out| ops::cast(&a, scalar, out))
}

#[pyfunction]
pub(crate) fn _fill(a: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
    let (py, a) = (a.py(), array(a, "a")?);
    let Some(number) = number(value)? else {
        refuse!("fill takes a number, not a {}", class_name(value));
    };
    without_gil(py, || ops::fill(&a, number))
}

#[pyfunction]
pub(crate) fn _sum<'py>(a: &Object<'py>) -> PyResult<Object<'py>> {
    let (py, a) = (a.py(), array(a, "a")?);
    to_object(py, &without_gil(py, || ops::sum(&a))?)
}
