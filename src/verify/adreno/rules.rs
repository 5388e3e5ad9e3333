//! Rules about the shape of a program: what its launch state allows, the preamble, and predicated regions.

use std::ops::Range;

use super::decode::require;
use super::fault_at;
use super::instruction::{Action, Condition, Instruction, Op, Operand, Place, Refusal, Unit, release};
use crate::launch::adreno::{BASE_WAVE_SIZE, Dispatch, InputKind, Launch, MAX_CONST_LENGTH, Register};
use crate::verify::{Fault, FaultKind};

/// Full vec4 registers that an instruction can name.
const MAX_REGISTERS: u32 = 48;
/// The vec4 consts that ir3 gives every vertex shader.
const LEAST_VERTEX_CONSTS: u32 = 8;
/// The idle cycles that `predtf_nop_quirk` asks for after the second `predt` or `predf` of a region.
const NOPS_AFTER_SWITCH: u32 = 5;
/// The idle cycles that `prede_nop_quirk` asks for after `prede`.
const NOPS_AFTER_REGION: u32 = 7;

/// The instructions after `shps`, up to and including `shpe`.
pub fn preamble(code: &[Instruction]) -> Range<usize> {
    let end = code.iter().position(|instruction| matches!(instruction.op, Op::PreambleEnd));
    end.map_or(0..0, |end| 1..end + 1)
}

/// The render target of an output's slot, if it is a colour.
pub fn render_target(slot: &str) -> Option<u32> {
    slot.strip_prefix("FRAG_RESULT_DATA")?.parse().ok().filter(|&target| target < 8)
}

fn check_footprint(operand: Operand, launch: &Launch) -> Result<(), Refusal> {
    match operand.place {
        Place::General(_) => require(operand.slots().end <= 8 * launch.registers, || {
            format!("{operand} is beyond the {} registers that are declared", launch.registers)
        }),
        Place::Const(index) => require(index < 4 * launch.const_length, || {
            format!("{operand} is beyond the {} consts that are declared", launch.const_length)
        }),
        _ => Ok(()),
    }
}

/// Checks that a launch state is one that the hardware can be given.
pub fn check_launch(launch: &Launch) -> Result<(), Refusal> {
    let interface = &launch.interface;
    require([BASE_WAVE_SIZE, 2 * BASE_WAVE_SIZE].contains(&launch.wave_size), || "a wave has 64 or 128 lanes")?;
    require(launch.registers <= MAX_REGISTERS, || format!("there are at most {MAX_REGISTERS} registers"))?;
    let fits = launch.const_length <= MAX_CONST_LENGTH && launch.const_length.is_multiple_of(4);
    require(fits, || format!("the const length must be a multiple of 4, up to {MAX_CONST_LENGTH}"))?;
    require(launch.constant_data_offset.unwrap_or(0).is_multiple_of(64), || "constant data must be 64-byte aligned")?;
    let is_vertex = interface.dispatch == Dispatch::Vertex;
    require(!is_vertex || launch.wave_size == BASE_WAVE_SIZE, || "a vertex shader's waves have 64 lanes")?;
    let has_consts = !is_vertex || launch.const_length >= LEAST_VERTEX_CONSTS;
    require(has_consts, || format!("a vertex shader has at least {LEAST_VERTEX_CONSTS} consts"))?;
    let check = |register: Register, mask: u8, shared: bool| {
        require(mask < 16, || "a mask has four bits")?;
        (0..4).filter(|index| mask >> index & 1 == 1).try_for_each(|index| {
            let operand = Operand::component(register, index)?;
            let fits = if shared { operand.is_shared() } else { operand.is_general() };
            require(fits, || format!("{operand} is the wrong kind of register for an input or an output"))?;
            check_footprint(operand, launch)
        })
    };
    for input in &interface.inputs {
        check(input.register, input.mask, input.kind == InputKind::WorkgroupId)?;
    }
    for prefetch in &interface.prefetches {
        check(prefetch.register, prefetch.mask, false)?;
        require(interface.input(prefetch.barycentric).is_some(), || "a prefetch lacks its barycentrics")?;
    }
    for output in &launch.outputs {
        check(output.register, output.mask & !output.aliased, false)?;
        let may_alias = output.aliased < 16 && render_target(&output.slot).is_some();
        require(output.aliased == 0 || may_alias, || format!("{} cannot be aliased", output.slot))?;
    }
    Ok(())
}

