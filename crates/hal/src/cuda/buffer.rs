//! Buffers: device memory, with a host mirror once the host asks for one.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use super::baseline::Baseline;
use super::coherence::Coherence;
use super::context::{Context, Current};
use super::memory::{ALIGNMENT, DeviceMemory};
use super::mirror::Mirror;
use super::ranges;
use super::stream::Stream;
use crate::{Access, Error, Result, lock};

/// Fewer bytes are downloaded about as quickly as they are compared with a baseline.
const MIN_COMPARED_BYTES: usize = 256 << 10;

pub(super) struct Buffer {
    context: &'static Context,
    /// Absent if it is another library's.
    owned: Option<DeviceMemory>,
    /// The first byte, somewhere in that memory.
    address: u64,
    length: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    coherence: Coherence,
    mirror: Option<Mirror>,
    baseline: Option<Baseline>,
    /// The unfinished batches that write it.
    writers: usize,
    /// Whether a batch has written it under the views that are open, so that more are likely to.
    was_written: bool,
    /// Whether other libraries use the device's memory, on streams that we know nothing of.
    is_lent: bool,
}

impl Buffer {
    pub fn zeroed(current: &Current, length: usize) -> Result<Self> {
        let memory = DeviceMemory::zeroed(current, length)?;
        Ok(Self {
            context: current.context,
            address: memory.address,
            owned: Some(memory),
            length,
            state: Mutex::default(),
        })
    }

    /// A buffer whose mirror is the caller's memory, with a writable view that never closes.
    pub fn mirroring(current: &Current, start: NonNull<u8>, length: usize) -> Result<Self> {
        let misalignment = start.addr().get() % ALIGNMENT;
        let memory = DeviceMemory::uninitialized(current, misalignment + length)?;
        let mut coherence = Coherence::default();
        coherence.open_view(Access::ReadWrite);
        Ok(Self {
            context: current.context,
            address: memory.address + misalignment as u64,
            owned: Some(memory),
            length,
            state: Mutex::new(State {
                coherence,
                mirror: Some(Mirror::borrowed(start, length)),
                ..State::default()
            }),
        })
    }

    /// A buffer in another library's device memory.
    pub fn borrowed(current: &Current, address: u64, length: usize) -> Self {
        Self {
            context: current.context,
            owned: None,
            address,
            length,
            state: Mutex::new(State::lent()),
        }
    }

    fn synchronize_if_lent(&self, current: &Current) -> Result<()> {
        let is_lent = lock(&self.state).is_lent;
        if is_lent {
            current.synchronize()
        } else {
            Ok(())
        }
    }

    /// Whether [`Self::start_batch`] will neither wait for the device nor upload much.
    pub fn starts_quickly(&self) -> bool {
        let state = lock(&self.state);
        !state.is_lent
            && (!state.coherence.needs_upload() || state.mirror.iter().all(Mirror::uploads_little))
    }

    /// Looks for the host's writes, and tells whether a batch would have to upload any.
    pub fn find_changes(&self, current: &Current) -> bool {
        let state = &mut *lock(&self.state);
        // Starting a shadow uploads everything, which would undo what a running copy writes.
        let is_changed = |mirror: &mut Mirror| {
            mirror.find_changes(current) || state.writers > 0 && !mirror.has_shadow()
        };
        state.coherence.needs_upload() && state.mirror.as_mut().is_some_and(is_changed)
    }

    /// Gives the device the newest contents, ahead of a batch on `stream`. If the batch may write
    /// anything and this succeeds, [`Self::finish_writer`] must follow. `is_exact` says that it
    /// writes every byte of `written`, so that the host writes none of them meanwhile.
    ///
    /// # Safety
    ///
    /// The buffer outlives the stream's work, and no other stream is using it.
    /// [`Self::find_changes`] has just been called, and if it found any, no batch is unfinished.
    pub unsafe fn start_batch(
        &self,
        stream: Stream,
        written: &[Range<usize>],
        is_exact: bool,
    ) -> Result<()> {
        self.synchronize_if_lent(stream.current)?;
        let (state, writes) = (&mut *lock(&self.state), !written.is_empty());
        let must_merge = writes && (!is_exact || state.baseline.is_some());
        if let (Some(mirror), true) = (&mut state.mirror, state.coherence.needs_upload()) {
            let host_may_write = state.coherence.has_writable_views();
            // SAFETY: by this function's contract.
            let uploaded =
                unsafe { mirror.upload(stream, self.address, host_may_write, must_merge) }?;
            if let Some(baseline) = &mut state.baseline {
                baseline.note_uploads(&uploaded);
            }
        }
        state.coherence.start_batch();
        if !writes {
            return Ok(());
        }
        // A baseline starts from what the host knows, so no earlier batch may have changed that.
        let wants_baseline = state.was_written && state.writers == 0 && state.baseline.is_none();
        if let Some(block) = &self.owned
            && wants_baseline
            && must_merge
            && ranges::total(written) >= MIN_COMPARED_BYTES
        {
            let start = (self.address - block.address) as usize;
            state.baseline = Baseline::new(stream.current, block, start..start + self.length)?;
        }
        if let Some(baseline) = &mut state.baseline {
            // SAFETY: the baseline stays while the buffer has writers.
            unsafe { baseline.start_writer(stream) }?;
        }
        state.was_written = state.coherence.has_views();
        state.writers += 1;
        Ok(())
    }

