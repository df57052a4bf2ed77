//! The operations that LLVM lacks, which its text spells as calls of undefined functions.

use crate::{Access, Axis, BinaryOp, Misuse, Op, Query, Trap, Type};

const PREFIX: &str = "__am_";
const LOAD: &str = "__am_load.";

const REDUCTIONS: [(BinaryOp, &str); 13] = [
    (BinaryOp::Add, "add"),
    (BinaryOp::Mul, "mul"),
    (BinaryOp::SMin, "smin"),
    (BinaryOp::SMax, "smax"),
    (BinaryOp::UMin, "umin"),
    (BinaryOp::UMax, "umax"),
    (BinaryOp::And, "and"),
    (BinaryOp::Or, "or"),
    (BinaryOp::Xor, "xor"),
    (BinaryOp::FAdd, "fadd"),
    (BinaryOp::FMul, "fmul"),
    (BinaryOp::FMin, "fmin"),
    (BinaryOp::FMax, "fmax"),
];

type AxisQuery = fn(Axis) -> Query;

const AXIS_QUERIES: [(AxisQuery, &str); 6] = [
    (Query::LocalId, "local_id"),
    (Query::GroupId, "group_id"),
    (Query::GroupSize, "group_size"),
    (Query::DispatchGroupSize, "dispatch_group_size"),
    (Query::GroupCount, "group_count"),
    (Query::GridSize, "grid_size"),
];

const OTHERS: [(Op, &str); 18] = [
    (Op::Query(Query::LocalIndex), "local_index"),
    (Op::Query(Query::SimdLane), "simd_lane"),
    (Op::Query(Query::SimdIndex), "simd_index"),
    (Op::HasNativeMath, "has_native_math"),
    (Op::Shuffle, "simd_shuffle"),
    (Op::Ballot, "simd_ballot"),
    (Op::TileProduct, "tile_product"),
    (Op::TileTranspose, "tile_transpose"),
    (Op::Barrier, "threadgroup_barrier"),
    (Op::SimdBarrier, "simdgroup_barrier"),
    (Op::BarrierFlags, "barrier_flags"),
    (
        Op::Trap(Trap::BadFunctionPointer),
        "trap_bad_function_pointer",
    ),
    (Op::Fault, "fault"),
    (Op::Anchor, "anchor"),
    (Op::TentativeBarrier, "tentative_barrier"),
    (Op::TentativeSimdBarrier, "tentative_simd_barrier"),
    (Op::Opaque, "opaque"),
    (Op::Unanimous, "unanimous"),
];

fn named_ops() -> impl Iterator<Item = (Op, String)> {
    let reductions = REDUCTIONS.map(|(op, name)| (Op::Reduce(op), format!("simd_reduce_{name}")));
    let queries = AXIS_QUERIES.into_iter().flat_map(|(query, name)| {
        let axes = Axis::ALL.into_iter().zip(['x', 'y', 'z']);
        axes.map(move |(axis, letter)| (Op::Query(query(axis)), format!("{name}_{letter}")))
    });
    let others = OTHERS.map(|(op, name)| (op, name.to_owned()));
    let misuses = Misuse::ALL
        .map(|(misuse, name, _)| (Op::Trap(Trap::Misuse(misuse)), format!("trap_{name}")));
    (others.into_iter().chain(reductions).chain(queries)).chain(misuses)
}

/// The operation that a function of this name stands for.
pub fn op(symbol: &str) -> Option<Op> {
    let name = symbol.strip_prefix(PREFIX)?;
    if let Some(position) = name.strip_prefix("binding_size_") {
        return Some(Op::Query(Query::BindingSize(position.parse().ok()?)));
    }
    if let Some(levels) = name.strip_prefix("trap_recursion_limit_") {
        let levels = levels.parse().ok()?;
        return Some(Op::Trap(Trap::RecursionLimit { levels, call: None }));
    }
    named_ops()
        .find(|named| named.1 == name)
        .map(|named| named.0)
}

/// The name of the function that stands for an operation.
pub fn symbol(op: Op) -> Option<String> {
    let name = match op {
        Op::Query(Query::BindingSize(position)) => format!("binding_size_{position}"),
        Op::Trap(Trap::RecursionLimit { levels, .. }) => format!("trap_recursion_limit_{levels}"),
        _ => named_ops().find(|named| named.0 == op)?.1,
    };
    Some(format!("{PREFIX}{name}"))
}

/// The name of a function that stands for a plain load. Names differ wherever declarations do.
pub fn load_symbol(access: Access, ty: Type, is_constant: bool) -> String {
    let memory = if is_constant { "constant" } else { "variable" };
    format!("{LOAD}{}.{ty}.{memory}", access.align)
}

/// The load that a function of this name stands for.
pub fn load(symbol: &str) -> Option<Op> {
    let (align, _) = symbol.strip_prefix(LOAD)?.split_once('.')?;
    Some(Op::Load(Access::plain(align.parse().ok()?)))
}

/// The types that such a function returns and takes.
pub fn signature(op: Op) -> (Type, &'static [Type]) {
    use BinaryOp::{FAdd, FMax, FMin, FMul};
    match op {
        Op::Query(Query::BindingSize(_)) => (Type::I64, &[]),
        Op::Query(_) => (Type::I32, &[]),
        Op::HasNativeMath => (Type::BOOL, &[]),
        Op::Shuffle => (Type::I32, &[Type::I32, Type::I32]),
        Op::Ballot => (Type::I32, &[Type::BOOL]),
        Op::Reduce(FAdd | FMul | FMin | FMax) | Op::Unary(_) => (Type::Float, &[Type::Float]),
        Op::Reduce(_) => (Type::I32, &[Type::I32]),
        Op::TileProduct => (Type::Float, &[Type::Float; 4]),
        Op::TileTranspose => (Type::Float, &[Type::Float, Type::Float, Type::I32]),
        Op::BarrierFlags => (Type::Void, &[Type::I32]),
        Op::Fault => (Type::Void, &[Type::I32, Type::I64, Type::I64]),
        Op::Opaque => (Type::Ptr, &[Type::Ptr, Type::I32]),
        Op::Unanimous => (Type::BOOL, &[Type::BOOL]),
        _ => (Type::Void, &[]),
    }
}

/// What the optimiser may assume about such a function.
pub fn attributes(op: Op) -> &'static str {
    match op {
        _ if op.is_barrier() => "nounwind convergent nomerge",
        // They depend on the set of active lanes, which is modelled as inaccessible memory.
        _ if op.is_simd() => {
            "nounwind willreturn convergent nomerge memory(inaccessiblemem: readwrite)"
        }
        // It claims to read all memory, so that no store is moved past it.
        Op::Anchor => {
            "nounwind willreturn convergent nomerge memory(read, inaccessiblemem: readwrite)"
        }
        Op::Fault | Op::Trap(_) => "nounwind willreturn cold memory(inaccessiblemem: readwrite)",
        _ => "nounwind willreturn nosync speculatable memory(none)",
    }
}
