//! `shirr verify`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::files;
use super::job::Job;
use super::record::{FORMAT, Record};
use super::source::Capturing;
use super::{Common, Output, batch, logs};
use crate::verify::safety::{self, Accuracy};
use crate::verify::{self, Report};
use crate::{Error, Result};

/// The arguments of `shirr verify`.
#[derive(Args)]
pub struct Arguments {
    /// A capture, a log, SPIR-V or GLSL, or a folder of them
    capture: PathBuf,
    /// STEM.bin, with STEM.json beside it, or the output folder of `shirr compile` [default: Mesa's own code]
    binary: Option<PathBuf>,
    /// Another seed gives other inputs
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Also measure float error on fresh samples, and fail a shader whose floats are not safe to ship
    #[arg(long)]
    accuracy: bool,
    #[command(flatten)]
    capturing: Capturing,
}

/// What is known of a binary that passed.
#[derive(Serialize)]
struct Checked {
    #[serde(flatten)]
    report: Report,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    accuracy: Vec<Accuracy>,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let jobs = arguments.capturing.jobs(std::slice::from_ref(&arguments.capture), common.target, None)?;
    match &arguments.binary {
        Some(binary) if (arguments.capture.is_dir() || jobs.len() > 1) && !binary.is_dir() => {
            return Err(Error::new("a folder of captures needs a folder of binaries, as does a log").in_file(binary));
        }
        Some(_) => {}
        None => logs::require_target(&jobs, common.target)?,
    }
    let results = batch::run(&jobs, |job| check(job, arguments, common));
    let done = if arguments.binary.is_some() { "verified" } else { "verified in Mesa's code" };
    let (mut text, failed) = batch::verdict(&results, done);
    let reports: Vec<&Report> = results.iter().flatten().map(|checked| &checked.report).collect();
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
    if arguments.accuracy {
        let outputs = || results.iter().flatten().flat_map(|checked| &checked.accuracy);
        let samples: usize = outputs().map(|output| output.samples).sum();
        text += &format!("  {} float outputs are safe on {samples} fresh samples\n", outputs().count());
    }
    Ok(Output { text, json: json!({ "format": FORMAT, "shaders": batch::to_json(&jobs, &results) }), failed })
}

fn check(job: &Job, arguments: &Arguments, common: &Common) -> Result<Checked> {
    let (capture, bytes, launch, options) = match &arguments.binary {
        None => {
            let capture = job.capture(common.target)?;
            let (bytes, launch) = verify::mesa_binary(&capture)?;
            (capture, bytes, launch, verify::Options::default())
        }
        Some(binary) => {
            let path =
                if binary.is_dir() { files::with_extension(&binary.join(&job.stem), "bin") } else { binary.clone() };
            let (bytes, record) = read_binary(&path)?;
            if let Some(target) = common.target.filter(|&target| target != record.target) {
                return Err(
                    Error::new(format!("this is a binary for {}, not for {target}", record.target)).in_file(path)
                );
            }
            let options = record.verify_options();
            (job.capture(Some(record.target))?, bytes, record.launch, options)
        }
    };
    let options = verify::Options { seed: arguments.seed, ..options };
    let report = match arguments.binary {
        Some(_) => verify::verify(&capture.input, &bytes, &launch, options)?,
        None => verify::verify_mesa(&capture, options)?,
    };
    let accuracy =
        if arguments.accuracy { safety::measure(&capture.input, &bytes, &launch, options)? } else { Vec::new() };
    match accuracy.iter().find(|output| !output.is_safe()) {
        Some(output) => Err(Error::new(format!("floats are not safe: {output}"))),
        None => Ok(Checked { report, accuracy }),
    }
}

fn read_binary(path: &Path) -> Result<(Vec<u8>, Record)> {
    Ok((crate::text::read_bytes(path)?, Record::read(&path.with_extension("json"))?))
}
