//! Groups, which count unfinished work.

use super::{Job, Queue, argument, until, with_block_or_function};
use crate::bridge::{Builder, Id, class};
use crate::locks::Monitor;
use crate::report;
use crate::runtime::Object;

#[derive(Default)]
pub struct Group(Monitor<State>);

#[derive(Default)]
struct State {
    unfinished: usize,
    notifications: Vec<(Id<Queue>, Job)>,
}

class!(OS_dispatch_group holds Group, |_: &mut Builder<Group>| ());

impl Group {
    fn enter(&self) {
        self.0.update(|state| state.unfinished += 1);
    }

    fn leave(&self) {
        let due = self.0.update(|state| {
            state.unfinished = state.unfinished.checked_sub(1)?;
            Some(Vec::from_iter(
                state
                    .notifications
                    .extract_if(.., |_| state.unfinished == 0),
            ))
        });
        let unbalanced = || {
            report::fatal("dispatch_group_leave was called more often than dispatch_group_enter")
        };
        for (queue, job) in due.unwrap_or_else(unbalanced) {
            Queue::submit(&queue, job);
        }
    }
}

with_block_or_function!(
    dispatch_group_async,
    dispatch_group_async_f,
    |group: Id<Group>, queue: Id<Queue>; job| {
        group.enter();
        Queue::submit(&queue, move || {
            job();
            group.leave();
        })
    }
);
with_block_or_function!(
    dispatch_group_notify,
    dispatch_group_notify_f,
    |group: Id<Group>, queue: Id<Queue>; job| {
        group.enter();
        group.0.update(|state| state.notifications.push((queue, job)));
        group.leave()
    }
);

#[unsafe(no_mangle)]
extern "C" fn dispatch_group_create() -> Id<Group> {
    Id::new(Group::default())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_group_enter(group: *mut Object) {
    // SAFETY: the argument keeps the caller's promise.
    unsafe { argument::<Id<Group>>(group) }.enter();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_group_leave(group: *mut Object) {
    // SAFETY: the argument keeps the caller's promise.
    unsafe { argument::<Id<Group>>(group) }.leave();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_group_wait(group: *mut Object, deadline: u64) -> isize {
    // SAFETY: the argument keeps the caller's promise.
    let group: Id<Group> = unsafe { argument(group) };
    isize::from(!group.0.wait(until(deadline), |state| state.unfinished == 0))
}
