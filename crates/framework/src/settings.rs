//! What the environment chooses. Each variable is read once.

use std::sync::LazyLock;

use anymetal::internal::environment;

use crate::report;

/// The major versions of macOS that can be imitated. The last is the default.
const MACOS_VERSIONS: [u32; 4] = [13, 14, 15, 26];

/// Whether programs are held to Apple's documented rules.
pub fn is_validating() -> bool {
    static IS_ON: LazyLock<bool> =
        LazyLock::new(|| environment::text("MTL_DEBUG_LAYER").is_some_and(|value| value != "0"));
    *IS_ON
}

/// The major version of the macOS that programs see. Later selectors do not exist.
pub fn macos() -> u32 {
    static VERSION: LazyLock<u32> = LazyLock::new(|| {
        let Some(text) = environment::text("ANYMETAL_MACOS") else {
            return MACOS_VERSIONS[MACOS_VERSIONS.len() - 1];
        };
        let known = MACOS_VERSIONS
            .into_iter()
            .find(|version| version.to_string() == text);
        known.unwrap_or_else(|| {
            report::fatal(format_args!(
                "ANYMETAL_MACOS is {text:?}, but must be one of {MACOS_VERSIONS:?}"
            ))
        })
    });
    *VERSION
}
