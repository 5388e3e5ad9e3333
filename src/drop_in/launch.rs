//! The launch state that Turnip has once it has loaded an override, after `try_override_shader_variant`,
//! `ir3_parser.y` and `ir3_collect_info`.

use super::listing::{Statement, statements};
use crate::capture::{Capture, Family};
use crate::launch::adreno::{
    BASE_WAVE_SIZE, BRANCH_STACK_ENTRIES, DATA_ALIGNMENT, Dispatch, Kept, Launch, MAX_BRANCH_STACK, REGISTER_FILE_VEC4,
};
use crate::{Error, Result, text};

/// Instructions in a line of the instruction cache. Code and binary are whole lines.
const LINE: usize = 16;
/// The least `nop`s after the code.
const PADDING: usize = 4;

/// The launch states that Turnip may give an override, one for each wave size. The first has the size that it picks by
/// itself. A program can require a size, which no capture shows, but it would be the size of Mesa's own code.
pub fn launches(capture: &Capture, text: &str, binary: &[u8]) -> Result<Vec<Launch>> {
    if capture.input.gpu.family() != Family::Adreno {
        return Err(Error::new(format!("only a750 has overrides, and this is a capture for {}", capture.input.gpu)));
    }
    Kept::hash(&capture.input.kept)?;
    let (mesa, code) = (Launch::of_mesa(capture)?, statements(text.lines()));
    // No capture prints Mesa's sizes of these two, so an override can count on none.
    let mut launch = Launch { branch_stack: 0, private_memory: 0, ..mesa.clone() };
    text.lines().filter(|line| line.starts_with('@')).try_for_each(|header| apply(header, &mut launch))?;
    check_consts(&launch, &Kept::of(&capture.input)?)?;
    launch.constant_data_offset = data_offset(binary, code.len(), &capture.input.shader.constant_data)?;
    launch.registers = footprint(&code, &launch);
    launch.wave_size = BASE_WAVE_SIZE << u32::from(doubles(&code, binary, &launch));
    let required = (mesa.wave_size != launch.wave_size).then(|| Launch { wave_size: mesa.wave_size, ..launch.clone() });
    let all: Vec<Launch> = [launch].into_iter().chain(required).collect();
    if code.iter().any(|statement| statement.opcode() == "bar") {
        all.iter().try_for_each(check_barrier)?;
    }
    Ok(all)
}

fn apply(header: &str, launch: &mut Launch) -> Result<()> {
    let (name, value) = header.split_once(' ').unwrap_or((header, ""));
    match (name, value.trim().parse::<u32>()) {
        ("@earlypreamble", _) => launch.early_preamble = true,
        ("@constlen", Ok(vec4s)) => launch.const_length = vec4s.checked_next_multiple_of(4).unwrap_or(u32::MAX),
        ("@branchstack", Ok(entries)) => launch.branch_stack = entries,
        ("@pvtmem", Ok(bytes)) => launch.private_memory = bytes,
        _ => return Err(Error::new(format!("`{}` is not a header that shirr writes", text::excerpt(header)))),
    }
    Ok(())
}

fn check_consts(launch: &Launch, kept: &Kept) -> Result<()> {
    let (length, most) = (launch.const_length, kept.most_consts(launch.interface.dispatch));
    if launch.interface.dispatch == Dispatch::Vertex && length != most {
        Err(Error::new(format!("it has {length} vec4 of consts, and shares them with a variant that has {most}")))
    } else if length > most {
        Err(Error::new(format!("it has {length} vec4 of consts, and only {most} are sure to fit")))
    } else {
        Ok(())
    }
}

/// Where Turnip puts its constant data after so many instructions. The binary must be what it would then upload.
fn data_offset(binary: &[u8], instructions: usize, data: &[u8]) -> Result<Option<u32>> {
    let code_end = 8 * instructions.next_multiple_of(LINE).max(instructions + PADDING);
    let offset = code_end.next_multiple_of(DATA_ALIGNMENT as usize);
    let mut uploaded = binary[..binary.len().min(8 * instructions)].to_vec();
    uploaded.resize(offset, 0);
    uploaded.extend(data);
    uploaded.resize(uploaded.len().next_multiple_of(8 * LINE), 0);
    if uploaded != binary {
        return Err(Error::new("the binary would be the text's instructions and the constant data, and it is not"));
    }
    Ok((!data.is_empty()).then_some(offset as u32))
}

/// The vec4 registers that Turnip counts. Outputs are not among them.
fn footprint(code: &[Statement], launch: &Launch) -> u32 {
    let named = code.iter().flat_map(|statement| &statement.named).flat_map(|named| named.units());
    named.chain(launch.interface.given_units()).max().map_or(0, |last| last / 8 + 1)
}

/// `ir3_should_double_threadsize`, where the program requires no size.
fn doubles(code: &[Statement], binary: &[u8], launch: &Launch) -> bool {
    let categories = binary.as_chunks::<8>().0.iter().map(|word| word[7] >> 5);
    let arithmetic = code.iter().zip(categories).filter(|&(_, category)| category <= 4);
    let half = arithmetic.clone().filter(|(statement, _)| statement.is_half()).count();
    let room = if arithmetic.count() - half < 4 * half { REGISTER_FILE_VEC4 } else { REGISTER_FILE_VEC4 / 4 };
    let may_double = match launch.interface.dispatch {
        Dispatch::Vertex => false,
        Dispatch::Fragment => true,
        Dispatch::Compute { lanes, .. } => lanes > BASE_WAVE_SIZE,
    };
    may_double && launch.branch_stack <= MAX_BRANCH_STACK && 2 * launch.registers <= room
}

/// Turnip ends the whole program if the waves that meet at a barrier do not fit in the branch stack.
fn check_barrier(launch: &Launch) -> Result<()> {
    let Dispatch::Compute { lanes, .. } = launch.interface.dispatch else { return Ok(()) };
    let waves = lanes.div_ceil(launch.wave_size).next_multiple_of(2);
    if waves > BRANCH_STACK_ENTRIES / launch.branch_stack.clamp(1, MAX_BRANCH_STACK).next_multiple_of(2) {
        return Err(Error::new(format!("the {waves} waves of a workgroup do not fit in the branch stack")));
    }
    Ok(())
}
