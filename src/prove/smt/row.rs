//! Turns a row of the operation table into a formula, by running its text on symbols.
//!
//! So an operation's meaning is written once, for the interpreter and the solver. A row that uses more of Rust than is
//! known here gives `None`, and its operation stands as an unknown function.

use std::rc::Rc;

use syn::{BinOp, Expr, FnArg, Item, ItemFn, Lit, Pat, Stmt, UnOp};

use super::floats::Float;
use super::integer::{Binary, Integer};
use super::script::{Formula, Script, smt};
use crate::ops::float::Round;
use crate::ops::{self, FloatMode, Op};

thread_local! {
    /// The functions that rows call.
    static FUNCTIONS: Rc<[ItemFn]> = {
        let items = syn::parse_file(ops::TABLE).expect("the table has been compiled").items.into_iter();
        items.filter_map(|item| if let Item::Fn(function) = item { Some(function) } else { None }).collect()
    };
}

/// The value of a Rust expression.
#[derive(Clone)]
pub enum Value<F> {
    /// An integer.
    Integer(Integer),
    /// A boolean.
    Truth(Formula),
    /// A float.
    Float(F),
    /// An array, a tuple or an iterator.
    List(Vec<Value<F>>),
    /// A direction of rounding.
    Round(Round),
    /// A function, by its path.
    Function(String),
    /// A closure, with what it sees.
    Closure(Rc<(syn::ExprClosure, Scope<F>)>),
}

type Scope<F> = Vec<(String, Value<F>)>;

/// One run of a row.
pub struct Run<'a> {
    /// The question.
    pub s: &'a mut Script,
    /// The operation.
    pub op: Op,
    /// The width of its unsized types.
    pub bits: u8,
    /// The mode.
    pub mode: FloatMode,
    /// Where its result is defined, if not everywhere.
    pub defined: Option<Formula>,
}

fn name_of(pattern: &Pat) -> Option<String> {
    match pattern {
        Pat::Ident(name) => Some(name.ident.to_string()),
        Pat::Type(typed) => name_of(&typed.pat),
        _ => None,
    }
}

