//! Where two rules meet in one shader's graph.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::wins::Evidence;
use super::{Explainer, Win};
use crate::Map;
use crate::egraph::{Class, Event, EventId, Link, Proofs, Term, Witness};
use crate::ir::Kind;
use crate::rules::{EQUAL_POLYNOMIALS, REFACTOR};

/// The most lines of a win that serves as an example.
const SHORT_WIN: usize = 4;

/// How two rules meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// The second matches what the first has made.
    Enables,
    /// The second rewrites the result of the first back into what that matched.
    Undoes,
    /// Both are in the chain of one win.
    Shares,
    /// The first is in the chain of a win, and the second has another rewrite of the same value.
    Rivals,
}

/// All the meetings of two rules in one way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Meeting {
    /// How they meet.
    pub relation: Relation,
    /// The rules, in the order of the relation.
    pub rules: [&'static str; 2],
    /// How often.
    pub count: u64,
    /// Their share of the wins that they meet in. Each step of a win's chain has an equal share.
    pub saved: f64,
    /// The lines of the shortest example, which is from a win if any is.
    pub example: Vec<String>,
    #[serde(skip)]
    shows_win: bool,
}

impl Meeting {
    /// Adds more meetings of the same rules, and keeps the shorter example.
    pub fn absorb(&mut self, other: Self) {
        let rank = |meeting: &Self| (!meeting.shows_win, meeting.example.iter().map(String::len).sum::<usize>());
        (self.count, self.saved) = (self.count + other.count, self.saved + other.saved);
        if rank(&other) < rank(self) {
            (self.example, self.shows_win) = (other.example, other.shows_win);
        }
    }
}

