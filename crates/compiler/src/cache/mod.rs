//! The disk cache. It holds native code, so it trusts only files that nobody else could write.
//!
//! An entry is a checksum followed by the payload, and appears by an atomic rename. Whatever goes
//! wrong, the result is a miss.

mod eviction;
mod key;

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anymetal_process::environment;
use etcetera::BaseStrategy;
use rustix::fs::OFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use key::Key;

use crate::{Error, Result};

const EXTENSION: &str = "entry";
const UNFINISHED_PREFIX: &str = ".anymetal-unfinished-";

/// The folder of cached compilations.
#[derive(Clone, Debug)]
pub struct DiskCache {
    folder: Option<PathBuf>,
    capacity: u64,
}

/// How full the cache is.
#[derive(Clone, Copy, Debug)]
pub struct CacheUsage {
    /// The number of entries.
    pub entries: usize,
    /// The disk space that they take.
    pub bytes: u64,
    /// The most that they may take.
    pub capacity: u64,
}

impl DiskCache {
    /// The cache in `ANYMETAL_CACHE_DIR`, or else in the user's cache folder.
    pub fn from_environment() -> Result<Self> {
        let chosen = environment::os_string("ANYMETAL_CACHE_DIR");
        let standard = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .cache_dir()
                    .join("anymetal"),
            )
        };
        let megabytes = environment::number("ANYMETAL_CACHE_MEGABYTES", 1024)?;
        Ok(Self {
            folder: chosen.map(PathBuf::from).or_else(standard),
            capacity: megabytes.saturating_mul(1 << 20),
        })
    }

    /// Where entries go, if the user has a home.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Counts the entries.
    pub fn usage(&self) -> Result<CacheUsage> {
        let entries = self.in_folder("read", eviction::list)?;
        Ok(CacheUsage {
            entries: entries.len(),
            bytes: entries.iter().map(|entry| entry.bytes).sum(),
            capacity: self.capacity,
        })
    }

    /// Removes every entry. Other files in the folder stay.
    pub fn clear(&self) -> Result<()> {
        self.in_folder("clear", eviction::clear)
    }

    fn in_folder<T: Default>(
        &self,
        action: &'static str,
        run: fn(&Path) -> io::Result<T>,
    ) -> Result<T> {
        let Some(folder) = self.folder() else {
            return Ok(T::default());
        };
        run(folder).map_err(|source| Error::Cache {
            action,
            folder: folder.to_owned(),
            source,
        })
    }

    /// The value under `key`, which is computed and stored if it is missing. Without a key there
    /// is no caching.
    pub(crate) fn get_or_insert<T: Serialize + DeserializeOwned>(
        &self,
        key: Option<Key>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(key) = key else { return compute() };
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        compute().inspect(|value| self.insert(key, value))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        postcard::from_bytes(&self.read(key)?).ok()
    }

    pub(crate) fn insert(&self, key: Key, value: &impl Serialize) {
        if let Ok(payload) = postcard::to_stdvec(value) {
            self.write(key, &payload);
        }
    }

    pub(crate) fn read(&self, key: Key) -> Option<Vec<u8>> {
        let mut file = open_private(File::options().read(true), &self.path(key)?).ok()?;
        if file.metadata().ok()?.len() > self.capacity {
            return None;
        }
        // Eviction takes the time of modification as the time of last use.
        _ = file.set_modified(SystemTime::now());
        let mut stored = [0; 32];
        let mut payload = Vec::new();
        file.read_exact(&mut stored).ok()?;
        file.read_to_end(&mut payload).ok()?;
        (checksum(key, &payload) == stored).then_some(payload)
    }

    pub(crate) fn write(&self, key: Key, payload: &[u8]) {
        // A cache that cannot be written only costs time.
        let _ = self.try_write(key, payload);
    }

    fn try_write(&self, key: Key, payload: &[u8]) -> io::Result<()> {
        let (Some(folder), Some(path)) = (self.folder(), self.path(key)) else {
            return Ok(());
        };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        let checksum = checksum(key, payload);
        eviction::reserve(
            folder,
            (checksum.len() + payload.len()) as u64,
            self.capacity,
        )?;
        let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, folder)?;
        file.write_all(&checksum)?;
        file.write_all(payload)?;
        fs::rename(file.path(), path)?;
        file.disable_cleanup(true);
        Ok(())
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let name = blake3::Hash::from(key.0).to_hex();
        Some(self.folder()?.join(name.as_str()).with_extension(EXTENSION))
    }
}

