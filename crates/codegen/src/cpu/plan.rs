//! Decides how each value is represented and where it is kept.

use anymetal_ir::{
    BinaryOp, Block, EntitySet, Function, Op, Query, SecondaryMap, Storage, Type, Value,
};
use rustc_hash::FxHashSet;

use super::lanes::Lanes;
use crate::analysis::{Address, DefiningBlocks, Uniformity};
use crate::lower::Lowered;
use crate::{Prepared, Variant};

/// The longest expression that is computed again wherever it is needed.
const MAX_RECOMPUTED: u32 = 24;

/// The instructions, times parts, from which short code matters more than the fastest.
const LARGE: usize = 3000;

/// How a value is represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One scalar for the whole chunk.
    Shared,
    /// For each part, lane 0's scalar, from which the other lanes follow.
    Linear,
    /// For each part, a vector and also lane 0's scalar, which gives the others' low 32 bits.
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
    Floating,
    /// Needed only in its own block.
    #[default]
    Block,
    /// In a stack slot, which LLVM turns back into a register.
    Stack,
    /// In the chunk's frame, since it outlives a barrier.
    Frame,
}

pub struct Plan {
    pub lanes: Lanes,
    /// Whether compiling it takes seconds.
    pub is_large: bool,
    /// Shapes within one part.
    pub part: Uniformity,
    /// Shapes within a chunk, and the order in which a chunk visits blocks.
    pub chunk: Uniformity,
    places: SecondaryMap<Value, Place>,
    /// The blocks where lanes may wait while others are at a barrier.
    pub waits_at_barrier: EntitySet<Block>,
}

impl Plan {
    pub fn new(lowered: &Lowered, prepared: &Prepared, variant: &Variant, lanes: Lanes) -> Self {
        let Lowered {
            function, loops, ..
        } = lowered;
        let mut plan = Self {
            lanes,
            is_large: function.insts().count() * lanes.parts as usize > LARGE,
            part: Uniformity::new(function, loops, lanes.width),
            chunk: Uniformity::new(function, loops, lanes.count()),
            places: SecondaryMap::new(),
            waits_at_barrier: EntitySet::new(),
        };
        plan.find_cheap_values(lowered, prepared, variant);
        plan.find_kept_values(function);
        plan
    }

    pub fn class(&self, value: Value) -> Class {
        match self.part.shape(value) {
            _ if self.chunk.is_uniform(value) => Class::Shared,
            shape if shape.is_exact() => Class::Linear,
            shape if shape.exact_bits >= 32 => Class::Wrapping,
            _ => Class::Varying,
        }
    }

    pub fn place(&self, value: Value) -> Place {
        self.places[value]
    }

    /// Whether a value is computed in each block that uses it, so that its operands are there too.
    pub fn has_operands_at_hand(&self, value: Value) -> bool {
        matches!(self.place(value), Place::Floating | Place::Block)
    }

    /// The block that follows, if this one ends with a barrier that the chunk must stop at.
    pub fn resumes_at(&self, function: &Function, block: Block) -> Option<Block> {
        let stops =
            self.lanes.chunks > 1 && function[*function[block].insts.last()?].op == Op::Barrier;
        function[block]
            .terminator
            .successors()
            .next()
            .filter(|_| stops)
    }

    fn find_cheap_values(&mut self, lowered: &Lowered, prepared: &Prepared, variant: &Variant) {
        let function = &lowered.function;
        for (value, inst) in &function.values {
            match inst.op {
                Op::Const(_) | Op::Global(_) => self.places[value] = Place::Prologue,
                Op::Local(_) => self.places[value] = Place::Floating,
                _ => {}
            }
        }
        let mut costs = SecondaryMap::with_default(0u32);
        let mut needs_kept_value = EntitySet::new();
        for value in function.insts() {
            let inst = &function[value];
            let is_per_thread = matches!(inst.op, Op::Query(Query::LocalIndex | Query::GroupId(_)));
            let is_fixed = inst.op.is_pure() && !is_per_thread
                || is_fixed_load(lowered, prepared, variant, value);
            if is_fixed
                && inst
                    .operands()
                    .all(|operand| self.places[operand] == Place::Prologue)
            {
                self.places[value] = Place::Prologue;
                continue;
            }
            let is_free = |operand: Value| match self.places[operand] {
                Place::Floating => !needs_kept_value.contains(operand),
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
            // These two melt into the addressing of an access.
            let is_addressing = inst.op == Op::Offset
                || inst.op == Op::Binary(BinaryOp::Add) && by_constant && inst.ty == Type::I64;
            let all_free = inst.operands().all(is_free);
            let cost = 1 + inst.operands().map(|operand| costs[operand]).sum::<u32>();
            if inst.op.is_pure()
                && !is_slow
                && (all_free || is_addressing)
                && cost <= MAX_RECOMPUTED
            {
                (self.places[value], costs[value]) = (Place::Floating, cost);
                needs_kept_value.extend((!all_free).then_some(value));
            }
        }
    }

    fn find_kept_values(&mut self, function: &Function) {
        let homes = DefiningBlocks::new(function);
        let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
        let mut sources: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        let mut after_barrier = EntitySet::new();
        for &block in &function.layout {
            let mut pending: Vec<Value> = function.uses_in(block).collect();
            while let Some(value) = pending.pop() {
                match self.places[value] {
                    Place::Floating => pending.extend(function[value].operands()),
                    Place::Prologue => {}
                    _ if homes.of(value) == Some(block) => {}
                    _ => users[value].push(block),
                }
            }
            function[block]
                .terminator
                .successors()
                .for_each(|to| sources[to].push(block));
            if let Some(resume) = self.resumes_at(function, block) {
                let waiting = self.chunk.schedule.waiting(resume).iter().copied();
                self.waits_at_barrier.extend(waiting.clone());
                after_barrier.extend(waiting.chain([resume]));
            }
        }
        for (value, users) in users.iter_mut().filter(|(_, users)| !users.is_empty()) {
            self.places[value] = Place::Stack;
            let mut live_at = FxHashSet::default();
            while let Some(block) = users.pop().filter(|_| !after_barrier.is_empty()) {
                if homes.of(value) != Some(block) && live_at.insert(block) {
                    users.extend(&sources[block]);
                }
            }
            if live_at
                .into_iter()
                .any(|block| after_barrier.contains(block))
            {
                self.places[value] = Place::Frame;
            }
        }
    }
}

/// Whether a load is always safe and reads what no launch changes while it runs.
fn is_fixed_load(lowered: &Lowered, prepared: &Prepared, variant: &Variant, value: Value) -> bool {
    let (function, inst) = (&lowered.function, &lowered.function[value]);
    if !matches!(inst.op, Op::Load(access) if access.is_plain()) {
        return false;
    }
    let address = Address::of(function, inst.args[0]);
    let (Op::Global(global), Some(offset @ 0..)) =
        (function[address.base].op, address.fixed_offset())
    else {
        return false;
    };
    let Storage::Binding(position) = lowered.globals[global].storage else {
        return false;
    };
    let is_safe = match variant.fixed_size(position) {
        Some(size) => offset as u64 + inst.ty.bytes() <= size,
        None => inst.guard.is_some() && !variant.overlapping,
    };
    is_safe && prepared.unchanging_globals.contains(global) && !prepared.is_threadgroup(global)
}
