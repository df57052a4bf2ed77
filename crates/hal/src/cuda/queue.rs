//! Queues: batches of commands on a stream.
//!
//! A batch normally goes to the driver in `start`. One that would block the host there, to read the
//! counts of an indirect dispatch or to upload behind running work, is deferred until `finish`, as
//! are all later ones.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{iter, ptr};

use cudarc::driver::sys;
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::context::{Context, Current};
use super::dispatch;
use super::fault::{FaultRecord, FaultRecords};
use super::kernel::Kernel;
use super::memory::DeviceMemory;
use super::ranges::{Ranges, merged};
use super::stream::{Event, OwnedStream};
use crate::{Access, Command, Dispatch, Error, Grid, Result, Timing};

/// The most batches in a row that have no event. With more, the GPU would idle while one wait for
/// all of them ends.
const MAX_UNMARKED: usize = 15;
/// The driver blocks a caller once about a thousand commands wait in a stream.
const MAX_QUEUED_COMMANDS: usize = 900;
/// A kernel without loops runs this many threads in about the time that an event takes.
const MAX_BRIEF_THREADS: u64 = 1 << 18;

/// A queue, which needs no context until its first batch.
pub(super) struct Queue {
    device: sys::CUdevice,
    active: Option<ActiveQueue>,
}

struct ActiveQueue {
    context: &'static Context,
    stream: OwnedStream,
    records: FaultRecords,
    /// By their [`Timing`].
    spare_events: [Vec<Event>; 2],
    /// The batches that the driver has, oldest first.
    running: VecDeque<Batch>,
    /// How many of those are known to have ended.
    ended: usize,
    /// The number of batches, all newer than those, that wait for `finish`.
    deferred: usize,
}

struct Batch {
    record: FaultRecord,
    /// Recorded if the batch is timed.
    start: Option<Event>,
    /// Recorded if it is timed, or if later batches could take long. Without it, waiting for the
    /// batch is waiting for the next one that has it, or else for the stream.
    end: Option<Event>,
    /// Inline bytes that did not fit in a kernel's parameters.
    spilled: Vec<DeviceMemory>,
}

/// How a batch uses one buffer.
struct BufferUse<'a> {
    buffer: &'a Buffer,
    /// What may be written, in rising order and without overlap.
    written: Ranges,
    /// Whether all of that is written, as it is by copies and fills.
    is_exact: bool,
}

impl Queue {
    pub fn new(device: sys::CUdevice) -> Self {
        Self {
            device,
            active: None,
        }
    }

    fn activate(&mut self) -> Result<&mut ActiveQueue> {
        match &mut self.active {
            Some(active) => Ok(active),
            none => Ok(none.insert(ActiveQueue::new(&Context::of(self.device)?.enter()?)?)),
        }
    }
}

impl crate::Queue for Queue {
    unsafe fn start(&mut self, commands: &[Command], timing: Timing) -> Result<()> {
        let active = self.activate()?;
        let current = active.context.enter()?;
        let uses = uses_of(commands);
        if active.must_defer(&current, commands, &uses) {
            active.deferred += 1;
            return Ok(());
        }
        // SAFETY: by this function's contract.
        unsafe { active.submit(&current, commands, &uses, timing) }
    }

    unsafe fn finish(
        &mut self,
        commands: &[Command],
        timing: Timing,
        _: &AtomicBool,
    ) -> Result<Duration> {
        let active = self.activate()?;
        let current = active.context.enter()?;
        let uses = uses_of(commands);
        if active.running.is_empty() && active.deferred > 0 {
            active.deferred -= 1;
            find_changes(&current, &uses);
            // SAFETY: the promises made to `start` still hold.
            unsafe { active.submit(&current, commands, &uses, timing) }?;
        }
        let Some(batch) = active.running.pop_front() else {
            return Err(Error::Device("no batch is running".to_owned()));
        };
        let time = active.wait(&current, &batch);
        // SAFETY: the caller keeps the host away from what the batch writes.
        let downloaded = unsafe { finish_writers(&current, &uses) };
        for event in batch.start.into_iter().chain(batch.end) {
            active.spare_events[event.timing as usize].push(event);
        }
        let fault = active.records.release(batch.record);
        let time = time?;
        downloaded?;
        if let Some((position, fault)) = fault
            && let Some(Command::Dispatch(dispatch)) = commands.get(position)
        {
            dispatch.downcast_kernel::<Kernel>().check_fault(&fault)?;
        }
        Ok(time)
    }

