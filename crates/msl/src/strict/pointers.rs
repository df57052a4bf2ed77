//! Pointers and references with no address space.
//!
//! ```text
//! void f(float& x)    const auto& y = x;    int (&a)[4]
//! ```

use super::{GENERIC_POINTERS, Refusals, Rule, is_address_space};
use crate::rewrite::declaration::skip_part;
use crate::tokens::{Kind, Tokens};

pub(super) fn check(refusals: &mut Refusals) {
    if refusals.version >= GENERIC_POINTERS {
        return;
    }
    let tokens = refusals.tokens;
    for index in tokens.user_code() {
        let may_go_on = matches!(
            tokens.at(index + 1),
            "*" | "&" | "&&" | "<" | "(" | "const" | "volatile"
        );
        if may_go_on && refusals.names.is_type(index) {
            check_declarator(refusals, index);
        }
    }
}

/// Checks the first `*` or `&` after the type at `index`. A later one needs no address space, as
/// MLX's `device T*& x` shows.
fn check_declarator(refusals: &mut Refusals, index: usize) {
    let tokens = refusals.tokens;
    let type_end = skip_part(tokens, index);
    let mut mark = type_end;
    while matches!(tokens.at(mark), "const" | "volatile") || groups_array(tokens, mark) {
        mark += 1;
    }
    let noun = match tokens.at(mark) {
        "*" => "pointer",
        "&" | "&&" => "reference",
        _ => return,
    };
    if !follows_space(tokens, index) {
        let (name, sign) = (tokens.join(index..type_end), tokens.at(mark));
        let message = format!(
            "a {noun} with no address space; write 'thread {name}{sign}', or use device, threadgroup or constant"
        );
        refusals.add(Rule::MissingSpace, mark, message);
    }
}

/// Whether the token opens the parentheses of `int (&a)[4]`.
fn groups_array(tokens: &Tokens, open: usize) -> bool {
    tokens.at(open) == "("
        && matches!(tokens.at(open + 1), "*" | "&")
        && tokens.inside(open).len() <= 2
        && tokens.at(tokens.skip(open)) == "["
        && tokens.at(tokens.skip(open) + 1) != "["
}

/// Whether an address space is among the specifiers before the type at `index`.
fn follows_space(tokens: &Tokens, mut index: usize) -> bool {
    loop {
        let last = index.wrapping_sub(1);
        index = match tokens.at(last) {
            word if is_address_space(word) => return true,
            ")" if matches!(
                tokens.before(tokens.partner(last)),
                "coherent" | "__attribute__" | "alignas"
            ) =>
            {
                tokens.partner(last)
            }
            word if word == "::" || tokens.is(last, Kind::Word) => last,
            _ => return false,
        };
    }
}
