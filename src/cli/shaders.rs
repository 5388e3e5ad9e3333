//! The shaders that `explain` and the studies of rules work on, with a compiler for each of their GPUs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::batch;
use super::files::{self, Job};
use crate::capture::{Capture, Gpu, Input};
use crate::compile::{Compiler, Options};
use crate::{Error, Map, Result};

/// Some input files, read.
pub struct Shaders {
    /// The files.
    pub jobs: Vec<Job>,
    /// What each holds, or why it has failed so far.
    inputs: Vec<Result<Input>>,
    /// The compiler for each GPU among them.
    pub compilers: BTreeMap<Gpu, Compiler>,
}

impl Shaders {
    /// Reads the files. Only a fault in the arguments, the rules or the cost model is an error.
    pub fn read(paths: &[PathBuf], options: &Options, target: Option<Gpu>) -> Result<Self> {
        let jobs = files::jobs(paths)?;
        let inputs = batch::run(&jobs, |job| Ok(Capture::read(&job.path, target)?.input));
        let mut compilers = BTreeMap::new();
        for input in inputs.iter().flatten() {
            if let std::collections::btree_map::Entry::Vacant(entry) = compilers.entry(input.gpu) {
                entry.insert(Compiler::new(input.gpu, options)?);
            }
        }
        Ok(Self { jobs, inputs, compilers })
    }

    /// What a shader is called in results.
    pub fn name(&self, shader: usize) -> String {
        self.jobs[shader].stem.to_string_lossy().into_owned()
    }

    /// Works on each shader that has not failed, and returns each result with the shader's number and GPU. A shader
    /// whose work fails is reported, and has failed from then on.
    pub fn run<T: Send>(
        &mut self,
        work: impl Fn(&Self, usize, &Compiler, &Input) -> Result<T> + Sync,
    ) -> Vec<(usize, Gpu, T)> {
        let left: Vec<usize> = (0..self.jobs.len()).filter(|&at| self.inputs[at].is_ok()).collect();
        let jobs: Vec<Job> = left.iter().map(|&at| self.jobs[at].clone()).collect();
        let numbers: Map<&PathBuf, usize> = jobs.iter().map(|job| &job.stem).zip(left.iter().copied()).collect();
        let results = batch::run(&jobs, |job| {
            let at = numbers[&job.stem];
            let input = self.inputs[at].as_ref().map_err(Error::clone)?;
            Ok((at, input.gpu, work(self, at, &self.compilers[&input.gpu], input)?))
        });
        let keep = |(&at, result): (&usize, Result<_>)| result.map_err(|error| self.inputs[at] = Err(error)).ok();
        left.iter().zip(results).filter_map(keep).collect()
    }

    /// A line that says how many shaders are `done` and how many failed, and whether any did.
    pub fn verdict(&self, done: &str) -> (String, bool) {
        batch::verdict(&self.inputs, done)
    }

    /// The shaders that failed, with their errors.
    pub fn failures(&self) -> Vec<Value> {
        let failure = |(job, input): (&Job, &Result<Input>)| {
            Some(json!({ "input": job.path.to_string_lossy(), "error": input.as_ref().err()?.to_string() }))
        };
        self.jobs.iter().zip(&self.inputs).filter_map(failure).collect()
    }
}
