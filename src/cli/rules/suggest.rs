//! `shirr rules suggest`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::Result;
use crate::cli::shaders::Shaders;
use crate::cli::source::Capturing;
use crate::cli::{Common, Output};
use crate::mesa::to_python;
use crate::prove::{DEFAULT_WORK, Prover};
use crate::run::Setup;
use crate::suggest::{mine, suggest};
use crate::text::count;

/// How many of a rule's shaders the text names.
const MOST_NAMED: usize = 8;

/// The arguments of `shirr rules suggest`.
#[derive(Args)]
pub struct Arguments {
    /// Captures, logs, bare NIR, SPIR-V, GLSL, folders of those, kernels, or .sexp files of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The most rules to print
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    capturing: Capturing,
}

/// Mines the shaders, and prints the best proven rules as a Python module.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let mut shaders =
        Shaders::read(&arguments.inputs, &arguments.capturing, &arguments.setup.options(), common.target)?;
    let prover = Prover::new(DEFAULT_WORK)?;
    let mined = shaders.run(|_, _, compiler, input| {
        let (program, graph) = compiler.saturated(input)?;
        Ok(mine(&input.shader, &program, &graph))
    });
    let sites = mined.into_iter().flat_map(|(shader, _, sites)| sites.into_iter().map(move |site| (shader, site)));
    let suggestions = suggest(sites.collect(), arguments.top as usize, &prover)?;

    let (verdict, failed) = shaders.verdict("mined");
    let mut text = format!("# {verdict}: {}\noptimizations = [\n", count(suggestions.len(), "proven rule"));
    let mut rows = Vec::new();
    for (number, suggestion) in (1..).zip(&suggestions) {
        let mut helped: Vec<(String, u32)> =
            suggestion.saved.iter().map(|(&at, &saved)| (shaders.name(at), saved)).collect();
        helped.sort_by_key(|entry| std::cmp::Reverse(entry.1));
        let (python, total) = (to_python(&suggestion.rule), suggestion.total());
        text += &format!("   # Saves {} in {}:\n", count(total as usize, "instruction"), count(helped.len(), "shader"));
        // A name must not end the comment.
        text.extend(
            helped.iter().take(MOST_NAMED).map(|(name, saved)| format!("   #   {saved} in {}\n", name.escape_debug())),
        );
        if helped.len() > MOST_NAMED {
            text += &format!("   #   and {} more, which --json lists\n", helped.len() - MOST_NAMED);
        }
        text += &format!("   {python},\n\n");
        let helped: Vec<_> = helped.iter().map(|(name, saved)| json!({ "shader": name, "saved": saved })).collect();
        let rule = format!("suggested-{number}: {}", suggestion.text);
        rows.push(json!({ "mesa": python, "rule": rule, "saved": total, "shaders": helped }));
    }
    let json = json!({ "rules": rows, "failures": shaders.failures() });
    Ok(Output { text: format!("{}\n]\n", text.trim_end()), json, failed })
}
