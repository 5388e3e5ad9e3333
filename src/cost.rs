//! Cost models: TOML files that hold every price, feature switch and objective weight.
//!
//! The shipped model of a GPU says which keys exist. A user's file and `--set` change values, and nothing else.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::capture::Gpu;
use crate::{Error, Result};

static SHIPPED: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/cost_models");

/// The cost model of one GPU.
#[derive(Clone, Debug)]
pub struct CostModel {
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
}

impl CostModel {
    /// The model that ships for a GPU.
    pub fn shipped(gpu: Gpu) -> Result<Self> {
        let name = format!("{}.toml", gpu.name());
        let text = SHIPPED.get_file(&name).and_then(|file| file.contents_utf8());
        let text = text.ok_or_else(|| Error::new(format!("no cost model ships for {}", gpu.name())))?;
        Ok(Self { table: parse(text).map_err(|error| error.in_file(name))? })
    }

    /// Takes over every value that a file gives.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        let read = |model: &mut Self| {
            let text = std::fs::read_to_string(path)?;
            let spans = toml::de::DeTable::parse(&text).ok();
            let mut values = Vec::new();
            flatten(&parse(&text)?, &mut Vec::new(), &mut values);
            values.into_iter().try_for_each(|(key, value)| {
                let offset = spans.as_ref().and_then(|spans| offset_of(spans.get_ref(), &key));
                model.assign(&key, value).map_err(|error| error.on_line(line_at(&text, offset.unwrap_or(0))))
            })
        };
        read(self).map_err(|error| error.in_file(path))
    }

    /// Sets the value of a dotted key, as `--set KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let value = value.trim().parse().map_err(|_| Error::new(format!("`{value}` is no value for `{key}`")))?;
        self.assign(&key.trim().split('.').map(String::from).collect::<Vec<_>>(), value)
    }

    /// The model as a type that names the keys that its reader needs.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        self.table.clone().try_into().map_err(|error| Error::new(format!("bad cost model: {}", error.message())))
    }

    fn assign(&mut self, key: &[String], value: Value) -> Result<()> {
        let name = key.join(".");
        let first = self.table.get_mut(&key[0]);
        let slot = key[1..].iter().fold(first, |slot, part| slot?.get_mut(part));
        let slot = slot.ok_or_else(|| Error::new(format!("the cost model has no key `{name}`")))?;
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
        // Only a figure's weight may be negative: more occupancy is better, but nothing has a negative price.
        let sensible = number.is_none_or(|number| number.is_finite() && (number >= 0.0 || key[0] == "objective"));
        *slot = match (&*slot, number) {
            _ if !sensible => return Err(Error::new(format!("`{name}` must be finite and not negative"))),
            (Value::Float(_), Some(number)) => Value::Float(number),
            (old, _) if old.same_type(&value) && !old.is_table() => value,
            (old, _) => return Err(Error::new(format!("`{name}` takes a value of type {}", old.type_str()))),
        };
        Ok(())
    }
}

fn parse(text: &str) -> Result<Table> {
    text.parse().map_err(|error: toml::de::Error| {
        Error::at(line_at(text, error.span().map_or(0, |span| span.start)), error.message().trim())
    })
}

fn line_at(text: &str, offset: usize) -> u32 {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32
}

fn offset_of(table: &toml::de::DeTable, key: &[String]) -> Option<usize> {
    let (name, value) = table.iter().find(|(name, _)| name.get_ref().as_ref() == key[0])?;
    if key.len() == 1 { Some(name.span().start) } else { offset_of(value.get_ref().as_table()?, &key[1..]) }
}

fn flatten(table: &Table, path: &mut Vec<String>, out: &mut Vec<(Vec<String>, Value)>) {
    for (name, value) in table {
        path.push(name.clone());
        match value {
            Value::Table(inner) => flatten(inner, path, out),
            _ => out.push((path.clone(), value.clone())),
        }
        path.pop();
    }
}
