//! Reads settings from the environment.

use std::env;

/// A variable's value, unless it is unset or blank.
pub(crate) fn text(variable: &str) -> Option<String> {
    let text = env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!text.is_empty()).then_some(text)
}
