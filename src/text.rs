//! Text files as people save them, cut into numbered lines.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The largest input file. A capture of a 10,000-instruction shader takes a few megabytes.
pub(crate) const MAX_FILE_BYTES: u64 = 256 << 20;
/// How much of a faulty line an error repeats.
const EXCERPT_CHARS: usize = 60;
/// What Mesa's logger puts before each line.
pub(crate) const LOG_PREFIX: &str = "MESA: info:";

/// A line that is not blank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its number in the file, from 1.
    pub number: u32,
    /// Its text, with no log prefix and no space around it.
    pub text: String,
}

/// The files in a folder and its subfolders, in order, or else the file itself. Links are followed.
///
/// Hidden files are left out: they include the `._NAME` that macOS leaves beside each file in an archive, and the
/// `.#NAME` that leads nowhere while Emacs has a file open.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_hidden =
        |path: &Path| path != folder && path.file_name().unwrap_or_default().to_string_lossy().starts_with('.');
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() || entry.depth() == 0 && !folder.is_dir() => {
                files.push(entry.into_path())
            }
            Err(error) if !error.path().is_some_and(is_hidden) => return Err(Error::new(error.to_string())),
            _ => {}
        }
    }
    Ok(files)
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

/// Reads a text file. See [`decode`].
pub fn read(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path)?).into_owned())
}

/// The text in UTF-8, or in UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// As [`decode`], for a stream.
pub fn decoder(source: impl Read) -> impl Read {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(source)
}

/// A text without a terminal's colours, and with spaces for a web page's no-break spaces.
pub fn plain(text: &str) -> Cow<'_, str> {
    match text.is_ascii() && !text.contains('\x1b') {
        true => text.into(),
        false => console::strip_ansi_codes(text.trim_start_matches('\u{feff}')).replace('\u{a0}', " ").into(),
    }
}

/// The [`plain`] lines of a text that are not blank, whatever ends them.
pub fn lines(text: &str) -> Vec<Line> {
    let text = plain(text).replace("\r\n", "\n");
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

/// Lines of text that cannot steer a terminal.
pub fn printable_lines(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Whether a number is written with no fraction and no exponent.
pub fn is_whole(number: &str) -> bool {
    number.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number in digits has been read as an infinity.
pub fn overflows(number: &str, value: f64) -> bool {
    value.is_infinite() && number.contains(|c: char| c.is_ascii_digit())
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

/// Refuses a text of more than so many MiB. `what` says what kind it is.
pub fn check_size(text: &str, most: usize, what: &str) -> Result<()> {
    if text.len() > most << 20 { Err(Error::new(format!("{what} may have at most {most} MiB"))) } else { Ok(()) }
}

/// Parses TOML. An error has its line.
pub fn toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    check_size(text, 1, "a TOML file")?;
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        // One that was copied from a web page looks like any other space.
        let hidden = text.lines().nth(line as usize - 1).is_some_and(|line| line.contains('\u{a0}'));
        let advice = if hidden { ": this line has a no-break space, which TOML does not take for a space" } else { "" };
        Error::at(line, format!("{}{advice}", error.message().trim()))
    })
}
