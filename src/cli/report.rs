//! `shirr report`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::files::{self, Job};
use super::totals::count;
use super::{Common, Output, batch};
use crate::capture::Capture;
use crate::report::{Detail, Report, Row};
use crate::run::{Digest, Entry, Run};
use crate::{Error, Map, Result, text};

/// The arguments of `shirr report`.
#[derive(Args)]
pub struct Arguments {
    /// A folder that `shirr compile` wrote, its run.jsonl, or a folder of shards. One run is set against Mesa, and a
    /// second against the first. Shards of one run may also be listed one after another
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Print each shader's figures as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also write a self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The most shaders whose code the page holds; those that changed most come first
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "html")]
    details: usize,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    if let Some(path) =
        arguments.html.as_ref().filter(|path| path.is_dir() || path.extension() == Some("jsonl".as_ref()))
    {
        return Err(Error::new("--html takes the name of the page to write, and this looks like a run").in_file(path));
    }
    let runs = Run::read_all(&arguments.runs)?;
    let (before, after) = match &runs[..] {
        [only] => (None, only),
        [before, after] => (Some(before), after),
        _ => return Err(Error::new(format!("these are {}, and a report takes one or two", count(runs.len(), "run")))),
    };
    let report = Report::new(before, after, common.target);
    if let Some(path) = &arguments.html {
        files::write(path, report.to_html(&details(&report, before, after, arguments)).as_bytes())?;
    }
    let text = match (common.json, arguments.csv) {
        (true, _) => serde_json::to_string_pretty(&report).expect("all keys are text") + "\n",
        (_, true) => report.to_csv(),
        _ => report.to_string(),
    };
    if arguments.csv {
        report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    }
    Ok(Output { text, json: Value::Null, failed: report.incomplete })
}

/// The code of the shaders that changed most.
fn details<'a>(
    report: &Report<'a>,
    before: Option<&Run>,
    after: &Run,
    arguments: &Arguments,
) -> BTreeMap<&'a str, Detail> {
    let mut rows: Vec<&Row> = report.shaders.iter().collect();
    let moved = |row: &Row| Some(row.before.get("instructions")?.abs_diff(*row.after.get("instructions")?));
    rows.sort_by_key(|row| Reverse((moved(row), row.affected)));
    rows.truncate(arguments.details);

    let entries: Map<&Path, (&str, &Entry)> =
        rows.iter().filter_map(|row| Some((row.name.as_ref(), (row.name, after.get(row.name)?)))).collect();
    let jobs: Vec<Job> =
        entries.values().map(|(name, entry)| Job { path: (&entry.input).into(), stem: name.into() }).collect();
    let details = batch::run(&jobs, |job| {
        let (name, entry) = entries[&*job.stem];
        let ours = |run: &Run| text::read(&run.assembly(name).expect("both runs have it"));
        let capture = capture(entry);
        let left = before.map_or_else(|| capture.as_ref().map(Capture::listing).map_err(Clone::clone), ours);
        let [before, after] = [left, ours(after)].map(|side| side.map_err(|error| error.to_string()));
        Ok((name, Detail { before, after, explanation: None }))
    });
    details.into_iter().flatten().collect()
}

/// The capture that a shader was compiled from.
fn capture(entry: &Entry) -> Result<Capture> {
    let (text, measured) = (text::read(entry.input.as_ref())?, entry.measured().expect("it was compared"));
    if Digest::of(&text).short() != measured.source {
        return Err(Error::new("this input has changed since the run").in_file(&entry.input));
    }
    Capture::parse(&text, Some(measured.target))
}
