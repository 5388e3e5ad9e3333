//! The parts of a rule.

use crate::ir::{FormId, Kind, Opcode};
use crate::ops::{self, Flags, Op};

/// The most variables that one rule may have.
pub const MOST_VARIABLES: usize = 8;

/// The operator of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    /// A NIR operation.
    Alu(Op),
    /// A machine instruction.
    Machine(Opcode),
    /// A modifier.
    Form(FormId),
}

impl Head {
    /// The operator of a node, and its restrictions.
    pub fn of(kind: Kind) -> Option<(Self, Flags)> {
        match kind {
            Kind::Alu(op, flags) => Some((Self::Alu(op), flags)),
            Kind::Machine(opcode, flags) => Some((Self::Machine(opcode), flags)),
            Kind::Form(form, flags) => Some((Self::Form(form), flags)),
            _ => None,
        }
    }

    /// The kind of node with this operator.
    pub fn kind(self, flags: Flags) -> Kind {
        match self {
            Self::Alu(op) => Kind::alu(op, flags),
            Self::Machine(opcode) => Kind::Machine(opcode, flags),
            Self::Form(form) => Kind::Form(form, flags),
        }
    }
}

/// What a name on the right of a lowering rule stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// An instruction, with how many operands it takes.
    Machine(Opcode, u8),
    /// A modifier, which takes one operand.
    Form(FormId),
    /// An instruction that this GPU lacks and another of its family has. Rules that name it are left out.
    Absent,
}

/// A number in a pattern, which takes the width of its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// An integer or a boolean.
    Integer(i128),
    /// A float.
    Float(f64),
}

impl Literal {
    /// Its bits at a width, if it has any there.
    pub fn wide_at(self, bits: u8) -> Option<u64> {
        match self {
            Self::Integer(value) => {
                (-(1 << bits) / 2..1 << bits).contains(&value).then(|| value as u64 & ops::mask(bits))
            }
            Self::Float(value) => ops::Kind::Float.has_width(bits).then(|| ops::float::from_f64(value, bits)),
        }
    }

    /// The same at a width that the graph has.
    pub fn at(self, bits: u8) -> Option<u32> {
        self.wide_at(bits)?.try_into().ok()
    }
}

/// As a rule file has it, and as Python does if it is finite.
impl std::fmt::Display for Literal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Integer(value @ 0x100..) => write!(f, "{value:#x}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A pattern without its width.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// `?a` for any value, or `#a` for a constant.
    Variable {
        /// Its number within the rule.
        slot: u8,
        /// Whether it matches constants only.
        constant: bool,
    },
    /// A number.
    Literal(Literal),
    /// `(width ?a)`: the constant that is a variable's width.
    Width(u8),
    /// An operator and its operands.
    Apply(Head, Vec<Pattern>),
}

/// One side of a rule, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// What it is.
    pub term: Term,
    /// The width of its result, if written as `@N`.
    pub bits: Option<u8>,
}

impl Pattern {
    /// How many operators it has.
    pub fn operations(&self) -> usize {
        match &self.term {
            Term::Apply(_, args) => 1 + args.iter().map(Self::operations).sum::<usize>(),
            _ => 0,
        }
    }
}

/// A fact about one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// It is a constant.
    Constant,
    /// It is the same for a whole draw.
    Hoistable,
    /// It is the same in a wave's active lanes.
    Uniform,
    /// As a float it is at least 0, or NaN.
    NotNegative,
    /// As a float it is at most 0, or NaN.
    NotPositive,
    /// As a float it is at most 1, or NaN.
    AtMostOne,
    /// As a float it is at least 1, or NaN.
    AtLeastOne,
    /// As a float it is neither zero.
    NotZero,
    /// As a float it is not NaN.
    Number,
    /// As a float it is neither NaN nor infinite.
    Finite,
    /// As a float it has no fraction.
    Integral,
    /// The input program reads it once.
    SingleUse,
}

/// A fact about an integer and a second value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is the zero extension of so many bits.
    FitsUnsigned,
    /// It is the sign extension of so many bits.
    FitsSigned,
    /// Unsigned, it is at most this constant.
    AtMost,
    /// No bit can be set in both.
    Disjoint,
    /// Their unsigned sum does not wrap.
    SumFits,
    /// Their unsigned product does not wrap.
    ProductFits,
}

/// What must hold for a rule to apply.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// A fact about a variable.
    Property(Property, u8),
    /// A fact about two variables or constant expressions.
    Relation(Relation, Pattern, Pattern),
    /// A boolean expression of constants.
    Holds(Pattern),
    /// A feature of the cost model or a trait of the target.
    Has(String),
    /// The input program reads each matched operation below the root once.
    Unshared,
    /// The opposite.
    Not(Box<Condition>),
    /// At least one.
    Any(Vec<Condition>),
}

/// A rewrite in one direction.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its name, which labels the unions that it makes.
    pub name: egg::Symbol,
    /// The names of its variables, by number.
    pub variables: Vec<String>,
    /// What it matches.
    pub left: Pattern,
    /// What it adds.
    pub right: Pattern,
    /// What must hold.
    pub conditions: Vec<Condition>,
    /// The restrictions that no matched operation may have.
    pub forbidden: Flags,
}
