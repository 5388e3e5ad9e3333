//! Splits code into instructions, and reads the operand encodings that all formats share.

use super::{Body, Control, EXEC, Encoding, FLAT_SCRATCH, Field, Instruction, M0, NULL, RegisterField, Row};
use super::{Source, Type, VCC};
use crate::launch::amd::Generation;
use crate::{Error, Result};

/// The inline float constants, from operand 240 on. The last is 1/(2π).
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

/// The operand that stands for the word after the instruction.
pub(super) const LITERAL: u32 = 255;

/// The instructions of a binary, in order.
#[derive(Clone, Debug)]
pub struct Program {
    /// The instructions. Every branch among them goes to the start of one.
    pub instructions: Vec<Instruction>,
}

impl Program {
    /// The position of the instruction that starts at a byte.
    pub fn position(&self, offset: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset).ok()
    }

    /// Checks that branches land on instructions, and that each clause holds loads of one kind.
    fn check(&self) -> Result<()> {
        let mut in_clause = vec![false; self.instructions.len()];
        for (position, instruction) in self.instructions.iter().enumerate() {
            let Body::Control(Control::Clause(length)) = instruction.body else { continue };
            let members = position + 1..position + 1 + usize::from(length);
            let clause = self.instructions.get(members.clone());
            let clause = clause.ok_or_else(|| instruction.error("the clause runs past the end of the code"))?;
            let kind = clause_kind(&clause[0].body);
            if let Some(odd) = clause.iter().find(|member| kind.is_none() || clause_kind(&member.body) != kind) {
                return Err(instruction.error(format!("the clause cannot hold the {} that follows", odd.name)));
            }
            in_clause[members].fill(true);
        }
        for instruction in &self.instructions {
            let Body::Control(Control::Branch { target, .. }) = instruction.body else { continue };
            match self.position(target) {
                None => return Err(instruction.error("the branch goes to no instruction")),
                Some(position) if in_clause[position] => return Err(instruction.error("the branch enters a clause")),
                Some(_) => {}
            }
        }
        Ok(())
    }
}

/// The kind of clause in which an instruction may stand. Stores stand in none before GFX11.
pub fn clause_kind(body: &Body) -> Option<Encoding> {
    match body {
        Body::ScalarLoad(_) => Some(Encoding::Smem),
        Body::Buffer(buffer) if buffer.transfer.destination.is_some() => Some(Encoding::Mubuf),
        Body::Image(image) if image.returns => Some(Encoding::Mubuf),
        Body::Flat(flat) if flat.transfer.destination.is_some() => {
            Some(if flat.segment == super::Segment::Flat { Encoding::Flat } else { Encoding::Mubuf })
        }
        _ => None,
    }
}

impl Instruction {
    /// An error that names this instruction.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{} at byte {:#x}: {message}", self.name, self.offset))
    }
}

/// Decodes all of `code`.
pub fn decode(code: &[u8], generation: Generation, wave_size: u32) -> Result<Program> {
    let mut instructions = Vec::new();
    let mut offset = 0;
    while (offset as usize) < code.len() {
        let instruction = decode_one(code, offset, generation, wave_size)?;
        offset += instruction.size;
        instructions.push(instruction);
    }
    let program = Program { instructions };
    program.check()?;
    Ok(program)
}

/// Decodes the instruction that starts at a byte of `code`.
pub fn decode_one(code: &[u8], offset: u32, generation: Generation, wave_size: u32) -> Result<Instruction> {
    let mut decoder = Decoder {
        bytes: code.get(offset as usize..).unwrap_or_default(),
        offset,
        gfx9: generation == Generation::Gfx9,
        mask_dwords: (wave_size / 32) as u8,
        words: 1,
        has_literal: false,
        name: "instruction".into(),
        features: Vec::new(),
        opcode: Field { at: 0, bits: 0 },
        registers: Vec::new(),
        negations: Vec::new(),
    };
    let decoded = decoder.instruction();
    let size = 4 * (decoder.words + u32::from(decoder.has_literal));
    let Decoder { bytes, name, mut features, opcode, registers, negations, .. } = decoder;
    let decoded = if size as usize > bytes.len() { Err("the code ends inside it".into()) } else { decoded };
    let (encoding, body) = decoded.map_err(|why| Error::new(format!("{name} at byte {offset:#x}: {why}")))?;
    features.sort_unstable();
    features.dedup();
    Ok(Instruction { offset, size, name, encoding, features, opcode, registers, negations, body })
}

