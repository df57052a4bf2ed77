//! Counters by which queues and the host wait for each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::lock::Lock;

/// A counter that rises from zero. The host, and command buffers on any queue of any device, can
/// signal it and wait for it.
#[derive(Clone, Debug)]
pub struct Event(Arc<AtomicU64>);

impl Event {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// The highest value signalled so far.
    pub fn value(&self) -> u64 {
        self.0.load(Ordering::Acquire)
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

    pub(super) fn signal_under(&self, lock: &mut Lock, value: u64) {
        self.0.fetch_max(value, Ordering::Release);
        lock.notify_change();
    }
}
