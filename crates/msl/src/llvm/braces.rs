//! Refuses too many values in braces for a vector, as in `float2 v = {1, 2, 3}`.
//!
//! Vectors take their braces as an `initializer_list`, whose length C++ cannot test while
//! compiling. It shows here, as the length of the array behind the list.
//!
//! **Needs** unoptimised text with debug information.
//!
//! **Leaves** the text as it is.

use anymetal_reflect::Diagnostic;

use super::{Module, text};
use crate::messages::in_metal_terms;

/// How the type of that array goes on after its length. The vector's arguments follow.
const ELEMENTS: &str = " x %\"struct.__am_types::braces<";

pub(super) fn check(module: &Module) -> Result<(), Diagnostic> {
    for (start, _) in module.text.match_indices(ELEMENTS) {
        let (before, after) = (
            &module.text[..start],
            &module.text[start + ELEMENTS.len()..],
        );
        let arguments = after.split('>').next().unwrap_or_default();
        let number = |digits: Option<&str>| digits.and_then(|digits| digits.parse::<u64>().ok());
        let given = number(before.rsplit('[').next());
        if given <= number(arguments.rsplit(' ').next()) {
            continue;
        }
        let lines = module.text[before.rfind('\n').map_or(0, |end| end + 1)..].lines();
        let array = lines
            .clone()
            .next()
            .and_then(|line| text::names(line).next());
        let mut uses = lines.filter(|line| text::names(line).any(|name| Some(name) == array));
        let line = uses.find(|line| line.contains("!dbg ")).unwrap_or_default();
        let vector = in_metal_terms(&format!("vec<{arguments}>"));
        let message = format!(
            "{} values in braces are too many for '{vector}'",
            given.unwrap_or(0)
        );
        return Err(module.error(message, line, "{"));
    }
    Ok(())
}
