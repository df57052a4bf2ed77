//! Accesses to the fields of short structures, as contiguous vectors and shuffles. LLVM's loop
//! vectoriser calls these interleaved access groups. For `float2` and four lanes:
//!
//! ```text
//! memory:  x0 y0 x1 y1   x2 y2 x3 y3
//! fields:  x0 x1 x2 x3   y0 y1 y2 y3
//! ```

use std::ops::Range;

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, Type, Value};

use super::addresses;
use super::cache_hints::CacheHints;
use super::groups::GroupOperands;
use crate::cpu::builder::{Builder, LaneSource, Mask, UNALIGNED};
use crate::cpu::plan::Strided;
use crate::cpu::values::Values;

pub fn emit(
    out: &mut Builder,
    values: &mut Values,
    hints: &CacheHints,
    members: &[Value],
    form: &Strided,
    part: u32,
) -> Vec<Operand> {
    let (leader, operands) = (members[0], GroupOperands::new(out, values, members, part));
    let (holds, first) = match addresses::of_first_lane(out, values, leader, form.proof, part) {
        Some(first) => (None, first),
        None => {
            let stride = i64::from(form.stride) * operands.ty().bytes() as i64;
            let (holds, first) = addresses::test_stride(out, operands.leader_addresses(), stride);
            (Some(holds), first)
        }
    };
    operands.emit(out, &holds, |out| {
        if operands.stored().is_empty() {
            hints.prefetch(out, leader, part, &first);
            return load(out, form, operands.ty(), &first);
        }
        let (starts, vectors) = interleave(out, form, operands.stored());
        let cached = |out: &mut Builder| {
            hints.prefetch(out, leader, part, &first);
            store(out, form, &first, &starts, &vectors);
        };
        let has_gaps = form.fields.len() != form.stride as usize;
        match has_gaps {
            true => cached(out),
            false => hints.store(out, leader, &vectors, &first, &None, cached),
        }
        Vec::new()
    })
}

/// Loads the fields of one structure for each lane.
fn load(out: &mut Builder, form: &Strided, ty: Type, first: &Operand) -> Vec<Operand> {
    let (width, Strided { stride, fields, .. }) = (out.width(), form);
    // A load may cross the gaps between fields, but not run past the last lane's last field.
    let end = (width - 1) * stride + fields[fields.len() - 1] + 1;
    if matches!(u64::from(*stride) * ty.bytes(), 2 | 4) && width >= 4 {
        return load_as_words(out, form, ty, first, width * stride - end);
    }
    let start = |vector: u32| (vector * width).min(end - width);
    let mut vectors = Vec::new();
    for vector in 0..end.div_ceil(width) {
        let pointer = out.offset_by(first, u64::from(start(vector)) * ty.bytes());
        vectors.push(out.load(ty, width, &pointer, UNALIGNED));
    }
    let locate = |index: u32| Some(((index / width) as usize, index - start(index / width)));
    let wanted: Vec<Vec<LaneSource>> = (fields.iter())
        .map(|field| {
            (0..width)
                .map(|lane| locate(lane * stride + field))
                .collect()
        })
        .collect();
    out.shuffle_many(&vectors, &wanted, width)
}

/// The same for structures that fit a word, from which shifts cut fields more cheaply than shuffles
/// do. The `unused` elements at the end of the last must not be read.
fn load_as_words(
    out: &mut Builder,
    form: &Strided,
    ty: Type,
    first: &Operand,
    unused: u32,
) -> Vec<Operand> {
    let word = Type::int_of_bytes(u64::from(form.stride) * ty.bytes());
    let (half, early) = (out.width() / 2, u64::from(unused) * ty.bytes());
    let words = if unused == 0 {
        out.load(word, 2 * half, first, UNALIGNED)
    } else {
        let second = out.offset_by(first, u64::from(half) * word.bytes() - early);
        let halves = [first, &second].map(|start| out.load(word, half, start, UNALIGNED));
        let both = out.concatenate(&halves);
        let shifts = (0..2 * half).map(|lane| if lane < half { 0 } else { 8 * early });
        out.binary(BinaryOp::LShr, &both, &Operand::constants(word, shifts))
    };
    let cut = |&field: &u32| {
        let low = out.binary_with(BinaryOp::LShr, &words, 8 * u64::from(field) * ty.bytes());
        out.cast(CastOp::Truncate, &low, ty)
    };
    form.fields.iter().map(cut).collect()
}

/// Shuffles the stored fields into memory's order. Gives the vectors that hold any of them, and
/// the element at which each starts.
fn interleave(out: &mut Builder, form: &Strided, stored: &[Operand]) -> (Vec<u32>, Vec<Operand>) {
    let width = out.width();
    let (starts, wanted): (Vec<u32>, Vec<Vec<LaneSource>>) = (0..form.stride)
        .map(|vector| vector * width)
        .map(|start| {
            (
                start,
                Vec::from_iter((start..start + width).map(|index| source(form, index))),
            )
        })
        .filter(|(_, sources)| sources.iter().any(Option::is_some))
        .unzip();
    (starts, out.shuffle_many(stored, &wanted, width))
}

/// Stores interleaved vectors, masking the gaps between fields.
fn store(out: &mut Builder, form: &Strided, first: &Operand, starts: &[u32], vectors: &[Operand]) {
    for (&start, vector) in starts.iter().zip(vectors) {
        let pointer = out.offset_by(first, u64::from(start) * vector.ty.bytes());
        match constant_mask(start..start + out.width(), |index| {
            source(form, index).is_some()
        }) {
            Some(mask) => out.masked_store(vector, &pointer, &mask),
            None => _ = out.store(&pointer, vector, UNALIGNED),
        }
    }
}

/// The member and lane that store an element of memory; `None` in a gap.
fn source(form: &Strided, index: u32) -> LaneSource {
    let member = (form.fields.iter()).position(|&field| field == index % form.stride)?;
    Some((member, index / form.stride))
}

fn constant_mask(elements: Range<u32>, is_moved: impl Fn(u32) -> bool) -> Mask {
    let bits = elements.clone().map(|element| is_moved(element).into());
    (!elements.clone().all(&is_moved)).then(|| Operand::constants(Type::BOOL, bits))
}
