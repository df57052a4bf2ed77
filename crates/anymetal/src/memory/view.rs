//! The host's views of a buffer: guards that keep kernels out, and raw views that do not.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, slice};

use anymetal_hal::Access;

use super::Region;
use super::address_map::Registration;
use crate::schedule::{Hold, Intent};
use crate::{Element, Result};

/// A view that the back end has open.
struct OpenView {
    region: Region,
    access: Access,
    /// The first byte of the allocation.
    base: NonNull<u8>,
}

// SAFETY: the pointer is only handed out; the region keeps its memory alive on any thread.
unsafe impl Send for OpenView {}
// SAFETY: as above.
unsafe impl Sync for OpenView {}

impl OpenView {
    fn new(region: &Region, intent: Intent) -> Result<(Self, Hold<'_>)> {
        let hold = region.hold(intent)?;
        let access = intent.access();
        // SAFETY: the hold refuses private storage, and excludes conflicting work.
        let base = unsafe { region.allocation.backend.open_view(access)? };
        Ok((
            Self {
                region: region.clone(),
                access,
                base,
            },
            hold,
        ))
    }

    fn start(&self) -> *mut u8 {
        self.base.as_ptr().wrapping_add(self.region.offset)
    }
}

impl Drop for OpenView {
    fn drop(&mut self) {
        self.region.allocation.backend.close_view(self.access);
    }
}

/// A buffer's contents, borrowed by [`Buffer::read`](crate::Buffer::read).
pub struct ReadGuard<'a, T> {
    view: OpenView,
    /// Declared after the view, which must close before work can start.
    _hold: Hold<'a>,
    element: PhantomData<&'a [T]>,
}

impl<'a, T: Element> ReadGuard<'a, T> {
    pub(super) fn new(region: &'a Region) -> Result<Self> {
        Self::open(region, Intent::Read)
    }

    fn open(region: &'a Region, intent: Intent) -> Result<Self> {
        let (view, hold) = OpenView::new(region, intent)?;
        if !view.start().cast::<T>().is_aligned() {
            return Err(crate::Error::argument(
                "the buffer's host memory is not aligned for its element type",
            ));
        }
        Ok(Self {
            view,
            _hold: hold,
            element: PhantomData,
        })
    }

    fn length(&self) -> usize {
        self.view.region.length / size_of::<T>()
    }
}

impl<T: Element> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is aligned and initialised, any bits are a `T`, and the hold excludes
        // writers.
        unsafe { slice::from_raw_parts(self.view.start().cast(), self.length()) }
    }
}

/// A buffer's contents, borrowed by [`Buffer::write`](crate::Buffer::write).
pub struct WriteGuard<'a, T>(ReadGuard<'a, T>);

impl<'a, T: Element> WriteGuard<'a, T> {
    pub(super) fn new(region: &'a Region) -> Result<Self> {
        ReadGuard::open(region, Intent::Modify).map(Self)
    }
}

impl<T: Element> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading, and this hold is exclusive.
        unsafe { slice::from_raw_parts_mut(self.0.view.start().cast(), self.0.length()) }
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for ReadGuard<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(formatter)
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for WriteGuard<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A live view of a buffer, like Metal's `contents`. It keeps the memory alive.
///
/// Work committed later sees what was written through it, and it sees that work's results once they
/// have been waited for. In between, the bytes that it uses must be left alone. On a device with
/// memory of its own, every launch pays for copies while a view lives.
pub struct HostView {
    _registration: Registration,
    view: OpenView,
}

impl HostView {
    pub(crate) fn new(region: &Region, intent: Intent) -> Result<Self> {
        let (view, _hold) = OpenView::new(region, intent)?;
        let allocation = &region.allocation;
        let start = view.base.expose_provenance().get();
        allocation.host_start.get_or_init(|| start);
        let registration = Registration::new(
            &allocation.device,
            start,
            allocation.length,
            Arc::downgrade(allocation),
        );
        Ok(Self {
            _registration: registration,
            view,
        })
    }

    /// The buffer's first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.view.start()
    }

    /// The number of bytes.
    pub fn size(&self) -> usize {
        self.view.region.length
    }
}

impl fmt::Debug for HostView {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("HostView")
            .field("start", &self.as_ptr())
            .field("size", &self.size())
            .finish()
    }
}
