//! Register names as Mesa prints them.

use std::fmt;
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

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

impl Register {
    /// `r63.x`, which stands for no register.
    pub const NONE: Self = Self::full(63 * 4);

    /// The 32-bit register with this number.
    pub const fn full(number: u8) -> Self {
        Self { number, half: false }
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
