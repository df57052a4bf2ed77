//! The state of vector code generation, and the scalars and vectors that stand for each value.

use anymetal_ir::llvm::{Label, Operand, Writer};
use anymetal_ir::{Access, Axis, Block, Function, Local, Op, SecondaryMap, Type, Value, tile};
use rustc_hash::FxHashMap;

use super::Isa;
use super::locals::LocalLayout;
use super::masks::Mask;
use super::plan::{Class, Place, Plan};
use super::streams::Streams;
use crate::analysis::Probe;
use crate::lower::Lowered;
use crate::{Prepared, Variant};

/// One of the operands that represent a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// Lane 0 of a part.
    Scalar(u32),
    /// All the lanes of a part.
    Vector(u32),
}

/// Something that is kept in memory between blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Value(Value, Piece),
    /// What edges have passed for a parameter whose block is yet to run.
    Incoming(Value, Piece),
    /// The lanes of a part that wait at a block.
    Mask(Block, u32),
    /// The same, while the chunk is stopped at a barrier.
    SavedMask(Block, u32),
    /// Room to take a vector apart.
    Spill(usize),
    /// The lanes that a loop over lanes is yet to visit.
    LanesLeft,
    /// What an atomic holds as a vector's lanes update it.
    AtomicCopy,
    /// The running threadgroup's linear index.
    Group,
    GroupId(Axis),
    Chunk,
    /// Whether a chunk has stopped at a barrier in this round.
    HasStopped,
}

