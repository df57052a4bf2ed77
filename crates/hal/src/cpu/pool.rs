//! The process's worker threads, which share out the threadgroups of one dispatch at a time.
//!
//! The caller always participates, and never waits for a worker to wake: a worker joins a job that
//! is still open, or misses it. Each participant starts on its own slice of the grid, which keeps
//! repeated launches in the same core's cache, and then steals work from the other slices.

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::{ptr, thread};

use anymetal_process::fork;

use crate::lock;
use crate::spin::Spin;

const STACK_BYTES: usize = 8 << 20;

/// `Pool::state` packs three fields, from high bits to low: the job's sequence number, whether
/// workers may still join it, and the number of workers in it.
const OPEN: u64 = 1 << 23;
const JOINED: u64 = OPEN - 1;
const NUMBER_STEP: u64 = OPEN << 1;

/// What each participant runs, once per job. It takes chunks until none is left.
pub(super) type Task<'a> = dyn Fn(&mut dyn Iterator<Item = Range<u64>>) + Sync + 'a;

struct Job<'a> {
    task: &'a Task<'a>,
    grain: u64,
    /// The first panic of any participant.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// One participant's share of the job, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Slice {
    next: AtomicU64,
    end: AtomicU64,
}

/// Sleeps until a condition holds, at no cost to the waker while nobody sleeps.
#[derive(Default)]
struct ParkingLot {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    wake: Condvar,
}

pub(super) struct Pool {
    taken: AtomicBool,
    state: AtomicU64,
    job: AtomicPtr<Job<'static>>,
    slices: Box<[Slice]>,
    idle_workers: ParkingLot,
    waiting_caller: ParkingLot,
    fork_generation: u64,
}

static CURRENT: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

impl Pool {
    /// The pool of this process, started with `threads - 1` workers on first use.
    pub(super) fn get(threads: usize) -> &'static Self {
        let fork_generation = fork::generation();
        loop {
            let current = CURRENT.load(Acquire);
            // SAFETY: pools are leaked, never freed.
            if let Some(pool) = unsafe { current.as_ref() }
                && pool.fork_generation == fork_generation
            {
                return pool;
            }
            let pool: &'static Self = Box::leak(Box::new(Self::new(threads, fork_generation)));
            let pointer = ptr::from_ref(pool).cast_mut();
            if CURRENT
                .compare_exchange(current, pointer, AcqRel, Acquire)
                .is_ok()
            {
                pool.start_workers();
            }
        }
    }

    fn new(threads: usize, fork_generation: u64) -> Self {
        Self {
            taken: AtomicBool::new(false),
            state: AtomicU64::new(0),
            job: AtomicPtr::new(ptr::null_mut()),
            slices: (0..threads).map(|_| Slice::default()).collect(),
            idle_workers: ParkingLot::default(),
            waiting_caller: ParkingLot::default(),
            fork_generation,
        }
    }

    fn start_workers(&'static self) {
        for index in 1..self.slices.len() {
            // If the system refuses a thread, the others take over its slice.
            let _ = thread::Builder::new()
                .name(format!("anymetal-cpu-{index}"))
                .stack_size(STACK_BYTES)
                .spawn(move || self.work(index));
        }
    }

    /// Runs `task` over all of `range`, in chunks of at least `grain` where that many are left.
    /// Once `stop` is true, some of it may be left out.
    ///
    /// A panic of the task reaches the caller, but only once no thread is running it.
    pub(super) fn run(
        &self,
        mut range: Range<u64>,
        grain: u64,
        stop: &AtomicBool,
        task: &Task<'_>,
    ) {
        // While another queue has the workers, make progress alone.
        while self.taken.swap(true, Acquire) {
            let end = range.end.min(range.start.saturating_add(grain));
            task(&mut std::iter::once(range.start..end));
            range.start = end;
            if range.is_empty() || stop.load(Relaxed) {
                return;
            }
        }
        self.divide(range);
        let job = Job {
            task,
            grain,
            panic: Mutex::default(),
        };
        self.job
            .store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        self.state.fetch_add(NUMBER_STEP | OPEN, SeqCst);
        self.idle_workers.wake_all();

        self.participate(&job, 0);

        self.state.fetch_and(!OPEN, SeqCst);
        self.waiting_caller
            .wait_until(|| self.state.load(SeqCst) & JOINED == 0);
        self.taken.store(false, Release);
        let payload = lock(&job.panic).take();
        if let Some(payload) = payload {
            panic::resume_unwind(payload);
        }
    }

    fn divide(&self, range: Range<u64>) {
        let share = (range.end - range.start).div_ceil(self.slices.len() as u64);
        let mut next = range.start;
        for slice in &self.slices {
            slice.next.store(next, Relaxed);
            next = range.end.min(next.saturating_add(share));
            slice.end.store(next, Relaxed);
        }
    }

    fn work(&self, index: usize) {
        let mut last_number = 0;
        loop {
            let is_new = |state: u64| state & OPEN != 0 && state / NUMBER_STEP != last_number;
            // A job that closed before this thread woke still restarts the spin: more may follow.
            self.idle_workers
                .wait_until(|| self.state.load(SeqCst) / NUMBER_STEP != last_number);
            let joined = self
                .state
                .fetch_update(SeqCst, SeqCst, |state| is_new(state).then_some(state + 1));
            let (Ok(state) | Err(state)) = joined;
            last_number = state / NUMBER_STEP;
            if joined.is_ok() {
                // SAFETY: `run` keeps the job alive until every worker that joined has left.
                self.participate(unsafe { &*self.job.load(Relaxed) }, index);
                if self.state.fetch_sub(1, SeqCst) & (OPEN | JOINED) == 1 {
                    self.waiting_caller.wake_all();
                }
            }
        }
    }

    fn participate(&self, job: &Job<'_>, index: usize) {
        let (others, from_own) = self.slices.split_at(index);
        let mut chunks = from_own
            .iter()
            .chain(others)
            .flat_map(|slice| std::iter::from_fn(|| slice.take(job.grain)));
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (job.task)(&mut chunks))) {
            lock(&job.panic).get_or_insert(payload);
        }
    }
}

