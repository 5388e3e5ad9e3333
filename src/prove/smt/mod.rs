//! Expressions as questions for Z3.

mod floats;
mod ieee;
mod integer;
mod real;
mod row;
mod script;
mod solver;

pub use script::Style;
pub use solver::{Answer, Solver};

use floats::Float;
use integer::Integer;
use row::{Run, Value};
use script::{Formula, Script, smt, vector};

use super::term::{Arithmetic, Node, TermId, Terms};
use crate::Map;
use crate::ops::{Kind, Op, Type, float};

/// An input that a goal reads: its number, its width, and the unknowns that tell its value.
type Reading = (usize, u8, Vec<Formula>);

/// Whether some inputs make a boolean true.
pub struct Question {
    script: Script,
    goal: Formula,
    inputs: Vec<Reading>,
    input_count: usize,
    arithmetic: Arithmetic,
}

impl Question {
    /// The question about one expression.
    pub fn new(terms: &Terms, goal: TermId, arithmetic: Arithmetic, style: Style) -> Self {
        let (script, goal, inputs) = match arithmetic {
            Arithmetic::Rounded => Encoder::<ieee::Ieee>::encode(terms, goal, style),
            Arithmetic::Real => Encoder::<real::Real>::encode(terms, goal, style),
        };
        Self { script, goal, inputs, input_count: terms.inputs.len(), arithmetic }
    }

    /// Whether its style has made a difference.
    pub fn is_styled(&self) -> bool {
        self.script.styled
    }

    /// An operation of which it says less than the table does.
    pub fn unknown(&self) -> Option<Op> {
        self.script.unknown
    }
}

/// Writes expressions as formulas, each as a boolean, as bits or as a float, as its readers want it.
struct Encoder<'a, F> {
    terms: &'a Terms,
    s: Script,
    /// The result of each input and operation in its own kind, and where that is defined.
    results: Map<TermId, (Value<F>, Option<Formula>)>,
    floats: Map<TermId, F>,
}

impl<'a, F: Float> Encoder<'a, F> {
    fn encode(terms: &'a Terms, goal: TermId, style: Style) -> (Script, Formula, Vec<Reading>) {
        let mut encoder = Self { terms, s: Script::new(style), results: Map::default(), floats: Map::default() };
        let goal = encoder.truth(goal);
        let mut inputs = Vec::new();
        for (number, &id) in terms.inputs.iter().enumerate() {
            let mut unknowns = encoder.floats.get(&id).map_or(Vec::new(), |float| float.unknowns());
            match encoder.results.get(&id).cloned() {
                Some((Value::Truth(formula), _)) => unknowns = vec![formula],
                Some(_) if unknowns.is_empty() => unknowns = vec![encoder.bits(id)],
                _ => {}
            }
            inputs.extend((!unknowns.is_empty()).then(|| (number, terms.bits(id), unknowns)));
        }
        (encoder.s, goal, inputs)
    }

    fn truth(&mut self, id: TermId) -> Formula {
        match self.result(id).0 {
            Value::Truth(formula) => formula,
            _ => self.integer(id, false).bit(0, &mut self.s),
        }
    }

    fn bits(&mut self, id: TermId) -> Formula {
        self.integer(id, false).low(self.terms.bits(id).into(), &mut self.s)
    }

    fn integer(&mut self, id: TermId, signed: bool) -> Integer {
        let bits = self.terms.bits(id);
        if let Some(value) = self.terms.value(id) {
            return if signed { crate::ops::sign_extend(value, bits).into() } else { i128::from(value) }.into();
        }
        let formula = match self.result(id).0 {
            Value::Truth(truth) => Integer::choose(truth, &(-1).into(), &0.into()).low(bits.into(), &mut self.s),
            Value::Float(float) => float.to_bits(&mut self.s, bits),
            Value::Integer(integer) => integer.low(bits.into(), &mut self.s),
            _ => unreachable!("a result is a number or a boolean"),
        };
        Integer::of(formula, bits.into(), signed)
    }

    /// An expression as a float. What only moves or selects floats keeps them so, and does not go through their bits.
    fn float(&mut self, id: TermId) -> F {
        if let Some(&known) = self.floats.get(&id) {
            return known;
        }
        let bits = self.terms.bits(id);
        let float = match (self.terms.value(id), self.terms.operation(id)) {
            (Some(value), _) => F::constant(&mut self.s, float::to_f64(value, bits), bits),
            (_, Some((Op::Fneg, &[a]))) => self.operand(a).negated(&mut self.s),
            (_, Some((Op::Fabs, &[a]))) => self.operand(a).size(&mut self.s),
            (_, Some((Op::Bcsel, &[c, a, b]))) => {
                let (c, a, b) = (self.truth(c), self.float(a), self.float(b));
                F::choose(&mut self.s, c, a, b)
            }
            _ => match self.result(id).0 {
                Value::Float(float) => float,
                _ => {
                    let formula = self.bits(id);
                    F::from_bits(&mut self.s, formula, bits)
                }
            },
        };
        *self.floats.entry(id).or_insert(float)
    }

