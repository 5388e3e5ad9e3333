//! Arithmetic in one lane: the table of operations, applied to cells.
//!
//! A run may be disturbed, to learn what a right compiler could make of a result. Rounding noise shows how well
//! conditioned the result is, and wild values show whether it depends on something that NIR leaves open.

use super::code::Alu;
use crate::capture::Family;
use crate::ops::{self, Flags, FloatMode, Op, float};
use crate::verify::{Cell, Precision, Round, fma};

/// A scalar in one lane: its low cell, and its high cell if it has 64 bits.
pub type Pair = [Cell; 2];

/// The most noise on a 16-bit result, in its own units in the last place. More would hide any fault.
const MOST_HALF_NOISE: f64 = 3.0;

/// Numbers are nearly equal within this part of their size.
const SNAP: f64 = 16.0 / (1 << 24) as f64;

/// A negative operand of a root is put down to noise if it is smaller than this.
const STRAY: f64 = 1.0 / 1024.0;

/// How a run departs from the NIR.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disturbance {
    None,
    /// Inexact results are off by up to this many units in the last place of their largest term.
    Rounding(f64),
    /// The same, and noise may also take the operand of a root or a logarithm below zero.
    Straying(f64),
    /// Sums that nearly cancel are often zero, and nearly equal numbers equal, which noise would never bring about.
    Snap,
    /// What NIR leaves open takes other values.
    Wild(Openness),
}

impl Disturbance {
    pub fn is_wild(self) -> bool {
        matches!(self, Disturbance::Wild(_))
    }
}

/// What a wild run does with a NaN or an infinity that no flag preserves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Openness {
    /// It leaves one alone with this chance, so that a later operation gets to replace it, and else draws a value.
    Patience(f64),
    /// It leaves infinities alone, and puts this in the place of each NaN.
    ForNan(f64),
}

/// The state of arithmetic during one run.
pub struct Arithmetic {
    pub precision: Precision,
    pub mode: FloatMode,
    /// Whose conventions fill the gaps that NIR leaves.
    pub family: Family,
    /// Every operation counts as exact.
    pub exact: bool,
    pub disturbance: Disturbance,
    pub rng: fastrand::Rng,
}

pub fn narrow(cell: Cell) -> Pair {
    [cell, Cell::ZERO]
}

pub fn pair(bits: u64) -> Pair {
    [Cell::new(bits as u32), Cell::new((bits >> 32) as u32)]
}

#[inline(always)]
pub fn bits(value: Pair) -> u64 {
    u64::from(value[0].bits()) | u64::from(value[1].bits()) << 32
}

#[inline(always)]
pub fn is_poison(value: Pair) -> bool {
    value[0].is_poison() || value[1].is_poison()
}

/// Whether the operation has a rounding error that another formula need not share.
pub fn rounds(op: Op) -> bool {
    use Op::*;
    matches!(op, Fadd | Fsub | Fmul | Ffma | Fmulz | Ffmaz | Ffract | Frcp | Frsq | Fsqrt | Fexp2) || is_wave_or_log(op)
}

fn is_wave_or_log(op: Op) -> bool {
    matches!(op, Op::Flog2 | Op::Fsin | Op::Fcos | Op::FsinNormalized2Pi | Op::FcosNormalized2Pi)
}

/// Whether the result jumps where a float operand hardly moves.
pub fn decides(op: Op) -> bool {
    use Op::*;
    let leaves_floats = op.inputs()[0].kind == ops::Kind::Float && op.output().kind != ops::Kind::Float;
    matches!(op, Ffloor | Fceil | Ftrunc | FroundEven | Ffract | Fsign | CubeId | Fquantize2f16)
        || leaves_floats && !matches!(op, PackHalf2x16Split | PackHalf2x16RtzSplit)
}

