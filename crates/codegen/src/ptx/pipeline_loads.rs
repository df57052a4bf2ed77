//! Software pipelining: a loop of tile products loads its next iteration's factors during this one.
//!
//! Such a loop's sums fill the registers, so a multiprocessor has too few warps to hide the wait for
//! memory. A guarded load is harmless at any address, so it may run early, and for an iteration or
//! a branch that is never reached.
//!
//! **Needs** a canonical function with its guards. **Leaves** it so, with the same blocks. Clusters
//! must be formed again.

use anymetal_ir::{Block, Builder, Cfg, EntitySet, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::objects::DeviceObjects;
use super::transfer::Space;
use crate::analysis::{DefiningBlocks, Loop, Loops, Origins, Uniformity};
use crate::passes::Replacements;

/// With fewer sums, other warps hide the wait, and more registers would cost some of those warps.
const MIN_SUMS: usize = 32;
/// The most that a thread keeps for the next iteration.
const MAX_BYTES: u64 = 192;
/// How far an address's expression is followed.
const MAX_DEPTH: u32 = 32;

/// Tells whether it changed anything.
pub(super) fn pipeline_loads(
    function: &mut Function,
    loops: &Loops,
    objects: &DeviceObjects,
) -> bool {
    let mut has_changed = false;
    for each in loops.iter() {
        let sums = function[each.header].params.iter();
        if sums.filter(|&&it| function[it].ty == Type::Float).count() < MIN_SUMS {
            continue;
        }
        let body = Body::new(function, loops, each);
        let loads = body.candidates(function, objects);
        let bytes = loads.iter().map(|&load| function[load].ty.bytes());
        if (1..=MAX_BYTES).contains(&bytes.sum()) {
            body.pipeline(function, &loads);
            has_changed = true;
        }
    }
    has_changed
}

struct Body<'a> {
    loops: &'a Loops,
    each: &'a Loop,
    /// Its blocks, without those of inner loops.
    blocks: Vec<Block>,
    definitions: DefiningBlocks,
    /// For each parameter of the header, its first value and its next.
    arguments: FxHashMap<Value, [Value; 2]>,
}

/// Which iteration an expression is computed for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Iteration {
    First,
    Next,
    Current,
}

impl<'a> Body<'a> {
    fn new(function: &Function, loops: &'a Loops, each: &'a Loop) -> Self {
        let passed = |position: usize| {
            [each.preheader, each.latch].map(|it| function[it].terminator.edges()[0].args[position])
        };
        let params = function[each.header].params.iter().copied();
        Self {
            loops,
            each,
            blocks: each.own_blocks(function, loops),
            definitions: DefiningBlocks::new(function),
            arguments: params.zip((0..).map(passed)).collect(),
        }
    }

    fn candidates(&self, function: &Function, objects: &DeviceObjects) -> Vec<Value> {
        let insts = || function.insts_in(&self.blocks);
        if !insts().any(|value| function[value].op == Op::TileProduct) {
            return Vec::new();
        }
        let origins = Origins::new(function);
        let object = |access: Value| origins.of(function[access].args[0]).only();
        let may_change_buffers = |value: Value| match function[value].op {
            Op::Fence => true,
            Op::Load(access) => !access.is_plain(),
            op if op.writes_memory() => object(value).is_none_or(|root| {
                let is_local = matches!(function[root].op, Op::Local(_));
                !is_local && objects.space(function, root) != Some(Space::Shared)
            }),
            _ => false,
        };
        // What runs before the loop ends may run in another thread, ahead of a barrier.
        let outermost = self
            .loops
            .around(self.each.header)
            .last()
            .unwrap_or(self.each);
        let mut earlier = function.insts_in(&function.layout[..outermost.range.end]);
        // So may anything, in a thread that bypasses the loop or leaves it early.
        let threads = objects.variant.threads();
        let together = Uniformity::of_threadgroup(function, self.loops, threads, EntitySet::new());
        let are_buffers_settled = !earlier.any(may_change_buffers)
            && together.schedule.waiting(self.each.header).is_empty();
        let mut known = FxHashMap::default();
        let is_candidate = |&load: &Value| {
            let inst = &function[load];
            matches!(inst.op, Op::Load(access) if access.is_plain())
                && inst.guard.is_some()
                && object(load).is_some_and(|root| {
                    objects.is_buffer(function, root)
                        && (are_buffers_settled
                            || objects.is_read_only_global_memory(function, root))
                })
                && inst
                    .operands()
                    .all(|it| self.is_predictable(function, it, MAX_DEPTH, &mut known))
        };
        insts().filter(is_candidate).collect()
    }

