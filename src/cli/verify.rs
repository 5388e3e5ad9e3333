//! `shirr verify`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::files;
use super::job::Job;
use super::record::{FORMAT, Stored};
use super::source::Capturing;
use super::{Common, Output, batch, logs, overrides};
use crate::capture::Capture;
use crate::launch::Launch;
use crate::launch::adreno::Kept;
use crate::verify::safety::{self, Accuracy};
use crate::verify::{self, Report};
use crate::{Error, Result, drop_in};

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
    /// Launch STEM.asm as Turnip would launch an override, even if it was not compiled with --drop-in
    #[arg(long, requires = "binary")]
    drop_in: bool,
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
    let Some(binary) = &arguments.binary else {
        let capture = job.capture(common.target)?;
        let (bytes, launch) = verify::mesa_binary(&capture)?;
        let options = verify::Options { seed: arguments.seed, ..Default::default() };
        let report = verify::verify_mesa(&capture, options)?;
        return measure(&capture, &bytes, (launch, report), options, arguments);
    };
    let path = if binary.is_dir() { files::with_extension(&binary.join(&job.stem), "bin") } else { binary.clone() };
    let result = Stored::read(&path)?;
    let own = result.record.target;
    if let Some(target) = common.target.filter(|&target| target != own) {
        return Err(Error::new(format!("this is a binary for {own}, not for {target}")).in_file(path));
    }
    let capture = job.capture(Some(own))?;
    let checked = check_result(&capture, &result, arguments)?;
    if binary.is_dir() && result.record.drop_in.is_some() {
        // Turnip may load the result of another shader with the same hash.
        let loaded = overrides::loaded(binary, Kept::hash(&capture.input.kept)?)?;
        if let Some(other) = loaded.filter(|loaded| loaded.record.drop_in != result.record.drop_in) {
            check_result(&capture, &other, arguments)?;
        }
    }
    Ok(checked)
}

fn check_result(capture: &Capture, result: &Stored, arguments: &Arguments) -> Result<Checked> {
    let Stored { binary, record, .. } = result;
    let options = verify::Options { seed: arguments.seed, ..record.verify_options() };
    let passed = if arguments.drop_in || record.drop_in.is_some() {
        let text = result.assembly()?;
        let passed = drop_in::verify(capture, &text, binary, options)?;
        drop_in::check_against_mesa(capture, &text)?;
        if record.drop_in.is_some() {
            result.override_for(Kept::hash(&capture.input.kept)?)?;
        }
        passed
    } else {
        (record.launch.clone(), verify::verify(&capture.input, binary, &record.launch, options)?)
    };
    measure(capture, binary, passed, options, arguments)
}

/// Adds the accuracy of a binary that has passed, if that is asked for.
fn measure(
    capture: &Capture,
    binary: &[u8],
    (launch, report): (Launch, Report),
    options: verify::Options,
    arguments: &Arguments,
) -> Result<Checked> {
    let accuracy =
        if arguments.accuracy { safety::measure(&capture.input, binary, &launch, options)? } else { Vec::new() };
    match accuracy.iter().find(|output| !output.is_safe()) {
        Some(output) => Err(Error::new(format!("floats are not safe: {output}"))),
        None => Ok(Checked { report, accuracy }),
    }
}
