//! Vector float arithmetic and conversions, for one lane, under the wave's float mode.
//!
//! Operands are widened to `f64`, and a result is rounded once as it becomes a cell.

mod double;

use super::integer::range;
use super::isa::{Step as Interpolation, Type, Vector, VectorOp};
use super::vector::Operands;
use super::wave::Wave;
use super::{Step, illegal};
use crate::launch::amd::{Denormals, FloatMode, Rounding};
use crate::ops::float::{frexp, ldexp, max, min, sin_cos_turns};
use crate::verify::{Cell, Precision, Round, fma};

/// What each output modifier multiplies by.
const OUTPUT_FACTORS: [f64; 4] = [1.0, 2.0, 4.0, 0.5];

/// How one instruction reads and rounds floats.
pub(super) struct Unit<'a> {
    vector: &'a Vector,
    precision: Precision,
    mode: FloatMode,
}

fn keeps_inputs(denormals: Denormals) -> bool {
    matches!(denormals, Denormals::Keep | Denormals::KeepInputs)
}

fn keeps_outputs(denormals: Denormals) -> bool {
    matches!(denormals, Denormals::Keep | Denormals::KeepOutputs)
}

/// A 16-bit denormal becomes a zero of its sign.
fn flushed16(cell: Cell) -> Cell {
    if cell.bits() & 0x7c00 == 0 { Cell::new(cell.bits() & 0x8000).with_poison(cell.poison()) } else { cell }
}

impl<'a> Unit<'a> {
    pub fn new(vector: &'a Vector, wave: &Wave) -> Step<Self> {
        use VectorOp::*;
        let mut mode = wave.mode;
        let denormals = if vector.result == Type::F32 { mode.denormals32 } else { mode.denormals16 };
        if vector.output_modifier != 0 && keeps_outputs(denormals) {
            return Err(illegal("hardware ignores omod while the mode keeps denormal results"));
        }
        // These have no path for denormals, whatever the mode.
        if matches!(vector.op, Mad | MadLegacy | MadMixed) {
            (mode.denormals32, mode.denormals16) = (Denormals::Flush, Denormals::Flush);
        } else if matches!(vector.op, Exp2 | Log2 | Reciprocal | ReciprocalRoot | Root | FloatDot | FmaLegacy) {
            mode.denormals32 = Denormals::Flush;
        }
        Ok(Self { vector, precision: wave.precision, mode })
    }

    #[inline(always)]
    fn read(&self, cell: Cell, ty: Type) -> f64 {
        match ty {
            Type::F32 if keeps_inputs(self.mode.denormals32) => cell.f32(),
            Type::F32 => cell.flushed().f32(),
            Type::F16 => self.half_operand(cell).f16(),
            Type::I32 => (cell.bits() as i32).into(),
            Type::I16 => (cell.bits() as i16).into(),
            _ => cell.bits().into(),
        }
    }

    fn half_operand(&self, cell: Cell) -> Cell {
        if keeps_inputs(self.mode.denormals16) { cell } else { flushed16(cell) }
    }

    #[inline(always)]
    fn single(&self, value: f64) -> Cell {
        let directed = self.mode.round32 != Rounding::NearestEven && self.precision == Precision::Native;
        let cell = self.precision.f32(if directed { round_single(value, self.mode.round32) } else { value });
        if keeps_outputs(self.mode.denormals32) { cell } else { cell.flushed() }
    }

    fn half(&self, value: f64, rounding: Rounding) -> Cell {
        let cell = self.precision.f16(value, [Round::Nearest, Round::Up, Round::Down, Round::Zero][rounding as usize]);
        if keeps_outputs(self.mode.denormals16) { cell } else { flushed16(cell) }
    }

    /// A value rounded to a type, and widened again.
    fn rounded(&self, value: f64, ty: Type) -> f64 {
        if ty == Type::F16 { self.half(value, self.mode.round16).f16() } else { self.single(value).f32() }
    }

