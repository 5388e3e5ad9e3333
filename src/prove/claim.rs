//! What a rule claims at one choice of widths and one float mode, as expressions.
//!
//! Wherever its conditions hold and its left side is defined, its right side must be defined and the same. As in NIR,
//! an operation that need not preserve NaNs or infinities is undefined if it reads or yields one.

use super::meaning::{Meaning, Meanings};
use super::term::{Arithmetic, TermId, Terms};
use super::widths::{MOST_CASES, cases};
use crate::capture::Family;
use crate::ir::has_flags;
use crate::ops::{Flags, FloatMode, Kind, Op};
use crate::rules::{Condition, Head, Pattern, Property, Relation, Rule, Sizing, Term};

/// A trait of a target that tells how floats are computed: its name, the value of it that departs from IEEE's default
/// mode, and that departure.
type ModeTrait = (&'static str, bool, fn(FloatMode) -> FloatMode);

const FLUSH: ModeTrait = ("flush32", true, |mode| mode.flushing(32));
const AMD_ROUNDING: ModeTrait = ("toward-zero16", true, |mode| mode.toward_zero(16));
const ADRENO_ROUNDING: ModeTrait = ("round_f16_to_even", false, |mode| mode.toward_zero(16));

/// How far a lowered transcendental may be from the true one, beside a result of 1.
const APPROXIMATION: f64 = 1e-3;
/// The operands up to which that holds.
const APPROXIMATED_RANGE: f64 = 100.0;

/// An expression, and whether it is defined.
#[derive(Clone, Copy)]
struct Value {
    term: TermId,
    defined: TermId,
}

/// One case of a rule.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its expressions. Inputs that are not variables are the bits of a register above a narrow value.
    pub terms: Terms,
    /// The rule's variables.
    pub variables: Vec<TermId>,
    /// The side that is matched.
    pub left: TermId,
    /// The side that is built.
    pub right: TermId,
    /// Whether the right side is defined.
    pub defined: TermId,
    /// Whether the rule applies and its left side is defined.
    pub applies: TermId,
    /// Whether it applies and its sides differ.
    pub differs: TermId,
    /// For a rule that may round differently, whether it applies and does more than it may, in real arithmetic.
    pub oversteps: Option<TermId>,
    /// The traits of this case's float mode.
    pub traits: Vec<(&'static str, bool)>,
}

impl Claim {
    /// Every case of a rule in which it can be built, or why they cannot be listed.
    pub fn all(rule: &Rule, meanings: &Meanings) -> Result<Vec<Self>, String> {
        for head in heads(&rule.left).into_iter().chain(heads(&rule.right)) {
            if !matches!(head, Head::Alu(_)) && meanings.get(head).1.is_empty() {
                return Err(format!("no meaning is written down for `{}`", meanings.get(head).0));
            }
        }
        let cases = cases(&rule.left, meanings);
        if cases.len() > MOST_CASES {
            return Err(format!("it has more than {MOST_CASES} choices of widths"));
        }
        let traits = match meanings.family {
            Some(Family::Amd) => &[FLUSH, AMD_ROUNDING][..],
            Some(Family::Adreno) => &[ADRENO_ROUNDING],
            None => &[],
        };
        let mut claims = Vec::new();
        for widths in cases {
            // A trait that bears on the rule is tried both ways.
            let mut departures = vec![Vec::new()];
            while let Some(departed) = departures.pop() {
                let mut builder = Builder::new(meanings, traits, &departed);
                let claim = builder.claim(rule, &widths);
                let later = builder.asked.iter().filter(|&at| departed.last().is_none_or(|last| at > last));
                departures.extend(later.map(|&at| [&departed[..], &[at]].concat()));
                claims.extend(claim.filter(|claim| claim.terms.value(claim.applies) != Some(0)));
            }
        }
        Ok(claims)
    }

    /// Whether the rule applies to some inputs, and whether they show it to be wrong.
    pub fn judge(&self, inputs: &[u64]) -> (bool, bool) {
        let rounded = self.terms.evaluate(Arithmetic::Rounded, inputs);
        // An `f64` cannot stand in for the real value of every 64-bit integer.
        let too_long = |(id, op)| {
            let long = |&arg: &TermId| rounded[arg] >> f64::MANTISSA_DIGITS != 0;
            let converts = (Op::I2f16..=Op::U2f64).contains(&op);
            converts && self.terms.operation(id).is_some_and(|(_, args)| args.iter().any(long))
        };
        let is_faithful = || !self.terms.operations_in(self.left).into_iter().any(too_long);
        let oversteps = |term| is_faithful() && self.terms.evaluate(Arithmetic::Real, inputs)[term] == 1;
        (rounded[self.applies] == 1, rounded[self.differs] == 1 && self.oversteps.is_none_or(oversteps))
    }
}

/// Whether a left side has an operation that can refuse a permission. If not, its rule applies to exact code too.
pub fn can_refuse(left: &Pattern) -> bool {
    heads(left).iter().any(|head| !matches!(head, Head::Alu(op) if !has_flags(*op)))
}

fn heads(pattern: &Pattern) -> Vec<Head> {
    let Term::Apply(head, args) = &pattern.term else { return Vec::new() };
    args.iter().flat_map(heads).chain([*head]).collect()
}

struct Builder<'a> {
    terms: Terms,
    meanings: &'a Meanings,
    traits: &'a [ModeTrait],
    /// The places in `traits` of those that depart from the default mode.
    departed: &'a [usize],
    /// The places of those that bear on what has been built.
    asked: Vec<usize>,
}

