//! Lets every thread finish a read of threadgroup memory before another overwrites it.
//!
//! `tile[t] = tile[t ^ 32]` is a race, but one that published kernels have, since a GPU's threads
//! run nearly in step and usually win it. Threads that run in turn would always lose. So where a
//! read and a later write may overlap, and the group's flow is uniform somewhere between them, a
//! barrier goes there.
//!
//! Barriers are [placed](place_barriers) before the optimiser, which could reorder the two accesses
//! or move them into divergent code. They are [confirmed](confirm_barriers) after it, when unrolled
//! loops and plainer addresses show many of them to be needless.

mod accesses;
mod confirm;
mod place;

use anymetal_ir::{Op, SIMD_WIDTH};

pub use confirm::confirm_barriers;
pub use place::place_barriers;

/// The threads that a kind of barrier brings together.
#[derive(Clone, Copy)]
struct Scope {
    tentative: Op,
    barrier: Op,
    /// Whether an operation is certain to do at least as much.
    is_barrier: fn(Op) -> bool,
    /// How many consecutive threads a narrower scope takes care of.
    team_size: u32,
}

const THREADGROUP: Scope = Scope {
    tentative: Op::TentativeBarrier,
    barrier: Op::Barrier,
    is_barrier: |op| op == Op::Barrier,
    team_size: SIMD_WIDTH,
};

const SIMD_GROUP: Scope = Scope {
    tentative: Op::TentativeSimdBarrier,
    barrier: Op::SimdBarrier,
    is_barrier: |op| matches!(op, Op::Barrier | Op::SimdBarrier),
    team_size: 1,
};
