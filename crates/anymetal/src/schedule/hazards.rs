//! Hazard tracking: which batches and host threads read or write each piece of memory.
//!
//! The host waits for conflicting committed work before it takes a [`Hold`], and a commit waits for
//! conflicting holds. So committed work never waits for the host, except briefly while
//! [`Intent::Expose`] overtakes it.
//!
//! Each allocation has a [`HazardTracker`]. Host arrays, wrapped memory and views can alias other
//! allocations, so they are also tracked [`BY_ADDRESS`].

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;

use anymetal_hal::Access;
use smallvec::SmallVec;

use super::failure::Failure;
use super::lock::{ForkRecovery, Guarded, Lock, survived_fork, this_thread};
use super::{queue, waiting};
use crate::Result;
use crate::error::refuse;
use crate::memory::{Allocation, overlap};

/// Tracks claims on ranges of addresses, for all devices. A GPU's addresses never equal the host's,
/// so one tracker serves both.
pub(super) static BY_ADDRESS: Guarded<HazardTracker> = Guarded::new(HazardTracker::NONE);

/// The claims on one allocation, or on all addresses.
pub(crate) struct HazardTracker {
    /// Unfinished batches, in the order of their commits.
    pending: VecDeque<(StepId, Claim)>,
    /// Whether they may be from several queues. If not, a deep queue's steps need not search them.
    is_shared: bool,
    /// Those of them that have started.
    running: VecDeque<(StepId, Claim)>,
    /// The claims of host threads, each with its thread.
    holds: Vec<(usize, Claim)>,
    /// The error of the last batch that wrote it, for the next read to return.
    failure: Option<Failure>,
}

/// A read or a write of some memory, by a batch or by a host thread.
#[derive(Clone, PartialEq)]
pub(super) struct Claim {
    /// Absent for a whole allocation.
    addresses: Option<Range<usize>>,
    access: Access,
}

/// Identifies a step. The number rises with each commit to any queue, so it orders steps across
/// queues.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct StepId {
    pub(super) queue: usize,
    pub(super) number: u64,
}

/// Whose hold conflicts with a new claim.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum HoldConflict {
    None,
    /// Another thread's, so waiting for it will do.
    OtherThread,
    /// This thread's own, so waiting for it would deadlock.
    ThisThread,
}

impl HoldConflict {
    /// Returns an error instead of deadlocking.
    pub(super) fn check(self) -> Result<()> {
        if self == Self::ThisThread {
            refuse!(
                "this thread still holds a guard from `read` or `write` on the buffer; drop it first"
            );
        }
        Ok(())
    }
}

impl Claim {
    pub(super) fn on_addresses(addresses: Range<usize>, access: Access) -> Self {
        Self {
            addresses: Some(addresses),
            access,
        }
    }

    /// The claims that a use of `allocation` makes, each with its tracker.
    pub(super) fn on_allocation(
        allocation: &Allocation,
        access: Access,
    ) -> impl Iterator<Item = (&Guarded<HazardTracker>, Self)> {
        let whole = Self {
            addresses: None,
            access,
        };
        let shared = allocation.shared_addresses();
        let shared = shared.map(|addresses| (&BY_ADDRESS, Self::on_addresses(addresses, access)));
        [(&allocation.hazards, whole)].into_iter().chain(shared)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.access == Access::ReadWrite || other.access == Access::ReadWrite)
            && match (&self.addresses, &other.addresses) {
                (Some(first), Some(second)) => overlap(first, second),
                _ => true,
            }
    }
}

impl HazardTracker {
    pub(crate) const NONE: Self = Self {
        pending: VecDeque::new(),
        is_shared: false,
        running: VecDeque::new(),
        holds: Vec::new(),
        failure: None,
    };

    pub(super) fn hold_conflict(&self, claim: &Claim) -> HoldConflict {
        let conflicts = self
            .holds
            .iter()
            .filter(|(_, held)| held.conflicts_with(claim));
        let hold_conflicts = conflicts.map(|&(holder, _)| {
            if holder == this_thread() {
                HoldConflict::ThisThread
            } else {
                HoldConflict::OtherThread
            }
        });
        hold_conflicts.max().unwrap_or(HoldConflict::None)
    }

    pub(super) fn commit(&mut self, step_id: StepId, claim: Claim) {
        self.is_shared = self.has_other_queues(step_id);
        self.pending.push_back((step_id, claim));
    }

    fn has_other_queues(&self, step_id: StepId) -> bool {
        (self.pending.back()).is_some_and(|(last, _)| self.is_shared || last.queue != step_id.queue)
    }

    /// Whether a batch of another queue is running that this one must not run beside. A back end's
    /// buffer serves one queue at a time, even for reading.
    pub(super) fn is_in_use_by_other_queue(&self, step_id: StepId, claim: &Claim) -> bool {
        self.has_other_queues(step_id)
            && self.running.iter().any(|(other, running)| {
                other.queue != step_id.queue
                    && (claim.addresses.is_none() || running.conflicts_with(claim))
            })
    }

