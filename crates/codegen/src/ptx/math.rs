//! Writes the floating-point operations that LLVM would get wrong or make slow.

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{
    BinaryOp, CastOp, EntitySet, FastMath, Function, Inst, Op, Type, UnaryOp, Value,
};

use super::transfer::register_letter;

pub(super) struct Math {
    /// The values whose very bits may be seen, as opposed to the numbers that they stand for.
    exposed: EntitySet<Value>,
}

impl Math {
    pub fn new(function: &Function) -> Self {
        let mut exposed = EntitySet::new();
        for &block in &function.layout {
            let insts = function[block].insts.iter().map(|&value| &function[value]);
            let copied = insts
                .filter(|inst| !is_arithmetic(inst))
                .flat_map(Inst::operands);
            exposed.extend(copied.chain(function[block].terminator.operands()));
        }
        Self { exposed }
    }

    pub fn write(
        &self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &Operands,
    ) -> Option<Operand> {
        let inst = &function[value];
        let x = &operands[*inst.args.first()?];
        let mut native = |name| out.call(&format!("llvm.nvvm.{name}"), Type::Float, 1, &[x]);
        Some(match (inst.op, x.ty) {
            (Op::Unary(UnaryOp::FastRsqrt), _) => native("rsqrt.approx.ftz.f"),
            (Op::Unary(UnaryOp::NativeExp2), _) => native("ex2.approx.ftz.f32"),
            (Op::Unary(UnaryOp::NativeLog2), _) => native("lg2.approx.ftz.f"),
            (Op::Unary(UnaryOp::NativeSin), _) => native("sin.approx.ftz.f"),
            (Op::Unary(UnaryOp::NativeCos), _) => native("cos.approx.ftz.f"),
            // The instructions for these are free within arithmetic, but change denormals and NaNs.
            (Op::Unary(op @ (UnaryOp::FNeg | UnaryOp::FAbs)), ty)
                if self.exposed.contains(value) =>
            {
                let (width, sign) = (ty.bits(), ty.sign_bit());
                let (name, mask) = if op == UnaryOp::FNeg {
                    ("xor", sign)
                } else {
                    ("and", sign - 1)
                };
                assembly(out, ty, &format!("{name}.b{width} $0, $1, {mask};"), x)
            }
            // LLVM's choice gives zero or NaN for divisors above 2¹²⁶. Its reciprocal is fine.
            (Op::Binary(BinaryOp::FDiv), Type::Float)
                if inst.math.allows(FastMath::APPROXIMATE)
                    && x.bits != Some(1_f32.to_bits().into()) =>
            {
                out.call(
                    "llvm.nvvm.div.full.ftz",
                    Type::Float,
                    1,
                    &[x, &operands[inst.args[1]]],
                )
            }
            // The instruction saturates and takes NaN to zero by itself, which LLVM does not know.
            (Op::Cast(op @ (CastOp::FloatToSigned | CastOp::FloatToUnsigned)), Type::Float)
                if matches!(inst.ty.bits(), 8 | 16 | 32) =>
            {
                let sign = if op == CastOp::FloatToSigned {
                    's'
                } else {
                    'u'
                };
                let convert = format!("cvt.rzi.ftz.{sign}{}.f32 $0, $1;", inst.ty.bits());
                let word = assembly(out, Type::I32, &convert, x);
                out.cast(CastOp::Truncate, &word, inst.ty)
            }
            _ => return None,
        })
    }
}

/// Whether an instruction takes its floating-point operands only as numbers.
fn is_arithmetic(inst: &Inst) -> bool {
    match inst.op {
        Op::Unary(op) => !matches!(op, UnaryOp::FNeg | UnaryOp::FAbs),
        Op::Binary(op) => op != BinaryOp::CopySign,
        Op::Cast(op) => op != CastOp::Bitcast,
        Op::Ternary(_) | Op::FloatCompare(_) => true,
        _ => false,
    }
}

/// Writes one PTX instruction that has no effect but its value.
fn assembly(out: &mut Writer, ty: Type, instruction: &str, operand: &Operand) -> Operand {
    let bits = out.cast(CastOp::Bitcast, operand, operand.ty.as_int());
    let (result, constraints) = (
        ty.as_int(),
        format!("={},{}", register_letter(ty), register_letter(bits.ty)),
    );
    let call = format_args!(
        "call {result} asm \"{instruction}\", \"{constraints}\"({bits}) nounwind willreturn memory(none)"
    );
    let result = out.assign(result, 1, call);
    out.cast(CastOp::Bitcast, &result, ty)
}
