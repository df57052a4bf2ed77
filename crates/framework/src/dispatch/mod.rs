//! Grand Central Dispatch: queues, groups, semaphores and data. All are Objective-C objects.

mod data;
mod group;
mod once;
mod queue;
mod semaphore;
mod workers;

use std::ffi::c_void;
use std::time::Duration;

use crate::bridge::{Argument, Block};
use crate::runtime::Object;
use crate::runtime::lifetime::{objc_release, objc_retain};
use crate::{report, system};

pub use data::Data;
pub use queue::Queue;

const FOREVER: u64 = u64::MAX;

type Job = Box<dyn FnOnce() + Send>;

/// A function's argument, converted as a method's would be.
///
/// # Safety
///
/// `raw` keeps the caller's promise.
unsafe fn argument<A: Argument>(raw: A::Raw) -> A {
    // SAFETY: the contract is the same.
    report::or_fatal("a dispatch function", unsafe { A::from_raw(raw) })
}

/// The function and its context that the `_f` forms take. The caller lets any thread use both.
#[derive(Clone, Copy)]
struct Callback<F>(F, *mut c_void);

// SAFETY: by the caller's promise.
unsafe impl<F> Send for Callback<F> {}
// SAFETY: as above.
unsafe impl<F> Sync for Callback<F> {}

impl<F: Copy> Callback<F> {
    fn parts(&self) -> (F, *mut c_void) {
        (self.0, self.1)
    }
}

/// Defines a function that takes a block last, and its twin that takes a context and a function.
/// `$body` sees the other parameters converted, and the work as the [`Job`] `$job`.
macro_rules! with_block_or_function {
    (
        $with_block:ident,
        $with_function:ident,
        |$($name:ident: $type:ty),*; $job:ident| $body:expr
    ) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_block(
            $($name: <$type as $crate::bridge::Argument>::Raw,)*
            block: *mut $crate::runtime::Object,
        ) {
            // SAFETY: the arguments keep the caller's promise.
            let ($($name,)* $job) = unsafe {
                ($($crate::dispatch::argument::<$type>($name),)* $crate::dispatch::job_of(block))
            };
            $body
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_function(
            $($name: <$type as $crate::bridge::Argument>::Raw,)*
            context: *mut std::ffi::c_void,
            function: extern "C" fn(*mut std::ffi::c_void),
        ) {
            // SAFETY: the arguments keep the caller's promise.
            let ($($name,)*) = unsafe { ($($crate::dispatch::argument::<$type>($name),)*) };
            let callback = $crate::dispatch::Callback(function, context);
            let $job: $crate::dispatch::Job = Box::new(move || {
                let (function, context) = callback.parts();
                function(context)
            });
            $body
        }
    };
}
use with_block_or_function;

/// # Safety
///
/// It is a block without arguments.
unsafe fn job_of(block: *mut Object) -> Job {
    // SAFETY: by this function's contract.
    let block: Block = unsafe { argument(block) };
    Box::new(move || block.call())
}

/// How long it is until a `dispatch_time_t`.
fn until(time: u64) -> Duration {
    match time {
        FOREVER => Duration::MAX,
        _ => Duration::from_nanos(time).saturating_sub(system::uptime()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn dispatch_time(base: u64, nanoseconds: i64) -> u64 {
    match base {
        FOREVER => FOREVER,
        0 => (system::uptime().as_nanos() as u64).saturating_add_signed(nanoseconds),
        _ => base.saturating_add_signed(nanoseconds),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_retain(object: *mut Object) {
    // SAFETY: the contract is the same.
    unsafe { objc_retain(object) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_release(object: *mut Object) {
    // SAFETY: the contract is the same.
    unsafe { objc_release(object) }
}
