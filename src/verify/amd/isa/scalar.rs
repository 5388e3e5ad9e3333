//! Scalar instructions: SOP1, SOP2, SOPC, SOPK, SOPP and SMEM.

use super::decode::{Decoded, Decoder, require};
use super::scalar_table::{Immediate, Program, SMEM, SOP1, SOP2, SOPC, SOPK, SOPP};
use super::{Body, Encoding, NULL, Source, Type};

/// The orderings for which a comparison holds, one bit each, as VOPC numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation(pub u8);

impl Relation {
    /// Whether it holds for this ordering; `None` is unordered.
    pub fn holds(self, ordering: Option<std::cmp::Ordering>) -> bool {
        self.0 >> ordering.map_or(3, |ordering| ordering as i8 + 1) & 1 != 0
    }
}

/// A bitwise function of `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `!a & b`
    AndNot1,
    /// `a & !b`
    AndNot2,
    /// `!a | b`
    OrNot1,
    /// `a | !b`
    OrNot2,
    /// `!(a & b)`
    Nand,
    /// `!(a | b)`
    Nor,
    /// `!(a ^ b)`
    Xnor,
}

/// A scalar operation. The operand types give its width and signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Each is the instruction that the table lists it under.
pub enum ScalarOp {
    Move,
    MoveIf,
    Select,
    Add,
    Subtract,
    AddCarry,
    SubtractBorrow,
    Min,
    Max,
    Logic(Logic),
    Not,
    ShiftLeft,
    ShiftRight,
    ShiftAdd(u8),
    BitMask,
    Extract,
    Multiply,
    MultiplyHigh,
    Abs,
    AbsDifference,
    /// Whether the low and the high half of the result come from their operands' high halves.
    Pack(bool, bool),
    WholeQuad,
    QuadMask,
    Reverse,
    Replicate,
    Count(bool),
    FindLowest(bool),
    FindHighest,
    SignExtend(u8),
    SetBit(bool),
    TestBit(bool),
    Compare(Relation),
    GetPc,
    /// Exec becomes `operand op exec`, and the destination takes the old exec.
    SaveExec(Logic),
    /// Exec and the destination become `operand op exec`.
    WriteExec(Logic),
    /// A move whose source is indexed by m0.
    MoveFromIndexed,
    /// A move whose destination is indexed by m0.
    MoveToIndexed,
}

/// Scalar arithmetic.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// The operation.
    pub op: ScalarOp,
    /// The register written, unless SCC is the only result.
    pub destination: Option<(u8, Type)>,
    /// The operands.
    pub sources: Vec<(Source, Type)>,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Always.
    Always,
    /// When a one-bit source has this value.
    When(Source, bool),
}

/// How many operations may stay outstanding on each counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    /// Vector memory loads, and on GFX9 stores too.
    pub vm: Option<u16>,
    /// Vector memory stores on GFX10.
    pub vs: Option<u16>,
    /// Exports.
    pub exp: Option<u16>,
    /// LDS accesses, scalar loads and messages.
    pub lgkm: Option<u16>,
}

/// A field of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareField {
    /// The register's number.
    pub register: u8,
    /// The field's lowest bit.
    pub at: u8,
    /// The field's width.
    pub bits: u8,
}

/// An instruction that steers the wave and computes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// This many wait states. Hints and cache controls take one.
    Nop(u8),
    /// The end of the program.
    End,
    /// Padding that must never run.
    CodeEnd,
    /// A branch.
    Branch {
        /// When it is taken.
        condition: Condition,
        /// The byte that it goes to.
        target: u32,
    },
    /// A workgroup barrier.
    Barrier,
    /// A wait on counters.
    Wait(Wait),
    /// `s_waitcnt_depctr`, and whether it waits until memory instructions have read their operands.
    WaitDependencies(bool),
    /// A message.
    Message(u16),
    /// The start of a clause of this many instructions.
    Clause(u8),
    /// `s_round_mode`.
    RoundMode(u8),
    /// `s_denorm_mode`.
    DenormalMode(u8),
    /// A write to a hardware register.
    SetRegister(HardwareField, Source),
    /// A read of a hardware register.
    GetRegister(HardwareField, u8),
}

/// A scalar load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarLoad {
    /// The first register written.
    pub destination: u8,
    /// How many are written.
    pub dwords: u8,
    /// The first register of the address or the descriptor.
    pub base: u8,
    /// Whether the base is a buffer descriptor.
    pub buffer: bool,
    /// A constant byte offset.
    pub offset: i32,
    /// A register that holds a further offset.
    pub scalar_offset: Option<u8>,
}

