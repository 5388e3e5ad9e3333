//! Sweeps: one set of shaders under several cost models, each set against the first.
//!
//! Only shaders that compiled at every point are summed, so that all rows are of the same shaders.

mod experiment;
mod plot;

use std::collections::BTreeMap;
use std::fmt;

use regex::Regex;
use serde::Serialize;

pub use experiment::{Experiment, Point};

use crate::capture::Gpu;
use crate::figures::Figure;
use crate::report::{Report, Total, Totals, aligned};
use crate::run::{FORMAT, Outcome, Run};
use crate::text::{count, printable};
use crate::{Error, Result};

/// The results of an experiment. They print as a table for each target.
#[derive(Serialize)]
pub struct Sweep<'a> {
    format: u32,
    experiment: &'a Experiment,
    /// For each target, a row for each point.
    targets: BTreeMap<Gpu, Vec<Row<'a>>>,
    /// The shaders that are in no total, each with its first error.
    pub left_out: BTreeMap<String, String>,
}

/// One target at one point.
#[derive(Serialize)]
struct Row<'a> {
    point: &'a str,
    /// Against the first point, over all shaders.
    all: Totals,
    /// The same over the shaders whose code differs.
    affected: Totals,
    /// For each pattern of the experiment, the lines of assembly that match.
    counts: Vec<usize>,
}

impl<'a> Sweep<'a> {
    /// Sums up the run of each point, which `read` gives by its number. No more than two are held at a time.
    pub fn new(experiment: &'a Experiment, read: impl Fn(usize) -> Result<Run>) -> Result<Self> {
        let mut left_out = BTreeMap::new();
        for (at, point) in experiment.points.iter().enumerate() {
            for (name, entry) in read(at)?.entries() {
                let error = match &entry.outcome {
                    Outcome::Compiled(_) => continue,
                    Outcome::Failed(error) => error,
                    Outcome::Unfinished => "unfinished",
                };
                left_out.entry(name.to_owned()).or_insert_with(|| format!("at {}: {error}", point.name));
            }
        }
        let complete = |at| {
            let mut run = read(at)?;
            run.retain(|name| !left_out.contains_key(name));
            Ok::<_, Error>(run)
        };
        let (first, patterns, mut targets) = (complete(0)?, experiment.patterns()?, BTreeMap::<_, Vec<_>>::new());
        for (at, Point { name: point, .. }) in experiment.points.iter().enumerate() {
            let run = complete(at)?;
            let report = Report::new(Some(&first), &run, None);
            for (&gpu, summary) in &report.targets {
                let names = report.shaders.iter().filter(|row| row.target == gpu).map(|row| row.name);
                let (all, affected) = (summary.all.clone(), summary.affected.clone());
                targets.entry(gpu).or_default().push(Row {
                    point,
                    all,
                    affected,
                    counts: matches(&run, names, &patterns)?,
                });
            }
        }
        Ok(Self { format: FORMAT, experiment, targets, left_out })
    }

    /// The figures to show for a target: those that the experiment asks for, or else the main ones.
    fn figures(&self, gpu: Gpu) -> Vec<Figure> {
        let own = || Figure::of(gpu.family());
        match &self.experiment.figures[..] {
            [] => own().filter(|figure| figure.main).collect(),
            names => names.iter().filter_map(|name| own().find(|figure| figure.name == name)).collect(),
        }
    }
}

fn matches<'a>(run: &Run, names: impl Iterator<Item = &'a str>, patterns: &[Regex]) -> Result<Vec<usize>> {
    let mut counts = vec![0; patterns.len()];
    for name in names.filter(|_| !patterns.is_empty()) {
        let assembly = run.assembly(name)?;
        for (count, pattern) in counts.iter_mut().zip(patterns) {
            *count += assembly.lines().filter(|line| pattern.is_match(line)).count();
        }
    }
    Ok(counts)
}

/// A sum, with its change from the first point if it has one.
fn with_change(total: Total) -> String {
    if total.before == total.after { total.after.to_string() } else { format!("{} ({})", total.after, total.change()) }
}

impl fmt::Display for Sweep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.experiment.about))?;
        for (&gpu, rows) in &self.targets {
            let figures = self.figures(gpu);
            let labels = || figures.iter().map(|figure| figure.label.to_owned());

            let title = format!("{gpu}, {}", count(rows[0].all.shaders, "shader"));
            let mut table = vec![[title].into_iter().chain(labels()).chain(self.experiment.count.clone()).collect()];
            table.extend(rows.iter().map(|Row { point, all, counts, .. }| {
                let sums = figures.iter().map(|figure| with_change(all.get(figure.name)));
                [point.to_string()].into_iter().chain(sums).chain(counts.iter().map(usize::to_string)).collect()
            }));

            table.push(Vec::new());
            table.push(
                ["affected only".into()].into_iter().chain(labels()).chain(["shaders (helped, hurt)".into()]).collect(),
            );
            table.extend(rows[1..].iter().map(|Row { point, affected, .. }| {
                let (helped, hurt) = figures.first().map_or((0, 0), |&one| affected.get(one.name).helped_and_hurt(one));
                let changes = figures.iter().map(|figure| affected.get(figure.name).change());
                [point.to_string()]
                    .into_iter()
                    .chain(changes)
                    .chain([format!("{} ({helped}, {hurt})", affected.shaders)])
                    .collect()
            }));
            write!(f, "\n{}", aligned(&table))?;
        }
        if !self.left_out.is_empty() {
            writeln!(f, "\nLeft out at every point ({}):", self.left_out.len())?;
        }
        self.left_out.iter().try_for_each(|(name, error)| writeln!(f, "  {}: {}", printable(name), printable(error)))
    }
}
