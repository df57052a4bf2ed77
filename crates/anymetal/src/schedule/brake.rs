//! Stops a queue's work early, after a time-out or an interrupt.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use super::lock::Lock;
use super::watchdog;

/// A batch's place among all that its queue was given.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

/// Why a batch was stopped.
pub(super) enum Reason {
    TimedOut,
    Interrupted,
}

/// The flag that a queue's running kernel polls. It changes only under the lock.
#[derive(Default)]
pub(super) struct Brake {
    flag: AtomicBool,
    timed_out: AtomicBool,
    tickets: AtomicU64,
    interrupted_tickets: AtomicU64,
}

impl Brake {
    pub(super) fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    pub(super) fn next_ticket(&self, _: &mut Lock) -> Ticket {
        let ticket = self.tickets.load(Relaxed);
        self.tickets.store(ticket + 1, Relaxed);
        Ticket(ticket)
    }

    /// Turns to the batch that runs next. With a time-out, [`watchdog::forget`] follows its end.
    pub(super) fn attend(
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

    pub(super) fn reason(&self) -> Option<Reason> {
        self.flag.load(Acquire).then(|| {
            if self.timed_out.load(Relaxed) {
                Reason::TimedOut
            } else {
                Reason::Interrupted
            }
        })
    }
}
