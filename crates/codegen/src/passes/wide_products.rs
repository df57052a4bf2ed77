//! Works round a fault of LLVM 22's x86 back end in `short((long(a) * b) >> 20)`.
//!
//! Where both factors fit 16 signed bits, LLVM computes that with `pmulhw`, which gives only bits
//! 16 to 31 of the product. The sign above them is lost, and a shift by 32 or more leaves garbage.
//!
//! **Needs** nothing. **Leaves** no right shift applied directly to such a product: an `xor` with a
//! zero that LLVM cannot see stands between them.

use anymetal_ir::{Axis, BinaryOp, CastOp, Function, IntPredicate, Op, Query, Value};

use super::rewrite;

pub fn hide_wide_products(function: &mut Function) {
    rewrite(function, |builder, value| {
        let inst = builder.function[value].clone();
        if let (Op::Binary(BinaryOp::LShr | BinaryOp::AShr), &[product, count]) =
            (inst.op, &inst.args[..])
            && inst.ty.bits() > 32
            && (builder.function.bits_of(count)).is_none_or(|count| count > 16)
            && may_be_negative_product_of_shorts(builder.function, product)
        {
            // No grid is empty, but for all that LLVM knows every bit of this may be set.
            let groups = builder.query(Query::GroupCount(Axis::X));
            let is_empty = builder.compare_with(IntPredicate::Eq, groups, 0);
            let zero = builder.cast(CastOp::SignExtend, is_empty, inst.ty);
            builder.function[value].args[0] = builder.binary(BinaryOp::Xor, product, zero);
        }
        None
    });
}

fn may_be_negative_product_of_shorts(function: &Function, value: Value) -> bool {
    let may_be_short = |&factor: &Value| {
        (function.signed_of(factor)).is_none_or(|constant| i16::try_from(constant).is_ok())
    };
    let may_be_negative = |&factor: &Value| match function.signed_of(factor) {
        Some(constant) => constant < 0,
        None => function[factor].op != Op::Cast(CastOp::ZeroExtend),
    };
    let inst = &function[value];
    inst.op == Op::Binary(BinaryOp::Mul)
        && inst.args.iter().all(may_be_short)
        && inst.args.iter().any(may_be_negative)
}
