//! Counters by which queues and the host wait for each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fmt, mem};

use super::Submission;
use super::lock::{ForkRecovery, Guarded, Lock};
use crate::Result;

/// A counter that rises from zero. The host, and command buffers on any queue of any device, can
/// signal it and wait for it.
#[derive(Clone)]
pub struct Event(Arc<Inner>);

struct Inner {
    value: AtomicU64,
    listeners: Guarded<Listeners>,
}

/// Each is a submission without work, which is completed when its value is reached.
struct Listeners(Vec<(u64, Submission)>);

impl ForkRecovery for Listeners {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(&mut self.0));
    }
}

impl Event {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Inner {
            value: AtomicU64::new(0),
            listeners: Guarded::new(Listeners(Vec::new())),
        }))
    }

    /// The highest value signalled so far.
    pub fn value(&self) -> u64 {
        self.0.value.load(Ordering::Acquire)
    }

    /// Raises the value. A lower one does nothing.
    pub fn signal(&self, value: u64) {
        self.signal_under(&mut Lock::take(), value);
    }

    /// Waits until the value is at least `value`.
    pub fn wait(&self, value: u64) {
        self.wait_timeout(value, Duration::MAX);
    }

    /// As [`Self::wait`] for at most `timeout`, and tells whether the value was reached.
    pub fn wait_timeout(&self, value: u64, timeout: Duration) -> bool {
        Lock::take()
            .wait_at_most(timeout, |_| self.value() >= value)
            .1
    }

    /// Has `callback` called once the value is at least `value`, even if it already is. It runs on
    /// the thread of [`Submission::on_completed`].
    pub fn on_reached(&self, value: u64, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let listener = Submission::new();
        listener.when_done(|_| callback())?;
        let mut lock = Lock::take();
        self.0.listeners.get(&mut lock).0.push((value, listener));
        self.signal_under(&mut lock, 0);
        Ok(())
    }

    pub(super) fn signal_under(&self, lock: &mut Lock, value: u64) {
        let value = value.max(self.0.value.fetch_max(value, Ordering::Release));
        let Listeners(listeners) = self.0.listeners.get(lock);
        let mut due = Vec::from_iter(listeners.extract_if(.., |(awaited, _)| *awaited <= value));
        due.sort_by_key(|(awaited, _)| *awaited);
        for (_, listener) in due {
            listener.complete(lock);
        }
        lock.notify_change();
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Event").field(&self.value()).finish()
    }
}
