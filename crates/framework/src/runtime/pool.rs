//! Autorelease pools: one stack for each thread, with a null entry where each pool begins.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr;

use super::{Object, lifetime};
use crate::{report, settings, system};

#[derive(Default)]
struct Stack {
    entries: Vec<*mut Object>,
    open_pools: usize,
}

/// Releases what a thread autoreleased outside any pool, when the thread ends.
struct LastDrain;

thread_local! {
    /// It has no destructor, so that objects can still be autoreleased while a thread ends.
    static STACK: ManuallyDrop<RefCell<Stack>> = const {
        ManuallyDrop::new(RefCell::new(Stack { entries: Vec::new(), open_pools: 0 }))
    };
    static LAST_DRAIN: LastDrain = const { LastDrain };
}

impl Drop for LastDrain {
    fn drop(&mut self) {
        // As on a Mac, exit deallocates nothing.
        if !system::is_main_thread() {
            drain_to(0);
            STACK.with(|stack| stack.take());
        }
    }
}

fn push(entry: *mut Object) -> usize {
    _ = LAST_DRAIN.try_with(|_| ());
    STACK.with(|stack| {
        let mut stack = stack.borrow_mut();
        stack.open_pools += usize::from(entry.is_null());
        stack.entries.push(entry);
        stack.entries.len()
    })
}

/// # Safety
///
/// It is nil, or the caller gives up a reference to it.
pub unsafe fn autorelease(object: *mut Object) -> *mut Object {
    // SAFETY: the caller's reference keeps it alive.
    if let Some(alive) = unsafe { object.as_ref() } {
        if settings::is_validating() && STACK.with(|stack| stack.borrow().open_pools) == 0 {
            let class = alive.class();
            report::warn(format!(
                "an {class} is autoreleased with no pool in place, so it leaks"
            ));
        }
        push(object);
    }
    object
}

/// Releasing may run a `dealloc` that autoreleases, so the stack is not borrowed meanwhile.
fn drain_to(length: usize) {
    let pop = |stack: &ManuallyDrop<RefCell<Stack>>| {
        let mut stack = stack.borrow_mut();
        let is_above = stack.entries.len() > length;
        let entry = stack.entries.pop_if(|_| is_above)?;
        stack.open_pools -= usize::from(entry.is_null());
        Some(entry)
    };
    while let Some(entry) = STACK.with(pop) {
        // SAFETY: the pool owns a reference. One that was over-released is caught under validation.
        if let Some(former) = unsafe { entry.as_ref() }.and_then(lifetime::former_class) {
            report::fatal(format_args!(
                "an autoreleased {former} was deallocated before its pool drained: the program \
                 released an object that it did not own"
            ));
        }
        // SAFETY: as above.
        unsafe { lifetime::objc_release(entry) };
    }
}

pub fn with_pool<R>(work: impl FnOnce() -> R) -> R {
    let pool = objc_autoreleasePoolPush();
    let result = work();
    objc_autoreleasePoolPop(pool);
    result
}

#[unsafe(no_mangle)]
pub extern "C" fn objc_autoreleasePoolPush() -> usize {
    push(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub extern "C" fn objc_autoreleasePoolPop(pool: usize) {
    let start = pool.wrapping_sub(1);
    if !STACK.with(|stack| {
        stack
            .borrow()
            .entries
            .get(start)
            .is_some_and(|entry| entry.is_null())
    }) {
        report::fatal("an autorelease pool was drained twice, or on another thread than its own");
    }
    drain_to(start);
}
