//! Where Metal reaches memory and files by other rules than the rest of this crate.

use std::fs::File;
use std::sync::Arc;

use crate::error::refuse;
use crate::memory::{HostView, Region};
use crate::schedule::Intent;
use crate::{Buffer, CompileOptions, Device, Library, Result};

/// As [`Buffer::host_view`], except that it does not wait for work that is blocked on an event. A
/// program may fill the buffer first, and only then signal that event.
pub fn contents(buffer: &Buffer) -> Result<HostView> {
    HostView::new(&buffer.region, Intent::Expose)
}

/// A shared buffer in memory that has no owner to keep. It may lie at any address, and may be
/// read-only if no command writes it.
///
/// # Safety
///
/// The `length` bytes at `start` stay valid until the work that uses the buffer is complete, and
/// while the buffer is read or written in any other way.
pub unsafe fn wrap(device: &Device, start: *mut u8, length: usize) -> Result<Buffer> {
    if length == 0 {
        refuse!("a buffer without a copy needs at least one byte");
    }
    // Another wrapped buffer is not shared, since its memory may be gone while it lingers.
    let found = device.addresses().find(start.addr(), length);
    Buffer::of(
        match found.filter(|region| !region.allocation.is_wrapped()) {
            Some(own_memory) => own_memory,
            // SAFETY: the caller keeps the memory valid whenever the buffer is used.
            None => unsafe { Region::wrap_anew(device, start, length, Arc::new(()))? },
        },
    )
}

/// Opens a compiled library, whatever its file's name ends with.
pub fn load_library(device: &Device, file: File, options: &CompileOptions) -> Result<Library> {
    device.load_compiled(file, options)
}