impl<'a> Builder<'a> {
    fn new(meanings: &'a Meanings, traits: &'a [ModeTrait], departed: &'a [usize]) -> Self {
        let mut terms = Terms::default();
        terms.mode = departed.iter().fold(FloatMode::DEFAULT, |mode, &at| traits[at].2(mode));
        Self { terms, meanings, traits, departed, asked: Vec::new() }
    }

    fn claim(&mut self, rule: &Rule, widths: &[u8]) -> Option<Claim> {
        let mut variables = Vec::new();
        let left = self.matched(&rule.left, &mut widths.iter().copied(), &mut variables)?;
        let right = self.built(&rule.right, &variables, Some(self.terms.bits(left.term)))?;
        let permitted = if can_refuse(&rule.left) { rule.forbidden } else { Flags::NONE };
        let mut premises = vec![left.defined];
        for condition in &rule.conditions {
            premises.push(self.condition(condition, &variables, true));
        }
        premises.extend(self.ordinary(left.term, permitted));
        let signed = !permitted.contains(Flags::PRESERVE_SZ);
        let mut same = self.same(left.term, right.term, signed);
        if self.meanings.family.is_some() && left.term != right.term {
            same = self.approximated(left.term, right.term).unwrap_or(same);
        }
        let applies = self.terms.every(premises);
        // What the left side needs to be defined, the right side may need too.
        let defined = if right.defined == left.defined { self.terms.truth(true) } else { right.defined };
        let agrees = self.terms.every([defined, same]);
        let violated = |terms: &mut Terms, demand| {
            let broken = terms.not(demand);
            terms.every([applies, broken])
        };
        let differs = violated(&mut self.terms, agrees);
        let oversteps = permitted.intersects(Flags::EXACT).then(|| {
            let kept = self.roundings_kept(left.term, right.term, permitted);
            let demand = self.terms.every([agrees, kept]);
            violated(&mut self.terms, demand)
        });
        let value = |&at: &usize| (self.traits[at].0, self.traits[at].1 == self.departed.contains(&at));
        Some(Claim {
            terms: std::mem::take(&mut self.terms),
            variables: variables.iter().map(|variable| variable.term).collect(),
            left: left.term,
            right: right.term,
            defined,
            applies,
            differs,
            oversteps,
            traits: self.asked.iter().map(value).collect(),
        })
    }

    fn total(&mut self, term: TermId) -> Value {
        Value { term, defined: self.terms.truth(true) }
    }

    /// A left side, with the widths of its places in order.
    fn matched(
        &mut self,
        pattern: &Pattern,
        widths: &mut impl Iterator<Item = u8>,
        variables: &mut Vec<Value>,
    ) -> Option<Value> {
        let bits = widths.next()?;
        match &pattern.term {
            Term::Variable { slot, .. } => {
                if usize::from(*slot) == variables.len() {
                    let input = self.terms.input(bits);
                    variables.push(self.total(input));
                }
                Some(variables[usize::from(*slot)])
            }
            Term::Apply(head, args) => {
                let args: Vec<Value> =
                    args.iter().map(|arg| self.matched(arg, widths, variables)).collect::<Option<_>>()?;
                self.apply(*head, &args, bits)
            }
            _ => self.built(pattern, variables, Some(bits)),
        }
    }

