//! What some paths held at one moment, and a way to make clang read just that.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anymetal_reflect::Source;
use serde::{Deserialize, Serialize};

/// A longer file counts as absent, so a unit that includes one is always preprocessed again.
const MAX_FILE_BYTES: u64 = 4 * Source::MAX_BYTES as u64;

/// Tells whether paths still lead to the same contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// The position of each path's file. Links to one file share it, as `#pragma once` can tell.
    paths: BTreeMap<PathBuf, Option<usize>>,
    hashes: Vec<[u8; 32]>,
}

impl Fingerprint {
    pub fn has_file(&self, path: &Path) -> bool {
        self.paths.get(path).is_some_and(Option::is_some)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let paths = self.paths.iter();
        paths.filter_map(|(path, position)| position.map(|_| &**path))
    }

    pub fn is_current(&self) -> bool {
        Snapshot::take(self.paths.keys().cloned()).fingerprint() == *self
    }
}

/// The contents, or the absence, of files.
pub(crate) struct Snapshot {
    paths: BTreeMap<PathBuf, Option<usize>>,
    contents: Vec<Vec<u8>>,
}

impl Snapshot {
    pub fn take(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut paths: BTreeMap<_, _> = paths.into_iter().map(|path| (path, None)).collect();
        let (mut contents, mut positions) = (Vec::new(), BTreeMap::new());
        for (path, position) in &mut paths {
            *position = read(path).map(|(identity, bytes)| {
                *positions.entry(identity).or_insert_with(|| {
                    contents.push(bytes);
                    contents.len() - 1
                })
            });
        }
        Self { paths, contents }
    }

    pub fn is_empty(&self) -> bool {
        self.contents.is_empty()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let hash = |bytes: &Vec<u8>| blake3::hash(bytes).into();
        Fingerprint {
            paths: self.paths.clone(),
            hashes: self.contents.iter().map(hash).collect(),
        }
    }

    /// Copies the files into `folder`, and gives the file for `-ivfsoverlay` that puts the copies
    /// in their place.
    pub fn write_overlay(&self, folder: &Path) -> io::Result<PathBuf> {
        let copy = |position: usize| folder.join(format!("copy-{position}"));
        for (position, bytes) in self.contents.iter().enumerate() {
            fs::write(copy(position), bytes)?;
        }
        let entry = |(path, position): (&PathBuf, &Option<usize>)| {
            let (name, contents) = (quoted(path), quoted(&copy((*position)?)));
            Some(format!(
                "{{type: file, name: {name}, external-contents: {contents}}}"
            ))
        };
        let roots = Vec::from_iter(self.paths.iter().filter_map(entry)).join(",\n");
        let overlay = folder.join("overlay.yaml");
        fs::write(
            &overlay,
            format!("{{version: 0, use-external-names: false, roots: [{roots}]}}"),
        )?;
        Ok(overlay)
    }
}

/// The device and inode of a regular file, and its contents.
fn read(path: &Path) -> Option<((u64, u64), Vec<u8>)> {
    // Opening a pipe could block.
    let mut file = path.is_file().then(|| File::open(path).ok())??;
    let metadata = file
        .metadata()
        .ok()
        .filter(|it| it.len() <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(((metadata.dev(), metadata.ino()), bytes))
}

/// A path as a YAML string.
fn quoted(path: &Path) -> String {
    let mut text = String::from('"');
    for character in path.to_string_lossy().chars() {
        match character {
            '"' | '\\' | '\0'..' ' => _ = write!(text, "\\x{:02x}", u32::from(character)),
            _ => text.push(character),
        }
    }
    text + "\""
}
