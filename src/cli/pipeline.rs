//! What `compile` and `opt` share: the compiler's options, and compiling a shader and then verifying it.

use std::path::PathBuf;
use std::sync::OnceLock;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::record::Record;
use crate::Result;
use crate::capture::{Gpu, Input};
use crate::compile::{Compiled, Compiler, Effort, FloatPolicy, Options, PASSES};
use crate::verify;

/// The options of the compiler.
#[derive(Args)]
pub struct Settings {
    /// How long to search
    #[arg(long, short, value_enum, default_value_t)]
    effort: Effort,
    /// What may happen to float results
    #[arg(long, value_enum, default_value_t)]
    float: FloatPolicy,
    /// A folder of rule files that replace or add to the shipped ones
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// A file of values that replace those of the shipped cost model
    #[arg(long, value_name = "FILE")]
    cost_model: Option<PathBuf>,
    /// Change one key of the cost model; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Print the program to standard error after these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', value_parser = PossibleValuesParser::new(PASSES))]
    dump: Vec<String>,
    /// Do not run the result against the NIR
    #[arg(long)]
    no_verify: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}

/// A compiler for each GPU, loaded when a shader first needs it.
pub struct Pipeline {
    options: Options,
    verifies: bool,
    compilers: [OnceLock<Result<Compiler>>; Gpu::ALL.len()],
}

impl Pipeline {
    /// A pipeline that has loaded nothing yet.
    pub fn new(settings: &Settings) -> Self {
        let options = Options {
            effort: settings.effort,
            float: settings.float,
            rules: settings.rules.clone(),
            cost_model: settings.cost_model.clone(),
            set: settings.set.clone(),
            dump: settings.dump.clone(),
            export_graphs: false,
        };
        Self { options, verifies: !settings.no_verify, compilers: Default::default() }
    }

    /// Says whether each result is to carry its choice graph.
    pub fn exporting_graphs(mut self, export: bool) -> Self {
        self.options.export_graphs = export;
        self
    }

    /// The compiler for a GPU, or the fault in its rules or its cost model.
    pub fn compiler(&self, gpu: Gpu) -> Result<&Compiler> {
        self.compilers[gpu as usize].get_or_init(|| Compiler::new(gpu, &self.options)).as_ref().map_err(Clone::clone)
    }

    /// Fails if some compiler could not be loaded.
    pub fn check_loaded(&self) -> Result<()> {
        self.compilers.iter().filter_map(|slot| slot.get()?.as_ref().err().cloned()).next().map_or(Ok(()), Err)
    }

    /// Compiles a shader, and verifies it unless told not to.
    pub fn run(&self, input: &Input) -> Result<(Compiled, Record)> {
        let compiled = self.compiler(input.gpu)?.compile(input)?;
        let mut record = Record::new(input, &self.options, &compiled);
        if self.verifies {
            let report = verify::verify(input, &compiled.binary, &record.launch, record.verify_options());
            record.verification = Some(report.map_err(|mut error| {
                error.message.insert_str(0, "shirr's code failed verification: ");
                error
            })?);
        }
        Ok((compiled, record))
    }

    /// What has been done to a shader that passed.
    pub fn done(&self) -> &'static str {
        if self.verifies { "compiled and verified" } else { "compiled, not verified" }
    }
}
