//! The launch state of Mesa's own code, for verification. The compiler never asks for it.

use super::interface::{Values, entries, intrinsics};
use super::{BASE_WAVE_SIZE, Interface, Launch, MAX_BRANCH_STACK, Output};
use crate::capture::{Capture, Line};
use crate::{Error, Result};

/// The private memory allowed to code that spills, since no capture prints its size.
const SPILL_ROOM: u32 = 1 << 16;
/// Constant data starts at a multiple of this many bytes.
const DATA_ALIGNMENT: u32 = 64;

impl Launch {
    /// The state that Turnip launches its own code with. No capture prints the branch stack, so it is the largest.
    pub fn of_mesa(capture: &Capture) -> Result<Launch> {
        let (shader, lines) = (&capture.input.shader, capture.section("IR3 Assembly").unwrap_or_default());
        let figure = |name| {
            printed_figure(lines, name).ok_or_else(|| Error::new(format!("`IR3 Assembly` has no `{name}` figure")))
        };
        let spills = ["STP Count", "LDP Count"].iter().any(|name| capture.statistic(name) != Some(0));
        let code_end = figure("dwords")?.saturating_mul(4).checked_next_multiple_of(DATA_ALIGNMENT);
        Ok(Launch {
            interface: Interface::of(&capture.input)?,
            outputs: outputs(capture, lines)?,
            const_length: figure("constlen")?,
            early_preamble: figure("early-preamble").is_ok_and(|early| early != 0),
            branch_stack: MAX_BRANCH_STACK,
            private_memory: shader.scratch_size.saturating_add(if spills { SPILL_ROOM } else { 0 }),
            registers: figure("full")?,
            wave_size: BASE_WAVE_SIZE << figure("double_threadsize")?.min(1),
            constant_data_offset: code_end.filter(|_| shader.constant_size != 0),
        })
    }
}

/// The number before `name` in a line such as `; FRAG prog 1/1: 0 half, 6 full`.
pub fn printed_figure(lines: &[Line], name: &str) -> Option<u32> {
    let items =
        lines.iter().filter(|line| line.text.starts_with(';')).flat_map(|line| line.text.split([',', ':', ';']));
    items.filter_map(|item| item.strip_suffix(name)?.trim().parse().ok()).next()
}

fn outputs(capture: &Capture, lines: &[Line]) -> Result<Vec<Output>> {
    let list = lines.iter().find(|line| line.text.contains(": outputs:"));
    let list = list.ok_or_else(|| Error::new("`IR3 Assembly` has no `outputs:` line"))?;
    let registers = entries(&list.text).map_err(|error| error.on_line(list.number))?;
    let values = Values(capture.input.shader.definitions());
    let mut outputs: Vec<Output> = Vec::new();
    for (line, store, _) in intrinsics(&capture.input.shader).filter(|(_, store, _)| store.name == "store_output") {
        let (slot, base, component) = values.slot(store).map_err(|error| error.on_line(line))?;
        let mask = (store.write_mask().map_err(|error| error.on_line(line))? << component & 0xf) as u8;
        let &(register, ..) =
            registers.get(base as usize).ok_or_else(|| Error::at(list.number, format!("`{slot}` is missing")))?;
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
