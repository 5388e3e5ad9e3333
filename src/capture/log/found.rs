//! The shaders that a scan has met so far. Their text goes to a temporary file, each once.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write;
use std::ops::Range;

use tempfile::SpooledTempFile;

use super::dump::MIXED;
use super::lines::LogLine;
use super::radv::NO_ARGUMENTS;
use super::{LeftOut, Shader};
use crate::capture::{Family, Gpu, Line};
use crate::text::MAX_FILE_BYTES;
use crate::{Error, Map, Result, Set};

/// How much text is held in memory before it goes to a file.
const SPOOL_BYTES: usize = 8 << 20;
/// How much of a shader's own name goes into the names of its files.
const NAME_CHARS: usize = 40;

/// A shader that is being put together, in the form of a capture.
#[derive(Default)]
pub(super) struct Draft {
    /// Each line behind its number and a space.
    text: String,
    line: u32,
    /// The stage as NIR prints it.
    pub stage: String,
    name: String,
    /// The start of the hash of its SPIR-V.
    source: String,
    family: Option<Family>,
    fault: Option<Error>,
    /// Whether the fault is in the version of Mesa.
    is_unreadable: bool,
    pub left_out: Option<LeftOut>,
    uses_shared_memory: bool,
    pub is_binning: bool,
    pub lacks_code: bool,
    /// For each GPU, whether Mesa's code shows that it is for another.
    pub ruled_out: [bool; Gpu::ALL.len()],
}

impl Draft {
    /// A shader that starts on a line.
    pub fn new(line: LogLine) -> Self {
        Self { line: line.number, ..Self::default() }
    }

    /// Adds a line. The spaces that align it are dropped, since some loggers drop them.
    pub fn push(&mut self, LogLine { number, text, .. }: LogLine) {
        if self.text.len() as u64 > MAX_FILE_BYTES {
            return self.fail(Error::new(format!("a shader may have at most {} MiB", MAX_FILE_BYTES >> 20)));
        }
        write!(self.text, "{number}").expect("a string takes any text");
        text.split_ascii_whitespace().for_each(|word| self.text.extend([" ", word]));
        self.text.push('\n');
        match text.split_once(':').unwrap_or_default() {
            ("shader", stage) => {
                self.stage = stage.trim().trim_start_matches("MESA_SHADER_").into();
                self.name.clear();
            }
            ("name", name) if !self.stage.is_empty() => self.name = name.into(),
            ("source_blake3", hash) => self.source = hash.trim().trim_start_matches("{0x").chars().take(8).collect(),
            ("internal", " true") => self.leave_out(LeftOut::Internal),
            ("; VERT" | "; BVERT", list) if list.contains("_HEADER_IR3") => self.leave_out(LeftOut::Merged),
            _ if self.stage == "VERTEX" => self.uses_shared_memory |= text.contains("_shared"),
            _ => {}
        }
    }

    /// Starts a section.
    pub fn section(&mut self, title: &str, number: u32) {
        self.text += &format!("{number} === {title}\n");
    }

    /// Puts the lines so far under a title, now that it is known which driver printed them.
    pub fn entitle(&mut self, title: &str, family: Family) {
        self.text.insert_str(0, &format!("{} === {title}\n", self.line));
        self.family = Some(family);
    }

    /// Adds a whole section.
    pub fn append(&mut self, title: &str, section: &Self) {
        self.section(title, self.line);
        self.text += &section.text;
    }

    /// Says why it cannot be compiled. The first reason counts.
    pub fn fail(&mut self, error: Error) {
        self.fault.get_or_insert(error.on_line(self.line));
    }

    /// Says that it is from a Mesa that shirr cannot read, which explains every other fault.
    pub fn unreadable(&mut self, error: Error) {
        if !std::mem::replace(&mut self.is_unreadable, true) {
            self.fault = Some(error);
        }
    }

    /// Says why it is not for shirr. The first reason counts.
    pub fn leave_out(&mut self, reason: LeftOut) {
        self.left_out.get_or_insert(reason);
    }

    /// Its name, before and after the digest that tells its variants apart.
    fn name(&self) -> (String, &'static str) {
        let words = [&self.name, &self.source].map(|text| text.chars().take(NAME_CHARS).collect::<String>());
        let words = words.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let extension = match self.stage.as_str() {
            "VERTEX" if self.is_binning => ".binning.vert",
            "VERTEX" => ".vert",
            "FRAGMENT" => ".frag",
            "COMPUTE" => ".comp",
            _ => "",
        };
        (words.filter(|word| !word.is_empty()).flat_map(|word| [word, "-"]).collect(), extension)
    }
}

/// A shader as it was met, which may be one that was met before.
struct Sighting {
    shader: Shader,
    digest: blake3::Hash,
    extension: &'static str,
    /// For NIR that no driver's output follows, whether it is in the form that ACO gets.
    bare: Option<bool>,
}

