//! Splits accesses of widths that hardware lacks, which bit-fields give, into bytes.
//!
//! **Needs** no guards yet. **Leaves** only loads and stores of 8, 16, 32 or 64 bits.

use anymetal_ir::{BinaryOp, CastOp, Function, Op, Type};

use super::rewrite;

pub fn split_odd_accesses(function: &mut Function) {
    rewrite(function, |builder, value| {
        let inst = builder.function[value].clone();
        let (Op::Load(access) | Op::Store(access)) = inst.op else {
            return None;
        };
        let ty = builder.function.accessed_type(value);
        if [8, 16, 32, 64].contains(&ty.bits()) {
            return None;
        }
        let mut loaded = builder.constant(ty, 0);
        for byte in 0..ty.bytes() {
            let address = builder.offset_by(inst.args[0], byte);
            if let Some(&stored) = inst.args.get(1) {
                let bits = builder.binary_with(BinaryOp::LShr, stored, 8 * byte);
                let bits = builder.resize(CastOp::ZeroExtend, bits, Type::I8);
                builder.push(Op::Store(access.at(byte)), Type::Void, &[address, bits]);
            } else {
                let bits = builder.push(Op::Load(access.at(byte)), Type::I8, &[address]);
                let bits = builder.resize(CastOp::ZeroExtend, bits, ty);
                let bits = builder.binary_with(BinaryOp::Shl, bits, 8 * byte);
                loaded = builder.binary(BinaryOp::Or, bits, loaded);
            }
        }
        Some(loaded)
    });
}
