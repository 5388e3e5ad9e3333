//! Text files as people save them, cut into numbered lines.

use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The largest input file. A capture of a 10,000-instruction shader takes a few megabytes.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// How much of a faulty line an error repeats.
const EXCERPT_CHARS: usize = 60;
/// What Mesa's logger puts before each line.
const LOG_PREFIX: &str = "MESA: info:";

/// A line that is not blank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its number in the file, from 1.
    pub number: u32,
    /// Its text, with no log prefix and no space around it.
    pub text: String,
}

/// Reads a file of a bounded size.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::from(error).in_file(path))? as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)).in_file(path));
    }
    Ok(bytes)
}

/// Reads a text file: UTF-8, or UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes[2..].chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
    };
    Ok(match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned(),
    })
}

/// The lines of a text that are not blank, whatever ends them. A terminal's colours are dropped, and a web page's
/// no-break spaces are spaces.
pub fn lines(text: &str) -> Vec<Line> {
    let text =
        console::strip_ansi_codes(text.trim_start_matches('\u{feff}')).replace("\r\n", "\n").replace('\u{a0}', " ");
    let bare = |line: &str| line.split_once(LOG_PREFIX).map_or(line, |(_, rest)| rest).trim().to_owned();
    let numbered = text.split(['\n', '\r']).zip(1..).map(|(line, number)| Line { number, text: bare(line) });
    numbered.filter(|line| !line.text.is_empty()).collect()
}

/// The start of a text, fit to be quoted in an error.
pub fn excerpt(text: &str) -> String {
    printable(&text.chars().take(EXCERPT_CHARS).chain(text.chars().nth(EXCERPT_CHARS).map(|_| '…')).collect::<String>())
}

/// A text that can neither steer a terminal nor start a new line.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// A count with its noun.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How alike two names are, from 0 to 1000.
pub fn likeness(a: &str, b: &str) -> u32 {
    (1000.0 * strsim::normalized_damerau_levenshtein(&excerpt(a).to_lowercase(), &b.to_lowercase())) as u32
}

/// The one of some names that is most like a wrong one.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    names.into_iter().max_by_key(|name| likeness(wrong, name)).unwrap_or_default()
}

/// The number of the line that holds a byte.
pub fn line_at(text: &str, offset: usize) -> u32 {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32
}

/// Parses TOML. An error has its line.
pub fn toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text)
        .map_err(|error| Error::at(line_at(text, error.span().map_or(0, |span| span.start)), error.message().trim()))
}
