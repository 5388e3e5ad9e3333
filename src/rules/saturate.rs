//! Applies a set of rules until nothing changes or a budget runs out.

use super::instance::Instance;
use super::matcher::{Context, Match, Matcher};
use super::pattern::{Head, Rule, Term};
use super::tally::{Names, Usage, Watch};
use super::witness::witness;
use crate::Map;
use crate::egraph::{Class, Graph, Node, Witness};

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
pub(super) const FUEL: usize = 2000;

/// Rules, found by the operator at their root.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Rule>,
    by_head: Map<Head, Vec<usize>>,
}

/// A rule's match at one of a class's nodes.
struct Site {
    rule: usize,
    class: Class,
    node: usize,
    found: Match,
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

    /// Grows a graph with the rules that `watch` does not leave out.
    pub fn saturate(&self, graph: &mut Graph, context: &Context, budget: Budget, watch: &mut Watch) {
        let (enabled, mut usages) = (self.enabled(&watch.without), vec![Usage::default(); self.rules.len()]);
        for _ in 0..budget.rounds {
            let mut sites = Vec::new();
            for &class in graph.classes() {
                for (at, node) in graph.nodes(class).iter().enumerate() {
                    for rule in self.rooted_at(node).filter(|&rule| enabled[rule]) {
                        let end = sites.len().saturating_add(budget.matches_per_node);
                        watch.timed(&mut usages[rule], |usage| {
                            self.search_at(graph, context, rule, node, &mut |found| {
                                usage.matches += 1;
                                sites.extend((sites.len() < end).then_some(Site { rule, class, node: at, found }));
                            });
                        });
                    }
                }
            }
            // If the budget ends within this round, let it end in the rules that grow the graph most.
            sites.sort_by_cached_key(|site| self.rules[site.rule].right.operations());
            let (mut changed, mut stopped) = (false, false);
            for site in &sites {
                if graph.size() >= budget.nodes && self.rules[site.rule].right.operations() > 0 {
                    (stopped, usages[site.rule].mattered) = (true, true);
                    break;
                }
                changed |= watch.timed(&mut usages[site.rule], |usage| self.apply(graph, site, usage));
            }
            graph.refresh();
            if stopped || !changed {
                break;
            }
        }
        self.rules.iter().zip(usages).for_each(|(rule, usage)| watch.add(rule.name.as_str(), usage));
    }

    /// Returns whether the union is news.
    fn apply(
        &self,
        graph: &mut Graph,
        &Site { rule: index, class, node, ref found }: &Site,
        usage: &mut Usage,
    ) -> bool {
        let (rule, size) = (&self.rules[index], graph.size());
        graph.begin();
        let news = self.instantiate(graph, index, class, found).is_some_and(|equal| {
            if let Some(number) = graph.number(&graph.nodes(class)[node]) {
                graph.note_return(number, equal, rule.name);
            }
            let matched = |graph: &Graph| witness(graph, rule, found, &graph.nodes(class)[node]);
            graph.union_of(class, equal, rule.name, |graph| matched(graph).unwrap_or(Witness::Leaf(class)))
        });
        if news {
            log::trace!("{} applies to class {class}", rule.name);
        }
        let nodes = (graph.size() - size) as u64;
        *usage += Usage { applied: news.into(), nodes, mattered: news || nodes > 0, ..Usage::default() };
        news
    }

    /// Whether each rule is outside a set of names.
    pub(super) fn enabled(&self, without: &Names) -> Vec<bool> {
        self.rules.iter().map(|rule| without.is_empty() || !without.contains(rule.name.as_str())).collect()
    }

    /// The rules that have a node's operator at their root.
    pub(super) fn rooted_at(&self, node: &Node) -> impl Iterator<Item = usize> + use<'_> {
        Head::of(node.kind).and_then(|(head, _)| self.by_head.get(&head)).into_iter().flatten().copied()
    }

    /// Reports each match of one rule that has `node` at its root.
    pub(super) fn search_at(
        &self,
        graph: &Graph,
        context: &Context,
        rule: usize,
        node: &Node,
        found: &mut dyn FnMut(Match),
    ) {
        Matcher { graph, rule: &self.rules[rule], context, fuel: FUEL }.search(node, found);
    }

    /// Adds the right side of a rule that has matched in a class.
    pub(super) fn instantiate(&self, graph: &mut Graph, rule: usize, class: Class, found: &Match) -> Option<Class> {
        let mixture =
            if found.mixed { found.mixture.wrapping_mul(4099).wrapping_add(rule as u32) | 1 << 31 } else { 0 };
        let bits = graph.facts(class).bits;
        Instance { found }.add(graph, &self.rules[rule].right, Some(bits), mixture)
    }
}
