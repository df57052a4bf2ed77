//! Buffers: device memory, with a host mirror once the host asks for one.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Mutex;

use super::coherence::Coherence;
use super::context::{Context, Current};
use super::memory::{ALIGNMENT, DeviceMemory, Pin};
use super::stream::Stream;
use crate::{Access, Error, Result, host, lock};

/// Smaller mirrors are never pinned: their copies are bound by latency.
const MIN_PINNED_BYTES: usize = 1 << 20;
/// Pinning costs about as much as this many copies of unpinned memory.
const COPIES_BEFORE_PINNING: u64 = 4;
/// Results are compared with a snapshot in pieces of this size, which stay in the cache.
const MERGE_CHUNK_BYTES: usize = 1 << 20;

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
    /// Whether other libraries use the device's memory, on streams that we know nothing of.
    is_lent: bool,
}

struct Mirror {
    // Declared first, to be dropped before the memory.
    _pin: Option<Pin>,
    memory: host::Memory,
    /// The contents that were uploaded for the batch in flight, if the host can write the mirror
    /// meanwhile. Only bytes that differ from it are downloaded.
    snapshot: Option<host::Memory>,
    /// The copies left before it is pinned; none if it is pinned or never will be.
    copies_until_pinned: Option<u64>,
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
        // Atomics on the last bytes touch their whole word.
        let memory =
            DeviceMemory::uninitialized(current, (misalignment + length).next_multiple_of(4))?;
        let mut coherence = Coherence::default();
        coherence.open_view(Access::ReadWrite);
        let mirror = Some(Mirror {
            _pin: None,
            memory: host::Memory::borrowed(start),
            snapshot: None,
            copies_until_pinned: None,
        });
        Ok(Self {
            context: current.context,
            address: memory.address + misalignment as u64,
            owned: Some(memory),
            length,
            state: Mutex::new(State {
                coherence,
                mirror,
                is_lent: false,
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

    /// Whether a batch that started now would have to upload the mirror.
    pub fn needs_upload(&self) -> bool {
        lock(&self.state).coherence.needs_upload()
    }

    /// Gives the device the newest contents, ahead of a batch on `stream`. After success with
    /// [`Access::ReadWrite`], [`Self::finish_writer`] must follow.
    ///
    /// # Safety
    ///
    /// The buffer outlives the stream's work, and no other stream is using it. If it
    /// [needs an upload](Self::needs_upload), no earlier batch is unfinished.
    pub unsafe fn start_batch(&self, stream: Stream, access: Access) -> Result<()> {
        self.synchronize_if_lent(stream.current)?;
        let State {
            coherence, mirror, ..
        } = &mut *lock(&self.state);
        if let Some(mirror) = mirror.as_mut().filter(|_| coherence.needs_upload()) {
            mirror.snapshot = None;
            let source = if access == Access::ReadWrite && coherence.has_writable_views() {
                let snapshot = mirror.snapshot.insert(host::Memory::zeroed(self.length)?);
                let snapshot = snapshot.start().as_ptr();
                // SAFETY: both blocks have this length.
                unsafe { ptr::copy_nonoverlapping(mirror.at(0), snapshot, self.length) };
                snapshot
            } else {
                mirror.count_copy(stream.current, self.length);
                mirror.at(0)
            };
            // SAFETY: both sides have this length. The caller keeps the mirror alive, and a
            // snapshot is not pinned, so it has been read on return.
            unsafe { stream.upload(self.address, source, self.length) }?;
        }
        coherence.start_batch();
        Ok(())
    }

    /// Downloads what a batch has written, if the mirror must stay coherent.
    ///
    /// # Safety
    ///
    /// The ranges are in bounds, and the host is not touching the bytes that the batch wrote.
    pub unsafe fn finish_writer(&self, current: &Current, written: &[Range<usize>]) -> Result<()> {
        let State {
            coherence, mirror, ..
        } = &mut *lock(&self.state);
        let snapshot = mirror.as_mut().and_then(|mirror| mirror.snapshot.take());
        for range in written {
            if let (true, Some(mirror)) = (coherence.changed_on_device(range.clone()), &mut *mirror)
            {
                // SAFETY: by this function's contract. Without a snapshot, the host writes nothing.
                unsafe {
                    match &snapshot {
                        Some(snapshot) => self.merge(current, mirror, snapshot, range.clone()),
                        None => self.download(current, mirror, range.clone()),
                    }
                }?;
            }
        }
        Ok(())
    }

    /// Downloads the bytes of a range that differ from `snapshot`.
    ///
    /// # Safety
    ///
    /// The range is in bounds, and the snapshot is as long as the buffer.
    unsafe fn merge(
        &self,
        current: &Current,
        to: &Mirror,
        snapshot: &host::Memory,
        range: Range<usize>,
    ) -> Result<()> {
        let mut piece = vec![0; range.len().min(MERGE_CHUNK_BYTES)];
        for start in range.clone().step_by(MERGE_CHUNK_BYTES) {
            let after = &mut piece[..MERGE_CHUNK_BYTES.min(range.end - start)];
            // SAFETY: by this function's contract, each side has these bytes.
            unsafe {
                let source = self.address + start as u64;
                (current.service()).download(after.as_mut_ptr(), source, after.len())?;
                let before = snapshot.start().as_ptr().add(start);
                let before = slice::from_raw_parts(before, after.len());
                host::write_changes(to.at(start), before, after);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The range is in bounds, and the host is not touching it.
    unsafe fn download(
        &self,
        current: &Current,
        to: &mut Mirror,
        range: Range<usize>,
    ) -> Result<()> {
        to.count_copy(current, self.length);
        let source = self.address + range.start as u64;
        // SAFETY: by this function's contract.
        unsafe {
            current
                .service()
                .download(to.at(range.start), source, range.len())
        }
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
            unsafe { self.download(&current, mirror, coherence.stale()) }?;
        }
        coherence.open_view(access);
        Ok(mirror.memory.start())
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
        lock(&self.state).coherence.close_view(access);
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
        let State {
            coherence, mirror, ..
        } = &mut *lock(&self.state);
        let (start, length) = (source.as_ptr(), source.len());
        if !coherence.needs_upload() {
            // SAFETY: the caller keeps the range in bounds, and we wait for the copy.
            unsafe {
                current
                    .service()
                    .upload(self.address + offset as u64, start, length)
            }?;
            current.service().wait()?;
        }
        if let (true, Some(mirror)) = (coherence.changed_on_device(offset..offset + length), mirror)
        {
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
}

impl Mirror {
    fn zeroed(length: usize) -> Result<Self> {
        Ok(Self {
            _pin: None,
            memory: host::Memory::zeroed(length)?,
            snapshot: None,
            copies_until_pinned: (length >= MIN_PINNED_BYTES).then_some(COPIES_BEFORE_PINNING),
        })
    }

    fn at(&self, offset: usize) -> *mut u8 {
        self.memory.start().as_ptr().wrapping_add(offset)
    }

    /// Pins a mirror of `length` bytes once it has been copied often enough to repay that.
    fn count_copy(&mut self, current: &Current, length: usize) {
        if self.copies_until_pinned == Some(0) {
            // SAFETY: the pin is dropped before the memory. Without it, copies are merely slower.
            self._pin = unsafe { Pin::new(current, self.memory.start(), length) }.ok();
        }
        self.copies_until_pinned = self
            .copies_until_pinned
            .and_then(|left| left.checked_sub(1));
    }
}
