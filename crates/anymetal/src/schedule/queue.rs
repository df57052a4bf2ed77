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
use super::batch::drop_catching_panic;
use super::cancellation::{CancellationToken, Ticket};
use super::failure::Failure;
use super::hazards::{HoldConflict, StepId};
use super::lock::{ForkRecovery, Guarded, Lock};
use super::spawn::spawn;
use super::{Batch, Event, Status, Submission, exit, waiting, watchdog};
use crate::Result;

/// The most batches that a back end has in flight. It is the default of Metal's queues.
const MAX_IN_FLIGHT: usize = 64;
/// The most steps that wait in a queue. A further commit blocks, so that memory use stays bounded.
const MAX_WAITING: usize = 1024;
/// A batch of this many commands is started by the thread that commits it, if that takes no wait.
/// That thread has a core, whereas a worker that runs for so long may have to share one.
const MIN_COMMANDS_STARTED_AT_COMMIT: usize = 32;
/// How long an idle worker waits for more work before its thread ends.
const WORKER_IDLE_TIMEOUT: Duration = Duration::from_secs(1);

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
    step_id: StepId,
    /// Whether it is the last step of its submission.
    completes: bool,
    /// Decided when it starts.
    timing: Timing,
}

/// A step that has left the queue, with the outcome of starting it if it is a batch.
type InFlight = (Box<Entry>, Option<Result<Started>>);

pub(crate) struct Queue {
    device: Arc<dyn hal::Device>,
    state: Guarded<State>,
    token: Arc<CancellationToken>,
    /// Set by a commit or a close, so that an idle worker can spin without the lock.
    has_update: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Absent while a thread is executing batches on it, and after a fork.
    backend: Option<BackendQueue>,
    is_executing: bool,
    /// Whether nothing more can be committed.
    is_closed: bool,
    /// The numbers of the last step that is awaited at exit, and of the last that is finished.
    last_awaited: u64,
    last_finished: u64,
    /// Boxed, since each is large and is moved several times.
    waiting: VecDeque<Box<Entry>>,
    /// What a commit has started, until the worker takes it over.
    started: Option<InFlight>,
    worker: Option<Thread>,
}

impl ForkRecovery for State {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(self));
    }
}

/// The queues that have a worker.
struct ActiveQueues(Vec<Arc<Queue>>);

impl ForkRecovery for ActiveQueues {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(&mut self.0));
    }
}

static ACTIVE_QUEUES: Guarded<ActiveQueues> = Guarded::new(ActiveQueues(Vec::new()));

/// Whether every queue has finished the work that is awaited at exit, or is blocked on an event.
pub(super) fn are_all_quiescent(lock: &mut Lock) -> bool {
    // Each worker holds its queue too, so these clones are never the last.
    let queues = ACTIVE_QUEUES.get(lock).0.clone();
    queues.iter().all(|queue| {
        let state = queue.state.get(lock);
        state.last_awaited <= state.last_finished
            || (!state.is_executing && state.started.is_none() && state.waits_for_event())
    })
}

/// Whether a step is behind a wait for an event that has yet to be signalled.
pub(super) fn is_blocked_on_event(lock: &mut Lock, step_id: StepId) -> bool {
    let mut active = ACTIVE_QUEUES.get(lock).0.iter();
    // Its worker holds the queue too, so this clone is never the last.
    let Some(queue) = active.find(|queue| queue.id() == step_id.queue).cloned() else {
        return false;
    };
    let waiting = queue.state.get(lock).waiting.iter();
    waiting
        .take_while(|entry| entry.step_id.number < step_id.number)
        .any(|entry| entry.waits_for_event())
}

impl State {
    fn has_work(&self) -> bool {
        !self.waiting.is_empty() || self.started.is_some()
    }

