//! The table's unbounded integers, as bit vectors.
//!
//! An integer knows how many bits can hold it, and is written out only when a reader says how many it wants. So the
//! table's `a + b`, cut to 32 bits, is one 32-bit addition.

use std::rc::Rc;

use super::script::{Formula, Script, Style, smt, vector};

/// An operator on two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    Left,
    Right,
}

#[derive(Debug)]
enum Shape {
    Known(i128),
    Bits(Formula),
    Binary(Binary, Integer, Integer),
    Choice(Formula, Integer, Integer),
}

/// An integer of any size.
#[derive(Clone, Debug)]
pub struct Integer {
    shape: Rc<Shape>,
    /// It is the extension of so many bits.
    size: u32,
    /// Whether that extension is signed. If not, it is not negative.
    signed: bool,
}

impl From<i128> for Integer {
    fn from(value: i128) -> Self {
        let size = if value < 0 { 129 - value.leading_ones() } else { (128 - value.leading_zeros()).max(1) };
        Self { shape: Shape::Known(value).into(), size, signed: value < 0 }
    }
}

impl Integer {
    /// The number in a bit vector.
    pub fn of(bits: Formula, size: u32, signed: bool) -> Self {
        Self { shape: Shape::Bits(bits).into(), size, signed }
    }

    /// Its value, if that is fixed.
    pub fn known(&self) -> Option<i128> {
        if let Shape::Known(value) = *self.shape { Some(value) } else { None }
    }

    /// How many bits hold it.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The size and the signedness that hold both of two.
    fn common(&self, other: &Self) -> (u32, bool) {
        let signed = self.signed || other.signed;
        let size = |number: &Self| number.size + u32::from(signed && !number.signed);
        (size(self).max(size(other)), signed)
    }

    /// One of two, by a boolean.
    pub fn choose(condition: Formula, a: &Self, b: &Self) -> Self {
        let (size, signed) = a.common(b);
        Self { shape: Shape::Choice(condition, a.clone(), b.clone()).into(), size, signed }
    }

    /// The result of an operator. A shift's amount is from 0 to 127.
    pub fn with(&self, op: Binary, other: &Self) -> Self {
        if let Some((a, b)) = self.known().zip(other.known()) {
            return Self::from(match op {
                Binary::Add => a + b,
                Binary::Subtract => a - b,
                Binary::Multiply => a * b,
                Binary::And => a & b,
                Binary::Or => a | b,
                Binary::Xor => a ^ b,
                Binary::Left => a << b,
                Binary::Right => a >> b,
            });
        }
        let (size, signed) = self.common(other);
        let amount = other.known().map(|amount| amount as u32);
        let natural = [self, other].into_iter().filter(|number| !number.signed).map(|number| number.size).min();
        let (size, signed) = match op {
            Binary::Add => (size + 1, signed),
            Binary::Subtract => (size + 1, true),
            Binary::Multiply => (self.size + other.size, signed),
            Binary::And => natural.map_or((size, signed), |size| (size, false)),
            Binary::Or | Binary::Xor => (size, signed),
            Binary::Left => (self.size + amount.unwrap_or((1 << other.size.min(7)) - 1), self.signed),
            Binary::Right => (self.size.saturating_sub(amount.unwrap_or(0)).max(1), self.signed),
        };
        Self { shape: Shape::Binary(op, self.clone(), other.clone()).into(), size, signed }
    }

    /// Whether it is below another.
    pub fn less(&self, other: &Self, s: &mut Script) -> Formula {
        let (size, signed) = self.common(other);
        smt!(s, "({} {} {})", if signed { "bvslt" } else { "bvult" }, self.low(size, s), other.low(size, s))
    }

    /// Whether it equals another.
    pub fn equal(&self, other: &Self, s: &mut Script) -> Formula {
        let size = self.common(other).0;
        smt!(s, "(= {} {})", self.low(size, s), other.low(size, s))
    }

    /// Whether one of its bits is set.
    pub fn bit(&self, at: u32, s: &mut Script) -> Formula {
        smt!(s, "(= #b1 ((_ extract {at} {at}) {}))", self.low(self.size.max(at + 1), s))
    }

    /// Its low bits.
    pub fn low(&self, bits: u32, s: &mut Script) -> Formula {
        let resized = |formula, size: u32, s: &mut Script| match size {
            _ if size == bits => formula,
            _ if size > bits => smt!(s, "((_ extract {} 0) {formula})", bits - 1),
            _ => smt!(s, "((_ {}_extend {}) {formula})", if self.signed { "sign" } else { "zero" }, bits - size),
        };
        match &*self.shape {
            Shape::Known(value) => {
                let digits = (0..bits).rev().map(|at| if value >> at.min(127) & 1 == 1 { '1' } else { '0' });
                smt!(s, "#b{}", digits.collect::<String>())
            }
            Shape::Bits(formula) => resized(*formula, self.size, s),
            Shape::Choice(condition, a, b) => smt!(s, "(ite {condition} {} {})", a.low(bits, s), b.low(bits, s)),
            Shape::Binary(Binary::Right, a, b) => {
                let (size, name) = (a.size.max(b.size), if a.signed { "bvashr" } else { "bvlshr" });
                let shifted = smt!(s, "({name} {} {})", a.low(size, s), b.low(size, s));
                resized(shifted, size, s)
            }
            Shape::Binary(Binary::Left, a, b) => {
                let size = bits.max(b.size);
                let (a, amount) = (a.low(size, s), b.low(size, s));
                let shifted = match b.known() {
                    None if s.takes(Style::Ring) => smt!(s, "(bvmul {a} (bvshl (_ bv1 {size}) {amount}))"),
                    _ => smt!(s, "(bvshl {a} {amount})"),
                };
                resized(shifted, size, s)
            }
            Shape::Binary(op, a, b) => {
                let (x, y) = (a.low(bits, s), b.low(bits, s));
                let name = match op {
                    Binary::Multiply if a.known().or(b.known()).is_none() && s.takes(Style::Loose) => {
                        return s.call("product", &vector(bits), &[x.min(y), x.max(y)], |a, b| a.agrees(b, true));
                    }
                    Binary::Multiply => {
                        s.takes(Style::Ring);
                        "bvmul"
                    }
                    Binary::Add => "bvadd",
                    Binary::Subtract => "bvsub",
                    Binary::And => "bvand",
                    Binary::Or => "bvor",
                    _ => "bvxor",
                };
                smt!(s, "({name} {x} {y})")
            }
        }
    }
}
