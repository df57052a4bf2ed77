//! Writes one scalar instruction: memory operations and calls here, and the rest through `pure`.

use super::branching::Branching;
use super::function::Operands;
use super::writer::{Operand, Writer, list};
use crate::llvm::externals;
use crate::{Access, BinaryOp, CastOp, FastMath, Function, Op, Type, Unroll, Value};

/// Writes a value in the portable dialect, under its guard.
pub fn instruction(
    out: &mut Writer,
    function: &Function,
    value: Value,
    operands: &Operands,
) -> Operand {
    match function[value].guard {
        Some(guard) => out.guarded(&operands[guard], |out| {
            unguarded(out, function, value, operands)
        }),
        None => unguarded(out, function, value, operands),
    }
}

fn unguarded(out: &mut Writer, function: &Function, value: Value, operands: &Operands) -> Operand {
    let inst = &function[value];
    let args: Vec<&Operand> = inst.args.iter().map(|&arg| &operands[arg]).collect();
    let ty = inst.ty;
    match (inst.op, &args[..]) {
        (Op::Const(bits), _) => Operand::constant(ty, 1, bits),
        (Op::Global(global), _) => Operand::named(ty, 1, format_args!("@{global}")),
        (Op::FunctionAddress(id), _) => Operand::named(ty, 1, format_args!("@{id}")),
        (Op::Local(local), _) => {
            let local = &function[local];
            out.assign(
                ty,
                1,
                format_args!("alloca [{} x i8], align {}", local.size, local.align),
            )
        }
        // LLVM narrows `half(float(a) + float(b))` to a `half` addition. That addition would keep
        // the fast-math flags of the `float` one, and LLVM would assume that a large integer
        // converts to `half` exactly. Both can overflow, so a fence hides how the `float` was
        // computed.
        (Op::Cast(op @ CastOp::FloatTruncate), [x])
            if may_overflow_if_narrowed(function, inst.args[0], 4) =>
        {
            let wide = out.fenced(x);
            out.cast(op, &wide, ty)
        }
        (op, _) => out.operation(op, ty, inst.math, &args),
    }
}

/// Whether an optimiser might find a float to be a sum, product or quotient, or to be converted
/// from an integer of more than 16 bits. It looks `depth` instructions deep.
fn may_overflow_if_narrowed(function: &Function, value: Value, depth: u32) -> bool {
    use BinaryOp::{CopySign, FMax, FMin};
    let inst = &function[value];
    match inst.op {
        Op::Const(_) => false,
        Op::Cast(CastOp::SignedToFloat | CastOp::UnsignedToFloat) => {
            function[inst.args[0]].ty.bits() > 16
        }
        Op::Cast(CastOp::FloatExtend) => function[inst.args[0]].ty == Type::BFloat,
        Op::Unary(_) | Op::Binary(FMin | FMax | CopySign) if depth > 0 => {
            (inst.args.iter()).any(|&arg| may_overflow_if_narrowed(function, arg, depth - 1))
        }
        _ => true,
    }
}

impl Writer {
    /// Writes any operation that stands in a block, on scalars.
    pub fn operation(&mut self, op: Op, ty: Type, math: FastMath, args: &[&Operand]) -> Operand {
        match (op, args) {
            (Op::Load(access), [pointer]) => self.load(ty, 1, pointer, access),
            (Op::Store(access), [pointer, value]) => self.store(pointer, value, access),
            (Op::Atomic(op), [pointer, operand]) => {
                let op = op.spelling();
                self.assign(
                    ty,
                    1,
                    format_args!("atomicrmw {op} {pointer}, {operand} monotonic"),
                )
            }
            (Op::CompareExchange, _) => {
                let text = format_args!("cmpxchg {} monotonic monotonic", list(args));
                let pair = self.assign(ty, 1, text).name;
                self.assign(ty, 1, format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0"))
            }
            (Op::Copy(access) | Op::Fill(access), [to, from, length]) => {
                let name = if from.ty == Type::Ptr {
                    "llvm.memmove"
                } else {
                    "llvm.memset"
                };
                let volatile = Operand::constant(Type::BOOL, 1, access.volatile);
                self.call(name, ty, 1, &[to, from, length, &volatile])
            }
            (Op::Fence, _) => self.assign(ty, 1, "fence seq_cst"),
            (Op::Call(callee), _) => self.call(&callee.to_string(), ty, 1, args),
            (Op::CallIndirect, [pointer, args @ ..]) => {
                let (pointer, args) = (&pointer.name, list(args));
                self.assign(ty, 1, format_args!("call {ty} {pointer}({args})"))
            }
            _ => self.pure(op, ty, math, args),
        }
    }

    /// Writes a load. LLVM takes its alignment as a promise.
    pub fn load(&mut self, ty: Type, lanes: u32, pointer: &Operand, access: Access) -> Operand {
        let (before, after) = access_qualifiers(access, ty);
        let loaded = super::writer::full_type(ty, lanes);
        self.assign(
            ty,
            lanes,
            format_args!("load {before}{loaded}, {pointer}{after}"),
        )
    }

    /// Writes a plain load as a call, so that LLVM cannot take a narrower load's value from it.
    pub fn indivisible_load(
        &mut self,
        ty: Type,
        pointer: &Operand,
        access: Access,
        is_constant: bool,
    ) -> Operand {
        let symbol = externals::load_symbol(access, ty, is_constant);
        let memory = if is_constant { "none" } else { "argmem: read" };
        self.declare(format_args!(
            "declare {ty} @{symbol}(ptr captures(none)) nounwind willreturn nosync memory({memory})"
        ));
        self.call(&symbol, ty, 1, &[pointer])
    }

    /// Writes a store. LLVM takes its alignment as a promise.
    pub fn store(&mut self, pointer: &Operand, value: &Operand, access: Access) -> Operand {
        let (before, after) = access_qualifiers(access, value.ty);
        self.assign(
            Type::Void,
            1,
            format_args!("store {before}{value}, {pointer}{after}"),
        )
    }

    /// The `!llvm.loop` metadata for an unrolling request, to append to the branch of a back edge.
    pub fn loop_attachment(&mut self, request: Unroll) -> String {
        let property = match request {
            Unroll::Cold => "disable_nonforced\"".to_owned(),
            Unroll::Never => "unroll.disable\"".to_owned(),
            Unroll::Enable => "unroll.enable\"".to_owned(),
            Unroll::Full => "unroll.full\"".to_owned(),
            Unroll::By(count) | Unroll::AtLeast(count) => format!("unroll.count\", i32 {count}"),
        };
        // LLVM marks a loop that it has unrolled as not to be unrolled again, unless `followup_all`
        // gives it other properties.
        let followup = match request {
            Unroll::AtLeast(_) => {
                r#", !{!"llvm.loop.unroll.followup_all", !{!"anymetal.unrolled"}}"#
            }
            _ => "",
        };
        let (node, request) = (self.unique(), self.unique());
        self.declare(format_args!(
            "!{node} = distinct !{{!{node}, !{request}{followup}}}"
        ));
        self.declare(format_args!("!{request} = !{{!\"llvm.loop.{property}}}"));
        format!(", !llvm.loop !{node}")
    }
}

fn access_qualifiers(access: Access, ty: Type) -> (String, String) {
    let word = |present, word| if present { word } else { "" };
    let before = [
        word(access.atomic, "atomic "),
        word(access.volatile, "volatile "),
    ];
    let align = if access.atomic {
        ty.bytes()
    } else {
        access.align.into()
    };
    let after = format!("{}, align {align}", word(access.atomic, " monotonic"));
    (before.concat(), after)
}
