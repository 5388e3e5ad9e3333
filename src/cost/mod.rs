//! Cost models: TOML files that hold every price, feature switch and objective weight.
//!
//! The shipped model of a GPU says which keys exist, beside a weight for each of its figures. Other files and `--set`
//! change values, and nothing else. Which instructions a GPU has is its back end's knowledge, so no model adds one.

mod file;
mod limits;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::capture::Gpu;
use crate::figures::Figure;
use crate::{Error, Result, text};

static SHIPPED: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/cost_models");

/// The cost model of one GPU. It prints as a file that gives every key.
///
/// ```
/// # use shirr::{capture::Gpu, cost::CostModel};
/// let mut model = CostModel::shipped(Gpu::Navi21)?;
/// let error = model.set("prices.trnas", "2").unwrap_err();
/// assert_eq!(error.message, "navi21's cost model has no key `prices.trnas`: the nearest is `prices.trans`");
/// # Ok::<(), shirr::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CostModel {
    gpu: Gpu,
    table: Table,
}

/// The part of a cost model that the shared passes read.
#[derive(Clone, Debug, Deserialize)]
pub struct Weights {
    /// The weight of each figure of a finished program. The program with the lowest sum wins.
    pub objective: BTreeMap<String, f64>,
    /// The switches, which rules read with `(has NAME)`.
    pub features: BTreeMap<String, bool>,
    /// The weights of extraction.
    pub extraction: ExtractionWeights,
    /// Which branches may become selects.
    pub flatten: Option<crate::flatten::Limits>,
    /// What steers the refactoring of sums and products.
    pub refactor: Option<crate::refactor::Prices>,
}

/// The weights of extraction.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct ExtractionWeights {
    /// What each enclosing loop multiplies a price by.
    pub loop_weight: f32,
    /// Whether annealing and the exact extractor go on from the greedy extraction.
    pub search: bool,
}

impl CostModel {
    /// The shipped model, under a file or a ready objective, under single keys.
    pub fn new(gpu: Gpu, file: Option<&Path>, keys: &[(String, String)]) -> Result<Self> {
        let mut model = Self::shipped(gpu)?;
        file.iter().try_for_each(|path| model.load(path))?;
        keys.iter().try_for_each(|(key, value)| model.set(key, value))?;
        if model.read::<Weights>()?.objective.values().all(|&weight| weight == 0.0) {
            let error = Error::new("every weight under `objective` is 0, so no program is better than another");
            return Err(file.into_iter().fold(error, Error::in_file));
        }
        Ok(model)
    }

    /// The model that ships for a GPU.
    pub fn shipped(gpu: Gpu) -> Result<Self> {
        // Each key that is meant for another GPU is checked against that one's model.
        static MODELS: LazyLock<[Result<CostModel>; Gpu::ALL.len()]> = LazyLock::new(|| Gpu::ALL.map(CostModel::parse));
        MODELS[gpu as usize].clone()
    }

    fn parse(gpu: Gpu) -> Result<Self> {
        let name = format!("{gpu}.toml");
        let text = SHIPPED.get_file(&name).and_then(|file| file.contents_utf8()).expect("each GPU has a model");
        let mut table: Table = text::toml(text).map_err(|error| error.in_file(name))?;
        if let Some(Value::Table(objective)) = table.get_mut("objective") {
            for figure in Figure::of(gpu.family()) {
                objective.entry(figure.name).or_insert(Value::Float(0.0));
            }
        }
        Ok(Self { gpu, table })
    }

    /// Takes over every value that a file, or the ready objective of that name, gives.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        file::load(self, path)
    }

    /// Sets the value of a dotted key, as `--set KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let value = value.trim();
        // A shell user writes `.5`, which TOML does not allow.
        let parsed = value.parse().ok().or(value.parse().ok().map(Value::Float));
        self.assign(&key.trim().split('.').collect::<Vec<_>>(), parsed.unwrap_or_else(|| value.into()))
    }

    /// The model as a type that names the keys that its reader needs.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        self.table.clone().try_into().map_err(|error| Error::new(format!("bad cost model: {}", error.message())))
    }

    /// Every dotted key, with its value.
    pub fn values(&self) -> BTreeMap<String, &Value> {
        let mut open: Vec<_> = self.table.iter().map(|(name, value)| (name.clone(), value)).collect();
        let mut values = BTreeMap::new();
        while let Some((key, value)) = open.pop() {
            match value {
                Value::Table(inner) => open.extend(inner.iter().map(|(name, value)| (format!("{key}.{name}"), value))),
                _ => values.extend([(key, value)]),
            }
        }
        values
    }

    /// Sets a key, which may start with the GPU or the family that it is meant for.
    fn assign(&mut self, key: &[&str], value: Value) -> Result<()> {
        match scope(key[0])[..] {
            [] => self.assign_own(key, value),
            ref gpus if gpus.contains(&self.gpu) => self.assign_own(&key[1..], value),
            // A mistake is one whichever shaders a run happens to hold.
            [other, ..] => Self::shipped(other)?.assign_own(&key[1..], value),
        }
    }

    fn assign_own(&mut self, key: &[&str], value: Value) -> Result<()> {
        let (name, gpu) = (key.join("."), self.gpu);
        let first = key.first().and_then(|&part| self.table.get_mut(part));
        let is_heading = value.as_table().is_some_and(Table::is_empty);
        match key.iter().skip(1).fold(first, |slot, &part| slot?.get_mut(part)) {
            None if is_heading && key.is_empty() => {}
            Some(Value::Table(_)) if is_heading => {}
            Some(Value::Table(_)) | None => return Err(self.unknown(&name)),
            Some(slot) => *slot = limits::checked(gpu, &name, slot, value)?,
        }
        Ok(())
    }

    fn unknown(&self, key: &str) -> Error {
        let has_it = |&gpu: &Gpu| Self::shipped(gpu).is_ok_and(|model| model.values().contains_key(key));
        let advice = match Gpu::ALL.into_iter().find(has_it).map(|gpu| gpu.family().name()) {
            Some(family) => format!("write `{family}.{key}` to set it for that family alone"),
            None => {
                // What is written may be a key less its table, a table, or a key behind a misspelt scope.
                let keys = self.values().into_keys().collect::<Vec<_>>();
                let likeness = |known: &&String| {
                    let (table, leaf) = known.rsplit_once('.').unwrap_or_default();
                    let behind = key.split_once('.').map_or(key, |(_, rest)| rest);
                    let forms = [(key, known.as_str(), 100), (key, leaf, 95), (key, table, 90), (behind, known, 85)];
                    forms.map(|(a, b, trust)| text::likeness(a, b) * trust).into_iter().max()
                };
                format!("the nearest is `{}`", keys.iter().rev().max_by_key(likeness).expect("a model has keys"))
            }
        };
        Error::new(format!("{}'s cost model has no key `{}`: {advice}", self.gpu, text::excerpt(key)))
    }
}

impl fmt::Display for CostModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(f)
    }
}

/// The GPUs that the first part of a key limits it to. There are none if it names neither a GPU nor a family.
fn scope(name: &str) -> Vec<Gpu> {
    Gpu::ALL.into_iter().filter(|gpu| name == gpu.name() || name == gpu.family().name()).collect()
}
