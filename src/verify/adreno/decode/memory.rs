//! Category 6: loads, stores, atomics, writes to the const file and shuffles across the wave.

use super::{Word, require, unknown};
use crate::verify::adreno::instruction::{
    Access, Action, Atomic, Binding, Instruction, Op, Operand, Place, Refusal, Shuffle, Step, Type, Unit, Window,
};

/// The most elements that one load or store moves.
const MAX_ELEMENTS: u32 = 4;

fn build(
    name: &'static str,
    op: Op,
    destinations: Vec<Operand>,
    sources: Vec<Operand>,
) -> Result<Instruction, Refusal> {
    Ok(Instruction::new(name, Unit::Memory, op, destinations, sources))
}

fn general(word: Word, low: u32, half: bool, count: u32) -> Result<Vec<Operand>, Refusal> {
    let first = word.register(low, half)?;
    require(first.is_general(), || format!("{first} is not a general register"))?;
    first.vector(count)
}

/// A full register of either file, or an eight-bit immediate.
fn index(word: Word, low: u32, is_immediate: bool) -> Result<Operand, Refusal> {
    if is_immediate {
        return Ok(Operand::immediate(word.field(low, low + 7)));
    }
    let register = word.register(low, false)?;
    require(register.is_general() || register.is_shared(), || format!("{register} cannot be a source"))?;
    Ok(register)
}

fn elements(word: Word, low: u32, element: Type, count: u32) -> Result<Vec<Operand>, Refusal> {
    require((1..=MAX_ELEMENTS).contains(&count), || format!("it cannot move {count} elements"))?;
    general(word, low, element.is_half(), count)
}

fn atomic(word: Word, opcode: u32) -> Result<Atomic, Refusal> {
    Ok(match opcode {
        16 => Atomic::Add,
        17 => Atomic::Subtract,
        18 => Atomic::Exchange,
        21 => Atomic::CompareExchange,
        22 => Atomic::Min,
        23 => Atomic::Max,
        24 => Atomic::And,
        25 => Atomic::Or,
        26 => Atomic::Xor,
        _ => return unknown(word, opcode),
    })
}

/// An atomic's element type, the dwords of its value, and the dwords of its data.
fn atomic_shape(word: Word, atomic: Atomic) -> Result<(Type, u32, u32), Refusal> {
    let (element, dwords) = match word.data_type(49)? {
        // The code for a byte means 64 bits here.
        Type::U8 => (Type::U32, 2),
        element @ (Type::U32 | Type::S32) => (element, 1),
        Type::F32 if atomic == Atomic::Exchange => (Type::U32, 1),
        _ => return Err("an atomic takes 32-bit or 64-bit integers".into()),
    };
    Ok((element, dwords, if atomic == Atomic::CompareExchange { 2 * dwords } else { dwords }))
}

