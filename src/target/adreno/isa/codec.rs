//! Instructions to 64-bit words and back.
//!
//! Both directions walk one [`Layout`], so they cannot disagree about where an operand lies. The decoder keeps every
//! bit that is neither opcode, operand nor flag in [`Instr::fields`].

use smallvec::{SmallVec, smallvec};

use super::{Domain, Field, File, Flags, Form, Instr, Opcode, Operand, Type, field, reg};
use crate::{Error, Result};

/// The floats that category 2 can name: as 32 bits, as 16 bits and as text.
pub const FLOAT_TABLE: [(u32, u16, &str); 12] = [
    (0, 0, "0.0"),
    (0x3f00_0000, 0x3800, "0.5"),
    (0x3f80_0000, 0x3c00, "1.0"),
    (0x4000_0000, 0x4000, "2.0"),
    (0x402d_f854, 0x4170, "e"),
    (0x4049_0fdb, 0x4248, "pi"),
    (0x3ea2_f983, 0x3518, "1/pi"),
    (0x3f31_7218, 0x398c, "1/log2(e)"),
    (0x3fb8_aa3b, 0x3dc5, "log2(e)"),
    (0x3e9a_209b, 0x34d1, "1/log2(10)"),
    (0x4054_9a78, 0x42a5, "log2(10)"),
    (0x4080_0000, 0x4400, "4.0"),
];

/// The place of a float in [`FLOAT_TABLE`].
pub fn float_index(bits: u32, half: bool) -> Option<usize> {
    FLOAT_TABLE.iter().position(|&(full, narrow, _)| bits == if half { narrow.into() } else { full })
}

const DST: Field = Field::new(32, 8);
const TARGET: Field = Field::new(0, 32);
const WRITE_MASK: Field = Field::new(40, 4);
/// Set where the result is not as wide as the sources.
const CONVERT: u32 = 46;

/// Where one source lies and which kinds of operand it can be.
#[derive(Clone, Copy)]
enum Slot {
    /// A register number at this bit.
    Reg(u32),
    /// A register number, or eight immediate bits if the second bit is set.
    RegOrImm(u32, u32),
    /// A descriptor index, immediate unless [`field::INDEXING`] says otherwise.
    Index,
    /// A predicate: its inversion bit, then its component.
    Predicate(u32),
    /// The 16 bits of a category 2 or 4 source.
    Any(u32),
    /// The 13 bits of a first or third category 3 source, and its `(neg)` bit.
    Outer(u32, Option<u32>),
    /// The second category 3 source, and its `(neg)` bit.
    Middle(Option<u32>),
    /// The source of a move or an alias, with the two bits that give its kind.
    Wide(u32),
    /// The lane of `movs`.
    Lane,
}

/// The places of an instruction's parts.
struct Layout {
    dst: bool,
    srcs: SmallVec<[Slot; 3]>,
    /// The `(r)` bit of each source. Without a repeat, the first two count idle cycles in categories 2 and 3.
    steps: &'static [u32],
    /// The bit that says that sources are full registers.
    full: Option<u32>,
    repeat: Field,
    flags: SmallVec<[(Flags, u32); 8]>,
}

