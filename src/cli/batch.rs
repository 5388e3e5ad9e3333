//! Runs many shaders at once, so that a failure or a panic in one costs only that one.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::job::Job;
use super::totals::count;
use crate::guard::STACK_BYTES;
pub use crate::guard::guarded;
use crate::{Error, Result};

/// The threads that do the work: as many as asked for, or else one for each core.
pub fn pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get));
    builder.stack_size(STACK_BYTES).build().map_err(|error| Error::new(error.to_string()))
}

/// Does the work for each job, behind a progress bar, and returns the results in the jobs' order.
/// Each error goes to standard error as it happens.
pub fn run<T: Send>(jobs: &[Job], work: impl Fn(&Job) -> Result<T> + Sync) -> Vec<Result<T>> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}");
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style.expect("the template is valid"));
    let one = |job: &Job| {
        bar.set_message(crate::text::printable(&job.stem.to_string_lossy()));
        let result = guarded(|| work(job)).map_err(|error| job.blame(error));
        if let Err(error) = &result {
            bar.suspend(|| eprintln!("error: {error}"));
        }
        bar.inc(1);
        result
    };
    // The largest go first, so that no core is left alone with one at the end.
    let mut order: Vec<usize> = (0..jobs.len()).collect();
    order.sort_by_cached_key(|&at| Reverse(jobs[at].size()));
    let (next, results) = (AtomicUsize::new(0), jobs.iter().map(|_| Mutex::new(None)).collect::<Vec<_>>());
    rayon::broadcast(|_| {
        while let Some(&at) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            *results[at].lock().expect("one thread has each job") = Some(one(&jobs[at]));
        }
    });
    bar.finish_and_clear();
    results.into_iter().map(|result| result.into_inner().ok().flatten().expect("every job was taken")).collect()
}

/// A line that says how many shaders are `done` and how many failed, and whether any did.
pub fn verdict<T>(results: &[Result<T>], done: &str) -> (String, bool) {
    let passed = results.iter().flatten().count();
    let line = format!("{} {done}", count(passed, "shader"));
    match results.len() - passed {
        0 => (line, false),
        failed => (format!("{line}; {failed} failed"), true),
    }
}

/// Each job's input and stem, with the fields of its result or else its error.
pub fn to_json<T: Serialize>(jobs: &[Job], results: &[Result<T>]) -> Vec<Value> {
    let row = |(job, result): (&Job, &Result<T>)| {
        let mut row =
            result.as_ref().map_or_else(|error| json!({ "error": error.to_string() }), |fields| json!(fields));
        row["input"] = job.path.to_string_lossy().into();
        row["stem"] = job.stem.to_string_lossy().into();
        row
    };
    jobs.iter().zip(results).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_job() {
        let jobs = ["a", "b"].map(|name| Job::new(name, name));
        let results =
            run(&jobs, |job| if job.path.ends_with("a") { panic!("no {}", job.stem.display()) } else { Ok(1) });
        assert_eq!(results, [Err(Error::new("internal error in shirr: no a").in_file("a")), Ok(1)]);
    }
}
