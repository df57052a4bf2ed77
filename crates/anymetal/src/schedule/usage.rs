//! Who is using some memory: committed work, and host threads.
//!
//! The host waits for committed work before it holds a buffer, and work is not committed while a
//! hold conflicts with it. So committed work never waits for the host.
//!
//! Each allocation has a [`Usage`]. Memory that can be reached in other ways too, as arrays, wraps
//! and views can, is also claimed [`BY_ADDRESS`].

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;

use anymetal_hal::Access;
use smallvec::SmallVec;

use super::failure::Failure;
use super::lock::{Guarded, Lock, Recover, survived_fork, this_thread};
use super::waiting;
use crate::Result;
use crate::error::refuse;
use crate::memory::{Allocation, overlap};

/// The users of the process's addresses, on all devices. A GPU's addresses differ from the host's.
pub(super) static BY_ADDRESS: Guarded<Usage> = Guarded::new(Usage::NONE);

/// The users of one allocation, or of all addresses.
pub(crate) struct Usage {
    /// Unfinished batches, in the order of their commits.
    pending: VecDeque<(Turn, Claim)>,
    /// Those of them that have started.
    running: VecDeque<(Turn, Claim)>,
    /// The threads that hold it.
    holds: Vec<(usize, Claim)>,
    failure: Option<Failure>,
}

/// What one user does with some memory.
#[derive(Clone, PartialEq)]
pub(super) struct Claim {
    /// Absent for a whole allocation.
    addresses: Option<Range<usize>>,
    access: Access,
}

/// A step's queue, and its place among all that were committed to any.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Turn {
    pub(super) queue: usize,
    pub(super) number: u64,
}

/// What stands between a new user and some memory.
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

impl Claim {
    pub(super) fn on_addresses(addresses: Range<usize>, access: Access) -> Self {
        Self {
            addresses: Some(addresses),
            access,
        }
    }

    /// What a user of `allocation` claims, and where.
    pub(super) fn on_allocation(
        allocation: &Allocation,
        access: Access,
    ) -> impl Iterator<Item = (&Guarded<Usage>, Self)> {
        let whole = Self {
            addresses: None,
            access,
        };
        let shared = allocation.shared_addresses();
        let shared = shared.map(|addresses| (&BY_ADDRESS, Self::on_addresses(addresses, access)));
        [(&allocation.usage, whole)].into_iter().chain(shared)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.access == Access::ReadWrite || other.access == Access::ReadWrite)
            && match (&self.addresses, &other.addresses) {
                (Some(first), Some(second)) => overlap(first, second),
                _ => true,
            }
    }
}

impl Usage {
    pub(crate) const NONE: Self = Self {
        pending: VecDeque::new(),
        running: VecDeque::new(),
        holds: Vec::new(),
        failure: None,
    };

    pub(super) fn obstacle(&self, claim: &Claim) -> Obstacle {
        let conflicts = self
            .holds
            .iter()
            .filter(|(_, held)| held.conflicts_with(claim));
        let obstacles = conflicts.map(|&(holder, _)| {
            if holder == this_thread() {
                Obstacle::ThisThread
            } else {
                Obstacle::OtherThread
            }
        });
        obstacles.max().unwrap_or(Obstacle::None)
    }

    pub(super) fn commit(&mut self, turn: Turn, claim: Claim) {
        self.pending.push_back((turn, claim));
    }

    /// Whether a batch of another queue is running that this one must not run beside. A back end's
    /// buffer serves one queue at a time, even for reading.
    pub(super) fn is_taken(&self, turn: Turn, claim: &Claim) -> bool {
        self.running.iter().any(|(other, running)| {
            other.queue != turn.queue
                && (claim.addresses.is_none() || running.conflicts_with(claim))
        })
    }

    /// The first conflicting batch of each other queue that was committed earlier.
    pub(super) fn earlier_conflicts(&self, turn: Turn, claim: &Claim) -> SmallVec<[Turn; 2]> {
        let mut conflicts = SmallVec::<[Turn; 2]>::new();
        let is_earlier = |(other, _): &&(Turn, Claim)| other.number < turn.number;
        for (other, pending) in self.pending.iter().take_while(is_earlier) {
            if other.queue != turn.queue
                && pending.conflicts_with(claim)
                && conflicts.iter().all(|found| found.queue != other.queue)
            {
                conflicts.push(*other);
            }
        }
        conflicts
    }

    pub(super) fn start(&mut self, turn: Turn, claim: Claim) {
        self.running.push_back((turn, claim));
    }

    pub(super) fn finish(&mut self, turn: Turn, claim: Claim) {
        let entry = (turn, claim);
        for entries in [&mut self.pending, &mut self.running] {
            if let Some(position) = entries.iter().position(|other| *other == entry) {
                entries.remove(position);
            }
        }
    }

    /// Notes how a writer ended, unless an earlier failure has yet to be seen.
    pub(super) fn inherit(&mut self, failure: Option<&Failure>) {
        if self.unseen_failure().is_none() {
            self.failure = failure.cloned();
        }
    }

    pub(super) fn unseen_failure(&self) -> Option<&Failure> {
        self.failure.as_ref().filter(|failure| failure.is_unseen())
    }

    fn is_pending(&self, claim: &Claim) -> bool {
        self.pending
            .iter()
            .any(|(_, pending)| pending.conflicts_with(claim))
    }
}

impl Recover for Usage {
    fn recover_from_fork(&mut self) {
        let is_write = |(_, claim): &(Turn, Claim)| claim.access == Access::ReadWrite;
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
    claims: SmallVec<[(&'a Guarded<Usage>, Claim); 2]>,
    stays_on_its_thread: PhantomData<*const ()>,
}

// SAFETY: sharing a hold does not move it to another thread.
unsafe impl Sync for Hold<'_> {}

impl<'a> Hold<'a> {
    /// Waits for conflicting users, and raises the error of a writer that nobody waited for.
    pub(crate) fn take(allocation: &'a Allocation, intent: Intent) -> Result<Self> {
        let claims = || Claim::on_allocation(allocation, intent.access());
        let obstacle = |lock: &mut Lock| {
            let obstacles = claims().map(|(usage, claim)| usage.get(lock).obstacle(&claim));
            obstacles.max().unwrap_or(Obstacle::None)
        };
        let mut lock = waiting::lock_when(|lock| match obstacle(lock) {
            Obstacle::None => !claims().any(|(usage, claim)| usage.get(lock).is_pending(&claim)),
            Obstacle::OtherThread => false,
            Obstacle::ThisThread => true,
        })?;
        obstacle(&mut lock).check()?;
        let failure = allocation.usage.get(&mut lock).unseen_failure();
        if let Some(failure) = failure.filter(|_| intent != Intent::Overwrite) {
            return Err(failure.report());
        }
        let claims: SmallVec<[_; 2]> = claims().collect();
        for (usage, claim) in &claims {
            let holds = &mut usage.get(&mut lock).holds;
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
        for (usage, claim) in self.claims.drain(..) {
            let (holds, entry) = (&mut usage.get(&mut lock).holds, (this_thread(), claim));
            if let Some(position) = holds.iter().position(|other| *other == entry) {
                holds.swap_remove(position);
            }
        }
        lock.announce_change();
    }
}
