//! `shirr extract`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Output;
use super::record::FORMAT;
use super::totals::count;
use crate::compile::Effort;
use crate::extract::{Certified, Serialized, greedy, solve};
use crate::{Result, text};

/// The steps of search at each effort. A billion take some seconds.
const WORK: [u64; 4] = [0, 10_000_000, 100_000_000, 5_000_000_000];

/// The arguments of `shirr extract`.
#[derive(Args)]
pub struct Arguments {
    /// An e-graph in the JSON format of egraph-serialize
    #[arg(value_name = "EGRAPH.json")]
    input: PathBuf,
    /// How long to search: none, quick, default or max
    #[arg(long, short, value_enum, default_value_t, hide_possible_values = true)]
    effort: Effort,
    /// Search for this many steps, in place of what the effort allows
    #[arg(long, value_name = "STEPS", conflicts_with = "effort")]
    work: Option<u64>,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<Output> {
    let graph = Serialized::parse(&text::read(&arguments.input)?).map_err(|error| error.in_file(&arguments.input))?;
    let start = greedy(&graph.problem, |_| 1.0).expect("a graph that was read is solvable");
    let work = arguments.work.unwrap_or(WORK[arguments.effort as usize]);
    let Certified { solution, lower_bound, optimal } = solve(&graph.problem, &start, work);

    let chosen = || graph.chosen(&solution);
    let mut text: String = chosen().map(|(_, node)| graph.equation(node) + "\n").collect();
    let verdict = if optimal { "proven optimal" } else { "not proven optimal" };
    let (cost, nodes) = (solution.cost, count(chosen().count(), "node"));
    text += &format!("{nodes}, cost {}, lower bound {}: {verdict}\n", rounded(cost), rounded(lower_bound));
    let choices: serde_json::Map<_, _> = chosen().map(|(id, node)| (node.eclass.to_string(), json!(id))).collect();
    let json =
        json!({ "format": FORMAT, "cost": cost, "lower_bound": lower_bound, "optimal": optimal, "choices": choices });
    Ok(Output { text, json, failed: false })
}

/// A sum without the noise in its last digits.
fn rounded(cost: f64) -> f64 {
    format!("{cost:.9e}").parse().expect("a printed float can be read")
}
