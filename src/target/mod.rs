//! What each GPU family brings to the shared pipeline.

pub mod adreno;
pub mod amd;
