//! Pure operations, where a CPU needs other code than the portable LLVM instruction.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{
    BinaryOp, CastOp, FastMath, FloatPredicate, Inst, IntPredicate, Op, TernaryOp, Type, UnaryOp,
    eval,
};

use super::{Builder, doubles};
use crate::cpu::target::Isa;

impl Builder {
    /// Writes a pure instruction with these operands, which are scalars or vectors.
    pub fn arithmetic(&mut self, inst: &Inst, args: &[&Operand]) -> Operand {
        match (inst.op, args) {
            (Op::Unary(UnaryOp::FastRsqrt), [x]) => self.fast_rsqrt(x),
            (Op::Cast(op @ CastOp::FloatExtend), [x]) => {
                // Without the fence, LLVM narrows the arithmetic that follows to half again, and
                // its code for that is slow.
                let wide = self.cast(op, x, inst.ty);
                self.fenced(&wide)
            }
            (Op::Cast(op @ CastOp::FloatTruncate), [x]) => {
                // Without the fence, LLVM merges this with a conversion from an integer, and then
                // forgets that the result may overflow to infinity.
                let wide = self.fenced(x);
                self.cast(op, &wide, inst.ty)
            }
            (Op::Unary(UnaryOp::Round), [x]) => self.round(x),
            (Op::Cast(op @ (CastOp::FloatToSigned | CastOp::FloatToUnsigned)), [x]) => {
                self.float_to_int(op, x, inst.ty)
            }
            (Op::Ternary(TernaryOp::Fma), _) if self.isa == Isa::Sse4 => doubles::fma(self, args),
            (
                Op::Binary(
                    op @ (BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem),
                ),
                [a, b],
            ) if a.lanes > 1 && b.bits.is_none() => self.divide(op, a, b),
            (op, _) => self.pure(op, inst.ty, inst.math, args),
        }
    }

    fn divide(&mut self, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
        if a.ty.bits() <= 32 {
            return doubles::divide(self, op, a, b);
        }
        // 64-bit indices nearly always hold small numbers, which can be divided as doubles.
        let union = self.binary(BinaryOp::Or, a, b);
        let limit = union.like(i32::MAX as u32);
        let is_small = self.compare(IntPredicate::Ule, &union, &limit);
        let are_small = self.all(&is_small);
        let narrowly = |out: &mut Self| {
            let [a_bits, b_bits] = [a, b].map(|x| out.cast(CastOp::Truncate, x, Type::I32));
            let result = doubles::divide(out, op, &a_bits, &b_bits);
            vec![out.cast(CastOp::ZeroExtend, &result, a.ty)]
        };
        self.likely_if_else(&are_small, narrowly, |out| vec![out.binary(op, a, b)])
            .remove(0)
    }

    fn float(&mut self, op: Op, args: &[&Operand]) -> Operand {
        let ty = if matches!(op, Op::FloatCompare(_)) {
            Type::BOOL
        } else {
            Type::Float
        };
        self.pure(op, ty, FastMath::default(), args)
    }

    fn fast_rsqrt(&mut self, x: &Operand) -> Operand {
        let constant = |value: f32| x.like(value.to_bits());
        let estimator = match (self.isa, x.lanes) {
            (Isa::Avx512, lanes @ (4 | 8 | 16)) => {
                format!("llvm.x86.avx512.rsqrt14.ps.{}", lanes * 32)
            }
            _ => {
                let root = self.float(Op::Unary(UnaryOp::Sqrt), &[x]);
                return self.binary(BinaryOp::FDiv, &constant(1.0), &root);
            }
        };
        let every_lane = Operand::constant(Type::Int(x.lanes.max(8) as u8), 1, u128::MAX);
        let estimate = self.call(&estimator, Type::Float, x.lanes, &[x, x, &every_lane]);
        // One Newton step. Where it gives NaN, at zero and infinity, the estimate is exact.
        let root = self.binary(BinaryOp::FMul, x, &estimate);
        let minus_half = self.binary(BinaryOp::FMul, &estimate, &constant(-0.5));
        let error = self.float(
            Op::Ternary(TernaryOp::Fma),
            &[&root, &minus_half, &constant(0.5)],
        );
        let refined = self.float(Op::Ternary(TernaryOp::Fma), &[&estimate, &error, &estimate]);
        let is_number = self.float(Op::FloatCompare(FloatPredicate::Ord), &[&error, &error]);
        self.select(&is_number, &refined, &estimate)
    }

    /// Rounds half away from zero, which LLVM would leave to a library call.
    fn round(&mut self, x: &Operand) -> Operand {
        let nudge = self.binary(BinaryOp::CopySign, &x.like(0.5f32.next_down().to_bits()), x);
        let nudged = self.binary(BinaryOp::FAdd, x, &nudge);
        self.float(Op::Unary(UnaryOp::Trunc), &[&nudged])
    }

    /// A saturating conversion. LLVM's own would be scalarised, one lane at a time.
    fn float_to_int(&mut self, op: CastOp, x: &Operand, ty: Type) -> Operand {
        let saturated = |x: f32| eval::cast(op, Type::Float, ty, x.to_bits().into());
        let is_signed = op == CastOp::FloatToSigned;
        let end = 2f32.powi((ty.bits() - u32::from(is_signed)) as i32);
        let start = if is_signed { -end } else { 0.0 };
        let zero = Operand::constant(ty, x.lanes, 0u8);
        let text = format_args!("{} {x} to {}", op.spelling(), zero.full_type());
        let mut result = self.assign(ty, x.lanes, text);
        for (predicate, bound) in [
            (FloatPredicate::Oge, end),
            (FloatPredicate::Ole, start),
            (FloatPredicate::Uno, f32::NAN),
        ] {
            let other = if bound.is_nan() {
                x.clone()
            } else {
                x.like(bound.to_bits())
            };
            let is_beyond = self.float(Op::FloatCompare(predicate), &[x, &other]);
            result = self.select(&is_beyond, &zero.like(saturated(bound)), &result);
        }
        result
    }
}
