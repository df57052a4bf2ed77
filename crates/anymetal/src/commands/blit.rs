//! The encoder of copies and fills.

use std::sync::Arc;

use anymetal_hal::{self as hal, Access};

use super::command_buffer::Encoding;
use crate::error::refuse;
use crate::memory::Region;
use crate::{Buffer, Result};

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
            let batch = &mut self.encoding.batch;
            batch.uses(&source.allocation, Access::Read);
            batch.uses(&destination.allocation, Access::ReadWrite);
            batch.commands.push(hal::Command::Copy {
                source: from,
                destination: to,
            });
        }
        Ok(())
    }

    /// Sets every byte of `buffer` to `value`.
    pub fn fill<T>(&mut self, buffer: &Buffer<T>, value: u8) -> Result<()> {
        let region = &buffer.region;
        let destination = self.words(region, region.padded_length())?;
        if region.length > 0 {
            self.encoding
                .batch
                .uses(&region.allocation, Access::ReadWrite);
            self.encoding
                .batch
                .commands
                .push(hal::Command::Fill { destination, value });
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
