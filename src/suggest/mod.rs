//! Rules for Mesa: what the e-graph finds in NIR that Mesa has finished optimizing, generalized, proven and ranked.

mod general;
mod mine;
mod tree;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use mine::{Site, mine};

use tree::Rewrite;

use crate::Result;
use crate::index::ShaderId;
use crate::ops::Flags;
use crate::prove::{Meanings, Prover, Verdict, fails_at_once, is_well_typed};
use crate::rules::{self, Rule, Vocabulary, permissions};

/// A proven rule, and what it would save.
#[derive(Clone, Debug)]
pub struct Suggestion {
    /// The rule.
    pub rule: Rule,
    /// Its line in a rule file, less the name.
    pub text: String,
    /// The instructions that it saves in each shader.
    pub saved: BTreeMap<ShaderId, u32>,
}

impl Suggestion {
    /// The instructions that it saves in all.
    pub fn total(&self) -> u32 {
        self.saved.values().sum()
    }
}

fn text(rewrite: &Rewrite, needs: Flags) -> String {
    let mut text = rewrite.sides().join(" => ");
    // A right side of one operation cannot cost more than the root that it replaces.
    if rewrite.right.operations().len() > 1 && rewrite.left.operations().len() > 1 {
        text += " if (unshared)";
    }
    if needs != Flags::NONE {
        text += &format!(" needs {}", permissions(needs).join(" "));
    }
    text
}

/// A rewrite as a rule with some permissions, unless it is beyond the limits of one.
fn parse(rewrite: &Rewrite, needs: Flags) -> Option<Rule> {
    let lines = rules::parse(&format!("suggestion: {}", text(rewrite, needs)), &Vocabulary::ALGEBRA).ok()?;
    lines.into_iter().flat_map(|line| line.1).next()
}

fn is_plausible(rule: &Rule) -> bool {
    is_well_typed(rule) && !fails_at_once(rule, &Meanings::default())
}

/// The places of one rewrite: each shader, the restrictions there, and the instructions saved.
type Places = Vec<(ShaderId, Flags, u32)>;

/// The best rules for the sites of some shaders: at most `most`, best first.
pub fn suggest(sites: Vec<(ShaderId, Site)>, most: usize, prover: &Prover) -> Result<Vec<Suggestion>> {
    let mut found: BTreeMap<Rewrite, Places> = BTreeMap::new();
    for (shader, Site { rewrite, flags }) in sites {
        let saved = rewrite.left.price() - rewrite.right.price();
        found.entry(rewrite).or_default().push((shader, flags, saved));
    }
    let generalize = |(rewrite, places): (Rewrite, Places)| {
        let allowed = Flags::ALL.without(places.iter().fold(Flags::ALL, |flags, place| flags & place.1));
        (
            general::generalize(&rewrite, |general| parse(general, allowed).is_some_and(|rule| is_plausible(&rule))),
            places,
        )
    };
    // Mesa takes the first rule that matches, so one left side gets one right side: that of most places.
    let mut by_left: BTreeMap<String, BTreeMap<String, (Rewrite, Places)>> = BTreeMap::new();
    for (rewrite, places) in found.into_par_iter().map(generalize).collect::<Vec<_>>() {
        let [left, right] = rewrite.sides();
        by_left.entry(left).or_default().entry(right).or_insert((rewrite, Vec::new())).1.extend(places);
    }
    let total = |places: &Places| places.iter().map(|place| place.2).sum::<u32>();
    let best = by_left.into_values().filter_map(|rights| rights.into_values().max_by_key(|entry| total(&entry.1)));
    let mut candidates: Vec<(Rewrite, Places)> = best.collect();
    candidates.sort_by_key(|entry| std::cmp::Reverse(total(&entry.1)));

    let (mut proven, mut rest) = (Vec::new(), &candidates[..]);
    while proven.len() < most && !rest.is_empty() {
        let batch = rest.split_off(..rest.len().min(most - proven.len())).unwrap_or_default();
        let checked: Result<Vec<_>> =
            batch.par_iter().map(|(rewrite, places)| prove(rewrite, places, prover)).collect();
        proven.extend(checked?.into_iter().flatten());
    }
    proven.sort_by_key(|suggestion: &Suggestion| std::cmp::Reverse(suggestion.total()));
    Ok(proven)
}

/// A rewrite with the fewest permissions, if it is proven with those and some of its places grant them.
fn prove(rewrite: &Rewrite, places: &Places, prover: &Prover) -> Result<Option<Suggestion>> {
    let Some(rule) = parse(rewrite, Flags::NONE) else { return Ok(None) };
    let Some((needs, Verdict::Proven)) = prover.permitted(&rule, &Meanings::default())? else { return Ok(None) };
    let mut saved = BTreeMap::new();
    for &(shader, _, count) in places.iter().filter(|place| !place.1.intersects(needs)) {
        *saved.entry(shader).or_default() += count;
    }
    let rule = Rule { forbidden: needs, ..rule };
    Ok((!saved.is_empty()).then(|| Suggestion { rule, text: text(rewrite, needs), saved }))
}
