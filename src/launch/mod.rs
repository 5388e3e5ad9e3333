//! Launch state: all that a driver needs to run a binary.

pub mod adreno;
pub mod amd;

use serde::{Deserialize, Serialize};

/// The launch state of a binary of either family.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Launch {
    /// For navi21 or vega10.
    Amd(amd::Launch),
    /// For a750.
    Adreno(adreno::Launch),
}
