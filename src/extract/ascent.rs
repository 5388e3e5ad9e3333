//! A lower bound by dual ascent.
//!
//! Take any *zone* of items that holds a root. In an acyclic solution, the first item of the zone to be built reads
//! none of the others, so every solution takes a choice from the zone's *cut*: the choices of its items that read
//! nothing in it. Whatever is taken off the price of all choices of a cut can therefore be added to the bound.
//!
//! When a price reaches zero, one of that choice's inputs joins the zone. If they can all be had for nothing then so
//! can its item, which leaves the zone. This is Wong's ascent for Steiner arborescences (1984) on an AND/OR graph, and
//! the cuts are the landmarks of LM-cut (Helmert and Domshlak, 2009). Unlike there, the zone is kept up to date, not
//! rebuilt, and the root with the smallest cut goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::estimate::Estimates;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// A root's turn ends when its cut has grown by this factor, past the smallest of the others'.
const GROWTH: f64 = 1.5;
/// The most choices that recorded cuts may hold together, which bounds their memory.
pub(super) const MOST_RECORDED: usize = 1 << 24;

/// A bound, and the prices that are left. Every solution costs at least the bound plus the prices of its choices.
pub(super) struct Dual {
    pub bound: f64,
    pub prices: Table<Choice, f64>,
    /// A solution of choices whose price is zero, unless the work ran out first.
    pub solution: Option<Solution>,
}

/// Choices of which every solution takes one, and what has been taken off the price of each.
pub(super) struct Cut {
    pub choices: Vec<Choice>,
    pub charge: f64,
}

impl Dual {
    /// No bound, and the problem's own costs.
    pub fn none(problem: &Problem) -> Self {
        Self { bound: 0.0, prices: problem.choices().map(|choice| problem.cost(choice)).collect(), solution: None }
    }

    /// The result of one ascent.
    pub fn quick(problem: &Problem, work: &mut Work) -> Self {
        let none = Self::none(problem);
        let rank = depths(problem, &none.prices, work);
        ascend(problem, none, &rank, None, work)
    }
}

/// For each item, the least that the dearest path below it can cost.
pub(super) fn depths(problem: &Problem, prices: &Table<Choice, f64>, work: &mut Work) -> Table<Item, f64> {
    work.spend(5 * problem.size());
    Estimates::under(problem, |choice| prices[choice], |most, _, cost| cost.max(most)).cost
}

/// Raises a bound, and adds the cuts that it charges to `cuts`. Of a free choice's inputs, the one with the highest
/// `rank` joins the zone.
pub(super) fn ascend(
    problem: &Problem,
    from: Dual,
    rank: &Table<Item, f64>,
    cuts: Option<&mut Vec<Cut>>,
    work: &mut Work,
) -> Dual {
    let Dual { mut bound, prices, .. } = from;
    let state = |choice| ChoiceState {
        price: prices[choice],
        missing: problem.inputs(choice).len() as u32,
        blockers: 0,
        in_cut: false,
    };
    work.spend(4 * problem.size());
    let mut ascent = Ascent {
        problem,
        rank,
        cuts,
        recorded: 0,
        work,
        choices: problem.choices().map(state).collect(),
        had: Table::filled(problem.item_count(), None),
        zone: Table::filled(problem.item_count(), None),
        raised: 0.0,
        cut_size: 0,
        due: BinaryHeap::new(),
        free: Vec::new(),
        stack: Vec::new(),
    };
    for &choice in problem.order().iter().flat_map(|&item| problem.options(item)) {
        if prices[choice] == 0.0 && problem.inputs(choice).is_empty() {
            ascent.have(choice);
        }
    }
    let mut turns: BinaryHeap<_> =
        problem.roots().iter().map(|&root| Reverse((problem.options(root).len(), root))).collect();
    while let Some(Reverse((size, root))) = turns.pop().filter(|_| !ascent.work.is_spent()) {
        let rival = turns.peek().map_or(usize::MAX, |turn| turn.0.0.max(size));
        turns.extend(ascent.turn(root, (rival as f64 * GROWTH) as usize).map(|size| Reverse((size, root))));
        bound += std::mem::take(&mut ascent.raised);
    }
    let solution = Solution::of(problem, |item| ascent.had[item]);
    Dual { bound, prices: ascent.choices.iter().map(|choice| choice.price).collect(), solution }
}

struct ChoiceState {
    /// While it is in the cut, this is too high by `raised`.
    price: f64,
    /// How many of its inputs cannot yet be had for nothing.
    missing: u32,
    /// How many are in the zone.
    blockers: u32,
    in_cut: bool,
}

/// Why an item is in the zone.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Root,
    InputOf(Item),
}

struct Ascent<'a> {
    problem: &'a Problem,
    rank: &'a Table<Item, f64>,
    cuts: Option<&'a mut Vec<Cut>>,
    recorded: usize,
    work: &'a mut Work,
    choices: Table<Choice, ChoiceState>,
    /// The choice by which an item can be had for nothing.
    had: Table<Item, Option<Choice>>,
    zone: Table<Item, Option<Reason>>,
    /// What this turn has added to the bound.
    raised: f64,
    cut_size: usize,
    /// The choices of the cut by price, and some that have left it.
    due: BinaryHeap<Reverse<(u64, Choice)>>,
    /// Choices that may be in the cut at no price.
    free: Vec<Choice>,
    stack: Vec<Item>,
}