fn layout(op: Opcode, fields: u64) -> Layout {
    use Slot::*;
    let (form, category) = (op.form(), op.category());
    let srcs: SmallVec<[Slot; 3]> = match form {
        Form::Flow | Form::Mask | Form::PushToConst | Form::LaneId | Form::Barrier => smallvec![],
        Form::Kill => smallvec![Predicate(52)],
        Form::Branch(count) => [Predicate(52), Predicate(45)][..count.into()].into(),
        Form::Move(..) => smallvec![Wide(53)],
        Form::Broadcast(_) => smallvec![Reg(0), Lane],
        Form::Swap(_) => smallvec![Reg(0), Reg(8), Reg(16)],
        Form::Alu(count) => [Any(0), Any(16)][..count.into()].into(),
        Form::Varying => smallvec![Any(0), Any(16)],
        Form::Three { .. } | Form::Shift => smallvec![Outer(0, Some(14)), Middle(Some(30)), Outer(16, Some(31))],
        Form::Dot => smallvec![Outer(0, None), Middle(None), Outer(16, Some(31))],
        Form::Special => smallvec![Any(0)],
        Form::Texture(count, ..) => {
            let clamp = field::TEX_CLAMP.get(fields) != 0 && op.name() != "isam";
            let count = if clamp || field::TEX_OFFSETS.get(fields) != 0 { 2 } else { count.into() };
            let indirect = field::TEX_HAS_MODE.get(fields) != 0 && field::TEX_MODE.get(fields) < field::MODE_IMMEDIATE;
            [Reg(1), Reg(9)][..count].iter().copied().chain(indirect.then_some(Reg(21))).collect()
        }
        Form::Exchange(count) => [Reg(1), Reg(9)][..count.into()].into(),
        Form::Load(_) | Form::GlobalToConst => smallvec![Reg(14)],
        Form::Store(_) => smallvec![Reg(41), Reg(1)],
        Form::LoadIndexed => smallvec![Reg(14), Reg(1)],
        Form::StoreIndexed => smallvec![Reg(41), Reg(32), Reg(1)],
        Form::StoreConst => smallvec![Reg(1)],
        Form::LoadUniform | Form::UniformToConst => smallvec![RegOrImm(24, 23), Index],
        Form::Atomic(_) => smallvec![Reg(14), Reg(24)],
        Form::LoadImage => smallvec![Reg(24), Index],
        Form::StoreImage | Form::ImageAtomic => smallvec![Reg(32), Reg(24), Index],
        Form::ImageInfo => smallvec![Index],
        Form::Shuffle => smallvec![Reg(1), RegOrImm(24, 23)],
        Form::Alias => smallvec![Wide(51)],
    };
    let dst = match form {
        Form::Store(_) | Form::StoreIndexed | Form::StoreImage | Form::ImageAtomic | Form::Barrier => false,
        Form::GlobalToConst | Form::StoreConst | Form::PushToConst | Form::UniformToConst => false,
        _ => category != 0,
    };
    let (steps, full): (&[u32], _) = match form {
        Form::Move(..) => (&[43], None),
        Form::Alu(_) | Form::Varying => (&[43, 51], Some(52)),
        Form::Three { .. } | Form::Dot => (&[43, 15, 29], None),
        Form::Shift => (&[43, 15, 29], Some(42)),
        Form::Special => (&[43], Some(52)),
        Form::Texture(..) | Form::Exchange(_) => (&[], Some(0)),
        _ => (&[], None),
    };
    let mut flags: SmallVec<_> = smallvec![(Flags::SY, 60), (Flags::JP, 59)];
    flags.extend((category < 5 || category == 7).then_some((Flags::SS, 44)));
    flags.extend((1..=4).contains(&category).then_some((Flags::UL, 45)));
    flags.extend(((1..=4).contains(&category) && form != Form::Shift).then_some((Flags::SAT, 42)));
    flags.extend((category == 2).then_some((Flags::EI, 47)));
    if form == Form::Flow {
        flags.extend([(Flags::EQ, 48), (Flags::EOLM, 32), (Flags::EOGM, 33)]);
    }
    Layout { dst, srcs, steps, full, repeat: Field::new(40, [3, 2, 2, 2, 2, 0, 0, 0][category as usize]), flags }
}

fn bit(set: bool, at: u32) -> u64 {
    u64::from(set) << at
}

/// The low 13 bits of a source that names a register or a const.
fn named_source(src: Operand) -> Option<u32> {
    let relative = (-512..512).contains(&(src.value as i32)).then_some(src.value & 0x3ff);
    match src.file {
        File::Reg => Some(src.value | u32::from(src.last) << 10),
        File::Const => (src.value < 2048).then_some(1 << 12 | src.value),
        File::RelativeReg => Some(2 << 10 | relative?),
        File::RelativeConst => Some(3 << 10 | relative?),
        File::Imm | File::Target => None,
    }
}

fn read_named_source(bits: u32) -> Operand {
    let offset = Field::new(0, 10).get_signed(bits.into()) as u32;
    match bits >> 10 & 7 {
        0 | 1 => Operand { last: bits >> 10 & 1 != 0, ..Operand::full(bits & 0xff) },
        2 => Operand::new(File::RelativeReg, offset, false),
        3 => Operand::new(File::RelativeConst, offset, false),
        _ => Operand::new(File::Const, bits & 0x7ff, false),
    }
}

