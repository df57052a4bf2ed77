//! An in-order queue, and the worker thread that serves it while it has work.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use anymetal_hal::spin::Spin;
use anymetal_hal::{self as hal, Timing};

use super::backend::{BackendQueue, Started};
use super::batch::drop_contained;
use super::brake::{Brake, Ticket};
use super::failure::Failure;
use super::lock::{Guarded, Lock, Recover};
use super::spawn::spawn;
use super::usage::{Obstacle, Turn};
use super::{Batch, Event, Status, Submission, exit, waiting, watchdog};
use crate::Result;

/// How many batches a back end holds at once: the default of Metal's queues.
const MOST_STARTED: usize = 64;
/// How far the host may run ahead before a commit waits, which keeps memory flat.
const MOST_WAITING: usize = 1024;
/// How long a worker outlives its last piece of work, while more can come.
const WORKER_LINGER: Duration = Duration::from_secs(1);

/// A part of a command buffer.
#[allow(clippy::large_enum_variant, reason = "nearly every step is a batch")]
pub(crate) enum Step {
    Run(Batch),
    Wait(Event, u64),
    Signal(Event, u64),
}

struct Entry {
    step: Step,
    submission: Submission,
    ticket: Ticket,
    turn: Turn,
    /// Whether it is the last step of its submission.
    completes: bool,
    /// Decided when it starts.
    timing: Timing,
}

pub(crate) struct Queue {
    device: Arc<dyn hal::Device>,
    state: Guarded<State>,
    brake: Arc<Brake>,
    /// Lets an idle worker look for work without the lock.
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Absent while a thread drives it, and after a fork.
    backend: Option<BackendQueue>,
    is_driven: bool,
    /// Whether nothing more can be committed.
    is_closed: bool,
    /// The turns of the last step that exit awaits, and of the last that is finished.
    last_awaited: u64,
    last_finished: u64,
    waiting: VecDeque<Entry>,
    worker: Option<Thread>,
}

impl Recover for State {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(self));
    }
}

/// The queues that have a worker.
struct Served(Vec<Arc<Queue>>);

impl Recover for Served {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(&mut self.0));
    }
}

static SERVED: Guarded<Served> = Guarded::new(Served(Vec::new()));

/// Whether no queue can go further with the work that exit awaits.
pub(super) fn are_all_quiet(lock: &mut Lock) -> bool {
    // Each worker holds its queue too, so these clones are never the last.
    let queues = SERVED.get(lock).0.clone();
    queues.iter().all(|queue| {
        let state = queue.state.get(lock);
        state.last_awaited <= state.last_finished || (!state.is_driven && state.waits_for_event())
    })
}

/// Whether a step is behind a wait for an event that has yet to be signalled.
pub(super) fn is_held_by_event(lock: &mut Lock, turn: Turn) -> bool {
    let mut served = SERVED.get(lock).0.iter();
    // Its worker holds the queue too, so this clone is never the last.
    let Some(queue) = served.find(|queue| queue.id() == turn.queue).cloned() else {
        return false;
    };
    let waiting = queue.state.get(lock).waiting.iter();
    waiting
        .take_while(|entry| entry.turn.number < turn.number)
        .any(Entry::waits_for_event)
}

impl State {
    fn waits_for_event(&self) -> bool {
        self.waiting.front().is_some_and(Entry::waits_for_event)
    }
}

impl Queue {
    pub(crate) fn new(device: &Arc<dyn hal::Device>) -> Result<Arc<Self>> {
        let state = State {
            backend: Some(BackendQueue::new(&**device)?),
            ..State::default()
        };
        Ok(Arc::new(Self {
            device: Arc::clone(device),
            state: Guarded::new(state),
            brake: Arc::default(),
            has_news: AtomicBool::new(false),
        }))
    }

    /// Runs `batch` after all that was committed before, and returns when it is finished.
    pub(crate) fn run(self: &Arc<Self>, mut batch: Batch) -> Result<()> {
        let mut lock = Lock::take();
        if batch.timeout.is_some() {
            watchdog::start_thread(&mut lock)?;
        }
        let turn = self.next_turn(&mut lock);
        let is_clear =
            batch.obstacle(&mut lock) == Obstacle::None && batch.can_start(&mut lock, turn);
        let state = self.state.get(&mut lock);
        let is_idle = state.waiting.is_empty();
        let Some(mut backend) = state.backend.take_if(|_| is_clear && is_idle) else {
            drop(lock);
            return waiting::see_through(&self.submit(batch)?);
        };
        state.is_driven = true;
        batch.mark_committed(&mut lock, turn);
        batch.mark_started(&mut lock, turn);
        let ticket = self.brake.next_ticket(&mut lock);
        self.brake.attend(&mut lock, ticket, batch.timeout);
        drop(lock);
        // SAFETY: the batch is marked, and the back end has no other.
        let outcome = unsafe {
            let started = batch.start(&mut backend, Timing::Untimed);
            batch.finish(&mut backend, Timing::Untimed, started, &self.brake)
        };
        let mut lock = Lock::take();
        if batch.timeout.is_some() {
            watchdog::forget(&mut lock, &self.brake);
        }
        batch.mark_finished(&mut lock, turn, None, &[]);
        self.release(&mut lock, backend);
        outcome.map(drop)
    }

