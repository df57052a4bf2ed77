//! The objects of one launch, and guarded access to them.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use anymetal_ir::{EntityRef, Location, Type};

use crate::Argument;
use crate::program::{Home, Program};

/// The size of a pointer.
pub(crate) const WORD: usize = 8;

/// Buffers keep their host addresses. Other objects get made-up ones, far from those and from
/// each other.
const FIRST_ADDRESS: u64 = 1 << 62;
const ADDRESS_STRIDE: u64 = 1 << 36;

/// The object that a pointer came from, as register bits.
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

    fn view(&self, offset: u64, size: u64) -> View<'_> {
        View {
            bytes: &self.bytes[offset as usize..][..size as usize],
            origins: &self.origins[offset as usize / WORD..],
        }
    }
}

/// The contents of one object, as one thread sees them.
#[derive(Clone, Copy, Default)]
struct View<'a> {
    bytes: &'a [Cell<u8>],
    /// Empty for a buffer.
    origins: &'a [Cell<Origin>],
}

impl View<'_> {
    #[inline]
    fn range(self, offset: u64, size: u64) -> Option<Range<usize>> {
        let end = offset
            .checked_add(size)
            .filter(|&end| end <= self.bytes.len() as u64)?;
        Some(offset as usize..end as usize)
    }

    fn origin_at(self, offset: usize) -> Origin {
        let word = self
            .origins
            .get(offset / WORD)
            .filter(|_| offset.is_multiple_of(WORD));
        word.map_or(Origin::UNKNOWN, Cell::get)
    }

    #[inline]
    fn read(self, range: Range<usize>) -> u64 {
        let append = |bits, byte: &Cell<u8>| bits << 8 | u64::from(byte.get());
        match &self.bytes[range] {
            four @ [_, _, _, _] => four.iter().rev().fold(0, append),
            other => other.iter().rev().fold(0, append),
        }
    }

    /// Writes at most a word.
    #[inline]
    fn write(self, range: Range<usize>, value: Scalar) {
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

enum Contents<'a> {
    Buffer(&'a [Cell<u8>]),
    Shared(Arena),
    /// At this offset in each thread's arena.
    Private(u64),
}

struct Region<'a> {
    address: u64,
    size: u64,
    writable: bool,
    contents: Contents<'a>,
}

impl Region<'_> {
    #[inline]
    fn view<'a>(&'a self, private: &'a Arena) -> View<'a> {
        match &self.contents {
            Contents::Buffer(bytes) => View {
                bytes,
                origins: &[],
            },
            Contents::Shared(arena) => arena.view(0, self.size),
            Contents::Private(offset) => private.view(*offset, self.size),
        }
    }

    fn holds(&self, address: u64, size: u64) -> bool {
        size <= self.size && address.wrapping_sub(self.address) <= self.size - size
    }
}

/// A write that did not happen.
#[derive(Clone, Copy)]
pub(crate) struct Fault {
    pub origin: Origin,
    pub offset: u64,
    pub size: u64,
    pub location: Option<Location>,
}

