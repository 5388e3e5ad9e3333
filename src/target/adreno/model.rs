//! The keys of `cost_models/a750.toml` that this back end reads. The file explains each.

use serde::Deserialize;

/// A cost model.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Model {
    pub objective: Objective,
    pub features: Features,
    pub prices: Prices,
    pub waits: Waits,
    pub limits: Limits,
}

/// The weights that the last ordering of instructions heeds.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Objective {
    pub instructions: f32,
    pub ss_stall: f32,
    pub sy_stall: f32,
    pub registers: f32,
}

/// The hardware features that may be used.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Features {
    pub preamble: bool,
    pub alias_rt: bool,
    pub alias_tex: bool,
    pub scalar_alu: bool,
    pub predication: bool,
}

/// The prices of extraction.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Prices {
    pub alu: f32,
    pub special: f32,
    pub scalar: f32,
    pub shared_read: f32,
    pub vector_predicate: f32,
    pub copy: f32,
    pub alias: f32,
    pub texture: f32,
    pub memory: f32,
    pub branch: f32,
    pub preamble: f32,
    pub const_slot: f32,
    pub late_preamble: f32,
}

/// The prices of scheduling.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Waits {
    pub ss: f32,
    pub ss_cycle: f32,
    pub sy: f32,
    pub sy_cycle: f32,
}

/// Sizes.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Limits {
    pub graphics_consts: u32,
    pub compute_consts: u32,
    pub const_gap: u32,
    pub predicated: u32,
}
