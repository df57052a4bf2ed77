//! The messages of `os_log`: the buffer that a dispatch fills, and printing it afterwards.
//!
//! `<metal_logging>` writes the buffer as words: the capacity, the words taken, the count of
//! messages dropped, and then the messages. A message is its length in words, its format's length
//! in bytes, the format, and for each value its count of components and three words for each.

mod format;

use std::io::{self, Write};

use anymetal_hal::{self as hal, Storage};

use crate::memory::Region;
use crate::{Device, Result};
use format::{Number, format};

const LOG_WORDS: usize = (256 << 10) / 4;
const HEADER_WORDS: usize = 3;

/// The log of one dispatch.
pub(crate) struct Log {
    pub(crate) region: Region,
    kernel: String,
}

impl Log {
    pub(crate) fn new(device: &Device, kernel: &str) -> Result<Self> {
        let region = Region::zeroed(device, LOG_WORDS * 4, Storage::Shared)?;
        let capacity = (LOG_WORDS - HEADER_WORDS) as u32;
        // SAFETY: the buffer is longer than this, and nobody else has it yet.
        unsafe {
            region
                .allocation
                .backend
                .write(0, &capacity.to_le_bytes())?
        };
        let kernel = kernel.to_owned();
        Ok(Self { region, kernel })
    }

    /// Writes its messages to the standard error, one on each line.
    ///
    /// # Safety
    ///
    /// Its dispatch is finished.
    pub(crate) unsafe fn print(&self) -> hal::Result<()> {
        let mut words = vec![0_u32; LOG_WORDS];
        let backend = &self.region.allocation.backend;
        // SAFETY: the buffer has this length, and nothing writes it any more.
        unsafe { backend.read(0, bytemuck::cast_slice_mut(&mut words))? };
        let (dropped, mut rest) = (words[2], &words[HEADER_WORDS..]);
        let mut text = Vec::new();
        while let Some(line) = next_message(&mut rest) {
            text.extend(line.strip_suffix(b"\n").unwrap_or(&line));
            text.push(b'\n');
        }
        if dropped > 0 {
            let kernel = &self.kernel;
            let note = format!(
                "anymetal: the log of kernel `{kernel}` is full; {dropped} more messages were dropped\n"
            );
            text.extend(note.bytes());
        }
        // A closed stream is no reason to fail the kernel.
        let _ = io::stderr().write_all(&text);
        Ok(())
    }
}

/// Trusts nothing that it reads, since a stray pointer can lead into the log.
fn next_message(words: &mut &[u32]) -> Option<Vec<u8>> {
    let length = *words.first()? as usize;
    let &[_, text_length, ref body @ ..] = words.split_off(..length)? else {
        return None;
    };
    let (text, mut body) = body.split_at_checked(text_length.div_ceil(4) as usize)?;
    let mut values = Vec::new();
    while let Some(&count) = body.split_off_first() {
        let (components, _) = body.split_off(..3 * count as usize)?.as_chunks();
        values.push(components.iter().map(number).collect());
    }
    let text: &[u8] = bytemuck::cast_slice(text);
    Some(format(&text[..text_length as usize], &values))
}

fn number(&[tag, low, high]: &[u32; 3]) -> Number {
    let [kind, size, ..] = tag.to_le_bytes();
    match kind {
        b'f' => Number::Real(f32::from_bits(low)),
        _ => Number::Integer {
            bits: u64::from(high) << 32 | u64::from(low),
            size: size.clamp(1, 8),
            is_signed: kind == b'd',
        },
    }
}
