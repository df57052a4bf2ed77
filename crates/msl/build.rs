//! Embeds the headers, and fingerprints this crate's sources for the disk cache.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path)?);
        } else {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    anymetal_fingerprint::emit(&["build.rs", "include", "src"])?;
    let headers = files(Path::new("include"))?;

    let mut table = String::new();
    for path in &headers {
        writeln!(
            table,
            "({:?}, include_str!({:?})),",
            path.strip_prefix("include")?,
            path.canonicalize()?
        )?;
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("headers.rs"),
        format!("&[{table}]"),
    )?;
    Ok(())
}
