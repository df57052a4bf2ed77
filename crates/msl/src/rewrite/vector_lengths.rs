//! Lets a template deduce a vector's length as any integer type, as Apple's built-in vectors do.
//! C++ deduces the `N` of `vec<T, N>` only if it is an `int`.
//!
//! ```text
//! template <uint N> uint f(vec<int, N>) { return N; }    becomes
//! template <int N> uint f(vec<int, N>) { return static_cast<uint>(N); }
//! ```
//!
//! **Needs** nothing.
//!
//! **Leaves** such a parameter an `int`, and every use but as a length cast back to the type that
//! the source gave.

use std::ops::Range;

use super::Edits;
use super::declaration::{self, Declaration, Form, OTHER_INTEGERS};
use crate::tokens::Tokens;

pub(super) fn deduce_as_int(edits: &mut Edits, declaration: &Declaration) {
    let tokens = edits.tokens;
    let (Some(name), Some(list)) = (declaration.name, own_parameters(tokens, declaration)) else {
        return;
    };
    let pattern = match declaration.form {
        // Outside its class, a method repeats the class's parameters.
        Form::Function { .. } if tokens.before(name) == "::" && tokens.before(name - 1) == ">" => {
            return;
        }
        Form::Function { parameters, .. } => tokens.inside(parameters),
        Form::Class { .. } => name..declaration::skip_part(tokens, name),
        _ => return,
    };
    for parameter in declaration::split(tokens, list) {
        let first = parameter.start;
        if !OTHER_INTEGERS.contains(&tokens.at(first)) {
            continue;
        }
        let name = first + 1 + usize::from(tokens.at(first + 1) == "int");
        let is_use = |&index: &usize| {
            tokens.at(index) == tokens.at(name)
                && !matches!(tokens.before(index), "." | "->" | "::")
        };
        let is_length = |index: &usize| is_vector_length(tokens, *index);
        if !pattern
            .clone()
            .filter(is_use)
            .any(|index| is_length(&index))
        {
            continue;
        }
        let cast = format!("static_cast<{}>(", tokens.join(first..name));
        edits.erase(first..name);
        edits.replace(first, "int");
        for index in outside_attributes(tokens, name + 1..declaration.range.end).filter(is_use) {
            if !is_length(&index) {
                edits.replace(index, format!("{cast}{})", tokens.at(name)));
            }
        }
    }
}

/// Attributes are erased, and must stay so.
fn outside_attributes(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    let next = |&index: &usize| {
        Some(if declaration::is_attribute(tokens, index) {
            tokens.skip(index)
        } else {
            index + 1
        })
    };
    std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
}

/// What is between the angle brackets of a declaration's only `template <...>`.
fn own_parameters(tokens: &Tokens, declaration: &Declaration) -> Option<Range<usize>> {
    let (start, end) = (declaration.range.start, declaration.specifiers);
    let is_only = tokens.at(start) == "template" && declaration::skip_part(tokens, start) == end;
    (is_only && tokens.at(start + 1) == "<").then(|| start + 2..end - 1)
}

/// Whether a token is the whole second argument of a vector type.
fn is_vector_length(tokens: &Tokens, index: usize) -> bool {
    tokens.before(index) == ","
        && tokens.at(index + 1) == ">"
        && (0..index)
            .rev()
            .take_while(|&other| !matches!(tokens.at(other), ";" | "{" | "}"))
            .any(|other| {
                matches!(tokens.at(other), "vec" | "packed_vec")
                    && declaration::skip_part(tokens, other) == index + 2
            })
}
