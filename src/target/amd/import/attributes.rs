//! Vertex attributes in the formats that the buffer unit converts.

use crate::target::amd::isa::Chip;
use crate::{Error, Result};

/// How the bits of a channel are read, each at its number in the ISA. 6 is reserved.
const NUMERIC: [&str; 8] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "", "FLOAT"];

/// The widths of the channels of each data format, lowest first, from number 1 on.
const LAYOUTS: [&[u32]; 14] = [
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
];

/// The format of an attribute.
pub(super) struct Format {
    widths: Vec<u32>,
    numeric: usize,
}

/// One instruction's part of an attribute.
pub(super) struct Fetch {
    /// Its `format` field.
    pub number: u32,
    /// The channels that it gives.
    pub channels: u32,
}

impl Format {
    /// Reads a name such as `R8G8B8A8_UNORM`. The order of the letters does not matter: NIR has undone it.
    pub fn parse(name: &str) -> Result<Self> {
        let read = || {
            let (channels, numeric) = name.split_once('_').filter(|(_, numeric)| !numeric.is_empty())?;
            let widths =
                channels.split(['r', 'g', 'b', 'a', 'R', 'G', 'B', 'A']).skip(1).map(|width| width.parse().ok());
            let numeric = NUMERIC.iter().position(|known| known.eq_ignore_ascii_case(numeric))?;
            Some(Self {
                widths: widths.collect::<Option<Vec<_>>>().filter(|all| (1..=4).contains(&all.len()))?,
                numeric,
            })
        };
        read().ok_or_else(|| Error::new(format!("unsupported attribute format `{name}`")))
    }

    /// The bytes from one channel to the next, or 0 if all are packed into one word.
    pub fn stride(&self) -> u32 {
        if self.widths.iter().all(|&width| width == self.widths[0]) { self.widths[0] / 8 } else { 0 }
    }

    /// The instruction that gives most of the `wanted` channels. GFX10 can hang on an element that is not aligned to
    /// its whole size.
    pub fn fetch(&self, chip: Chip, wanted: u32, align: u32) -> Option<Fetch> {
        let all = self.widths.len() as u32;
        let fetch = |count: u32| {
            let aligned =
                !chip.is_gfx10() || count == 1 || self.stride() == 0 || align.is_multiple_of(count * self.stride());
            let number = number(chip, self.widths.get(..count as usize).filter(|_| aligned)?, self.numeric)?;
            Some(Fetch { number, channels: count.min(wanted) })
        };
        if self.stride() == 0 {
            fetch(all).filter(|_| wanted <= all)
        } else {
            (wanted..=all).chain((1..wanted).rev()).find_map(fetch)
        }
    }
}

/// GFX9 has a field each for the layout and the numeric type. GFX10 counts the pairs that exist.
fn number(chip: Chip, widths: &[u32], numeric: usize) -> Option<u32> {
    let types = |layout: &[u32]| match layout {
        [32, ..] => &[4, 5, 7][..],
        [16, ..] | [_, 11, _] => &[0, 1, 2, 3, 4, 5, 7],
        _ => &[0, 1, 2, 3, 4, 5],
    };
    let mut pairs =
        (1..).zip(LAYOUTS).flat_map(|(data, layout)| types(layout).iter().map(move |&ty| (data, layout, ty)));
    let (unified, (data, ..)) = (1..).zip(&mut pairs).find(|(_, pair)| (pair.1, pair.2) == (widths, numeric))?;
    Some(chip.generation.pick(data | (numeric as u32) << 4, unified))
}
