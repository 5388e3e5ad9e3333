//! Launch state on Adreno.
//!
//! The [`Interface`] is what the driver sets up around a shader, and stays as captured. A [`Launch`] adds what the
//! compiler chooses. Together they are all that the emulator is told about a binary.

mod interface;
mod kept;
mod mesa;
mod register;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use interface::Values;
pub(crate) use kept::figure;
pub use kept::{Kept, printed_figure};
pub use register::Register;

/// Lanes in a wave of single size. Fragment and compute waves may be twice as wide.
pub const BASE_WAVE_SIZE: u32 = 64;
/// The register file, in vec4 registers a lane, that the waves of one slot share at single size.
pub const REGISTER_FILE_VEC4: u32 = 96;
/// The deepest branch stack that a shader can be given.
pub const MAX_BRANCH_STACK: u32 = 64;
/// The largest const file of one stage, in vec4.
pub const MAX_CONST_LENGTH: u32 = 512;
/// The entries that the branch stacks of a core's waves share.
pub const BRANCH_STACK_ENTRIES: u32 = 256;
/// Constant data starts at a multiple of this many bytes.
pub const DATA_ALIGNMENT: u32 = 64;

/// A value that the hardware puts in registers before a shader starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    /// The vertex attribute `VERT_ATTRIB_GENERIC<n>`.
    Attribute(u32),
    /// Perspective barycentrics at the pixel centre.
    PerspPixel,
    /// Perspective barycentrics at the sample.
    PerspSample,
    /// Perspective barycentrics at the centroid.
    PerspCentroid,
    /// The reciprocal of w at the pixel centre.
    PerspCenterRhw,
    /// Linear barycentrics at the pixel centre.
    LinearPixel,
    /// Linear barycentrics at the centroid.
    LinearCentroid,
    /// Linear barycentrics at the sample.
    LinearSample,
    /// x and y as unsigned integers in sixteenths of a pixel, then z and w as floats.
    FragCoord,
    /// A half register: 0 for a front face, -1 for a back face.
    FrontFace,
    /// A half register: the sample's index.
    SampleId,
    /// The coverage mask.
    SampleMaskIn,
    /// The fragment shading rate, in the hardware's encoding.
    FragShadingRate,
    /// The primitive's index.
    PrimitiveId,
    /// The multiview index.
    ViewIndex,
    /// The vertex index, base included.
    VertexId,
    /// The vertex index less the base.
    VertexIdZeroBase,
    /// The instance index, base included.
    InstanceId,
    /// The position in the workgroup.
    LocalInvocationId,
    /// The workgroup's position in the dispatch, in shared registers.
    WorkgroupId,
}

/// An input that arrives in registers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// What it is.
    pub kind: InputKind,
    /// For an attribute, its `base` in NIR; otherwise 0.
    pub base: u32,
    /// The register of component 0. Component `i` is `i` registers further on.
    pub register: Register,
    /// The components that are written, a bit each.
    pub mask: u8,
}

/// A fragment shader's varying, which `bary.f`, `flat.b` and `ldlv` read by location.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Varying {
    /// NIR's name for the slot, such as `VARYING_SLOT_VAR0`.
    pub slot: String,
    /// The location of component 0. Component `i` is at `location + i`.
    pub location: u32,
    /// The components that exist, a bit each.
    pub mask: u8,
    /// Whether the provoking vertex gives the value, with no interpolation.
    pub flat: bool,
}

/// A 2D sample that the hardware starts before a fragment shader. Reading its result needs `(sy)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prefetch {
    /// The register of component 0. Component `i` is `i` registers further on, whatever the mask.
    pub register: Register,
    /// The components that are written, a bit each.
    pub mask: u8,
    /// The varying location of the first of the two coordinates.
    pub location: u32,
    /// The barycentrics that interpolate them.
    pub barycentric: InputKind,
    /// The texture's descriptor.
    pub texture: Descriptor,
    /// The sampler's descriptor.
    pub sampler: Descriptor,
}

