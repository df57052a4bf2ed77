//! Turns a launch's host arrays into arguments: in place where possible, else through a copy.

use std::sync::Arc;
use std::{ptr, slice};

use anymetal_hal::host::{Memory, write_changes};
use anymetal_hal::{self as hal, Access, BufferRange};
use smallvec::SmallVec;

use super::host_array::Layout;
use super::overlaps::HostSpan;
use super::read_only::read_only_error;
use super::{DispatchBuilder, ElementType, HostArray};
use crate::kernel::Slot;
use crate::memory::{Owner, Region};
use crate::{Device, Result};

/// The host memory that a batch uses outside any [`Buffer`](crate::Buffer).
#[derive(Default)]
pub(crate) struct HostMemory {
    copies: Vec<StagingCopy>,
    owners: SmallVec<[Owner; 2]>,
}

/// A contiguous, aligned copy of an array, which the kernel gets instead of it.
struct StagingCopy {
    buffer: Arc<dyn hal::Buffer>,
    memory: Memory,
    layout: Layout,
    /// The size of the array's elements if they are scalars. One that changed is then written back
    /// whole, rather than only its changed bytes.
    number_size: Option<usize>,
    /// A snapshot from before the launch, if the kernel may write. Only what differs from it is
    /// written back, since other arguments and the host may write the rest meanwhile.
    original: Option<Memory>,
    is_written_back: bool,
    /// The error for a kernel that modifies a read-only array.
    read_only_error: String,
}

/// A host array that is not empty, and the parameter that takes it.
pub(super) struct ArrayBinding<'a> {
    pub(super) slot: Slot<'a>,
    pub(super) array: &'a HostArray<'a>,
}

impl ArrayBinding<'_> {
    pub(super) fn can_be_used_in_place(&self) -> bool {
        let layout = &self.array.layout;
        // A kernel can cast `const` away, which must not reach memory that is really read-only.
        let is_at_risk =
            self.slot.is_written || !self.slot.pipeline.info().protects_read_only_arguments;
        let is_protected = is_at_risk && self.array.access == Access::Read;
        layout.is_contiguous()
            && layout.start.addr().is_multiple_of(self.slot.alignment)
            && !is_protected
    }

    fn is_written(&self) -> bool {
        self.slot.is_written && self.array.access == Access::ReadWrite
    }
}

impl DispatchBuilder<'_> {
    /// # Safety
    ///
    /// The batch is finished or dropped within the array's lifetime.
    pub(super) unsafe fn push_array(&mut self, binding: &ArrayBinding<'_>) -> Result<()> {
        let (layout, is_written) = (&binding.array.layout, binding.is_written());
        let access = if is_written {
            Access::ReadWrite
        } else {
            Access::Read
        };
        self.batch.uses_array(layout.extent(), access);
        let memory = &mut self.batch.host_memory;
        memory.owners.extend(binding.array.owner.clone());
        if binding.can_be_used_in_place() {
            self.host_spans.push(HostSpan {
                position: self.arguments.len(),
                addresses: layout.extent(),
                is_written,
                allocation: None,
                is_behind_pointer: false,
            });
            // A placeholder. `bind_spans` replaces it once all overlaps are known.
            self.arguments.push(hal::Argument::Threadgroup(0));
            return Ok(());
        }
        let copy = memory.copy_of(&self.pipeline.device, binding.array)?;
        if binding.slot.is_written && copy.original.is_none() {
            copy.original = Some(Memory::zeroed(layout.length)?);
            copy.read_only_error = read_only_error(binding.slot);
        }
        copy.is_written_back |= is_written;
        self.arguments.push(hal::Argument::Buffer(BufferRange {
            buffer: Arc::clone(&copy.buffer),
            offset: 0,
            length: layout.length,
        }));
        Ok(())
    }
}

impl HostMemory {
    /// The same array passed twice gets one copy.
    fn copy_of(&mut self, device: &Device, array: &HostArray<'_>) -> Result<&mut StagingCopy> {
        if let Some(index) = self
            .copies
            .iter()
            .position(|copy| copy.layout == array.layout)
        {
            return Ok(&mut self.copies[index]);
        }
        let memory = Memory::zeroed(array.layout.length)?;
        Ok(self.copies.push_mut(StagingCopy {
            // SAFETY: the memory is this long, and the batch keeps it until its commands are gone.
            buffer: unsafe {
                Region::wrap_backend(device, memory.start().as_ptr(), array.layout.length)?
            },
            memory,
            layout: array.layout.clone(),
            number_size: matches!(array.element, ElementType::Scalar(_))
                .then(|| array.element.size()),
            original: None,
            is_written_back: false,
            read_only_error: String::new(),
        }))
    }

    /// Fills the copies.
    ///
    /// # Safety
    ///
    /// The arrays are still valid, and no work is running on them or on the copies.
    pub(crate) unsafe fn copy_in(&self) {
        for copy in &self.copies {
            let staged = copy.memory.start().as_ptr();
            // SAFETY: each run is part of the array, and its place lies within the copy.
            copy.layout.for_each_run(|run, place| unsafe {
                copy_run(run, staged.add(place.start), place.len())
            });
            if let Some(original) = &copy.original {
                // SAFETY: both blocks have the array's length.
                unsafe {
                    ptr::copy_nonoverlapping(staged, original.start().as_ptr(), copy.layout.length)
                };
            }
        }
    }

    /// Writes the kernel's changes back to the arrays. A change to a read-only array is an error.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy_in`].
    pub(crate) unsafe fn copy_out(&self) -> hal::Result<()> {
        let mut outcome = Ok(());
        for copy in &self.copies {
            let Some(original) = &copy.original else {
                continue;
            };
            // SAFETY: each block has the array's length, and nothing writes it now.
            let [before, after] = [original, &copy.memory].map(|memory| unsafe {
                slice::from_raw_parts(memory.start().as_ptr(), copy.layout.length)
            });
            if !copy.is_written_back {
                if before != after {
                    outcome = Err(hal::Error::Kernel(copy.read_only_error.clone()));
                }
                continue;
            }
            // SAFETY: each run is part of the array, which is writable, and as long as its place.
            copy.layout.for_each_run(|run, place| unsafe {
                let (before, after) = (&before[place.clone()], &after[place]);
                match copy.number_size {
                    Some(2) => write_changed_numbers::<2>(run, before, after),
                    Some(4) => write_changed_numbers::<4>(run, before, after),
                    Some(8) => write_changed_numbers::<8>(run, before, after),
                    _ => write_changes(run, before, after),
                }
            });
        }
        outcome
    }
}

/// As [`write_changes`] for whole numbers of `SIZE` bytes.
///
/// # Safety
///
/// As for [`write_changes`].
unsafe fn write_changed_numbers<const SIZE: usize>(target: *mut u8, before: &[u8], after: &[u8]) {
    let (before, after) = (before.as_chunks::<SIZE>().0, after.as_chunks::<SIZE>().0);
    for (index, (old, new)) in before.iter().zip(after).enumerate() {
        if old != new {
            // SAFETY: the target has as many numbers as the slices.
            unsafe { target.cast::<[u8; SIZE]>().add(index).write(*new) };
        }
    }
}

/// Copies bytes, without a call for the commonest size of a strided array's runs.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
#[inline]
unsafe fn copy_run(source: *const u8, target: *mut u8, length: usize) {
    // SAFETY: the caller upholds the same contract.
    unsafe {
        match length {
            4 => target
                .cast::<u32>()
                .write_unaligned(source.cast::<u32>().read_unaligned()),
            _ => ptr::copy_nonoverlapping(source, target, length),
        }
    }
}
