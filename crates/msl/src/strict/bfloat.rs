//! Implicit conversions that `bfloat` does not have: from `float`, and to or from `half`.

use std::ops::Range;

use super::code::{Code, Instruction, has_object, operands};
use super::names::Number;
use super::{Refusals, Rule};
use crate::llvm::text;
use crate::rewrite::declaration::parts;
use crate::tokens::{Kind, Tokens};

pub(super) fn check<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    instruction: &Instruction<'t>,
) -> Option<()> {
    match instruction.opcode {
        "fptrunc" => mixed_with_half(refusals, code, instruction),
        "store" | "ret"
            if instruction
                .operands
                .trim_start_matches("volatile ")
                .starts_with("bfloat ") =>
        {
            let written = assigned_value(refusals.tokens, code.token(instruction.operands)?)?;
            check_value(
                refusals,
                code,
                text::split(instruction.operands).next()?,
                written,
            )
        }
        "call" if instruction.call?.1.contains("bfloat ") => {
            let (symbol, arguments) = instruction.call?;
            let objects = usize::from(has_object(code.user_function(symbol)?));
            let written = code.written_call(instruction)?.arguments;
            for (operand, written) in operands(arguments).into_iter().skip(objects).zip(written) {
                if operand.starts_with("bfloat ") {
                    check_value(refusals, code, operand, written);
                }
            }
            Some(())
        }
        _ => None,
    }
}

/// The value of the assignment, the initialisation or the `return` that clang puts at `token`.
fn assigned_value(tokens: &Tokens, token: usize) -> Option<Range<usize>> {
    let start = match tokens.at(token) {
        "=" | "return" => token + 1,
        _ if tokens.at(token + 1) == "=" && tokens.is(token, Kind::Word) => token + 2,
        _ => return None,
    };
    let mut ends = parts(tokens, start..tokens.len());
    Some(start..ends.find(|&it| matches!(tokens.at(it), ";" | "," | ")" | "}"))?)
}

/// Checks a `bfloat` operand, for which the source has the expression `written`.
fn check_value(
    refusals: &mut Refusals,
    code: &Code,
    operand: &str,
    written: Range<usize>,
) -> Option<()> {
    let is_float = match code.definition(operand) {
        Some(it) => it.opcode == "fptrunc" && code.token(it.operands)? == written.start,
        None if operand.contains('%') => false,
        None => refusals.names.type_of(written.clone())? >= Number::Unsuffixed,
    };
    if is_float {
        let message =
            "an implicit conversion from float to bfloat; write 'bfloat(...)' around the value";
        refusals.add(Rule::ImplicitBfloat, written.start, message);
    }
    Some(())
}

/// Clang converts one operand to the other's type by way of `float`, all at one place.
fn mixed_with_half<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    narrowing: &Instruction<'t>,
) -> Option<()> {
    let (_, value, to) = narrowing.conversion()?;
    let widening = code.definition(value).filter(|it| it.opcode == "fpext")?;
    let token = code.token(narrowing.operands)?;
    if widening.conversion()?.0 != to && code.token(widening.operands)? == token {
        let message = "an operation on a bfloat and a half; convert one of them to float";
        refusals.add(Rule::ImplicitBfloat, token, message);
    }
    Some(())
}
