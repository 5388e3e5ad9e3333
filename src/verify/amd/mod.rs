//! The AMD emulator.

pub mod isa;
