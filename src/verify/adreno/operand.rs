//! Operands: where a source or a destination is, and its modifiers.

use crate::launch::adreno::Register;

/// The number of the first shared register, `r48.x`.
pub const FIRST_SHARED: u32 = 48 * 4;
/// How many shared registers there are.
pub const SHARED_REGISTERS: u32 = 8 * 4;
/// The number of `a0.x`. `a1.x` follows it.
pub const A0: u32 = 61 * 4;
/// The number of `p0.x`.
pub const P0: u32 = 62 * 4;

/// Why a word is not a legal instruction.
pub type Refusal = String;

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A register of each lane.
    General(u32),
    /// A register of the wave, counted from `r48.x`.
    Shared(u32),
    /// `a0.x` or `a1.x`.
    Address(u32),
    /// A component of `p0`.
    Predicate(u32),
    /// A dword of the const file.
    Const(u32),
    /// Bits in the instruction.
    Immediate(u32),
    /// The general register at `a0.x` plus this.
    RelativeGeneral(i32),
    /// The const at `a0.x` plus this.
    RelativeConst(i32),
    /// `r63`: a write is dropped.
    Nowhere,
}

/// A source or a destination of 16 or 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand {
    /// Where it is.
    pub place: Place,
    /// Whether it has 16 bits.
    pub half: bool,
    /// `(neg)`, which on a bitwise operation inverts.
    pub negate: bool,
    /// `(abs)`.
    pub absolute: bool,
    /// `(last)`: the register is not read again before it is written.
    pub last: bool,
}

impl Operand {
    /// A destination that drops what is written.
    pub const NOWHERE: Operand = Operand::at(Place::Nowhere, false);

    /// An operand with no modifier.
    pub const fn at(place: Place, half: bool) -> Operand {
        Operand { place, half, negate: false, absolute: false, last: false }
    }

    /// A 32-bit immediate.
    pub const fn immediate(bits: u32) -> Operand {
        Operand::at(Place::Immediate(bits), false)
    }

    /// `a0.x` or `a1.x`.
    pub const fn address(index: u32) -> Operand {
        Operand::at(Place::Address(index), true)
    }

    /// The register with this number in an encoding.
    pub fn register(number: u32, half: bool) -> Result<Operand, Refusal> {
        Ok(match number {
            0..FIRST_SHARED => Operand::at(Place::General(number), half),
            _ if number < FIRST_SHARED + SHARED_REGISTERS => Operand::at(Place::Shared(number - FIRST_SHARED), half),
            _ if number == A0 || number == A0 + 1 => Operand::address(number - A0),
            P0..252 => Operand::at(Place::Predicate(number - P0), false),
            252..256 => Operand::NOWHERE,
            _ => return Err(format!("there is no register number {number}")),
        })
    }

    /// Component `index` of a register in the launch state.
    pub fn component(register: Register, index: u32) -> Result<Operand, Refusal> {
        Operand::register(register.number.into(), register.half)?.plus(index)
    }

    /// The operand `count` places further on.
    pub fn plus(self, count: u32) -> Result<Operand, Refusal> {
        let place = match self.place {
            _ if count == 0 => self.place,
            Place::General(n) if n + count < FIRST_SHARED => Place::General(n + count),
            Place::Shared(n) if n + count < SHARED_REGISTERS => Place::Shared(n + count),
            Place::Predicate(n) if n + count < 4 => Place::Predicate(n + count),
            Place::Const(n) => Place::Const(n + count),
            Place::RelativeGeneral(n) => Place::RelativeGeneral(n + count as i32),
            Place::RelativeConst(n) => Place::RelativeConst(n + count as i32),
            Place::Nowhere => Place::Nowhere,
            _ => return Err(format!("{self} has no successor {count} places on")),
        };
        Ok(Operand { place, ..self })
    }

    /// This operand and those after it, `count` in all.
    pub fn vector(self, count: u32) -> Result<Vec<Operand>, Refusal> {
        (0..count).map(|index| self.plus(index)).collect()
    }

    /// Whether this is a general register, relative or not.
    pub fn is_general(self) -> bool {
        matches!(self.place, Place::General(_) | Place::RelativeGeneral(_))
    }

    /// Whether this is a shared register.
    pub fn is_shared(self) -> bool {
        matches!(self.place, Place::Shared(_))
    }

    /// Whether this is a const, relative or not.
    pub fn is_const(self) -> bool {
        matches!(self.place, Place::Const(_) | Place::RelativeConst(_))
    }

    /// Whether this is an immediate.
    pub fn is_immediate(self) -> bool {
        matches!(self.place, Place::Immediate(_))
    }

    /// Whether `a0.x` takes part in finding it.
    pub fn is_relative(self) -> bool {
        matches!(self.place, Place::RelativeGeneral(_) | Place::RelativeConst(_))
    }

    /// The 16-bit slots that a register takes, in one numbering of all files. Half registers overlay full ones.
    pub fn slots(self) -> std::ops::Range<u32> {
        let within =
            |base: u32, n: u32| if self.half { base + n..base + n + 1 } else { base + 2 * n..base + 2 * n + 2 };
        let special = 2 * (FIRST_SHARED + SHARED_REGISTERS);
        match self.place {
            Place::General(n) => within(0, n),
            Place::Shared(n) => within(2 * FIRST_SHARED, n),
            Place::Address(n) => special + n..special + n + 1,
            Place::Predicate(n) => special + 2 + n..special + 3 + n,
            _ => 0..0,
        }
    }
}

impl std::fmt::Display for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let h = if self.half { "h" } else { "" };
        let letter = |n: u32| ['x', 'y', 'z', 'w'][n as usize % 4];
        match self.place {
            Place::General(n) => write!(f, "{h}r{}.{}", n / 4, letter(n)),
            Place::Shared(n) => write!(f, "{h}r{}.{}", (FIRST_SHARED + n) / 4, letter(n)),
            Place::Address(n) => write!(f, "a{n}.x"),
            Place::Predicate(n) => write!(f, "p0.{}", letter(n)),
            Place::Const(n) => write!(f, "{h}c{}.{}", n / 4, letter(n)),
            Place::Immediate(bits) => write!(f, "{bits:#x}"),
            Place::RelativeGeneral(n) => write!(f, "{h}r<a0.x + {n}>"),
            Place::RelativeConst(n) => write!(f, "{h}c<a0.x + {n}>"),
            Place::Nowhere => write!(f, "r63.x"),
        }
    }
}
