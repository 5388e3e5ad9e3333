//! Before-and-after reports: a run against Mesa, or two runs against each other.
//!
//! Every shader that either side knows is in [`Report::shaders`] or in [`Report::left_out`]. A report says nothing of
//! where its runs lie, so equal runs give equal reports.

mod csv;
mod html;
mod table;
mod text;
mod totals;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use html::Detail;
pub use table::aligned;
pub use totals::{Total, Totals};

use crate::capture::Gpu;
use crate::nir::Stage;
use crate::run::{Entry, FORMAT, Measured, Outcome, Run};
use crate::target::Figures;
use crate::text::count;

/// The most missing shards that a warning lists.
const MOST_SHARDS: usize = 1000;

/// A comparison. It prints in the form of a Mesa commit message.
#[derive(Serialize)]
pub struct Report<'a> {
    format: u32,
    /// What is on the left: Mesa, or the first run's options.
    pub before: String,
    /// The options of the run on the right.
    pub after: String,
    /// What a reader should know before trusting the totals.
    pub warnings: Vec<String>,
    /// Whether a shader failed or is unfinished, or a shard is missing.
    pub incomplete: bool,
    /// The totals of each target.
    pub targets: BTreeMap<Gpu, Summary<'a>>,
    /// The shaders that are in no total.
    pub left_out: Vec<LeftOut<'a>>,
    /// The shaders that both sides have.
    pub shaders: Vec<Row<'a>>,
}

/// The totals of one target.
#[derive(Default, Serialize)]
pub struct Summary<'a> {
    /// Over all its shaders.
    pub all: Totals,
    /// Over those that are affected.
    pub affected: Totals,
    /// Over all the shaders of each application.
    pub applications: BTreeMap<&'a str, Totals>,
}

/// A shader that both sides have.
#[derive(Serialize)]
pub struct Row<'a> {
    /// Its name.
    pub name: &'a str,
    /// The program that it comes from.
    pub application: &'a str,
    /// The GPU.
    pub target: Gpu,
    /// The pipeline stage.
    pub stage: Stage,
    /// Whether a figure differs or, between two runs, the binary does.
    pub affected: bool,
    /// Its figures on the left.
    pub before: &'a Figures,
    /// Its figures on the right.
    pub after: &'a Figures,
}

/// A shader that is in no total.
#[derive(Serialize)]
pub struct LeftOut<'a> {
    /// Its name.
    pub name: &'a str,
    /// The program that it comes from.
    pub application: &'a str,
    /// Why, in a few words.
    pub reason: &'static str,
    /// Its error, if it failed.
    pub error: Option<&'a str>,
}

/// Why a shader is left out, and its error.
type Reason<'a> = (&'static str, Option<&'a str>);

/// The words for a shader that a run does not have, has not finished, and has failed on.
const ONE_RUN: [&str; 3] = ["absent", "unfinished", "failed"];
const FIRST_RUN: [&str; 3] = ["only in the second run", "unfinished in the first run", "failed in the first run"];
const SECOND_RUN: [&str; 3] = ["only in the first run", "unfinished in the second run", "failed in the second run"];

fn measured<'a>(entry: Option<&'a Entry>, words: [&'static str; 3]) -> Result<&'a Measured, Reason<'a>> {
    match entry.map(|entry| &entry.outcome) {
        None => Err((words[0], None)),
        Some(Outcome::Unfinished) => Err((words[1], None)),
        Some(Outcome::Failed(error)) => Err((words[2], Some(error))),
        Some(Outcome::Compiled(measured)) => Ok(measured),
    }
}

fn both<'a>(before: Option<&'a Entry>, after: Option<&'a Entry>) -> Result<(&'a Measured, &'a Measured), Reason<'a>> {
    match (measured(before, FIRST_RUN), measured(after, SECOND_RUN)) {
        (Ok(before), Ok(after)) if before.target == after.target => Ok((before, after)),
        (Ok(_), Ok(_)) => Err(("for different targets", None)),
        (Err((_, Some(_))), Err((_, Some(error)))) => Err(("failed in both runs", Some(error))),
        (_, Err(failure @ (_, Some(_)))) => Err(failure),
        (Err(reason), _) | (_, Err(reason)) => Err(reason),
    }
}

