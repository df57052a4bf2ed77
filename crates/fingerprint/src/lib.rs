//! Hashes a crate's sources in its build script.
//!
//! The disk cache must never serve code that another build of the compiler generated. So each crate
//! that affects generated code exports a hash of its own sources, and `anymetal-compiler` puts them
//! all into every cache key. A crate reads only its own files, so this works wherever Cargo has put
//! it: in a workspace, a git checkout or a registry.

#![forbid(unsafe_code)]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Hashes the files and folders at `paths`, which are relative to the calling crate's root, and
/// gives the hash to that crate as `env!("ANYMETAL_FINGERPRINT")`. Call it from a build script.
pub fn emit(paths: &[&str]) -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        hash_tree(Path::new(path), &mut hasher)?;
    }
    let hash = hasher.finish();
    println!("cargo::rustc-env=ANYMETAL_FINGERPRINT={hash:016x}");
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    } else if path.is_dir() {
        let mut children = fs::read_dir(path)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        children.sort();
        for child in children {
            hash_tree(&child, hasher)?;
        }
    }
    Ok(())
}
