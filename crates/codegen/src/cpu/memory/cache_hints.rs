//! Emits the prefetches and non-temporal stores that the plan's streams call for.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, Global, IntPredicate, Query, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbolic::SymbolicEvaluator;
use crate::analysis::Incoming;
use crate::cpu::builder::{Builder, Mask};
use crate::cpu::launch;
use crate::cpu::plan::{CACHE_LINE, Coalesced, Kernel, PrefetchedLines};
use crate::cpu::values::Values;

/// An output of this size would not stay in the caches for its reader anyway.
const MIN_NON_TEMPORAL_BYTES: u64 = 32 << 20;

/// What the prologue has computed for prefetches and non-temporal stores.
pub struct CacheHints<'a> {
    kernel: Kernel<'a>,
    /// For an access and a part: how many bytes ahead to prefetch, and which lines from there.
    prefetches: FxHashMap<(Value, u32), (Operand, &'a PrefetchedLines)>,
    /// For each buffer that may get non-temporal stores, whether it is large enough.
    is_huge: FxHashMap<Global, Operand>,
}

impl<'a> CacheHints<'a> {
    /// Writes its part of the prologue.
    pub fn new(out: &mut Builder, values: &mut Values<'a>) -> Self {
        let plan = values.plan();
        let mut is_huge = FxHashMap::default();
        for &(global, position) in plan.streams().non_temporal_buffers() {
            let size = launch::query(out, Query::BindingSize(position), 0);
            let threshold = size.like(MIN_NON_TEMPORAL_BYTES);
            is_huge.insert(global, out.compare(IntPredicate::Uge, &size, &threshold));
        }

        let incoming = Incoming::new(plan.function());
        let mut prefetches = FxHashMap::default();
        for scope in plan.streams().prefetch_scopes() {
            let mut evaluators =
                SymbolicEvaluator::consecutive(out, values, &incoming, scope.around);
            for prefetch in &scope.prefetches {
                let pointer = plan.function()[prefetch.access].args[0];
                let addresses = (evaluators.each_mut())
                    .map(|evaluator| evaluator.evaluate(out, values, pointer));
                let [Some(first), Some(second)] = addresses else {
                    continue;
                };
                let [first, second] =
                    [first, second].map(|address| out.cast(CastOp::Bitcast, &address, Type::I64));
                let step = out.binary(BinaryOp::Sub, &second, &first);
                let ahead = out.binary_with(BinaryOp::Mul, &step, scope.distance.into());
                prefetches.insert((prefetch.access, prefetch.part), (ahead, &prefetch.lines));
            }
        }
        Self {
            kernel: plan.kernel(),
            prefetches,
            is_huge,
        }
    }

    /// Prefetches what an access will touch in a later threadgroup or iteration, given lane 0's
    /// address in this one.
    pub fn prefetch(&self, out: &mut Builder, access: Value, part: u32, first: &Operand) {
        let Some((ahead, PrefetchedLines::At(lines))) = self.prefetches.get(&(access, part)) else {
            return;
        };
        let ahead = out.offset(first, ahead);
        for &distance in lines {
            let line = out.offset_by(&ahead, distance as u64);
            prefetch_line(out, &line);
        }
    }

    /// The same for a coalesced access, given the address of each of its segments.
    pub fn prefetch_segments(
        &self,
        out: &mut Builder,
        (access, part): (Value, u32),
        form: &Coalesced,
        starts: &[Operand],
    ) {
        let Some((ahead, PrefetchedLines::Segments)) = self.prefetches.get(&(access, part)) else {
            return;
        };
        let mut seen = FxHashSet::default();
        for (segment, start) in form.footprints[part as usize].segments.iter().zip(starts) {
            let line = segment.start * form.words.ty.bytes() as i64 / CACHE_LINE;
            if seen.insert((segment.leader, line)) {
                let line = out.offset(start, ahead);
                prefetch_line(out, &line);
            }
        }
    }

    /// Stores vectors end to end. The stores are non-temporal if the buffer is a huge output, the
    /// address is aligned and every lane takes part; otherwise `cached` emits them.
    pub fn store(
        &self,
        out: &mut Builder,
        access: Value,
        vectors: &[Operand],
        first: &Operand,
        mask: &Mask,
        cached: impl FnOnce(&mut Builder),
    ) {
        let element_bytes = vectors[0].ty.bytes();
        let bytes = element_bytes * u64::from(out.width());
        // A non-temporal store pays only if one row of the threadgroup fills a cache line.
        let threads_in_row = u64::from(self.kernel.variant().group[0]);
        let row_bytes = element_bytes * threads_in_row * vectors.len() as u64;
        let fills_lines = bytes >= 32 && row_bytes >= CACHE_LINE as u64;
        let buffer = self.kernel.buffer_of(access).filter(|_| fills_lines);
        let Some(is_huge) = buffer.and_then(|(global, _)| self.is_huge.get(&global)) else {
            return cached(out);
        };
        let address = out.cast(CastOp::Bitcast, first, Type::I64);
        let misalignment = out.binary_with(BinaryOp::And, &address, bytes - 1);
        let is_aligned = out.compare(IntPredicate::Eq, &misalignment, &address.like(0u8));
        let mut is_non_temporal = out.binary(BinaryOp::And, is_huge, &is_aligned);
        if let Some(mask) = mask {
            let is_full = out.all(mask);
            is_non_temporal = out.binary(BinaryOp::And, &is_non_temporal, &is_full);
        }
        let is_cached = out.binary_with(BinaryOp::Xor, &is_non_temporal, 1);
        out.if_else_void(&is_cached, cached, |out| {
            for (vector, index) in vectors.iter().zip(0..) {
                let pointer = out.offset_by(first, index * bytes);
                out.line(format_args!(
                    "store {vector}, {pointer}, align {bytes}, !nontemporal !{{i32 1}}"
                ));
            }
        });
    }

    /// Orders non-temporal stores before later ones, which x86 does not do by itself.
    pub fn fence(&self, out: &mut Builder) {
        if !self.is_huge.is_empty() {
            out.line("call void @llvm.x86.sse.sfence()");
        }
    }
}

fn prefetch_line(out: &mut Builder, address: &Operand) {
    out.line(format_args!(
        "call void @llvm.prefetch({address}, i32 0, i32 3, i32 1)"
    ));
}
