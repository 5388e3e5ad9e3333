//! Expressions of NIR operations, shared by structure, and their values in the interpreter's table.

use smallvec::SmallVec;

use crate::Map;
use crate::index::{Table, index};
use crate::ops::{FloatMode, Kind, Op, float, mask};

index! {
    /// An expression. Its operands have lower numbers.
    TermId(u32), "e"
}

/// How far apart two results of real arithmetic may be: enough for a constant that was rounded to 32 bits.
const RELATIVE_SLACK: f64 = 1e-5;
/// What cancellation in `f64` may leave, as a share of the largest value on the way.
const CANCELLATION_SLACK: f64 = 1e-12;

/// What an expression is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The input with this number.
    Input(usize),
    /// These bits.
    Const(u64),
    /// An operation, the width of its unsized types, and its operands.
    Apply(Op, u8, SmallVec<[TermId; 4]>),
    /// Whether NIR defines an operation's result.
    Defined(TermId),
    /// Whether two floats are the same. All NaNs are, and the two zeros unless `signed`.
    Same { a: TermId, b: TermId, signed: bool },
}

/// The arithmetic of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// IEEE 754.
    Rounded,
    /// The same without rounding: the real numbers, with two zeros, two infinities and NaN.
    Real,
}

/// A set of expressions.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    nodes: Table<TermId, (Node, u8)>,
    shared: Map<(Node, u8), TermId>,
    /// The inputs, by number.
    pub inputs: Vec<TermId>,
    /// How floats are rounded and flushed.
    pub mode: FloatMode,
}

impl Terms {
    /// What an expression is.
    pub fn node(&self, id: TermId) -> &Node {
        &self.nodes[id].0
    }

    /// The width of an expression.
    pub fn bits(&self, id: TermId) -> u8 {
        self.nodes[id].1
    }

    /// The operation at the root of an expression, and its operands.
    pub fn operation(&self, id: TermId) -> Option<(Op, &[TermId])> {
        if let Node::Apply(op, _, args) = self.node(id) { Some((*op, args)) } else { None }
    }

    /// The value of a constant.
    pub fn value(&self, id: TermId) -> Option<u64> {
        if let Node::Const(value) = self.node(id) { Some(*value) } else { None }
    }

