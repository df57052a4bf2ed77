//! The findings of one run.

use anymetal_ir::{File, Position};
use rustc_hash::FxHashSet;

use super::{Check, Checks};

/// After this many findings the run stops.
const MAX_FINDINGS: usize = 8;
/// A bug can make a kernel loop for ever, so after the first finding the run gets only this many
/// more jumps.
const JUMPS_AFTER_A_FINDING: u32 = 1 << 20;

/// What a checked run found.
#[derive(Clone, Debug)]
pub struct Report {
    /// In the order in which they happened. A line has at most one of each kind for each variable.
    pub findings: Vec<Finding>,
    /// Whether every thread ran to its end.
    pub is_complete: bool,
}

/// One fault.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind.
    pub check: Check,
    /// What is wrong, and then the notes to that.
    pub remarks: Vec<Remark>,
}

/// A sentence about one place in the user's source.
#[derive(Clone, Debug)]
pub struct Remark {
    /// The sentence.
    pub message: String,
    /// The place.
    pub position: Option<Position>,
    /// The word on that line that it is about, or empty.
    pub word: String,
}

pub(super) type Line = Option<(File, u32)>;

/// The key by which repeats of a finding, in other threads and iterations, are dropped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub check: Check,
    /// The two sides, the earlier line first, or the same line twice.
    pub lines: [Line; 2],
    pub object: Option<usize>,
}

pub(super) struct Findings {
    checks: Checks,
    seen: FxHashSet<Key>,
    list: Vec<(Key, Finding)>,
    jumps_left: u32,
}

impl Findings {
    pub fn new(checks: Checks) -> Self {
        Self {
            checks,
            seen: FxHashSet::default(),
            list: Vec::new(),
            jumps_left: JUMPS_AFTER_A_FINDING,
        }
    }

    pub fn add(&mut self, key: Key, remarks: impl FnOnce() -> Vec<Remark>) {
        if self.checks.has(key.check) && self.list.len() < MAX_FINDINGS && self.seen.insert(key) {
            let (check, remarks) = (key.check, remarks());
            self.list.push((key, Finding { check, remarks }));
        }
    }

    /// Counts a jump, and returns whether the run should stop.
    #[inline]
    pub fn should_stop(&mut self) -> bool {
        if self.list.is_empty() {
            return false;
        }
        self.jumps_left = self.jumps_left.saturating_sub(1);
        self.jumps_left == 0 || self.list.len() == MAX_FINDINGS
    }

    /// Drops an uninitialised read that is also one side of a race, since both are the same bug.
    pub fn finish(self) -> Vec<Finding> {
        let is_part_of_a_race = |read: &Key| {
            self.seen.iter().any(|race| {
                (race.check, read.check) == (Check::Races, Check::Uninitialised)
                    && race.object == read.object
                    && race.lines.contains(&read.lines[0])
            })
        };
        let kept = self
            .list
            .into_iter()
            .filter(|(key, _)| !is_part_of_a_race(key));
        kept.map(|(_, finding)| finding).collect()
    }
}
