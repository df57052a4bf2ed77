//! Chooses what to prefetch, and which buffers may be written with non-temporal stores.
//!
//! A threadgroup touches a short piece of each of several rows, which the hardware prefetcher
//! cannot follow. The next threadgroups along x touch the same places, moved by a constant step,
//! and so do the next iterations of a loop.

use std::collections::BTreeSet;

use anymetal_ir::{Block, EntitySet, Global, Op, Value};

use super::kernel::Kernel;
use super::values::ValuePlan;
use crate::analysis::{Loop, Probe, Sample, accessed_object};
use crate::cpu::target::Isa;

/// The bytes of a cache line.
pub const CACHE_LINE: i64 = 64;
/// How many prefetched lines to have in flight.
const LINES_IN_FLIGHT: u32 = 64;
/// With more lines for each threadgroup, prefetching the next one's would evict this one's.
const MAX_LINES: usize = 512;

/// The cache lines that one part prefetches at one access.
pub struct Prefetch {
    pub access: Value,
    pub part: u32,
    pub lines: PrefetchedLines,
}

pub enum PrefetchedLines {
    /// Those at these distances in bytes from lane 0's address.
    At(Vec<i64>),
    /// Those of the segments that the access is coalesced into.
    Segments,
}

/// The prefetches for later iterations of one loop, or else for later threadgroups.
///
/// A prefetch is dropped if its step turns out to depend on data that the prologue lacks.
pub struct PrefetchScope<'a> {
    pub around: Option<&'a Loop>,
    /// How many iterations or threadgroups ahead they reach.
    pub distance: u32,
    pub prefetches: Vec<Prefetch>,
}

/// The kernel's streams through memory.
pub struct Streams<'a> {
    scopes: Vec<PrefetchScope<'a>>,
    write_only: Vec<(Global, u32)>,
}

impl<'a> Streams<'a> {
    pub(super) fn new(
        kernel: Kernel<'a>,
        values: &ValuePlan,
        probe: &mut Probe,
        isa: Isa,
        optimizes_for_size: bool,
    ) -> Self {
        let hot_loops = || (kernel.loops().iter()).filter(|each| !kernel.is_cold(each.header));
        let small_loops = hot_loops().filter(|_| !optimizes_for_size);
        // With one lane, a thread walks along its own row, which the hardware does follow.
        let scopes = ([None].into_iter().chain(small_loops.map(Some)))
            .filter(|_| values.lanes().width > 1)
            .filter_map(|around| prefetch_scope(kernel, values, probe, around))
            .chain(hot_loops().filter_map(|each| tile_scope(kernel, values, each)))
            .collect();
        let may_bypass_caches = isa != Isa::Neon && !kernel.variant().overlapping;
        let write_only = if may_bypass_caches {
            write_only_buffers(kernel)
        } else {
            Vec::new()
        };
        Self { scopes, write_only }
    }

    pub fn prefetch_scopes(&self) -> &[PrefetchScope<'a>] {
        &self.scopes
    }

    /// The buffers that get non-temporal stores if they turn out to be huge, with their positions
    /// among the bindings.
    pub fn non_temporal_buffers(&self) -> &[(Global, u32)] {
        &self.write_only
    }
}

