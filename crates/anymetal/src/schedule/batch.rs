//! A run of commands that goes to the back end in one piece, with all that it keeps alive.

use std::mem;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use anymetal_hal::{self as hal, Access, Timing};
use anymetal_process::trace;
use smallvec::SmallVec;

use super::backend::{BackendQueue, Started};
use super::cancellation::{CancelReason, CancellationToken};
use super::describe::describe;
use super::failure::Failure;
use super::hazards::{BY_ADDRESS, Claim, HazardTracker, HoldConflict, StepId};
use super::lock::{Guarded, Lock};
use super::queue;
use crate::arguments::{HostMemory, ValueCopy};
use crate::log::Log;
use crate::memory::{Allocation, Region, overlap};
use crate::{Result, discovery};

/// Builds a batch again, with more buffers that its kernel may reach through pointers.
pub(crate) type Revision = dyn Fn(&[Region]) -> Result<Batch> + Send + Sync;

/// Checked commands. All memory that they name must be listed with [`Self::uses`] or
/// [`Self::uses_array`].
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) commands: SmallVec<[hal::Command; 1]>,
    /// Declared after the commands, which point into it.
    pub(crate) host_memory: HostMemory,
    pub(crate) logs: Vec<Log>,
    pub(crate) value_copies: Vec<ValueCopy>,
    allocations: SmallVec<[(Arc<Allocation>, Access); 4]>,
    arrays: SmallVec<[(Range<usize>, Access); 2]>,
    /// Whether the commands use back-end buffers that were made for this batch alone, to wrap host
    /// arrays.
    pub(crate) has_transient_buffers: bool,
    pub(crate) timeout: Option<Duration>,
    /// Present until the commit, for a dispatch that can reach the buffers that are resident then.
    pub(crate) revision: Option<Box<Revision>>,
    /// Whether the program cancelled or interrupted it, so that its error need not be printed.
    pub(super) was_interrupted: bool,
    /// Whether a profile was being recorded when it started. It is then timed on the device, since
    /// the wait for a GPU that ran ahead says nothing of how long it took.
    is_profiled: bool,
}

impl Batch {
    /// Notes that a command uses `allocation`.
    pub(crate) fn uses(&mut self, allocation: &Arc<Allocation>, access: Access) {
        // Duplicates are harmless, so only recent entries are searched. A full search would make
        // long command buffers quadratic.
        let mut recent = self.allocations.iter().rev().take(16);
        if !recent.any(|(listed, listed_access)| {
            Arc::ptr_eq(listed, allocation) && *listed_access == access
        }) {
            self.allocations.push((Arc::clone(allocation), access));
        }
    }

    /// Notes that a command uses the host array that spans `addresses`.
    pub(crate) fn uses_array(&mut self, addresses: Range<usize>, access: Access) {
        self.arrays.push((addresses, access));
        self.has_transient_buffers = true;
    }

    /// Whether `later` can become part of this batch. A device may copy wrapped memory around each
    /// batch, so two buffers over the same bytes see each other's results only from one to the
    /// next. A profile has a span for each batch, so while one is recorded commands stay apart.
    pub(crate) fn can_append(&self, later: &Self) -> bool {
        let is_alias = |(allocation, addresses, access): (&Arc<Allocation>, Range<usize>, _)| {
            self.wrapped()
                .any(|(other, other_addresses, other_access)| {
                    !Arc::ptr_eq(allocation, other)
                        && overlap(&addresses, &other_addresses)
                        && [access, other_access].contains(&Access::ReadWrite)
                })
        };
        let stays_apart = |batch: &Self| batch.has_transient_buffers || batch.revision.is_some();
        !(stays_apart(self)
            || stays_apart(later)
            || trace::is_on()
            || later.wrapped().any(is_alias))
    }

    /// Adds a batch that [`Self::can_append`] allows.
    pub(crate) fn append(&mut self, other: Self) {
        self.commands.extend(other.commands);
        self.logs.extend(other.logs);
        self.value_copies.extend(other.value_copies);
        for (allocation, access) in &other.allocations {
            self.uses(allocation, *access);
        }
    }

