//! Rewrites a problem into smaller independent ones, whose optima and a fixed cost add up to its own.
//!
//! Each round deduces what it can, and then rewrites the items from the bottom up:
//!
//! - A forced item's least cost is paid at once, and it is free to read from wherever no cycle can come of that.
//! - An item that only one other reads passes its least cost up to it, and is merged into it if that adds few choices.
//! - An item that comes down to one free choice is replaced by that choice's inputs.

use std::ops::Range;

use smallvec::SmallVec;

use super::carve::{Carved, Carver};
use super::deduce::Deductions;
use super::estimate::Estimates;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};
use crate::index::{Index, Table, index};

/// The work of one round, for each choice.
const ROUND_WORK: usize = 40;
/// Rounds stop when one leaves more than this much of the problem.
const STALLED: f64 = 0.95;
/// The most choices that merging may make of one.
const MOST_MERGED: usize = 16;
/// The most inputs that may stand in for an item with one free choice.
const MOST_ALIASED: usize = 2;
/// The most work that a round may spend on probing, for each choice.
const PROBING_WORK: usize = 60;

index!(
    /// Some choices of the original problem: the one with this number or, past their count, a pair of recipes.
    Recipe(u32), "recipe"
);

/// One of the independent problems.
pub(super) type Part = Carved<Recipe>;

/// What presolving has decided.
pub(super) struct Presolved<'a> {
    original: &'a Problem,
    /// The cost that no part accounts for.
    pub paid: f64,
    pairs: Vec<[Recipe; 2]>,
    /// The choices of the items that were replaced, for use if something needs them.
    decided: Vec<Recipe>,
}

/// A choice that is being rewritten.
#[derive(Clone)]
struct Way {
    cost: f64,
    inputs: SmallVec<[Item; 4]>,
    recipe: Recipe,
    in_start: bool,
}

/// What has become of an item in this round.
#[derive(Clone, Default)]
struct Rewritten {
    done: bool,
    ways: Range<usize>,
    /// The cost that its readers have taken over.
    lifted: f64,
    merge: Merge,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Merge {
    #[default]
    Never,
    /// Each choice of its one reader becomes a choice for each of its own.
    Multiply,
    /// Its one way is decided and free.
    Replace,
}

impl<'a> Presolved<'a> {
    /// Presolves a problem under some assumptions, or finds that they leave no solution. If `start` agrees with them,
    /// each part has a start, and together they cost no more.
    pub fn new(
        original: &'a Problem,
        assumed: Deductions,
        start: Option<&Solution>,
        work: &mut Work,
    ) -> Option<(Self, Vec<Part>)> {
        let mut this = Self { original, paid: 0.0, pairs: Vec::new(), decided: Vec::new() };
        let mut whole = this.rewrite(original, |choice| Recipe(choice.0), assumed, start, work)?;
        while !work.is_spent() && whole.problem.size() > 0 {
            let (problem, start) = (&whole.problem, whole.start.as_ref());
            let (mut known, trees) = (Deductions::new(problem), Estimates::new(problem, |_| 1.0));
            known.ban_dominated(problem, &trees, start);
            let fraction = (PROBING_WORK * problem.size()) as f64 / work.left() as f64;
            work.share(fraction.min(0.5), |work| known.probe(problem, &trees, work));
            let next = this.rewrite(problem, |choice| whole.origins[choice], known, start, work)?;
            let stalled = next.problem.size() as f64 > STALLED * problem.size() as f64;
            whole = next;
            if stalled {
                break;
            }
        }
        Some((this, split(whole, work)))
    }

    /// The solution of the original problem that a solution of each part stands for.
    pub fn restore<'p>(&self, solved: impl IntoIterator<Item = (&'p Part, &'p Solution)>) -> Solution {
        let mut todo = self.decided.clone();
        for (part, solution) in solved {
            todo.extend(solution.choices.iter().flatten().map(|&choice| part.origins[choice]));
        }
        let mut choices = Table::<Item, _>::filled(self.original.item_count(), None);
        while let Some(recipe) = todo.pop() {
            match recipe.number().checked_sub(self.original.choice_count()) {
                Some(pair) => todo.extend(self.pairs[pair]),
                None => choices[self.original.item(Choice(recipe.0))] = Some(Choice(recipe.0)),
            }
        }
        Solution::of(self.original, |item| choices[item]).expect("presolving keeps solutions complete and acyclic")
    }

