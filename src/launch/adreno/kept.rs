//! The launch state that Mesa chose for its own code. Most of it outlives an override, so a drop-in must suit it.

use std::collections::BTreeSet;

use super::interface::{Values, entries, intrinsics};
use super::{BASE_WAVE_SIZE, Dispatch, Interface, Output};
use crate::capture::{Input, Line};
use crate::nir::Shader;
use crate::{Error, Result};

/// The vec4 consts that each graphics stage can have, whatever the other stages of its pipeline take.
const SAFE_GRAPHICS_CONSTS: u32 = 100;
/// The vec4 consts that a compute shader can have beside all of local memory.
const SAFE_COMPUTE_CONSTS: u32 = 256;
/// How the line starts that names a variant.
const TITLE: &str = "Native code";
/// The hexadecimal digits of a hash.
const HASH_DIGITS: usize = 64;

/// What Mesa chose.
#[derive(Clone, Debug)]
pub struct Kept {
    /// Where the outputs are, and which of their components are aliased.
    pub outputs: Vec<Output>,
    /// The size of the const file in vec4.
    pub const_length: u32,
    /// Whether the preamble runs early. An override can turn that on, but not off.
    pub early_preamble: bool,
    /// Whether helper lanes are launched and Mesa's code has them compute nothing.
    pub helpers_idle: bool,
    /// Its full vec4 registers.
    pub registers: u32,
    /// The lanes in its waves.
    pub wave_size: u32,
}

impl Kept {
    /// Reads it from an input.
    pub fn of(input: &Input) -> Result<Kept> {
        let (shader, lines) = (&input.shader, &input.kept[..]);
        let has_helpers = shader.has("needs_coarse_quad_helper_invocations");
        Ok(Kept {
            outputs: outputs(shader, lines)?,
            const_length: figure(lines, "constlen")?,
            early_preamble: printed_figure(lines, "early-preamble").is_some_and(|early| early != 0),
            helpers_idle: has_helpers && figure(lines, "last-helper")? == 0,
            registers: figure(lines, "full")?,
            wave_size: BASE_WAVE_SIZE << figure(lines, "double_threadsize")?.min(1),
        })
    }

    /// The hash by which Turnip looks for an override of the code that some lines list.
    pub fn hash(lines: &[Line]) -> Result<&str> {
        let Some(Line { number, text }) = lines.iter().find(|line| line.text.starts_with(TITLE)) else {
            return Err(Error::new("a drop-in needs a capture or a log with Mesa's `Native code` line and its hash"));
        };
        if text.starts_with(&format!("{TITLE} (overridden)")) {
            return Err(Error::at(*number, "this is an override: capture it without IR3_SHADER_OVERRIDE_PATH"));
        }
        let hash = text.rsplit_once(" with blake3 ").and_then(|(_, rest)| rest.strip_suffix(':'));
        let is_hash = |hash: &&str| {
            hash.len() == HASH_DIGITS && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        let missing = || Error::at(*number, format!("expected `with blake3` and {HASH_DIGITS} hexadecimal digits"));
        hash.filter(is_hash).ok_or_else(missing)
    }

    /// If Mesa's code may work in place, its [units](super::Register::units): those of the inputs, and of the outputs
    /// that lie over them. Passing an input on takes no instruction, so a shader that passes on one more has the same
    /// code and hash. That input comes after these units, and an override must spare it.
    pub fn place(&self, interface: &Interface) -> Option<BTreeSet<u32>> {
        let given: BTreeSet<u32> = interface.given_units().collect();
        let outputs = self.outputs.iter().map(|output| output.register.masked_units(output.mask));
        let units = &given | &outputs.filter(|units| given.range(units.clone()).next().is_some()).flatten().collect();
        let has_outputs = !matches!(interface.dispatch, Dispatch::Compute { .. });
        (has_outputs && self.registers <= units.last().map_or(0, |last| last / 8 + 1)).then_some(units)
    }

    /// The most vec4 consts that an override may use. A vertex shader shares its const length with its binning variant.
    pub fn most_consts(&self, dispatch: Dispatch) -> u32 {
        self.const_length.max(match dispatch {
            Dispatch::Vertex => 0,
            Dispatch::Fragment => SAFE_GRAPHICS_CONSTS,
            Dispatch::Compute { .. } => SAFE_COMPUTE_CONSTS,
        })
    }
}

/// The number before `name` in a line such as `; FRAG prog 1/1: 0 half, 6 full`.
pub fn printed_figure(lines: &[Line], name: &str) -> Option<u32> {
    let items =
        lines.iter().filter(|line| line.text.starts_with(';')).flat_map(|line| line.text.split([',', ':', ';']));
    items.filter_map(|item| item.strip_suffix(name)?.trim().parse().ok()).next()
}

/// The same for a figure that Mesa always prints.
pub(crate) fn figure(lines: &[Line], name: &str) -> Result<u32> {
    printed_figure(lines, name).ok_or_else(|| Error::new(format!("`IR3 Assembly` has no `{name}` figure")))
}

fn outputs(shader: &Shader, lines: &[Line]) -> Result<Vec<Output>> {
    let list = lines.iter().find(|line| line.text.contains(": outputs:"));
    let list = list.ok_or_else(|| Error::new("`IR3 Assembly` has no `outputs:` line"))?;
    let registers = entries(&list.text).map_err(|error| error.on_line(list.number))?;
    let values = Values(shader.definitions());
    let mut outputs: Vec<Output> = Vec::new();
    for (line, store, _) in intrinsics(shader).filter(|(_, store, _)| store.name == "store_output") {
        let (slot, base, component) = values.slot(store).map_err(|error| error.on_line(line))?;
        let mask = (store.write_mask().map_err(|error| error.on_line(line))? << component & 0xf) as u8;
        let entry = registers.get(base as usize).filter(|(_, name, _)| *name == slot);
        let &(register, ..) = entry.ok_or_else(|| Error::at(list.number, format!("`{slot}` is missing")))?;
        match outputs.iter_mut().find(|output| output.slot == slot) {
            Some(output) => output.mask |= mask,
            None => outputs.push(Output { aliased: aliased(lines, &slot), slot, register, mask }),
        }
    }
    Ok(outputs)
}

/// The components of a colour output that Mesa's `alias.rt` lines name.
fn aliased(lines: &[Line], slot: &str) -> u8 {
    let Some(target) = slot.strip_prefix("FRAG_RESULT_DATA") else { return 0 };
    let is_named = |letter| lines.iter().any(|line| line.text.contains(&format!(" rt{target}.{letter},")));
    "xyzw".chars().enumerate().filter(|&(_, letter)| is_named(letter)).fold(0, |mask, (index, _)| mask | 1 << index)
}
