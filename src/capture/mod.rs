//! Captures: the text that Mesa prints for one compiled shader, in sections under `=== title` lines.
//!
//! The compiler gets only an [`Input`], which holds none of Mesa's instructions. The rest of a [`Capture`] is for
//! verification and reports, and is parsed only when they ask for it.

mod code;
mod gpu;
pub mod log;
mod version;

use std::path::Path;

pub use gpu::{Family, Gpu};
pub use log::Log;
pub use version::{check_version, suspect_version};

pub use crate::text::Line;
use crate::{Error, Result, nir, text};

/// The most LDS that an AMD workgroup can have. Asking for more than a shader needs costs occupancy, and nothing else.
const MAX_LDS_BYTES: u32 = 64 << 10;

/// All that the compiler may know of a shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The target.
    pub gpu: Gpu,
    /// The lanes in a wave, as captured.
    pub wave_size: u32,
    /// The NIR that Mesa's back end received, with its constant data.
    pub shader: nir::Shader,
    /// The driver's interface. AMD: the `p_startpgm` line. Adreno: the `;` and `@` lines, less Mesa's own constant pool
    /// and figures. Bare NIR may have none.
    pub interface: Vec<Line>,
    /// On AMD, the bytes of LDS that the driver gave a vertex shader, which NGG needs and NIR does not print.
    /// Without Mesa's figure, a shader that uses LDS has all there is.
    pub lds_size: Option<u32>,
    /// On Adreno, the lines that show what an override cannot change: the hash, the `;` lines, and Mesa's `alias.rt`
    /// instructions. Only a drop-in reads them.
    pub kept: Vec<Line>,
}

/// The lines under one title.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// The title; empty for the lines before the first.
    pub title: String,
    /// The lines that are not blank.
    pub lines: Vec<Line>,
}

/// One shader as Mesa compiled it, or bare NIR, which is a capture with no titles and no code.
#[derive(Clone, Debug)]
pub struct Capture {
    /// What the compiler may read.
    pub input: Input,
    /// The whole text.
    pub sections: Vec<Section>,
}

impl Capture {
    /// Reads a file. See [`Capture::parse`].
    pub fn read(path: impl AsRef<Path>, target: Option<Gpu>) -> Result<Self> {
        Self::parse(&text::read(path.as_ref())?, target).map_err(|error| error.in_file(path))
    }

    /// Parses a capture or bare NIR. Bare NIR needs `target`; a capture must agree with it, if it is given.
    pub fn parse(text: &str, target: Option<Gpu>) -> Result<Self> {
        Self::from_lines(text::lines(text), target)
    }

    fn from_lines(lines: Vec<Line>, target: Option<Gpu>) -> Result<Self> {
        let mut sections = vec![Section { title: String::new(), lines: Vec::new() }];
        for line in lines {
            match (line.text.strip_prefix("=== "), sections.last_mut()) {
                (None, Some(section)) => section.lines.push(line),
                (title, _) => {
                    let title = title.unwrap_or_default().trim().to_owned();
                    if title == "Device" && find(&sections, "Device").is_some() {
                        return Err(Error::at(line.number, "a second capture starts here: read the text as a log"));
                    }
                    sections.push(Section { title, lines: Vec::new() });
                }
            }
        }
        Ok(Self { input: input(&sections, target)?, sections })
    }

    /// The lines under a title.
    pub fn section(&self, title: &str) -> Option<&[Line]> {
        find(&self.sections, title)
    }

    /// One of Mesa's figures, by its name under `Statistics`.
    pub fn statistic(&self, name: &str) -> Option<u64> {
        field(&self.sections, "Statistics", name)?.1.parse().ok()
    }

    /// Whether there is a section with Mesa's machine code.
    pub fn has_binary(&self) -> bool {
        self.section(code::title(self.input.gpu)).is_some()
    }

    /// Mesa's assembly as text, without its encoding or its interface.
    pub fn listing(&self) -> String {
        code::listing(self)
    }

    /// Mesa's binary as the driver uploads it: the code, then any padding and constant data.
    pub fn binary(&self) -> Result<Vec<u8>> {
        code::binary(self)
    }
}

fn find<'a>(sections: &'a [Section], title: &str) -> Option<&'a [Line]> {
    sections.iter().find(|section| section.title == title).map(|section| &section.lines[..])
}

/// The number and the value of a `key: value` line.
fn field<'a>(sections: &'a [Section], title: &str, key: &str) -> Option<(u32, &'a str)> {
    let value = |line: &'a Line| Some((line.number, line.text.strip_prefix(key)?.strip_prefix(':')?.trim()));
    find(sections, title)?.iter().find_map(value)
}

