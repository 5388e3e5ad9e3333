//! Flattens a lowered e-graph and a target's offers into a choice graph.
//!
//! An item is a class in a location, a branch, or a source of a phi. Only what a root can come to need is built.

use smallvec::SmallVec;

use super::{Loc, Offer, Recipe, Selector, View, shapes};
use crate::egraph::Class;
use crate::extract::{Choice, Item, Problem, ProblemBuilder, Serialized};
use crate::index::Table;
use crate::ir::{BlockId, Kind, Opcode, PhiId, Point, Program};
use crate::mir::ClassId;
use crate::{Error, Map, Result};

/// The most locations that a target may have.
pub const MOST_LOCATIONS: usize = 16;

/// What a choice does.
#[derive(Clone, Debug)]
pub enum Step {
    /// What the target offered, and the point that it must stand at.
    Offer(Offer, Option<Point>),
    /// One result of a call.
    Part(u8),
    /// A phi.
    Phi(PhiId),
    /// The copy of its one input into a phi.
    Copy,
}

impl Step {
    /// What a move between locations is called, and the making of a constant.
    pub const MOVES: [&str; 2] = ["move", "constant"];

    /// What it does, in a word. `opcode_name` is the target's.
    pub fn name(&self, program: &Program, opcode_name: impl Fn(Opcode) -> String) -> String {
        match self {
            Self::Offer(offer, _) => match offer.recipe {
                Recipe::Machine { opcode, .. } => opcode_name(opcode),
                Recipe::Move => Self::MOVES[usize::from(offer.inputs.is_empty())].into(),
                Recipe::Call(call) => format!("@{}", program.calls[call].call.name),
                Recipe::Branch(_) => "branch".into(),
            },
            Self::Part(part) => format!("part{part}"),
            Self::Phi(_) => "phi".into(),
            Self::Copy => "copy".into(),
        }
    }
}

/// What an item stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A class in a location.
    Value(Class, Loc),
    /// The branch that ends a block, on a condition.
    Branch(BlockId, Class),
    /// What a phi gets from a block.
    Source(PhiId, BlockId, Class),
}

impl Need {
    /// The class concerned.
    pub fn class(self) -> Class {
        match self {
            Self::Value(class, _) | Self::Branch(_, class) | Self::Source(_, _, class) => class,
        }
    }
}

/// Where a phi lives and what feeds it.
#[derive(Clone, Debug)]
pub struct PhiPlan {
    /// Its registers.
    pub class: ClassId,
    /// An item for each source.
    pub sources: Vec<Item>,
}

/// What the choice graph's prices are, beyond the target's own.
#[derive(Clone, Copy, Debug)]
pub struct Pricing {
    /// What each enclosing loop multiplies a price by.
    pub loop_weight: f32,
    /// What is added for putting a value in each location.
    pub surcharges: [f32; MOST_LOCATIONS],
}

/// A choice graph, and what its items and choices mean.
pub struct Choices {
    /// The graph.
    pub problem: Problem,
    /// What each item stands for.
    pub needs: Table<Item, Need>,
    /// What each choice does.
    pub steps: Table<Choice, Step>,
    /// The items of effects and branches.
    pub anchors: Vec<Item>,
    /// The phis.
    pub phis: Map<PhiId, PhiPlan>,
    items: Vec<[Option<Item>; MOST_LOCATIONS]>,
}

impl Choices {
    /// The choice graph of a lowered e-graph. It is an error if the target cannot compute something.
    pub fn new(view: View, target: &dyn Selector, pricing: Pricing) -> Result<Self> {
        let classes = view.graph.class_limit();
        let mut builder = Builder {
            view,
            target,
            pricing,
            problem: ProblemBuilder::default(),
            needs: Table::default(),
            steps: Table::default(),
            items: vec![[None; MOST_LOCATIONS]; classes],
            offers: vec![None; classes],
            homes: Map::default(),
            todo: Vec::new(),
        };
        let anchors = builder.anchors()?;
        let phis = builder.phis();
        while let Some((item, class, loc)) = builder.todo.pop() {
            builder.expand(item, class, loc);
        }
        let sources = view.program.phis.ids().filter_map(|phi| phis.get(&phi)).flat_map(|plan| &plan.sources);
        let Builder { problem, needs, steps, items, .. } = builder;
        let problem = problem.finish(anchors.iter().chain(sources).copied().collect());
        let choices = Self { problem, needs, steps, anchors, phis, items };
        match choices.problem.roots().iter().find(|&&root| choices.problem.options(root).is_empty()) {
            Some(&root) => Err(choices.blame(view, root)),
            None => Ok(choices),
        }
    }

