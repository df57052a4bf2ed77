//! Takes shift counts modulo the width, in constant expressions too.
//!
//! Clang folds an oversized shift to poison before the IR can define it. Finding a shift's operands
//! would take a parser, so a marker of the same precedence goes between them, and the overloaded
//! operators of `detail/shifts.h` do the rest.
//!
//! ```text
//! a << b     becomes    a << marker << b
//! a <<= b    becomes    a <<= __am_shift_count<decltype(a)>() = b
//! ```
//!
//! **Needs** `lexical` first, since it copies the target of an assignment, and the bit-fields among
//! the [`Symbols`].
//!
//! **Leaves** a shift by a small literal, and the `>>` that closes two template argument lists, as
//! they are.

use rustc_hash::FxHashSet;

use super::Edits;
use super::declaration::{is_attribute, parts};
use super::expression::postfix_start;
use super::symbols::Symbols;
use crate::tokens::{Kind, Tokens};

const MARKER: &str = "__am_shifts::mark::here";

/// Scalars are promoted to at least this many bits, and vectors wrap their own counts.
const MIN_WIDTH: u32 = 32;

pub(super) fn rewrite(edits: &mut Edits, symbols: &Symbols) {
    let tokens = edits.tokens;
    let templates = template_names(tokens);
    // For each open bracket, how many lists of template arguments are open directly inside it.
    let (mut angles, mut outer_angles) = (0_usize, Vec::new());
    let mut next = tokens.user_code().start;
    while next < tokens.len() {
        let index = next;
        next += 1;
        match tokens.at(index) {
            "[" if is_attribute(tokens, index) => next = tokens.skip(index),
            "(" | "[" | "{" => outer_angles.push(std::mem::take(&mut angles)),
            ")" | "]" | "}" => angles = outer_angles.pop().unwrap_or(0),
            ";" => angles = 0,
            "operator" if tokens.at(next) == "<<" => next += 1,
            "operator" if tokens.at(next) == ">" => {
                next += 1 + usize::from(tokens.at(next + 1) == ">");
            }
            "<" if opens_arguments(tokens, index, &templates) => angles += 1,
            // `>>` closes template arguments only if two lists are open. Otherwise it is a shift.
            ">" if angles < 2 && tokens.at(next) == ">" && tokens.touches_next(index) => {
                angles = 0;
                next += 1;
                shift(edits, symbols, index, next, ">>");
            }
            ">" if tokens.at(next) == "=" && tokens.touches_next(index) => {}
            ">" => angles = angles.saturating_sub(1),
            "<<" => shift(edits, symbols, index, next, "<<"),
            _ => {}
        }
    }
}

/// Rewrites the operator that starts at `first` and is followed by the token `count`.
fn shift(edits: &mut Edits, symbols: &Symbols, first: usize, count: usize, operator: &str) {
    let tokens = edits.tokens;
    if tokens.at(count) == "=" {
        return assignment(edits, first, count);
    }
    let is_fold = tokens.before(first) == "..." || tokens.at(count) == "...";
    if is_fold || is_small_literal(tokens, count) {
        return;
    }
    // A narrow bit-field is promoted to `int` by arithmetic, but not by being passed to a function.
    let operand = (0..first).rev().find(|&index| tokens.at(index) != ")");
    if operand.is_some_and(|index| symbols.bit_fields.contains(tokens.at(index))) {
        edits.replace(first, format!("* 1 {}", tokens.at(first)));
    }
    edits.replace(
        count - 1,
        format!("{} {MARKER} {operator}", edits.spelling(count - 1)),
    );
}

/// `a <<= b` becomes `a <<= count<decltype(a)>() = b`, which groups to the right.
fn assignment(edits: &mut Edits, first: usize, equals: usize) {
    let tokens = edits.tokens;
    if is_small_literal(tokens, equals + 1) || tokens.at(equals + 1) == "{" {
        return;
    }
    let mut start = postfix_start(tokens, first);
    while tokens.before(start) == "*" {
        start -= 1;
    }
    // Copying an assignment inside the target would double the text at each level.
    if start < first && !(start..first).any(|index| tokens.at(index) == "=") {
        let target = edits.text(start..first);
        edits.replace(
            equals,
            format!("= __am_shift_count<decltype({target})>() ="),
        );
    }
}

/// Whether a count is one literal that needs no wrapping.
fn is_small_literal(tokens: &Tokens, index: usize) -> bool {
    let digits = tokens.at(index).trim_end_matches(['u', 'U', 'l', 'L']);
    let is_whole = match tokens.at(index + 1) {
        ";" | "," | ")" | "]" | "}" => true,
        // After `<<=`, these belong to the count.
        "|" | "^" | "&" => tokens.before(index) != "=",
        _ => false,
    };
    is_whole && digits.parse().is_ok_and(|count: u32| count < MIN_WIDTH)
}

/// Whether a `<` opens template arguments. Taking a template's `>>` for a shift would break the
/// source, so an ambiguous one does.
fn opens_arguments(tokens: &Tokens, open: usize, templates: &FxHashSet<&str>) -> bool {
    let name = tokens.before(open);
    let follows_operator = (2..=3).any(|back| tokens.at(open.wrapping_sub(back)) == "operator");
    follows_operator
        || tokens.is(open.wrapping_sub(1), Kind::Word)
            && (templates.contains(name)
                || name == "template"
                || name.ends_with("_cast")
                || name.starts_with("__")
                || tokens.touches_next(open - 1) && !tokens.is(open + 1, Kind::Number)
                || tokens.before(open - 1) == "template")
}

/// The words between each `template <...>` and the end of the name that it declares.
fn template_names(tokens: &Tokens) -> FxHashSet<&str> {
    let heads = (0..tokens.len()).filter(|&index| tokens.at(index) == "template");
    heads
        .flat_map(|head| {
            parts(tokens, head..tokens.len())
                .skip(1)
                .map(|index| tokens.at(index))
                .take_while(|word| !matches!(*word, "{" | ";" | "=" | "," | ">" | "template"))
        })
        .collect()
}
