//! Verification: the interpreter and the emulators.

pub mod amd;
pub mod adreno;
pub mod cell;
pub mod memory;
pub mod outcome;
pub mod texture;
pub mod world;

pub use cell::{Cell, Precision, Round, fma};
pub use memory::{Memory, Space, Texel};
pub use outcome::{Damage, Fault, FaultKind, Message, Mutant, Outcome, Output, STEP_BUDGET};
pub use texture::{Dim, Query, Sample, Shape};
pub use world::{Barycentric, Resource, System, World};
