//! Rule files as the prover reads them: for all GPUs of a family at once, with each instruction's meaning.

use std::path::PathBuf;

use super::Meanings;
use crate::Result;
use crate::capture::{Family, Gpu};
use crate::compile::{Compiler, Options};
use crate::rules::{self, File, Name, Rule, Vocabulary};

/// One line of a rule file.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its file.
    pub path: PathBuf,
    /// Its number.
    pub line: u32,
    /// Its name.
    pub name: &'static str,
    /// Its rule in each direction.
    pub directions: Vec<Rule>,
    family: usize,
}

/// The lines of some rule files.
pub struct Listing {
    /// The lines, in the order of their files.
    pub entries: Vec<Entry>,
    families: Vec<Meanings>,
}

impl Listing {
    /// Reads the files at some paths, or with none the shipped files.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let shipped = paths.is_empty().then(|| rules::files(None));
        let found = paths.iter().map(|path| rules::files(Some(path))).chain(shipped);
        Self::parse(found.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Reads files, each with the family whose lowering rules it holds, if any.
    pub fn parse(files: Vec<(Option<Family>, File)>) -> Result<Self> {
        let load = |gpu: Gpu| Ok((gpu.family(), Compiler::new(gpu, &Options::default())?));
        let compilers = Gpu::ALL.into_iter().map(load).collect::<Result<Vec<_>>>()?;
        let mut listing = Self { entries: Vec::new(), families: vec![Meanings::default()] };
        for (name, (path, text)) in files {
            let family =
                listing.families.iter().position(|known| known.family == name).unwrap_or(listing.families.len());
            if let Some(name) = name.filter(|_| family == listing.families.len()) {
                listing.families.push(Meanings::of(name)?);
            }
            let targets = || compilers.iter().filter(|pair| name.is_none_or(|name| name == pair.0)).map(|pair| &pair.1);
            let resolve = |word: &str| {
                let mut found = targets().filter(|_| name.is_some()).filter_map(|target| target.isa().resolve(word));
                found.find(|&name| name != Name::Absent)
            };
            let is_switch = |word: &str| targets().any(|target| target.is_switch(word));
            let lines = listing.families[family].parse(&text, &Vocabulary { resolve: &resolve, is_switch: &is_switch });
            for (line, directions) in lines.map_err(|error| error.in_file(&path))? {
                let name = directions[0].name.as_str();
                listing.entries.push(Entry { path: path.clone(), line, name, directions, family });
            }
        }
        Ok(listing)
    }

    /// The meanings of the instructions that a line names.
    pub fn meanings(&self, entry: &Entry) -> &Meanings {
        &self.families[entry.family]
    }
}
