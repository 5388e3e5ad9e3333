//! A report as CSV: a row for each shader, compared or not.

use super::{LeftOut, Report, Row};

/// A text that a spreadsheet will not take for a formula.
fn inert(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

impl Report<'_> {
    /// The shaders' figures as CSV.
    pub fn to_csv(&self) -> String {
        let mut figures = Vec::new();
        for (figure, _) in self.targets.values().flat_map(|summary| summary.all.rows()) {
            figures.extend(Some(figure.name).filter(|name| !figures.contains(name)));
        }
        // Quoting keeps a name whole in a spreadsheet that splits at semicolons or tabs too.
        let mut out = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
        let mut write = |words: [&str; 6], numbers: Vec<String>| {
            out.write_record(words.map(inert).into_iter().chain(numbers)).expect("rows are equally long");
        };
        let sides = figures.iter().flat_map(|name| ["before", "after"].map(|side| inert(&format!("{name}_{side}"))));
        write(["name", "application", "target", "stage", "status", "error"], sides.collect());
        for Row { name, application, target, stage, affected, before, after } in &self.shaders {
            let cells = figures.iter().flat_map(|name| [before.get(name), after.get(name)]);
            let cells = cells.map(|value| value.map(u64::to_string).unwrap_or_default());
            let status = if *affected { "affected" } else { "unaffected" };
            write([name, application, target.name(), &stage.to_string(), status, ""], cells.collect());
        }
        for LeftOut { name, application, reason, error } in &self.left_out {
            write(
                [name, application, "", "", reason, error.unwrap_or_default()],
                vec![String::new(); 2 * figures.len()],
            );
        }
        String::from_utf8(out.into_inner().expect("memory can be written")).expect("every cell is text")
    }
}
