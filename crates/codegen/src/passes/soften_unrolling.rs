//! Turns a demand for full unrolling into a request, which LLVM weighs against the loop's size.
//!
//! LLVM would obey `#pragma unroll` at any size, and then take minutes.
//!
//! **Needs** nothing. **Leaves** no [`Unroll::Full`].

use anymetal_ir::{Function, Unroll};

pub fn soften_unrolling(function: &mut Function) {
    for block in function.layout.clone() {
        if function[block].unroll == Some(Unroll::Full) {
            function[block].unroll = Some(Unroll::Enable);
        }
    }
}
