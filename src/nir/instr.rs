//! Instructions and the values that they define.

use super::{Alu, BlockId, Tex, ValueId};
use crate::ops::{Flags, Op, Type};
use crate::{Error, Result};

/// An SSA value with its shape. A use carries a copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Def {
    /// Its number.
    pub id: ValueId,
    /// The width of a component: 1, 8, 16, 32 or 64.
    pub bits: u8,
    /// How many components it has, from 1 to 16.
    pub components: u8,
    /// Whether it may differ between the lanes that compute it together: `div`, not `con`. A `con` value of a
    /// divergent loop may still differ between lanes after that loop.
    pub divergent: bool,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Instr {
    /// Its line in the file.
    pub line: u32,
    /// Its result. Only jumps and some intrinsics have none.
    pub def: Option<Def>,
    /// What it does.
    pub kind: InstrKind,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq)]
pub enum InstrKind {
    /// `load_const`: the bits of each component.
    Const(Vec<u64>),
    /// `undefined`: any value.
    Undef,
    /// Pure arithmetic.
    Alu(Alu),
    /// `@name (sources) (indices)`.
    Intrinsic(Intrinsic),
    /// A texture operation.
    Tex(Tex),
    /// A value chosen by the block that ran before.
    Phi(Phi),
    /// The end of a block.
    Jump(Jump),
}

/// A phi. All phis of a block read their sources at once.
#[derive(Clone, Debug, PartialEq)]
pub struct Phi {
    /// The value for each predecessor, in the order of [`Block::preds`](super::Block::preds).
    pub srcs: Vec<(BlockId, ValueId)>,
}

/// A jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    /// Out of the innermost loop.
    Break,
    /// To the top of the innermost loop.
    Continue,
    /// To the end of the shader.
    Halt,
}

/// An intrinsic. Whoever knows its meaning checks its name, sources and indices; the getters' errors lack only a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Intrinsic {
    /// Its name, without the `@`.
    pub name: String,
    /// Its sources.
    pub srcs: Vec<Def>,
    /// Its indices as printed. `io location=X slots=1 high_16bits` gives the keys `location`, `slots` and
    /// `high_16bits`, the last with an empty value. Float flags are under `fp_math_ctrl`.
    pub indices: Vec<(String, String)>,
}

impl Instr {
    /// The values that it reads.
    pub fn uses(&self) -> Vec<ValueId> {
        match &self.kind {
            InstrKind::Const(_) | InstrKind::Undef | InstrKind::Jump(_) => Vec::new(),
            InstrKind::Alu(alu) => alu.srcs.iter().map(|src| src.def.id).collect(),
            InstrKind::Intrinsic(intrinsic) => intrinsic.srcs.iter().map(|src| src.id).collect(),
            InstrKind::Tex(tex) => tex.srcs.iter().map(|(_, src)| src.id).collect(),
            InstrKind::Phi(phi) => phi.srcs.iter().map(|&(_, value)| value).collect(),
        }
    }
}

impl Intrinsic {
    /// Source `i`.
    pub fn src(&self, i: usize) -> Result<Def> {
        self.srcs.get(i).copied().ok_or_else(|| Error::new(format!("`@{}` has too few sources", self.name)))
    }

    /// An index as printed, if there is one.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.indices.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// An index as printed.
    pub fn text(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| Error::new(format!("`@{}` lacks `{key}`", self.name)))
    }

    fn typed<T>(&self, key: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.text(key)?;
        read(text).ok_or_else(|| Error::new(format!("`@{}` has an unsupported `{key}={text}`", self.name)))
    }

    /// A numeric index as 32 bits, whether it is printed signed, unsigned or in hexadecimal.
    pub fn uint(&self, key: &str) -> Result<u32> {
        self.typed(key, |text| {
            super::parse::number(text).or_else(|| text.parse::<i32>().ok().map(|value| value as u32))
        })
    }

    /// A numeric index as a signed number, as `base` may be.
    pub fn int(&self, key: &str) -> Result<i32> {
        self.uint(key).map(|value| value as i32)
    }

    /// Whether an index is there, and is neither `0` nor `false`.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !matches!(value, "0" | "false"))
    }

    /// Whether an index such as `access=readonly|reorderable` lists `word`.
    pub fn lists(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.split('|').any(|listed| listed == word))
    }

    /// `wrmask` as one bit for each component.
    pub fn write_mask(&self) -> Result<u32> {
        let wide = self.srcs.first().is_some_and(|src| src.components > 4);
        self.typed("wrmask", |text| text.chars().try_fold(0, |mask, c| Some(mask | 1 << super::alu::lane(c, wide)?)))
    }

    /// A type, such as `dest_type=float32`.
    pub fn ty(&self, key: &str) -> Result<Type> {
        self.typed(key, Type::from_name)
    }

    /// An operation, such as `reduction_op=iadd`.
    pub fn op(&self, key: &str) -> Result<Op> {
        self.typed(key, Op::from_name)
    }

    /// `image_dim`.
    pub fn image_dim(&self) -> Result<super::Dim> {
        self.typed("image_dim", super::Dim::from_name)
    }

    /// The float flags, of a derivative for one. Where none are printed, nothing is allowed.
    pub fn float_flags(&self) -> Flags {
        self.get("fp_math_ctrl").and_then(Flags::from_text).unwrap_or(Flags::ALL)
    }
}
