//! Zero-filled host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anymetal_interpreter::WrittenBytes;
use memmap2::MmapMut;

use crate::{Error, Result};

/// From this size on, memory is mapped from the operating system, which zero-fills it lazily. Below
/// it, reusing the heap's pages is far cheaper than faulting in fresh ones.
const HUGE_PAGE: usize = 2 << 20;

/// A block of host memory at a fixed address.
pub struct Memory {
    start: NonNull<u8>,
    owner: Owner,
    /// Which bytes were written, if the checker cares.
    written: OnceLock<WrittenBytes>,
    /// Whether the program has had the chance to write it unseen.
    is_exposed: AtomicBool,
}

enum Owner {
    Heap(Layout),
    Mapping { _mapping: MmapMut },
    Caller,
}

// SAFETY: the block is plain bytes, reached only through raw pointers whose users synchronise.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// A cache line pair, and more than any MSL type or vector register asks for.
    pub(crate) const ALIGNMENT: usize = 128;

    /// Allocates `length` zero bytes.
    pub fn zeroed(length: usize) -> Result<Self> {
        let memory = if length < HUGE_PAGE {
            Self::from_heap(length)
        } else {
            Self::from_mapping(length)
        };
        memory.ok_or_else(|| Error::out_of_memory(length))
    }

    /// Stands for memory that someone else owns.
    pub(crate) fn borrowed(start: NonNull<u8>) -> Self {
        Self::new(start, Owner::Caller)
    }

    fn new(start: NonNull<u8>, owner: Owner) -> Self {
        Self {
            start,
            owner,
            written: OnceLock::new(),
            is_exposed: AtomicBool::new(false),
        }
    }

    /// Starts a record of writes, with all `length` bytes unwritten.
    pub(super) fn track_writes(&self, length: usize) {
        self.written.get_or_init(|| WrittenBytes::new(length));
    }

    pub(super) fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
    }

    /// The record of writes, while it can be trusted.
    pub(crate) fn written(&self) -> Option<&WrittenBytes> {
        (self.written.get()).filter(|_| !self.is_exposed.load(Ordering::Relaxed))
    }

    pub(super) fn record_write(&self, offset: usize, length: usize) {
        if let Some(written) = self.written() {
            written.set(offset..offset + length, true);
        }
    }

    /// The first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    fn from_heap(length: usize) -> Option<Self> {
        let layout = Layout::from_size_align(length.max(1), Self::ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self::new(start, Owner::Heap(layout)))
    }

    fn from_mapping(length: usize) -> Option<Self> {
        // Only whole, aligned huge pages are backed as such.
        let padded = length
            .checked_next_multiple_of(HUGE_PAGE)?
            .checked_add(HUGE_PAGE - 1)?;
        let mut mapping = MmapMut::map_anon(padded).ok()?;
        // Advice only: without huge pages the memory is merely slower.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        let skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
        let start = NonNull::new(mapping.as_mut_ptr().wrapping_add(skipped))?;
        Some(Self::new(start, Owner::Mapping { _mapping: mapping }))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `from_heap` allocated this block with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}
