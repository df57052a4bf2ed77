//! Lays out derived classes as Apple's ABI does.
//!
//! There a derived class never puts its members in the padding at the end of a base that is plain
//! data. Clang's rule on our target is narrower, and to it a class that holds one of our vectors is
//! never plain. An unnamed bit-field of no width moves the members on, and changes nothing else.

use super::Edits;
use super::declaration::{Declaration, parts, split};

/// Rewrites a class whose `{` is at `body`.
pub(super) fn keep_padding_of_bases(edits: &mut Edits, class: &Declaration, body: usize) {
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
    if bases.len() > 1 || !tokens.inside(body).is_empty() {
        let alignment = format!("__am_alignment_after<{}>()", bases.join(","));
        edits.insert_after(
            body,
            &format!("char : 0 __attribute__((aligned({alignment})));"),
        );
    }
}
