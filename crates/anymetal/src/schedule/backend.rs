//! Wraps a back end's queue, and waits for its running work if a call into it panics.

use std::panic::{self, AssertUnwindSafe};
use std::process;

use anymetal_hal as hal;

use crate::error::panic_message;
use crate::{Error, Result};

pub(super) struct BackendQueue {
    queue: Box<dyn hal::Queue>,
    panics: u64,
}

/// Proof that a batch was started. A later panic in the back end makes it stale.
pub(super) struct Started {
    panics: u64,
}

impl BackendQueue {
    pub(super) fn new(device: &dyn hal::Device) -> Result<Self> {
        Ok(Self {
            queue: device.queue()?,
            panics: 0,
        })
    }

    /// Runs `action`, which starts a batch.
    pub(super) fn start(
        &mut self,
        action: impl FnOnce(&mut dyn hal::Queue) -> hal::Result<()>,
    ) -> Result<Started> {
        let panics = self.panics;
        self.catch_panic(action).map(|()| Started { panics })
    }

    /// Runs `action`, which finishes that batch, unless a panic has ended it already.
    pub(super) fn finish<T>(
        &mut self,
        started: Started,
        action: impl FnOnce(&mut dyn hal::Queue) -> hal::Result<T>,
    ) -> Result<T> {
        if started.panics != self.panics {
            return Err(internal_error("earlier work left the queue in disorder"));
        }
        self.catch_panic(action)
    }

    /// Turns a panic into an error. Unwinding would skip the bookkeeping, and so block every waiter
    /// for ever.
    fn catch_panic<T>(
        &mut self,
        action: impl FnOnce(&mut dyn hal::Queue) -> hal::Result<T>,
    ) -> Result<T> {
        let payload = match panic::catch_unwind(AssertUnwindSafe(|| action(&mut *self.queue))) {
            Ok(outcome) => return Ok(outcome?),
            Err(payload) => payload,
        };
        self.panics += 1;
        if panic::catch_unwind(AssertUnwindSafe(|| self.queue.abandon())).is_err() {
            // A kernel may still be writing memory that our caller would free.
            process::abort();
        }
        Err(internal_error(panic_message(&*payload)))
    }
}

fn internal_error(text: &str) -> Error {
    Error::device(format!("internal error in anymetal: {text}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
    use std::time::Duration;

    use hal::{Command, Timing};

    use super::*;

    /// Counts its unfinished batches.
    struct CountingQueue(Arc<AtomicUsize>);

    impl hal::Queue for CountingQueue {
        unsafe fn start(&mut self, _: &[Command], _: Timing) -> hal::Result<()> {
            self.0.fetch_add(1, Relaxed);
            Ok(())
        }

        unsafe fn finish(
            &mut self,
            _: &[Command],
            _: Timing,
            _: &AtomicBool,
        ) -> hal::Result<Duration> {
            self.0.fetch_sub(1, Relaxed);
            Ok(Duration::ZERO)
        }

        fn abandon(&mut self) {
            self.0.store(0, Relaxed);
        }
    }

    #[test]
    fn after_a_panic_nothing_runs_and_later_batches_work() {
        let running = Arc::new(AtomicUsize::new(0));
        let mut backend = BackendQueue {
            queue: Box::new(CountingQueue(Arc::clone(&running))),
            panics: 0,
        };
        // SAFETY: there are no commands.
        let start = |queue: &mut dyn hal::Queue| unsafe { queue.start(&[], Timing::Untimed) };
        // SAFETY: as above.
        let finish = |queue: &mut dyn hal::Queue| unsafe {
            queue.finish(&[], Timing::Untimed, &AtomicBool::new(false))
        };

        let earlier = backend.start(start).unwrap();
        let failed = backend.start(|queue| start(queue).map(|()| panic!("half way")));
        assert!(failed.is_err_and(|error| error.to_string().contains("half way")));
        assert_eq!(running.load(Relaxed), 0);

        let later = backend.start(start).unwrap();
        assert!(backend.finish(earlier, finish).is_err());
        assert_eq!(running.load(Relaxed), 1);
        assert!(backend.finish(later, finish).is_ok());
    }
}