impl Arithmetic {
    /// The value of a float.
    #[inline(always)]
    pub fn read(&self, value: Pair, width: u8) -> f64 {
        match width {
            32 if self.mode.preserves_denormals(32) => value[0].f32(),
            32 => value[0].flushed().f32(),
            16 if self.mode.flushes_denormals(16) && value[0].bits() & 0x7c00 == 0 => 0f64.copysign(value[0].f16()),
            16 => value[0].f16(),
            _ => f64::from_bits(bits(value)),
        }
    }

    /// A float result, rounded as told or else as the shader's mode says.
    #[inline(always)]
    pub fn write(&self, value: f64, width: u8, round: Option<Round>) -> Pair {
        let round = round.unwrap_or(if self.mode.rounds_toward_zero(width) { Round::Zero } else { Round::Nearest });
        match width {
            32 => {
                let value = match (round, self.precision) {
                    (Round::Zero, Precision::Native) => {
                        float::to_f64(float::Real::from(value).round(32, float::Round::Zero), 32)
                    }
                    _ => value,
                };
                let cell = self.precision.f32(value);
                narrow(if self.mode.preserves_denormals(32) { cell } else { cell.flushed() })
            }
            16 => {
                let cell = self.precision.f16(value, round);
                let flush = self.mode.flushes_denormals(16) && cell.bits() & 0x7c00 == 0;
                narrow(if flush { self.precision.f16(0f64.copysign(value), round) } else { cell })
            }
            _ => pair(value.to_bits()),
        }
    }

    /// Rounding noise for a result whose largest term is `scale`. Constants may have been folded at their own width.
    pub fn noise(&mut self, scale: f64, width: u8, flags: Flags, has_constant: bool) -> f64 {
        let (Disturbance::Rounding(units) | Disturbance::Straying(units)) = self.disturbance else { return 0.0 };
        let native = self.precision == Precision::Native;
        if native && flags.contains(Flags::EXACT) || !scale.is_finite() {
            return 0.0;
        }
        let relative = match width {
            16 if native || has_constant => units.min(MOST_HALF_NOISE) * 2f64.powi(-11),
            64 => units * 2f64.powi(-53),
            _ => units * 2f64.powi(-24),
        };
        scale * relative * (2.0 * self.rng.f64() - 1.0)
    }

    pub fn flags(&self, flags: Flags) -> Flags {
        if self.exact { Flags::ALL } else { flags }
    }

    /// The result of an operation. `has_constant` says whether an operand is a constant.
    #[inline]
    pub fn apply(&mut self, alu: &Alu, args: &[Pair], has_constant: bool) -> Pair {
        let [a, b] = [args[0][0], args[args.len().min(2) - 1][0]];
        let choose =
            |condition: bool| args[if condition { 1 } else { 2 }].map(|cell| cell.poisoned_if(is_poison(args[0])));
        match alu.op {
            Op::Bcsel => return choose(a.bits() != 0),
            Op::IcselEqz => return choose(bits(args[0]) == 0),
            Op::Pack642x32Split => return [a, b],
            Op::Unpack642x32SplitX => return narrow(a),
            Op::Unpack642x32SplitY => return narrow(args[0][1]),
            Op::Pack322x16Split => return narrow(Cell::pack(a, b)),
            Op::Unpack322x16SplitX => return narrow(a.half(0)),
            Op::Unpack322x16SplitY => return narrow(a.half(1)),
            Op::PackHalf2x16Split | Op::PackHalf2x16RtzSplit => {
                let round = (alu.op == Op::PackHalf2x16RtzSplit).then_some(Round::Zero).or(self.conversion(16));
                let half =
                    |cell: Cell| self.write(self.read(narrow(cell), 32), 16, round)[0].poisoned_if(cell.is_poison());
                return narrow(Cell::pack(half(a), half(b)));
            }
            // A known side can settle a condition whose other side is undefined, where conditions are single bits.
            Op::Iand | Op::Ior if alu.bits == 1 && self.family == Family::Amd => {
                let settled = Cell::new((alu.op == Op::Ior).into());
                if a == settled || b == settled {
                    return narrow(settled);
                }
            }
            _ => {}
        }
        let poisoned = args.iter().any(|&arg| is_poison(arg));
        let result = match alu.op.inputs()[0].kind == ops::Kind::Float || alu.op.output().kind == ops::Kind::Float {
            true => self.float(alu, args, has_constant),
            false => self.integer(alu, args),
        };
        [result[0].poisoned_if(poisoned), result[1].poisoned_if(poisoned)]
    }

