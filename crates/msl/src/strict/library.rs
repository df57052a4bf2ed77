//! Calls that our library takes and Apple's does not: without a header, ambiguous ones, and those
//! with memory or arguments for which it has no overload.

use std::ops::Range;

use super::code::{Code, Instruction, WrittenCall, operands, space_of};
use super::names::Number;
use super::{GENERIC_POINTERS, Refusals, Rule};
use crate::tokens::Tokens;

/// How the names of the headers begin. Which of Apple's include which is not specified, so any one
/// counts as all.
const HEADERS: [&str; 4] = ["metal_", "metal/", "simd/", "MetalPerformancePrimitives/"];

/// The namespaces whose functions take only `float`, so that no call of them is ambiguous.
const ONLY_FLOAT: [&str; 2] = ["fast", "precise"];

/// How the source reaches the library.
pub(super) struct Usage {
    has_header: bool,
    /// Whether a plain name may mean a function of [`ONLY_FLOAT`].
    opens_float_namespace: bool,
}

impl Usage {
    pub fn new(tokens: &Tokens) -> Self {
        let opens = |&index: &usize| {
            let mut rest = (index..tokens.len())
                .map(|it| tokens.at(it))
                .take_while(|it| !matches!(*it, ";" | "{" | "="));
            matches!(tokens.at(index), "using" | "namespace")
                && rest.any(|it| ONLY_FLOAT.contains(&it))
        };
        Self {
            has_header: (tokens.includes.iter())
                .any(|name| HEADERS.iter().any(|it| name.starts_with(it))),
            opens_float_namespace: tokens.user_code().any(|index| opens(&index)),
        }
    }

    pub fn check<'t>(
        &self,
        refusals: &mut Refusals,
        code: &Code<'_, 't>,
        instruction: &Instruction<'t>,
    ) -> Option<()> {
        let (symbol, arguments) = instruction.call?;
        if !symbol.starts_with("_ZN5metal") && !symbol.starts_with("_Z7as_type")
            || code.user_function(symbol).is_some()
        {
            return None;
        }
        let tokens = refusals.tokens;
        let call = code.written_call(instruction)?;
        let (name, operands) = (tokens.at(call.name), operands(arguments));
        let is_constructor = ["C1E", "C2E", "C1I", "C2I"]
            .iter()
            .any(|it| symbol.contains(it));
        if is_constructor || matches!(tokens.before(call.name), "." | "->") {
            return None;
        }
        if name == "as_type" {
            if operands.first()?.starts_with("ptr ") && !arguments.contains("byval(") {
                let message = "'as_type' of a pointer; use 'reinterpret_cast'";
                refusals.add(Rule::LibraryArgument, call.name, message);
            }
            return Some(());
        }
        if !self.has_header {
            let message = format!("'{name}' without its header; add '#include <metal_stdlib>'");
            refusals.add(Rule::MissingHeader, call.name, message);
        }
        refusals.add_if_before(function_since(name), call.name, &format!("'{name}'"));
        memory(refusals, code, symbol, &call, &operands);
        let is_qualified = tokens.before(call.name) == "::";
        let is_only_float = match is_qualified {
            true => tokens.before(call.name - 1) != "metal",
            false => self.opens_float_namespace,
        };
        if !is_only_float && tokens.at(call.name + 1) == "(" {
            ambiguity(refusals, code, &call, &operands);
        }
        Some(())
    }
}

fn function_since(name: &str) -> u32 {
    match name {
        "atomic_thread_fence" => 320,
        "pack_float_to_snorm10a2" | "pack_half_to_snorm10a2" => 400,
        _ => 0,
    }
}

/// Checks the functions that take memory or order it.
fn memory(
    refusals: &mut Refusals,
    code: &Code,
    symbol: &str,
    call: &WrittenCall,
    operands: &[&str],
) {
    let name = refusals.tokens.at(call.name);
    let is_atomic = name.starts_with("atomic_") && name.ends_with("_explicit");
    let pointer = match name {
        "threadgroup_barrier" | "simdgroup_barrier" if call.arguments.len() > 1 => {
            return refusals.add_if_before(410, call.name, "a barrier with a memory order");
        }
        "simdgroup_load" | "simdgroup_store" => operands.get(1),
        _ if is_atomic => operands.first(),
        _ => None,
    };
    let Some(pointer) = pointer else {
        return;
    };
    let space = match (
        code.definition(pointer),
        pointer.split_once("addrspacecast ("),
    ) {
        (Some(cast), _) if cast.opcode == "addrspacecast" && space_of(pointer) == "thread" => {
            space_of(cast.operands)
        }
        (_, Some((_, folded))) => space_of(folded),
        _ => space_of(pointer),
    };
    if space == "constant" || space == "thread" && refusals.version < GENERIC_POINTERS {
        let message = format!("'{name}' on {space} memory; use device or threadgroup memory");
        refusals.add(Rule::LibraryArgument, call.name, message);
    }
    if is_atomic
        && space == "threadgroup"
        && symbol.contains("6atomicIfE")
        && refusals.version < 410
    {
        let message = "an atomic_float in threadgroup memory before Metal 4.1; use device memory, or an atomic_uint with the float's bits";
        refusals.add(Rule::LibraryArgument, call.name, message);
    }
    // The last parameter has a default.
    if is_atomic && call.arguments.len() == operands.len() {
        refusals.add_if_before(410, call.name, "an atomic function with memory flags");
    }
}

/// Apple's functions have one overload for `half` and one for `float`. Neither is better for
/// integers alone, or for one of each.
fn ambiguity(
    refusals: &mut Refusals,
    code: &Code,
    call: &WrittenCall,
    operands: &[&str],
) -> Option<()> {
    let is_real = |operand: &&str| operand.starts_with("float ") || operand.starts_with("half ");
    let name = refusals.tokens.at(call.name);
    let values = if name == "select" {
        operands.get(..2)?
    } else {
        operands
    };
    if values.is_empty() || !values.iter().all(is_real) || operands.len() != call.arguments.len() {
        return None;
    }
    let types = (values.iter().zip(&call.arguments))
        .map(|(operand, written)| written_type(refusals, code, operand, written.clone()));
    let types = Vec::from_iter(types);
    let has = |number| types.contains(&Some(number));
    let message = if types.iter().all(|it| *it == Some(Number::Integer)) {
        format!(
            "'{name}' of integers, which could mean float or half; write 'float(...)' around the argument"
        )
    } else if has(Number::Half) && has(Number::Float) {
        format!(
            "'{name}' of a half and a float, which is ambiguous; convert one to the other's type"
        )
    } else {
        return None;
    };
    refusals.add(Rule::Ambiguous, call.name, message);
    Some(())
}

/// The type of an argument before it was converted to its parameter's.
fn written_type(
    refusals: &Refusals,
    code: &Code,
    operand: &str,
    written: Range<usize>,
) -> Option<Number> {
    if !operand.contains('%') {
        return refusals.names.type_of(written);
    }
    let implicit = code
        .definition(operand)
        .filter(|it| code.token(it.operands) == Some(written.start));
    let llvm_type = match implicit {
        Some(conversion) => conversion.conversion()?.0,
        None => operand.split(' ').next()?,
    };
    Some(match llvm_type {
        "float" => Number::Float,
        "half" => Number::Half,
        "bfloat" => Number::Bfloat,
        _ => Number::Integer,
    })
}
