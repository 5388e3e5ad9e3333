//! Lays two extractions of one program over each other, and cuts their difference into regions.
//!
//! A class that both compute is a border: what happens above it and below it is independent. A class that only one
//! computes belongs with all its readers. Moves and constants are no borders and join nothing: each is charged to one
//! reader. Every item that differs is in exactly one region.

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::{Kept, Trace};
use crate::egraph::Class;
use crate::extract::Item;
use crate::ir::{BlockId, Opcode, PhiId};
use crate::select::{Loc, Need, Offer, Recipe, Step};
use crate::{Map, Set};

/// A class of the later graph, or else one of the earlier graph that it lacks.
type Shared = Result<Class, Class>;

/// What an item is in both extractions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Value(Shared),
    Move(Shared, Loc),
    Branch(BlockId),
    Source(PhiId, BlockId),
}

/// Items that agree in this are no difference: their key, instruction, operands and cost.
type Signature = (Key, Option<Opcode>, Vec<Shared>, u64);

/// A value that both extractions compute, and not in the same way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    pub before: Item,
    pub after: Item,
    /// Another item of the earlier extraction that has turned out to be the same value, and now serves for both.
    pub survivor: Option<Item>,
}

/// Items that changed together.
#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    pub roots: Vec<Root>,
    /// The items that only the earlier extraction has, and those that only the later has.
    pub items: [Vec<Item>; 2],
    pub saved: f64,
    /// The regions that it reads or is read by.
    pub neighbours: BTreeSet<usize>,
}

/// The difference between two extractions.
pub(super) struct Diff {
    pub regions: Vec<Region>,
    /// The classes that both compute.
    pub borders: Set<Class>,
}

/// One extraction.
struct Side<'a> {
    kept: &'a Kept,
    /// Its items, each after its inputs.
    order: Vec<Item>,
    keys: Map<Item, Key>,
    signatures: Map<Signature, Vec<Item>>,
    /// The items of each key that is no move.
    computed: BTreeMap<Key, Vec<Item>>,
}

impl<'a> Side<'a> {
    fn new(kept: &'a Kept, shared: impl Fn(Class) -> Shared) -> Self {
        let (choices, order) = (&kept.choices, kept.solution.in_order(&kept.choices.problem));
        let (mut keys, mut signatures, mut computed) = (Map::default(), Map::<_, Vec<_>>::default(), BTreeMap::new());
        for &item in &order {
            let choice = kept.choice(item);
            let key = match choices.needs[item] {
                Need::Value(class, loc) if kept.is_move(item) => Key::Move(shared(class), loc),
                Need::Value(class, _) => Key::Value(shared(class)),
                Need::Branch(block, _) => Key::Branch(block),
                Need::Source(phi, block, _) => Key::Source(phi, block),
            };
            let opcode = match choices.steps[choice] {
                Step::Offer(Offer { recipe: Recipe::Machine { opcode, .. }, .. }, _) => Some(opcode),
                _ => None,
            };
            let mut inputs: Vec<Shared> =
                choices.operands(choice).iter().map(|&it| shared(choices.needs[it].class())).collect();
            inputs.sort_unstable();
            signatures.entry((key, opcode, inputs, choices.problem.cost(choice).to_bits())).or_default().push(item);
            keys.insert(item, key);
            if !kept.is_move(item) {
                computed.entry(key).or_insert_with(Vec::new).push(item);
            }
        }
        Self { kept, order, keys, signatures, computed }
    }

    /// The items that the other extraction has no equal of.
    fn unmatched(&self, other: &Self) -> Set<Item> {
        let matched = |signature| other.signatures.get(signature).map_or(0, Vec::len);
        self.signatures.iter().flat_map(|(signature, items)| items.iter().skip(matched(signature))).copied().collect()
    }

    /// What an item reads, with the moves on the way and what they read.
    fn reads(&self, item: Item) -> Vec<Item> {
        let inputs = |item| self.kept.choices.problem.inputs(self.kept.choice(item));
        let (mut reads, mut next) = (inputs(item).to_vec(), 0);
        while let Some(&read) = reads.get(next) {
            reads.extend_from_slice(if self.kept.is_move(read) { inputs(read) } else { &[] });
            next += 1;
        }
        reads
    }

    fn cost(&self, item: Item) -> f64 {
        self.kept.choices.problem.cost(self.kept.choice(item))
    }
}

/// The class that the later graph has for each class of the earlier one.
fn translate(Trace { before, after, .. }: &Trace) -> Map<Class, Class> {
    let mut classes = Map::default();
    for number in (0..before.graph.size()).map(Class::from) {
        let mut node = before.graph.numbered(number);
        let known = node.args.iter_mut().all(|arg| classes.get(arg).map(|&class| *arg = class).is_some());
        if let Some(class) = known.then(|| after.graph.lookup(node)).flatten() {
            classes.entry(before.graph.find(number)).or_insert(class);
        }
    }
    classes
}

/// A side, a key on it, and an item that the key reads.
type Read = (usize, Key, Item);

