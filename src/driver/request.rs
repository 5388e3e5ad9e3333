//! What the driver is asked to compile.

use serde::{Deserialize, Serialize};

use super::{Format, Placed};

/// One entry point of a SPIR-V module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shader {
    /// The file that errors name.
    pub name: String,
    /// The module.
    pub words: Vec<u32>,
    /// The entry point's name, which a module with only one does not need.
    pub entry: Option<String>,
}

/// The state of the pipeline that reflection cannot give.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// Specialization constants, by name or number, and their values.
    pub constants: Vec<(String, String)>,
    /// Formats of colour targets. Others are RGBA8.
    pub colors: Vec<Placed>,
    /// Formats of vertex attributes. Others have the 32-bit type that the shader declares.
    pub attributes: Vec<Placed>,
    /// The format of the depth target, if it is not `D32_SFLOAT`.
    pub depth: Option<Format>,
    /// Samples in a pixel, if not 1.
    pub samples: Option<u32>,
    /// Lanes in a wave, if the driver is not to choose.
    pub wave_size: Option<u32>,
}

/// A shader to capture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The shader.
    pub shader: Shader,
    /// The vertex or fragment shader that it is linked with. Without one, it is compiled as a pipeline library.
    pub partner: Option<Shader>,
    /// The rest of the pipeline.
    pub state: State,
}

impl Request {
    /// The shader, then any partner.
    pub(super) fn shaders(&self) -> impl Iterator<Item = &Shader> {
        [&self.shader].into_iter().chain(&self.partner)
    }
}
