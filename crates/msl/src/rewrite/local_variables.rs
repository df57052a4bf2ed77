//! Gives `threadgroup` and `constant` locals static storage, since clang refuses an automatic
//! variable in an address space.
//!
//! ```text
//! threadgroup int t[4];    becomes    static threadgroup int t[4];, with no initial contents
//! threadgroup int n = 0;   becomes    the same, then an assignment and a barrier
//! ```
//!
//! **Needs** nothing.
//!
//! **Leaves** each such local as a global in its address space. `llvm::statics` refuses a
//! `constant` one whose value would differ between calls.

use std::ops::Range;

use super::address_spaces::{Declarator, declarator};
use super::declaration::{self, parts, split};
use super::{Edits, lexical};
use crate::tokens::Kind;

/// Gives a `threadgroup` or `constant` local at the start of the range the storage of a static.
/// `is_outermost` says that it lies directly in its function's body. Returns whether it is
/// `threadgroup`.
pub(super) fn make_static(edits: &mut Edits, range: Range<usize>, is_outermost: bool) -> bool {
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
        assign_initial_value(edits, name..end, is_outermost);
    }
    is_threadgroup
}

/// Keeps clang from constant-folding the initialiser of a `const` reference at the start of the
/// range. A folded address of a threadgroup vector's component would hide the binding from
/// `llvm::references`.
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

/// Makes each thread that executes `threadgroup T x = value;` assign the value. `declarator` starts
/// at the name.
///
/// Apple's compiler makes the value the variable's initial contents, so a barrier keeps a late
/// thread from overwriting an early one's work. An inner block may be divergent, so it gets no
/// barrier.
fn assign_initial_value(edits: &mut Edits, declarator: Range<usize>, is_outermost: bool) {
    let tokens = edits.tokens;
    let starts_value = |&index: &usize| matches!(tokens.at(index), "=" | "{");
    let value = parts(tokens, declarator.clone()).find(starts_value);
    let Some(value) = value.filter(|&value| is_outermost || value == declarator.start + 1) else {
        return;
    };
    if split(tokens, declarator.clone()).len() == 1 {
        let name = lexical::identifier(tokens.at(declarator.start));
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
