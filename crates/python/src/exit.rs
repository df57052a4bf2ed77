//! Ends the process cleanly, whatever its other threads are doing here.
//!
//! While Python before 3.14 is finalising, it calls `pthread_exit` on any other thread that asks
//! for the GIL. In glibc that is a forced unwind with libgcc, which no Rust frame survives: with
//! another unwinder linked in, our personality routine gets a context that it cannot read, and with
//! the same one it aborts or the unwind is caught.
//!
//! A thread can ask for the GIL in any Python code that we call, not only after our own waits. So
//! each thread that enters this module gets a pthread clean-up handler, which parks it for ever
//! before any frame is unwound, as Python 3.14 does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anymetal::internal;
use pyo3::prelude::*;

use crate::error::without_gil;
use crate::wait::wait;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Waits for the work committed so far and for its callbacks. It is one of Python's exit functions.
#[pyfunction]
pub(crate) fn _begin_exit(py: Python<'_>) -> PyResult<()> {
    if !IS_EXITING.swap(true, Ordering::SeqCst) {
        // Should this fail, the C library's exit handlers do the same a little later.
        // SAFETY: the function does not use Python, and this module is never unloaded.
        unsafe { pyo3::ffi::Py_AtExit(Some(internal::shut_down)) };
    }
    let outcome = wait(py, None, |timeout| Ok(internal::wait_at_exit(timeout)));
    if outcome.is_err() {
        // The work that Ctrl-C has stopped needs a moment to let go of Python's objects.
        without_gil(py, || Ok(internal::wait_at_exit(Duration::from_secs(1))))?;
    }
    outcome.map(drop)
}

/// Makes this thread sleep for ever if Python ends it. It comes before anything that may let go of
/// the GIL or run Python code.
pub(crate) fn protect_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let _ = glibc::HANDLER.try_with(|_| ());
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering;
    use std::{ptr, thread};

    /// Room for a `struct _pthread_cleanup_buffer`.
    type Record = [usize; 4];

    // What `pthread_cleanup_push` and `pthread_cleanup_pop` stand for in programs that cannot
    // unwind.
    unsafe extern "C" {
        fn _pthread_cleanup_push(
            record: *mut Record,
            routine: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
        fn _pthread_cleanup_pop(record: *mut Record, execute: c_int);
    }

    /// Glibc runs a handler as soon as its record is no longer in a frame that is still to be
    /// unwound. This record is on the heap, so that is before the first.
    pub(super) struct Handler(*mut Record);

    thread_local! {
        pub(super) static HANDLER: Handler = Handler::push();
    }

    impl Handler {
        fn push() -> Self {
            let record = Box::into_raw(Box::default());
            // SAFETY: the record stays in place until it is popped, on this same thread.
            unsafe { _pthread_cleanup_push(record, sleep_if_exiting, ptr::null_mut()) };
            Self(record)
        }
    }

    impl Drop for Handler {
        fn drop(&mut self) {
            // SAFETY: the thread is ending, so every later handler is gone, and nothing else has
            // the record.
            unsafe {
                _pthread_cleanup_pop(self.0, 0);
                drop(Box::from_raw(self.0));
            }
        }
    }

    extern "C" fn sleep_if_exiting(_: *mut c_void) {
        while super::IS_EXITING.load(Ordering::SeqCst) {
            thread::park();
        }
    }
}
