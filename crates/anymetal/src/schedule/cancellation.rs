//! Cooperative cancellation of a queue's work, after a time-out, an interrupt or
//! `Submission::cancel`.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use super::lock::Lock;
use super::watchdog;

/// A batch's sequence number in its queue. An interrupt cancels every ticket that was issued before
/// it.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

/// Why a batch was stopped.
pub(super) enum CancelReason {
    TimedOut,
    Interrupted,
}

/// The flag that a queue's running kernel polls. It changes only under the lock.
#[derive(Default)]
pub(super) struct CancellationToken {
    flag: AtomicBool,
    timed_out: AtomicBool,
    /// How many tickets have been issued.
    tickets: AtomicU64,
    /// Tickets below this number are cancelled.
    interrupted_tickets: AtomicU64,
}

impl CancellationToken {
    pub(super) fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    pub(super) fn next_ticket(&self, _: &mut Lock) -> Ticket {
        let ticket = self.tickets.load(Relaxed);
        self.tickets.store(ticket + 1, Relaxed);
        Ticket(ticket)
    }

    /// Resets the flag for the batch that runs next, or sets it if that batch was interrupted
    /// already. With a time-out, the caller calls [`watchdog::unwatch`] when the batch ends.
    pub(super) fn arm(
        self: &Arc<Self>,
        lock: &mut Lock,
        Ticket(ticket): Ticket,
        timeout: Option<Duration>,
    ) {
        self.timed_out.store(false, Relaxed);
        let is_interrupted = ticket < self.interrupted_tickets.load(Relaxed);
        self.flag.store(is_interrupted, Relaxed);
        if let Some(timeout) = timeout {
            watchdog::watch(lock, self, timeout);
        }
    }

    /// Stops every batch that has a ticket by now.
    pub(super) fn interrupt(&self, _: &mut Lock) {
        self.interrupted_tickets
            .store(self.tickets.load(Relaxed), Relaxed);
        self.flag.store(true, Release);
    }

    /// Stops the running batch alone.
    pub(super) fn cancel(&self, _: &mut Lock) {
        self.flag.store(true, Release);
    }

    /// Stops the running batch, because its time is up.
    pub(super) fn time_out(&self, _: &mut Lock) {
        if !self.flag.load(Relaxed) {
            self.timed_out.store(true, Relaxed);
            self.flag.store(true, Release);
        }
    }

    pub(super) fn reason(&self) -> Option<CancelReason> {
        self.flag.load(Acquire).then(|| {
            if self.timed_out.load(Relaxed) {
                CancelReason::TimedOut
            } else {
                CancelReason::Interrupted
            }
        })
    }
}
