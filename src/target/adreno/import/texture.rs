//! Texture operations, and the reads of buffers and images that go through the texture unit.

use super::super::calls::{Arg, Operation, Template};
use super::super::finish::alias::TABLE_SIZE;
use super::super::isa::{Type, field};
use super::super::names::Details;
use super::{EACH_LANE, Reader, spread};
use crate::ir::{Builder, Kind, Placement, ValueId, Values, float_bits};
use crate::launch::adreno::Descriptor;
use crate::mir::Source;
use crate::nir::{Def, Dim, Tex, TexOp, TexSrc};
use crate::ops::{self, Flags, Op};
use crate::{Error, Result};

/// `getlod` answers in this fraction of a level.
const LEVEL_STEP: f64 = 1.0 / 256.0;

/// A descriptor's set and index.
pub type Handle = (Option<u32>, ValueId);
/// The fields that name a texture and a sampler, and their indices if those must be operands.
pub type Addressing = (Details, Option<[ValueId; 2]>);

/// The hardware's type for data of a kind and a width.
pub fn data_type(kind: ops::Kind, bits: u8) -> Type {
    match (kind, bits) {
        (_, 8 | 64) => Type::U8,
        (ops::Kind::Float, 16) => Type::F16,
        (ops::Kind::Float, _) => Type::F32,
        (ops::Kind::Int, 16) => Type::S16,
        (ops::Kind::Int, _) => Type::S32,
        (_, 16) => Type::U16,
        _ => Type::U32,
    }
}

/// How an instruction names a texture and a sampler.
pub fn addressing(texture: Handle, sampler: Option<Handle>, divergent: bool, b: &mut Builder) -> Addressing {
    let set = texture.0.unwrap_or(0);
    let (sampler_set, sampler) = sampler.map_or((set, b.constant(32, 0)), |(set, index)| (set.unwrap_or(0), index));
    let details = Details::default().with(field::TEX_HAS_MODE, 1).with(field::TEX_SET, set);
    let mode = |mode: u32, a1: Option<u32>| Details { extra: a1, ..details.with(field::TEX_MODE, mode) };
    let small = |index: ValueId| b.constant_of(index).filter(|&index| index < 256).map(|index| index as u32);
    match (small(texture.1), small(sampler)) {
        (Some(texture @ ..16), Some(sampler @ ..16)) if set == sampler_set => (
            mode(field::MODE_IMMEDIATE, None).with(field::TEX_TEXTURE, texture).with(field::TEX_SAMPLER, sampler),
            None,
        ),
        (Some(texture), Some(sampler)) => (
            mode(field::MODE_IMMEDIATE_A1, Some(sampler << 3 | sampler_set)).with(field::TEX_FAR_TEXTURE, texture),
            None,
        ),
        _ => {
            let modes =
                [[field::MODE_UNIFORM, field::MODE_UNIFORM_A1], [field::MODE_DIVERGENT, field::MODE_DIVERGENT_A1]];
            let a1 = (set != sampler_set).then_some(sampler_set);
            (mode(modes[usize::from(divergent)][usize::from(a1.is_some())], a1), Some([texture.1, sampler]))
        }
    }
}

/// A texture instruction and its operands: up to two vectors, then the descriptors' indices.
pub fn sampling(name: &str, ty: Type, vectors: &[&[ValueId]], (details, indices): Addressing) -> (Template, Values) {
    let vectors = vectors.iter().copied().chain(indices.as_ref().map(|pair| &pair[..]));
    let vectors: Vec<&[ValueId]> = vectors.filter(|vector| !vector.is_empty()).collect();
    let args: Values = vectors.concat().into();
    // The aliases and their user must fit one line of the instruction cache.
    let kind = if args.len() < TABLE_SIZE { Arg::Loose } else { Arg::Vector };
    let kinds: Vec<Arg> = vectors.iter().map(|vector| kind(vector.len() as u8)).collect();
    (Template { details, ..Template::named(name, &kinds) }.with(field::TEX_TYPE, ty as u32), args)
}

fn unsupported(tex: &Tex, what: &str) -> Error {
    Error::new(format!("`{}` is not supported with {what}", tex.op.name()))
}

/// The components of a source, or none.
fn source(tex: &Tex, role: TexSrc, b: &mut Builder) -> Result<Values> {
    tex.src(role).map_or(Ok(Values::new()), |def| b.get(def.id))
}

