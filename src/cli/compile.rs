//! `shirr compile`.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use clap::Args;
use serde_json::json;

use super::cached::{Cached, Caching, Product};
use super::files::{self, Applications};
use super::job::Job;
use super::pipeline::Settings;
use super::source::Capturing;
use super::totals::{Table, count};
use super::{Common, Output, batch, overrides, record};
use crate::capture::Gpu;
use crate::run::{Digest, Entry, Journal, Measured, Outcome, Part, Setup, Shard};
use crate::{Error, Result};

const DEFAULT_OUTPUT: &str = "shirr-out";

/// The arguments of `shirr compile`.
#[derive(Args)]
pub struct Arguments {
    /// Captures, logs, bare NIR, SPIR-V or GLSL, or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for STEM.bin, STEM.asm, STEM.json and run.jsonl [default: shirr-out]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Compile only the Ith of N shares of the inputs, with I from 1; `shirr report` merges them
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also write STEM.egraph.json, the choice graph that each program came from, for `shirr extract`
    #[arg(long)]
    export_graphs: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    caching: Caching,
    #[command(flatten)]
    capturing: Capturing,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let Arguments { settings, caching, capturing, export_graphs, .. } = arguments;
    let output = arguments.output.as_deref().unwrap_or(Path::new(DEFAULT_OUTPUT));
    let plan = Plan::new(capturing.jobs(&arguments.inputs, common.target, Some(output))?, arguments.shard);
    let cached = Cached::new(settings, *export_graphs, caching, common.target, &plan.jobs)?;

    let tables: Mutex<BTreeMap<Gpu, Table>> = Mutex::default();
    let compiled = plan.compile(&cached, &settings.setup, output, |measured| {
        tables.lock().expect("adding does not panic").entry(measured.target).or_default().add(&measured);
        // Nothing else is kept of a shader, so that memory does not grow with the run.
        common.json.then_some(measured)
    })?;
    let Some(results) = compiled else { return Ok(stopped()) };

    let tables = tables.into_inner().expect("adding does not panic");
    let (verdict, failed) = batch::verdict(&results, cached.pipeline.done());
    let text = tables.iter().map(|(gpu, table)| format!("{gpu}\n{table}")).collect::<String>() + &verdict + "\n";
    if arguments.output.is_none() && !tables.is_empty() {
        eprintln!("the code is in {DEFAULT_OUTPUT}");
    }
    let shaders = if common.json { batch::to_json(&plan.jobs, &results) } else { Vec::new() };
    let json = json!({ "format": record::FORMAT, "shaders": shaders, "totals": tables });
    let mut said = Output { text, json, failed };
    if settings.setup.drop_in {
        let compiled: Vec<bool> = results.iter().map(Result::is_ok).collect();
        overrides::conclude(output, &plan.jobs, &compiled, arguments.shard, &mut said)?;
    }
    Ok(said)
}

/// What a command says when its run could not be written. It gives no totals, since they would be of a part.
pub fn stopped() -> Output {
    let text = "the run has stopped: once its folder can be written, the same command resumes it\n".into();
    Output { text, json: json!({ "format": record::FORMAT, "stopped": true }), failed: true }
}

/// The shaders that one command is to compile.
pub struct Plan {
    /// The inputs, in the order of their names.
    pub jobs: Vec<Job>,
    applications: Applications,
    part: Option<Part>,
}

impl Plan {
    /// All of some inputs, or one shard of them.
    pub fn new(mut jobs: Vec<Job>, shard: Option<Shard>) -> Self {
        jobs.sort_by(|a, b| a.stem.to_string_lossy().cmp(&b.stem.to_string_lossy()));
        let applications = Applications::new(&jobs);
        let names = || jobs.iter().fold(Digest::of(""), |names, job| names.and(&*job.stem.to_string_lossy())).short();
        let part = shard.map(|shard| Part { shard, inputs: jobs.len(), names: names() });
        let own = jobs.into_iter().enumerate().filter(|&(at, _)| shard.is_none_or(|shard| shard.holds(at)));
        Self { jobs: own.map(|(_, job)| job).collect(), applications, part }
    }

