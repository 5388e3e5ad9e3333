//! The widths at which the left side of a rule can match.

use super::meaning::Meanings;
use crate::ir::has_operation;
use crate::ops::Op;
use crate::rules::{Head, Pattern, Term};

/// The widths of the graph's values. A place is 64 bits wide only if the rule says so.
const WIDTHS: [u8; 4] = [32, 16, 8, 1];

/// The most ways to size one rule.
pub const MOST_CASES: usize = 256;

/// The places of a pattern, numbered in the order that they are written, in sets that share a width.
#[derive(Default)]
struct Places<'a> {
    parents: Vec<usize>,
    variables: Vec<(u8, usize)>,
    /// The widths that the rule and the types demand.
    demanded: Vec<(usize, u8)>,
    /// The widths that an instruction reads and writes. Narrower values are a special case of those.
    usual: Vec<(usize, u8)>,
    /// The place of each operation's unsized types.
    operations: Vec<(usize, Op)>,
    literals: Vec<(usize, &'a Pattern)>,
}

impl<'a> Places<'a> {
    fn find(&self, place: usize) -> usize {
        if self.parents[place] == place { place } else { self.find(self.parents[place]) }
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
    }

    fn visit(&mut self, pattern: &'a Pattern, meanings: &Meanings) -> usize {
        let place = self.parents.len();
        self.parents.push(place);
        self.demanded.extend(pattern.bits.map(|bits| (place, bits)));
        match &pattern.term {
            Term::Variable { slot, .. } => match self.variables.iter().find(|known| known.0 == *slot) {
                Some(&(_, first)) => self.join(first, place),
                None => self.variables.push((*slot, place)),
            },
            Term::Literal(_) | Term::Width(_) => self.literals.push((place, pattern)),
            Term::Apply(head, args) => {
                let operands: Vec<usize> = args.iter().map(|arg| self.visit(arg, meanings)).collect();
                let places = operands.into_iter().chain([place]);
                let Head::Alu(op) = head else {
                    self.usual.extend(places.zip(meanings.signature(*head)));
                    return place;
                };
                let mut shared = None;
                for (place, ty) in places.zip(op.inputs().iter().chain([&op.output()])) {
                    match ty.bits {
                        Some(bits) => self.demanded.push((place, bits)),
                        None => self.join(*shared.get_or_insert(place), place),
                    }
                }
                self.operations.extend(shared.map(|place| (place, *op)));
            }
        }
        place
    }

    /// The widths that a set of places may have.
    fn choices(&self, set: usize) -> Vec<u8> {
        let of_set = |list: &[(usize, u8)]| -> Vec<u8> {
            list.iter().filter(|entry| self.find(entry.0) == set).map(|entry| entry.1).collect()
        };
        let demanded = of_set(&self.demanded);
        let stated = demanded.first().copied().or(of_set(&self.usual).first().copied());
        let mut choices = stated.map_or(WIDTHS.to_vec(), |bits| vec![bits]);
        choices.retain(|&bits| {
            let fits = |pattern: &Pattern| matches!(pattern.term, Term::Literal(it) if it.wide_at(bits).is_some());
            let exists = |op: Op| if stated.is_some() { op.has_width(bits) } else { has_operation(op, bits) };
            demanded.iter().all(|&other| other == bits)
                && self.operations.iter().all(|&(place, op)| self.find(place) != set || exists(op))
                && self.literals.iter().all(|&(place, literal)| self.find(place) != set || fits(literal))
        });
        choices
    }
}

/// Each way to size a left side, as the width of each of its places in the order that they are written. There are
/// more than [`MOST_CASES`] only if some are left out.
pub fn cases(left: &Pattern, meanings: &Meanings) -> Vec<Vec<u8>> {
    let mut places = Places::default();
    places.visit(left, meanings);
    let mut cases = vec![Vec::new()];
    for place in 0..places.parents.len() {
        let set = places.find(place);
        let choices = if set == place { places.choices(set) } else { Vec::new() };
        let extend = |case: Vec<u8>| {
            let choices = if set == place { &choices[..] } else { &case[set..=set] };
            choices.iter().map(|&bits| [&case[..], &[bits]].concat()).collect::<Vec<_>>()
        };
        cases = cases.into_iter().flat_map(extend).take(MOST_CASES + 1).collect();
    }
    cases
}
