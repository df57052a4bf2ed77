//! Reads settings from environment variables. An empty variable counts as unset.

use std::env;
use std::ffi::OsString;

/// A variable that should hold a whole number holds something else.
#[derive(Debug, thiserror::Error)]
#[error("{variable} is {text:?}, but must be a whole number")]
pub struct NotANumber {
    variable: &'static str,
    text: String,
}

/// A variable's exact value, as a path needs.
pub fn os_string(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}

/// A variable's value without the white space around it, unless nothing else is left.
pub fn text(variable: &str) -> Option<String> {
    let text = env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!text.is_empty()).then_some(text)
}

/// The whole number in a variable, or `default` if it is unset.
pub fn number(variable: &'static str, default: u64) -> Result<u64, NotANumber> {
    text(variable).map_or(Ok(default), |text| {
        text.parse().map_err(|_| NotANumber { variable, text })
    })
}
