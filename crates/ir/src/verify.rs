//! Checks that a function is well formed:
//!
//! - each block is in the layout once, edges stay within it, and none leads to the entry;
//! - each value is defined once, and its definition dominates its uses;
//! - edges pass what their target takes, and returns give what the function does;
//! - instructions have the arguments and type that their operation needs.

use crate::{
    BinaryOp, Block, CastOp, Cfg, Function, Inst, Op, SecondaryMap, Terminator, Type, UnaryOp,
    Value,
};

/// A broken rule, which is always a bug in the code that made the function.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum VerifyError {
    #[error("{0} is in the layout twice")]
    RepeatedBlock(Block),
    #[error("{0} has an edge to the entry or out of the layout")]
    InvalidEdge(Block),
    #[error("{0} is defined twice, or in the wrong place for its operation")]
    MisplacedValue(Value),
    #[error("{value} is used in {block}, which its definition does not dominate")]
    Undominated { value: Value, block: Block },
    #[error("the terminator of {0} passes values of the wrong types")]
    MistypedTerminator(Block),
    #[error("{value} is a {op:?} of {args:?} that gives {ty}")]
    Mistyped {
        value: Value,
        op: Op,
        args: Vec<Type>,
        ty: Type,
    },
}

/// Checks the reachable part of a function.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let mut is_placed = SecondaryMap::new();
    let mut definitions: SecondaryMap<Value, Option<(Block, usize)>> = SecondaryMap::new();
    for &block in &function.layout {
        if std::mem::replace(&mut is_placed[block], true) {
            return Err(VerifyError::RepeatedBlock(block));
        }
        let params = function[block].params.iter().map(|&param| (param, 0));
        for (value, position) in params.chain(function[block].insts.iter().copied().zip(1..)) {
            let op = function[value].op;
            let fits = !op.is_constant() && (op == Op::Param) == (position == 0);
            if definitions[value].replace((block, position)).is_some() || !fits {
                return Err(VerifyError::MisplacedValue(value));
            }
        }
    }

    let cfg = Cfg::new(function);
    for &block in cfg.order() {
        let check_use = |value: Value, position: usize| match definitions[value] {
            _ if function[value].op.is_constant() => Ok(()),
            Some((defining_block, defined)) if defining_block == block && defined < position => {
                Ok(())
            }
            Some((defining_block, _))
                if defining_block != block && cfg.dominates(defining_block, block) =>
            {
                Ok(())
            }
            _ => Err(VerifyError::Undominated { value, block }),
        };
        for (&value, position) in function[block].insts.iter().zip(1..) {
            let inst = &function[value];
            inst.operands()
                .try_for_each(|operand| check_use(operand, position))?;
            let args: Vec<Type> = inst.args.iter().map(|&arg| function[arg].ty).collect();
            let guard_fits = inst
                .guard
                .is_none_or(|guard| function[guard].ty == Type::BOOL);
            if !guard_fits || !is_well_typed(inst, &args) {
                let (op, ty) = (inst.op, inst.ty);
                return Err(VerifyError::Mistyped {
                    value,
                    op,
                    args,
                    ty,
                });
            }
        }
        let terminator = &function[block].terminator;
        terminator
            .operands()
            .try_for_each(|operand| check_use(operand, usize::MAX))?;
        if terminator
            .successors()
            .any(|to| !is_placed[to] || to == function.entry())
        {
            return Err(VerifyError::InvalidEdge(block));
        }
        if !passes_right_types(function, terminator) {
            return Err(VerifyError::MistypedTerminator(block));
        }
    }
    Ok(())
}

fn passes_right_types(function: &Function, terminator: &Terminator) -> bool {
    let type_of = |value: &Value| function[*value].ty;
    let own = match terminator {
        Terminator::Jump(_) => true,
        Terminator::Branch(condition, _) => type_of(condition) == Type::BOOL,
        Terminator::Return(value) => value.as_ref().map_or(Type::Void, type_of) == function.result,
    };
    own && terminator.edges().iter().all(|edge| {
        let params = &function[edge.target].params;
        edge.args.iter().map(type_of).eq(params.iter().map(type_of))
    })
}

fn is_well_typed(inst: &Inst, args: &[Type]) -> bool {
    let ty = inst.ty;
    let on = |floats: bool| if floats { ty.is_float() } else { ty.is_int() };
    match (inst.op, args) {
        (Op::Unary(op), &[x]) => x == ty && on((op as u8) < UnaryOp::Abs as u8),
        (Op::Binary(op), &[a, b]) => [a, b] == [ty; 2] && on(op as u8 >= BinaryOp::FAdd as u8),
        (Op::Ternary(_), &[a, b, c]) => [a, b, c] == [ty; 3],
        (Op::Cast(op), &[from]) => is_valid_cast(op, from, ty),
        (Op::IntCompare(_), &[a, b]) => a == b && !a.is_float() && ty == Type::BOOL,
        (Op::FloatCompare(_), &[a, b]) => a == b && a.is_float() && ty == Type::BOOL,
        (Op::Select, &[Type::BOOL, a, b]) => [a, b] == [ty; 2],
        (Op::Offset, [Type::Ptr, Type::I64]) => ty == Type::Ptr,
        (Op::Load(_), [Type::Ptr]) => ty != Type::Void,
        (Op::Store(_), &[Type::Ptr, value]) => value != Type::Void && ty == Type::Void,
        (Op::Atomic(_), &[Type::Ptr, operand]) => operand == ty,
        (Op::CompareExchange, &[Type::Ptr, expected, new]) => [expected, new] == [ty; 2],
        (Op::Copy(_), [Type::Ptr, Type::Ptr, Type::I64])
        | (Op::Fill(_), [Type::Ptr, Type::I8, Type::I64])
        | (Op::Fence, []) => ty == Type::Void,
        (Op::Call(_), _) | (Op::CallIndirect, [Type::Ptr, ..]) => true,
        (op, _) => {
            crate::llvm::externals::symbol(op).is_some()
                && crate::llvm::externals::signature(op) == (ty, args)
        }
    }
}

fn is_valid_cast(op: CastOp, from: Type, to: Type) -> bool {
    let (widens, narrows) = (from.bits() < to.bits(), from.bits() > to.bits());
    match op {
        CastOp::Truncate => from.is_int() && to.is_int() && narrows,
        CastOp::ZeroExtend | CastOp::SignExtend => from.is_int() && to.is_int() && widens,
        CastOp::FloatExtend => from.is_float() && to.is_float() && widens,
        CastOp::FloatTruncate => from.is_float() && to.is_float() && narrows,
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => from.is_float() && to.is_int(),
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => from.is_int() && to.is_float(),
        CastOp::Bitcast => from.bits() == to.bits(),
    }
}
