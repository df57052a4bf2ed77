//! `MTLHeap`.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::{Buffer, Device, Result, Storage};

/// A budget of bytes from which buffers are made. Each buffer has memory of its own, so two never
/// alias, and the heap does not fragment. Clones share the budget.
#[derive(Clone)]
pub struct Heap(Arc<Inner>);

struct Inner {
    device: Device,
    size: usize,
    buffers: Mutex<Vec<Weak<Buffer>>>,
}

/// A buffer that counts against its [`Heap`] until this handle and its clones are dropped.
#[derive(Clone, Debug)]
pub struct HeapBuffer(Arc<Buffer>);

impl Heap {
    /// What a heap's size, and the share of it that each buffer takes, are multiples of.
    pub const ALIGNMENT: usize = 256;

    /// A heap of `size` bytes, rounded up to [`Self::ALIGNMENT`].
    pub fn new(device: &Device, size: usize) -> Self {
        Self(Arc::new(Inner {
            device: device.clone(),
            size: Self::aligned_size(size),
            buffers: Mutex::default(),
        }))
    }

    /// How much of a heap a buffer of `length` bytes takes.
    pub fn aligned_size(length: usize) -> usize {
        length.saturating_add(Self::ALIGNMENT - 1) / Self::ALIGNMENT * Self::ALIGNMENT
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The bytes that its buffers take.
    pub fn used_size(&self) -> usize {
        used_size(&self.lock())
    }

    /// The length of the largest buffer that still fits.
    pub fn available_size(&self) -> usize {
        self.size() - self.used_size()
    }

    /// A buffer of `length` zero bytes, or `None` if the heap has no room for it.
    pub fn buffer(&self, length: usize, storage: Storage) -> Result<Option<HeapBuffer>> {
        let mut buffers = self.lock();
        buffers.retain(|buffer| buffer.strong_count() > 0);
        if length > self.size() - used_size(&buffers) {
            return Ok(None);
        }
        let buffer = Arc::new(self.0.device.zeros_in(length, storage)?);
        buffers.push(Arc::downgrade(&buffer));
        Ok(Some(HeapBuffer(buffer)))
    }

    /// Its buffers. Metal's `useHeap:` is [`use_buffer`](crate::ComputeEncoder::use_buffer) of
    /// each.
    pub fn buffers(&self) -> Vec<Buffer> {
        let buffers = self.lock();
        let live = buffers.iter().filter_map(Weak::upgrade);
        live.map(|buffer| Buffer::clone(&buffer)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Weak<Buffer>>> {
        let buffers = self.0.buffers.lock();
        buffers.unwrap_or_else(PoisonError::into_inner)
    }
}

fn used_size(buffers: &[Weak<Buffer>]) -> usize {
    let live = buffers.iter().filter_map(Weak::upgrade);
    live.map(|buffer| Heap::aligned_size(buffer.len())).sum()
}

impl Deref for HeapBuffer {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl fmt::Debug for Heap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Heap")
            .field("size", &self.size())
            .field("used_size", &self.used_size())
            .finish()
    }
}
