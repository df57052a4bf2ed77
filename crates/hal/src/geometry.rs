//! The shape of a dispatch, and whether a kernel can count that far.

use anymetal_reflect::{BuiltIn, BuiltInParameter};

use crate::{Error, Result};

/// Refuses a grid of `threads` that is too large for Metal or for the kernel's built-ins.
///
/// No count is zero. Back ends need this only for indirect dispatches.
pub fn check_grid(
    kernel: &str,
    built_ins: &[BuiltInParameter],
    threads: [u128; 3],
    group_size: [u32; 3],
) -> Result<()> {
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
