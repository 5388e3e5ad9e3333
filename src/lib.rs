//! shirr is a superoptimizing shader compiler: Mesa's NIR in, verified AMD and Adreno machine code out.

pub mod capture;
pub mod cli;
pub mod compile;
pub mod cost;
pub mod driver;
pub mod egraph;
pub mod error;
pub mod explain;
pub mod extract;
pub mod figures;
pub mod flatten;
mod guard;
pub mod index;
pub mod ir;
pub mod kernel;
pub mod launch;
pub mod mesa;
pub mod mir;
pub mod nir;
pub mod ops;
pub mod poles;
pub mod prove;
pub mod refactor;
pub mod regalloc;
pub mod report;
pub mod rules;
pub mod run;
pub mod schedule;
pub mod select;
pub mod study;
pub mod suggest;
pub mod sweep;
pub mod target;
pub mod text;
pub mod verify;

// The one place that names the hasher. It is unseeded, so iteration order is the same on every run.
pub use fxhash::{FxHashMap as Map, FxHashSet as Set};

pub use error::{Error, Result};
