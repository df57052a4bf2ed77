//! Decides which lanes of a SIMD-group run next.

use smallvec::{SmallVec, smallvec};

use crate::lanes::Mask;
use crate::program::StepIndex;

/// Lanes that stand at the same step, reached through the same calls.
#[derive(Clone, Debug)]
pub(crate) struct Strand {
    pub lanes: Mask,
    /// The steps of the calls in progress, outermost first, and then the next step. Paths compare
    /// as positions in the source would with every call inlined.
    path: SmallVec<[StepIndex; 12]>,
}

impl Strand {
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
    ready: Vec<Strand>,
    at_barrier: Vec<Strand>,
}

impl Schedule {
    pub fn add(&mut self, strand: Strand) {
        match self
            .ready
            .binary_search_by(|other| strand.path.cmp(&other.path))
        {
            Ok(same) => self.ready[same].lanes.0 |= strand.lanes.0,
            Err(gap) => self.ready.insert(gap, strand),
        }
    }

    pub fn take_earliest(&mut self) -> Option<Strand> {
        self.ready.pop()
    }

    /// Whether `strand` is earlier than all the others, and so may go on.
    pub fn is_next(&self, strand: &Strand) -> bool {
        self.ready
            .last()
            .is_none_or(|earliest| strand.path < earliest.path)
    }

    pub fn hold_at_barrier(&mut self, strand: Strand) {
        self.at_barrier.push(strand);
    }

    /// The lanes that wait at a barrier, each standing at the step after it.
    pub fn at_barrier(&self) -> &[Strand] {
        &self.at_barrier
    }

    pub fn release_barrier(&mut self) {
        while let Some(strand) = self.at_barrier.pop() {
            self.add(strand);
        }
    }
}
