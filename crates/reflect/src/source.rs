//! The text of a library, and where it came from.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Metal source code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// What diagnostics call it.
    pub name: String,
    /// The code, without a byte-order mark.
    pub text: String,
    /// Where quoted includes are looked for first.
    pub directory: Option<PathBuf>,
}

impl Source {
    /// The limit on the length of a source.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Source that came from no file.
    pub fn from_text(text: &str) -> Self {
        Self {
            name: "<source>".to_owned(),
            text: text.trim_start_matches('\u{feff}').to_owned(),
            directory: None,
        }
    }

    /// Reads a UTF-8 file. As in any C++ compiler, other bytes are harmless inside comments.
    ///
    /// Of a file that is too long, only enough is read to tell so.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(2 * Self::MAX_BYTES as u64)
            .read_to_end(&mut bytes)?;
        Ok(Self {
            name: path.display().to_string(),
            directory: std::path::absolute(path)?.parent().map(Path::to_owned),
            ..Self::from_text(&String::from_utf8_lossy(&bytes))
        })
    }
}