    /// The result as a cell, after the output modifier and the clamp.
    #[inline(always)]
    fn finish(&self, mut value: f64) -> Cell {
        let ty = self.vector.result;
        if self.vector.output_modifier != 0 {
            // The modifier also takes the sign off a zero.
            let scaled = self.rounded(value, ty) * OUTPUT_FACTORS[usize::from(self.vector.output_modifier)];
            value = self.rounded(scaled, ty) + 0.0;
        }
        if self.vector.clamp {
            value = min(max(value, 0.0), 1.0);
        }
        match ty {
            Type::F32 => self.single(value),
            Type::F16 => self.half(value, self.mode.round16),
            _ => {
                let (least, greatest) = range(ty);
                Cell::new((value as i64).clamp(least as i64, greatest as i64) as u32)
            }
        }
    }

    /// One step of interpolation on a plane of P0, P10 and P20.
    pub fn interpolate(&self, step: Interpolation, plane: [Cell; 3], operands: &Operands) -> Cell {
        let term = |index: usize| match step {
            Interpolation::First | Interpolation::Second => plane[index].f32(),
            _ => plane[index].half(self.vector.attribute.high.into()).f16(),
        };
        let (weight, partial) = (self.read(operands[0], Type::F32), self.read(operands[1], Type::F32));
        let value = match step {
            Interpolation::First | Interpolation::FirstHalf => fma(term(1), weight, term(0)),
            Interpolation::SecondHalf => self.rounded(fma(term(2), weight, partial), Type::F32),
            _ => fma(term(2), weight, partial),
        };
        self.finish(value).poisoned_if(operands[0].is_poison() || operands[1].is_poison())
    }

    /// The result, or for a test its one bit.
    #[inline]
    pub fn compute(&self, cells: &Operands) -> Cell {
        use VectorOp::*;
        let Vector { op, result, ref sources, .. } = *self.vector;
        let (mut values, mut poison) = ([0.0; 5], false);
        for index in 0..sources.len() {
            values[index] = self.read(cells[index], sources[index].ty);
            poison |= cells[index].is_poison();
        }
        let [a, b, c, d, e] = values;
        let three = sources.len() == 3;
        let zero_wins = || if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) };
        let value = match op {
            Add => sum(a, b),
            Subtract => sum(a, -b),
            SubtractFrom => sum(b, -a),
            Multiply => a * b,
            MultiplyLegacy => zero_wins().0 * zero_wins().1,
            Fma => fma(a, b, c),
            FmaLegacy => fma(zero_wins().0, zero_wins().1, c),
            Mad => sum(self.rounded(a * b, result), c),
            MadLegacy => sum(self.rounded(zero_wins().0 * zero_wins().1, result), c),
            FmaMixed => self.rounded(fma(a, b, c), Type::F32),
            MadMixed => self.rounded(sum(self.rounded(a * b, Type::F32), c), Type::F32),
            FloatDot => fma(a, b, fma(d, e, c)),
            Min if three => min(min(a, b), c),
            Max if three => max(max(a, b), c),
            Min => min(a, b),
            Max => max(a, b),
            Median if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
            // The first operand that equals the greatest is left out, and zeros are equal whatever their signs.
            Median if a >= max(b, c) => max(b, c),
            Median if b >= c => max(a, c),
            Median => max(a, b),
            Scale => ldexp(a, b as i64),
            Fract => {
                let below_one = 1.0 - if result == Type::F16 { 2f64.powi(-11) } else { 2f64.powi(-24) };
                let fraction = a - a.floor();
                if fraction > below_one { below_one } else { fraction }
            }
            Truncate => a.trunc(),
            Ceiling => a.ceil(),
            RoundEven => a.round_ties_even(),
            Floor | ConvertFloor => a.floor(),
            Exp2 => a.exp2(),
            Log2 => a.log2(),
            Reciprocal => 1.0 / a,
            ReciprocalRoot => 1.0 / a.sqrt(),
            Root => a.sqrt(),
            Sine => sin_cos_turns(a).0,
            Cosine => sin_cos_turns(a).1,
            Exponent => frexp(a).1.into(),
            Mantissa => frexp(a).0,
            CubeFace => cube(a, b, c)[0],
            CubeS => cube(a, b, c)[1],
            CubeT => cube(a, b, c)[2],
            CubeMajor => cube(a, b, c)[3],
            Convert => a,
            ConvertHalfUp => (a + 0.5).floor(),
            ConvertOffset => f64::from((cells[0].bits() << 28) as i32 >> 28) / 16.0,
            ConvertByte(index) => {
                let byte = cells[0].extract(index.into(), 1);
                return self.finish(byte.bits().into()).poisoned_if(byte.is_poison());
            }
            Compare(relation) => return Cell::new(relation.holds(a.partial_cmp(&b)).into()).poisoned_if(poison),
            Class => {
                return Cell::new(cells[1].bits() >> class(cells[0].bits().into(), sources[0].ty) & 1)
                    .poisoned_if(poison);
            }
            InsertByte => {
                let whole = [f64::round_ties_even, f64::ceil, f64::floor, f64::trunc][self.mode.round32 as usize](a);
                let byte = Cell::new((whole as u8).into()).poisoned_if(cells[0].is_poison());
                return cells[2].insert(cells[1].bits() & 3, 1, byte).poisoned_if(cells[1].is_poison());
            }
            Pack => return Cell::pack(self.half_operand(cells[0]), self.half_operand(cells[1])),
            PackTowardZero => {
                let half = |i: usize| self.half(values[i], Rounding::TowardZero).poisoned_if(cells[i].is_poison());
                return Cell::pack(half(0), half(1));
            }
            Normalize(ty) => {
                let (least, scale) = if ty.is_signed() { (-1.0, 32767.0) } else { (0.0, 65535.0) };
                let number = |i: usize| ((values[i] as f32).clamp(least, 1.0) * scale).round_ties_even() as i32;
                let half = |i: usize| Cell::new(number(i) as u32).poisoned_if(cells[i].is_poison());
                return Cell::pack(half(0), half(1));
            }
            op => unreachable!("{op:?} is not float arithmetic"),
        };
        self.finish(value).poisoned_if(poison)
    }
}

