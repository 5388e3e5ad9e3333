//! `shirr verify`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::files::{self, Job};
use super::record::{FORMAT, Record};
use super::{Common, Output, batch};
use crate::capture::Capture;
use crate::verify::{self, Report};
use crate::{Error, Result};

/// The arguments of `shirr verify`.
#[derive(Args)]
pub struct Arguments {
    /// A capture, or a folder of them
    capture: PathBuf,
    /// STEM.bin, with STEM.json beside it, or the output folder of `shirr compile` [default: Mesa's own code]
    binary: Option<PathBuf>,
    /// Another seed gives other inputs
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let jobs = files::jobs(std::slice::from_ref(&arguments.capture))?;
    if let Some(binary) = arguments.binary.as_ref().filter(|binary| arguments.capture.is_dir() && !binary.is_dir()) {
        return Err(Error::new("a folder of captures needs a folder of binaries").in_file(binary));
    }
    let results = batch::run(&jobs, |job| check(job, arguments, common));
    let done = if arguments.binary.is_some() { "verified" } else { "verified in Mesa's code" };
    let (mut text, failed) = batch::verdict(&results, done);
    let reports: Vec<&Report> = results.iter().flatten().collect();
    text += "\n";
    if !reports.is_empty() {
        let sum = |field: fn(&Report) -> usize| reports.iter().copied().map(field).sum::<usize>();
        let coverage = 100.0 * reports.iter().map(|report| report.coverage()).sum::<f64>() / reports.len() as f64;
        text += &format!(
            "  {} sets of inputs ran {coverage:.1}% of the average shader's instructions\n",
            sum(|r| r.worlds)
        );
        text += &format!(
            "  of {} numbers compared, {} differ by rounding, {} are left open by NIR and {} are inconclusive\n",
            sum(|r| r.compared),
            sum(|r| r.rounded),
            sum(|r| r.open),
            sum(|r| r.inconclusive),
        );
    }
    Ok(Output { text, json: json!({ "format": FORMAT, "shaders": batch::to_json(&jobs, &results) }), failed })
}

fn check(job: &Job, arguments: &Arguments, common: &Common) -> Result<Report> {
    let seed = arguments.seed;
    let Some(binary) = &arguments.binary else {
        return verify::verify_mesa(
            &Capture::read(&job.path, common.target)?,
            verify::Options { seed, ..Default::default() },
        );
    };
    let path = if binary.is_dir() { files::with_extension(&binary.join(&job.stem), "bin") } else { binary.clone() };
    let (bytes, record) = read_binary(&path)?;
    if let Some(target) = common.target.filter(|&target| target != record.target) {
        return Err(Error::new(format!("this is a binary for {}, not for {target}", record.target)).in_file(path));
    }
    let capture = Capture::read(&job.path, Some(record.target))?;
    verify::verify(&capture.input, &bytes, &record.launch, verify::Options { seed, ..record.verify_options() })
}

fn read_binary(path: &Path) -> Result<(Vec<u8>, Record)> {
    Ok((crate::text::read_bytes(path)?, Record::read(&path.with_extension("json"))?))
}
