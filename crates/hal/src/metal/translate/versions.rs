//! Which version of the language each macOS has.

use anymetal_reflect::LanguageVersion;

use crate::{Error, Result};

/// The `MTLLanguageVersion` to compile with, on a macOS with this major version, 13 or later.
pub fn language_code(wanted: Option<LanguageVersion>, macos: u32) -> Result<usize> {
    let numbers = |version: LanguageVersion| (version.major(), version.minor());
    let newest = match macos {
        ..=13 => (3, 0),
        14 => (3, 1),
        15 => (3, 2),
        // macOS 26 calls itself 16 to programs built for older ones.
        16.. => (4, 0),
    };
    let (major, minor) = match wanted {
        None => newest.min(numbers(LanguageVersion::default())),
        Some(version) if numbers(version) <= newest => numbers(version),
        Some(version) => {
            let (major, minor) = newest;
            return Err(Error::Device(format!(
                "macOS {macos} has Metal {major}.{minor} at most, not {version}"
            )));
        }
    };
    Ok(usize::from(major) << 16 | usize::from(minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_capped_and_a_choice_is_checked() {
        let code = |wanted: Option<&str>, macos| {
            language_code(wanted.map(|text| text.parse().unwrap()), macos).ok()
        };
        assert_eq!(
            [13, 14, 15, 26].map(|macos| code(None, macos)),
            [0x30000, 0x30001, 0x30002, 0x30002].map(Some)
        );
        assert_eq!(code(Some("2.4"), 13), Some(0x20004));
        assert_eq!(code(Some("4.0"), 26), Some(0x40000));
        assert_eq!(code(Some("3.2"), 14), None);
    }
}