impl Slot {
    /// The bits for `src`, or nothing if this slot cannot hold it.
    fn put(self, src: Operand, op: Opcode) -> Option<u64> {
        let at = |bits: u32, at: u32| u64::from(bits) << at;
        let small = (matches!(src.file, File::Reg | File::Imm) && src.value < 256).then_some(src.value);
        let register = small.filter(|_| src.file == File::Reg);
        let neg = |place: Option<u32>| match place {
            _ if src.abs => None,
            Some(place) => Some(bit(src.neg, place)),
            None => (!src.neg).then_some(0),
        };
        let immediate = src.file == File::Imm;
        Some(match self {
            Self::Reg(place) => at(register?, place) | neg(None)?,
            Self::RegOrImm(place, flag) => at(small?, place) | bit(immediate, flag),
            Self::Index => at(small?, 41),
            Self::Predicate(place) => bit(src.neg, place) | at(register?.checked_sub(reg::P0)?, place + 1),
            Self::Any(place) => {
                let bits = match op.row().domain {
                    _ if !immediate => named_source(src)?,
                    Domain::Float => 5 << 11 | u32::from(src.half) << 10 | float_index(src.value, src.half)? as u32,
                    _ => (-1024..1024).contains(&(src.value as i32)).then_some(4 << 11 | src.value & 0x7ff)?,
                };
                at(bits | u32::from(src.neg) << 14 | u32::from(src.abs) << 15, place)
            }
            Self::Outer(place, flag) => {
                let bits = match (op.form() == Form::Shift, src.file) {
                    (true, File::Imm) => (src.value < 4096).then_some(1 << 12 | src.value)?,
                    (true, File::Const) => return None,
                    _ => named_source(src)?,
                };
                at(bits, place) | neg(flag)?
            }
            Self::Middle(flag) => at(register?, 47) | neg(flag)?,
            Self::Wide(kind) => match src.file {
                File::Imm => at(2, kind) | at(src.value, 0) | neg(None)?,
                File::Const => at(1, kind) | at(named_source(src)? & 0x7ff, 0) | neg(None)?,
                _ => at(named_source(src)?, 0) | neg(None)?,
            },
            Self::Lane if immediate => at(small.filter(|&lane| lane < 128)?, 23),
            Self::Lane => src.is(reg::A0).then_some(1 << 30)?,
        })
    }

    fn get(self, word: u64, op: Opcode) -> Operand {
        let bits = |at: u32, width: u32| Field::new(at, width).get(word);
        let set = |at: Option<u32>| at.is_some_and(|at| bits(at, 1) != 0);
        let either = |immediate, value| if immediate { Operand::imm(value) } else { Operand::full(value) };
        match self {
            Self::Reg(at) => Operand::full(bits(at, 8)),
            Self::RegOrImm(at, flag) => either(set(Some(flag)), bits(at, 8)),
            Self::Index => either(field::INDEXING.get(word) == 0, bits(41, 8)),
            Self::Predicate(at) => Operand { neg: set(Some(at)), ..Operand::full(reg::P0 + bits(at + 1, 2)) },
            Self::Any(at) => {
                let (full, half, _) = FLOAT_TABLE[(bits(at, 10) as usize).min(FLOAT_TABLE.len() - 1)];
                let src = match bits(at + 11, 3) {
                    4 => Operand::imm(Field::new(at, 11).get_signed(word) as u32),
                    5 => Operand::imm(if bits(at + 10, 1) != 0 { half.into() } else { full }),
                    _ => read_named_source(bits(at, 13)),
                };
                Operand { neg: set(Some(at + 14)), abs: set(Some(at + 15)), ..src }
            }
            Self::Outer(at, flag) => {
                let immediate = op.form() == Form::Shift && bits(at + 12, 1) != 0;
                let src = if immediate { Operand::imm(bits(at, 12)) } else { read_named_source(bits(at, 13)) };
                Operand { neg: set(flag), ..src }
            }
            Self::Middle(flag) => Operand { neg: set(flag), ..Operand::full(bits(47, 8)) },
            Self::Wide(kind) => match bits(kind, 2) {
                2 => Operand::imm(bits(0, 32)),
                1 => Operand::new(File::Const, bits(0, 11), false),
                _ => read_named_source(bits(0, 12)),
            },
            Self::Lane if bits(30, 1) != 0 => Operand::half(reg::A0),
            Self::Lane => Operand::imm(bits(23, 7)),
        }
    }
}

impl Instr {
    /// The sources that the encoding names.
    pub fn named_srcs(&self) -> &[Operand] {
        &self.srcs[..layout(self.op, self.fields).srcs.len().min(self.srcs.len())]
    }

