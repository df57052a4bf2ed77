//! The host's copy of a buffer, and the copying of its changes.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use anymetal_process::environment;

use super::context::Current;
use super::memory::Pin;
use super::ranges::{self, Ranges};
use super::stream::Stream;
use super::watch::Watch;
use crate::{Result, host};

/// Smaller mirrors are never pinned: their copies are bound by latency.
const MIN_PINNED_BYTES: usize = 1 << 20;
/// Pinning costs about as much as this many copies of unpinned memory.
const COPIES_BEFORE_PINNING: u64 = 4;
/// Results are compared with the shadow in pieces of this size, which stay in the cache.
const MERGE_CHUNK_BYTES: usize = 1 << 20;
/// A smaller mirror is uploaded about as quickly as it is scanned.
const MIN_WATCHED_BYTES: usize = 256 << 10;
/// A watched page is several times slower to write first, so a watch ends once most of the mirror
/// was written for this many uploads in a row.
const MAX_BUSY_UPLOADS: u32 = 3;

pub(super) struct Mirror {
    // These two are declared first, to be dropped before the memory. They exclude each other, since
    // a GPU writes pinned memory unseen.
    pin: Option<Pin>,
    watch: Option<Watch>,
    memory: host::Memory,
    length: usize,
    /// What the device has been given or has given back, if the host can write the mirror while a
    /// batch writes. Only bytes that differ from it are written to the mirror.
    shadow: Option<host::Memory>,
    /// What the watch has found since the last upload.
    changes: Ranges,
    /// The copies left before it is pinned; none if it never will be.
    copies_until_pinned: Option<u64>,
    /// The uploads of all of it under a live view. A watch is tried after 1, 8, 64 and so on.
    unwatched_uploads: u64,
    busy_uploads: u32,
}

impl Mirror {
    pub fn zeroed(length: usize) -> Result<Self> {
        let mut mirror = Self::new(host::Memory::zeroed(length)?, length);
        mirror.copies_until_pinned = (length >= MIN_PINNED_BYTES).then_some(COPIES_BEFORE_PINNING);
        Ok(mirror)
    }

    pub fn borrowed(start: NonNull<u8>, length: usize) -> Self {
        Self::new(host::Memory::borrowed(start), length)
    }

    fn new(memory: host::Memory, length: usize) -> Self {
        Self {
            pin: None,
            watch: None,
            memory,
            length,
            shadow: None,
            changes: Ranges::new(),
            copies_until_pinned: None,
            unwatched_uploads: 0,
            busy_uploads: 0,
        }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.memory.start()
    }

    pub fn at(&self, offset: usize) -> *mut u8 {
        self.start().as_ptr().wrapping_add(offset)
    }

    /// Whether an upload is short, or only of what the host has changed.
    pub fn uploads_little(&self) -> bool {
        self.watch.is_some() || self.length < MIN_WATCHED_BYTES
    }

    pub fn has_shadow(&self) -> bool {
        self.shadow.is_some()
    }

    /// Looks for the host's writes, and tells whether there may be any to upload.
    pub fn find_changes(&mut self, current: &Current) -> bool {
        match self.watch.as_mut().and_then(Watch::take_written) {
            // Pinning a page counts as a write, so only these can have been pinned.
            Some(written) if !written.iter().any(|it| self.is_pinned(current, it)) => {
                ranges::add(&mut self.changes, written);
            }
            _ => self.watch = None,
        }
        self.watch.is_none() || !self.changes.is_empty()
    }

    /// Whether CUDA has pinned some of a range, for anyone in the process.
    fn is_pinned(&self, current: &Current, range: &Range<usize>) -> bool {
        let mut offsets = range
            .clone()
            .step_by(host::page_size())
            .chain([range.end - 1]);
        offsets.any(|offset| Pin::covers(current, self.at(offset)))
    }

