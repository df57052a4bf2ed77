//! The passes that need only a function, so that a filetest can run them alone.

use anymetal_ir::Function;

use super::anchors::{anchor_barrier_bypasses, anchor_loops, anchor_nested_loops, remove_anchors};
use super::invariants::hoist_invariants;
use super::{
    canonicalize_cfg, expand_copies, scalarize, simplify, soften_unrolling, split_odd_accesses,
};
use crate::{Error, ssa};

/// Runs the pass of this name. One that needs the canonical form gets it first.
///
/// The other passes need a variant or a target, and run only as part of a pipeline.
pub fn standalone_pass(name: &str, function: &mut Function) -> Result<(), Error> {
    match name {
        "anchor-barrier-bypasses" => anchor_barrier_bypasses(function),
        "anchor-loops" => anchor_loops(function, |_| false),
        "anchor-nested-loops" => {
            let loops = canonicalize_cfg(function)?;
            anchor_nested_loops(function, &loops);
        }
        "canonicalize-cfg" => _ = canonicalize_cfg(function)?,
        "expand-copies" => expand_copies(function),
        "form-lcssa" => {
            let loops = canonicalize_cfg(function)?;
            ssa::form_lcssa(function, &loops);
        }
        "hoist-invariants" => {
            let loops = canonicalize_cfg(function)?;
            hoist_invariants(function, &loops);
        }
        "remove-anchors" => remove_anchors(function),
        "scalarize" => scalarize(function),
        "simplify" => simplify(function),
        "soften-unrolling" => soften_unrolling(function),
        "split-odd-accesses" => split_odd_accesses(function),
        _ => return Err(Error::Internal(format!("no pass `{name}` runs alone"))),
    }
    Ok(())
}
