//! A solution that can be changed and changed back, with its cost kept by reference counts.
//!
//! An item is *live* while something refers to it. The choices of the live items are always complete and acyclic.

use super::estimate::Estimates;
use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// How deep a chain of new items one change may bring to life.
const DEEPEST: usize = 12;

enum Undo {
    Referred(Item),
    Released(Item),
    Chose(Item, Choice),
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    log: usize,
    pub cost: f64,
}

/// A solution under change.
pub(super) struct Selection<'a> {
    problem: &'a Problem,
    pub cost: f64,
    /// How many choices and inputs have been looked at, as a measure of time.
    pub work: u64,
    pub random: fastrand::Rng,
    /// The most that is added at random to the estimate of a choice.
    pub noise: f64,
    choices: Table<Item, Choice>,
    references: Table<Item, u32>,
    /// What each item would cost on top of what was live at the last refresh.
    estimates: Table<Item, f64>,
    log: Vec<Undo>,
    /// The item being changed, and the new items between it and the one being brought to life.
    path: Vec<Item>,
    /// The number of the last change in which an item was found not to depend on the changed one.
    clear: Table<Item, u32>,
    change: u32,
    stack: Vec<Item>,
    visited: Vec<Item>,
}

impl<'a> Selection<'a> {
    /// A selection that starts as a solution. Its estimates must be refreshed before any change.
    pub fn new(problem: &'a Problem, start: &Solution, seed: u64) -> Self {
        let mut references = Table::filled(problem.item_count(), 0);
        let inputs = start.choices.iter().flatten().flat_map(|&choice| problem.inputs(choice));
        inputs.chain(problem.roots()).for_each(|&item| references[item] += 1);
        Self {
            problem,
            cost: start.cost,
            work: 0,
            random: fastrand::Rng::with_seed(seed),
            noise: 0.0,
            choices: start.choices.iter().map(|choice| choice.unwrap_or_default()).collect(),
            references,
            estimates: Table::default(),
            log: Vec::new(),
            path: Vec::new(),
            clear: Table::filled(problem.item_count(), 0),
            change: 0,
            stack: Vec::new(),
            visited: Vec::new(),
        }
    }

    /// The solution as it now stands.
    pub fn solution(&self) -> Solution {
        Solution::of(self.problem, |item| Some(self.choices[item])).expect("live choices are complete and acyclic")
    }

    /// Works out again what each item would cost on top of the live ones.
    pub fn refresh_estimates(&mut self) {
        self.estimates = Estimates::new(self.problem, |item| if self.is_live(item) { 0.0 } else { 1.0 }).cost;
    }

    /// Whether anything refers to an item.
    #[inline]
    pub fn is_live(&self, item: Item) -> bool {
        self.references[item] > 0
    }

    /// The choice of a live item.
    #[inline]
    pub fn choice(&self, item: Item) -> Choice {
        self.choices[item]
    }

    /// The present state.
    pub fn mark(&self) -> Mark {
        Mark { log: self.log.len(), cost: self.cost }
    }

    /// Keeps all changes, after which no earlier mark can be gone back to.
    pub fn commit(&mut self) {
        self.log.clear();
    }

    /// Goes back to a mark.
    pub fn undo(&mut self, mark: Mark) {
        for entry in self.log.drain(mark.log..).rev() {
            match entry {
                Undo::Referred(item) => self.references[item] -= 1,
                Undo::Released(item) => self.references[item] += 1,
                Undo::Chose(item, before) => self.choices[item] = before,
            }
        }
        self.cost = mark.cost;
    }

    /// What a choice is thought to add to the cost.
    #[inline]
    pub fn estimate(&self, choice: Choice) -> f64 {
        let inputs = self.problem.inputs(choice).iter().filter(|&&input| !self.is_live(input));
        inputs.fold(self.problem.cost(choice), |sum, &input| sum + self.estimates[input])
    }

    /// Gives a live item another choice, bringing its inputs to life, and none of them from `avoid`. If that fails,
    /// nothing changes.
    pub fn switch(&mut self, item: Item, choice: Choice, avoid: Option<Item>) -> bool {
        let (mark, before) = (self.mark(), self.choices[item]);
        self.begin(item, avoid);
        let done = self.admits(choice) && self.take(item, choice);
        if done {
            self.cost -= self.problem.cost(before);
            self.problem.inputs(before).iter().for_each(|&input| self.release(input));
        } else {
            self.undo(mark);
        }
        done
    }

    /// Refers to an item from outside, so that it lives until it is released.
    pub fn hold(&mut self, item: Item) -> bool {
        let mark = self.mark();
        self.begin(item, None);
        self.path.clear();
        let done = self.refer(item);
        if !done {
            self.undo(mark);
        }
        done
    }

    /// Drops a reference to an item, and the choices of all that dies by that.
    pub fn release(&mut self, item: Item) {
        self.stack.push(item);
        while let Some(item) = self.stack.pop() {
            self.references[item] -= 1;
            self.log.push(Undo::Released(item));
            self.work += 1;
            if !self.is_live(item) {
                self.cost -= self.problem.cost(self.choices[item]);
                self.stack.extend(self.problem.inputs(self.choices[item]));
            }
        }
    }

    fn begin(&mut self, item: Item, avoid: Option<Item>) {
        self.change += 1;
        self.path.clear();
        self.path.push(item);
        self.path.extend(avoid);
    }

    fn take(&mut self, item: Item, choice: Choice) -> bool {
        self.log.push(Undo::Chose(item, std::mem::replace(&mut self.choices[item], choice)));
        self.cost += self.problem.cost(choice);
        self.problem.inputs(choice).iter().all(|&input| self.refer(input))
    }

    fn refer(&mut self, item: Item) -> bool {
        if !self.is_live(item) {
            self.path.push(item);
            let choice = if self.path.len() > DEEPEST { None } else { self.likeliest(item) };
            if !choice.is_some_and(|choice| self.take(item, choice)) {
                return false;
            }
            self.path.pop();
        }
        self.references[item] += 1;
        self.log.push(Undo::Referred(item));
        true
    }

    fn likeliest(&mut self, item: Item) -> Option<Choice> {
        let (mut best, mut least) = (None, f64::INFINITY);
        for &choice in self.problem.options(item) {
            if self.problem.cost(choice) >= least {
                break;
            }
            self.work += 1;
            let estimate = self.estimate(choice) + self.noise * self.random.f64();
            if estimate < least && self.admits(choice) {
                (best, least) = (Some(choice), estimate);
            }
        }
        best
    }

    /// Whether a choice closes no cycle through the items that are being changed.
    fn admits(&mut self, choice: Choice) -> bool {
        let inputs = self.problem.inputs(choice);
        !inputs.iter().any(|&input| self.path.contains(&input) || self.is_live(input) && self.depends(input))
    }

    /// Whether a live item depends on the first of the path.
    fn depends(&mut self, from: Item) -> bool {
        let target = self.path[0];
        let component = self.problem.component(target);
        if self.problem.component(from) != component || !self.is_live(target) {
            return false;
        }
        self.visited.clear();
        self.stack.push(from);
        while let Some(item) = self.stack.pop() {
            if item == target {
                self.stack.clear();
                self.visited.iter().for_each(|&item| self.clear[item] = 0);
                return true;
            }
            if self.problem.component(item) == component && self.clear[item] != self.change {
                self.clear[item] = self.change;
                self.visited.push(item);
                self.stack.extend(self.problem.inputs(self.choices[item]));
                self.work += 1;
            }
        }
        false
    }
}
