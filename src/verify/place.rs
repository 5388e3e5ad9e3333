//! The places at which two outcomes are compared, and the numbers found there.

use std::fmt;

use super::{Cell, Outcome, Output, Space, World};

/// Shadows that agree to this part of their size are not worth a closer look.
const SHADOW_SLACK: f64 = 1.0 / (1 << 20) as f64;

/// One observable thing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// Whether an invocation was discarded.
    Killed(u32),
    Output(Output, u32),
    /// A dword of memory, by its address over 4.
    Memory(Space, u64),
    /// Which bytes of that dword were written.
    Written(Space, u64),
    /// The wave and identifier (0) or the payload (1) of the message at this index.
    Message(usize, u8),
}

impl Place {
    /// Every place at which an outcome has something, in order. The outputs of helpers and discarded lanes are none.
    pub fn all(outcome: &Outcome, world: &World) -> Vec<Place> {
        let covered =
            |invocation: u32| world.live(invocation / world.wave_size) >> (invocation % world.wave_size) & 1 == 1;
        let mut places: Vec<_> =
            outcome.killed.iter().filter(|&&lane| covered(lane)).map(|&lane| Place::Killed(lane)).collect();
        for (output, cells) in &outcome.outputs {
            let written = (0..)
                .zip(cells)
                .filter(|(lane, cell)| cell.is_some() && covered(*lane) && !outcome.killed.contains(lane));
            places.extend(written.map(|(lane, _)| Place::Output(output.clone(), lane)));
        }
        let mut stored: Vec<_> = outcome.memory.stored.keys().filter(|(space, _)| space.is_observable()).collect();
        stored.sort_unstable();
        places.extend(stored.iter().map(|&&(space, dword)| Place::Memory(space, dword)));
        places.extend((0..outcome.messages.len()).flat_map(|index| [0, 1].map(|part| Place::Message(index, part))));
        places
    }

    /// What an outcome has here.
    pub fn read(&self, outcome: &Outcome) -> Option<Cell> {
        match *self {
            Place::Killed(invocation) => outcome.killed.contains(&invocation).then_some(Cell::new(1)),
            Place::Output(ref output, invocation) => {
                outcome.read(output, invocation).filter(|_| !outcome.killed.contains(&invocation))
            }
            Place::Memory(space, dword) => outcome
                .memory
                .stored
                .get(&(space, dword))
                .map(|stored| stored.cell.with_poison(stored.cell.poison() | !stored.bytes)),
            Place::Written(space, dword) => {
                outcome.memory.stored.get(&(space, dword)).map(|stored| Cell::new(stored.bytes.into()))
            }
            Place::Message(index, part) => outcome
                .messages
                .get(index)
                .map(|sent| Cell::new(if part == 0 { sent.wave << 16 | sent.id } else { sent.payload })),
        }
    }

    /// The invocation that this belongs to, if that is known.
    pub fn invocation(&self) -> Option<u32> {
        match *self {
            Place::Killed(invocation) | Place::Output(_, invocation) => Some(invocation),
            _ => None,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Killed(invocation) => write!(f, "the discard of lane {invocation}"),
            Place::Output(output, invocation) => write!(f, "{output} of lane {invocation}"),
            Place::Memory(space @ Space::Image(_), dword) => {
                write!(f, "component {} of a texel of {space:x?}", dword % 4)
            }
            Place::Memory(space, dword) => write!(f, "the dword at {:#x} of {space:x?}", dword.wrapping_mul(4)),
            Place::Written(space, dword) => {
                write!(f, "the mask of bytes stored at {:#x} of {space:x?}", dword.wrapping_mul(4))
            }
            Place::Message(index, 0) => write!(f, "the sender and kind of message {index}"),
            Place::Message(index, _) => write!(f, "the payload of message {index}"),
        }
    }
}

/// A number within a cell, read as the NIR made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    F32,
    F16(u32),
    /// The bits under a mask.
    Bits(u32),
}

impl Part {
    /// The parts of a cell that the NIR defines.
    pub fn all(expected: Cell) -> impl Iterator<Item = Part> {
        let defined =
            (0..4).filter(|byte| expected.poison() >> byte & 1 == 0).fold(0, |mask, byte| mask | 0xff << (8 * byte));
        let half = |index: u32| match expected.half(index) {
            half if half.is_f16() && !half.is_poison() => Part::F16(index),
            _ => Part::Bits(defined & 0xffff << (16 * index)),
        };
        let parts = if expected.is_f32() && !expected.is_poison() {
            [Part::F32, Part::Bits(0)]
        } else if expected.is_f16() || expected.half(1).is_f16() {
            [half(0), half(1)]
        } else {
            [Part::Bits(defined), Part::Bits(0)]
        };
        parts.into_iter().filter(|&part| part != Part::Bits(0))
    }

    fn mask(self) -> u32 {
        match self {
            Part::F32 => u32::MAX,
            Part::F16(index) => 0xffff << (16 * index),
            Part::Bits(mask) => mask,
        }
    }

    /// Its value, unless it is poison.
    pub fn value(self, cell: Cell) -> Option<f64> {
        let poisoned = (0..4).any(|byte| cell.poison() >> byte & 1 == 1 && self.mask() >> (8 * byte) & 1 == 1);
        (!poisoned).then(|| match self {
            Part::F32 => cell.flushed().f32(),
            Part::F16(index) => cell.half(index).f16(),
            Part::Bits(mask) => f64::from((cell.bits() & mask) as i32),
        })
    }

    /// Whether two cells agree here, in all but what NIR leaves open: which NaN, and whether a denormal is flushed.
    pub fn same(self, expected: Cell, got: Cell, signed_zero: bool) -> bool {
        let (Some(a), Some(b)) = (self.value(expected), self.value(got)) else { return false };
        let zeros = a == 0.0 && b == 0.0 && (!signed_zero || a.is_sign_negative() == b.is_sign_negative());
        (expected.bits() ^ got.bits()) & self.mask() == 0 || a.is_nan() && b.is_nan() || zeros
    }

    /// Whether two halves differ by more than 32-bit rounding, in what high precision kept beyond their bits.
    pub fn shadows_differ(self, expected: Cell, got: Cell) -> bool {
        let Part::F16(index) = self else { return false };
        let (expected, got) = (expected.half(index), got.half(index));
        let kept = |half: Cell| half.f16() != Cell::new(half.bits()).f16();
        kept(expected) && kept(got) && (expected.f16() - got.f16()).abs() > SHADOW_SLACK * expected.f16().abs()
    }

    /// The part of a cell, for a message.
    pub fn show(self, cell: Option<Cell>) -> String {
        let Some(cell) = cell else { return "nothing".to_owned() };
        match (self, self.value(cell)) {
            (_, None) => format!("poison (an unwritten or dead register; bytes {:04b})", cell.poison()),
            (Part::F32, Some(value)) => format!("{:?} ({:#010x})", value as f32, cell.bits()),
            (Part::F16(index), Some(value)) => format!("{:?} (half {index} of {:#010x})", value as f32, cell.bits()),
            (Part::Bits(_), _) => format!("{:#010x}", cell.bits()),
        }
    }
}
