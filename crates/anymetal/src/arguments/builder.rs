//! Builds a dispatch, one resource at a time.

use std::mem;
use std::sync::Arc;

use anymetal_hal::{self as hal, Access, InlineBytes, Storage};
use anymetal_reflect::{PixelFormat, Specialization};
use smallvec::SmallVec;

use super::overlaps::{HostSpan, bind_spans};
use super::pointer::check_aligned;
use super::read_only::{ValueCopy, read_only_error};
use crate::error::refuse;
use crate::grid::ResolvedGrid;
use crate::kernel::{Pipeline, Slot};
use crate::log::Log;
use crate::memory::{Region, join_regions};
use crate::schedule::Batch;
use crate::{Result, Sampler, Texture};

/// Metal sizes threadgroup memory in units of this many bytes.
const THREADGROUP_UNIT: usize = 16;

/// Builds one dispatch, with the checks that launches and encoders share. Arguments are pushed in
/// the order of the pipeline's slots.
pub(crate) struct DispatchBuilder<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) arguments: SmallVec<[hal::Argument; 4]>,
    threadgroup_memory: usize,
    formats: Vec<PixelFormat>,
    /// The buffers that the kernel reaches through pointers.
    indirect: Vec<Region>,
    /// The host's memory that the arguments so far use in place.
    pub(super) host_spans: SmallVec<[HostSpan; 4]>,
    /// Whether buffers are bound as in Metal, by an offset alone, so that each range runs to its
    /// buffer's end.
    pub(crate) has_unknown_lengths: bool,
    /// If present, it takes the faults that the guards make harmless, instead of an error.
    pub(crate) warnings: Option<Vec<String>>,
    pub(super) batch: &'a mut Batch,
}

impl<'a> DispatchBuilder<'a> {
    pub(crate) fn new(pipeline: &'a Pipeline, batch: &'a mut Batch) -> Self {
        let threadgroup_memory = pipeline.info().static_threadgroup_memory;
        Self {
            pipeline,
            arguments: SmallVec::new(),
            threadgroup_memory,
            formats: Vec::new(),
            indirect: Vec::new(),
            host_spans: SmallVec::new(),
            has_unknown_lengths: false,
            warnings: None,
            batch,
        }
    }

    pub(crate) fn push_buffer(&mut self, slot: Slot<'_>, region: &Region) -> Result<()> {
        self.pipeline
            .device
            .check_owns(&region.allocation.device, "buffer")
            .map_err(|error| slot.error(error))?;
        if region.length > 0 {
            check_aligned(region, slot.alignment).map_err(|problem| slot.error(problem))?;
        }
        self.check_length(slot, region.length)?;
        self.push_region(region, slot.is_written);
        Ok(())
    }

    pub(crate) fn push_texture(&mut self, slot: Slot<'_>, texture: &Texture) -> Result<()> {
        let device = &self.pipeline.device;
        device
            .check_owns(texture.device(), "texture")
            .map_err(|error| slot.error(error))?;
        let (kind, format) = (texture.kind(), texture.format());
        if let Some(wanted) = slot.parameter.texture_kind.filter(|&wanted| wanted != kind) {
            return Err(slot.error(format_args!(
                "it takes a {wanted} texture, not a {kind} one"
            )));
        }
        if let Some(component) = slot.parameter.element.component()
            && !format.suits(component)
        {
            let is_alike = |other: &&PixelFormat| {
                other.suits(component)
                    && (other.channels(), other.scalar()) == (format.channels(), format.scalar())
            };
            let alike = PixelFormat::ALL.iter().find(is_alike);
            let hint = alike.map_or_else(String::new, |other| {
                format!("; the format {other} would suit")
            });
            return Err(slot.error(format_args!(
                "a {format} texture does not hold {}{hint}",
                component.name()
            )));
        }
        self.formats.push(format);
        let whole = Region::whole(Arc::clone(&texture.texels.region.allocation));
        self.push_region(&whole, slot.is_written);
        Ok(())
    }

    pub(crate) fn push_sampler(&mut self, Sampler(state): &Sampler) {
        let bytes = InlineBytes::from_slice(&state.to_bytes());
        self.arguments.push(hal::Argument::Bytes(bytes));
    }

    /// Lets the kernel reach `regions` through pointers.
    pub(crate) fn add_indirect_buffers(&mut self, regions: &[Region]) -> Result<()> {
        for region in regions {
            self.pipeline
                .device
                .check_owns(&region.allocation.device, "buffer behind a pointer")?;
            self.indirect.push(region.clone());
        }
        Ok(())
    }