    /// Uploads what [`Self::find_changes`] found, or without a watch everything, and says what.
    /// `must_merge` says that later downloads may cover bytes that the device did not write.
    ///
    /// # Safety
    ///
    /// The buffer is at `address`, and it and this outlive the stream's work.
    pub unsafe fn upload(
        &mut self,
        stream: Stream,
        address: u64,
        host_may_write: bool,
        must_merge: bool,
    ) -> Result<Ranges> {
        let mut is_whole = self.watch.is_none();
        self.update_watch(stream.current, host_may_write);
        if host_may_write && must_merge && self.shadow.is_none() {
            self.shadow = Some(host::Memory::zeroed(self.length)?);
            is_whole = true;
        }
        if is_whole {
            self.changes = Ranges::from_elem(0..self.length, 1);
        }
        if self.shadow.is_none() {
            self.count_copy(stream.current);
        }
        for range in &self.changes {
            let mut source = self.at(range.start);
            // SAFETY: each side has the range. The caller keeps the mirror alive, and the shadow is
            // not pinned, so it has been read on return.
            unsafe {
                if let Some(shadow) = &self.shadow {
                    let copy = shadow.start().as_ptr().add(range.start);
                    ptr::copy_nonoverlapping(source, copy, range.len());
                    source = copy;
                }
                stream.upload(address + range.start as u64, source, range.len())?;
            }
        }
        Ok(std::mem::take(&mut self.changes))
    }

    /// Starts or ends the watch, ahead of an upload. A host array that is passed to one launch is
    /// uploaded once, and so is never watched.
    fn update_watch(&mut self, current: &Current, host_may_write: bool) {
        if self.watch.is_some() {
            let is_busy = ranges::total(&self.changes) > self.length / 2;
            self.busy_uploads = if is_busy { self.busy_uploads + 1 } else { 0 };
            self.watch
                .take_if(|_| self.busy_uploads >= MAX_BUSY_UPLOADS);
            return;
        }
        self.unwatched_uploads += u64::from(host_may_write);
        let earlier = self.unwatched_uploads.saturating_sub(1);
        let is_due = earlier.is_power_of_two() && earlier.ilog2().is_multiple_of(3);
        if host_may_write && is_due && self.length >= MIN_WATCHED_BYTES && is_watching_allowed() {
            self.pin = None;
            let start = self.start().addr().get();
            self.watch = Watch::new(start..start + self.length).filter(|watch| {
                matches!(watch, Watch::File(_)) || !self.is_pinned(current, &(0..self.length))
            });
            self.busy_uploads = 0;
        }
    }

    /// Brings a range up to date from the buffer's contents at `address`.
    ///
    /// # Safety
    ///
    /// The range is in bounds. The host is not touching the bytes that changed, and without a
    /// shadow it writes none in the range.
    pub unsafe fn download(
        &mut self,
        current: &Current,
        address: u64,
        range: Range<usize>,
    ) -> Result<()> {
        let stream = current.service();
        let Some(shadow) = &self.shadow else {
            self.count_copy(current);
            let source = address + range.start as u64;
            // SAFETY: by this function's contract.
            return unsafe { stream.download(self.at(range.start), source, range.len()) };
        };
        let mut piece = vec![0; range.len().min(MERGE_CHUNK_BYTES)];
        for start in range.clone().step_by(MERGE_CHUNK_BYTES) {
            let after = &mut piece[..MERGE_CHUNK_BYTES.min(range.end - start)];
            // SAFETY: by this function's contract, each side has these bytes. The shadow is ours.
            unsafe {
                stream.download(after.as_mut_ptr(), address + start as u64, after.len())?;
                let before = shadow.start().as_ptr().add(start);
                let before = slice::from_raw_parts_mut(before, after.len());
                host::write_changes(self.at(start), before, after);
                before.copy_from_slice(after);
            }
        }
        Ok(())
    }

    /// Frees what only live views need. The next upload is of everything.
    pub fn rest(&mut self) {
        (self.watch, self.shadow, self.unwatched_uploads) = (None, None, 0);
    }

    /// Pins it once it has been copied often enough to repay that.
    fn count_copy(&mut self, current: &Current) {
        let is_pinnable = self.watch.is_none() && self.pin.is_none();
        let Some(left) = self.copies_until_pinned.filter(|_| is_pinnable) else {
            return;
        };
        self.copies_until_pinned = Some(left.checked_sub(1).unwrap_or(COPIES_BEFORE_PINNING));
        if left == 0 {
            // SAFETY: the pin is dropped before the memory. Without it, copies are merely slower.
            self.pin = unsafe { Pin::new(current, self.start(), self.length) }.ok();
        }
    }
}

fn is_watching_allowed() -> bool {
    environment::text("ANYMETAL_CUDA_WATCH").is_none_or(|it| it != "0")
}
