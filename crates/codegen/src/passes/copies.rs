//! Turns copies and fills into loads and stores, which can be guarded and vectorised.
//!
//! **Needs** nothing. **Leaves** no [`Op::Copy`] or [`Op::Fill`]. It may add loops, so the function
//! is no longer canonical.

use anymetal_ir::{
    Access, BinaryOp, Builder, CastOp, Edge, Field, Function, IntPredicate, Op, Type, Value,
};

use super::scalarize::pieces;
use crate::analysis::Address;

/// A longer copy becomes a loop.
const MAX_PIECES: u64 = 64;

pub fn expand_copies(function: &mut Function) {
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let terminator = std::mem::take(&mut function[block].terminator);
        let insts = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(function, block);
        for value in insts {
            builder.location = builder.function[value].location;
            match builder.function[value].op {
                Op::Copy(access) | Op::Fill(access) => expand(&mut builder, value, access),
                _ => _ = builder.keep(value),
            }
        }
        builder.function[builder.block].terminator = terminator;
    }
}

fn expand(builder: &mut Builder, bulk: Value, access: Access) {
    let function = &*builder.function;
    let args = &function[bulk].args;
    let Some(length) = function.bits_of(args[2]) else {
        return expand_as_loop(builder, bulk, Type::I8);
    };
    // A local's own fields are the best pieces, since it may yet be kept in registers.
    let mut align = u64::from(access.align);
    let mut declared = None;
    for &pointer in args.iter().filter(|&&arg| function[arg].ty == Type::Ptr) {
        let address = Address::of(function, pointer);
        if let Op::Local(local) = function[address.base].op {
            let (data, start) = (&function[local], address.offset.constant as u64);
            if !data.fields.is_empty() && start <= data.size && length <= data.size - start {
                declared = declared.or(Some(pieces(&data.fields, start..start + length)));
            }
            align = align.max(
                u64::from(data.align).min(1 << address.offset.trailing_zeros(function).min(8)),
            );
        }
    }
    let unit = 1 << (length | align | 4).trailing_zeros();
    match declared {
        Some(pieces) if pieces.len() as u64 <= MAX_PIECES => expand_fixed(builder, bulk, &pieces),
        _ if length / unit > MAX_PIECES => expand_as_loop(builder, bulk, Type::int_of_bytes(unit)),
        _ => {
            let piece = |position| Field {
                offset: position * unit,
                ty: Type::int_of_bytes(unit),
            };
            expand_fixed(
                builder,
                bulk,
                &(0..length / unit).map(piece).collect::<Vec<_>>(),
            );
        }
    }
}

/// Appends a load for each piece of a copy, then a store for each piece.
pub fn expand_fixed(builder: &mut Builder, bulk: Value, pieces: &[Field]) {
    let constant_pieces: Vec<_> = (pieces.iter())
        .map(|piece| (builder.constant(Type::I64, piece.offset), *piece))
        .collect();
    transfer(builder, bulk, &constant_pieces);
}

/// Moves each piece at its distance. A piece's own offset only says how it is aligned.
fn transfer(builder: &mut Builder, bulk: Value, pieces: &[(Value, Field)]) {
    let inst = builder.function[bulk].clone();
    let (Op::Copy(access) | Op::Fill(access)) = inst.op else {
        return;
    };
    let mut values = Vec::new();
    for &(distance, Field { offset, ty }) in pieces {
        values.push(if let Op::Copy(_) = inst.op {
            let source = builder.offset(inst.args[1], distance);
            builder.push(Op::Load(access.at(offset)), ty, &[source])
        } else {
            let byte = builder.resize(CastOp::ZeroExtend, inst.args[1], ty.as_int());
            let ones = (u128::MAX / 255) >> (128 - ty.bits());
            let ones = builder.function.intern(Op::Const(ones), ty.as_int());
            let repeated = builder.binary(BinaryOp::Mul, byte, ones);
            builder.cast(CastOp::Bitcast, repeated, ty)
        });
    }
    for (&(distance, piece), value) in pieces.iter().zip(values) {
        let destination = builder.offset(inst.args[0], distance);
        builder.push(
            Op::Store(access.at(piece.offset)),
            Type::Void,
            &[destination, value],
        );
    }
}

fn expand_as_loop(builder: &mut Builder, bulk: Value, ty: Type) {
    let args = builder.function[bulk].args.clone();
    let (length, unit) = (args[2], ty.bytes());
    let [body, after] = [(); 2].map(|()| builder.function.append_block());
    let again = |done| Edge {
        target: body,
        args: vec![done],
    };

    let zero = builder.constant(Type::I64, 0);
    let has_bytes = builder.compare(IntPredicate::Ne, length, zero);
    builder.branch(has_bytes, again(zero), after);
    builder.block = body;
    let done = builder.function.add_param(body, Type::I64);
    let next = builder.binary_with(BinaryOp::Add, done, unit);
    let mut distance = done;
    let [to, from] =
        [args[0], args[1]].map(|arg| Some(arg).filter(|&arg| builder.type_of(arg) == Type::Ptr));
    if let (Some(to), Some(from)) = (to, from) {
        let bases = [to, from].map(|pointer| Address::of(builder.function, pointer).base);
        let are_objects = bases
            .iter()
            .all(|&base| builder.function[base].op.is_constant());
        if bases[0] == bases[1] || !are_objects {
            let backwards = builder.compare(IntPredicate::Ugt, to, from);
            let from_end = builder.binary(BinaryOp::Sub, length, next);
            distance = builder.select(backwards, from_end, done);
        }
    }
    transfer(builder, bulk, &[(distance, Field { offset: unit, ty })]);
    let has_more = builder.compare(IntPredicate::Ult, next, length);
    builder.branch(has_more, again(next), after);
    builder.block = after;
}
