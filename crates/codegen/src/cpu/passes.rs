//! The passes over scalar IR that only the CPU needs. They run once the lanes have been chosen.

use anymetal_ir::{Function, IntPredicate, Op, Query};

use crate::passes::prepend_entry;

/// Makes the lanes past the threadgroup's last thread return at once. A threadgroup of 33 threads
/// that runs 32 lanes at a time has 31 of them.
///
/// Needs: a function that returns nothing.
///
/// Leaves: a new entry block that tests the thread's index, and a second block that returns, so
/// the function must be arranged again.
pub fn retire_spare_lanes(function: &mut Function, threads: u32) {
    let (mut builder, body) = prepend_entry(function);
    let exit = builder.function.append_block();
    let index = builder.query(Query::LocalIndex);
    let exists = builder.compare_with(IntPredicate::Ult, index, threads.into());
    builder.branch(exists, body, exit);
}

/// Splits blocks after threadgroup barriers, because a chunk can suspend only between blocks.
///
/// Needs: final barriers, with no tentative ones left.
///
/// Leaves: each barrier as the last instruction of a block that ends with a jump. The loops'
/// blocks have changed, so the function must be arranged again.
pub fn end_blocks_at_barriers(function: &mut Function) {
    for mut block in function.layout.clone() {
        while let Some(position) = function[block]
            .insts
            .iter()
            .position(|&value| function[value].op == Op::Barrier)
        {
            block = function.split_block(block, position + 1);
        }
    }
}
