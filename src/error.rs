//! The one error type: a message, with the file and line that caused it where they are known.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::text::{printable, printable_lines};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input could not be read, compiled or verified.
///
/// ```
/// let error = shirr::Error::at(7, "unknown operation `frob`").in_file("a.capture");
/// assert_eq!(error.to_string(), "a.capture:7: unknown operation `frob`");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Error {
    /// The file at fault.
    pub file: Option<PathBuf>,
    /// The line at fault, from 1.
    pub line: Option<u32>,
    /// What went wrong, in lower case and without a full stop.
    pub message: String,
}

impl Error {
    /// An error with no position.
    pub fn new(message: impl Into<String>) -> Self {
        Self { file: None, line: None, message: message.into() }
    }

    /// An error on a line.
    pub fn at(line: u32, message: impl Into<String>) -> Self {
        Self::new(message).on_line(line)
    }

    /// Names the line, unless one is named already.
    pub fn on_line(mut self, line: u32) -> Self {
        self.line.get_or_insert(line);
        self
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name and the message may both come from an input, and are shown on a terminal.
        match (self.file.as_ref().map(|file| printable(&file.to_string_lossy())), self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&printable_lines(&self.message))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}
