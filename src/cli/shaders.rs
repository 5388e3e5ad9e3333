//! The shaders that `explain` and the studies of rules work on, with a compiler for each of their GPUs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::job::Job;
use super::source::Capturing;
use super::{batch, logs};
use crate::capture::{Gpu, Input};
use crate::compile::{Compiler, Options};
use crate::index::{ShaderId, Table};
use crate::kernel::Kernel;
use crate::{Map, Result, Set, text};

/// Some inputs. Each is read again for each piece of work, so that any number fit in memory.
pub struct Shaders {
    /// A job for each file, and for each kernel.
    pub jobs: Table<ShaderId, Job>,
    /// The kernel of each job that is one, by its stem.
    kernels: Map<PathBuf, Kernel>,
    /// The GPU of each, or why it has failed so far.
    gpus: Table<ShaderId, Result<Gpu>>,
    /// The compiler for each GPU among them.
    pub compilers: BTreeMap<Gpu, Compiler>,
}

impl Shaders {
    /// Finds the inputs. A `.sexp` file holds kernels, as does an argument in parentheses. Only a fault in the
    /// arguments, the kernels' syntax, the rules or the cost model is an error.
    pub fn read(paths: &[PathBuf], capturing: &Capturing, options: &Options, target: Option<Gpu>) -> Result<Self> {
        let is_written = |path: &PathBuf| !path.exists() && path.to_string_lossy().trim_start().starts_with('(');
        let has_kernels = |path: &PathBuf| is_written(path) || path.extension().is_some_and(|it| it == "sexp");
        let (sources, files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(has_kernels);
        let jobs = capturing.jobs(&files, target, None)?;
        logs::require_target(&jobs, target)?;
        let (jobs, kernels) = (jobs.into_iter().collect(), Map::default());
        let mut this = Self { jobs, kernels, gpus: Table::default(), compilers: BTreeMap::new() };
        let mut taken: Set<PathBuf> = this.jobs.iter().map(|job| job.stem.clone()).collect();
        let mut copies = Map::<String, u32>::default();
        for source in sources {
            let (text, path) = match is_written(&source) {
                true => (source.to_string_lossy().into_owned(), "kernel".into()),
                false => (text::read(&source)?, source),
            };
            for kernel in Kernel::parse_all(&text).map_err(|error| error.in_file(&path))? {
                let name = kernel.name.clone().unwrap_or_else(|| format!("line {}", kernel.line));
                let (mut stem, copy) = (PathBuf::from(&name), copies.entry(name.clone()).or_insert(1));
                while !taken.insert(stem.clone()) {
                    *copy += 1;
                    stem = format!("{name} ({copy})").into();
                }
                this.kernels.insert(stem.clone(), kernel);
                this.jobs.push(Job::new(&path, stem));
            }
        }
        this.gpus = batch::run(&this.jobs, |job| Ok(this.input(job, target)?.gpu)).into_iter().collect();
        for &gpu in this.gpus.iter().flatten().collect::<BTreeSet<_>>() {
            this.compilers.insert(gpu, Compiler::new(gpu, options)?);
        }
        Ok(this)
    }

    fn input(&self, job: &Job, target: Option<Gpu>) -> Result<Input> {
        let kernel = self.kernels.get(&job.stem).map(|kernel| kernel.to_capture(target.unwrap_or(Gpu::Navi21)));
        Ok(kernel.unwrap_or_else(|| job.capture(target))?.input)
    }

    /// What a shader is called in results.
    pub fn name(&self, shader: ShaderId) -> String {
        self.jobs[shader].stem.to_string_lossy().into_owned()
    }

    /// Works on each shader that has not failed, and returns each result with its shader and GPU. A shader whose
    /// work fails is reported, and has failed from then on.
    pub fn run<T: Send>(
        &mut self,
        work: impl Fn(&Self, ShaderId, &Compiler, &Input) -> Result<T> + Sync,
    ) -> Vec<(ShaderId, Gpu, T)> {
        let left: Vec<ShaderId> = self.jobs.ids().filter(|&at| self.gpus[at].is_ok()).collect();
        let jobs: Vec<Job> = left.iter().map(|&at| self.jobs[at].clone()).collect();
        let numbers: Map<&PathBuf, ShaderId> = jobs.iter().map(|job| &job.stem).zip(left.iter().copied()).collect();
        let results = batch::run(&jobs, |job| {
            let at = numbers[&job.stem];
            let gpu = self.gpus[at].clone()?;
            let result = work(self, at, &self.compilers[&gpu], &self.input(job, Some(gpu))?);
            Ok((
                at,
                gpu,
                result.map_err(|error| self.kernels.get(&job.stem).iter().fold(error, |error, it| it.blame(error)))?,
            ))
        });
        let keep = |(&at, result): (&ShaderId, Result<_>)| result.map_err(|error| self.gpus[at] = Err(error)).ok();
        left.iter().zip(results).filter_map(keep).collect()
    }

    /// A line that says how many shaders are `done` and how many failed, and whether any did.
    pub fn verdict(&self, done: &str) -> (String, bool) {
        batch::verdict(&self.gpus, done)
    }

    /// The shaders that failed, with their errors.
    pub fn failures(&self) -> Vec<Value> {
        let failure = |(job, gpu): (&Job, &Result<Gpu>)| {
            Some(json!({ "input": job.path.to_string_lossy(), "error": gpu.as_ref().err()?.to_string() }))
        };
        self.jobs.iter().zip(self.gpus.iter()).filter_map(failure).collect()
    }
}
