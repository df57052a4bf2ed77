//! `dispatch_once`.

use std::ffi::c_void;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::time::Duration;

use super::job_of;
use crate::locks::Monitor;
use crate::runtime::Object;

const RUNNING: isize = 1;
/// Callers may test for this themselves, so it is Apple's value.
const DONE: isize = !0;

fn once(predicate: &AtomicIsize, work: impl FnOnce()) {
    static FINISHED: Monitor<()> = Monitor::new(());
    match predicate.compare_exchange(0, RUNNING, Ordering::Acquire, Ordering::Acquire) {
        Ok(_) => {
            work();
            FINISHED.update(|()| predicate.store(DONE, Ordering::Release));
        }
        Err(DONE) => {}
        Err(_) => {
            _ = FINISHED.wait(Duration::MAX, |()| {
                predicate.load(Ordering::Acquire) == DONE
            })
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_once(predicate: &AtomicIsize, block: *mut Object) {
    // SAFETY: by the caller's promise, it is a block without arguments.
    once(predicate, || unsafe { job_of(block) }());
}

#[unsafe(no_mangle)]
extern "C" fn dispatch_once_f(
    predicate: &AtomicIsize,
    context: *mut c_void,
    function: extern "C" fn(*mut c_void),
) {
    once(predicate, || function(context));
}
