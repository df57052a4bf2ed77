//! The objects of one launch, and their addresses.

use std::cell::{Cell, OnceCell};

use anymetal_ir::{EntityRef, Location, Trap};

use crate::Argument;
use crate::arena::{Arena, Origin, Scalar, View, WORD};
use crate::program::{Placement, Program};

/// Buffers keep their host addresses. Other objects get synthetic ones, far from those and from
/// each other.
const FIRST_SYNTHETIC_ADDRESS: u64 = 1 << 62;
const ADDRESS_STRIDE: u64 = 1 << 36;

enum Contents<'a> {
    Buffer(&'a [Cell<u8>]),
    Shared(Arena),
    /// At this offset in each thread's arena.
    Private(u64),
}

pub(crate) struct Region<'a> {
    pub address: u64,
    pub size: u64,
    pub writable: bool,
    contents: Contents<'a>,
}

impl Region<'_> {
    #[inline]
    pub fn view<'a>(&'a self, private: &'a Arena) -> View<'a> {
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

/// What a dropped write was meant for.
#[derive(Clone, Copy)]
pub(crate) enum FaultObject {
    Object(Origin),
    /// An object as the pass that made the guards numbered it.
    Numbered(u64),
}

/// A [`Fault`](crate::Fault) whose names have not been looked up yet.
#[derive(Clone, Copy)]
pub(crate) enum FaultRecord {
    DroppedWrite {
        object: FaultObject,
        offset: u64,
        size: u64,
        location: Option<Location>,
    },
    Trap(Trap),
}

/// Every object of a launch, in the order of [`Program::objects`].
pub(crate) struct Memory<'a> {
    pub regions: Vec<Region<'a>>,
    buffers: Vec<usize>,
    pub first_fault: OnceCell<FaultRecord>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &Program, arguments: &[Argument<'a>]) -> Self {
        let mut memory = Self {
            regions: Vec::new(),
            buffers: Vec::new(),
            first_fault: OnceCell::new(),
        };
        for (index, object) in program.objects.iter().enumerate() {
            let synthetic = |size, contents| Region {
                address: FIRST_SYNTHETIC_ADDRESS + index as u64 * ADDRESS_STRIDE,
                size,
                writable: !matches!(object.placement, Placement::Constant),
                contents,
            };
            let shared = |size| synthetic(size, Contents::Shared(Arena::new(size)));
            memory.regions.push(match object.placement {
                Placement::Threadgroup | Placement::Constant => shared(object.size),
                Placement::Private(offset) => synthetic(object.size, Contents::Private(offset)),
                Placement::Binding(binding) => match arguments[binding] {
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
        memory.initialize(program, &Arena::default(), |placement| {
            matches!(placement, Placement::Constant)
        });
        memory
    }

    /// Gives a new thread's globals their initial contents.
    pub fn initialize_thread(&self, program: &Program, private: &Arena) {
        self.initialize(program, private, |placement| {
            matches!(placement, Placement::Private(_))
        });
    }

    fn initialize(&self, program: &Program, private: &Arena, chosen: impl Fn(Placement) -> bool) {
        let pairs = program
            .objects
            .iter()
            .zip(&self.regions)
            .take(program.global_count);
        for (object, region) in pairs.filter(|(object, _)| chosen(object.placement)) {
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

    /// Keeps a fault, if it is the first of the launch.
    #[cold]
    pub fn record(&self, fault: FaultRecord) {
        self.first_fault.get_or_init(|| fault);
    }

    pub fn address(&self, object: usize) -> u64 {
        self.regions[object].address
    }

    /// The objects that hold these bytes. Only buffers can overlap.
    pub fn objects_containing(&self, address: u64, size: u64) -> impl Iterator<Item = usize> {
        let synthetic = address
            .checked_sub(FIRST_SYNTHETIC_ADDRESS)
            .map(|far| (far / ADDRESS_STRIDE) as usize);
        let candidates = synthetic.into_iter().chain(self.buffers.iter().copied());
        candidates.filter(move |&index| {
            self.regions
                .get(index)
                .is_some_and(|region| region.holds(address, size))
        })
    }

    /// The origin for a bare address: the object that it points into, if there is just one.
    pub fn origin_of(&self, address: u64) -> Origin {
        let mut objects_containing = self.objects_containing(address, 0);
        match (objects_containing.next(), objects_containing.next()) {
            (Some(only), None) => Origin::of(only),
            _ => Origin::UNKNOWN,
        }
    }
}
