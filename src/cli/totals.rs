//! A run's figures, summed and set against Mesa's.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::target::Figures;

/// One figure over some shaders.
#[derive(Default, Serialize)]
struct Total {
    mesa: u64,
    shirr: u64,
    /// In how many shaders ours is the lower.
    down: usize,
    up: usize,
}

/// The totals for one target.
#[derive(Default, Serialize)]
pub struct Totals {
    /// The shaders that have figures on both sides.
    compared: usize,
    /// Those that have none for Mesa, and are in no total.
    not_compared: usize,
    figures: BTreeMap<&'static str, Total>,
}

impl Totals {
    /// Adds a shader.
    pub fn add(&mut self, ours: &Figures, mesa: Option<&Figures>) {
        let Some(mesa) = mesa else {
            self.not_compared += 1;
            return;
        };
        self.compared += 1;
        for (name, ours, mesa) in ours.iter().filter_map(|(name, &ours)| Some((name, ours, *mesa.get(name)?))) {
            let total = self.figures.entry(name).or_default();
            total.mesa += mesa;
            total.shirr += ours;
            total.down += usize::from(ours < mesa);
            total.up += usize::from(ours > mesa);
        }
    }
}

/// A count with its noun.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.compared > 0 {
            writeln!(
                f,
                "  {:22}{:>10}{:>10}{:>10}{:>7}{:>5}",
                count(self.compared, "shader"),
                "Mesa",
                "shirr",
                "change",
                "down",
                "up"
            )?;
        }
        let mut rows: Vec<_> = self.figures.iter().filter(|(_, total)| total.mesa + total.shirr > 0).collect();
        rows.sort_by_key(|&(&name, _)| (name != "instructions", name != "occupancy"));
        for (name, Total { mesa, shirr, down, up }) in rows {
            let change = match mesa {
                0 => "new".to_owned(),
                _ => format!("{:+.2}%", 100.0 * (*shirr as f64 / *mesa as f64 - 1.0)),
            };
            writeln!(f, "  {name:22}{mesa:>10}{shirr:>10}{change:>10}{down:>7}{up:>5}")?;
        }
        if self.not_compared > 0 {
            writeln!(f, "  not compared, for want of Mesa's code: {}", count(self.not_compared, "shader"))?;
        }
        Ok(())
    }
}
