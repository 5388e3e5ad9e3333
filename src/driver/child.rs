//! The process in which the driver runs, and the files through which it is asked.

use std::cell::LazyCell;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::device::{Device, Sections};
use super::layout::Layout;
use super::{Driver, Request, pipeline, process, spirv};
use crate::capture::{Family, Gpu};
use crate::{Error, Result, text};

/// The hidden command that calls [`serve`], with a driver's library and a folder.
pub const CHILD_COMMAND: &str = "serve-capture";
const REQUEST: &str = "request.json";
const REPLY: &str = "reply.json";
/// How many of the driver's last lines an error repeats.
const LAST_LINES: usize = 4;

/// What the driver made.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub sections: Sections,
    /// On Adreno, the pipeline cache.
    pub cache: Vec<u8>,
    pub strays: Vec<String>,
}

/// Answers the request in a folder, with the driver in a library. The process must have drm-shim loaded.
pub fn serve(library: &Path, folder: &Path) -> Result<()> {
    let (gpu, request) = serde_json::from_slice(&fs::read(folder.join(REQUEST))?).map_err(std::io::Error::from)?;
    let reply = answer(library, gpu, &request);
    Ok(fs::write(folder.join(REPLY), serde_json::to_vec(&reply).map_err(std::io::Error::from)?)?)
}

fn answer(library: &Path, gpu: Gpu, request: &Request) -> Result<Reply> {
    let layout = Layout::new(request)?;
    if let Some(lanes) = request.state.wave_size.filter(|&lanes| !gpu.has_wave_size(lanes)) {
        return Err(Error::new(format!("{gpu} has no waves of {lanes} lanes")));
    }
    let device = Device::open(library, gpu).map_err(|error| error.in_file(library))?;
    // SAFETY: The structure is filled.
    let cache = unsafe { device.handle.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default(), None)? };
    let pipeline = pipeline::compile(&device, cache, &layout, &request.state)?;
    let sections = device.report(pipeline, pipeline::stage_flag(layout.modules[0].stage))?;
    let cache = match gpu.family() {
        // SAFETY: The cache is this device's.
        Family::Adreno => unsafe { device.handle.get_pipeline_cache_data(cache)? },
        Family::Amd => Vec::new(),
    };
    Ok(Reply { sections, cache, strays: layout.strays })
}

/// Has a child process answer a request, and gives its reply and the driver's log.
pub(super) fn ask(driver: &Driver, request: &Request) -> Result<(Reply, String)> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(REQUEST), serde_json::to_vec(&(driver.gpu, request)).map_err(std::io::Error::from)?)?;

    let mut command = driver.install.shimmed(&driver.server);
    command.arg(CHILD_COMMAND).arg(driver.install.library()).arg(folder.path()).stdin(Stdio::null());
    command.envs(driver.environment.iter().cloned()).env("MESA_SHADER_CACHE_DISABLE", "true");
    match driver.gpu.family() {
        Family::Amd => command.env("AMDGPU_GPU_ID", driver.gpu.name()),
        Family::Adreno => {
            let given = driver.environment.iter().filter(|(key, _)| key == "IR3_SHADER_DEBUG");
            let flags: Vec<&str> = given.map(|(_, flags)| flags.as_str()).chain(["disasm"]).collect();
            command.env("FD_GPU_ID", &driver.gpu.name()[1..]).env("IR3_SHADER_DEBUG", flags.join(","))
        }
    };
    let fault = LazyCell::new(|| request.shaders().find_map(|shader| spirv::fault(&driver.install, shader)));
    let failed = |message: String| (*fault).clone().unwrap_or(Error::new(message));
    let (status, log) =
        process::run(command, || fault.is_some()).map_err(|error| failed(format!("cannot run Mesa: {error}")))?;
    let reply = fs::read(folder.path().join(REPLY)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    match reply.unwrap_or_else(|| Err(failed(format!("Mesa crashed ({status})")))) {
        Ok(reply) => Ok((reply, log)),
        Err(error) => Err(Error { message: error.message + &complaints(&log), ..error }),
    }
}

/// The driver's last words, less its listings and the shim's remarks on calls that it does not know.
fn complaints(log: &str) -> String {
    let is_noise = |line: &str| line.is_empty() || line.starts_with("MESA: info") || line.starts_with("Unknown DRM");
    let lines: Vec<&str> = log.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
    lines[lines.len().saturating_sub(LAST_LINES)..]
        .iter()
        .map(|line| format!("\n  {}", text::printable(line)))
        .collect()
}
