//! `run.jsonl`: a line with the format, then a line for each shader. Of two lines for one name, the later counts.
//!
//! Lines are appended as shaders finish, and the file is tidied into the order of the names when a command starts and
//! ends. Every change is made under a lock, so shards may share a folder. A line that a crash has cut short is dropped.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Entry, Outcome};
use crate::{Error, Result, Set, text};

/// The journal's name within a run's folder. No shader's file can have it.
pub const JOURNAL: &str = "run.jsonl";
/// Goes up whenever a reader of the last format would misread a journal.
pub const FORMAT: u32 = 1;
/// The longest line, in bytes. A usual one has a thousand, and its options no more than a command line holds.
const LONGEST_LINE: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

/// A journal that is being written.
pub struct Journal {
    path: PathBuf,
    /// The journal itself is replaced when it is tidied, so another file bears the lock.
    lock: Mutex<File>,
}

impl Journal {
    /// Opens or makes the journal in a folder, and adds the entries of the shaders to come, in the order of their names.
    /// An error has a line if what is there is no journal of this format, or gives a name to another input.
    pub fn begin(folder: &Path, entries: impl Iterator<Item = Entry>) -> Result<Self> {
        let lock = File::create(folder.join(".run.lock")).map_err(|error| Error::from(error).in_file(folder))?;
        let journal = Self { path: folder.join(JOURNAL), lock: Mutex::new(lock) };
        journal.locked(|| journal.rewrite(entries))?;
        Ok(journal)
    }

    /// Adds an entry, wholly or not at all. It is made under the lock, so that the files that `make` writes are
    /// those that the entry describes even if two commands have the same shader.
    pub fn append(&self, make: impl FnOnce() -> Result<Entry>) -> Result<()> {
        self.locked(|| {
            let line = line(&make()?);
            let mut file = OpenOptions::new().read(true).write(true).open(&self.path)?;
            let (end, mut last) = (file.seek(SeekFrom::End(-1))? + 1, [0]);
            file.read_exact(&mut last)?;
            // Another shard may have been killed in the middle of a line.
            let start: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
            Ok(file.write_all(&[start, &line].concat()).or_else(|error| file.set_len(end).and(Err(error)))?)
        })
    }

    /// Leaves one line for each shader, in order.
    pub fn tidy(&self) -> Result<()> {
        self.locked(|| self.rewrite(std::iter::empty()))
    }

    fn locked(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let changed = lock.lock().map_err(Error::from).and_then(|()| change());
        changed.and(lock.unlock().map_err(Error::from)).map_err(|error| error.in_file(&self.path))
    }

