//! Omits the parts of our library that the source does not name, since clang would take longer to
//! parse them than to compile a small kernel.
//!
//! **Needs** to run first, so that the other rewrites can skip what it omits. Any library name that
//! they insert must be in [`ROOTS`].
//!
//! **Leaves** the declarations that are reachable by name from the user's code or from the roots,
//! all without debug information.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::declaration::{self, Form};
use super::{Edits, left_out, lexical};
use crate::left_out::Feature;
use crate::tokens::{Kind, Tokens};

/// What rewritten code may use.
const ROOTS: [&str; 16] = [
    "__am_argument",
    "__am_are_built_in",
    "__am_padded",
    "__am_is_complete",
    "__am_plain",
    "__am_widen",
    "__am_load",
    "__am_thread",
    "__am_are_thread",
    "__am_alignment_after",
    "__am_component_type",
    "__am_shift_count",
    "__am_unfolded",
    "__am_unknown",
    "__am_unpadded",
    "__am_threadgroup_barrier",
];

pub(super) fn run(edits: &mut Edits) {
    let tokens = edits.tokens;
    let mut unused = FxHashMap::default();
    let mut pending = Vec::new();
    collect(
        tokens,
        0..tokens.user_code().start,
        &mut unused,
        &mut pending,
    );
    // Older versions of Metal lack these, so source may have its own.
    for name in left_out::own_classes(tokens) {
        if name.starts_with("MTL") && name != "MTLResourceID" || Feature::of(name).is_some() {
            unused
                .remove(name)
                .into_iter()
                .flatten()
                .for_each(|range| edits.omit(range));
        }
    }
    let intrinsics = (tokens.user_code()).filter_map(|index| lexical::intrinsic(tokens, index));
    pending.extend(
        intrinsics
            .filter_map(|name| unused.remove(&*name))
            .flatten(),
    );
    pending.push(tokens.user_code());
    pending.extend(
        ROOTS
            .into_iter()
            .filter_map(|root| unused.remove(root))
            .flatten(),
    );
    while let Some(range) = pending.pop() {
        let words = range.filter(|&index| tokens.is(index, Kind::Word));
        pending.extend(
            words
                .filter_map(|index| unused.remove(tokens.at(index)))
                .flatten(),
        );
    }
    unused
        .into_values()
        .flatten()
        .for_each(|range| edits.omit(range));

    // Without debug information, whatever happens in the library is attributed to the user's call.
    edits.surround_library(
        "#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))",
        "#pragma clang attribute pop",
    );
}

fn collect<'t>(
    tokens: &'t Tokens,
    range: Range<usize>,
    named: &mut FxHashMap<&'t str, Vec<Range<usize>>>,
    nameless: &mut Vec<Range<usize>>,
) {
    for declaration in declaration::all(tokens, range) {
        let is_directive = tokens.at(declaration.specifiers + 1) == "namespace";
        match (
            declaration.form,
            declaration.name.map(|name| tokens.at(name)),
        ) {
            (Form::Namespace { body }, _) => collect(tokens, tokens.inside(body), named, nameless),
            _ if tokens.at(declaration.specifiers) == "enum" => {
                nameless.extend(without_enumerators(tokens, declaration.range))
            }
            (_, Some(name)) if name != "operator" && !is_directive => {
                named.entry(name).or_default().push(declaration.range)
            }
            _ => nameless.push(declaration.range),
        }
    }
}

/// The tokens of an enumeration that may use the library. An enumerator such as `max` does not.
fn without_enumerators(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range
        .filter(|&index| !matches!(tokens.before(index), "{" | ","))
        .map(|index| index..index + 1)
}
