//! A report in the forms that Mesa's commit messages use.

use std::collections::BTreeMap;
use std::fmt;

use super::{LeftOut, Report, Summary, Total, Totals, aligned};
use crate::figures::Figure;
use crate::text::{count, printable};

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Before: {}\nAfter:  {}", printable(&self.before), printable(&self.after))?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "Warning: {warning}"))?;
        if !self.left_out.is_empty() {
            let all = count(self.shaders.len() + self.left_out.len(), "shader");
            writeln!(f, "Warning: the totals leave out {} of {all}, named at the end", self.left_out.len())?;
        }
        for (gpu, summary) in &self.targets {
            write!(f, "\n=== {gpu} ===\n\n{summary}")?;
        }
        let mut reasons: BTreeMap<&str, Vec<&LeftOut>> = BTreeMap::new();
        self.left_out.iter().for_each(|shader| reasons.entry(shader.reason).or_default().push(shader));
        for (reason, shaders) in reasons {
            writeln!(f, "\nLeft out, {reason} ({}):", shaders.len())?;
            for LeftOut { name, error, .. } in shaders {
                let error = error.map(|error| format!(": {error}")).unwrap_or_default();
                writeln!(f, "  {}{}", printable(name), printable(&error))?;
            }
        }
        Ok(())
    }
}

/// The figures that are worth a line: instructions, and any other that changed somewhere.
fn changed(totals: &Totals) -> impl Iterator<Item = (Figure, &Total)> {
    totals.rows().filter(|(figure, total)| total.moved() || figure.name == "instructions")
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (figure, total) in changed(self) {
            write!(f, "{}: {} -> {} ({})", figure.label, total.before, total.after, total.change())?;
            if total.down > 0 && total.up > 0 {
                let share = |part: u64| 100.0 * part as f64 / total.before as f64;
                let (fall, rise) = (format!("-{:.2}%", share(total.fall)), format!("+{:.2}%", share(total.rise)));
                let (gains, losses) = if figure.rises { (rise, fall) } else { (fall, rise) };
                write!(f, "; split: {gains}, {losses}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { all, affected, applications } = self;
        let share = 100.0 * affected.shaders as f64 / all.shaders as f64;
        writeln!(f, "Totals from {}:\n{all}", count(all.shaders, "shader"))?;
        write!(f, "Totals from {} ({share:.2}% of {}) affected shaders:\n{affected}", affected.shaders, all.shaders)?;
        if affected.shaders == 0 {
            return Ok(());
        }

        let counts = changed(all).map(|(figure, total)| {
            let (helped, hurt) = total.helped_and_hurt(figure);
            vec![figure.label.into(), helped.to_string(), hurt.to_string()]
        });
        let head = ["SHADERS", "helped", "HURT"].map(String::from).to_vec();
        write!(f, "\n{}", aligned(&[head].into_iter().chain(counts).collect::<Vec<_>>()))?;

        let columns: Vec<Figure> = changed(all).map(|(figure, _)| figure).filter(|figure| figure.main).collect();
        let row = |name: &str, totals: &Totals| {
            let cell = |total: Total| if total.before == total.after { ".".into() } else { total.change() };
            let cells = columns.iter().map(|figure| cell(totals.get(figure.name)));
            [name.to_owned(), totals.shaders.to_string()].into_iter().chain(cells).collect()
        };
        let head = ["PERCENTAGE DELTAS", "Shaders"].into_iter().chain(columns.iter().map(|figure| figure.label));
        let mut rows = vec![head.map(String::from).collect()];
        rows.extend(applications.iter().map(|(name, totals)| row(name, totals)));
        rows.extend([row("All affected", affected), row("Total", all)]);
        write!(f, "\n{}", aligned(&rows))
    }
}
