//! The threads that run queued work. Work may block for ever, so a new one starts whenever none is
//! idle, up to a limit.

use std::collections::VecDeque;
use std::thread;
use std::time::Duration;

use super::Job;
use crate::locks::Monitor;
use crate::report;
use crate::runtime::pool::with_pool;

/// Apple's limit for concurrent queues. Serial ones may pass it, as they do there.
const MAX_THREADS: usize = 64;
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

static POOL: Monitor<Pool> = Monitor::new(Pool {
    jobs: VecDeque::new(),
    threads: 0,
    idle: 0,
});

pub(super) fn run(job: Job, may_pass_limit: bool) {
    let needs_thread = POOL.update(|pool| {
        let needs_thread =
            pool.jobs.len() >= pool.idle && (may_pass_limit || pool.threads < MAX_THREADS);
        pool.jobs.push_back(job);
        pool.threads += usize::from(needs_thread);
        pool.idle += usize::from(needs_thread);
        needs_thread
    });
    let worker = thread::Builder::new()
        .name("dispatch".to_owned())
        .stack_size(8 << 20);
    if needs_thread && let Err(error) = worker.spawn(serve) {
        report::fatal(format_args!("cannot start a thread: {error}"));
    }
}

fn serve() {
    loop {
        let mut job = None;
        POOL.wait(IDLE_TIMEOUT, |pool| {
            job = pool.jobs.pop_front().inspect(|_| pool.idle -= 1);
            job.is_some()
        });
        if let Some(job) = job {
            with_pool(job);
            POOL.quietly(|pool| pool.idle += 1);
        } else if POOL.quietly(retire) {
            return;
        }
    }
}

/// Takes an idle thread off the books, unless a job came at the last moment.
fn retire(pool: &mut Pool) -> bool {
    let is_unneeded = pool.jobs.is_empty();
    pool.threads -= usize::from(is_unneeded);
    pool.idle -= usize::from(is_unneeded);
    is_unneeded
}