    fn waits_for_event(&self) -> bool {
        self.waiting
            .front()
            .is_some_and(|entry| entry.waits_for_event())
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
            token: Arc::default(),
            has_update: AtomicBool::new(false),
        }))
    }

    /// Runs `batch` after all that was committed before, and returns when it is finished.
    pub(crate) fn run(self: &Arc<Self>, mut batch: Batch) -> Result<()> {
        let mut lock = Lock::take();
        if batch.timeout.is_some() {
            watchdog::start_thread(&mut lock)?;
        }
        let step_id = self.next_step_id(&mut lock);
        let is_ready = batch.can_start(&mut lock, step_id);
        let state = self.state.get(&mut lock);
        let is_idle = !state.has_work();
        let Some(mut backend) = state.backend.take_if(|_| is_ready && is_idle) else {
            drop(lock);
            return waiting::wait_to_completion(&self.submit(batch)?);
        };
        state.is_executing = true;
        batch.mark_committed(&mut lock, step_id);
        batch.mark_started(&mut lock, step_id);
        let ticket = self.token.next_ticket(&mut lock);
        self.token.arm(&mut lock, ticket, batch.timeout);
        drop(lock);
        // SAFETY: the batch is marked as started, and the back end has no other.
        let outcome = unsafe {
            let started = batch.start(&mut backend, Timing::Untimed);
            batch.finish(&mut backend, Timing::Untimed, started, &self.token)
        };
        let mut lock = Lock::take();
        if batch.timeout.is_some() {
            watchdog::unwatch(&mut lock, &self.token);
        }
        batch.mark_finished(&mut lock, step_id, None, &[]);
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
        exit::register_hook();
        let may_start = matches!(&steps[0], Step::Run(Batch { commands, .. })
            if commands.len() >= MIN_COMMANDS_STARTED_AT_COMMIT && self.device.starts_at_once(commands));
        let hold_conflict = |lock: &mut Lock| {
            let hold_conflicts = steps.iter().map(|step| match step {
                Step::Run(batch) => batch.hold_conflict(lock),
                Step::Wait(..) | Step::Signal(..) => HoldConflict::None,
            });
            hold_conflicts.max().unwrap_or(HoldConflict::None)
        };
        let mut lock = waiting::lock_when(|lock| {
            let state = self.state.get(lock);
            // A queue that is blocked on an event is not bounded: this thread may be the one to
            // signal it, so waiting for room could deadlock.
            let has_room = state.waiting.len() < MAX_WAITING || state.waits_for_event();
            has_room && hold_conflict(lock) != HoldConflict::OtherThread
        })?;
        hold_conflict(&mut lock).check()?;
        let worker = self.start_worker(&mut lock)?;
        submission.set_status(&mut lock, Status::Committed);
        let is_first = !self.state.get(&mut lock).has_work();
        let last = steps.len() - 1;
        for (index, step) in steps.drain(..).enumerate() {
            let step_id = self.next_step_id(&mut lock);
            if let Step::Run(batch) = &step {
                batch.mark_committed(&mut lock, step_id);
            }
            if exit::awaits_this_thread(&mut lock) {
                self.state.get(&mut lock).last_awaited = step_id.number;
            }
            let entry = Box::new(Entry {
                step,
                submission: submission.clone(),
                ticket: self.token.next_ticket(&mut lock),
                step_id,
                completes: index == last,
                timing: Timing::Timed,
            });
            self.state.get(&mut lock).waiting.push_back(entry);
        }
        if may_start && is_first && self.can_advance(&mut lock) {
            lock = self.start_first(lock);
        }
        drop(lock);
        self.has_update.store(true, Ordering::Relaxed);
        worker.unpark();
        Ok(())
    }

    /// Starts the first step, which can advance, unless another thread has the back end.
    fn start_first(&self, mut lock: Lock) -> Lock {
        let state = self.state.get(&mut lock);
        let Some(mut backend) = state.backend.take() else {
            return lock;
        };
        state.is_executing = true;
        if let Some(entry) = state.waiting.pop_front() {
            let started;
            (lock, started) = entry.start(lock, &mut backend);
            self.state.get(&mut lock).started = Some(started);
        }
        self.release(&mut lock, backend);
        lock
    }

    /// Stops all that was committed so far, here and on the other queues of the same device.
    pub(crate) fn interrupt_device(&self) {
        let mut lock = Lock::take();
        let active = ACTIVE_QUEUES.get(&mut lock).0.iter();
        let siblings: Vec<_> = active
            .filter(|queue| Arc::ptr_eq(&queue.device, &self.device))
            .map(|queue| Arc::clone(&queue.token))
            .collect();
        for token in siblings.iter().chain([&self.token]) {
            token.interrupt(&mut lock);
        }
    }

    /// Says that nothing more will be committed, so that the worker ends with the work.
    pub(crate) fn close(&self) {
        let mut lock = Lock::take();
        let state = self.state.get(&mut lock);
        state.is_closed = true;
        self.has_update.store(true, Ordering::Relaxed);
        state.worker.iter().for_each(Thread::unpark);
    }

    fn next_step_id(&self, _: &mut Lock) -> StepId {
        static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);
        let number = LAST_NUMBER.load(Ordering::Relaxed) + 1;
        LAST_NUMBER.store(number, Ordering::Relaxed);
        StepId {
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
        state.is_executing = false;
        lock.notify_change();
    }

    fn start_worker(self: &Arc<Self>, lock: &mut Lock) -> Result<Thread> {
        let state = self.state.get(lock);
        if let Some(worker) = &state.worker {
            return Ok(worker.clone());
        }
        if state.backend.is_none() && !state.is_executing {
            state.backend = Some(BackendQueue::new(&*self.device)?);
        }
        let queue = Arc::clone(self);
        let worker = spawn("anymetal-queue", move || queue.serve())?;
        state.worker = Some(worker.clone());
        ACTIVE_QUEUES.get(lock).0.push(Arc::clone(self));
        Ok(worker)
    }

    fn serve(&self) {
        while let Some(lock) = self.wait_for_work() {
            let mut lock = lock.wait_until(|lock| {
                let state = self.state.get(lock);
                !state.is_executing && (state.started.is_some() || self.can_advance(lock))
            });
            let state = self.state.get(&mut lock);
            if let Some(mut backend) = state.backend.take() {
                state.is_executing = true;
                lock = self.execute(lock, &mut backend);
                self.release(&mut lock, backend);
            }
        }
    }

    /// Returns once the queue has work, or with `None` if this worker should end.
    fn wait_for_work(&self) -> Option<Lock> {
        let idle_since = Instant::now();
        loop {
            let mut lock = Lock::take();
            self.has_update.store(false, Ordering::Relaxed);
            let state = self.state.get(&mut lock);
            if state.has_work() {
                return Some(lock);
            }
            // A commit that is starting a batch counts on this worker to finish it.
            let may_end = state.is_closed || idle_since.elapsed() >= WORKER_IDLE_TIMEOUT;
            if may_end && !state.is_executing {
                state.worker = None;
                ACTIVE_QUEUES
                    .get(&mut lock)
                    .0
                    .retain(|queue| queue.id() != self.id());
                return None;
            }
            drop(lock);
            if !Spin::default().until(|| self.has_update.load(Ordering::Relaxed)) {
                thread::park_timeout(WORKER_IDLE_TIMEOUT);
            }
        }
    }

    /// Whether the next step's dependencies are met. It may still have to wait for this queue's
    /// batches in flight.
    fn can_advance(&self, lock: &mut Lock) -> bool {
        // The entry is popped and pushed back because only one guarded cell can be borrowed at a
        // time.
        let Some(entry) = self.state.get(lock).waiting.pop_front() else {
            return false;
        };
        let can_advance = match &entry.step {
            Step::Run(batch) => batch.can_start(lock, entry.step_id),
            Step::Wait(event, value) => event.value() >= *value,
            Step::Signal(..) => true,
        };
        self.state.get(lock).waiting.push_front(entry);
        can_advance
    }

    /// Keeps as many batches in flight as it can, and finishes them oldest first. It returns when
    /// none is in flight and none can start.
    fn execute(&self, mut lock: Lock, backend: &mut BackendQueue) -> Lock {
        let mut unfinished = VecDeque::from_iter(self.state.get(&mut lock).started.take());
        loop {
            let can_advance = unfinished.len() < MAX_IN_FLIGHT && self.can_advance(&mut lock);
            let fits = |next: &Entry| {
                (unfinished.back()).is_none_or(|(last, _)| last.may_overlap() && next.may_overlap())
            };
            let next = self
                .state
                .get(&mut lock)
                .waiting
                .pop_front_if(|next| can_advance && fits(next));
            if let Some(entry) = next {
                let started;
                (lock, started) = entry.start(lock, backend);
                unfinished.push_back(started);
            } else if let Some((entry, started)) = unfinished.pop_front() {
                if let Step::Run(batch) = &entry.step {
                    self.token.arm(&mut lock, entry.ticket, batch.timeout);
                    if self.device.can_stop() {
                        entry.submission.attach_token(&mut lock, &self.token);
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

    /// Whether it may be in flight together with other steps.
    fn may_overlap(&self) -> bool {
        matches!(&self.step, Step::Run(batch) if !batch.runs_alone())
    }

    /// The queue finishes its steps in the order in which it starts them.
    fn start(mut self: Box<Self>, mut lock: Lock, backend: &mut BackendQueue) -> (Lock, InFlight) {
        self.submission.set_status(&mut lock, Status::Scheduled);
        // Timing costs a GPU more than a launch does, so it is skipped if the user has dropped the
        // submission.
        if self.submission.is_only_handle() {
            self.timing = Timing::Untimed;
        }
        let Step::Run(batch) = &mut self.step else {
            return (lock, (self, None));
        };
        batch.mark_started(&mut lock, self.step_id);
        drop(lock);
        // SAFETY: the batch is marked as started, and the queue keeps the order.
        let started = unsafe { batch.start(backend, self.timing) };
        (Lock::take(), (self, Some(started)))
    }

    /// # Safety
    ///
    /// As for [`Batch::finish`]. Only a batch has been started.
    unsafe fn finish(
        mut self: Box<Self>,
        backend: &mut BackendQueue,
        started: Option<Result<Started>>,
        queue: &Queue,
    ) {
        let (mut outcome, mut aliases, mut is_expected) = (Ok(Duration::ZERO), Vec::new(), false);
        if let (Step::Run(batch), Some(started)) = (&mut self.step, started) {
            // SAFETY: the caller upholds the same contract.
            outcome = unsafe { batch.finish(backend, self.timing, started, &queue.token) };
            is_expected = batch.was_interrupted;
            if outcome.is_err() {
                aliases = batch.written_aliases();
            }
        }
        let mut lock = Lock::take();
        watchdog::unwatch(&mut lock, &queue.token);
        let failure = self.submission.record(&mut lock, outcome, |lock, error| {
            if is_expected {
                Failure::expected(error)
            } else {
                Failure::new(lock, error)
            }
        });
        match &self.step {
            Step::Run(batch) => batch.mark_finished(&mut lock, self.step_id, failure, &aliases),
            Step::Signal(event, value) => event.signal_under(&mut lock, *value),
            Step::Wait(..) => {}
        }
        if self.completes {
            self.submission.complete(&mut lock);
        }
        queue.state.get(&mut lock).last_finished = self.step_id.number;
        lock.notify_change();
        drop(lock);
        drop_catching_panic((self, aliases));
    }
}
