//! Which threads run.

use anymetal::Grid;

use crate::error::{Result, refuse};

/// What a grid counts.
pub type am_unit = u32;
/// Exactly so many threads.
pub const AM_THREADS: am_unit = 0;
/// Whole threadgroups.
pub const AM_GROUPS: am_unit = 1;

/// Which threads run. Its layout will not change.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct am_grid {
    /// How many axes it has, from 1 to 3, x first. The arrays' other entries are ignored.
    axes: u32,
    unit: am_unit,
    count: [usize; 3],
    /// With AM_THREADS, all zeros choose a size, unless the kernel depends on it.
    group_size: [usize; 3],
}

/// A row of exactly `count` threads.
#[unsafe(no_mangle)]
pub extern "C" fn am_grid_threads(count: usize) -> am_grid {
    am_grid {
        unit: AM_THREADS,
        ..am_grid_groups(count, 0)
    }
}

/// A row of `count` threadgroups of `size` threads.
#[unsafe(no_mangle)]
pub extern "C" fn am_grid_groups(count: usize, size: usize) -> am_grid {
    am_grid {
        axes: 1,
        unit: AM_GROUPS,
        count: [count, 0, 0],
        group_size: [size, 0, 0],
    }
}

impl am_grid {
    pub(crate) fn resolve(&self) -> Result<Grid> {
        let axes = self.axes as usize;
        if !(1..=3).contains(&axes) {
            refuse!("a grid has one to three axes, not {axes}");
        }
        let pad = |lengths: [usize; 3]| [0, 1, 2].map(|n| if n < axes { lengths[n] } else { 1 });
        let (count, group_size) = (pad(self.count), pad(self.group_size));
        Ok(match self.unit {
            AM_THREADS if group_size == pad([0; 3]) => Grid::threads(count),
            AM_THREADS => Grid::threads(count).group_size(group_size),
            AM_GROUPS => Grid::groups(count, group_size),
            other => refuse!("{other} is not a valid am_unit"),
        })
    }
}
