//! What libraries, functions and pipelines share: their errors, and the ways to run a compilation.

use std::time::Duration;

use anymetal::ErrorKind;

use crate::bridge::{Block, Id};
use crate::dispatch::Queue;
use crate::foundation::{Error, constant_strings};
use crate::locks::Monitor;
use crate::runtime::Object;
use crate::system;

constant_strings!(MTLLibraryErrorDomain = "MTLLibraryErrorDomain");

/// An object, or the error that the program gets instead.
pub type Outcome<T> = Result<Id<T>, Id<Error>>;

/// A completion handler that takes an object and an error.
pub type Handler = Block<(Option<Id>, Option<Id>)>;

/// An `MTLLibraryError`.
#[derive(Clone, Copy)]
pub enum Failure {
    Unsupported = 1,
    Internal,
    Compile,
    Warning,
    FunctionNotFound,
    FileNotFound,
}

impl Failure {
    pub fn because(self, reason: impl ToString) -> Id<Error> {
        Error::new(MTLLibraryErrorDomain, self as isize, reason)
    }

    pub fn of(error: anymetal::Error) -> Id<Error> {
        match error.kind() {
            ErrorKind::Compile => Self::Compile.because(error),
            ErrorKind::Argument => Self::Unsupported.because(error),
            _ => Self::Internal.because(error),
        }
    }
}

pub fn max_concurrent() -> usize {
    system::processors()
}

/// Programs start dozens of compilations at once, and each clang takes hundreds of megabytes.
pub fn in_turn<R>(compile: impl FnOnce() -> R) -> R {
    static RUNNING: Monitor<usize> = Monitor::new(0);
    let limit = max_concurrent();
    RUNNING.wait(Duration::MAX, |running| {
        (*running < limit).then(|| *running += 1).is_some()
    });
    let result = compile();
    RUNNING.update(|running| *running -= 1);
    result
}

pub fn in_background(work: impl FnOnce() + Send + 'static) {
    Queue::submit(&Queue::global(), work);
}

pub fn pointer<T>(object: Option<&Id<T>>) -> *mut Object {
    object.map_or(std::ptr::null_mut(), Id::as_ptr)
}

pub fn deliver<T>(handler: &Handler, outcome: &Outcome<T>) {
    handler.call(
        pointer(outcome.as_ref().ok()),
        pointer(outcome.as_ref().err()),
    );
}
