//! The choice graph, and what is worked out about it once.

use std::ops::Range;

use crate::index::{Index, Table, index};

index!(
    /// Something that may be needed.
    Item(u32), "item"
);
index!(
    /// One way to have an item.
    Choice(u32), "choice"
);

#[derive(Clone, Debug)]
struct ChoiceInfo {
    item: Item,
    cost: f64,
    inputs: Range<u32>,
}

/// A choice graph under construction.
#[derive(Clone, Debug, Default)]
pub struct ProblemBuilder {
    items: u32,
    choices: Table<Choice, ChoiceInfo>,
    inputs: Vec<Item>,
}

/// Lists that are stored end to end.
#[derive(Clone, Debug)]
struct Lists<T> {
    starts: Vec<u32>,
    entries: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    fn new(lists: usize, pairs: impl Iterator<Item = (Item, T)> + Clone) -> Self {
        let mut starts = vec![0u32; lists + 2];
        pairs.clone().for_each(|(item, _)| starts[item.number() + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut entries = vec![T::default(); starts[lists + 1] as usize];
        for (item, entry) in pairs {
            let next = &mut starts[item.number() + 1];
            entries[*next as usize] = entry;
            *next += 1;
        }
        Self { starts, entries }
    }

    #[inline]
    fn of(&self, item: Item) -> &[T] {
        &self.entries[self.starts[item.number()] as usize..self.starts[item.number() + 1] as usize]
    }
}

/// A choice graph. It lists only choices that can be completed and that no other choice beats outright.
#[derive(Clone, Debug)]
pub struct Problem {
    graph: ProblemBuilder,
    roots: Vec<Item>,
    options: Lists<Choice>,
    readers: Lists<Choice>,
    component: Table<Item, u32>,
    order: Vec<Item>,
    size: usize,
}

/// A choice for each item that the roots need.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The choice of each needed item.
    pub choices: Table<Item, Option<Choice>>,
    /// The sum of their costs.
    pub cost: f64,
}

impl ProblemBuilder {
    /// Adds an item.
    pub fn item(&mut self) -> Item {
        self.items += 1;
        Item(self.items - 1)
    }

    /// Adds a choice. Its cost must not be negative.
    pub fn choice(&mut self, item: Item, cost: f64, inputs: impl IntoIterator<Item = Item>) -> Choice {
        let start = self.inputs.len();
        for input in inputs {
            if !self.inputs[start..].contains(&input) {
                self.inputs.push(input);
            }
        }
        // Costs are sorted by their bits, which a negative zero would upset.
        self.choices.push(ChoiceInfo { item, cost: cost + 0.0, inputs: start as u32..self.inputs.len() as u32 })
    }

    #[inline]
    fn inputs(&self, choice: Choice) -> &[Item] {
        let range = &self.choices[choice].inputs;
        &self.inputs[range.start as usize..range.end as usize]
    }

    /// The problem of having all of `roots`.
    pub fn finish(self, roots: Vec<Item>) -> Problem {
        let usable = self.completable();
        let options = Lists::new(self.items as usize, usable.iter().map(|&choice| (self.choices[choice].item, choice)));
        let (component, order) = (Table::default(), Vec::new());
        let mut problem =
            Problem { readers: self.readers(&[]), graph: self, roots, options, component, order, size: 0 };
        let kept = problem.unbeaten();
        problem.options = Lists::new(problem.item_count(), kept.iter().map(|&choice| (problem.item(choice), choice)));
        problem.find_components();
        let reached: Vec<Choice> = problem.order.iter().flat_map(|&item| problem.options(item)).copied().collect();
        (problem.readers, problem.size) = (problem.graph.readers(&reached), reached.len());
        problem
    }

    fn readers(&self, choices: &[Choice]) -> Lists<Choice> {
        let reads = choices.iter().flat_map(|&choice| self.inputs(choice).iter().map(move |&input| (input, choice)));
        Lists::new(self.items as usize, reads)
    }

    fn completable(&self) -> Vec<Choice> {
        let all: Vec<Choice> = self.choices.ids().collect();
        let readers = self.readers(&all);
        let mut missing: Table<Choice, u32> = self.choices.iter().map(|choice| choice.inputs.len() as u32).collect();
        let mut had = Table::<Item, _>::filled(self.items as usize, false);
        let mut ready: Vec<Choice> = all.iter().copied().filter(|&choice| missing[choice] == 0).collect();
        while let Some(choice) = ready.pop() {
            let item = self.choices[choice].item;
            if !std::mem::replace(&mut had[item], true) {
                for &reader in readers.of(item) {
                    missing[reader] -= 1;
                    ready.extend((missing[reader] == 0).then_some(reader));
                }
            }
        }
        let circular = |choice: Choice| self.inputs(choice).contains(&self.choices[choice].item);
        all.into_iter().filter(|&choice| missing[choice] == 0 && !circular(choice)).collect()
    }
}

impl Problem {
    /// The items that must be had.
    pub fn roots(&self) -> &[Item] {
        &self.roots
    }

    /// How many items there are.
    pub fn item_count(&self) -> usize {
        self.graph.items as usize
    }

    /// How many choices were added.
    pub fn choice_count(&self) -> usize {
        self.graph.choices.len()
    }

    /// Every choice that was added.
    pub fn choices(&self) -> impl Iterator<Item = Choice> + use<> {
        self.graph.choices.ids()
    }

