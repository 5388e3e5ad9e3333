//! The formats of typed buffer instructions.

use super::{Step, illegal};
use crate::verify::Texel;

/// By GFX9's data format: the bits of the first channel, the channels, and GFX10.3's first number for it.
const DATA: [(u32, u8, u8); 14] = [
    (8, 1, 1),
    (16, 1, 7),
    (8, 2, 14),
    (32, 1, 20),
    (16, 2, 23),
    (11, 3, 30),
    (0, 3, 37),
    (2, 4, 44),
    (10, 4, 50),
    (8, 4, 56),
    (32, 2, 62),
    (16, 4, 65),
    (32, 3, 72),
    (32, 4, 75),
];
/// GFX10.3's last format.
const LAST: u8 = 77;

/// What a `format` field says.
#[derive(Clone, Copy)]
pub(super) struct Format {
    bits: u32,
    pub channels: u8,
    numeric: u32,
}

impl Format {
    pub fn decode(field: u8, gfx9: bool) -> Step<Self> {
        let found = if gfx9 {
            usize::from(field & 15).checked_sub(1).and_then(|data| DATA.get(data)).map(|row| (row, field >> 4))
        } else {
            DATA.iter().rfind(|row| row.2 <= field && field <= LAST).map(|row| {
                // Words are never normalized or scaled, and floats come last, as 7.
                let numeric = field - row.2 + if row.0 == 32 { 4 } else { 0 };
                (row, if numeric == 6 { 7 } else { numeric })
            })
        };
        let (&(bits, channels, _), numeric) = found.ok_or_else(|| illegal("the buffer format is invalid"))?;
        Ok(Self { bits, channels, numeric: numeric.into() })
    }

    /// The bytes of an element.
    pub fn size(self) -> u32 {
        if self.bits >= 8 && self.bits.is_power_of_two() { self.bits / 8 * u32::from(self.channels) } else { 4 }
    }

    /// Where a channel of the element at an indexed address is, among converted values.
    pub fn locate(self, address: u64, channel: u8) -> u64 {
        let (skipped, kind, component) = Texel::attribute(self.bits, self.numeric, channel.into());
        let coords = [(address >> 32) as u32, (address as u32).wrapping_add(skipped), kind];
        Texel { coords, ..Texel::default() }.address(component)
    }
}
