//! From the regions in which two extractions differ to wins, each with its proof.

use std::collections::{BTreeMap, VecDeque};

use super::diff::{Diff, Region, Root};
use super::listing::{Chosen, Listing};
use super::way::Way;
use super::{Cause, Explainer, Win};
use crate::compile::Kept;
use crate::egraph::{Class, Link, Proofs, Term};
use crate::extract::Item;
use crate::ir::ValueId;
use crate::select::Step;
use crate::{Map, Set};

/// Costs are sums of single-precision prices, so less than this is only their rounding.
const ROUNDING: f64 = 1e-4;
/// A rewrite that loses more than this is taken to be the price of a win beside it. Less is the drift of the search.
const SACRIFICE: f64 = 0.25;

/// A root, with the input program's value for it and the chain from there to what was extracted.
pub(super) struct Proven {
    value: Option<ValueId>,
    /// The other value that it has turned out to be.
    survivor: Option<ValueId>,
    pub chain: Vec<Link>,
}

/// The difference between the extractions, proven.
pub(super) struct Evidence<'a> {
    pub proofs: Proofs<'a>,
    diff: Diff,
    /// By region.
    pub roots: Vec<Vec<Proven>>,
    pub chosen: Chosen,
}

/// The terms of the later extraction, down to the borders.
struct Terms<'a, 'p> {
    kept: &'a Kept,
    borders: &'a Set<Class>,
    proofs: &'a mut Proofs<'p>,
    known: Map<Item, Term>,
}

impl Terms<'_, '_> {
    fn computed(&mut self, item: Item) -> Term {
        self.known.get(&item).copied().unwrap_or_else(|| {
            let term = self.of(&Way::of(self.kept, self.kept.choice(item)));
            *self.known.entry(item).or_insert(term)
        })
    }

    fn of(&mut self, way: &Way) -> Term {
        match way {
            Way::Input(item) => match self.kept.choices.needs[*item].class() {
                class if self.borders.contains(&class) => self.proofs.oldest(class),
                _ => self.computed(*item),
            },
            Way::Implied(class) => match self.kept.graph.facts(*class).constant {
                Some(_) => self.proofs.add(self.kept.graph.nodes(*class)[0].clone()),
                None => self.proofs.oldest(*class),
            },
            Way::Node(_, node, operands) => {
                let mut node = node.clone();
                node.args.iter_mut().zip(operands).for_each(|(arg, way)| *arg = self.of(way));
                self.proofs.add(node)
            }
        }
    }
}

impl<'a> Explainer<'a> {
    /// Finds where the extractions differ, and proves each value equal across them.
    pub(super) fn evidence(&self) -> Evidence<'a> {
        let (before, after) = (&self.trace.before, &self.trace.after);
        let (diff, mut proofs) = (Diff::new(self.trace), Proofs::new(self.graph));
        let values = before.graph.first_values();
        let value = |item: Item| values.get(&before.choices.needs[item].class()).copied();

        let mut terms = Terms { kept: after, borders: &diff.borders, proofs: &mut proofs, known: Map::default() };
        let ends = |root: &Root| {
            let oldest = terms.proofs.oldest(after.choices.needs[root.after].class());
            let original = |item| value(item).map_or(oldest, |value| terms.proofs.original(value));
            let (from, survivor) = (original(root.before), root.survivor.map(original));
            [from, survivor.unwrap_or_else(|| terms.computed(root.after))]
        };
        let pairs: Vec<[Term; 2]> = diff.regions.iter().flat_map(|region| &region.roots).map(ends).collect();
        let mut chains = proofs.chains(&pairs).into_iter();
        let mut prove = |root: &Root| Proven {
            value: value(root.before),
            survivor: root.survivor.and_then(value),
            chain: chains.next().unwrap_or_default(),
        };
        let roots = diff.regions.iter().map(|region| region.roots.iter().map(&mut prove).collect()).collect();

