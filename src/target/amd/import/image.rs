//! Texture operations, and loads, stores and atomics on images.

use smallvec::smallvec;

use super::atomics::atomic_name;
use super::memory::ordered;
use super::{Manner, Reader, result, source, with_constant, words};
use crate::ir::{Builder, ValueId, Values};
use crate::nir::{Def, Dim, Intrinsic, Stage, Tex, TexOp, TexSrc};
use crate::ops::Op;
use crate::target::amd::files::loc;
use crate::target::amd::isa::{Inst, Mod};
use crate::target::amd::machine::resource;
use crate::target::amd::select::calls::Payload;
use crate::target::amd::select::template::{Slot, Template};
use crate::{Error, Result};

/// The most addresses that GFX10 takes in scattered registers.
const MOST_SCATTERED: usize = 13;
/// The map from samples to fragments of an image that stores each sample.
const NO_FRAGMENT_MASK: u32 = 0x7654_3210;

/// The values of the `dim` field.
mod dim {
    pub const LINE: u32 = 0;
    pub const PLANE: u32 = 1;
    pub const VOLUME: u32 = 2;
    pub const CUBE: u32 = 3;
    pub const LINES: u32 = 4;
    pub const PLANES: u32 = 5;
    pub const SAMPLES: u32 = 6;
    pub const SAMPLE_PLANES: u32 = 7;
}

