//! GLSL to SPIR-V, through glslang.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Install, process};
use crate::{Error, Result, text};

const PROGRAM: &str = "glslangValidator";
/// glslang's names for the stages that shirr compiles.
pub const STAGES: [&str; 3] = ["vert", "frag", "comp"];
/// The other extensions that GLSL has.
const OTHERS: [&str; 6] = ["glsl", "geom", "tesc", "tese", "task", "mesh"];

/// The stage that a GLSL file's name gives: `a.frag`, or `a.frag.glsl`.
pub fn stage_of(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let (_, extension) = name.strip_suffix(".glsl").unwrap_or(&name).rsplit_once('.')?;
    STAGES.into_iter().find(|&stage| stage == extension)
}

/// Whether a file is named as GLSL of any stage is.
pub fn is_glsl(path: &Path) -> bool {
    path.extension().is_some_and(|own| STAGES.iter().chain(&OTHERS).any(|it| own.eq_ignore_ascii_case(it)))
}

/// How GLSL is compiled.
#[derive(Clone, Debug, Default)]
pub struct Glsl {
    /// One of [`STAGES`], if the file's name is not to give it.
    pub stage: Option<String>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Folders for `#include`, after the file's own.
    pub includes: Vec<PathBuf>,
    /// Whether the shader will be linked, so that its locations must be the ones that it declares.
    pub linked: bool,
}

impl Glsl {
    /// The SPIR-V of a file.
    pub(super) fn compile(&self, install: &Install, path: &Path) -> Result<Vec<u8>> {
        let text = text::read(path)?;
        let Some(stage) = self.stage.as_deref().or(stage_of(path)) else {
            let known = "shirr compiles vertex, fragment and compute shaders";
            return Err(Error::new(format!("{known}: end its name in .vert, .frag or .comp, or give --stage")));
        };
        // glslang gets the text as we decode it, since it reads no UTF-16.
        let folder = tempfile::tempdir()?;
        let (source, spirv) = (folder.path().join("source"), folder.path().join("spirv"));
        fs::write(&source, text)?;

        let mut command = install.tool(PROGRAM);
        command.args(["--target-env", "vulkan1.3", "--quiet", "-S", stage, "-o"]).arg(&spirv);
        // These let shaders for OpenGL through, and change none that is valid for Vulkan.
        command.args(["-R", "--auto-map-bindings"]).args((!self.linked).then_some("--auto-map-locations"));
        command.args(self.defines.iter().map(|define| format!("-D{define}")));
        let own = path.parent().filter(|own| !own.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // glslang searches the last folder first.
        for include in self.includes.iter().rev().map(PathBuf::as_path).chain([own]) {
            command.arg(OsString::from_iter(["-I".as_ref(), include.as_os_str()]));
        }
        command.arg(&source);
        match process::run(command, || false) {
            Ok((status, _)) if status.success() => Ok(fs::read(spirv)?),
            Ok((status, log)) => {
                let log = log.replace(&*source.to_string_lossy(), &path.to_string_lossy());
                Err(first_error(&log).unwrap_or_else(|| Error::new(format!("{PROGRAM} failed ({status})"))))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::new(format!(
                "GLSL needs {PROGRAM}: install glslang (glslang-tools on Debian), or run `shirr get-mesa`"
            ))),
            Err(error) => Err(Error::new(format!("cannot run {PROGRAM}: {error}"))),
        }
    }
}

/// The first error in glslang's output. Later ones mostly follow from it.
fn first_error(log: &str) -> Option<Error> {
    let line = log.lines().find_map(|line| line.strip_prefix("ERROR: ")).or(log.lines().next())?;
    let line = text::printable(line.trim());
    let place = regex::Regex::new(r"^(.*?):(\d+): (?:'' : +)?(.*)").expect("it is valid");
    Some(match place.captures(&line).map(|found| found.extract()) {
        Some((_, [file, number, message])) => Error { line: number.parse().ok(), ..Error::new(message).in_file(file) },
        None => Error::new(&line),
    })
}
