//! Counting semaphores.

use super::{argument, until};
use crate::bridge::{Builder, Id, class};
use crate::locks::Monitor;
use crate::runtime::Object;

pub struct Semaphore(Monitor<State>);

struct State {
    value: usize,
    waiters: usize,
}

class!(OS_dispatch_semaphore holds Semaphore, |_: &mut Builder<Semaphore>| ());

#[unsafe(no_mangle)]
extern "C" fn dispatch_semaphore_create(value: isize) -> Option<Id<Semaphore>> {
    let value = usize::try_from(value).ok()?;
    Some(Id::new(Semaphore(Monitor::new(State {
        value,
        waiters: 0,
    }))))
}

/// Tells whether it woke a thread.
#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_semaphore_signal(semaphore: *mut Object) -> isize {
    // SAFETY: the argument keeps the caller's promise.
    unsafe { argument::<Id<Semaphore>>(semaphore) }
        .0
        .update(|state| {
            state.value += 1;
            isize::from(state.waiters >= state.value)
        })
}

/// Tells whether it timed out.
#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_semaphore_wait(semaphore: *mut Object, deadline: u64) -> isize {
    // SAFETY: the argument keeps the caller's promise.
    let semaphore: Id<Semaphore> = unsafe { argument(semaphore) };
    semaphore.0.quietly(|state| state.waiters += 1);
    let take = |state: &mut State| {
        state
            .value
            .checked_sub(1)
            .map(|less| state.value = less)
            .is_some()
    };
    let has_taken = semaphore.0.wait(until(deadline), take);
    semaphore.0.quietly(|state| state.waiters -= 1);
    isize::from(!has_taken)
}
