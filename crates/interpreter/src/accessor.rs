//! Bounds-checked reads and writes, which stay within the object that a pointer came from.

use std::ops::Range;

use anymetal_ir::{Location, Type};
use smallvec::SmallVec;

use crate::arena::{Arena, Origin, Scalar, View, WORD};
use crate::memory::{FaultObject, FaultRecord, Memory};

/// Memory as one instruction of one thread sees it.
#[derive(Clone, Copy)]
pub(crate) struct Accessor<'a> {
    pub memory: &'a Memory<'a>,
    pub private: &'a Arena,
    pub location: Option<Location>,
}

/// Where a pointer leads.
pub(crate) struct Target<'a> {
    pub origin: Origin,
    pub view: View<'a>,
    pub offset: u64,
    pub writable: bool,
}

impl<'a> Accessor<'a> {
    #[inline(always)]
    pub fn resolve(self, pointer: Scalar, size: u64) -> Target<'a> {
        let regions = &self.memory.regions;
        let object = match pointer.origin.0 as usize {
            known if known < regions.len() => Some(known),
            _ => self
                .memory
                .objects_containing(pointer.bits, size)
                .max_by_key(|&at| regions[at].writable),
        };
        let region = object.map(|object| &regions[object]);
        Target {
            origin: object.map_or(Origin::UNKNOWN, Origin::of),
            view: region.map_or_else(View::default, |region| region.view(self.private)),
            offset: pointer
                .bits
                .wrapping_sub(region.map_or(0, |region| region.address)),
            writable: region.is_some_and(|region| region.writable),
        }
    }

    /// Records a dropped write, at `offset` in an object of `size` bytes.
    #[cold]
    pub fn fault(self, object: FaultObject, offset: u64, size: u64) {
        let location = self.location;
        self.memory.record(FaultRecord::DroppedWrite {
            object,
            offset,
            size,
            location,
        });
    }

    fn drop_write(self, target: &Target, skipped: u64) {
        let offset = target.offset.wrapping_add(skipped);
        self.fault(
            FaultObject::Object(target.origin),
            offset,
            target.view.bytes.len() as u64,
        );
    }

    #[inline(always)]
    pub fn load(self, pointer: Scalar, ty: Type) -> Scalar {
        let Target { view, offset, .. } = self.resolve(pointer, ty.bytes());
        let Some(range) = view.range(offset, ty.bytes()) else {
            return 0.into();
        };
        let bits = view.read(range) & ty.mask();
        if ty != Type::Ptr {
            return bits.into();
        }
        let origin = match view.origin_at(offset as usize) {
            Origin::UNKNOWN => self.memory.origin_of(bits),
            known => known,
        };
        Scalar { bits, origin }
    }

    /// Gives whether the write happened.
    #[inline(always)]
    pub fn store(self, pointer: Scalar, ty: Type, value: Scalar) -> bool {
        let target = self.resolve(pointer, ty.bytes());
        let range = target
            .view
            .range(target.offset, ty.bytes())
            .filter(|_| target.writable);
        let happens = range.is_some();
        match range {
            Some(range) => target.view.write(range, value),
            None => self.drop_write(&target, 0),
        }
        happens
    }

    /// Replaces a value atomically and gives the old one, or zero if the write is dropped.
    pub fn update(self, pointer: Scalar, ty: Type, new: impl FnOnce(Scalar) -> Scalar) -> Scalar {
        if !is_aligned(pointer, ty) {
            self.drop_write(&self.resolve(pointer, ty.bytes()), 0);
            return 0.into();
        }
        let old = self.load(pointer, ty);
        if self.store(pointer, ty, new(old)) {
            old
        } else {
            0.into()
        }
    }

    pub fn fill(self, destination: Scalar, byte: u8, size: u64) {
        let (target, kept) = self.clip(destination, size);
        for index in kept {
            let offset = target.offset.wrapping_add(index) as usize;
            target
                .view
                .write(offset..offset + 1, u64::from(byte).into());
        }
    }

    /// Copies the bytes that fit the destination, reading zero for those outside the source.
    pub fn copy(self, destination: Scalar, source: Scalar, size: u64) {
        let (target, kept) = self.clip(destination, size);
        let source = self.resolve(source, size.min(1));
        let mut pieces = SmallVec::<[(Range<usize>, Scalar); 8]>::new();
        let mut index = kept.start;
        while index < kept.end {
            let (to, from) = (
                target.offset.wrapping_add(index),
                source.offset.wrapping_add(index),
            );
            let room = (WORD as u64 - to % WORD as u64).min(kept.end - index);
            let length = if source.view.range(from, room).is_some() {
                room
            } else {
                1
            };
            let value = source
                .view
                .range(from, length)
                .map_or(0.into(), |range| Scalar {
                    origin: source.view.origin_at(range.start),
                    bits: source.view.read(range),
                });
            pieces.push((to as usize..(to + length) as usize, value));
            index += length;
        }
        for (range, value) in pieces {
            target.view.write(range, value);
        }
    }

    /// Which of `size` bytes can be written. The first that cannot is recorded.
    fn clip(self, destination: Scalar, size: u64) -> (Target<'a>, Range<u64>) {
        let target = self.resolve(destination, size.min(1));
        let room = if target.writable {
            target.view.bytes.len()
        } else {
            0
        };
        let index_of = |offset: usize| {
            let index = offset as i128 - i128::from(target.offset as i64);
            index.clamp(0, size.into()) as u64
        };
        let kept = index_of(0)..index_of(room);
        if kept != (0..size) {
            self.drop_write(&target, if kept.start == 0 { kept.end } else { 0 });
        }
        (target, kept)
    }
}

pub(crate) fn is_aligned(pointer: Scalar, ty: Type) -> bool {
    pointer.bits.is_multiple_of(ty.bytes())
}
