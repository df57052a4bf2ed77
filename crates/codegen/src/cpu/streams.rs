//! Keeps memory busy: fetches what later threadgroups will use, and writes huge outputs past the
//! caches.
//!
//! A threadgroup touches a short piece of each of several rows, which the processor's own
//! prefetcher cannot follow. The next threadgroups along x touch the same places, moved by a step.

use std::collections::BTreeSet;

use anymetal_ir::llvm::Operand;
use anymetal_ir::{
    Axis, BinaryOp, CastOp, EntitySet, Global, IntPredicate, Op, Query, Storage, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Isa;
use super::emitter::{Emitter, Mask};
use super::plan::Place;
use crate::analysis::{Address, Sample};

const LINE: i64 = 64;
/// How many lines to have on their way.
const LINES_AHEAD: u32 = 64;
/// With more lines for each threadgroup, fetching the next one's would evict this one's.
const MOST_LINES: usize = 512;
/// An output of this size would not stay in the caches for its reader anyway.
const STREAMING_BYTES: u64 = 32 << 20;

/// The addresses of one access of one part that are worth fetching ahead.
pub struct Prefetch {
    /// The distance to the same access of a later threadgroup.
    step: Operand,
    /// Distances from lane 0's address.
    lines: Vec<i64>,
}

#[derive(Default)]
pub struct Streams {
    prefetches: FxHashMap<(Value, u32), Prefetch>,
    /// For each buffer that is only written, whether it is huge.
    outputs: FxHashMap<Global, Operand>,
}

impl Emitter<'_> {
    /// Decides on the streams, and computes what they need in the prologue.
    pub fn plan_streams(&mut self) {
        self.plan_outputs();
        let (function, lanes) = (self.function, self.plan.lanes);
        let straight = function
            .layout
            .iter()
            .filter(|&&block| self.lowered.loops.innermost(block).is_none());
        let accesses = straight.flat_map(|&block| &function[block].insts);
        let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
        for &access in accesses.filter(|_| lanes.width > 1) {
            let Some(stride) = self.streamed_stride(access) else {
                continue;
            };
            for part in self.parts() {
                let sample = Sample {
                    seed: 0,
                    thread: part * lanes.width,
                    group: 1,
                };
                let first = self.probe.address(access, sample);
                if first == self.probe.address(access, Sample { group: 2, ..sample }) {
                    continue;
                }
                let lines: Vec<i64> = (0..stride * i64::from(lanes.width))
                    .step_by(LINE as usize)
                    .filter(|distance| seen.insert(first.wrapping_add(distance + LINE / 2) / LINE))
                    .collect();
                found.extend((!lines.is_empty()).then_some((access, part, lines)));
            }
        }
        let lines = seen.len() * lanes.chunks as usize;
        if !(1..=MOST_LINES).contains(&lines) {
            return;
        }
        let groups = LINES_AHEAD.div_ceil(lines as u32);
        let mut known = [FxHashMap::default(), FxHashMap::default()];
        for (access, part, lines) in found {
            let pointer = function[access].args[0];
            let [here, next] =
                [0, 1].map(|index| self.in_group(pointer, 1 + index as u32, &mut known[index]));
            if let (Some(here), Some(next)) = (here, next) {
                let [here, next] =
                    [here, next].map(|pointer| self.out.cast(CastOp::Bitcast, &pointer, Type::I64));
                let step = self.out.binary(BinaryOp::Sub, &next, &here);
                let step = self.out.binary_with(BinaryOp::Mul, &step, groups.into());
                self.streams
                    .prefetches
                    .insert((access, part), Prefetch { step, lines });
            }
        }
    }

    /// The stride of an access whose lanes cover consecutive lines of a buffer.
    fn streamed_stride(&self, access: Value) -> Option<i64> {
        let is_ordinary = matches!(self.function[access].op, Op::Load(_) | Op::Store(_));
        let stride = is_ordinary.then(|| self.buffer_of(access).and(self.stride(access)));
        stride
            .flatten()
            .filter(|stride| (1..=LINE).contains(stride))
    }

    fn buffer_of(&self, access: Value) -> Option<(Global, u32)> {
        let Op::Global(global) = self.base_of(access) else {
            return None;
        };
        let Storage::Binding(position) = self.lowered.globals[global].storage else {
            return None;
        };
        (!self.prepared.is_threadgroup(global)).then_some((global, position))
    }

    /// A value for the first thread of a threadgroup in the first row, if the prologue can tell.
    fn in_group(
        &mut self,
        value: Value,
        group: u32,
        known: &mut FxHashMap<Value, Option<Operand>>,
    ) -> Option<Operand> {
        let inst = &self.function[value];
        if let Some(operand) = known.get(&value) {
            return operand.clone();
        }
        let operand = match inst.op {
            _ if self.plan.place(value) == Place::Prologue => Some(self.scalar(value, 0)),
            Op::Query(Query::GroupId(Axis::X)) => Some(Operand::constant(Type::I32, 1, group)),
            Op::Query(_) => Some(Operand::constant(inst.ty, 1, 0u8)),
            op if op.is_pure() && !inst.ty.is_float() => {
                let args = inst
                    .args
                    .iter()
                    .map(|&arg| self.in_group(arg, group, known));
                let args: Option<Vec<Operand>> = args.collect();
                args.map(|args| self.operation(inst, &args.iter().collect::<Vec<_>>()))
            }
            _ => None,
        };
        known.insert(value, operand.clone());
        operand
    }

    /// Fetches what a later threadgroup will use in this access, given lane 0's address.
    pub fn prefetch(&mut self, access: Value, part: u32, first: &Operand) {
        let Some(Prefetch { step, lines }) = self.streams.prefetches.get(&(access, part)) else {
            return;
        };
        let ahead = self.out.offset(first, step);
        for &distance in lines {
            let line = self.out.offset_by(&ahead, distance as u64);
            self.out.line(format_args!(
                "call void @llvm.prefetch({line}, i32 0, i32 3, i32 1)"
            ));
        }
    }

    fn plan_outputs(&mut self) {
        let function = self.function;
        let (mut read, mut written) = (EntitySet::new(), Vec::new());
        for access in function
            .insts()
            .filter(|&value| function[value].op.is_access())
        {
            let base = Address::of(function, function[access].args[0]).base;
            if !function[base].op.is_constant() {
                return;
            }
            match (function[access].op, self.buffer_of(access)) {
                (Op::Store(manner), Some(buffer)) if manner.is_plain() => written.push(buffer),
                (_, buffer) => read.extend(buffer.map(|buffer| buffer.0)),
            }
        }
        let is_possible = self.isa != Isa::Neon && !self.variant.overlapping;
        for (global, position) in written {
            if is_possible && !read.contains(global) && !self.streams.outputs.contains_key(&global)
            {
                let size = self.query(Query::BindingSize(position), 0);
                let is_huge =
                    self.out
                        .compare(IntPredicate::Uge, &size, &size.like(STREAMING_BYTES));
                self.streams.outputs.insert(global, is_huge);
            }
        }
    }

    /// Stores vectors end to end: past the caches if the buffer is a huge output, all the lanes
    /// take part and whole lines are written; else by `ordinarily`.
    pub fn store_rows(
        &mut self,
        access: Value,
        rows: &[Operand],
        first: &Operand,
        mask: &Mask,
        ordinarily: impl FnOnce(&mut Self),
    ) {
        let bytes = rows[0].ty.bytes() * u64::from(self.width);
        let row_of_group =
            rows[0].ty.bytes() * u64::from(self.variant.group[0]) * rows.len() as u64;
        let is_huge = self
            .buffer_of(access)
            .and_then(|(global, _)| self.streams.outputs.get(&global));
        let Some(is_huge) = is_huge
            .filter(|_| bytes >= 32 && row_of_group >= LINE as u64)
            .cloned()
        else {
            return ordinarily(self);
        };
        let address = self.out.cast(CastOp::Bitcast, first, Type::I64);
        let misalignment = self.out.binary_with(BinaryOp::And, &address, bytes - 1);
        let is_aligned = self
            .out
            .compare(IntPredicate::Eq, &misalignment, &address.like(0u8));
        let mut streams = self.out.binary(BinaryOp::And, &is_huge, &is_aligned);
        if let Some(mask) = mask {
            let is_whole = self.all(mask);
            streams = self.out.binary(BinaryOp::And, &streams, &is_whole);
        }
        let stays = self.out.binary_with(BinaryOp::Xor, &streams, 1);
        self.either(&stays, ordinarily, |emitter| {
            for (row, index) in rows.iter().zip(0..) {
                let pointer = emitter.out.offset_by(first, index * bytes);
                emitter.out.line(format_args!(
                    "store {row}, {pointer}, align {bytes}, !nontemporal !{{i32 1}}"
                ));
            }
        });
    }

    /// Makes stores that went past the caches visible before later ones.
    pub fn drain_streams(&mut self) {
        if !self.streams.outputs.is_empty() {
            self.out.line("call void @llvm.x86.sse.sfence()");
        }
    }
}
