//! The encoder of copies and fills, and the checks of their arguments.

use std::sync::Arc;

use super::Validation;
use super::blit_plan::BlitPlan;
use super::command_buffer::Encoding;
use crate::error::refuse;
use crate::memory::Region;
use crate::{Buffer, Result, Strides, Texture, TextureRegion};

/// Encodes copies and fills. Dropping it ends it. A call that fails encodes nothing.
///
/// Use [`Buffer::slice`] or [`Buffer::byte_range`] for part of a buffer. As on macOS, a part must
/// start at a multiple of four bytes, and end at one or at its buffer's end, unless the encoder is
/// [lenient](Validation::Lenient). A blit of a texture's region takes any offset and strides, but
/// moves the whole texture, however small the region is.
#[derive(Debug)]
pub struct BlitEncoder {
    encoding: Encoding,
    validation: Validation,
}

impl BlitEncoder {
    pub(super) fn new(encoding: Encoding, validation: Validation) -> Self {
        Self {
            encoding,
            validation,
        }
    }

    /// Copies `source` to `destination`, which has the same size and does not overlap it.
    pub fn copy<T, U>(&mut self, source: &Buffer<T>, destination: &Buffer<U>) -> Result<()> {
        let (source, destination) = (&source.region, &destination.region);
        if source.length != destination.length {
            refuse!(
                "cannot copy {} bytes to a buffer of {}; slice one of them",
                source.length,
                destination.length
            );
        }
        check_disjoint(source, destination)?;
        self.encode(&[source, destination], |plan| {
            plan.copy(source, destination)
        })
    }

    /// Sets every byte of `buffer` to `value`.
    pub fn fill<T>(&mut self, buffer: &Buffer<T>, value: u8) -> Result<()> {
        self.encode(&[&buffer.region], |plan| plan.fill(&buffer.region, value))
    }

    /// Copies `source` to all the texels of `destination`.
    pub fn copy_to_texture<T>(&mut self, source: &Buffer<T>, destination: &Texture) -> Result<()> {
        check_holds_texels(&source.region, destination)?;
        self.encode(&[&source.region, &destination.texels.region], |plan| {
            plan.upload(&source.region, destination)
        })
    }

    /// Copies all the texels of `source` to `destination`.
    pub fn copy_from_texture<T>(
        &mut self,
        source: &Texture,
        destination: &Buffer<T>,
    ) -> Result<()> {
        check_holds_texels(&destination.region, source)?;
        self.encode(&[&source.texels.region, &destination.region], |plan| {
            plan.download(source, &destination.region)
        })
    }

    /// Copies a texture to another of the same kind, size and format.
    pub fn copy_texture(&mut self, source: &Texture, destination: &Texture) -> Result<()> {
        if source.descriptor != destination.descriptor {
            refuse!("a copy between textures needs the same kind, size and format");
        }
        let (source, destination) = (&source.texels.region, &destination.texels.region);
        check_disjoint(source, destination)?;
        self.encode(&[source, destination], |plan| {
            plan.copy_words(source, destination)
        })
    }

    /// Copies texels from `offset` bytes into `source`, where they lie with `strides`, to a region
    /// of `destination`.
    pub fn copy_to_region<T>(
        &mut self,
        source: &Buffer<T>,
        offset: usize,
        strides: Strides,
        destination: &Texture,
        region: TextureRegion,
    ) -> Result<()> {
        let to = destination.locate(region)?;
        let from = to.with_layout(offset, strides)?;
        self.encode(&[&source.region, &destination.texels.region], |plan| {
            let staging = plan.stage(destination)?;
            plan.copy_strided((&source.region, from), (&staging, to))?;
            plan.upload(&staging, destination)
        })
    }

    /// Copies a region of `source` to `offset` bytes into `destination`, with `strides`. The bytes
    /// between rows stay as they are.
    pub fn copy_from_region<T>(
        &mut self,
        source: &Texture,
        region: TextureRegion,
        destination: &Buffer<T>,
        offset: usize,
        strides: Strides,
    ) -> Result<()> {
        let from = source.locate(region)?;
        let to = from.with_layout(offset, strides)?;
        self.encode(&[&source.texels.region, &destination.region], |plan| {
            let staging = plan.stage(source)?;
            plan.copy_strided((&staging, from), (&destination.region, to))
        })
    }

    /// Copies the bytes of one region to another of the same size, in a texture whose texels are as
    /// large. The two may be in one texture, and may overlap.
    pub fn copy_region(
        &mut self,
        source: &Texture,
        source_region: TextureRegion,
        destination: &Texture,
        destination_region: TextureRegion,
    ) -> Result<()> {
        let from = source.locate(source_region)?;
        let to = destination.locate(destination_region)?;
        let (from_size, to_size) = (source_region.size, destination_region.size);
        if from_size != to_size {
            refuse!("a region of {from_size:?} cannot be copied to one of {to_size:?}");
        }
        let (from_format, to_format) = (source.format(), destination.format());
        if from_format.texel_size() != to_format.texel_size() {
            refuse!("texels of {from_format} cannot be copied to {to_format}");
        }
        let textures = [&source.texels.region, &destination.texels.region];
        self.encode(&textures, |plan| {
            let (read, written) = (plan.stage(source)?, plan.stage(destination)?);
            plan.copy_strided((&read, from), (&written, to))?;
            plan.upload(&written, destination)
        })
    }

    /// Ends the encoder, as dropping it does.
    pub fn end(self) {}

    /// Encodes the commands that `add_commands` plans, if the `used` memory belongs to this device.
    fn encode(
        &mut self,
        used: &[&Region],
        add_commands: impl FnOnce(&mut BlitPlan) -> Result<()>,
    ) -> Result<()> {
        let device = self.encoding.device();
        for region in used {
            device.check_owns(&region.allocation.device, "buffer")?;
        }
        let mut plan = BlitPlan::new(device, self.validation);
        add_commands(&mut plan)?;
        for batch in plan.batches {
            self.encoding.push(batch);
        }
        Ok(())
    }
}

fn check_disjoint(source: &Region, destination: &Region) -> Result<()> {
    if Arc::ptr_eq(&source.allocation, &destination.allocation)
        && source.offset.abs_diff(destination.offset) < source.length
    {
        refuse!("the source and the destination of a copy overlap");
    }
    Ok(())
}

fn check_holds_texels(buffer: &Region, texture: &Texture) -> Result<()> {
    let (length, texel) = (texture.byte_len(), texture.format().texel_size());
    if buffer.length != length {
        refuse!(
            "the texture has {length} bytes, but the buffer has {}",
            buffer.length
        );
    }
    if !buffer.is_aligned(texel) {
        refuse!("the buffer is misaligned: it must start at a multiple of a texel's {texel} bytes");
    }
    Ok(())
}
