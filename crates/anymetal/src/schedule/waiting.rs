//! Waits that the host language can end, as Python does on Ctrl-C.

use std::panic;

use anymetal_process::cancellation::{self, POLL_INTERVAL};

use super::Submission;
use super::lock::Lock;
use crate::{Error, Result, discovery};

/// Takes the lock once `condition` holds under it.
pub(super) fn lock_when(mut condition: impl FnMut(&mut Lock) -> bool) -> Result<Lock> {
    loop {
        if let (lock, true) = Lock::take().wait_at_most(POLL_INTERVAL, &mut condition) {
            return Ok(lock);
        }
        if stop_if_requested() {
            return Err(Error::device("the wait was interrupted"));
        }
    }
}

/// Waits for work that borrows the caller's memory, and so can be stopped but not left behind.
pub(super) fn see_through(submission: &Submission) -> Result<()> {
    while !submission.wait_timeout(POLL_INTERVAL)? {
        // The check runs the host's code, whose panic would end the borrow.
        if let Err(payload) = panic::catch_unwind(stop_if_requested) {
            submission.cancel();
            _ = submission.wait();
            panic::resume_unwind(payload);
        }
    }
    Ok(())
}

fn stop_if_requested() -> bool {
    let is_requested = cancellation::is_requested();
    if is_requested {
        discovery::interrupt_all();
    }
    is_requested
}
