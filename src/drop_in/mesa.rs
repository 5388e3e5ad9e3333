//! The state that Turnip takes from its own code and does not print. An override may need no more than that code did.

use std::collections::BTreeSet;

use super::listing::{Statement, statements};
use crate::capture::Capture;
use crate::launch::adreno::{Kept, Launch, figure};
use crate::{Error, Result};

/// Checks the text of an override against the code that it replaces.
pub fn check_against_mesa(capture: &Capture, text: &str) -> Result<()> {
    let (launch, lines) = (Launch::of_mesa(capture)?, capture.section("IR3 Assembly").unwrap_or_default());
    let (ours, theirs) = (statements(text.lines()), statements(lines.iter().map(|line| line.text.as_str())));
    // A lost `alias.rt` line would leave no other trace.
    let (listed, all) = (theirs.len(), figure(lines, "dwords")? as usize / 2);
    if listed < all {
        return Err(Error::new(format!("Mesa's listing has only {listed} of its {all} instructions")));
    }
    if let Some(missing) = switches(&ours, &launch).difference(&switches(&theirs, &launch)).next() {
        return Err(Error::new(format!("it uses {missing}, which Turnip turns on only if its own code does")));
    }
    if let Some(location) = last_varying(&ours).filter(|&last| Some(last) > last_varying(&theirs)) {
        return Err(Error::new(format!("it reads varying {location}, and Turnip supplies none past its own last")));
    }
    if let Some(place) = Kept::of(&capture.input)?.place(&launch.interface)
        && theirs.iter().flat_map(Statement::units).all(|unit| place.contains(&unit))
        && ours.iter().flat_map(Statement::units).max() > place.last().copied()
    {
        return Err(Error::new("it uses a register in which another shader with this hash could pass an input on"));
    }
    Ok(())
}

/// What the hardware must be told that a program uses.
fn switches(code: &[Statement], launch: &Launch) -> BTreeSet<&'static str> {
    const SAMPLING: &[&str] = &["bindless textures", "bindless samplers"];
    let needed = |statement: &Statement| -> &[&str] {
        match statement.opcode() {
            "kill" => &["`kill`"],
            "dsxpp" | "dsypp" => &["whole quads"],
            _ if !statement.mnemonic.contains(".base") => &[],
            "ldc" => &["bindless uniform buffers"],
            // With no result it warms the cache of texture descriptors.
            "resinfo" if statement.is_discarded() => &SAMPLING[..1],
            "resinfo" | "ldib" | "stib" | "atomic" => &["bindless storage"],
            name if name.starts_with("sam") || name.starts_with("gather") || name == "getlod" => SAMPLING,
            _ => &SAMPLING[..1],
        }
    };
    let prefetched = launch.interface.prefetches.iter().flat_map(|_| SAMPLING);
    code.iter().flat_map(needed).chain(prefetched).copied().collect()
}

/// The highest location of a varying that is read.
fn last_varying(code: &[Statement]) -> Option<u32> {
    let last = |statement: &Statement| {
        let operand = statement.operands.get(1).filter(|_| !statement.is_discarded())?;
        let first: u8 = operand.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()?;
        let more = match statement.opcode() {
            "bary" | "flat" if operand.contains("(r)") => statement.repeats(),
            "bary" | "flat" => 0,
            "ldlv" => statement.loaded().saturating_sub(1),
            _ => return None,
        };
        Some(u32::from(first) + more)
    };
    code.iter().filter_map(last).max()
}
