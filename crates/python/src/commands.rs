//! Queues and command buffers.

use std::cell::RefCell;

use anymetal::Validation;
use pyo3::prelude::*;

use crate::convert::{instance, unsigned};
use crate::device::Device;
use crate::encoder::{BlitEncoder, ComputeEncoder};
use crate::error::{OrRaise, without_gil};
use crate::event::Event;
use crate::mtl::ResidencySet;
use crate::submission::Submission;

thread_local! {
    /// The `on_scheduled` callbacks that this thread's current commit has released. They are called
    /// once it has the GIL again, so that their exceptions come out of that commit.
    static DUE_CALLBACKS: RefCell<Vec<Py<PyAny>>> = const { RefCell::new(Vec::new()) };
}

/// Runs command buffers in the order of their commits. Events order work between queues.
#[pyclass(frozen, module = "anymetal")]
pub(crate) struct CommandQueue(pub(crate) anymetal::CommandQueue);

#[pymethods]
impl CommandQueue {
    /// The device that it feeds.
    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// An empty command buffer.
    fn command_buffer<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, CommandBuffer>> {
        let commands = self.0.command_buffer();
        let base = PyClassInitializer::from(Submission::of_commands(commands.clone()));
        Bound::new(py, base.add_subclass(CommandBuffer(commands)))
    }

    fn _add_residency_set(&self, py: Python<'_>, set: &ResidencySet) {
        py.detach(|| self.0.add_residency_set(&set.0));
    }

    fn _remove_residency_set(&self, py: Python<'_>, set: &ResidencySet) {
        py.detach(|| self.0.remove_residency_set(&set.0));
    }

    fn __repr__(&self) -> String {
        format!("<anymetal.CommandQueue on {}>", self.0.device().id())
    }
}

/// A list of commands that is encoded, committed once, and then followed like any Submission.
#[pyclass(frozen, extends = Submission, module = "anymetal")]
pub(crate) struct CommandBuffer(anymetal::CommandBuffer);

#[pymethods]
impl CommandBuffer {
    /// Opens an encoder for dispatches, to use in a `with` block. One encoder is open at a time.
    fn compute(&self, py: Python<'_>) -> PyResult<ComputeEncoder> {
        self.0.compute().or_raise(py).map(ComputeEncoder::new)
    }

    /// As `compute`, for an encoder that allows what Apple silicon does.
    fn _lenient_compute(&self, py: Python<'_>) -> PyResult<ComputeEncoder> {
        let encoder = self.0.compute_with(Validation::Lenient);
        encoder.or_raise(py).map(ComputeEncoder::new)
    }

    /// Opens an encoder for copies and fills, to use in a `with` block.
    fn blit(&self, py: Python<'_>) -> PyResult<BlitEncoder> {
        self.0.blit().or_raise(py).map(BlitEncoder::new)
    }

    /// As `blit`, for an encoder that takes any range of bytes.
    fn _lenient_blit(&self, py: Python<'_>) -> PyResult<BlitEncoder> {
        let encoder = self.0.blit_with(Validation::Lenient);
        encoder.or_raise(py).map(BlitEncoder::new)
    }

    /// Raises `event` to `value` once the commands before this point are finished.
    fn signal_event(&self, event: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let Event(counter) = instance(event, "event")?;
        let outcome = self.0.signal_event(counter, unsigned(value, "value")?);
        outcome.or_raise(event.py())
    }

    /// Holds back later commands, and the rest of the queue, until `event` reaches `value`.
    fn wait_for_event(&self, event: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let Event(counter) = instance(event, "event")?;
        let outcome = self.0.wait_for_event(counter, unsigned(value, "value")?);
        outcome.or_raise(event.py())
    }

    /// Hands the commands to the queue, and returns without waiting for them.
    fn commit(this: &Bound<'_, Self>) -> PyResult<()> {
        let Self(commands) = this.get();
        without_gil(this.py(), || commands.commit())?;
        Submission::register_callbacks(this.as_super())
    }

    fn _use_residency_set(&self, py: Python<'_>, set: &ResidencySet) {
        py.detach(|| self.0.use_residency_set(&set.0));
    }

    /// Reserves its place in the queue.
    fn _enqueue(&self, py: Python<'_>) -> PyResult<()> {
        without_gil(py, || {
            self.0.enqueue();
            Ok(())
        })
    }

    /// As `commit`, and calls `on_scheduled()` once no enqueued command buffer holds this one back.
    /// All commits to a queue must be made this way if any is.
    fn _commit_and_notify(this: &Bound<'_, Self>, on_scheduled: Py<PyAny>) -> PyResult<()> {
        let (py, Self(commands)) = (this.py(), this.get());
        let notify = || DUE_CALLBACKS.with_borrow_mut(|due| due.push(on_scheduled));
        let mut outcome = without_gil(py, || commands.commit_and_notify(notify));
        for callback in DUE_CALLBACKS.take() {
            outcome = outcome.and(callback.call0(py).map(drop));
        }
        outcome.and(Submission::register_callbacks(this.as_super()))
    }
}
