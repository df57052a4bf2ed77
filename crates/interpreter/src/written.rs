//! Which bytes of a buffer have been written, over all launches.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// One bit for each byte of a buffer. Work on a buffer is ordered, so the atomics need no order.
#[derive(Debug)]
pub struct WrittenBytes(Box<[AtomicU8]>);

impl WrittenBytes {
    /// For a buffer of which nothing is written.
    pub fn new(length: usize) -> Self {
        Self((0..length.div_ceil(8)).map(|_| AtomicU8::new(0)).collect())
    }

    /// Whether the byte at this offset is written.
    pub fn has(&self, offset: usize) -> bool {
        self.0[offset / 8].load(Relaxed) >> (offset % 8) & 1 != 0
    }

    /// Records whether these bytes are written.
    pub fn set(&self, Range { mut start, end }: Range<usize>, is_written: bool) {
        while start < end {
            let count = (8 - start % 8).min(end - start);
            let bits = u8::MAX >> (8 - count) << (start % 8);
            match is_written {
                true => self.0[start / 8].fetch_or(bits, Relaxed),
                false => self.0[start / 8].fetch_and(!bits, Relaxed),
            };
            start += count;
        }
    }
}

/// The part of a buffer's record that is bound to a parameter.
#[derive(Clone, Copy, Debug)]
pub struct WrittenRange<'a> {
    /// The whole buffer's record.
    pub bytes: &'a WrittenBytes,
    /// Where in it the argument starts.
    pub start: usize,
}
