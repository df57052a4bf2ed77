//! Command queues, and the order in which command buffers reach the scheduler.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::CommandBuffer;
use crate::mtl::{ResidencySet, ResidencySets};
use crate::schedule::{Queue, Step};
use crate::{Device, Error, Result, Submission};

/// Runs command buffers in the order of their commits, or of their calls of
/// [`enqueue`](CommandBuffer::enqueue).
///
/// Launches have a queue of their own. Work on different queues is ordered by
/// [`Event`](crate::Event)s, and by its commits where one writes memory that the other uses.
#[derive(Clone)]
pub struct CommandQueue(Arc<Inner>);

struct Inner {
    device: Device,
    scheduled: Arc<Queue>,
    reservations: Mutex<Reservations>,
    residency_sets: ResidencySets,
}

/// The places of command buffers that have yet to reach the scheduler. There are none unless the
/// program calls `enqueue`.
#[derive(Default)]
struct Reservations {
    /// A place is `None` until its command buffer is committed.
    places: VecDeque<Option<DeferredCommit>>,
    /// The number of the first of `places`.
    first: usize,
    /// Whether a thread is passing commits on. It does so without the lock, since that can block.
    is_draining: bool,
}

/// A reserved position in a queue's order.
#[derive(Clone, Copy)]
pub(super) struct Place(usize);

/// A committed command buffer that waits for those enqueued before it.
pub(super) struct DeferredCommit {
    pub(super) steps: Vec<Step>,
    pub(super) submission: Submission,
    pub(super) on_scheduled: Box<dyn FnOnce() + Send>,
}

impl CommandQueue {
    pub(crate) fn new(device: &Device, scheduled: Arc<Queue>) -> Self {
        Self(Arc::new(Inner {
            device: device.clone(),
            scheduled,
            reservations: Mutex::default(),
            residency_sets: ResidencySets::default(),
        }))
    }

    /// The device that it feeds.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// An empty command buffer.
    pub fn command_buffer(&self) -> CommandBuffer {
        CommandBuffer::new(self.clone())
    }

    /// As [`CommandBuffer::use_residency_set`] for every command buffer that is committed from now
    /// on.
    pub fn add_residency_set(&self, set: &ResidencySet) {
        self.0.residency_sets.add(set);
    }

    /// Undoes [`Self::add_residency_set`].
    pub fn remove_residency_set(&self, set: &ResidencySet) {
        self.0.residency_sets.remove(set);
    }

    pub(super) fn residency_sets(&self) -> &ResidencySets {
        &self.0.residency_sets
    }

    pub(super) fn reserve(&self) -> Place {
        self.0.lock().reserve()
    }

    /// Reserves a place unless a commit could go straight to the scheduler.
    pub(super) fn reserve_if_blocked(&self) -> Option<Place> {
        let mut reservations = self.0.lock();
        let is_blocked = reservations.is_draining || !reservations.places.is_empty();
        is_blocked.then(|| reservations.reserve())
    }

    /// Gives all of `steps` to the scheduler, or on failure none.
    pub(super) fn commit_now(&self, steps: &mut Vec<Step>, submission: &Submission) -> Result<()> {
        self.0.scheduled.commit(steps, submission)
    }

    /// Fills a reserved place, and passes on each commit that has no empty place before it.
    pub(super) fn commit_at(&self, Place(number): Place, commit: DeferredCommit) {
        let mut reservations = self.0.lock();
        let index = number - reservations.first;
        reservations.places[index] = Some(commit);
        if reservations.is_draining {
            return;
        }
        reservations.is_draining = true;
        let mut passed_on = Vec::new();
        while let Some(Some(mut next)) = reservations.places.pop_front_if(|place| place.is_some()) {
            reservations.first += 1;
            drop(reservations);
            // Its own call of `commit` may have returned long ago, so the error goes to its
            // waiters.
            if let Err(error) = self.commit_now(&mut next.steps, &next.submission) {
                next.submission.fail(error);
            }
            passed_on.push(next);
            reservations = self.0.lock();
        }
        reservations.is_draining = false;
        drop(reservations);
        for commit in passed_on {
            (commit.on_scheduled)();
        }
    }
}

impl Inner {
    fn lock(&self) -> MutexGuard<'_, Reservations> {
        let reservations = self.reservations.lock();
        reservations.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reservations {
    fn reserve(&mut self) -> Place {
        self.places.push_back(None);
        Place(self.first + self.places.len() - 1)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        for commit in self.lock().places.drain(..).flatten() {
            commit.submission.fail(Error::argument(
                "the command buffer never ran: one that was enqueued before it was not committed",
            ));
        }
        self.scheduled.close();
    }
}

impl fmt::Debug for CommandQueue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CommandQueue")
            .field("device", &self.device().id())
            .finish()
    }
}
