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
use super::brake::{Brake, Reason};
use super::failure::Failure;
use super::lock::{Guarded, Lock};
use super::queue;
use super::usage::{BY_ADDRESS, Claim, Obstacle, Turn, Usage};
use crate::arguments::{HostMemory, ValueCopy};
use crate::log::Log;
use crate::memory::{Allocation, overlap};
use crate::{Result, discovery};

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
    /// Whether the commands reach host memory through a buffer that was made for them alone.
    pub(crate) has_own_buffers: bool,
    pub(crate) timeout: Option<Duration>,
    /// Whether the program itself stopped it.
    pub(super) was_interrupted: bool,
}

impl Batch {
    /// Notes that a command uses `allocation`.
    pub(crate) fn uses(&mut self, allocation: &Arc<Allocation>, access: Access) {
        // Repeats are harmless, so a short look back keeps long command buffers linear.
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
        self.has_own_buffers = true;
    }

    /// Whether `later` can become part of this batch. A device may copy wrapped memory around each
    /// batch, so two buffers over the same bytes see each other's results only from one to the next.
    pub(crate) fn can_append(&self, later: &Self) -> bool {
        let is_alias = |(allocation, addresses, access): (&Arc<Allocation>, Range<usize>, _)| {
            self.wrapped()
                .any(|(other, other_addresses, other_access)| {
                    !Arc::ptr_eq(allocation, other)
                        && overlap(&addresses, &other_addresses)
                        && [access, other_access].contains(&Access::ReadWrite)
                })
        };
        !self.has_own_buffers && !later.has_own_buffers && !later.wrapped().any(is_alias)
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

    /// Whether it must be its queue's only unfinished batch, because it reaches memory by a way
    /// that the back end cannot order.
    pub(super) fn runs_alone(&self) -> bool {
        self.has_own_buffers
            || self
                .allocations
                .iter()
                .any(|(allocation, _)| allocation.is_wrapped())
    }

    /// Holds do not concern host arrays, since an array may be borrowed from a guard.
    pub(super) fn obstacle(&self, lock: &mut Lock) -> Obstacle {
        let obstacles = self
            .buffer_claims()
            .map(|(usage, claim)| usage.get(lock).obstacle(&claim));
        obstacles.max().unwrap_or(Obstacle::None)
    }

    pub(super) fn mark_committed(&self, lock: &mut Lock, turn: Turn) {
        for (usage, claim) in self.claims() {
            usage.get(lock).commit(turn, claim);
        }
    }

    /// It follows the conflicting batches that other queues were given earlier, except those that
    /// wait for an event: this batch's queue may be the one to signal that.
    pub(super) fn can_start(&self, lock: &mut Lock, turn: Turn) -> bool {
        self.claims().all(|(usage, claim)| {
            let usage = usage.get(lock);
            !usage.is_taken(turn, &claim)
                && (usage.earlier_conflicts(turn, &claim).into_iter())
                    .all(|earlier| queue::is_held_by_event(lock, earlier))
        })
    }

    pub(super) fn mark_started(&self, lock: &mut Lock, turn: Turn) {
        for (usage, claim) in self.claims() {
            usage.get(lock).start(turn, claim);
        }
    }

    /// What it wrote inherits `failure`, or else any unseen failure of what it read. So do the
    /// `aliases` of what it wrote.
    pub(super) fn mark_finished(
        &self,
        lock: &mut Lock,
        turn: Turn,
        failure: Option<Failure>,
        aliases: &[Arc<Allocation>],
    ) {
        for (usage, claim) in self.claims() {
            usage.get(lock).finish(turn, claim);
        }
        let failure = failure.or_else(|| {
            self.allocations
                .iter()
                .find_map(|(allocation, _)| allocation.usage.get(lock).unseen_failure().cloned())
        });
        for allocation in self.written().chain(aliases) {
            allocation.usage.get(lock).inherit(failure.as_ref());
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
        // SAFETY: the commands were checked as they were made, and the marks keep others away.
        backend.start(|queue| unsafe {
            self.host_memory.copy_in();
            queue.start(&self.commands, timing)
        })
    }

    /// Waits for the commands, and lets go of them and of the host's memory.
    ///
    /// # Safety
    ///
    /// This is the oldest unfinished batch of `backend`, and `started` is what [`Self::start`] gave.
    pub(super) unsafe fn finish(
        &mut self,
        backend: &mut BackendQueue,
        timing: Timing,
        started: Result<Started>,
        brake: &Brake,
    ) -> Result<Duration> {
        let outcome = started.and_then(|started| {
            // SAFETY: the caller keeps the order, and nothing runs on the host's memory afterwards.
            backend.finish(started, |queue| unsafe {
                let finish = || queue.finish(&self.commands, timing, brake.flag());
                let outcome = trace::span("launch", || self.name(), finish);
                let returned = (self.host_memory.copy_out())
                    .and_then(|()| self.value_copies.iter().try_for_each(|copy| copy.check()));
                let printed = self.logs.iter().try_for_each(|log| log.print());
                match brake.reason() {
                    Some(reason) => {
                        self.was_interrupted = matches!(reason, Reason::Interrupted);
                        Err(self.stopped(reason))
                    }
                    None => outcome.and_then(|time| returned.and(printed).map(|()| time)),
                }
            })
        });
        self.commands.clear();
        self.logs.clear();
        self.value_copies.clear();
        drop_contained(mem::take(&mut self.host_memory));
        outcome
    }

    fn buffer_claims(&self) -> impl Iterator<Item = (&Guarded<Usage>, Claim)> {
        let allocations = self.allocations.iter();
        allocations.flat_map(|(allocation, access)| Claim::on_allocation(allocation, *access))
    }

    fn claims(&self) -> impl Iterator<Item = (&Guarded<Usage>, Claim)> {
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

    /// What a profile calls it.
    fn name(&self) -> String {
        let name = |command: &hal::Command| match command {
            hal::Command::Dispatch(dispatch) => dispatch.kernel.info().name.clone(),
            hal::Command::Copy { .. } => "copy".to_owned(),
            hal::Command::Fill { .. } => "fill".to_owned(),
        };
        match &self.commands[..] {
            [] => "no commands".to_owned(),
            [only] => name(only),
            [first, rest @ ..] => format!("{} and {} more commands", name(first), rest.len()),
        }
    }

    #[cold]
    fn stopped(&self, reason: Reason) -> hal::Error {
        let what = match &self.commands[..] {
            [hal::Command::Dispatch(dispatch)] => {
                format!("kernel `{}`", dispatch.kernel.info().name)
            }
            _ => "the command buffer".to_owned(),
        };
        let why = match (reason, self.timeout) {
            (Reason::TimedOut, Some(timeout)) => format!("ran past its timeout of {timeout:?}"),
            _ => "was interrupted".to_owned(),
        };
        hal::Error::Kernel(format!("{what} {why}; what it writes may be incomplete"))
    }
}

/// Drops what may hold an owner of the user's, whose panic must not end a queue's work. The panic
/// hook has printed the message.
pub(super) fn drop_contained<T>(value: T) {
    _ = panic::catch_unwind(AssertUnwindSafe(|| drop(value)));
}
