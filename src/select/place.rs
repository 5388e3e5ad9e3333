//! Placement: gives each chosen item a block and an order.
//!
//! This is Click's global code motion (1995): an item may stand anywhere on the dominator chain from its last input
//! down to its readers. It departs from Click in preferring the block that the NIR used, where Mesa has already
//! weighed register pressure.

use smallvec::SmallVec;

use super::choices::{Choices, Need, Step};
use super::{Recipe, Selector, View};
use crate::extract::{Item, Solution};
use crate::index::Table;
use crate::ir::{BlockId, Point, Skeleton, Uniformity, ValueId};

/// What placement prefers where it has a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placing {
    /// Take invariants out of loops, which saves time and costs registers.
    pub hoist: bool,
}

/// The items that a solution really needs, with their inputs.
pub(super) struct Plan<'a> {
    pub choices: &'a Choices,
    pub solution: &'a Solution,
    /// The items of each block, each after its inputs. Transient items are in none.
    pub blocks: Table<BlockId, Vec<Item>>,
}

impl<'a> Plan<'a> {
    /// Places the items of a solution.
    pub fn new(
        view: View,
        target: &dyn Selector,
        choices: &'a Choices,
        solution: &'a Solution,
        placing: Placing,
    ) -> Self {
        let skeleton = &view.program.skeleton;
        let mut plan = Self { choices, solution, blocks: Table::filled(skeleton.blocks.len(), Vec::new()) };
        let order = plan.needed();
        let originals = view.graph.first_values();
        // A move belongs with its readers, and so does what the NIR may have had in a preamble.
        let original = |item: Item| match (choices.needs[item], plan.step(item)) {
            (Need::Value(class, _), Step::Offer(offer, _))
                if offer.recipe != Recipe::Move && view.uniformity(class) != Uniformity::Draw =>
            {
                originals.get(&class).map(|&id| (view.program.origins[id].point, id))
            }
            _ => None,
        };

        let mut earliest = Table::<Item, _>::filled(choices.needs.len(), BlockId::ENTRY);
        for &item in &order {
            let after_inputs =
                || plan.inputs(item).iter().fold(BlockId::ENTRY, |block, &input| block.max(earliest[input]));
            earliest[item] = plan.fixed_block(view, item).unwrap_or_else(after_inputs);
        }
        let transient = |item: Item| matches!(choices.needs[item], Need::Value(_, loc) if target.is_transient(loc));
        let mut blocks = Table::<Item, Option<BlockId>>::filled(choices.needs.len(), None);
        for &item in order.iter().rev() {
            let latest = blocks[item].unwrap_or(earliest[item]);
            let wish = original(item).map(|(point, _)| skeleton.points[point].block);
            let block = match plan.fixed_block(view, item) {
                _ if transient(item) => latest,
                Some(block) => block,
                None => choose(skeleton, earliest[item], latest, wish, placing.hoist),
            };
            blocks[item] = Some(block);
            for &input in plan.inputs(item) {
                blocks[input] = Some(blocks[input].map_or(block, |other| skeleton.common_dominator(other, block)));
            }
        }

        // Within a block, follow the NIR: what has a place there leads, and draws its inputs before it.
        let rank = |item: Item| {
            let here = |point: Point| Some(skeleton.points[point].block) == blocks[item];
            match (choices.needs[item], plan.step(item), original(item)) {
                (Need::Branch(..), ..) => (3, Point(0), ValueId(0)),
                (Need::Source(..), ..) => (2, Point(0), ValueId(0)),
                (_, Step::Phi(_), _) => (0, Point(0), ValueId(0)),
                (_, Step::Offer(_, Some(point)), original) => {
                    (0, *point, original.map_or(ValueId(0), |origin| origin.1))
                }
                (_, _, Some((point, id))) if here(point) => (0, point, id),
                _ => (1, Point(0), ValueId(0)),
            }
        };
        let mut leaders = order;
        leaders.sort_by_cached_key(|&item| (blocks[item], rank(item)));
        let mut lists = plan.blocks.clone();
        plan.after_inputs(leaders, |item, _| {
            lists[blocks[item].unwrap_or_default()].extend((!transient(item)).then_some(item))
        });
        plan.blocks = lists;
        plan
    }

    /// What the choice of an item does.
    pub fn step(&self, item: Item) -> &'a Step {
        &self.choices.steps[self.choice(item)]
    }

    /// The choice of a needed item.
    pub fn choice(&self, item: Item) -> crate::extract::Choice {
        self.solution.choices[item].expect("a solution has a choice for whatever it needs")
    }

    fn inputs(&self, item: Item) -> &'a [Item] {
        self.choices.problem.inputs(self.choice(item))
    }

    fn fixed_block(&self, view: View, item: Item) -> Option<BlockId> {
        match (self.choices.needs[item], self.step(item)) {
            (Need::Branch(block, _) | Need::Source(_, block, _), _) => Some(block),
            (_, Step::Phi(phi)) => Some(view.program.phis[*phi].block),
            (_, Step::Offer(offer, point)) => {
                point.map(|point| view.program.skeleton.points[point].block).or(offer.pin)
            }
            // A result of a call in the preamble may be read there.
            (_, Step::Part(_)) => self.fixed_block(view, self.inputs(item)[0]),
            _ => None,
        }
    }

    /// What effects and branches depend on, each after its inputs. The sources of an unread phi are not among it.
    fn needed(&self) -> Vec<Item> {
        let mut order = Vec::new();
        self.after_inputs(self.choices.anchors.clone(), |item, more| {
            order.push(item);
            if let Step::Phi(phi) = self.step(item) {
                more.extend(&self.choices.phis[phi].sources);
            }
        });
        order
    }

    /// Visits `roots` in order, each after whatever it reads, and all once. A visit may add roots.
    fn after_inputs(&self, mut roots: Vec<Item>, mut visit: impl FnMut(Item, &mut Vec<Item>)) {
        let mut seen = Table::<Item, _>::filled(self.choices.needs.len(), false);
        let mut stack: SmallVec<[(Item, bool); 32]> = SmallVec::new();
        let mut next = 0;
        while let Some(&root) = roots.get(next) {
            next += 1;
            stack.push((root, false));
            while let Some((item, leaving)) = stack.pop() {
                if leaving {
                    visit(item, &mut roots);
                } else if !std::mem::replace(&mut seen[item], true) {
                    stack.push((item, true));
                    stack.extend(self.inputs(item).iter().rev().map(|&input| (input, false)));
                }
            }
        }
    }
}

/// The best block on the dominator chain from `latest` up to `earliest`.
fn choose(skeleton: &Skeleton, earliest: BlockId, latest: BlockId, wish: Option<BlockId>, hoist: bool) -> BlockId {
    let above = |&block: &BlockId| (block > earliest).then(|| skeleton.blocks[block].dominator);
    let chain = || std::iter::successors(Some(latest), above);
    let wished = chain().find(|&block| Some(block) == wish);
    let depth = |block: BlockId| skeleton.blocks[block].loop_depth;
    // Without hoisting, still never sink into a loop that the NIR stood outside.
    let enough = if hoist { 0 } else { wish.map_or(u8::MAX, depth) };
    chain().min_by_key(|&block| (depth(block).max(enough), Some(block) != wished)).unwrap_or(latest)
}
