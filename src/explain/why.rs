//! What became of one rule in a shader: where it was used, why it was not chosen, and why it did not fire.

use std::collections::BTreeMap;

use serde::Serialize;
use symbolic_expressions::Sexp;

use super::spare::Spare;
use super::way::Way;
use super::wins::Evidence;
use super::{Explainer, NOTHING};
use crate::compile::Effort;
use crate::egraph::{Class, EventId, Link, Node, Number};
use crate::extract::Choice;
use crate::rules::{Context, Diagnosis, Obstacle, Rule, Source};
use crate::{Map, Result, Set};

/// What became of a rule at one value. The nearer to being used, the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It fired, and the program uses what it made.
    Used,
    /// It fired, and extraction took something else.
    NotChosen,
    /// It matches, and the graph had that equality already.
    Known,
    /// It matches, but the rounds or the nodes of the budget ran out first.
    Budget,
    /// It matches, but its right side has no meaning there.
    Meaningless,
    /// A float permission that it needs is refused.
    Permission,
    /// One of its conditions fails.
    Condition,
    /// The operation at its root is there, and the rest of its pattern is not.
    Pattern,
}

/// One value at which a rule fired, or might have.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// What became of the rule there.
    pub outcome: Outcome,
    /// The name of the value.
    pub value: String,
    /// Its line, if the NIR has it.
    pub line: Option<u32>,
    /// The rewrite, or the operation that it was tried on.
    pub expression: String,
    /// Why, in words.
    pub reason: String,
    /// If it was not chosen: what taking it would add to the cost, with the rest of the program left as it is.
    pub extra_cost: Option<f64>,
}

/// What became of a rule in a shader.
#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// The rule as it is written.
    pub rule: String,
    /// Its file and line.
    pub source: String,
    /// What holds for the whole shader.
    pub notes: Vec<String>,
    /// Every value that has the operation at the rule's root, by outcome.
    pub places: Vec<Place>,
}

