//! Refuses a `constant` or `static` local whose initialiser reads the function's own variables.
//!
//! Such a local is initialised on the first call and keeps that value. That is harmless only where
//! every call would give it the same one.

use anymetal_reflect::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Module, text};
use crate::wording::in_metal_terms;

/// How the symbol begins of the flag that says whether a local is initialised. The local's own is
/// the same without the `GV`.
const FLAG: &str = "_ZGVZ";

pub(super) fn check<'t>(module: &Module<'_, 't>, body: &'t str) -> Result<(), Diagnostic> {
    if !body.contains(FLAG) {
        return Ok(());
    }
    // Variables, and the values computed outside any initialiser, such as `this`.
    let mut of_the_call = FxHashSet::default();
    // The flags that have been tested and not yet set.
    let mut initializing: Vec<&str> = Vec::new();
    for line in body.lines().map(str::trim_start) {
        let first = text::names(line).next();
        if let Some(flag) = text::names(line)
            .filter_map(text::symbol)
            .find(|name| name.starts_with(FLAG))
        {
            if line.starts_with("store") {
                initializing.pop();
            } else {
                initializing.push(flag);
            }
        } else if let Some(flag) = initializing.last() {
            if text::names(line).any(|name| of_the_call.contains(name)) {
                return Err(refusal(module, flag));
            }
        } else if line.starts_with("#dbg_declare")
            || line.starts_with('%') && !line.contains(" = alloca ")
        {
            of_the_call.extend(first);
        }
    }
    Ok(())
}

fn refusal(module: &Module, flag: &str) -> Diagnostic {
    let symbol = format!("_ZZ{}", &flag[FLAG.len()..]);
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
