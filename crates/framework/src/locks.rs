//! The locks that the rest is built from.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A mutex that ignores poisoning, since a panic ends the process.
#[derive(Default)]
pub struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores `value`, and drops the old one outside the lock, where a `dealloc` may take it.
    pub fn set(&self, value: T) {
        let old = std::mem::replace(&mut *self.lock(), value);
        drop(old);
    }
}

impl<T: Clone> Locked<T> {
    pub fn get(&self) -> T {
        self.lock().clone()
    }
}

/// State for whose changes threads can wait.
#[derive(Default)]
pub struct Monitor<T> {
    state: Locked<T>,
    changed: Condvar,
    /// Changed only under the lock. Waking no one would still cost a system call.
    waiters: AtomicUsize,
}

impl<T> Monitor<T> {
    pub const fn new(state: T) -> Self {
        Self {
            state: Locked::new(state),
            changed: Condvar::new(),
            waiters: AtomicUsize::new(0),
        }
    }

    /// Reaches the state for something that no other thread waits for.
    pub fn quietly<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        access(&mut self.state.lock())
    }

    /// Changes the state, and wakes the threads that wait.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut state = self.state.lock();
        if self.waiters.load(Relaxed) > 0 {
            self.changed.notify_all();
        }
        change(&mut state)
    }

    /// Calls `attempt` after each change until it succeeds, and tells whether it did in time.
    pub fn wait(&self, timeout: Duration, mut attempt: impl FnMut(&mut T) -> bool) -> bool {
        let mut state = self.state.lock();
        if attempt(&mut state) {
            return true;
        }
        self.waiters.fetch_add(1, Relaxed);
        let outcome = (self.changed).wait_timeout_while(state, timeout, |state| !attempt(state));
        let (_state, outcome) = outcome.unwrap_or_else(PoisonError::into_inner);
        self.waiters.fetch_sub(1, Relaxed);
        !outcome.timed_out()
    }
}

/// A lock that is taken and given back by calls, with no guard, and that its owner may take again.
#[derive(Default)]
pub struct RecursiveLock(Monitor<Option<(libc::pthread_t, usize)>>);

impl RecursiveLock {
    pub const fn new() -> Self {
        Self(Monitor::new(None))
    }

    /// Tells whether it got the lock within `timeout`.
    pub fn lock(&self, timeout: Duration) -> bool {
        self.0.wait(timeout, |holder| {
            let (owner, depth) = holder.get_or_insert((this_thread(), 0));
            let is_mine = *owner == this_thread();
            *depth += usize::from(is_mine);
            is_mine
        })
    }

    pub fn is_mine(&self) -> bool {
        self.0
            .state
            .lock()
            .is_some_and(|(owner, _)| owner == this_thread())
    }

    /// Tells whether anyone held it.
    pub fn unlock(&self) -> bool {
        self.0.update(|holder| {
            let was_held = holder.is_some();
            *holder = holder.and_then(|(owner, depth)| (depth > 1).then(|| (owner, depth - 1)));
            was_held
        })
    }
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}
