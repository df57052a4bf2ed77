//! Scalar replacement of aggregates: keeps a local in SSA values, one for each field.
//!
//! **Needs** every block to be reachable.
//!
//! **Leaves** in memory only the locals that are indexed at run time, accessed out of bounds or as
//! `volatile`, or whose address escapes. A field that was never written reads as zero. The function
//! is [simplified](simplify).

use std::ops::Range;

use anymetal_ir::{
    BinaryOp, Block, Builder, CastOp, Field, Function, Inst, Local, Op, SecondaryMap, Type, Value,
};
use rustc_hash::FxHashMap;

use super::copies::expand_fixed;
use super::{Replacements, rewrite, simplify};
use crate::ssa::Frontiers;

/// A constant distance into a local.
type Place = (Local, u64);

pub(super) fn place(function: &Function, mut pointer: Value) -> Option<Place> {
    let mut offset = 0u64;
    loop {
        let inst = &function[pointer];
        match inst.op {
            Op::Local(local) => return Some((local, offset)),
            Op::Offset => offset = offset.wrapping_add(function.bits_of(inst.args[1])?),
            _ => return None,
        }
        pointer = inst.args[0];
    }
}

/// For each local that is used, whether it is only read and written in bounds at fixed places.
fn classify(function: &Function) -> SecondaryMap<Local, Option<bool>> {
    let mut verdicts = SecondaryMap::<Local, Option<bool>>::new();
    let mut record = |pointer: Value, width: Option<u64>| {
        if let Some((local, offset)) = place(function, pointer) {
            let data = &function[local];
            let fits = width
                .and_then(|width| offset.checked_add(width))
                .is_some_and(|end| end <= data.size);
            let has_fields = !data.fields.is_empty() || data.size == 0;
            verdicts[local] = Some(fits && has_fields && verdicts[local] != Some(false));
        }
    };
    for &block in &function.layout {
        for &value in &function[block].insts {
            let inst = &function[value];
            for (position, &arg) in inst.args.iter().enumerate() {
                let width = match (inst.op, position) {
                    _ if function[arg].ty != Type::Ptr => continue,
                    (Op::Offset, 0) if function.bits_of(inst.args[1]).is_some() => continue,
                    (Op::Load(access) | Op::Store(access), 0) if !access.volatile => {
                        let ty = function.accessed_type(value);
                        ty.bits().is_multiple_of(8).then(|| ty.bytes())
                    }
                    (Op::Copy(_) | Op::Fill(_), _) => function.bits_of(inst.args[2]),
                    _ => None,
                };
                record(arg, width);
            }
        }
        function[block]
            .terminator
            .operands()
            .for_each(|value| record(value, None));
    }
    verdicts
}

pub fn scalarize(function: &mut Function) {
    // Each round can turn a pointer that was held in a local into a plain address.
    promote_locals(function);
    simplify(function);
    while promote_locals(function) {
        simplify(function);
    }
}

/// True if it found a local to replace.
fn promote_locals(function: &mut Function) -> bool {
    let verdicts = classify(function);
    if !verdicts.values().any(|&verdict| verdict == Some(true)) {
        return false;
    }
    let chosen = |function: &Function, pointer| {
        place(function, pointer).filter(|place| verdicts[place.0] == Some(true))
    };
    rewrite(function, |builder, value| {
        let inst = &builder.function[value];
        let is_bulk = matches!(inst.op, Op::Copy(_) | Op::Fill(_));
        let (local, offset) = inst
            .args
            .iter()
            .filter(|_| is_bulk)
            .find_map(|&arg| chosen(builder.function, arg))?;
        let length = builder.function.bits_of(inst.args[2])?;
        let pieces = pieces(&builder.function[local].fields, offset..offset + length);
        expand_fixed(builder, value, &pieces);
        Some(value)
    });

    let mut promotion = Promotion::default();
    for block in function.layout.clone() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(function, block);
        for value in insts {
            let inst = builder.function[value].clone();
            builder.location = inst.location;
            match (
                inst.op,
                inst.args
                    .first()
                    .and_then(|&pointer| chosen(builder.function, pointer)),
            ) {
                (Op::Load(_), Some(place)) => {
                    let loaded = promotion.load(&mut builder, place, inst.ty);
                    promotion.replacements.insert(value, loaded);
                }
                (Op::Store(_), Some(place)) => promotion.store(&mut builder, place, inst.args[1]),
                (Op::Offset, Some(_)) => {}
                _ => _ = builder.keep(value),
            }
        }
    }
    promotion.finish(function);
    true
}

/// The fields that overlap some bytes.
fn overlapping(fields: &[Field], bytes: Range<u64>) -> Range<usize> {
    let first = fields.partition_point(|field| field.offset + field.ty.bytes() <= bytes.start);
    first
        ..fields
            .partition_point(|field| field.offset < bytes.end)
            .max(first)
}

