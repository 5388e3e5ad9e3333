//! RADV's log: for each shader its NIR, ACO's IR and the disassembly, and later the figures.
//!
//! A lock keeps a process's shaders apart. The figures are printed outside it, so they may land anywhere.

use std::sync::LazyLock;

use regex::Regex;

use super::dump::{Dump, MIXED};
use super::lines::LogLine;
use super::{Draft, Found, LeftOut, regex};
use crate::capture::{Family, Gpu, Line};
use crate::{Error, Map, Result, Set};

/// An instruction with its words.
static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^[a-z(][^;]*;(?: [0-9a-f]{8})+$"));
/// The other lines of a disassembly.
static LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r"^BB[0-9]+:$|^\(then repeated [0-9]+ times\)$"));
static DATA: LazyLock<Regex> = LazyLock::new(|| regex(r"^/\* constant data \*/$|^\[[0-9]{6,}\]"));
/// What ACO's IR shows of the float mode in which its code starts.
static ROUNDING: LazyLock<Regex> = LazyLock::new(|| regex(r" p_v_[a-z0-9_]+_rt(z|ne|pi|ni) "));
static FIGURE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[A-Z][A-Za-z -]*: [0-9]+$"));

/// The figures that say how Mesa's code is launched.
const FIGURES: [&str; 5] = ["SGPRs:", "VGPRs:", "Code size:", "LDS size:", "Scratch size:"];
/// The hardware stages that run one vertex, fragment or compute shader. A vertex shader with more vector arguments
/// than these gets its attributes from a prolog.
const HARDWARE_STAGES: [(&str, Option<usize>); 4] = [
    ("VERTEX_SHADER", Some(4)),
    ("NEXT_GEN_GEOMETRY_SHADER", Some(9)),
    ("PIXEL_SHADER", None),
    ("COMPUTE_SHADER", None),
];
/// Instructions that tell GFX9 from GFX10: the start of the name, and on each the top six bits of the first word.
const ENCODINGS: [(&str, u32, u32); 5] = [
    ("s_endpgm", 0x2f, 0x2f),
    ("exp ", 0x31, 0x3e),
    ("s_load_", 0x30, 0x3d),
    ("s_buffer_load_", 0x30, 0x3d),
    ("v_interp_p1_f32", 0x35, 0x32),
];
/// `s_endpgm` up to GFX10.3.
const END: u32 = 0xbf81_0000;

/// A shader whose ACO IR has begun.
#[derive(Default)]
struct Compiled {
    draft: Draft,
    has_nir: bool,
    has_arguments: bool,
    /// How many its stage has with no prolog.
    vector_arguments: Option<usize>,
    /// RADV's name for the stage, which heads both the disassembly and the figures.
    title: String,
    code: Option<Code>,
}

/// A disassembly.
#[derive(Default)]
struct Code {
    lines: Draft,
    bytes: u64,
    last_bytes: u64,
    ends: bool,
    labels: Set<String>,
    targets: Set<String>,
}

/// Shaders that are alike in all that their figures show of them, and the figures that have come for them.
#[derive(Default)]
struct Owed {
    shaders: Vec<usize>,
    figures: Vec<Vec<Line>>,
}

/// The state of one process's log.
#[derive(Default)]
pub(super) struct Radv {
    /// NIR that no ACO IR has followed yet. Merged stages have two.
    waiting: Vec<Dump>,
    /// Whether the next dump is the last one again, with what ACO has added.
    repeats: bool,
    after_ra: bool,
    was_geometry: bool,
    current: Option<Compiled>,
    /// The first shader whose ACO IR never came. If that turns up after all, another process has been writing too.
    unanswered: Option<usize>,
    /// The line before, if it can be a title.
    title: String,
    /// The title and the lines of the figures that are being read, and whether nothing has come between them.
    figures: Option<(String, Vec<Line>, bool)>,
    owed: Map<(String, u64), Owed>,
}

impl Radv {
    /// Whether figures are being printed, in pieces that may land anywhere in other lines.
    pub fn is_printing_figures(&self) -> bool {
        self.figures.is_some()
    }

