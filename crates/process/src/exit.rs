//! Keeps other threads out of a GPU driver while the exiting process shuts it down.
//!
//! A driver frees its state in `atexit` handlers of its own, and crashes or hangs if a thread is
//! calling it then. Every call into a driver therefore holds a [`DriverGuard`], and our handler
//! waits for the live guards and refuses new ones. Handlers run in reverse order of registration,
//! so ours is registered again after each step at which the driver registers its own.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::fork;

/// How long exit waits for guards. A thread that holds one may be waiting for an endless kernel.
const GUARD_TIMEOUT: Duration = Duration::from_secs(10);

static BEFORE_CLOSING: OnceLock<fn()> = OnceLock::new();
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static LIVE_GUARDS: AtomicUsize = AtomicUsize::new(0);
/// The fork generation in which the latest guard was taken. A forked child inherits the count of
/// guards but not the threads that would drop them, so it must not wait for them.
static GUARD_GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_EXITING_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Has `hook` run at exit, while the drivers still work. Only the first call counts.
pub fn run_before_drivers_close(hook: fn()) {
    BEFORE_CLOSING.get_or_init(|| {
        register_handler();
        hook
    });
}

/// Whether only the exiting thread may still use a driver.
pub fn drivers_are_closed() -> bool {
    IS_CLOSED.load(SeqCst)
}

/// The exit handler. A host that knows of the exit sooner may call it; only the first call counts.
pub extern "C" fn shut_down() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if HAS_RUN.swap(true, SeqCst) {
        return;
    }
    IS_EXITING_THREAD.set(true);
    if let Some(hook) = BEFORE_CLOSING.get() {
        _ = panic::catch_unwind(hook);
    }
    IS_CLOSED.store(true, SeqCst);
    let start = Instant::now();
    while LIVE_GUARDS.load(SeqCst) > 0
        && GUARD_GENERATION.load(SeqCst) == fork::generation()
        && start.elapsed() < GUARD_TIMEOUT
    {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Has [`shut_down`] run before the exit handlers that were registered so far.
pub fn register_handler() {
    // SAFETY: the handler does not unwind, and runs before this library is unloaded.
    unsafe { libc::atexit(shut_down) };
}

/// A driver may no longer be called.
#[derive(Debug, thiserror::Error)]
#[error("the process is exiting")]
pub struct Exiting;

/// Permission to call a driver. Exit waits until it is dropped.
pub struct DriverGuard(());

impl DriverGuard {
    /// Takes a guard. Once the drivers are closed, only the exiting thread gets one.
    pub fn acquire() -> Result<Self, Exiting> {
        GUARD_GENERATION.store(fork::generation(), SeqCst);
        LIVE_GUARDS.fetch_add(1, SeqCst);
        let guard = Self(());
        if drivers_are_closed() && !IS_EXITING_THREAD.get() {
            return Err(Exiting);
        }
        Ok(guard)
    }
}

impl Drop for DriverGuard {
    fn drop(&mut self) {
        LIVE_GUARDS.fetch_sub(1, SeqCst);
    }
}