    fn abandon(&mut self) {
        // Dropping it waits for its stream.
        self.active = None;
    }
}

impl ActiveQueue {
    fn new(current: &Current) -> Result<Self> {
        Ok(Self {
            context: current.context,
            stream: OwnedStream::new(current)?,
            records: FaultRecords::new(current)?,
            spare_events: Default::default(),
            running: VecDeque::new(),
            ended: 0,
            deferred: 0,
        })
    }

    fn must_defer(&self, current: &Current, commands: &[Command], uses: &[BufferUse]) -> bool {
        let is_indirect = |command: &_| {
            matches!(
                command,
                Command::Dispatch(Dispatch {
                    grid: Grid::Indirect(_),
                    ..
                })
            )
        };
        self.deferred > 0
            || commands.iter().any(is_indirect)
            || (find_changes(current, uses) && !self.running.is_empty())
    }

    /// Hands a batch to the driver, which has no other if [`find_changes`] has just found any.
    /// After an error, none of it is still running.
    ///
    /// # Safety
    ///
    /// As for [`crate::Queue::start`].
    unsafe fn submit(
        &mut self,
        current: &Current,
        commands: &[Command],
        uses: &[BufferUse],
        timing: Timing,
    ) -> Result<()> {
        let newest = self.running.range(self.ended..).rev();
        let unmarked = newest.take_while(|batch| batch.end.is_none()).count();
        if unmarked > if is_brief(commands) { MAX_UNMARKED } else { 0 } {
            let last = self.running.len() - 1;
            self.running[last].end = Some(self.record_event(current, Timing::Untimed)?);
        }
        let mut batch = Batch {
            record: self.records.take(current)?,
            start: None,
            end: None,
            spilled: Vec::new(),
        };
        let mut started = 0;
        let uploaded = uses.iter().try_for_each(|used| {
            // SAFETY: the caller keeps the buffer alive and to this queue.
            unsafe {
                used.buffer
                    .start_batch(self.stream.on(current), &used.written, used.is_exact)
            }?;
            started += 1;
            Ok(())
        });
        // SAFETY: by this function's contract.
        let issued =
            uploaded.and_then(|()| unsafe { self.issue(current, commands, timing, &mut batch) });
        if issued.is_ok() {
            self.running.push_back(batch);
        } else {
            // The first error is the one to report; the commands before it have still run.
            let _ = self.stream.on(current).wait();
            // SAFETY: the caller keeps the host away from what the batch writes.
            let _ = unsafe { finish_writers(current, &uses[..started]) };
            self.records.release(batch.record);
        }
        issued
    }

    /// # Safety
    ///
    /// As for [`crate::Queue::start`].
    unsafe fn issue(
        &mut self,
        current: &Current,
        commands: &[Command],
        timing: Timing,
        batch: &mut Batch,
    ) -> Result<()> {
        let timed = timing == Timing::Timed;
        batch.start = timed
            .then(|| self.record_event(current, timing))
            .transpose()?;
        let stream = self.stream.on(current);
        for (position, command) in commands.iter().enumerate() {
            // SAFETY: the caller has checked each command, and keeps what it names alive.
            unsafe {
                match command {
                    Command::Dispatch(dispatch) => {
                        let launch = batch.record.launch(position);
                        let follows_kernel =
                            matches!(commands[..position], [.., Command::Dispatch(_)]);
                        dispatch::issue(
                            stream,
                            dispatch,
                            launch,
                            follows_kernel,
                            &mut batch.spilled,
                        )
                    }
                    Command::Copy {
                        source,
                        destination,
                    } => stream.copy(destination.address(), source.address(), source.length),
                    Command::Fill { destination, value } => {
                        stream.fill(destination.address(), *value, destination.length)
                    }
                }
            }?;
        }
        batch.end = timed
            .then(|| self.record_event(current, timing))
            .transpose()?;
        Ok(())
    }

