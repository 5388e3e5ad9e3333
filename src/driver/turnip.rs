//! The two parts of an Adreno capture that Vulkan's reports leave out: the final NIR, and the bytes of the code.

use super::device::Sections;
use crate::launch::adreno::Kept;
use crate::{Error, Result, text};

/// How far before its hash a cached variant has its size: more than `struct ir3_info` takes.
const SIZE_WITHIN: usize = 256;
/// How far after its hash a cached variant has its code: more than the rest of `struct ir3_shader_variant` takes.
const CODE_WITHIN: usize = 16 << 10;

/// Adds the NIR from the driver's log, and the code from its pipeline cache.
pub(super) fn complete(sections: &mut Sections, log: &str, cache: &[u8]) -> Result<()> {
    let missing = |what: &str| Error::new(format!("this Turnip does not give {what} as Mesa 26.1 and 26.2 do"));
    let listing = sections.iter().find(|(title, _)| title == "IR3 Assembly").map_or("", |(_, text)| text);
    let listing = text::lines(listing);
    let hash = Kept::hash(&listing).map_err(|_| missing("its assembly"))?;
    let nir = final_nir(log, hash).ok_or_else(|| missing("its NIR"))?;
    let code = code(cache, hash).ok_or_else(|| missing("its binary"))?;
    let word = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n";
    let binary = code.chunks(size_of::<u64>()).map(word).collect();
    sections.extend([("NIR (final form)".into(), nir), ("Binary".into(), binary)]);
    Ok(())
}

/// The NIR that the log has just before the code with this hash.
fn final_nir(log: &str, hash: &str) -> Option<String> {
    let bare = |line| str::strip_prefix(line, text::LOG_PREFIX).map(|line| line.strip_prefix(' ').unwrap_or(line));
    let lines: Vec<&str> = log.lines().filter_map(bare).collect();
    let before = &lines[..lines.iter().position(|line| line.contains(hash))?];
    let start = before.iter().rposition(|line| line.starts_with("NIR (final form)"))?;
    Some(before[start + 1..].iter().map(|line| format!("{line}\n")).collect())
}

/// The code with its constant data. The cache holds C structures whose layout changes between versions, so this tries
/// each nearby place. The hash, which covers the code and one byte for the wave size, tells when it has the right one.
fn code<'a>(cache: &'a [u8], hash: &str) -> Option<&'a [u8]> {
    let at = cache.windows(hash.len()).position(|window| window == hash.as_bytes())?;
    let number = |at: usize| Some(u32::from_le_bytes(*cache.get(at..)?.first_chunk()?) as usize);
    // `ir3_info` starts with the size of the whole, the offset of the constant data, and the code's dwords in 16 bits.
    let size = |start: usize| {
        let (whole, data, code) = (number(start)?, number(start + 4)?, 4 * (number(start + 8)? & 0xffff));
        (0 < code && code <= whole && data <= whole && whole % size_of::<u64>() == 0).then_some(whole)
    };
    let is_it = |code: &&[u8]| {
        let mut hasher = blake3::Hasher::new();
        hasher.update(code);
        [0, 1].iter().any(|&wide| hasher.clone().update(&[wide]).finalize().to_hex().as_str() == hash)
    };
    let sizes: Vec<usize> = (at.saturating_sub(SIZE_WITHIN)..at).filter_map(size).collect();
    let starts = (at..at + CODE_WITHIN).step_by(size_of::<u32>());
    starts.flat_map(|start| sizes.iter().filter_map(move |size| cache.get(start..start + size))).find(is_it)
}