impl<'a> Report<'a> {
    /// Compares a run with an earlier one, or else with Mesa, on one target or on all. A shader that failed has no
    /// known target, so it is always named.
    pub fn new(before: Option<&'a Run>, after: &'a Run, target: Option<Gpu>) -> Self {
        let mut report = Self {
            format: FORMAT,
            before: before.map_or("Mesa".into(), describe),
            after: describe(after),
            warnings: Vec::new(),
            incomplete: false,
            targets: BTreeMap::new(),
            left_out: Vec::new(),
            shaders: Vec::new(),
        };
        let is_wanted =
            |(_, entry): &(&str, &Entry)| entry.measured().zip(target).is_none_or(|(done, gpu)| done.target == gpu);
        let entries: BTreeMap<_, _> =
            before.into_iter().chain([after]).flat_map(Run::entries).filter(is_wanted).collect();
        let mut changed_inputs = 0;
        for (name, Entry { application, .. }) in entries {
            let sides = match before {
                None => measured(after.get(name), ONE_RUN)
                    .and_then(|ours| Ok((ours.mesa.as_ref().ok_or(("without Mesa's code", None))?, ours, false))),
                Some(before) => both(before.get(name), after.get(name)).map(|(first, second)| {
                    changed_inputs += usize::from(first.source != second.source);
                    (&first.shirr, second, first.code != second.code)
                }),
            };
            match sides {
                Ok((before, &Measured { target, stage, shirr: ref after, .. }, recoded)) => {
                    let affected = recoded || before != after;
                    report.add(Row { name, application, target, stage, affected, before, after });
                }
                Err((reason, error)) => report.left_out.push(LeftOut { name, application, reason, error }),
            }
        }
        match before {
            None => report.check(after, "the run"),
            Some(before) => {
                report.check(before, "the first run");
                report.check(after, "the second run");
            }
        }
        if report.shaders.is_empty() {
            report.warnings.push("there is no shader to compare".into());
        }
        if changed_inputs > 0 {
            report.warnings.push(format!("the two runs had different inputs for {}", count(changed_inputs, "shader")));
        }
        report
    }

    fn add(&mut self, row: Row<'a>) {
        let Summary { all, affected, applications } = self.targets.entry(row.target).or_default();
        let sums = [all, applications.entry(row.application).or_default()];
        sums.into_iter().chain(row.affected.then_some(affected)).for_each(|sum| sum.add(row.before, row.after));
        self.shaders.push(row);
    }

    fn check(&mut self, run: &Run, which: &str) {
        let missing: Vec<_> = run.missing_shards().take(MOST_SHARDS + 1).map(|shard| shard.to_string()).collect();
        let done = || run.entries().map(|(_, entry)| entry.measured());
        self.incomplete |= !missing.is_empty() || done().any(|done| done.is_none());
        if missing.len() > MOST_SHARDS {
            self.warnings.push(format!("{which} lacks more than {MOST_SHARDS} shards, from {} on", missing[0]));
        } else if !missing.is_empty() {
            self.warnings.push(format!("{which} lacks {}: {}", count(missing.len(), "shard"), missing.join(", ")));
        }
        if run.is_mixed() {
            self.warnings.push(format!("{which} mixes results of different builds, rules, cost models or options"));
        }
        let unverified = done().flatten().filter(|done| done.verification.is_none()).count();
        if unverified > 0 {
            self.warnings.push(format!("{which} did not verify {}", count(unverified, "shader")));
        }
    }
}

/// The options of a run, or each set of them if it has several.
fn describe(run: &Run) -> String {
    let mut setups: Vec<_> = run.entries().map(|(_, entry)| &entry.setup).collect();
    setups.dedup();
    let setups: BTreeSet<_> = setups.into_iter().map(|setup| format!("shirr {setup}")).collect();
    if setups.is_empty() { "shirr".into() } else { Vec::from_iter(setups).join(" and ") }
}
