//! `shirr rules ablate`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::Result;
use crate::capture::Gpu;
use crate::cli::shaders::Shaders;
use crate::cli::source::Capturing;
use crate::cli::{Common, Output};
use crate::report::aligned;
use crate::rules::Rules;
use crate::run::{FORMAT, Setup};
use crate::study::{Ablation, Group, Plan, Row};
use crate::text::count;

/// The arguments of `shirr rules ablate`.
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    study: Study,
    /// What to leave out in turn
    #[arg(long, value_enum, default_value_t = Unit::File)]
    by: Unit,
    /// Only these, a row each: rules, files (float/sign), folders, `refactor`, or several joined by +
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Skip the back end: faster, with no count of finished instructions
    #[arg(long)]
    extraction_only: bool,
    #[command(flatten)]
    capturing: Capturing,
}

/// What the studies of rules share.
#[derive(Args)]
pub struct Study {
    /// Captures, logs, bare NIR, SPIR-V, GLSL, folders of those, kernels, or .sexp files of them
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Under how many seeds to measure a difference; more give a narrower margin
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(2..=100))]
    pub seeds: u64,
    /// The compiler's options.
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Unit {
    /// Each file of rules, or each name after --only
    File,
    /// Each rule, or each of those that --only names
    Rule,
}

impl Arguments {
    fn plan(&self, rules: &Rules) -> Result<Plan> {
        let named = self.only.iter().map(|name| Group::named(rules, name)).collect::<Result<Vec<_>>>()?;
        let mut groups = Group::all(rules, self.by == Unit::File);
        if self.by == Unit::Rule && !named.is_empty() {
            groups.retain(|group| named.iter().any(|named| group.rules.is_subset(&named.rules)));
        } else if !named.is_empty() {
            groups = named;
        }
        Ok(Plan { groups, seeds: self.study.seeds, finish: !self.extraction_only })
    }
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let mut shaders =
        Shaders::read(&arguments.study.inputs, &arguments.capturing, &arguments.study.setup.options(), common.target)?;
    let plans = shaders.compilers.iter().map(|(&gpu, compiler)| Ok((gpu, arguments.plan(compiler.rules())?)));
    let plans = plans.collect::<Result<BTreeMap<Gpu, Plan>>>()?;
    let mut targets: BTreeMap<Gpu, Ablation> = BTreeMap::new();
    for (_, gpu, one) in
        shaders.run(|all, at, compiler, input| Ablation::of(compiler, input, &all.name(at), &plans[&input.gpu]))
    {
        targets.entry(gpu).or_default().absorb(one);
    }
    for ablation in targets.values_mut() {
        ablation.rows.sort_by(|a, b| (a.needed > 0).cmp(&(b.needed > 0)).then(b.cost.mean.total_cmp(&a.cost.mean)));
    }
    let (verdict, failed) = shaders.verdict("measured");
    let tables: String =
        targets.iter().map(|(&gpu, ablation)| table(gpu, ablation, arguments.only.is_empty())).collect();
    let legend = if targets.is_empty() {
        ""
    } else {
        "± is the 95% margin of the search's noise, and * marks a loss beyond it.\n"
    };
    let json =
        json!({ "format": FORMAT, "seeds": arguments.study.seeds, "targets": targets, "failures": shaders.failures() });
    Ok(Output { text: format!("{tables}{legend}{verdict}\n"), json, failed })
}

fn table(gpu: Gpu, ablation: &Ablation, hides_idle: bool) -> String {
    let finished = ablation.instructions.map(|_| "instructions lost");
    let header = ["without", "matches", "applied", "nodes", "ms", "shaders", "cost lost", "helped", "hurt", "needed"];
    let mut rows = vec![header.into_iter().chain(finished).map(String::from).collect::<Vec<_>>()];
    let cells = |row: &Row| {
        let Row { usage, shaders, cost, helped, hurt, needed, .. } = row;
        let work = [usage.matches, usage.applied, usage.nodes].map(|figure| figure.to_string());
        let rest = [format!("{:.1}", usage.seconds * 1e3), shaders.to_string(), cost.to_string()];
        let counts = [helped, hurt, needed].map(usize::to_string);
        [row.name.clone()]
            .into_iter()
            .chain(work)
            .chain(rest)
            .chain(counts)
            .chain(row.instructions.map(|it| it.to_string()))
            .collect()
    };
    let (idle, shown): (Vec<&Row>, Vec<&Row>) =
        ablation.rows.iter().partition(|row| hides_idle && row.shaders == 0 && row.losses.is_empty());
    rows.extend(shown.into_iter().map(cells));
    let mut control: Vec<String> = cells(&ablation.control);
    control[0] = format!("({})", control[0]);
    control[1..6].fill(String::new());
    rows.push(control);
    let instructions =
        ablation.instructions.map_or(String::new(), |total| format!(", {}", count(total as usize, "instruction")));
    let idle =
        if idle.is_empty() { String::new() } else { format!("{} more never applied; --json has them.\n", idle.len()) };
    format!(
        "{gpu}: {}, cost {:.2}{instructions}\n{}{idle}\n",
        count(ablation.shaders, "shader"),
        ablation.cost,
        aligned(&rows)
    )
}