/// Checks the program's shape.
pub fn check(code: &[Instruction], launch: &Launch) -> Result<(), Fault> {
    let preamble = preamble(code);
    let mut predicated = vec![false; code.len()];
    let (mut switches, mut mode) = (0, None);
    for (index, instruction) in code.iter().enumerate() {
        predicated[index] = mode.is_some();
        if let Op::Predicate(next) = instruction.op {
            let needed = match (mode, next) {
                (None, Some(_)) => Ok(0),
                (Some(_), None) => Ok(NOPS_AFTER_REGION),
                (Some(old), Some(new)) if old != new && switches == 1 => Ok(NOPS_AFTER_SWITCH),
                _ => Err("a predicated region is `predt` or `predf`, perhaps the other, then `prede`"),
            };
            let needed = needed.map_err(|why| fault_at(FaultKind::Illegal, code, index, why))?;
            if idle_cycles(code, index + 1) < needed {
                return Err(fault_at(FaultKind::Hazard, code, index, format!("{needed} cycles of `nop` must follow")));
            }
            (switches, mode) = (if next.is_some() { switches + 1 } else { 0 }, next);
        }
    }
    for (index, instruction) in code.iter().enumerate() {
        let checked = instruction
            .operands()
            .try_for_each(|operand| check_footprint(operand, launch))
            .and_then(|()| check_position(code, index, &preamble, &predicated))
            .and_then(|()| match preamble.contains(&index) {
                true => check_preamble(instruction, launch),
                false => check_body(instruction, launch),
            });
        checked.map_err(|why| fault_at(FaultKind::Illegal, code, index, why))?;
    }
    let reads_varyings = code.iter().any(|instruction| matches!(instruction.op, Op::Varying));
    if !launch.interface.prefetches.is_empty() && !reads_varyings {
        return Err(super::illegal("a shader with prefetches needs a `bary.f` to release its varyings"));
    }
    if launch.early_preamble && preamble.is_empty() {
        return Err(super::illegal("an early preamble is declared, but there is no preamble"));
    }
    Ok(())
}

/// The cycles of `nop` from an instruction on, through any jumps.
fn idle_cycles(code: &[Instruction], index: usize) -> u32 {
    let next = |&index: &usize| match code[index].op {
        Op::Branch { condition: Condition::Always, target } => Some(target),
        _ => (code[index].name == "nop").then_some(index + 1),
    };
    let path = std::iter::successors(Some(index), next).take(code.len()).map(|index| &code[index]);
    path.filter(|instruction| instruction.name == "nop").map(|nop| 1 + nop.nops).sum()
}

