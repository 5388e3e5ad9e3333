//! Experiments on the rules: what each is worth over many shaders, and what pairs are worth together.
//!
//! The search is random, and leaving out any rule that has fired sends it down another path. So every difference is
//! measured under several seeds, and comes with the margin within which it may be noise.

mod ablation;
mod estimate;
mod interaction;

pub use ablation::{Ablation, Group, Loss, Plan, Row};
pub use estimate::Estimate;
pub use interaction::{Candidate, Pair, Survey, Worth};
