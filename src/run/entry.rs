//! What a run knows of one shader.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use super::Setup;
use crate::capture::Gpu;
use crate::figures::Figure;
use crate::nir::Stage;
use crate::target::Figures;
use crate::verify;

/// One line of a journal. It holds no time, so the same command always leaves the same journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The path of its files within the run's folder, less the extension. Two runs are compared by this.
    pub name: String,
    /// The program that it comes from.
    pub application: String,
    /// The absolute path of its input.
    pub input: String,
    /// That of the SPIR-V or GLSL, if the input is a capture that the run has made of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shader: Option<String>,
    /// The options.
    pub setup: Setup,
    /// Its share of a run that was split.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// What came of it.
    pub outcome: Outcome,
}

impl Entry {
    /// The file that the user gave.
    pub fn given(&self) -> &str {
        self.shader.as_ref().unwrap_or(&self.input)
    }

    /// Its figures, if it was compiled.
    pub fn measured(&self) -> Option<&Measured> {
        if let Outcome::Compiled(measured) = &self.outcome { Some(measured) } else { None }
    }
}

/// What came of a shader.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The run has not come to it, or was stopped first.
    Unfinished,
    /// The error.
    Failed(String),
    /// Its files are written.
    Compiled(Box<Measured>),
}

/// The figures of a compiled shader.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    /// The GPU.
    pub target: Gpu,
    /// The pipeline stage.
    pub stage: Stage,
    /// The figures of our code.
    #[serde(deserialize_with = "figures")]
    pub shirr: Figures,
    /// Those of Mesa's, if the input has it.
    #[serde(deserialize_with = "optional_figures")]
    pub mesa: Option<Figures>,
    /// How thoroughly our code was verified, if at all.
    pub verification: Option<verify::Report>,
    /// A digest of the input.
    pub source: String,
    /// A digest of the build, the rules, the model and the options.
    pub compiler: String,
    /// A digest of our binary.
    pub code: String,
}

/// Shares the names, which a large run repeats millions of times. Another version of shirr may know more of them.
fn interned(figures: BTreeMap<&str, u32>) -> Figures {
    let intern = |name| Figure::named(name).map_or_else(|| egg::Symbol::new(name).as_str(), |figure| figure.name);
    figures.into_iter().map(|(name, value)| (intern(name), value.into())).collect()
}

fn figures<'de, D: Deserializer<'de>>(from: D) -> Result<Figures, D::Error> {
    Deserialize::deserialize(from).map(interned)
}

fn optional_figures<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Figures>, D::Error> {
    Ok(Option::deserialize(from)?.map(interned))
}

/// The `index`th of `count` shares of a run, from 1.
///
/// ```
/// let shard: shirr::run::Shard = "2/3".parse().unwrap();
/// assert_eq!((0..7).filter(|&at| shard.holds(at)).collect::<Vec<_>>(), [1, 4]);
/// assert!("0/3".parse::<shirr::run::Shard>().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// Which one this is.
    pub index: usize,
    /// How many there are.
    pub count: usize,
}

impl Shard {
    /// Whether the input at a position is this shard's. Inputs are dealt in turn, since neighbours are alike in size.
    pub fn holds(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            |(i, n): (&str, &str)| Some(Self { index: i.trim().parse().ok()?, count: n.trim().parse().ok()? });
        let shard = text.split_once('/').and_then(numbers);
        shard.filter(|shard| (1..=shard.count).contains(&shard.index)).ok_or("expected I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A shard, and what it is a shard of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The shard.
    pub shard: Shard,
    /// How many inputs all the shards have together.
    pub inputs: usize,
    /// A digest of their names.
    pub names: String,
}