/// A sum that can be rounded in any direction.
#[inline(always)]
fn sum(a: f64, b: f64) -> f64 {
    fma(a, 1.0, b)
}

/// The neighbouring 32-bit float in a direction.
fn round_single(value: f64, rounding: Rounding) -> f64 {
    let nearest = value as f32;
    let up = rounding == Rounding::Up || rounding == Rounding::TowardZero && value < 0.0;
    f64::from(match f64::from(nearest) {
        near if up && near < value => nearest.next_up(),
        near if !up && near > value => nearest.next_down(),
        _ => nearest,
    })
}

/// The face that a direction points at, the two coordinates on it, and twice the major axis.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    let flipped = |value: f64, by: f64| if by < 0.0 { -value } else { value };
    let face = |first: f64, axis: f64| first + f64::from(u8::from(axis < 0.0));
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), flipped(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, flipped(z, y), 2.0 * y]
    } else {
        [face(0.0, x), flipped(-z, x), -y, 2.0 * x]
    }
}

/// The bit of a class mask that describes a float: two kinds of NaN, then eight ranges from -∞ to +∞.
fn class(bits: u64, ty: Type) -> u32 {
    let fraction_bits = match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    };
    let (sign, least_normal) = (1u64 << (ty.bits() - 1), 1 << fraction_bits);
    let (size, infinity) = (bits & (sign - 1), sign - least_normal);
    if size > infinity {
        return (size >> (fraction_bits - 1) & 1) as u32;
    }
    let rank = u32::from(size > 0) + u32::from(size >= least_normal) + u32::from(size == infinity);
    if bits & sign != 0 { 5 - rank } else { 6 + rank }
}
