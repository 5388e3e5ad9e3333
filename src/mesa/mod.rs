//! Mesa's algebraic rules: reading those of a checkout into our syntax, and writing ours in its own.

mod convert;
mod print;

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

pub use print::to_python;

use crate::{Error, Result};

/// Where a checkout keeps its rules.
const FOLDER: &str = "src/compiler/nir";
const FILE: &str = "nir_opt_algebraic.py";

/// One side of a rule of Mesa's, or a part of one.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Expression {
    /// An operation's name with its marks, then its operands.
    Apply(Vec<Expression>),
    /// That name, or a variable.
    Word(String),
    Number {
        number: String,
    },
}

/// A rule as Mesa has it.
#[derive(Clone, Debug, Deserialize)]
pub struct MesaRule {
    /// The pass that it is in.
    pub pass: String,
    /// Its place there, from 1.
    pub number: u32,
    /// Its two sides in Python.
    pub text: String,
    /// What the back end's options must be, in C.
    pub condition: String,
    /// Whether that is false for a back end that sets no option.
    pub optional: bool,
    /// What Mesa expects of its own test of the rule: `PASS`, `XFAIL` or `UNSUPPORTED`.
    pub status: String,
    search: Expression,
    replace: Expression,
}

impl MesaRule {
    /// Its name among our rules, such as `mesa-late-12`.
    pub fn name(&self) -> String {
        let pass = self.pass.trim_start_matches("nir_opt").trim_start_matches("_algebraic");
        format!("mesa{}-{}", pass.replace(|c: char| !c.is_ascii_alphanumeric(), "-"), self.number)
    }

    /// The lines of a rule file that say the same, or why there are none. A conversion whose width Mesa leaves open
    /// takes a line for each width.
    pub fn convert(&self) -> Result<Vec<String>, String> {
        convert::lines(self)
    }
}

/// The rules of a checkout. This runs its `nir_opt_algebraic.py` with `python3`, and writes nothing there.
pub fn read(checkout: &Path) -> Result<Vec<MesaRule>> {
    let folder = checkout.join(FOLDER);
    if !folder.join(FILE).is_file() {
        return Err(Error::new(format!("this is no checkout of Mesa: it has no {FOLDER}/{FILE}")).in_file(checkout));
    }
    let output = Command::new("python3").args(["-I", "-B", "-c", include_str!("dump.py")]).arg(&folder).output();
    let output =
        output.map_err(|error| Error::new(format!("cannot run python3, which reads Mesa's rules: {error}")))?;
    let last_line = |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().last().unwrap_or_default().to_owned();
    let rules = match output.status.success() {
        true => serde_json::from_str::<Vec<MesaRule>>(&last_line(&output.stdout)).map_err(|error| error.to_string()),
        false => Err(format!("Python failed: {}", last_line(&output.stderr))),
    };
    let rules = rules.and_then(|rules| if rules.is_empty() { Err("it makes no rules".into()) } else { Ok(rules) });
    rules.map_err(|message| Error::new(message).in_file(folder.join(FILE)))
}
