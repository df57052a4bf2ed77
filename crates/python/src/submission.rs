//! Work in flight: waiting for it, awaiting it, and being called back.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anymetal::{Status, internal};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::convert::{class_name, python_module};
use crate::error::{OrRaise, refuse};
use crate::exit::protect_thread;
use crate::wait::wait;

/// Work that was handed to a device. It can be waited for, or awaited.
///
/// Dropping it cancels nothing. An error that nobody waits for is raised by the next read of a
/// buffer that the work wrote, or else printed on stderr, at the latest at exit.
#[pyclass(frozen, subclass, weakref, module = "anymetal")]
pub(crate) struct Submission {
    work: Work,
    /// Callbacks that were given before the commit. A registered one keeps this object alive until
    /// the work ends, which would leak a command buffer that is never committed.
    pending_callbacks: Mutex<Vec<Py<PyAny>>>,
}

enum Work {
    Launch(anymetal::Submission),
    Commands(anymetal::CommandBuffer),
}

/// Calls Python from the thread of callbacks. Once it is shutting down there is nobody to call.
pub(crate) fn call_back(callback: Py<PyAny>, arguments: impl for<'py> PyCallArgs<'py>) {
    protect_thread();
    Python::try_attach(move |py| {
        if let Err(error) = callback.call1(py, arguments) {
            error.write_unraisable(py, Some(callback.bind(py)));
        }
    });
}

impl Submission {
    pub(crate) fn of_launch(submission: anymetal::Submission) -> Self {
        Self::new(Work::Launch(submission))
    }

    pub(crate) fn of_commands(commands: anymetal::CommandBuffer) -> Self {
        Self::new(Work::Commands(commands))
    }

    /// Registers the pending callbacks with the work, if that is committed.
    pub(crate) fn register_callbacks(this: &Bound<'_, Self>) -> PyResult<()> {
        let Ok(submission) = this.get().committed() else {
            return Ok(());
        };
        let callbacks = mem::take(&mut *this.get().pending_callbacks());
        for callback in callbacks {
            let argument = this.clone().unbind();
            let outcome = internal::when_done(submission, || call_back(callback, (argument,)));
            outcome.or_raise(this.py())?;
        }
        Ok(())
    }

    fn new(work: Work) -> Self {
        Self {
            work,
            pending_callbacks: Mutex::default(),
        }
    }

    fn committed(&self) -> anymetal::Result<&anymetal::Submission> {
        match &self.work {
            Work::Launch(submission) => Ok(submission),
            Work::Commands(commands) => commands.submission(),
        }
    }

    fn progress(&self) -> Status {
        let committed = self.committed();
        committed.map_or(Status::NotCommitted, anymetal::Submission::status)
    }

    fn pending_callbacks(&self) -> MutexGuard<'_, Vec<Py<PyAny>>> {
        let callbacks = self.pending_callbacks.lock();
        callbacks.unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Submission {
    /// Waits until the work is done and its callbacks have returned, and raises its error if it
    /// had one. Returns False if `timeout` seconds pass first.
    #[pyo3(signature = (timeout=None))]
    fn wait(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<bool> {
        wait(py, timeout, |slice| self.committed()?.wait_timeout(slice))
    }

    /// Stops the work, or skips it if it has yet to start. Unless it is done, it fails with
    /// KernelError.
    ///
    /// On cuda and metal, where a kernel cannot be stopped, it does nothing.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        self.committed()
            .or_raise(py)
            .map(anymetal::Submission::cancel)
    }

    /// Whether it is over, well or badly.
    #[getter]
    fn done(&self) -> bool {
        self.progress().is_done()
    }

    /// "not_committed", "committed", "scheduled", "completed" or "error".
    #[getter]
    fn status(&self) -> &'static str {
        match self.progress() {
            Status::NotCommitted => "not_committed",
            Status::Committed => "committed",
            Status::Scheduled => "scheduled",
            Status::Completed => "completed",
            Status::Error => "error",
        }
    }

    /// Its seconds on the device, or None until it is done.
    #[getter]
    fn gpu_time(&self) -> Option<f64> {
        Some(self.committed().ok()?.gpu_time()?.as_secs_f64())
    }

    /// Has `callback` called with this object once the work is done, even if it already is.
    ///
    /// All callbacks run in order on one background thread.
    fn on_completed(this: &Bound<'_, Self>, callback: Bound<'_, PyAny>) -> PyResult<()> {
        if !callback.is_callable() {
            refuse!("callback must be callable, not {}", class_name(&callback));
        }
        this.get().pending_callbacks().push(callback.unbind());
        Self::register_callbacks(this)
    }

    fn __await__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        this.get().committed().or_raise(py)?;
        let coroutine = python_module!(py, "_awaiting").call_method1("completion", (this,))?;
        coroutine.call_method0("__await__")
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        match self.pending_callbacks.try_lock() {
            Ok(callbacks) => callbacks.iter().try_for_each(|one| visit.call(one)),
            Err(_) => Ok(()),
        }
    }

    fn __clear__(&self) {
        // Dropped after the lock is, since dropping can run Python code.
        let _callbacks = mem::take(&mut *self.pending_callbacks());
    }

    fn __repr__(this: &Bound<'_, Self>) -> String {
        format!("<anymetal.{}: {}>", class_name(this), this.get().status())
    }
}
