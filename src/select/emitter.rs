//! Where a target writes the instructions of a chosen offer.

use smallvec::SmallVec;

use crate::Map;
use crate::ir::BlockId;
use crate::mir::{ClassId, Function, Inst, Reg, Role, Source};

/// What an offer yields: one source for each result.
pub type Sources = SmallVec<[Source; 4]>;

/// A function under construction.
#[derive(Debug, Default)]
pub struct Emitter {
    /// The function so far.
    pub function: Function,
    /// The block that the offer was placed in.
    pub block: BlockId,
    variables: Map<u64, Reg>,
    tokens: u32,
}

impl Emitter {
    /// Appends an instruction to the current block.
    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].push(inst);
    }

    /// A new register that one instruction will write.
    pub fn reg(&mut self, class: ClassId) -> Reg {
        self.function.reg(class, Role::Value)
    }

    /// The variable with this key, the same each time.
    pub fn variable(&mut self, key: u64, class: ClassId) -> Reg {
        *self.variables.entry(key).or_insert_with(|| self.function.reg(class, Role::Variable))
    }

    /// A number that no earlier call has given, from 0 up.
    pub fn fresh(&mut self) -> u32 {
        self.tokens += 1;
        self.tokens - 1
    }
}
