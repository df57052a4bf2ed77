//! Products of matrices and vectors.

use anymetal_hal::Backend;
use smallvec::SmallVec;

use super::array::{Aliasing, Array, Shape, produce};
use super::kernels::{Source, Types};
use super::{fill, reduce};
use crate::error::refuse;
use crate::{Grid, Result};

/// The threads of a threadgroup, and the rows and columns that it computes, as in its source.
struct Tiling {
    source: Source,
    threads: usize,
    rows: usize,
    columns: usize,
}

const FOR_CPU: Tiling = Tiling {
    source: Source::ProductPanels,
    threads: 1024,
    rows: 192,
    columns: 64,
};
const FOR_GPU: Tiling = Tiling {
    source: Source::ProductTiles,
    threads: 128,
    rows: 128,
    columns: 64,
};

/// The matrix product. A vector is a row on the left and a column on the right, and leaves no
/// axis in the result.
pub fn matmul(a: &Array, b: &Array, out: Option<&Array>) -> Result<Array> {
    let (first, second) = (Shape(a.shape()), Shape(b.shape()));
    let (([rows @ .., depth], 1 | 2), ([b_depth, columns @ ..], 1 | 2)) =
        ((a.shape(), a.shape().len()), (b.shape(), b.shape().len()))
    else {
        refuse!("a matrix product takes one or two axes, not shapes {first} and {second}");
    };
    if depth != b_depth {
        refuse!(
            "cannot take the matrix product of shapes {first} and {second}: the inner lengths \
             {depth} and {b_depth} differ"
        );
    }
    a.check_matches(b, "multiply")?;
    a.check_holds_numbers("multiply")?;

    let shape: SmallVec<[usize; 2]> = rows.iter().chain(columns).copied().collect();
    let (rows, columns): (usize, usize) = (rows.iter().product(), columns.iter().product());
    let types = Types::of(a.scalar());
    let compute = |result: &Array| match (*depth, columns) {
        (0, _) => fill(result, 0),
        (_, 1) => reduce::sum_rows(a, Some(b), types.working, result),
        _ => {
            let is_cpu = a.device().id() == Backend::Cpu.name();
            let tiling = if is_cpu { FOR_CPU } else { FOR_GPU };
            let tiles = [columns.div_ceil(tiling.columns), rows.div_ceil(tiling.rows)];
            let kernel = tiling.source.kernel(a.device(), types, "multiply")?;
            let mut launch = kernel.launch(Grid::groups(tiles, tiling.threads));
            launch.arg(a.argument()).arg(b.argument());
            launch.arg(result.argument());
            launch.arg(rows).arg(*depth).arg(columns).run()
        }
    };
    produce(&[a, b], (a.scalar(), &shape), out, Aliasing::Never, compute)
}