impl Reader<'_> {
    /// An instruction with the dimension of its image. GFX9 only wants to know whether it has layers.
    fn dimensioned(&self, inst: Inst, of: Dim, layered: bool) -> Inst {
        let dim = match (of, layered) {
            (Dim::D1 | Dim::Buf, false) => dim::LINE,
            (Dim::D1 | Dim::Buf, true) => dim::LINES,
            (Dim::D3, _) => dim::VOLUME,
            (Dim::Cube, _) => dim::CUBE,
            (Dim::Ms, false) => dim::SAMPLES,
            (Dim::Ms | Dim::SubpassMs, _) => dim::SAMPLE_PLANES,
            (Dim::Subpass, _) | (_, true) => dim::PLANES,
            _ => dim::PLANE,
        };
        let layered = matches!(dim, dim::CUBE | dim::LINES | dim::PLANES | dim::SAMPLE_PLANES);
        if self.chip.is_gfx10() { inst.with(Mod::Dim, dim) } else { inst.with(Mod::Array, layered.into()) }
    }

    fn address_slot(&self, count: usize) -> Slot {
        if self.chip.is_gfx10() && count <= MOST_SCATTERED {
            Slot::Scattered(count as u8)
        } else {
            Slot::Vector(count as u8)
        }
    }

    /// Runs an image load for the components in `mask`, and leaves the others undefined.
    fn load_channels(
        &mut self,
        mut template: Template,
        args: &[ValueId],
        def: Def,
        mask: u32,
        b: &mut Builder,
    ) -> Values {
        template.shape.set(Mod::D16, (def.bits == 16).into());
        template.written = (mask.count_ones() * u32::from(def.bits)).div_ceil(32) as u8;
        let loaded = self.inst(template, Manner::load(def), args, b);
        let mut channels = words::unpacked(b, &loaded, def.bits, mask.count_ones()).into_iter();
        (0..def.components)
            .map(|at| (mask >> at & 1 != 0).then(|| channels.next()).flatten().unwrap_or_else(|| b.undefined(def.bits)))
            .collect()
    }

    /// The results of a texture operation.
    pub(super) fn texture(&mut self, tex: &Tex, def: Def, b: &mut Builder) -> Result<Values> {
        let unsupported = || Error::new(format!("unsupported texture operation `{}` in this form", tex.op.name()));
        let fetches =
            matches!(tex.op, TexOp::Txf | TexOp::TxfMs | TexOp::FragmentFetchAmd | TexOp::FragmentMaskFetchAmd);
        let stem = match tex.op {
            _ if tex.sparse || tex.dim == Dim::Buf || def.components > 4 || !matches!(def.bits, 16 | 32) => {
                return Err(unsupported());
            }
            _ if fetches => "load",
            TexOp::Tex | TexOp::Txb | TexOp::Txl | TexOp::Txd => "sample",
            TexOp::Tg4 => "gather4",
            TexOp::Lod => "get_lod",
            _ => return Err(unsupported()),
        };
        let mut get = |role| tex.src(role).map_or(Ok(Values::new()), |src| b.get(src.id));
        let (coordinates, kept, sample) = (get(TexSrc::Coord)?, get(TexSrc::Backend1)?, get(TexSrc::MsIndex)?);
        let (bias, depth, least, mut level) =
            (get(TexSrc::Bias)?, get(TexSrc::Comparator)?, get(TexSrc::MinLod)?, get(TexSrc::Lod)?);
        let (across, down, offsets) =
            (get(TexSrc::Ddx)?, get(TexSrc::Ddy)?, [get(TexSrc::Offset)?, get(TexSrc::Backend2)?].concat());
        let multisampled = matches!(tex.dim, Dim::Ms | Dim::SubpassMs);
        let base_level = level.first().map_or(tex.op == TexOp::Tg4 && !tex.implicit_lod, |&level| {
            b.constant_of(level) == Some(0) || multisampled
        });
        level.retain(|_| !base_level);
        let half = |values: &Values| values.first().is_some_and(|&value| b.bits(value) == 16);
        let (a16, g16) = (half(&coordinates), half(&across) && self.chip.is_gfx10());
        let parts = [
            (!depth.is_empty(), "_c"),
            (!across.is_empty(), "_d"),
            (!bias.is_empty(), "_b"),
            (!level.is_empty(), if fetches { "_mip" } else { "_l" }),
            (base_level && !fetches, "_lz"),
            (!least.is_empty(), "_cl"),
            (!offsets.is_empty(), "_o"),
            (g16, "_g16"),
        ];
        let suffix: String = parts.into_iter().filter_map(|(present, part)| present.then_some(part)).collect();
        let inst = self.named(&format!("image_{stem}{suffix}"))?;
        let inst = match tex.op {
            TexOp::FragmentMaskFetchAmd => self.dimensioned(inst, Dim::D2, tex.is_array || tex.dim == Dim::SubpassMs),
            _ => self.dimensioned(inst, tex.dim, tex.is_array),
        };
        let mask = if tex.op == TexOp::Tg4 { 15 } else { self.read_mask(def).max(1) };
        let dmask = if tex.op != TexOp::Tg4 {
            mask
        } else if depth.is_empty() {
            1 << (tex.component & 3)
        } else {
            1
        };
        let inst = inst
            .with(Mod::Dmask, dmask)
            .with(Mod::A16, a16.into())
            .with(Mod::Unorm, (fetches || tex.dim == Dim::Rect).into());

        let mut addresses: Values = packed_offset(b, &offsets).into_iter().chain(bias).chain(depth).collect();
        let ordinary = addresses.len();
        addresses.extend(
            [&across[..], &down, &[coordinates, sample, level.clone(), least].concat()]
                .into_iter()
                .flat_map(|part| words::packed(b, part)),
        );
        addresses.extend(kept.iter().copied());
        let handle = |role| {
            tex.src(role).ok_or_else(|| Error::new(format!("the texture operation lacks its `{}`", TexSrc::name(role))))
        };
        let mut args = self.uniform_words(handle(TexSrc::TextureHandle)?, 8, b)?;
        if !fetches {
            args.extend(self.uniform_words(handle(TexSrc::SamplerHandle)?, 4, b)?);
        }
        if addresses.is_empty() || fetches && !offsets.is_empty() {
            return Err(unsupported());
        }
        let address = if kept.is_empty() {
            self.address_slot(addresses.len())
        } else {
            Slot::Whole(addresses.len() as u8, ordinary as u8)
        };
        let slots = [Slot::Scalar(8), if fetches { Slot::Off } else { Slot::Scalar(4) }, Slot::Off, address];
        let derives = !fetches
            && !base_level
            && level.is_empty()
            && across.is_empty()
            && self.input.shader.stage == Stage::Fragment;
        let helpers = if derives && kept.is_empty() { resource::HELPERS } else { 0 }
            | if tex.skip_helpers { resource::SKIPS_HELPERS } else { 0 };
        let descriptor_word = args[1];
        args.extend(addresses);
        let mut values = self.load_channels(
            Template::new(inst, &slots, loc::VECTOR, 0).touching(resource::LANES | helpers, 0),
            &args,
            def,
            mask,
            b,
        );
        if tex.op == TexOp::FragmentMaskFetchAmd && def.bits == 32 {
            let (has_mask, otherwise) =
                (with_constant(b, Op::Ine, descriptor_word, 0), b.constant(32, NO_FRAGMENT_MASK.into()));
            values[0] = b.alu(Op::Bcsel, &[has_mask, values[0], otherwise]);
        }
        Ok(values)
    }

    /// The results of an intrinsic on an image, or `None` if it is another.
    pub(super) fn image_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        def: Option<Def>,
        b: &mut Builder,
    ) -> Result<Option<Values>> {
        if intrinsic.name == "strict_wqm_coord_amd" {
            let coordinates = b.get(intrinsic.src(0)?.id)?;
            let mut keep = |value| self.call(Payload::KeepForQuad, &[32], Manner::ACROSS, &[value], b)[0];
            return Ok(Some(coordinates.into_iter().map(&mut keep).collect()));
        }
        let (stem, level) = match intrinsic.name.strip_prefix("bindless_image_") {
            Some("load") => ("load", Some(3)),
            Some("fragment_mask_load_amd") => ("load", None),
            Some("store") => ("store", Some(4)),
            Some("atomic" | "atomic_swap") => ("atomic", None),
            _ => return Ok(None),
        };
        let (of, layered, is_mask) =
            (intrinsic.image_dim()?, intrinsic.flag("image_array"), intrinsic.name.ends_with("_amd"));
        let mut coordinates = b.get(intrinsic.src(1)?.id)?;
        if of == Dim::Buf {
            return self.texel_buffer(intrinsic, stem, def, coordinates[0], b).map(Some);
        }
        coordinates.truncate(usize::from(of.coordinates() + u8::from(layered && of != Dim::Cube)));
        let bits = b.bits(coordinates[0]);
        // GFX9 keeps a line as a plane of one row.
        if of == Dim::D1 && !self.chip.is_gfx10() {
            coordinates.insert(1, b.constant(bits, 0));
        }
        if of == Dim::Ms && !is_mask {
            coordinates.push(source(intrinsic, 2, b)?);
        }
        let level =
            level.map(|at| source(intrinsic, at, b)).transpose()?.filter(|&level| b.constant_of(level) != Some(0));
        coordinates.extend(level);
        let name = if stem == "atomic" {
            format!("image_atomic_{}", atomic_name(intrinsic)?)
        } else {
            format!("image_{stem}{}", level.map_or("", |_| "_mip"))
        };
        let inst = self
            .cached(self.named(&name)?, intrinsic, stem == "load")
            .with(Mod::Unorm, 1)
            .with(Mod::A16, (bits == 16).into());
        let inst =
            self.dimensioned(inst, if of == Dim::Cube || is_mask { Dim::D2 } else { of }, layered || of == Dim::Cube);
        let addresses = words::packed(b, &coordinates);
        let template = Template::new(
            inst,
            &[Slot::Scalar(8), Slot::Off, Slot::Off, self.address_slot(addresses.len())],
            loc::VECTOR,
            0,
        );
        let mut template = ordered(template, intrinsic, resource::MEMORY, stem != "load");
        let mut args: Values = self.uniform_words(intrinsic.src(0)?, 8, b)?.into_iter().chain(addresses).collect();
        Ok(Some(match stem {
            "atomic" => self.vector_atomic(template, args, intrinsic, 3, result(intrinsic, def)?, b)?,
            "load" => {
                let def = result(intrinsic, def)?;
                // A 64-bit format has one channel, and the constant alpha.
                let mask = (self.read_mask(def) & if def.bits == 64 { 0b1001 } else { 15 }).max(1);
                template.shape.set(Mod::Dmask, if def.bits == 64 { (mask & 1) * 3 + (mask >> 3) * 12 } else { mask });
                self.load_channels(template, &args, def, mask, b)
            }
            _ => {
                let data = intrinsic.src(3)?;
                let mut channels = b.get(data.id)?;
                channels = if data.bits == 64 { b.words(channels[0]) } else { channels.into_iter().take(4).collect() };
                // A channel that is left out is written as zero.
                let given = |at: &usize| data.bits == 64 || b.constant_of(channels[*at]) != Some(0);
                let mask = (0..channels.len()).filter(given).fold(0, |mask, at| mask | 1 << at).max(1);
                let written: Values =
                    (0..channels.len()).filter(|at| mask >> at & 1 != 0).map(|at| channels[at]).collect();
                let registers = words::packed(b, &written);
                template.shape = template.shape.with(Mod::Dmask, mask).with(Mod::D16, (data.bits == 16).into());
                template.slots[2] = Slot::Vector(registers.len() as u8);
                args.insert_many(8, registers);
                self.inst(template, Manner::EFFECT, &args, b)
            }
        }))
    }

    /// A store or an atomic on a texel buffer. NIR has turned its loads into buffer loads.
    fn texel_buffer(
        &mut self,
        intrinsic: &Intrinsic,
        stem: &str,
        def: Option<Def>,
        index: ValueId,
        b: &mut Builder,
    ) -> Result<Values> {
        let data = intrinsic.src(3)?;
        let channels = if data.bits == 64 { 2 } else { usize::from(data.components.min(4)) };
        let name = match stem {
            "atomic" => {
                format!("buffer_atomic_{}{}", atomic_name(intrinsic)?, if data.bits == 64 { "_x2" } else { "" })
            }
            "store" => {
                format!("buffer_store_format_{}{}", if data.bits == 16 { "d16_" } else { "" }, &"xyzw"[..channels])
            }
            _ => return Err(Error::new("unsupported image load from a texel buffer")),
        };
        let inst = self.cached(self.named(&name)?, intrinsic, false).with(Mod::Idxen, 1);
        let template = Template::new(inst, &[Slot::Vector(1), Slot::Scalar(4), Slot::Constant(0)], loc::VECTOR, 0);
        let mut template = ordered(template, intrinsic, resource::MEMORY, true);
        let mut args: Values = smallvec![if b.bits(index) == 32 { index } else { b.alu(Op::U2u32, &[index]) }];
        args.extend(self.uniform_words(intrinsic.src(0)?, 4, b)?);
        if stem == "atomic" {
            return self.vector_atomic(template, args, intrinsic, 3, result(intrinsic, def)?, b);
        }
        let components = b.get(data.id)?;
        let registers = words::packed(b, &components[..if data.bits == 64 { 1 } else { channels }]);
        template.slots.push(Slot::Vector(registers.len() as u8));
        args.extend(registers);
        Ok(self.inst(template, Manner::EFFECT, &args, b))
    }
}

/// Texel offsets as the hardware takes them: six bits in each byte.
fn packed_offset(b: &mut Builder, offsets: &[ValueId]) -> Option<ValueId> {
    let field = |(at, &offset): (u32, &ValueId)| {
        let offset = if b.bits(offset) == 32 { offset } else { b.alu(Op::I2i32, &[offset]) };
        let field = with_constant(b, Op::Iand, offset, 0x3f);
        if at == 0 { field } else { with_constant(b, Op::Ishl, field, 8 * at) }
    };
    let fields: Values = (0..).zip(offsets).map(field).collect();
    fields.into_iter().reduce(|all, field| b.alu(Op::Ior, &[all, field]))
}
