//! The modifiers that rules can name, and how a chain of them becomes one way to read an operand or write a result.

use crate::ir::FormId;
use crate::mir::Mods;
use crate::target::amd::isa::{Type, spelled};

spelled! {
    /// A modifier in a lowering rule. A part is zero-extended, or with `s` sign-extended, to the width of its class.
    Form {
        Neg = "neg", Abs = "abs", Neg16 = "neg16", Abs16 = "abs16",
        /// From f16 to f32.
        Widen = "widen",
 /// Of both halves.
 NegPair = "neg2",
 /// One half as both of a packed operand.
 Twice = "twice",
        Byte0 = "byte0", Byte1 = "byte1", Byte2 = "byte2", Byte3 = "byte3", Word0 = "word0", Word1 = "word1",
        SignedByte0 = "sbyte0", SignedByte1 = "sbyte1", SignedByte2 = "sbyte2", SignedByte3 = "sbyte3",
        SignedWord0 = "sword0", SignedWord1 = "sword1",
        Clamp = "clamp", Double = "mul2", Quadruple = "mul4", Halve = "div2",
    }
}

impl Form {
    /// The form with a number.
    pub fn of(id: FormId) -> Self {
        Self::ALL[usize::from(id.0)]
    }
}

/// How an instruction reads an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Read {
    pub neg: bool,
    pub abs: bool,
    /// The value is an f16 that the instruction widens.
    pub widen: bool,
    /// SDWA's selector, where it is not the whole register.
    pub part: Option<u8>,
    /// Whether that part is sign-extended.
    pub signed: bool,
    /// The payload of a DPP move that brings the value from another lane.
    pub lanes: Option<u32>,
}

/// The first byte and the length of an SDWA selector.
fn bytes(selector: u8) -> (u8, u8) {
    if selector < 4 { (selector, 1) } else { (2 * (selector - 4), 2) }
}

impl Read {
    /// Reads the bits that selection carries.
    pub fn of(Mods(bits): Mods) -> Self {
        let bit = |at: u32| bits >> at & 1 != 0;
        let part = (bits as u8 >> 4 & 7).checked_sub(1);
        Self { neg: bit(0), abs: bit(1), widen: bit(2), signed: bit(3), part, lanes: (bits >> 7).checked_sub(1) }
    }

    /// The bits that selection carries.
    pub fn mods(self) -> Mods {
        let flags =
            [self.neg, self.abs, self.widen, self.signed].iter().rev().fold(0, |bits, &on| bits << 1 | u32::from(on));
        Mods(
            flags
                | self.part.map_or(0, |part| u32::from(part) + 1) << 4
                | self.lanes.map_or(0, |payload| payload + 1) << 7,
        )
    }

    /// This way of reading a source of some type, applied to the result of one more form.
    pub fn through(self, form: Form, ty: Type) -> Option<Self> {
        let ty = if self.widen { Type::F16 } else { ty };
        match (form, ty) {
            (Form::Neg | Form::Abs | Form::Neg16 | Form::Abs16 | Form::Widen | Form::NegPair | Form::Twice, _)
                if self.part.is_some() =>
            {
                None
            }
            // An outer abs swallows an inner neg.
            (Form::Neg, Type::F32) | (Form::Neg16, Type::F16) | (Form::NegPair, Type::F16x2) => {
                Some(Self { neg: self.neg ^ !self.abs, ..self })
            }
            (Form::Abs, Type::F32) | (Form::Abs16, Type::F16) => Some(Self { abs: true, ..self }),
            _ if self.lanes.is_some() => None,
            (Form::Twice, Type::F16x2 | Type::I16x2) => Some(Self { part: Some(4), ..self }),
            (_, Type::F16x2 | Type::I16x2) if self.part.is_none() => None,
            (Form::Widen, Type::F32) => Some(Self { widen: true, ..self }),
            _ if (Form::Byte0..=Form::SignedWord1).contains(&form) => {
                let at = form as u8 - Form::Byte0 as u8;
                let (inner, signed) = (at % 6, at >= 6);
                let Some((start, length)) = self.part.map(bytes) else {
                    return Some(Self { part: Some(inner), signed, ..self });
                };
                let (inner_start, inner_length) = bytes(inner);
                let part = if length == 1 { inner_start + start } else { inner };
                (start + length <= inner_length).then_some(Self { part: Some(part), ..self })
            }
            _ => None,
        }
    }
}

/// How an instruction writes its result: scaled first, then clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Write {
    pub clamp: bool,
    /// The `omod` field.
    pub scale: u32,
}

impl Write {
    /// Reads the bits that selection carries.
    pub fn of(Mods(bits): Mods) -> Self {
        Self { clamp: bits & 1 != 0, scale: bits >> 1 }
    }

    /// The bits for this way of writing, applied to the result of one more form.
    pub fn through(self, form: Form) -> Option<Mods> {
        match form {
            _ if self.scale != 0 => None,
            Form::Clamp => Some(Mods(1)),
            Form::Double | Form::Quadruple | Form::Halve => {
                Some(Mods(u32::from(self.clamp) | (form as u32 - Form::Clamp as u32) << 1))
            }
            _ => None,
        }
    }
}
