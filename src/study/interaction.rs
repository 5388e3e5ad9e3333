//! Pairs of rules that enable or undo one another, and pairs that are worth more or less together than apart.
//!
//! The first two kinds are read from the journal of each shader's graph. The last needs four compilations for each
//! pair, shader and seed, so only the pairs that meet in the largest wins are measured, on their smallest shaders.

use std::collections::BTreeMap;

use serde::Serialize;

use super::estimate::Estimate;
use crate::Result;
use crate::compile::Bench;
use crate::explain::{Meeting, Relation};
use crate::index::ShaderId;
use crate::rules::Names;

/// A smaller share of wins nominates no pair: it is mostly the drift of the search.
const LEAST_WIN: f64 = 0.3;

type Rules = [&'static str; 2];

/// Where two rules meet in one way, over all shaders.
#[derive(Clone, Debug, Serialize)]
pub struct Pair {
    /// The meetings.
    #[serde(flatten)]
    pub meeting: Meeting,
    /// In how many shaders they are.
    pub shaders: usize,
}

/// A pair to measure.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The rules.
    pub rules: Rules,
    /// The shaders to measure it on, each with the example that it has of the pair, if any.
    pub shaders: Vec<(ShaderId, Vec<String>)>,
}

/// The meetings of rules in the shaders of one target.
#[derive(Default)]
pub struct Survey {
    pairs: BTreeMap<(Relation, Rules), Pair>,
    /// Each shader, with its size and its meetings.
    shaders: Vec<(ShaderId, usize, Vec<Meeting>)>,
}

fn sorted(mut rules: Rules) -> Rules {
    rules.sort_unstable();
    rules
}

impl Survey {
    /// Adds a shader, with any measure of its size.
    pub fn add(&mut self, shader: ShaderId, size: usize, meetings: Vec<Meeting>) {
        for meeting in meetings.iter().cloned() {
            match self.pairs.get_mut(&(meeting.relation, meeting.rules)) {
                Some(pair) => {
                    pair.shaders += 1;
                    pair.meeting.absorb(meeting);
                }
                None => _ = self.pairs.insert((meeting.relation, meeting.rules), Pair { meeting, shaders: 1 }),
            }
        }
        self.shaders.push((shader, size, meetings));
    }

    /// The pairs that meet in one way: first by what their wins save, then by how often they meet.
    pub fn pairs(&self, relation: Relation) -> Vec<&Pair> {
        let mut pairs: Vec<&Pair> = self.pairs.values().filter(|pair| pair.meeting.relation == relation).collect();
        pairs.sort_by(|a, b| b.meeting.saved.total_cmp(&a.meeting.saved).then(b.meeting.count.cmp(&a.meeting.count)));
        pairs
    }

    /// At most `count` pairs, taken in turn from the best of those that enable, share a win and are rivals.
    pub fn nominees(&self, count: usize) -> Vec<Rules> {
        let lists = [Relation::Enables, Relation::Shares, Relation::Rivals].map(|relation| self.pairs(relation));
        let turns = (0..self.pairs.len()).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank)));
        let mut nominees = Vec::new();
        for rules in turns.filter(|pair| pair.meeting.saved >= LEAST_WIN).map(|pair| sorted(pair.meeting.rules)) {
            nominees.extend((nominees.len() < count && !nominees.contains(&rules)).then_some(rules));
        }
        nominees
    }

    /// A pair with the `most` smallest shaders in whose wins it meets. With no such limit, it is every shader.
    pub fn candidate(&self, rules: Rules, most: Option<usize>) -> Candidate {
        let mut shaders = Vec::new();
        for (shader, size, meetings) in &self.shaders {
            let met = meetings.iter().filter(|meeting| sorted(meeting.rules) == sorted(rules));
            let best = met.min_by_key(|meeting| (meeting.saved < LEAST_WIN, meeting.relation));
            if most.is_none() || best.is_some_and(|meeting| meeting.saved >= LEAST_WIN) {
                shaders.push((size, *shader, best.map_or(Vec::new(), |meeting| meeting.example.clone())));
            }
        }
        shaders.sort();
        let shaders =
            shaders.into_iter().take(most.unwrap_or(usize::MAX)).map(|(_, shader, example)| (shader, example));
        Candidate { rules, shaders: shaders.collect() }
    }
}

/// What two rules save in extraction, each against having neither.
#[derive(Clone, Debug, Serialize)]
pub struct Worth {
    /// The rules.
    pub rules: Rules,
    /// On how many shaders they were measured.
    pub shaders: usize,
    /// What each saves without the other.
    pub alone: [Estimate; 2],
    /// What both save.
    pub together: Estimate,
    /// That, less what each saves alone. It is positive if they need each other, and negative if they overlap.
    pub surplus: Estimate,
    /// The shader and the lines of the shortest example whose own surplus is real and of the same sign.
    pub example: Option<(String, Vec<String>)>,
    #[serde(skip)]
    examples: Vec<(f64, String, Vec<String>)>,
}

impl Worth {
    /// A pair that has been measured on nothing yet.
    pub fn new(rules: Rules) -> Self {
        let (alone, together, surplus) = Default::default();
        Self { rules, shaders: 0, alone, together, surplus, example: None, examples: Vec::new() }
    }

    /// Measures a pair on a shader, unless one of the rules does nothing there, or the shader cannot do without them.
    pub fn of(bench: &mut Bench, rules: Rules, seeds: u64, name: &str, example: &[String]) -> Result<Option<Self>> {
        let sets: [Names; 4] = [[].into(), [rules[1]].into(), [rules[0]].into(), rules.into()];
        let mut samples = Vec::new();
        for seed in 0..seeds {
            bench.cost(&sets[0], seed)?;
            let costs = sets.iter().map(|without| Some(bench.cost(without, seed).ok()?.0));
            match costs.collect::<Option<Vec<f64>>>().as_deref() {
                Some(&[both, first, second, neither]) if bench.depends_on(&sets[1]) && bench.depends_on(&sets[2]) => {
                    samples.push([neither - first, neither - second, neither - both, first + second - both - neither]);
                }
                _ => return Ok(None),
            }
        }
        let [first, second, together, surplus] =
            [0, 1, 2, 3].map(|at| Estimate::of(&samples.iter().map(|sample| sample[at]).collect::<Vec<_>>()));
        let examples = surplus.is_real().then(|| (surplus.mean, name.into(), example.to_vec())).into_iter().collect();
        Ok(Some(Self { rules, shaders: 1, alone: [first, second], together, surplus, example: None, examples }))
    }

    /// Adds the same pair on more shaders.
    pub fn absorb(&mut self, other: Self) {
        self.shaders += other.shaders;
        self.alone.iter_mut().zip(other.alone).for_each(|(sum, more)| *sum += more);
        self.together += other.together;
        self.surplus += other.surplus;
        self.examples.extend(other.examples);
        let alike = self.examples.iter().filter(|example| example.0 * self.surplus.mean > 0.0);
        let shortest =
            alike.min_by_key(|example| (example.2.is_empty(), example.2.iter().map(String::len).sum::<usize>()));
        self.example = shortest.map(|example| (example.1.clone(), example.2.clone()));
    }
}
