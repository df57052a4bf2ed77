//! The encoder of dispatches, with Metal's tables of bindings.

use std::collections::BTreeMap;
use std::{fmt, mem};

use anymetal_hal::{self as hal, Access, InlineBytes};
use anymetal_reflect::ParameterKind;

use super::Validation;
use super::command_buffer::Encoding;
use crate::arguments::DispatchBuilder;
use crate::error::refuse;
use crate::grid::ResolvedGrid;
use crate::kernel::{Pipeline, Slot};
use crate::memory::{Region, join_regions};
use crate::schedule::Batch;
use crate::{Buffer, Error, Grid, Kernel, Result, Sampler, Size, Texture, grid};

/// The bytes of an indirect dispatch's three counts.
const INDIRECT_LENGTH: usize = size_of::<[u32; 3]>();

/// Encodes dispatches, each of which sees the results of those before it. Dropping it ends it.
///
/// The kernel and the bindings persist from one dispatch to the next. As in Metal, element types
/// are not compared. A call that fails encodes nothing.
pub struct ComputeEncoder {
    encoding: Encoding,
    validation: Validation,
    warnings: Vec<String>,
    kernel: Option<Kernel>,
    buffers: BTreeMap<u32, Binding>,
    textures: BTreeMap<u32, Texture>,
    samplers: BTreeMap<u32, Sampler>,
    threadgroup_memory: BTreeMap<u32, usize>,
    indirect: Vec<Region>,
}

enum Binding {
    Buffer { whole: Region, from_offset: Region },
    Bytes(InlineBytes),
}

impl ComputeEncoder {
    pub(super) fn new(encoding: Encoding, validation: Validation) -> Self {
        Self {
            encoding,
            validation,
            warnings: Vec::new(),
            kernel: None,
            buffers: BTreeMap::new(),
            textures: BTreeMap::new(),
            samplers: BTreeMap::new(),
            threadgroup_memory: BTreeMap::new(),
            indirect: Vec::new(),
        }
    }

    /// Chooses the kernel.
    pub fn set_kernel(&mut self, kernel: &Kernel) -> Result<()> {
        self.encoding
            .device()
            .check_owns(kernel.device(), "kernel")?;
        kernel.pipeline()?;
        self.kernel = Some(kernel.clone());
        Ok(())
    }

    /// Binds `buffer`, from `offset` bytes on, to `[[buffer(index)]]`.
    pub fn set_buffer<T>(&mut self, index: u32, buffer: &Buffer<T>, offset: usize) -> Result<()> {
        check_index(index, ParameterKind::Buffer)?;
        self.bind_buffer(index, buffer.region.clone(), offset)
    }

    /// Binds the buffer at `[[buffer(index)]]` again, from another offset.
    pub fn set_buffer_offset(&mut self, index: u32, offset: usize) -> Result<()> {
        let Some(Binding::Buffer { whole, .. }) = self.buffers.get(&index) else {
            refuse!("no buffer is bound at index {index}");
        };
        self.bind_buffer(index, whole.clone(), offset)
    }

    /// Binds a copy of the bytes of `data` to `[[buffer(index)]]`.
    pub fn set_bytes(&mut self, index: u32, data: &[impl bytemuck::NoUninit]) -> Result<()> {
        check_index(index, ParameterKind::Buffer)?;
        let (length, limit) = (
            size_of_val(data),
            self.encoding.device().limits().max_inline_bytes,
        );
        if length > limit && self.validation == Validation::Strict {
            refuse!("{length} bytes are too many for set_bytes, which takes {limit}; use a buffer");
        }
        let bytes = if length == 0 {
            &[]
        } else {
            bytemuck::cast_slice(data)
        };
        self.buffers
            .insert(index, Binding::Bytes(InlineBytes::from_slice(bytes)));
        Ok(())
    }

    /// Binds `texture` to `[[texture(index)]]`. Its kind and format must suit the kernel.
    pub fn set_texture(&mut self, index: u32, texture: &Texture) -> Result<()> {
        check_index(index, ParameterKind::Texture)?;
        self.encoding
            .device()
            .check_owns(texture.device(), "texture")?;
        self.textures.insert(index, texture.clone());
        Ok(())
    }

    /// Binds `sampler` to `[[sampler(index)]]`.
    pub fn set_sampler(&mut self, index: u32, sampler: &Sampler) -> Result<()> {
        check_index(index, ParameterKind::Sampler)?;
        self.samplers.insert(index, sampler.clone());
        Ok(())
    }

    /// Removes whatever is bound at `index` among the parameters of this kind, as binding `nil`
    /// does in Metal.
    pub fn unbind(&mut self, kind: ParameterKind, index: u32) {
        match kind {
            ParameterKind::Buffer => drop(self.buffers.remove(&index)),
            ParameterKind::Texture => drop(self.textures.remove(&index)),
            ParameterKind::Sampler => drop(self.samplers.remove(&index)),
            ParameterKind::Threadgroup => drop(self.threadgroup_memory.remove(&index)),
            _ => {}
        }
    }

    /// Lets this encoder's later dispatches reach `buffer` through a pointer that holds its
    /// [`address`](Buffer::address), as Metal's `useResource` does.
    pub fn use_buffer<T>(&mut self, buffer: &Buffer<T>) -> Result<()> {
        let region = self.region_from(&buffer.region, 0)?;
        self.indirect.push(region);
        Ok(())
    }

