//! Shadow memory: which bits of private and threadgroup memory are undefined.
//!
//! Storing an undefined value in a buffer is a finding, so a buffer needs at most a record of which
//! bytes were ever written.

use std::ops::Range;

use smallvec::SmallVec;

use super::access::{Span, Tracking};
use super::definedness::{Cause, Source, Undef};
use super::messages::Use;
use super::sanitizer::{Sanitizer, Shadow};
use crate::WrittenRange;
use crate::hooks::Context;

/// The shadow of a range of memory.
#[derive(Default)]
pub(super) struct MemoryShadow {
    /// For each byte, its undefined bits and the flags below. Zero if it is defined.
    states: Vec<u16>,
    /// One for each pair of bytes, up to the last in which an undefined value was stored.
    causes: Vec<Cause>,
}

const NEVER_WRITTEN: u16 = 1 << 8;
const COMPUTED: u16 = 1 << 9;

impl MemoryShadow {
    /// Memory that is all defined.
    pub fn new(size: u64) -> Self {
        Self {
            states: vec![0; size as usize],
            causes: Vec::new(),
        }
    }

    pub fn mark_unwritten(&mut self, range: Range<usize>) {
        self.states[range].fill(NEVER_WRITTEN | 0xff);
    }

    #[inline]
    pub fn mark_defined(&mut self, range: Range<usize>) {
        self.states[range].fill(0);
    }

    #[inline]
    pub fn is_defined(&self, range: Range<usize>) -> bool {
        match &self.states[range] {
            [a, b, c, d] => a | b | c | d == 0,
            other => other.iter().all(|&state| state == 0),
        }
    }

    /// The shadow of one byte. `first_read` is its cause if it was never written.
    pub fn byte(&self, at: usize, first_read: Cause) -> Undef {
        match self.states[at] {
            0 => Undef::NONE,
            state if state & NEVER_WRITTEN != 0 => Undef::new(0xff, first_read),
            state => Undef {
                bits: (state & 0xff).into(),
                computed: state & COMPUTED != 0,
                cause: self.causes[at / 2],
            },
        }
    }

    /// Sets the shadow of a byte, which was just marked defined, from the lowest bits of `undef`.
    pub fn add(&mut self, at: usize, undef: Undef) {
        let bits = undef.bits as u16 & 0xff;
        if bits != 0 {
            self.states[at] = bits | if undef.computed { COMPUTED } else { 0 };
            if self.causes.len() <= at / 2 {
                self.causes.resize(at / 2 + 1, undef.cause);
            }
            self.causes[at / 2] = undef.cause;
        }
    }
}

/// The shadow of each byte of a span; empty if all are defined.
pub(super) type ByteUndefs = SmallVec<[Undef; 16]>;

impl Sanitizer<'_> {
    /// The shadow memory that covers an object, and where the object starts in it.
    #[inline(always)]
    fn shadow_of<'s>(
        &'s self,
        shadow: &'s Shadow,
        lane: usize,
        object: usize,
    ) -> Option<(&'s MemoryShadow, usize)> {
        match self.tracking[object] {
            Tracking::Private(start) => Some((&shadow.private[lane], start)),
            Tracking::Threadgroup(start) => Some((&self.threadgroup_shadow, start)),
            Tracking::Device | Tracking::ReadOnly => None,
        }
    }

    #[inline(always)]
    pub(super) fn is_defined(&self, shadow: &Shadow, lane: usize, span: Span) -> bool {
        match self.shadow_of(shadow, lane, span.object) {
            Some((undefs, start)) => undefs.is_defined(span.range(start)),
            None => self.written[span.object].is_none_or(|WrittenRange { bytes, start }| {
                span.range(start).all(|at| bytes.has(at))
            }),
        }
    }

    pub(super) fn read_shadow(
        &self,
        shadow: &Shadow,
        context: Context,
        lane: usize,
        span: Span,
    ) -> ByteUndefs {
        let (site, thread) = (self.site(context), context.thread(lane));
        let cause = |offset: usize| Cause {
            source: Source::Memory {
                object: span.object as u32,
                // Two bytes share a cause, which names the first that was read.
                offset: (offset & !1).max(span.offset) as u32,
            },
            site,
            thread,
        };
        let offsets = span.range(0);
        if let Some((undefs, start)) = self.shadow_of(shadow, lane, span.object) {
            offsets
                .map(|at| undefs.byte(start + at, cause(at)))
                .collect()
        } else if let Some(WrittenRange { bytes, start }) = self.written[span.object] {
            let bits = |at| if bytes.has(start + at) { 0 } else { 0xff };
            offsets.map(|at| Undef::new(bits(at), cause(at))).collect()
        } else {
            ByteUndefs::new()
        }
    }

    #[inline(always)]
    pub(super) fn write_scalar(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        lane: usize,
        span: Span,
        undef: Undef,
    ) {
        if !undef.is_some() {
            self.write_shadow(shadow, lane, span, &[]);
            return;
        }
        let bytes = undef
            .bits
            .to_le_bytes()
            .map(|bits| undef.with_bits(bits.into()));
        if !self.write_shadow(shadow, lane, span, &bytes[..span.bytes.len()]) {
            self.report_use(context, lane, undef, Use::Stored(span.place()));
        }
    }

    /// Returns whether the object has shadow memory.
    #[inline(always)]
    pub(super) fn write_shadow(
        &mut self,
        shadow: &mut Shadow,
        lane: usize,
        span: Span,
        bytes: &[Undef],
    ) -> bool {
        let (undefs, start) = match self.tracking[span.object] {
            Tracking::Private(start) => (&mut shadow.private[lane], start),
            Tracking::Threadgroup(start) => (&mut self.threadgroup_shadow, start),
            Tracking::Device | Tracking::ReadOnly => {
                if let Some(written) = self.written[span.object] {
                    written.bytes.set(span.range(written.start), true);
                }
                return false;
            }
        };
        undefs.mark_defined(span.range(start));
        for (at, &undef) in span.range(start).zip(bytes) {
            undefs.add(at, undef);
        }
        true
    }
}

/// The shadow of the little-endian scalar that these bytes make.
pub(super) fn joined(bytes: &[Undef]) -> Undef {
    bytes.iter().rev().fold(Undef::NONE, |higher, &byte| {
        byte.or(higher).with_bits(higher.bits << 8 | byte.bits)
    })
}
