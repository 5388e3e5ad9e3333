//! The back end for AMD's GFX9 and GFX10.3.

pub mod fetch;
pub mod hazards;
pub mod isa;
pub mod stats;
pub mod waits;
