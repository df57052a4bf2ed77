//! The GPU families and feature sets that a device claims. Every device answers as an M1 does,
//! since the portable ones have its limits.

/// Whether devices belong to this `MTLGPUFamily`.
pub fn supports_family(family: u64) -> bool {
    matches!(
        family,
        1001..=1007 // Apple1 to Apple7
            | 2001..=2002 // Mac1 and Mac2
            | 3001..=3003 // Common1 to Common3
            | 5001 // Metal3
    )
}

/// Whether devices have this `MTLFeatureSet`. They have each version of macOS's two GPU families.
pub fn supports_feature_set(feature_set: u64) -> bool {
    matches!(feature_set, 10000 | 10001 | 10003..=10005)
}
