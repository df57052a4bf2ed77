//! A queue that runs each batch on the thread that finishes it.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Engine, Memory};
use crate::{BufferRange, Command, Geometry, Result, Timing};

pub(super) struct Queue<E>(pub(super) PhantomData<E>);

impl<E: Engine> crate::Queue for Queue<E> {
    unsafe fn start(&mut self, _: &[Command], _: Timing) -> Result<()> {
        Ok(())
    }

    unsafe fn finish(
        &mut self,
        commands: &[Command],
        timing: Timing,
        stop: &AtomicBool,
    ) -> Result<Duration> {
        let start = (timing == Timing::Timed).then(Instant::now);
        let mut outcome = Ok(());
        for command in commands
            .iter()
            .take_while(|_| !stop.load(Ordering::Relaxed))
        {
            // SAFETY: the promises made to `start` still hold.
            outcome = outcome.and(unsafe { run::<E>(command, stop) });
        }
        outcome.map(|()| start.map_or(Duration::ZERO, |start| start.elapsed()))
    }

    /// Nothing runs once `finish` has returned or unwound.
    fn abandon(&mut self) {}
}

/// # Safety
///
/// As for [`crate::Queue::start`].
unsafe fn run<E: Engine>(command: &Command, stop: &AtomicBool) -> Result<()> {
    let first_byte = |range: &BufferRange| {
        range
            .downcast::<Memory>()
            .start()
            .as_ptr()
            .wrapping_add(range.offset)
    };
    // SAFETY: each range is in bounds and this batch's to use. Two wrapped buffers may alias, which
    // `ptr::copy` allows.
    unsafe {
        match command {
            Command::Dispatch(dispatch) => {
                let read_counts =
                    |counts: &_| Ok(first_byte(counts).cast::<[u32; 3]>().read_unaligned());
                if let Some(geometry) = Geometry::of(dispatch, read_counts)? {
                    E::run(dispatch, geometry, stop)?;
                }
            }
            Command::Copy {
                source,
                destination,
            } => {
                record_copy(source, destination);
                ptr::copy(first_byte(source), first_byte(destination), source.length)
            }
            Command::Fill { destination, value } => {
                (destination.downcast::<Memory>())
                    .record_write(destination.offset, destination.length);
                first_byte(destination).write_bytes(*value, destination.length)
            }
        }
    }
    Ok(())
}

/// A copy of an unwritten byte is unwritten too.
fn record_copy(source: &BufferRange, destination: &BufferRange) {
    let [from, to] = [source, destination].map(BufferRange::downcast::<Memory>);
    to.record_write(destination.offset, destination.length);
    if let (Some(from), Some(to)) = (from.written(), to.written()) {
        for at in (0..source.length).filter(|at| !from.has(source.offset + at)) {
            to.set(destination.offset + at..destination.offset + at + 1, false);
        }
    }
}
