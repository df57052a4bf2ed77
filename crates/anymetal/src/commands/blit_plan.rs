//! Turns a checked blit into back-end commands.
//!
//! A back end copies and fills whole aligned 32-bit words, which is all that Metal promises. Apple
//! silicon takes any bytes, and programs rely on that, so for a lenient encoder the other cases run
//! as kernels with one thread for each byte. So do the rows of a texture's region.

use anymetal_hal::{self as hal, Access, InlineBytes};
use smallvec::SmallVec;

use super::Validation;
use crate::arguments::DispatchBuilder;
use crate::error::refuse;
use crate::memory::{Region, StridedBytes};
use crate::schedule::Batch;
use crate::{Device, Error, Grid, Kernel, Result, Storage, Texture};

const WORD: usize = 4;

/// The most bytes in one dispatch. Longer blits take several, so that a `uint` can index them.
const MAX_DISPATCH_BYTES: usize = 1 << 30;

/// The commands of one blit. They are collected first, so that a blit that fails encodes nothing.
pub(super) struct BlitPlan {
    device: Device,
    validation: Validation,
    pub(super) batches: SmallVec<[Batch; 1]>,
}

/// What is bound to a parameter of one of the kernels.
enum Binding<'a> {
    Buffer(&'a Region),
    Bytes(&'a [u8]),
}

impl BlitPlan {
    pub(super) fn new(device: &Device, validation: Validation) -> Self {
        Self {
            device: device.clone(),
            validation,
            batches: SmallVec::new(),
        }
    }

    /// Copies between equally long regions of buffers, which do not overlap.
    pub(super) fn copy(&mut self, source: &Region, destination: &Region) -> Result<()> {
        self.copy_words(source, destination).or_else(|misaligned| {
            self.require_lenient(misaligned)?;
            self.copy_bytes(source, destination)
        })
    }

    pub(super) fn fill(&mut self, region: &Region, value: u8) -> Result<()> {
        if region.length == 0 {
            return Ok(());
        }
        match as_words(region, region.padded_length()) {
            Ok(destination) => {
                let mut batch = Batch::default();
                batch.uses(&region.allocation, Access::ReadWrite);
                batch
                    .commands
                    .push(hal::Command::Fill { destination, value });
                self.batches.push(batch);
                return Ok(());
            }
            Err(misaligned) => self.require_lenient(misaligned)?,
        }
        for chunk in chunks(region) {
            let bindings = [Binding::Bytes(&[value]), Binding::Buffer(&chunk)];
            self.dispatch("fill", &bindings, Grid::threads(chunk.length))?;
        }
        Ok(())
    }

    /// Copies rows of one shape between two buffers. Each layout lies within its buffer.
    pub(super) fn copy_strided(
        &mut self,
        (source, from): (&Region, StridedBytes),
        (destination, to): (&Region, StridedBytes),
    ) -> Result<()> {
        let source = source.byte_range(from.offset, from.span())?;
        let destination = destination.byte_range(to.offset, to.span())?;
        if from.is_contiguous() && to.is_contiguous() {
            return (self.copy_words(&source, &destination))
                .or_else(|_| self.copy_bytes(&source, &destination));
        }
        let strides = [from.strides, to.strides]
            .map(|each| [each.bytes_per_row as u64, each.bytes_per_image as u64]);
        let bindings = [
            Binding::Buffer(&source),
            Binding::Buffer(&destination),
            Binding::Bytes(bytemuck::bytes_of(&strides)),
        ];
        self.dispatch("copy_strided", &bindings, Grid::threads(from.shape))
    }

    /// Copies all of a texture to a buffer that is as long.
    pub(super) fn download(&mut self, source: &Texture, destination: &Region) -> Result<()> {
        let Err(misaligned) = self.copy_words(&source.texels.region, destination) else {
            return Ok(());
        };
        self.require_lenient(misaligned)?;
        let staging = self.stage(source)?;
        self.copy_bytes(&staging, destination)
    }

    /// Replaces all of a texture with a buffer that is as long.
    pub(super) fn upload(&mut self, source: &Region, destination: &Texture) -> Result<()> {
        let Err(misaligned) = self.copy_words(source, &destination.texels.region) else {
            return Ok(());
        };
        self.require_lenient(misaligned)?;
        let staging = Region::zeroed(&self.device, source.length, Storage::Private)?;
        self.copy_bytes(source, &staging)?;
        self.copy_words(&staging, &destination.texels.region)
    }

    /// Copies all of a texture to a new buffer. The kernels need that, since on a Mac a texture's
    /// memory cannot be bound as a buffer.
    pub(super) fn stage(&mut self, texture: &Texture) -> Result<Region> {
        let staging = Region::zeroed(&self.device, texture.byte_len(), Storage::Private)?;
        self.copy_words(&texture.texels.region, &staging)?;
        Ok(staging)
    }

    /// Adds the back end's own copy. It fails, and adds nothing, only if a region is misaligned.
    pub(super) fn copy_words(&mut self, source: &Region, destination: &Region) -> Result<()> {
        if source.length == 0 {
            return Ok(());
        }
        // A last partial word can be copied whole if it ends in the destination's padding. Reading
        // that far is safe in our own allocations, which are all padded, but not in wrapped memory.
        let readable = if source.allocation.is_wrapped() {
            source.length
        } else {
            source.length.next_multiple_of(WORD)
        };
        let length = readable.min(destination.padded_length());
        let (from, to) = (as_words(source, length)?, as_words(destination, length)?);
        let mut batch = Batch::default();
        batch.uses(&source.allocation, Access::Read);
        batch.uses(&destination.allocation, Access::ReadWrite);
        batch.commands.push(hal::Command::Copy {
            source: from,
            destination: to,
        });
        self.batches.push(batch);
        Ok(())
    }

    fn copy_bytes(&mut self, source: &Region, destination: &Region) -> Result<()> {
        for (from, to) in chunks(source).zip(chunks(destination)) {
            let bindings = [Binding::Buffer(&from), Binding::Buffer(&to)];
            self.dispatch("copy", &bindings, Grid::threads(to.length))?;
        }
        Ok(())
    }

    /// Returns `misaligned` unless the encoder may fall back on the kernels.
    fn require_lenient(&self, misaligned: Error) -> Result<()> {
        match self.validation {
            Validation::Strict => Err(misaligned),
            Validation::Lenient => Ok(()),
        }
    }

    fn dispatch(&mut self, name: &str, bindings: &[Binding<'_>], grid: Grid) -> Result<()> {
        let kernel = kernel(&self.device, name)?;
        let pipeline = kernel.pipeline()?;
        let mut batch = Batch::default();
        let mut builder = DispatchBuilder::new(pipeline, &mut batch);
        for (slot, binding) in pipeline.slots().zip(bindings) {
            match binding {
                Binding::Buffer(region) => builder.push_buffer(slot, region)?,
                Binding::Bytes(bytes) => {
                    builder.push_bytes(slot, InlineBytes::from_slice(bytes))?
                }
            }
        }
        builder.finish(grid.resolve(pipeline)?)?;
        self.batches.push(batch);
        Ok(())
    }
}

fn kernel(device: &Device, name: &str) -> Result<Kernel> {
    if let Some(library) = device.blit_library().get() {
        return library.kernel(name);
    }
    // Compiled outside the cell, whose lock a fork could otherwise leave held.
    let library = device.compile(include_str!("blit_kernels.metal"))?;
    device.blit_library().get_or_init(|| library).kernel(name)
}

/// `region` extended to `length`, which must make it whole aligned words.
fn as_words(region: &Region, length: usize) -> Result<hal::BufferRange> {
    let is_aligned = region.offset.is_multiple_of(WORD) && region.is_aligned(WORD);
    if !is_aligned || !length.is_multiple_of(WORD) {
        let (length, offset) = (region.length, region.offset);
        refuse!(
            "a blit of {length} bytes at offset {offset} is misaligned: Metal needs multiples of {WORD}"
        );
    }
    Ok(hal::BufferRange {
        length,
        ..region.range()
    })
}

fn chunks(region: &Region) -> impl Iterator<Item = Region> {
    let starts = (0..region.length).step_by(MAX_DISPATCH_BYTES);
    starts.filter_map(|start| region.part(start, MAX_DISPATCH_BYTES.min(region.length - start)))
}
