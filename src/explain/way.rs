//! The e-nodes behind a choice. An offer keeps only its instruction and its inputs, so they are found again.

use crate::compile::Kept;
use crate::egraph::{Class, Node};
use crate::extract::{Choice, Item};
use crate::ir::Kind;
use crate::mir::Mods;
use crate::select::{Offer, Recipe, Step};

/// How many modifiers are looked through: more than selection stacks.
const DEEPEST: u8 = 4;

/// How a choice has a value.
pub(super) enum Way {
    /// It reads an item.
    Input(Item),
    /// It has the class within the instruction, as a call may have a constant.
    Implied(Class),
    /// It computes a node of a class.
    Node(Class, Node, Vec<Way>),
}

impl Way {
    /// The way of a choice.
    pub fn of(kept: &Kept, choice: Choice) -> Self {
        let (choices, graph) = (&kept.choices, &kept.graph);
        let (class, inputs) = (choices.needs[choices.problem.item(choice)].class(), choices.operands(choice));
        let finder = Finder { kept };
        let read = |arg| finder.read(arg, &inputs, false, &|_| true, 0).unwrap_or(Self::Implied(arg));
        let node = |wanted: &dyn Fn(Kind) -> bool| {
            let node = graph.nodes(class).iter().find(|node| wanted(node.kind))?;
            Some(Self::Node(class, node.clone(), node.args.iter().copied().map(read).collect()))
        };
        match &choices.steps[choice] {
            Step::Offer(offer @ Offer { recipe: Recipe::Machine { result, .. }, .. }, _) => {
                finder.machine(class, offer, &inputs, *result != Mods::default(), 0)
            }
            Step::Offer(Offer { recipe: Recipe::Call(call), .. }, _) => node(&|kind| kind == Kind::Call(*call)),
            Step::Part(part) => node(&|kind| kind == Kind::Part(*part)),
            Step::Phi(phi) => node(&|kind| kind == Kind::Phi(*phi)),
            _ => Some(read(class)),
        }
        .unwrap_or(Self::Implied(class))
    }

    /// Its nodes with their classes, the root first.
    pub fn nodes(&self) -> Vec<(Class, &Node)> {
        match self {
            Self::Node(class, node, ways) => {
                [(*class, node)].into_iter().chain(ways.iter().flat_map(Self::nodes)).collect()
            }
            _ => Vec::new(),
        }
    }
}

struct Finder<'a> {
    kept: &'a Kept,
}

impl Finder<'_> {
    /// The instruction of an offer, under the modifiers of its result. `wrapped` says that one is still to come.
    fn machine(&self, class: Class, offer: &Offer, inputs: &[Item], wrapped: bool, depth: u8) -> Option<Way> {
        let Recipe::Machine { opcode, operands, result } = &offer.recipe else { return None };
        let absorbed = |kind| matches!(kind, Kind::Form(..) | Kind::Call(_));
        let operand = |((&arg, mods), input): ((&Class, &Mods), &Item)| {
            self.read(arg, &[*input], *mods != Mods::default(), &absorbed, 0)
        };
        self.kept.graph.nodes(class).iter().find_map(|node| {
            let ways = match node.kind {
                Kind::Machine(its, _) if its == *opcode && !wrapped => {
                    node.args.iter().zip(operands).zip(inputs).map(operand).collect::<Option<_>>()?
                }
                Kind::Form(..) if *result != Mods::default() && depth < DEEPEST => {
                    vec![self.machine(node.args[0], offer, inputs, false, depth + 1)?]
                }
                _ => return None,
            };
            Some(Way::Node(class, node.clone(), ways))
        })
    }

    /// The way from a class to one of some items, through nodes of one operand.
    fn read(
        &self,
        class: Class,
        items: &[Item],
        wrapped: bool,
        through: &dyn Fn(Kind) -> bool,
        depth: u8,
    ) -> Option<Way> {
        let direct = items.iter().find(|&&item| !wrapped && self.kept.choices.needs[item].class() == class);
        direct.map(|&item| Way::Input(item)).or_else(|| {
            let nodes = self.kept.graph.nodes(class).iter();
            nodes.filter(|node| node.args.len() == 1 && through(node.kind) && depth < DEEPEST).find_map(|node| {
                Some(Way::Node(class, node.clone(), vec![self.read(node.args[0], items, false, through, depth + 1)?]))
            })
        })
    }
}

impl Kept {
    /// The choice of an item that the solution needs.
    pub(super) fn choice(&self, item: Item) -> Choice {
        self.solution.choices[item].expect("the item is needed")
    }

    /// Whether such an item is only a constant, or a value moved from elsewhere.
    pub(super) fn is_move(&self, item: Item) -> bool {
        matches!(self.choices.steps[self.choice(item)], Step::Offer(Offer { recipe: Recipe::Move, .. }, _))
    }

    /// The way of each item that the solution computes, each after its inputs.
    pub(super) fn ways(&self) -> impl Iterator<Item = (Item, Way)> {
        let computed = self.solution.in_order(&self.choices.problem).into_iter().filter(|&item| !self.is_move(item));
        computed.map(|item| (item, Way::of(self, self.choice(item))))
    }
}