/// The two source vectors of a sample or a fetch: coordinates with whatever locates the texel, then offsets and level.
fn vectors(tex: &Tex, with_level: bool, b: &mut Builder) -> Result<[Values; 2]> {
    let (coord, count) = (source(tex, TexSrc::Coord, b)?, usize::from(tex.dim.coordinates()));
    let layered = tex.is_array && tex.op != TexOp::Lod;
    if coord.len() < count + usize::from(layered) {
        return Err(unsupported(tex, "so few coordinates"));
    }
    let bits = b.bits(coord[0]);
    let zero = b.constant(bits, 0);
    // A line is a plane one texel high.
    let middle = if tex.op == TexOp::Txf { zero } else { b.constant(bits, float_bits(bits, 0.5).unwrap_or(0).into()) };
    let mut first: Values = coord[..count].into();
    first.extend((count == 1).then_some(middle));
    first.extend(if tex.op == TexOp::Lod { Values::new() } else { source(tex, TexSrc::Comparator, b)? });
    first.extend(layered.then(|| coord[count]));
    if tex.op == TexOp::Txd {
        first.resize(first.len().max(4), zero);
        for role in [TexSrc::Ddx, TexSrc::Ddy] {
            first.extend(source(tex, role, b)?.into_iter().chain((count == 1).then_some(zero)));
        }
    }
    first.extend(source(tex, TexSrc::MsIndex, b)?);
    let mut second = source(tex, TexSrc::Offset, b)?;
    second.extend((second.len() == 1).then_some(zero));
    second.extend(if with_level { source(tex, TexSrc::Lod, b)? } else { Values::new() });
    second.extend(source(tex, TexSrc::Bias, b)?.into_iter().chain(source(tex, TexSrc::MinLod, b)?));
    if !matches!(bits, 16 | 32) || first.iter().chain(&second).any(|&part| b.bits(part) != bits) {
        return Err(unsupported(tex, "sources of these widths"));
    }
    Ok([first, second])
}

/// The instruction for an operation, given whether it has a level other than 0.
fn opcode(tex: &Tex, base_level: bool) -> Result<&'static str> {
    Ok(match tex.op {
        TexOp::Tex if tex.src(TexSrc::Lod).is_none() => "sam",
        TexOp::Tex | TexOp::Txl => "saml",
        TexOp::Txb => "samb",
        TexOp::Txd => "samgq",
        TexOp::Txf if base_level => "isam",
        TexOp::Txf => "isaml",
        TexOp::TxfMs => "isamm",
        TexOp::Lod => "getlod",
        TexOp::Tg4 if base_level && !tex.implicit_lod => {
            ["gather4r", "gather4g", "gather4b", "gather4a"][usize::from(tex.component & 3)]
        }
        TexOp::Txs if tex.dim == Dim::Buf => "getbuf",
        TexOp::Txs => "getsize",
        TexOp::QueryLevels | TexOp::TextureSamples => "getinfo",
        _ => return Err(unsupported(tex, "this GPU or this level")),
    })
}

