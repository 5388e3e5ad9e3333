//! One shader that a command works on, and where its text comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::source::Source;
use crate::capture::{self, Capture, Gpu, Log};
use crate::{Error, Result, text};

/// An input.
#[derive(Clone, Debug)]
pub struct Job {
    /// The file that the user gave.
    pub path: PathBuf,
    /// Its outputs' path within the output folder, less the extension.
    pub stem: PathBuf,
    /// How that file gives a capture.
    pub origin: Origin,
}

/// Where the text of a capture comes from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// The file is a capture, or bare NIR.
    File,
    /// The file is SPIR-V or GLSL, which Mesa compiles when the text is first asked for.
    Shader(Arc<Source>),
    /// The file is a log, and this is the number of a shader in it.
    Log(Arc<Log>, usize),
    /// The file is not to be read again: this is the text that a pipe gave, or the fault of a whole log.
    Spent(Arc<Result<String>>),
}

impl Job {
    /// The job for a file that holds one capture, or bare NIR.
    pub fn new(path: impl Into<PathBuf>, stem: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), stem: stem.into(), origin: Origin::File }
    }

    /// The text that its capture is parsed from.
    pub fn text(&self) -> Result<String> {
        match &self.origin {
            Origin::File => text::read(&self.path),
            Origin::Shader(source) => source.text(),
            Origin::Log(log, at) => log.text(&log.shaders[*at]),
            Origin::Spent(text) => Result::clone(text),
        }
    }

    /// The file that holds that text once the command has ended, or else the user's file.
    pub fn text_file(&self) -> &Path {
        match &self.origin {
            Origin::Shader(source) => source.keep.as_ref().unwrap_or(&self.path),
            _ => &self.path,
        }
    }

    /// Its capture.
    pub fn capture(&self, target: Option<Gpu>) -> Result<Capture> {
        let capture = match &self.origin {
            Origin::Log(log, at) => log.capture(&log.shaders[*at], target),
            _ => Capture::parse(&self.text()?, target),
        };
        capture.map_err(|error| self.blame(error))
    }

    /// The bytes of its input, as a measure of the work.
    pub fn size(&self) -> u64 {
        match &self.origin {
            Origin::Log(log, at) => log.shaders[*at].size(),
            _ => self.path.metadata().map_or(0, |file| file.len()),
        }
    }

    /// Names the file of an error that names none. Its line, if it has one, is a line of its capture.
    pub fn blame(&self, error: Error) -> Error {
        match (&self.origin, &error.file, error.line) {
            (Origin::Shader(source), None, Some(line)) if source.keep.is_none() => {
                Error::new(format!("line {line} of its capture: {}", error.message)).in_file(&self.path)
            }
            (Origin::Log(log, at), None, _) => {
                capture::suspect_version(error).on_line(log.shaders[*at].line).in_file(&self.path)
            }
            (_, _, Some(_)) => error.in_file(self.text_file()),
            _ => error.in_file(&self.path),
        }
    }
}
