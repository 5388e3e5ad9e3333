//! Large-neighbourhood search: a window of items is chosen afresh by branch and bound, while the rest stay as they are.
//!
//! A window grows from one live item, to its neighbours in the solution and to what their other choices read. It
//! grows while windows are searched to the end, and shrinks when they are not.

use std::collections::VecDeque;

use super::branch::Brancher;
use super::carve::{Carved, Carver};
use super::deduce::Deductions;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// How many choices the first window has.
const FIRST_SIZE: f64 = 200.0;
/// The fewest that one may have.
const LEAST_SIZE: f64 = 30.0;
/// What the size is multiplied by after a window that was searched to the end.
const GROWTH: f64 = 1.1;
/// And after one that was not.
const SHRINKING: f64 = 0.8;
/// The work that a window may take, for each of its choices.
const WINDOW_WORK: f64 = 1500.0;

/// A solution that costs no more than `start`.
pub(super) fn improve(
    problem: &Problem,
    start: Solution,
    bound: f64,
    brancher: Brancher,
    seed: u64,
    work: &mut Work,
) -> Solution {
    let mut windows = Windows {
        problem,
        solution: start,
        random: fastrand::Rng::with_seed(seed),
        carver: Carver::new(problem),
        open: Table::filled(problem.item_count(), false),
    };
    let (mut size, mut centres) = (FIRST_SIZE, Vec::new());
    while !work.is_spent() && brancher.beats(bound, windows.solution.cost) && size < problem.size() as f64 {
        let Some(centre) = centres.pop() else {
            centres.extend(problem.items().filter(|&item| windows.is_live(item)));
            windows.random.shuffle(&mut centres);
            continue;
        };
        if !windows.is_live(centre) {
            continue;
        }
        let Carved { problem: window, origins, start } = windows.around(centre, size as usize);
        work.spend(25 * window.size() + problem.item_count() / 4);
        let cutoff = start.expect("a window holds the present solution").cost;
        let fraction = (WINDOW_WORK * size / work.left() as f64).min(1.0);
        let outcome = work.share(fraction, |work| brancher.search(&window, Deductions::new(&window), cutoff, work));
        let finished = !brancher.beats(outcome.bound, outcome.solution.as_ref().map_or(cutoff, |found| found.cost));
        size = (size * if finished { GROWTH } else { SHRINKING }).max(LEAST_SIZE);
        if let Some(found) = outcome.solution {
            let mut choices = windows.solution.choices;
            found
                .choices
                .iter()
                .flatten()
                .for_each(|&choice| choices[problem.item(origins[choice])] = Some(origins[choice]));
            windows.solution =
                Solution::of(problem, |item| choices[item]).expect("a window holds every path of a cycle");
        }
    }
    windows.solution
}

struct Windows<'a> {
    problem: &'a Problem,
    solution: Solution,
    random: fastrand::Rng,
    carver: Carver<Choice>,
    /// Which items may take any choice.
    open: Table<Item, bool>,
}

impl Windows<'_> {
    fn is_live(&self, item: Item) -> bool {
        self.solution.choices[item].is_some()
    }

    /// The problem of choosing again for the items near a live one.
    fn around(&mut self, centre: Item, size: usize) -> Carved<Choice> {
        let problem = self.problem;
        let (mut members, mut choices, mut queue) = (Vec::new(), 0, VecDeque::from([centre]));
        let mut near = Vec::new();
        while let Some(item) = queue.pop_front().filter(|_| choices < size) {
            if !std::mem::replace(&mut self.open[item], true) {
                members.push(item);
                choices += problem.options(item).len();
                near.extend(problem.options(item).iter().flat_map(|&choice| problem.inputs(choice)));
                near.extend(
                    problem
                        .readers(item)
                        .iter()
                        .map(|&reader| problem.item(reader))
                        .filter(|&above| self.is_live(above)),
                );
                near.retain(|&next| !self.open[next]);
                self.random.shuffle(&mut near);
                queue.extend(near.drain(..));
            }
        }
        let (open, chosen) = (&self.open, &self.solution.choices);
        let window = self.carver.carve(problem.roots().iter().copied(), |carver, item| {
            let options = if open[item] { problem.options(item) } else { chosen[item].as_slice() };
            for &choice in options {
                if problem.inputs(choice).iter().all(|&input| open[input] || chosen[input].is_some()) {
                    carver.add(problem.cost(choice), problem.inputs(choice), choice, chosen[item] == Some(choice));
                }
            }
        });
        members.into_iter().for_each(|item| self.open[item] = false);
        window
    }
}
