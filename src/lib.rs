#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

pub use api::{Compiler, Program, Shader};
pub use capture::{Family, Gpu};
pub use compile::{Effort, FloatPolicy, Options};
pub use error::{Error, Result};
pub use explain::{Cause, Definition, Explanation, Step, Win};
pub use target::Figures;
pub use verify::Report as Verification;

mod api;
mod guard;

// All below is internal, and public only for the binary, the tests and the fuzzers. Clippy sees it, so that it
// asks for doc comments there too.

// The one place that names the hasher. It is unseeded, so iteration order is the same on every run.
#[doc(hidden)]
pub use fxhash::{FxHashMap as Map, FxHashSet as Set};

#[cfg_attr(not(clippy), doc(hidden))]
pub mod capture;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod cli;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod compile;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod cost;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod driver;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod drop_in;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod egraph;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod error;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod explain;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod extract;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod figures;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod flatten;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod index;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod ir;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod kernel;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod launch;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod mesa;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod mir;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod nir;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod ops;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod poles;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod prove;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod refactor;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod regalloc;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod report;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod rules;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod run;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod schedule;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod select;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod study;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod suggest;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod sweep;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod target;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod text;
#[cfg_attr(not(clippy), doc(hidden))]
pub mod verify;