impl Explainer<'_> {
    /// What became of a rule, in the whole shader or at one value or line.
    pub fn why(&self, rule: &str, at: Option<&str>) -> Result<Answer> {
        let (rules, options) = (self.compiler.rules(), self.compiler.options());
        let (source, focus) = (rules.source(rule)?, at.map(|at| self.names.find(self.graph, at)).transpose()?);
        let wanted = |class: &Class| focus.as_ref().is_none_or(|focus| focus.contains(class));
        let (mut places, mut notes) = (Vec::new(), Vec::new());
        if rules.select(&options.without)?.contains(source.name) {
            notes.push("It is left out by --without.".into());
        } else if self.trace.effort == Effort::None && !source.lowers {
            notes.push("No algebraic rule runs at --effort none.".into());
        } else {
            let fired = self.fired(source, &wanted, &mut places);
            self.missed(source, &|class| wanted(class) && !fired.contains(class), &mut places);
            notes.extend(places.is_empty().then(|| "The operation at its root is not there.".into()));
        }
        // A value where the rule matched in several ways has the one that came nearest.
        let (cost, mut seen) = (|place: &Place| place.extra_cost.unwrap_or(f64::INFINITY), Set::default());
        places.sort_by(|a, b| a.outcome.cmp(&b.outcome).then(cost(a).total_cmp(&cost(b))));
        places.retain(|place| seen.insert(place.value.clone()));
        places.sort_by_key(|place| (place.outcome, place.line.is_none()));
        let location = format!("{}:{}", source.path.display(), source.line);
        Ok(Answer { rule: source.text.clone(), source: location, notes, places })
    }

    fn place(&self, class: Class, outcome: Outcome, expression: String, reason: String) -> Place {
        Place {
            outcome,
            value: self.names.class(class),
            line: self.names.line(class),
            expression,
            reason,
            extra_cost: None,
        }
    }

    /// Adds a place for each use of the rule, and returns their classes.
    fn fired(&self, source: &Source, wanted: &dyn Fn(&Class) -> bool, places: &mut Vec<Place>) -> Set<Class> {
        let (graph, kept, evidence) = (self.graph, &self.trace.after, self.evidence());
        let events = graph.events().entries().filter(|(_, event)| event.reason.as_str() == source.name);
        let events: Vec<_> = events.filter(|(_, event)| wanted(&graph.find(event.right))).collect();

        // The choices of needed items that come of each event.
        let mut makers: Map<Number, Vec<EventId>> = Map::default();
        for &(index, event) in &events {
            let top = event
                .top()
                .into_iter()
                .map(|top| Node { args: top.args.iter().map(|&arg| graph.find(arg)).collect(), ..*top });
            let nodes = event.made.clone().map(|number| graph.numbered(number.into())).chain(top);
            nodes
                .filter_map(|node| graph.number(&node))
                .for_each(|number| makers.entry(number).or_default().push(index));
        }
        let mut offspring: Map<EventId, Vec<Choice>> = Map::default();
        let problem = &kept.choices.problem;
        for choice in problem.choices().filter(|&choice| kept.solution.choices[problem.item(choice)].is_some()) {
            let mut todo: Vec<Number> =
                Way::of(kept, choice).nodes().iter().filter_map(|pair| graph.number(pair.1)).collect();
            while let Some(number) = todo.pop() {
                let first = graph.number(&graph.numbered(number)).unwrap_or(number);
                makers
                    .get(&first)
                    .into_iter()
                    .flatten()
                    .for_each(|&event| offspring.entry(event).or_default().push(choice));
                let maker = self.maker(number).map(|index| &graph.events()[index]);
                todo.extend(
                    maker.filter(|event| self.lowers(event)).into_iter().flat_map(|event| event.left.numbers()),
                );
            }
        }

        let (used, spare) = (self.used(&evidence), Spare::new(problem, &kept.solution));
        let mut name = self.by_nir(&evidence.proofs);
        for &(index, event) in &events {
            let (class, choices) = (graph.find(event.right), offspring.remove(&index).unwrap_or_default());
            let step = self.step(&evidence.proofs, Link { event: index, backward: false }, &mut name);
            let expression = format!("{} => {}", step.left, step.right);
            let is_taken = |&choice: &Choice| kept.choice(problem.item(choice)) == choice;
            if used.contains(&index) || (source.lowers && choices.iter().any(is_taken)) {
                places.push(self.place(class, Outcome::Used, expression, String::new()));
                continue;
            }
            let cheapest = spare.cheapest(choices);
            let reason = match cheapest {
                Some((extra, choice)) => {
                    let now = kept.choice(problem.item(choice));
                    let [new, old] = [choice, now].map(|choice| self.instruction(&kept.choices.steps[choice]));
                    let old = if new == old { "another".into() } else { old };
                    match extra {
                        _ if choice == now => "the program has this form, and came by it through other rules".into(),
                        NOTHING.. => format!("{new} in place of {old} would cost {extra:.2} more"),
                        _ if extra >= -NOTHING => format!("{new} in place of {old} would cost the same"),
                        _ => format!(
                            "{new} in place of {old} would save {:.2}: the search missed that, or the finished code was worse",
                            -extra
                        ),
                    }
                }
                None if !evidence.chosen.contains_key(&class) => "the program does without this value".into(),
                None if event.top().is_none() => "the two were equal, and that saved nothing".into(),
                None => "no instruction that the program can use comes of its right side".into(),
            };
            let place = self.place(class, Outcome::NotChosen, expression, reason);
            places.push(Place { extra_cost: cheapest.map(|pair| pair.0), ..place });
        }
        events.iter().map(|(_, event)| graph.find(event.right)).collect()
    }

    fn used(&self, evidence: &Evidence) -> Set<EventId> {
        evidence.roots.iter().flatten().flat_map(|proven| &proven.chain).map(|link| link.event).collect()
    }

    /// Adds the nearest miss of the rule in each class that has the operation at its root.
    fn missed(&self, source: &Source, wanted: &dyn Fn(&Class) -> bool, places: &mut Vec<Place>) {
        let (graph, rules) = (self.graph, self.compiler.rules());
        let readers = graph.readers(&self.trace.program);
        let context = Context { has: &|name| self.trace.switches.contains(name), readers: &readers };
        let set = if source.lowers { &rules.lowering } else { &rules.algebraic };
        let directions = set.rules().iter().filter(|rule: &&Rule| rule.name.as_str() == source.name);
        let mut nearest: BTreeMap<Class, (Obstacle, usize, &Node)> = BTreeMap::new();
        for (direction, rule) in directions.enumerate() {
            let mut diagnosis = Diagnosis::new(graph, &context, rule);
            for class in graph.classes().iter().copied().filter(wanted) {
                let misses =
                    graph.nodes(class).iter().filter_map(|node| Some((diagnosis.at(class, node)?, direction, node)));
                nearest.extend(misses.chain(nearest.get(&class).cloned()).min().map(|miss| (class, miss)));
            }
        }
        let mut nearest: Vec<_> = nearest.into_iter().collect();
        nearest.sort_by(|a, b| a.1.0.cmp(&b.1.0));
        for (class, (obstacle, direction, node)) in nearest {
            let (outcome, reason) = describe(&obstacle, source, direction);
            places.push(self.place(class, outcome, self.shallow(node), reason));
        }
    }
}

/// An obstacle in the words of the rule's own text.
fn describe(obstacle: &Obstacle, source: &Source, direction: usize) -> (Outcome, String) {
    let body = source.text.split_once(':').map_or("", |halves| halves.1).replace('\t', " ");
    let parsed = symbolic_expressions::parser::parse_str(&format!("({body})"));
    let items = parsed.as_ref().ok().and_then(|sexp| sexp.list().ok()).map_or(&[][..], Vec::as_slice);
    let quote = |sexp: Option<&Sexp>| sexp.map_or(String::new(), Sexp::to_string);
    match obstacle {
        Obstacle::Known => (Outcome::Known, "the graph has its right side by other rules".into()),
        Obstacle::Budget => (Outcome::Budget, "it matches, but only after its rounds or its nodes were spent".into()),
        Obstacle::Meaningless => {
            let reason = "its right side has widths that disagree, or folds to an infinity, a NaN or a denormal";
            (Outcome::Meaningless, reason.into())
        }
        Obstacle::Restricted(flags) => (Outcome::Permission, format!("the operations are restricted by `{flags}`")),
        Obstacle::Condition(index) => {
            let condition = items.iter().skip(3).filter(|item| item.is_list()).nth(*index);
            (Outcome::Condition, format!("`{}` does not hold", quote(condition)))
        }
        Obstacle::Width => (Outcome::Pattern, "a width is not the one in the pattern".into()),
        Obstacle::Part(_, path) => {
            let side = items.get(2 * direction);
            let part = path.iter().fold(side, |part, at| part?.list().ok()?.get(at + 1));
            (Outcome::Pattern, format!("all matches but `{}`", quote(part)))
        }
        Obstacle::Shape => (Outcome::Pattern, "more than one part of the pattern does not match".into()),
    }
}
