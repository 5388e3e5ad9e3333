//! Runs read back from disk, with their shards merged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Digest, Entry, JOURNAL, Part, Shard, journal};
use crate::{Error, Result, text};

/// How many folders down from a run its shards may lie.
const DEPTH: usize = 3;

/// The shaders of a run.
#[derive(Default)]
pub struct Run {
    /// By name, each one's entry and the folder that holds its files.
    shaders: BTreeMap<String, (Entry, Arc<Path>)>,
}

impl Run {
    /// Reads journals, their folders, or folders of those. Neighbours that are shards of one run become that run.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut runs: Vec<Self> = Vec::new();
        for path in paths {
            let run = Self::read(path)?;
            match runs.last_mut().filter(|last| last.is_completed_by(&run)) {
                Some(last) => last.shaders.extend(run.shaders),
                None => runs.push(run),
            }
        }
        Ok(runs)
    }

    /// Reads a journal, its folder, or a folder of those.
    pub fn read(path: &Path) -> Result<Self> {
        let mut run = Self::default();
        let files = if path.is_dir() { journals(path, DEPTH)? } else { vec![path.to_owned()] };
        if files.is_empty() {
            return Err(Error::new(format!("this is no run of `shirr compile`: it holds no {JOURNAL}")).in_file(path));
        }
        for file in files {
            let folder: Arc<Path> = file.parent().unwrap_or(path).into();
            let within = folder.strip_prefix(path).unwrap_or(Path::new(""));
            // Shards have shared out the names. Runs that were made apart may have the same ones.
            let name = |entry: &Entry| match entry.part {
                Some(_) => entry.name.clone(),
                None => within.join(&entry.name).to_string_lossy().into_owned(),
            };
            for entry in journal::read(&file)? {
                if let Some((entry, other)) = run.shaders.insert(name(&entry), (entry, folder.clone()))
                    && !Arc::ptr_eq(&other, &folder)
                {
                    let (name, other) = (entry.name, other.display());
                    return Err(Error::new(format!("`{name}` is in {other} too: these are two runs")).in_file(&folder));
                }
            }
        }
        Ok(run)
    }

    /// Its shaders' names and entries, in order.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.shaders.iter().map(|(name, (entry, _))| (name.as_str(), entry))
    }

    /// One shader's entry.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.shaders.get(name).map(|(entry, _)| entry)
    }

    /// A compiled shader's assembly, if its files are still those that the journal describes.
    pub fn assembly(&self, name: &str) -> Result<String> {
        let (entry, folder) = self.shaders.get(name).ok_or_else(|| Error::new(format!("the run has no `{name}`")))?;
        let [binary, assembly] = ["bin", "asm"].map(|extension| folder.join(format!("{}.{extension}", entry.name)));
        if Some(&Digest::of(text::read_bytes(&binary)?).short()) != entry.measured().map(|done| &done.code) {
            return Err(Error::new("this file has changed since the run").in_file(binary));
        }
        text::read(&assembly)
    }

    /// Forgets all shaders but some.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.shaders.retain(|name, _| keep(name));
    }

    /// The shards that should be here and are not. Their number is a journal's word, and may be any.
    pub fn missing_shards(&self) -> impl Iterator<Item = Shard> {
        let mut splits: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
        for Part { shard, inputs, names } in self.entries().filter_map(|(_, entry)| entry.part.as_ref()) {
            splits.entry((shard.count, *inputs, names)).or_default().insert(shard.index);
        }
        splits.into_iter().flat_map(|((count, inputs, _), present)| {
            // With more shards than inputs, the last have nothing to do.
            (1..=count.min(inputs)).filter(move |at| !present.contains(at)).map(move |index| Shard { index, count })
        })
    }

    /// Whether some GPU's shaders were compiled by different builds, or under different rules, models or options.
    pub fn is_mixed(&self) -> bool {
        let mut first = BTreeMap::new();
        let mut done = self.entries().filter_map(|(_, entry)| entry.measured());
        done.any(|done| *first.entry(done.target).or_insert(&done.compiler) != &done.compiler)
    }

    fn is_completed_by(&self, other: &Self) -> bool {
        let (Some((_, ours)), Some((_, theirs))) = (self.entries().next(), other.entries().next()) else { return true };
        let same_split = |(a, b): (&Part, &Part)| a.shard.count == b.shard.count && a.names == b.names;
        ours.part.as_ref().zip(theirs.part.as_ref()).is_some_and(same_split)
            && ours.setup == theirs.setup
            && other.shaders.keys().all(|name| !self.shaders.contains_key(name))
    }
}

/// A folder's journal, or else those of the folders within it.
fn journals(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let own = folder.join(JOURNAL);
    if own.exists() || depth == 0 {
        return Ok(own.exists().then_some(own).into_iter().collect());
    }
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let inner: BTreeSet<PathBuf> = listed.map_err(|error| Error::from(error).in_file(folder))?;
    let found = inner.iter().filter(|path| path.is_dir()).map(|path| journals(path, depth - 1));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}
