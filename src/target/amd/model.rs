//! The AMD part of a cost model. `cost_models/navi21.toml` explains each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::isa::{Chip, Class, Inst};

/// Prices, switches and limits.
#[derive(Clone, Debug, Deserialize)]
pub struct Model {
    pub objective: Objective,
    pub features: Features,
    prices: BTreeMap<String, f32>,
    pub extras: Extras,
    pub queues: Queues,
    pub late: Late,
    pub loads: Loads,
    /// The prices again, by [`Class`].
    #[serde(skip)]
    by_class: Vec<f32>,
}

/// The weights that the back end heeds.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Objective {
    pub vgprs: f32,
}

/// The switches that the back end reads. Rules read the others.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Features {
    pub dpp: bool,
    pub dpp_after_allocation: bool,
    pub dpp8: bool,
    pub sdwa: bool,
    pub mixed_precision: bool,
    pub packed: bool,
    pub cmpx: bool,
    pub skip_helpers: bool,
}

/// What is added to the price of an instruction's class.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Extras {
    pub word: f32,
    pub tie: f32,
    pub vcc: f32,
    pub vector_constant: f32,
    pub carry: f32,
}

/// The prices that the scheduler weighs.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Queues {
    pub wait: f32,
    pub stall: f32,
    pub run: f32,
    pub interlock: f32,
}

/// The limits on scalar loads.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Loads {
    pub spare_bytes: u32,
}

/// The limits of the passes after allocation.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Late {
    pub wait_merge_distance: usize,
    pub scalar_clause: usize,
    pub vector_clause: usize,
    pub skip_cycles: u32,
}

impl Model {
    /// Indexes the prices. A class with no price of its own costs one instruction.
    pub fn indexed(self) -> Self {
        let by_class = Class::ALL.iter().map(|class| self.prices.get(class.spelling()).copied().unwrap_or(1.0));
        Self { by_class: by_class.collect(), ..self }
    }

    /// The price of an instruction of a class.
    pub fn class_price(&self, class: Class) -> f32 {
        self.by_class[class as usize]
    }

    /// The price of an instruction.
    pub fn price(&self, inst: &Inst, chip: Chip) -> f32 {
        self.class_price(inst.class()) + self.extras.word * (inst.words(chip) - 1) as f32
    }
}
