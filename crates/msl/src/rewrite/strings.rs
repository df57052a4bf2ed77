//! String literals, which are `constant` in Metal but in the generic address space for clang.
//!
//! Casting every one would break those that initialise arrays or are no expressions at all. So one
//! is cast where a function asks for it, and otherwise where clang reports an error.

use std::ops::Range;

use super::Edits;
use super::declaration::split;
use super::declared::Declared;
use crate::tokens::{Kind, Tokens};

pub(super) const CAST: (&str, &str) = ("((const __attribute__((address_space(4))) char*)", ")");

/// Words whose parentheses need a string as it is.
const TAKES_LITERAL: [&str; 7] = [
    "static_assert",
    "sizeof",
    "decltype",
    "asm",
    "annotate",
    "deprecated",
    "section",
];

/// Casts the arguments of functions that take `constant char*`, since another overload could accept
/// them without an error.
pub(super) fn cast_arguments(edits: &mut Edits, declared: &Declared) {
    let tokens = edits.tokens;
    for open in tokens.user_code().filter(|&index| tokens.at(index) == "(") {
        let name = tokens.before(open);
        if declared.overloads(name).is_empty() {
            continue;
        }
        for (position, argument) in split(tokens, tokens.inside(open)).into_iter().enumerate() {
            if !argument.is_empty()
                && argument.clone().all(|index| is_string(tokens, index))
                && declared.takes_string(name, position)
            {
                edits.wrap(argument, CAST);
            }
        }
    }
}

/// The string literals in a range that may stand for a pointer.
pub(super) fn pointers(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range
        .filter(|&index| is_string(tokens, index) && !is_string(tokens, index.wrapping_sub(1)))
        .map(|first| {
            first
                ..first
                    + (first..)
                        .take_while(|&next| is_string(tokens, next))
                        .count()
        })
        .filter(|string| {
            let fills_array =
                tokens.before(string.start) == "=" && tokens.before(string.start - 1) == "]";
            let taker = tokens.before(tokens.partner(string.end)).trim_matches('_');
            let is_operand = tokens.at(string.end) == ")" && TAKES_LITERAL.contains(&taker);
            !fills_array && !is_operand && tokens.before(string.start) != "extern"
        })
}

fn is_string(tokens: &Tokens, index: usize) -> bool {
    tokens.is(index, Kind::Quoted) && tokens.at(index).ends_with('"')
}
