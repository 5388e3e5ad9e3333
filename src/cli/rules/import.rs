//! `shirr rules import`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde_json::json;

use crate::cli::{Output, files};
use crate::mesa::{self, MesaRule};
use crate::text::count;
use crate::{Error, Result};

/// What each file that this writes opens with. A file that does not is somebody's own, and is not replaced.
const HEADER: &str =
    "; Converted from Mesa's nir_opt_algebraic.py by `shirr rules import`, and under that file's licence.\n";

/// The rules that every back end gets, those that an option turns on, and those that are left out.
const FILES: [&str; 3] = ["mesa.rules", "mesa-optional.rules", "mesa-skipped.txt"];

/// The arguments of `shirr rules import`.
#[derive(Args)]
pub struct Arguments {
    /// A checkout of Mesa. Its nir_opt_algebraic.py is run with python3
    #[arg(value_name = "MESA_DIR")]
    checkout: PathBuf,
    /// The folder to write mesa.rules, mesa-optional.rules and mesa-skipped.txt in
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
}

/// The comment that goes above a rule.
fn origin(rule: &MesaRule) -> String {
    let condition = if rule.condition == "true" { String::new() } else { format!(" if {}", rule.condition) };
    let status = if rule.status == "XFAIL" { " (Mesa's own test expects it to fail)" } else { "" };
    format!("; {}{condition}{status}", rule.text).replace(char::is_control, " ")
}

/// Converts the rules, and writes them with a list of those that are left out.
pub fn run(arguments: &Arguments) -> Result<Output> {
    let paths = FILES.map(|name| arguments.output.join(name));
    for path in paths.iter().filter(|path| path.exists()) {
        if !crate::text::read(path)?.starts_with(HEADER.trim_end()) {
            return Err(Error::new("this file is no earlier import, so it is not replaced").in_file(path));
        }
    }
    let rules = mesa::read(&arguments.checkout)?;
    let converted: Vec<_> = rules.par_iter().map(MesaRule::convert).collect();
    let (mut texts, mut skipped, mut reasons) = (FILES.map(|_| HEADER.to_owned()), Vec::new(), BTreeMap::new());
    for (rule, lines) in rules.iter().zip(&converted) {
        match lines {
            Ok(lines) => texts[usize::from(rule.optional)] += &format!("\n{}\n{}\n", origin(rule), lines.join("\n")),
            Err(reason) => {
                texts[2] += &format!("\n{}\n{}: {reason}\n", origin(rule), rule.name());
                skipped.push(json!({ "name": rule.name(), "rule": rule.text, "reason": reason }));
                *reasons.entry(reason.split(": `").next().unwrap_or_default()).or_insert(0) += 1;
            }
        }
    }
    paths.iter().zip(&texts).try_for_each(|(path, text)| files::write(path, text.as_bytes()))?;

    let (imported, lines) = (rules.len() - skipped.len(), converted.iter().flatten().map(Vec::len).sum());
    let share = 100.0 * imported as f64 / rules.len() as f64;
    let mut text =
        format!("{imported} of {} imported ({share:.1}%), as {}\n", count(rules.len(), "rule"), count(lines, "line"));
    if !skipped.is_empty() {
        text += &format!("{} lists the other {}:\n", paths[2].display(), skipped.len());
    }
    let mut reasons: Vec<(&str, usize)> = reasons.into_iter().collect();
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.1));
    text.extend(reasons.iter().map(|(reason, count)| format!("{count:6}  {reason}\n")));
    let json = json!({ "rules": rules.len(), "imported": imported, "lines": lines, "skipped": skipped });
    Ok(Output { text, json, failed: false })
}
