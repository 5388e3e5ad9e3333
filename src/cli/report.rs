//! `shirr report`.

use std::path::PathBuf;

use clap::Args;
use serde_json::Value;

use super::details::Detailing;
use super::totals::count;
use super::{Common, Output, files};
use crate::report::Report;
use crate::run::Run;
use crate::{Error, Result};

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
    #[command(flatten)]
    detailing: Detailing,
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
        files::write(path, report.to_html(&arguments.detailing.gather(&report, before, after)).as_bytes())?;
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
