//! ALU instructions, and how each splits into scalar operations.

use smallvec::SmallVec;

use super::{Def, ValueId};
use crate::ops::{Flags, Op};
use crate::{Error, Result};

/// An ALU instruction. [`Alu::scalarize`] gives its meaning.
#[derive(Clone, Debug, PartialEq)]
pub struct Alu {
    /// The operation.
    pub op: AluOp,
    /// The operands.
    pub srcs: Vec<AluSrc>,
    /// What it forbids, if it is a float operation.
    pub flags: Flags,
    /// It does not wrap as an unsigned operation.
    pub nuw: bool,
    /// It does not wrap as a signed operation.
    pub nsw: bool,
}

/// How an ALU instruction applies the rows of the operation table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AluOp {
    /// One row, on each component in turn.
    Each(Op),
    /// `vecN`: the operands side by side.
    Vec(u8),
    /// One row for each component of the result, each on all components of the one operand.
    Across(&'static [Op]),
}

/// An operand.
#[derive(Clone, Debug, PartialEq)]
pub struct AluSrc {
    /// The value.
    pub def: Def,
    /// The components that are read, in order, whether or not they were printed.
    pub swizzle: SmallVec<[u8; 16]>,
}

/// One component of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Component {
    /// The value.
    pub value: ValueId,
    /// Which component, from 0.
    pub index: u8,
}

/// One component of an ALU instruction's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// A component of an operand, unchanged.
    Copy(Component),
    /// A scalar operation, under the instruction's flags.
    Op {
        /// The operation, never `mov`.
        op: Op,
        /// The width of its unsized types, or of its result if it has none.
        bits: u8,
        /// Its operands.
        args: SmallVec<[Component; 4]>,
    },
}

impl AluOp {
    /// The operation that NIR prints as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        use Op::*;
        Some(Self::Across(match name {
            "vec2" | "vec3" | "vec4" | "vec5" | "vec8" | "vec16" => return name[3..].parse().ok().map(Self::Vec),
            "pack_64_2x32" => &[Pack642x32Split],
            "pack_32_2x16" => &[Pack322x16Split],
            "pack_32_4x8" => &[Pack324x8Split],
            "pack_half_2x16" => &[PackHalf2x16Split],
            "pack_unorm_2x16" => &[PackUnorm2x16Split],
            "pack_snorm_2x16" => &[PackSnorm2x16Split],
            "pack_uint_2x16" => &[PackUint2x16Split],
            "pack_sint_2x16" => &[PackSint2x16Split],
            "unpack_64_2x32" => &[Unpack642x32SplitX, Unpack642x32SplitY],
            "unpack_64_4x16" => &[Unpack644x16SplitX, Unpack644x16SplitY, Unpack644x16SplitZ, Unpack644x16SplitW],
            "unpack_32_2x16" => &[Unpack322x16SplitX, Unpack322x16SplitY],
            "unpack_32_4x8" => &[Unpack324x8SplitX, Unpack324x8SplitY, Unpack324x8SplitZ, Unpack324x8SplitW],
            "cube_amd" => &[CubeTc, CubeSc, CubeMa, CubeId],
            _ => return Op::from_name(name).map(Self::Each),
        }))
    }
}

impl Alu {
    /// What each component of the result is.
    pub fn scalarize(&self) -> Vec<Scalar> {
        let part = |src: &AluSrc, i: usize| Component { value: src.def.id, index: src.swizzle[i] };
        let first = &self.srcs[0];
        let lanes = 0..first.swizzle.len();
        let apply = |op, args| Scalar::Op { op, bits: self.bits(op), args };
        match self.op {
            AluOp::Vec(_) => self.srcs.iter().map(|src| Scalar::Copy(part(src, 0))).collect(),
            AluOp::Each(Op::Mov) => lanes.map(|i| Scalar::Copy(part(first, i))).collect(),
            AluOp::Each(op) => lanes.map(|i| apply(op, self.srcs.iter().map(|src| part(src, i)).collect())).collect(),
            AluOp::Across(ops) => {
                ops.iter().map(|&op| apply(op, lanes.clone().map(|i| part(first, i)).collect())).collect()
            }
        }
    }

    fn bits(&self, op: Op) -> u8 {
        let unsized_operand = op.inputs().iter().zip(&self.srcs).find(|(ty, _)| ty.bits.is_none());
        unsized_operand.map_or(op.output().width(32), |(_, src)| src.def.bits)
    }

    /// Checks the number and the shapes of the operands against the operation and the result.
    pub(super) fn check(&self, name: &str, def: Def) -> Result<()> {
        let fail = |what: String| Err(Error::new(format!("`{name}` {what}")));
        let (count, lanes, results) = match self.op {
            AluOp::Each(op) => (op.inputs().len(), def.components.into(), def.components),
            AluOp::Vec(count) => (count.into(), 1, count),
            AluOp::Across(ops) => (1, ops[0].inputs().len(), ops.len() as u8),
        };
        if self.srcs.len() != count {
            return fail(format!("takes {count} operands, not {}", self.srcs.len()));
        }
        if def.components != results {
            return fail(format!("gives {results} components, not {}", def.components));
        }
        let (op, bits) = match self.op {
            AluOp::Each(op) | AluOp::Across(&[op, ..]) => (op, self.bits(op)),
            _ => (Op::Mov, def.bits),
        };
        if !op.has_width(bits) {
            return fail(format!("has no {bits}-bit form"));
        }
        for (src, ty) in self.srcs.iter().zip(op.inputs().iter().cycle()) {
            if src.def.bits != ty.width(bits) {
                return fail(format!("needs {} bits where {} has {}", ty.width(bits), src.def.id, src.def.bits));
            }
            if src.swizzle.len() != lanes {
                return fail(format!("needs {lanes} components of {}, not {}", src.def.id, src.swizzle.len()));
            }
        }
        if def.bits != op.output().width(bits) {
            return fail(format!("gives {} bits, not {}", op.output().width(bits), def.bits));
        }
        Ok(())
    }
}

/// The component that a letter names: `xyzw`, or `a` to `p` in a vector of more than four.
pub(super) fn lane(letter: char, wide: bool) -> Option<u8> {
    (if wide { "abcdefghijklmnop" } else { "xyzw" }).find(letter).map(|index| index as u8)
}
