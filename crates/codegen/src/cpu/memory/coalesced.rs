//! Accesses that are neither contiguous nor random, as one move for each segment and shuffles.
//!
//! A lane may read its own record, or lanes may share the rows of a tile. The plan guesses the
//! segments, the code tests the guess, and gathers and scatters remain for when the test fails.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, BinaryOp, CastOp, IntPredicate, Type, Value};

use super::cache_hints::CacheHints;
use super::groups::GroupOperands;
use crate::cpu::builder::{Addresses, Builder, LaneSource, Temporary, UNALIGNED};
use crate::cpu::plan::{Coalesced, Footprint, Segment, Words};
use crate::cpu::values::Values;

pub fn emit(
    out: &mut Builder,
    values: &mut Values,
    hints: &CacheHints,
    members: &[Value],
    form: &Coalesced,
    part: u32,
) -> Vec<Operand> {
    let (words, footprint) = (&form.words, &form.footprints[part as usize]);
    let operands = GroupOperands::new(out, values, members, part);
    let (addresses, segments) = (operands.leader_addresses(), &footprint.segments);
    let holds = test_anchors(out, addresses, footprint, words.ty);
    operands.emit(out, &holds, |out| {
        let first = out.lane(&addresses.offsets, 0);
        let first = out.offset(&addresses.base, &first);
        hints.prefetch(out, members[0], part, &first);
        let starts = segment_addresses(out, addresses, segments, words.ty);
        if operands.stored().is_empty() {
            return load_segments(out, &starts, segments, words);
        }
        store_segments(out, &starts, segments, words, operands.stored());
        Vec::new()
    })
}

/// Tests that the lanes are where the footprint has them, unless it relates no two of them.
fn test_anchors(
    out: &mut Builder,
    addresses: &Addresses,
    footprint: &Footprint,
    word: Type,
) -> Option<Operand> {
    let anchors = || footprint.anchors.iter();
    if anchors().zip(0..).all(|(anchor, lane)| anchor.0 == lane) {
        return None;
    }
    let offsets = &addresses.offsets;
    let leaders = out.shuffle(offsets, offsets, anchors().map(|anchor| anchor.0));
    let distances = anchors().map(|anchor| (anchor.1 as u64).wrapping_mul(word.bytes()));
    let expected = out.binary(
        BinaryOp::Add,
        &leaders,
        &Operand::constants(offsets.ty, distances),
    );
    let agrees = out.compare(IntPredicate::Eq, offsets, &expected);
    Some(out.all(&agrees))
}

/// The address of each segment.
fn segment_addresses(
    out: &mut Builder,
    addresses: &Addresses,
    segments: &[Segment],
    word: Type,
) -> Vec<Operand> {
    let offsets = &addresses.offsets;
    let by_leader = || segments.chunk_by(|a, b| a.leader == b.leader);
    // Extracting many lanes is slower than spilling the vector and loading them. The loads are
    // volatile, or LLVM would turn them back into extractions.
    let spilled = (by_leader().count() > 2).then(|| {
        let (slot, access) = out.temporary(Temporary::Vector(0));
        out.store(&slot, offsets, access);
        slot
    });
    let mut starts = Vec::new();
    for related in by_leader() {
        let leader = related[0].leader;
        let offset = match &spilled {
            Some(slot) => {
                let pointer = out.offset_by(slot, u64::from(leader) * offsets.ty.bytes());
                out.load(
                    offsets.ty,
                    1,
                    &pointer,
                    Access {
                        volatile: true,
                        ..UNALIGNED
                    },
                )
            }
            None => out.lane(offsets, leader),
        };
        let address = out.offset(&addresses.base, &offset);
        for segment in related {
            starts.push(out.offset_by(&address, (segment.start as u64).wrapping_mul(word.bytes())));
        }
    }
    starts
}

fn load_segments(
    out: &mut Builder,
    starts: &[Operand],
    segments: &[Segment],
    words: &Words,
) -> Vec<Operand> {
    let mut wanted: Vec<Vec<LaneSource>> =
        vec![vec![None; out.width() as usize]; words.positions.len()];
    let mut rows = Vec::new();
    for (row, (start, segment)) in starts.iter().zip(segments).enumerate() {
        for (users, position) in segment.users.iter().zip(0..) {
            for &(lane, word) in users {
                wanted[word][lane as usize] = Some((row, position));
            }
        }
        let loaded = out.load(words.ty, segment.users.len() as u32, start, UNALIGNED);
        rows.push(out.widen(&loaded));
    }
    let by_word = out.shuffle_many(&rows, &wanted);
    let assemble = |&(word, bit): &(usize, u64)| {
        let low = out.binary_with(BinaryOp::LShr, &by_word[word], bit);
        let low = out.resize(CastOp::ZeroExtend, &low, words.member);
        (1..words.member.bytes() / words.ty.bytes()).fold(low, |sum, next| {
            let high = out.cast(
                CastOp::ZeroExtend,
                &by_word[word + next as usize],
                words.member,
            );
            let high = out.binary_with(BinaryOp::Shl, &high, next * words.ty.bytes() * 8);
            out.binary(BinaryOp::Or, &sum, &high)
        })
    };
    words.places.iter().map(assemble).collect()
}

fn store_segments(
    out: &mut Builder,
    starts: &[Operand],
    segments: &[Segment],
    words: &Words,
    stored: &[Operand],
) {
    let mut by_word = vec![Operand::constant(words.ty, out.width(), 0u8); words.positions.len()];
    for (&(word, bit), value) in words.places.iter().zip(stored) {
        for next in 0..words.member.bytes().div_ceil(words.ty.bytes()) {
            let piece = out.binary_with(BinaryOp::LShr, value, next * words.ty.bytes() * 8);
            let piece = out.resize(CastOp::ZeroExtend, &piece, words.ty);
            let piece = out.binary_with(BinaryOp::Shl, &piece, bit);
            let sum = &mut by_word[word + next as usize];
            *sum = out.binary(BinaryOp::Or, sum, &piece);
        }
    }
    let lowest = |users: &Vec<(u32, usize)>| users.first().map(|&(lane, word)| (word, lane));
    let wanted: Vec<Vec<LaneSource>> = (segments.iter())
        .map(|segment| segment.users.iter().map(lowest).collect())
        .collect();
    for ((row, start), elements) in out
        .shuffle_many(&by_word, &wanted)
        .iter()
        .zip(starts)
        .zip(&wanted)
    {
        let row = out.shuffle(row, row, 0..elements.len() as u32);
        if elements.contains(&None) {
            let mask = Operand::constants(
                Type::BOOL,
                elements.iter().map(|element| element.is_some().into()),
            );
            out.masked_store(&row, start, &mask);
        } else {
            out.store(start, &row, UNALIGNED);
        }
    }
}
