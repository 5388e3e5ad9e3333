//! What a sweep is to try: from `--vary`, or from a file such as those in `experiments/`.

use std::path::Path;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize};

use crate::capture::Gpu;
use crate::figures::{FIGURES, Figure};
use crate::run::Setup;
use crate::{Error, Result, text};

const SHIPPED: [(&str, &str); 4] = [
    ("alias-rt", include_str!("../../experiments/alias-rt.toml")),
    ("dpp", include_str!("../../experiments/dpp.toml")),
    ("objectives", include_str!("../../experiments/objectives.toml")),
    ("shift-add", include_str!("../../experiments/shift-add.toml")),
];

/// The most points of a sweep. Each is a whole run.
const MOST_POINTS: usize = 256;
/// The most patterns to count. Each is a column, and may take megabytes once compiled.
const MOST_PATTERNS: usize = 64;

/// Some cost models to compare, and what to look at.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Experiment {
    /// A title.
    pub about: String,
    /// The GPUs that it is about. With none, it is about all.
    pub targets: Vec<Gpu>,
    /// The names of the figures to show. With none, the main ones are shown.
    pub figures: Vec<String>,
    /// Regular expressions, whose matching lines of assembly are counted.
    pub count: Vec<String>,
    /// The models. Each is set against the first.
    #[serde(rename(deserialize = "point"))]
    pub points: Vec<Point>,
}

/// One cost model of an experiment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Point {
    /// What its row is called.
    pub name: String,
    /// A file beside the experiment's, or a ready objective, that takes the place of `--cost-model`.
    pub cost_model: Option<String>,
    /// The keys that it changes, and their values.
    #[serde(default, deserialize_with = "assignments")]
    pub set: Vec<(String, String)>,
}

fn assignments<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, String)>, D::Error> {
    Vec::<String>::deserialize(from)?
        .iter()
        .map(|text| Setup::assignment(text).map_err(serde::de::Error::custom))
        .collect()
}

impl Experiment {
    /// Reads a file, or else the experiment that ships under that name.
    pub fn load(name: &Path) -> Result<Self> {
        let source = match SHIPPED.iter().find(|(known, _)| name.as_os_str() == *known) {
            _ if name.exists() && !name.is_dir() => text::read(name)?,
            Some(&(_, source)) => source.into(),
            None => {
                let names = SHIPPED.map(|(name, _)| name).join(", ");
                return Err(
                    Error::new(format!("there is no such experiment: those that ship are {names}")).in_file(name)
                );
            }
        };
        Self::parse(&source).map_err(|error| error.in_file(name))
    }

    /// Reads the text of a file.
    pub fn parse(source: &str) -> Result<Self> {
        text::toml(source).and_then(Self::checked)
    }

    /// Every combination of some keys' values, which commas separate. The last key changes fastest.
    pub fn grid(keys: &[(String, String)]) -> Result<Self> {
        let mut sets = vec![Vec::new()];
        for (key, values) in keys {
            if sets[0].iter().any(|(earlier, _)| earlier == key) {
                return Err(Error::new(format!("`{key}` is varied twice: give all its values at once")));
            } else if sets.len() * values.split(',').count() > MOST_POINTS {
                return Err(too_many());
            }
            let values: Vec<_> = values.split(',').map(|value| (key.clone(), value.trim().to_owned())).collect();
            sets = sets
                .iter()
                .flat_map(|set| values.iter().map(|one| [&set[..], std::slice::from_ref(one)].concat()))
                .collect();
        }
        let point = |set: Vec<(String, String)>| Point {
            name: set.iter().map(|(_, value)| &**value).collect::<Vec<_>>().join(", "),
            set,
            cost_model: None,
        };
        let about = keys.iter().map(|(key, _)| &**key).collect::<Vec<_>>().join(", ");
        Self { about, points: sets.into_iter().map(point).collect(), ..Self::default() }.checked()
    }

    /// The same, if it makes sense.
    pub fn checked(self) -> Result<Self> {
        if self.points.len() < 2 {
            return Err(Error::new("a sweep needs at least two points to compare"));
        } else if self.points.len() > MOST_POINTS {
            return Err(too_many());
        } else if self.count.len() > MOST_PATTERNS {
            return Err(Error::new(format!("a sweep may count at most {MOST_PATTERNS} patterns")));
        } else if let Some(name) = self.figures.iter().find(|name| Figure::named(name).is_none()) {
            let nearest = text::nearest(name, FIGURES.iter().map(|figure| figure.name));
            return Err(Error::new(format!("there is no figure `{name}`: the nearest is `{nearest}`")));
        }
        self.patterns().map(|_| self)
    }

    pub(super) fn patterns(&self) -> Result<Vec<Regex>> {
        self.count.iter().map(|pattern| Regex::new(pattern).map_err(|error| Error::new(error.to_string()))).collect()
    }
}

fn too_many() -> Error {
    Error::new(format!("a sweep may have at most {MOST_POINTS} points"))
}