    /// A right side, with the widths that the compiler gives it.
    fn built(&mut self, pattern: &Pattern, variables: &[Value], wanted: Option<u8>) -> Option<Value> {
        let widths: Vec<u8> = variables.iter().map(|variable| self.terms.bits(variable.term)).collect();
        let sizing = Sizing(|slot| widths[usize::from(slot)]);
        let bits = sizing.bits(pattern, wanted)?;
        let constant = match &pattern.term {
            Term::Variable { slot, .. } => return Some(variables[usize::from(*slot)]),
            Term::Literal(literal) => literal.wide_at(bits)?,
            Term::Width(slot) => widths[usize::from(*slot)].into(),
            Term::Apply(head, args) => {
                let places = args.iter().zip(sizing.operands(*head, args, bits)?);
                let args: Vec<Value> =
                    places.map(|(arg, bits)| self.built(arg, variables, bits)).collect::<Option<_>>()?;
                return self.apply(*head, &args, bits);
            }
        };
        let term = self.terms.constant(bits, constant);
        Some(self.total(term))
    }

    fn apply(&mut self, head: Head, args: &[Value], bits: u8) -> Option<Value> {
        let Head::Alu(op) = head else { return self.instruction(self.meanings.get(head).1, args, bits) };
        if matches!(op, Op::F2f16 | Op::I2f16 | Op::U2f16) {
            for name in [AMD_ROUNDING.0, ADRENO_ROUNDING.0].into_iter().take(if op == Op::F2f16 { 2 } else { 1 }) {
                self.has(name);
            }
        }
        let term = self.terms.apply(op, &args.iter().map(|arg| arg.term).collect::<Vec<_>>());
        let mut needs = vec![self.terms.defined(term)];
        match (op, args) {
            (Op::Bcsel, [c, a, b]) => needs.extend([c.defined, self.terms.apply(op, &[c.term, a.defined, b.defined])]),
            _ => needs.extend(args.iter().map(|arg| arg.defined)),
        }
        Some(Value { term, defined: self.terms.every(needs) })
    }

    fn instruction(&mut self, meanings: &[Meaning], args: &[Value], bits: u8) -> Option<Value> {
        let widths: Vec<u8> = args.iter().map(|arg| self.terms.bits(arg.term)).collect();
        let fits = |meaning: &&Meaning| meaning.operands.iter().zip(&widths).all(|(read, &bits)| *read == Some(bits));
        let meaning = meanings.iter().find(fits).or(meanings.first())?;
        let register = if widths.iter().find(|&&bits| bits != 1) == Some(&32) { 32 } else { 16 };
        let places = args.iter().zip(&meaning.operands);
        let operands: Vec<Value> = places.map(|(&arg, read)| self.in_register(arg, read.unwrap_or(register))).collect();
        let mut result = self.built(&meaning.result, &operands, None)?;
        for condition in &meaning.conditions {
            let holds = self.condition(condition, &operands, true);
            result.defined = self.terms.every([result.defined, holds]);
        }
        if meaning.operands.contains(&None) && bits > self.terms.bits(result.term) {
            result.term = self.terms.resize(result.term, bits);
        }
        Some(self.in_register(result, bits))
    }

    /// A value as a reader of another width finds it. A boolean is 0 or 1. Above any other value lies anything.
    fn in_register(&mut self, Value { term, mut defined }: Value, bits: u8) -> Value {
        let (own, terms) = (self.terms.bits(term), &mut self.terms);
        let mut found = terms.resize(term, bits);
        if bits == 1 && own > 1 {
            let two = terms.constant(own, 2);
            let boolean = terms.apply(Op::Ult, &[term, two]);
            defined = terms.every([defined, boolean]);
        } else if (own, bits) == (16, 32) {
            let above = terms.input(16);
            found = terms.apply(Op::Pack322x16Split, &[term, above]);
        } else if 1 < own && own < bits {
            let (anything, shift) = (terms.input(bits), terms.constant(32, own.into()));
            let above = terms.apply(Op::Ishl, &[anything, shift]);
            found = terms.apply(Op::Ior, &[found, above]);
        }
        Value { term: found, defined }
    }

    /// The value of a trait of the float mode.
    fn has(&mut self, name: &str) -> Option<bool> {
        let at = self.traits.iter().position(|known| known.0 == name)?;
        if !self.asked.contains(&at) {
            self.asked.push(at);
        }
        Some(self.traits[at].1 == self.departed.contains(&at))
    }

