//! Greedy destructive rewriting, as a control for saturation.
//!
//! As in Mesa's `nir_opt_algebraic`, the first rule that matches a value replaces it, whatever that costs, and passes
//! repeat until one changes nothing.

use super::matcher::Context;
use super::saturate::RuleSet;
use super::tally::{Names, Usage, Watch};
use crate::Map;
use crate::egraph::{Class, Graph};
use crate::ir::Program;

/// Rules that undo each other within a phase never come to rest.
const MOST_PASSES: usize = 32;
/// Nor do rules that only expand. A phase ends at this many times its first size.
const MOST_GROWTH: usize = 8;
/// It gets this many nodes more, so that a small program has room too.
const SPARE_NODES: usize = 1000;

impl RuleSet {
    /// Rewrites a graph that has had no unions with the rules of one phase. `<=>` goes from left to right only.
    pub fn rewrite(
        &self,
        mut graph: Graph,
        program: &Program,
        has: &dyn Fn(&str) -> bool,
        phase: &Names,
        watch: &mut Watch,
    ) -> Graph {
        let (rules, limit) = (self.rules(), graph.size() * MOST_GROWTH + SPARE_NODES);
        let mut enabled = self.enabled(&watch.without);
        for (index, rule) in rules.iter().enumerate() {
            enabled[index] &= phase.contains(rule.name.as_str()) && (index == 0 || rules[index - 1].name != rule.name);
        }
        let mut usages = vec![Usage::default(); rules.len()];
        for _ in 0..MOST_PASSES {
            let (mut readers, mut changed) = (Map::<Class, u32>::default(), false);
            graph = graph.rewritten(program, |copy, class, count| {
                let node = copy.nodes(class)[0].clone();
                let mut apply = |index: usize| {
                    watch.timed(&mut usages[index], |usage| {
                        let (mut first, size) = (None, copy.size());
                        let context = Context { has, readers: &readers };
                        self.search_at(copy, &context, index, &node, &mut |found| first = first.or(Some(found)));
                        usage.matches += u64::from(first.is_some());
                        let image = self.instantiate(copy, index, class, &first?).filter(|&image| image != class)?;
                        *usage += Usage {
                            applied: 1,
                            nodes: (copy.size() - size) as u64,
                            mattered: true,
                            ..Usage::default()
                        };
                        Some(image)
                    })
                };
                let image = self.rooted_at(&node).filter(|&index| enabled[index]).find_map(&mut apply).unwrap_or(class);
                changed |= image != class;
                *readers.entry(image).or_default() += count;
                image
            });
            if !changed || graph.size() > limit {
                break;
            }
        }
        rules.iter().zip(usages).for_each(|(rule, usage)| watch.add(rule.name.as_str(), usage));
        // What was replaced must not be there for lowering to find.
        graph.rewritten(program, |_, class, _| class)
    }
}
