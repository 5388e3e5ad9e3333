//! Sums of figures, before and after.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::figures::{FIGURES, Figure};
use crate::target::Figures;

/// One figure over some shaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    /// The sum before.
    pub before: u64,
    /// The sum after.
    pub after: u64,
    /// How much it fell by, in the shaders where it fell.
    pub fall: u64,
    /// How much it rose by, in the others.
    pub rise: u64,
    /// In how many shaders it fell.
    pub down: usize,
    /// In how many it rose.
    pub up: usize,
}

impl Total {
    /// The change in percent. There is none from nothing to something.
    pub fn percent(&self) -> Option<f64> {
        match self.before {
            0 => (self.after == 0).then_some(0.0),
            before => Some(100.0 * (self.after as f64 - before as f64) / before as f64),
        }
    }

    /// The change as a report writes it.
    ///
    /// ```
    /// let total = shirr::report::Total { before: 14728, after: 14308, ..Default::default() };
    /// assert_eq!(total.change(), "-2.85%");
    /// ```
    pub fn change(&self) -> String {
        self.percent().map_or("new".into(), |percent| format!("{percent:+.2}%"))
    }

    /// In how many shaders a figure got better, and in how many worse.
    pub fn helped_and_hurt(&self, figure: Figure) -> (usize, usize) {
        if figure.rises { (self.up, self.down) } else { (self.down, self.up) }
    }

    /// Whether it changed in any shader.
    pub fn moved(&self) -> bool {
        self.down + self.up > 0
    }
}

/// Every figure over some shaders.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// How many shaders.
    pub shaders: usize,
    figures: BTreeMap<&'static str, Total>,
}

impl Totals {
    /// Adds a shader. A figure that one side lacks is left out of both.
    pub fn add(&mut self, before: &Figures, after: &Figures) {
        self.shaders += 1;
        for (name, before, after) in after.iter().filter_map(|(&name, &after)| Some((name, *before.get(name)?, after)))
        {
            let total = self.figures.entry(name).or_default();
            total.before += before;
            total.after += after;
            total.fall += before.saturating_sub(after);
            total.rise += after.saturating_sub(before);
            total.down += usize::from(after < before);
            total.up += usize::from(after > before);
        }
    }

    /// The total of one figure.
    pub fn get(&self, name: &str) -> Total {
        self.figures.get(name).copied().unwrap_or_default()
    }

    /// Each figure with its total, in the order of a report.
    pub fn rows(&self) -> impl Iterator<Item = (Figure, &Total)> {
        let unknown = self.figures.keys().filter(|name| Figure::named(name).is_none());
        let unknown = unknown.map(|&name| Figure { name, label: name, family: None, rises: false, main: false });
        FIGURES.iter().copied().chain(unknown).filter_map(|figure| Some((figure, self.figures.get(figure.name)?)))
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let row = |(figure, total): (Figure, &Total)| {
            let (Total { before, after, fall, rise, .. }, (helped, hurt)) = (total, total.helped_and_hurt(figure));
            let row = json!({
                "before": before, "after": after, "percent": total.percent(),
                "fall": fall, "rise": rise, "helped": helped, "hurt": hurt,
            });
            (figure.name, row)
        };
        json!({ "shaders": self.shaders, "figures": self.rows().map(row).collect::<BTreeMap<_, _>>() }).serialize(to)
    }
}