    /// Takes a whole dump of NIR.
    pub fn nir(&mut self, dump: Dump, found: &mut Found) -> Result<()> {
        self.close(found)?;
        self.figures = None;
        let earlier = self.waiting.iter().rposition(|earlier| earlier.draft.stage == dump.draft.stage);
        match earlier.filter(|_| std::mem::take(&mut self.repeats)) {
            Some(at) => self.waiting[at] = dump,
            None => self.waiting.push(dump),
        }
        self.give_up(2, found)
    }

    /// Takes a line that is in no dump of NIR.
    pub fn line(&mut self, line: LogLine, found: &mut Found) -> Result<()> {
        let (text, title) = (line.text, std::mem::take(&mut self.title));
        if text.len() < 100 && ["Shader", "prolog", "epilog"].iter().any(|word| text.contains(word)) {
            self.title = text.trim_end_matches(':').into();
        }
        match text {
            "NIR shader before instruction selection:" => self.repeats = true,
            "After RA:" => self.after_ra = true,
            "*** SHADER STATS ***" => {
                match &mut self.current {
                    Some(shader) if !shader.has_arguments => shader.draft.fail(Error::at(line.number, MIXED)),
                    Some(Compiled { code: Some(Code { ends: true, .. }), .. }) => self.close(found)?,
                    _ => {}
                }
                self.figures = Some((title, Vec::new(), self.figures.is_none()));
            }
            "********************" => self.hand_out(found),
            "disasm:" => {
                if self.current.as_ref().is_none_or(|shader| shader.code.is_some()) {
                    self.open(line, 1, found)?;
                }
                let shader = self.current.get_or_insert_default();
                (shader.title, shader.code) = (title, Some(Code::default()));
            }
            _ if text.starts_with("ACO shader stage: ") && std::mem::take(&mut self.after_ra) => {
                let follows_geometry = std::mem::replace(&mut self.was_geometry, text.contains("LEGACY_GEOMETRY"));
                self.open(line, if text.contains('+') { 2 } else { 1 }, found)?;
                let shader = self.current.get_or_insert_default();
                match HARDWARE_STAGES.iter().find(|(stage, _)| text.ends_with(&format!("HW ({stage})"))) {
                    None => shader.draft.leave_out(LeftOut::Merged),
                    // It copies a geometry shader's outputs.
                    Some(_) if follows_geometry && !shader.has_nir => shader.draft.leave_out(LeftOut::Internal),
                    Some(&(_, registers)) => shader.vector_arguments = registers,
                }
            }
            _ => match (&mut self.figures, &mut self.current) {
                (Some((_, lines, _)), _) if FIGURE.is_match(text) => {
                    let is_kept = FIGURES.iter().any(|name| text.starts_with(name));
                    lines.extend(is_kept.then(|| Line { number: line.number, text: text.into() }));
                }
                (figures, Some(shader)) => {
                    figures.iter_mut().for_each(|(.., is_whole)| *is_whole = false);
                    shader.take(line);
                }
                _ => {}
            },
        }
        Ok(())
    }

    /// Ends the log.
    pub fn finish(&mut self, found: &mut Found) -> Result<()> {
        self.close(found)?;
        self.give_up(0, found)
    }

    /// Starts the code of the last `stages` dumps.
    fn open(&mut self, line: LogLine, stages: usize, found: &mut Found) -> Result<()> {
        self.close(found)?;
        self.give_up(stages, found)?;
        found.has_code = true;
        let dump = self.waiting.drain(..).next_back();
        let (has_nir, mut draft) = (dump.is_some(), dump.map_or_else(|| Draft::new(line), |dump| dump.draft));
        draft.entitle("NIR Shader(s)", Family::Amd);
        draft.section("ACO IR", line.number);
        self.current = Some(Compiled { draft, has_nir, ..Compiled::default() });
        Ok(())
    }

    /// Stops waiting for the code of all but the last few dumps.
    fn give_up(&mut self, keep: usize, found: &mut Found) -> Result<()> {
        for Dump { draft, is_for_aco, .. } in self.waiting.drain(..self.waiting.len().saturating_sub(keep)) {
            if is_for_aco {
                self.unanswered.get_or_insert(found.len());
            }
            found.add_bare(draft, is_for_aco)?;
        }
        Ok(())
    }