    /// The item of a class in a location, if anything can read it.
    pub fn item(&self, class: Class, loc: Loc) -> Option<Item> {
        self.items[usize::from(class)][loc.0 as usize]
    }

    /// The items that a choice reads, in the order of its operands.
    pub fn operands(&self, choice: Choice) -> SmallVec<[Item; 4]> {
        match &self.steps[choice] {
            Step::Offer(offer, _) => offer.inputs.iter().filter_map(|&(class, loc)| self.item(class, loc)).collect(),
            _ => self.problem.inputs(choice).into(),
        }
    }

    /// The graph as egraph-serialize JSON. Each operator says what the choice does, and for which e-class and location.
    pub fn to_json(&self, program: &Program, opcode_name: impl Fn(Opcode) -> String) -> String {
        Serialized::write(&self.problem, |choice| {
            let what = self.steps[choice].name(program, &opcode_name);
            match self.needs[self.problem.item(choice)] {
                Need::Value(class, loc) => format!("{what} e{class} {loc:?}"),
                need => format!("{what} e{}", need.class()),
            }
        })
    }

    /// Names the first value of the program that is wanted and can be had nowhere.
    fn blame(&self, view: View, root: Item) -> Error {
        let program = view.program;
        let lacking = |class: Class| {
            let mut items = self.items[usize::from(class)].iter().flatten().peekable();
            items.peek().is_some() && items.all(|&item| self.problem.options(item).is_empty())
        };
        let culprit = view.graph.values().find(|&(_, class)| lacking(class));
        let culprit = culprit.or_else(|| view.graph.values().find(|&(_, class)| class == self.needs[root].class()));
        let Some((id, _)) = culprit else { return Error::new("the target has no way to compute this shader") };
        let value = &program.values[id];
        let name = match value.kind {
            Kind::Alu(op, _) => op.name().into(),
            Kind::Call(call) => format!("@{}", view.call(call).name),
            kind => format!("{kind:?}").to_lowercase(),
        };
        let widths: Vec<String> = value.args.iter().map(|&arg| program.values[arg].bits.to_string()).collect();
        let message = format!(
            "unsupported operation: the target has no {}-bit `{name}` of ({}) bits",
            value.bits,
            widths.join(", ")
        );
        Error::at(program.origins[id].line, message)
    }
}

type Offers = Vec<(Offer, Option<Point>)>;

struct Builder<'a> {
    view: View<'a>,
    target: &'a dyn Selector,
    pricing: Pricing,
    problem: ProblemBuilder,
    needs: Table<Item, Need>,
    steps: Table<Choice, Step>,
    items: Vec<[Option<Item>; MOST_LOCATIONS]>,
    /// Each class's offers for the locations that nothing has asked for yet.
    offers: Vec<Option<Offers>>,
    homes: Map<PhiId, Loc>,
    todo: Vec<(Item, Class, Loc)>,
}

