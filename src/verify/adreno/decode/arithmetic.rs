//! Categories 1 to 4: moves, conversions and arithmetic, with the operand kinds that `ir3_valid_flags` allows.

use std::f32::consts;

use half::f16;

use super::{Word, require, unknown};
use crate::verify::Round;
use crate::verify::adreno::instruction::Class::{Bits, Float, Signed, Unsigned};
use crate::verify::adreno::instruction::{
    A0, Class, Function, Instruction, Op, Operand, P0, Place, Refusal, Step, Type, Unit, release,
};

/// The floats that an immediate of category 2 can name.
const FLOAT_TABLE: [f32; 12] = [
    0.0,
    0.5,
    1.0,
    2.0,
    consts::E,
    consts::PI,
    consts::FRAC_1_PI,
    consts::LN_2,
    consts::LOG2_E,
    consts::LOG10_2,
    consts::LOG2_10,
    4.0,
];

/// The largest magnitude of an integer immediate in category 2.
const IMMEDIATE_LIMIT: i32 = 511;

/// Unrolls `(rpt)`. Each source comes with its `(r)` flag.
fn unroll(count: u32, destination: Operand, sources: &[(Operand, bool)]) -> Result<Vec<Step>, Refusal> {
    let step = |index| {
        let sources = sources.iter().map(|&(source, advances)| source.plus(if advances { index } else { 0 }));
        Ok(Step { destinations: vec![destination.plus(index)?], sources: sources.collect::<Result<_, _>>()? })
    };
    (0..count).map(step).collect()
}

fn build(word: Word, name: &'static str, unit: Unit, op: Op, steps: Vec<Step>) -> Result<Instruction, Refusal> {
    let releases = if word.bit(45) { release::ADDRESS } else { 0 };
    let instruction = Instruction { steps, releases, ..Instruction::new(name, unit, op, vec![], vec![]) };
    for source in instruction.sources() {
        let is_special = matches!(source.place, Place::Address(_) | Place::Predicate(_) | Place::Nowhere);
        require(!is_special || name == "movs", || format!("{source} cannot be a source"))?;
        require(unit != Unit::Scalar || !source.is_general(), || format!("the scalar ALU cannot read {source}"))?;
    }
    Ok(instruction)
}

fn relative(word: Word, low: u32) -> Place {
    let offset = word.signed(low, low + 9);
    if word.bit(low + 10) { Place::RelativeConst(offset) } else { Place::RelativeGeneral(offset) }
}

/// A register with its `(last)` flag, as categories 1 to 4 encode it.
fn register(word: Word, low: u32, half: bool) -> Result<Operand, Refusal> {
    word.expect(low + 8, low + 9, 0)?;
    Ok(Operand { last: word.bit(low + 10), ..word.register(low, half)? })
}

