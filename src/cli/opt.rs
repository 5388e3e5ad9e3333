//! `shirr opt`.

use std::path::Path;

use clap::Args;
use rayon::prelude::*;
use serde_json::json;

use super::pipeline::{Pipeline, Settings};
use super::totals::count;
use super::{Common, Output, batch, record};
use crate::capture::Gpu;
use crate::kernel::{self, Kernel};
use crate::{Error, Result, text};

/// The arguments of `shirr opt`.
#[derive(Args)]
pub struct Arguments {
    /// A kernel, such as '(kernel (uniform u32 a) (divergent u32 b) (iadd (ishl a 3) b))', or a file of them
    #[arg(value_name = "EXPR")]
    source: String,
    /// Print the whole shader, with the instructions that fetch inputs and export results
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    settings: Settings,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let (gpu, pipeline) = (common.target.unwrap_or(Gpu::Navi21), Pipeline::new(&arguments.settings));
    pipeline.compiler(gpu)?;
    let file = Some(Path::new(&arguments.source)).filter(|path| path.exists() || !arguments.source.contains('('));
    let source = file.map_or_else(|| Ok(arguments.source.clone()), text::read);
    let compile = |kernel: &Kernel| {
        let result = batch::guarded(|| pipeline.run(&kernel.to_capture(gpu)?));
        let name = kernel.name.clone().unwrap_or_else(|| format!("line {}", kernel.line));
        (Some(name), result.map_err(|error| kernel.blame(error)))
    };
    let results: Vec<_> = match source.and_then(|source| Kernel::parse_all(&source)) {
        Ok(kernels) => kernels.par_iter().map(compile).collect(),
        Err(error) => vec![(None, Err(error))],
    };

    let (mut text, mut kernels, mut failed) = (String::new(), Vec::new(), false);
    for (name, result) in results {
        match result.map_err(|error| file.into_iter().fold(error, Error::in_file)) {
            Ok((compiled, record)) => {
                let (body, title) =
                    (kernel::body(&compiled.assembly), text::excerpt(name.as_deref().unwrap_or_default()));
                text += &format!("; {title}: {} on {gpu}, {}\n", count(body.len(), "instruction"), pipeline.done());
                match arguments.whole {
                    true => text += &compiled.assembly,
                    false => text.extend(body.iter().map(|line| format!("    {line}\n"))),
                }
                kernels.push(json!({ "name": name, "body": body, "assembly": compiled.assembly, "record": record }));
            }
            Err(error) => {
                eprintln!("error: {error}");
                kernels.push(json!({ "name": name, "error": error.to_string() }));
                failed = true;
            }
        }
    }
    Ok(Output { text, json: json!({ "format": record::FORMAT, "kernels": kernels }), failed })
}