fn numeric_field(sections: &[Section], title: &str, key: &str) -> Result<Option<u32>> {
    let parse =
        |(line, value): (u32, &str)| value.parse().map_err(|_| Error::at(line, format!("`{key}` is not a number")));
    field(sections, title, key).map(parse).transpose()
}

fn input(sections: &[Section], target: Option<Gpu>) -> Result<Input> {
    if let Some((line, driver)) = field(sections, "Device", "driver") {
        check_version(driver).map_err(|error| error.on_line(line))?;
    }
    let device = field(sections, "Device", "name");
    let captured =
        device.map(|(line, name)| Gpu::from_device(name).map_err(|error| error.on_line(line))).transpose()?;
    if let (Some(captured), Some(target)) = (captured, target)
        && captured != target
    {
        return Err(Error::new(format!("this is a capture for {captured}, not for {target}")));
    }
    let titles = ["NIR Shader(s)", "NIR (final form)"];
    let lines = match titles.iter().find_map(|title| find(sections, title)) {
        Some(lines) => lines,
        None if captured.is_none() => &sections[0].lines,
        None => return Err(Error::new(format!("the capture has no section `{}` or `{}`", titles[0], titles[1]))),
    };
    lines.iter().find_map(|line| Some(version::of_line(&line.text)?.on_line(line.number))).map_or(Ok(()), Err)?;
    let mut shader = nir::parse_lines(lines)?;
    let gpu = captured.or(target).ok_or_else(|| Error::new("the text names no GPU: give one with --target"))?;
    check_multiply_adds(lines, gpu)?;
    if gpu.family() == Family::Amd {
        nir::infer_divergence(&mut shader);
    }
    shader.constant_data = code::constant_data(sections, gpu, shader.constant_size as usize)?;
    let declared = shader.info("max_subgroup_size").and_then(|size| size.parse().ok());
    let wave_size = numeric_field(sections, "Device", "subgroup size")?.or(declared).unwrap_or(64);
    if !gpu.has_wave_size(wave_size) {
        return Err(Error::new(format!("{gpu} has no waves of {wave_size} lanes")));
    }
    let shares =
        |instr: &nir::Instr| matches!(&instr.kind, nir::InstrKind::Intrinsic(it) if it.name.contains("_shared"));
    let unknown = || (shader.shared_size == 0 && shader.instrs().any(shares)).then_some(MAX_LDS_BYTES);
    let lds_size = numeric_field(sections, "Statistics", "LDS size")?.or_else(unknown);
    let lds_size = lds_size.filter(|_| shader.stage == nir::Stage::Vertex);
    let is_kept = |line: &&Line| ["Native code", ";"].iter().any(|start| line.text.starts_with(start));
    let listing = find(sections, "IR3 Assembly").unwrap_or_default();
    let kept = listing.iter().filter(|line| is_kept(line) || line.text.contains("alias.rt")).cloned().collect();
    Ok(Input { gpu, wave_size, shader, interface: interface(sections, gpu), lds_size, kept })
}

/// Mesa 26.2 has `fmad` for Adreno's unfused multiply-add, which was `ffma`, and means a fused one by `ffma` everywhere.
fn check_multiply_adds(lines: &[Line], gpu: Gpu) -> Result<()> {
    let first = |name| lines.iter().find(|line| line.text.contains(name)).map(|line| line.number);
    match (first("= fmad "), gpu.family()) {
        (Some(line), Family::Amd) => Err(Error::at(line, format!("unsupported operation `fmad` on {gpu}"))),
        (Some(_), Family::Adreno) => first("= ffma ")
            .map_or(Ok(()), |line| Err(Error::at(line, "unsupported operation: beside `fmad`, `ffma` is fused"))),
        (None, _) => Ok(()),
    }
}

fn interface(sections: &[Section], gpu: Gpu) -> Vec<Line> {
    let lines = sections.iter().flat_map(|section| &section.lines);
    match gpu.family() {
        Family::Amd => lines.filter(|line| line.text.ends_with("p_startpgm")).take(1).cloned().collect(),
        Family::Adreno => {
            let is_figure = |text: &str| text.contains(" prog ") || text.contains(" preamble-instr");
            let is_directive = |text: &str| ["@in(", "@out(", "@tex("].iter().any(|start| text.starts_with(start));
            let wanted = |text: &str| text.starts_with(';') && !is_figure(text) || is_directive(text);
            lines.filter(|line| wanted(&line.text)).cloned().collect()
        }
    }
}
