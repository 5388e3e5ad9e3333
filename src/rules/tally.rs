//! Which rules are left out of a run, and what the others did in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::Serialize;

/// Rules by name. Guided refactoring is among them as [`REFACTOR`].
pub type Names = BTreeSet<&'static str>;

/// The name under which guided refactoring is left out, tallied and explained.
pub const REFACTOR: &str = "refactor";

/// The reason of a union of two values that refactoring finds to be the same polynomial.
pub const EQUAL_POLYNOMIALS: &str = "equal-polynomials";

/// What one rule did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// How often it matched, in all rounds.
    pub matches: u64,
    /// How many of those matches changed the graph.
    pub applied: u64,
    /// How many nodes it added.
    pub nodes: u64,
    /// The time that it took to match and to apply. This alone differs from run to run.
    pub seconds: f64,
    /// Whether the graph could be any different without it.
    #[serde(skip)]
    pub mattered: bool,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.matches += other.matches;
        self.applied += other.applied;
        self.nodes += other.nodes;
        self.seconds += other.seconds;
        self.mattered |= other.mattered;
    }
}

/// What each rule did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(BTreeMap<&'static str, Usage>);

impl Tally {
    /// Adds to what a rule did.
    pub fn add(&mut self, rule: &'static str, usage: Usage) {
        if usage != Usage::default() {
            *self.0.entry(rule).or_default() += usage;
        }
    }

    /// What some rules did together.
    pub fn of<'a>(&self, rules: impl IntoIterator<Item = &'a &'static str>) -> Usage {
        let mut sum = Usage::default();
        rules.into_iter().filter_map(|rule| self.0.get(rule)).for_each(|&usage| sum += usage);
        sum
    }
}

/// The rules that a run leaves out, and its tally if it keeps one.
#[derive(Debug, Default)]
pub struct Watch {
    /// The rules to leave out.
    pub without: Names,
    /// What the others did.
    pub tally: Option<Tally>,
}

impl Watch {
    /// Does some work of a rule, and times it if there is a tally.
    pub fn timed<T>(&self, usage: &mut Usage, work: impl FnOnce(&mut Usage) -> T) -> T {
        let start = self.tally.is_some().then(std::time::Instant::now);
        let result = work(usage);
        usage.seconds += start.map_or(0.0, |start| start.elapsed().as_secs_f64());
        result
    }

    /// Adds to the tally, if there is one.
    pub fn add(&mut self, rule: &'static str, usage: Usage) {
        self.tally.iter_mut().for_each(|tally| tally.add(rule, usage));
    }
}
