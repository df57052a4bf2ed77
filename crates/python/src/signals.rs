//! Lets Python's own signal handlers end a compilation or a wait.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::prelude::*;

/// The one thread on which Python runs signal handlers.
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// What a handler raised during the current call into the crate.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Says which thread is the main one, at the start and after each fork.
#[pyfunction]
pub(crate) fn _set_main_thread(ident: usize) {
    MAIN_THREAD.store(ident, Ordering::Relaxed);
    anymetal::internal::cancellation::set_hook(handler_has_raised);
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: `pthread_self` has no preconditions.
    MAIN_THREAD.load(Ordering::Relaxed) == unsafe { libc::pthread_self() } as usize
}

/// The exception that ended the last call into the crate, which outranks that call's own result.
pub(crate) fn take_raised() -> Option<PyErr> {
    RAISED.try_with(Cell::take).ok()?
}

fn handler_has_raised() -> bool {
    if !is_main_thread() {
        return false;
    }
    let raised = take_raised().or_else(|| Python::try_attach(|py| py.check_signals().err())?);
    raised.is_some() && RAISED.try_with(|slot| slot.set(raised)).is_ok()
}
