//! The keys of the disk cache.

use std::hash::{Hash, Hasher};

/// Identifies this build of the compiler: a hash of the sources of each crate that affects an
/// entry.
const BUILD: [&str; 7] = [
    env!("ANYMETAL_FINGERPRINT"),
    anymetal_codegen::FINGERPRINT,
    anymetal_interpreter::FINGERPRINT,
    anymetal_ir::FINGERPRINT,
    anymetal_msl::FINGERPRINT,
    anymetal_reflect::FINGERPRINT,
    anymetal_toolchain::FINGERPRINT,
];

/// A digest of everything that decides an entry's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(super) [u8; 32]);

impl Key {
    /// The key of `inputs` under this build of the compiler.
    pub(crate) fn of(inputs: impl Hash) -> Self {
        let mut hasher = KeyHasher(blake3::Hasher::new());
        (env!("CARGO_PKG_VERSION"), BUILD, inputs).hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }
}

/// Feeds any `Hash` to BLAKE3, whose whole digest is then taken.
struct KeyHasher(blake3::Hasher);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let digest = self.0.finalize();
        u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
    }
}
