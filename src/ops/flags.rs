//! What a float operation forbids, and the mode that a whole shader computes in.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

/// The restrictions on one float operation. A union is never more permissive than its parts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flags(u8);

impl Flags {
    /// Everything is allowed.
    pub const NONE: Self = Self(0);
    /// The sign of a zero matters.
    pub const PRESERVE_SZ: Self = Self(1);
    /// Infinite operands and results matter.
    pub const PRESERVE_INF: Self = Self(2);
    /// NaN operands and results matter.
    pub const PRESERVE_NAN: Self = Self(4);
    /// Not even a more precise result, such as a fused multiply-add's, is allowed.
    pub const NO_CONTRACT: Self = Self(8);
    /// The operation is not associative.
    pub const NO_REASSOC: Self = Self(16);
    /// Identities of the real numbers do not apply. NIR sets it whenever it sets one of the two above.
    pub const NO_TRANSFORM: Self = Self(32);
    /// NIR's `exact`: no contraction, reassociation or transformation.
    pub const EXACT: Self = Self(8 | 16 | 32);
    /// Nothing is allowed.
    pub const ALL: Self = Self(63);

    /// Whether all of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is set.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These restrictions less `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The set as six bits, in NIR's order.
    pub fn bits(self) -> u8 {
        self.0
    }

    /// Reads flags as NIR prints them, such as `exact, preserve:sz,inf`.
    ///
    /// ```
    /// use shirr::ops::Flags;
    /// assert_eq!(Flags::from_text("exact, preserve:sz,inf,nan"), Some(Flags::ALL));
    /// assert_eq!(Flags::from_text("no-reassoc"), Some(Flags::NO_REASSOC | Flags::NO_TRANSFORM));
    /// ```
    pub fn from_text(text: &str) -> Option<Self> {
        text.split([',', ':', ' ']).try_fold(Self::NONE, |flags, word| {
            Some(match word {
                "" | "preserve" | "fp-fast-math" => flags,
                "exact" => flags | Self::EXACT,
                "no-contract" => flags | Self::NO_CONTRACT | Self::NO_TRANSFORM,
                "no-reassoc" => flags | Self::NO_REASSOC | Self::NO_TRANSFORM,
                "no-transform" => flags | Self::NO_TRANSFORM,
                "sz" => flags | Self::PRESERVE_SZ,
                "inf" => flags | Self::PRESERVE_INF,
                "nan" => flags | Self::PRESERVE_NAN,
                _ => return None,
            })
        })
    }
}

impl BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// As NIR prints them; nothing for [`Flags::NONE`].
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let orders = [
            (Self::EXACT, "exact"),
            (Self::NO_CONTRACT, "no-contract"),
            (Self::NO_REASSOC, "no-reassoc"),
            (Self::NO_TRANSFORM, "no-transform"),
        ];
        let mut parts: Vec<String> =
            orders.iter().find(|o| self.contains(o.0)).map(|o| o.1.into()).into_iter().collect();
        let specials = [(Self::PRESERVE_SZ, "sz"), (Self::PRESERVE_INF, "inf"), (Self::PRESERVE_NAN, "nan")];
        let kept: Vec<_> = specials.iter().filter(|s| self.contains(s.0)).map(|s| s.1).collect();
        if !kept.is_empty() {
            parts.push(format!("preserve:{}", kept.join(",")));
        }
        f.write_str(&parts.join(", "))
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Flags({self})")
    }
}

/// NIR's `float_controls_execution_mode`: what a shader demands of denormals and rounding, for each float width.
/// Where it demands nothing, the back end chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode(pub u32);

impl FloatMode {
    /// No demand.
    pub const DEFAULT: Self = Self(0);

    // Each demand is three bits, for 16, 32 and 64.
    const PRESERVE: u8 = 0;
    const FLUSH: u8 = 3;
    const NEAREST: u8 = 6;
    const TOWARD_ZERO: u8 = 9;

    fn bit(demand: u8, bits: u8) -> u32 {
        1 << (demand + bits / 32)
    }

    /// Whether denormals of this width must be kept.
    pub fn preserves_denormals(self, bits: u8) -> bool {
        self.0 & Self::bit(Self::PRESERVE, bits) != 0
    }

    /// Whether denormal operands and results of this width must be flushed to zero.
    pub fn flushes_denormals(self, bits: u8) -> bool {
        self.0 & Self::bit(Self::FLUSH, bits) != 0
    }

    /// Whether results of this width must be rounded to nearest even.
    pub fn rounds_to_nearest(self, bits: u8) -> bool {
        self.0 & Self::bit(Self::NEAREST, bits) != 0
    }

    /// Whether results of this width must be rounded toward zero.
    pub fn rounds_toward_zero(self, bits: u8) -> bool {
        self.0 & Self::bit(Self::TOWARD_ZERO, bits) != 0
    }

    /// This mode, with denormals of one width flushed.
    pub fn flushing(self, bits: u8) -> Self {
        Self(self.0 & !Self::bit(Self::PRESERVE, bits) | Self::bit(Self::FLUSH, bits))
    }

    /// This mode, with one width rounded toward zero.
    pub fn toward_zero(self, bits: u8) -> Self {
        Self(self.0 & !Self::bit(Self::NEAREST, bits) | Self::bit(Self::TOWARD_ZERO, bits))
    }
}
