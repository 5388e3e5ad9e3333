//! What can be known before any search: items that every solution has, and choices that some best solution lacks.

use super::estimate::Estimates;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// How many of an item's choices each of the others is compared with.
const RIVALS: usize = 8;
/// One bit for each item that is being probed.
type Probes = u128;

/// Deductions that hold together: some best solution has every forced item and no banned choice.
#[derive(Clone)]
pub(super) struct Deductions {
    pub forced: Table<Item, bool>,
    pub banned: Table<Choice, bool>,
}

impl Deductions {
    /// The roots are forced, and nothing is banned.
    pub fn new(problem: &Problem) -> Self {
        let mut forced = Table::filled(problem.item_count(), false);
        problem.roots().iter().for_each(|&root| forced[root] = true);
        Self { forced, banned: Table::filled(problem.choice_count(), false) }
    }

    /// The choices of an item that are not banned.
    pub fn options<'a>(&'a self, problem: &'a Problem, item: Item) -> impl Iterator<Item = Choice> + Clone + 'a {
        problem.options(item).iter().copied().filter(|&choice| !self.banned[choice])
    }

    /// Forces what every choice of a forced item reads.
    pub fn force_common_inputs(&mut self, problem: &Problem) {
        let mut todo: Vec<Item> = problem.items().filter(|&item| self.forced[item]).collect();
        while let Some(item) = todo.pop() {
            let Some(first) = self.options(problem, item).next() else { continue };
            for &input in problem.inputs(first) {
                if !self.forced[input]
                    && self.options(problem, item).all(|other| problem.inputs(other).contains(&input))
                {
                    self.forced[input] = true;
                    todo.push(input);
                }
            }
        }
    }

    /// Bans a choice if a rival costs no more, even with its further inputs built from nothing. `start` stays whole.
    ///
    /// Those inputs can take their cheapest trees, in place of whatever they took, without closing a cycle. That is
    /// why no choice of a cheapest tree is ever banned.
    pub fn ban_dominated(&mut self, problem: &Problem, trees: &Estimates, start: Option<&Solution>) {
        let mut rivals = Vec::new();
        for &item in problem.order() {
            rivals.clear();
            rivals.extend(trees.best[item]);
            for &choice in problem.options(item).iter().filter(|&&choice| trees.best[item] != Some(choice)) {
                let beats = |&rival: &Choice| {
                    let further = problem.inputs(rival).iter().filter(|input| !problem.inputs(choice).contains(input));
                    further.fold(problem.cost(rival), |sum, &input| sum + trees.cost[input]) <= problem.cost(choice)
                };
                if rivals.iter().any(beats) && start.is_none_or(|start| start.choices[item] != Some(choice)) {
                    self.banned[choice] = true;
                } else if rivals.len() < RIVALS {
                    rivals.push(choice);
                }
            }
        }
    }

    /// Does without each item in turn, many at a time. If a root is then lost the item is forced, and a choice of its
    /// own that is lost could only close a cycle.
    ///
    /// These are the causal landmarks of an AND/OR graph (Keyder, Richter and Helmert, 2010).
    pub fn probe(&mut self, problem: &Problem, trees: &Estimates, work: &mut Work) {
        let Some(any) = Solution::of(problem, |item| trees.best[item]) else { return };
        let components = || problem.order().chunk_by(|&a, &b| problem.component(a) == problem.component(b));
        let live = problem.order().iter().filter(|&&item| any.choices[item].is_some() && !self.forced[item]);
        let cyclic = components().filter(|members| members.len() > 1).flatten();
        let rest = cyclic.filter(|&&item| any.choices[item].is_none() || self.forced[item]);
        let suspects: Vec<Item> = live.chain(rest).copied().collect();

        let mut own = Table::<Item, Probes>::filled(problem.item_count(), 0);
        let mut lost = own.clone();
        let mut stale = Table::<Item, _>::filled(problem.item_count(), false);
        let lost_to =
            |lost: &Table<Item, Probes>, choice| problem.inputs(choice).iter().fold(0, |all, &input| all | lost[input]);
        for batch in suspects.chunks(Probes::BITS as usize) {
            if work.is_spent() {
                return;
            }
            batch.iter().enumerate().for_each(|(bit, &item)| own[item] = 1 << bit);
            // What an item's cheapest tree does without is not lost, so the sets start from there and only shrink.
            for &item in &trees.order {
                lost[item] = own[item] | trees.best[item].map_or(0, |best| lost_to(&lost, best));
                stale[item] = lost[item] != own[item];
            }
            work.spend(trees.order.len());
            let mut again = true;
            while std::mem::take(&mut again) {
                for &item in &trees.order {
                    if !std::mem::take(&mut stale[item]) {
                        continue;
                    }
                    let mut still = lost[item] & !own[item];
                    for &choice in problem.options(item) {
                        still &= lost_to(&lost, choice);
                        work.spend(1);
                        if still == 0 {
                            break;
                        }
                    }
                    if std::mem::replace(&mut lost[item], still | own[item]) != still | own[item] {
                        for above in problem.readers(item).iter().map(|&reader| problem.item(reader)) {
                            stale[above] = lost[above] != own[above];
                            again |= problem.component(above) == problem.component(item);
                        }
                        work.spend(problem.readers(item).len() / 2);
                    }
                }
                work.spend(trees.order.len() / 8);
            }
            let needed = problem.roots().iter().fold(0, |all, &root| all | lost[root]);
            for &item in batch {
                let bit = std::mem::take(&mut own[item]);
                self.forced[item] |= needed & bit != 0;
                problem
                    .options(item)
                    .iter()
                    .for_each(|&choice| self.banned[choice] |= lost_to(&lost, choice) & bit != 0);
            }
        }
    }
}
