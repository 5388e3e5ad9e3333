//! The names of instructions in lowering rules: a row of the table, with an optional suffix for one way to use it.

use crate::ir;
use crate::target::amd::isa::{self, Trait, Type, spelled};

spelled! {
    /// What follows the dot.
    Suffix {
        /// The instruction as it is.
        Plain = "",
        /// A 64-bit scalar operation on lane masks, of the wave's width.
        Mask = "mask",
        /// The value is what a scalar instruction leaves in SCC.
        Scc = "scc",
        /// The value is the carry or borrow.
        Carry = "carry",
        /// The result saturates.
        Clamp = "clamp",
        /// The result replaces the high half of one more operand.
        High = "high",
        /// The result replaces this byte of one more operand.
        Byte1 = "byte1", Byte2 = "byte2", Byte3 = "byte3",
    }
}

/// An opcode and its suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub op: isa::Opcode,
    pub suffix: Suffix,
}

impl Usage {
    /// Reads a name such as `s_and_b64.mask`.
    pub fn parse(name: &str) -> Option<Self> {
        let (name, suffix) = name.split_once('.').unwrap_or((name, ""));
        Some(Self { op: isa::Opcode::named(name)?, suffix: Suffix::parse(suffix)? })
    }

    /// Whether a rule may name it: it is arithmetic on single registers, and the suffix suits it.
    pub fn is_selectable(self) -> bool {
        let (info, vector) = (self.op.info(), self.op.class().is_valu());
        let single = |ty: &Type| !matches!(ty, Type::I64 | Type::F64);
        let touches_more =
            [Trait::SetsExec, Trait::ReadsM0, Trait::ScalarResult, Trait::Tied].iter().any(|&which| self.op.has(which));
        let suits = match self.suffix {
            Suffix::Plain => !info.results.is_empty() || self.op.has(Trait::SetsScc),
            Suffix::Mask => !vector && info.results == [Type::I64] && info.sources.iter().all(|&ty| ty == Type::I64),
            Suffix::Scc => self.op.has(Trait::SetsScc),
            Suffix::Carry => self.op.has(Trait::SetsScc) || info.results.len() == 2,
            _ => vector && info.results[0] != Type::Mask,
        };
        let widths = self.suffix == Suffix::Mask || info.sources.iter().chain(&info.results).all(single);
        let has_immediate = self.op.format(isa::Generation::Gfx10_3) == Some(isa::Format::Sopk);
        (vector || info.class == isa::Class::Salu)
            && suits
            && widths
            && !touches_more
            && !has_immediate
            && !info.sources.is_empty()
    }

    /// Its number in the e-graph.
    pub fn number(self) -> ir::Opcode {
        ir::Opcode(self.op.0 | (self.suffix as u16) << 12)
    }

    /// The usage with a number that is no pseudo-instruction's.
    pub fn of(number: ir::Opcode) -> Self {
        Self { op: isa::Opcode(number.0 & 0xfff), suffix: Suffix::ALL[usize::from(number.0 >> 12)] }
    }

    /// Whether the last operand gives the bits that the result keeps.
    pub fn merges(self) -> bool {
        self.suffix >= Suffix::High || self.op.has(Trait::Accumulates)
    }

    /// How many operands it takes in a rule.
    pub fn arity(self) -> usize {
        self.op.info().sources.len() + usize::from(self.op.has(Trait::ReadsScc)) + usize::from(self.merges())
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.op.name(), if self.suffix == Suffix::Plain { "" } else { "." }, self.suffix.spelling())
    }
}
