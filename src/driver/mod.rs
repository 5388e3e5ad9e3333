//! Makes captures from SPIR-V and GLSL, by having Mesa's Vulkan drivers compile them with no GPU.
//!
//! Mesa's drm-shim stands in for the kernel. It has to be loaded when a process starts, and a driver may crash on a bad
//! shader, so each [`Request`] is served by a child process: see [`serve`].

mod child;
mod device;
mod formats;
mod glsl;
mod install;
mod layout;
mod pipeline;
mod process;
mod request;
mod spirv;
mod turnip;

use std::path::{Path, PathBuf};

pub use child::{CHILD_COMMAND, serve};
pub use formats::{Format, Placed};
pub use glsl::{Glsl, STAGES, is_glsl, stage_of};
pub use install::{Install, unpack};
pub use request::{Request, Shader, State};
pub use spirv::is_spirv;

use crate::capture::{Family, Gpu};
use crate::{Result, text};

/// A Mesa that can compile for one GPU.
#[derive(Clone, Debug)]
pub struct Driver {
    /// The GPU.
    pub gpu: Gpu,
    /// Where that Mesa is.
    pub install: Install,
    /// A program whose command [`CHILD_COMMAND`] calls [`serve`].
    pub server: PathBuf,
    /// The variables that the driver gets. It sees none of the user's, which could change its code unnoticed.
    pub environment: Vec<(String, String)>,
}

/// What a driver made of a request.
#[derive(Clone, Debug)]
pub struct Captured {
    /// The capture.
    pub text: String,
    /// A remark on each constant or format that was given for something that the shaders lack.
    pub strays: Vec<String>,
}

impl Driver {
    /// Reads SPIR-V, or compiles GLSL to it.
    pub fn load(&self, path: &Path, glsl: &Glsl) -> Result<Vec<u32>> {
        let bytes = text::read_bytes(path)?;
        let words = match is_spirv(path, &bytes) {
            true => spirv::words(&bytes),
            false => glsl.compile(&self.install, path).and_then(|bytes| spirv::words(&bytes)),
        };
        words.map_err(|error| error.in_file(path))
    }

    /// Captures a request's shader.
    pub fn capture(&self, request: &Request) -> Result<Captured> {
        let (reply, log) = child::ask(self, request)?;
        let mut sections = reply.sections;
        if self.gpu.family() == Family::Adreno {
            turnip::complete(&mut sections, &log, &reply.cache)?;
        }
        let text = sections.iter().map(|(title, text)| format!("=== {title}\n{text}")).collect();
        Ok(Captured { text, strays: reply.strays })
    }
}

/// All that shirr itself reads of a SPIR-V file before the driver gets it.
pub fn reflect(bytes: &[u8]) -> Result<()> {
    let shader = Shader { name: "SPIR-V".into(), words: spirv::words(bytes)?, entry: None };
    layout::Layout::new(&Request { shader, partner: None, state: State::default() }).map(drop)
}
