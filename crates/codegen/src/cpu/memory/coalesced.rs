//! Accesses that are neither contiguous nor random, as one move for each segment and shuffles.
//!
//! A lane may read its own record, or lanes may share the rows of a tile. The plan guesses the
//! segments, the code tests the guess, and gathers and scatters remain for when the test fails.
//! Segments that are proved need no such test, and are loaded whole, whichever lanes are active.

use std::ops::Range;

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, BinaryOp, CastOp, IntPredicate, Op, Type, Value};

use super::addresses;
use super::cache_hints::CacheHints;
use super::groups::GroupOperands;
use crate::analysis::Address;
use crate::cpu::builder::{
    Addresses, Builder, LaneSource, MAX_COPIED_BYTES, Temporary, UNALIGNED, Window,
};
use crate::cpu::launch;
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
    let (leader, segments) = (&values.plan().function()[members[0]], &footprint.segments);
    let extents = proved_extents(form, part, out.width());
    // Parts that share an address keep fewer registers busy.
    let proved_first = form.proved_offsets.as_ref().map(|offsets| {
        let (from, distance) = match &offsets.of_parts {
            Some(distances) => (0, distances[part as usize]),
            None => (part, 0),
        };
        let address = addresses::in_first_lane(out, values, leader.args[0], from);
        out.offset_by(&address, distance as u64)
    });
    let after = |out: &mut Builder, first: &Operand| -> Vec<Operand> {
        (extents
            .iter()
            .map(|it| out.offset_by(first, it.start as u64)))
        .collect()
    };
    if let (Some(first), Op::Load(_)) = (&proved_first, leader.op)
        && let Some(source) = readable(out, values, members, form, &extents, part, first)
    {
        hints.prefetch(out, members[0], part, first);
        let starts = after(out, &source);
        hints.prefetch_segments(out, (members[0], part), form, &starts);
        let loaded = load_segments(out, &starts, footprint, words);
        return members_of(out, &loaded, words);
    }
    let operands = GroupOperands::new(out, values, members, part);
    let addresses = operands.leader_addresses();
    let holds = extents
        .is_empty()
        .then(|| test_anchors(out, addresses, footprint, words.ty));
    let fast_path = |out: &mut Builder| {
        let starts = match &proved_first {
            Some(first) => {
                hints.prefetch(out, members[0], part, first);
                after(out, first)
            }
            None => {
                let first = out.lane(&addresses.offsets, 0);
                let first = out.offset(&addresses.base, &first);
                hints.prefetch(out, members[0], part, &first);
                segment_addresses(out, addresses, segments, words.ty)
            }
        };
        if operands.stored().is_empty() {
            hints.prefetch_segments(out, (members[0], part), form, &starts);
            return load_segments(out, &starts, footprint, words);
        }
        store_segments(out, &starts, footprint, words, operands.stored());
        Vec::new()
    };
    // The paths join with whole words, which the members are cut from afterwards.
    let fallback = |out: &mut Builder| match &operands.one_by_one(out)[..] {
        [] => Vec::new(),
        loaded => words_of(out, loaded, words),
    };
    let loaded = match operands.may_go_together(out, &holds.flatten()) {
        Some(condition) => out.likely_if_else(&condition, fast_path, fallback),
        None => fast_path(out),
    };
    match operands.stored() {
        [] => members_of(out, &loaded, words),
        _ => Vec::new(),
    }
}

/// The bytes of each of a part's segments, from its first lane's address, if they are proved.
fn proved_extents(form: &Coalesced, part: u32, width: u32) -> Vec<Range<i64>> {
    let extent = |segment: &Segment| {
        let leader =
            form.proved_offsets.as_ref()?.of_lanes[(part * width + segment.leader) as usize];
        let byte = |word: i64| leader + word * form.words.ty.bytes() as i64;
        Some(byte(segment.start)..byte(segment.start + segment.users.len() as i64))
    };
    (form.footprints[part as usize]
        .segments
        .iter()
        .map_while(extent))
    .collect()
}