    /// The instruction's word, or an error that says which part has no encoding.
    pub fn encode(&self) -> Result<u64> {
        let (layout, form, category) = (layout(self.op, self.fields), self.op.form(), self.op.category());
        let fail = |part: &str| Error::new(format!("`{}` cannot encode {part}: {self:?}", self.op.name()));
        let mut word = self.op.row().bits | self.fields | layout.repeat.put(self.repeat.into());
        if u32::from(self.repeat) >> layout.repeat.width() != 0 {
            return Err(fail("its repeat"));
        }
        for (index, slot) in layout.srcs.iter().enumerate() {
            let src = *self.srcs.get(index).ok_or_else(|| fail("without all its sources"))?;
            word |= slot.put(src, self.op).ok_or_else(|| fail(&format!("source {}", index + 1)))?;
            word |= layout.steps.get(index).map_or(0, |&at| bit(src.step, at));
        }
        if self.nops > 0 {
            if self.nops > 3 || self.repeat > 0 || layout.steps.len() < 2 {
                return Err(fail("its idle cycles"));
            }
            word |= bit(self.nops & 1 != 0, layout.steps[0]) | bit(self.nops & 2 != 0, layout.steps[1]);
        }
        if self.flags.has(Flags::SS) && !layout.flags.iter().any(|&(flag, _)| flag == Flags::SS) {
            return Err(fail("(ss)"));
        }
        word = layout.flags.iter().fold(word, |word, &(flag, at)| word | bit(self.flags.has(flag), at));

        // The shifts take an immediate first, so their second source gives the width.
        let vectors = if let Form::Texture(0, ..) = form { 0 } else { layout.srcs.len() };
        let half = self.srcs[..vectors].get(usize::from(form == Form::Shift)).map(|src| src.half);
        word |= layout.full.map_or(0, |at| bit(half == Some(false), at));
        if layout.dst {
            let dst = self.dst.ok_or_else(|| fail("without a destination"))?;
            let uniform = self.flags.has(Flags::UNIFORM);
            word |= DST.put(if uniform && dst.is_predicate() { dst.value - reg::P0 + reg::A0 } else { dst.value });
            word |= match form {
                Form::Move(..) => bit(dst.file == File::RelativeReg, 49) | bit(uniform, 43),
                Form::Texture(..) | Form::Exchange(_) => WRITE_MASK.put(dst.mask.into()),
                Form::Alias => bit(half == Some(false), 50),
                _ if (2..=4).contains(&category) => bit(!dst.is_predicate() && Some(dst.half) != half, CONVERT),
                _ => 0,
            };
        }
        Ok(word | if self.is_branch() { TARGET.put(self.target as u32) } else { 0 })
    }

    /// Gives each operand the width and the length that the opcode and the fields imply.
    fn size_operands(&mut self, word: u64, full: bool) {
        let (form, narrow) = (self.op.form(), self.data_type().is_half());
        let (size, components) = (self.get(field::SIZE), self.get(field::COMPONENTS) + 1);
        let coordinates = self.get(field::DIMENSIONS) + 1;
        let pointer = |space: char| (false, if space == 'g' { 2 } else { 1 });
        let atomic = if self.data_type() == Type::U8 { 2 } else { 1 };
        let operands = atomic * (1 + u32::from(self.op.name().ends_with("cmpxchg")));
        let converted = |half: bool| (half != (word >> CONVERT & 1 != 0), 1);
        let (dst, srcs): (_, SmallVec<[(bool, u32); 3]>) = match form {
            Form::Move(from, to) => ((to.is_half(), 1), smallvec![(from.is_half(), 1)]),
            Form::Broadcast(ty) => ((ty.is_half(), 1), smallvec![(ty.is_half(), 1)]),
            Form::Swap(ty) => ((ty.is_half(), 1), smallvec![(ty.is_half(), 1); 3]),
            Form::Alu(_) | Form::Shift | Form::Special => (converted(!full), smallvec![(!full, 1); 3]),
            Form::Varying => (converted(!full), smallvec![(!full, 1), (!full, 2)]),
            Form::Three { half } => (converted(half), smallvec![(half, 1); 3]),
            Form::Texture(0, ..) => ((narrow, 1), smallvec![]),
            Form::Texture(..) | Form::Exchange(_) => {
                let vectors = self.srcs.len() - usize::from(self.descriptor_mode().is_some_and(|mode| mode < 6));
                ((narrow, 1), smallvec![(!full, 1); vectors])
            }
            Form::Load(space) => ((narrow, size), smallvec![pointer(space)]),
            Form::Store(space) => ((false, 1), smallvec![pointer(space), (narrow, size)]),
            Form::LoadIndexed | Form::GlobalToConst => ((narrow, size), smallvec![pointer('g')]),
            Form::StoreIndexed => ((false, 1), smallvec![pointer('g'), (false, 1), (narrow, size)]),
            Form::StoreConst => ((false, 1), smallvec![(narrow, size)]),
            Form::LoadUniform => ((false, components), smallvec![]),
            Form::Atomic(space) => ((false, atomic), smallvec![pointer(space), (false, operands)]),
            Form::LoadImage => ((narrow, components), smallvec![(false, coordinates)]),
            Form::StoreImage => ((false, 1), smallvec![(narrow, components), (false, coordinates)]),
            Form::ImageAtomic => ((false, 1), smallvec![(false, atomic + operands), (false, coordinates)]),
            Form::ImageInfo => ((false, 3), smallvec![]),
            Form::Shuffle => ((narrow, 1), smallvec![(narrow, 1)]),
            Form::Alias => ((word >> 50 & 1 == 0, 1), smallvec![(word >> 50 & 1 == 0, 1)]),
            _ => ((false, 1), smallvec![]),
        };
        for (operand, (half, count)) in self.dst.iter_mut().zip([dst]).chain(self.srcs.iter_mut().zip(srcs)) {
            *operand = Operand { half, ..operand.vector(count) };
        }
        match (form, &mut self.dst) {
            (Form::Texture(..) | Form::Exchange(_), Some(dst)) => dst.mask = WRITE_MASK.get(word) as u16,
            (Form::ImageAtomic, dst) => *dst = Some(self.srcs[0]),
            _ => {}
        }
    }
}

