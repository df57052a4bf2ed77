//! Decides how each value is represented and where it is kept.

use std::ops::Range;

use anymetal_ir::{BinaryOp, Block, EntitySet, Function, Op, Query, SecondaryMap, Type, Value};
use rustc_hash::FxHashSet;

use super::kernel::Kernel;
use super::lanes::Lanes;
use crate::analysis::{DefiningBlocks, Schedule, Shape, Uniformity};

/// The most instructions in an expression that is rematerialised.
const MAX_REMATERIALIZED: u32 = 24;

/// How a value is represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    /// One scalar for the whole chunk.
    ChunkUniform,
    /// For each part, lane 0's scalar. The other lanes follow by a constant stride, which may be 0.
    Linear,
    /// For each part, a vector and also lane 0's scalar. The stride holds only for the low 32 bits,
    /// as it does for a 32-bit index that may wrap before it is extended.
    Wrapping,
    /// For each part, a vector.
    Varying,
}

/// Where a value is computed and kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// Computed once for each call, before any threadgroup.
    Prologue,
    /// Computed again in each block that needs it.
    Rematerialized,
    /// Needed only in its own block.
    #[default]
    Block,
    /// In a stack slot, which LLVM turns back into a register.
    Stack,
    /// Spilled to the chunk's frame, because it is live across a barrier.
    Frame,
}

/// The uniformity, representation and place of every value.
pub struct ValuePlan<'a> {
    function: &'a Function,
    lanes: Lanes,
    /// Shapes within one part.
    part: Uniformity,
    /// Shapes within a chunk, and the order in which a chunk visits blocks.
    chunk: Uniformity,
    places: SecondaryMap<Value, Place>,
    waits_across_barrier: EntitySet<Block>,
}

impl<'a> ValuePlan<'a> {
    pub(super) fn new(kernel: Kernel<'a>, lanes: Lanes) -> Self {
        let function = kernel.function();
        let mut plan = Self {
            function,
            lanes,
            part: Uniformity::new(function, kernel.loops(), lanes.width),
            chunk: Uniformity::new(function, kernel.loops(), lanes.count()),
            places: SecondaryMap::new(),
            waits_across_barrier: EntitySet::new(),
        };
        plan.hoist_or_rematerialize(kernel);
        plan.assign_slots();
        plan
    }

    pub fn lanes(&self) -> Lanes {
        self.lanes
    }

    pub fn parts(&self) -> Range<u32> {
        0..self.lanes.parts
    }

    pub fn repr(&self, value: Value) -> Repr {
        match self.part.shape(value) {
            _ if self.chunk.is_uniform(value) => Repr::ChunkUniform,
            shape if shape.is_exact() => Repr::Linear,
            shape if shape.exact_bits >= 32 => Repr::Wrapping,
            _ => Repr::Varying,
        }
    }

    pub fn place(&self, value: Value) -> Place {
        self.places[value]
    }

    /// How a value differs between the lanes of one part.
    pub fn shape(&self, value: Value) -> Shape {
        self.part.shape(value)
    }