/// The key that each differing item of each side is charged to.
type Owners = BTreeMap<(usize, Item), Key>;

/// The owners, and for each changed key those that must be in its region.
fn tie(
    sides: &[Side; 2],
    unmatched: &[Set<Item>; 2],
    reads: &[Read],
    is_border: &dyn Fn(&Key) -> bool,
) -> (Owners, BTreeMap<Key, BTreeSet<Key>>) {
    let (mut owners, mut ties) = (BTreeMap::new(), BTreeMap::<Key, BTreeSet<Key>>::new());
    for (at, side) in sides.iter().enumerate() {
        for &item in unmatched[at].iter().filter(|&&item| !side.kept.is_move(item)) {
            owners.insert((at, item), side.keys[&item]);
            ties.entry(side.keys[&item]).or_default();
        }
    }
    let mut known = usize::MAX;
    while std::mem::replace(&mut known, ties.len() + owners.len()) != known {
        for &(at, reader, read) in reads.iter().filter(|&&(at, _, read)| !sides[at].kept.is_move(read)) {
            let key = sides[at].keys[&read];
            if !is_border(&key) && ties.contains_key(&key) {
                ties.entry(reader).or_default().insert(key);
                ties.entry(key).or_default().insert(reader);
            }
        }
        // A move goes to a reader that has changed anyway, if it has one.
        for changed_only in [true, false] {
            for &(at, reader, read) in reads.iter().filter(|(at, _, read)| unmatched[*at].contains(read)) {
                if !changed_only || ties.contains_key(&reader) {
                    ties.entry(*owners.entry((at, read)).or_insert(reader)).or_default();
                }
            }
        }
    }

    (owners, ties)
}

impl Diff {
    /// The difference between the two extractions of a trace.
    pub fn new(trace: &Trace) -> Self {
        let classes = translate(trace);
        let sides =
            [Side::new(&trace.before, |class| classes.get(&class).copied().ok_or(class)), Side::new(&trace.after, Ok)];
        let unmatched = [sides[0].unmatched(&sides[1]), sides[1].unmatched(&sides[0])];
        let is_shared = |key: &Key| sides.iter().all(|side| side.computed.contains_key(key));
        // What only lowering has made is no value of the program, so a change to it is one to its readers.
        let values = trace.before.graph.first_values();
        let is_value = |&item: &Item| values.contains_key(&trace.before.choices.needs[item].class());
        let is_border = |key: &Key| is_shared(key) && sides[0].computed[key].iter().any(is_value);
        let reads = |at: usize| {
            let side = &sides[at];
            let readers = side.order.iter().filter(|&&item| !side.kept.is_move(item));
            readers.flat_map(move |item| side.reads(*item).into_iter().map(move |read| (at, side.keys[item], read)))
        };
        let reads: Vec<Read> = reads(0).chain(reads(1)).collect();

        let (owners, ties) = tie(&sides, &unmatched, &reads, &is_border);

        let (mut regions, mut region_of) = (Vec::<Region>::new(), Map::default());
        for &first in ties.keys() {
            let mut todo = vec![first];
            regions.extend((!region_of.contains_key(&first)).then(Region::default));
            while let Some(key) = todo.pop() {
                if let std::collections::hash_map::Entry::Vacant(entry) = region_of.entry(key) {
                    entry.insert(regions.len() - 1);
                    todo.extend(&ties[&key]);
                }
            }
        }
        for key in ties.keys().filter(|key| is_border(key)) {
            // A part of a value's old instructions may have become the whole, and is no root.
            let befores: Vec<Item> = sides[0].computed[key].iter().copied().filter(is_value).collect();
            let afters = &sides[1].computed[key];
            let differs = |at: usize, item: &Item| unmatched[at].contains(item);
            let after = *afters.iter().find(|item| differs(1, item)).unwrap_or(&afters[0]);
            let first = *befores.iter().find(|item| !differs(0, item)).unwrap_or(&befores[0]);
            let class = |item| trace.before.choices.needs[item].class();
            let root = |before| Root { before, after, survivor: (class(before) != class(first)).then_some(first) };
            let others = befores.iter().copied().filter(|item| *item != first && differs(0, item));
            regions[region_of[key]].roots.extend([first].into_iter().chain(others).map(root));
        }
        for (&(at, item), key) in &owners {
            let region = &mut regions[region_of[key]];
            region.items[at].push(item);
            region.saved += if at == 0 { sides[at].cost(item) } else { -sides[at].cost(item) };
        }
        for (at, reader, read) in reads {
            let key = owners.get(&(at, read)).unwrap_or(&sides[at].keys[&read]);
            if let (Some(&a), Some(&b)) = (region_of.get(&reader), region_of.get(key)) {
                regions[a].neighbours.insert(b);
                regions[b].neighbours.insert(a);
            }
        }
        let border = |key: &Key| if let Key::Value(Ok(class)) = key { is_border(key).then_some(*class) } else { None };
        Self { regions, borders: sides[1].computed.keys().filter_map(border).collect() }
    }
}
