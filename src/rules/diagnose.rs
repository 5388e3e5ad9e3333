//! Why a rule does not apply at a node. The matcher is run on ever weaker copies of the rule, and the first that
//! matches shows what stands in the way.

use super::instance::Instance;
use super::matcher::{Context, Match, Matcher};
use super::pattern::{Head, MOST_VARIABLES, Pattern, Rule, Term};
use super::saturate::FUEL;
use crate::egraph::{Class, Graph, Node};
use crate::ops::Flags;

/// What keeps a rule from applying at a node that has the operator at its root. Nearer misses come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// Nothing: the graph has its right side in the same class.
    Known,
    /// It matches, and would be news.
    Budget,
    /// Its right side has no meaning here: its widths disagree, or it folds to an infinity, a NaN or a denormal.
    Meaningless,
    /// The matched operations have these restrictions, which the rule needs lifted.
    Restricted(Flags),
    /// The condition with this index fails.
    Condition(usize),
    /// The operators are right, and a width is not.
    Width,
    /// Only one part of the pattern fails: how many operations that has, and its path of operand indices.
    Part(usize, Vec<usize>),
    /// More than one part fails.
    Shape,
}

/// Asks what stands in a rule's way.
pub struct Diagnosis<'a> {
    graph: &'a Graph,
    context: &'a Context<'a>,
    rule: &'a Rule,
    /// A copy of the graph to build right sides in.
    scratch: Graph,
}

impl<'a> Diagnosis<'a> {
    /// Prepares to look at one rule in a finished graph.
    pub fn new(graph: &'a Graph, context: &'a Context<'a>, rule: &'a Rule) -> Self {
        Self { graph, context, rule, scratch: graph.clone() }
    }

    /// The obstacle at a node of a class, unless the node has another operator than the rule's root.
    pub fn at(&mut self, class: Class, node: &Node) -> Option<Obstacle> {
        let (rule, head) = (self.rule, Head::of(node.kind)?.0);
        if !matches!(rule.left.term, Term::Apply(root, _) if root == head) {
            return None;
        }
        if let Some(found) = self.first(rule, node) {
            let equal = Instance { found: &found }.add(&mut self.scratch, &rule.right, Some(node.bits), 0);
            return Some(equal.map_or(Obstacle::Meaningless, |equal| match self.scratch.find(equal) == class {
                true => Obstacle::Known,
                false => Obstacle::Budget,
            }));
        }
        let mut weaker = Rule { forbidden: Flags::NONE, ..rule.clone() };
        if let Some(found) = self.first(&weaker, node) {
            return Some(Obstacle::Restricted(found.flags.unwrap_or_default() & rule.forbidden));
        }
        while weaker.conditions.pop().is_some() {
            if self.first(&weaker, node).is_some() {
                return Some(Obstacle::Condition(weaker.conditions.len()));
            }
        }
        forget_widths(&mut weaker.left);
        if self.first(&weaker, node).is_some() {
            return Some(Obstacle::Width);
        }
        let whole = weaker.left.clone();
        let mut paths = Vec::new();
        parts(&whole, &mut Vec::new(), &mut paths);
        let blame = |path: Vec<usize>| {
            let (left, size) = blank(&whole, &path)?;
            self.first(&Rule { left, ..weaker.clone() }, node).map(|_| Obstacle::Part(size, path))
        };
        Some(paths.into_iter().find_map(blame).unwrap_or(Obstacle::Shape))
    }

    fn first(&self, rule: &Rule, node: &Node) -> Option<Match> {
        let mut first = None;
        let mut matcher = Matcher { graph: self.graph, rule, context: self.context, fuel: FUEL };
        matcher.search(node, &mut |found| first = first.or(Some(found)));
        first
    }
}

fn forget_widths(pattern: &mut Pattern) {
    pattern.bits = None;
    if let Term::Apply(_, args) = &mut pattern.term {
        args.iter_mut().for_each(forget_widths);
    }
}

/// The path of each part below the root, the parts of a part before it, and later operands first: a variable is to
/// blame where it comes again.
fn parts(pattern: &Pattern, path: &mut Vec<usize>, paths: &mut Vec<Vec<usize>>) {
    let Term::Apply(_, args) = &pattern.term else { return };
    for (at, arg) in args.iter().enumerate().rev() {
        path.push(at);
        parts(arg, path, paths);
        paths.push(path.clone());
        path.pop();
    }
}

/// A pattern with a new variable at a path, unless it has no room for one, and how many operations that replaces.
fn blank(pattern: &Pattern, path: &[usize]) -> Option<(Pattern, usize)> {
    fn has(pattern: &Pattern, wanted: u8) -> bool {
        match &pattern.term {
            Term::Apply(_, args) => args.iter().any(|arg| has(arg, wanted)),
            term => matches!(term, Term::Variable { slot, .. } if *slot == wanted),
        }
    }
    let slot = (0..MOST_VARIABLES as u8).find(|&slot| !has(pattern, slot))?;
    let mut copy = pattern.clone();
    let part = path.iter().try_fold(&mut copy, |part, &at| match &mut part.term {
        Term::Apply(_, args) => args.get_mut(at),
        _ => None,
    })?;
    let size = part.operations();
    part.term = Term::Variable { slot, constant: false };
    Some((copy, size))
}