    /// What is known of the values if a condition comes out as `outcome`. An analysis that fails proves nothing.
    fn condition(&mut self, condition: &Condition, variables: &[Value], outcome: bool) -> TermId {
        let holds = match condition {
            Condition::Not(inner) => return self.condition(inner, variables, !outcome),
            Condition::Any(options) => {
                let options: Vec<TermId> = options.iter().map(|one| self.condition(one, variables, outcome)).collect();
                return if outcome { self.terms.some(options) } else { self.terms.every(options) };
            }
            Condition::Has(name) => self.has(name).map(|value| self.terms.truth(value)),
            Condition::Holds(test) => {
                Some(self.built(test, variables, Some(1)).map_or_else(|| self.terms.truth(false), |test| test.term))
            }
            Condition::Property(property, slot) if outcome => self.property(*property, variables[*slot as usize].term),
            Condition::Relation(relation, a, b) if outcome => {
                let pair = self.built(a, variables, None).zip(self.built(b, variables, None));
                Some(pair.map(|(a, b)| self.relation(*relation, a.term, b.term)).unwrap_or(self.terms.truth(false)))
            }
            _ => None,
        };
        match holds {
            Some(holds) if outcome => holds,
            Some(holds) => self.terms.not(holds),
            None => self.terms.truth(true),
        }
    }