    fn check_length(&mut self, slot: Slot<'_>, length: usize) -> Result<()> {
        match (check_length(slot, length), &mut self.warnings) {
            (Err(error), Some(warnings)) => {
                warnings.extend(slot.is_used().then(|| error.to_string()));
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }

    fn push_region(&mut self, region: &Region, is_written: bool) {
        let access = if is_written {
            Access::ReadWrite
        } else {
            Access::Read
        };
        self.batch.uses(&region.allocation, access);
        let is_host_memory = region.length > 0 && region.allocation.wrapped_addresses().is_some();
        if is_host_memory && let Some(addresses) = region.shared_addresses() {
            let position = self.arguments.len();
            self.host_spans.push(HostSpan {
                position,
                addresses,
                is_written,
                allocation: Some(Arc::as_ptr(&region.allocation).addr()),
                is_behind_pointer: position >= self.pipeline.info().parameters.len(),
            });
        }
        self.arguments.push(hal::Argument::Buffer(region.range()));
    }

    /// Specialises the kernel for this dispatch's texture formats and indirect buffers, and pushes
    /// the hidden arguments: the log, and then those buffers.
    fn specialize(&mut self) -> Result<Arc<dyn hal::Kernel>> {
        let mut indirect = mem::take(&mut self.indirect);
        join_regions(&mut indirect);
        let kernel = self.pipeline.backend_for(Specialization {
            formats: mem::take(&mut self.formats),
            indirect_buffers: indirect.len(),
        })?;
        let info = kernel.info();
        if info.logs {
            let log = Log::new(&self.pipeline.device, &info.name)?;
            self.push_region(&log.region, true);
            self.batch.logs.push(log);
        }
        for region in &indirect {
            self.push_region(
                region,
                info.writes.get(self.arguments.len()) != Some(&false),
            );
        }
        // The back end may round the number of indirect buffers up. The spare ones are empty.
        if let Some(empty) = indirect.first().and_then(|region| region.part(0, 0)) {
            for _ in self.arguments.len()..info.writes.len() {
                self.arguments.push(hal::Argument::Buffer(empty.range()));
            }
        }
        Ok(kernel)
    }

    /// Passes bytes inline if it can, and else in a temporary buffer. As in Metal, a kernel may
    /// overwrite the bytes of a writable parameter, and the result is discarded.
    pub(crate) fn push_bytes(&mut self, slot: Slot<'_>, bytes: InlineBytes) -> Result<()> {
        let device = &self.pipeline.device;
        if slot.is_written || bytes.is_empty() || bytes.len() > device.limits().max_inline_bytes {
            let region = Region::with_contents(device, &bytes, Storage::Shared)?;
            self.push_buffer(slot, &region)?;
            if slot.is_written && !slot.parameter.writable && !bytes.is_empty() {
                self.batch.value_copies.push(ValueCopy {
                    region,
                    original: bytes,
                    read_only_error: read_only_error(slot),
                });
            }
            return Ok(());
        }
        self.check_length(slot, bytes.len())?;
        self.arguments.push(hal::Argument::Bytes(bytes));
        Ok(())
    }

    pub(crate) fn push_threadgroup(&mut self, length: usize) {
        let length = length
            .checked_next_multiple_of(THREADGROUP_UNIT)
            .unwrap_or(usize::MAX);
        self.threadgroup_memory = self.threadgroup_memory.saturating_add(length);
        self.arguments.push(hal::Argument::Threadgroup(length));
    }

    /// Adds the dispatch to the batch, unless its grid is empty. It generates the code now, so that
    /// compiling neither blocks a queue nor counts against a time-out.
    pub(crate) fn finish(mut self, grid: ResolvedGrid) -> Result<()> {
        let (needed, limit) = (
            self.threadgroup_memory,
            self.pipeline.device.limits().max_threadgroup_memory,
        );
        if needed > limit {
            refuse!(
                "kernel `{}` needs {needed} bytes of threadgroup memory, but the limit is {limit}",
                self.pipeline.name()
            );
        }
        let Some((grid, group_size)) = grid else {
            return Ok(());
        };
        let kernel = self.specialize()?;
        let device = &self.pipeline.device;
        // SAFETY: the batch keeps the wrapping allocations, and does not outlive the host arrays.
        self.batch.has_transient_buffers |=
            unsafe { bind_spans(device, &mut self.host_spans, &mut self.arguments)? };
        let dispatch = hal::Dispatch {
            kernel,
            arguments: self.arguments,
            has_unknown_lengths: self.has_unknown_lengths,
            grid,
            group_size,
        };
        dispatch.kernel.prepare(&dispatch)?;
        self.batch.commands.push(hal::Command::Dispatch(dispatch));
        Ok(())
    }
}

pub(super) fn check_length(slot: Slot<'_>, length: usize) -> Result<()> {
    let element = &slot.parameter.element;
    if length > 0 && (length as u64) < element.size {
        return Err(slot.error(format_args!(
            "{length} bytes are too few, since one {} takes {}",
            element.name, element.size
        )));
    }
    Ok(())
}
