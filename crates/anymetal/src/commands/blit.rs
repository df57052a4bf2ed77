//! The encoder of copies and fills.

use std::sync::Arc;

use anymetal_hal::{self as hal, Access};

use super::command_buffer::Encoding;
use crate::error::refuse;
use crate::memory::Region;
use crate::schedule::Batch;
use crate::{Buffer, Result, Texture};

/// Encodes copies and fills. Dropping it ends it.
///
/// Use [`Buffer::slice`] for part of a buffer. As on macOS, a slice must start at a multiple of
/// four bytes, and end at one or at its buffer's end.
#[derive(Debug)]
pub struct BlitEncoder {
    encoding: Encoding,
}

impl BlitEncoder {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self { encoding }
    }

    /// Copies `source` to `destination`, which has the same size and does not overlap it.
    pub fn copy<T, U>(&mut self, source: &Buffer<T>, destination: &Buffer<U>) -> Result<()> {
        let (source, destination) = (&source.region, &destination.region);
        let length = source.length;
        if length != destination.length {
            refuse!(
                "cannot copy {length} bytes to a buffer of {}; slice one of them",
                destination.length
            );
        }
        if Arc::ptr_eq(&source.allocation, &destination.allocation)
            && source.offset.abs_diff(destination.offset) < length
        {
            refuse!("the source and the destination of a copy overlap");
        }
        // Reading a little past the source is harmless, but writing past the destination is not.
        let readable = if source.allocation.is_wrapped() {
            length
        } else {
            length.next_multiple_of(4)
        };
        let words = readable.min(destination.padded_length());
        let (from, to) = (self.words(source, words)?, self.words(destination, words)?);
        if length > 0 {
            let mut batch = Batch::default();
            batch.uses(&source.allocation, Access::Read);
            batch.uses(&destination.allocation, Access::ReadWrite);
            batch.commands.push(hal::Command::Copy {
                source: from,
                destination: to,
            });
            self.encoding.push(batch);
        }
        Ok(())
    }

    /// Copies `source` to all the texels of `destination`.
    pub fn copy_to_texture<T>(&mut self, source: &Buffer<T>, destination: &Texture) -> Result<()> {
        check_suits(&source.region, destination)?;
        self.copy(source, &destination.texels)
    }

    /// Copies all the texels of `source` to `destination`.
    pub fn copy_from_texture<T>(
        &mut self,
        source: &Texture,
        destination: &Buffer<T>,
    ) -> Result<()> {
        check_suits(&destination.region, source)?;
        self.copy(&source.texels, destination)
    }

    /// Copies a texture to another of the same kind, size and format.
    pub fn copy_texture(&mut self, source: &Texture, destination: &Texture) -> Result<()> {
        if source.descriptor != destination.descriptor {
            refuse!("a copy between textures needs the same kind, size and format");
        }
        self.copy(&source.texels, &destination.texels)
    }

    /// Sets every byte of `buffer` to `value`.
    pub fn fill<T>(&mut self, buffer: &Buffer<T>, value: u8) -> Result<()> {
        let region = &buffer.region;
        let destination = self.words(region, region.padded_length())?;
        if region.length > 0 {
            let mut batch = Batch::default();
            batch.uses(&region.allocation, Access::ReadWrite);
            batch
                .commands
                .push(hal::Command::Fill { destination, value });
            self.encoding.push(batch);
        }
        Ok(())
    }

    /// Ends the encoder, as dropping it does.
    pub fn end(self) {}

    /// `region` stretched to `length`, which must make it whole words.
    fn words(&self, region: &Region, length: usize) -> Result<hal::BufferRange> {
        self.encoding
            .device()
            .check_owns(&region.allocation.device, "buffer")?;
        let is_whole =
            region.offset.is_multiple_of(4) && region.is_aligned(4) && length.is_multiple_of(4);
        if region.length > 0 && !is_whole {
            let (length, offset) = (region.length, region.offset);
            refuse!(
                "a blit of {length} bytes at offset {offset} is misaligned: Metal needs multiples of 4"
            );
        }
        Ok(hal::BufferRange {
            length,
            ..region.range()
        })
    }
}

fn check_suits(buffer: &Region, texture: &Texture) -> Result<()> {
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
