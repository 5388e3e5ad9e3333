//! A sweep as SVG: a panel for each target and figure, with a bar for each point's change from the first.

use super::{Row, Sweep, with_change};
use crate::figures::Figure;
use crate::text::{count, printable};

const MARGIN: f64 = 16.0;
const LINE: f64 = 22.0;
/// A generous width of a character.
const CHARACTER: f64 = 7.5;
/// The room in a panel for its bars, and for the numbers to their right.
const BARS: f64 = 120.0;
const NUMBERS: f64 = 140.0;
/// Panels in a row.
const ACROSS: usize = 3;

const STYLE: &str = "text{font:12px sans-serif;fill:#1b1f27}.title{font-weight:bold}line{stroke:#626b7a}\
                     .helped{fill:#0a66c2}.hurt{fill:#c2410c}";

fn label(x: f64, y: f64, class: &str, text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{}\" class=\"{class}\">{text}</text>\n", y + LINE - 7.0)
}

fn panel(x: f64, y: f64, figure: Figure, rows: &[Row]) -> String {
    let totals: Vec<_> = rows.iter().map(|row| row.all.get(figure.name)).collect();
    let changes = totals.iter().map(|total| total.after as f64 - total.before as f64);
    let (least, most) = changes.clone().fold((0.0, 0.0), |(least, most), change| (change.min(least), change.max(most)));
    let place = |change: f64| x + BARS * (change - least) / (most - least).max(1.0);

    let mut svg = label(x, y, "title", figure.label);
    for ((&total, change), line) in totals.iter().zip(changes).zip(1..) {
        let (top, left) = (y + LINE * f64::from(line), place(change.min(0.0)));
        if change != 0.0 {
            let (width, class) =
                (place(change.max(0.0)) - left, if (change > 0.0) == figure.rises { "helped" } else { "hurt" });
            let (top, height) = (top + 4.0, LINE - 8.0);
            svg += &format!(
                "<rect x=\"{left:.1}\" y=\"{top}\" width=\"{width:.1}\" height=\"{height}\" class=\"{class}\"/>\n"
            );
        }
        svg += &label(x + BARS + 8.0, top, "", &with_change(total));
    }
    let (zero, top, bottom) = (place(0.0), y + LINE, y + LINE * (1 + rows.len()) as f64);
    svg + &format!("<line x1=\"{zero:.1}\" x2=\"{zero:.1}\" y1=\"{top}\" y2=\"{bottom}\"/>\n")
}

impl Sweep<'_> {
    /// The plot.
    pub fn to_svg(&self) -> String {
        let room = |text: &str| CHARACTER * text.chars().count() as f64 + MARGIN;
        let left = MARGIN + self.experiment.points.iter().map(|point| room(&point.name)).fold(150.0, f64::max);
        let mut svg = label(MARGIN, MARGIN, "title", &self.experiment.about);
        let (mut width, mut y) = (MARGIN + room(&self.experiment.about), MARGIN + 1.5 * LINE);
        for (&gpu, rows) in &self.targets {
            for figures in self.figures(gpu).chunks(ACROSS) {
                svg += &label(MARGIN, y, "title", &format!("{gpu}, {}", count(rows[0].all.shaders, "shader")));
                svg.extend(
                    rows.iter().zip(1..).map(|(row, line)| label(MARGIN, y + LINE * f64::from(line), "", row.point)),
                );
                let start = |column: usize| left + (BARS + NUMBERS) * column as f64;
                svg.extend(figures.iter().enumerate().map(|(column, &figure)| panel(start(column), y, figure, rows)));
                (width, y) = (width.max(start(figures.len())), y + LINE * (rows.len() as f64 + 1.75));
            }
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{y}\" viewBox=\"0 0 {width} {y}\">\n\
             <style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{svg}</svg>\n"
        )
    }
}
