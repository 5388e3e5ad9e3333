//! Logs as inputs: a job for each shader that one holds.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::job::{Job, Origin};
use crate::capture::{Gpu, Log};
use crate::run::Digest;
use crate::text::{self, count};
use crate::{Error, Map, Result};

/// A file up to this size is first searched for the signs of a log, which is far quicker than reading it as one.
const QUICK_BYTES: u64 = 32 << 20;

/// Puts the shaders of each log in its place, in a folder that has its stem. Says what each log lacks.
pub fn expand(jobs: Vec<Job>) -> Vec<Job> {
    let origins: Vec<Option<Contents>> =
        jobs.par_iter().map(|job| matches!(job.origin, Origin::File).then(|| read(&job.path))).collect();
    let each = jobs.into_iter().zip(origins).map(|(job, contents)| match contents {
        Some(Contents::Log(log)) => shaders(&job, log),
        Some(Contents::Spent(text)) => vec![Job { origin: Origin::Spent(Arc::new(text)), ..job }],
        _ => vec![job],
    });
    each.flatten().collect()
}

/// What a file has turned out to hold.
enum Contents {
    /// Nothing that needs to be kept: it can be read again as one capture.
    Capture,
    /// The text of a pipe, or the reason why a log cannot be read.
    Spent(Result<String>),
    /// A log.
    Log(Arc<Log>),
}

/// Reads a file once, so that a pipe will do.
fn read(path: &Path) -> Contents {
    let read = || -> Result<Contents> {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        let is_whole = file.by_ref().take(QUICK_BYTES).read_to_end(&mut start)? < QUICK_BYTES as usize;
        let text = text::decode(&start);
        if is_whole && !Log::is_log(&text) {
            return Ok(if path.is_file() { Contents::Capture } else { Contents::Spent(Ok(text.into())) });
        }
        let log = Log::read(start.chain(file))?;
        match log.shaders.is_empty() && log.left_out.is_empty() {
            true if path.is_file() => Ok(Contents::Capture),
            true => Err(Error::new("no NIR found: expected a line `shader: MESA_SHADER_...`")),
            false => Ok(Contents::Log(Arc::new(log))),
        }
    };
    read().unwrap_or_else(|error| Contents::Spent(Err(error.in_file(path))))
}

fn shaders(file: &Job, log: Arc<Log>) -> Vec<Job> {
    if log.shaders.len() + log.repeats > 1 {
        let repeats = if log.repeats > 0 { format!(", and {}", count(log.repeats, "repeat")) } else { String::new() };
        eprintln!("{}: {}{repeats}", text::printable(&file.path.to_string_lossy()), count(log.shaders.len(), "shader"));
    }
    for remark in log.remarks() {
        eprintln!("warning: {}", remark.in_file(&file.path));
    }
    let job = |stem, origin| Job { path: file.path.clone(), stem, origin };
    match &log.shaders[..] {
        [] => {
            let error = Error::new("every shader of this log is left out").in_file(&file.path);
            vec![job(file.stem.clone(), Origin::Spent(Arc::new(Err(error))))]
        }
        [_] => vec![job(file.stem.clone(), Origin::Log(log, 0))],
        all => {
            all.iter().zip(0..).map(|(it, at)| job(file.stem.join(&it.name), Origin::Log(log.clone(), at))).collect()
        }
    }
}

/// Finds again the shaders that a run took from logs, by the digests of their texts. Each log is read once.
pub fn find_again<'a>(jobs: &mut [Job], digest: impl Fn(&Job) -> &'a str) {
    let mut by_file: Map<_, Vec<&mut Job>> = Map::default();
    jobs.iter_mut()
        .filter(|job| job.path.is_file())
        .for_each(|job| by_file.entry(job.path.clone()).or_default().push(job));
    for (path, jobs) in by_file {
        let Contents::Log(log) = read(&path) else { continue };
        let place = |(shader, at)| Some((Digest::of(log.text(shader).ok()?).short(), at));
        let places: Map<String, usize> = log.shaders.iter().zip(0..).filter_map(place).collect();
        for job in jobs {
            job.origin = match places.get(digest(job)) {
                Some(&at) => Origin::Log(log.clone(), at),
                None => Origin::Spent(Arc::new(Err(Error::new("this log no longer has the shader").in_file(&path)))),
            };
        }
    }
}

/// Fails if neither a log nor the user names its GPU, which would fail each of its shaders.
pub fn require_target(jobs: &[Job], target: Option<Gpu>) -> Result<()> {
    let needs = |job: &&Job| matches!(&job.origin, Origin::Log(log, at) if log.needs_target(&log.shaders[*at]));
    match jobs.iter().filter(|_| target.is_none()).find(needs) {
        Some(job) => {
            Err(Error::new("this log does not say which GPU it is for: give that with --target").in_file(&job.path))
        }
        None => Ok(()),
    }
}
