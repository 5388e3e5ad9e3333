//! Tables for a terminal or a commit message.

use crate::text::printable;

/// Lines up some rows of cells: the first column to the left, and the others to the right.
///
/// ```
/// let rows = [vec!["".to_owned(), "Instrs".into()], vec!["game".into(), "-1%".into()]];
/// assert_eq!(shirr::report::aligned(&rows), "      Instrs\ngame     -1%\n");
/// ```
pub fn aligned(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |at: usize| rows.iter().filter_map(|row| Some(row.get(at)?.chars().count())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, &width))| {
            let (cell, gap) = (printable(cell), " ".repeat(width - cell.chars().count()));
            if at == 0 { cell + &gap } else { gap + &cell }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