    /// How many listed choices the roots can come to need.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether every root can be had.
    pub fn is_solvable(&self) -> bool {
        self.roots.iter().all(|&root| !self.options(root).is_empty())
    }

    /// A listed choice of the same item that costs no more than this one, and reads no more.
    pub(super) fn listed(&self, choice: Choice) -> Option<Choice> {
        let within = |&other: &Choice| self.inputs(other).iter().all(|input| self.inputs(choice).contains(input));
        self.options(self.item(choice)).iter().copied().find(within)
    }

    /// Every item.
    pub fn items(&self) -> impl Iterator<Item = Item> + use<> {
        (0..self.graph.items).map(Item)
    }

    /// The choices of an item, cheapest first. None means that it cannot be had.
    #[inline]
    pub fn options(&self, item: Item) -> &[Choice] {
        self.options.of(item)
    }

    /// The choices that read an item.
    #[inline]
    pub fn readers(&self, item: Item) -> &[Choice] {
        self.readers.of(item)
    }

    /// The item of a choice.
    #[inline]
    pub fn item(&self, choice: Choice) -> Item {
        self.graph.choices[choice].item
    }

    /// The cost of a choice alone.
    #[inline]
    pub fn cost(&self, choice: Choice) -> f64 {
        self.graph.choices[choice].cost
    }

    /// The distinct items that a choice reads.
    #[inline]
    pub fn inputs(&self, choice: Choice) -> &[Item] {
        self.graph.inputs(choice)
    }

    /// The strongly connected component of an item. Every cycle stays within one.
    #[inline]
    pub fn component(&self, item: Item) -> u32 {
        self.component[item]
    }

    /// The items that the roots can need, a component at a time, each component after those that it reads.
    pub fn order(&self) -> &[Item] {
        &self.order
    }

    /// The choices for which no other of the same item costs no more and reads no more, each item's cheapest first.
    fn unbeaten(&self) -> Vec<Choice> {
        let (mut kept, mut options, mut signatures) = (Vec::new(), Vec::new(), Vec::new());
        for item in self.items() {
            options.extend(self.options(item).iter().map(|&c| (self.cost(c).to_bits(), self.inputs(c).len(), c)));
            options.sort_unstable();
            signatures.clear();
            let first = kept.len();
            for (_, _, choice) in options.drain(..) {
                let inputs = self.inputs(choice);
                let bits = inputs.iter().fold(0u64, |bits, input| bits | 1 << (input.0 % 64));
                let beats = |(&its_bits, &other): (&u64, &Choice)| {
                    its_bits & !bits == 0 && self.inputs(other).iter().all(|input| inputs.contains(input))
                };
                if !signatures.iter().zip(&kept[first..]).any(beats) {
                    kept.push(choice);
                    signatures.push(bits);
                }
            }
        }
        kept
    }

    /// Tarjan's algorithm, with an explicit stack.
    fn find_components(&mut self) {
        const NONE: u32 = u32::MAX;
        let mut component = Table::<Item, _>::filled(self.item_count(), NONE);
        let mut low = component.clone();
        let (mut order, mut open, mut visits) = (Vec::new(), Vec::new(), 0);
        let inputs = |item| self.options(item).iter().flat_map(|&choice| self.inputs(choice)).copied();
        let mut path = Vec::new();
        for &root in &self.roots {
            let mut next = (low[root] == NONE).then_some(root);
            loop {
                if let Some(item) = next.take() {
                    low[item] = visits;
                    path.push((item, visits, open.len(), inputs(item)));
                    open.push(item);
                    visits += 1;
                }
                let Some((item, number, base, rest)) = path.last_mut() else { break };
                let (item, number, base) = (*item, *number, *base);
                next = rest.find(|&input| low[input] == NONE);
                if next.is_none() {
                    path.pop();
                    low[item] = inputs(item)
                        .filter(|&input| component[input] == NONE)
                        .fold(number, |least, input| least.min(low[input]));
                    if low[item] == number {
                        open[base..].iter().for_each(|&member| component[member] = number);
                        order.extend(open.drain(base..));
                    }
                }
            }
        }
        drop(path);
        (self.component, self.order) = (component, order);
    }
}

impl Solution {
    /// The needed items, each after its inputs.
    pub fn in_order(&self, problem: &Problem) -> Vec<Item> {
        let inputs = |item| self.choices[item].into_iter().flat_map(|choice| problem.inputs(choice)).copied();
        crate::index::post_order(problem.item_count(), problem.roots().iter().copied(), inputs)
    }

    /// What the roots need when every item takes the given choice, unless that is circular or incomplete.
    pub fn of(problem: &Problem, choice: impl Fn(Item) -> Option<Choice>) -> Option<Self> {
        let mut solution = Self { choices: Table::filled(problem.item_count(), None), cost: 0.0 };
        let mut entered = Table::<Item, _>::filled(problem.item_count(), false);
        let mut todo: Vec<(Item, bool)> = problem.roots().iter().map(|&root| (root, false)).collect();
        while let Some((item, leaving)) = todo.pop() {
            let chosen = choice(item)?;
            if leaving {
                solution.choices[item] = Some(chosen);
                solution.cost += problem.cost(chosen);
            } else if solution.choices[item].is_none() {
                if std::mem::replace(&mut entered[item], true) {
                    return None;
                }
                todo.push((item, true));
                todo.extend(problem.inputs(chosen).iter().map(|&input| (input, false)));
            }
        }
        Some(solution)
    }
}