/// Scalars that cover some bytes of a local, measured from the first of them.
pub fn pieces(fields: &[Field], bytes: Range<u64>) -> Vec<Field> {
    let mut pieces = Vec::new();
    for field in &fields[overlapping(fields, bytes.clone())] {
        let inside =
            field.offset.max(bytes.start)..(field.offset + field.ty.bytes()).min(bytes.end);
        let piece = |offset, ty| Field {
            offset: offset - bytes.start,
            ty,
        };
        match inside.end - inside.start == field.ty.bytes() {
            true => pieces.push(piece(field.offset, field.ty)),
            false => pieces.extend(inside.map(|offset| piece(offset, Type::I8))),
        }
    }
    pieces
}

/// What one field holds at the ends of blocks, and stand-ins for what it holds at their starts.
#[derive(Default)]
struct History {
    at_ends: FxHashMap<Block, Value>,
    at_starts: FxHashMap<Block, Value>,
}

#[derive(Default)]
struct Promotion {
    fields: std::collections::BTreeMap<(Local, usize), History>,
    replacements: Replacements,
}

impl Promotion {
    fn read(&mut self, builder: &mut Builder, local: Local, position: usize) -> Value {
        let history = self.fields.entry((local, position)).or_default();
        if let Some(&value) = history.at_ends.get(&builder.block) {
            return value;
        }
        let stand_in = Inst::new(Op::Param, builder.function[local].fields[position].ty, &[]);
        *history
            .at_starts
            .entry(builder.block)
            .or_insert_with(|| builder.function.values.push(stand_in))
    }

    fn load(&mut self, builder: &mut Builder, (local, offset): Place, ty: Type) -> Value {
        let fields = builder.function[local].fields.clone();
        let mut bits = builder.constant(ty.as_int(), 0);
        for position in overlapping(&fields, offset..offset + ty.bytes()) {
            let (field, value) = (fields[position], self.read(builder, local, position));
            if (field.offset, field.ty.bits()) == (offset, ty.bits()) {
                return builder.cast(CastOp::Bitcast, value, ty);
            }
            let part = moved(builder, value, field.offset, offset, ty);
            bits = builder.binary(BinaryOp::Or, part, bits);
        }
        builder.cast(CastOp::Bitcast, bits, ty)
    }

    fn store(&mut self, builder: &mut Builder, (local, offset): Place, value: Value) {
        let (fields, ty) = (
            builder.function[local].fields.clone(),
            builder.type_of(value),
        );
        for position in overlapping(&fields, offset..offset + ty.bytes()) {
            let field = fields[position];
            let mut bits = value;
            if (field.offset, field.ty.bits()) != (offset, ty.bits()) {
                bits = moved(builder, value, offset, field.offset, field.ty);
                let bytes = field.offset..field.offset + field.ty.bytes();
                let untouched = bytes.filter(|byte| !(offset..offset + ty.bytes()).contains(byte));
                let kept: u128 = untouched
                    .map(|byte| 0xff << (8 * (byte - field.offset)))
                    .sum();
                let kept = builder.function.intern(Op::Const(kept), field.ty.as_int());
                let old = self.read(builder, local, position);
                let old = builder.int_bits(old);
                let old = builder.binary(BinaryOp::And, old, kept);
                bits = builder.binary(BinaryOp::Or, bits, old);
            }
            let new = builder.cast(CastOp::Bitcast, bits, field.ty);
            self.fields
                .entry((local, position))
                .or_default()
                .at_ends
                .insert(builder.block, new);
        }
    }

    fn finish(mut self, function: &mut Function) {
        let frontiers = Frontiers::new(function);
        for ((local, position), history) in self.fields {
            let mut reads: Vec<_> = history.at_starts.into_iter().collect();
            if reads.is_empty() {
                continue;
            }
            reads.sort_unstable();
            let mut variable =
                frontiers.variable(function[local].fields[position].ty, history.at_ends, &[]);
            for (block, stand_in) in reads {
                self.replacements
                    .insert(stand_in, variable.at_start(function, block));
            }
        }
        self.replacements.apply(function);
    }
}

/// The bits of a value at byte `from`, as seen by an integer as wide as `ty` at byte `to`.
fn moved(builder: &mut Builder, value: Value, from: u64, to: u64, ty: Type) -> Value {
    let bits = builder.int_bits(value);
    let bits = builder.binary_with(BinaryOp::LShr, bits, 8 * to.saturating_sub(from));
    let bits = builder.resize(CastOp::ZeroExtend, bits, ty.as_int());
    builder.binary_with(BinaryOp::Shl, bits, 8 * from.saturating_sub(to))
}
