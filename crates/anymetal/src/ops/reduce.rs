//! Sums along rows as a tree reduction, so that rounding errors grow with the logarithm of the
//! length.

use anymetal_reflect::Scalar;

use super::array::Array;
use super::kernels::{Source, Types};
use crate::{Grid, Result, Value};

/// How many elements of a row one SIMD-group adds up in one round.
const SEGMENT: usize = 4096;

/// How many rows share their weights in one SIMD-group, as in `reduce.metal`.
const WEIGHTED_ROWS: usize = 4;

/// Rows shorter than this would leave most of a SIMD-group idle, so each gets one thread.
const SHORT_ROW: usize = 32;

/// The sum of all elements, computed in 64 bits for integers and in `float` otherwise.
pub fn sum(a: &Array) -> Result<Value> {
    let input = a.scalar();
    let working = if input.is_float() {
        Scalar::Float
    } else {
        Scalar::ULong
    };
    let total = Array::zeros(a.device(), working, &[])?;
    if a.count() > 0 {
        sum_rows(a, None, working, &total)?;
    }
    let bytes = total.bytes();
    Ok(if input.is_float() {
        bytes.cast::<f32>()?.to_vec()?[0].into()
    } else if input.is_signed_integer() {
        bytes.cast::<i64>()?.to_vec()?[0].into()
    } else {
        bytes.cast::<u64>()?.to_vec()?[0].into()
    })
}

/// Splits `matrix` into as many rows as `result` has elements, and adds up each row, times
/// `weights` if there are any. Nothing is empty.
pub(super) fn sum_rows(
    matrix: &Array,
    weights: Option<&Array>,
    working: Scalar,
    result: &Array,
) -> Result<()> {
    let (device, rows) = (matrix.device(), result.count());
    let length = matrix.count() / rows;
    let segments = length.div_ceil(SEGMENT);
    let partial_sums = (segments > 1).then(|| Array::zeros(device, working, &[rows, segments]));
    let partial_sums = partial_sums.transpose()?;
    let output = partial_sums.as_ref().unwrap_or(result);

    let types = Types {
        input: matrix.scalar(),
        working,
        output: output.scalar(),
    };
    let verb = if weights.is_some() { "dot" } else { "sum" };
    let mut launch = if length < SHORT_ROW {
        let kernel = Source::Reduce.kernel(device, types, &format!("{verb}_short_rows"))?;
        kernel.launch(Grid::threads(rows))
    } else {
        let kernel = Source::Reduce.kernel(device, types, &format!("{verb}_segments"))?;
        let width = kernel.execution_width()? as usize;
        let down = rows.div_ceil(if weights.is_some() { WEIGHTED_ROWS } else { 1 });
        let mut launch = kernel.launch(Grid::groups([segments, down], width));
        launch.named("rows", rows).named("segment_length", SEGMENT);
        launch
    };
    if let Some(weights) = weights {
        launch.named("weights", weights.argument());
    }
    launch.arg(matrix.argument()).arg(output.argument());
    launch.arg(length).run()?;

    partial_sums.map_or(Ok(()), |sums| sum_rows(&sums, None, working, result))
}
