//! Lets unfinished work end, and reports its errors, before the process exits.
//!
//! Other threads may go on committing for ever. So exit awaits only the work and the callbacks from
//! before it began, and those that the exiting thread or such a callback adds.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::lock::Lock;
use super::{callbacks, failure, queue};

/// Bounded, since a kernel may never end.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
}

/// Begins the exit, and waits until the work that it awaits can go no further and its callbacks
/// have returned. Tells whether that came within `timeout`.
pub fn wait_at_exit(timeout: Duration) -> bool {
    let lock = Lock::take();
    HAS_BEGUN.store(true, Ordering::Relaxed);
    set_awaited(true);
    let is_quiet = |lock: &mut Lock| queue::are_all_quiet(lock) && callbacks::are_done(lock);
    lock.wait_at_most(timeout, is_quiet).1
}

/// Whether exit awaits what this thread adds now.
pub(super) fn awaits_this_thread(_: &mut Lock) -> bool {
    !HAS_BEGUN.load(Ordering::Relaxed) || IS_AWAITED.get()
}

/// Says whether exit awaits what this thread adds from now on.
pub(super) fn set_awaited(is_awaited: bool) {
    IS_AWAITED.set(is_awaited);
}

/// Has the process look after committed work when it exits.
pub(super) fn watch() {
    anymetal_process::exit::run_before_drivers_close(|| {
        let is_finished = wait_at_exit(LONGEST_WAIT);
        failure::print_outstanding();
        if !is_finished {
            failure::print("the process exits with work unfinished; wait for it first");
        }
    });
}
