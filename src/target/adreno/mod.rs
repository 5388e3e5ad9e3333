//! The Adreno a750 back end.

pub mod finish;
pub mod isa;
pub mod stats;
mod timing;
