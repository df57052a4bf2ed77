//! Folds the threadgroup's shape and the other facts of a variant into the code.
//!
//! **Needs** the kernel as one function.
//!
//! **Leaves** `LocalIndex` as the thread's place among the slots of a whole threadgroup, and as the
//! only other queries `GroupId`, `GroupCount`, `GridSize` and `BindingSize`. Threads outside the
//! grid return at once.

use anymetal_ir::{
    Axis, BinaryOp, Builder, Function, IntPredicate, Op, Query, SIMD_WIDTH, Type, Value,
};

use super::{Replacements, prepend_entry};
use crate::{Edges, Variant};

pub fn specialize(function: &mut Function, variant: &Variant, has_native_math: bool) {
    let asked: Vec<Value> = function
        .insts()
        .filter(|&value| matches!(function[value].op, Op::Query(_) | Op::HasNativeMath))
        .collect();
    let (mut builder, body) = prepend_entry(function);
    let builder = &mut builder;
    let slot = builder.query(Query::LocalIndex);
    let whole = variant
        .group
        .map(|size| builder.constant(Type::I32, size.into()));
    let mut sizes = whole;
    if variant.edges != Edges::Whole {
        sizes = Axis::ALL.map(|axis| shrunken_size(builder, axis, variant.group[axis as usize]));
    }
    let packing = if variant.edges == Edges::Repacked {
        sizes
    } else {
        whole
    };
    let position = position(builder, slot, packing, variant.group);

    let mut replacements = Replacements::default();
    for value in asked {
        let answer = match builder.function[value].op {
            Op::HasNativeMath => builder.constant(Type::BOOL, has_native_math.into()),
            Op::Query(Query::LocalId(axis)) => position[axis as usize],
            Op::Query(Query::GroupSize(axis)) => sizes[axis as usize],
            Op::Query(Query::DispatchGroupSize(axis)) => whole[axis as usize],
            Op::Query(Query::SimdLane) => {
                builder.binary_with(BinaryOp::URem, slot, SIMD_WIDTH.into())
            }
            Op::Query(Query::SimdIndex) => {
                builder.binary_with(BinaryOp::UDiv, slot, SIMD_WIDTH.into())
            }
            _ => continue,
        };
        replacements.insert(value, answer);
    }

    let mut exists = builder.constant(Type::BOOL, 1);
    if variant.edges == Edges::Repacked {
        let plane = builder.binary(BinaryOp::Mul, sizes[0], sizes[1]);
        let threads = builder.binary(BinaryOp::Mul, plane, sizes[2]);
        exists = builder.compare(IntPredicate::Ult, slot, threads);
    } else if variant.edges == Edges::Masked {
        for axis in (0..3).filter(|&axis| variant.group[axis] > 1) {
            let is_inside = builder.compare(IntPredicate::Ult, position[axis], sizes[axis]);
            exists = builder.binary(BinaryOp::And, is_inside, exists);
        }
    }
    let exit = builder.function.append_block();
    builder.branch(exists, body, exit);
    replacements.apply(function);
}

fn shrunken_size(builder: &mut Builder, axis: Axis, whole: u32) -> Value {
    if whole == 1 {
        return builder.constant(Type::I32, 1);
    }
    let group = builder.query(Query::GroupId(axis));
    let start = builder.binary_with(BinaryOp::Mul, group, whole.into());
    let grid = builder.query(Query::GridSize(axis));
    let remaining = builder.binary(BinaryOp::Sub, grid, start);
    builder.binary_with(BinaryOp::UMin, remaining, whole.into())
}

/// Splits a linear index by these sizes.
fn position(builder: &mut Builder, index: Value, sizes: [Value; 3], whole: [u32; 3]) -> [Value; 3] {
    let mut rest = index;
    std::array::from_fn(|axis| {
        if whole[axis] == 1 {
            return builder.constant(Type::I32, 0);
        }
        if whole[axis + 1..].iter().all(|&size| size == 1) {
            return rest;
        }
        let coordinate = builder.binary(BinaryOp::URem, rest, sizes[axis]);
        rest = builder.binary(BinaryOp::UDiv, rest, sizes[axis]);
        coordinate
    })
}
