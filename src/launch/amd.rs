//! Launch state on AMD.
//!
//! The [`Interface`] is the driver's side of the contract, and stays as captured. The rest of a [`Launch`] is
//! the compiler's own choice, and the emulator holds the code to it.

mod interface;
mod mesa;

pub use mesa::mesa;
use serde::{Deserialize, Serialize};

/// A generation of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generation {
    /// GFX9, as in vega10.
    Gfx9,
    /// GFX10.3, as in navi21.
    Gfx10_3,
}

/// The hardware stage that runs a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HardwareStage {
    /// A pixel shader. Exec starts as the covered pixels, without helpers.
    Pixel,
    /// A legacy vertex shader.
    Vertex,
    /// A vertex shader run as a primitive shader, in workgroups of up to 256. It must initialise exec.
    Ngg,
    /// A compute shader.
    Compute,
}

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegisterFile {
    /// SGPRs.
    Scalar,
    /// VGPRs.
    Vector,
}

/// A value that the rasterizer can put in a pixel shader's VGPRs, in the order of `SPI_PS_INPUT_ENA`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FragmentInput {
    /// Perspective barycentrics at the sample.
    PerspectiveSample,
    /// Perspective barycentrics at the pixel's center.
    PerspectiveCenter,
    /// Perspective barycentrics at the centroid.
    PerspectiveCentroid,
    /// The pull model's three terms.
    PullModel,
    /// Linear barycentrics at the sample.
    LinearSample,
    /// Linear barycentrics at the pixel's center.
    LinearCenter,
    /// Linear barycentrics at the centroid.
    LinearCentroid,
    /// The line stipple coordinate.
    Stipple,
    /// Position x, a float.
    X,
    /// Position y, a float.
    Y,
    /// Position z, a float.
    Z,
    /// Position w, a float.
    W,
    /// A float that is positive on a front face.
    Face,
    /// Sample index, layer and shading rate.
    Ancillary,
    /// The sample mask.
    Coverage,
    /// The pixel's position as two 16-bit integers.
    FixedPosition,
}

impl FragmentInput {
    /// Every input, in register order.
    pub const ALL: [Self; 16] = [
        Self::PerspectiveSample,
        Self::PerspectiveCenter,
        Self::PerspectiveCentroid,
        Self::PullModel,
        Self::LinearSample,
        Self::LinearCenter,
        Self::LinearCentroid,
        Self::Stipple,
        Self::X,
        Self::Y,
        Self::Z,
        Self::W,
        Self::Face,
        Self::Ancillary,
        Self::Coverage,
        Self::FixedPosition,
    ];

    /// How many registers it fills.
    pub fn dwords(self) -> u8 {
        match self {
            Self::PullModel => 3,
            _ if self < Self::Stipple => 2,
            _ => 1,
        }
    }
}

/// What an argument holds, as far as its position tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Known only by what the NIR does with it: a descriptor pointer, a push constant, a workgroup index.
    Other,
    /// Argument 0. In a compute shader it is the scratch base itself, elsewhere the address that holds it.
    RingOffsets,
    /// The wave's byte offset from the scratch base.
    ScratchOffset,
    /// What interpolation needs in m0.
    PrimMask,
    /// NGG: the workgroup's vertex count at bit 12 and primitive count at bit 22, 9 bits each.
    GroupInfo,
    /// NGG: the wave's vertex count at bit 0, primitive count at bit 8, index at bit 24 and the wave count at bit 28.
    MergedWaveInfo,
    /// NGG: a primitive's vertex indices, two to a register.
    VertexOffsets(u8),
    /// The primitive's index.
    PrimitiveId,
    /// NGG: the geometry invocation, with the edge flags.
    InvocationId,
    /// The vertex index.
    VertexId,
    /// The instance index.
    InstanceId,
    /// One coordinate of the local invocation ID.
    LocalId(u8),
    /// A value from the rasterizer.
    Fragment(FragmentInput),
}

/// A run of registers that holds a value when a wave starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// The `base` by which `load_scalar_arg_amd` or `load_vector_arg_amd` names it.
    pub index: u32,
    /// Its register file.
    pub file: RegisterFile,
    /// Its first register. A run of SGPRs may be misaligned.
    pub register: u8,
    /// How many registers it fills.
    pub dwords: u8,
    /// What it holds.
    pub role: Role,
}