    /// Compiles the shaders into a folder, and gives what `keep` makes of each. There is nothing if the run had to stop.
    pub fn compile<T: Send>(
        &self,
        cached: &Cached,
        setup: &Setup,
        folder: &Path,
        keep: impl Fn(Box<Measured>) -> T + Sync,
    ) -> Result<Option<Vec<Result<T>>>> {
        let written = self.jobs.iter().flat_map(|job| outputs(&folder.join(&job.stem)));
        files::spare_inputs(&self.jobs, &Product::EXTENSIONS, written)?;
        let setup = setup.anchored();
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default().to_string_lossy().into_owned();
        let entry = |job: &Job, outcome| Entry {
            name: job.stem.to_string_lossy().into(),
            application: self.applications.of(job),
            input: absolute(job.text_file()),
            shader: (job.text_file() != job.path).then(|| absolute(&job.path)),
            setup: setup.clone(),
            part: self.part.clone(),
            outcome,
        };
        if let Some(error) = std::fs::create_dir_all(folder).err().filter(|error| !is_full(error)) {
            return Err(Error::from(error).in_file(folder));
        }
        let journal = match Journal::begin(folder, self.jobs.iter().map(|job| entry(job, Outcome::Unfinished))) {
            Err(error) if error.line.is_none() => return Ok(halt(&error)),
            begun => begun?,
        };
        // Only now, so that a command which is refused removes nothing.
        overrides::withdraw(folder)?;

        // What would befall every later shader too ends the run, and leaves those shaders unfinished.
        let stop: OnceLock<Error> = OnceLock::new();
        let finish = |job: &Job| -> Result<Result<Box<Measured>>> {
            let mut product = batch::guarded(|| cached.product(job)).map_err(|error| job.blame(error));
            journal.append(|| {
                let stem = folder.join(&job.stem);
                match store(&stem, product.as_ref().map_or([None; 4], Product::contents)) {
                    Err(error) if is_full(&error) => return Err(Error::from(error).in_file(stem)),
                    Err(error) if product.is_ok() => product = Err(Error::from(error).in_file(stem)),
                    _ => {}
                }
                let outcome = match &product {
                    Ok(product) => Outcome::Compiled(Box::new(product.measured.clone())),
                    Err(error) => Outcome::Failed(error.to_string()),
                };
                Ok(entry(job, outcome))
            })?;
            Ok(product.map(|product| Box::new(product.measured)))
        };
        let results = batch::run(&self.jobs, |job| match stop.get().is_none().then(|| finish(job)) {
            Some(Ok(result)) => {
                let measured = result?;
                log::info!("{}: {}", job.path.display(), count(measured.shirr["instructions"] as usize, "instruction"));
                Ok(Some(keep(measured)))
            }
            Some(Err(error)) => {
                stop.get_or_init(|| error);
                Ok(None)
            }
            None => Ok(None),
        });
        if let Some(error) = stop.get() {
            return Ok(halt(error));
        }
        if let Err(error) = journal.tidy() {
            log::warn!("the journal is whole, but could not be tidied: {error}");
        }
        if cached.misses() < results.iter().flatten().count() {
            eprintln!("{} compiled anew, and the rest came from the cache", count(cached.misses(), "shader"));
        }
        Ok(Some(results.into_iter().filter_map(Result::transpose).collect()))
    }
}

fn halt<T>(error: &Error) -> Option<T> {
    eprintln!("error: {error}");
    None
}

fn outputs(stem: &Path) -> [PathBuf; 4] {
    Product::EXTENSIONS.map(|extension| files::with_extension(stem, extension))
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}

/// Brings a shader's files up to date. If that fails, none is left.
fn store(stem: &Path, contents: [Option<&[u8]>; 4]) -> io::Result<()> {
    let paths = outputs(stem);
    let each = || paths.iter().zip(contents);
    if each().all(|(path, bytes)| std::fs::read(path).ok().as_deref() == bytes) {
        return Ok(());
    }
    let clear = || paths.iter().rev().try_for_each(|path| files::replace(path, None));
    clear()?;
    each().try_for_each(|(path, bytes)| files::replace(path, bytes)).inspect_err(|_| drop(clear()))
}
