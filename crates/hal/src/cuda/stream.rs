//! Streams, the copies that run on them, and events.

use std::time::Duration;
use std::{ptr, thread};

use anymetal_process::trace;
use cudarc::driver::result::{self, event, stream};
use cudarc::driver::sys;

use super::context::{Context, Current, Handle};
use crate::spin::{self, Spin};
use crate::{Result, Timing, lock};

const POLL_INTERVAL: Duration = Duration::from_micros(20);

/// A stream whose context is current. Its work runs in order, and may end after the call returns.
#[derive(Clone, Copy)]
pub(super) struct Stream<'a> {
    pub current: &'a Current,
    pub handle: sys::CUstream,
}

impl<'a> Stream<'a> {
    pub(super) fn new(current: &'a Current, handle: sys::CUstream) -> Self {
        Self { current, handle }
    }

    /// Waits for all of its work.
    pub fn wait(self) -> Result<()> {
        // SAFETY: the stream is live.
        Ok(unsafe { stream::synchronize(self.handle) }?)
    }

    /// Copies from the host. Memory that is not pinned has been read when this returns.
    ///
    /// # Safety
    ///
    /// Both sides have `length` bytes, which last until they have been copied.
    pub unsafe fn upload(self, destination: u64, source: *const u8, length: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        let copy = || unsafe {
            sys::cuMemcpyHtoDAsync_v2(destination, source.cast(), length, self.handle)
        };
        traced("upload", length, copy).result()?;
        let mut transfers = lock(&self.current.context.transfers);
        transfers.uploads += 1;
        transfers.uploaded_bytes += length as u64;
        Ok(())
    }

    /// Copies to the host, and waits for that.
    ///
    /// # Safety
    ///
    /// Both sides have `length` bytes, and nothing else uses those on the host.
    pub unsafe fn download(self, destination: *mut u8, source: u64, length: usize) -> Result<()> {
        let copy = || {
            // SAFETY: by this function's contract.
            unsafe { sys::cuMemcpyDtoHAsync_v2(destination.cast(), source, length, self.handle) }
                .result()?;
            self.wait()
        };
        traced("download", length, copy)?;
        let mut transfers = lock(&self.current.context.transfers);
        transfers.downloads += 1;
        transfers.downloaded_bytes += length as u64;
        Ok(())
    }

    /// Copies within the device.
    ///
    /// # Safety
    ///
    /// Both sides have `length` bytes, which do not overlap and last until they have been copied.
    pub unsafe fn copy(self, destination: u64, source: u64, length: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        Ok(unsafe { result::memcpy_dtod_async(destination, source, length, self.handle) }?)
    }

    /// Sets bytes on the device.
    ///
    /// # Safety
    ///
    /// The `length` bytes last until they have been set.
    pub unsafe fn fill(self, destination: u64, value: u8, length: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        Ok(unsafe { result::memset_d8_async(destination, value, length, self.handle) }?)
    }

    /// Launches one of our own kernels, whose parameters have 64 bits each.
    ///
    /// # Safety
    ///
    /// The arguments suit the kernel, and what they point to lasts until it has run.
    pub unsafe fn launch<const N: usize>(
        self,
        function: Handle<sys::CUfunction>,
        blocks: u32,
        threads: u32,
        mut arguments: [u64; N],
    ) -> Result<()> {
        let mut places = arguments.each_mut().map(|it| ptr::from_mut(it).cast());
        let (grid, block) = ((blocks, 1, 1), (threads, 1, 1));
        // SAFETY: by this function's contract.
        Ok(unsafe { result::launch_kernel(function.0, grid, block, 0, self.handle, &mut places) }?)
    }

    /// Records `event` at the current end of the stream.
    pub fn record(self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        Ok(unsafe { event::record(event.handle.0, self.handle) }?)
    }
}

/// A non-blocking stream, which does not synchronise with the default stream.
pub(super) struct OwnedStream {
    context: &'static Context,
    handle: Handle<sys::CUstream>,
}

impl OwnedStream {
    pub fn new(current: &Current) -> Result<Self> {
        Ok(Self {
            context: current.context,
            handle: Handle(stream::create(stream::StreamKind::NonBlocking)?),
        })
    }

    pub fn on<'a>(&'a self, current: &'a Current) -> Stream<'a> {
        Stream::new(current, self.handle.0)
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        // SAFETY: the stream is live and not used again.
        let destroy = |_: &_| unsafe { stream::destroy(self.handle.0) };
        self.context.release(destroy);
    }
}

/// A point in a stream's work.
pub(super) struct Event {
    pub timing: Timing,
    context: &'static Context,
    handle: Handle<sys::CUevent>,
}

impl Event {
    /// Recording a timed one keeps the device busy for microseconds.
    pub fn new(current: &Current, timing: Timing) -> Result<Self> {
        let flags = match timing {
            Timing::Timed => sys::CUevent_flags::CU_EVENT_DEFAULT,
            Timing::Untimed => sys::CUevent_flags::CU_EVENT_DISABLE_TIMING,
        };
        Ok(Self {
            timing,
            context: current.context,
            handle: Handle(event::create(flags)?),
        })
    }

    /// Waits until the stream has passed it.
    pub fn wait(&self, _: &Current) -> Result<()> {
        // The driver spins, and a spinning thread loses a contended core for milliseconds.
        if spin::are_cores_contended() {
            // SAFETY: the event is live.
            let query = || unsafe { sys::cuEventQuery(self.handle.0) };
            let has_ended = || query() != sys::CUresult::CUDA_ERROR_NOT_READY;
            if !Spin::default().until(has_ended) {
                while !has_ended() {
                    thread::sleep(POLL_INTERVAL);
                }
            }
        }
        // SAFETY: the event is live.
        Ok(unsafe { event::synchronize(self.handle.0) }?)
    }

    /// The device's time from `earlier` to this. Both are timed, and the stream has passed them.
    pub fn since(&self, earlier: &Self, _: &Current) -> Result<Duration> {
        // SAFETY: both events are live.
        let milliseconds = unsafe { event::elapsed(earlier.handle.0, self.handle.0) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live and not used again.
        let destroy = |_: &_| unsafe { event::destroy(self.handle.0) };
        self.context.release(destroy);
    }
}

fn traced<T>(direction: &str, length: usize, copy: impl FnOnce() -> T) -> T {
    let details = || trace::Detail::named([("bytes", trace::Detail::Count(length as u64))]);
    let describe = |_: &T| (format!("{direction} {length} bytes"), details());
    trace::detailed_span("transfer", describe, copy)
}
