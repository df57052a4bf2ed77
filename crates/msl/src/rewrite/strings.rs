//! Casts string literals, which are `constant` in Metal but in the generic address space for clang.
//!
//! ```text
//! f("a")    becomes    f((constant char*)"a")
//! ```
//!
//! **Needs** the [`Symbols`], for the functions that take `constant char*`.
//!
//! **Leaves** every other literal as it is, since a cast would break one that initialises an array
//! or is no expression. `repair` casts those at which clang reports an error.

use std::ops::Range;

use super::Edits;
use super::declaration::split;
use super::symbols::Symbols;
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

/// Casts the arguments of functions that take `constant char*` or deduce its type, since another
/// overload could accept them without an error.
pub(super) fn cast_arguments(edits: &mut Edits, symbols: &Symbols) {
    let tokens = edits.tokens;
    for open in tokens.user_code().filter(|&index| tokens.at(index) == "(") {
        let name = tokens.before(open);
        if symbols.overloads(name).is_empty() {
            continue;
        }
        for (position, argument) in split(tokens, tokens.inside(open)).into_iter().enumerate() {
            if !argument.is_empty()
                && argument.clone().all(|index| is_string(tokens, index))
                && symbols.takes_string(name, position)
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
    let text = tokens.at(index);
    tokens.is(index, Kind::Quoted) && text.ends_with('"')
        || matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__")
}