/// Category 1.
pub fn moves(word: Word) -> Result<Instruction, Refusal> {
    let (from, to) = (word.data_type(50)?, word.data_type(46)?);
    let round = [Round::Zero, Round::Nearest, Round::Up, Round::Down][word.field(55, 56) as usize];
    let has_float = from != to && (from.is_float() || to.is_float());
    require(!has_float || from != Type::U8 && to != Type::U8, || "bytes do not convert to or from floats")?;
    let destination = match word.bit(49) {
        true => Operand::at(Place::RelativeGeneral(word.field(32, 39) as i32), to.is_half()),
        false => word.register(32, to.is_half())?,
    };
    match destination.place {
        Place::Address(index) => {
            require(from == to && to == [Type::S16, Type::U16][index as usize], || "not a `mova` or a `mova1`")?
        }
        Place::Predicate(_) => return Err("a move cannot write a predicate".into()),
        _ => {}
    }
    let count = word.field(40, 41) + 1;
    let convert = |parallel| Op::Convert { from, to, round, saturate: word.bit(42), parallel };
    match (word.field(57, 58), word.field(53, 54)) {
        (0, 0) if word.bit(31) => {
            word.expect(11, 22, 0)?;
            require(destination.is_shared(), || "`movs` writes a shared register")?;
            require(from != Type::U8, || "`movs` cannot read a byte")?;
            let lane = if word.bit(30) { Operand::address(0) } else { Operand::immediate(word.field(23, 29)) };
            let sources = [(register(word, 0, from.is_half())?, word.bit(43)), (lane, false)];
            build(word, "movs", Unit::Vector, Op::Broadcast { from, to, round }, unroll(count, destination, &sources)?)
        }
        (0, form) => {
            let at = |place| Operand::at(place, from.is_half());
            let source = match form {
                0 if word.bit(11) => word.expect(12, 31, 0).map(|()| at(relative(word, 0)))?,
                0 => word.expect(12, 31, 0).and(register(word, 0, from.is_half()))?,
                1 => word.expect(11, 31, 0).map(|()| at(Place::Const(word.field(0, 10))))?,
                2 => at(Place::Immediate(word.field(0, if from.is_half() { 15 } else { 31 }))),
                _ => return Err("a move has no source of kind 3".into()),
            };
            require(!destination.is_relative() || !source.is_relative(), || "both operands are relative")?;
            let is_gather = destination.is_shared() && source.is_general();
            let extends_byte = from == Type::U8 && to.is_signed();
            let fails = is_gather && (has_float || extends_byte);
            require(!fails, || "this conversion does not work from a general to a shared register")?;
            let name = match destination.place {
                Place::Address(index) => ["mova", "mova1"][index as usize],
                _ if from == to => "mov",
                _ => "cov",
            };
            let unit = if destination.is_shared() && !is_gather { Unit::Scalar } else { Unit::Vector };
            let steps = unroll(count, destination, &[(source, word.bit(43) && !source.is_immediate())])?;
            Ok(Instruction { uniform: word.bit(43), ..build(word, name, unit, convert(false), steps)? })
        }
        (2, 0) => {
            require(!word.bit(43) && !word.bit(49), || "a multiple move takes neither (r) nor a relative operand")?;
            let read = |low| word.register(low, from.is_half());
            let write = |low| word.register(low, to.is_half());
            let (name, destinations, sources) = match word.field(40, 41) {
                0 => ("swz", vec![destination, write(16)?], vec![read(0)?, read(8)?]),
                1 => ("gat", destination.vector(4)?, vec![read(0)?, read(8)?, read(16)?, read(24)?]),
                2 => ("sct", vec![destination, write(8)?, write(16)?, write(24)?], read(0)?.vector(4)?),
                _ => return unknown(word, 2),
            };
            let alike =
                destinations.iter().all(|d| if destination.is_shared() { d.is_shared() } else { d.is_general() });
            require(alike, || "the destinations must be all general or all shared")?;
            let steps = destinations.into_iter().zip(sources);
            let steps = steps.map(|(to, from)| Step { destinations: vec![to], sources: vec![from] }).collect();
            build(word, name, if destination.is_shared() { Unit::Scalar } else { Unit::Vector }, convert(true), steps)
        }
        (3, 0) => {
            word.expect(0, 31, 0)?;
            require(destination.is_shared() && to == Type::U32, || "`movmsk` writes full shared registers")?;
            build(word, "movmsk", Unit::Vector, Op::ActiveMask, unroll(count, destination, &[])?)
        }
        (opcode, _) => unknown(word, opcode),
    }
}

/// A source of category 2 or 4.
fn source(word: Word, low: u32, class: Class) -> Result<Operand, Refusal> {
    let half = !word.bit(52);
    let at = |place| Operand::at(place, half);
    let operand = match word.field(low + 11, low + 13) {
        0 => register(word, low, half)?,
        1 => at(relative(word, low)),
        2 | 6 => at(Place::Const(word.field(low, low + 10))),
        4 if class != Float => {
            let value = word.signed(low, low + 10);
            require(value.abs() <= IMMEDIATE_LIMIT, || format!("the immediate {value} is too large"))?;
            at(Place::Immediate(value as u32 & if half { 0xffff } else { u32::MAX }))
        }
        5 if class == Float && word.bit(low + 10) == half => {
            let value =
                *FLOAT_TABLE.get(word.field(low, low + 9) as usize).ok_or("there is no such float immediate")?;
            at(Place::Immediate(if half { f16::from_f32(value).to_bits().into() } else { value.to_bits() }))
        }
        _ => return Err("the immediate is not of the operation's type".into()),
    };
    Ok(Operand { negate: word.bit(low + 14), absolute: word.bit(low + 15), ..operand })
}

