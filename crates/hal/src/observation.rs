//! Watching a dispatch on the interpreter: a profile by source line, or the trace of one thread.

use std::collections::BTreeMap;

pub use anymetal_interpreter::LineCounts;
use anymetal_reflect::{DataType, Location};

/// What to record of a dispatch.
#[derive(Clone, Copy, Debug)]
pub enum Observation {
    /// What each line does.
    Profile,
    /// What one thread does. Only its threadgroup runs.
    Trace {
        /// Its position in the grid.
        thread: [u32; 3],
        /// The most visits to record.
        limit: usize,
    },
}

/// What was recorded.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// For a profile, the lines that ran and a few around them, in order.
    pub lines: Vec<(Location, LineCounts)>,
    /// For a trace, the lines that the thread ran.
    pub visits: Vec<Visit>,
    /// Whether a trace reached its limit.
    pub is_cut_short: bool,
    /// What the launch would otherwise have failed with.
    pub error: Option<String>,
}

/// One run of one line by a thread.
#[derive(Clone, Debug)]
pub struct Visit {
    /// The line.
    pub location: Location,
    /// How many of the user's calls are in progress.
    pub depth: usize,
    /// What it assigned, each by an expression such as `tile[3].x`.
    pub assignments: Vec<(String, Assigned)>,
}

/// A value that a thread assigned.
#[derive(Clone, Debug)]
pub struct Assigned {
    /// Its type.
    pub data_type: DataType,
    /// Its bytes, with zeros for padding.
    pub bytes: Vec<u8>,
    /// Where the pointers in it lead, by their offsets.
    pub pointers: BTreeMap<u64, String>,
}