impl Slice {
    /// Guided self-scheduling: takes a fraction of what is left, so that chunks shrink and all
    /// threads finish together.
    fn take(&self, grain: u64) -> Option<Range<u64>> {
        let end = self.end.load(Relaxed);
        let chunk_end = |next: u64| next + ((end - next) / 8).max(grain).min(end - next);
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |next| {
                (next < end).then(|| chunk_end(next))
            })
            .ok()?;
        Some(start..chunk_end(start))
    }
}

impl ParkingLot {
    /// `condition` must read, and wakers must write, with sequentially consistent ordering.
    fn wait_until(&self, condition: impl Fn() -> bool) {
        if Spin::default().until(&condition) {
            return;
        }
        let mut guard = lock(&self.lock);
        self.sleepers.fetch_add(1, SeqCst);
        while !condition() {
            guard = self
                .wake
                .wait(guard)
                .unwrap_or_else(PoisonError::into_inner);
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }

    fn wake_all(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.wake.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_runs_once_whoever_calls() {
        let pool: &'static Pool = Box::leak(Box::new(Pool::new(5, 0)));
        pool.start_workers();
        thread::scope(|scope| {
            for grain in [1, 3, 1000] {
                scope.spawn(move || {
                    for length in (1..200).chain([5000]) {
                        let visits: Vec<_> = (0..length).map(|_| AtomicU64::new(0)).collect();
                        pool.run(7..7 + length, grain, &AtomicBool::new(false), &|chunks| {
                            for index in chunks.flatten() {
                                visits[index as usize - 7].fetch_add(1, Relaxed);
                            }
                        });
                        assert!(visits.iter().all(|count| count.load(Relaxed) == 1));
                    }
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_once_all_have_left() {
        let pool: &'static Pool = Box::leak(Box::new(Pool::new(2, 0)));
        pool.start_workers();
        let caller = thread::current().id();
        for caller_panics in [true, false] {
            let (both_inside, has_ended) = (std::sync::Barrier::new(2), AtomicBool::new(false));
            let task = |_: &mut dyn Iterator<Item = Range<u64>>| {
                both_inside.wait();
                if (thread::current().id() == caller) == caller_panics {
                    panic::resume_unwind(Box::new(()));
                }
                (0..1000).for_each(|_| thread::yield_now());
                has_ended.store(true, Relaxed);
            };
            let run = || pool.run(0..2, 1, &AtomicBool::new(false), &task);
            assert!(panic::catch_unwind(AssertUnwindSafe(run)).is_err());
            assert!(has_ended.load(Relaxed));
        }
    }
}
