//! Fingerprints this crate's sources for the disk cache.

fn main() -> std::io::Result<()> {
    anymetal_fingerprint::emit(&["src"])
}
