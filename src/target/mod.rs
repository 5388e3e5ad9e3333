//! What each GPU family brings to the shared pipeline.
//!
//! A family has an [`Isa`], which names what its lowering rules may build, and a [`Backend`] for each shader. The
//! pipeline asks the back end for offers, has it emit those that extraction chose, and hands it the function again
//! before scheduling, before allocation and at the end. It does so for several extractions, so a back end keeps no
//! state between calls.

pub mod adreno;
pub mod amd;

use std::collections::BTreeMap;

use crate::Result;
use crate::capture::Input;
use crate::egraph::Class;
use crate::ir::{BlockId, CallId, FormId, Opcode, Phi, Program, Skeleton};
use crate::launch::Launch;
use crate::mir::{ClassId, Function, Inst, Mods, Registers, Source};
use crate::select::{Emitter, Loc, Offer, Shape, Sources, View, Wrapper};

/// What a name on the right of a lowering rule stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// An instruction, with how many operands it takes.
    Machine(Opcode, u8),
    /// A modifier, which takes one operand.
    Form(FormId),
    /// An instruction that this GPU lacks and another of its family has. Rules that name it are left out.
    Absent,
}

/// One GPU under one cost model.
pub trait Isa: Send + Sync {
    /// The folder of `rules/` that holds its lowering rules.
    fn family(&self) -> &'static str;

    /// Looks up a name that a lowering rule uses.
    fn resolve(&self, name: &str) -> Option<Name>;

    /// The name of an instruction.
    fn opcode_name(&self, opcode: Opcode) -> String;

    /// The name of a modifier.
    fn form_name(&self, form: FormId) -> &'static str;

    /// The names that `(has NAME)` may ask about, beside the cost model's features.
    fn traits(&self) -> &'static [&'static str];

    /// Reads a shader into the IR, and returns the back end for it. `exact` is for [`crate::ir::import`].
    fn open(&self, input: &Input, exact: bool) -> Result<(Program, Box<dyn Backend + '_>)>;

    /// Mesa's statistics for any binary.
    fn figures(&self, binary: &[u8], launch: &Launch) -> Result<Figures>;
}

/// Statistics of a binary by name. Every target gives `instructions`, and `occupancy` as the score counts it.
pub type Figures = BTreeMap<&'static str, u64>;

/// A compiled shader.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The machine code, with any constant data after it.
    pub binary: Vec<u8>,
    /// The same as text.
    pub assembly: String,
    /// What a driver needs to run it.
    pub launch: Launch,
    /// Its statistics.
    pub figures: Figures,
    /// How close to optimal its extraction is. A back end leaves this to the search.
    pub extraction: Option<crate::compile::Extraction>,
}

/// How an instruction spends time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The cycles that it takes to issue.
    pub issue: u8,
    /// The delay slots of other instructions that it fills.
    pub fills: u8,
    /// The queue that its results come back through, as an index into [`Backend::queues`].
    pub queue: Option<u8>,
    /// The cycles until its results can be read.
    pub latency: u16,
}

/// A counter or flag on which results that take long are awaited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Queue {
    /// Whether one can wait for the older results alone. Otherwise a wait is for all of them.
    pub in_order: bool,
    /// The price of a wait, in instructions.
    pub wait: f32,
    /// The price of a cycle spent waiting, in instructions.
    pub stall: f32,
    /// The price of starting a run of such instructions, in instructions: what makes them gather in clauses.
    pub run: f32,
}

/// A target's knowledge of one shader.
pub trait Backend {
    /// Whether one of [`Isa::traits`] holds for this shader.
    fn has(&self, name: &str) -> bool;

    /// Its register files.
    fn registers(&self) -> &Registers;

    /// Whether a location is in a scarce file. A value there is made again for each reader, by an offer that yields
    /// nothing else and has no effects.
    fn is_transient(&self, loc: Loc) -> bool;

    /// The modifiers of an operand that reads through one more wrapper, inside those in `outer`.
    fn absorb_operand(&self, view: View, opcode: Opcode, operand: usize, outer: Mods, inner: Wrapper) -> Option<Mods>;

    /// The modifiers of a result that has one more form, inside those in `outer`. [`Self::offer_machine`] decides
    /// whether an instruction takes them.
    fn absorb_result(&self, outer: Mods, inner: FormId) -> Option<Mods>;

    /// Offers each legal choice of locations for a machine node. Offers with an input that cannot be had are dropped.
    fn offer_machine(&self, view: View, shape: Shape, out: &mut Vec<Offer>);

    /// Offers the moves of a class between locations, and for a constant the ways to make it.
    fn offer_moves(&self, view: View, class: Class, out: &mut Vec<Offer>);

    /// Offers the ways to run a call. Unless it floats, all must have one location.
    fn offer_call(&self, view: View, class: Class, call: CallId, args: &[Class], out: &mut Vec<Offer>);

    /// Offers the ways to end a block with a branch on a condition. Their location does not matter.
    fn offer_branch(&self, view: View, block: BlockId, condition: Class, out: &mut Vec<Offer>);

    /// Where a phi lives, and in what registers.
    fn phi_home(&self, view: View, phi: &Phi) -> (Loc, ClassId);

    /// The other locations that one [`Opcode::COPY`] brings a class to `to` from, each with its price.
    fn copy_sources(&self, view: View, class: Class, to: Loc) -> Vec<(Loc, f32)>;

    /// Writes the instructions of an offer for `class`, given its inputs, and returns its results.
    fn emit(&self, view: View, class: Class, offer: &Offer, inputs: &[Source], out: &mut Emitter) -> Result<Sources>;

    /// Completes an emitted function with what its control flow needs, before it is scheduled.
    fn before_scheduling(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()>;

    /// A location of which an emitted function uses more than there is. It is made dearer, and extraction runs again.
    fn overdrawn(&self, _function: &Function) -> Option<Loc> {
        None
    }

    /// Its queues.
    fn queues(&self) -> &[Queue];

    /// The price of a cycle spent waiting for a result that is in no queue, in instructions.
    fn interlock(&self) -> f32 {
        0.0
    }

    /// How an instruction spends time.
    fn timing(&self, function: &Function, inst: &Inst) -> Timing;

    /// The delay slots between an instruction and one that reads its result as the given operand. Each that stays
    /// empty costs an instruction.
    fn delay(&self, function: &Function, producer: &Inst, consumer: &Inst, operand: usize) -> u8;

    /// Adds what depends on the order of instructions and needs registers.
    fn before_allocation(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()>;

    /// Turns an allocated function into machine code.
    fn finish(&self, skeleton: &Skeleton, function: &Function) -> Result<Compiled>;

    /// The same after a search on the allocated code of so many steps for each instruction, if the target has one.
    fn polish(&self, _skeleton: &Skeleton, _function: &Function, _sweeps: u32) -> Option<Result<Compiled>> {
        None
    }
}
