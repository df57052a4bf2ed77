//! Slots in memory: on the stack, or in the frame that a chunk keeps across barriers.

use std::hash::Hash;

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, Type};
use rustc_hash::FxHashMap;

use super::{Builder, named};

/// The running chunk's frame.
pub fn frame() -> Operand {
    named(Type::Ptr, "frame")
}

/// Where a slot lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// An `alloca`, which LLVM turns back into a register. All the chunks share it.
    Stack,
    /// The running chunk's frame, which survives a barrier.
    Frame,
}

/// A stack slot that the code of any one instruction may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Temporary {
    /// Room for one vector of any type, so that its lanes can be indexed.
    Vector(usize),
    /// The lanes that a loop over lanes is yet to visit, as bits.
    RemainingLanes,
    /// Room for one scalar of any type.
    Scalar,
    /// Room for a bounded copy, whose last step may overshoot.
    Copy,
}

/// A stack slot's address, and a value of the type that it holds.
pub type StackSlot = (Operand, Operand);

/// What has been allocated so far.
pub(super) struct Storage {
    stack: Vec<StackSlot>,
    frame_bytes: u64,
    temporaries: FxHashMap<Temporary, Operand>,
}

impl Storage {
    pub(super) fn new(frame_bytes: u64) -> Self {
        Self {
            stack: Vec::new(),
            frame_bytes,
            temporaries: FxHashMap::default(),
        }
    }
}

/// Of a slot for a vector.
pub fn size_and_alignment(ty: Type, lanes: u32) -> (u64, u64) {
    let bytes = (ty.bytes().next_power_of_two() * u64::from(lanes)).next_power_of_two();
    (bytes, bytes.min(64))
}

/// The lines that allocate stack slots, which belong in a function's entry block.
pub fn allocas(slots: &[StackSlot]) -> String {
    let line = |(slot, held): &StackSlot| {
        let (_, align) = size_and_alignment(held.ty, held.lanes);
        format!(
            "  {} = alloca {}, align {align}\n",
            slot.name,
            held.full_type()
        )
    };
    slots.iter().map(line).collect()
}

fn aligned_access(ty: Type, lanes: u32) -> Access {
    Access::plain(size_and_alignment(ty, lanes).1 as u32)
}

impl Builder {
    /// A temporary's address, and the flags of an aligned access to all of it.
    pub fn temporary(&mut self, temporary: Temporary) -> (Operand, Access) {
        let (ty, lanes) = match temporary {
            Temporary::Vector(_) => (Type::I64, self.width),
            Temporary::RemainingLanes => (Type::I32, 1),
            Temporary::Scalar => (Type::I64, 1),
            Temporary::Copy => (Type::I64, super::MAX_COPIED_BYTES as u32 / 8 + 4),
        };
        let known = self.storage.temporaries.get(&temporary).cloned();
        let pointer = known.unwrap_or_else(|| self.allocate_on_stack(ty, lanes));
        self.storage.temporaries.insert(temporary, pointer.clone());
        (pointer, aligned_access(ty, lanes))
    }

    /// The temporaries, and the other stack slots.
    pub fn stack_slots(&self) -> (Vec<StackSlot>, Vec<StackSlot>) {
        let Storage {
            stack, temporaries, ..
        } = &self.storage;
        let is_temporary = |(slot, _): &(_, _)| temporaries.values().any(|it| it == slot);
        stack.iter().cloned().partition(is_temporary)
    }

    /// The bytes of a chunk's frame that are in use so far.
    pub fn frame_bytes(&self) -> u64 {
        self.storage.frame_bytes
    }

    fn allocate_on_stack(&mut self, ty: Type, lanes: u32) -> Operand {
        let pointer = self.fresh(Type::Ptr, 1);
        let held = Operand::constant(ty, lanes, 0u8);
        self.storage.stack.push((pointer.clone(), held));
        pointer
    }

    fn allocate_in_frame(&mut self, ty: Type, lanes: u32) -> u64 {
        let (bytes, align) = size_and_alignment(ty, lanes);
        let offset = self.storage.frame_bytes.next_multiple_of(align);
        self.storage.frame_bytes = offset + bytes;
        offset
    }
}

/// Slots by key, each allocated at its first use. A key has a separate slot in each region.
pub struct Slots<Key> {
    stack: FxHashMap<Key, Operand>,
    frame: FxHashMap<Key, u64>,
}

impl<Key: Eq + Hash> Slots<Key> {
    pub fn new() -> Self {
        Self {
            stack: FxHashMap::default(),
            frame: FxHashMap::default(),
        }
    }

    pub fn read(
        &mut self,
        out: &mut Builder,
        key: Key,
        region: Region,
        ty: Type,
        lanes: u32,
    ) -> Operand {
        let pointer = self.address(out, key, region, ty, lanes);
        out.load(ty, lanes, &pointer, aligned_access(ty, lanes))
    }

    pub fn write(&mut self, out: &mut Builder, key: Key, region: Region, operand: &Operand) {
        let pointer = self.address(out, key, region, operand.ty, operand.lanes);
        out.store(&pointer, operand, aligned_access(operand.ty, operand.lanes));
    }

    fn address(
        &mut self,
        out: &mut Builder,
        key: Key,
        region: Region,
        ty: Type,
        lanes: u32,
    ) -> Operand {
        match region {
            Region::Stack => {
                let allocate = || out.allocate_on_stack(ty, lanes);
                self.stack.entry(key).or_insert_with(allocate).clone()
            }
            Region::Frame => {
                let allocate = || out.allocate_in_frame(ty, lanes);
                let offset = *self.frame.entry(key).or_insert_with(allocate);
                out.offset_by(&frame(), offset)
            }
        }
    }
}