impl Decoder<'_> {
    pub(super) fn scalar_alu(&mut self, encoding: Encoding) -> Decoded<Body> {
        let (table, opcode) = match encoding {
            Encoding::Sop1 => (SOP1, self.opcode(8, 8)),
            Encoding::Sop2 => (SOP2, self.opcode(23, 7)),
            _ => (SOPC, self.opcode(16, 7)),
        };
        let (op, types) = self.find(table, opcode)?;
        let (destination, types) = match encoding {
            Encoding::Sopc => (None, types),
            _ => (Some((self.sgpr(16, 7, 1, types[0].dwords())?, types[0])), &types[1..]),
        };
        let sources = [0, 8].into_iter().zip(types).map(|(at, &ty)| Ok((self.source(at, 8, ty)?, ty)));
        Ok(Body::Scalar(Scalar { op, destination, sources: sources.collect::<Decoded<_>>()? }))
    }

    pub(super) fn sopk(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(23, 5);
        let field =
            HardwareField { register: self.get(0, 6) as u8, at: self.get(6, 5) as u8, bits: self.get(11, 5) as u8 + 1 };
        Ok(Body::Control(match self.find(SOPK, opcode)? {
            Immediate::Arithmetic(op, ty) => {
                let register = self.sgpr(16, 7, 1, 1)?;
                let constant = if ty.is_signed() { self.signed(0, 16) as u32 } else { self.get(0, 16) };
                let mut sources = vec![(Source::Constant(constant.into()), ty)];
                if !matches!(op, ScalarOp::Move | ScalarOp::MoveIf) {
                    sources.insert(0, (Source::Scalar(register), ty));
                }
                let destination = (!matches!(op, ScalarOp::Compare(_))).then_some((register, ty));
                return Ok(Body::Scalar(Scalar { op, destination, sources }));
            }
            Immediate::Get => Control::GetRegister(field, self.sgpr(16, 7, 1, 1)?),
            Immediate::Set => Control::SetRegister(field, Source::Scalar(self.sgpr(16, 7, 1, 1)?)),
            Immediate::SetLiteral => Control::SetRegister(field, Source::Constant(self.literal().into())),
            Immediate::Wait(counter) => {
                require(self.get(16, 7) == u32::from(NULL), "a wait on a count in a register is not supported")?;
                let mut wait = Wait::default();
                *counter(&mut wait) = Some(self.get(0, 16) as u16);
                Control::Wait(wait)
            }
        }))
    }

    pub(super) fn sopp(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(16, 7);
        Ok(Body::Control(match self.find(SOPP, opcode)? {
            Program::Plain(control) => control,
            Program::Nop => Control::Nop(self.get(0, 4) as u8 + 1),
            Program::Branch(condition) => {
                Control::Branch { condition, target: (self.offset + 4).wrapping_add_signed(4 * self.signed(0, 16)) }
            }
            Program::Wait => {
                // The greatest count of a field asks for no wait.
                let count = |count: u32, bits: u8| (count != (1 << bits) - 1).then_some(count as u16);
                let lgkm_bits = if self.gfx9 { 4 } else { 6 };
                Control::Wait(Wait {
                    vm: count(self.get(0, 4) | self.get(14, 2) << 4, 6),
                    vs: None,
                    exp: count(self.get(4, 3), 3),
                    lgkm: count(self.get(8, lgkm_bits), lgkm_bits),
                })
            }
            Program::WaitDependencies => Control::WaitDependencies(self.get(2, 3) == 0),
            Program::Message => Control::Message(self.get(0, 16) as u16),
            Program::Clause => {
                require((1..63).contains(&self.get(0, 6)), "a clause holds from 2 to 63 instructions")?;
                Control::Clause(self.get(0, 6) as u8 + 1)
            }
            Program::RoundMode => Control::RoundMode(self.get(0, 4) as u8),
            Program::DenormalMode => Control::DenormalMode(self.get(0, 4) as u8),
        }))
    }

    pub(super) fn smem(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(18, 8);
        let Some((buffer, dwords)) = self.find(SMEM, opcode)? else { return Ok(Body::Control(Control::Nop(1))) };
        let destination = self.sgpr(6, 7, 1, dwords)?;
        require(destination < super::M0, "a scalar load cannot write m0, null or exec")?;
        let base = self.sgpr(0, 6, 2, if buffer { 4 } else { 2 })?;
        let has_constant = !self.gfx9 || self.flag(17);
        let has_register = if self.gfx9 { self.flag(14) } else { self.get(57, 7) != u32::from(NULL) };
        let offset = if has_constant { self.signed(32, 21) } else { 0 };
        require(!buffer || offset >= 0, "a buffer load takes no negative offset")?;
        let scalar_offset = match (has_register, has_constant) {
            (true, _) => Some(self.sgpr(57, 7, 1, 1)?),
            (false, false) => Some(self.sgpr(32, 7, 1, 1)?),
            (false, true) => None,
        };
        self.note(scalar_offset.is_some(), "soffset");
        self.note(offset != 0, "offset");
        Ok(Body::ScalarLoad(ScalarLoad { destination, dwords, base, buffer, offset, scalar_offset }))
    }
}
