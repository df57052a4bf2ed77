//! Typed buffers, and the ways to make them.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anymetal_hal::{Access, Storage};

use super::{HostView, ReadGuard, Region, WriteGuard};
use crate::error::refuse;
use crate::schedule::{Intent, wait_for_addresses};
use crate::{Device, Element, Error, Result};

/// Memory that kernels can reach, holding elements of type `T`. Clones, slices and casts share it.
///
/// Everything that touches its contents first waits for the committed work that would conflict.
/// A read also returns, once, the error of a kernel that wrote it and was not waited for.
pub struct Buffer<T = u8> {
    pub(crate) region: Region,
    element: PhantomData<fn(T) -> T>,
}

impl Device {
    /// A shared buffer with a copy of `data`.
    pub fn buffer<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.buffer_in(data, Storage::Shared)
    }

    /// A buffer with a copy of `data`.
    pub fn buffer_in<T: Element>(&self, data: &[T], storage: Storage) -> Result<Buffer<T>> {
        wait_for_slice(data, Access::Read)?;
        Buffer::of(Region::with_contents(
            self,
            bytemuck::cast_slice(data),
            storage,
        )?)
    }

    /// A shared buffer of `length` zeros.
    pub fn zeros<T: Element>(&self, length: usize) -> Result<Buffer<T>> {
        self.zeros_in(length, Storage::Shared)
    }

    /// A buffer of `length` zeros.
    pub fn zeros_in<T: Element>(&self, length: usize, storage: Storage) -> Result<Buffer<T>> {
        Buffer::of(Region::zeroed(
            self,
            length.saturating_mul(size_of::<T>()),
            storage,
        )?)
    }

    /// A shared buffer of `length` elements, with no promise about their values. The `check`
    /// device reports a kernel's use of one that nothing has written.
    pub fn empty<T: Element>(&self, length: usize) -> Result<Buffer<T>> {
        self.empty_in(length, Storage::Shared)
    }

    /// As [`Self::empty`], in any storage.
    pub fn empty_in<T: Element>(&self, length: usize, storage: Storage) -> Result<Buffer<T>> {
        let buffer = self.zeros_in(length, storage)?;
        let region = &buffer.region;
        let length = region.padded_length().max(4);
        self.backend()?
            .mark_unwritten(&*region.allocation.backend, length);
        Ok(buffer)
    }

    /// A shared buffer in the vector's own memory, with no copy where the device can reach it.
    pub fn wrap<T: Element>(&self, mut data: Vec<T>) -> Result<Buffer<T>> {
        let (start, length) = (data.as_mut_ptr().cast(), data.len() * size_of::<T>());
        // SAFETY: moving a vector leaves its elements in place, and nothing else can reach them.
        unsafe { self.wrap_raw(start, length, data)?.cast() }
    }

    /// A shared buffer in the caller's memory. `owner` is dropped, on any thread, once no buffer
    /// or unfinished work needs the memory.
    ///
    /// # Safety
    ///
    /// The `length` bytes at `start` stay valid for reads and writes until `owner` is dropped. No
    /// Rust reference to them is alive while work or a guard uses the buffer.
    pub unsafe fn wrap_raw(
        &self,
        start: *mut u8,
        length: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Buffer> {
        // SAFETY: the caller upholds the same contract.
        Buffer::of(unsafe { Region::wrap(self, start, length, Arc::new(owner))? })
    }
}