    /// Merges the file's lines with some new ones, which must be in order. Only names and places are held in memory.
    fn rewrite(&self, new: impl Iterator<Item = Entry>) -> Result<()> {
        let mut old = BufReader::new(OpenOptions::new().read(true).append(true).create(true).open(&self.path)?);
        let mut places = index(&mut old)?.into_iter().peekable();
        let draft = self.path.with_extension("jsonl.part");
        let write = || -> Result<()> {
            let (mut out, mut rivals) = (BufWriter::new(File::create(&draft)?), Rivals::default());
            out.write_all(&line(&Header { format: FORMAT }))?;
            for entry in new.map(Some).chain([None]) {
                let is_due = |(name, _): &(String, _)| entry.as_ref().is_none_or(|entry| *name <= entry.name);
                while let Some((name, (number, place))) = places.next_if(is_due) {
                    let mut text = Vec::new();
                    old.seek(SeekFrom::Start(place)).and_then(|_| old.read_until(b'\n', &mut text))?;
                    match entry.as_ref().filter(|entry| entry.name == name) {
                        Some(entry) => rivals.check(&text, entry).map_err(|error| error.on_line(number))?,
                        None => out.write_all(&[text.trim_ascii(), b"\n"].concat())?,
                    }
                }
                entry.iter().try_for_each(|entry| out.write_all(&line(entry)))?;
            }
            out.into_inner().map_err(io::Error::from)?.sync_data()?;
            Ok(fs::rename(&draft, &self.path)?)
        };
        // The first error is the one to report.
        write().inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

/// Keeps an input from taking the place of another that an earlier command gave the same name.
#[derive(Default)]
struct Rivals {
    /// The pairs of inputs of which one may replace the other. A log is the input of many shaders.
    allowed: Set<[String; 2]>,
}

impl Rivals {
    /// Fails unless an entry may replace a line: that line's shader failed, or its input has moved or says the same.
    fn check(&mut self, line: &[u8], new: &Entry) -> Result<()> {
        let Ok(old) = serde_json::from_slice::<Entry>(line) else { return Ok(()) };
        let pair = [&old, new].map(|entry| entry.given().to_owned());
        if pair[0] == pair[1] || matches!(old.outcome, Outcome::Failed(_)) || self.allowed.contains(&pair) {
            return Ok(());
        }
        // Reading a pipe would use it up.
        let read = |path: &Path| path.is_file().then(|| text::read_bytes(path).ok()).flatten();
        if read(pair[0].as_ref()).zip(read(pair[1].as_ref())).is_some_and(|(first, second)| first != second) {
            let ([first, second], name) = (&pair, &new.name);
            return Err(Error::new(format!(
                "`{name}` is the result of {first}, and {second} would overwrite it: compile both in one command, or \
                 into different folders"
            )));
        }
        self.allowed.insert(pair);
        Ok(())
    }
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("all keys and paths are text");
    line.push(b'\n');
    line
}

fn check_format(line: &[u8]) -> Result<()> {
    match serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)) {
        Ok(Header { format: FORMAT }) => Ok(()),
        Ok(Header { format }) => Err(Error::at(1, format!("this run has format {format}, and shirr reads {FORMAT}"))),
        Err(_) => Err(Error::at(1, "this is not the journal of a run")),
    }
}

/// Hands each line after the first to `take`, with its number and the place where it starts. Returns whether the file
/// has a first line.
fn each_line(file: &mut impl BufRead, mut take: impl FnMut(u32, u64, Vec<u8>)) -> Result<bool> {
    let mut place = 0;
    for number in 1..u32::MAX {
        let mut text = Vec::new();
        let length = file.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut text)? as u64;
        match (number, length) {
            (_, 0) => break,
            (1, _) => check_format(&text)?,
            (_, ..=LONGEST_LINE) if text.trim_ascii().is_empty() => {}
            (_, ..=LONGEST_LINE) => take(number, place, text),
            _ => return Err(Error::at(number, format!("a line may have at most {} MiB", LONGEST_LINE >> 20))),
        }
        place += length;
    }
    Ok(place > 0)
}

/// The number of the last whole line for each name, and where it starts.
fn index(file: &mut impl BufRead) -> Result<BTreeMap<String, (u32, u64)>> {
    let mut places = BTreeMap::new();
    each_line(file, |number, place, text| {
        places.extend(serde_json::from_slice(&text).map(|Entry { name, .. }| (name, (number, place))))
    })?;
    Ok(places)
}

/// The entries of a journal, in its order.
pub(super) fn read(path: &Path) -> Result<Vec<Entry>> {
    let read = || -> Result<_> {
        let mut lines = Vec::new();
        if !each_line(&mut BufReader::new(File::open(path)?), |number, _, text| lines.push((number, text)))? {
            check_format(b"")?;
        }
        let parse = |(number, text): (u32, Vec<u8>)| match serde_json::from_slice(text.trim_ascii_end()) {
            Ok(entry) => Some(Ok(entry)),
            // Its shader still has the line that says that it is unfinished.
            Err(error) if error.is_eof() => {
                log::warn!("{}:{number}: this line was cut short, and is ignored", path.display());
                None
            }
            Err(error) => Some(Err(Error::at(number, format!("this line is damaged at column {}", error.column())))),
        };
        lines.into_par_iter().filter_map(parse).collect::<Vec<_>>().into_iter().collect()
    };
    read().map_err(|error| error.in_file(path))
}
