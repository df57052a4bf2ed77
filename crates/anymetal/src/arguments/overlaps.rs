//! Gives a dispatch's arguments that overlap in the host's memory one buffer, so that they overlap
//! on a device with memory of its own too.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use anymetal_hal::{self as hal, BufferRange};

use crate::error::refuse;
use crate::memory::Region;
use crate::{Device, Result};

/// Contiguous host memory, not empty, that a dispatch uses in place.
pub(super) struct HostSpan {
    /// Which argument it is.
    pub(super) position: usize,
    pub(super) addresses: Range<usize>,
    pub(super) is_written: bool,
    /// Identifies the wrapping allocation. A plain array has none, and no argument yet.
    pub(super) allocation: Option<usize>,
    /// Whether the kernel knows its address on the device, so that it cannot move.
    pub(super) is_behind_pointer: bool,
}

/// Binds the spans that need a new buffer, and tells whether there were any.
///
/// # Safety
///
/// The spans' memory stays valid for as long as commands use the arguments.
pub(super) unsafe fn bind_spans(
    device: &Device,
    spans: &mut [HostSpan],
    arguments: &mut [hal::Argument],
) -> Result<bool> {
    spans.sort_unstable_by_key(|span| span.addresses.start);
    let (mut rest, mut has_bound) = (&*spans, false);
    while let [first, ..] = rest {
        let mut extent = first.addresses.clone();
        let overlapping = rest.iter().take_while(|next| {
            let overlaps = next.addresses.start < extent.end;
            if overlaps {
                extent.end = extent.end.max(next.addresses.end);
            }
            overlaps
        });
        let group;
        (group, rest) = rest.split_at(overlapping.count());
        let is_one_buffer =
            |span: &HostSpan| span.allocation.is_some() && span.allocation == first.allocation;
        if !group.iter().all(is_one_buffer) {
            // SAFETY: the spans cover the extent between them, and the caller keeps them valid.
            unsafe { bind_group(device, group, extent, arguments)? };
            has_bound = true;
        }
    }
    Ok(has_bound)
}

/// # Safety
///
/// The extent stays valid for as long as commands use the arguments.
unsafe fn bind_group(
    device: &Device,
    group: &[HostSpan],
    extent: Range<usize>,
    arguments: &mut [hal::Argument],
) -> Result<()> {
    let start = ptr::with_exposed_provenance_mut(extent.start);
    // SAFETY: the caller upholds the same contract.
    let buffer = unsafe { Region::wrap_backend(device, start, extent.len())? };
    if buffer.address() != extent.start as u64
        && group.iter().any(|span| span.is_behind_pointer)
        && group.iter().any(|span| span.is_written)
    {
        refuse!(
            "a wrapped buffer behind a pointer overlaps other memory of the launch, of which `{}` \
             has a separate copy; wrap the whole array once, and slice that buffer",
            device.id()
        );
    }
    for span in group.iter().filter(|span| !span.is_behind_pointer) {
        arguments[span.position] = hal::Argument::Buffer(BufferRange {
            buffer: Arc::clone(&buffer),
            offset: span.addresses.start - extent.start,
            length: span.addresses.len(),
        });
    }
    Ok(())
}
