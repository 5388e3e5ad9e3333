//! Explanations and answers as text.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};

use super::{Answer, Cause, Definition, Explanation, Outcome, Place, Step, Win};
use crate::rules::REFACTOR;
use crate::text::printable;

/// The most lines that one part of a win takes, unless all is asked for with `{:#}`.
const MOST_LINES: usize = 12;
/// The most places of each outcome that an answer shows, likewise.
const MOST_SHOWN: usize = 5;

/// Numbers in order, with runs as ranges.
fn ranges(numbers: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

fn instructions(counts: &BTreeMap<String, u32>) -> String {
    let all: Vec<String> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    if all.is_empty() { "nothing".into() } else { all.join(", ") }
}

fn part(f: &mut Formatter<'_>, label: &str, lines: Vec<String>) -> fmt::Result {
    let shown = if f.alternate() || lines.len() <= MOST_LINES + 1 { lines.len() } else { MOST_LINES };
    for (at, line) in lines[..shown].iter().enumerate() {
        writeln!(f, "  {:9}{}", if at == 0 { label } else { "" }, printable(line))?;
    }
    if shown < lines.len() { writeln!(f, "  {:9}and {} more", "", lines.len() - shown) } else { Ok(()) }
}

impl Display for Definition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.expression)
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { rule, value, left, right, backward } = self;
        match backward {
            false => write!(f, "{rule} at {value}: {left} => {right}"),
            true => write!(f, "{rule} at {value}: {right} <= {left}"),
        }
    }
}

/// `{:#}` leaves nothing out.
impl Display for Win {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.2} by {}", if self.saved < 0.0 { "loses" } else { "saves" }, self.saved.abs(), self.cause)?;
        match self.lines[..] {
            [] => writeln!(f)?,
            [line] => writeln!(f, ", line {line}")?,
            _ => writeln!(f, ", lines {}", ranges(&self.lines))?,
        }
        let lines = |definitions: &[Definition]| definitions.iter().map(Definition::to_string).collect();
        if self.cause == Cause::Rewriting {
            part(f, "before", lines(&self.before))?;
            part(f, "after", lines(&self.after))?;
            part(f, "given", lines(&self.given))?;
        } else {
            part(f, "value", lines(&self.before))?;
        }
        // Refactoring goes from the one expression to the other at a stroke, so its steps say little more.
        let steps = self.steps.chunk_by(|a, b| !f.alternate() && a.rule == REFACTOR && b.rule == REFACTOR);
        let step = |run: &[Step]| match run {
            [step] if f.alternate() || step.rule != REFACTOR => step.to_string(),
            _ => {
                let mut values: Vec<&str> = run.iter().map(|step| step.value.as_str()).collect();
                values.dedup();
                format!("{REFACTOR} at {}", values.join(", "))
            }
        };
        let steps = steps.map(step).collect();
        part(f, "rules", steps)?;
        part(f, "lowering", (!self.lowering.is_empty()).then(|| self.lowering.join(", ")).into_iter().collect())?;
        let code = match self.removed.is_empty() && self.added.is_empty() {
            true => "the same instructions, in other registers or forms".into(),
            false => format!("{} => {}", instructions(&self.removed), instructions(&self.added)),
        };
        part(f, "code", vec![code])
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Explanation {
    /// The totals and the `most` largest wins. With `whole`, each has all its lines and steps.
    pub fn text(&self, most: usize, whole: bool) -> String {
        let gain = self.before - self.after;
        let causes: Vec<String> =
            self.saved.iter().map(|(cause, saved)| format!("{:.2} by {cause}", saved + 0.0)).collect();
        let mut text =
            format!("cost {:.2} => {:.2}: saves {gain:.2} ({})\n", self.before, self.after, causes.join(", "));
        if self.effort == crate::compile::Effort::None {
            text += "The program is that of instruction selection alone.\n";
        }
        if self.flattened {
            text += "Short branches became selects. Both costs are of the shader with those selects.\n";
        }
        let (shown, rest) = self.wins.split_at(most.min(self.wins.len()));
        for (number, win) in (1..).zip(shown) {
            _ = if whole { write!(text, "\n{number}. {win:#}") } else { write!(text, "\n{number}. {win}") };
        }
        if !rest.is_empty() {
            let saved: f64 = rest.iter().map(|win| win.saved).sum();
            _ = writeln!(text, "\nand {} more, which together save {saved:.2}", rest.len());
        }
        text
    }
}

/// Every win. `{:#}` leaves nothing out of any.
impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(usize::MAX, f.alternate()))
    }
}

/// `{:#}` shows every place.
impl Display for Answer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", printable(&self.source), printable(&self.rule.replace('\t', " ")))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        for places in self.places.chunk_by(|a, b| a.outcome == b.outcome) {
            let heading = match places[0].outcome {
                Outcome::Used => "used",
                Outcome::NotChosen => "fired and not chosen",
                Outcome::Known => "nothing new",
                Outcome::Budget => "out of budget",
                Outcome::Meaningless => "no meaning",
                Outcome::Permission => "float permission refused",
                Outcome::Condition => "condition fails",
                Outcome::Pattern => "pattern does not match",
            };
            writeln!(f, "\n{heading}: {}", places.len())?;
            let shown = if f.alternate() { places.len() } else { places.len().min(MOST_SHOWN) };
            for Place { value, line, expression, reason, .. } in &places[..shown] {
                writeln!(f, "  {value}{}: {expression}", line.map_or(String::new(), |line| format!(", line {line}")))?;
                if !reason.is_empty() {
                    writeln!(f, "    {}", printable(reason))?;
                }
            }
            if shown < places.len() {
                writeln!(f, "  and {} more", places.len() - shown)?;
            }
        }
        Ok(())
    }
}