    fn close(&mut self, found: &mut Found) -> Result<()> {
        let Some(Compiled { mut draft, has_nir, has_arguments, title, code, .. }) = self.current.take() else {
            return Ok(());
        };
        if title.ends_with("prolog") || title.ends_with("epilog") {
            draft.left_out = Some(LeftOut::Part);
        } else if title.ends_with(" as LS") || title.ends_with(" as ES") {
            draft.left_out = Some(LeftOut::Merged);
        } else if !has_nir && draft.left_out.is_none() {
            draft.fail(Error::new(
                "this code has no NIR before it: the log must start earlier, with RADV_DEBUG=shaders",
            ));
            found.doubt(self.unanswered.take().unwrap_or(found.len())..found.len());
        } else if !has_arguments {
            draft.fail(Error::new(NO_ARGUMENTS));
        }
        match code {
            Some(code) if code.ends && code.targets.is_subset(&code.labels) => {
                self.owed.entry((title, code.bytes)).or_default().shaders.push(found.len());
                draft.append("Assembly", &code.lines);
            }
            _ => draft.lacks_code = true,
        }
        found.add(draft)
    }

    /// Gives the figures that have just ended to their shader, once it is certain which that is.
    fn hand_out(&mut self, found: &mut Found) {
        let Some((title, lines, true)) = self.figures.take() else { return };
        let Some(bytes) = lines.iter().find_map(|line| line.text.strip_prefix("Code size: ")?.parse().ok()) else {
            return;
        };
        let key = (title, bytes);
        let Some(owed) = self.owed.get_mut(&key).filter(|_| lines.len() == FIGURES.len()) else { return };
        owed.figures.push(lines);
        if owed.figures.len() == owed.shaders.len() {
            let Owed { shaders, figures } = self.owed.remove(&key).unwrap_or_default();
            let agree = |pair: &[Vec<Line>]| pair[0].iter().zip(&pair[1]).all(|(a, b)| a.text == b.text);
            if figures.windows(2).all(agree) {
                shaders.into_iter().zip(figures).for_each(|(shader, figures)| found.set_statistics(shader, figures));
            }
        }
    }
}

/// What is said of NIR that ACO's IR does not follow.
pub(super) const NO_ARGUMENTS: &str =
    "no `p_startpgm` line follows this shader's NIR: the log is cut short, or RADV_DEBUG lacks `shaders` or `ir`";

impl Compiled {
    fn take(&mut self, line: LogLine) {
        let text = line.text;
        match &mut self.code {
            _ if line.foreign => {}
            Some(code) => code.take(line, &mut self.draft),
            None if !self.has_arguments && text.ends_with("= p_startpgm") => {
                self.has_arguments = true;
                self.draft.push(line);
                if self.vector_arguments.is_some_and(|own| text.matches(":v[").count() > own) {
                    self.draft.leave_out(LeftOut::Unlinked);
                }
            }
            None if text.contains("p_jump_to_epilog") => self.draft.leave_out(LeftOut::Unlinked),
            None if DATA.is_match(text) || ROUNDING.is_match(text) => self.draft.push(line),
            None => {}
        }
    }
}

impl Code {
    fn take(&mut self, line: LogLine, shader: &mut Draft) {
        let text = line.text;
        if let Some((name, words)) = text.rsplit_once("; ").filter(|_| INSTRUCTION.is_match(text)) {
            self.last_bytes = (words.len() as u64 + 1) / 9 * 4;
            self.bytes += self.last_bytes;
            self.ends = name.starts_with("s_endpgm");
            self.targets.extend(name.split(' ').nth(1).filter(|word| word.starts_with("BB")).map(str::to_owned));
            let word = u32::from_str_radix(&words[..8], 16).unwrap_or_default();
            if let Some(&(_, gfx9, gfx10)) = ENCODINGS.iter().find(|(start, ..)| name.starts_with(start)) {
                for (gpu, bits) in [(Gpu::Vega10, gfx9), (Gpu::Navi21, gfx10)] {
                    shader.ruled_out[gpu as usize] |= word >> 26 != bits || self.ends && word != END;
                }
            }
        } else if LABEL.is_match(text) {
            self.labels.extend(text.strip_suffix(':').map(str::to_owned));
            let repeats = text.split(' ').nth(2).and_then(|count| count.parse::<u16>().ok());
            self.bytes += self.last_bytes * u64::from(repeats.unwrap_or(0));
        } else if !DATA.is_match(text) {
            return;
        }
        self.lines.push(line);
    }
}
