//! Texture instructions, and the one fact about them that NIR does not print.

use super::{Def, Instr, InstrKind, Shader, ValueId};
use crate::ops::Type;

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = $meaning] $variant,)*
        }

        impl $name {
            /// Reads the name that NIR prints.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The name that NIR prints.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

named! {
    /// A texture operation.
    TexOp {
        Tex "tex" "Sample at the level that derivatives give.",
        Txb "txb" "The same, with a bias.",
        Txl "txl" "Sample at a given level.",
        Txd "txd" "Sample with given derivatives.",
        Txf "txf" "Fetch one texel.",
        TxfMs "txf_ms" "Fetch one sample of one texel.",
        Txs "txs" "The size of a level.",
        Lod "lod" "The level that a sample would use.",
        Tg4 "tg4" "One component of four texels.",
        QueryLevels "query_levels" "The number of levels.",
        TextureSamples "texture_samples" "The number of samples.",
        SamplesIdentical "samples_identical" "Whether all samples of a texel are known to be equal.",
        FragmentFetchAmd "fragment_fetch_amd" "Fetch one stored fragment of a multisampled texel.",
        FragmentMaskFetchAmd "fragment_mask_fetch_amd" "Fetch the map from samples to stored fragments.",
    }
}

named! {
    /// The role of a texture source.
    TexSrc {
        Coord "coord" "The coordinates, with the layer last.",
        Comparator "comparator" "The depth to compare with.",
        Offset "offset" "An offset in texels.",
        Bias "bias" "A bias on the level.",
        Lod "lod" "The level.",
        MinLod "min_lod" "The lowest level to use.",
        MsIndex "ms_index" "The sample.",
        Ddx "ddx" "The coordinates' derivatives across.",
        Ddy "ddy" "The coordinates' derivatives down.",
        TextureHandle "texture_handle" "The image's descriptor, or a handle for it.",
        SamplerHandle "sampler_handle" "The sampler's descriptor, or a handle for it.",
        TextureOffset "texture_offset" "An addend to the texture index.",
        SamplerOffset "sampler_offset" "An addend to the sampler index.",
        Backend1 "backend1" "On AMD, coordinates from `strict_wqm_coord_amd`, in place of `coord`.",
        Backend2 "backend2" "On AMD, the offset that goes with `backend1`.",
    }
}

named! {
    /// The shape of an image.
    Dim {
        D1 "1D" "A line.",
        D2 "2D" "A plane.",
        D3 "3D" "A volume.",
        Cube "Cube" "Six faces.",
        Rect "Rect" "A plane addressed in texels.",
        Buf "Buf" "A texel buffer.",
        External "External" "A plane from outside the API.",
        Ms "2D-MSAA" "A multisampled plane.",
        Subpass "Subpass" "An input attachment.",
        SubpassMs "Subpass-MSAA" "A multisampled input attachment.",
    }
}

impl Dim {
    /// The number of coordinates, without a layer or a sample.
    pub fn coordinates(self) -> u8 {
        match self {
            Dim::D1 | Dim::Buf => 1,
            Dim::D3 | Dim::Cube => 3,
            _ => 2,
        }
    }
}

/// A texture instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Tex {
    /// The operation.
    pub op: TexOp,
    /// The type of the result.
    pub dest_type: Type,
    /// The sources, each role at most once.
    pub srcs: Vec<(TexSrc, Def)>,
    /// The shape of the image.
    pub dim: Dim,
    /// Whether the coordinates end in a layer, or a size in a layer count. On AMD a cube's face and layer are already
    /// one coordinate, so this is false for every cube there.
    pub is_array: bool,
    /// False for a query with no layer in it, such as `lod`, where no other use of the image shows `is_array` either.
    /// A back end that needs to know must then refuse the shader.
    pub array_known: bool,
    /// ir3 may have this sample done before the shader starts.
    pub prefetch: bool,
    /// The component that `tg4` gathers.
    pub component: u8,
    /// `tg4` takes its level from derivatives.
    pub implicit_lod: bool,
    /// An offset for each texel of `tg4`.
    pub gather_offsets: Option<[[i8; 2]; 4]>,
    /// The texture index.
    pub texture: u32,
    /// The sampler index.
    pub sampler: u32,
    /// The image may differ between lanes.
    pub texture_non_uniform: bool,
    /// The sampler may differ between lanes.
    pub sampler_non_uniform: bool,
    /// The result ends in a residency code.
    pub sparse: bool,
    /// Helper lanes do not need the result.
    pub skip_helpers: bool,
}