/// Decodes a word of category 6.
pub fn decode(word: Word) -> Result<Instruction, Refusal> {
    let opcode = word.field(54, 58);
    // `shfl` sets the same bit as the later encoding, but has zeros in place of its opcode.
    if word.bit(53) && word.field(14, 22) != 0 {
        return described(word);
    }
    let element = word.data_type(49)?;
    let access = |action, window, offset| Op::Memory(Access { action, window, element, offset, is_wide: false });
    let split_offset = word.signed(9, 13) << 8 | word.field(32, 39) as i32;
    let pointer = |low: u32, is_const: bool, offset: Operand| {
        let first = Operand::at(Place::Const(word.field(low, low + 7)), false);
        let pair = if is_const { first.vector(2) } else { general(word, low, false, 2) };
        pair.map(|pair| vec![pair[0], pair[1], offset])
    };
    let none = Operand::immediate(0);
    match opcode {
        0 if word.bit(52) => {
            require(word.bit(0) && !word.bit(22) && word.bit(23), || "not an `ldg.k` with an immediate size")?;
            let first = if word.bit(40) { Operand::address(1) } else { Operand::immediate(word.field(32, 39)) };
            let low = index(word, 14, false)?;
            let op = access(Action::LoadConsts(4 * (word.field(24, 31) + 1)), Window::Global, word.signed(1, 13));
            build("ldg.k", op, vec![], vec![low, low.plus(1)?, none, first])
        }
        0 => {
            require(word.bit(0) && word.bit(23) && !word.bit(53), || "not an `ldg`")?;
            let (name, offset, sources) = match word.bit(22) {
                true => {
                    ("ldg.a", word.field(41, 48) as i32, pointer(14, word.bit(13), general(word, 1, false, 1)?[0])?)
                }
                false => ("ldg", word.signed(1, 13), pointer(14, false, none)?),
            };
            let destinations = elements(word, 32, element, word.field(24, 26))?;
            build(name, access(Action::Load, Window::Global, offset), destinations, sources)
        }
        3 => {
            require(word.bit(23), || "the size must be an immediate")?;
            let (name, offset, mut sources) = match word.bit(52) {
                true => {
                    ("stg.a", word.field(14, 21) as i32, pointer(41, word.bit(13), general(word, 32, false, 1)?[0])?)
                }
                false => ("stg", split_offset, pointer(41, false, none)?),
            };
            sources.extend(elements(word, 1, element, word.field(24, 26))?);
            build(name, access(Action::Store, Window::Global, offset), vec![], sources)
        }
        1 | 2 => {
            require(word.bit(0) && word.bit(23), || "the offset and the size must be immediates")?;
            let (name, window) = if opcode == 1 { ("ldl", Window::Local) } else { ("ldp", Window::Private) };
            let destinations = elements(word, 32, element, word.field(24, 31))?;
            build(name, access(Action::Load, window, word.signed(1, 13)), destinations, general(word, 14, false, 1)?)
        }
        4 | 5 => {
            require(word.bit(23) && word.bit(40), || "the offset and the size must be immediates")?;
            let (name, window) = if opcode == 4 { ("stl", Window::Local) } else { ("stp", Window::Private) };
            let sources = [general(word, 41, false, 1)?, elements(word, 1, element, word.field(24, 31))?].concat();
            build(name, access(Action::Store, window, split_offset), vec![], sources)
        }
        16..=26 => {
            require(word.bit(0) && word.field(22, 23) == 0, || "an atomic takes registers")?;
            let atomic = atomic(word, opcode)?;
            let (element, dwords, data) = atomic_shape(word, atomic)?;
            let (name, window, address) = match word.bit(52) {
                true => ("atomic.g", Window::Global, pointer(14, false, none)?),
                false => ("atomic", Window::Local, general(word, 14, false, 1)?),
            };
            require(dwords == 1 || word.bit(52), || "a local atomic has 32 bits")?;
            let op =
                Op::Memory(Access { action: Action::Atomic(atomic), window, element, offset: 0, is_wide: dwords == 2 });
            build(name, op, general(word, 32, false, dwords)?, [address, general(word, 24, false, data)?].concat())
        }
        27 => {
            word.expect(52, 53, 0b10)?;
            let shuffle = match word.field(45, 47) {
                1 => Shuffle::Xor,
                2 => Shuffle::Up,
                3 => Shuffle::Down,
                6 => Shuffle::RotateUp,
                7 => Shuffle::RotateDown,
                _ => return Err("there is no such shuffle".into()),
            };
            let sources = vec![elements(word, 1, element, 1)?[0], index(word, 24, word.bit(23))?];
            build("shfl", Op::Shuffle(shuffle), elements(word, 32, element, 1)?, sources)
        }
        28 => {
            let count = word.field(24, 26);
            require(word.bit(23) && (1..=MAX_ELEMENTS).contains(&count), || "it stores one to four dwords")?;
            require(!element.is_half(), || "a 16-bit `stc` is not supported")?;
            let base = if word.bit(40) { Operand::address(1) } else { none };
            let sources = [vec![base], index(word, 1, false)?.vector(count)?].concat();
            build("stc", Op::StoreConsts(word.field(32, 39)), vec![], sources)
        }
        29 => {
            word.expect(22, 23, 0b11)?;
            let first = word.field(9, 13) << 8 | word.field(32, 39);
            build("stsc", Op::PushToConsts { first, from: word.field(1, 8), count: word.field(24, 31) }, vec![], vec![])
        }
        31 => {
            word.expect(14, 23, 0b11 << 8)?;
            let destinations = elements(word, 32, element, word.field(24, 31))?;
            let steps = (word.field(1, 13)..).zip(destinations);
            let steps = steps.map(|(at, to)| Step { destinations: vec![to], sources: vec![Operand::immediate(at)] });
            Ok(Instruction { steps: steps.collect(), ..build("ldlv", Op::Varying, vec![], vec![])? })
        }
        _ => unknown(word, opcode),
    }
}

