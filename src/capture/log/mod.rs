//! Logs: what a program prints under `RADV_DEBUG=shaders` or `IR3_SHADER_DEBUG=disasm`, or captures one after another.
//!
//! One pass turns each shader into the text of a capture, whose lines keep their numbers in the log. A shader of which
//! any part is in doubt keeps its place and gives an error.

mod dump;
mod found;
mod lines;
mod radv;
mod scan;
mod turnip;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use found::{Draft, Found};
use regex::Regex;
use tempfile::SpooledTempFile;

use super::{Capture, Family, Gpu, Line};
use crate::text::count;
use crate::{Error, Result};

/// The shaders of a log.
///
/// ```
/// use shirr::capture::{Gpu, Log};
///
/// let log = Log::read(&include_bytes!("../../../examples/logs/radv.log")[..])?;
/// let shader = &log.shaders[0];
/// assert!(shader.name.ends_with(".frag"));
/// assert_eq!(log.capture(shader, Some(Gpu::Navi21))?.input.wave_size, 64);
/// # Ok::<(), shirr::Error>(())
/// ```
#[derive(Debug)]
pub struct Log {
    /// Each shader once, in the order of the log.
    pub shaders: Vec<Shader>,
    /// How many times a shader came again.
    pub repeats: usize,
    /// Why other shaders are not among them, with how many there are of each kind and the line of the first.
    pub left_out: BTreeMap<LeftOut, (usize, u32)>,
    /// The line that names the GPU of RADV's shaders, as a capture would have it.
    device: Option<Line>,
    store: Mutex<SpooledTempFile>,
}

/// One shader of a [`Log`].
#[derive(Clone, Debug)]
pub struct Shader {
    /// A name for its files, which depends on nothing else in the log: its own name if it has one, the start of the
    /// hash of its SPIR-V, a digest of this variant, and its stage.
    pub name: String,
    /// The line on which it starts.
    pub line: u32,
    /// The driver that logged it. A capture, or bare NIR, has none.
    family: Option<Family>,
    fault: Option<Error>,
    left_out: Option<LeftOut>,
    lacks_code: bool,
    needs_lds: bool,
    ruled_out: [bool; Gpu::ALL.len()],
    /// Where the store has its text.
    place: Range<u64>,
    statistics: Vec<Line>,
}

impl Shader {
    /// The length of its text.
    pub fn size(&self) -> u64 {
        self.place.end - self.place.start
    }
}

/// Why a shader in a log is not for shirr.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    /// It is no vertex, fragment or compute shader.
    Stage,
    /// It is a vertex shader that runs as part of a later stage.
    Merged,
    /// It is the driver's own.
    Internal,
    /// It is a prolog or an epilog.
    Part,
    /// It needs a prolog or an epilog.
    Unlinked,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stage => "only vertex, fragment and compute shaders are compiled",
            Self::Merged => "a vertex shader that feeds tessellation or geometry is not compiled",
            Self::Internal => "the driver's own shaders are not compiled",
            Self::Part => "prologs and epilogs have no NIR",
            Self::Unlinked => {
                "a shader that needs a prolog or an epilog is not compiled, and RADV_DEBUG=shaders,nogpl,noeso gives fewer"
            }
        })
    }
}

impl Log {
    /// Reads a log in one pass. Text that holds no shader gives a log with none.
    pub fn read(source: impl Read) -> Result<Self> {
        let mut scanner = scan::Scanner::default();
        lines::read(source, |line| scanner.line(line))?;
        let mut found = scanner.finish()?;
        let (mut shaders, repeats) = found.distinct();
        let Found { left_out, devices, store, unreadable, .. } = found;
        if let Some(error) = unreadable {
            // Not every shader shows the version. A capture names its own.
            if shaders.iter().all(|shader| shader.family.is_some() || shader.fault.is_some()) {
                return Err(error);
            }
            shaders.iter_mut().filter(|shader| shader.family.is_some()).for_each(|it| it.fault = Some(error.clone()));
        }
        let only = devices.first_key_value().filter(|_| devices.len() == 1);
        let device = only.map(|(name, &number)| Line { number, text: format!("name: RADV {name}") });
        Ok(Self { shaders, repeats, left_out, device, store: Mutex::new(store) })
    }