    /// Commits `batch` as a submission of its own.
    pub(crate) fn submit(self: &Arc<Self>, batch: Batch) -> Result<Submission> {
        if batch.timeout.is_some() {
            watchdog::start_thread(&mut Lock::take())?;
        }
        let submission = Submission::new();
        self.commit(&mut vec![Step::Run(batch)], &submission)?;
        Ok(submission)
    }

    /// Takes all of `steps`, which is not empty, or on failure none.
    pub(crate) fn commit(
        self: &Arc<Self>,
        steps: &mut Vec<Step>,
        submission: &Submission,
    ) -> Result<()> {
        exit::watch();
        let obstacle = |lock: &mut Lock| {
            let obstacles = steps.iter().map(|step| match step {
                Step::Run(batch) => batch.obstacle(lock),
                Step::Wait(..) | Step::Signal(..) => Obstacle::None,
            });
            obstacles.max().unwrap_or(Obstacle::None)
        };
        let mut lock = waiting::lock_when(|lock| {
            let state = self.state.get(lock);
            // Only the committing thread may be able to signal the event that holds the queue up.
            let has_room = state.waiting.len() < MOST_WAITING || state.waits_for_event();
            has_room && obstacle(lock) != Obstacle::OtherThread
        })?;
        obstacle(&mut lock).check()?;
        let worker = self.start_worker(&mut lock)?;
        submission.set_status(&mut lock, Status::Committed);
        let last = steps.len() - 1;
        for (index, step) in steps.drain(..).enumerate() {
            let turn = self.next_turn(&mut lock);
            if let Step::Run(batch) = &step {
                batch.mark_committed(&mut lock, turn);
            }
            if exit::awaits_this_thread(&mut lock) {
                self.state.get(&mut lock).last_awaited = turn.number;
            }
            let entry = Entry {
                step,
                submission: submission.clone(),
                ticket: self.brake.next_ticket(&mut lock),
                turn,
                completes: index == last,
                timing: Timing::Timed,
            };
            self.state.get(&mut lock).waiting.push_back(entry);
        }
        drop(lock);
        self.has_news.store(true, Ordering::Relaxed);
        worker.unpark();
        Ok(())
    }

    /// Stops all that was committed so far, here and on the other queues of the same device.
    pub(crate) fn interrupt_device(&self) {
        let mut lock = Lock::take();
        let served = SERVED.get(&mut lock).0.iter();
        let siblings: Vec<_> = served
            .filter(|queue| Arc::ptr_eq(&queue.device, &self.device))
            .map(|queue| Arc::clone(&queue.brake))
            .collect();
        for brake in siblings.iter().chain([&self.brake]) {
            brake.interrupt(&mut lock);
        }
    }

    /// Says that nothing more will be committed, so that the worker ends with the work.
    pub(crate) fn close(&self) {
        let mut lock = Lock::take();
        let state = self.state.get(&mut lock);
        state.is_closed = true;
        self.has_news.store(true, Ordering::Relaxed);
        state.worker.iter().for_each(Thread::unpark);
    }

    fn next_turn(&self, _: &mut Lock) -> Turn {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        let number = TURNS.load(Ordering::Relaxed) + 1;
        TURNS.store(number, Ordering::Relaxed);
        Turn {
            queue: self.id(),
            number,
        }
    }

