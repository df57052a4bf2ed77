//! Transformations that every back end shares.

mod anchors;
mod barriers;
mod canonicalize_cfg;
mod clusters;
mod copies;
mod dead_code;
mod duplicate;
mod fold;
mod inline;
mod invariants;
mod known_fields;
mod leftover_locals;
mod lower_traps;
mod odd_widths;
mod private_globals;
mod scalarize;
mod separate_constants;
mod share;
mod simplify;
mod small_floats;
mod soften_unrolling;
mod specialize;
mod standalone;
mod wide_products;
mod widen_integers;

use anymetal_ir::{Block, Builder, Function, SecondaryMap, Value};

pub use anchors::{anchor_barrier_bypasses, anchor_nested_loops, remove_anchors};
pub use barriers::{confirm_barriers, place_barriers};
pub use canonicalize_cfg::{Irreducible, canonicalize_cfg};
pub use clusters::{Cluster, Reach, form_clusters};
pub use copies::expand_copies;
pub use dead_code::remove_unreachable;
pub use duplicate::Copies;
pub use fold::fold;
pub use inline::inline;
pub use known_fields::fold_known_fields;
pub use leftover_locals::scalarize_leftover_locals;
pub use lower_traps::{distinct_traps, lower_traps, remove_checker_traps};
pub use odd_widths::split_odd_accesses;
pub use private_globals::localize_private_globals;
pub use scalarize::scalarize;
pub use separate_constants::separate_constants;
pub use simplify::simplify;
pub use small_floats::{Halves, widen_small_floats};
pub use soften_unrolling::soften_unrolling;
pub use specialize::specialize;
pub use standalone::standalone_pass;
pub use wide_products::hide_wide_products;
pub use widen_integers::widen_integers;

/// Values that are to stand in for others.
#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new).filter(|&new| new != old);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn apply(&self, function: &mut Function) {
        function.map_uses(|value| self.resolve(value));
    }
}

/// Rebuilds each block. For each instruction, `replace` gives the value that stands for it, or
/// `None` to keep it after whatever it has appended.
pub fn rewrite(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, Value) -> Option<Value>,
) {
    let mut replacements = Replacements::default();
    for block in function.layout.clone() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(function, block);
        for value in insts {
            builder.location = builder.function[value].location;
            match replace(&mut builder, value) {
                Some(new) => replacements.insert(value, new),
                None => _ = builder.keep(value),
            }
        }
    }
    replacements.apply(function);
}

/// Puts a new, empty entry block before the old one, which it gives.
pub fn prepend_entry(function: &mut Function) -> (Builder<'_>, Block) {
    let (old, new) = (function.entry(), function.new_block());
    function.layout.insert(0, new);
    let mut builder = Builder::new(function, new);
    builder.jump(old, &[]);
    (builder, old)
}