/// Covers the key too, so that an entry under another's name is a miss.
fn checksum(key: Key, payload: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&key.0, payload).into()
}

/// Opens a plain file that only this user can write. It does not follow a symbolic link, or block
/// on a FIFO.
fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = options.mode(0o600).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    if is_own(&metadata) && metadata.mode() & 0o022 == 0 {
        Ok(file)
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn is_own(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.uid() == user()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const CAPACITY: u64 = 100 << 10;

    fn cache_with_entry() -> (tempfile::TempDir, DiskCache, Key, PathBuf) {
        let root = tempfile::tempdir().unwrap();
        let cache = DiskCache {
            folder: Some(root.path().join("my cache")),
            capacity: CAPACITY,
        };
        let key = Key::of("inputs");
        cache.write(key, b"payload");
        let path = cache.path(key).unwrap();
        (root, cache, key, path)
    }

    #[test]
    fn an_entry_is_read_back_and_kept_from_others() {
        let (_root, cache, key, path) = cache_with_entry();
        assert_eq!(cache.read(key).unwrap(), b"payload");
        assert_eq!(cache.read(Key::of("other inputs")), None);
        for path in [&path, cache.folder().unwrap()] {
            assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0);
        }
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let (_root, cache, key, path) = cache_with_entry();
        let whole = fs::read(&path).unwrap();
        for position in 0..whole.len() {
            fs::write(&path, &whole[..position]).unwrap();
            assert_eq!(cache.read(key), None);
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            fs::write(&path, flipped).unwrap();
            assert_eq!(cache.read(key), None);
        }
        cache.write(key, b"again");
        assert_eq!(cache.read(key).unwrap(), b"again");
    }

    #[test]
    fn a_renamed_entry_is_a_miss() {
        let (_root, cache, _, path) = cache_with_entry();
        let other = Key::of("other inputs");
        fs::rename(path, cache.path(other).unwrap()).unwrap();
        assert_eq!(cache.read(other), None);
    }

    #[test]
    fn an_entry_that_others_could_write_is_a_miss() {
        let (_root, cache, key, path) = cache_with_entry();
        fs::set_permissions(path, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.read(key), None);
    }

    #[test]
    fn a_link_in_an_entrys_place_is_neither_read_nor_written_through() {
        let (root, cache, key, path) = cache_with_entry();
        let target = root.path().join("elsewhere");
        fs::rename(&path, &target).unwrap();
        std::os::unix::fs::symlink(&target, &path).unwrap();
        assert_eq!(cache.read(key), None);
        cache.write(key, b"again");
        assert_eq!(cache.read(key).unwrap(), b"again");
        assert!(fs::read(target).unwrap().ends_with(b"payload"));
    }

    #[test]
    fn the_cap_holds_and_what_was_used_last_stays() {
        let (_root, cache, favourite, _) = cache_with_entry();
        let stranger = cache.folder().unwrap().join("notes.entry");
        fs::write(&stranger, "not ours").unwrap();
        for number in 0..100 {
            let key = Key::of(number);
            cache.write(key, &vec![0; number * 200]);
            assert!(cache.usage().unwrap().bytes <= CAPACITY);
            let entry = File::open(cache.path(key).unwrap()).unwrap();
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number as u64);
            entry.set_modified(time).unwrap();
            assert!(cache.read(favourite).is_some());
        }
        assert_eq!(cache.read(Key::of(0_usize)), None);

        cache.write(Key::of("huge"), &[0; CAPACITY as usize]);
        assert_eq!(cache.read(Key::of("huge")), None);
        assert!(cache.read(favourite).is_some());

        cache.clear().unwrap();
        assert_eq!(cache.usage().unwrap().entries, 0);
        assert!(stranger.exists());
    }

    #[test]
    fn an_unusable_folder_is_harmless() {
        let (_root, _, key, file) = cache_with_entry();
        let cache = DiskCache {
            folder: Some(file.join("below a file")),
            capacity: CAPACITY,
        };
        cache.write(key, b"payload");
        assert_eq!(cache.read(key), None);
    }
}