/// Plans for the accesses that lie directly in a loop, or else outside all loops.
fn prefetch_scope<'a>(
    kernel: Kernel<'a>,
    values: &ValuePlan,
    probe: &mut Probe,
    around: Option<&'a Loop>,
) -> Option<PrefetchScope<'a>> {
    let (function, lanes, loops) = (kernel.function(), values.lanes(), kernel.loops());
    let header = around.map(|each| each.header);
    let is_own = |&&block: &&Block| loops.innermost(block).map(|each| each.header) == header;
    let blocks: Vec<Block> = function.layout.iter().filter(is_own).copied().collect();
    let (mut seen, mut prefetches) = (BTreeSet::new(), Vec::new());
    for access in function.insts_in(&blocks) {
        let Some(stride) = streamed_stride(kernel, values, access) else {
            continue;
        };
        for part in values.parts() {
            let sample = Sample::thread(part * lanes.width);
            let first = probe.address(access, sample);
            // What neighbouring threadgroups share is in the caches already.
            if first == probe.address(access, Sample { group: 2, ..sample }) {
                continue;
            }
            let line_at =
                |distance: i64| first.wrapping_add(distance + CACHE_LINE / 2) / CACHE_LINE;
            let lines: Vec<i64> = (0..stride * i64::from(lanes.width))
                .step_by(CACHE_LINE as usize)
                .filter(|&distance| seen.insert(line_at(distance)))
                .collect();
            if !lines.is_empty() {
                prefetches.push(Prefetch {
                    access,
                    part,
                    lines: PrefetchedLines::At(lines),
                });
            }
        }
    }
    // Without a barrier, one chunk runs all the iterations of a loop before the next chunk starts.
    let every_chunk_runs = around.is_none() || function.has_barrier_in(&blocks);
    let lines = seen.len()
        * if every_chunk_runs {
            lanes.chunks as usize
        } else {
            1
        };
    let in_flight = LINES_IN_FLIGHT / if around.is_some() { 2 } else { 1 };
    (1..=MAX_LINES).contains(&lines).then(|| PrefetchScope {
        around,
        distance: in_flight.div_ceil(lines as u32),
        prefetches,
    })
}

/// Plans for a loop that stages tiles between barriers. Their rows are too many for the hardware to
/// follow.
fn tile_scope<'a>(
    kernel: Kernel<'a>,
    values: &ValuePlan,
    around: &'a Loop,
) -> Option<PrefetchScope<'a>> {
    let (function, loops) = (kernel.function(), kernel.loops());
    let blocks = around.own_blocks(function, loops);
    let is_tile = |&access: &Value| {
        matches!(function[access].op, Op::Load(_))
            && kernel.buffer_of(access).is_some()
            && kernel.cluster_at(access).is_some()
            && values.likely_stride(access).is_none()
    };
    let in_parts = |access| {
        values.parts().map(move |part| Prefetch {
            access,
            part,
            lines: PrefetchedLines::Segments,
        })
    };
    let prefetches = Vec::from_iter(
        function
            .insts_in(&blocks)
            .filter(is_tile)
            .flat_map(in_parts),
    );
    (function.has_barrier_in(&blocks) && !prefetches.is_empty()).then_some(PrefetchScope {
        around: Some(around),
        distance: 1,
        prefetches,
    })
}

/// The stride of an access whose lanes cover consecutive cache lines of a buffer.
fn streamed_stride(kernel: Kernel, values: &ValuePlan, access: Value) -> Option<i64> {
    if !matches!(kernel.function()[access].op, Op::Load(_) | Op::Store(_)) {
        return None;
    }
    kernel.buffer_of(access)?;
    (values.likely_stride(access)).filter(|stride| (1..=CACHE_LINE).contains(stride))
}

/// The buffers that plain stores write and nothing else touches. A pointer of unknown origin might
/// read any of them.
fn write_only_buffers(kernel: Kernel) -> Vec<(Global, u32)> {
    let function = kernel.function();
    let (mut read, mut written) = (EntitySet::new(), Vec::new());
    for access in function
        .insts()
        .filter(|&value| function[value].op.is_access())
    {
        if !accessed_object(function, access).is_constant() {
            return Vec::new();
        }
        match (function[access].op, kernel.buffer_of(access)) {
            (Op::Store(flags), Some(buffer)) if flags.is_plain() => {
                if !written.contains(&buffer) {
                    written.push(buffer);
                }
            }
            (_, buffer) => read.extend(buffer.map(|buffer| buffer.0)),
        }
    }
    written.retain(|&(global, _)| !read.contains(global));
    written
}
