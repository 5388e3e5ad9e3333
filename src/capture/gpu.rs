//! The GPUs that shirr compiles for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gpu {
    /// Radeon RX 6800, GFX10.3.
    Navi21,
    /// Radeon RX Vega, GFX9.
    Vega10,
    /// Adreno 750.
    A750,
}

/// Targets that share a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// In place of ACO.
    Amd,
    /// In place of ir3.
    Adreno,
}

impl Family {
    /// Every family.
    pub const ALL: [Family; 2] = [Family::Amd, Family::Adreno];

    /// The name of its folder of rules, and of its table in a cost model.
    pub fn name(self) -> &'static str {
        match self {
            Family::Amd => "amd",
            Family::Adreno => "adreno",
        }
    }
}

impl Gpu {
    /// Every target.
    pub const ALL: [Gpu; 3] = [Gpu::Navi21, Gpu::Vega10, Gpu::A750];

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        match self {
            Gpu::Navi21 => "navi21",
            Gpu::Vega10 => "vega10",
            Gpu::A750 => "a750",
        }
    }

    /// Its family.
    pub fn family(self) -> Family {
        match self {
            Gpu::Navi21 | Gpu::Vega10 => Family::Amd,
            Gpu::A750 => Family::Adreno,
        }
    }

    /// Whether it runs waves of this many lanes.
    pub fn has_wave_size(self, lanes: u32) -> bool {
        matches!((self, lanes), (_, 64) | (Gpu::Navi21, 32) | (Gpu::A750, 128))
    }

    /// The target that a Vulkan device name denotes.
    pub(crate) fn from_device(name: &str) -> Result<Self> {
        let marks = [("RADV NAVI21", Gpu::Navi21), ("RADV VEGA10", Gpu::Vega10), ("Adreno (TM) 750", Gpu::A750)];
        marks.iter().find(|(mark, _)| name.contains(mark)).map(|&(_, gpu)| gpu).ok_or_else(|| unsupported(name))
    }
}

fn unsupported(name: &str) -> Error {
    let names = Gpu::ALL.map(Gpu::name).join(", ");
    Error::new(format!("unsupported GPU `{}`: the targets are {names}", crate::text::excerpt(name)))
}

impl FromStr for Gpu {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|gpu| gpu.name().eq_ignore_ascii_case(name)).ok_or_else(|| unsupported(name))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
