//! What each GPU family brings to the shared pipeline.
//!
//! A family has an [`Isa`], which names what its lowering rules may build, and a [`Backend`] for each shader. The
//! shared passes know a back end only as a [`Selector`] and as [`Hardware`]. The pipeline hands it the function again
//! before scheduling, before allocation and at the end. It does so for several extractions, so a back end keeps no
//! state between calls.

pub mod adreno;
pub mod amd;

use std::collections::BTreeMap;

use crate::Result;
use crate::capture::Input;
use crate::ir::{FormId, Opcode, Program, Skeleton};
use crate::launch::Launch;
use crate::mir::Function;
use crate::rules::Name;
use crate::schedule::Hardware;
use crate::select::{Extraction, Loc, Selector};

/// One GPU under one cost model.
pub trait Isa: Send + Sync {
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
    pub extraction: Option<Extraction>,
}

/// A target's knowledge of one shader.
pub trait Backend: Selector + Hardware {
    /// Whether one of [`Isa::traits`] holds for this shader.
    fn has(&self, name: &str) -> bool;

    /// Completes an emitted function with what its control flow needs, before it is scheduled.
    fn before_scheduling(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()>;

    /// A location of which an emitted function uses more than there is. It is made dearer, and extraction runs again.
    fn overdrawn(&self, _function: &Function) -> Option<Loc> {
        None
    }

    /// Adds what depends on the order of instructions and needs registers.
    fn before_allocation(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()>;

    /// Whether an allocated function is to win only if no other can be had, whatever its figures.
    fn is_last_resort(&self, _function: &Function) -> bool {
        false
    }

    /// Turns an allocated function into machine code.
    fn finish(&self, skeleton: &Skeleton, function: &Function) -> Result<Compiled>;

    /// The same after a search on the allocated code of so many steps for each instruction, if the target has one.
    fn polish(&self, _skeleton: &Skeleton, _function: &Function, _sweeps: u32) -> Option<Result<Compiled>> {
        None
    }
}
