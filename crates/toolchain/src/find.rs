//! The search for a compiler.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anymetal_process::environment;

use crate::{CLANG_VERSION, MAX_OUTPUT_BYTES, child};

/// The first candidate in the documented order. If `ANYMETAL_CLANG` is set there is no fallback.
pub(crate) fn compiler(ziglang: Option<&Path>) -> Option<PathBuf> {
    if let Some(named) = environment::os_string("ANYMETAL_CLANG") {
        return Some(on_path(&named).unwrap_or_else(|| named.into()));
    }
    ziglang
        .map(Path::to_owned)
        .or_else(ziglang_from_python)
        .filter(|path| path.is_file())
        .or_else(|| {
            [&format!("clang-{CLANG_VERSION}"), "zig", "clang"]
                .into_iter()
                .find_map(on_path)
        })
}

fn ziglang_from_python() -> Option<PathBuf> {
    // The first entry of the search path is the working directory, which must not supply a
    // compiler.
    const SCRIPT: &str = "import sys; sys.path = [p for p in sys.path if p]; import ziglang; \
                          sys.stdout.buffer.write(ziglang.__path__[0].encode())";
    let output = child::run(
        Command::new("python3").args(["-c", SCRIPT]),
        b"",
        MAX_OUTPUT_BYTES,
    )
    .ok()?;
    Some(PathBuf::from(String::from_utf8(output.into_stdout().ok()?).ok()?).join("zig"))
}

fn on_path(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(name.as_ref()))
        .find(|path| path.is_file())
}
