//! Cutting a smaller problem out of a larger one, with its items numbered afresh.

use super::{Choice, Item, Problem, ProblemBuilder, Solution};
use crate::index::Table;

/// A problem, and what each of its choices stands for.
pub(super) struct Carved<T> {
    pub problem: Problem,
    pub origins: Table<Choice, T>,
    /// The solution made of the choices that were marked, if they make one.
    pub start: Option<Solution>,
}

/// Builds problems over the items of another. Each takes time in proportion to its own size.
pub(super) struct Carver<T> {
    renamed: Table<Item, Option<Item>>,
    /// The old name of each new item.
    items: Table<Item, Item>,
    current: Item,
    builder: ProblemBuilder,
    origins: Table<Choice, T>,
    marked: Table<Item, Option<Choice>>,
    inputs: Vec<Item>,
}

impl<T> Carver<T> {
    /// A carver of problems over the items of `whole`.
    pub fn new(whole: &Problem) -> Self {
        Self {
            renamed: Table::filled(whole.item_count(), None),
            items: Table::default(),
            current: Item(0),
            builder: ProblemBuilder::default(),
            origins: Table::default(),
            marked: Table::default(),
            inputs: Vec::new(),
        }
    }

    /// The problem of having `roots`. `offer` is called once for each item that they reach, to [add](Self::add) its choices.
    pub fn carve(
        &mut self,
        roots: impl IntoIterator<Item = Item>,
        mut offer: impl FnMut(&mut Self, Item),
    ) -> Carved<T> {
        roots.into_iter().for_each(|root| _ = self.rename(root));
        let roots = self.items.ids().collect();
        self.current = Item(0);
        while self.current < self.items.next_id() {
            offer(self, self.items[self.current]);
            self.current.0 += 1;
        }
        std::mem::take(&mut self.items).iter().for_each(|&item| self.renamed[item] = None);
        let (problem, marked) = (std::mem::take(&mut self.builder).finish(roots), std::mem::take(&mut self.marked));
        let start = Solution::of(&problem, |item| problem.listed(marked[item]?));
        Carved { problem, origins: std::mem::take(&mut self.origins), start }
    }

    /// Adds a choice of the item on offer.
    pub fn add(&mut self, cost: f64, inputs: &[Item], origin: T, marked: bool) {
        for &input in inputs {
            let input = self.rename(input);
            self.inputs.push(input);
        }
        let choice = self.builder.choice(self.current, cost, self.inputs.drain(..));
        self.origins.push(origin);
        if marked {
            self.marked[self.current] = Some(choice);
        }
    }

    fn rename(&mut self, item: Item) -> Item {
        *self.renamed[item].get_or_insert_with(|| {
            self.items.push(item);
            self.marked.push(None);
            self.builder.item()
        })
    }
}
