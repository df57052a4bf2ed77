//! Lays out derived classes as Apple's ABI does.
//!
//! There a derived class never reuses the tail padding of a base that is plain old data (POD).
//! Clang's rule on our target is narrower: it never counts a class that holds one of our vectors as
//! POD.
//!
//! ```text
//! struct B { float2 v; char c; };
//! struct D : B { char d; };    // d is at 16, not at 9
//! ```
//!
//! **Needs** `lexical` first, since it copies the rewritten names of the bases.
//!
//! **Leaves** an aligned bit-field of zero width at the start of each derived class, which moves
//! its members past that padding and changes nothing else.

use super::Edits;
use super::declaration::{Declaration, parts, split};
use super::symbols::Symbols;

/// Rewrites a class whose `{` is at `body`.
pub(super) fn rewrite(edits: &mut Edits, symbols: &Symbols, class: &Declaration, body: usize) {
    let tokens = edits.tokens;
    // For `alignas`, clang lays a class out before it knows that a defaulted member is trivial.
    let name = class.class_name(tokens);
    if !name.is_empty()
        && (class.specifiers..body).any(|index| tokens.at(index) == "alignas")
        && parts(tokens, tokens.inside(body)).any(|index| tokens.at(index) == "default")
    {
        edits.insert_before(
            tokens.partner(body),
            &format!("public: using __am_not_plain = {name};"),
        );
    }
    keep_padding_of_bases(edits, symbols, class, body);
}

fn keep_padding_of_bases(edits: &mut Edits, symbols: &Symbols, class: &Declaration, body: usize) {
    let tokens = edits.tokens;
    let Some(colon) = parts(tokens, class.specifiers..body).find(|&index| tokens.at(index) == ":")
    else {
        return;
    };
    let bases: Vec<_> = split(tokens, colon + 1..body)
        .into_iter()
        .map(|base| {
            let is_name = |&index: &usize| {
                !matches!(
                    tokens.at(index),
                    "public" | "protected" | "private" | "virtual" | "["
                )
            };
            let name = parts(tokens, base.clone())
                .find(is_name)
                .unwrap_or(base.end)..base.end;
            let is_qualified = parts(tokens, name.clone()).any(|index| tokens.at(index) == "::");
            format!(
                "{} {}",
                if is_qualified { "typename" } else { "" },
                edits.text(name)
            )
        })
        .collect();
    // An empty class is as large as its one base, unless it is packed.
    if bases.len() > 1 || symbols.has_pack_pragma || !tokens.inside(body).is_empty() {
        let alignment = format!("__am_alignment_after<{}>()", bases.join(","));
        edits.insert_after(
            body,
            &format!("char : 0 __attribute__((aligned({alignment})));"),
        );
    }
}
