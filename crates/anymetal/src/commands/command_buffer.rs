//! Command buffers, and the order in which their methods may be called.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, mem};

use super::queue::{DeferredCommit, Place};
use super::{BlitEncoder, CommandQueue, ComputeEncoder, Validation};
use crate::error::refuse;
use crate::log::LogSink;
use crate::mtl::{LogMessage, ResidencySet, ResidencySets};
use crate::schedule::{Batch, Step};
use crate::{Device, Event, Result, Status, Submission};

/// A list of commands that is encoded, committed once, and then run in order.
#[derive(Clone)]
pub struct CommandBuffer(Arc<Inner>);

struct Inner {
    queue: CommandQueue,
    submission: Submission,
    recording: Mutex<Recording>,
    residency_sets: ResidencySets,
}

#[derive(Default)]
struct Recording {
    phase: Phase,
    steps: Vec<Step>,
    /// Present once it is enqueued.
    place: Option<Place>,
    log_sink: Option<LogSink>,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    BetweenEncoders,
    Encoding,
    Committed,
}

/// The commands of the open encoder, which join the command buffer when this is dropped.
pub(super) struct Encoding {
    command_buffer: CommandBuffer,
    steps: Vec<Step>,
}

impl CommandBuffer {
    pub(super) fn new(queue: CommandQueue) -> Self {
        Self(Arc::new(Inner {
            queue,
            submission: Submission::new(),
            recording: Mutex::default(),
            residency_sets: ResidencySets::default(),
        }))
    }

    /// The device that it will run on.
    pub fn device(&self) -> &Device {
        self.0.queue.device()
    }

    /// Opens an encoder for dispatches. Only one encoder is open at a time.
    pub fn compute(&self) -> Result<ComputeEncoder> {
        self.compute_with(Validation::Strict)
    }

    /// As [`Self::compute`], with a choice of how strict the encoder is.
    pub fn compute_with(&self, validation: Validation) -> Result<ComputeEncoder> {
        Ok(ComputeEncoder::new(self.open_encoder()?, validation))
    }

    /// Opens an encoder for copies and fills. Only one encoder is open at a time.
    pub fn blit(&self) -> Result<BlitEncoder> {
        self.blit_with(Validation::Strict)
    }

    /// As [`Self::blit`], with a choice of how strict the encoder is.
    pub fn blit_with(&self, validation: Validation) -> Result<BlitEncoder> {
        Ok(BlitEncoder::new(self.open_encoder()?, validation))
    }

    /// Raises `event` to `value` once the commands before this point are finished.
    pub fn signal_event(&self, event: &Event, value: u64) -> Result<()> {
        self.recording("signal an event")?
            .steps
            .push(Step::Signal(event.clone(), value));
        Ok(())
    }

    /// Holds back the commands after this point, and the rest of the queue, until `event` reaches
    /// `value`.
    pub fn wait_for_event(&self, event: &Event, value: u64) -> Result<()> {
        self.recording("wait for an event")?
            .steps
            .push(Step::Wait(event.clone(), value));
        Ok(())
    }

    /// Lets all the dispatches of its [lenient](Validation::Lenient) encoders reach, through
    /// pointers, the buffers that `set` has at the commit.
    pub fn use_residency_set(&self, set: &ResidencySet) {
        self.0.residency_sets.add(set);
    }

    /// Gives its kernels' `os_log` messages to `sink` instead of printing them. The sink runs on
    /// the queue's thread, so it must not wait for work.
    pub fn log_to(&self, sink: impl Fn(&LogMessage) + Send + Sync + 'static) {
        self.lock().log_sink = Some(Arc::new(sink));
    }

    /// Reserves its place in the queue, so that it runs before any command buffer that is enqueued
    /// or committed later. A second call, or one after the commit, does nothing.
    ///
    /// Those later ones are held back until this one is committed. Reading a buffer does not wait
    /// for work that is held back, so wait for its command buffer instead. That wait also returns
    /// any error that the queue has for its commands when their turn comes.
    pub fn enqueue(&self) {
        let mut recording = self.lock();
        if recording.phase != Phase::Committed && recording.place.is_none() {
            recording.place = Some(self.0.queue.reserve());
        }
    }

    /// Hands the commands to the queue, and returns without waiting for them.
    pub fn commit(&self) -> Result<()> {
        self.commit_and_notify(|| ())
    }