    fn property(&mut self, property: Property, a: TermId) -> Option<TermId> {
        let terms = &mut self.terms;
        if !Kind::Float.has_width(terms.bits(a)) {
            return None;
        }
        let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|value| terms.float_like(a, value));
        let (op, args) = match property {
            Property::NotNegative => (Op::Fgeu, [a, zero]),
            Property::NotPositive => (Op::Fgeu, [zero, a]),
            Property::AtMostOne => (Op::Fgeu, [one, a]),
            Property::AtLeastOne => (Op::Fgeu, [a, one]),
            Property::NotZero => (Op::Fneu, [a, zero]),
            Property::Number => (Op::Ford, [a, a]),
            Property::Finite => (Op::Flt, [terms.apply(Op::Fabs, &[a]), infinity]),
            Property::Integral => (Op::Fequ, [terms.apply(Op::Ftrunc, &[a]), a]),
            Property::Constant | Property::Hoistable | Property::Uniform | Property::SingleUse => return None,
        };
        Some(terms.apply(op, &args))
    }

    fn relation(&mut self, relation: Relation, a: TermId, b: TermId) -> TermId {
        let (bits, terms) = (self.terms.bits(a), &mut self.terms);
        let wide = bits.max(terms.bits(b)).max(32);
        let (x, y) = (terms.resize(a, wide), terms.resize(b, wide));
        let (zero, ones) = (terms.constant(wide, 0), terms.constant(wide, crate::ops::mask(bits)));
        let fits = |terms: &mut Terms, value, size| {
            let (shift, whole) = (terms.resize(size, 32), terms.constant(wide, bits.into()));
            let above = terms.apply(Op::Ushr, &[value, shift]);
            let options = [terms.apply(Op::Ieq, &[above, zero]), terms.apply(Op::Uge, &[size, whole])];
            terms.some(options)
        };
        match relation {
            Relation::FitsUnsigned => fits(terms, x, y),
            Relation::FitsSigned => {
                // Above a signed number's own bits, each bit is like the one below it.
                let one = terms.constant(32, 1);
                let below = terms.apply(Op::Ishl, &[a, one]);
                let changes = terms.apply(Op::Ixor, &[a, below]);
                let changes = terms.resize(changes, wide);
                fits(terms, changes, y)
            }
            Relation::AtMost => terms.apply(Op::Uge, &[y, x]),
            Relation::Disjoint => {
                let common = terms.apply(Op::Iand, &[x, y]);
                terms.apply(Op::Ieq, &[common, zero])
            }
            Relation::SumFits | Relation::ProductFits => {
                let ops =
                    if relation == Relation::SumFits { [Op::Iadd, Op::UaddCarry] } else { [Op::Imul, Op::UmulHigh] };
                let [low, high] = ops.map(|op| terms.apply(op, &[x, y]));
                let demands = [terms.apply(Op::Uge, &[ones, low]), terms.apply(Op::Ieq, &[high, zero])];
                terms.every(demands)
            }
        }
    }

    /// That the float operations of an expression meet no NaN or no infinity, as far as they may assume so.
    fn ordinary(&mut self, root: TermId, permitted: Flags) -> Vec<TermId> {
        let terms = &mut self.terms;
        let mut floats = Vec::new();
        for (id, op) in terms.operations_in(root).into_iter().filter(|&(_, op)| has_flags(op)) {
            let places = terms.operation(id).into_iter().flat_map(|(_, args)| args.iter().copied()).chain([id]);
            let types = op.inputs().iter().copied().chain([op.output()]);
            floats.extend(places.zip(types).filter(|(_, ty)| ty.kind == Kind::Float).map(|(id, _)| id));
        }
        floats.sort_unstable();
        floats.dedup();
        let mut premises = Vec::new();
        for id in floats {
            if permitted.contains(Flags::PRESERVE_NAN) {
                premises.push(terms.apply(Op::Ford, &[id, id]));
            }
            if permitted.contains(Flags::PRESERVE_INF) {
                let (size, infinity) = (terms.apply(Op::Fabs, &[id]), terms.float_like(id, f64::INFINITY));
                premises.push(terms.apply(Op::Fneu, &[size, infinity]));
            }
        }
        premises
    }

    /// Whether two results are the same. Packed ones are compared half by half, as each may be a float.
    fn same(&mut self, a: TermId, b: TermId, signed: bool) -> TermId {
        let packed = |id| self.terms.operation(id).is_some_and(|(op, _)| op == Op::Pack322x16Split);
        if a == b {
            self.terms.truth(true)
        } else if packed(a) || packed(b) {
            let halves = [Op::Unpack322x16SplitX, Op::Unpack322x16SplitY].map(|half| {
                let (a, b) = (self.terms.apply(half, &[a]), self.terms.apply(half, &[b]));
                self.same(a, b, signed)
            });
            self.terms.every(halves)
        } else if self.terms.is_float(a) || self.terms.is_float(b) {
            self.terms.same(a, b, signed)
        } else {
            self.terms.apply(Op::Ieq, &[a, b])
        }
    }

    /// For a sine or a cosine, which hardware may get wrong by a little, whether `right` is near enough.
    fn approximated(&mut self, left: TermId, right: TermId) -> Option<TermId> {
        let terms = &mut self.terms;
        let (Op::Fsin | Op::Fcos, &[angle]) = terms.operation(left)? else { return None };
        let (error, size) = (terms.apply(Op::Fsub, &[left, right]), terms.apply(Op::Fabs, &[angle]));
        let error = terms.apply(Op::Fabs, &[error]);
        let (most, range) = (terms.float_like(left, APPROXIMATION), terms.float_like(left, APPROXIMATED_RANGE));
        let options = [terms.apply(Op::Flt, &[error, most]), terms.apply(Op::Fgeu, &[size, range])];
        Some(terms.some(options))
    }

    /// Whether the right side rounds only what the left side rounds too, up to sign, or what it may regroup.
    fn roundings_kept(&mut self, left: TermId, right: TermId, permitted: Flags) -> TermId {
        let terms = &mut self.terms;
        let may_be_new = |terms: &Terms, id: TermId, op: Op| {
            let is_power_of_two = |&arg: &TermId| {
                let value = terms.value(arg).map(|value| crate::ops::float::to_f64(value, terms.bits(arg)));
                value.is_some_and(|value| crate::ops::float::frexp(value).0.abs() == 0.5)
            };
            let scales =
                op == Op::Fmul && terms.operation(id).is_some_and(|(_, args)| args.iter().any(is_power_of_two));
            let regroups = matches!(op, Op::Fadd | Op::Fsub | Op::Fmul | Op::Ffma | Op::Fmulz | Op::Ffmaz);
            let rounds =
                regroups || op.is_approximate() || (Op::F2f16..=Op::F2f16Rd).contains(&op) && terms.bits(id) == 16;
            let allowed = permitted.contains(Flags::NO_TRANSFORM) || regroups && permitted.contains(Flags::NO_REASSOC);
            !rounds || scales || allowed || id == right
        };
        let rounded = terms.operations_in(left).into_iter().map(|entry| entry.0);
        let rounded: Vec<TermId> = rounded.filter(|&id| terms.is_float(id)).collect();
        let mut demands = Vec::new();
        for (id, op) in terms.operations_in(right) {
            if !may_be_new(terms, id, op) {
                let size = terms.apply(Op::Fabs, &[id]);
                let mut options = Vec::new();
                for &other in &rounded {
                    if terms.bits(other) == terms.bits(id) {
                        let other = terms.apply(Op::Fabs, &[other]);
                        options.push(terms.same(size, other, false));
                    }
                }
                demands.push(terms.some(options));
            }
        }
        terms.every(demands)
    }
}
