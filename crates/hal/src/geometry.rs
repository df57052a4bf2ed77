//! The extent of a dispatch, and the check that it fits the types of the kernel's built-ins.

use anymetal_reflect::BuiltIn;

use crate::{BufferRange, Dispatch, Error, Grid, PipelineInfo, Result};

/// The extent of a dispatch in which some thread runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    /// The number of threads along each axis.
    pub threads: [u32; 3],
    /// The number of threadgroups along each axis, partial ones included.
    pub groups: [u32; 3],
}

impl Geometry {
    /// The extent of `dispatch`, or `None` if it is indirect and a count is zero.
    pub fn of(
        dispatch: &Dispatch,
        read_counts: impl FnOnce(&BufferRange) -> Result<[u32; 3]>,
    ) -> Result<Option<Self>> {
        let size = dispatch.group_size;
        let groups = match &dispatch.grid {
            Grid::Threads(threads) => {
                let groups = [0, 1, 2].map(|axis| threads[axis].div_ceil(size[axis]));
                return Ok(Some(Self {
                    threads: *threads,
                    groups,
                }));
            }
            Grid::Groups(groups) => *groups,
            Grid::Indirect(counts) => {
                let groups = read_counts(counts)?;
                if groups.contains(&0) {
                    return Ok(None);
                }
                let info = dispatch.kernel.info();
                let threads =
                    [0, 1, 2].map(|axis| u128::from(groups[axis]) * u128::from(size[axis]));
                check_grid(info, threads, size)
                    .map_err(|error| Error::Kernel(error.to_string()))?;
                groups
            }
        };
        Ok(Some(Self {
            threads: [0, 1, 2].map(|axis| groups[axis] * size[axis]),
            groups,
        }))
    }
}

/// Refuses a grid of `threads` that is too large for Metal or for the kernel's built-ins.
///
/// No count is zero.
pub fn check_grid(kernel: &PipelineInfo, threads: [u128; 3], group_size: [u32; 3]) -> Result<()> {
    let PipelineInfo {
        name: kernel,
        built_ins,
        ..
    } = kernel;
    let too_large = |reason: String| {
        let [x, y, z] = threads;
        Err(Error::Argument(format!(
            "a grid of ({x}, {y}, {z}) threads is too large for kernel `{kernel}`: {reason}"
        )))
    };
    if threads.iter().any(|&count| count > u128::from(u32::MAX)) {
        return too_large(format!("each axis holds at most {}", u32::MAX));
    }
    if threads.iter().product::<u128>() > u128::from(u64::MAX) {
        return too_large("the total does not fit in 64 bits".to_owned());
    }
    for parameter in built_ins
        .iter()
        .filter(|parameter| parameter.scalar.size() < 4)
    {
        let limit = (1 << (8 * parameter.scalar.size())) - 1;
        for (&threads, &size) in threads
            .iter()
            .zip(&group_size)
            .take(parameter.components as usize)
        {
            let groups = threads.div_ceil(size.into());
            let largest = match parameter.built_in {
                BuiltIn::ThreadPositionInGrid => threads - 1,
                BuiltIn::ThreadsPerGrid => threads,
                BuiltIn::ThreadgroupPositionInGrid => groups - 1,
                BuiltIn::ThreadgroupsPerGrid => groups,
                _ => 0,
            };
            if largest > limit {
                let (name, scalar) = (&parameter.name, parameter.scalar.name());
                return too_large(format!(
                    "`{name}` would reach {largest}, but a {scalar} holds at most {limit}"
                ));
            }
        }
    }
    Ok(())
}