    /// As [`Self::commit`], and calls `on_scheduled` once no [enqueued](Self::enqueue) command
    /// buffer holds this one back: within this call, or within the commit that releases it. If this
    /// call fails, it is never called.
    pub fn commit_and_notify(&self, on_scheduled: impl FnOnce() + Send + 'static) -> Result<()> {
        let Inner {
            queue, submission, ..
        } = &*self.0;
        self.device().backend()?;
        let mut recording = self.recording("commit")?;
        self.finish_recording(&mut recording)?;
        let Some(place) = recording.place.or_else(|| queue.reserve_if_blocked()) else {
            queue.commit_now(&mut recording.steps, submission)?;
            recording.phase = Phase::Committed;
            drop(recording);
            on_scheduled();
            return Ok(());
        };
        let commit = DeferredCommit {
            steps: mem::take(&mut recording.steps),
            submission: submission.clone(),
            on_scheduled: Box::new(on_scheduled),
        };
        submission.mark_committed();
        recording.phase = Phase::Committed;
        drop(recording);
        queue.commit_at(place, commit);
        Ok(())
    }

    /// The committed work, which can be awaited.
    pub fn submission(&self) -> Result<&Submission> {
        if self.status() == Status::NotCommitted {
            refuse!("the command buffer is not committed, so it would never complete");
        }
        Ok(&self.0.submission)
    }

    /// See [`Submission::wait`]. It is an error before the commit.
    pub fn wait(&self) -> Result<()> {
        self.submission()?.wait()
    }

    /// See [`Submission::wait_timeout`]. It is an error before the commit.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.submission()?.wait_timeout(timeout)
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        self.0.submission.status()
    }

    /// Its time on the device, once it is done.
    pub fn gpu_time(&self) -> Option<Duration> {
        self.0.submission.gpu_time()
    }

    /// See [`Submission::on_completed`]. It may be called before or after the commit.
    pub fn on_completed(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.0.submission.on_completed(callback)
    }

    /// Applies what could change until the commit.
    fn finish_recording(&self, recording: &mut Recording) -> Result<()> {
        let (mut resident, mut was_revisable) = (None, false);
        let sets = [&self.0.residency_sets, self.0.queue.residency_sets()];
        for step in &mut recording.steps {
            let Step::Run(batch) = step else { continue };
            if let Some(revise) = &batch.revision {
                let resident = resident.get_or_insert_with(|| ResidencySets::regions(sets));
                if !resident.is_empty() {
                    *batch = revise(resident)?;
                }
                (batch.revision, was_revisable) = (None, true);
            }
            for log in &mut batch.logs {
                log.sink.clone_from(&recording.log_sink);
            }
        }
        if was_revisable {
            for step in mem::take(&mut recording.steps) {
                push_step(&mut recording.steps, step);
            }
        }
        if recording.steps.is_empty() {
            recording.steps.push(Step::Run(Batch::default()));
        }
        Ok(())
    }

    fn open_encoder(&self) -> Result<Encoding> {
        self.recording("open an encoder")?.phase = Phase::Encoding;
        Ok(Encoding {
            command_buffer: self.clone(),
            steps: Vec::new(),
        })
    }

    /// Locks the recording, or refuses `action` if an encoder is open or it is committed.
    fn recording(&self, action: &str) -> Result<MutexGuard<'_, Recording>> {
        let recording = self.lock();
        match recording.phase {
            Phase::BetweenEncoders => Ok(recording),
            Phase::Encoding => refuse!("cannot {action} while an encoder is open; end it first"),
            Phase::Committed => refuse!("cannot {action}: the command buffer is already committed"),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Recording> {
        self.0
            .recording
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Encoding {
    pub(super) fn device(&self) -> &Device {
        self.command_buffer.device()
    }

    /// Adds the batch of one command.
    pub(super) fn push(&mut self, batch: Batch) {
        push_step(&mut self.steps, Step::Run(batch));
    }
}

/// Joins neighbouring batches where that changes no result.
fn push_step(steps: &mut Vec<Step>, step: Step) {
    match (steps.last_mut(), step) {
        (Some(Step::Run(last)), Step::Run(batch)) if last.can_append(&batch) => last.append(batch),
        (_, step) => steps.push(step),
    }
}

impl Drop for Encoding {
    fn drop(&mut self) {
        let mut recording = self.command_buffer.lock();
        recording.phase = Phase::BetweenEncoders;
        for step in self.steps.drain(..) {
            push_step(&mut recording.steps, step);
        }
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CommandBuffer")
            .field("status", &self.status())
            .finish()
    }
}

impl fmt::Debug for Encoding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.steps.iter().map(|step| match step {
            Step::Run(batch) => batch.commands.len(),
            Step::Wait(..) | Step::Signal(..) => 0,
        });
        write!(formatter, "{} commands", counts.sum::<usize>())
    }
}