/// The mnemonic, meaning and number of sources of an opcode of category 2.
fn binary_opcode(word: Word) -> Result<(&'static str, Function, Class, usize), Refusal> {
    let compare = Function::Compare(word.field(48, 50));
    let add = if word.bit(47) { Function::HalvingAdd } else { Function::Add };
    Ok(match word.field(53, 58) {
        0 => ("add.f", Function::Add, Float, 2),
        1 => ("min.f", Function::Min, Float, 2),
        2 => ("max.f", Function::Max, Float, 2),
        3 => ("mul.f", Function::Multiply, Float, 2),
        4 => ("sign.f", Function::Sign, Float, 1),
        5 => ("cmps.f", compare, Float, 2),
        6 => ("absneg.f", Function::Copy, Float, 1),
        9 => ("floor.f", Function::Floor, Float, 1),
        10 => ("ceil.f", Function::Ceil, Float, 1),
        11 => ("rndne.f", Function::RoundEven, Float, 1),
        13 => ("trunc.f", Function::Trunc, Float, 1),
        16 => ("add.u", add, Unsigned, 2),
        17 => ("add.s", add, Signed, 2),
        18 => ("sub.u", Function::Subtract, Unsigned, 2),
        19 => ("sub.s", Function::Subtract, Signed, 2),
        20 => ("cmps.u", compare, Unsigned, 2),
        21 => ("cmps.s", compare, Signed, 2),
        22 => ("min.u", Function::Min, Unsigned, 2),
        23 => ("min.s", Function::Min, Signed, 2),
        24 => ("max.u", Function::Max, Unsigned, 2),
        25 => ("max.s", Function::Max, Signed, 2),
        26 => ("absneg.s", Function::Copy, Signed, 1),
        28 => ("and.b", Function::And, Bits, 2),
        29 => ("or.b", Function::Or, Bits, 2),
        30 => ("not.b", Function::Not, Bits, 1),
        31 => ("xor.b", Function::Xor, Bits, 2),
        48 => ("mul.u24", Function::Multiply24, Unsigned, 2),
        49 => ("mul.s24", Function::Multiply24, Signed, 2),
        50 => ("mull.u", Function::MultiplyLow, Unsigned, 2),
        51 => ("bfrev.b", Function::Reverse, Bits, 1),
        52 => ("clz.s", Function::LeadingBits, Signed, 1),
        53 => ("clz.b", Function::LeadingBits, Bits, 1),
        54 => ("shl.b", Function::ShiftLeft, Bits, 2),
        55 => ("shr.b", Function::ShiftRight, Bits, 2),
        56 => ("ashr.b", Function::ShiftRightSigned, Bits, 2),
        61 => ("cbits.b", Function::CountBits, Bits, 1),
        opcode => return unknown(word, opcode),
    })
}

/// Whether the result may have the other size than the sources, as in `ir3_output_conv_type`.
fn converts(function: Function, class: Class) -> bool {
    use Function::*;
    match function {
        Min | Max | Copy => class != Float,
        MultiplyAdd => class == Float,
        Add | HalvingAdd | Subtract | Multiply | Compare(_) | And | Or | Xor | Not | Multiply24 | MultiplyLow => true,
        ShiftLeft | ShiftRight | ShiftRightSigned => true,
        ShiftRightMask | ShiftLeftMask | ShiftRightMerge | ShiftLeftMerge | AndMerge => true,
        _ => false,
    }
}

