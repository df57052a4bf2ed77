//! The scheduler's one lock, and the cells that it guards.
//!
//! Nothing may be dropped under the lock that could run foreign code or take the lock again:
//! no buffer, batch or callback.

use std::cell::{Cell, UnsafeCell};
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use anymetal_hal::spin::Spin;
use anymetal_process::fork;

/// The condition variable on which a thread waits.
#[derive(Clone, Copy)]
pub(super) enum WaitChannel {
    AnyChange,
    /// Progress of a submission that some thread waits for. It is a channel of its own because
    /// waking that thread after every earlier batch would cost the worker more than the launches
    /// do.
    AwaitedSubmission,
}

/// For each channel, the number of threads that sleep on its condition variable.
type Sleepers = [usize; 2];

static MUTEX: Mutex<Sleepers> = Mutex::new([0; 2]);
static CHANGED: [Condvar; 2] = [const { Condvar::new() }; 2];
/// A sequence counter for each channel, which a thread can spin on without the lock.
static CHANGES: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// The thread that last called `fork`, which is the only one that exists in the child.
static FORKING_THREAD: AtomicUsize = AtomicUsize::new(0);

/// Proof that this thread holds the lock.
pub(crate) struct Lock {
    sleepers: MutexGuard<'static, Sleepers>,
}

impl Lock {
    pub(super) fn take() -> Self {
        static HOLD_ACROSS_FORKS: Once = Once::new();
        HOLD_ACROSS_FORKS.call_once(|| {
            // SAFETY: the handlers only take and release the mutex, on the thread that forks.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child)) };
        });
        Self {
            sleepers: MUTEX.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Wakes the threads that wait on [`WaitChannel::AnyChange`].
    pub(super) fn notify_change(&mut self) {
        self.notify(WaitChannel::AnyChange);
    }

    pub(super) fn notify(&mut self, channel: WaitChannel) {
        let changes = &CHANGES[channel as usize];
        changes.store(changes.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        if self.sleepers[channel as usize] > 0 {
            CHANGED[channel as usize].notify_all();
        }
    }

    /// Waits, without the lock, until `condition` holds under it.
    pub(super) fn wait_until(self, condition: impl FnMut(&mut Self) -> bool) -> Self {
        self.wait_at_most(Duration::MAX, condition).0
    }

    /// As [`Self::wait_until`], and tells whether the condition held in time.
    pub(super) fn wait_at_most(
        self,
        timeout: Duration,
        condition: impl FnMut(&mut Self) -> bool,
    ) -> (Self, bool) {
        self.wait_for(WaitChannel::AnyChange, timeout, condition)
    }

    /// As [`Self::wait_at_most`], for a condition that changes only with a notification on
    /// `channel`.
    pub(super) fn wait_for(
        mut self,
        channel: WaitChannel,
        timeout: Duration,
        mut condition: impl FnMut(&mut Self) -> bool,
    ) -> (Self, bool) {
        if condition(&mut self) {
            return (self, true);
        }
        let start = Instant::now();
        let mut spin = Spin::default();
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            if left.is_zero() {
                return (self, false);
            }
            if spin.is_over() {
                self = self.sleep(channel, left);
            } else {
                let changes = || CHANGES[channel as usize].load(Ordering::Relaxed);
                let seen = changes();
                drop(self);
                spin.until(|| changes() != seen);
                self = Self::take();
            }
            if condition(&mut self) {
                return (self, true);
            }
        }
    }

    fn sleep(mut self, channel: WaitChannel, timeout: Duration) -> Self {
        self.sleepers[channel as usize] += 1;
        let (mut sleepers, _) = CHANGED[channel as usize]
            .wait_timeout(self.sleepers, timeout)
            .unwrap_or_else(PoisonError::into_inner);
        sleepers[channel as usize] -= 1;
        Self { sleepers }
    }
}

thread_local! {
    static HELD_FOR_FORK: Cell<Option<MutexGuard<'static, Sleepers>>> = const { Cell::new(None) };
}

/// A number that no other living thread has. Unlike a `ThreadId`, it can be had in a fork handler.
pub(super) fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| ptr::from_ref(mark).addr())
}

/// Whether `thread` still exists after the last fork.
pub(super) fn survived_fork(thread: usize) -> bool {
    thread == FORKING_THREAD.load(Ordering::Relaxed)
}

extern "C" fn before_fork() {
    _ = HELD_FOR_FORK
        .try_with(|held| held.set(Some(MUTEX.lock().unwrap_or_else(PoisonError::into_inner))));
}

extern "C" fn after_fork() {
    _ = HELD_FOR_FORK.try_with(Cell::take);
}

extern "C" fn in_child() {
    FORKING_THREAD.store(this_thread(), Ordering::Relaxed);
    if let Ok(Some(mut sleepers)) = HELD_FOR_FORK.try_with(Cell::take) {
        *sleepers = Sleepers::default();
    }
}

/// State that must be reset in the child of a `fork`, where the threads that were using it do not
/// exist. What they owned is leaked, not dropped.
pub(crate) trait ForkRecovery {
    fn recover_from_fork(&mut self);
}

/// A cell that only the holder of the [`Lock`] can access. It stores the fork generation of its
/// last access, so that a forked child resets it on first use.
pub(crate) struct Guarded<T>(UnsafeCell<(Option<u64>, T)>);

// SAFETY: like a mutex, the cell hands its contents to one thread at a time.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T: ForkRecovery> Guarded<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(UnsafeCell::new((None, value)))
    }

    pub(super) fn get<'a>(&'a self, _: &'a mut Lock) -> &'a mut T {
        // SAFETY: only one `Lock` exists at a time, and the result borrows it exclusively.
        let (last_generation, value) = unsafe { &mut *self.0.get() };
        let generation = fork::generation();
        if last_generation
            .replace(generation)
            .is_some_and(|last| last != generation)
        {
            value.recover_from_fork();
        }
        value
    }
}
