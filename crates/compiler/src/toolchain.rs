//! The clang that this process uses, found on first use.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use anymetal_toolchain::Toolchain;

use crate::cache::Key;
use crate::{DiskCache, Result};

static ZIGLANG: OnceLock<PathBuf> = OnceLock::new();
static TOOLCHAIN: OnceLock<Toolchain> = OnceLock::new();

/// Says where the `zig` binary of the `ziglang` package is. Only the first call counts.
pub fn set_ziglang(path: PathBuf) {
    ZIGLANG.get_or_init(|| path);
}

/// The compiler. A failed search is repeated, so that installing one needs no restart.
pub fn toolchain() -> Result<&'static Toolchain> {
    if let Some(toolchain) = TOOLCHAIN.get() {
        return Ok(toolchain);
    }
    let found = match ZIGLANG.get() {
        Some(ziglang) => Toolchain::find(Some(ziglang))?,
        None => find_with_cache()?,
    };
    Ok(TOOLCHAIN.get_or_init(|| found))
}

/// The search starts Python to ask for the `ziglang` package, which is slow, so its result is
/// cached.
fn find_with_cache() -> Result<Toolchain> {
    let cache = DiskCache::from_environment()?;
    let key = Key::of((
        "toolchain",
        ["ANYMETAL_CLANG", "PATH"].map(env::var_os),
        env::current_dir().ok(),
    ));
    let cached = || {
        let (path, identity): (PathBuf, String) = cache.get(key)?;
        Toolchain::at(&path)
            .ok()
            .filter(|known| known.identity() == identity)
    };
    if let Some(known) = cached() {
        return Ok(known);
    }
    let found = Toolchain::find(None)?;
    found.version()?;
    cache.insert(key, &(found.path(), found.identity()));
    Ok(found)
}
