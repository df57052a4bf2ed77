//! Lays out threadgroup memory so that a warp's accesses fall into different banks.
//!
//! Memory has *rows* of 128 bytes, one word from each bank, and a row has eight *chunks*. A swizzle
//! permutes each row's chunks, by an exclusive or of their numbers with bits of the row's number.
//! Every access to the object goes through it, so any swizzle is right, and a probe picks the best.
//!
//! **Needs** the [`AccessPlan`]. **Leaves** the function as it is.

use std::collections::BTreeMap;

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{BinaryOp, CastOp, Function, Op, SIMD_WIDTH, Type, Unroll, Value};

use super::access_plan::AccessPlan;
use super::objects::DeviceObjects;
use super::tiles::Tiles;
use crate::analysis::{Address, Loop, Loops, Origins, PossibleBits, Probe, Sample};
use crate::pass_manager::Globals;

const ROW_BYTES: u32 = 128;
const CHUNK_BYTES: u32 = 16;
const BANKS: usize = 32;
/// The bits of an offset that number a chunk within its row.
const CHUNK_BITS: u32 = ROW_BYTES - CHUNK_BYTES;
/// How often a loop is taken to run.
const TRIP_COUNT: u64 = 8;

/// For each bit of a row's number, the bits of the offset that it flips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Swizzle([u32; 8]);

impl Swizzle {
    fn flips(self, offset: u32) -> u32 {
        let set =
            (self.0.iter().enumerate()).filter(|(bit, _)| (offset / ROW_BYTES) >> bit & 1 != 0);
        set.fold(0, |all, (_, flips)| all ^ flips)
    }

    fn write(self, out: &mut Writer, offset: &Operand) -> Operand {
        let mut by_distance: BTreeMap<u32, u32> = BTreeMap::new();
        for (source, flips) in (ROW_BYTES.ilog2()..).zip(self.0) {
            for bit in (0..ROW_BYTES.ilog2()).filter(|bit| flips >> bit & 1 != 0) {
                *by_distance.entry(source - bit).or_default() |= 1 << bit;
            }
        }
        (by_distance.into_iter()).fold(offset.clone(), |sum, (distance, mask)| {
            let moved = out.binary_with(BinaryOp::LShr, offset, distance.into());
            let flips = out.binary_with(BinaryOp::And, &moved, mask.into());
            out.binary(BinaryOp::Xor, &sum, &flips)
        })
    }
}

/// The bytes that each lane of a warp moves, and their offsets.
type Pattern = (u32, [u32; SIMD_WIDTH as usize]);

/// How many turns the banks take to serve a warp. Wide accesses go a row's worth at a time.
fn wavefronts((bytes, offsets): &Pattern, swizzle: Swizzle) -> u64 {
    let turns = |lanes: &[u32]| {
        let mut words: Vec<u32> = (lanes.iter())
            .map(|&offset| (offset ^ swizzle.flips(offset)) / 4)
            .collect();
        words.sort_unstable();
        words.dedup();
        let mut counts = [0; BANKS];
        (words.iter()).for_each(|&word| counts[word as usize % BANKS] += 1);
        counts.into_iter().max().unwrap_or(0)
    };
    let together = ROW_BYTES / bytes.max(&4);
    offsets.chunks(together as usize).map(turns).sum()
}

/// The swizzle with the fewest conflicts, if it saves more than its arithmetic costs.
fn best_swizzle(patterns: &BTreeMap<Pattern, u64>) -> Option<Swizzle> {
    let cost = |swizzle: Swizzle| -> u64 {
        let each = |(pattern, weight)| weight * wavefronts(pattern, swizzle);
        patterns.iter().map(each).sum()
    };
    let plain = cost(Swizzle::default());
    let least_saving = (plain / 4).max(patterns.values().sum::<u64>() / 2);
    let ideal = |((bytes, _), weight): (&Pattern, &u64)| weight * u64::from(bytes.div_ceil(4));
    if plain.saturating_sub(patterns.iter().map(ideal).sum()) < least_saving {
        return None;
    }
    let mut best = Swizzle::default();
    for bit in (0..best.0.len()).cycle().take(2 * best.0.len()) {
        let candidates = (0..ROW_BYTES).step_by(CHUNK_BYTES as usize).map(|flips| {
            let mut candidate = best;
            candidate.0[bit] = flips;
            candidate
        });
        best = candidates.min_by_key(|&each| (cost(each), each.0[bit].count_ones()))?;
    }
    (cost(best) + least_saving <= plain).then_some(best)
}

/// The swizzles of a kernel's objects, by their addresses.
pub(super) struct Swizzles {
    by_object: BTreeMap<Value, Swizzle>,
    threads: u32,
}