    /// Downloads what a batch has written, if the mirror must stay coherent.
    ///
    /// # Safety
    ///
    /// The ranges are sorted and in bounds, and the host is not touching the bytes that the batch
    /// wrote.
    pub unsafe fn finish_writer(&self, current: &Current, written: &[Range<usize>]) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.writers -= 1;
        let hull = written[0].start..written[written.len() - 1].end;
        let is_wanted = state.coherence.changed_on_device(hull.clone());
        if let (true, Some(mirror)) = (is_wanted, &mut state.mirror) {
            let (source, changed) = match &mut state.baseline {
                Some(baseline) => (baseline.address(), baseline.update(current, hull)?),
                None => (self.address, written.iter().cloned().collect()),
            };
            for range in changed {
                // SAFETY: by this function's contract. If the host can write in the range, there is
                // a shadow.
                unsafe { mirror.download(current, source, range) }?;
            }
        }
        state.rest_if_unused();
        Ok(())
    }
}

impl crate::Buffer for Buffer {
    fn address(&self) -> u64 {
        self.address
    }

    unsafe fn open_view(&self, access: Access) -> Result<NonNull<u8>> {
        if self.is_lent() {
            return Err(Error::Argument(
                "a buffer that another library shares on the GPU has no host view; copy it".into(),
            ));
        }
        let current = self.context.enter()?;
        let State {
            coherence, mirror, ..
        } = &mut *lock(&self.state);
        let mirror = match mirror {
            Some(mirror) => mirror,
            None => mirror.insert(Mirror::zeroed(self.length)?),
        };
        if !coherence.stale().is_empty() {
            // SAFETY: the range was written, so it is in bounds; no view is open while it is stale.
            unsafe { mirror.download(&current, self.address, coherence.stale()) }?;
        }
        coherence.open_view(access);
        Ok(mirror.start())
    }

    unsafe fn lend(&self) -> Result<()> {
        let current = self.context.enter()?;
        let state = &mut *lock(&self.state);
        if state.coherence.has_views() {
            return Err(Error::Argument(
                "a buffer cannot be shared on the GPU while a host view of it is alive".into(),
            ));
        }
        if let Some(mirror) = state
            .mirror
            .as_ref()
            .filter(|_| state.coherence.needs_upload())
        {
            // SAFETY: both sides have this length, and we wait for the copy.
            unsafe {
                current
                    .service()
                    .upload(self.address, mirror.at(0), self.length)
            }?;
            current.service().wait()?;
        }
        *state = State::lent();
        Ok(())
    }

    fn is_lent(&self) -> bool {
        lock(&self.state).is_lent
    }

    fn close_view(&self, access: Access) {
        let state = &mut *lock(&self.state);
        state.coherence.close_view(access);
        state.rest_if_unused();
    }

    unsafe fn read(&self, offset: usize, destination: &mut [u8]) -> Result<()> {
        let current = self.context.enter()?;
        self.synchronize_if_lent(&current)?;
        let state = lock(&self.state);
        let (start, length) = (destination.as_mut_ptr(), destination.len());
        // SAFETY: the caller keeps the range in bounds and free of writers.
        unsafe {
            match &state.mirror {
                Some(mirror) if state.coherence.mirror_has(&(offset..offset + length)) => {
                    ptr::copy(mirror.at(offset), start, length);
                    Ok(())
                }
                _ => current
                    .service()
                    .download(start, self.address + offset as u64, length),
            }
        }
    }

    unsafe fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        let current = self.context.enter()?;
        self.synchronize_if_lent(&current)?;
        let state = &mut *lock(&self.state);
        let (start, length) = (source.as_ptr(), source.len());
        if !state.coherence.needs_upload() {
            state.rest();
            // SAFETY: the caller keeps the range in bounds, and we wait for the copy.
            unsafe {
                current
                    .service()
                    .upload(self.address + offset as u64, start, length)
            }?;
            current.service().wait()?;
        }
        let is_wanted = state.coherence.changed_on_device(offset..offset + length);
        if let (true, Some(mirror)) = (is_wanted, &state.mirror) {
            // SAFETY: the caller keeps the range in bounds and free of other users.
            unsafe { ptr::copy(start, mirror.at(offset), length) };
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Another library may have released our memory while its work on it is still queued.
        if self.owned.is_some() {
            self.context
                .release(|current| self.synchronize_if_lent(current));
        }
    }
}

impl State {
    fn lent() -> Self {
        Self {
            is_lent: true,
            ..Self::default()
        }
    }

    fn rest_if_unused(&mut self) {
        if !self.coherence.has_views() && self.writers == 0 {
            self.rest();
        }
    }

    /// Frees what keeps live views cheap. No batch may be writing.
    fn rest(&mut self) {
        (self.baseline, self.was_written) = (None, false);
        self.mirror.iter_mut().for_each(Mirror::rest);
    }
}
