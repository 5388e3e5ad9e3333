//! `shirr sweep`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use rayon::prelude::*;
use serde_json::json;

use super::cached::{Cached, Caching};
use super::compile::{Plan, stopped};
use super::files;
use super::job::Job;
use super::pipeline::Settings;
use super::source::Capturing;
use super::totals::count;
use super::{Common, Output, batch};
use crate::capture::Gpu;
use crate::cost::CostModel;
use crate::run::{Run, Setup};
use crate::sweep::{Experiment, Point, Sweep};
use crate::{Error, Result, Set};

/// The arguments of `shirr sweep`.
#[derive(Args)]
#[command(group(ArgGroup::new("points").required(true).args(["vary", "experiment"])))]
pub struct Arguments {
    /// Captures, logs, bare NIR, SPIR-V or GLSL, or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for sweep.svg, and for the run of each point: 1, 2 and so on
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// A key of the cost model and the values to try; repeat it to try every combination
    #[arg(long, value_name = "KEY=VALUE,VALUE...", value_parser = Setup::assignment)]
    vary: Vec<(String, String)>,
    /// A file of points to try, or a ready experiment: alias-rt, dpp, shift-add or objectives
    #[arg(long, value_name = "NAME")]
    experiment: Option<PathBuf>,
    /// The figures to show, such as instructions,vgprs [default: the main ones]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    figures: Vec<String>,
    /// Also count the lines of assembly that match a regular expression; may be repeated
    #[arg(long, value_name = "REGEX")]
    count: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    caching: Caching,
    #[command(flatten)]
    capturing: Capturing,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let Arguments { output, caching, .. } = arguments;
    let mut experiment =
        arguments.experiment.as_deref().map_or_else(|| Experiment::grid(&arguments.vary), Experiment::load)?;
    experiment.count.extend(arguments.count.clone());
    if !arguments.figures.is_empty() {
        experiment.figures.clone_from(&arguments.figures);
    }
    let experiment = experiment.checked()?;
    let jobs = arguments.capturing.jobs(&arguments.inputs, common.target, Some(output))?;
    let (jobs, gpus) = concerned(jobs, &experiment, common.target)?;
    let plan = Plan::new(jobs, None);

    let settings = |point: &Point| {
        let mut settings = arguments.settings.clone();
        if let Some(name) = &point.cost_model {
            let beside = arguments.experiment.as_ref().map(|file| file.with_file_name(name));
            settings.setup.cost_model = beside.filter(|path| path.is_file()).or(Some(name.into()));
        }
        settings.setup.set.extend(point.set.clone());
        settings
    };
    // A mistake at the last point should not wait for the runs of all the others.
    for Setup { cost_model, set, .. } in experiment.points.iter().map(|point| settings(point).setup) {
        let checked = gpus.iter().try_for_each(|&gpu| CostModel::new(gpu, cost_model.as_deref(), &set).map(drop));
        checked.map_err(|error| arguments.experiment.iter().fold(error, Error::in_file))?;
    }
    let folder = |at: usize| output.join((at + 1).to_string());
    for (at, point) in experiment.points.iter().enumerate() {
        eprintln!("point {} of {}: {}", at + 1, experiment.points.len(), crate::text::printable(&point.name));
        let settings = settings(point);
        let cached = Cached::new(&settings, false, caching, common.target, &plan.jobs)?;
        if plan.compile(&cached, &settings.setup, &folder(at), drop)?.is_none() {
            return Ok(stopped());
        }
    }

    // The folders may also hold the shaders of an earlier sweep.
    let names: Set<_> = plan.jobs.iter().map(|job| job.stem.to_string_lossy()).collect();
    let sweep = Sweep::new(&experiment, |at| {
        let mut run = Run::read(&folder(at))?;
        run.retain(|name| names.contains(name));
        Ok(run)
    })?;
    let plot = output.join("sweep.svg");
    files::write(&plot, sweep.to_svg().as_bytes())?;
    eprintln!("the plot is in {}", plot.display());
    Ok(Output { text: sweep.to_string(), json: json!(sweep), failed: !sweep.left_out.is_empty() })
}

/// The inputs that are for an experiment's targets, and those targets. An input that cannot be read stays, to be named.
fn concerned(jobs: Vec<Job>, experiment: &Experiment, target: Option<Gpu>) -> Result<(Vec<Job>, Set<Gpu>)> {
    let (all, targets) = (jobs.len(), &experiment.targets);
    let with_gpu = |job: Job| (batch::guarded(|| job.capture(target)).ok().map(|read| read.input.gpu), job);
    let wanted = |(gpu, _): &(Option<Gpu>, Job)| gpu.is_none_or(|gpu| targets.is_empty() || targets.contains(&gpu));
    let (gpus, jobs): (Vec<_>, Vec<_>) = jobs.into_par_iter().map(with_gpu).filter(wanted).unzip();
    let names = targets.iter().map(|gpu| gpu.name()).collect::<Vec<_>>().join(" and ");
    if jobs.is_empty() {
        return Err(Error::new(format!("this experiment is about {names}, and no input is")));
    } else if jobs.len() < all {
        eprintln!("skipping {}: this experiment is about {names}", count(all - jobs.len(), "input"));
    }
    Ok((jobs, gpus.into_iter().flatten().collect()))
}