    /// Whether a text is more than one capture or one piece of bare NIR, or has a prefix that only a log may have.
    pub fn is_log(text: &str) -> bool {
        static MARK: LazyLock<Regex> =
            LazyLock::new(|| regex(r"=== Device|shader: MESA_SHADER_|disasm:|NIR \(final form\) for "));
        let (mut captures, mut dumps, mut prefixed) = (0, 0, [false; 2]);
        for mark in MARK.find_iter(text) {
            let count = match mark.as_str() {
                "=== Device" => (&mut captures, &mut prefixed[0]),
                "shader: MESA_SHADER_" => (&mut dumps, &mut prefixed[1]),
                _ => return true,
            };
            *count.0 += 1;
            if *count.0 == 1 {
                let before = text[..mark.start()].rsplit(['\n', '\r']).next().unwrap_or_default();
                *count.1 = !crate::text::lines(before).is_empty();
            }
        }
        if captures > 0 { captures > 1 || prefixed[0] } else { dumps > 1 || prefixed[1] }
    }

    /// Whether a driver has logged a shader for a GPU that the log does not name.
    pub fn needs_target(&self, shader: &Shader) -> bool {
        shader.family.is_some_and(|family| family != Family::Amd || self.device.is_none())
    }

    /// What the log lacks, and what it has that is not compiled. Each remark has the line of its first case.
    pub fn remarks(&self) -> Vec<Error> {
        let left_out = self.left_out.iter().map(|(reason, &(number, line))| {
            Error::at(line, format!("left out {}: {reason}", count(number, "shader")))
        });
        let remark = |holds: fn(&Shader) -> bool, what: &str| {
            let mut cases = self.shaders.iter().filter(|shader| shader.fault.is_none() && holds(shader));
            let line = cases.next()?.line;
            Some(Error::at(line, format!("for {}, {what}", count(1 + cases.count(), "shader"))))
        };
        let lacks = [
            remark(
                |shader| shader.needs_lds && shader.statistics.is_empty(),
                "the size of NGG's LDS is not known, so all of it is asked for: RADV_DEBUG=shaders,shaderstats prints it",
            ),
            remark(
                |shader| shader.lacks_code,
                "Mesa's code is missing or cut short, and is in no total: RADV_DEBUG=shaders prints it if RADV has LLVM",
            ),
        ];
        left_out.chain(lacks.into_iter().flatten()).collect()
    }

    /// A shader as the text of a capture, or as much of it as there is. Where it stands in the log makes no difference.
    pub fn text(&self, shader: &Shader) -> Result<String> {
        Ok(self.lines(shader)?.iter().flat_map(|line| [&line.text, "\n"]).collect())
    }

    /// A shader's capture, with the line numbers of the log.
    pub fn capture(&self, shader: &Shader, target: Option<Gpu>) -> Result<Capture> {
        let capture = || {
            shader.fault.clone().map_or(Ok(()), Err)?;
            if let (Some(family), Some(target)) = (shader.family, target) {
                if family != target.family() {
                    let driver = if family == Family::Amd { "RADV" } else { "Turnip" };
                    return Err(Error::new(format!("this is a shader of {driver}, not for {target}")));
                } else if shader.ruled_out[target as usize] {
                    return Err(Error::new(format!("Mesa's code for this shader is for another GPU than {target}")));
                }
            }
            Capture::from_lines(self.lines(shader)?, target)
        };
        capture().map_err(|error| error.on_line(shader.line))
    }

    fn lines(&self, shader: &Shader) -> Result<Vec<Line>> {
        let mut text = String::new();
        {
            let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
            store.seek(SeekFrom::Start(shader.place.start))?;
            store.by_ref().take(shader.size()).read_to_string(&mut text)?;
        }
        let numbered = |line: &str| {
            let (number, text) = line.split_once(' ')?;
            Some(Line { number: number.parse().ok()?, text: text.into() })
        };
        let mut lines: Vec<Line> = text.lines().filter_map(numbered).collect();
        let device: Vec<Line> =
            self.device.as_slice().iter().filter(|_| shader.family == Some(Family::Amd)).cloned().collect();
        for (title, section) in [("Device", device), ("Statistics", shader.statistics.clone())] {
            lines.extend(<[Line]>::first(&section).map(|first| Line { text: format!("=== {title}"), ..*first }));
            lines.extend(section);
        }
        Ok(lines)
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