impl Reader<'_> {
    /// The result of a sample that the hardware starts before the shader, if this is one.
    fn prefetched(
        &mut self,
        tex: &Tex,
        def: Def,
        handles: [Option<Handle>; 2],
        b: &mut Builder,
    ) -> Result<Option<Values>> {
        let descriptor =
            |handle: Option<Handle>| Some(Descriptor { set: handle?.0?, index: b.constant_of(handle?.1)? as u32 });
        let [texture, sampler] = handles.map(descriptor);
        let Some(&coordinate) = source(tex, TexSrc::Coord, b)?.first().filter(|_| tex.prefetch) else {
            return Ok(None);
        };
        let Kind::Call(call) = b.value(coordinate).kind else { return Ok(None) };
        let Operation::Template(varying) = &self.found.operations[b.program().calls[call].call.payload as usize] else {
            return Ok(None);
        };
        let prefetch = self.found.interface.prefetches.iter().find(|prefetch| {
            (Some(prefetch.texture), Some(prefetch.sampler), prefetch.register.half)
                == (texture, sampler, def.bits == 16)
                && varying.args.first() == Some(&Arg::Given(Source::Imm(prefetch.location)))
        });
        let Some((register, mask)) = prefetch.map(|prefetch| (prefetch.register, prefetch.mask)) else {
            return Ok(None);
        };
        let component = |at: u8| match mask >> at & 1 {
            0 => b.undefined(def.bits),
            _ => self.given(register, at, EACH_LANE, u32::MAX, b),
        };
        Ok(Some((0..4).map(component).collect()))
    }

    /// Reads a texture operation.
    pub(super) fn texture(&mut self, tex: &Tex, def: Def, b: &mut Builder) -> Result<Values> {
        let indexed = tex.src(TexSrc::TextureOffset).or(tex.src(TexSrc::SamplerOffset)).is_some();
        if tex.sparse || tex.gather_offsets.is_some() || indexed || !matches!(def.bits, 16 | 32) {
            return Err(unsupported(tex, "residency, four offsets, a computed binding or a result of this width"));
        }
        let mut handle = |role| tex.src(role).map(|handle| self.descriptor(handle, b)).transpose();
        let handles = [handle(TexSrc::TextureHandle)?, handle(TexSrc::SamplerHandle)?];
        if let Some(values) = self.prefetched(tex, def, handles, b)? {
            return Ok(values);
        }
        let level = source(tex, TexSrc::Lod, b)?;
        let name = opcode(tex, level.first().is_none_or(|&level| b.constant_of(level) == Some(0)))?;
        let [first, second] = match name {
            "getsize" if level.is_empty() => [[b.constant(32, 0)][..].into(), Values::new()],
            "getsize" => [level, Values::new()],
            "getbuf" | "getinfo" => Default::default(),
            _ => vectors(tex, name.ends_with("saml"), b)?,
        };
        let addressing = match handles {
            [Some(texture @ (Some(_), index)), sampler] => {
                let sampler = sampler.filter(|_| !name.starts_with("get") || name == "getlod");
                match addressing(texture, sampler, tex.texture_non_uniform || tex.sampler_non_uniform, b) {
                    // Mesa's assembler cannot write an instruction that has `a1.x` and no source.
                    (details, None) if first.is_empty() && details.extra.is_some() => {
                        let details = Details { extra: None, ..details }.with(field::TEX_FAR_TEXTURE, 0);
                        (details.with(field::TEX_MODE, field::MODE_UNIFORM), Some([index, b.constant(32, 0)]))
                    }
                    addressing => addressing,
                }
            }
            [None, None] if tex.texture < 128 && tex.sampler < 16 => (
                Details::default().with(field::TEX_BOUND_TEXTURE, tex.texture).with(field::TEX_SAMPLER, tex.sampler),
                None,
            ),
            _ => return Err(unsupported(tex, "these descriptors")),
        };
        let (ty, bits) =
            if tex.op == TexOp::Lod { (Type::S32, 32) } else { (data_type(tex.dest_type.kind, def.bits), def.bits) };
        let (mut template, args) = sampling(name, ty, &[&first, &second], addressing);
        if name != "getinfo" {
            let has = |role| u32::from(tex.src(role).is_some() && tex.op != TexOp::Lod);
            template = template
                .with(field::TEX_3D, (tex.dim.coordinates() == 3).into())
                .with(field::TEX_ARRAY, (tex.is_array && tex.op != TexOp::Lod).into())
                .with(field::TEX_SHADOW, has(TexSrc::Comparator))
                .with(field::TEX_OFFSETS, has(TexSrc::Offset))
                .with(field::TEX_CLAMP, has(TexSrc::MinLod));
        }
        let from_quad = matches!(name, "sam" | "samb" | "getlod") && !self.in_preamble();
        let manner = if from_quad { (spread(def), Placement::Lanes) } else { self.unchanging(def, &args, false, b) };
        let mut values = self.call(template, &args, &[bits; 4], manner, b);
        match tex.op {
            TexOp::Txs if tex.is_array => values[usize::from(tex.dim.coordinates().min(2))] = values[3],
            TexOp::QueryLevels => values[0] = values[2],
            TexOp::TextureSamples => values[0] = values[3],
            TexOp::Lod => {
                let step = b.constant(def.bits, float_bits(def.bits, LEVEL_STEP).unwrap_or(0).into());
                for value in &mut values[..2] {
                    let steps = b.alu(if def.bits == 16 { Op::I2f16 } else { Op::I2f32 }, &[*value]);
                    *value = b.float(Op::Fmul, Flags::NONE, &[steps, step]);
                }
            }
            _ => {}
        }
        Ok(values)
    }
}
