//! `STEM.json`: a binary's figures, and all that a driver needs to run it.
//!
//! It holds none of Mesa's code, no path and no time, so that one shader under one set of options always gives the
//! same file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::capture::{Gpu, Input};
use crate::compile::{Compiled, Effort, Extraction, FloatPolicy, Options};
use crate::launch::Launch;
use crate::nir::Stage;
use crate::run::Digest;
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
    /// The launch state. For a drop-in, the one that Turnip would use.
    pub launch: Launch,
    /// What it has been verified as an override of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drop_in: Option<DropIn>,
}

/// What ties a drop-in's files to each other and to the code that they replace.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct DropIn {
    /// Turnip's hash of that code.
    hash: String,
    /// Of the text and the binary together. Turnip loads the one, and the emulator runs the other.
    digest: String,
}

impl DropIn {
    /// The tie between a hash, an override's text and its bytes.
    pub fn new(hash: &str, text: &str, binary: &[u8]) -> Self {
        Self { hash: hash.into(), digest: Digest::of(text).and(binary).short() }
    }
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
            drop_in: None,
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

    /// The binary's instructions.
    pub fn instructions(&self) -> Option<u64> {
        self.figures.get("instructions").copied()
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

/// A result, read back from its files.
pub struct Stored {
    /// The contents of `STEM.bin`.
    pub binary: Vec<u8>,
    /// Those of `STEM.json`.
    pub record: Record,
    assembly: PathBuf,
}

impl Stored {
    /// Reads `STEM.bin`, and the record beside it.
    pub fn read(path: &Path) -> Result<Self> {
        let (binary, record) = (text::read_bytes(path)?, Record::read(&path.with_extension("json"))?);
        Ok(Self { binary, record, assembly: path.with_extension("asm") })
    }

    /// The text of `STEM.asm`.
    pub fn assembly(&self) -> Result<String> {
        text::read(&self.assembly)
    }

    /// The same, if it is still the text that was verified as an override for this hash.
    pub fn override_for(&self, hash: &str) -> Result<String> {
        let text = self.assembly()?;
        let why = match &self.record.drop_in {
            Some(own) if *own == DropIn::new(hash, &text, &self.binary) => return Ok(text),
            Some(own) if own.hash == hash => "this file or its binary has changed since they were verified",
            _ => "this is not a drop-in for the capture's hash",
        };
        Err(Error::new(why).in_file(&self.assembly))
    }
}