/// Every object of a launch, in the order of [`Program::objects`].
pub(crate) struct Memory<'a> {
    regions: Vec<Region<'a>>,
    buffers: Vec<usize>,
    pub first_fault: OnceCell<Fault>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &Program, arguments: &[Argument<'a>]) -> Self {
        let mut memory = Self {
            regions: Vec::new(),
            buffers: Vec::new(),
            first_fault: OnceCell::new(),
        };
        for (index, object) in program.objects.iter().enumerate() {
            let made_up = |size, contents| Region {
                address: FIRST_ADDRESS + index as u64 * ADDRESS_STRIDE,
                size,
                writable: !matches!(object.home, Home::Constant),
                contents,
            };
            let shared = |size| made_up(size, Contents::Shared(Arena::new(size)));
            memory.regions.push(match object.home {
                Home::Threadgroup | Home::Constant => shared(object.size),
                Home::Private(offset) => made_up(object.size, Contents::Private(offset)),
                Home::Binding(binding) => match arguments[binding] {
                    Argument::Threadgroup(size) => shared(size),
                    Argument::Buffer { bytes, writable } => {
                        memory.buffers.push(index);
                        Region {
                            address: bytes.as_ptr().addr() as u64,
                            size: bytes.len() as u64,
                            writable,
                            contents: Contents::Buffer(bytes),
                        }
                    }
                },
            });
        }
        memory.initialize(program, &Arena::default(), |home| {
            matches!(home, Home::Constant)
        });
        memory
    }

    /// Gives a new thread's globals their first contents.
    pub fn initialize_thread(&self, program: &Program, private: &Arena) {
        self.initialize(program, private, |home| matches!(home, Home::Private(_)));
    }

    fn initialize(&self, program: &Program, private: &Arena, chosen: impl Fn(Home) -> bool) {
        let pairs = program
            .objects
            .iter()
            .zip(&self.regions)
            .take(program.global_count);
        for (object, region) in pairs.filter(|(object, _)| chosen(object.home)) {
            let Some(initializer) = &object.initializer else {
                continue;
            };
            let view = region.view(private);
            for (offset, &byte) in initializer.bytes.iter().enumerate() {
                view.write(offset..offset + 1, u64::from(byte).into());
            }
            for &(offset, global) in &initializer.pointers {
                let range = offset as usize..offset as usize + WORD;
                let bits = view
                    .read(range.clone())
                    .wrapping_add(self.address(global.index()));
                view.write(
                    range,
                    Scalar {
                        bits,
                        origin: Origin::of(global.index()),
                    },
                );
            }
        }
    }

    pub fn address(&self, object: usize) -> u64 {
        self.regions[object].address
    }

    /// The objects that hold these bytes. Only buffers can overlap.
    fn holders(&self, address: u64, size: u64) -> impl Iterator<Item = usize> {
        let made_up = address
            .checked_sub(FIRST_ADDRESS)
            .map(|far| (far / ADDRESS_STRIDE) as usize);
        let candidates = made_up.into_iter().chain(self.buffers.iter().copied());
        candidates.filter(move |&index| {
            self.regions
                .get(index)
                .is_some_and(|region| region.holds(address, size))
        })
    }

    /// The origin for a bare address: the object that it points into, if there is just one.
    pub fn origin_of(&self, address: u64) -> Origin {
        let mut holders = self.holders(address, 0);
        match (holders.next(), holders.next()) {
            (Some(only), None) => Origin::of(only),
            _ => Origin::UNKNOWN,
        }
    }
}

/// Memory as one instruction of one thread sees it.
#[derive(Clone, Copy)]
pub(crate) struct Port<'a> {
    pub memory: &'a Memory<'a>,
    pub private: &'a Arena,
    pub location: Option<Location>,
}

/// Where a pointer leads.
struct Target<'a> {
    origin: Origin,
    view: View<'a>,
    offset: u64,
    writable: bool,
}

impl<'a> Port<'a> {
    #[inline]
    fn follow(self, pointer: Scalar, size: u64) -> Target<'a> {
        let regions = &self.memory.regions;
        let object = match pointer.origin.0 as usize {
            known if known < regions.len() => Some(known),
            _ => self
                .memory
                .holders(pointer.bits, size)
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
    pub fn fault(self, origin: Origin, offset: u64, size: u64) {
        let location = self.location;
        self.memory.first_fault.get_or_init(|| Fault {
            origin,
            offset,
            size,
            location,
        });
    }

    fn drop_write(self, target: &Target, skipped: u64) {
        let offset = target.offset.wrapping_add(skipped);
        self.fault(target.origin, offset, target.view.bytes.len() as u64);
    }

    #[inline]
    pub fn load(self, pointer: Scalar, ty: Type) -> Scalar {
        let Target { view, offset, .. } = self.follow(pointer, ty.bytes());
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
    #[inline]
    pub fn store(self, pointer: Scalar, ty: Type, value: Scalar) -> bool {
        let target = self.follow(pointer, ty.bytes());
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
            self.drop_write(&self.follow(pointer, ty.bytes()), 0);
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
        let source = self.follow(source, size.min(1));
        let mut pieces = smallvec::SmallVec::<[(Range<usize>, Scalar); 8]>::new();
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
        let target = self.follow(destination, size.min(1));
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