/// Builds an instruction of category 2 or 3. Without `(rpt)`, the first two `(r)` bits count idle cycles.
fn finish(
    word: Word,
    (name, function, class): (&'static str, Function, Class),
    (destination, scalar, saturate): (Operand, bool, bool),
    sources: &[Operand],
    advances: &[bool],
) -> Result<Instruction, Refusal> {
    use Function::*;
    let is_predicate = matches!(destination.place, Place::Predicate(_));
    require(!is_predicate || matches!(function, Compare(_) | And | Or | Xor | Not), || "it cannot write a predicate")?;
    require(!matches!(destination.place, Place::Address(_)), || "it cannot write an address register")?;
    let resizes = destination.half != sources[0].half && !is_predicate && destination.place != Place::Nowhere;
    require(!resizes || converts(function, class), || "it cannot change the size of its result")?;
    let saturates = match function {
        Compare(_) | Select => false,
        Add | Subtract | Dot(..) => true,
        _ => class == Float,
    };
    require(!saturate || saturates, || "it does not take (sat)")?;
    let count = word.field(40, 41) + 1;
    let nops = if count == 1 { u32::from(advances[0]) | u32::from(advances[1]) << 1 } else { 0 };
    let sources: Vec<_> = sources.iter().copied().zip(advances.iter().copied()).collect();
    let unit = if scalar { Unit::Scalar } else { Unit::Vector };
    let op = Op::Arithmetic { function, class, saturate };
    Ok(Instruction { nops, ..build(word, name, unit, op, unroll(count, destination, &sources)?)? })
}

/// Category 2.
pub fn binary(word: Word) -> Result<Instruction, Refusal> {
    let number = word.field(32, 39);
    let is_scalar_predicate = number / 4 == A0 / 4;
    let number = if is_scalar_predicate { P0 + number % 4 } else { number };
    let destination = Operand::register(number, word.bit(52) == word.bit(46))?;
    if word.field(53, 58) == 57 {
        return varying(word, destination);
    }
    let (name, function, class, count) = binary_opcode(word)?;
    require(!matches!(function, Function::Compare(6..)), || "there is no such condition")?;
    require(!word.bit(47) || function == Function::HalvingAdd, || "it does not take (ei)")?;
    require(function != Function::CountBits || !word.bit(52), || "it counts only 16 bits")?;
    let sources = [0, 16][..count].iter().map(|&low| source(word, low, class)).collect::<Result<Vec<_>, _>>()?;
    for source in &sources {
        let takes_both = class == Float || function == Function::Copy;
        let allowed = takes_both || !source.absolute && (class == Bits || !source.negate);
        require(allowed, || "it does not take that modifier")?;
    }
    let scalar = is_scalar_predicate || destination.is_shared();
    if let [a, b] = sources[..] {
        let is_uniform = |source: Operand| source.is_const() || source.is_shared();
        require(scalar || !is_uniform(a) || !is_uniform(b), || "only one source can be const or shared")?;
        require(!a.is_immediate() || !b.is_immediate(), || "only one source can be an immediate")?;
    }
    finish(word, (name, function, class), (destination, scalar, word.bit(42)), &sources, &[word.bit(43), word.bit(51)])
}

/// `bary.f` and `flat.b`.
fn varying(word: Word, destination: Operand) -> Result<Instruction, Refusal> {
    let (flat, count, is_dummy) = (word.bit(50), word.field(40, 41) + 1, destination.place == Place::Nowhere);
    require(destination.is_general() || is_dummy, || "a varying goes to a general register")?;
    require(!word.bit(42) && word.bit(52), || "a varying takes neither (sat) nor half sources")?;
    let Operand { place: Place::Immediate(location), negate: false, absolute: false, .. } = source(word, 0, Unsigned)?
    else {
        return Err("the location must be an immediate".into());
    };
    let ij = if flat || is_dummy { vec![] } else { source(word, 16, Float)?.vector(2)? };
    let is_plain = |operand: &Operand| operand.is_general() && !operand.negate && !operand.absolute;
    require(ij.iter().all(is_plain), || "barycentrics must be plain general registers")?;
    let step = |index| {
        let advance = |bit| if word.bit(bit) { index } else { 0 };
        let mut sources = vec![Operand::immediate(location.wrapping_add(advance(43)))];
        for coordinate in &ij {
            sources.push(coordinate.plus(advance(51))?);
        }
        Ok(Step { destinations: vec![destination.plus(index)?], sources })
    };
    let steps = (0..count).map(step).collect::<Result<_, Refusal>>()?;
    let mut instruction = build(word, if flat { "flat.b" } else { "bary.f" }, Unit::Vector, Op::Varying, steps)?;
    instruction.nops = if count == 1 { u32::from(word.bit(43)) | u32::from(word.bit(51)) << 1 } else { 0 };
    instruction.releases |= if word.bit(47) { release::VARYINGS } else { 0 };
    Ok(instruction)
}

/// Category 3.
pub fn ternary(word: Word) -> Result<Instruction, Refusal> {
    use Function::*;
    let is_alternate = word.bit(13);
    let narrow = !word.bit(42);
    let (name, function, class, half) = match (is_alternate, word.field(55, 58)) {
        (false, 0) => ("mad.u16", MultiplyAdd, Unsigned, true),
        (false, 2) => ("mad.s16", MultiplyAdd, Signed, true),
        (false, 3) => ("madsh.m16", MultiplyShiftAdd, Unsigned, false),
        (false, 4) => ("mad.u24", MultiplyAdd24, Unsigned, false),
        (false, 5) => ("mad.s24", MultiplyAdd24, Signed, false),
        (false, 6) => ("mad.f16", MultiplyAdd, Float, true),
        (false, 7) => ("mad.f32", MultiplyAdd, Float, false),
        (false, 8) => ("sel.b16", Select, Bits, true),
        (false, 9) => ("sel.b32", Select, Bits, false),
        (false, 14) => ("sad.s16", Add3, Signed, true),
        (false, 15) => ("sad.s32", Add3, Signed, false),
        (true, 8) => ("shrm", ShiftRightMask, Bits, narrow),
        (true, 9) => ("shlm", ShiftLeftMask, Bits, narrow),
        (true, 10) => ("shrg", ShiftRightMerge, Bits, narrow),
        (true, 11) => ("shlg", ShiftLeftMerge, Bits, narrow),
        (true, 12) => ("andg", AndMerge, Bits, narrow),
        (true, 13) if word.bit(46) => {
            let class = if word.bit(14) || word.bit(30) { Signed } else { Unsigned };
            ("dp4acc", Dot(word.bit(14), word.bit(30)), class, false)
        }
        (_, opcode) => return unknown(word, opcode | u32::from(is_alternate) << 4),
    };
    let is_dot = matches!(function, Dot(..));
    let outer = |low: u32| match word.field(low + 11, low + 12) {
        0 => register(word, low, half),
        1 => Ok(Operand::at(relative(word, low), half)),
        2 | 3 if is_alternate && !is_dot => Ok(Operand::at(Place::Immediate(word.field(low, low + 11)), half)),
        2 if !is_dot => Ok(Operand::at(Place::Const(word.field(low, low + 10)), half)),
        _ => Err("it does not take that kind of source".into()),
    };
    let sources = [
        Operand { negate: word.bit(14) && !is_dot, ..outer(0)? },
        Operand { negate: word.bit(30) && !is_dot, ..word.register(47, half)? },
        Operand { negate: word.bit(31), ..outer(16)? },
    ];
    for (index, source) in sources.iter().enumerate() {
        let negates = class == Float || function == Select || function == Add3 && index == 1;
        require(!source.negate || negates, || "it does not take (neg) there")?;
    }
    let destination = word.register(32, half != (word.bit(46) && !is_dot))?;
    let scalar = destination.is_shared();
    require(scalar || !sources[1].is_shared(), || "the second source cannot be shared")?;
    require(!scalar || class == Bits, || "the scalar ALU does not have it")?;
    require(!is_dot || word.field(40, 41) == 0, || "it does not take (rpt)")?;
    let saturate = word.bit(42) && (!is_alternate || is_dot);
    let advances = [word.bit(43), word.bit(15), word.bit(29)];
    finish(word, (name, function, class), (destination, scalar, saturate), &sources, &advances)
}

/// Category 4.
pub fn special(word: Word) -> Result<Instruction, Refusal> {
    let half = !word.bit(52);
    let (name, function) = match (word.field(53, 58), half) {
        (0, _) => ("rcp", Function::Reciprocal),
        (1, false) => ("rsq", Function::InverseRoot),
        (2, false) => ("log2", Function::Log2),
        (3, false) => ("exp2", Function::Exp2),
        (4, _) => ("sin", Function::Sin),
        (5, _) => ("cos", Function::Cos),
        (6, _) => ("sqrt", Function::Root),
        (9, true) => ("hrsq", Function::InverseRoot),
        (10, true) => ("hlog2", Function::Log2),
        (11, true) => ("hexp2", Function::Exp2),
        (opcode, _) => return unknown(word, opcode),
    };
    let (source, destination, count) = (source(word, 0, Float)?, word.register(32, half)?, word.field(40, 41) + 1);
    require(!word.bit(42) && !word.bit(46), || "it neither saturates nor changes the size of its result")?;
    require(function != Function::Reciprocal || count == 1, || "it does not take (rpt)")?;
    let alike = source.is_general() && destination.is_general() || source.is_shared() && destination.is_shared();
    require(alike, || "its operands must be both general or both shared")?;
    let op = Op::Arithmetic { function, class: Float, saturate: false };
    build(word, name, Unit::Special, op, unroll(count, destination, &[(source, word.bit(43))])?)
}