impl Tex {
    /// The source in a role.
    pub fn src(&self, role: TexSrc) -> Option<Def> {
        self.srcs.iter().find(|(own, _)| *own == role).map(|&(_, def)| def)
    }

    /// The coordinates, in whichever role they come.
    pub fn coord(&self) -> Option<Def> {
        self.src(TexSrc::Coord).or(self.src(TexSrc::Backend1))
    }

    /// Whether the image has layers, if this instruction and its result show it.
    pub(super) fn shown_array(&self, def: Def) -> Option<bool> {
        match (self.op, self.dim) {
            (_, Dim::D3 | Dim::Buf | Dim::Rect) => Some(false),
            (TexOp::Txs, Dim::Cube) => Some(def.components > 2),
            (TexOp::Txs, dim) => Some(def.components > dim.coordinates()),
            (TexOp::Lod, _) => None,
            (_, dim) => self.coord().map(|coord| coord.components > dim.coordinates()),
        }
    }
}

/// How far [`same_value`] looks: a handle is a load, from an address, of an argument.
const HANDLE_DEPTH: u32 = 4;

/// Takes `is_array` from another use of the same image, for the instructions that do not show it.
pub(super) fn infer_arrays(shader: &mut Shader) {
    let definitions = shader.definitions();
    let texes = shader.instrs().filter_map(|instr| match &instr.kind {
        InstrKind::Tex(tex) => Some((instr.line, tex, tex.src(TexSrc::TextureHandle)?.id)),
        _ => None,
    });
    let (known, unknown): (Vec<_>, Vec<_>) = texes.partition(|(_, tex, _)| tex.array_known);
    let mut found = crate::Map::default();
    for (line, tex, image) in unknown {
        let same = |other: &Tex, handle| other.dim == tex.dim && same_value(&definitions, image, handle, HANDLE_DEPTH);
        found
            .extend(known.iter().find(|(_, other, handle)| same(other, *handle)).map(|other| (line, other.1.is_array)));
    }
    for instr in super::blocks_mut(&mut shader.body).into_iter().flat_map(|block| &mut block.instrs) {
        if let (InstrKind::Tex(tex), Some(&is_array)) = (&mut instr.kind, found.get(&instr.line)) {
            (tex.is_array, tex.array_known) = (is_array, true);
        }
    }
}

/// Whether two handles are computed alike. Mesa repeats that work in each block that needs it.
fn same_value(definitions: &[Option<&Instr>], a: ValueId, b: ValueId, depth: u32) -> bool {
    let (Some(first), Some(second)) = (definitions[a.index()], definitions[b.index()]) else { return false };
    let alike = match (&first.kind, &second.kind) {
        (InstrKind::Const(x), InstrKind::Const(y)) => x == y,
        (InstrKind::Intrinsic(x), InstrKind::Intrinsic(y)) => x.name == y.name && x.indices == y.indices,
        (InstrKind::Alu(x), InstrKind::Alu(y)) => {
            x.op == y.op && x.srcs.iter().zip(&y.srcs).all(|(x, y)| x.swizzle == y.swizzle)
        }
        _ => false,
    };
    let operands = || first.uses().into_iter().zip(second.uses());
    a == b || alike && depth > 0 && operands().all(|(a, b)| same_value(definitions, a, b, depth - 1))
}