    fn integer(&mut self, alu: &Alu, args: &[Pair]) -> Pair {
        let (mut numbers, mut cells) = ([0; 4], [Cell::ZERO; 4]);
        for (index, &arg) in args.iter().enumerate() {
            (numbers[index], cells[index]) = (bits(arg), arg[0]);
        }
        let result = self.open_integer(alu, &numbers, alu.op.eval(alu.bits, &numbers));
        let wraps = alu.nuw && wraps(alu, &numbers, result, |number| number.into())
            || alu.nsw && wraps(alu, &numbers, result, |number| ops::sign_extend(number, alu.bits).into());
        let low = Cell::derived(result as u32, &cells[..args.len()]);
        [low.poisoned_if(wraps), Cell::new((result >> 32) as u32)]
    }

    /// In a wild run, any value in place of one that NIR does not define.
    fn open_integer(&mut self, alu: &Alu, args: &[u64], result: u64) -> u64 {
        if !self.disturbance.is_wild() || alu.op.is_defined(alu.bits, args) {
            return result;
        }
        self.rng.u64(..) >> self.rng.u32(..64) & ops::mask(alu.op.output().width(alu.bits))
    }

    /// ir3 converts toward zero unless the shader asks otherwise.
    fn conversion(&self, width: u8) -> Option<Round> {
        (self.family == Family::Adreno && !self.mode.rounds_to_nearest(width)).then_some(Round::Zero)
    }

    fn float(&mut self, alu: &Alu, args: &[Pair], has_constant: bool) -> Pair {
        let (op, flags) = (alu.op, self.flags(alu.flags));
        let (mut wide, mut floats) = ([0; 3], [0.0; 3]);
        for (index, (&arg, ty)) in args.iter().zip(op.inputs()).enumerate() {
            wide[index] = bits(arg);
            if ty.kind == ops::Kind::Float {
                floats[index] = self.read(arg, ty.width(alu.bits));
                floats[index] = match (self.disturbance, op) {
                    (Disturbance::Wild(how), _) => self.open_float(floats[index], flags, how),
                    (Disturbance::Rounding(_), Op::Fsqrt | Op::Frsq | Op::Flog2)
                        if floats[index] > -STRAY && floats[index] != 0.0 =>
                    {
                        floats[index].abs()
                    }
                    _ => floats[index],
                };
                wide[index] = floats[index].to_bits();
            }
        }
        let (width, [a, b, c]) = (op.output().width(alu.bits), floats);
        if op.output().kind != ops::Kind::Float {
            if width == 1 && self.snaps(a - b, a.abs(), flags) {
                wide[1] = wide[0];
            }
            let result = op.eval_wide(alu.bits, &wide) & ops::mask(width);
            return pair(self.open_integer(alu, &[bits(args[0]), wide[1]], result));
        }
        let mut value = match op {
            Op::Fadd if width != 64 => fma(a, 1.0, b),
            Op::Fsub if width != 64 => fma(b, -1.0, a),
            Op::Fmul => a * b,
            Op::Ffma if width != 64 => fma(a, b, c),
            Op::Ffmaz if a != 0.0 && b != 0.0 => fma(a, b, c),
            // Hardware stays below 1, where NIR's formula rounds a tiny negative number's fraction up to it.
            Op::Ffract if self.family == Family::Amd && a.is_finite() => {
                let fraction = if width == 64 { a - a.floor() } else { fma(a.floor(), -1.0, a) };
                fraction.min(float::to_f64(float::from_f64(1.0, width) - 1, width))
            }
            // These touch only the sign, even of a denormal or a NaN.
            Op::Fneg | Op::Fabs if width != 64 && !a.is_normal() && !self.disturbance.is_wild() => {
                let bits = op.eval(width, &[bits(args[0])]) as u32;
                let typed = self.write(if op == Op::Fneg { -a } else { a.abs() }, width, None);
                return if typed[0].bits() == bits { typed } else { narrow(Cell::derived(bits, &args[0][..1])) };
            }
            _ => f64::from_bits(op.eval_wide(alu.bits, &wide)),
        };
        match self.disturbance {
            Disturbance::Rounding(_) | Disturbance::Straying(_) | Disturbance::Snap if rounds(op) => {
                let scale = match op {
                    Op::Fadd | Op::Fsub => a.abs().max(b.abs()),
                    Op::Ffma | Op::Ffmaz => (a * b).abs().max(c.abs()),
                    _ if is_wave_or_log(op) => value.abs().max(1.0),
                    _ => value.abs(),
                };
                let noise = self.noise(scale, width, flags, has_constant);
                if noise != 0.0 {
                    value += noise;
                } else if self.snaps(value, scale, flags) {
                    value = 0.0;
                }
            }
            // A folded conversion has been rounded, which at high precision one that runs has not.
            Disturbance::Rounding(_)
                if has_constant && args.len() == 1 && width == 16 && self.precision == Precision::High =>
            {
                value += self.noise(value.abs(), width, flags, true);
            }
            Disturbance::Wild(how) => {
                let rounded = self.read(self.write(value, width, None), width);
                let either_zero = matches!(op, Op::Fmin | Op::Fmax | Op::Fsat | Op::Fsign) && value == 0.0;
                if !rounded.is_normal() {
                    value = self.open_float(rounded, if either_zero { Flags::NONE } else { flags }, how);
                }
            }
            _ => {}
        }
        let round = match op {
            Op::F2f16Rtz => Some(Round::Zero),
            Op::F2f16Rtne => Some(Round::Nearest),
            Op::F2f16Ru => Some(Round::Up),
            Op::F2f16Rd => Some(Round::Down),
            Op::F2f16 | Op::I2f16 | Op::U2f16 | Op::I2f32 | Op::U2f32 => self.conversion(width),
            _ => None,
        };
        self.write(value, width, round)
    }

