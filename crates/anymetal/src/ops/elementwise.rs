//! Operations that compute each element by itself.

use anymetal_reflect::{DataType, Scalar};
use smallvec::SmallVec;

use super::array::{Aliasing, Array, Shape, produce};
use super::kernels::{Source, Types};
use crate::arguments::pack_one;
use crate::error::refuse;
use crate::{Error, Grid, Kernel, Result, Value};

/// The most elements in one launch. Longer arrays take several, so that a `uint` can index them.
const MAX_LAUNCH_ELEMENTS: usize = 1 << 27;

/// Arithmetic on two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a * b`.
    Multiply,
    /// `a / b`, for floating-point types.
    Divide,
}

/// A function of one operand. All but `Negate` are for floating-point types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unary {
    /// `-a`.
    Negate,
    /// The square root.
    Sqrt,
    /// The sine of an angle in radians.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
}

/// One side of a [`binary`] operation. An `&Array` or a number converts to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// An array.
    Array(&'a Array),
    /// A number that stands for every element. It is refused if it does not fit their type.
    Number(Value),
}

/// Combines two arrays of the same type and shape, or an array and a number, element by element.
pub fn binary<'a>(
    operation: Binary,
    a: impl Into<Operand<'a>>,
    b: impl Into<Operand<'a>>,
    out: Option<&Array>,
) -> Result<Array> {
    let verb = operation.name();
    let operands = [a.into(), b.into()];
    let (arrays, form): (SmallVec<[&Array; 2]>, _) = match operands {
        [Operand::Array(a), Operand::Array(b)] => {
            if a.shape() != b.shape() {
                let (first, second) = (Shape(a.shape()), Shape(b.shape()));
                refuse!("cannot {verb} arrays of shapes {first} and {second}");
            }
            a.check_matches(b, verb)?;
            ([a, b].into(), "arrays")
        }
        [Operand::Array(a), _] => ([a][..].into(), "array_and_number"),
        [_, Operand::Array(b)] => ([b][..].into(), "number_and_array"),
        _ => refuse!("cannot {verb} two numbers; one operand must be an array"),
    };
    let array = arrays[0];
    array.check_holds_numbers(verb)?;
    if operation == Binary::Divide {
        check_holds_floats(array, verb)?;
    }
    for operand in &operands {
        if let Operand::Number(number) = operand {
            check_fits(number, array, verb)?;
        }
    }
    map(&arrays, array.scalar(), out, |result| {
        let (types, name) = (Types::of(array.scalar()), format!("{verb}_{form}"));
        let kernel = Source::Arithmetic.kernel(array.device(), types, &name)?;
        launch(&kernel, &operands, result)
    })
}

/// Applies a function to each element.
pub fn unary(operation: Unary, a: &Array, out: Option<&Array>) -> Result<Array> {
    let name = operation.name();
    let source = if operation == Unary::Negate {
        a.check_holds_numbers(name)?;
        Source::Arithmetic
    } else {
        check_holds_floats(a, name)?;
        Source::Functions
    };
    map(&[a], a.scalar(), out, |result| {
        let kernel = source.kernel(a.device(), Types::of(a.scalar()), &format!("{name}_array"))?;
        launch(&kernel, &[a.into()], result)
    })
}

/// Converts each element to `scalar`, as a kernel does: on the way to an integer type, a
/// floating-point number is truncated and clamped, and an integer wraps around.
pub fn cast(a: &Array, scalar: Scalar, out: Option<&Array>) -> Result<Array> {
    map(&[a], scalar, out, |result| convert(a, result))
}

/// Sets every element to `number`, which must fit their type.
pub fn fill(array: &Array, number: impl Into<Value>) -> Result<()> {
    let number = number.into();
    check_fits(&number, array, "fill")?;
    let kernel = cast_kernel(array, array, "fill")?;
    launch(&kernel, &[Operand::Number(number)], array)
}

/// Writes the elements of `source` to `destination`, which has as many.
pub(super) fn convert(source: &Array, destination: &Array) -> Result<()> {
    let kernel = cast_kernel(source, destination, "convert")?;
    launch(&kernel, &[source.into()], destination)
}

fn cast_kernel(source: &Array, destination: &Array, name: &str) -> Result<Kernel> {
    let (input, output) = (source.scalar(), destination.scalar());
    // A copy keeps the bits of NaNs and denormals.
    let is_converted_float = input.is_float() && input != output;
    let types = Types {
        input,
        working: if is_converted_float {
            Scalar::Float
        } else {
            input
        },
        output,
    };
    Source::Cast.kernel(source.device(), types, name)
}

fn map(
    arrays: &[&Array],
    scalar: Scalar,
    out: Option<&Array>,
    compute: impl FnOnce(&Array) -> Result<()>,
) -> Result<Array> {
    let layout = (scalar, arrays[0].shape());
    produce(arrays, layout, out, Aliasing::InPlace, compute)
}

fn launch(kernel: &Kernel, operands: &[Operand<'_>], result: &Array) -> Result<()> {
    for start in (0..result.count()).step_by(MAX_LAUNCH_ELEMENTS) {
        let range = start..result.count().min(start + MAX_LAUNCH_ELEMENTS);
        let mut launch = kernel.launch(Grid::threads(range.len()));
        for operand in operands {
            match operand {
                Operand::Array(array) => launch.arg(array.part(range.clone())?.argument()),
                Operand::Number(number) => launch.arg(number.clone()),
            };
        }
        launch.arg(result.part(range)?.argument()).run()?;
    }
    Ok(())
}

fn check_holds_floats(array: &Array, name: &str) -> Result<()> {
    if !array.scalar().is_float() {
        let element = array.element();
        refuse!("{name} takes floating-point arrays, not {element}; cast to float32 first");
    }
    Ok(())
}

fn check_fits(number: &Value, array: &Array, name: &str) -> Result<()> {
    let packed = pack_one(&DataType::scalar(array.scalar()), number);
    packed.map(drop).map_err(|problem| {
        let element = array.element();
        Error::argument(format!("{name} on an array of {element}: {problem}"))
    })
}

impl Binary {
    fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
        }
    }
}

impl Unary {
    fn name(self) -> &'static str {
        match self {
            Self::Negate => "negate",
            Self::Sqrt => "sqrt",
            Self::Sin => "sin",
            Self::Cos => "cos",
            Self::Tan => "tan",
        }
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array)
    }
}

impl<T: Into<Value>> From<T> for Operand<'_> {
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}
