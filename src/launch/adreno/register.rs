//! Register names as Mesa prints them.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// One component of a full or half register. From `r48.x` on, registers are shared by a wave's lanes.
///
/// ```
/// use shirr::launch::adreno::Register;
/// assert_eq!("hr2.y".parse(), Ok(Register { number: 9, half: true }));
/// assert_eq!(Register::full(9).to_string(), "r2.y");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Register {
    /// Four times the register's index, plus the component.
    pub number: u8,
    /// Whether it has 16 bits.
    pub half: bool,
}

/// The number of `r48.x`, the first shared register.
pub(super) const FIRST_SHARED: u8 = 48 * 4;
const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

impl Register {
    /// `r63.x`, which stands for no register.
    pub const NONE: Self = Self::full(63 * 4);

    /// The 32-bit register with this number.
    pub const fn full(number: u8) -> Self {
        Self { number, half: false }
    }

    /// The 16-bit units of a lane's register file that so many components from here on take. A vec4 has eight, and a
    /// register that is not a lane's own has none.
    pub fn units(self, components: u32) -> Range<u32> {
        let (first, size) = (u32::from(self.number), if self.half { 1 } else { 2 });
        if self.number < FIRST_SHARED && components > 0 { size * first..size * (first + components) } else { 0..0 }
    }

    /// The same, up to the last component of a mask.
    pub fn masked_units(self, mask: u8) -> Range<u32> {
        self.units(u8::BITS - mask.leading_zeros())
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.half { "hr" } else { "r" };
        write!(f, "{prefix}{}.{}", self.number / 4, COMPONENTS[usize::from(self.number % 4)])
    }
}

impl FromStr for Register {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (half, rest) = text.strip_prefix('h').map_or((false, text), |rest| (true, rest));
            let (index, component) = rest.strip_prefix('r')?.split_once('.')?;
            let component = COMPONENTS.iter().position(|&name| name == component)?;
            Some(Self { number: index.parse::<u8>().ok()?.checked_mul(4)? + component as u8, half })
        };
        parse().ok_or_else(|| Error::new(format!("`{text}` is not a register")))
    }
}

impl From<Register> for String {
    fn from(register: Register) -> Self {
        register.to_string()
    }
}

impl TryFrom<String> for Register {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