/// What the driver and the hardware hand to a shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interface {
    /// The instruction set.
    pub generation: Generation,
    /// The hardware stage.
    pub stage: HardwareStage,
    /// Lanes in a wave: 32 or 64.
    pub wave_size: u32,
    /// Every argument that has registers, used or not, by rising index.
    pub arguments: Vec<Argument>,
}

impl Interface {
    /// The argument that NIR names with this `base`.
    pub fn argument(&self, index: u32) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.index == index)
    }

    /// The first argument with this role.
    pub fn with_role(&self, role: Role) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.role == role)
    }

    /// How many registers of a file the arguments fill.
    pub fn registers(&self, file: RegisterFile) -> u32 {
        let of_file = self.arguments.iter().filter(|argument| argument.file == file);
        of_file.map(|argument| u32::from(argument.register) + u32::from(argument.dwords)).max().unwrap_or(0)
    }

    /// The enabled fragment inputs, in register order.
    pub fn fragment_inputs(&self) -> impl Iterator<Item = FragmentInput> + '_ {
        self.arguments.iter().filter_map(|argument| match argument.role {
            Role::Fragment(input) => Some(input),
            _ => None,
        })
    }
}

/// A rounding mode, in the order of the `MODE` register's encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// To nearest, ties to even.
    #[default]
    NearestEven,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
    /// Toward zero.
    TowardZero,
}

/// Which denormals survive, in the order of the `MODE` register's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denormals {
    /// Operands and results are flushed to zero.
    Flush,
    /// Only results are flushed.
    KeepInputs,
    /// Only operands are flushed.
    KeepOutputs,
    /// Nothing is flushed.
    Keep,
}

/// The float fields of the `MODE` register. As under RADV, `DX10_CLAMP` is set and `IEEE` is clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FloatMode {
    /// Rounding of 32-bit results.
    pub round32: Rounding,
    /// Rounding of 16- and 64-bit results.
    pub round16: Rounding,
    /// 32-bit denormals.
    pub denormals32: Denormals,
    /// 16- and 64-bit denormals.
    pub denormals16: Denormals,
}

impl Default for FloatMode {
    /// The mode of a shader that asks for nothing.
    fn default() -> Self {
        Self::from_bits(0xc0)
    }
}

impl FloatMode {
    /// The mode that the low byte of `MODE` encodes.
    pub fn from_bits(bits: u8) -> Self {
        let field = |at: u8| usize::from(bits >> at & 3);
        let rounding = [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];
        let denormals = [Denormals::Flush, Denormals::KeepInputs, Denormals::KeepOutputs, Denormals::Keep];
        Self {
            round32: rounding[field(0)],
            round16: rounding[field(2)],
            denormals32: denormals[field(4)],
            denormals16: denormals[field(6)],
        }
    }

    /// The low byte of `MODE`: `s_round_mode` sets its low half, and `s_denorm_mode` its high half.
    pub fn bits(self) -> u8 {
        self.round32 as u8 | (self.round16 as u8) << 2 | (self.denormals32 as u8) << 4 | (self.denormals16 as u8) << 6
    }
}

/// All that a driver needs to run an AMD binary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// What stays as captured.
    pub interface: Interface,
    /// The code and its arguments use no SGPR from this number on. VCC and the other named registers are apart.
    pub sgprs: u32,
    /// The code and its arguments use no VGPR from this number on.
    pub vgprs: u32,
    /// Further VGPRs behind those, of 32 lanes each, which both halves of a wave of 64 see. GFX10.3 only. If there are
    /// any, both counts are multiples of 8.
    #[serde(default)]
    pub shared_vgprs: u32,
    /// The float mode in which a wave starts.
    pub float_mode: FloatMode,
    /// LDS for one workgroup, in bytes.
    pub lds_bytes: u32,
    /// Scratch for one lane, in bytes.
    pub scratch_bytes_per_lane: u32,
    /// The length of the instructions at the start of the binary, in bytes.
    pub code_bytes: u32,
    /// The byte of the binary at which constant data starts, if there is any. It runs to the binary's end.
    pub constant_data_offset: Option<u32>,
}
