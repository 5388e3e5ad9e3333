//! The offers that the back end makes to extraction, and the instructions of those that are chosen.

pub mod alu;
pub mod calls;
pub mod forms;
pub mod moves;
pub mod names;
pub mod template;
mod waves;
