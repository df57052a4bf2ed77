//! The thread on which completion callbacks run, one at a time and in order.

use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, Thread};

use super::lock::{ForkRecovery, Guarded, Lock};
use super::spawn::spawn;
use super::{Submission, exit};
use crate::Result;

pub(super) struct Callback {
    action: Box<dyn FnOnce(&Submission) + Send>,
    /// Whether the process waits for it at exit.
    is_awaited: bool,
}

impl Callback {
    pub(super) fn new(lock: &mut Lock, action: impl FnOnce(&Submission) + Send + 'static) -> Self {
        Self {
            action: Box::new(action),
            is_awaited: exit::awaits_this_thread(lock),
        }
    }
}

struct Callbacks {
    thread: Option<Thread>,
    due: VecDeque<(Submission, Callback)>,
    /// How many of the queued or running callbacks the process waits for at exit.
    awaited: usize,
}

impl Callbacks {
    const NONE: Self = Self {
        thread: None,
        due: VecDeque::new(),
        awaited: 0,
    };
}

impl ForkRecovery for Callbacks {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::replace(self, Self::NONE));
    }
}

static CALLBACKS: Guarded<Callbacks> = Guarded::new(Callbacks::NONE);

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread runs the callbacks, and so must not wait for any.
pub(super) fn is_this_thread() -> bool {
    IS_CALLBACK_THREAD.get()
}

/// Whether every callback that the process waits for at exit has returned.
pub(super) fn are_done(lock: &mut Lock) -> bool {
    is_this_thread() || CALLBACKS.get(lock).awaited == 0
}

/// Starts the thread, so that [`post`] cannot fail.
pub(super) fn start_thread(lock: &mut Lock) -> Result<()> {
    let callbacks = CALLBACKS.get(lock);
    if callbacks.thread.is_none() {
        callbacks.thread = Some(spawn("anymetal-callbacks", serve)?);
    }
    Ok(())
}

pub(super) fn post(lock: &mut Lock, submission: &Submission, callback: Callback) {
    let callbacks = CALLBACKS.get(lock);
    callbacks.awaited += usize::from(callback.is_awaited);
    callbacks.due.push_back((submission.clone(), callback));
    if let Some(thread) = &callbacks.thread {
        thread.unpark();
    }
}

fn serve() {
    IS_CALLBACK_THREAD.set(true);
    loop {
        let mut lock = Lock::take();
        let callbacks = CALLBACKS.get(&mut lock);
        let Some((submission, callback)) = callbacks.due.pop_front() else {
            drop(lock);
            thread::park();
            continue;
        };
        drop(lock);
        let Callback { action, is_awaited } = callback;
        exit::set_awaited(is_awaited);
        // The panic hook has already printed the message, and later callbacks must still run.
        _ = panic::catch_unwind(AssertUnwindSafe(|| action(&submission)));
        let mut lock = Lock::take();
        let callbacks = CALLBACKS.get(&mut lock);
        // A callback that forks returns in the child too, where the count was reset.
        callbacks.awaited = callbacks.awaited.saturating_sub(is_awaited.into());
        submission.callback_returned(&mut lock);
    }
}
