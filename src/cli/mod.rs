//! The command line. Results go to standard output, and errors and progress to standard error.

mod batch;
mod cached;
mod capture;
mod compile;
mod completions;
mod details;
mod explain;
mod extract;
mod files;
mod help;
mod job;
mod logs;
mod model;
mod opt;
mod overrides;
mod report;
mod rules;
mod shaders;
mod source;
mod stems;
mod sweep;
mod totals;
mod verify;

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::capture::Gpu;
use crate::run::{pipeline, record};
use crate::{Error, Result};

/// A superoptimizing shader compiler: Mesa's NIR in, verified AMD and Adreno machine code out.
#[derive(Parser)]
#[command(name = "shirr", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Compile shaders, verify each result, and print totals against Mesa
    Compile(compile::Arguments),
    /// Have Mesa compile SPIR-V or GLSL, with no GPU, and print the capture
    Capture(capture::Arguments),
    /// Unpack Debian's Mesa and glslang for SPIR-V and GLSL, without installing them
    GetMesa(capture::GetMesa),
    #[command(name = crate::driver::CHILD_COMMAND, hide = true)]
    Serve(capture::Serve),
    /// Compile and verify one s-expression kernel, or a file of them
    Opt(opt::Arguments),
    /// Run a binary, or else Mesa's own code, against the NIR of its capture
    Verify(verify::Arguments),
    /// Compare a run with Mesa, or two runs with each other
    Report(report::Arguments),
    /// Compile the same shaders under several values of cost-model keys, and compare the totals
    Sweep(sweep::Arguments),
    /// Print a target's cost model, with every key
    CostModel(model::Arguments),
    /// Say why a shader's result is cheaper, rule by rule, or why a rule was not used
    Explain(explain::Arguments),
    /// Find the cheapest terms in a serialized e-graph, with a lower bound on their cost
    Extract(extract::Arguments),
    /// The rule laboratory
    Rules(rules::Arguments),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Arguments),
}

/// The options that every command takes.
#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Common {
    /// The GPU. A capture names its own; `opt` takes navi21 by default
    #[arg(long, short, global = true, value_name = "GPU", ignore_case = true, value_parser = gpu_names())]
    target: Option<Gpu>,
    /// How many shaders to work on at once [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the results as JSON
    #[arg(long, global = true)]
    json: bool,
}

/// As a list, so that help and completions have the names.
fn gpu_names() -> impl TypedValueParser<Value = Gpu> {
    PossibleValuesParser::new(Gpu::ALL.map(Gpu::name)).try_map(|name| name.parse::<Gpu>())
}

/// What a command has to say when it has run to its end.
struct Output {
    text: String,
    /// What `--json` prints. It is null where that is too large to build as a tree, and `text` holds it instead.
    json: serde_json::Value,
    /// Whether a shader or a check failed.
    failed: bool,
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn,egg=error"))
        .format(|out, record| {
            let message = crate::text::printable_lines(&record.args().to_string());
            writeln!(out, "[{} {:5} {}] {message}", out.timestamp(), record.level(), record.target())
        })
        .init();
    let Cli { command, common } = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|it| it.exit());
    // An error that is not some shader's is in the arguments, or in the rules or the cost model that they name.
    let output = batch::pool(common.jobs).and_then(|pool| {
        pool.install(|| match &command {
            Command::Compile(arguments) => compile::run(arguments, &common),
            Command::Capture(arguments) => capture::run(arguments, &common),
            Command::GetMesa(arguments) => capture::get_mesa(arguments),
            Command::Serve(arguments) => capture::serve(arguments),
            Command::Opt(arguments) => opt::run(arguments, &common),
            Command::Verify(arguments) => verify::run(arguments, &common),
            Command::Rules(arguments) => rules::run(arguments, &common),
            Command::Report(arguments) => report::run(arguments, &common),
            Command::Sweep(arguments) => sweep::run(arguments, &common),
            Command::CostModel(arguments) => model::run(arguments, &common),
            Command::Explain(arguments) => explain::run(arguments, &common),
            Command::Extract(arguments) => extract::run(arguments),
            Command::Completions(arguments) => completions::run(arguments),
        })
    });
    let fail = |error: Error, status| {
        eprintln!("error: {error}");
        ExitCode::from(status)
    };
    match output {
        Err(error) => fail(error, 2),
        Ok(output) => {
            print(&output, common.json).map_or_else(|error| fail(error, 1), |()| u8::from(output.failed).into())
        }
    }
}

fn print(output: &Output, json: bool) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match if json && !output.json.is_null() {
        writeln!(out, "{:#}", output.json)
    } else {
        // It may quote any name or line of an input.
        write!(out, "{}", crate::text::printable_lines(&output.text))
    } {
        // A reader such as `head` may stop early.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
