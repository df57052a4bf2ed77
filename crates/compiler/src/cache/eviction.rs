//! Least-recently-used eviction, without a lock and without listing the folder for each new entry.
//!
//! Each writer first appends one byte for each block of its entry to a tally file, whose length
//! therefore bounds the cache's size. When that passes the capacity, the folder is listed, the
//! least recently used entries are removed, and the tally is set to what is left.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{EXTENSION, UNFINISHED_PREFIX, is_own, open_private, user};

/// About what a file system rounds a file up to.
const BLOCK: u64 = 4096;

/// An entry, or the temporary file of a writer that was killed.
pub(super) struct Stored {
    path: PathBuf,
    /// The disk space that it takes.
    pub(super) bytes: u64,
    last_used: SystemTime,
}

/// Makes room for an entry of `bytes`.
pub(super) fn reserve(folder: &Path, bytes: u64, capacity: u64) -> io::Result<()> {
    let (blocks, limit) = (bytes.div_ceil(BLOCK), capacity / BLOCK);
    if blocks > limit {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut tally = open_private(File::options().append(true).create(true), &tally(folder))?;
    tally.write_all(&vec![0; blocks as usize])?;
    let total = tally.metadata()?.len();
    // A new tally knows nothing of the entries that are there already.
    if total > limit || total == blocks {
        // Going well below the capacity puts off the next listing.
        let left = shrink(folder, (limit - blocks) * BLOCK / 4 * 3)?;
        tally.set_len(left / BLOCK + blocks)?;
    }
    Ok(())
}

/// Removes every entry, and none of the other files in the folder.
pub(super) fn clear(folder: &Path) -> io::Result<()> {
    remove(&tally(folder))?;
    shrink(folder, 0).map(drop)
}

/// This user's entries.
pub(super) fn list(folder: &Path) -> io::Result<Vec<Stored>> {
    let describe = |item: io::Result<fs::DirEntry>| {
        let item = item.ok()?;
        let metadata = item.metadata().ok().filter(is_own)?;
        is_entry_name(item.file_name().to_str()?).then_some(Stored {
            path: item.path(),
            bytes: metadata.len().max(1).next_multiple_of(BLOCK),
            last_used: metadata.modified().ok()?,
        })
    };
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listing => Ok(listing?.filter_map(describe).collect()),
    }
}

/// Removes the oldest entries until at most `bytes` are left, and tells how many are.
fn shrink(folder: &Path, bytes: u64) -> io::Result<u64> {
    let mut entries = list(folder)?;
    entries.sort_unstable_by_key(|entry| entry.last_used);
    let mut left = entries.iter().map(|entry| entry.bytes).sum();
    for entry in entries {
        if left <= bytes {
            break;
        }
        remove(&entry.path)?;
        left -= entry.bytes;
    }
    Ok(left)
}

/// Removes a file, unless another process has done so first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn tally(folder: &Path) -> PathBuf {
    folder.join(format!("anymetal-{}.tally", user()))
}

fn is_entry_name(name: &str) -> bool {
    let is_finished =
        |(stem, extension)| extension == EXTENSION && blake3::Hash::from_hex(stem).is_ok();
    name.starts_with(UNFINISHED_PREFIX) || name.split_once('.').is_some_and(is_finished)
}
