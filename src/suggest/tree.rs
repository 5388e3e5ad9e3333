//! Small expressions, their price in instructions, and their text in a rule.

use crate::egraph::Class;
use crate::ir::float_value;
use crate::ops::{Kind, Op, sign_extend};
use crate::rules::{Literal, MOST_VARIABLES};

/// A constant: its width and its bits.
pub type Constant = (u8, u32);

/// An expression.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tree {
    /// An operation.
    Apply(Op, Vec<Tree>),
    /// Any value of a width.
    Leaf(Class, u8),
    /// Any constant, in place of this one.
    Any(Constant),
    /// This constant.
    Number(Constant),
}

impl Tree {
    /// Itself and all its parts, in the order that they are written.
    pub fn parts(&self) -> Vec<&Self> {
        let Self::Apply(_, args) = self else { return vec![self] };
        [self].into_iter().chain(args.iter().flat_map(Self::parts)).collect()
    }

    /// Its operations.
    pub fn operations(&self) -> Vec<Op> {
        self.parts()
            .into_iter()
            .filter_map(|part| if let Self::Apply(op, _) = part { Some(*op) } else { None })
            .collect()
    }

    /// Its constants, each once.
    pub fn numbers(&self) -> Vec<Constant> {
        let mut found = Vec::new();
        for part in self.parts() {
            found.extend(
                if let Self::Number(number) = part { Some(*number) } else { None }.filter(|it| !found.contains(it)),
            );
        }
        found
    }

    /// The same with what is no operation replaced.
    pub fn map(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Apply(op, args) => Self::Apply(*op, args.iter().map(|arg| arg.map(replace)).collect()),
            other => replace(other),
        }
    }

    /// The same with commuting operands in an order that depends only on their shapes.
    pub fn ordered(&self) -> Self {
        let Self::Apply(op, args) = self else { return self.clone() };
        let mut args: Vec<Self> = args.iter().map(Self::ordered).collect();
        if op.is_commutative() {
            args[..2].sort_by_key(|arg| {
                arg.map(&mut |part| {
                    if let Self::Leaf(..) = part { Self::Leaf(Class::from(0), 0) } else { Self::Number((0, 0)) }
                })
            });
        }
        Self::Apply(*op, args)
    }

    fn is_product(&self) -> bool {
        matches!(self, Self::Apply(op, args) if *op == Op::Fmul || *op == Op::Fneg && args[0].is_product())
    }

    /// Its instructions. Modifiers are free, and a sum takes in one product.
    pub fn price(&self) -> u32 {
        let Self::Apply(op, args) = self else { return 0 };
        let free = match op {
            Op::Fneg | Op::Fabs => true,
            Op::Fsat => matches!(args[0], Self::Apply(..)),
            _ => *op == Op::Fadd && args.iter().any(Self::is_product),
        };
        args.iter().map(Self::price).sum::<u32>() + u32::from(!free)
    }

    /// Its text. `names` has the variables so far, and a width is written where a new one joins them.
    pub fn text(&self, float: bool, names: &mut Vec<Self>) -> String {
        match *self {
            Self::Apply(op, ref args) => {
                let floats = |arg: &Self| matches!(arg, Self::Apply(op, _) if op.output().kind == Kind::Float);
                let selects = op == Op::Bcsel && (float || args.iter().any(floats));
                let text = |(arg, ty): (&Self, &crate::ops::Type)| {
                    format!(" {}", arg.text(ty.kind == Kind::Float || selects && ty.bits.is_none(), names))
                };
                format!("({op}{})", args.iter().zip(op.inputs()).map(text).collect::<String>())
            }
            Self::Leaf(_, bits) | Self::Any((bits, _)) => {
                let known = names.iter().position(|name| name == self);
                let letter = char::from(b'a' + known.unwrap_or(names.len()).min(MOST_VARIABLES) as u8);
                names.extend(known.is_none().then(|| self.clone()));
                let width = known.map_or(format!("@{bits}"), |_| String::new());
                format!("{}{letter}{width}", if matches!(self, Self::Any(_)) { '#' } else { '?' })
            }
            Self::Number((1, value)) => format!("{}@1", value == 1),
            Self::Number((bits, value)) => {
                // The shortest decimal form of an f32 is read back as that float.
                let number = float_value(bits, value).filter(|number| float && number.is_finite());
                let literal = match (
                    number.and_then(|number| number.to_string().parse().ok()),
                    sign_extend(value.into(), bits),
                ) {
                    (Some(number), _) => Literal::Float(number),
                    (_, small @ -256..0) => Literal::Integer(small.into()),
                    _ => Literal::Integer(value.into()),
                };
                format!("{literal}@{bits}")
            }
        }
    }
}

/// A rewrite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rewrite {
    /// What the shader has.
    pub left: Tree,
    /// What is equal to it.
    pub right: Tree,
}

impl Rewrite {
    /// The rewrite with its leaves numbered in order, so that equal ones from any shader are equal.
    pub fn new(left: &Tree, right: &Tree) -> Self {
        let mut leaves = Vec::new();
        let mut renumber = |part: &Tree| match *part {
            Tree::Leaf(class, bits) => {
                leaves.extend((!leaves.contains(&class)).then_some(class));
                Tree::Leaf(Class::from(leaves.iter().take_while(|&&known| known != class).count()), bits)
            }
            _ => part.clone(),
        };
        let left = left.ordered().map(&mut renumber);
        Self { left, right: right.map(&mut renumber).ordered() }
    }

    /// The text of its two sides.
    pub fn sides(&self) -> [String; 2] {
        let mut names = Vec::new();
        let float = [&self.left, &self.right]
            .iter()
            .any(|side| matches!(side, Tree::Apply(op, _) if op.output().kind == Kind::Float));
        [&self.left, &self.right].map(|side| side.text(float, &mut names))
    }
}