    /// Whether it must be its queue's only batch in flight. That is so if it uses wrapped host
    /// memory, whose hazards the back end cannot see.
    pub(super) fn runs_alone(&self) -> bool {
        self.has_transient_buffers
            || self
                .allocations
                .iter()
                .any(|(allocation, _)| allocation.is_wrapped())
    }

    /// Which thread, if any, holds one of its buffers in a conflicting way. Host arrays are not
    /// checked, since an array may be a slice of a guard that this thread holds.
    pub(super) fn hold_conflict(&self, lock: &mut Lock) -> HoldConflict {
        let hold_conflicts = self
            .buffer_claims()
            .map(|(hazards, claim)| hazards.get(lock).hold_conflict(&claim));
        hold_conflicts.max().unwrap_or(HoldConflict::None)
    }

    pub(super) fn mark_committed(&self, lock: &mut Lock, step_id: StepId) {
        for (hazards, claim) in self.claims() {
            hazards.get(lock).commit(step_id, claim);
        }
    }

    /// Whether it has no hazard with a hold, or with another queue's running or earlier batches.
    /// Earlier batches that are blocked on an event are ignored: this queue may be the one to
    /// signal it, so waiting could deadlock.
    pub(super) fn can_start(&self, lock: &mut Lock, step_id: StepId) -> bool {
        if self.hold_conflict(lock) != HoldConflict::None {
            return false;
        }
        self.claims().all(|(hazards, claim)| {
            let hazards = hazards.get(lock);
            !hazards.is_in_use_by_other_queue(step_id, &claim)
                && (hazards.earlier_hazards(step_id, &claim).into_iter())
                    .all(|earlier| queue::is_blocked_on_event(lock, earlier))
        })
    }

    pub(super) fn mark_started(&self, lock: &mut Lock, step_id: StepId) {
        for (hazards, claim) in self.claims() {
            hazards.get(lock).start(step_id, claim);
        }
    }

    /// Releases its claims. The allocations that it wrote, and their `aliases`, are tainted with
    /// `failure`, or else with an unreported failure of one of its inputs. The host's next read of
    /// them returns that error.
    pub(super) fn mark_finished(
        &self,
        lock: &mut Lock,
        step_id: StepId,
        failure: Option<Failure>,
        aliases: &[Arc<Allocation>],
    ) {
        for (hazards, claim) in self.claims() {
            hazards.get(lock).finish(step_id, claim);
        }
        let failure = failure.or_else(|| {
            self.allocations
                .iter()
                .find_map(|(allocation, _)| allocation.hazards.get(lock).unseen_failure().cloned())
        });
        for allocation in self.written().chain(aliases) {
            allocation
                .hazards
                .get(lock)
                .propagate_failure(failure.as_ref());
        }
    }

    /// The allocations, of any device, in the host memory that it writes.
    pub(super) fn written_aliases(&self) -> Vec<Arc<Allocation>> {
        let arrays = self.arrays.iter().cloned();
        let arrays = arrays
            .filter_map(|(addresses, access)| (access == Access::ReadWrite).then_some(addresses));
        let buffers = self.written().filter_map(|each| each.shared_addresses());
        let (devices, mut aliases) = (discovery::opened(), Vec::new());
        for addresses in arrays.chain(buffers) {
            for device in &devices {
                aliases.extend(device.addresses().overlapping(&addresses));
            }
        }
        aliases
    }

    /// Hands the commands to the back end.
    ///
    /// # Safety
    ///
    /// The batch is marked as started on the queue that `backend` serves, and [`Self::finish`]
    /// follows, in the order of starting.
    pub(super) unsafe fn start(
        &mut self,
        backend: &mut BackendQueue,
        timing: Timing,
    ) -> Result<Started> {
        self.is_profiled = trace::is_on();
        let timing = self.timing(timing);
        // SAFETY: the commands were checked as they were encoded, and the claims exclude
        // conflicting users.
        backend.start(|queue| unsafe {
            self.host_memory.copy_in();
            queue.start(&self.commands, timing)
        })
    }

