//! Which macOS this is, and which version of the language it has.

use anymetal_reflect::LanguageVersion;

use crate::{Error, Result};

/// The major version of the macOS with this kernel, such as `24.5.0`.
///
/// The system's own answer follows the SDK of the host program, which may be told 10.16 or 16.
pub fn macos_of_darwin(release: &str) -> Option<u32> {
    Some(match release.split('.').next()?.parse().ok()? {
        ..20 => 10,
        darwin @ 20..25 => darwin - 9,
        25 => 26,
        darwin => u32::max(darwin, 27),
    })
}

/// The `MTLLanguageVersion` to compile with, on a macOS with this major version, 13 or later.
pub fn language_code(wanted: Option<LanguageVersion>, macos: u32) -> Result<usize> {
    let numbers = |version: LanguageVersion| (version.major(), version.minor());
    let newest = match macos {
        ..=13 => (3, 0),
        14 => (3, 1),
        15..26 => (3, 2),
        26 => (4, 0),
        27.. => (4, 1),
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
        assert_eq!(code(Some("4.1"), 26), None);
        assert_eq!(code(Some("4.1"), 27), Some(0x40001));
    }

    #[test]
    fn the_kernel_tells_the_system() {
        assert_eq!(
            ["19.6.0", "22.1.0", "24.5.0", "25.0.0", "26.0.0", "27.0.0"].map(macos_of_darwin),
            [10, 13, 15, 26, 27, 27].map(Some)
        );
        assert_eq!(macos_of_darwin(""), None);
    }
}
