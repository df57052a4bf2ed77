//! Chooses how many threads run in step.

use anymetal_ir::{Function, Op, SIMD_WIDTH, Type, Value};
use rustc_hash::FxHashSet;

use super::Target;
use crate::analysis::{Loop, Uniformity};
use crate::lower::Lowered;
use crate::{Facts, Variant};

/// Instructions times parts, above which compiling takes longer than more lanes are worth.
const CODE_BUDGET: u32 = 1600;
const MOST_PARTS: u32 = 16;

/// A threadgroup runs as `chunks` chunks, one after another. A chunk's lanes run in step, as
/// `parts` vectors of `width` lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub width: u32,
    pub parts: u32,
    pub chunks: u32,
}

impl Lanes {
    pub fn choose(lowered: &Lowered, facts: &Facts, variant: &Variant, target: &Target) -> Self {
        let threads = variant.threads();
        let least = if facts.sees_lanes { SIMD_WIDTH } else { 1 };
        let most = threads.next_power_of_two().max(least);
        let mut width = target.isa.vector_lanes().min(most);
        // A vector that stays within one row of the threadgroup has contiguous accesses.
        let row = 1 << variant.group[0].trailing_zeros();
        if variant.group[0] < threads && row >= 4 {
            width = width.min(row);
        }
        let wanted = match target.lanes {
            Some(lanes) => lanes.clamp(1, 1024).next_power_of_two(),
            None => {
                let evenly = (1 << threads.trailing_zeros()).max(SIMD_WIDTH);
                (width * best_parts(lowered, width, target)).min(evenly)
            }
        };
        let count = wanted.clamp(least, most);
        let width = width.min(count);
        Self {
            width,
            parts: count / width,
            chunks: threads.div_ceil(count),
        }
    }

    /// The lanes of one chunk.
    pub fn count(self) -> u32 {
        self.width * self.parts
    }
}

/// More parts hide latency and share uniform work, until registers or compile time run out.
fn best_parts(lowered: &Lowered, width: u32, target: &Target) -> u32 {
    let function = &lowered.function;
    let uniformity = Uniformity::new(function, &lowered.loops, width);
    let innermost = lowered
        .loops
        .iter()
        .filter(|each| each.is_innermost && !has_barrier(function, each.blocks(function)));
    let pressure = innermost
        .map(|each| live_vectors(function, &uniformity, each))
        .max();
    let for_speed = match pressure {
        Some(vectors) => (target.isa.vector_registers() * 7 / 8 / vectors.max(1)).min(8),
        None if has_barrier(function, &function.layout) => MOST_PARTS,
        None => 4,
    };
    let affordable = CODE_BUDGET / (function.insts().count() as u32).max(1);
    1 << for_speed.min(affordable).max(1).ilog2()
}

fn has_barrier(function: &Function, blocks: &[anymetal_ir::Block]) -> bool {
    let mut insts = blocks.iter().flat_map(|&block| &function[block].insts);
    insts.any(|&value| function[value].op == Op::Barrier)
}

/// How many vectors one part holds all through a loop.
fn live_vectors(function: &Function, uniformity: &Uniformity, each: &Loop) -> u32 {
    let blocks = each.blocks(function);
    let computed: FxHashSet<Value> = blocks
        .iter()
        .flat_map(|&block| &function[block].insts)
        .copied()
        .collect();
    let used = blocks.iter().flat_map(|&block| function.uses_in(block));
    let held: FxHashSet<Value> = used.filter(|value| !computed.contains(value)).collect();
    let is_vector = |&value: &Value| {
        uniformity.shape(value).exact_bits < 32 && function[value].ty != Type::BOOL
    };
    held.into_iter().filter(is_vector).count() as u32
}
