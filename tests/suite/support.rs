//! Every scalar operation at every width, uniform and divergent: it is either refused by name or compiled right, and
//! `docs/support.md` says which. `SHIRR_BLESS=1` rewrites that table.

use std::collections::BTreeMap;

use rayon::prelude::*;
use shirr::capture::Gpu;
use shirr::compile::{Compiler, Effort};
use shirr::kernel::Kernel;
use shirr::ops::{Kind, Op};

use crate::pipeline;

const HEADER: &str = "| Operations | navi21 | vega10 | a750 |\n|---|---|---|---|\n";

/// A kernel that applies an operation to inputs within its domain.
fn kernel(op: Op, bits: u8, source: &str) -> String {
    let (mut text, mut operands, name) = (String::from("(kernel"), String::new(), op.name());
    for (i, ty) in op.inputs().iter().enumerate() {
        let width = ty.width(bits);
        let ty = if width == 1 {
            "bool".into()
        } else {
            format!("{}{width}", if ty.kind == Kind::Float { 'f' } else { 'u' })
        };
        text += &format!(" ({source} {ty} x{i})");
        operands += &match i {
            1 if name.starts_with("extract") || name.starts_with("insert") => {
                format!(" {}", (bits / if name.ends_with('8') { 8 } else { 16 }).saturating_sub(1))
            }
            1.. if name.ends_with("bitfield_extract") => format!(" (iand x{i} 3)"),
            _ if name.ends_with("relaxed") => format!(" (iand x{i} 0xfffff)"),
            _ if name.starts_with("f2i") || name.starts_with("f2u") => " (fmin (fabs x0) 100)".into(),
            _ => format!(" x{i}"),
        };
    }
    // AMD takes angles in turns, so its sine of radians rounds twice.
    match op {
        Op::Fsin | Op::Fcos => format!("{text} ({op}{operands}))"),
        _ => format!("{text} (exact ({op}{operands})))"),
    }
}

/// The widths at which a target has an operation, as a cell of the table.
fn widths(compiler: &Compiler, gpu: Gpu, op: Op) -> String {
    let works = |bits, source| {
        let text = kernel(op, bits, source);
        match pipeline::check(compiler, gpu, &Kernel::parse_all(&text).unwrap()[0].to_nir(gpu).unwrap()) {
            Ok(report) => report.compared > 0,
            Err(error) if error.message.starts_with("unsupported") => false,
            Err(error) => panic!("{gpu}: {text}: {error}"),
        }
    };
    let is_logic = matches!(op, Op::Mov | Op::Bcsel | Op::Iand | Op::Ior | Op::Ixor | Op::Inot | Op::Ieq | Op::Ine);
    let candidates: &[u8] = match op.inputs()[0] {
        _ if !op.is_unsized() => &[32],
        _ if is_logic => &[1, 8, 16, 32, 64],
        first if first.kind == Kind::Bool => &[1],
        _ if op.name().ends_with("_u16") || op.name().ends_with("_i16") => &[16, 32, 64],
        _ => &[8, 16, 32, 64],
    };
    let found =
        candidates.iter().filter(|&&bits| op.has_width(bits) && works(bits, "uniform") & works(bits, "divergent"));
    let found: Vec<_> = found.map(|bits| if op.is_unsized() { bits.to_string() } else { "yes".into() }).collect();
    if found.is_empty() { "no".into() } else { found.join(" ") }
}

#[test]
fn the_table_of_operations_is_true() {
    let compilers = Gpu::ALL.map(|gpu| (pipeline::compiler(gpu, Effort::None), gpu));
    let cells = |&op: &Op| compilers.each_ref().map(|(compiler, gpu)| widths(compiler, *gpu, op)).join(" | ");
    let mut groups: BTreeMap<String, Vec<Op>> = BTreeMap::new();
    for (&op, cells) in Op::ALL.iter().zip(Op::ALL.par_iter().map(cells).collect::<Vec<_>>()) {
        groups.entry(cells).or_default().push(op);
    }
    let mut rows: Vec<_> = groups.into_iter().collect();
    rows.sort_by_key(|(_, ops)| ops[0]);
    let names = |ops: &[Op]| ops.iter().map(|op| format!("`{op}`")).collect::<Vec<_>>().join(" ");
    let table: String = rows.iter().map(|(cells, ops)| format!("| {} | {cells} |\n", names(ops))).collect();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/support.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, documented) = page.split_once(HEADER).expect("the page ends in the table");
    if std::env::var_os("SHIRR_BLESS").is_some() {
        std::fs::write(path, format!("{before}{HEADER}{table}")).unwrap();
    } else {
        assert!(documented == table, "docs/support.md should have this, which SHIRR_BLESS=1 writes:\n{table}");
    }
}
