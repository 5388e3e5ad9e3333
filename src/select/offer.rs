//! What selection and a target say to each other: where a value can be, and how it can get there.

use smallvec::SmallVec;

use crate::egraph::Class;
use crate::index::index;
use crate::ir::{BlockId, CallId, FormId, Opcode};
use crate::mir::Mods;

index!(
    /// A place where a value can be: a kind of register, an immediate, the const file. The target numbers them,
    /// from 0 to at most 15.
    Loc(u8), "loc"
);

/// How to make a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Recipe {
    /// One machine node.
    Machine {
        /// The instruction.
        opcode: Opcode,
        /// The modifiers of each input.
        operands: SmallVec<[Mods; 4]>,
        /// The modifiers of the result.
        result: Mods,
    },
    /// The class's constant, or a move from the one input, which is the same class elsewhere.
    Move,
    /// A call.
    Call(CallId),
    /// The branch that ends a block. Its instructions are pinned last.
    Branch(BlockId),
}

/// One way to have a class in a location.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// Where the value ends up. A call has all its results there.
    pub at: Loc,
    /// The values that it reads, and where it wants them.
    pub inputs: SmallVec<[(Class, Loc); 4]>,
    /// Its price from the cost model, without its inputs and before loop weights.
    pub cost: f32,
    /// How to make it.
    pub recipe: Recipe,
    /// Whatever else the target wants to be told when it emits this.
    pub variant: u64,
    /// The block that it must be in: the preamble or the entry. Its inputs must be computable there.
    pub pin: Option<BlockId>,
}

impl Offer {
    /// An offer that is not pinned.
    pub fn new(at: Loc, inputs: impl IntoIterator<Item = (Class, Loc)>, cost: f32, recipe: Recipe) -> Self {
        Self { at, inputs: inputs.into_iter().collect(), cost, recipe, variant: 0, pin: None }
    }
}

/// Something between an instruction and its operand that the instruction may absorb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// A modifier that a lowering rule has found.
    Form(FormId),
    /// A cross-lane call of one operand and one result. Selection keeps the instruction where the same lanes are
    /// active.
    Call(CallId),
}

/// A machine node with one choice of modifiers, for which the target offers the legal locations.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a> {
    /// The class that it computes, with the result's modifiers applied.
    pub class: Class,
    /// The instruction.
    pub opcode: Opcode,
    /// The class that each operand reads, and its modifiers.
    pub operands: &'a [(Class, Mods)],
    /// The modifiers of the result.
    pub result: Mods,
}

impl Shape<'_> {
    /// The offer that reads each operand in the given location.
    pub fn offer(&self, at: Loc, locations: &[Loc], cost: f32) -> Offer {
        let operands = self.operands.iter().map(|operand| operand.1).collect();
        let inputs = self.operands.iter().zip(locations).map(|(operand, &loc)| (operand.0, loc));
        Offer::new(at, inputs, cost, Recipe::Machine { opcode: self.opcode, operands, result: self.result })
    }
}

/// Calls `visit` with each way to take one item from every list.
///
/// ```
/// let mut sums = Vec::new();
/// shirr::select::product(&[vec![1, 2], vec![10, 20]], |pick| sums.push(pick[0] + pick[1]));
/// assert_eq!(sums, [11, 21, 12, 22]);
/// ```
pub fn product<T: Copy>(lists: &[impl AsRef<[T]>], mut visit: impl FnMut(&[T])) {
    fn extend<T: Copy>(lists: &[impl AsRef<[T]>], pick: &mut SmallVec<[T; 4]>, visit: &mut impl FnMut(&[T])) {
        let Some(list) = lists.get(pick.len()) else { return visit(pick) };
        for &item in list.as_ref() {
            pick.push(item);
            extend(lists, pick, visit);
            pick.pop();
        }
    }
    extend(lists, &mut SmallVec::new(), &mut visit);
}