    fn flushed(&mut self, float: F, bits: u8) -> F {
        if self.terms.mode.flushes_denormals(bits) { float.flushed(&mut self.s) } else { float }
    }

    fn operand(&mut self, id: TermId) -> F {
        let float = self.float(id);
        self.flushed(float, self.terms.bits(id))
    }

    /// An operand as a row sees it.
    fn read(&mut self, op: Op, id: TermId, ty: Type) -> Value<F> {
        let bits = self.terms.bits(id);
        match ty.kind {
            Kind::Float if matches!(op, Op::Fneg | Op::Fabs) => {
                let mut value = self.integer(id, false);
                if self.terms.mode.flushes_denormals(bits) {
                    let (float, nan) = (self.operand(id), self.float(id).is_nan(&mut self.s));
                    value = Integer::choose(
                        nan,
                        &value,
                        &Integer::of(float.to_bits(&mut self.s, bits), bits.into(), false),
                    );
                }
                Value::List(vec![Value::Integer((1i128 << (bits - 1)).into()), Value::Integer(value)])
            }
            Kind::Float => Value::Float(self.operand(id)),
            Kind::Bool if bits == 1 => Value::Truth(self.truth(id)),
            Kind::Bool => Value::Truth(smt!(self.s, "(distinct {} (_ bv0 {bits}))", self.bits(id))),
            Kind::Int | Kind::Uint => Value::Integer(self.integer(id, ty.kind == Kind::Int)),
        }
    }

    fn result(&mut self, id: TermId) -> (Value<F>, Option<Formula>) {
        if let Some(known) = self.results.get(&id) {
            return known.clone();
        }
        let (bits, mut defined) = (self.terms.bits(id), None);
        let value = match *self.terms.node(id) {
            Node::Input(_) if bits == 1 => Value::Truth(self.s.declare("Bool")),
            Node::Input(_) => Value::Integer(Integer::of(self.s.declare(&vector(bits)), bits.into(), false)),
            Node::Const(value) if bits == 1 => Value::Truth(smt!(self.s, "{}", value == 1)),
            Node::Const(value) => Value::Integer(i128::from(value).into()),
            Node::Defined(of) => Value::Truth(self.result(of).1.expect("a partial operation says where it is defined")),
            Node::Same { a, b, signed } => {
                let (a, b) = (self.float(a), self.float(b));
                Value::Truth(a.same(&mut self.s, b, signed))
            }
            // The solver does better with booleans than with vectors of one bit.
            Node::Apply(op @ (Op::Inot | Op::Iand | Op::Ior | Op::Ixor | Op::Bcsel), 1, ref args) => {
                let args: String = args.iter().map(|&arg| format!(" {}", self.truth(arg))).collect();
                let name = if op == Op::Bcsel { "ite" } else { &op.name()[1..] };
                Value::Truth(smt!(self.s, "({name}{args})"))
            }
            Node::Apply(op, size, ref args) => {
                let seen = args.iter().zip(op.inputs()).map(|(&arg, &ty)| self.read(op, arg, ty)).collect();
                let mut run = Run { s: &mut self.s, op, bits: size, mode: self.terms.mode, defined: None };
                let (result, round) = (run.result(seen), run.rounding(bits));
                defined = run.defined;
                match result.unwrap_or_else(|| self.unknown(op, size, args, &mut defined)) {
                    Value::Float(float) => {
                        let float = float.convert(&mut self.s, bits, round);
                        Value::Float(self.flushed(float, bits))
                    }
                    other => other,
                }
            }
        };
        self.results.entry(id).or_insert((value, defined)).clone()
    }

    /// An operation as an unknown function of its operands.
    fn unknown(&mut self, op: Op, size: u8, args: &[TermId], defined: &mut Option<Formula>) -> Value<F> {
        self.s.unknown = Some(op);
        let (bits, name) = (op.output().width(size), format!("{op} {size}"));
        // A reciprocal is odd.
        let signed = (op == Op::Frcp).then(|| self.operand(args[0]));
        let mut operands = Vec::new();
        for (&arg, ty) in args.iter().zip(op.inputs()) {
            operands.push(match (ty.kind, signed) {
                (_, Some(float)) => float.size(&mut self.s).to_bits(&mut self.s, bits),
                (Kind::Float, _) => self.operand(arg).to_bits(&mut self.s, self.terms.bits(arg)),
                _ => self.bits(arg),
            });
        }
        let mut call = |sort: &str| match F::ROUNDS {
            true => self.s.call(&name, sort, &operands, |a, b| a.agrees(b, op.is_commutative())),
            false => self.s.call(&name, sort, &operands, |_, _| "true".into()),
        };
        *defined = op.is_partial().then(|| call("Bool"));
        let formula = call(&vector(bits));
        if op.output().kind != Kind::Float {
            return Value::Integer(Integer::of(formula, bits.into(), false));
        }
        let mut result = F::from_bits(&mut self.s, formula, bits);
        if let Some(float) = signed {
            let negative = float.is_negative(&mut self.s);
            result = result.with_sign(&mut self.s, negative);
        }
        if op.is_approximate() {
            self.operand(args[0]).approximated(&mut self.s, op, bits, result);
        }
        Value::Float(result)
    }
}
