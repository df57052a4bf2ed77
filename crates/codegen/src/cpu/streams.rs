//! Keeps memory busy: fetches what later threadgroups will use, and writes huge outputs past the
//! caches.
//!
//! A threadgroup touches a short piece of each of several rows, which the processor's own
//! prefetcher cannot follow. The next threadgroups along x touch the same places, moved by a step,
//! and so do the next iterations of a loop.

use std::collections::BTreeSet;

use anymetal_ir::llvm::Operand;
use anymetal_ir::{
    BinaryOp, Block, CastOp, EntitySet, Global, IntPredicate, Op, Query, Storage, Type, Unroll,
    Value,
};
use rustc_hash::FxHashMap;

use super::Isa;
use super::emitter::Emitter;
use super::masks::Mask;
use super::moment::Moment;
use crate::analysis::{Loop, Sample, accessed_object};

const LINE: i64 = 64;
/// How many lines to have on their way.
const LINES_AHEAD: u32 = 64;
/// With more lines for each threadgroup, fetching the next one's would evict this one's.
const MAX_LINES: usize = 512;
/// An output of this size would not stay in the caches for its reader anyway.
const STREAMING_BYTES: u64 = 32 << 20;

/// The addresses of one access of one part that are worth fetching ahead.
struct Prefetch {
    /// The distance to the same access of a later threadgroup, or of a loop's later iteration.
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
        if self.plan.lanes.width == 1 {
            return;
        }
        self.plan_prefetches(None);
        for each in self.lowered.loops.iter() {
            if self.function[each.header].unroll != Some(Unroll::Cold) && !self.plan.is_large {
                self.plan_prefetches(Some(each));
            }
        }
    }

    /// Plans for the accesses that lie directly in a loop, or else outside all loops.
    fn plan_prefetches(&mut self, around: Option<&Loop>) {
        let (function, lanes, loops) = (self.function, self.plan.lanes, &self.lowered.loops);
        let header = around.map(|each| each.header);
        let is_own = |&&block: &&Block| loops.innermost(block).map(|each| each.header) == header;
        let blocks: Vec<Block> = function.layout.iter().filter(is_own).copied().collect();
        let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
        for access in function.insts_in(&blocks) {
            let Some(stride) = self.streamed_stride(access) else {
                continue;
            };
            for part in self.parts() {
                let sample = Sample::thread(part * lanes.width);
                let first = self.probe.address(access, sample);
                // What neighbouring threadgroups share is in the caches already.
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
        let chunks = if around.is_none() || function.has_barrier_in(&blocks) {
            lanes.chunks
        } else {
            1
        };
        let lines = seen.len() * chunks as usize;
        if !(1..=MAX_LINES).contains(&lines) {
            return;
        }
        let ahead = if around.is_none() {
            LINES_AHEAD
        } else {
            LINES_AHEAD / 2
        };
        let steps = ahead.div_ceil(lines as u32);
        let mut moments = Moment::consecutive(self, around);
        for (access, part, lines) in found {
            let pointer = function[access].args[0];
            if let [Some(here), Some(next)] = moments.each_mut().map(|at| at.value(self, pointer)) {
                let [here, next] =
                    [here, next].map(|pointer| self.out.cast(CastOp::Bitcast, &pointer, Type::I64));
                let step = self.out.binary(BinaryOp::Sub, &next, &here);
                let step = self.out.binary_with(BinaryOp::Mul, &step, steps.into());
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
        let Op::Global(global) = accessed_object(self.function, access) else {
            return None;
        };
        let Storage::Binding(position) = self.lowered.globals[global].storage else {
            return None;
        };
        (!self.prepared.is_threadgroup(global)).then_some((global, position))
    }

    /// Fetches what a later threadgroup or iteration will use in this access, given lane 0's address.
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
            if !accessed_object(function, access).is_constant() {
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
