//! Accesses at `i ^ distance`, as sorting networks and Fourier transforms make them.
//!
//! The lanes cover one contiguous vector in another order. That is one move and a permutation,
//! which is its own inverse. The code tests the guess, and falls back to a gather or scatter.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Type, Value};

use super::addresses;
use crate::cpu::builder::{Addresses, Builder};
use crate::cpu::values::Values;

pub fn emit(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    distance: Value,
    part: u32,
) -> Option<Operand> {
    let function = values.plan().function();
    let ty = function.accessed_type(access);
    let stored = addresses::stored_vector(out, values, access, part);
    let mask = values.predicate(out, access, part);
    let addresses = addresses::of_lanes(out, values, access, part);

    let permutation = permutation(out, function.bits_of(distance), &addresses, ty);
    let sorted = Addresses {
        base: addresses.base.clone(),
        offsets: out.permute_dynamic(&addresses.offsets, &permutation),
    };
    let (holds, first) = addresses::test_stride(out, &sorted, ty.bytes() as i64);
    let fast_path = |out: &mut Builder| {
        let mask = mask.as_ref().map(|mask| {
            let words = out.cast(CastOp::SignExtend, mask, Type::I32);
            let words = out.permute_dynamic(&words, &permutation);
            out.compare(IntPredicate::Slt, &words, &words.like(0u8))
        });
        let Some(stored) = &stored else {
            let loaded = out.load_contiguous(ty, &first, &mask);
            return vec![out.permute_dynamic(&loaded, &permutation)];
        };
        let stored = out.permute_dynamic(stored, &permutation);
        out.store_contiguous(&stored, &first, &mask);
        Vec::new()
    };
    let fallback = |out: &mut Builder| {
        Vec::from_iter(out.gather_or_scatter(ty, stored.as_ref(), &addresses, &mask))
    };
    out.likely_if_else(&holds, fast_path, fallback).pop()
}

/// Each lane's position in the contiguous vector. A distance that is not constant may no longer be
/// live here, so it is recovered from lane 0's position in an aligned vector.
fn permutation(
    out: &mut Builder,
    constant_distance: Option<u64>,
    addresses: &Addresses,
    ty: Type,
) -> Operand {
    let (lanes, last) = (0..u64::from(out.width()), u64::from(out.width()) - 1);
    if let Some(distance) = constant_distance {
        return Operand::constants(Type::I32, lanes.map(|lane| lane ^ distance & last));
    }
    let first = out.lane(&addresses.offsets, 0);
    let first = out.cast(CastOp::Truncate, &first, Type::I32);
    let index = out.binary_with(BinaryOp::UDiv, &first, ty.bytes());
    let distance = out.binary_with(BinaryOp::And, &index, last);
    let distances = out.splat(&distance);
    out.binary(
        BinaryOp::Xor,
        &distances,
        &Operand::constants(Type::I32, lanes),
    )
}