impl<T: Element> Buffer<T> {
    pub(crate) fn of(region: Region) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "an element needs a size") };
        const { assert!(align_of::<T>() <= 128, "no buffer is aligned that strictly") };
        let (length, size, name) = (region.length, size_of::<T>(), std::any::type_name::<T>());
        if !length.is_multiple_of(size) {
            refuse!("{length} bytes are not a whole number of {name}, which takes {size}");
        }
        if !region.is_aligned(align_of::<T>()) {
            refuse!(
                "the memory is not aligned to {} bytes, as {name} must be",
                align_of::<T>()
            );
        }
        Ok(Self {
            region,
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.region.length / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.region.length == 0
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.region.allocation.device
    }

    /// Where its memory lives.
    pub fn storage(&self) -> Storage {
        self.region.allocation.storage
    }

    /// The address at which kernels find its first byte, for a pointer in another argument.
    ///
    /// A dispatch that follows such a pointer must be told of the buffer, with
    /// [`Launch::uses`](crate::Launch::uses) or
    /// [`ComputeEncoder::use_buffer`](crate::ComputeEncoder::use_buffer).
    pub fn address(&self) -> u64 {
        self.region
            .allocation
            .is_addressed
            .store(true, Ordering::Relaxed);
        self.region.addresses().start
    }

    /// A range of its elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        let bytes = |count: usize| count.checked_mul(size_of::<T>());
        let part = || {
            self.region
                .part(bytes(start)?, bytes(end.checked_sub(start)?)?)
        };
        let outside = || {
            Error::argument(format!(
                "the range {start}..{end} is not within a buffer of length {}",
                self.len()
            ))
        };
        Self::of(part().ok_or_else(outside)?)
    }

    /// The `length` bytes from `offset` bytes on, as Metal's API names part of a buffer.
    pub fn byte_range(&self, offset: usize, length: usize) -> Result<Buffer> {
        Buffer::of(self.region.byte_range(offset, length)?)
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Element>(&self) -> Result<Buffer<U>> {
        Buffer::of(self.region.clone())
    }

    /// A copy of its contents.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = zeroed_vec(self.len())?;
        self.copy_to(&mut data)?;
        Ok(data)
    }

    /// Copies its contents to `data`, which is as long.
    pub fn copy_to(&self, data: &mut [T]) -> Result<()> {
        if data.len() != self.len() {
            refuse!(
                "cannot copy a buffer of {} elements into {}",
                self.len(),
                data.len()
            );
        }
        wait_for_slice(data, Access::ReadWrite)?;
        let _hold = self.region.hold(Intent::Read)?;
        if !self.is_empty() {
            // SAFETY: the region is in bounds, and the hold excludes writers.
            unsafe {
                self.region
                    .allocation
                    .backend
                    .read(self.region.offset, bytemuck::cast_slice_mut(data))?
            };
        }
        Ok(())
    }

    /// Replaces its contents with `data`, which is as long.
    pub fn copy_from(&self, data: &[T]) -> Result<()> {
        if data.len() != self.len() {
            refuse!(
                "cannot copy {} elements into a buffer of {}",
                data.len(),
                self.len()
            );
        }
        wait_for_slice(data, Access::Read)?;
        let _hold = self.region.hold(Intent::Overwrite)?;
        if !self.is_empty() {
            // SAFETY: the region is in bounds, and the hold is exclusive.
            unsafe {
                self.region
                    .allocation
                    .backend
                    .write(self.region.offset, bytemuck::cast_slice(data))?
            };
        }
        Ok(())
    }

    /// Borrows its contents in place. While the guard lives, writing any part of the same
    /// allocation is an error on this thread, and waits on others.
    pub fn read(&self) -> Result<ReadGuard<'_, T>> {
        ReadGuard::new(&self.region)
    }

    /// Borrows its contents in place, to change them. While the guard lives, using any part of the
    /// same allocation is an error on this thread, and waits on others.
    pub fn write(&self) -> Result<WriteGuard<'_, T>> {
        WriteGuard::new(&self.region)
    }

    /// Exposes its memory as a raw pointer that stays valid while kernels run.
    pub fn host_view(&self) -> Result<HostView> {
        HostView::new(&self.region, Intent::Modify)
    }
}

/// Allocates on the host, with an error rather than an abort if memory runs out.
pub(super) fn zeroed_vec<T: Element>(length: usize) -> Result<Vec<T>> {
    let out_of_memory = |()| anymetal_hal::Error::out_of_memory(length * size_of::<T>());
    Ok(bytemuck::allocation::try_zeroed_vec(length).map_err(out_of_memory)?)
}

/// The memory that a binding copies from or to may be an argument of unfinished work.
pub(super) fn wait_for_slice<T>(data: &[T], access: Access) -> Result<()> {
    let bounds = data.as_ptr_range();
    wait_for_addresses(bounds.start.addr()..bounds.end.addr(), access)
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self {
            region: self.region.clone(),
            element: PhantomData,
        }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Buffer")
            .field("len", &self.len())
            .field("storage", &self.storage())
            .field("device", &self.device().id())
            .finish()
    }
}
