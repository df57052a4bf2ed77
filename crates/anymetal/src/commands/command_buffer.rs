//! Queues and command buffers, and the order in which they may be used.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{BlitEncoder, ComputeEncoder};
use crate::error::refuse;
use crate::schedule::{Batch, Queue, Step};
use crate::{Device, Event, Result, Status, Submission};

/// Runs command buffers in the order of their commits.
///
/// Launches have a queue of their own. Work on different queues is ordered by [`Event`]s, and by its
/// commits where one writes memory that the other uses.
#[derive(Clone)]
pub struct CommandQueue {
    device: Device,
    queue: Arc<OpenQueue>,
}

/// A queue that can be committed to, until this is dropped.
struct OpenQueue(Arc<Queue>);

/// A list of commands that is encoded, committed once, and then run in order.
#[derive(Clone)]
pub struct CommandBuffer(Arc<Inner>);

struct Inner {
    queue: CommandQueue,
    submission: Submission,
    recording: Mutex<Recording>,
}

#[derive(Default)]
struct Recording {
    phase: Phase,
    steps: Vec<Step>,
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

impl CommandQueue {
    pub(crate) fn new(device: &Device, queue: Arc<Queue>) -> Self {
        Self {
            device: device.clone(),
            queue: Arc::new(OpenQueue(queue)),
        }
    }

    /// The device that it feeds.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// An empty command buffer.
    pub fn command_buffer(&self) -> CommandBuffer {
        CommandBuffer(Arc::new(Inner {
            queue: self.clone(),
            submission: Submission::new(),
            recording: Mutex::default(),
        }))
    }
}

impl CommandBuffer {
    /// The device that it will run on.
    pub fn device(&self) -> &Device {
        self.0.queue.device()
    }

    /// Opens an encoder for dispatches. Only one encoder is open at a time.
    pub fn compute(&self) -> Result<ComputeEncoder> {
        self.open_encoder().map(ComputeEncoder::new)
    }

    /// Opens an encoder for copies and fills. Only one encoder is open at a time.
    pub fn blit(&self) -> Result<BlitEncoder> {
        self.open_encoder().map(BlitEncoder::new)
    }

    /// Raises `event` to `value` once the commands before this point are finished.
    pub fn signal_event(&self, event: &Event, value: u64) -> Result<()> {
        self.recording("signal an event")?
            .steps
            .push(Step::Signal(event.clone(), value));
        Ok(())
    }

    /// Holds back the commands after this point, and the rest of the queue, until `event` reaches `value`.
    pub fn wait_for_event(&self, event: &Event, value: u64) -> Result<()> {
        self.recording("wait for an event")?
            .steps
            .push(Step::Wait(event.clone(), value));
        Ok(())
    }

    /// Hands the commands to the queue, and returns without waiting for them.
    pub fn commit(&self) -> Result<()> {
        self.device().backend()?;
        let mut recording = self.recording("commit")?;
        if recording.steps.is_empty() {
            recording.steps.push(Step::Run(Batch::default()));
        }
        let OpenQueue(queue) = &*self.0.queue.queue;
        queue.commit(&mut recording.steps, &self.0.submission)?;
        recording.phase = Phase::Committed;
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

    fn open_encoder(&self) -> Result<Encoding> {
        self.recording("open an encoder")?.phase = Phase::Encoding;
        Ok(Encoding {
            command_buffer: self.clone(),
            steps: Vec::new(),
        })
    }

    /// The recording, if it is time to do `action`.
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

impl Drop for OpenQueue {
    fn drop(&mut self) {
        self.0.close();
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

impl fmt::Debug for CommandQueue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CommandQueue")
            .field("device", &self.device.id())
            .finish()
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
