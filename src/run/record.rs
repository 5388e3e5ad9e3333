//! `STEM.json`: a binary's figures, and all that a driver needs to run it.
//!
//! It holds nothing of Mesa's code, no path and no time, so that one shader under one set of options always gives the
//! same file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::capture::{Gpu, Input};
use crate::compile::{Compiled, Effort, Extraction, FloatPolicy, Options};
use crate::launch::Launch;
use crate::nir::Stage;
use crate::{Error, Result, text, verify};

/// Goes up whenever a reader of the last format would misread the file.
pub const FORMAT: u32 = 1;

/// The contents of `STEM.json`.
#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The GPU.
    pub target: Gpu,
    stage: Stage,
    effort: Effort,
    float: FloatPolicy,
    figures: BTreeMap<String, u64>,
    extraction: Option<Extraction>,
    /// How thoroughly it was verified, if at all.
    pub verification: Option<verify::Report>,
    /// The launch state.
    pub launch: Launch,
}

impl Record {
    /// The record of a shader that is not yet verified.
    pub fn new(input: &Input, options: &Options, compiled: &Compiled) -> Self {
        Self {
            format: FORMAT,
            target: input.gpu,
            stage: input.shader.stage,
            effort: options.effort,
            float: options.float,
            figures: compiled.figures.iter().map(|(&name, &figure)| (name.into(), figure)).collect(),
            extraction: compiled.extraction.clone(),
            verification: None,
            launch: compiled.launch.clone(),
        }
    }

    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?).map_err(|error| error.in_file(path))
    }

    /// Parses a file's text.
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let invalid = |error: serde_json::Error| Error::new(error.to_string());
        match serde_json::from_str::<Header>(text).map_err(invalid)?.format {
            FORMAT => serde_json::from_str(text).map_err(invalid),
            other => Err(Error::new(format!("this file has format {other}, and shirr reads {FORMAT}"))),
        }
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys are strings") + "\n"
    }

    /// How the binary is to be verified: it is held to what it was compiled under.
    pub fn verify_options(&self) -> verify::Options {
        verify::Options { exact: self.float == FloatPolicy::Exact, ..Default::default() }
    }
}
