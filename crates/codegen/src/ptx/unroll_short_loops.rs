//! Asks LLVM to unroll short loops that still have a guarded access, to keep many loads in flight.
//!
//! Such an access is written as inline assembly. LLVM's cost model counts that as an expensive
//! call, and would hardly unroll the loop by itself.
//!
//! **Needs** the copies of loops that `hoist-guards` made. **Leaves** only unrolling hints changed.

use anymetal_ir::{Function, Unroll};

use crate::analysis::Loops;

const MAX_INSTRUCTIONS: usize = 32;

pub(super) fn unroll_short_loops(function: &mut Function, loops: &Loops) {
    for each in loops.iter() {
        let insts: Vec<_> = function.insts_in(each.blocks(function)).collect();
        let has_guard = insts.iter().any(|&value| function[value].guard.is_some());
        let (is_short, header) = (insts.len() <= MAX_INSTRUCTIONS, &mut function[each.header]);
        if header.has_bounded_trip_count && is_short && has_guard && header.unroll.is_none() {
            header.unroll = Some(Unroll::AtLeast(16));
        }
    }
}
