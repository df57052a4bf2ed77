//! The passes that need only a function, so that a filetest can run them alone.

use anymetal_ir::Function;

use super::invariants::hoist_invariants;
use super::pin::{pin_loops, pin_ways_out, remove_pins, separate_nested_loops};
use super::{expand_copies, scalarize, simplify, soften_unrolling, split_odd_accesses};
use crate::{Error, layout, ssa};

/// Runs the pass of this name. One that needs the canonical form gets it first.
///
/// The other passes need a variant or a target, and run only as part of a pipeline.
pub fn standalone_pass(name: &str, function: &mut Function) -> Result<(), Error> {
    match name {
        "anchor-barrier-bypasses" => pin_ways_out(function),
        "anchor-loops" => pin_loops(function, |_| false),
        "anchor-nested-loops" => {
            let loops = layout::arrange(function)?;
            separate_nested_loops(function, &loops);
        }
        "canonicalize-cfg" => _ = layout::arrange(function)?,
        "expand-copies" => expand_copies(function),
        "form-lcssa" => {
            let loops = layout::arrange(function)?;
            ssa::close_loops(function, &loops);
        }
        "hoist-invariants" => {
            let loops = layout::arrange(function)?;
            hoist_invariants(function, &loops);
        }
        "remove-anchors" => remove_pins(function),
        "scalarize" => scalarize(function),
        "simplify" => simplify(function),
        "soften-unrolling" => soften_unrolling(function),
        "split-odd-accesses" => split_odd_accesses(function),
        _ => return Err(Error::Internal(format!("no pass `{name}` runs alone"))),
    }
    Ok(())
}
