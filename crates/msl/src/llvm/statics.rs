//! Refuses a `constant` or `static` local whose initialiser reads the function's own variables.
//!
//! Such a local is initialised on the first call and keeps that value. That is harmless only where
//! every call would give it the same one.
//!
//! ```text
//! int f(int n) { constant int twice = 2 * n; return twice; }    // refused
//! ```
//!
//! **Needs** the unoptimised body of a user's function, with debug information.
//!
//! **Leaves** the text as it is.

use anymetal_reflect::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Module, text};
use crate::messages::in_metal_terms;

/// How the Itanium ABI's guard variable for a static local begins. The local's own symbol is the
/// same without the `GV`.
const GUARD_PREFIX: &str = "_ZGVZ";

pub(super) fn check<'t>(module: &Module<'_, 't>, body: &'t str) -> Result<(), Diagnostic> {
    if !body.contains(GUARD_PREFIX) {
        return Ok(());
    }
    // Variables, and the values computed outside any initialiser, such as `this`.
    let mut per_call_values = FxHashSet::default();
    // The guards that have been tested and not yet set.
    let mut initializing: Vec<&str> = Vec::new();
    for line in body.lines().map(str::trim_start) {
        let first = text::names(line).next();
        if let Some(guard) = text::names(line)
            .filter_map(text::symbol)
            .find(|name| name.starts_with(GUARD_PREFIX))
        {
            if line.starts_with("store") {
                initializing.pop();
            } else {
                initializing.push(guard);
            }
        } else if let Some(guard) = initializing.last() {
            if text::names(line).any(|name| per_call_values.contains(name)) {
                return Err(refusal(module, guard));
            }
        } else if line.starts_with("#dbg_declare")
            || line.starts_with('%') && !line.contains(" = alloca ")
        {
            per_call_values.extend(first);
        }
    }
    Ok(())
}

fn refusal(module: &Module, guard: &str) -> Diagnostic {
    let symbol = format!("_ZZ{}", &guard[GUARD_PREFIX.len()..]);
    let definition = module.index.global(&symbol).unwrap_or_default();
    let variable = module
        .debug_node(definition)
        .and_then(|node| node.child("var"));
    let name = in_metal_terms(&variable.map(|node| node.text("name")).unwrap_or_default());
    let message = format!(
        "the 'constant' or 'static' local '{name}' needs an initialiser that is the same in every call; declare it 'const' instead"
    );
    module.error(message, definition, &name)
}