    /// Whether to take a difference between terms of size `scale` for zero.
    fn snaps(&mut self, difference: f64, scale: f64, flags: Flags) -> bool {
        self.disturbance == Disturbance::Snap
            && !flags.contains(Flags::EXACT)
            && difference != 0.0
            && difference.abs() < SNAP * scale
            && self.rng.u32(..4) != 0
    }

    /// Often another value, where the flags do not preserve this one.
    fn open_float(&mut self, value: f64, flags: Flags, how: Openness) -> f64 {
        let open = value.is_nan() && !flags.contains(Flags::PRESERVE_NAN)
            || value.is_infinite() && !flags.contains(Flags::PRESERVE_INF);
        match how {
            Openness::ForNan(number) if open && value.is_nan() => number,
            Openness::ForNan(_) => value,
            Openness::Patience(chance) if open && self.rng.f64() >= chance => {
                let others = [0.0, 1.0, self.rng.f64(), 4.0 * self.rng.f64(), 1e4, f64::INFINITY, f64::NAN];
                others[self.rng.usize(..others.len())] * if self.rng.bool() { 1.0 } else { -1.0 }
            }
            _ if value == 0.0 && !flags.contains(Flags::PRESERVE_SZ) && self.rng.bool() => -value,
            _ => value,
        }
    }
}

/// Whether an operation broke its promise not to wrap, with numbers read by `extend`.
fn wraps(alu: &Alu, args: &[u64], result: u64, extend: impl Fn(u64) -> i128) -> bool {
    let (a, b) = (extend(args[0]), extend(args[1]));
    let whole = match alu.op {
        Op::Iadd => a + b,
        Op::Isub => a - b,
        Op::Imul => a.wrapping_mul(b),
        Op::Ishl => a << (args[1] & u64::from(alu.bits - 1)),
        Op::Ineg => -a,
        _ => return false,
    };
    whole != extend(result)
}