impl Ascent<'_> {
    /// Raises the bound until a root can be had for nothing, or else gives the size, past `limit`, of its cut.
    fn turn(&mut self, root: Item, limit: usize) -> Option<usize> {
        if self.had[root].is_some() {
            return None;
        }
        self.join(root, Reason::Root);
        loop {
            while let Some(choice) = self.free.pop() {
                self.get_round(choice);
            }
            if self.had[root].is_some() || self.cut_size > limit || self.work.is_spent() {
                break;
            }
            self.raise();
        }
        let size = self.had[root].is_none().then_some(self.cut_size);
        self.leave(root);
        self.due.clear();
        self.free.clear();
        size
    }

    /// Charges the cut the price of its cheapest choices.
    fn raise(&mut self) {
        let is_due = |&Reverse((bits, choice)): &Reverse<(u64, Choice)>| {
            self.choices[choice].in_cut && self.choices[choice].price.to_bits() == bits
        };
        while self.due.peek().is_some_and(|entry| !is_due(entry)) {
            self.due.pop();
            self.work.spend(4);
        }
        let least = self.due.peek().expect("every cut of a root that can be had has a choice").0.0;
        let charge = f64::from_bits(least) - std::mem::replace(&mut self.raised, f64::from_bits(least));
        if let Some(cuts) = self.cuts.as_mut().filter(|_| self.recorded < MOST_RECORDED) {
            let mut choices: Vec<Choice> =
                self.due.iter().filter(|entry| is_due(entry)).map(|entry| entry.0.1).collect();
            choices.sort_unstable();
            choices.dedup();
            self.work.spend(self.due.len() / 2 + 3 * choices.len());
            self.recorded += choices.len();
            cuts.push(Cut { choices, charge });
        }
        while let Some(entry) = self.due.peek().filter(|entry| entry.0.0 == least) {
            self.free.extend(is_due(entry).then_some(entry.0.1));
            self.due.pop();
            self.work.spend(4);
        }
    }

    /// Changes the zone so that a choice with no price is no longer in its cut.
    fn get_round(&mut self, choice: Choice) {
        if self.choices[choice].in_cut {
            let open = self.problem.inputs(choice).iter().filter(|&&input| self.had[input].is_none());
            match open.max_by(|&&a, &&b| self.rank[a].total_cmp(&self.rank[b])) {
                Some(&input) => self.join(input, Reason::InputOf(self.problem.item(choice))),
                None => self.have(choice),
            }
        }
    }

    fn join(&mut self, item: Item, reason: Reason) {
        self.zone[item] = Some(reason);
        for &reader in self.problem.readers(item) {
            self.choices[reader].blockers += 1;
            self.uncut(reader);
        }
        self.problem.options(item).iter().for_each(|&choice| self.cut(choice));
        self.work.spend(2 + self.problem.readers(item).len() + self.problem.options(item).len());
    }

    /// Takes an item out of the zone, with all that is there on its account.
    fn leave(&mut self, item: Item) {
        let problem = self.problem;
        self.stack.extend(self.zone[item].take().map(|_| item));
        let mut done = 0;
        while let Some(&item) = self.stack.get(done) {
            for &choice in problem.options(item) {
                self.uncut(choice);
                if self.choices[choice].price == 0.0 {
                    for &input in problem.inputs(choice) {
                        self.stack.extend(self.zone[input].take_if(|why| *why == Reason::InputOf(item)).map(|_| input));
                    }
                }
            }
            done += 1;
        }
        while let Some(item) = self.stack.pop() {
            for &reader in problem.readers(item) {
                self.choices[reader].blockers -= 1;
                if self.zone[problem.item(reader)].is_some() {
                    self.cut(reader);
                }
            }
            self.work.spend(2 + problem.readers(item).len() + problem.options(item).len());
        }
    }

    /// Notes that a choice's item can be had for nothing, and what follows from that.
    fn have(&mut self, choice: Choice) {
        let mut ready = smallvec::SmallVec::<[Choice; 8]>::from_elem(choice, 1);
        while let Some(choice) = ready.pop() {
            let item = self.problem.item(choice);
            if self.had[item].is_none() {
                self.had[item] = Some(choice);
                self.leave(item);
                for &reader in self.problem.readers(item) {
                    let state = &mut self.choices[reader];
                    state.missing -= 1;
                    if state.missing == 0 && state.price <= if state.in_cut { self.raised } else { 0.0 } {
                        ready.push(reader);
                    }
                }
            }
        }
    }

    /// Puts a choice of an item of the zone in the cut, unless it reads the zone.
    #[inline]
    fn cut(&mut self, choice: Choice) {
        let state = &mut self.choices[choice];
        if state.blockers == 0 && !state.in_cut {
            (state.in_cut, state.price) = (true, state.price + self.raised);
            self.cut_size += 1;
            if state.price <= self.raised {
                self.free.push(choice);
            } else {
                self.due.push(Reverse((state.price.to_bits(), choice)));
                self.work.spend(1);
            }
        }
    }

    #[inline]
    fn uncut(&mut self, choice: Choice) {
        let state = &mut self.choices[choice];
        if state.in_cut {
            (state.in_cut, state.price) = (false, state.price - self.raised);
            self.cut_size -= 1;
        }
    }
}
