//! `DIR/overrides`: the drop-in results of the last command, under the names by which Turnip looks for them.
//!
//! Turnip's hash covers its code and little of the launch state, so several shaders may share one. A file is written only
//! if it is safe for every input with its hash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::Output;
use super::batch::guarded;
use super::files;
use super::job::Job;
use super::record::Stored;
use crate::capture::Gpu;
use crate::launch::adreno::Kept;
use crate::run::{Digest, Shard};
use crate::text::{self, count};
use crate::{Error, Result, drop_in};

/// The folder's name within a run.
pub const FOLDER: &str = "overrides";

/// The file that Turnip would load for a hash.
fn path(run: &Path, hash: &str) -> PathBuf {
    run.join(FOLDER).join(format!("{hash}.asm"))
}

/// The text of a result, and its stem within the run.
struct Override {
    stem: String,
    text: String,
}

impl Override {
    /// The text under comments that name the stem, and tell the file from one that someone else wrote or changed.
    fn to_file(&self) -> String {
        let seal = Digest::of(&self.text).and(&self.stem).short();
        format!("; {}\n; shirr {seal}: checked in an emulator, not on a GPU\n{}", json!(self.stem), self.text)
    }

    /// Reads a file, if it is as shirr wrote it.
    fn read(path: &Path) -> Result<Option<Self>> {
        let file = text::read(path)?;
        let parse = || {
            let [stem, _, text] = file.splitn(3, '\n').collect::<Vec<_>>()[..] else { return None };
            Some(Self { stem: serde_json::from_str(stem.strip_prefix("; ")?).ok()?, text: text.into() })
        };
        Ok(parse().filter(|read| read.to_file() == file))
    }
}

fn stored(run: &Path, stem: &Path) -> Result<Stored> {
    Stored::read(&files::with_extension(&run.join(stem), "bin"))
}

/// The result that Turnip would load for a hash, if the run has a file for it.
pub fn loaded(run: &Path, hash: &str) -> Result<Option<Stored>> {
    let path = path(run, hash);
    if !path.exists() {
        return Ok(None);
    }
    let changed = || Error::new("this file is not the result that shirr wrote there").in_file(&path);
    let Override { stem, text } = Override::read(&path)?.ok_or_else(changed)?;
    let result = stored(run, stem.as_ref())?;
    if result.override_for(hash)? == text { Ok(Some(result)) } else { Err(changed()) }
}

/// Removes the overrides of earlier commands, which no one has checked against this command's shaders.
pub fn withdraw(run: &Path) -> Result<()> {
    let folder = run.join(FOLDER);
    if !folder.is_dir() {
        return Ok(());
    }
    let failed = |error: io::Error| Error::from(error).in_file(&folder);
    for entry in folder.read_dir().map_err(failed)? {
        let path = entry.map_err(failed)?.path();
        if !path.is_file() || path.extension() != Some("asm".as_ref()) {
            continue;
        }
        match Override::read(&path)? {
            Some(_) => files::replace(&path, None).map_err(failed)?,
            None => log::warn!("{}: this file is not as shirr wrote it, so it stays, unchecked", path.display()),
        }
    }
    Ok(())
}

/// Ends a drop-in run: writes its files, and adds them to what the command says. `compiled` tells the jobs that have a
/// result.
pub fn conclude(run: &Path, jobs: &[Job], compiled: &[bool], shard: Option<Shard>, said: &mut Output) -> Result<()> {
    if shard.is_some() {
        said.text += "a shard writes no overrides: run the same command without --shard, which takes the results from the cache\n";
        return Ok(());
    }
    let published = publish(run, jobs, compiled)?;
    said.text += &published.to_string();
    said.failed |= published.withheld() > 0;
    said.json["overrides"] = json!(published);
    Ok(())
}

/// What a command has put into the folder.
#[derive(Serialize)]
struct Published {
    /// The folder's absolute path.
    folder: String,
    hashes: Vec<Hash>,
}

