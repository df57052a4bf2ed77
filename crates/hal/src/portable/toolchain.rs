//! The process's compiler, found on first use.

use std::path::PathBuf;
use std::sync::OnceLock;

use anymetal_toolchain::Toolchain;

use crate::Result;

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
    let found = Toolchain::find(ZIGLANG.get().map(PathBuf::as_path))?;
    Ok(TOOLCHAIN.get_or_init(|| found))
}
