//! Applies a set of rules until nothing changes or a budget runs out.

use super::instance::Instance;
use super::matcher::{Context, Match, Matcher};
use super::pattern::{Head, Rule, Term};
use crate::Map;
use crate::egraph::{Class, Graph};

/// How far saturation may go. It counts work, so that a run is the same every time.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most rounds of matching and applying.
    pub rounds: usize,
    /// The size of the graph at which it stops.
    pub nodes: usize,
    /// The most matches that one rule may apply at one node in a round.
    pub matches_per_node: usize,
}

/// The most nodes that one rule may look at below one node, which bounds a deep pattern in a dense graph.
const FUEL: usize = 2000;

/// Rules, found by the operator at their root.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Rule>,
    by_head: Map<Head, Vec<usize>>,
}

impl RuleSet {
    /// Adds a rule.
    pub fn push(&mut self, rule: Rule) {
        if let Term::Apply(head, _) = rule.left.term {
            self.by_head.entry(head).or_default().push(self.rules.len());
        }
        self.rules.push(rule);
    }

    /// The rules, in the order of their files and lines.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Grows a graph, and returns whether it saturated.
    pub fn saturate(&self, graph: &mut Graph, context: &Context, budget: Budget) -> bool {
        for _ in 0..budget.rounds {
            let mut matches = self.search(graph, context, budget);
            // If the budget ends within this round, let it end in the rules that grow the graph most.
            matches.sort_by_cached_key(|&(rule, ..)| self.rules[rule].right.operations());
            let (mut changed, mut stopped) = (false, false);
            for (index, class, found) in &matches {
                let rule = &self.rules[*index];
                if graph.size() >= budget.nodes && rule.right.operations() > 0 {
                    stopped = true;
                    break;
                }
                let mixture = if found.mixed {
                    found.mixture.wrapping_mul(4099).wrapping_add(*index as u32) | 1 << 31
                } else {
                    0
                };
                let bits = graph.facts(*class).bits;
                if let Some(equal) = (Instance { found }).add(graph, &rule.right, Some(bits), mixture) {
                    let news = graph.union(*class, equal, rule.name);
                    changed |= news;
                    if news {
                        log::trace!("{} applies to class {class}", rule.name);
                    }
                }
            }
            graph.refresh();
            if stopped || !changed {
                return !stopped;
            }
        }
        false
    }

    fn search(&self, graph: &Graph, context: &Context, budget: Budget) -> Vec<(usize, Class, Match)> {
        let mut matches = Vec::new();
        for &class in graph.classes() {
            for node in graph.nodes(class) {
                let rules = Head::of(node.kind).and_then(|(head, _)| self.by_head.get(&head));
                for &index in rules.into_iter().flatten() {
                    let end = matches.len().saturating_add(budget.matches_per_node);
                    let mut matcher = Matcher { graph, rule: &self.rules[index], context, fuel: FUEL };
                    matcher.search(node, &mut |found| {
                        if matches.len() < end {
                            matches.push((index, class, found));
                        }
                    });
                }
            }
        }
        matches
    }
}
