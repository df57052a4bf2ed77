//! The errors of work that was not waited for. Each is printed if nobody is told of it otherwise.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use anymetal_process::{exit, fork};

use super::lock::{Guarded, Lock, Recover};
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

impl Recover for Outstanding {
    fn recover_from_fork(&mut self) {
        self.0.clear();
    }
}

static OUTSTANDING: Guarded<Outstanding> = Guarded::new(Outstanding(Vec::new()));

impl Failure {
    pub(super) fn new(lock: &mut Lock, error: Error) -> Self {
        // Other threads' work fails once the drivers are closed, through no fault of its own.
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

    /// One that the program brought about itself, as by cancelling. It is never printed.
    pub(super) fn expected(error: Error) -> Self {
        Self::with(error, true)
    }

    pub(super) fn of_fork() -> Self {
        Self::expected(Error::device(
            "the process forked before this work was finished; wait for it before forking",
        ))
    }

    /// The error for a callback. A read of what the work wrote still returns it.
    pub(super) fn announce(&self) -> Error {
        self.0.is_known.store(true, Ordering::Relaxed);
        self.0.error.clone()
    }

    /// The error, which from now on counts as seen.
    pub(super) fn report(&self) -> Error {
        self.0.is_seen.store(true, Ordering::Relaxed);
        self.announce()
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

/// Writes a line to the standard error. If that is closed, nobody is left to tell.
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
