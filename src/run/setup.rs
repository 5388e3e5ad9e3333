//! The options that decide what code comes out.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Digest;
use crate::capture::Gpu;
use crate::compile::{Effort, FloatPolicy, Options};
use crate::cost::CostModel;
use crate::{Result, rules};

/// The compiler's options, as the command line gives them and a run stores them. They print as a command line.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// How long to search
    #[arg(long, short, value_enum, default_value_t)]
    pub effort: Effort,
    /// What may happen to float results
    #[arg(long, value_enum, default_value_t)]
    pub float: FloatPolicy,
    /// On a750, keep the captured launch state, so that an unmodified Turnip can load the result
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_in: bool,
    /// A folder of rule files that replace or add to the shipped ones
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// A file of values for the cost model, or a ready objective: instructions, cycles, size or pressure
    #[arg(long, value_name = "FILE")]
    pub cost_model: Option<PathBuf>,
    /// Change one key of the cost model; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = Setup::assignment)]
    pub set: Vec<(String, String)>,
    /// Leave out these rules, rule files (float/sign) or folders, or `refactor`
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub without: Vec<String>,
    /// Do not saturate: rewrite destructively, in these phases of rules, files or folders (a+b,c)
    #[arg(long, value_name = "PHASE,...", value_delimiter = ',')]
    pub greedy: Vec<String>,
    /// The seed of the search
    #[arg(long, value_name = "N", default_value_t)]
    pub search_seed: u32,
}

impl Setup {
    /// Splits `KEY=VALUE`.
    pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
        Ok((key.trim().into(), value.trim().into()))
    }

    /// The options for a compiler.
    pub fn options(&self) -> Options {
        let Self { effort, float, drop_in, rules, cost_model, set, without, greedy, search_seed: seed } = self.clone();
        Options { effort, float, drop_in, rules, cost_model, set, without, greedy, seed, ..Default::default() }
    }

    /// The same, with paths that hold in any working folder.
    pub fn anchored(&self) -> Self {
        let anchor = |path: &PathBuf| match std::path::absolute(path) {
            Ok(absolute) => PathBuf::from(&*absolute.to_string_lossy()),
            Err(_) => path.clone(),
        };
        let model = |path: &PathBuf| if path.is_file() { anchor(path) } else { path.clone() };
        Self { rules: self.rules.as_ref().map(anchor), cost_model: self.cost_model.as_ref().map(model), ..self.clone() }
    }

    /// A digest of all that decides a GPU's code but the shader: this build of shirr, the rules, the model's values
    /// and the options. Files count by what they say, not by where they are.
    pub fn digest(&self, gpu: Gpu) -> Result<Digest> {
        let model = CostModel::new(gpu, self.cost_model.as_deref(), &self.set)?;
        let rest = Self { rules: None, cost_model: None, set: Vec::new(), ..self.clone() };
        let digest = Digest::of_build()?.and(gpu.name()).and(model.to_string()).and(format!("{rest:?}"));
        self.rules.iter().try_fold(digest, |digest, folder| and_rules(digest, folder))
    }
}

fn and_rules(digest: Digest, folder: &Path) -> Result<Digest> {
    Ok(rules::files(Some(folder))?.iter().fold(digest, |digest, (_, (path, text))| {
        digest.and(path.strip_prefix(folder).unwrap_or(path).as_os_str().as_encoded_bytes()).and(text)
    }))
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn word(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(pair) => pair.iter().map(word).collect::<Vec<_>>().join("="),
                other => other.to_string(),
            }
        }
        let [ours, plain] = [self, &Self::default()].map(|setup| serde_json::to_value(setup).unwrap_or_default());
        write!(f, "--effort {}", word(&ours["effort"]))?;
        let differs = |&(name, value): &(&String, &Value)| name != "effort" && *value != plain[name];
        for (name, value) in ours.as_object().into_iter().flatten().filter(differs) {
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                write!(f, " --{}", name.replace('_', "-"))?;
                if !item.is_boolean() {
                    write!(f, " {}", word(item))?;
                }
            }
        }
        Ok(())
    }
}