impl Builder<'_> {
    fn need(&mut self, need: Need) -> Item {
        self.needs.push(need);
        self.problem.item()
    }

    fn item(&mut self, class: Class, loc: Loc) -> Item {
        self.items[usize::from(class)][loc.0 as usize].unwrap_or_else(|| {
            let item = self.need(Need::Value(class, loc));
            self.items[usize::from(class)][loc.0 as usize] = Some(item);
            self.todo.push((item, class, loc));
            item
        })
    }

    fn choice(&mut self, item: Item, cost: f32, block: BlockId, inputs: &[(Class, Loc)], step: Step) {
        let inputs: SmallVec<[Item; 4]> = inputs.iter().map(|&(class, loc)| self.item(class, loc)).collect();
        let depth = self.view.program.skeleton.blocks[block].loop_depth;
        self.problem.choice(item, f64::from(cost * self.pricing.loop_weight.powi(depth.into())), inputs);
        self.steps.push(step);
    }

    fn anchors(&mut self) -> Result<Vec<Item>> {
        let (view, mut anchors) = (self.view, Vec::new());
        for &effect in &view.program.effects {
            let class = view.class(effect);
            let mut offers = Vec::new();
            view.as_call(class)
                .inspect(|&(call, args, _)| self.target.offer_call(view, class, call, args, &mut offers));
            let missing =
                || Error::at(view.program.origins[effect].line, "unsupported operation: the target cannot run this");
            anchors.push(self.item(class, offers.first().ok_or_else(missing)?.at));
        }
        for &(block, condition) in &view.program.conditions {
            let item = self.need(Need::Branch(block, view.class(condition)));
            let mut offers = Vec::new();
            self.target.offer_branch(view, block, view.class(condition), &mut offers);
            for offer in offers {
                self.choice(item, offer.cost, block, &offer.inputs.clone(), Step::Offer(offer, None));
            }
            anchors.push(item);
        }
        Ok(anchors)
    }

    fn phis(&mut self) -> Map<PhiId, PhiPlan> {
        let (view, mut plans) = (self.view, Map::default());
        for (id, phi) in view.program.phis.entries().filter(|(_, phi)| view.graph.is_live(phi.value)) {
            let (home, class) = self.target.phi_home(view, phi);
            self.homes.insert(id, home);
            let mut plan = PhiPlan { class, sources: Vec::new() };
            for &(block, value) in &phi.sources {
                let source = view.class(value);
                let item = self.need(Need::Source(id, block, source));
                let copies = self.target.copy_sources(view, source, home);
                // A copy from the phi's own kind of register is expected to vanish, unless many phis share the source.
                let shared =
                    copies.iter().map(|copy| copy.1).reduce(f32::min).filter(|_| view.constant(source).is_some());
                for (loc, cost) in copies.into_iter().chain([(home, shared.unwrap_or(0.0))]) {
                    self.choice(item, cost, block, &[(source, loc)], Step::Copy);
                }
                plan.sources.push(item);
            }
            plans.insert(id, plan);
        }
        plans
    }

    fn expand(&mut self, item: Item, class: Class, loc: Loc) {
        let view = self.view;
        let block = view.program.skeleton.points[view.facts(class).ready].block;
        for node in view.nodes(class) {
            match node.kind {
                Kind::Part(part) => self.choice(item, 0.0, block, &[(node.args[0], loc)], Step::Part(part)),
                Kind::Phi(phi) if self.homes[&phi] == loc => self.choice(item, 0.0, block, &[], Step::Phi(phi)),
                _ => {}
            }
        }
        let mut offers = self.offers[usize::from(class)].take().unwrap_or_else(|| self.offers_of(class));
        for (offer, point) in offers.extract_if(.., |(offer, _)| offer.at == loc) {
            if offer.pin.is_none_or(|pin| block <= pin) {
                let cost = offer.cost + self.pricing.surcharges[loc.0 as usize];
                self.choice(item, cost, block, &offer.inputs.clone(), Step::Offer(offer, point));
            }
        }
        self.offers[usize::from(class)] = Some(offers);
    }

    fn offers_of(&self, class: Class) -> Offers {
        let (view, target) = (self.view, self.target);
        let (mut all, mut new) = (Offers::new(), Vec::new());
        shapes::for_each(view, target, class, &mut |shape, point| {
            target.offer_machine(view, shape, &mut new);
            all.extend(new.drain(..).map(|offer| (offer, point)));
        });
        for node in view.nodes(class) {
            if let Kind::Call(call) = node.kind {
                target.offer_call(view, class, call, &node.args, &mut new);
                all.extend(new.drain(..).map(|offer| (offer, view.program.calls[call].point)));
            }
        }
        if view.bits(class) > 0 {
            target.offer_moves(view, class, &mut new);
            all.extend(new.into_iter().map(|offer| (offer, None)));
        }
        all
    }
}
