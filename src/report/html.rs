//! A report as one web page that needs no other file.
//!
//! All data enters the page as JSON, and its script only ever sets text, so no name can become markup.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{LeftOut, Report, Row, Summary};
use crate::capture::Gpu;
use crate::nir::Stage;

/// What the page shows when a shader is chosen.
#[derive(Serialize)]
pub struct Detail {
    /// The assembly on the left, or why it cannot be had.
    pub before: Result<String, String>,
    /// The assembly on the right.
    pub after: Result<String, String>,
    /// Why the code on the right is as it is, unless that was not asked for.
    pub explanation: Option<Result<String, String>>,
}

#[derive(Serialize)]
struct Page<'a> {
    before: &'a str,
    after: &'a str,
    warnings: &'a [String],
    targets: Vec<Target<'a>>,
    left_out: &'a [LeftOut<'a>],
}

#[derive(Serialize)]
struct Target<'a> {
    name: Gpu,
    /// Each figure's name and label, whether more is better, and whether it is a main one.
    figures: Vec<(&'static str, &'static str, bool, bool)>,
    summary: &'a Summary<'a>,
    shaders: Vec<Shader<'a>>,
}

/// A name, an application, a stage, and the figures before and after. Keys would triple the size of a large page.
type Shader<'a> = (&'a str, &'a str, Stage, Vec<u64>, Vec<u64>, Option<&'a Detail>);

impl Report<'_> {
    /// The page, with the details of some shaders by name.
    pub fn to_html(&self, details: &BTreeMap<&str, Detail>) -> String {
        let targets = self.targets.iter().map(|(&name, summary)| {
            let used = summary.all.rows().filter(|(_, total)| total.before + total.after > 0);
            let figures: Vec<_> = used.map(|(one, _)| (one.name, one.label, one.rises, one.main)).collect();
            let rows = self.shaders.iter().filter(|row| row.target == name);
            let shaders = rows.map(|&Row { name, application, stage, before, after, .. }| {
                let [before, after] = [before, after]
                    .map(|side| figures.iter().map(|figure| side.get(figure.0).copied().unwrap_or(0)).collect());
                (name, application, stage, before, after, details.get(name))
            });
            Target { name, summary, shaders: shaders.collect(), figures }
        });
        let Self { before, after, warnings, left_out, .. } = self;
        let page = Page { before, after, warnings, targets: targets.collect(), left_out };
        // Within a script element, only `<` can end the element or start a comment.
        let data = serde_json::to_string(&page).expect("all keys are text").replace('<', "\\u003c");
        let [style, script] = [include_str!("page.css"), include_str!("page.js")];
        format!(include_str!("page.html"), style = style, script = script, data = data)
    }
}