    fn is_invariant(&self, value: Value) -> bool {
        (self.definitions.of(value)).is_none_or(|block| !self.loops.contains(self.each, block))
    }

    /// Whether arithmetic alone gives a value for any iteration.
    fn is_predictable(
        &self,
        function: &Function,
        value: Value,
        depth: u32,
        known: &mut FxHashMap<Value, bool>,
    ) -> bool {
        if let Some(&answer) = known.get(&value) {
            return answer;
        }
        let answer = match self.arguments.get(&value) {
            _ if self.is_invariant(value) => true,
            _ if depth == 0 => false,
            Some(&[_, next]) => self.follows_from_params(function, next, 4),
            None => {
                let mut operands = function[value].operands();
                function[value].op.is_pure()
                    && operands.all(|it| self.is_predictable(function, it, depth - 1, known))
            }
        };
        *known.entry(value).or_insert(answer)
    }

    fn follows_from_params(&self, function: &Function, value: Value, depth: u32) -> bool {
        let mut operands = function[value].operands();
        self.is_invariant(value)
            || self.arguments.contains_key(&value)
            || depth > 0
                && function[value].op.is_pure()
                && operands.all(|it| self.follows_from_params(function, it, depth - 1))
    }

    fn pipeline(&self, function: &mut Function, loads: &[Value]) {
        let cfg = Cfg::new(function);
        let mut replacements = Replacements::default();
        let (mut in_preheader, mut passed) = (FxHashMap::default(), Vec::new());
        for &load in loads {
            let mut builder = Builder::new(function, self.each.preheader);
            let first = self.copy(&mut builder, load, Iteration::First, &mut in_preheader);
            let param = function.add_param(self.each.header, function[load].ty);
            replacements.insert(load, param);
            passed.push([first, load]);
        }
        // A load's registers are free again by the next barrier, so that is where it goes.
        let mut waiting = Vec::new();
        let mut copies = FxHashMap::default();
        for &block in &self.blocks {
            let is_always_run = cfg.dominates(block, self.each.latch);
            let insts = std::mem::take(&mut function[block].insts);
            let mut builder = Builder::new(function, block);
            let mut flush = |builder: &mut Builder, waiting: &mut Vec<Value>| {
                for load in waiting.drain(..) {
                    self.copy(builder, load, Iteration::Next, &mut copies);
                }
            };
            let has_barrier = insts
                .iter()
                .any(|&it| builder.function[it].op == Op::Barrier);
            for value in insts {
                let op = builder.function[value].op;
                if is_always_run && (op == Op::Barrier || op == Op::TileProduct && !has_barrier) {
                    flush(&mut builder, &mut waiting);
                }
                match loads.contains(&value) {
                    true => waiting.push(value),
                    false => _ = builder.keep(value),
                }
            }
            if block == self.each.latch {
                flush(&mut builder, &mut waiting);
            }
        }
        for [first, load] in passed {
            let next = copies[&(load, Iteration::Next)];
            for (block, argument) in [(self.each.preheader, first), (self.each.latch, next)] {
                function[block].terminator.edges_mut()[0]
                    .args
                    .push(argument);
            }
        }
        replacements.apply(function);
    }

    /// Computes a value for an iteration, at the builder's place.
    fn copy(
        &self,
        builder: &mut Builder,
        value: Value,
        iteration: Iteration,
        copies: &mut FxHashMap<(Value, Iteration), Value>,
    ) -> Value {
        if let Some(&copy) = copies.get(&(value, iteration)) {
            return copy;
        }
        let copy = match (self.arguments.get(&value), iteration) {
            _ if self.is_invariant(value) => value,
            (Some(&[first, _]), Iteration::First) => first,
            (Some(&[_, next]), Iteration::Next) => {
                self.copy(builder, next, Iteration::Current, copies)
            }
            (Some(_), Iteration::Current) => value,
            (None, _) => {
                let mut inst = builder.function[value].clone();
                (inst.operands_mut())
                    .for_each(|it| *it = self.copy(builder, *it, iteration, copies));
                let copy = builder.function.values.push(inst);
                builder.keep(copy)
            }
        };
        *copies.entry((value, iteration)).or_insert(copy)
    }
}
