//! Results by the digest of all that they depend on, one file each.
//!
//! The cache is never the only copy of anything. An item that is missing or damaged is made again, and one that cannot
//! be stored is only a warning.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Condvar, LazyLock, Mutex, Once, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, Set};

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
        Self { folder, claimed: Mutex::default(), released: Condvar::new(), warning: Once::new() }
    }

    fn path(&self, key: Digest) -> Option<PathBuf> {
        let name = key.0.to_hex();
        Some(self.folder.as_ref()?.join(&name[..2]).join(&name[2..]))
    }

    /// The item under a key, if it is there and whole.
    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        let bytes = fs::read(self.path(key)?).ok()?;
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
            item
        })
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
}
