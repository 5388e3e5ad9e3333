//! Vertex attributes in the formats that the buffer unit converts.

use super::memory::{Access, alignment, formatted_access};
use super::{Manner, Reader, words};
use crate::ir::{Builder, Values};
use crate::nir::Def;
use crate::target::amd::isa::{Chip, Mod};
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
struct Format {
    widths: Vec<u32>,
    numeric: usize,
}

/// One instruction's part of an attribute.
struct Fetch {
    /// Its `format` field.
    number: u32,
    /// The channels that it gives.
    channels: u32,
}

impl Reader<'_> {
    /// A vertex attribute in a format that the instruction names.
    pub(super) fn attribute(&mut self, access: &Access, def: Def, b: &mut Builder) -> Result<Values> {
        let name = access.intrinsic.text("format")?;
        let (format, mut components) = (Format::parse(name)?, Values::new());
        while let (done, wanted @ 1..) = (components.len() as u32, u32::from(def.components) - components.len() as u32)
        {
            let skipped = done * format.stride();
            let align =
                1 << (alignment(access.intrinsic, skipped)? | access.bytes.wrapping_add(skipped)).trailing_zeros();
            let fetch = format.fetch(self.chip, wanted, align).filter(|_| matches!(def.bits, 16 | 32));
            let fetch =
                fetch.ok_or_else(|| Error::new(format!("unsupported {}-bit load of the format `{name}`", def.bits)))?;
            let (mnemonic, registers) = formatted_access("tbuffer_load", def.bits, fetch.channels);
            let (mut template, args) = self.placed(access, &mnemonic, skipped, registers, b)?;
            template.shape = template.shape.with(Mod::DataFormat, fetch.number);
            let loaded = self.inst(template, Manner::load(def), &args, b);
            components.extend(words::unpacked(b, &loaded, def.bits, fetch.channels));
        }
        Ok(components)
    }
}

impl Format {
    /// Reads a name such as `R8G8B8A8_UNORM`. The order of the letters does not matter: NIR has undone it.
    fn parse(name: &str) -> Result<Self> {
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
    fn stride(&self) -> u32 {
        if self.widths.iter().all(|&width| width == self.widths[0]) { self.widths[0] / 8 } else { 0 }
    }

    /// The instruction that gives most of the `wanted` channels. GFX10 can hang on an element that is not aligned to
    /// its whole size.
    fn fetch(&self, chip: Chip, wanted: u32, align: u32) -> Option<Fetch> {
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
