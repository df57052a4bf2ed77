//! Finds what an instruction is equal to, from its operands alone.

use anymetal_ir::{BinaryOp, CastOp, Function, Op, Type, Value, eval};
use smallvec::SmallVec;

/// An existing value or a constant that can stand for a pure instruction. The instruction itself
/// may be put in a more usual form.
pub fn fold(function: &mut Function, value: Value) -> Option<Value> {
    let (op, ty) = (function[value].op, function[value].ty);
    let args = function[value].args.clone();
    let known: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| function.bits_of(arg)).collect();
    if let (Some(known), Some(&first), ..=64) = (known, args.first(), ty.bits())
        && let Some(bits) = eval::pure(op, ty, function[first].ty, &known)
        && (ty != Type::Ptr || bits == 0)
    {
        return Some(function.constant(ty, bits));
    }
    match (op, &args[..]) {
        (Op::Select, &[_, a, b]) if a == b => Some(a),
        (Op::Select, &[condition, a, b])
            if ty == Type::BOOL && function.bits_of(condition).is_none() =>
        {
            let (op, other) = match (function.bits_of(a), function.bits_of(b)) {
                (_, Some(0)) => (BinaryOp::And, a),
                (Some(1), _) => (BinaryOp::Or, b),
                _ => return None,
            };
            (function[value].op, function[value].args) =
                (Op::Binary(op), [condition, other][..].into());
            fold(function, value)
        }
        (Op::Select, &[condition, a, b]) => Some(if function.bits_of(condition)? == 1 {
            a
        } else {
            b
        }),
        (Op::Offset, &[pointer, bytes]) => (function.bits_of(bytes)? == 0).then_some(pointer),
        (Op::Binary(op), &[left, right]) if ty.is_int() => {
            fold_binary(function, value, op, left, right)
        }
        (Op::Cast(outer), &[middle]) => {
            let Op::Cast(inner) = function[middle].op else {
                return None;
            };
            let source = function[middle].args[0];
            let undoes = matches!(
                (inner, outer),
                (CastOp::Bitcast, CastOp::Bitcast)
                    | (CastOp::ZeroExtend | CastOp::SignExtend, CastOp::Truncate)
            );
            (undoes && function[source].ty == ty).then_some(source)
        }
        _ => None,
    }
}

fn fold_binary(
    function: &mut Function,
    value: Value,
    op: BinaryOp,
    mut left: Value,
    mut right: Value,
) -> Option<Value> {
    use BinaryOp::*;
    if matches!(op, Add | Mul | And | Or | Xor) && function.bits_of(left).is_some() {
        function[value].args.swap(0, 1);
        std::mem::swap(&mut left, &mut right);
    }
    let ones = function[value].ty.mask();
    match (op, function.bits_of(right)?) {
        (Add | Sub | USubSat | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv, 1) => Some(left),
        (Mul | And, 0) => Some(right),
        (URem, 1) => Some(function.constant(function[value].ty, 0)),
        (And, bits) if bits == ones => Some(left),
        (Or, bits) if bits == ones => Some(right),
        _ => None,
    }
}