#[derive(Default)]
struct Meetings(BTreeMap<(Relation, [&'static str; 2]), Meeting>);

impl Meetings {
    fn add(&mut self, relation: Relation, rules: [&'static str; 2], saved: f64, example: Vec<String>) {
        let meeting = Meeting { relation, rules, count: 1, saved, example, shows_win: saved > 0.0 };
        match self.0.get_mut(&(relation, rules)) {
            Some(known) => known.absorb(meeting),
            None => _ = self.0.insert((relation, rules), meeting),
        }
    }
}

impl Explainer<'_> {
    /// The meetings of algebraic rules and of refactoring. A lowering rule counts only as what a win's rule enables.
    pub fn meetings(&self) -> Vec<Meeting> {
        let (mut evidence, events, mut meetings) = (self.evidence(), self.graph.events(), Meetings::default());
        let (enablings, mut wins) = (self.enablings(&mut evidence), self.wins_of(&evidence));
        wins.retain(|(win, _)| win.saved > 0.0);
        let links = wins.iter().enumerate().flat_map(|(at, (_, links))| links.iter().map(move |link| (link.event, at)));
        let won: Map<EventId, usize> = links.collect();
        // The events of each rule in the chain of each win.
        let chain = |links: &[Link]| {
            let mut chain = BTreeMap::<&str, Vec<EventId>>::new();
            for link in links.iter().filter(|link| !self.lowers(&events[link.event])) {
                self.rule(&events[link.event]).inspect(|rule| chain.entry(rule).or_default().push(link.event));
            }
            chain
        };
        let chains: Vec<_> = wins.iter().map(|(_, links)| chain(links)).collect();
        let share = |win: usize, rules: [&str; 2]| {
            let own: usize = rules.iter().filter_map(|rule| chains[win].get(rule)).map(Vec::len).sum();
            wins[win].0.saved * own as f64 / chains[win].values().map(Vec::len).sum::<usize>().max(1) as f64
        };
        let mut by_nir = self.by_nir(&evidence.proofs);
        let mut example = |steps: &[EventId], win: Option<usize>| {
            let whole = win.map(|win| summary(&wins[win].0)).filter(|lines| lines.len() <= SHORT_WIN);
            let is_matched = |&event: &EventId| matches!(events[event].left, Witness::Node(..));
            if steps.iter().all(is_matched) {
                return self.example(&evidence, steps, None);
            }
            // Refactoring has no variables to give letters to, and a step of it is clearest as the whole of its win.
            let steps = steps.iter().filter(|event| whole.is_none() || is_matched(event));
            let steps = steps.map(|&event| self.step(&evidence.proofs, Link { event, backward: false }, &mut by_nir));
            whole.iter().flatten().cloned().chain(steps.map(|step| step.to_string())).collect()
        };

        let mut credited = BTreeSet::new();
        for (first, second) in enablings {
            let Some(rules) = self.pair(&events[first], &events[second]) else { continue };
            let win = won.get(&second).copied().filter(|win| won.get(&first) == Some(win));
            // Every operation enables its own instruction, which is no news.
            let absorbs = || events[second].left.numbers().len() > 1;
            if !self.lowers(&events[first]) && (!self.lowers(&events[second]) || (win.is_some() && absorbs())) {
                let saved = win.filter(|&win| credited.insert((rules, win))).map_or(0.0, |win| share(win, rules));
                meetings.add(Relation::Enables, rules, saved, example(&[first, second], win));
            }
        }
        for (first, rule) in self.graph.returns() {
            if self.rule(&events[first]).is_some() && !self.lowers(&events[first]) && !self.lowering.contains(rule) {
                let example = self.example(&evidence, &[first], Some(rule));
                meetings.add(Relation::Undoes, [events[first].reason.as_str(), rule], 0.0, example);
            }
        }

        let mut rewriters: Map<Class, BTreeMap<&str, EventId>> = Map::default();
        for (index, event) in events.entries().rev().filter(|(_, event)| !self.lowers(event)) {
            rewriters
                .entry(self.graph.find(event.right))
                .or_default()
                .extend(self.rule(event).map(|rule| (rule, index)));
        }
        for (win, chain) in chains.iter().enumerate() {
            let mut pairs = BTreeMap::new();
            for (&rule, own) in chain {
                let later = chain.iter().filter(|other| rule < *other.0);
                pairs.extend(later.map(|(&other, its)| ((Relation::Shares, [rule, other]), vec![own[0], its[0]])));
                // Refactoring might have found what the rule did, so it is a rival of every rule.
                let unmet =
                    (!chain.contains_key(REFACTOR)).then(|| ((Relation::Rivals, [rule, REFACTOR]), vec![own[0]]));
                pairs.extend(unmet);
                for &event in own.iter().rev() {
                    let rivals = rewriters[&self.graph.find(events[event].right)].iter();
                    let rivals = rivals.filter(|rival| !chain.contains_key(rival.0));
                    pairs.extend(rivals.map(|(&rival, &its)| ((Relation::Rivals, [rule, rival]), vec![event, its])));
                }
            }
            for ((relation, rules), steps) in pairs {
                meetings.add(relation, rules, share(win, rules), example(&steps, Some(win)));
            }
        }
        meetings.0.into_values().collect()
    }

    /// The name of what can be left out to do without an event.
    fn rule(&self, event: &Event) -> Option<&'static str> {
        match (&event.left, event.reason.as_str()) {
            (_, REFACTOR | EQUAL_POLYNOMIALS) => Some(REFACTOR),
            (Witness::Node(..), name) if self.lowers(event) || self.rewrites(event) => Some(name),
            _ => None,
        }
    }

    fn pair(&self, first: &Event, second: &Event) -> Option<[&'static str; 2]> {
        Some([self.rule(first)?, self.rule(second)?]).filter(|[a, b]| a != b)
    }

    /// Each event with one that it needed: that made a node which it matched, or else brought such nodes together.
    fn enablings(&self, evidence: &mut Evidence) -> Vec<(EventId, EventId)> {
        let (mut pairs, mut unexplained) = (Vec::new(), Vec::<(EventId, [Term; 2])>::new());
        for (index, event) in self.graph.events().entries() {
            let Witness::Node(root, _) = event.left else { continue };
            let operations =
                event.left.numbers().into_iter().filter(|&number| !self.graph.numbered(number).args.is_empty());
            let makers: BTreeSet<EventId> = operations.filter_map(|number| self.maker(number)).collect();
            let ends = [evidence.proofs.term(root), evidence.proofs.sides(index)[0]];
            unexplained.extend((makers.is_empty() && ends[0] != ends[1]).then_some((index, ends)));
            pairs.extend(makers.into_iter().map(|maker| (maker, index)));
        }
        let chains = evidence.proofs.chains(&unexplained.iter().map(|pair| pair.1).collect::<Vec<_>>());
        pairs.extend(
            unexplained.iter().zip(chains).filter_map(|(&(index, _), chain)| Some((chain.last()?.event, index))),
        );
        pairs
    }

    /// Some steps with letters for their variables, and then perhaps a rule that takes the last one back.
    fn example(&self, evidence: &Evidence, events: &[EventId], back: Option<&str>) -> Vec<String> {
        let (proofs, mut letters) = (&evidence.proofs, Vec::<Term>::new());
        let mut steps = Vec::new();
        for &event in events {
            // A later step spells out what an earlier one has built of its letters.
            let known = letters.len();
            let mut name = |term, is_variable: bool| {
                let is_built = || is_made_of(proofs, term, &letters[..known], 2);
                letters.extend((is_variable && !letters.contains(&term) && !is_built()).then_some(term));
                let at = letters.iter().position(|&known| known == term)?;
                Some(if at < 26 { char::from(b'a' + at as u8).into() } else { format!("v{at}") })
            };
            steps.push(self.step(proofs, Link { event, backward: false }, &mut name));
        }
        let forth = steps.iter().map(|step| format!("{}: {} => {}", step.rule, step.left, step.right));
        forth
            .chain(back.zip(steps.last()).map(|(rule, step)| format!("{rule}: {} => {}", step.right, step.left)))
            .collect()
    }
}

fn is_made_of(proofs: &Proofs, term: Term, parts: &[Term], depth: u8) -> bool {
    let node = proofs.node(term);
    let is_part = |&arg: &Term| {
        parts.contains(&arg)
            || matches!(proofs.node(arg).kind, Kind::Const(_))
            || is_made_of(proofs, arg, parts, depth - 1)
    };
    depth > 0 && node.op().is_some() && node.args.iter().all(is_part)
}

fn summary(win: &Win) -> Vec<String> {
    let parts = [("before", &win.before), ("after", &win.after), ("given", &win.given)];
    parts.iter().flat_map(|(label, lines)| lines.iter().map(move |line| format!("{label:7}{line}"))).collect()
}
