//! The passes over scalar IR that only the CPU needs. They run once the lanes have been chosen.

use anymetal_ir::{Function, IntPredicate, Op, Query};

use crate::passes::prepend_entry;

/// Makes the lanes past the threadgroup's last thread return at once. A threadgroup of 33 threads
/// that runs 32 lanes at a time has 31 of them.
///
/// **Needs** a function that returns nothing. **Leaves** it alone if the chunks are all full.
/// Otherwise it leaves a new entry block and a second return, so the CFG is no longer canonical.
pub fn retire_spare_lanes(function: &mut Function, threads: u32, lanes: u32) {
    if threads.is_multiple_of(lanes) {
        return;
    }
    let (mut builder, body) = prepend_entry(function);
    let exit = builder.function.append_block();
    let index = builder.query(Query::LocalIndex);
    let exists = builder.compare_with(IntPredicate::Ult, index, threads.into());
    builder.branch(exists, body, exit);
}

/// Splits blocks after threadgroup barriers, because a chunk can suspend only between blocks.
///
/// **Needs** no tentative barriers. **Leaves** each barrier as the last instruction of a block that
/// ends with a jump. The blocks have changed, so the loops must be found again.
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