/// All that a scan has met.
pub(super) struct Found {
    sightings: Vec<Sighting>,
    places: Map<blake3::Hash, Range<u64>>,
    pub store: SpooledTempFile,
    stored: u64,
    /// Each reason, with how many shaders it holds for and the line of the first.
    pub left_out: BTreeMap<LeftOut, (usize, u32)>,
    /// The GPUs that RADV has described, each with its line.
    pub devices: BTreeMap<String, u32>,
    /// The first sign of a Mesa that shirr cannot read.
    pub unreadable: Option<Error>,
    /// Whether a driver has printed more than NIR.
    pub has_code: bool,
}

impl Default for Found {
    fn default() -> Self {
        Self {
            sightings: Vec::new(),
            places: Map::default(),
            store: SpooledTempFile::new(SPOOL_BYTES),
            stored: 0,
            left_out: BTreeMap::new(),
            devices: BTreeMap::new(),
            unreadable: None,
            has_code: false,
        }
    }
}

impl Found {
    /// The number that the next shader gets.
    pub fn len(&self) -> usize {
        self.sightings.len()
    }

    /// Adds a shader. It gets a number even if it is left out.
    pub fn add(&mut self, mut draft: Draft) -> Result<()> {
        if !matches!(draft.stage.as_str(), "VERTEX" | "FRAGMENT" | "COMPUTE" | "") {
            draft.left_out = draft.left_out.filter(|&reason| reason == LeftOut::Internal).or(Some(LeftOut::Stage));
        }
        if draft.is_unreadable && self.unreadable.is_none() {
            self.unreadable.clone_from(&draft.fault);
        }
        let mut hasher = blake3::Hasher::new();
        let unnumbered = draft.text.split_inclusive('\n').filter_map(|line| Some(line.split_once(' ')?.1));
        let digest = hasher.update(unnumbered.collect::<String>().as_bytes()).finalize();
        let mut place = self.places.get(&digest).cloned().unwrap_or_default();
        if place.is_empty() && draft.left_out.is_none() {
            let failed = |error| Error::new(format!("cannot keep its shaders in a temporary file: {error}"));
            self.store.write_all(draft.text.as_bytes()).map_err(failed)?;
            place = self.stored..self.stored + draft.text.len() as u64;
            self.stored = place.end;
            self.places.insert(digest, place.clone());
        }
        let (name, extension) = draft.name();
        let Draft { line, family, fault, left_out, lacks_code, ruled_out, .. } = draft;
        let needs_lds = family == Some(Family::Amd) && draft.uses_shared_memory;
        let statistics = Vec::new();
        let shader =
            Shader { name, line, family, fault, left_out, lacks_code, needs_lds, ruled_out, place, statistics };
        self.sightings.push(Sighting { shader, digest, extension, bare: None });
        Ok(())
    }

    /// Adds a capture.
    pub fn add_capture(&mut self, draft: Draft) -> Result<()> {
        self.has_code = true;
        self.add(draft)
    }

    /// Adds NIR that no code follows. Among code, it is either a shader that is cut short or one of Mesa's earlier forms.
    pub fn add_bare(&mut self, draft: Draft, is_for_aco: bool) -> Result<()> {
        if is_for_aco || !self.has_code || draft.is_unreadable {
            self.add(draft)?;
            self.sightings.last_mut().into_iter().for_each(|last| last.bare = Some(is_for_aco));
        }
        Ok(())
    }

    /// Fails some shaders, whose code may be another's.
    pub fn doubt(&mut self, shaders: Range<usize>) {
        for Sighting { shader, .. } in &mut self.sightings[shaders] {
            shader.fault.get_or_insert(Error::at(shader.line, MIXED));
        }
    }

    /// Gives a shader RADV's figures.
    pub fn set_statistics(&mut self, shader: usize, lines: Vec<Line>) {
        self.sightings[shader].shader.statistics = lines;
    }

    /// Each shader once, with its name, in the order of the log; and how many repeats there were.
    pub fn distinct(&mut self) -> (Vec<Shader>, usize) {
        let mut sightings = std::mem::take(&mut self.sightings);
        sightings.retain(|it| !self.has_code || it.bare != Some(false));
        sightings.sort_by_key(|it| it.shader.line);
        let (mut shaders, mut repeats) = (Vec::<Shader>::new(), 0);
        let (mut known, mut names) = (Map::<_, usize>::default(), Set::default());
        for Sighting { mut shader, digest, extension, bare } in sightings {
            if let Some(reason) = shader.left_out {
                self.left_out.entry(reason).or_insert((0, shader.line)).0 += 1;
                continue;
            }
            if self.has_code && bare.is_some() {
                shader.fault.get_or_insert(Error::at(shader.line, NO_ARGUMENTS));
            }
            if let Some(first) = known.get(&digest).map(|&at| &mut shaders[at]) {
                repeats += 1;
                // A whole copy makes up for a doubtful one.
                if shader.fault.is_none() {
                    first.fault = None;
                    if first.statistics.is_empty() {
                        first.statistics = shader.statistics;
                    }
                }
                continue;
            }
            let name = |digits: usize| format!("{}{}{extension}", shader.name, &digest.to_hex()[..digits]);
            shader.name = if names.insert(name(6).to_lowercase()) { name(6) } else { name(32) };
            known.insert(digest, shaders.len());
            shaders.push(shader);
        }
        (shaders, repeats)
    }
}
