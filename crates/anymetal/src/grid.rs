//! The extent of a dispatch: checking it, and choosing a threadgroup size.

use std::fmt;

use anymetal_hal as hal;

use crate::Result;
use crate::error::refuse;
use crate::kernel::Pipeline;

/// The largest threadgroup that is chosen by default.
const DEFAULT_THREADS: u32 = 256;

/// A count along x, y and z. A `usize`, or an array of up to three, converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size(pub(crate) [usize; 3]);

/// Which threads run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Grid {
    count: Size,
    unit: Unit,
    group_size: Option<Size>,
}

/// A checked grid and threadgroup size, or `None` if no thread runs.
pub(crate) type ResolvedGrid = Option<(hal::Grid, [u32; 3])>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Unit {
    Threads,
    Groups,
}

impl Grid {
    /// Exactly this many threads. A threadgroup size is chosen unless the kernel depends on it.
    pub fn threads(count: impl Into<Size>) -> Self {
        Self {
            count: count.into(),
            unit: Unit::Threads,
            group_size: None,
        }
    }

    /// This many whole threadgroups.
    pub fn groups(count: impl Into<Size>, group_size: impl Into<Size>) -> Self {
        Self {
            count: count.into(),
            unit: Unit::Groups,
            group_size: Some(group_size.into()),
        }
    }

    /// Sets the number of threads in a threadgroup.
    pub fn group_size(self, size: impl Into<Size>) -> Self {
        Self {
            group_size: Some(size.into()),
            ..self
        }
    }

    /// How many threads run, or `usize::MAX`.
    pub(crate) fn thread_count(&self) -> usize {
        let group_size = self.group_size.filter(|_| self.unit == Unit::Groups);
        self.count
            .product()
            .saturating_mul(group_size.map_or(1, Size::product))
    }

    pub(crate) fn resolve(&self, pipeline: &Pipeline) -> Result<ResolvedGrid> {
        let name = pipeline.name();
        let given = self
            .group_size
            .map(|size| check_group_size(pipeline, size))
            .transpose()?;
        if given.is_none()
            && pipeline.info().needs_group_size
            && pipeline.signature.required_group_size.is_none()
        {
            refuse!(
                "kernel `{name}` needs a group_size, because it uses threadgroup memory, barriers or \
                 threadgroup built-ins"
            );
        }
        if self.count.0.contains(&0) {
            return Ok(None);
        }
        let count = self
            .count
            .0
            .map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let group_size = given.unwrap_or_else(|| default_group_size(pipeline, count));
        let threads = [0, 1, 2].map(|axis| match self.unit {
            Unit::Threads => self.count.0[axis] as u128,
            Unit::Groups => self.count.0[axis] as u128 * u128::from(group_size[axis]),
        });
        hal::check_grid(pipeline.info(), threads, group_size)?;
        let grid = match self.unit {
            Unit::Threads => hal::Grid::Threads(count),
            Unit::Groups => hal::Grid::Groups(count),
        };
        Ok(Some((grid, group_size)))
    }
}

pub(crate) fn check_group_size(pipeline: &Pipeline, size: Size) -> Result<[u32; 3]> {
    let name = pipeline.name();
    let limit = pipeline.info().max_threads_per_group;
    let threads = size.product();
    if threads == 0 {
        refuse!("the group_size {size} of kernel `{name}` has no threads");
    }
    if threads > limit as usize {
        refuse!("a threadgroup of {threads} threads is too large: kernel `{name}` allows {limit}");
    }
    let checked = size.0.map(|length| length as u32);
    let sides = pipeline.device.limits().max_group_size;
    if checked
        .iter()
        .zip(sides)
        .any(|(&length, side)| length > side)
    {
        refuse!(
            "the group_size {size} is too large: the device allows {}",
            Size::of(sides)
        );
    }
    match pipeline.signature.required_group_size {
        Some(required) if required != checked => {
            refuse!(
                "kernel `{name}` requires a group_size of {}, not {size}",
                Size::of(required)
            )
        }
        _ => Ok(checked),
    }
}

/// The threadgroup size that a large one-dimensional grid gets.
pub(crate) fn typical_group_size(pipeline: &Pipeline) -> [u32; 3] {
    default_group_size(pipeline, [u32::MAX, 1, 1])
}

fn default_group_size(pipeline: &Pipeline, threads: [u32; 3]) -> [u32; 3] {
    let info = pipeline.info();
    pipeline.signature.required_group_size.unwrap_or_else(|| {
        let parallel_groups = pipeline.device.info().parallel_groups;
        choose_group_size(
            threads,
            info.max_threads_per_group,
            info.execution_width,
            parallel_groups,
        )
    })
}

/// Picks from few shapes, since each shape is compiled separately. Rows are one SIMD-group wide and
/// are stacked if the grid has height. Groups shrink if there would otherwise be too few to fill
/// the device.
fn choose_group_size(threads: [u32; 3], limit: u32, width: u32, parallel_groups: u32) -> [u32; 3] {
    let total = Size::of(threads).product() as u64;
    let busy = u32::try_from(total / u64::from(parallel_groups.max(1))).unwrap_or(u32::MAX);
    let budget = 1
        << busy
            .max(width)
            .min(DEFAULT_THREADS)
            .min(limit)
            .max(1)
            .ilog2();
    let [columns, rows, layers] = threads.map(|count| count.min(budget).next_power_of_two());
    let x = columns.min(width);
    let y = rows.min(budget / x);
    let z = layers.min(budget / (x * y));
    [budget / (y * z), y, z]
}

impl Size {
    fn of(lengths: [u32; 3]) -> Self {
        Self(lengths.map(|length| length as usize))
    }

    /// Saturates, since no limit is that high.
    fn product(self) -> usize {
        self.0.into_iter().fold(1, usize::saturating_mul)
    }
}

impl From<usize> for Size {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 1]> for Size {
    fn from([x]: [usize; 1]) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Size {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Size {
    fn from(counts: [usize; 3]) -> Self {
        Self(counts)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(formatter, "({x}, {y}, {z})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn group_sizes_suit_the_grid() {
        let choose = |threads| choose_group_size(threads, 1024, 32, 8);
        assert_eq!(choose([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(choose([3, 1, 1]), [32, 1, 1]);
        assert_eq!(choose([600, 1, 1]), [64, 1, 1]);
        assert_eq!(choose([1000, 1000, 1]), [32, 8, 1]);
        assert_eq!(choose([100_000, 2, 1]), [128, 2, 1]);
        assert_eq!(choose([1, 100_000, 1]), [1, 256, 1]);
        assert_eq!(choose([u32::MAX; 3]), [32, 8, 1]);
    }

    #[test]
    fn a_kernels_own_limit_is_kept() {
        assert_eq!(choose_group_size([1 << 20, 1, 1], 100, 32, 8), [64, 1, 1]);
        assert_eq!(choose_group_size([1000, 1000, 1], 7, 32, 8), [4, 1, 1]);
    }
}
