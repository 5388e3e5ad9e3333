//! `shirr rules check`.

use std::path::PathBuf;

use clap::Args;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::json;

use crate::cli::{Common, Output, batch};
use crate::prove::{DEFAULT_WORK, Entry, Listing, Prover, Verdict};
use crate::text::{count, printable};
use crate::{Error, Result};

/// The arguments of `shirr rules check`.
#[derive(Args)]
pub struct Arguments {
    /// Rule files, or folders of them [default: the shipped rules]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only the rule with this name; may be repeated
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// The work that Z3 may spend on one question, in the units of its rlimit
    #[arg(long, value_name = "N", default_value_t = DEFAULT_WORK, value_parser = clap::value_parser!(u32).range(1..))]
    work: u32,
    /// Fail unless at least this share of the rules is proven and none is unchecked
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    require: Option<u8>,
}

/// Checks each rule, and lists those that are not proven.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let listing = Listing::read(&arguments.paths)?;
    if let Some(name) = arguments.rule.iter().find(|name| listing.entries.iter().all(|entry| entry.name != *name)) {
        return Err(Error::new(format!("there is no rule `{name}`")));
    }
    let family = common.target.map(|gpu| gpu.family());
    let wanted = |entry: &&Entry| {
        let serves = listing.meanings(entry).family.zip(family).is_none_or(|(own, wanted)| own == wanted);
        serves && (arguments.rule.is_empty() || arguments.rule.iter().any(|name| name == entry.name))
    };
    let entries: Vec<&Entry> = listing.entries.iter().filter(wanted).collect();
    if entries.is_empty() {
        return Err(Error::new("there is no rule to check"));
    }
    let (prover, bar) = (Prover::new(arguments.work)?, ProgressBar::new(entries.len() as u64));
    let check = |entry: &&Entry| {
        let verdict = batch::guarded(|| prover.check_entry(&listing, entry));
        bar.inc(1);
        verdict.map_err(|error| error.on_line(entry.line).in_file(&entry.path))
    };
    let verdicts: Result<Vec<Verdict>> = entries.par_iter().with_max_len(1).map(check).collect();
    bar.finish_and_clear();

    let (mut text, mut rows, mut counts) = (String::new(), Vec::new(), [0; Verdict::KINDS.len()]);
    for (Entry { path, line, name, .. }, verdict) in entries.iter().copied().zip(verdicts?) {
        if verdict != Verdict::Proven {
            text += &format!("{}: {verdict}\n", printable(&format!("{}:{line}: {name}", path.display())));
        }
        counts[verdict.rank()] += 1;
        let mut row = json!(verdict);
        (row["name"], row["file"], row["line"]) = (json!(name), json!(path.to_string_lossy()), json!(line));
        rows.push(row);
    }
    let [proven, tested, unchecked, refuted] = counts;
    let parts = counts.iter().zip(Verdict::KINDS).filter(|&(&count, kind)| count > 0 || kind != "unchecked");
    let parts: Vec<String> = parts.map(|(count, kind)| format!("{count} {kind}")).collect();
    text += &format!("{}: {}\n", count(rows.len(), "rule"), parts.join(", "));
    let missed = arguments.require.filter(|&share| unchecked > 0 || proven * 100 < usize::from(share) * rows.len());
    if let Some(share) = missed {
        text += &format!("{share}% must be proven, and none may be unchecked\n");
    }
    let json = json!({ "proven": proven, "tested": tested, "unchecked": unchecked, "refuted": refuted, "rules": rows });
    Ok(Output { text, json, failed: refuted > 0 || missed.is_some() })
}
