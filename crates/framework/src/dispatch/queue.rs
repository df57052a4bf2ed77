//! Queues. A serial one is a concurrent one in which every item is a barrier.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::{Callback, Job, argument, until, with_block_or_function, workers};
use crate::bridge::{Block, Builder, Id, Instance, class};
use crate::locks::Locked;
use crate::runtime::Object;
use crate::runtime::pool::with_pool;
use crate::system;

pub struct Queue {
    label: Cow<'static, CStr>,
    kind: Kind,
    state: Locked<State>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Serial,
    Concurrent,
    /// Concurrent, and shared by everyone, so that it takes no barriers.
    Global,
}

struct State {
    waiting: VecDeque<Item>,
    running: usize,
    is_in_barrier: bool,
}

struct Item {
    is_barrier: bool,
    start: Start,
}

enum Start {
    OnWorker(Job),
    /// Wakes the thread that waits in `dispatch_sync`, which runs the work itself.
    OnCaller(Sender<()>),
}

/// The only attribute that makes a difference.
struct Concurrent;

class!(OS_dispatch_queue holds Queue, |_: &mut Builder<Queue>| ());
class!(OS_dispatch_queue_attr holds Concurrent, |_: &mut Builder<Concurrent>| ());

#[unsafe(no_mangle)]
static _dispatch_queue_attr_concurrent: Instance<Concurrent> =
    Instance::immortal(&OS_dispatch_queue_attr, Concurrent);

/// It counts as busy until `dispatch_main`, since nothing else serves it in a command-line program.
#[unsafe(no_mangle)]
static _dispatch_main_q: Instance<Queue> = Instance::immortal(
    &OS_dispatch_queue,
    Queue::new(Cow::Borrowed(c"main"), Kind::Serial, 1),
);

static GLOBAL: Instance<Queue> = Instance::immortal(
    &OS_dispatch_queue,
    Queue::new(Cow::Borrowed(c"global"), Kind::Global, 0),
);

impl Queue {
    const fn new(label: Cow<'static, CStr>, kind: Kind, running: usize) -> Self {
        let state = State {
            waiting: VecDeque::new(),
            running,
            is_in_barrier: false,
        };
        Self {
            label,
            kind,
            state: Locked::new(state),
        }
    }

    pub fn serial() -> Id<Self> {
        Id::new(Self::new(Cow::Borrowed(c""), Kind::Serial, 0))
    }

    pub fn global() -> Id<Self> {
        GLOBAL.id()
    }

    pub fn submit(this: &Id<Self>, job: impl FnOnce() + Send + 'static) {
        Self::add(this, false, Start::OnWorker(Box::new(job)));
    }

    fn add(this: &Id<Self>, is_barrier: bool, start: Start) {
        let is_barrier = this.kind == Kind::Serial || is_barrier && this.kind == Kind::Concurrent;
        let mut state = this.state.lock();
        state.waiting.push_back(Item { is_barrier, start });
        Self::advance(this, &mut state);
    }

    fn run_here(this: &Id<Self>, is_barrier: bool, work: impl FnOnce()) {
        let (sender, turn) = mpsc::channel();
        Self::add(this, is_barrier, Start::OnCaller(sender));
        _ = turn.recv();
        work();
        Self::finish_one(this);
    }

    fn finish_one(this: &Id<Self>) {
        let mut state = this.state.lock();
        (state.running, state.is_in_barrier) = (state.running - 1, false);
        Self::advance(this, &mut state);
    }

    /// Starts the items whose turn it is.
    fn advance(this: &Id<Self>, state: &mut State) {
        while let Some(item) = (state.waiting)
            .pop_front_if(|item| !state.is_in_barrier && (!item.is_barrier || state.running == 0))
        {
            (state.running, state.is_in_barrier) = (state.running + 1, item.is_barrier);
            match item.start {
                Start::OnCaller(turn) => _ = turn.send(()),
                Start::OnWorker(job) => {
                    let queue = this.clone();
                    let run = move || {
                        job();
                        Self::finish_one(&queue);
                    };
                    workers::run(Box::new(run), item.is_barrier);
                }
            }
        }
    }

    fn apply(this: Option<Id<Self>>, count: usize, iteration: impl Fn(usize) + Sync) {
        let this = this.unwrap_or_else(Self::global);
        let threads = if this.kind == Kind::Serial {
            1
        } else {
            count.min(system::processors())
        };
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
        let work = || std::iter::from_fn(take).for_each(&iteration);
        Self::run_here(&this, false, || {
            thread::scope(|scope| {
                (1..threads).for_each(|_| _ = scope.spawn(|| with_pool(work)));
                work();
            })
        });
    }
}

with_block_or_function!(dispatch_async, dispatch_async_f, |queue: Id<Queue>; job| {
    Queue::submit(&queue, job)
});
with_block_or_function!(dispatch_sync, dispatch_sync_f, |queue: Id<Queue>; job| {
    Queue::run_here(&queue, false, job)
});
with_block_or_function!(dispatch_barrier_async, dispatch_barrier_async_f, |queue: Id<Queue>; job| {
    Queue::add(&queue, true, Start::OnWorker(job))
});
with_block_or_function!(dispatch_barrier_sync, dispatch_barrier_sync_f, |queue: Id<Queue>; job| {
    Queue::run_here(&queue, true, job)
});
with_block_or_function!(dispatch_after, dispatch_after_f, |time: u64, queue: Id<Queue>; job| {
    let wait = move || {
        thread::sleep(until(time));
        Queue::submit(&queue, job);
    };
    workers::run(Box::new(wait), true)
});

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_apply(count: usize, queue: *mut Object, block: *mut Object) {
    // SAFETY: the arguments keep the caller's promise.
    let (queue, block): (_, Block<(usize,)>) = unsafe { (argument(queue), argument(block)) };
    Queue::apply(queue, count, |index| block.call(index));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_apply_f(
    count: usize,
    queue: *mut Object,
    context: *mut c_void,
    function: extern "C" fn(*mut c_void, usize),
) {
    let callback = Callback(function, context);
    // SAFETY: the argument keeps the caller's promise.
    Queue::apply(unsafe { argument(queue) }, count, |index| {
        let (function, context) = callback.parts();
        function(context, index)
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_queue_create(
    label: *const c_char,
    attributes: *const Object,
) -> Id<Queue> {
    // SAFETY: by the caller's promise, it is null or a C string.
    let label = unsafe { label.as_ref().map_or(c"", |label| CStr::from_ptr(label)) };
    let kind = if attributes.is_null() {
        Kind::Serial
    } else {
        Kind::Concurrent
    };
    Id::new(Queue::new(label.to_owned().into(), kind, 0))
}

#[unsafe(no_mangle)]
extern "C" fn dispatch_queue_attr_make_with_qos_class(
    attributes: *const Object,
    _: u32,
    _: i32,
) -> *const Object {
    attributes
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_queue_get_label(queue: *mut Object) -> *const c_char {
    // SAFETY: the argument keeps the caller's promise, and the caller keeps the queue alive.
    unsafe { argument::<Id<Queue>>(queue) }.label.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn dispatch_get_global_queue(_: isize, _: usize) -> Id<Queue> {
    Queue::global()
}

#[unsafe(no_mangle)]
extern "C" fn dispatch_main() -> ! {
    Queue::finish_one(&_dispatch_main_q.id());
    loop {
        thread::park();
    }
}
