//! The parts of C++ that Metal lacks, and the names that it reserves.

use super::names::{Number, scalar_type};
use super::{Refusals, Rule, is_address_space};
use crate::rewrite::declaration::{is_attribute, parts};
use crate::tokens::{Kind, Tokens};

pub(super) fn check(refusals: &mut Refusals) {
    let tokens = refusals.tokens;
    for index in tokens.user_code().filter(|&it| tokens.is(it, Kind::Word)) {
        if let Some(message) = forbidden(tokens, index) {
            refusals.add(Rule::ForbiddenCpp, index, message);
        } else if let Some(message) = missing_type(refusals, index) {
            refusals.add(Rule::MissingType, index, message);
        } else if is_reserved_name(refusals, index) {
            let message = format!(
                "the keyword '{}' as a name; choose another",
                tokens.at(index)
            );
            refusals.add(Rule::ReservedName, index, message);
        }
    }
}

fn forbidden(tokens: &Tokens, index: usize) -> Option<&'static str> {
    let (before, after) = (tokens.before(index), tokens.at(index + 1));
    let starts_statement = matches!(before, ";" | "{" | "}");
    Some(match tokens.at(index) {
        "goto" => "'goto'; use a loop, with 'break' or 'continue'",
        "register" => "'register'; remove it",
        "virtual" => "'virtual'; use a template or a switch",
        "dynamic_cast" => "'dynamic_cast'; use 'static_cast'",
        "new" if after != "(" && before != "operator" => "'new'; use a local variable or a buffer",
        "delete" if !matches!(before, "=" | "operator") => {
            "'delete'; use a local variable or a buffer"
        }
        "noexcept" if after == "(" && !follows_parameters(before) => {
            "the 'noexcept' operator; write 'true', since nothing throws"
        }
        "asm" | "__asm" | "__asm__" if starts_statement => "an 'asm' statement; remove it",
        "main" if after == "(" && tokens.is(index - 1, Kind::Word) && !is_method(tokens, index) => {
            "a function named 'main'; choose another name"
        }
        "auto" if is_parameter_type(tokens, index) => {
            "'auto' as the type of a function's parameter; write a template"
        }
        _ => return None,
    })
}

fn follows_parameters(before: &str) -> bool {
    matches!(before, ")" | "const" | "volatile" | "mutable" | "&") || is_address_space(before)
}

/// The bracket that encloses a token.
fn enclosing(tokens: &Tokens, mut index: usize) -> Option<usize> {
    while index > tokens.user_code().start {
        index -= 1;
        match tokens.at(index) {
            "(" | "[" | "{" => return Some(index),
            _ => index = tokens.partner(index).min(index),
        }
    }
    None
}

/// Anything in braces counts, since Apple's compiler may look only at the outermost scope.
fn is_method(tokens: &Tokens, name: usize) -> bool {
    enclosing(tokens, name).is_some()
}

/// Whether an `auto` stands among the parameters of a named function. A lambda may have it.
fn is_parameter_type(tokens: &Tokens, index: usize) -> bool {
    let words = (0..index).rev().take_while(|&it| tokens.is(it, Kind::Word));
    let start = index - words.count();
    let is_named = |open: usize| {
        tokens.at(open) == "("
            && tokens.is(open - 1, Kind::Word)
            && !matches!(tokens.before(open), "for" | "if" | "while" | "switch" | "constexpr" | "decltype")
            // Template arguments are no brackets, so `template <auto N>` must not count.
            && parts(tokens, tokens.inside(open)).any(|part| part == index)
    };
    matches!(tokens.before(start), "(" | ",") && enclosing(tokens, start).is_some_and(is_named)
}

fn missing_type(refusals: &Refusals, index: usize) -> Option<String> {
    let tokens = refusals.tokens;
    let element = || scalar_type(tokens.at(index + 2)).filter(|_| tokens.at(index + 1) == "<");
    let word = tokens.at(index);
    let message = match word {
        "long" if tokens.at(index + 1) == "long" => "'long long'; write 'long', which has 64 bits",
        "double" => "'double'; write 'float'",
        "__int128" | "__int128_t" | "__uint128_t" => "integers of 128 bits; use two of 64",
        "matrix" | "simdgroup_matrix"
            if element() == Some(Number::Integer) && !refusals.names.declares(word) =>
        {
            return Some(format!("a '{word}' of integers; use float or half"));
        }
        "depth2d" | "depth2d_array" | "depthcube" | "depthcube_array"
            if element().is_some_and(|number| number != Number::Float) =>
        {
            return Some(format!(
                "a '{word}' of '{}'; use float",
                tokens.at(index + 2)
            ));
        }
        _ => return None,
    };
    Some(message.to_owned())
}

/// Whether one of Metal's keywords is declared as a variable. To clang they are plain words.
fn is_reserved_name(refusals: &Refusals, index: usize) -> bool {
    let tokens = refusals.tokens;
    matches!(tokens.at(index), "half" | "kernel" | "vertex" | "fragment")
        && matches!(tokens.at(index + 1), "=" | ";" | "," | ")" | "[")
        && (refusals.names.is_type(index - 1)
            || matches!(tokens.before(index), "*" | "&") && refusals.names.is_type(index - 2))
        // A function's keyword may follow its result's type, as in `void kernel [[...]] f()`.
        && !is_attribute(tokens, index + 1)
}