/// A decoded part of an instruction, or why the instruction is ill-formed.
pub(super) type Decoded<T> = Result<T, String>;

/// Fails with `why` unless `condition` holds.
pub(super) fn require(condition: bool, why: &str) -> Decoded<()> {
    if condition { Ok(()) } else { Err(why.into()) }
}

/// The state of decoding one instruction.
pub(super) struct Decoder<'a> {
    bytes: &'a [u8],
    pub offset: u32,
    pub gfx9: bool,
    /// Registers in a lane mask.
    pub mask_dwords: u8,
    /// Words before any literal.
    pub words: u32,
    pub has_literal: bool,
    pub name: String,
    features: Vec<&'static str>,
    opcode: Field,
    registers: Vec<RegisterField>,
    negations: Vec<u8>,
}

impl Decoder<'_> {
    fn instruction(&mut self) -> Decoded<(Encoding, Body)> {
        use Encoding::*;
        let encoding = match (self.get(26, 6), self.gfx9) {
            (0x00..=0x1f, _) => match self.get(25, 6) {
                0x3e => Vopc,
                0x3f => Vop1,
                _ => Vop2,
            },
            (0x20..=0x2b, _) => Sop2,
            (0x2c..=0x2f, _) => match self.get(23, 5) {
                0x1d => Sop1,
                0x1e => Sopc,
                0x1f => Sopp,
                _ => Sopk,
            },
            (0x34, true) if self.get(23, 3) == 7 => Vop3p,
            (0x33, false) if self.get(23, 3) == 0 => Vop3p,
            (0x30, true) | (0x3d, false) => Smem,
            (0x31, true) | (0x3e, false) => Exp,
            (0x34, true) | (0x35, false) => Vop3,
            (0x35, true) | (0x32, false) => Vintrp,
            (0x36, _) => Ds,
            (0x37, _) => Flat,
            (0x38, _) => Mubuf,
            (0x3a, _) => Mtbuf,
            (0x3c, _) => Mimg,
            _ => return Err(format!("{:#010x} is in no encoding", self.get(0, 32))),
        };
        if matches!(encoding, Smem | Vop3 | Vop3p | Ds | Mubuf | Mtbuf | Mimg | Flat | Exp) {
            self.words = 2;
        }
        let body = match encoding {
            Sop1 | Sop2 | Sopc => self.scalar_alu(encoding),
            Sopk => self.sopk(),
            Sopp => self.sopp(),
            Smem => self.smem(),
            Vop1 | Vop2 | Vopc => self.short_vector(encoding),
            Vop3 => self.vop3(),
            Vop3p => self.vop3p(),
            Vintrp => self.vintrp(),
            Ds => self.ds(),
            Mubuf | Mtbuf => self.buffer(encoding),
            Mimg => self.image(),
            Flat => self.flat(),
            Exp => self.export(),
        };
        Ok((encoding, body?))
    }

    /// A field, which lies within one word. Past the end of the code it is zero.
    pub fn get(&self, at: u8, bits: u8) -> u32 {
        let word = self.bytes.get(usize::from(at / 32) * 4..).and_then(<[u8]>::first_chunk);
        word.map_or(0, |word| u32::from_le_bytes(*word)) >> (at % 32) & u32::MAX >> (32 - bits)
    }

    pub fn signed(&self, at: u8, bits: u8) -> i32 {
        (self.get(at, bits) << (32 - bits)) as i32 >> (32 - bits)
    }

    pub fn flag(&self, at: u8) -> bool {
        self.get(at, 1) != 0
    }

    /// Records the use of an optional feature, and hands back `used`.
    pub fn note(&mut self, used: bool, feature: &'static str) -> bool {
        if used {
            self.features.push(feature);
        }
        used
    }

    /// A bit that turns on an optional feature.
    pub fn feature(&mut self, at: u8, feature: &'static str) -> bool {
        self.note(self.flag(at), feature)
    }

    /// A bit that negates an operand.
    pub fn negation(&mut self, at: u8) -> bool {
        if self.flag(at) {
            self.negations.push(at);
        }
        self.feature(at, "neg")
    }

    pub fn opcode(&mut self, at: u8, bits: u8) -> u32 {
        self.opcode = Field { at, bits };
        self.get(at, bits)
    }

    /// Looks an opcode up, and takes its name.
    pub fn find<T: Copy>(&mut self, table: &[Row<T>], opcode: u32) -> Decoded<T> {
        let row = table.iter().find(|row| u32::from(if self.gfx9 { row.1 } else { row.2 }) == opcode);
        let row = row.ok_or_else(|| self.unknown())?;
        self.name = row.0.into();
        Ok(row.3)
    }

    pub fn unknown(&self) -> String {
        format!("the opcode of {:#010x} is invalid, or one that the emulator does not run", self.get(0, 32))
    }

    /// A field that names `count` VGPRs.
    pub fn vgpr(&mut self, at: u8, count: u8) -> Decoded<u8> {
        let first = self.get(at, 8);
        require(first + u32::from(count) <= 256, "its registers run past v255")?;
        let register = Source::Vector(first as u8);
        self.registers.push(RegisterField { field: Field { at, bits: 8 }, register, count });
        Ok(first as u8)
    }

    /// A field that names `count` scalar registers, and counts in units of `scale`.
    pub fn sgpr(&mut self, at: u8, bits: u8, scale: u8, count: u8) -> Decoded<u8> {
        let first = self.get(at, bits) * u32::from(scale);
        require(first < 128, "its destination is no scalar register")?;
        let first = first as u8;
        let general = if self.gfx9 { FLAT_SCRATCH } else { VCC };
        let exists = match first {
            NULL => !self.gfx9 && count <= 2,
            M0 => count == 1,
            _ if first + count <= general => true,
            _ => count <= 2 && (matches!(first & !1, VCC | EXEC) || self.gfx9 && first & !1 == FLAT_SCRATCH),
        };
        if !exists {
            return Err(format!("there are no {count} scalar registers at number {first}"));
        }
        if first != NULL && !first.is_multiple_of(count.next_power_of_two().min(4)) {
            return Err(format!("s{first} is misaligned for {count} registers"));
        }
        self.registers.push(RegisterField { field: Field { at, bits }, register: Source::Scalar(first), count });
        Ok(first)
    }

    /// An operand of 8 bits (scalar) or 9 bits (any).
    pub fn source(&mut self, at: u8, bits: u8, ty: Type) -> Decoded<Source> {
        let code = self.get(at, bits);
        let constant = |value: i64| Source::Constant(if ty.bits() == 64 { value as u64 } else { value as u32 as u64 });
        Ok(match code {
            0..=127 => Source::Scalar(self.sgpr(at, 7, 1, ty.dwords())?),
            128..=192 => constant(i64::from(code) - 128),
            193..=208 => constant(192 - i64::from(code)),
            240..=248 => {
                let value = FLOATS[code as usize - 240];
                Source::Constant(match ty {
                    Type::F16 => half::f16::from_f64(value).to_bits().into(),
                    Type::F64 | Type::I64 | Type::U64 => value.to_bits(),
                    _ => (value as f32).to_bits().into(),
                })
            }
            251 => Source::IsZero(VCC),
            252 => Source::IsZero(EXEC),
            253 => Source::Scc,
            LITERAL if ty == Type::I64 => constant((self.literal() as i32).into()),
            LITERAL if ty == Type::F64 => constant(i64::from(self.literal()) << 32),
            LITERAL => constant(self.literal().into()),
            256.. => Source::Vector(self.vgpr(at, ty.dwords())?),
            _ => return Err(format!("operand {code} is invalid here")),
        })
    }

    /// The word after the instruction.
    pub fn literal(&mut self) -> u32 {
        self.has_literal = self.note(true, "literal");
        self.get(self.words as u8 * 32, 32)
    }
}
