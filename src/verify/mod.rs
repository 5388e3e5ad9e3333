//! Verification: a binary, run by an emulator, must do what an interpreter says that the NIR does.
//!
//! Nothing here calls the compiler. `inputs` searches for worlds that exercise the NIR, `interp` runs it in them, [`amd`]
//! and [`adreno`] run the binary in the same worlds, and `compare` judges each difference.

pub mod adreno;
pub mod amd;
pub mod cell;
mod compare;
mod exactness;
mod inputs;
mod interp;
mod machine;
pub mod memory;
pub mod mutation;
pub mod outcome;
mod place;
mod reference;
pub mod safety;
pub mod texture;
pub mod world;

pub use cell::{Cell, Precision, Round, fma};
pub use memory::{Memory, Space, Texel};
pub use outcome::{Damage, Fault, FaultKind, Message, Mutant, Outcome, Output, STEP_BUDGET};
pub use reference::Reference;
pub use texture::{Dim, Query, Sample, Shape};
pub use world::{Barycentric, Resource, System, World};

use crate::Result;
use crate::capture::{Capture, Family, Input};
use crate::launch::{self, Launch};

/// How to verify.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Whether every float operation counts as exact, whatever its flags.
    pub exact: bool,
    /// Seeds the search for inputs.
    pub seed: u64,
    /// Whether to take the first few inputs that give a result, and not search for more. For checking many programs.
    pub brief: bool,
}

/// How thoroughly a binary that passed was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// The sets of inputs that it ran on.
    pub worlds: usize,
    /// Its instructions.
    pub instructions: usize,
    /// Those that ran.
    pub instructions_run: usize,
    /// The numbers that were compared. Those not counted below were equal bit for bit.
    pub compared: usize,
    /// Those that differed by no more than rounding explains.
    pub rounded: usize,
    /// Those that differed where NIR leaves the result open, as after a NaN that no flag preserves.
    pub open: usize,
    /// Those that differed on a discontinuity or after cancellation, and neither passed nor failed.
    pub inconclusive: usize,
}

impl Report {
    /// The part of the instructions that ran, from 0 to 1.
    pub fn coverage(&self) -> f64 {
        self.instructions_run as f64 / self.instructions.max(1) as f64
    }
}

/// Checks a binary against a shader's NIR. The error names the first wrong result, or the emulator's fault.
///
/// To check several binaries of one shader, make a [`Reference`] once.
pub fn verify(input: &Input, binary: &[u8], launch: &Launch, options: Options) -> Result<Report> {
    Reference::new(input, launch, options)?.check(binary, launch)
}

/// Mesa's own binary in a capture, and its launch state.
pub fn mesa_binary(capture: &Capture) -> Result<(Vec<u8>, Launch)> {
    match capture.input.gpu.family() {
        Family::Amd => launch::amd::mesa(capture).map(|(launch, binary)| (binary, Launch::Amd(launch))),
        Family::Adreno => Ok((capture.binary()?, Launch::Adreno(launch::adreno::Launch::of_mesa(capture)?))),
    }
}

/// Checks Mesa's own code, which tests the emulator and the interpreter against each other.
///
/// Unlike [`verify`], it lets the code meet the Adreno's errata that Mesa 26.1 does not avoid.
pub fn verify_mesa(capture: &Capture, options: Options) -> Result<Report> {
    let (binary, launch) = mesa_binary(capture)?;
    Reference::new(&capture.input, &launch, options)?.check_and_cover(&binary, &launch).map(|(report, _)| report)
}
