//! The code and the explanations that a report's page shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;

use super::cached::{Caching, numbering};
use super::job::Job;
use super::{batch, logs};
use crate::capture::Capture;
use crate::compile::Compiler;
use crate::explain::explain;
use crate::report::{Detail, Report, Row};
use crate::run::{Cache, Digest, Entry, Measured, Run};
use crate::{Error, Map, Result};

/// The options that say how much a page holds.
#[derive(Args)]
pub struct Detailing {
    /// The most shaders whose code the page holds; those that changed most come first
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "html")]
    details: usize,
    /// Leave the explanations out of the page; each compiles its shader again
    #[arg(long, requires = "html")]
    no_explain: bool,
    #[command(flatten)]
    caching: Caching,
}

impl Detailing {
    /// The details of the shaders that changed most. What cannot be had is said so in its place.
    pub fn gather<'a>(&self, report: &Report<'a>, before: Option<&Run>, after: &Run) -> BTreeMap<&'a str, Detail> {
        let mut rows: Vec<&Row> = report.shaders.iter().collect();
        // In millionths, since the page opens with the largest changes in proportion.
        let moved = |row: &Row| {
            let (&before, &after) = (row.before.get("instructions")?, row.after.get("instructions")?);
            (1_000_000 * before.abs_diff(after)).checked_div(before)
        };
        rows.sort_by_cached_key(|row| Reverse((moved(row), row.affected)));
        rows.truncate(self.details);

        let entry = |row: &&Row<'a>| Some((Path::new(row.name), (row.name, after.get(row.name)?)));
        let entries: Map<&Path, (&str, &Entry)> = rows.iter().filter_map(entry).collect();
        let job = |(name, entry): &(&str, &Entry)| Job::new(&entry.input, name);
        let (mut jobs, cache) = (entries.values().map(job).collect::<Vec<_>>(), self.caching.open());
        logs::find_again(&mut jobs, |job| entries[&*job.stem].1.measured().map_or("", |measured| &measured.source));
        let details = batch::run(&jobs, |job| {
            let (name, entry) = entries[&*job.stem];
            let measured = entry.measured().expect("it was compared");
            let capture = batch::guarded(|| capture(job, measured));
            let capture = || capture.as_ref().map_err(Clone::clone);
            let ours = |run: &Run| run.assembly(name);
            let shown = |part: Result<String>| part.map_err(|error| error.to_string());
            let why = || shown(capture().and_then(|capture| explanation(capture, entry, measured, &cache)));
            let detail = Detail {
                before: shown(before.map_or_else(|| capture().map(Capture::listing), ours)),
                after: shown(ours(after)),
                explanation: (!self.no_explain).then(why),
            };
            Ok((name, detail))
        });
        details.into_iter().flatten().collect()
    }
}

/// The capture that a shader was compiled from.
fn capture(job: &Job, measured: &Measured) -> Result<Capture> {
    if Digest::of(job.text()?).short() != measured.source {
        return Err(Error::new("this input has changed since the run").in_file(&job.path));
    }
    job.capture(Some(measured.target))
}

fn explanation(capture: &Capture, entry: &Entry, measured: &Measured, cache: &Cache) -> Result<String> {
    let key = entry.setup.digest(measured.target)?.and(&measured.source).and(numbering(capture)).and("explanation");
    let (code, text) = cache.get_or_make(key, || {
        batch::guarded(|| {
            let explanation = explain(&Compiler::new(measured.target, &entry.setup.options())?, &capture.input)?;
            Ok((Digest::of(&explanation.compiled.binary).short(), explanation.to_string()))
        })
    })?;
    let stale = || Error::new("shirr, its rules or its cost model have changed, and no longer give this code");
    if code == measured.code { Ok(text) } else { Err(stale()) }
}
