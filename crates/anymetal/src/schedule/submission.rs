//! The progress of one command buffer or launch.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use super::callbacks::{self, Callback};
use super::cancellation::CancellationToken;
use super::failure::Failure;
use super::lock::{ForkRecovery, Guarded, Lock, WaitChannel};
use crate::{Error, Result};

/// How far some work has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    /// The command buffer is still being encoded.
    #[default]
    NotCommitted,
    /// It waits for its turn.
    Committed,
    /// The device has it.
    Scheduled,
    /// It is done.
    Completed,
    /// It is done, and something went wrong.
    Error,
}

impl Status {
    /// Whether the work is over, well or badly.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Completed | Self::Error)
    }
}

/// Work that was handed to a device. It can be waited for, or awaited.
///
/// Dropping it cancels nothing. An error that nobody waits for is returned by the next read of a
/// buffer that the work wrote. Failing that it is printed on the standard error, at the latest at
/// exit.
#[derive(Clone)]
pub struct Submission(Arc<Guarded<Progress>>);

#[derive(Default)]
struct Progress {
    status: Status,
    failure: Option<Failure>,
    gpu_time: Duration,
    is_cancelled: bool,
    is_awaited: bool,
    /// Present while one of its batches runs on a device that can stop it.
    token: Option<Arc<CancellationToken>>,
    waiting_callbacks: Vec<Callback>,
    /// Callbacks that are waiting, due or running.
    unreturned_callbacks: usize,
}

impl ForkRecovery for Progress {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::take(&mut self.waiting_callbacks));
        self.unreturned_callbacks = 0;
        self.token = None;
        if matches!(self.status, Status::Committed | Status::Scheduled) {
            self.status = Status::Error;
            self.failure = Some(Failure::of_fork());
        }
    }
}

impl Submission {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Guarded::new(Progress::default())))
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        self.0.get(&mut Lock::take()).status
    }

    /// Whether it is over, well or badly.
    pub fn is_done(&self) -> bool {
        self.status().is_done()
    }

    /// Its time on the device, once it is done.
    pub fn gpu_time(&self) -> Option<Duration> {
        let mut lock = Lock::take();
        let progress = self.0.get(&mut lock);
        progress.status.is_done().then_some(progress.gpu_time)
    }

    /// Waits until it is done and its callbacks have returned, and returns its error if it had one.
    pub fn wait(&self) -> Result<()> {
        self.wait_timeout(Duration::MAX).map(drop)
    }

    /// As [`Self::wait`] for at most `timeout`, and tells whether it is done.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let (mut lock, is_done) =
            Lock::take().wait_for(WaitChannel::AwaitedSubmission, timeout, |lock| {
                let progress = self.0.get(lock);
                progress.is_awaited = true;
                progress.status.is_done()
                    && (progress.unreturned_callbacks == 0 || callbacks::is_this_thread())
            });
        if is_done {
            self.report(&mut lock).map(|()| true)
        } else {
            Ok(false)
        }
    }

    /// Has `callback` called with the outcome once the work is done, even if it already is.
    ///
    /// All callbacks run on one thread, in order, so a slow one delays the rest.
    pub fn on_completed(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.when_done(|submission| {
            let mut lock = Lock::take();
            let error = submission
                .0
                .get(&mut lock)
                .failure
                .as_ref()
                .map(Failure::acknowledge);
            drop(lock);
            callback(error.map_or(Ok(()), Err));
        })
    }

    /// As [`Self::on_completed`] for a callback that is not told the outcome.
    pub(crate) fn when_done(&self, action: impl FnOnce(&Self) + Send + 'static) -> Result<()> {
        let mut lock = Lock::take();
        callbacks::start_thread(&mut lock)?;
        let callback = Callback::new(&mut lock, action);
        let progress = self.0.get(&mut lock);
        progress.unreturned_callbacks += 1;
        if progress.status.is_done() {
            callbacks::post(&mut lock, self, callback);
        } else {
            progress.waiting_callbacks.push(callback);
        }
        Ok(())
    }

    /// Stops this work if it is running, and skips it if it has yet to start. Unless it is done
    /// already, it then fails with [`ErrorKind::Kernel`](crate::ErrorKind::Kernel).
    ///
    /// It returns at once. On `cuda` and `metal`, where a kernel cannot be stopped, it does
    /// nothing.
    pub fn cancel(&self) {
        let mut lock = Lock::take();
        let progress = self.0.get(&mut lock);
        progress.is_cancelled = true;
        if let Some(token) = progress.token.clone() {
            token.cancel(&mut lock);
        }
    }

    /// Lets [`Self::cancel`] stop the batch for which `token` is armed, until [`Self::record`] is
    /// called.
    pub(super) fn attach_token(&self, lock: &mut Lock, token: &Arc<CancellationToken>) {
        let progress = self.0.get(lock);
        progress.token = Some(Arc::clone(token));
        if progress.is_cancelled {
            token.cancel(lock);
        }
    }

    /// Marks work as committed before it reaches a queue, so that it can be waited for.
    pub(crate) fn mark_committed(&self) {
        self.set_status(&mut Lock::take(), Status::Committed);
    }

    /// Ends work that will never reach a queue.
    pub(crate) fn fail(&self, error: Error) {
        let mut lock = Lock::take();
        self.record(&mut lock, Err(error), Failure::new);
        self.complete(&mut lock);
    }

    pub(super) fn is_only_handle(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub(super) fn set_status(&self, lock: &mut Lock, status: Status) {
        self.0.get(lock).status = status;
    }

    /// Adds the outcome of one batch. If that failed, returns the first failure of the whole.
    pub(super) fn record(
        &self,
        lock: &mut Lock,
        outcome: Result<Duration>,
        to_failure: impl FnOnce(&mut Lock, Error) -> Failure,
    ) -> Option<Failure> {
        let progress = self.0.get(lock);
        progress.token = None;
        match outcome {
            Ok(time) => {
                progress.gpu_time += time;
                None
            }
            Err(error) => {
                let first = progress.failure.take();
                let first = first.unwrap_or_else(|| to_failure(lock, error));
                Some(self.0.get(lock).failure.insert(first).clone())
            }
        }
    }

    pub(super) fn complete(&self, lock: &mut Lock) {
        let progress = self.0.get(lock);
        progress.status = if progress.failure.is_some() {
            Status::Error
        } else {
            Status::Completed
        };
        for callback in mem::take(&mut progress.waiting_callbacks) {
            callbacks::post(lock, self, callback);
        }
        self.notify_waiters(lock);
    }

    fn notify_waiters(&self, lock: &mut Lock) {
        if self.0.get(lock).is_awaited {
            lock.notify(WaitChannel::AwaitedSubmission);
        }
    }

    pub(super) fn callback_returned(&self, lock: &mut Lock) {
        let progress = self.0.get(lock);
        // A callback that forks returns in the child too, where the count was reset.
        progress.unreturned_callbacks = progress.unreturned_callbacks.saturating_sub(1);
        self.notify_waiters(lock);
        lock.notify_change();
    }

    fn report(&self, lock: &mut Lock) -> Result<()> {
        self.0
            .get(lock)
            .failure
            .as_ref()
            .map_or(Ok(()), |failure| Err(failure.report()))
    }
}

impl Future for Submission {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if self.is_done() {
            return Poll::Ready(self.report(&mut Lock::take()));
        }
        let waker = context.waker().clone();
        match self.when_done(|_| waker.wake()) {
            Ok(()) => Poll::Pending,
            Err(error) => Poll::Ready(Err(error)),
        }
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Submission")
            .field("status", &self.status())
            .finish()
    }
}
