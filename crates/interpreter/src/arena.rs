//! Bytes, and the provenance of the pointers stored in them.

use std::cell::Cell;
use std::ops::Range;

/// The size of a pointer.
pub(crate) const WORD: usize = 8;

/// A pointer's provenance: the index of the object that it was derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin(pub u64);

impl Origin {
    /// Such a pointer may reach any object.
    pub const UNKNOWN: Self = Self(u64::MAX);

    pub fn of(object: usize) -> Self {
        Self(object as u64)
    }
}

/// A value on its way to or from memory. Only a pointer has a known origin.
#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    pub bits: u64,
    pub origin: Origin,
}

impl From<u64> for Scalar {
    fn from(bits: u64) -> Self {
        Self {
            bits,
            origin: Origin::UNKNOWN,
        }
    }
}

/// Memory that the interpreter owns. It remembers the origins of the aligned pointers in it.
#[derive(Default)]
pub(crate) struct Arena {
    bytes: Vec<Cell<u8>>,
    origins: Vec<Cell<Origin>>,
}

impl Arena {
    pub fn new(size: u64) -> Self {
        Self {
            bytes: vec![Cell::new(0); size as usize],
            origins: vec![Cell::new(Origin::UNKNOWN); (size as usize).div_ceil(WORD)],
        }
    }

    pub fn view(&self, offset: u64, size: u64) -> View<'_> {
        View {
            bytes: &self.bytes[offset as usize..][..size as usize],
            origins: &self.origins[offset as usize / WORD..],
        }
    }
}

/// The contents of one object, as one thread sees them.
#[derive(Clone, Copy, Default)]
pub(crate) struct View<'a> {
    pub bytes: &'a [Cell<u8>],
    /// Empty for a buffer.
    pub origins: &'a [Cell<Origin>],
}

impl View<'_> {
    #[inline]
    pub fn range(self, offset: u64, size: u64) -> Option<Range<usize>> {
        let end = offset
            .checked_add(size)
            .filter(|&end| end <= self.bytes.len() as u64)?;
        Some(offset as usize..end as usize)
    }

    pub fn origin_at(self, offset: usize) -> Origin {
        let word = self
            .origins
            .get(offset / WORD)
            .filter(|_| offset.is_multiple_of(WORD));
        word.map_or(Origin::UNKNOWN, Cell::get)
    }

    #[inline]
    pub fn read(self, range: Range<usize>) -> u64 {
        bits_of(&self.bytes[range])
    }

    /// Writes at most a word.
    #[inline]
    pub fn write(self, range: Range<usize>, value: Scalar) {
        let is_word = range.len() == WORD && range.start.is_multiple_of(WORD);
        let origin = if is_word {
            value.origin
        } else {
            Origin::UNKNOWN
        };
        for offset in [range.start, range.end - 1] {
            if let Some(word) = self.origins.get(offset / WORD) {
                word.set(origin);
            }
        }
        for (cell, byte) in self.bytes[range].iter().zip(value.bits.to_le_bytes()) {
            cell.set(byte);
        }
    }
}

/// The value of at most a word of bytes, lowest first.
#[inline]
pub(crate) fn bits_of(bytes: &[Cell<u8>]) -> u64 {
    let append = |bits, byte: &Cell<u8>| bits << 8 | u64::from(byte.get());
    match bytes {
        four @ [_, _, _, _] => four.iter().rev().fold(0, append),
        other => other.iter().rev().fold(0, append),
    }
}
