//! Making one input value that suits what the NIR does with it.

use fastrand::Rng;

use super::usage::{self, Profile, Wish};
use crate::ops::float;

/// The values that shaders meet far more often than chance would have it.
const SPECIAL_FLOATS: [f32; 6] = [0.0, 1.0, 0.5, 0.0, 1.0, -1.0];

/// Makes one value. `style` draws the same for a whole site, and `noise` anew for each location.
pub struct Cook<'a> {
    pub profile: &'a Profile,
    /// Whether to go beyond the tame values that keep loops short and floats finite.
    pub bold: bool,
    /// Whether floats are often special values.
    pub special: bool,
    /// Whether tame counts are 1 or 2.
    pub timid: bool,
    pub style: Rng,
    pub noise: Rng,
}

impl Cook<'_> {
    /// A dword that is read `width` bits at a time. With `high`, it is the upper word of 64 bits.
    pub fn word(&mut self, width: u8, high: bool) -> u32 {
        let uses = self.profile.uses;
        let has = |flags: u8| uses & flags != 0;
        // A value of several kinds may be any of them, but tame loops come first.
        let integer =
            has(usage::COUNT | usage::BITS) && if self.bold { self.style.u32(..3) == 0 } else { has(usage::COMPARED) };
        let halves = has(usage::HALF) || uses == 0 && width == 16;
        if has(usage::POINTER) && !(has(usage::COMPARED) && (self.bold || !has(usage::BITS))) {
            // Room above for offsets, and below for alignment, unless fields are taken from there.
            let low = if has(usage::BITS) && !has(usage::COUNT) { 0x7f } else { 0 };
            self.noise.u32(1 << 24..1 << 31) & (!0xff | low)
        } else if has(usage::DOUBLE) {
            if high || width < 64 { (f64::from(self.float()).to_bits() >> 32) as u32 } else { self.noise.u32(..) }
        } else if halves && !integer {
            let mut half = || float::from_f64(self.float().clamp(-1e3, 1e3).into(), 16) as u32;
            half() | half() << 16
        } else if (has(usage::FLOAT) && !integer || uses == 0) && width >= 32 {
            self.float().to_bits()
        } else if width < 32 {
            let style = self.style.get_seed();
            (0..32).step_by(width.max(8).into()).fold(0, |word, shift| {
                self.style.seed(style);
                word | (self.integer() & ((1 << width) - 1)) << shift
            })
        } else if high && has(usage::COMPARED) && !self.bold {
            0
        } else {
            self.integer()
        }
    }

    fn float(&mut self) -> f32 {
        let (unit, sign) = (self.noise.f32(), if self.noise.bool() { 1.0 } else { -1.0 });
        if self.special && self.noise.u32(..4) == 0 {
            return SPECIAL_FLOATS[self.noise.usize(..SPECIAL_FLOATS.len())];
        }
        let wish = self.style.choice(&self.profile.wishes);
        let value = match (self.style.u32(..if self.bold { 16 } else { 4 }), wish) {
            (0..=2, _) => 0.1 + 0.85 * unit,
            (3, _) => sign * (0.1 + 1.4 * unit),
            (4, _) => -0.1 - unit,
            (5, _) => 1.0 + 4.0 * unit,
            (6, _) => sign * 20.0 * unit,
            (7, _) => 4.0 + 200.0 * unit * unit,
            (8, _) => 0.002 + 0.08 * unit,
            (9, _) => SPECIAL_FLOATS[self.style.usize(..2)],
            (10, _) => (unit * 5.0).floor(),
            (11 | 12, Some(&Wish::Float(value))) => value,
            (13 | 14, Some(&Wish::Float(value))) => value + sign * unit * value.abs().max(0.05) * 0.5,
            (15, _) => sign * (24.0 * unit - 12.0).exp2(),
            _ => unit,
        };
        // Denormal operands are flushed by some instructions and not by others.
        if value.is_normal() { value } else { 0.0 }
    }

    fn integer(&mut self) -> u32 {
        let Profile { uses, wishes } = self.profile;
        let data = uses & usage::BITS != 0 && uses & usage::COMPARED == 0 || *uses == 0;
        let style = if self.bold {
            self.style.u32(..17)
        } else if data && self.style.u32(..4) != 0 {
            13
        } else {
            self.style.u32(1..5)
        };
        let mut value = match style {
            _ if self.timid && !self.bold && !data => self.noise.u32(1..3),
            0 | 7 => 0,
            1 => self.noise.u32(1..4),
            2 => self.noise.u32(1..12),
            3 => 4 * self.noise.u32(1..8),
            4 => self.noise.u32(2..70),
            5 => 1,
            6 => 1 << self.noise.u32(..12),
            8 => self.noise.u32(..1100),
            9 => 256 * self.noise.u32(1..9),
            10 => self.noise.i32(-40..40) as u32,
            11 => self.noise.u32(..) >> self.noise.u32(..32),
            12 => self.noise.u32(..) & self.noise.u32(..),
            14 | 15 => self.noise.u32(..8) | self.noise.u32(..48) << 16,
            16 => self.noise.u32(..) & 0x0707_0707,
            _ => self.noise.u32(..),
        };
        // Wishes on different fields add up.
        for _ in 0..if self.bold { self.style.u32(..4) } else { 0 } {
            if let Some(&Wish::Bits { mask, bits }) = self.style.choice(wishes) {
                value = value & !mask | bits;
            }
        }
        if uses & usage::POINTER != 0 && self.style.u32(..4) != 0 { value << 4 } else { value }
    }
}
