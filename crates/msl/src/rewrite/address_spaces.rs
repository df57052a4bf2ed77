//! Address spaces, and the declarations in which clang would refuse or misread one.

use std::ops::Range;

use super::declaration::{self, is_attribute, parts, split};
use super::{Edits, words};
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
struct Declarator {
    /// The address space of the variable itself, rather than of what it points to.
    space: Option<usize>,
    name: usize,
    /// The token after the name.
    end: usize,
}

fn declarator(tokens: &Tokens, range: Range<usize>) -> Option<Declarator> {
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

/// Gives a `threadgroup` or `constant` local at the start of the range the storage of a static.
/// `is_outermost` says that it lies directly in its function's body. Returns whether it is `threadgroup`.
pub(super) fn local_variable(edits: &mut Edits, range: Range<usize>, is_outermost: bool) -> bool {
    let tokens = edits.tokens;
    let Some(Declarator {
        space: Some(space),
        name,
        ..
    }) = declarator(tokens, range.clone())
    else {
        return false;
    };
    let is_static = (range.start..name).any(|index| tokens.at(index) == "static");
    let storage = match tokens.at(space) {
        "threadgroup" => "__attribute__((loader_uninitialized))",
        "constant" => "",
        _ => return false,
    };
    // `alignas` and standard attributes must come before any specifier.
    let is_leading = |index: &usize| matches!(tokens.at(*index), "alignas" | "(" | "[");
    let first = parts(tokens, range.clone())
        .find(|index| !is_leading(index))
        .unwrap_or(space);
    edits.insert_before(
        first,
        &format!("{} {storage}", if is_static { "" } else { "static" }),
    );

    let is_threadgroup = tokens.at(space) == "threadgroup";
    if is_threadgroup {
        let end = declaration::statement_end(tokens, name..range.end);
        assign_first_value(edits, name..end, is_outermost);
    }
    is_threadgroup
}

/// Keeps clang from folding a `const` reference at the start of the range into the address of a
/// threadgroup variable, which would hide that it is bound to a component of a vector.
pub(super) fn unfold_reference(edits: &mut Edits, range: Range<usize>) {
    let tokens = edits.tokens;
    let is_specifier = |index: &usize| tokens.is(*index, Kind::Word) || tokens.at(*index) == "::";
    let specifiers = || parts(tokens, range.clone()).take_while(is_specifier);
    let Some(ampersand) = parts(tokens, range.clone()).find(|index| !is_specifier(index)) else {
        return;
    };
    if tokens.at(ampersand) != "&"
        || !specifiers().any(|index| tokens.at(index) == "const")
        || specifiers().any(|index| matches!(tokens.at(index), "constexpr" | "static"))
    {
        return;
    }
    let end = declaration::statement_end(tokens, ampersand..range.end) - 1;
    for declarator in split(tokens, ampersand..end) {
        let value = match tokens.at(declarator.start + 2) {
            "=" if tokens.at(declarator.start + 3) == "{" => tokens.inside(declarator.start + 3),
            "=" => declarator.start + 3..declarator.end,
            "{" | "(" => tokens.inside(declarator.start + 2),
            _ => continue,
        };
        if tokens.at(declarator.start) == "&"
            && split(tokens, value.clone()).len() == 1
            && !value.is_empty()
        {
            edits.wrap(value, ("(__am_unknown(0),", ")"));
        }
    }
}

/// Has each thread that passes `threadgroup T x = value;` assign the value. `declarator` starts
/// at the name.
///
/// Apple's compiler makes the value the variable's first contents, so a barrier keeps a late thread
/// from undoing an early one's work. Not every thread need enter an inner block, so none goes there.
fn assign_first_value(edits: &mut Edits, declarator: Range<usize>, is_outermost: bool) {
    let tokens = edits.tokens;
    let starts_value = |&index: &usize| matches!(tokens.at(index), "=" | "{");
    let value = parts(tokens, declarator.clone()).find(starts_value);
    let Some(value) = value.filter(|&value| is_outermost || value == declarator.start + 1) else {
        return;
    };
    if split(tokens, declarator.clone()).len() == 1 {
        let name = words::identifier(tokens.at(declarator.start));
        let barrier = if is_outermost {
            "__am_threadgroup_barrier();"
        } else {
            ""
        };
        edits.insert_before(
            value,
            &format!("; {{ __am_plain<decltype({name})> __am_first"),
        );
        edits.insert_after(
            declarator.end - 1,
            &format!("__builtin_memcpy((void*)&{name}, &__am_first, sizeof {name}); }} {barrier}"),
        );
    }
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