    /// Records an event at the current end of the stream.
    fn record_event(&mut self, current: &Current, timing: Timing) -> Result<Event> {
        let spare = self.spare_events[timing as usize].pop();
        let event = spare.map_or_else(|| Event::new(current, timing), Ok)?;
        self.stream.on(current).record(&event)?;
        Ok(event)
    }

    /// Waits for the batch that was just before those in `running`, and gives its time on the
    /// device.
    fn wait(&mut self, current: &Current, batch: &Batch) -> Result<Duration> {
        if let Some(others) = self.ended.checked_sub(1) {
            self.ended = others;
        } else {
            let mut batches = iter::once(batch).chain(&self.running).enumerate();
            self.ended = match batches.find_map(|(later, it)| Some((later, it.end.as_ref()?))) {
                Some((later, end)) => end.wait(current).map(|()| later),
                None => self.stream.on(current).wait().map(|()| self.running.len()),
            }?;
        }
        match (&batch.start, &batch.end) {
            (Some(start), Some(end)) => end.since(start, current),
            _ => Ok(Duration::ZERO),
        }
    }
}

impl Drop for ActiveQueue {
    fn drop(&mut self) {
        // Running batches still use the records and their spilled bytes.
        self.context
            .release(|current| self.stream.on(current).wait());
    }
}

/// See [`crate::Device::starts_at_once`].
pub(super) fn starts_at_once(commands: &[Command]) -> bool {
    let mut is_quick = commands.len() <= MAX_QUEUED_COMMANDS;
    for command in commands.iter().take(MAX_QUEUED_COMMANDS) {
        command.for_each_range(|range, _| is_quick &= range.downcast::<Buffer>().starts_quickly());
    }
    is_quick
}

/// Whether a batch is over so soon that those who wait for an earlier one may wait for it too.
fn is_brief(commands: &[Command]) -> bool {
    let [Command::Dispatch(dispatch)] = commands else {
        return false;
    };
    let count = |extent: [u32; 3]| {
        extent
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul)
    };
    let threads = match dispatch.grid {
        Grid::Threads(threads) => count(threads),
        Grid::Groups(groups) => count(groups).saturating_mul(count(dispatch.group_size)),
        Grid::Indirect(_) => u64::MAX,
    };
    threads <= MAX_BRIEF_THREADS && !dispatch.kernel.may_loop()
}

/// Looks for the host's writes to each buffer, and tells whether there may be any.
fn find_changes(current: &Current, uses: &[BufferUse]) -> bool {
    let changed = uses.iter().filter(|used| used.buffer.find_changes(current));
    changed.count() > 0
}

/// Each buffer that the commands reach, once.
fn uses_of(commands: &[Command]) -> SmallVec<[BufferUse<'_>; 8]> {
    let mut ranges = SmallVec::<[(&Buffer, Range<usize>, bool); 8]>::new();
    for command in commands {
        let is_dispatch = matches!(command, Command::Dispatch(_));
        command.for_each_range(|range, access| {
            let written = match access {
                Access::Read => 0..0,
                Access::ReadWrite => range.offset..range.offset + range.length,
            };
            let is_exact = written.is_empty() || !is_dispatch;
            ranges.push((range.downcast(), written, is_exact));
        });
    }
    ranges.sort_unstable_by_key(|(buffer, written, _)| (ptr::from_ref(*buffer), written.start));
    let of_one_buffer = ranges.chunk_by(|left, right| ptr::eq(left.0, right.0));
    of_one_buffer
        .map(|ranges| BufferUse {
            buffer: ranges[0].0,
            written: merged(ranges.iter().map(|(_, written, _)| written.clone()), 0),
            is_exact: ranges.iter().all(|&(.., is_exact)| is_exact),
        })
        .collect()
}

/// Calls [`Buffer::finish_writer`] for every buffer that a batch wrote, even after one of them
/// fails.
///
/// # Safety
///
/// The host is not touching what was written.
unsafe fn finish_writers(current: &Current, uses: &[BufferUse]) -> Result<()> {
    let mut outcome = Ok(());
    for used in uses.iter().filter(|used| !used.written.is_empty()) {
        // SAFETY: by this function's contract; commands name only ranges in bounds.
        outcome = outcome.and(unsafe { used.buffer.finish_writer(current, &used.written) });
    }
    outcome
}