    fn rewrite(
        &mut self,
        problem: &Problem,
        recipe: impl Fn(Choice) -> Recipe,
        mut known: Deductions,
        start: Option<&Solution>,
        work: &mut Work,
    ) -> Option<Part> {
        work.spend(ROUND_WORK * problem.size());
        known.force_common_inputs(problem);
        let mut items = Table::<Item, _>::filled(problem.item_count(), Rewritten::default());
        let (mut ways, mut roots) = (Vec::<Way>::new(), Vec::new());
        let mut widths = Table::<Choice, usize>::filled(problem.choice_count(), 1);
        // A component lists an item after the one through which it was found, so backwards it precedes a sole reader.
        let components = problem.order().chunk_by(|&a, &b| problem.component(a) == problem.component(b));
        for &item in components.flat_map(|members| members.iter().rev()) {
            let first = ways.len();
            for choice in known.options(problem, item) {
                let in_start = start.is_some_and(|start| start.choices[item] == Some(choice));
                let from = ways.len();
                ways.push(Way {
                    cost: problem.cost(choice),
                    inputs: SmallVec::new(),
                    recipe: recipe(choice),
                    in_start,
                });
                for &input in problem.inputs(choice) {
                    if !known.forced[input] || problem.component(input) == problem.component(item) {
                        self.read(&mut ways, from, input, &items[input]);
                    }
                }
            }
            let least = prune(&mut ways, first, item);
            let readers = || problem.readers(item).iter().copied().filter(|&reader| !known.banned[reader]);
            let above = readers().next().map(|reader| problem.item(reader)).filter(|&above| !items[above].done);
            let private = !known.forced[item] && readers().all(|reader| Some(problem.item(reader)) == above);
            let mut new = Rewritten { done: true, ..Default::default() };
            if known.forced[item] || private {
                ways[first..].iter_mut().for_each(|way| way.cost -= least);
                *(if private { &mut new.lifted } else { &mut self.paid }) += least;
            }
            let count = ways.len() - first;
            let fits = |reader| widths[reader] == 1 || widths[reader] * count <= MOST_MERGED;
            if count == 1 && ways[first].cost == 0.0 && ways[first].inputs.len() <= MOST_ALIASED {
                self.decided.push(ways[first].recipe);
                new.merge = Merge::Replace;
            } else if private && readers().count() * count <= readers().count() + count && readers().all(fits) {
                readers().for_each(|reader| widths[reader] *= count);
                new.merge = Merge::Multiply;
            }
            if known.forced[item] && !(new.merge == Merge::Replace && ways[first].inputs.is_empty()) {
                roots.push(item);
            }
            items[item] = Rewritten { ways: first..ways.len(), ..new };
        }
        let whole = Carver::new(problem).carve(roots, |carver, item| {
            ways[items[item].ways.clone()]
                .iter()
                .for_each(|way| carver.add(way.cost, &way.inputs, way.recipe, way.in_start));
        });
        whole.problem.is_solvable().then_some(whole)
    }

    /// Makes the ways at and after `from` read an input.
    fn read(&mut self, ways: &mut Vec<Way>, from: usize, input: Item, below: &Rewritten) {
        let (earlier, own) = ways.split_at_mut(from);
        own.iter_mut().for_each(|way| way.cost += below.lifted);
        let theirs = &earlier[below.ways.clone()];
        match below.merge {
            Merge::Replace => own.iter_mut().for_each(|way| way.read(&theirs[0].inputs)),
            Merge::Multiply => {
                let mut merged = SmallVec::<[Way; 4]>::new();
                for (way, their) in own.iter().flat_map(|way| theirs.iter().map(move |their| (way, their))) {
                    let recipe = Recipe::new(self.original.choice_count() + self.pairs.len());
                    self.pairs.push([way.recipe, their.recipe]);
                    let in_start = way.in_start && their.in_start;
                    let mut way = Way { cost: way.cost + their.cost, inputs: way.inputs.clone(), recipe, in_start };
                    way.read(&their.inputs);
                    merged.push(way);
                }
                ways.truncate(from);
                ways.extend(merged);
            }
            Merge::Never => own.iter_mut().for_each(|way| way.read(&[input])),
        }
    }
}

impl Way {
    fn read(&mut self, inputs: &[Item]) {
        for input in inputs {
            if !self.inputs.contains(input) {
                self.inputs.push(*input);
            }
        }
    }
}

/// Drops those of an item's ways, from `first` on, that read it or cost no less than one that reads nothing. Gives the
/// least cost.
fn prune(ways: &mut Vec<Way>, first: usize, item: Item) -> f64 {
    let leaves = ways[first..].iter().filter(|way| way.inputs.is_empty());
    let leaf = leaves.min_by(|a, b| a.cost.total_cmp(&b.cost)).cloned();
    let limit = leaf.as_ref().map_or(f64::INFINITY, |leaf| leaf.cost);
    let dropped = ways.extract_if(first.., |way| way.cost >= limit || way.inputs.contains(&item));
    let in_start = dropped.fold(false, |any, way| any | way.in_start);
    ways.extend(leaf.map(|leaf| Way { in_start, ..leaf }));
    ways[first..].iter().map(|way| way.cost).reduce(f64::min).unwrap_or(0.0)
}

/// The connected parts of a problem, smallest first.
fn split(whole: Part, work: &mut Work) -> Vec<Part> {
    let problem = &whole.problem;
    let mut group = Table::<Item, _>::filled(problem.item_count(), None);
    let mut groups: Vec<Vec<Item>> = Vec::new();
    for &root in problem.roots() {
        if group[root].is_none() {
            let mut todo = vec![root];
            while let Some(item) = todo.pop() {
                if group[item].is_none() {
                    group[item] = Some(groups.len());
                    let inputs = problem.options(item).iter().flat_map(|&choice| problem.inputs(choice)).copied();
                    let readers = problem.readers(item).iter().map(|&reader| problem.item(reader));
                    todo.extend(inputs.chain(readers).filter(|&next| group[next].is_none()));
                }
            }
            groups.push(Vec::new());
        }
        groups[group[root].expect("it has just been grouped")].push(root);
    }
    if groups.len() == 1 {
        return vec![whole];
    }
    work.spend(ROUND_WORK / 2 * problem.size());
    let mut carver = Carver::new(problem);
    let offer = |carver: &mut Carver<Recipe>, item| {
        for &choice in problem.options(item) {
            let in_start = whole.start.as_ref().is_some_and(|start| start.choices[item] == Some(choice));
            carver.add(problem.cost(choice), problem.inputs(choice), whole.origins[choice], in_start);
        }
    };
    let mut parts: Vec<Part> = groups.into_iter().map(|roots| carver.carve(roots, offer)).collect();
    parts.sort_by_key(|part| part.problem.size());
    parts
}