        // What an instruction computes goes before what another absorbs.
        let (ways, mut chosen) = (after.ways().map(|pair| pair.1).collect::<Vec<_>>(), Chosen::default());
        for (class, node) in
            ways.iter().flat_map(|way| way.nodes().into_iter().take(1)).chain(ways.iter().flat_map(Way::nodes))
        {
            chosen.entry(class).or_insert_with(|| node.clone());
        }
        Evidence { proofs, diff, roots, chosen }
    }

    /// The wins, largest first.
    pub fn wins(&self) -> Vec<Win> {
        self.wins_of(&self.evidence()).into_iter().map(|pair| pair.0).collect()
    }

    /// The same, each with the events of its chain.
    pub(super) fn wins_of(&self, evidence: &Evidence) -> Vec<(Win, Vec<Link>)> {
        let mut name = self.by_nir(&evidence.proofs);
        let mut wins: Vec<_> = self.groups(evidence).iter().map(|group| self.win(evidence, group, &mut name)).collect();
        wins.retain(|(win, _)| win.saved.abs() > ROUNDING);
        wins.sort_by(|a, b| b.0.saved.total_cmp(&a.0.saved).then(a.0.lines.cmp(&b.0.lines)));
        wins
    }

    fn is_rewritten(&self, proven: &Proven) -> bool {
        proven.chain.iter().any(|link| self.rewrites(&self.graph.events()[link.event]))
    }

    /// The regions of each win. A rewrite changes which registers its neighbours read, and may need a dearer form of
    /// one of them, so such regions go with the nearest rewrite that gains.
    fn groups(&self, evidence: &Evidence) -> Vec<Vec<usize>> {
        let regions = &evidence.diff.regions;
        let rewritten: Vec<bool> =
            evidence.roots.iter().map(|roots| roots.iter().any(|root| self.is_rewritten(root))).collect();
        let own: f64 = regions.iter().zip(&rewritten).filter(|pair| *pair.1).map(|pair| pair.0.saved).sum();
        log::debug!("rewritten regions save {own:.2} by themselves");
        let follows = |at: usize| !rewritten[at] || regions[at].saved < -SACRIFICE;
        let mut order: Vec<usize> = (0..regions.len()).collect();
        order.sort_by(|&a, &b| regions[b].saved.total_cmp(&regions[a].saved));
        let (mut leaders, mut groups) = (vec![None; regions.len()], BTreeMap::<usize, Vec<usize>>::new());
        let gains = order.iter().copied().filter(|&at| rewritten[at] && regions[at].saved > ROUNDING).collect();
        for seeds in [gains].into_iter().chain(order.iter().map(|&at| vec![at])) {
            let mut queue: VecDeque<(usize, usize)> = seeds.iter().map(|&at| (at, at)).collect();
            while let Some((at, leader)) = queue.pop_front() {
                if leaders[at].is_none() {
                    leaders[at] = Some(leader);
                    groups.entry(leader).or_default().push(at);
                    queue.extend(
                        regions[at].neighbours.iter().filter(|&&next| follows(next)).map(|&next| (next, leader)),
                    );
                }
            }
        }
        groups.into_values().collect()
    }

    fn win(
        &self,
        evidence: &Evidence,
        group: &[usize],
        name: &mut dyn FnMut(Term, bool) -> Option<String>,
    ) -> (Win, Vec<Link>) {
        let regions: Vec<&Region> = group.iter().map(|&at| &evidence.diff.regions[at]).collect();
        let mut roots: Vec<&Proven> = group.iter().flat_map(|&at| &evidence.roots[at]).collect();
        roots.sort_by_key(|proven| proven.value);
        let mut seen = Set::default();
        let links = roots.iter().flat_map(|proven| &proven.chain).filter(|link| seen.insert(link.event));
        let links: Vec<Link> = links.copied().collect();
        let event = |link: &Link| &self.graph.events()[link.event];

        let rewritten = roots.iter().any(|proven| self.is_rewritten(proven));
        let [mut before, mut after] = [(); 2].map(|()| Listing::new(self, &evidence.diff.borders));
        for proven in roots.iter().filter(|proven| !rewritten || self.is_rewritten(proven)) {
            let Some((value, name)) = proven.value.and_then(|value| Some((value, self.names.value(value)?))) else {
                continue;
            };
            before.add_before(value);
            match proven.survivor.and_then(|survivor| self.names.value(survivor)) {
                Some(survivor) => after.add_equal(name, survivor, self.graph.class_of(value)),
                None => after.add_after(name, self.graph.class_of(value), &evidence.chosen),
            }
        }
        let mut lines = before.lines.clone();
        lines.retain(|&line| line > 0 && self.names.has_lines);
        lines.sort_unstable();
        lines.dedup();

        let kept = [&self.trace.before, &self.trace.after];
        let [old, new] = [0, 1].map(|at| self.count(kept[at], regions.iter().flat_map(|region| &region.items[at])));
        let (removed, added) = (less(&old, &new), less(&new, &old));
        let reselected = removed.keys().chain(added.keys()).any(|name| !Step::MOVES.contains(&name.as_str()));
        let mut lowering: Vec<&str> =
            links.iter().map(event).filter(|event| self.lowers(event)).map(|event| event.reason.as_str()).collect();
        lowering.sort_unstable();
        lowering.dedup();
        let cause = match rewritten {
            true => Cause::Rewriting,
            false if !lowering.is_empty() && reselected => Cause::Selection,
            false => Cause::Placement,
        };
        let steps = links.iter().filter(|link| self.rewrites(event(link)));
        let win = Win {
            saved: regions.iter().map(|region| region.saved).sum(),
            cause,
            lines,
            before: before.definitions(),
            after: if rewritten { after.definitions() } else { before.definitions() },
            given: if rewritten { Listing::given(&before, &after) } else { Vec::new() },
            removed,
            added,
            steps: steps.map(|&link| self.step(&evidence.proofs, link, name)).collect(),
            lowering,
        };
        (win, links)
    }

    /// The instructions of some items, but for those that cost nothing.
    fn count<'i>(&self, kept: &Kept, items: impl Iterator<Item = &'i Item>) -> BTreeMap<String, u32> {
        let mut counts = BTreeMap::new();
        for choice in items.map(|&item| kept.choice(item)).filter(|&choice| kept.choices.problem.cost(choice) > 0.0) {
            *counts.entry(self.instruction(&kept.choices.steps[choice])).or_default() += 1;
        }
        counts
    }

    /// What a step is called among instructions, where the copy into a phi is one more move.
    pub(super) fn instruction(&self, step: &Step) -> String {
        match step {
            Step::Copy => Step::MOVES[0].into(),
            step => step.name(&self.trace.program, |opcode| self.compiler.isa().opcode_name(opcode)),
        }
    }
}

fn less(counts: &BTreeMap<String, u32>, others: &BTreeMap<String, u32>) -> BTreeMap<String, u32> {
    let rest = counts.iter().map(|(name, count)| (name.clone(), count.saturating_sub(*others.get(name).unwrap_or(&0))));
    rest.filter(|entry| entry.1 > 0).collect()
}
