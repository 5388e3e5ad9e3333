//! What is lost without each rule, or each file of rules.

use serde::Serialize;

use super::estimate::Estimate;
use crate::Result;
use crate::capture::Input;
use crate::compile::{Bench, Compiler};
use crate::explain::NOTHING;
use crate::rules::{Names, REFACTOR, Rules, Usage};

/// Rules that are left out together.
#[derive(Clone, Debug)]
pub struct Group {
    /// What it is called.
    pub name: String,
    /// Its rules.
    pub rules: Names,
}

impl Group {
    /// A group for each file or for each rule, and one for refactoring.
    pub fn all(rules: &Rules, by_file: bool) -> Vec<Self> {
        let chunks = rules.sources.chunk_by(|a, b| by_file && a.file == b.file);
        let groups = chunks.map(|sources| Self {
            name: if by_file { sources[0].file.clone() } else { sources[0].name.into() },
            rules: sources.iter().map(|source| source.name).collect(),
        });
        groups.chain([Self { name: REFACTOR.into(), rules: [REFACTOR].into() }]).collect()
    }

    /// The group of some names that `+` joins, each as [`Rules::select`] takes it.
    pub fn named(rules: &Rules, name: &str) -> Result<Self> {
        Ok(Self { name: name.into(), rules: rules.select(name.split('+'))? })
    }
}

/// What to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What to leave out, in turn.
    pub groups: Vec<Group>,
    /// Under how many seeds a difference is measured. At least 2.
    pub seeds: u64,
    /// Whether to count the instructions of finished programs too.
    pub finish: bool,
}

/// How much worse one shader is without a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Loss {
    /// The rise in the cost of its cheapest extraction.
    pub cost: Estimate,
    /// The rise in its finished instructions, if those were counted.
    pub instructions: Option<Estimate>,
    /// Whether it cannot be compiled at all.
    pub fails: bool,
}

/// What a group does, and what is lost without it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    /// The name of the group.
    pub name: String,
    /// What its rules did at the last level of effort, under the first seed.
    #[serde(flatten)]
    pub usage: Usage,
    /// In how many shaders they changed the graph.
    pub shaders: usize,
    /// The rise in the cost of extraction without it.
    pub cost: Estimate,
    /// The rise in finished instructions, if those were counted.
    pub instructions: Option<Estimate>,
    /// How many shaders it makes cheaper to extract, beyond their own noise.
    pub helped: usize,
    /// How many it makes dearer.
    pub hurt: usize,
    /// How many cannot be compiled without it. They are in no other figure of loss.
    pub needed: usize,
    /// Each shader that is any different without it.
    pub losses: Vec<(String, Loss)>,
}

/// The ablation of some shaders of one target.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Ablation {
    /// How many shaders.
    pub shaders: usize,
    /// The cost of their extractions with every rule, under the first seed.
    pub cost: f64,
    /// Their finished instructions, if those were counted.
    pub instructions: Option<u64>,
    /// A row for each group.
    pub rows: Vec<Row>,
    /// The same measurement with nothing left out and the seeds changed, which shows what noise looks like.
    pub control: Row,
}

impl Ablation {
    /// The ablation of one shader, which the rows call `name`.
    pub fn of(compiler: &Compiler, input: &Input, name: &str, plan: &Plan) -> Result<Self> {
        let (mut bench, all) = (Bench::new(compiler, input)?, Names::new());
        let (cost, tally) = bench.cost(&all, 0)?;
        let instructions =
            plan.finish.then(|| bench.figures(&all, 0)).transpose()?.map(|figures| figures["instructions"]);
        let applies: Vec<bool> = plan.groups.iter().map(|group| bench.depends_on(&group.rules)).collect();
        let mut rows = Vec::new();
        for (group, applies) in plan.groups.iter().zip(applies) {
            let loss = if applies { loss(&mut bench, &group.rules, 0, plan)? } else { None };
            let usage = tally.of(&group.rules);
            rows.push(Row { usage, shaders: usize::from(usage.applied > 0), ..Row::of(&group.name, name, loss, plan) });
        }
        let control = Row::of("other seeds", name, loss(&mut bench, &all, plan.seeds, plan)?, plan);
        Ok(Self { shaders: 1, cost, instructions, rows, control })
    }

    /// Adds more shaders under the same plan.
    pub fn absorb(&mut self, other: Self) {
        self.shaders += other.shaders;
        self.cost += other.cost;
        self.instructions = other.instructions.map(|more| more + self.instructions.unwrap_or(0));
        self.rows.resize_with(other.rows.len(), Row::default);
        self.rows.iter_mut().zip(other.rows).for_each(|(row, more)| row.absorb(more));
        self.control.absorb(other.control);
    }
}

/// Compares each seed, with every rule, against that seed and `shift` without some. A shader whose cost is the same
/// under the first seed is taken to be unchanged, and is not run again.
fn loss(bench: &mut Bench, without: &Names, shift: u64, plan: &Plan) -> Result<Option<Loss>> {
    let (all, failure) = (Names::new(), Ok(Some(Loss { fails: true, ..Loss::default() })));
    let (mut costs, mut instructions) = (Vec::new(), Vec::new());
    for seed in 0..plan.seeds {
        let Ok((cost, _)) = bench.cost(without, seed + shift) else { return failure };
        costs.push(cost - bench.cost(&all, seed)?.0);
        if costs[0].abs() < NOTHING {
            return Ok(None);
        }
        if plan.finish {
            let Ok(figures) = bench.figures(without, seed + shift) else { return failure };
            instructions.push(figures["instructions"] as f64 - bench.figures(&all, seed)?["instructions"] as f64);
        }
    }
    Ok(Some(Loss {
        cost: Estimate::of(&costs),
        instructions: plan.finish.then(|| Estimate::of(&instructions)),
        fails: false,
    }))
}

impl Row {
    fn of(name: &str, shader: &str, loss: Option<Loss>, plan: &Plan) -> Self {
        let Loss { cost, instructions, fails } = loss.unwrap_or_default();
        Self {
            name: name.into(),
            cost,
            instructions: plan.finish.then(|| instructions.unwrap_or_default()),
            helped: usize::from(cost.is_real() && cost.mean > 0.0),
            hurt: usize::from(cost.is_real() && cost.mean < 0.0),
            needed: fails.into(),
            losses: loss.map(|loss| (shader.into(), loss)).into_iter().collect(),
            ..Self::default()
        }
    }

    fn absorb(&mut self, other: Self) {
        self.name = other.name;
        self.usage += other.usage;
        self.shaders += other.shaders;
        self.cost += other.cost;
        other.instructions.into_iter().for_each(|more| *self.instructions.get_or_insert_default() += more);
        self.helped += other.helped;
        self.hurt += other.hurt;
        self.needed += other.needed;
        self.losses.extend(other.losses);
    }
}