fn check_position(
    code: &[Instruction],
    index: usize,
    preamble: &Range<usize>,
    predicated: &[bool],
) -> Result<(), Refusal> {
    let next = code.get(index + 1).map(|instruction| &instruction.op);
    match code[index].op {
        Op::Branch { .. } | Op::Kill | Op::End | Op::PreambleEnd | Op::Barrier if predicated[index] => {
            Err("it cannot be predicated".into())
        }
        Op::Branch { target, .. } if predicated[target] => Err("it enters a predicated region".into()),
        Op::Branch { target, .. } if target > 0 && matches!(code[target - 1].op, Op::AliasSource { .. }) => {
            Err("it enters an alias table".into())
        }
        Op::Branch { condition: Condition::PreambleDone, target } => {
            require(index == 0 && !preamble.is_empty(), || "a preamble comes first, and ends with `shpe`")?;
            require(target >= preamble.end, || "it must skip the whole preamble")
        }
        Op::Branch { target, .. } => {
            require(target > 0 || preamble.is_empty(), || "it restarts the preamble")?;
            require(preamble.contains(&index) || !preamble.contains(&target), || "it enters the preamble")
        }
        Op::PreambleEnd => require(code[0].name == "shps" && index + 1 == preamble.end, || "it has no `shps`"),
        Op::ResourceSize(_) if code[index].destinations().any(|operand| operand.place != Place::Nowhere) => {
            require(code[index + 1].ss, || "(ss) must follow at once")
        }
        Op::Convert { parallel: true, .. } => {
            require(!code[index].operands().any(Operand::is_shared), || "it cannot move shared registers")
        }
        Op::Texture(_) if code[index].name == "samgp1" => {
            let first = code[..index].iter().rfind(|other| other.unit != Unit::Alias && other.name != "nop");
            let is_mate = |first: &Instruction| first.destinations().eq(code[index].destinations());
            require(
                first.is_some_and(|first| first.name == "samgp0" && is_mate(first)),
                || "it must follow its `samgp0`",
            )
        }
        Op::DerivativeStart { vertical: first } => {
            let paired = matches!(next, Some(&Op::Derivative { vertical, fine: true }) if vertical == first);
            require(paired, || "its `.p` half must follow")
        }
        Op::Derivative { fine: true, .. } => {
            require(
                index > 0 && matches!(code[index - 1].op, Op::DerivativeStart { .. }),
                || "it lacks its first half",
            )?;
            require(!code[index].sy || code[index - 1].sy, || "(sy) belongs on its first half")
        }
        _ => Ok(()),
    }
}

fn check_preamble(instruction: &Instruction, launch: &Launch) -> Result<(), Refusal> {
    require(instruction.releases & !release::ADDRESS == 0, || "a preamble takes no (ei), (eq), (eolm) or (eogm)")?;
    let is_per_lane = matches!(instruction.op, Op::Varying | Op::Kill | Op::End | Op::Barrier);
    require(!is_per_lane, || "it cannot be in a preamble")?;
    if !launch.early_preamble {
        return Ok(());
    }
    for operand in instruction.operands() {
        require(!operand.is_general() && !operand.is_relative(), || format!("an early preamble cannot use {operand}"))?;
    }
    let writes = |test: fn(Place) -> bool| instruction.destinations().any(|operand| test(operand.place));
    let is_uniform = instruction.unit == Unit::Scalar;
    require(
        is_uniform || !writes(|place| matches!(place, Place::Predicate(_))),
        || "an early preamble has only `up0`",
    )?;
    let needs_flag = writes(|place| place == Place::Address(1)) || instruction.name == "ldc";
    require(instruction.uniform || !needs_flag, || "an early preamble needs `.u` on it")
}

fn check_body(instruction: &Instruction, launch: &Launch) -> Result<(), Refusal> {
    match instruction.op {
        Op::Texture(_) if instruction.name == "samgq" && launch.interface.dispatch == Dispatch::Vertex => {
            Err("a vertex shader has no quads".into())
        }
        Op::StoreConsts(_) | Op::PushToConsts { .. } | Op::AliasOutput(_) => Err("it belongs in a preamble".into()),
        Op::Memory(access) => require(!matches!(access.action, Action::LoadConsts(_)), || "it belongs in a preamble"),
        Op::Varying => instruction.steps.iter().try_for_each(|step| match step.sources[0].place {
            Place::Immediate(location) if step.destinations[0].place != Place::Nowhere => {
                let varying = launch.interface.varying_at(location);
                let varying = varying.ok_or_else(|| format!("there is no varying at location {location}"))?;
                let is_interpolated = step.sources.len() > 1;
                require(varying.flat || is_interpolated, || format!("{} is not flat", varying.slot))
            }
            _ => Ok(()),
        }),
        _ => Ok(()),
    }
}