    /// Every expression.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = TermId> {
        self.nodes.ids()
    }

    /// The operations in an expression, each once.
    pub fn operations_in(&self, root: TermId) -> Vec<(TermId, Op)> {
        let (mut found, mut todo) = (Vec::new(), vec![root]);
        while let Some(id) = todo.pop() {
            if let Some((op, args)) = self.operation(id).filter(|(op, _)| !found.contains(&(id, *op))) {
                found.push((id, op));
                todo.extend(args);
            }
        }
        found
    }

    /// Whether an expression is the result of a float operation, or selects among such.
    pub fn is_float(&self, id: TermId) -> bool {
        match self.operation(id) {
            Some((Op::Bcsel | Op::IcselEqz, args)) => args[1..].iter().any(|&arg| self.is_float(arg)),
            other => other.is_some_and(|(op, _)| op.output().kind == Kind::Float),
        }
    }

    fn add(&mut self, node: Node, bits: u8) -> TermId {
        *self.shared.entry((node.clone(), bits)).or_insert_with(|| self.nodes.push((node, bits)))
    }

    /// A new input.
    pub fn input(&mut self, bits: u8) -> TermId {
        let id = self.add(Node::Input(self.inputs.len()), bits);
        self.inputs.push(id);
        id
    }

    /// The low bits of a number.
    pub fn constant(&mut self, bits: u8, value: u64) -> TermId {
        self.add(Node::Const(value & mask(bits)), bits)
    }

    /// A float constant as wide as another expression.
    pub fn float_like(&mut self, other: TermId, value: f64) -> TermId {
        self.constant(self.bits(other), float::from_f64(value, self.bits(other)))
    }

    /// A boolean constant.
    pub fn truth(&mut self, value: bool) -> TermId {
        self.constant(1, value.into())
    }

    /// An operation. What is plain from its operands is worked out, so that most lowering rules have equal sides.
    pub fn apply(&mut self, op: Op, args: &[TermId]) -> TermId {
        let size = op.unsized_operand(args).map_or(32, |&arg| self.bits(arg));
        let bits = op.output().width(size);
        let values: Option<Vec<u64>> = args.iter().map(|&arg| self.value(arg)).collect();
        if let Some(values) = values.filter(|values| !op.is_float() && op.is_defined(size, values)) {
            return self.constant(bits, op.eval(size, &values));
        }
        let mut args: SmallVec<[TermId; 4]> = args.into();
        if op.is_commutative() && args[0] > args[1] {
            args.swap(0, 1);
        }
        let resizes = matches!(op, Op::Mov | Op::U2u8 | Op::U2u16 | Op::U2u32 | Op::U2u64);
        let known = |id| self.value(id).filter(|_| self.bits(id) == 1).map(|value| value == 1);
        match (op, &args[..], self.operation(args[0])) {
            (_, &[a], _) if resizes && size == bits => a,
            (Op::Unpack322x16SplitX, &[a], _) => self.apply(Op::U2u16, &[a]),
            (Op::U2u16, _, Some((Op::Pack322x16Split, halves))) => halves[0],
            (Op::Unpack322x16SplitY, _, Some((Op::Pack322x16Split, halves))) => halves[1],
            (Op::Bcsel, &[c, a, b], _) if a == b || known(c).is_some() => [b, a][usize::from(known(c) == Some(true))],
            (Op::Iand | Op::Ior, &[a, b], _) if known(a).or(known(b)).is_some() => {
                let (fixed, other) = if known(a).is_some() { (a, b) } else { (b, a) };
                if known(fixed) == Some(op == Op::Iand) { other } else { fixed }
            }
            _ => self.add(Node::Apply(op, size, args), bits),
        }
    }

    /// The zero extension or the low bits of an expression.
    pub fn resize(&mut self, id: TermId, bits: u8) -> TermId {
        match bits {
            _ if bits == self.bits(id) => id,
            1 => {
                let zero = self.constant(32, 0);
                self.apply(Op::Bitnz, &[id, zero])
            }
            8 => self.apply(Op::U2u8, &[id]),
            16 => self.apply(Op::U2u16, &[id]),
            32 => self.apply(Op::U2u32, &[id]),
            _ => self.apply(Op::U2u64, &[id]),
        }
    }

    /// Whether a boolean is false.
    pub fn not(&mut self, id: TermId) -> TermId {
        self.apply(Op::Inot, &[id])
    }

    /// Whether all of some booleans are true.
    pub fn every(&mut self, ids: impl IntoIterator<Item = TermId>) -> TermId {
        let start = self.truth(true);
        ids.into_iter().fold(start, |so_far, id| self.apply(Op::Iand, &[so_far, id]))
    }

    /// Whether one of some booleans is true.
    pub fn some(&mut self, ids: impl IntoIterator<Item = TermId>) -> TermId {
        let start = self.truth(false);
        ids.into_iter().fold(start, |so_far, id| self.apply(Op::Ior, &[so_far, id]))
    }

    /// Whether NIR defines the operation at the root of an expression.
    pub fn defined(&mut self, id: TermId) -> TermId {
        let partial = self.operation(id).is_some_and(|(op, _)| op.is_partial());
        if partial { self.add(Node::Defined(id), 1) } else { self.truth(true) }
    }

    /// Whether two floats are the same: see [`Node::Same`].
    pub fn same(&mut self, a: TermId, b: TermId, signed: bool) -> TermId {
        if a == b { self.truth(true) } else { self.add(Node::Same { a, b, signed }, 1) }
    }

    /// The bits of every expression, given those of the inputs. Real arithmetic is stood in for by `f64`.
    pub fn evaluate(&self, arithmetic: Arithmetic, inputs: &[u64]) -> Table<TermId, u64> {
        let real = arithmetic == Arithmetic::Real;
        let (mut values, mut numbers) = (Table::<TermId, u64>::default(), Table::<TermId, f64>::default());
        let mut largest = 0f64;
        for (node, bits) in self.nodes.iter() {
            let operands = |op: Op, args: &[TermId], wide: bool| -> SmallVec<[u64; 4]> {
                let read =
                    |(&arg, kind)| if wide && kind == Kind::Float { numbers[arg].to_bits() } else { values[arg] };
                args.iter().zip(op.inputs().iter().map(|ty| ty.kind)).map(read).collect()
            };
            let mut unrounded = None;
            let value = match *node {
                Node::Input(number) => inputs[number],
                Node::Const(value) => value,
                Node::Apply(Op::Bcsel, _, ref args) => {
                    let chosen = args[2 - values[args[0]] as usize];
                    unrounded = Some(numbers[chosen]);
                    values[chosen]
                }
                Node::Apply(op, size, ref args) if real && op.output().kind == Kind::Float => {
                    let number = f64::from_bits(op.eval_wide(size, &operands(op, args, true)));
                    largest = if number.is_finite() { largest.max(number.abs()) } else { largest };
                    float::from_f64(*unrounded.insert(number), *bits)
                }
                Node::Apply(op, size, ref args) if real => op.eval_wide(size, &operands(op, args, true)),
                Node::Apply(op, size, ref args) => op.eval_in(self.mode, size, &operands(op, args, false)),
                Node::Defined(id) => match self.node(id) {
                    Node::Apply(op, size, args) => op.is_defined(*size, &operands(*op, args, false)).into(),
                    _ => 1,
                },
                Node::Same { a, b, signed } => {
                    let (a, b) = (numbers[a], numbers[b]);
                    let slack = RELATIVE_SLACK * a.abs().min(b.abs()) + CANCELLATION_SLACK * largest;
                    let near = real && a.is_finite() && (a - b).abs() <= slack;
                    u64::from(if a == b {
                        !signed || a.to_bits() == b.to_bits()
                    } else {
                        near || a.is_nan() && b.is_nan()
                    })
                }
            };
            values.push(value);
            numbers.push(unrounded.unwrap_or_else(|| if *bits < 16 { 0.0 } else { float::to_f64(value, *bits) }));
        }
        values
    }
}