/// Where proved segments can be loaded whole: at the `first` lane's address if they lie in their
/// object, and else in a copy. `None` if they cannot be copied.
fn readable(
    out: &mut Builder,
    values: &mut Values,
    members: &[Value],
    form: &Coalesced,
    extents: &[Range<i64>],
    part: u32,
    first: &Operand,
) -> Option<Operand> {
    let (kernel, function) = (values.plan().kernel(), values.plan().function());
    if values.mask(part).is_none() && members.iter().all(|&it| function[it].guard.is_none()) {
        return Some(first.clone());
    }
    let low = extents.iter().map(|it| it.start).min()?;
    let bytes = extents.iter().map(|it| it.end).max()?.abs_diff(low);
    let element = form.words.member;
    let is_whole = |offset: &i64| offset % element.bytes() as i64 == 0;
    if bytes > MAX_COPIED_BYTES || !form.proved_offsets.as_ref()?.of_lanes.iter().all(is_whole) {
        return None;
    }
    let base = Address::of(function, function[members[0]].args[0]).base;
    let Op::Global(global) = function[base].op else {
        unreachable!("only accesses to a global are proved")
    };
    let base = values.scalar(out, base, part);
    let [address, start] = [first, &base].map(|it| out.cast(CastOp::Bitcast, it, Type::I64));
    let offset = out.binary(BinaryOp::Sub, &address, &start);
    let window = Window {
        base,
        size: launch::global_size(out, kernel, global),
        offset: out.binary_with(BinaryOp::Add, &offset, low as u64),
        element,
        bytes,
    };
    let starts = out.binary_with(BinaryOp::USubSat, &window.size, bytes - 1);
    let is_inside = out.compare(IntPredicate::Ult, &window.offset, &starts);
    // Only the base differs between the two, so that the test and the loads share one offset.
    let before_copy = |out: &mut Builder| {
        let copy = out.bounded_copy(&window, values.mask(part));
        let back = out.binary(BinaryOp::Sub, &window.offset.like(0u8), &window.offset);
        vec![out.offset(&copy, &back)]
    };
    let base = out.likely_if_else(&is_inside, |_| vec![window.base.clone()], before_copy);
    Some(out.offset(&base[0], &offset))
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

/// The segments of the first span, which any other repeats.
fn first_span(footprint: &Footprint) -> &[Segment] {
    let spans = footprint.anchors.len() / footprint.span as usize;
    &footprint.segments[..footprint.segments.len() / spans]
}

fn load_segments(
    out: &mut Builder,
    starts: &[Operand],
    footprint: &Footprint,
    words: &Words,
) -> Vec<Operand> {
    let (segments, span) = (first_span(footprint), footprint.span);
    let mut wanted: Vec<Vec<LaneSource>> = vec![vec![None; span as usize]; words.positions.len()];
    let mut rows = Vec::new();
    for (row, segment) in segments.iter().enumerate() {
        for (users, position) in segment.users.iter().zip(0..) {
            for &(lane, word) in users {
                wanted[word][lane as usize] = Some((row, position));
            }
        }
        let load = |start| out.load(words.ty, segment.users.len() as u32, start, UNALIGNED);
        let loaded = Vec::from_iter(starts[row..].iter().step_by(segments.len()).map(load));
        rows.push(out.widen(&loaded, span));
    }
    out.shuffle_many(&rows, &wanted, span)
}

/// Cuts each member's value out of the words.
fn members_of(out: &mut Builder, by_word: &[Operand], words: &Words) -> Vec<Operand> {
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

/// Joins the members' values into words.
fn words_of(out: &mut Builder, members: &[Operand], words: &Words) -> Vec<Operand> {
    let mut by_word = vec![Operand::constant(words.ty, out.width(), 0u8); words.positions.len()];
    for (&(word, bit), value) in words.places.iter().zip(members) {
        for next in 0..words.member.bytes().div_ceil(words.ty.bytes()) {
            let piece = out.binary_with(BinaryOp::LShr, value, next * words.ty.bytes() * 8);
            let piece = out.resize(CastOp::ZeroExtend, &piece, words.ty);
            let piece = out.binary_with(BinaryOp::Shl, &piece, bit);
            let sum = &mut by_word[word + next as usize];
            *sum = out.binary(BinaryOp::Or, sum, &piece);
        }
    }
    by_word
}

fn store_segments(
    out: &mut Builder,
    starts: &[Operand],
    footprint: &Footprint,
    words: &Words,
    stored: &[Operand],
) {
    let (segments, span) = (first_span(footprint), footprint.span);
    let by_word = words_of(out, stored, words);
    let lowest = |users: &Vec<(u32, usize)>| users.first().map(|&(lane, word)| (word, lane));
    let wanted: Vec<Vec<LaneSource>> = (segments.iter())
        .map(|segment| segment.users.iter().map(lowest).collect())
        .collect();
    let rows = out.shuffle_many(&by_word, &wanted, span);
    for (segment, start) in starts.iter().enumerate() {
        let (row, elements) = (&rows[segment % rows.len()], &wanted[segment % rows.len()]);
        let first = (segment / rows.len()) as u32 * span;
        let row = out.shuffle(row, row, first..first + elements.len() as u32);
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
