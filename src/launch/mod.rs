//! Launch state: all that a driver needs to run a binary.

pub mod adreno;
pub mod amd;
