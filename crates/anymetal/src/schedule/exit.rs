//! Lets unfinished work end, and reports its errors, before the process exits.
//!
//! Other threads may go on committing for ever, so the process cannot wait for everything. It
//! *awaits* only the work and the callbacks that were added before the exit began, or later by the
//! exiting thread or by an awaited callback.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::lock::Lock;
use super::{callbacks, failure, queue};

/// The wait is bounded, since a kernel may never end.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
}

/// Begins the exit, and waits until all awaited work is finished or blocked on an event, and its
/// callbacks have returned. Tells whether that happened within `timeout`.
pub fn wait_at_exit(timeout: Duration) -> bool {
    let lock = Lock::take();
    HAS_BEGUN.store(true, Ordering::Relaxed);
    set_awaited(true);
    let is_quiescent =
        |lock: &mut Lock| queue::are_all_quiescent(lock) && callbacks::are_done(lock);
    lock.wait_at_most(timeout, is_quiescent).1
}

/// Whether work and callbacks that this thread adds now are awaited.
pub(super) fn awaits_this_thread(_: &mut Lock) -> bool {
    !HAS_BEGUN.load(Ordering::Relaxed) || IS_AWAITED.get()
}

/// Sets whether work and callbacks that this thread adds during the exit are awaited.
pub(super) fn set_awaited(is_awaited: bool) {
    IS_AWAITED.set(is_awaited);
}

/// Makes the process wait for committed work, and print its unreported errors, when it exits.
pub(super) fn register_hook() {
    anymetal_process::exit::run_before_drivers_close(|| {
        let is_finished = wait_at_exit(EXIT_TIMEOUT);
        failure::print_outstanding();
        if !is_finished {
            failure::print("the process exits with work unfinished; wait for it first");
        }
    });
}