    /// Whether a value is the same in all the lanes of each part.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.is_chunk_uniform(value) || self.part.is_uniform(value)
    }

    pub fn is_chunk_uniform(&self, value: Value) -> bool {
        self.chunk.is_uniform(value)
    }

    pub fn has_chunk_uniform_operands(&self, value: Value) -> bool {
        (self.function[value].operands()).all(|operand| self.is_chunk_uniform(operand))
    }

    /// The distance between neighbouring lanes' addresses in an access, or a guess at it.
    pub fn likely_stride(&self, access: Value) -> Option<i64> {
        self.shape(self.function[access].args[0]).likely_stride()
    }

    /// Whether a value is computed in each block that uses it, so that its users may read its
    /// operands too.
    pub fn has_available_operands(&self, value: Value) -> bool {
        matches!(self.place(value), Place::Rematerialized | Place::Block)
    }

    /// The order in which a chunk visits blocks.
    pub fn schedule(&self) -> &Schedule {
        &self.chunk.schedule
    }

    /// Whether a block may run with only some of the chunk's lanes.
    pub fn is_masked(&self, block: Block) -> bool {
        !self.schedule().waiting(block).is_empty()
    }

    /// Whether lanes of a chunk that diverged may reconverge at a block.
    pub fn chunk_reconverges_at(&self, block: Block) -> bool {
        self.chunk.is_join(block)
    }

    /// Whether lanes of one part that diverged may reconverge at a block.
    pub fn part_reconverges_at(&self, block: Block) -> bool {
        self.part.is_join(block)
    }

    /// Whether lanes may wait at a block while the chunk is suspended at a barrier.
    pub fn waits_across_barrier(&self, block: Block) -> bool {
        self.waits_across_barrier.contains(block)
    }

    /// The block that follows, if this one ends with a barrier at which the chunk must suspend.
    pub fn resumes_at(&self, block: Block) -> Option<Block> {
        let data = &self.function[block];
        let suspends =
            self.lanes.chunks > 1 && self.function[*data.insts.last()?].op == Op::Barrier;
        data.terminator.successors().next().filter(|_| suspends)
    }

    /// Finds the values that need no slot: those that are the same all through a launch, and those
    /// that cost less to compute again than to keep.
    fn hoist_or_rematerialize(&mut self, kernel: Kernel) {
        let function = self.function;
        for (value, inst) in &function.values {
            match inst.op {
                Op::Const(_) | Op::Global(_) => self.places[value] = Place::Prologue,
                Op::Local(_) => self.places[value] = Place::Rematerialized,
                _ => {}
            }
        }
        let mut costs = SecondaryMap::with_default(0u32);
        let mut reads_slot = EntitySet::new();
        for value in function.insts() {
            let inst = &function[value];
            let is_per_thread = matches!(inst.op, Op::Query(Query::LocalIndex | Query::GroupId(_)));
            let is_invariant =
                inst.op.is_pure() && !is_per_thread || kernel.is_invariant_load(value);
            if is_invariant
                && inst
                    .operands()
                    .all(|operand| self.places[operand] == Place::Prologue)
            {
                self.places[value] = Place::Prologue;
                continue;
            }
            let is_free = |operand: Value| match self.places[operand] {
                Place::Rematerialized => !reads_slot.contains(operand),
                place => place == Place::Prologue,
            };
            let by_constant = inst
                .args
                .last()
                .is_some_and(|&last| function.bits_of(last).is_some());
            let is_slow = match inst.op {
                Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                    !by_constant
                }
                _ => inst.ty.is_float(),
            };
            // These two fold into the addressing mode of an access.
            let is_addressing = inst.op == Op::Offset
                || inst.op == Op::Binary(BinaryOp::Add) && by_constant && inst.ty == Type::I64;
            let all_free = inst.operands().all(is_free);
            let cost = 1 + inst.operands().map(|operand| costs[operand]).sum::<u32>();
            if inst.op.is_pure()
                && !is_slow
                && (all_free || is_addressing)
                && cost <= MAX_REMATERIALIZED
            {
                (self.places[value], costs[value]) = (Place::Rematerialized, cost);
                reads_slot.extend((!all_free).then_some(value));
            }
        }
    }

    /// Gives a slot to each remaining value that another block uses: in the frame if it is live
    /// across a barrier, else on the stack.
    fn assign_slots(&mut self) {
        let function = self.function;
        let defining = DefiningBlocks::new(function);
        let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
        let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        let mut after_barrier = EntitySet::new();
        for &block in &function.layout {
            let mut pending: Vec<Value> = function.uses_in(block).collect();
            while let Some(value) = pending.pop() {
                match self.places[value] {
                    Place::Rematerialized => pending.extend(function[value].operands()),
                    Place::Prologue => {}
                    _ if defining.of(value) == Some(block) => {}
                    _ => users[value].push(block),
                }
            }
            for successor in function[block].terminator.successors() {
                predecessors[successor].push(block);
            }
            if let Some(resume) = self.resumes_at(block) {
                let waiting = self.chunk.schedule.waiting(resume).iter().copied();
                self.waits_across_barrier.extend(waiting.clone());
                after_barrier.extend(waiting.chain([resume]));
            }
        }
        for (value, users) in users.iter_mut().filter(|(_, users)| !users.is_empty()) {
            let mut live_in = FxHashSet::default();
            while let Some(block) = users.pop().filter(|_| !after_barrier.is_empty()) {
                if defining.of(value) != Some(block) && live_in.insert(block) {
                    users.extend(&predecessors[block]);
                }
            }
            let crosses_barrier = live_in
                .into_iter()
                .any(|block| after_barrier.contains(block));
            self.places[value] = if crosses_barrier {
                Place::Frame
            } else {
                Place::Stack
            };
        }
    }
}