/// The instruction that a word holds.
pub fn decode(word: u64) -> Result<Instr> {
    let unknown = || Error::new(format!("unknown instruction {word:#018x}"));
    let op = Opcode::all().find(|op| word & op.row().mask == op.row().bits).ok_or_else(unknown)?;
    let (layout, form) = (layout(op, word), op.form());
    let set = |at: u32| word >> at & 1 != 0;
    let mut instr = Instr::new(op, layout.dst.then(|| Operand::full(DST.get(word))), &[]);
    instr.srcs = layout.srcs.iter().map(|slot| slot.get(word, op)).collect();
    instr.flags = layout.flags.iter().fold(Flags::NONE, |flags, &(flag, at)| flags | flag.when(set(at)));
    instr.repeat = layout.repeat.get(word) as u8;
    instr.target = if instr.is_branch() { TARGET.get_signed(word) } else { 0 };
    if instr.repeat == 0 && layout.steps.len() > 1 {
        instr.nops = u8::from(set(layout.steps[0])) | u8::from(set(layout.steps[1])) << 1;
    } else {
        instr.srcs.iter_mut().zip(layout.steps).for_each(|(src, &at)| src.step = set(at));
    }
    instr.fields = word;
    instr.size_operands(word, layout.full.is_some_and(set));
    match (form, &mut instr.dst) {
        (Form::Alu(_), Some(dst)) if (reg::A0..reg::P0).contains(&dst.value) => {
            dst.value += reg::P0 - reg::A0;
            instr.flags |= Flags::UNIFORM;
        }
        (Form::Move(..), Some(dst)) if set(49) => dst.file = File::RelativeReg,
        (Form::Move(..), Some(dst)) if dst.value == reg::A1 => {
            instr.flags |= Flags::UNIFORM.when(std::mem::take(&mut instr.srcs[0].step));
        }
        (Form::Alias, Some(dst)) if op.name() == "alias.rt" => *dst = Operand::new(File::Target, dst.value, false),
        _ => {}
    }
    // The fields are what the rest does not account for, but for those that decide the layout.
    let deciding = [field::TEX_CLAMP, field::TEX_OFFSETS, field::TEX_HAS_MODE, field::TEX_MODE];
    let deciding = deciding.iter().fold(0, |mask, field| mask | field.put(u32::MAX));
    let kept = if let Form::Texture(..) = form { word & deciding } else { 0 };
    instr.fields = kept;
    instr.fields = kept | word ^ instr.encode().map_err(|_| unknown())?;
    if instr.fields & !word == 0 { Ok(instr) } else { Err(unknown()) }
}

/// The instructions of a binary, up to its `end`. Padding and constant data follow that.
pub fn decode_program(binary: &[u8]) -> Result<Vec<Instr>> {
    let mut code = Vec::new();
    for bytes in binary.as_chunks::<8>().0 {
        code.push(decode(u64::from_le_bytes(*bytes))?);
        if code.last().is_some_and(|instr| instr.is("end")) {
            return Ok(code);
        }
    }
    Err(Error::new("the binary has no `end` instruction"))
}

/// The bytes of a sequence of instructions.
pub fn to_bytes(code: &[Instr]) -> Result<Vec<u8>> {
    let words = code.iter().map(Instr::encode).collect::<Result<Vec<_>>>()?;
    Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}