impl Run<'_> {
    /// The result of the row. A float is not yet rounded to a narrower result.
    pub fn result<F: Float>(&mut self, args: Vec<Value<F>>) -> Option<Value<F>> {
        let row = self.op.row();
        let mut scope: Scope<F> = row.operands.iter().map(|name| name.to_string()).zip(args).collect();
        scope.push((row.bits.into(), Value::Integer(i128::from(self.bits).into())));
        self.expression(&syn::parse_str(row.meaning).expect("the table has been compiled"), &scope)
    }

    /// The width of the floats that the row computes with.
    fn float_bits(&self) -> u8 {
        let float = self.op.inputs().iter().copied().find(|ty| ty.kind == ops::Kind::Float);
        float.unwrap_or(self.op.output()).width(self.bits)
    }

    /// How a result of a width is rounded.
    pub fn rounding(&self, bits: u8) -> Round {
        if self.mode.rounds_toward_zero(bits) { Round::Zero } else { Round::Nearest }
    }

    fn float<F: Float>(&mut self, value: f64) -> F {
        let bits = self.float_bits();
        F::constant(self.s, value, bits)
    }

    fn block<F: Float>(&mut self, block: &syn::Block, mut scope: Scope<F>) -> Option<Value<F>> {
        for statement in &block.stmts {
            match statement {
                Stmt::Local(local) => {
                    scope.push((name_of(&local.pat)?, self.expression(&local.init.as_ref()?.expr, &scope)?))
                }
                Stmt::Expr(last, None) => return self.expression(last, &scope),
                _ => break,
            }
        }
        None
    }

    fn list<'e, F: Float>(
        &mut self,
        items: impl IntoIterator<Item = &'e Expr>,
        scope: &Scope<F>,
    ) -> Option<Vec<Value<F>>> {
        items.into_iter().map(|item| self.expression(item, scope)).collect()
    }

    fn known<F: Float>(&mut self, expression: &Expr, scope: &Scope<F>) -> Option<i128> {
        if let Value::Integer(value) = self.expression(expression, scope)? { value.known() } else { None }
    }

    fn expression<F: Float>(&mut self, expression: &Expr, scope: &Scope<F>) -> Option<Value<F>> {
        use Value::*;
        Some(match expression {
            Expr::Paren(inner) => self.expression(&inner.expr, scope)?,
            Expr::Block(inner) => self.block(&inner.block, scope.clone())?,
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) if number.suffix() != "f64" => Integer(number.base10_parse::<i128>().ok()?.into()),
                Lit::Int(number) => Float(self.float(number.base10_parse().ok()?)),
                Lit::Float(number) => Float(self.float(number.base10_parse().ok()?)),
                _ => return None,
            },
            Expr::Path(path) => {
                let parts: Vec<String> = path.path.segments.iter().map(|part| part.ident.to_string()).collect();
                match parts.join("::").as_str() {
                    "Round::Nearest" => Round(ops::float::Round::Nearest),
                    "Round::Zero" => Round(ops::float::Round::Zero),
                    "Round::Up" => Round(ops::float::Round::Up),
                    "Round::Down" => Round(ops::float::Round::Down),
                    name => scope
                        .iter()
                        .rfind(|known| known.0 == name)
                        .map_or(Function(name.into()), |known| known.1.clone()),
                }
            }
            Expr::Closure(closure) => Closure((closure.clone(), scope.clone()).into()),
            Expr::Array(array) => List(self.list(&array.elems, scope)?),
            Expr::Range(range) => {
                let (start, end) = (self.known(range.start.as_ref()?, scope)?, self.known(range.end.as_ref()?, scope)?);
                List((start..end).map(|number| Integer(number.into())).collect())
            }
            Expr::Index(index) => {
                let List(items) = self.expression(&index.expr, scope)? else { return None };
                items.get(self.known(&index.index, scope)? as usize)?.clone()
            }
            Expr::Field(field) => {
                let (List(items), syn::Member::Unnamed(at)) = (self.expression(&field.base, scope)?, &field.member)
                else {
                    return None;
                };
                items.get(at.index as usize)?.clone()
            }
            // No cast of an integer in the table loses bits, and a float's is clamped to the result's width next.
            Expr::Cast(cast) => match (self.expression(&cast.expr, scope)?, &*cast.ty) {
                (Float(x), syn::Type::Path(to)) if to.path.is_ident("i128") => {
                    Integer(x.to_integer(self.s, u32::from(self.op.output().width(self.bits)) + 2)?)
                }
                (value @ Integer(_), _) => value,
                _ => return None,
            },
            Expr::If(choice) => {
                let Truth(condition) = self.expression(&choice.cond, scope)? else { return None };
                let then = self.block(&choice.then_branch, scope.clone())?;
                let otherwise = self.expression(&choice.else_branch.as_ref()?.1, scope)?;
                self.choose(condition, then, otherwise)?
            }
            Expr::Unary(unary) => match (&unary.op, self.expression(&unary.expr, scope)?) {
                (UnOp::Not(_), Truth(a)) => Truth(smt!(self.s, "(not {a})")),
                (UnOp::Not(_), Integer(a)) => Integer(a.with(Binary::Xor, &(-1).into())),
                (UnOp::Neg(_), Integer(a)) => Integer(super::integer::Integer::from(0).with(Binary::Subtract, &a)),
                (UnOp::Neg(_), Float(a)) => Float(a.negated(self.s)),
                _ => return None,
            },
            Expr::Binary(binary) => match (&binary.op, &*binary.left, self.expression(&binary.right, scope)?) {
                (BinOp::Div(_), Expr::Lit(syn::ExprLit { lit: Lit::Float(one), .. }), Float(b))
                    if one.base10_digits() == "1.0" =>
                {
                    Float(b.reciprocal(self.s)?)
                }
                (op, left, right) => {
                    let left = self.expression(left, scope)?;
                    self.binary(op, left, right)?
                }
            },
            Expr::Call(call) => {
                let (function, args) = (self.expression(&call.func, scope)?, self.list(&call.args, scope)?);
                self.call(&function, args)?
            }
            Expr::MethodCall(call) => {
                let args = self.list([&*call.receiver].into_iter().chain(&call.args), scope)?;
                self.builtin(&call.method.to_string(), &args)?
            }
            _ => return None,
        })
    }

    fn choose<F: Float>(&mut self, condition: Formula, a: Value<F>, b: Value<F>) -> Option<Value<F>> {
        Some(match (a, b) {
            (Value::Integer(a), Value::Integer(b)) => Value::Integer(Integer::choose(condition, &a, &b)),
            (Value::Truth(a), Value::Truth(b)) => Value::Truth(smt!(self.s, "(ite {condition} {a} {b})")),
            (Value::Float(a), Value::Float(b)) => Value::Float(F::choose(self.s, condition, a, b)),
            (Value::List(a), Value::List(b)) => {
                Value::List(a.into_iter().zip(b).map(|(a, b)| self.choose(condition, a, b)).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    fn binary<F: Float>(&mut self, op: &BinOp, a: Value<F>, b: Value<F>) -> Option<Value<F>> {
        let round = self.rounding(self.float_bits());
        let s = &mut *self.s;
        let (less, equal) = match (op, &a, &b) {
            (BinOp::And(_), Value::Truth(a), Value::Truth(b)) => return Some(Value::Truth(smt!(s, "(and {a} {b})"))),
            (BinOp::Or(_), Value::Truth(a), Value::Truth(b)) => return Some(Value::Truth(smt!(s, "(or {a} {b})"))),
            (BinOp::Mul(_), Value::Float(a), Value::Float(b)) => return Some(Value::Float(a.product(s, *b, round))),
            (BinOp::Gt(_) | BinOp::Ge(_), Value::Float(a), Value::Float(b)) => (b.less(s, *a), a.equal(s, *b)),
            (_, Value::Float(a), Value::Float(b)) => (a.less(s, *b), a.equal(s, *b)),
            (BinOp::Gt(_) | BinOp::Ge(_), Value::Integer(a), Value::Integer(b)) => (b.less(a, s), a.equal(b, s)),
            (BinOp::Lt(_) | BinOp::Le(_) | BinOp::Eq(_) | BinOp::Ne(_), Value::Integer(a), Value::Integer(b)) => {
                (a.less(b, s), a.equal(b, s))
            }
            (_, Value::Integer(a), Value::Integer(b)) => {
                let op = match op {
                    BinOp::Add(_) => Binary::Add,
                    BinOp::Sub(_) => Binary::Subtract,
                    BinOp::Mul(_) => Binary::Multiply,
                    BinOp::BitAnd(_) => Binary::And,
                    BinOp::BitOr(_) => Binary::Or,
                    BinOp::BitXor(_) => Binary::Xor,
                    BinOp::Shl(_) => Binary::Left,
                    BinOp::Shr(_) => Binary::Right,
                    BinOp::Div(_) => return Some(Value::Integer(a.known()?.checked_div(b.known()?)?.into())),
                    _ => return None,
                };
                return Some(Value::Integer(a.with(op, b)));
            }
            _ => return None,
        };
        Some(Value::Truth(match op {
            BinOp::Lt(_) | BinOp::Gt(_) => less,
            BinOp::Le(_) | BinOp::Ge(_) => smt!(s, "(or {less} {equal})"),
            BinOp::Eq(_) => equal,
            BinOp::Ne(_) => smt!(s, "(not {equal})"),
            _ => return None,
        }))
    }

    fn call<F: Float>(&mut self, function: &Value<F>, args: Vec<Value<F>>) -> Option<Value<F>> {
        match function {
            Value::Closure(closure) => {
                let names: Vec<String> = closure.0.inputs.iter().map(name_of).collect::<Option<_>>()?;
                let scope = closure.1.iter().cloned().chain(names.into_iter().zip(args)).collect();
                self.expression(&closure.0.body, &scope)
            }
            Value::Function(name) => {
                let functions = FUNCTIONS.with(Rc::clone);
                let written = functions.iter().find(|function| function.sig.ident == name && name != "only_if");
                let Some(function) = written else { return self.builtin(name, &args) };
                let name = |input: &FnArg| if let FnArg::Typed(typed) = input { name_of(&typed.pat) } else { None };
                let names: Vec<String> = function.sig.inputs.iter().map(name).collect::<Option<_>>()?;
                self.block(&function.block, names.into_iter().zip(args).collect())
            }
            _ => None,
        }
    }

    /// A method, with its receiver first, or a function from outside the table.
    fn builtin<F: Float>(&mut self, name: &str, args: &[Value<F>]) -> Option<Value<F>> {
        Some(match (name, args) {
            ("into" | "Real::from" | "Some" | "i128::from", [Value::Truth(a)]) => {
                Value::Integer(Integer::choose(*a, &1.into(), &0.into()))
            }
            ("into" | "Real::from" | "Some" | "i128::from", [a]) => a.clone(),
            ("only_if", [Value::Truth(defined), value]) => {
                self.defined = Some(*defined);
                value.clone()
            }
            ("map", [Value::List(items), function]) => {
                Value::List(items.iter().map(|item| self.call(function, vec![item.clone()])).collect::<Option<_>>()?)
            }
            ("sum", [Value::List(items)]) => {
                let add = |sum: Integer, item: &Value<F>| match item {
                    Value::Integer(item) => Some(sum.with(Binary::Add, item)),
                    _ => None,
                };
                Value::Integer(items.iter().try_fold(0.into(), add)?)
            }
            (_, [Value::Integer(_), ..]) if !name.contains("::") => {
                let integers = args.iter().map(|arg| if let Value::Integer(arg) = arg { Some(arg) } else { None });
                Value::Integer(self.of_integers(name, &integers.collect::<Option<Vec<_>>>()?)?)
            }
            ("is_nan", [Value::Float(a)]) => Value::Truth(a.is_nan(self.s)),
            ("round", [Value::Float(a), Value::Integer(bits), Value::Round(round)]) => {
                let bits = bits.known()? as u8;
                Value::Integer(Integer::of(a.convert(self.s, bits, *round).to_bits(self.s, bits), bits.into(), false))
            }
            ("float::from_f64", [a, bits]) => {
                self.builtin("round", &[a.clone(), bits.clone(), Value::Round(Round::Nearest)])?
            }
            _ => Value::Float(self.of_floats(name, args)?),
        })
    }

    fn of_integers(&mut self, name: &str, args: &[&Integer]) -> Option<Integer> {
        let (s, zero) = (&mut *self.s, Integer::from(0));
        let mut extreme = |a: &Integer, b: &Integer, least: bool| {
            Integer::choose(a.less(b, s), if least { a } else { b }, if least { b } else { a })
        };
        Some(match (name, args) {
            ("min", [a, b]) => extreme(a, b, true),
            ("max", [a, b]) => extreme(a, b, false),
            ("clamp", [a, low, high]) => {
                let raised = extreme(a, low, false);
                extreme(&raised, high, true)
            }
            ("signum", [a]) => return self.of_integers("clamp", &[a, &(-1).into(), &1.into()]),
            ("abs", [a]) => Integer::choose(a.less(&zero, s), &zero.with(Binary::Subtract, a), a),
            ("wrapping_mul", [a, b]) => a.with(Binary::Multiply, b),
            ("count_ones", [a]) => {
                let ones: String = (0..a.size()).map(|at| format!(" (ite {} #x01 #x00)", a.bit(at, s))).collect();
                Integer::of(smt!(s, "(bvadd #x00{ones})"), 8, false)
            }
            ("reverse_bits", [a]) => {
                let word = a.low(64, s);
                let bits: String = (0..64).map(|at| format!(" ((_ extract {at} {at}) {word})")).collect();
                Integer::of(smt!(s, "(concat{bits})"), 64, false)
            }
            // These two are of an `i128` that is not negative, or for the second not zero.
            ("leading_zeros", [a]) => (0..a.size())
                .fold(128.into(), |lower, at| Integer::choose(a.bit(at, s), &i128::from(127 - at).into(), &lower)),
            ("trailing_zeros", [a]) => (0..a.size())
                .rfold(128.into(), |higher, at| Integer::choose(a.bit(at, s), &i128::from(at).into(), &higher)),
            _ => return None,
        })
    }

    fn of_floats<F: Float>(&mut self, name: &str, args: &[Value<F>]) -> Option<F> {
        use Value::Float;
        let (bits, result) = (self.float_bits(), self.op.output().width(self.bits));
        let (round, s) = (self.rounding(bits), &mut *self.s);
        Some(match (name, args) {
            ("Real::sum", &[Float(a), Float(b)]) => a.sum(s, b, round),
            ("Real::product", &[Float(a), Float(b)]) => a.product(s, b, round),
            ("Real::fused", &[Float(a), Float(b), Float(c)]) => a.fused(s, b, c, round),
            ("Real::integer", [Value::Integer(a)]) => F::from_integer(s, a, bits, round)?,
            ("Outcome::Real", &[Float(a), Value::Round(round)]) => a.convert(s, result, round),
            ("float::min", &[Float(a), Float(b)]) => a.extreme(s, b, true),
            ("float::max", &[Float(a), Float(b)]) => a.extreme(s, b, false),
            ("float::to_f64", [Value::Integer(a), Value::Integer(from)]) => {
                let from = from.known()? as u8;
                let formula = a.low(from.into(), s);
                F::from_bits(s, formula, from).convert(s, bits, round)
            }
            ("f64::from", &[Value::Truth(a)]) => {
                let [one, zero] = [1.0, 0.0].map(|value| F::constant(s, value, bits));
                F::choose(s, a, one, zero)
            }
            ("abs", &[Float(a)]) => a.size(s),
            ("sqrt", &[Float(a)]) => a.root(s)?,
            ("floor", &[Float(a)]) => a.whole(s, Round::Down),
            ("ceil", &[Float(a)]) => a.whole(s, Round::Up),
            ("trunc", &[Float(a)]) => a.whole(s, Round::Zero),
            ("round_ties_even", &[Float(a)]) => a.whole(s, Round::Nearest),
            ("copysign", &[Float(a), Float(b)]) => {
                let negative = b.is_negative(s);
                a.with_sign(s, negative)
            }
            ("signum", [a]) => {
                let one = Float(self.float(1.0));
                self.of_floats("copysign", &[one, a.clone()])?
            }
            _ => return None,
        })
    }
}