    fn id(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    fn release(&self, lock: &mut Lock, backend: BackendQueue) {
        let state = self.state.get(lock);
        state.backend = Some(backend);
        state.is_driven = false;
        lock.announce_change();
    }

    fn start_worker(self: &Arc<Self>, lock: &mut Lock) -> Result<Thread> {
        let state = self.state.get(lock);
        if let Some(worker) = &state.worker {
            return Ok(worker.clone());
        }
        if state.backend.is_none() && !state.is_driven {
            state.backend = Some(BackendQueue::new(&*self.device)?);
        }
        let queue = Arc::clone(self);
        let worker = spawn("anymetal-queue", move || queue.serve())?;
        state.worker = Some(worker.clone());
        SERVED.get(lock).0.push(Arc::clone(self));
        Ok(worker)
    }

    fn serve(&self) {
        while let Some(lock) = self.wait_for_work() {
            let mut lock =
                lock.wait_until(|lock| !self.state.get(lock).is_driven && self.can_advance(lock));
            let state = self.state.get(&mut lock);
            if let Some(mut backend) = state.backend.take() {
                state.is_driven = true;
                lock = self.drive(lock, &mut backend);
                self.release(&mut lock, backend);
            }
        }
    }

    /// Returns once the queue has work, or with `None` once this worker has retired.
    fn wait_for_work(&self) -> Option<Lock> {
        let idle_since = Instant::now();
        loop {
            let mut lock = Lock::take();
            self.has_news.store(false, Ordering::Relaxed);
            let state = self.state.get(&mut lock);
            if !state.waiting.is_empty() {
                return Some(lock);
            }
            if state.is_closed || idle_since.elapsed() >= WORKER_LINGER {
                state.worker = None;
                SERVED
                    .get(&mut lock)
                    .0
                    .retain(|queue| queue.id() != self.id());
                return None;
            }
            drop(lock);
            if !Spin::default().until(|| self.has_news.load(Ordering::Relaxed)) {
                thread::park_timeout(WORKER_LINGER);
            }
        }
    }

    /// Whether the next step could be taken if nothing were unfinished.
    fn can_advance(&self, lock: &mut Lock) -> bool {
        // The entry is lifted out because only one guarded cell can be open at a time.
        let Some(entry) = self.state.get(lock).waiting.pop_front() else {
            return false;
        };
        let can_advance = match &entry.step {
            Step::Run(batch) => batch.can_start(lock, entry.turn),
            Step::Wait(event, value) => event.value() >= *value,
            Step::Signal(..) => true,
        };
        self.state.get(lock).waiting.push_front(entry);
        can_advance
    }

    /// Starts all that it can and finishes the oldest, until nothing is unfinished or can start.
    fn drive(&self, mut lock: Lock, backend: &mut BackendQueue) -> Lock {
        let mut unfinished: VecDeque<(Entry, Option<Result<Started>>)> = VecDeque::new();
        loop {
            let can_advance = self.can_advance(&mut lock);
            let fits = |next: &mut Entry| match unfinished.back() {
                None => true,
                Some((last, _)) => {
                    unfinished.len() < MOST_STARTED && last.may_overlap() && next.may_overlap()
                }
            };
            let next = self
                .state
                .get(&mut lock)
                .waiting
                .pop_front_if(|next| can_advance && fits(next));
            if let Some(mut entry) = next {
                entry.submission.set_status(&mut lock, Status::Scheduled);
                // Timing costs a GPU more than a launch does, and nobody is left to ask.
                if entry.submission.is_only_handle() {
                    entry.timing = Timing::Untimed;
                }
                let mut started = None;
                if let Step::Run(batch) = &mut entry.step {
                    batch.mark_started(&mut lock, entry.turn);
                    drop(lock);
                    // SAFETY: the batch is marked, and `unfinished` keeps the order.
                    started = Some(unsafe { batch.start(backend, entry.timing) });
                    lock = Lock::take();
                }
                unfinished.push_back((entry, started));
            } else if let Some((entry, started)) = unfinished.pop_front() {
                if let Step::Run(batch) = &entry.step {
                    self.brake.attend(&mut lock, entry.ticket, batch.timeout);
                    if self.device.can_stop() {
                        entry.submission.connect(&mut lock, &self.brake);
                    }
                }
                drop(lock);
                // SAFETY: this is the oldest unfinished entry.
                unsafe { entry.finish(backend, started, self) };
                lock = Lock::take();
            } else {
                return lock;
            }
        }
    }
}

impl Entry {
    fn waits_for_event(&self) -> bool {
        matches!(&self.step, Step::Wait(event, value) if event.value() < *value)
    }

    /// Whether it may be unfinished together with its neighbours.
    fn may_overlap(&self) -> bool {
        matches!(&self.step, Step::Run(batch) if !batch.runs_alone())
    }

    /// # Safety
    ///
    /// As for [`Batch::finish`]. Only a batch has been started.
    unsafe fn finish(
        mut self,
        backend: &mut BackendQueue,
        started: Option<Result<Started>>,
        queue: &Queue,
    ) {
        let (mut outcome, mut aliases, mut is_expected) = (Ok(Duration::ZERO), Vec::new(), false);
        if let (Step::Run(batch), Some(started)) = (&mut self.step, started) {
            // SAFETY: the caller's promise is the same.
            outcome = unsafe { batch.finish(backend, self.timing, started, &queue.brake) };
            is_expected = batch.was_interrupted;
            if outcome.is_err() {
                aliases = batch.written_aliases();
            }
        }
        let mut lock = Lock::take();
        watchdog::forget(&mut lock, &queue.brake);
        let failure = self.submission.record(&mut lock, outcome, |lock, error| {
            if is_expected {
                Failure::expected(error)
            } else {
                Failure::new(lock, error)
            }
        });
        match &self.step {
            Step::Run(batch) => batch.mark_finished(&mut lock, self.turn, failure, &aliases),
            Step::Signal(event, value) => event.signal_under(&mut lock, *value),
            Step::Wait(..) => {}
        }
        if self.completes {
            self.submission.complete(&mut lock);
        }
        queue.state.get(&mut lock).last_finished = self.turn.number;
        lock.announce_change();
        drop(lock);
        drop_contained((self, aliases));
    }
}