pub struct Emitter<'a> {
    pub out: Writer,
    pub function: &'a Function,
    pub lowered: &'a Lowered,
    pub prepared: &'a Prepared,
    pub variant: &'a Variant,
    pub plan: &'a Plan,
    pub probe: Probe<'a>,
    pub streams: Streams,
    pub isa: Isa,
    pub width: u32,
    pub labels: SecondaryMap<Block, Label>,
    /// Where a chunk goes when its threads have all returned.
    pub finished: Label,
    pub next_chunk: Label,
    /// Where the function returns.
    pub done: Label,
    pub locals: FxHashMap<Local, LocalLayout>,
    /// The active lanes of each part in the current block.
    pub masks: Vec<Mask>,
    /// Whether the code being written hardly ever runs.
    pub is_cold: bool,
    /// Whether some access takes its addresses as plain numbers, which LLVM cannot trace to the
    /// object that they lie in.
    pub has_untraced_addresses: bool,
    /// The `alloca` lines of the stack slots.
    pub stack: String,
    pub frame_bytes: u64,
    pub prologue: FxHashMap<Value, Operand>,
    /// What the current block has at hand.
    pub at_hand: FxHashMap<(Value, Piece), Operand>,
    /// The current block's shuffles of tiles, by the first lane that each reads.
    pub factors: FxHashMap<(Value, u32, tile::Source), Operand>,
    stack_slots: FxHashMap<Slot, Operand>,
    frame_slots: FxHashMap<Slot, u64>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        lowered: &'a Lowered,
        prepared: &'a Prepared,
        variant: &'a Variant,
        plan: &'a Plan,
        isa: Isa,
    ) -> Self {
        Self {
            out: Writer::default(),
            function: &lowered.function,
            lowered,
            prepared,
            variant,
            plan,
            probe: Probe::new(&lowered.function),
            streams: Streams::default(),
            isa,
            width: plan.lanes.width,
            labels: SecondaryMap::new(),
            finished: Label::default(),
            next_chunk: Label::default(),
            done: Label::default(),
            locals: FxHashMap::default(),
            masks: vec![None; plan.lanes.parts as usize],
            is_cold: false,
            has_untraced_addresses: false,
            stack: String::new(),
            frame_bytes: 0,
            prologue: FxHashMap::default(),
            at_hand: FxHashMap::default(),
            factors: FxHashMap::default(),
            stack_slots: FxHashMap::default(),
            frame_slots: FxHashMap::default(),
        }
    }

    pub fn parts(&self) -> std::ops::Range<u32> {
        0..self.plan.lanes.parts
    }

    /// The pieces that define a value; any others are derived from them.
    pub fn pieces(&self, value: Value) -> Vec<Piece> {
        let (scalars, vectors) = (
            self.parts().map(Piece::Scalar),
            self.parts().map(Piece::Vector),
        );
        match self.plan.class(value) {
            Class::Shared => vec![Piece::Scalar(0)],
            Class::Linear => scalars.collect(),
            Class::Wrapping => scalars.chain(vectors).collect(),
            Class::Varying => vectors.collect(),
        }
    }

    /// Whether a value is the same in all the lanes of each part.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.plan.class(value) == Class::Shared || self.plan.part.is_uniform(value)
    }

    /// A part's value as a scalar if it is uniform, else as a vector.
    pub fn narrowest(&mut self, value: Value, part: u32) -> Operand {
        self.get(
            value,
            if self.is_uniform(value) {
                Piece::Scalar(part)
            } else {
                Piece::Vector(part)
            },
        )
    }

    pub fn lanes_of(&self, piece: Piece) -> u32 {
        match piece {
            Piece::Scalar(_) => 1,
            Piece::Vector(_) => self.width,
        }
    }

    pub fn scalar(&mut self, value: Value, part: u32) -> Operand {
        self.get(value, Piece::Scalar(part))
    }

    pub fn vector(&mut self, value: Value, part: u32) -> Operand {
        self.get(value, Piece::Vector(part))
    }

    /// Code that this writes must dominate the rest of the block, so call it before branching.
    pub fn get(&mut self, value: Value, piece: Piece) -> Operand {
        let (inst, class) = (&self.function[value], self.plan.class(value));
        if let Op::Const(bits) = inst.op {
            return Operand::constant(inst.ty, self.lanes_of(piece), bits);
        }
        let piece = match (class, piece) {
            (Class::Shared, Piece::Scalar(_)) => Piece::Scalar(0),
            (Class::Shared, Piece::Vector(_)) => Piece::Vector(0),
            _ => piece,
        };
        if let Some(operand) = self.at_hand.get(&(value, piece)) {
            return operand.clone();
        }
        let operand = match (class, piece) {
            (Class::Shared | Class::Linear, Piece::Vector(part)) => {
                let first = self.scalar(value, part);
                let stride = if class == Class::Shared {
                    0
                } else {
                    self.plan.part.shape(value).stride
                };
                self.progression(&first, stride)
            }
            (Class::Varying, Piece::Scalar(part)) => {
                let vector = self.vector(value, part);
                self.out.lane(&vector, 0)
            }
            _ => match self.plan.place(value) {
                Place::Prologue => self.prologue[&value].clone(),
                Place::Floating => self.compute(value, piece),
                Place::Block => panic!("{value} is used before it is defined"),
                place => self.read(
                    Slot::Value(value, piece),
                    place,
                    inst.ty,
                    self.lanes_of(piece),
                ),
            },
        };
        self.at_hand.insert((value, piece), operand.clone());
        operand
    }

    /// Records a piece of a value that the current block has computed.
    pub fn define(&mut self, value: Value, piece: Piece, operand: Operand) {
        if let place @ (Place::Stack | Place::Frame) = self.plan.place(value) {
            self.write(Slot::Value(value, piece), place, &operand);
        }
        self.at_hand.insert((value, piece), operand);
    }

    pub fn read(&mut self, slot: Slot, place: Place, ty: Type, lanes: u32) -> Operand {
        let (pointer, access) = self.slot(slot, place, ty, lanes);
        self.out.load(ty, lanes, &pointer, access)
    }

    pub fn write(&mut self, slot: Slot, place: Place, operand: &Operand) {
        let (pointer, access) = self.slot(slot, place, operand.ty, operand.lanes);
        self.out.store(&pointer, operand, access);
    }

    pub fn slot(&mut self, slot: Slot, place: Place, ty: Type, lanes: u32) -> (Operand, Access) {
        let bytes = (ty.bytes().next_power_of_two() * u64::from(lanes)).next_power_of_two();
        let align = bytes.min(64);
        let pointer = if place == Place::Frame {
            let offset = self
                .frame_slots
                .get(&slot)
                .copied()
                .unwrap_or_else(|| self.reserve(bytes, align));
            self.frame_slots.insert(slot, offset);
            self.out.offset_by(&super::frame::frame(), offset)
        } else {
            let allocate = || {
                let pointer = self.out.fresh(Type::Ptr, 1);
                let ty = Operand::constant(ty, lanes, 0u8).full_type();
                self.stack += &format!("  {} = alloca {ty}, align {align}\n", pointer.name);
                pointer
            };
            self.stack_slots
                .entry(slot)
                .or_insert_with(allocate)
                .clone()
        };
        (pointer, Access::plain(align as u32))
    }

    /// Sets bytes of each chunk's frame aside, and gives their offset.
    pub fn reserve(&mut self, bytes: u64, align: u64) -> u64 {
        let offset = self.frame_bytes.next_multiple_of(align);
        self.frame_bytes = offset + bytes;
        offset
    }
}
