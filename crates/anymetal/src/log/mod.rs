//! The messages of `os_log`: the buffer that a dispatch fills, and printing it afterwards.
//!
//! `<metal_logging>` writes the buffer as words: the capacity, the words taken, the count of
//! messages dropped, and then the messages. A message is its length in words, a word of fields,
//! three texts, and for each value its count of components and three words for each. The texts are
//! the format, the subsystem and the category. The fields are their lengths, in 10, 8 and 8 bits,
//! and then the `os_log_type`.

mod format;

use std::io::{self, Write};
use std::sync::Arc;

use anymetal_hal::{self as hal, Storage};

use crate::memory::Region;
use crate::{Device, Result};
use format::{Number, format};

const LOG_WORDS: usize = (256 << 10) / 4;
const HEADER_WORDS: usize = 3;

/// What a kernel passed to `os_log`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogMessage {
    /// The subsystem of its `os_log` object.
    pub subsystem: String,
    /// That object's category.
    pub category: String,
    /// An `MTLLogLevel`.
    pub level: u64,
    /// The formatted text.
    pub text: Vec<u8>,
}

pub(crate) type LogSink = Arc<dyn Fn(&LogMessage) + Send + Sync>;

/// The log of one dispatch.
pub(crate) struct Log {
    pub(crate) region: Region,
    /// Takes the messages, which are otherwise printed.
    pub(crate) sink: Option<LogSink>,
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
        Ok(Self {
            region,
            sink: None,
            kernel,
        })
    }

    /// Gives its messages to its sink, or writes them to the standard error, one on each line.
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
        while let Some(message) = next_message(&mut rest) {
            if let Some(sink) = &self.sink {
                sink(&message);
                continue;
            }
            let line = message.text;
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
fn next_message(words: &mut &[u32]) -> Option<LogMessage> {
    // The `MTLLogLevel` of the default type, and of info, debug, error and fault.
    const LEVELS: [u64; 5] = [3, 2, 1, 4, 5];
    let length = *words.first()? as usize;
    let &[_, fields, ref body @ ..] = words.split_off(..length)? else {
        return None;
    };
    let lengths = [fields & 0x3FF, fields >> 10 & 0xFF, fields >> 18 & 0xFF];
    let (text, mut body) =
        body.split_at_checked(lengths.iter().sum::<u32>().div_ceil(4) as usize)?;
    let mut values = Vec::new();
    while let Some(&count) = body.split_off_first() {
        let (components, _) = body.split_off(..3 * count as usize)?.as_chunks();
        values.push(components.iter().map(number).collect());
    }
    let mut text: &[u8] = bytemuck::cast_slice(text);
    let [pattern, subsystem, category] = lengths.map(|length| text.split_off(..length as usize));
    Some(LogMessage {
        subsystem: String::from_utf8_lossy(subsystem?).into_owned(),
        category: String::from_utf8_lossy(category?).into_owned(),
        level: *LEVELS.get(fields as usize >> 26).unwrap_or(&LEVELS[0]),
        text: format(pattern?, &values),
    })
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