/// A bindless descriptor, as `bindless_resource_ir3` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Descriptor {
    /// The descriptor set.
    pub set: u32,
    /// The index in that set.
    pub index: u32,
}

/// A uniform buffer that the driver binds, which code reads by index and not through a descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DriverBuffer {
    /// Its name in NIR, such as `$driver_params` or `$consts`.
    pub name: String,
    /// The index that `ldc` takes.
    pub index: u32,
}

/// How a shader's lanes are grouped, which the code does not show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dispatch {
    /// Always in waves of single size.
    Vertex,
    /// In waves of either size.
    #[default]
    Fragment,
    /// In workgroups.
    Compute {
        /// Lanes in a workgroup.
        lanes: u32,
        /// Bytes of local memory for a workgroup.
        local_memory: u32,
    },
}

/// What stays as captured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// How lanes are grouped.
    pub dispatch: Dispatch,
    /// Inputs that arrive in registers.
    pub inputs: Vec<Input>,
    /// A fragment shader's varyings.
    pub varyings: Vec<Varying>,
    /// Samples that start before a fragment shader.
    pub prefetches: Vec<Prefetch>,
    /// Uniform buffers that the driver binds.
    pub buffers: Vec<DriverBuffer>,
    /// The consts that the driver fills for a vertex shader, in vec4. They start with the draw's index, its first
    /// vertex and its first instance.
    pub driver_params: Option<Range<u32>>,
}

impl Interface {
    /// The input of this kind.
    pub fn input(&self, kind: InputKind) -> Option<&Input> {
        self.inputs.iter().find(|input| input.kind == kind)
    }

    /// The varying that has a component at this location.
    pub fn varying_at(&self, location: u32) -> Option<&Varying> {
        let holds = |varying: &&Varying| match location.wrapping_sub(varying.location) {
            component @ 0..4 => varying.mask >> component & 1 == 1,
            _ => false,
        };
        self.varyings.iter().find(holds)
    }

    /// The [units](Register::units) that the hardware fills with inputs and prefetches.
    pub fn given_units(&self) -> impl Iterator<Item = u32> {
        let inputs = self.inputs.iter().flat_map(|input| input.register.masked_units(input.mask));
        inputs.chain(self.prefetches.iter().flat_map(|prefetch| prefetch.register.masked_units(prefetch.mask)))
    }

    /// The index of the driver's buffer of this name.
    pub fn buffer(&self, name: &str) -> Option<u32> {
        self.buffers.iter().find(|buffer| buffer.name == name).map(|buffer| buffer.index)
    }
}

/// Where an output is when the shader ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// NIR's name for the slot. The second source of dual-source blending is `FRAG_RESULT_DATA1`, as in Mesa.
    pub slot: String,
    /// The register of component 0. Component `i` is `i` registers further on, unless it is aliased.
    pub register: Register,
    /// The components that the shader writes, a bit each, aliased ones included.
    pub mask: u8,
    /// The components that `alias.rt` supplies, a bit each.
    pub aliased: u8,
}

/// All that a driver needs to run a binary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// What stays as captured.
    pub interface: Interface,
    /// Where the outputs are.
    pub outputs: Vec<Output>,
    /// The size of the const file in vec4, a multiple of 4.
    pub const_length: u32,
    /// Whether the preamble runs before any wave has registers.
    pub early_preamble: bool,
    /// Whether helper lanes serve the prefetches alone, and run none of the code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub helpers_end_early: bool,
    /// How many sets of lanes may be parked at once.
    pub branch_stack: u32,
    /// Bytes of private memory a lane.
    pub private_memory: u32,
    /// Full vec4 registers a lane, inputs and prefetches included. Half registers lie in the lower ones.
    pub registers: u32,
    /// Lanes in a wave: 64 or 128.
    pub wave_size: u32,
    /// Where in the binary the constant data starts, in bytes, if there is any. The driver binds it as `$consts`.
    pub constant_data_offset: Option<u32>,
}