    /// Waits for the commands, copies results back to host arrays, and drops the commands and the
    /// arrays' owners.
    ///
    /// # Safety
    ///
    /// This is the oldest unfinished batch of `backend`, and `started` is what [`Self::start`]
    /// gave.
    pub(super) unsafe fn finish(
        &mut self,
        backend: &mut BackendQueue,
        timing: Timing,
        started: Result<Started>,
        token: &CancellationToken,
    ) -> Result<Duration> {
        let timing = self.timing(timing);
        let outcome = started.and_then(|started| {
            // SAFETY: the caller keeps the order, and nothing runs on the host's memory afterwards.
            backend.finish(started, |queue| unsafe {
                let mut finish = || queue.finish(&self.commands, timing, token.flag());
                let outcome = if self.is_profiled {
                    let describe = |time: &hal::Result<_>| {
                        describe(&self.commands, time.as_ref().ok().copied())
                    };
                    trace::detailed_span("launch", describe, finish)
                } else {
                    finish()
                };
                let returned = (self.host_memory.copy_out())
                    .and_then(|()| self.value_copies.iter().try_for_each(|copy| copy.check()));
                let printed = self.logs.iter().try_for_each(|log| log.print());
                match token.reason() {
                    Some(reason) => {
                        self.was_interrupted = matches!(reason, CancelReason::Interrupted);
                        Err(self.stopped(reason))
                    }
                    None => outcome.and_then(|time| returned.and(printed).map(|()| time)),
                }
            })
        });
        self.commands.clear();
        self.logs.clear();
        self.value_copies.clear();
        drop_catching_panic(mem::take(&mut self.host_memory));
        outcome
    }

    fn buffer_claims(&self) -> impl Iterator<Item = (&Guarded<HazardTracker>, Claim)> {
        let allocations = self.allocations.iter();
        allocations.flat_map(|(allocation, access)| Claim::on_allocation(allocation, *access))
    }

    fn claims(&self) -> impl Iterator<Item = (&Guarded<HazardTracker>, Claim)> {
        let arrays = self.arrays.iter().map(|(addresses, access)| {
            (&BY_ADDRESS, Claim::on_addresses(addresses.clone(), *access))
        });
        self.buffer_claims().chain(arrays)
    }

    fn written(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        let allocations = self.allocations.iter();
        allocations
            .filter_map(|(allocation, access)| (*access == Access::ReadWrite).then_some(allocation))
    }

    fn wrapped(&self) -> impl Iterator<Item = (&Arc<Allocation>, Range<usize>, Access)> {
        self.allocations.iter().filter_map(|(allocation, access)| {
            Some((allocation, allocation.wrapped_addresses()?, *access))
        })
    }

    fn timing(&self, wanted: Timing) -> Timing {
        if self.is_profiled {
            Timing::Timed
        } else {
            wanted
        }
    }

    #[cold]
    fn stopped(&self, reason: CancelReason) -> hal::Error {
        let what = match &self.commands[..] {
            [hal::Command::Dispatch(dispatch)] => {
                format!("kernel `{}`", dispatch.kernel.info().name)
            }
            _ => "the command buffer".to_owned(),
        };
        let why = match (reason, self.timeout) {
            (CancelReason::TimedOut, Some(timeout)) => {
                format!("ran past its timeout of {timeout:?}")
            }
            _ => "was interrupted".to_owned(),
        };
        hal::Error::Kernel(format!("{what} {why}; what it writes may be incomplete"))
    }
}

/// Drops a value that may run the user's destructors, whose panic must not kill a queue's worker.
/// The panic hook has printed the message.
pub(super) fn drop_catching_panic<T>(value: T) {
    _ = panic::catch_unwind(AssertUnwindSafe(|| drop(value)));
}