    /// Gives `[[threadgroup(index)]]` this many bytes, rounded up to a multiple of 16.
    pub fn set_threadgroup_memory(&mut self, index: u32, length: usize) -> Result<()> {
        check_index(index, ParameterKind::Threadgroup)?;
        self.threadgroup_memory.insert(index, length);
        Ok(())
    }

    /// Runs the kernel over `grid`.
    pub fn dispatch(&mut self, grid: Grid) -> Result<()> {
        self.encode(|pipeline, _| grid.resolve(pipeline))
    }

    /// Runs as many whole threadgroups as the three `uint`s at `offset` bytes into `counts` say
    /// when the dispatch starts.
    pub fn dispatch_indirect<T>(
        &mut self,
        counts: &Buffer<T>,
        offset: usize,
        group_size: impl Into<Size>,
    ) -> Result<()> {
        let rest = self.region_from(&counts.region, offset)?;
        let Some(counts) = rest.part(0, INDIRECT_LENGTH) else {
            refuse!(
                "an indirect dispatch reads {INDIRECT_LENGTH} bytes, but the buffer has fewer after offset {offset}"
            );
        };
        if !counts.is_aligned(4) {
            refuse!(
                "the counts of an indirect dispatch are misaligned: offset {} is not a multiple of 4",
                counts.offset
            );
        }
        self.encode(|pipeline, batch| {
            let group_size = grid::check_group_size(pipeline, group_size.into())?;
            batch.uses(&counts.allocation, Access::Read);
            Ok(Some((hal::Grid::Indirect(counts.range()), group_size)))
        })
    }

    /// What [`Validation::Lenient`] has let pass since the last call, as messages for the user.
    pub fn take_warnings(&mut self) -> Vec<String> {
        mem::take(&mut self.warnings)
    }

    /// Ends the encoder, as dropping it does.
    pub fn end(self) {}

    fn bind_buffer(&mut self, index: u32, whole: Region, offset: usize) -> Result<()> {
        let from_offset = self.region_from(&whole, offset)?;
        self.buffers
            .insert(index, Binding::Buffer { whole, from_offset });
        Ok(())
    }

    fn encode(
        &mut self,
        resolve: impl FnOnce(&Pipeline, &mut Batch) -> Result<ResolvedGrid>,
    ) -> Result<()> {
        join_regions(&mut self.indirect);
        let no_kernel =
            || Error::argument("the encoder has no kernel to dispatch; call set_kernel first");
        let pipeline = self.kernel.as_ref().ok_or_else(no_kernel)?.pipeline()?;
        let mut batch = Batch::default();
        let grid = resolve(pipeline, &mut batch)?;
        let mut builder = DispatchBuilder::new(pipeline, &mut batch);
        builder.has_unknown_lengths = true;
        let mut warnings = Vec::new();
        for slot in pipeline.slots() {
            let (index, unbound) = (slot.parameter.index, || self.unbound_error(pipeline, slot));
            match slot.parameter.kind {
                ParameterKind::Buffer => match self.buffers.get(&index) {
                    Some(Binding::Buffer { from_offset, .. }) => {
                        builder.push_buffer(slot, from_offset)?
                    }
                    Some(Binding::Bytes(bytes)) => builder.push_bytes(slot, bytes.clone())?,
                    // Metal needs no buffer for a parameter that the running threads never reach.
                    None if self.validation == Validation::Lenient => {
                        warnings.push(format!("{}, so it gets an empty one", unbound()));
                        builder.push_bytes(slot, InlineBytes::new())?
                    }
                    None => return Err(unbound()),
                },
                ParameterKind::Threadgroup => builder
                    .push_threadgroup(*self.threadgroup_memory.get(&index).ok_or_else(unbound)?),
                ParameterKind::Texture => {
                    builder.push_texture(slot, self.textures.get(&index).ok_or_else(unbound)?)?
                }
                ParameterKind::Sampler => {
                    builder.push_sampler(self.samplers.get(&index).ok_or_else(unbound)?)
                }
                _ => return Err(unbound()),
            }
        }
        builder.add_indirect_buffers(&self.indirect)?;
        builder.finish(grid)?;
        self.warnings.append(&mut warnings);
        if !batch.commands.is_empty() {
            self.encoding.push(batch);
        }
        Ok(())
    }

    fn region_from(&self, region: &Region, offset: usize) -> Result<Region> {
        self.encoding
            .device()
            .check_owns(&region.allocation.device, "buffer")?;
        match region.part(offset, region.length.saturating_sub(offset)) {
            Some(rest) => Ok(rest),
            None => refuse!(
                "offset {offset} is beyond the buffer's {} bytes",
                region.length
            ),
        }
    }

    fn unbound_error(&self, pipeline: &Pipeline, slot: Slot<'_>) -> Error {
        let (kind, index) = (slot.parameter.kind.name(), slot.parameter.index);
        match self.validation {
            Validation::Strict => slot.error(format_args!(
                "it is unbound; nothing is set at {kind} index {index}"
            )),
            // Programs written for Metal bind by index, so the message leads with that.
            Validation::Lenient => Error::argument(format!(
                "no {kind} is bound at index {index} for `{}` of kernel `{}`",
                slot.parameter.name,
                pipeline.name()
            )),
        }
    }
}

fn check_index(index: u32, kind: ParameterKind) -> Result<()> {
    let (table, last) = (kind.name(), kind.slots() - 1);
    if index > last {
        refuse!("{table} index {index} is out of range: the last is {last}");
    }
    Ok(())
}

impl fmt::Debug for ComputeEncoder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("ComputeEncoder")
            .field(&self.encoding)
            .finish()
    }
}
