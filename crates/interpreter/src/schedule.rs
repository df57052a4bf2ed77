//! Divergence and reconvergence within a SIMD-group, by minimum-PC scheduling.
//!
//! A divergent branch splits a [`LaneGroup`] in two. The group at the earliest step always runs
//! next, and groups that reach the same step merge.

use smallvec::{SmallVec, smallvec};

use crate::lanes::Mask;
use crate::program::StepIndex;

/// Converged lanes: they are at the same step, with the same call stack.
#[derive(Clone, Debug)]
pub(crate) struct LaneGroup {
    pub lanes: Mask,
    /// The steps of the calls in progress, outermost first, and then the next step. Paths compare
    /// as positions in the source would with every call inlined.
    path: SmallVec<[StepIndex; 12]>,
}

impl LaneGroup {
    pub fn new(lanes: Mask, entry: StepIndex) -> Self {
        Self {
            lanes,
            path: smallvec![entry],
        }
    }

    /// The next step, or none once the threads have ended.
    pub fn step(&self) -> Option<StepIndex> {
        self.path.last().copied()
    }

    /// The steps of the calls in progress, outermost first.
    pub fn calls(&self) -> &[StepIndex] {
        self.path.split_last().map_or(&[], |(_, calls)| calls)
    }

    pub fn go_to(&mut self, step: StepIndex) {
        self.path.pop();
        self.path.push(step);
    }

    pub fn enter(&mut self, call: StepIndex, entry: StepIndex) {
        self.go_to(call);
        self.path.push(entry);
    }

    pub fn leave(&mut self) {
        self.path.pop();
        if let Some(call) = self.path.last_mut() {
            *call += 1;
        }
    }
}

/// The lanes of a SIMD-group that are not running.
#[derive(Default)]
pub(crate) struct Schedule {
    /// Latest first, and no two at one place.
    ready: Vec<LaneGroup>,
    at_barrier: Vec<LaneGroup>,
}

impl Schedule {
    pub fn add(&mut self, lane_group: LaneGroup) {
        match self
            .ready
            .binary_search_by(|other| lane_group.path.cmp(&other.path))
        {
            Ok(same) => self.ready[same].lanes.0 |= lane_group.lanes.0,
            Err(gap) => self.ready.insert(gap, lane_group),
        }
    }

    pub fn take_earliest(&mut self) -> Option<LaneGroup> {
        self.ready.pop()
    }

    /// Whether `lane_group` is earlier than all the others, and so may go on.
    pub fn is_next(&self, lane_group: &LaneGroup) -> bool {
        self.ready
            .last()
            .is_none_or(|earliest| lane_group.path < earliest.path)
    }

    pub fn hold_at_barrier(&mut self, lane_group: LaneGroup) {
        self.at_barrier.push(lane_group);
    }

    /// The lanes that wait at a barrier, each standing at the step after it.
    pub fn at_barrier(&self) -> &[LaneGroup] {
        &self.at_barrier
    }

    pub fn release_barrier(&mut self) {
        while let Some(lane_group) = self.at_barrier.pop() {
            self.add(lane_group);
        }
    }
}
