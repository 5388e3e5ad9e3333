//! Finding inputs, naming their outputs so that none overwrites another, and writing those.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::job::{Job, Origin};
use crate::capture::Gpu;
use crate::{Error, Result, Set, text};

/// Tells whether a search of a folder is to take a file.
pub type Kind = fn(&Path) -> bool;

/// Whether a file is named as a capture or bare NIR is. One that is named outright may be called anything.
pub fn is_capture(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["capture", "nir"].iter().any(|it| extension.eq_ignore_ascii_case(it)))
}

/// The files under some paths, each once, in a fixed order. A path that is missing is kept, to fail in its turn.
/// A folder gives its files of the first kind that it has any of.
pub fn find(paths: &[PathBuf], kinds: &[Kind]) -> Result<Vec<Job>> {
    let mut seen = Set::default();
    let mut found = paths.iter().map(|path| files(path, kinds)).collect::<Result<Vec<_>>>()?.concat();
    found.retain(|path| seen.insert((folder_of(path), path.file_name().map(OsString::from))));
    Ok(found.iter().map(|path| Job::new(path, path.file_stem().unwrap_or_default())).collect())
}

/// The name that the user gave counts, not the name of a link's target.
fn folder_of(path: &Path) -> PathBuf {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.canonicalize().unwrap_or_default()
}

/// Sends jobs that share a stem to subfolders, named after the folders in which they differ.
pub fn separate(jobs: &mut [Job]) {
    let mut namesakes: BTreeMap<String, Vec<(usize, PathBuf)>> = BTreeMap::new();
    for (index, job) in jobs.iter().enumerate() {
        // Some file systems ignore case.
        namesakes.entry(job.stem.to_string_lossy().to_lowercase()).or_default().push((index, folder_of(&job.path)));
    }
    for group in namesakes.values().filter(|group| group.len() > 1) {
        let shares = |prefix: &&Path| group.iter().all(|(_, folder)| folder.starts_with(prefix));
        let shared = group[0].1.ancestors().find(shares).map_or(0, |prefix| prefix.iter().count());
        let mut taken = Set::default();
        for (index, folder) in group {
            let mut own: PathBuf = folder.iter().skip(shared.max(1)).collect();
            // Files of one folder may differ only in extension or case.
            for copy in 2.. {
                if taken.insert(own.to_string_lossy().to_lowercase()) {
                    break;
                }
                own = folder.iter().skip(shared.max(1)).collect::<PathBuf>().join(copy.to_string());
            }
            jobs[*index].stem = own.join(&jobs[*index].stem);
        }
    }
    super::stems::settle(jobs);
}

fn files(path: &Path, kinds: &[Kind]) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let found = text::files_in(path)?;
    let Some(is_wanted) = kinds.iter().find(|is| found.iter().any(|path| is(path))) else {
        let names = if kinds.len() > 1 { ".capture, .nir, " } else { "" };
        return Err(Error::new(format!("this folder holds no {names}.spv, .vert, .frag or .comp file")).in_file(path));
    };
    Ok(found.into_iter().filter(|path| is_wanted(path)).collect())
}

/// Fails if one of some outputs, which have these extensions, is an input.
pub fn spare_inputs(jobs: &[Job], extensions: &[&str], mut outputs: impl Iterator<Item = PathBuf>) -> Result<()> {
    // Only an input with an output's extension, as given or behind a link, can be in the way.
    let is_like_output = |path: &PathBuf| extensions.iter().any(|own| path.to_string_lossy().ends_with(own));
    let inputs: Set<_> = jobs.iter().filter_map(|job| job.path.canonicalize().ok()).filter(is_like_output).collect();
    let is_input = |path: &PathBuf| !inputs.is_empty() && path.canonicalize().is_ok_and(|path| inputs.contains(&path));
    match outputs.find(is_input) {
        Some(path) => Err(Error::new("an output would overwrite this input").in_file(path)),
        None => Ok(()),
    }
}

/// A stem with an extension added. A stem often has one of its own, such as `.frag`, which stays.
pub fn with_extension(stem: &Path, extension: &str) -> PathBuf {
    let mut name = stem.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}

/// Writes a file so that a reader sees all of it or none.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, Some(bytes)).map_err(|error| Error::from(error).in_file(path))
}

/// Gives a file new contents at one stroke, or removes it if there are none.
pub fn replace(path: &Path, bytes: Option<&[u8]>) -> io::Result<()> {
    // The name is always the same, so a draft that a killed run left is used up when the run resumes.
    let draft = with_extension(path, "part");
    match bytes {
        None => fs::remove_file(path).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        }),
        // Renaming would put a plain file in the place of a pipe or a device.
        Some(bytes) if path.metadata().is_ok_and(|file| !file.is_file()) => fs::write(path, bytes),
        Some(bytes) => {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            // The first error is the one to report.
            fs::write(&draft, bytes)
                .and_then(|()| fs::rename(&draft, path))
                .inspect_err(|_| drop(fs::remove_file(&draft)))
        }
    }
}

/// Tells which program a shader comes from, by where it lies among the other inputs.
pub struct Applications {
    /// The folder that holds them all, less any folder that is named after a target.
    root: PathBuf,
}

impl Applications {
    /// The applications of some inputs.
    pub fn new(jobs: &[Job]) -> Self {
        let shared = |a: PathBuf, b: PathBuf| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
        Self { root: jobs.iter().map(Self::folder).reduce(shared).unwrap_or_default() }
    }

    fn folder(job: &Job) -> PathBuf {
        let path = std::path::absolute(&job.path).unwrap_or_default();
        let parts = path.parent().into_iter().flatten();
        parts.filter(|&part| Gpu::ALL.iter().all(|gpu| part != gpu.name())).collect()
    }

    /// A log's name. Of another input, its subfolder, or else its name up to the first `-`, or else its folder.
    pub fn of(&self, job: &Job) -> String {
        if matches!(&job.origin, Origin::Log(log, _) if log.shaders.len() > 1) {
            return job.stem.parent().unwrap_or(&job.stem).to_string_lossy().into();
        }
        let (folder, name) = (Self::folder(job), job.path.file_name().unwrap_or_default().to_string_lossy());
        let within = folder.strip_prefix(&self.root).unwrap_or(&folder).to_string_lossy();
        let prefix = name.split_once('-').unwrap_or_default().0;
        let own = folder.file_name().unwrap_or_default().to_string_lossy();
        [&*within, prefix, &own].into_iter().find(|name| !name.is_empty()).unwrap_or("other").into()
    }
}
