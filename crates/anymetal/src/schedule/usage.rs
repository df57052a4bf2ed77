//! Who is using a buffer: committed work, and host threads.
//!
//! The host waits for committed work before it holds a buffer, and work is not committed while a
//! hold conflicts with it. So committed work never waits for the host.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anymetal_hal::Access;

use super::lock::{Guarded, Lock, Recover, survived_fork, this_thread};
use super::waiting;
use crate::error::refuse;
use crate::{Error, Result};

/// The error of some work, shared by the buffers that it wrote until somebody sees it.
#[derive(Clone)]
pub(super) struct Failure(Arc<(Error, AtomicBool)>);

impl Failure {
    pub(super) fn new(error: Error) -> Self {
        Self(Arc::new((error, AtomicBool::new(false))))
    }

    pub(super) fn of_fork() -> Self {
        Self::new(Error::device(
            "the process forked before this work was finished; wait for it before forking",
        ))
    }

    pub(super) fn error(&self) -> Error {
        self.0.0.clone()
    }

    /// The error, which from now on counts as seen.
    pub(super) fn report(&self) -> Error {
        self.0.1.store(true, Ordering::Relaxed);
        self.error()
    }

    pub(super) fn is_unseen(&self) -> bool {
        !self.0.1.load(Ordering::Relaxed)
    }
}

/// The users of one allocation.
#[derive(Default)]
pub(crate) struct Usage {
    /// Committed batches that use it, and those among them that write it.
    pending: usize,
    pending_writes: usize,
    /// Started batches that use it, all on the queue `running_on`.
    running: usize,
    running_on: usize,
    /// The threads that hold it, and how.
    holds: Vec<(usize, Access)>,
    failure: Option<Failure>,
}

/// What stands between a new user and an allocation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    None,
    /// Another thread's hold, which will end.
    OtherThread,
    /// This thread's own hold, for which it would wait for ever.
    ThisThread,
}

impl Obstacle {
    /// Refuses to go on if waiting would never end.
    pub(super) fn check(self) -> Result<()> {
        if self == Self::ThisThread {
            refuse!(
                "this thread still holds a guard from `read` or `write` on the buffer; drop it first"
            );
        }
        Ok(())
    }
}

impl Usage {
    pub(super) fn obstacle(&self, access: Access) -> Obstacle {
        let conflicts = self
            .holds
            .iter()
            .filter(|&&(_, held)| held == Access::ReadWrite || access == Access::ReadWrite);
        let obstacles = conflicts.map(|&(holder, _)| {
            if holder == this_thread() {
                Obstacle::ThisThread
            } else {
                Obstacle::OtherThread
            }
        });
        obstacles.max().unwrap_or(Obstacle::None)
    }

    pub(super) fn commit(&mut self, access: Access) {
        self.pending += 1;
        self.pending_writes += usize::from(access == Access::ReadWrite);
    }

    pub(super) fn can_start_on(&self, queue: usize) -> bool {
        self.running == 0 || self.running_on == queue
    }

    pub(super) fn start_on(&mut self, queue: usize) {
        self.running += 1;
        self.running_on = queue;
    }

    pub(super) fn finish(&mut self, access: Access, failure: Option<&Failure>) {
        self.running -= 1;
        self.pending -= 1;
        if access == Access::ReadWrite {
            self.pending_writes -= 1;
            if self.unseen_failure().is_none() {
                self.failure = failure.cloned();
            }
        }
    }

    pub(super) fn unseen_failure(&self) -> Option<&Failure> {
        self.failure.as_ref().filter(|failure| failure.is_unseen())
    }

    fn is_pending(&self, access: Access) -> bool {
        match access {
            Access::Read => self.pending_writes > 0,
            Access::ReadWrite => self.pending > 0,
        }
    }
}

impl Recover for Usage {
    fn recover_from_fork(&mut self) {
        let failure = if self.pending_writes > 0 {
            Some(Failure::of_fork())
        } else {
            self.failure.take()
        };
        let mut holds = std::mem::take(&mut self.holds);
        holds.retain(|&(thread, _)| survived_fork(thread));
        *self = Self {
            failure,
            holds,
            ..Self::default()
        };
    }
}

/// What the host means to do with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Modify,
    /// Write without looking, so an earlier kernel's failure does not matter.
    Overwrite,
}

impl Intent {
    pub(crate) fn access(self) -> Access {
        match self {
            Self::Read => Access::Read,
            Self::Modify | Self::Overwrite => Access::ReadWrite,
        }
    }
}

/// This thread's right to touch an allocation.
pub(crate) struct Hold<'a> {
    usage: &'a Guarded<Usage>,
    entry: (usize, Access),
    stays_on_its_thread: PhantomData<*const ()>,
}

// SAFETY: sharing a hold does not move it to another thread.
unsafe impl Sync for Hold<'_> {}

impl<'a> Hold<'a> {
    /// Waits for conflicting users, and raises the error of a writer that nobody waited for.
    pub(crate) fn take(usage: &'a Guarded<Usage>, intent: Intent) -> Result<Self> {
        let access = intent.access();
        let mut lock = waiting::lock_when(|lock| match usage.get(lock).obstacle(access) {
            Obstacle::None => !usage.get(lock).is_pending(access),
            Obstacle::OtherThread => false,
            Obstacle::ThisThread => true,
        })?;
        let state = usage.get(&mut lock);
        state.obstacle(access).check()?;
        if let Some(failure) = state
            .unseen_failure()
            .filter(|_| intent != Intent::Overwrite)
        {
            return Err(failure.report());
        }
        let entry = (this_thread(), access);
        state.holds.push(entry);
        Ok(Self {
            usage,
            entry,
            stays_on_its_thread: PhantomData,
        })
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let mut lock = Lock::take();
        let holds = &mut self.usage.get(&mut lock).holds;
        if let Some(position) = holds.iter().position(|entry| *entry == self.entry) {
            holds.swap_remove(position);
        }
        lock.announce_change();
    }
}
