//! Lets unfinished work end before the process takes its drivers down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Bounded, since a kernel may never end.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Handlers run in reverse order, so one added once there is work runs before its driver's.
pub(crate) fn wait_for_work_at_exit() {
    static IS_ADDED: AtomicBool = AtomicBool::new(false);
    extern "C" fn wait() {
        crate::error::call(|| {
            anymetal::internal::wait_for_all_work(LONGEST_WAIT);
            Ok(())
        });
    }
    if !IS_ADDED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and this library is never unloaded.
        unsafe { libc::atexit(wait) };
    }
}