    /// The first conflicting batch of each other queue that was committed earlier.
    pub(super) fn earlier_hazards(&self, step_id: StepId, claim: &Claim) -> SmallVec<[StepId; 2]> {
        let mut conflicts = SmallVec::<[StepId; 2]>::new();
        if !self.has_other_queues(step_id) {
            return conflicts;
        }
        let is_earlier = |(other, _): &&(StepId, Claim)| other.number < step_id.number;
        for (other, pending) in self.pending.iter().take_while(is_earlier) {
            if other.queue != step_id.queue
                && pending.conflicts_with(claim)
                && conflicts.iter().all(|found| found.queue != other.queue)
            {
                conflicts.push(*other);
            }
        }
        conflicts
    }

    pub(super) fn start(&mut self, step_id: StepId, claim: Claim) {
        self.running.push_back((step_id, claim));
    }

    pub(super) fn finish(&mut self, step_id: StepId, claim: Claim) {
        let entry = (step_id, claim);
        for entries in [&mut self.pending, &mut self.running] {
            if let Some(position) = entries.iter().position(|other| *other == entry) {
                entries.remove(position);
            }
        }
    }

    /// Records the failure, if any, of a batch that wrote this memory. An earlier failure that is
    /// still unreported takes precedence.
    pub(super) fn propagate_failure(&mut self, failure: Option<&Failure>) {
        if self.unseen_failure().is_none() {
            self.failure = failure.cloned();
        }
    }

    pub(super) fn unseen_failure(&self) -> Option<&Failure> {
        self.failure.as_ref().filter(|failure| failure.is_unseen())
    }

    fn is_pending(&self, claim: &Claim) -> bool {
        self.pending_steps(claim).next().is_some()
    }

    fn pending_steps(&self, claim: &Claim) -> impl Iterator<Item = StepId> {
        let conflicting = self
            .pending
            .iter()
            .filter(|(_, pending)| pending.conflicts_with(claim));
        conflicting.map(|(step_id, _)| *step_id)
    }
}

impl ForkRecovery for HazardTracker {
    fn recover_from_fork(&mut self) {
        let is_write = |(_, claim): &(StepId, Claim)| claim.access == Access::ReadWrite;
        if self.pending.iter().any(is_write) {
            self.failure = Some(Failure::of_fork());
        }
        self.pending.clear();
        self.running.clear();
        self.holds.retain(|&(thread, _)| survived_fork(thread));
    }
}

/// Waits for the committed work that conflicts with the host's use of memory that is no buffer.
pub(crate) fn wait_for_addresses(addresses: Range<usize>, access: Access) -> Result<()> {
    let claim = Claim::on_addresses(addresses, access);
    waiting::lock_when(|lock| !BY_ADDRESS.get(lock).is_pending(&claim)).map(drop)
}

/// How the host is going to access a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Modify,
    /// Write without reading, so an earlier kernel's failure is not reported.
    Overwrite,
    /// As `Modify`, without waiting for work that is blocked on an event. The host may be about to
    /// write what that work reads, and only then signal it.
    Expose,
}

impl Intent {
    pub(crate) fn access(self) -> Access {
        match self {
            Self::Read => Access::Read,
            Self::Modify | Self::Overwrite | Self::Expose => Access::ReadWrite,
        }
    }
}

/// A host thread's shared or exclusive access to an allocation, like the guard of a reader-writer
/// lock.
pub(crate) struct Hold<'a> {
    claims: SmallVec<[(&'a Guarded<HazardTracker>, Claim); 2]>,
    stays_on_its_thread: PhantomData<*const ()>,
}

// SAFETY: sharing a hold does not move it to another thread.
unsafe impl Sync for Hold<'_> {}

impl<'a> Hold<'a> {
    /// Waits for conflicting users, and raises the error of a writer that nobody waited for.
    pub(crate) fn take(allocation: &'a Allocation, intent: Intent) -> Result<Self> {
        let claims = || Claim::on_allocation(allocation, intent.access());
        let hold_conflict = |lock: &mut Lock| {
            let hold_conflicts =
                claims().map(|(hazards, claim)| hazards.get(lock).hold_conflict(&claim));
            hold_conflicts.max().unwrap_or(HoldConflict::None)
        };
        let mut lock = waiting::lock_when(|lock| match hold_conflict(lock) {
            HoldConflict::None if intent == Intent::Expose => claims().all(|(hazards, claim)| {
                let pending = Vec::from_iter(hazards.get(lock).pending_steps(&claim));
                pending
                    .into_iter()
                    .all(|step_id| queue::is_blocked_on_event(lock, step_id))
            }),
            HoldConflict::None => {
                !claims().any(|(hazards, claim)| hazards.get(lock).is_pending(&claim))
            }
            HoldConflict::OtherThread => false,
            HoldConflict::ThisThread => true,
        })?;
        hold_conflict(&mut lock).check()?;
        let failure = allocation.hazards.get(&mut lock).unseen_failure();
        if let Some(failure) = failure.filter(|_| intent != Intent::Overwrite) {
            return Err(failure.report());
        }
        let claims: SmallVec<[_; 2]> = claims().collect();
        for (hazards, claim) in &claims {
            let holds = &mut hazards.get(&mut lock).holds;
            holds.push((this_thread(), claim.clone()));
        }
        Ok(Self {
            claims,
            stays_on_its_thread: PhantomData,
        })
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut lock = Lock::take();
        for (hazards, claim) in self.claims.drain(..) {
            let (holds, entry) = (&mut hazards.get(&mut lock).holds, (this_thread(), claim));
            if let Some(position) = holds.iter().position(|other| *other == entry) {
                holds.swap_remove(position);
            }
        }
        lock.notify_change();
    }
}
