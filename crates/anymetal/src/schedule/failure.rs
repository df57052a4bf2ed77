//! Deferred errors of asynchronous work. One that the program never receives is printed.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use anymetal_process::{exit, fork};

use super::lock::{ForkRecovery, Guarded, Lock};
use crate::{Error, ErrorKind};

/// The error of some work, shared by its submission and the buffers that it wrote.
#[derive(Clone)]
pub(super) struct Failure(Arc<Inner>);

struct Inner {
    error: Error,
    /// Whether a wait or a read has returned it.
    is_seen: AtomicBool,
    /// Whether the program knows of it in any way, so that it need not be printed.
    is_known: AtomicBool,
    fork_generation: u64,
}

/// The failures that may have to be printed at exit.
struct Outstanding(Vec<Weak<Inner>>);

impl ForkRecovery for Outstanding {
    fn recover_from_fork(&mut self) {
        self.0.clear();
    }
}

static OUTSTANDING: Guarded<Outstanding> = Guarded::new(Outstanding(Vec::new()));

impl Failure {
    pub(super) fn new(lock: &mut Lock, error: Error) -> Self {
        // Once the drivers are closed at exit, other threads' work is bound to fail, which is not
        // worth printing.
        if error.kind() == ErrorKind::Device && exit::drivers_are_closed() {
            return Self::expected(error);
        }
        let failure = Self::with(error, false);
        let Outstanding(outstanding) = OUTSTANDING.get(lock);
        if outstanding.len() == outstanding.capacity() {
            outstanding.retain(|other| other.strong_count() > 0);
        }
        outstanding.push(Arc::downgrade(&failure.0));
        failure
    }

    /// A failure that the program caused itself, as by cancelling. It is never printed.
    pub(super) fn expected(error: Error) -> Self {
        Self::with(error, true)
    }

    pub(super) fn of_fork() -> Self {
        Self::expected(Error::device(
            "the process forked before this work was finished; wait for it before forking",
        ))
    }

    /// Gives the error to a callback, so that it is not printed. A read of what the work wrote
    /// still returns it.
    pub(super) fn acknowledge(&self) -> Error {
        self.0.is_known.store(true, Ordering::Relaxed);
        self.0.error.clone()
    }

    /// Gives the error to a wait or a read. Later reads of what the work wrote succeed.
    pub(super) fn report(&self) -> Error {
        self.0.is_seen.store(true, Ordering::Relaxed);
        self.acknowledge()
    }

    pub(super) fn is_unseen(&self) -> bool {
        !self.0.is_seen.load(Ordering::Relaxed)
    }

    fn with(error: Error, is_known: bool) -> Self {
        Self(Arc::new(Inner {
            error,
            is_seen: AtomicBool::new(false),
            is_known: AtomicBool::new(is_known),
            fork_generation: fork::generation(),
        }))
    }
}

/// Prints the failures that the program could still have asked for, and never did.
pub(super) fn print_outstanding() {
    let outstanding = std::mem::take(&mut OUTSTANDING.get(&mut Lock::take()).0);
    for failure in outstanding.iter().filter_map(Weak::upgrade) {
        failure.print_if_unknown();
    }
}

/// Writes a line to the standard error, and ignores a failure to do so.
pub(super) fn print(message: &str) {
    _ = io::stderr().write_all(format!("anymetal: {message}\n").as_bytes());
}

impl Inner {
    fn print_if_unknown(&self) {
        // After a fork, the parent prints it.
        let is_ours = self.fork_generation == fork::generation();
        if is_ours && !self.is_known.swap(true, Ordering::Relaxed) {
            print(&format!(
                "work that nobody waited for failed: {}",
                self.error
            ));
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.print_if_unknown();
    }
}
