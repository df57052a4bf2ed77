//! Pointers that change their address space. Clang converts any to the generic one, which stands for
//! `thread`, and casts between any two.

use super::code::{Code, Instruction, has_object, operands, space_of};
use super::{GENERIC_POINTERS, Refusals, Rule, is_address_space};
use crate::llvm::{overload_name, text};
use crate::tokens::{Kind, Tokens};

const CAST: &str = "addrspacecast (";

pub(super) fn check<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    instruction: &Instruction<'t>,
) {
    if instruction.opcode == "addrspacecast" {
        written_cast(refusals, code, instruction);
        return;
    }
    folded_casts(refusals, code, instruction);
    if refusals.version >= GENERIC_POINTERS {
        return;
    }
    if instruction.call.is_some() {
        call(refusals, code, instruction);
        deduced_call(refusals, code, instruction);
    } else if matches!(instruction.opcode, "store" | "ret")
        && let Some(value) = text::split(instruction.operands).next()
        && let Some(space) = converted_from(code, value)
        && let Some(token) = code.token(instruction.operands)
    {
        let message = format!(
            "a thread pointer or reference to {space} memory; declare it '{space}', or copy the value"
        );
        refusals.add(Rule::WrongSpace, token, message);
    }
}

/// The address space that a generic pointer was converted from.
fn converted_from(code: &Code, operand: &str) -> Option<&'static str> {
    if !operand.starts_with("ptr ") || space_of(operand) != "thread" || operand.contains("byval(") {
        return None;
    }
    if let Some((_, folded)) = operand.split_once(CAST) {
        return is_in_named_space(code, folded).then(|| space_of(folded));
    }
    let cast = code
        .definition(operand)
        .filter(|it| it.opcode == "addrspacecast")?;
    // A reference to a component is bound to a copy, and `components` refuses a pointer.
    let source = code.definition(cast.conversion()?.1);
    (!source.is_some_and(|source| code.is_component(source))).then(|| space_of(cast.operands))
}

/// Whether a constant is the address of a variable for which the source chose an address space.
/// Clang chooses one for strings and `constexpr` variables.
fn is_in_named_space(code: &Code, constant: &str) -> bool {
    let global = text::symbol(constant).map(|symbol| symbol.trim_end_matches([',', ')']));
    let node = global.and_then(|it| code.module.debug_node(code.module.index.global(it)?));
    node.is_some_and(|node| node.field("expr") != Some("!DIExpression()"))
        && space_of(constant) != "thread"
}

fn call<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    instruction: &Instruction<'t>,
) -> Option<()> {
    let (symbol, arguments) = instruction.call?;
    if !arguments.contains("ptr ") || symbol.starts_with("llvm.") {
        return None;
    }
    let operands = operands(arguments).into_iter().enumerate();
    let converted =
        operands.filter_map(|(position, it)| Some((position, converted_from(code, it)?)));
    let converted = Vec::from_iter(converted);
    let function = converted.first().and_then(|_| code.user_function(symbol))?;
    let token = code.token(instruction.operands)?;
    let name = overload_name(&function.text("name"));
    let class = function
        .child("scope")
        .map(|it| overload_name(&it.text("name")));
    let objects = usize::from(has_object(function));
    // The rewriter keeps one of these for all address spaces.
    let is_shared = name == "operator=" || Some(name.trim_start_matches('~')) == class.as_deref();
    for (position, space) in converted {
        if position >= objects {
            add_argument(refusals, token, &name, position - objects, space);
        } else if !is_shared {
            let message = format!(
                "the thread method '{name}' on an object in {space} memory; add an overload with '{space}' after its parameters, or call it on a copy"
            );
            refusals.add(Rule::WrongObjectSpace, token, message);
        }
    }
    Some(())
}

/// For a `thread const T&`, clang makes the argument's address space part of `T`, and converts nothing.
fn deduced_call<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    instruction: &Instruction<'t>,
) -> Option<()> {
    let (symbol, arguments) = instruction.call?;
    if !arguments.contains("ptr addrspace") || !symbol.contains("U3AS") {
        return None;
    }
    let function = code.user_function(symbol)?;
    if !function.text("name").ends_with('>') {
        return None;
    }
    let call = code.written_call(instruction)?;
    let name = refusals.tokens.at(call.name);
    let operands = operands(arguments)
        .into_iter()
        .skip(usize::from(has_object(function)));
    for (position, operand) in operands.enumerate() {
        let is_component = code
            .definition(operand)
            .is_some_and(|it| code.is_component(it));
        if operand.starts_with("ptr addrspace")
            && !is_component
            && code.symbols.takes_only_thread(name, position)
        {
            add_argument(refusals, call.name, name, position, space_of(operand));
        }
    }
    Some(())
}

fn add_argument(refusals: &mut Refusals, token: usize, name: &str, position: usize, space: &str) {
    let number = position + 1;
    let message = format!(
        "{space} memory as argument {number} of '{name}', which takes thread memory; add an overload for '{space}', or pass a copy"
    );
    refusals.add(Rule::WrongSpace, token, message);
}

fn written_cast<'t>(
    refusals: &mut Refusals,
    code: &Code<'_, 't>,
    cast: &Instruction<'t>,
) -> Option<()> {
    let tokens = refusals.tokens;
    let (from, to) = (space_of(cast.operands), space_of(cast.conversion()?.2));
    // A pointer that seems to be `thread` may then point anywhere.
    if from == "thread" && refusals.version >= GENERIC_POINTERS {
        return None;
    }
    let token = code.token(cast.operands)?;
    let is_written = match to {
        "thread" => starts_thread_cast(tokens, token),
        // Nothing converts to these implicitly, but the rewriter casts the result of `new`.
        _ => {
            let statement = (token..tokens.len()).map(|it| tokens.at(it));
            !statement
                .take_while(|it| !matches!(*it, ";" | "{"))
                .any(|it| it == "new")
        }
    };
    if is_written {
        add_cast(refusals, token, from, to);
    }
    Some(())
}

/// Whether the token is at `(thread T*)p` or `*(thread T*)p`, or at its `p`. Anything longer may
/// convert some other pointer, and implicitly.
fn starts_thread_cast(tokens: &Tokens, token: usize) -> bool {
    let open = match tokens.at(token) {
        "*" => token + 1,
        "(" => token,
        _ => tokens.partner(token - 1),
    };
    let (target, operand) = (tokens.inside(open), tokens.skip(open));
    tokens.at(open) == "("
        && tokens.before(target.end) == "*"
        && target
            .map(|it| tokens.at(it))
            .find(|it| is_address_space(it))
            == Some("thread")
        && tokens.is(operand, Kind::Word)
        && matches!(tokens.at(operand + 1), ";" | "," | ")" | "=")
}

/// Finds the casts of variables' addresses, which are constants inside other instructions.
fn folded_casts<'t>(refusals: &mut Refusals, code: &Code<'_, 't>, instruction: &Instruction<'t>) {
    for folded in instruction.operands.split(CAST).skip(1) {
        let to = folded
            .split_once(" to ")
            .map_or("thread", |(_, to)| space_of(to));
        if to != "thread"
            && to != space_of(folded)
            && is_in_named_space(code, folded)
            && let Some(token) = code.token(instruction.operands)
        {
            add_cast(refusals, token, space_of(folded), to);
        }
    }
}

fn add_cast(refusals: &mut Refusals, token: usize, from: &str, to: &str) {
    let message = format!("a cast from {from} memory to {to} memory; cast to a '{from}' pointer");
    refusals.add(Rule::CastBetweenSpaces, token, message);
}
