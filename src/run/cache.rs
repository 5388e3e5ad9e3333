//! Results by the digest of all that they depend on, one file each.
//!
//! The cache is never the only copy of anything. An item that is missing or damaged is made again, and one that cannot
//! be stored is only a warning.
//!
//! Digests spread items evenly over 256 subfolders, so each is held to its share of the limit on its own, as in ccache.
//! A process looks only at those that it stores into, and no run pays for the size of the whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, LazyLock, Mutex, Once, PoisonError};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, Set};

/// An item stays this long after its last use whatever the limit, so that a run of any size can be resumed.
const GRACE: Duration = Duration::from_secs(3 * 24 * 3600);

/// A use is written down only if the last is older than this, so that a run from the cache writes little.
const CLOCK_STEP: Duration = Duration::from_secs(3600);

/// One for each value of a digest's first byte.
const SUBFOLDERS: usize = 256;

/// A cryptographic digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(blake3::Hash);

impl Digest {
    /// The digest of some bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()))
    }

    /// The digest of the running program, which holds the shipped rules and cost models too.
    pub fn of_build() -> Result<Self> {
        static BUILD: LazyLock<Result<Digest>> = LazyLock::new(|| {
            let hash = |file: File| Ok(Digest(blake3::Hasher::new().update_reader(file)?.finalize()));
            let digest = std::env::current_exe().and_then(File::open).and_then(hash);
            digest.map_err(|error| Error::new(format!("cannot read shirr's own program: {error}")))
        });
        BUILD.clone()
    }

    /// The digest of all this and one part more.
    pub fn and(self, part: impl AsRef<[u8]>) -> Self {
        Self(blake3::keyed_hash(self.0.as_bytes(), part.as_ref()))
    }

    /// Enough of it, in hexadecimal, to tell two things apart in a report.
    pub fn short(self) -> String {
        self.0.to_hex()[..16].into()
    }
}

/// A folder of results, which any number of threads, processes and machines may share.
pub struct Cache {
    folder: Option<PathBuf>,
    /// The bytes past which the items that were used longest ago are removed.
    limit: Option<u64>,
    trimmed: [Once; SUBFOLDERS],
    /// The keys that some thread has claimed.
    claimed: Mutex<Set<Digest>>,
    released: Condvar,
    warning: Once,
}

/// One thread's sole right to a key.
struct Claim<'a>(&'a Cache, Digest);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimed.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.1);
        self.0.released.notify_all();
    }
}

impl Cache {
    /// The cache in a folder. With no folder it holds nothing.
    pub fn new(folder: Option<PathBuf>) -> Self {
        let trimmed = [const { Once::new() }; SUBFOLDERS];
        Self { folder, limit: None, trimmed, claimed: Mutex::default(), released: Condvar::new(), warning: Once::new() }
    }

    /// The same cache, held to so many bytes, if any are given.
    pub fn within(self, limit: Option<u64>) -> Self {
        Self { limit, ..self }
    }

    fn path(&self, key: Digest) -> Option<PathBuf> {
        let name = key.0.to_hex();
        Some(self.folder.as_ref()?.join(&name[..2]).join(&name[2..]))
    }

    /// The item under a key, if it is there and whole.
    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        let path = self.path(key)?;
        let bytes = fs::read(&path).ok()?;
        // A cache that can only be read still serves.
        mark_used(&path).ok();
        let (seal, json) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (key.and(json).0 == *seal).then(|| serde_json::from_slice(json).ok())?
    }

    /// The item under a key, made and stored first if need be. A thread that wants what another is making waits for it.
    pub fn get_or_make<T: Serialize + DeserializeOwned>(&self, key: Digest, make: impl FnOnce() -> T) -> T {
        let Some(path) = self.path(key) else { return make() };
        let claimed = self.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.released.wait_while(claimed, |claimed| !claimed.insert(key)));
        let _claim = Claim(self, key);
        self.get(key).unwrap_or_else(|| {
            let (item, folder) = (make(), path.parent().expect("an item is in a folder"));
            let store = || -> io::Result<File> {
                let json = serde_json::to_vec(&item)?;
                fs::create_dir_all(folder)?;
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                draft.write_all(&[key.and(&json).0.as_bytes(), &json[..]].concat())?;
                Ok(draft.persist(&path)?)
            };
            if let Err(error) = store() {
                self.warning.call_once(|| log::warn!("results are not being cached in {}: {error}", folder.display()));
            }
            if let Some(limit) = self.limit {
                let once = &self.trimmed[usize::from(key.0.as_bytes()[0])];
                once.call_once(|| trim(folder, limit / SUBFOLDERS as u64));
            }
            item
        })
    }
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}