/// What came of the shaders with one hash.
#[derive(Serialize)]
struct Hash {
    hash: String,
    stems: Vec<String>,
    /// Why there is no file.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

fn publish(run: &Path, jobs: &[Job], compiled: &[bool]) -> Result<Published> {
    let hash = |job: &Job| Some(Kept::hash(&text::lines(&job.text().ok()?)).ok()?.to_owned());
    let mut twins: BTreeMap<String, Vec<(&Job, bool)>> = BTreeMap::new();
    for (at, hash) in jobs.par_iter().map(hash).collect::<Vec<_>>().into_iter().enumerate() {
        hash.into_iter().for_each(|hash| twins.entry(hash).or_default().push((&jobs[at], compiled[at])));
    }
    twins.retain(|_, twins| twins.iter().any(|&(_, compiled)| compiled));
    let write = |(hash, twins): (String, Vec<(&Job, bool)>)| {
        let path = path(run, &hash);
        let written = guarded(|| choose(run, &hash, &twins)).and_then(|chosen| match fs::exists(&path) {
            Ok(true) => Err(Error::new("another file has its name").in_file(&path)),
            _ => files::write(&path, chosen.to_file().as_bytes()),
        });
        let stems = twins.iter().map(|(job, _)| job.stem.to_string_lossy().into()).collect();
        Hash { hash, stems, error: written.err().map(|error| error.to_string()) }
    };
    let hashes: Vec<Hash> = twins.into_par_iter().map(write).collect();
    for Hash { stems, error, .. } in &hashes {
        error
            .iter()
            .for_each(|error| eprintln!("error: no override for {}: {error}", text::printable(&stems.join(", "))));
    }
    Ok(Published { folder: std::path::absolute(run.join(FOLDER))?.to_string_lossy().into(), hashes })
}

/// The shortest of some twins' results that is safe for all of them.
fn choose(run: &Path, hash: &str, twins: &[(&Job, bool)]) -> Result<Override> {
    // For each twin, the text that was verified for it when it was compiled.
    let mut verified = Vec::new();
    let mut candidates = BTreeMap::new();
    for &(job, compiled) in twins {
        let result = compiled.then(|| stored(run, &job.stem)).transpose()?;
        let text = result.as_ref().map(|result| result.override_for(hash)).transpose()?;
        if let Some((result, text)) = result.zip(text.clone()) {
            candidates.entry((result.record.instructions(), text)).or_insert((job, result));
        }
        verified.push(text);
    }
    let mut refusal = None;
    for ((_, text), (owner, result)) in candidates {
        let suits = |job: &Job, verified: &Option<String>| {
            let capture = job.capture(Some(Gpu::A750))?;
            if verified.as_ref() != Some(&text) {
                drop_in::verify(&capture, &text, &result.binary, result.record.verify_options())?;
            }
            drop_in::check_against_mesa(&capture, &text)
        };
        let mut each = twins.iter().zip(&verified);
        match each.try_for_each(|((job, _), own)| suits(job, own).map_err(|error| job.blame(error))) {
            Ok(()) => return Ok(Override { stem: owner.stem.to_string_lossy().into(), text }),
            Err(error) => refusal.get_or_insert(error),
        };
    }
    let refusal = refusal.expect("one of the twins was compiled");
    Err(match twins {
        [_] => refusal,
        _ => Error::new(format!("they share a hash, and no result suits them all: {refusal}")),
    })
}

impl Published {
    /// How many hashes have no file, though a shader of theirs was compiled.
    fn withheld(&self) -> usize {
        self.hashes.iter().filter(|hash| hash.error.is_some()).count()
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (written, withheld) = (self.hashes.len() - self.withheld(), self.withheld());
        write!(f, "{} written", count(written, "override"))?;
        if withheld > 0 {
            write!(f, "; {withheld} withheld")?;
        }
        if written == 0 {
            return writeln!(f);
        }
        let folder = shlex::try_quote(&self.folder).map_err(|_| fmt::Error)?;
        writeln!(f, ". Overrides are checked in an emulator, not on a GPU. To have Turnip load them:")?;
        writeln!(f, "  IR3_SHADER_OVERRIDE_PATH={folder} MESA_SHADER_CACHE_DISABLE=true PROGRAM")
    }
}
