//! `shirr explain`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::shaders::Shaders;
use super::source::Capturing;
use super::{Common, Output};
use crate::capture::{Gpu, Input};
use crate::compile::{Compiler, Effort};
use crate::explain::{Cause, Explainer, NOTHING, explain};
use crate::report::aligned;
use crate::run::{FORMAT, Setup};
use crate::text::printable;
use crate::{Error, Result};

/// How many wins are shown of a shader that is explained alone.
const WINS: usize = 10;

/// The arguments of `shirr explain`.
#[derive(Args)]
pub struct Arguments {
    /// Captures, logs, bare NIR, SPIR-V, GLSL, folders of those, kernels, or .sexp files of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Show this many wins of each shader [default: 10 of one shader, none of several]
    #[arg(long, value_name = "N", conflicts_with_all = ["why", "graph"])]
    top: Option<usize>,
    /// Leave out no win, line, step or place
    #[arg(long, conflicts_with = "graph")]
    all: bool,
    /// Say instead where this rule was used, why it was not chosen, and why it did not fire
    #[arg(long, value_name = "RULE", conflicts_with = "graph")]
    why: Option<String>,
    /// With --why: only at this value (%12, or e40 for an e-class) or line number
    #[arg(long, value_name = "VALUE", requires = "why")]
    at: Option<String>,
    /// Print instead the e-graph around this value or line number, for Graphviz
    #[arg(long, value_name = "VALUE")]
    graph: Option<String>,
    /// With --graph: how many operands down to draw
    #[arg(long, value_name = "N", default_value_t = 1, requires = "graph")]
    depth: usize,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    capturing: Capturing,
}

/// What is said of one shader.
struct Said {
    text: String,
    json: Value,
    /// The cost before, and what each cause saves.
    costs: Option<(f64, BTreeMap<Cause, f64>)>,
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    if !arguments.setup.greedy.is_empty() {
        return Err(Error::new("greedy rewriting keeps no equalities to explain: leave out --greedy"));
    }
    let mut shaders =
        Shaders::read(&arguments.inputs, &arguments.capturing, &arguments.setup.options(), common.target)?;
    let alone = shaders.jobs.len() == 1;
    if !alone && (arguments.graph.is_some() || arguments.at.is_some()) {
        return Err(Error::new("--graph and --at name a value of one shader, and these inputs are several"));
    }
    for (rule, compiler) in arguments.why.iter().flat_map(|rule| shaders.compilers.values().map(move |it| (rule, it))) {
        compiler.rules().source(rule)?;
    }
    let most = arguments.top.unwrap_or(if arguments.all { usize::MAX } else { WINS * usize::from(alone) });
    let results = shaders.run(|_, _, compiler, input| match arguments.why.is_some() || arguments.graph.is_some() {
        true => question(arguments, compiler, input),
        false => {
            let explanation = explain(compiler, input)?;
            let (text, json) = (explanation.text(most, arguments.all), json!(explanation));
            Ok(Ok(Said { text, json, costs: Some((explanation.before, explanation.saved)) }))
        }
    });

    let (mut text, mut rows) = (String::new(), Vec::new());
    let mut totals = BTreeMap::<Gpu, (f64, BTreeMap<Cause, f64>)>::new();
    for (at, gpu, said) in results {
        let mut said = said?;
        if let Some((before, saved)) = said.costs {
            let total = totals.entry(gpu).or_default();
            total.0 += before;
            saved.into_iter().for_each(|(cause, saved)| *total.1.entry(cause).or_default() += saved);
        }
        text += &match (alone, most == 0 && arguments.why.is_none()) {
            (true, _) => said.text,
            (_, true) => {
                format!("{}: {}\n", printable(&shaders.name(at)), said.text.lines().next().unwrap_or_default())
            }
            _ => format!("== {}\n{}\n", printable(&shaders.name(at)), said.text),
        };
        said.json["input"] = shaders.jobs[at].path.to_string_lossy().into();
        said.json["target"] = gpu.name().into();
        rows.push(said.json);
    }
    let (verdict, failed) = shaders.verdict("explained");
    if !alone {
        text += &format!("{}{verdict}\n", table(&totals));
    }
    let totals: BTreeMap<_, _> =
        totals.iter().map(|(gpu, it)| (gpu, json!({ "before": it.0, "saved": it.1 }))).collect();
    let json = json!({ "format": FORMAT, "shaders": rows, "totals": totals, "failures": shaders.failures() });
    Ok(Output { text, json, failed })
}

/// The outer error is the shader's, and the inner one is in the question.
fn question(arguments: &Arguments, compiler: &Compiler, input: &Input) -> Result<Result<Said>> {
    let mut trace = compiler.trace(input)?.1;
    let passed_over = trace.effort == Effort::None && compiler.options().effort != Effort::None;
    if passed_over {
        trace = compiler.trace_extraction(input)?;
    }
    let explainer = Explainer::new(compiler, input, &trace);
    let said = |text, json| Said { text, json, costs: None };
    Ok(match (&arguments.why, &arguments.graph) {
        (Some(rule), _) => explainer.why(rule, arguments.at.as_deref()).map(|mut answer| {
            let note = "No program with algebraic rules beat that of instruction selection alone. This is of their cheapest extraction.";
            answer.notes.extend(passed_over.then(|| note.into()));
            said(if arguments.all { format!("{answer:#}") } else { answer.to_string() }, json!(answer))
        }),
        (_, value) => {
            let dot = explainer.dot(value.as_deref().unwrap_or_default(), arguments.depth);
            dot.map(|dot| said(dot.clone(), json!({ "dot": dot })))
        }
    })
}

fn table(totals: &BTreeMap<Gpu, (f64, BTreeMap<Cause, f64>)>) -> String {
    let mut rows = vec![
        ["target", "cost before", "saved", "by rewriting", "by selection", "by placement"].map(String::from).to_vec(),
    ];
    for (gpu, (before, saved)) in totals {
        let gain: f64 = saved.values().sum();
        let share =
            |saved: &f64| if gain.abs() < NOTHING { "-".into() } else { format!("{:.1}%", 100.0 * saved / gain + 0.0) };
        let row = [gpu.name().into(), format!("{before:.2}"), format!("{gain:.2}")];
        rows.push(row.into_iter().chain(saved.values().map(share)).collect());
    }
    if totals.is_empty() { String::new() } else { format!("\n{}", aligned(&rows)) }
}
