//! Waits that the host language can cancel, as Python does on Ctrl-C.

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
        if interrupt_if_requested() {
            return Err(Error::device("the wait was interrupted"));
        }
    }
}

/// Waits for work that borrows the caller's memory. Cancellation interrupts the work, but this
/// still returns only once it has ended.
pub(super) fn wait_to_completion(submission: &Submission) -> Result<()> {
    while !submission.wait_timeout(POLL_INTERVAL)? {
        // The hook runs the host's code. If that panics, the work must end before unwinding frees
        // the memory that it borrows.
        if let Err(payload) = panic::catch_unwind(interrupt_if_requested) {
            submission.cancel();
            _ = submission.wait();
            panic::resume_unwind(payload);
        }
    }
    Ok(())
}

fn interrupt_if_requested() -> bool {
    let is_requested = cancellation::is_requested();
    if is_requested {
        discovery::interrupt_all();
    }
    is_requested
}
