//! Makes a warp run in lockstep where its lanes may communicate through `volatile` memory.
//!
//! A SIMD-group always does, and reductions such as `s[t] += s[t + 16]; s[t] += s[t + 8];` rely on
//! it.
//!
//! **Needs** nothing. **Leaves** a SIMD-group barrier before each volatile access that is not
//! atomic.

use anymetal_ir::{Function, Op, Type};

use crate::passes::rewrite;

pub(super) fn synchronize_volatile(function: &mut Function) {
    rewrite(function, |builder, value| {
        if let Op::Load(access) | Op::Store(access) = builder.function[value].op
            && access.volatile
            && !access.atomic
        {
            builder.push(Op::SimdBarrier, Type::Void, &[]);
        }
        None
    });
}
