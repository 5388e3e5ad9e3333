//! What the commands and the library share: the compiler's options, and compiling a shader and then verifying it.

use std::sync::OnceLock;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::record::{DropIn, Record};
use crate::capture::{Capture, Gpu};
use crate::compile::{Compiled, Compiler, Options, PASSES};
use crate::launch::adreno::Kept;
use crate::run::Setup;
use crate::target::Figures;
use crate::{Error, Result, drop_in, verify};

/// The options of the compiler.
#[derive(Args, Clone)]
pub struct Settings {
    /// Those that decide the code.
    #[command(flatten)]
    pub setup: Setup,
    /// Print the program to standard error after these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', value_parser = PossibleValuesParser::new(PASSES))]
    dump: Vec<String>,
    /// Do not run the result against the NIR
    #[arg(long, conflicts_with = "drop_in")]
    no_verify: bool,
}

impl Settings {
    /// Whether the compiler is to print what it does, which a result from the cache would not.
    pub fn dumps(&self) -> bool {
        !self.dump.is_empty()
    }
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
        let options = Options { dump: settings.dump.clone(), ..settings.setup.options() };
        Self { verifies: !settings.no_verify, ..Self::verifying(options) }
    }

    /// A pipeline that verifies every result.
    pub fn verifying(options: Options) -> Self {
        Self { options, verifies: true, compilers: Default::default() }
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

    /// Compiles a shader, and verifies it unless told not to.
    pub fn run(&self, capture: &Capture) -> Result<(Compiled, Record)> {
        let input = &capture.input;
        let compiled = self.compiler(input.gpu)?.compile(input)?;
        let mut record = Record::new(input, &self.options, &compiled);
        if self.verifies {
            let options = record.verify_options();
            let failed = |error: Error| Error {
                message: format!("shirr's code failed verification: {}", error.message),
                ..error
            };
            record.verification = Some(if self.options.drop_in {
                let (launch, report) =
                    drop_in::verify(capture, &compiled.assembly, &compiled.binary, options).map_err(failed)?;
                record.launch = launch;
                record.drop_in = Some(DropIn::new(Kept::hash(&input.kept)?, &compiled.assembly, &compiled.binary));
                report
            } else {
                verify::verify(input, &compiled.binary, &record.launch, options).map_err(failed)?
            });
        }
        Ok((compiled, record))
    }

    /// The figures of Mesa's own binary, measured as ours are.
    pub fn mesa_figures(&self, capture: &Capture) -> Result<Figures> {
        let (binary, launch) = verify::mesa_binary(capture)?;
        self.compiler(capture.input.gpu)?.isa().figures(&binary, &launch)
    }

    /// What has been done to a shader that passed.
    pub fn done(&self) -> &'static str {
        if self.verifies { "compiled and verified" } else { "compiled, not verified" }
    }
}
