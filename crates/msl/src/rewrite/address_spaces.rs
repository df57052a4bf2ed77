//! Turns Metal's address spaces into clang's numbered ones.
//!
//! ```text
//! device float* p      becomes    __attribute__((address_space(1))) float* p
//! device float a[4]    becomes    __attribute__((address_space(1))) float (*a), as a parameter
//! ```
//!
//! **Needs** nothing. `lexical` calls [`qualify`] for each keyword.
//!
//! **Leaves** no address-space keyword, and no array parameter in an address space. `thread`
//! becomes the generic space, to which the others convert, so `overloads` must tell them apart.

use std::ops::Range;

use super::Edits;
use super::declaration::{is_attribute, parts, split};
use crate::tokens::{Kind, Tokens};

/// The C++ for an address space. `thread` is the generic one, to which the others convert.
pub(super) fn spelling(word: &str) -> Option<&'static str> {
    match word {
        "thread" => Some(""),
        "device" => Some("__attribute__((address_space(1)))"),
        "threadgroup" => Some("__attribute__((address_space(3)))"),
        "constant" => Some("const __attribute__((address_space(4)))"),
        _ => None,
    }
}

/// Replaces the keyword at `index`. In a cast the attribute follows the type, since clang would
/// otherwise take `uint(*(device uint*)p)` for a declaration.
pub(super) fn qualify(edits: &mut Edits, index: usize, spelling: &str) {
    let tokens = edits.tokens;
    let may_be_cast =
        tokens.before(index) == "(" && matches!(tokens.before(index - 1), "*" | "&" | "(");
    let is_past_type = |&other: &usize| !tokens.is(other, Kind::Word) && tokens.at(other) != "::";
    match may_be_cast
        .then(|| parts(tokens, index..tokens.len()).find(is_past_type))
        .flatten()
    {
        Some(end) if matches!(tokens.at(end), "*" | "&") => {
            edits.replace(index, "");
            edits.insert_before(end, spelling);
        }
        _ => edits.replace(index, spelling),
    }
}

/// The part of a declaration up to the end of its first name.
pub(crate) struct Declarator {
    /// The address space of the variable itself, rather than of what it points to.
    pub space: Option<usize>,
    pub name: usize,
    /// The token after the name.
    pub end: usize,
}

pub(crate) fn declarator(tokens: &Tokens, range: Range<usize>) -> Option<Declarator> {
    let (mut space, mut name, mut words) = (None, None, 0);
    for index in parts(tokens, range) {
        match tokens.at(index) {
            "device" | "threadgroup" | "constant" => space = Some(index),
            "*" | "&" | "&&" => space = None,
            "typedef" | "using" | "return" => return None,
            "const" | "volatile" | "::" => {}
            "(" if matches!(
                tokens.before(index),
                "alignas" | "__attribute__" | "decltype" | "coherent"
            ) => {}
            "[" if is_attribute(tokens, index) => {}
            "[" | ";" | "," | "=" | "{" if words > 1 => {
                return Some(Declarator {
                    space,
                    name: name?,
                    end: index,
                });
            }
            _ if tokens.is(index, Kind::Word) => (name, words) = (Some(index), words + 1),
            _ => return None,
        }
    }
    None
}

/// Rewrites the parameters of a function or a lambda, whose `(` is at `open`.
pub(super) fn parameters(edits: &mut Edits, open: usize) {
    let tokens = edits.tokens;
    split(tokens, tokens.inside(open))
        .into_iter()
        .for_each(|parameter| array_to_pointer(edits, parameter));
}

/// Clang checks a parameter for an address space before its array type decays.
fn array_to_pointer(edits: &mut Edits, parameter: Range<usize>) {
    let tokens = edits.tokens;
    if let Some(Declarator {
        space: Some(_),
        name,
        end,
    }) = declarator(tokens, parameter)
        && tokens.at(end) == "["
    {
        edits.insert_before(name, "(*");
        edits.insert_after(name, ")");
        edits.erase(end..tokens.skip(end));
    }
}