impl Swizzles {
    pub fn choose(
        function: &Function,
        loops: &Loops,
        objects: &DeviceObjects,
        plan: &AccessPlan,
        tiles: &Tiles,
    ) -> Self {
        let origins = Origins::new(function);
        let has_whole_rows = |&root: &Value| {
            let size = objects.threadgroup_size(function, root);
            size.is_some_and(|size| size.is_multiple_of(ROW_BYTES.into()))
        };
        let mut probe = Probe::new(function);
        let mut patterns: BTreeMap<Value, BTreeMap<Pattern, u64>> = BTreeMap::new();
        let mut unfit = origins.escaped.clone();
        for &block in &function.layout {
            let is_cold = |each: &Loop| function[each.header].unroll == Some(Unroll::Cold);
            let weight = match loops.around(block).any(is_cold) {
                true => 0,
                false => TRIP_COUNT.pow(loops.depth(block).min(6)),
            };
            let accesses =
                (function[block].insts.iter()).filter(|&&at| function[at].op.is_access());
            for &access in accesses {
                let pointer = function[access].args[0];
                let base = Address::of(function, pointer).base;
                let size = function.accessed_type(access).bytes() as u32;
                // A misaligned scalar could lie in two chunks.
                if !has_whole_rows(&base) || plan.widths.proved.of(pointer) < size {
                    unfit.extend(origins.of(pointer).roots.iter().copied());
                    continue;
                }
                let parts = plan
                    .by_first
                    .get(&access)
                    .into_iter()
                    .flat_map(|it| &it.parts);
                for part in parts {
                    let offsets: [u32; SIMD_WIDTH as usize] = std::array::from_fn(|lane| {
                        let thread = Sample::thread(tiles.thread_in_lane(lane as u32));
                        probe.address(part.members[0], thread) as u32
                    });
                    // Flipping the same bits of every offset changes no conflict.
                    let pattern = (
                        size * part.members.len() as u32,
                        offsets.map(|it| it ^ offsets[0]),
                    );
                    *patterns
                        .entry(base)
                        .or_default()
                        .entry(pattern)
                        .or_default() += weight;
                }
            }
        }
        let fit = patterns.iter().filter(|(root, _)| !unfit.contains(root));
        Self {
            by_object: fit
                .filter_map(|(&root, patterns)| Some((root, best_swizzle(patterns)?)))
                .collect(),
            threads: objects.variant.threads(),
        }
    }

    /// One line for each swizzled object, such as `tile: rows flip [16, 32, 64, 0, 0, 0, 0, 0]`.
    pub fn describe(&self, function: &Function, globals: &Globals) -> String {
        let line = |(&root, swizzle): (&Value, &Swizzle)| match function[root].op {
            Op::Global(global) => format!("{}: rows flip {:?}\n", globals[global].name, swizzle.0),
            _ => String::new(),
        };
        let count = format!("objects swizzled: {}\n", self.by_object.len());
        [count]
            .into_iter()
            .chain(self.by_object.iter().map(line))
            .collect()
    }

    /// Writes where the bytes at a pointer really are.
    pub fn place(
        &self,
        out: &mut Writer,
        function: &Function,
        pointer: Value,
        operands: &Operands,
    ) -> Operand {
        let address = Address::of(function, pointer);
        if !self.by_object.contains_key(&address.base) {
            return operands[pointer].clone();
        }
        let nothing = (Operand::constant(Type::I32, 1, 0u8), 0);
        self.place_after(out, function, &address, nothing, operands)
    }

    /// The same for the bytes that lie `further` on, a distance that has at most `further_bits`.
    pub fn place_after(
        &self,
        out: &mut Writer,
        function: &Function,
        &Address { base, ref offset }: &Address,
        (further, further_bits): (Operand, u32),
        operands: &Operands,
    ) -> Operand {
        let swizzle = self.by_object.get(&base).copied().unwrap_or_default();
        // The bits of the constant that cause no carry are swizzled apart, so that accesses share
        // the rest of their addresses and hold these as immediates.
        let constant = offset.constant as u32;
        let bits = PossibleBits::new(function, self.threads).of_sum(offset, further_bits);
        let apart = if constant & bits == 0 { constant } else { 0 };
        let mut sum = out.binary_with(BinaryOp::Add, &further, (constant - apart).into());
        for term in &offset.terms {
            let low = out.resize(term.extension(), &operands[term.value], Type::I32);
            let scaled = out.binary_with(BinaryOp::Mul, &low, (term.factor as u32).into());
            sum = out.binary(BinaryOp::Add, &sum, &scaled);
        }
        let moved = swizzle.write(out, &sum);
        let flips = (apart ^ swizzle.flips(apart)) & CHUNK_BITS;
        let moved = out.binary_with(BinaryOp::Xor, &moved, flips.into());
        let moved = out.cast(CastOp::ZeroExtend, &moved, Type::I64);
        let shared = out.offset(&operands[base], &moved);
        out.offset_by(&shared, (apart & !CHUNK_BITS).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_chunks_loses_its_conflicts() {
        let column: Pattern = (16, std::array::from_fn(|lane| 256 * lane as u32));
        assert_eq!(wavefronts(&column, Swizzle::default()), 32);
        let swizzle = best_swizzle(&[(column, 1)].into()).unwrap();
        assert_eq!(wavefronts(&column, swizzle), 4);
    }
}
