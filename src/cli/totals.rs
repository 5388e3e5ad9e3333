//! The table that ends a run: its figures, summed and set against Mesa's.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::report::{Total, Totals};
use crate::run::Measured;
pub use crate::text::count;

/// The table for one target.
#[derive(Default)]
pub struct Table {
    /// The shaders that have figures on both sides.
    compared: Totals,
    /// Those that have none for Mesa, and are in no total.
    not_compared: usize,
}

impl Table {
    /// Adds a shader.
    pub fn add(&mut self, measured: &Measured) {
        match &measured.mesa {
            Some(mesa) => self.compared.add(mesa, &measured.shirr),
            None => self.not_compared += 1,
        }
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let row = |t: &Total| json!({ "mesa": t.before, "shirr": t.after, "down": t.down, "up": t.up });
        let figures: BTreeMap<_, _> = self.compared.rows().map(|(figure, total)| (figure.name, row(total))).collect();
        json!({ "compared": self.compared.shaders, "not_compared": self.not_compared, "figures": figures })
            .serialize(to)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.compared.shaders > 0 {
            let shaders = count(self.compared.shaders, "shader");
            writeln!(f, "  {shaders:22}{:>10}{:>10}{:>10}{:>7}{:>7}", "Mesa", "shirr", "change", "down", "up")?;
        }
        for (figure, total) in self.compared.rows().filter(|(_, total)| total.before + total.after > 0) {
            // Under Mesa's name, the key alone would pass for Mesa's own statistic.
            let name = if figure.name == "copies" { "copies (plain moves)" } else { figure.name };
            let (change, Total { before, after, down, up, .. }) = (total.change(), total);
            writeln!(f, "  {name:22}{before:>10}{after:>10}{change:>10}{down:>7}{up:>7}")?;
        }
        if self.not_compared > 0 {
            writeln!(f, "  not compared, for want of Mesa's code: {}", count(self.not_compared, "shader"))?;
        }
        Ok(())
    }
}
