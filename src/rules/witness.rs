//! The nodes behind a match, for a journal. A match itself holds only the classes of its variables.

use super::matcher::Match;
use super::pattern::{Head, Pattern, Rule, Term};
use crate::egraph::{Class, Graph, Node, Witness};

/// The nodes that a rule has matched from `node` down, in the snapshot of a journaled graph.
pub(super) fn witness(graph: &Graph, rule: &Rule, found: &Match, node: &Node) -> Option<Witness> {
    Finder { graph, rule, found }.at_node(&rule.left, node)
}

struct Finder<'a> {
    graph: &'a Graph,
    rule: &'a Rule,
    found: &'a Match,
}

impl Finder<'_> {
    fn at_node(&self, pattern: &Pattern, node: &Node) -> Option<Witness> {
        let (Term::Apply(head, args), (actual, flags)) = (&pattern.term, Head::of(node.kind)?) else { return None };
        if *head != actual || flags.intersects(self.rule.forbidden) {
            return None;
        }
        let in_order = |swap: usize| {
            let pattern = |at: usize| &args[if at < 2 { at ^ swap } else { at }];
            node.args.iter().enumerate().map(|(at, &class)| self.in_class(pattern(at), class)).collect::<Option<_>>()
        };
        let operands = in_order(0).or_else(|| node.op().filter(|op| op.is_commutative()).and_then(|_| in_order(1)))?;
        Some(Witness::Node(self.graph.number(node)?, operands))
    }

    fn in_class(&self, pattern: &Pattern, class: Class) -> Option<Witness> {
        let (facts, nodes) = (self.graph.facts(class), self.graph.nodes(class));
        let constant = || Some(Witness::Node(self.graph.number(nodes.first()?)?, Vec::new()));
        match pattern.term {
            _ if pattern.bits.is_some_and(|bits| bits != facts.bits) => None,
            Term::Variable { slot, .. } if self.found.variables[usize::from(slot)] != Some(class) => None,
            Term::Variable { constant: true, .. } => constant(),
            Term::Variable { .. } => Some(Witness::Leaf(class)),
            Term::Literal(literal) if facts.constant.is_some() && facts.constant == literal.at(facts.bits) => {
                constant()
            }
            _ => nodes.iter().find_map(|node| self.at_node(pattern, node)),
        }
    }
}
