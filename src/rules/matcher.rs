//! Finds where a rule applies.
//!
//! egg's own patterns cannot ignore a node's float restrictions and then report them, nor try commuting operands both
//! ways, so this is a small backtracking matcher over the graph's snapshot.

use smallvec::SmallVec;

use super::instance::Instance;
use super::pattern::{Condition, Head, MOST_VARIABLES, Pattern, Property, Relation, Rule, Term};
use crate::Map;
use crate::egraph::{Class, Graph, Node};
use crate::ir::{Uniformity, has_flags, mask};
use crate::ops::Flags;

/// What conditions may ask about beside the graph.
pub struct Context<'a> {
    /// Whether a feature is on or a trait holds.
    pub has: &'a dyn Fn(&str) -> bool,
    /// How often the input program reads each class that it has.
    pub readers: &'a Map<Class, u32>,
}

impl Context<'_> {
    /// A class that only rewriting has made counts as read once.
    fn is_single_use(&self, class: Class) -> bool {
        self.readers.get(&class).is_none_or(|&count| count == 1)
    }
}

/// One place where a rule applies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Match {
    /// The class of each variable.
    pub variables: [Option<Class>; MOST_VARIABLES],
    /// The restrictions of all matched operations, if any of them can have restrictions.
    pub flags: Option<Flags>,
    /// Whether they differ in their restrictions.
    pub mixed: bool,
    /// A hash of those restrictions, in order.
    pub mixture: u32,
    /// Whether the input program reads an operation below the root more than once.
    pub shared: bool,
}

/// A search for one rule.
pub struct Matcher<'a> {
    /// The graph.
    pub graph: &'a Graph,
    /// The rule.
    pub rule: &'a Rule,
    /// What its conditions may ask about.
    pub context: &'a Context<'a>,
    /// How many more nodes it may look at.
    pub fuel: usize,
}

type Todo<'a> = SmallVec<[(&'a Pattern, Class); 12]>;

impl<'a> Matcher<'a> {
    /// Reports each match that has `node` at its root.
    pub fn search(&mut self, node: &Node, found: &mut dyn FnMut(Match)) {
        if self.rule.left.bits.is_none_or(|bits| bits == node.bits) {
            self.enter(&self.rule.left, node, &mut Todo::new(), Match::default(), found);
        }
    }

    fn enter(
        &mut self,
        pattern: &'a Pattern,
        node: &Node,
        todo: &mut Todo<'a>,
        mut so_far: Match,
        found: &mut dyn FnMut(Match),
    ) {
        let (Term::Apply(head, args), Some((actual, flags))) = (&pattern.term, Head::of(node.kind)) else { return };
        if *head != actual || flags.intersects(self.rule.forbidden) || self.fuel == 0 {
            return;
        }
        self.fuel -= 1;
        if !matches!(head, Head::Alu(op) if !has_flags(*op)) {
            so_far.mixed |= so_far.flags.is_some_and(|others| others != flags);
            so_far.flags = Some(so_far.flags.unwrap_or(flags) | flags);
            so_far.mixture = so_far.mixture.wrapping_mul(67).wrapping_add(u32::from(flags.bits()) + 1);
        }
        let base = todo.len();
        todo.extend(args.iter().zip(node.args.iter().copied()).rev());
        self.solve(todo, so_far, found);
        if matches!(head, Head::Alu(op) if op.is_commutative()) && node.args[0] != node.args[1] {
            let top = todo.len() - 1;
            (todo[top].1, todo[top - 1].1) = (node.args[1], node.args[0]);
            self.solve(todo, so_far, found);
        }
        todo.truncate(base);
    }

    /// Matches everything on `todo`, and leaves it as it was.
    fn solve(&mut self, todo: &mut Todo<'a>, mut so_far: Match, found: &mut dyn FnMut(Match)) {
        let Some((pattern, class)) = todo.pop() else {
            if self.rule.conditions.iter().all(|condition| self.holds(condition, &so_far)) {
                found(so_far);
            }
            return;
        };
        let facts = self.graph.facts(class);
        if pattern.bits.is_none_or(|bits| bits == facts.bits) {
            let fits = match pattern.term {
                Term::Variable { slot, constant } => {
                    (!constant || facts.constant.is_some())
                        && *so_far.variables[slot as usize].get_or_insert(class) == class
                }
                Term::Literal(literal) => facts.constant.is_some() && facts.constant == literal.at(facts.bits),
                Term::Width(_) => false,
                Term::Apply(..) => {
                    so_far.shared = so_far.shared || !self.context.is_single_use(class);
                    for node in self.graph.nodes(class) {
                        self.enter(pattern, node, todo, so_far, found);
                    }
                    false
                }
            };
            if fits {
                self.solve(todo, so_far, found);
            }
        }
        todo.push((pattern, class));
    }

    fn holds(&self, condition: &Condition, found: &Match) -> bool {
        let instance = Instance { found };
        match condition {
            Condition::Has(name) => (self.context.has)(name),
            Condition::Unshared => !found.shared,
            Condition::Not(inner) => !self.holds(inner, found),
            Condition::Any(options) => options.iter().any(|option| self.holds(option, found)),
            Condition::Holds(test) => {
                instance.facts(self.graph, test, Some(1)).is_some_and(|facts| facts.constant == Some(1))
            }
            Condition::Property(property, slot) => {
                let class = instance.class(*slot);
                let facts = self.graph.facts(class);
                match property {
                    Property::Constant => facts.constant.is_some(),
                    Property::Hoistable => facts.uniformity == Uniformity::Draw,
                    Property::Uniform => facts.uniformity != Uniformity::Divergent,
                    Property::NotNegative => facts.float.low >= 0.0,
                    Property::NotPositive => facts.float.high <= 0.0,
                    Property::AtMostOne => facts.float.high <= 1.0,
                    Property::AtLeastOne => facts.float.low >= 1.0,
                    Property::NotZero => facts.float.low > 0.0 || facts.float.high < 0.0,
                    Property::Number => !facts.float.nan,
                    Property::Finite => facts.float.is_finite(),
                    Property::Integral => facts.float.integral,
                    Property::SingleUse => self.context.is_single_use(class),
                }
            }
            Condition::Relation(relation, a, b) => {
                let Some((a, b)) = instance.facts(self.graph, a, None).zip(instance.facts(self.graph, b, None)) else {
                    return false;
                };
                let (x, y, limit) = (a.integer, b.integer, u64::from(mask(a.bits)));
                match relation {
                    Relation::FitsUnsigned => b.constant.is_some_and(|bits| x.most <= mask(bits.min(32) as u8)),
                    Relation::FitsSigned => b.constant.is_some_and(|bits| u32::from(x.signed_width) <= bits),
                    Relation::AtMost => b.constant.is_some_and(|most| x.most <= most),
                    Relation::Disjoint => x.maybe & y.maybe == 0,
                    Relation::SumFits => u64::from(x.most) + u64::from(y.most) <= limit,
                    Relation::ProductFits => u64::from(x.most) * u64::from(y.most) <= limit,
                }
            }
        }
    }
}