/// An item's time of modification is that of its last use.
fn mark_used(path: &Path) -> io::Result<()> {
    if is_older(path.metadata()?.modified()?, CLOCK_STEP) {
        File::options().write(true).open(path)?.set_modified(SystemTime::now())?;
    }
    Ok(())
}

/// Removes the items of a subfolder that were used longest ago, until it holds no more than `share` bytes. Another
/// process may be doing the same, so a file that cannot be read or removed is passed over.
fn trim(folder: &Path, share: u64) {
    let item = |entry: fs::DirEntry| {
        // The user names the folder, and it may hold other files.
        blake3::Hash::from_hex(format!("00{}", entry.file_name().to_str()?)).ok()?;
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    let mut items: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(item).collect();
    items.sort();
    let mut held: u64 = items.iter().map(|&(_, size, _)| size).sum();
    for (used, size, path) in items {
        if held <= share || !is_older(used, GRACE) {
            break;
        }
        fs::remove_file(path).ok();
        held -= size;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn an_item_is_made_once_and_again_if_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key, made) = (Cache::new(Some(folder.path().into())), Digest::of("key"), AtomicUsize::new(0));
        let get = || cache.get_or_make(key, || 100 + made.fetch_add(1, Ordering::SeqCst));
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| assert_eq!(get(), 100)))));

        let mut bytes = fs::read(cache.path(key).unwrap()).unwrap();
        *bytes.last_mut().unwrap() = b'7';
        fs::write(cache.path(key).unwrap(), bytes).unwrap();
        assert_eq!([get(), get()], [101, 101]);
    }

    #[test]
    fn a_full_cache_loses_what_was_used_longest_ago_and_nothing_recent_or_foreign() {
        let folder = tempfile::tempdir().unwrap();
        let open = |items: u64| Cache::new(Some(folder.path().into())).within(Some(items * 1000 * SUBFOLDERS as u64));
        let in_one_subfolder = (0u32..).map(|n| Digest::of(n.to_le_bytes())).filter(|key| key.0.as_bytes()[0] == 0);
        let keys: Vec<_> = in_one_subfolder.take(7).collect();
        let path = |at: usize| open(0).path(keys[at]).unwrap();
        // With its seal and its quotation marks, an item has 1,000 bytes.
        let store = |at: usize, room| open(room).get_or_make(keys[at], || "x".repeat(966));
        let age = |path: &Path, days: u64| {
            let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
            File::options().append(true).create(true).open(path).unwrap().set_modified(then).unwrap();
        };
        let kept = || (0..keys.len()).filter(|&at| path(at).exists()).collect::<Vec<_>>();

        for (at, days) in [50, 40, 30, 20, 2].into_iter().enumerate() {
            store(at, 5);
            age(&path(at), days);
        }
        let foreign = path(0).with_file_name("notes.txt");
        age(&foreign, 99);
        assert_eq!(kept(), [0, 1, 2, 3, 4]);
        assert!(open(0).get::<String>(keys[0]).is_some());
        store(5, 4);
        assert_eq!(kept(), [0, 3, 4, 5]);
        store(6, 0);
        assert_eq!(kept(), [0, 4, 5, 6]);
        assert!(foreign.exists());
    }
}
