//! Makes overloads and specialisations tell `thread` from the other address spaces.
//!
//! For clang, `thread` is the generic space: the others convert to it, and a template's `T` can
//! absorb them.
//!
//! ```text
//! template <class T> void f(thread T*)    becomes    ... void f(__am_thread<T>*)
//! ```
//!
//! **Needs** the [`Symbols`], for the other overloads of a name.
//!
//! **Leaves** constraints and tie-breakers that make overload resolution choose as Metal's does.
//! `llvm::references` refuses a call that still reaches the wrong overload.

use std::ops::Range;

use super::Edits;
use super::declaration::{self, Declaration, Form, split};
use super::symbols::{Parameter, Symbols, function_name};
use crate::tokens::Tokens;

/// Wins an overload resolution that would otherwise be a tie.
const PREFERRED: &str = "__attribute__((enable_if(true, \"\")))";
/// Makes a function a template, and changes nothing else.
pub(super) const TEMPLATE_HEAD: &str = "template <class...>";

/// Rewrites a function whose parameters start at `open`.
pub(super) fn function(edits: &mut Edits, symbols: &Symbols, function: &Declaration, open: usize) {
    let tokens = edits.tokens;
    let name = function_name(tokens, function, open);
    let parameters = symbols.parameters(tokens, open);
    let deduced = type_parameters(tokens, function.range.start..function.specifiers);
    for (position, range) in split(tokens, tokens.inside(open)).into_iter().enumerate() {
        // If no other overload competes, a `const` reference or an array may come from any address
        // space.
        let is_strict = symbols.differs_by_space(&name, position);
        for index in thread_types(tokens, range, &deduced) {
            let indirection = (index + 1..)
                .map(|next| tokens.at(next))
                .find(|word| !is_qualifier(word));
            if is_strict
                || indirection == Some("*")
                || indirection == Some("&") && !parameters[position].is_const
            {
                edits.replace(index, format!("__am_thread<{}>", edits.spelling(index)));
            }
        }
    }
    rank(edits, symbols, function, &name, &parameters);
}

/// Given a `device T*`, clang finds `f(thread T*)` as good as `f(const device T*)`, and better if
/// only the second is a template. So the second is preferred, and the first becomes a template too.
fn rank(
    edits: &mut Edits,
    symbols: &Symbols,
    function: &Declaration,
    name: &str,
    own: &[Parameter],
) {
    let tokens = edits.tokens;
    let overloads = symbols.overloads(name);
    let ties = |generic: &[Parameter], exact: &[Parameter]| {
        (generic.iter().zip(exact)).any(|(a, b)| a.is_thread() && !a.is_const && b.adds_const())
    };
    let is_instance = function.is_template()
        && (tokens.at(function.range.start + 1) != "<"
            || tokens.at(function.range.start + 2) == ">");
    if !is_instance && overloads.iter().any(|other| ties(&other.parameters, own)) {
        edits.insert_before(function.first_specifier(tokens), PREFERRED);
    }
    if symbols.may_become_template(name, function)
        && (overloads.iter()).any(|other| other.is_template && ties(own, &other.parameters))
    {
        edits.insert_before(function.range.start, TEMPLATE_HEAD);
    }
}

/// A call inside `decltype` generates no code for `llvm::references` to refuse, yet a template may
/// be testing whether it is valid (SFINAE). So such a function gets a deleted overload for
/// arguments from the other address spaces.
pub(super) fn hide_from_other_spaces(edits: &mut Edits, symbols: &Symbols, function: &Declaration) {
    let tokens = edits.tokens;
    let (Some(index), Form::Function { parameters, .. }) = (function.name, function.form) else {
        return;
    };
    let name = tokens.at(index);
    if !symbols.called_in_decltype.contains(name) || function.scope(tokens).is_some() {
        return;
    }
    for (position, parameter) in symbols.parameters(tokens, parameters).iter().enumerate() {
        if parameter.is_thread() && !symbols.differs_by_space(name, position) {
            let (earlier, indirection) = (
                "auto&&,".repeat(position),
                if parameter.is_reference { "&" } else { "*" },
            );
            // The number keeps the overloads for two declarations apart.
            let deleted = format!(
                "template <class __am_T> requires (!__am_are_thread<__am_T> && {index} > 0) \
                 void {}({earlier} __am_T{indirection}, auto&&...) = delete;",
                edits.spelling(index)
            );
            edits.insert_after(function.range.end - 1, &deleted);
        }
    }
}

/// Keeps a partial specialisation for `thread T*` from matching a `device float*`. A member that is
/// defined outside the specialisation repeats the constraint.
pub(super) fn specialization(edits: &mut Edits, declaration: &Declaration) {
    let tokens = edits.tokens;
    let (Some(name), true) = (declaration.name, declaration.is_template()) else {
        return;
    };
    let head = declaration.range.start..declaration::skip_part(tokens, declaration.range.start);
    let template = match tokens.before(name) {
        "::" | "~" => declaration.scope(tokens).unwrap_or(name),
        _ => name,
    };
    let arguments = template..declaration::skip_part(tokens, template);
    let constraints: Vec<_> =
        thread_types(tokens, arguments, &type_parameters(tokens, head.clone()))
            .map(|index| {
                format!(
                    "__am_are_thread<{}{}>",
                    edits.spelling(index),
                    expansion(tokens, &head, index)
                )
            })
            .collect();
    if !constraints.is_empty() {
        edits.insert_after(
            head.end - 1,
            &format!("requires ({})", constraints.join(" && ")),
        );
    }
}

/// `...` if the template's head declares the name at `index` as a pack.
fn expansion(tokens: &Tokens, head: &Range<usize>, index: usize) -> &'static str {
    let declares_pack =
        |other| tokens.before(other) == "..." && tokens.at(other) == tokens.at(index);
    if head.clone().any(declares_pack) {
        "..."
    } else {
        ""
    }
}

fn type_parameters(tokens: &Tokens, head: Range<usize>) -> Vec<&str> {
    head.filter(|&index| matches!(tokens.before(index), "typename" | "class" | "..."))
        .map(|index| tokens.at(index))
        .collect()
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "thread")
}

/// Where `thread` qualifies one of the `deduced` types.
fn thread_types<'a>(
    tokens: &'a Tokens,
    range: Range<usize>,
    deduced: &'a [&str],
) -> impl Iterator<Item = usize> + 'a {
    range.filter(move |&index| {
        let word = |index| tokens.at(index);
        let before = (0..index)
            .rev()
            .map(word)
            .take_while(|word| is_qualifier(word));
        let after = (index + 1..)
            .map(word)
            .take_while(|word| is_qualifier(word));
        deduced.contains(&word(index))
            && !matches!(word(index + 1), "::" | "<")
            && before.chain(after).any(|word| word == "thread")
    })
}
