//! Keeps other threads out of a driver while the exiting process takes it down.
//!
//! A driver frees its state in exit handlers of its own, and crashes or hangs if a thread is inside
//! it then. Handlers run in reverse order, so ours is added again after each step that adds some.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::fork;

/// Bounded, since a thread may be waiting for a kernel that never ends.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

static FIRST_STEP: OnceLock<fn()> = OnceLock::new();
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static VISITS: AtomicUsize = AtomicUsize::new(0);
/// The process that made the latest visit. A forked child lacks its parent's visitors.
static VISITED_GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_EXITING_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Has `step` run at exit, while the drivers still work. Only the first call counts.
pub fn run_before_drivers_close(step: fn()) {
    FIRST_STEP.get_or_init(|| {
        add_handler();
        step
    });
}

/// Whether only the exiting thread may still use a driver.
pub fn drivers_are_closed() -> bool {
    IS_CLOSED.load(SeqCst)
}

/// What happens at exit. A host that knows sooner may call it itself; only the first call counts.
pub extern "C" fn shut_down() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if HAS_RUN.swap(true, SeqCst) {
        return;
    }
    IS_EXITING_THREAD.set(true);
    if let Some(step) = FIRST_STEP.get() {
        _ = panic::catch_unwind(step);
    }
    IS_CLOSED.store(true, SeqCst);
    let start = Instant::now();
    while VISITS.load(SeqCst) > 0
        && VISITED_GENERATION.load(SeqCst) == fork::generation()
        && start.elapsed() < LONGEST_WAIT
    {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Has [`shut_down`] run before the exit handlers that were added so far.
pub(crate) fn add_handler() {
    // SAFETY: the handler does not unwind, and runs before this library is unloaded.
    unsafe { libc::atexit(shut_down) };
}

/// A thread's stay in a driver, for which exit waits.
#[cfg(target_os = "linux")]
pub(crate) struct Visit(());

#[cfg(target_os = "linux")]
impl Visit {
    pub(crate) fn begin() -> crate::Result<Self> {
        VISITED_GENERATION.store(fork::generation(), SeqCst);
        VISITS.fetch_add(1, SeqCst);
        let visit = Self(());
        if drivers_are_closed() && !IS_EXITING_THREAD.get() {
            return Err(crate::Error::Device("the process is exiting".to_owned()));
        }
        Ok(visit)
    }
}

#[cfg(target_os = "linux")]
impl Drop for Visit {
    fn drop(&mut self) {
        VISITS.fetch_sub(1, SeqCst);
    }
}
