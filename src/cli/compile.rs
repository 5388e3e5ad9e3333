//! `shirr compile`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::files::{self, Job};
use super::pipeline::{Pipeline, Settings};
use super::totals::{Totals, count};
use super::{Common, Output, batch, record};
use crate::capture::{Capture, Gpu};
use crate::nir::Stage;
use crate::target::Figures;
use crate::{Error, Result, Set, verify};

/// The arguments of `shirr compile`.
#[derive(Args)]
pub struct Arguments {
    /// Captures or bare NIR, or folders to search for *.capture and *.nir
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for STEM.bin, STEM.asm and STEM.json
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Also write STEM.egraph.json, the choice graph that each program came from, for `shirr extract`
    #[arg(long)]
    export_graphs: bool,
    #[command(flatten)]
    settings: Settings,
}

/// What is kept of a shader once its files are written.
#[derive(Serialize)]
struct Summary {
    target: Gpu,
    stage: Stage,
    shirr: Figures,
    mesa: Option<Figures>,
    verification: Option<verify::Report>,
}

/// The binary comes last, so that where there is one, the others belong to it.
fn outputs(folder: &Path, job: &Job) -> [PathBuf; 4] {
    ["egraph.json", "asm", "json", "bin"].map(|extension| files::with_extension(&folder.join(&job.stem), extension))
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let (jobs, folder) = (files::jobs(&arguments.inputs)?, &arguments.output);
    let inputs: Set<_> = jobs.iter().filter_map(|job| job.path.canonicalize().ok()).collect();
    let is_input = |path: &PathBuf| path.canonicalize().is_ok_and(|path| inputs.contains(&path));
    if let Some(path) = jobs.iter().flat_map(|job| outputs(folder, job)).find(is_input) {
        return Err(Error::new("an output would overwrite this input").in_file(path));
    }
    std::fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;

    let pipeline = Pipeline::new(&arguments.settings).exporting_graphs(arguments.export_graphs);
    let results = batch::run(&jobs, |job| compile(job, &outputs(folder, job), &pipeline, common.target));
    pipeline.check_loaded()?;

    let mut totals: BTreeMap<Gpu, Totals> = BTreeMap::new();
    for summary in results.iter().flatten().flatten() {
        totals.entry(summary.target).or_default().add(&summary.shirr, summary.mesa.as_ref());
    }
    let (verdict, failed) = batch::verdict(&results, pipeline.done());
    let text = totals.iter().map(|(gpu, totals)| format!("{gpu}\n{totals}")).collect::<String>() + &verdict + "\n";
    let json = json!({ "format": record::FORMAT, "shaders": batch::to_json(&jobs, &results), "totals": totals });
    Ok(Output { text, json, failed })
}

/// Gives nothing if the GPU's compiler does not load. That is no shader's fault, and is reported once for the run.
fn compile(job: &Job, outputs: &[PathBuf; 4], pipeline: &Pipeline, target: Option<Gpu>) -> Result<Option<Summary>> {
    let capture = batch::guarded(|| Capture::read(&job.path, target));
    if capture.as_ref().is_ok_and(|capture| pipeline.compiler(capture.input.gpu).is_err()) {
        return Ok(None);
    }
    outputs.iter().rev().try_for_each(|path| files::remove(path))?;
    let capture = capture?;
    let (compiled, record) = pipeline.run(&capture.input)?;

    let isa = pipeline.compiler(capture.input.gpu)?.isa();
    let mesa =
        batch::guarded(|| verify::mesa_binary(&capture).and_then(|(binary, launch)| isa.figures(&binary, &launch)));
    if let (Err(error), true) = (&mesa, capture.has_binary()) {
        log::warn!("{}: no figures for Mesa's code: {error}", job.path.display());
    }

    let json = record.to_json();
    let graph = compiled.extraction.as_ref().and_then(|extraction| extraction.graph.as_deref()).map(str::as_bytes);
    let contents = [graph, Some(compiled.assembly.as_bytes()), Some(json.as_bytes()), Some(&compiled.binary)];
    outputs
        .iter()
        .zip(contents)
        .try_for_each(|(path, bytes)| bytes.map_or(Ok(()), |bytes| files::write(path, bytes)))?;
    log::info!("{}: {}", job.path.display(), count(compiled.figures["instructions"] as usize, "instruction"));
    let (target, stage) = (capture.input.gpu, capture.input.shader.stage);
    Ok(Some(Summary { target, stage, shirr: compiled.figures, mesa: mesa.ok(), verification: record.verification }))
}