/// The later encoding, in which an instruction names a descriptor.
fn described(word: Word) -> Result<Instruction, Refusal> {
    let opcode = word.field(14, 19);
    let has_offset = matches!(opcode, 6 | 29) && word.bit(23);
    let offset = (word.field(4, 5) << 5 | word.field(54, 58)) as i32;
    require(has_offset || offset == 0, || "it has no offset")?;
    require(word.bit(22) && !word.bit(40), || "residency checks are not supported")?;
    if opcode == 38 {
        let destination = elements(word, 32, word.data_type(49)?, 1)?;
        return Ok(Instruction::new("getfiberid", Unit::Special, Op::LaneIndex, destination, vec![]));
    }
    let mode = word.field(6, 7);
    require(mode < 3, || "there is no such descriptor mode")?;
    let binding = Binding { set: word.bit(8).then(|| word.field(1, 3)), divergent: mode == 2 };
    let descriptor = index(word, 41, mode == 0)?;
    let (count, dimensions) = (word.field(12, 13) + 1, word.field(9, 10) + 1);
    if opcode == 30 {
        return uniform_load(word, binding, descriptor);
    }
    require(!descriptor.is_shared(), || "the descriptor's index cannot be shared")?;
    if opcode == 15 {
        let destination = word.register(32, false)?;
        require(destination.is_general() || destination.place == Place::Nowhere, || "results go to general registers")?;
        return build("resinfo.b", Op::ResourceSize(binding), destination.vector(3)?, vec![descriptor]);
    }
    let window = Window::Storage { binding, coordinates: dimensions, typed: word.bit(11) };
    let address = [vec![descriptor], general(word, 24, false, dimensions)?].concat();
    let access = |action, element| Op::Memory(Access { action, window, element, offset, is_wide: false });
    word.expect(52, 52, u32::from(!matches!(opcode, 6 | 29)))?;
    let element = word.data_type(49)?;
    match opcode {
        6 => build("ldib.b", access(Action::Load, element), elements(word, 32, element, count)?, address),
        29 => {
            let may_be_byte = word.bit(11) && dimensions == 1 && element == Type::U16 && count == 4;
            let (action, count) = if may_be_byte { (Action::StoreByteOrTexel, 1) } else { (Action::Store, count) };
            build("stib.b", access(action, element), vec![], [address, elements(word, 32, element, count)?].concat())
        }
        _ => {
            let atomic = atomic(word, opcode)?;
            let (element, dwords, data) = atomic_shape(word, atomic)?;
            let mut destinations = general(word, 32, false, dwords + data)?;
            let sources = [address, destinations.split_off(dwords as usize)].concat();
            let access = Access { action: Action::Atomic(atomic), window, element, offset, is_wide: dwords == 2 };
            build("atomic.b", Op::Memory(access), destinations, sources)
        }
    }
}

/// `ldc` and `ldc.k`.
fn uniform_load(word: Word, binding: Binding, descriptor: Operand) -> Result<Instruction, Refusal> {
    word.expect(49, 50, 0b11)?;
    let mut sources = vec![descriptor, index(word, 24, word.bit(23))?];
    let access = |action, offset| {
        Op::Memory(Access { action, window: Window::Uniform(binding), element: Type::U32, offset, is_wide: false })
    };
    if word.bit(52) {
        sources.push(Operand::address(1));
        return build("ldc.k", access(Action::LoadConsts(4 * (word.field(32, 39) + 1)), 0), vec![], sources);
    }
    let (destination, uniform) = (word.register(32, false)?, word.bit(11));
    let (component, count) = (word.field(9, 10), word.field(12, 13) + 1);
    require(component + count <= 4, || "it reads past the end of a vec4")?;
    let fits = if uniform { destination.is_shared() } else { destination.is_general() };
    require(fits || destination.place == Place::Nowhere, || "`ldc.u` and only `ldc.u` writes shared registers")?;
    require(uniform || !sources.iter().any(|source| source.is_shared()), || "only `ldc.u` reads shared registers")?;
    let op = access(Action::Load, 4 * component as i32);
    Ok(Instruction { uniform, ..build("ldc", op, destination.vector(count)?, sources)? })
}
