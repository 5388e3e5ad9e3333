//! Loads and stores on buffers, global memory, LDS, scratch and the constant data.
//!
//! An access is cut into the widest instructions that its alignment allows.

use smallvec::{SmallVec, smallvec};

use super::words::{self, Piece};
use super::{Manner, Reader, plus, result, sized_source, source};
use crate::ir::{Builder, Call, Uniformity, ValueId, Values};
use crate::nir::{Def, Intrinsic};
use crate::target::amd::files::loc;
use crate::target::amd::isa::{Inst, Mod};
use crate::target::amd::machine::resource;
use crate::target::amd::select::calls::Payload;
use crate::target::amd::select::template::{Fold, Slot, Template};
use crate::{Error, Result};

/// The largest offset of a buffer instruction, of a scalar load, and of an LDS instruction.
const BUFFER_OFFSET: u32 = 0xfff;
const SCALAR_OFFSET: u32 = 0xf_ffff;
const LDS_OFFSET: u32 = 0xffff;
/// A constant term of an offset is split off only below this, so that the offset field has room for the rest of the access.
const SMALL_TERM: u32 = 1 << 10;
/// The last word of a raw buffer's descriptor on GFX9 and on GFX10.3: four 32-bit floats, with bounds in bytes.
const RAW_BUFFER: [u32; 2] = [0x0002_7fac, 0x3101_6fac];

/// Where an access goes, but for a constant number of bytes.
#[derive(Clone)]
pub(super) enum Space {
    Buffer {
        descriptor: Values,
        index: Option<ValueId>,
        offset: Option<ValueId>,
        scalar: Option<ValueId>,
    },
    /// Through the scalar cache, from a pointer or a descriptor.
    Scalar {
        base: Values,
        offset: Option<ValueId>,
    },
    Global {
        pointer: ValueId,
        offset: Option<ValueId>,
    },
    Lds(Option<ValueId>),
    Scratch(Option<ValueId>),
}

/// An access, before it is cut up.
pub(super) struct Access<'a> {
    pub intrinsic: &'a Intrinsic,
    pub space: Space,
    /// The constant part of its address.
    pub bytes: u32,
}

/// The address operands of one instruction.
struct Address {
    slots: SmallVec<[Slot; 4]>,
    args: Values,
    mods: SmallVec<[(Mod, u32); 3]>,
    fold: Option<Fold>,
}

impl Space {
    /// What its mnemonics start with.
    pub fn prefix(&self) -> &'static str {
        match self {
            Self::Buffer { .. } => "buffer",
            Self::Scalar { base, .. } if base.len() == 2 => "s",
            Self::Scalar { .. } => "s_buffer",
            Self::Global { .. } => "global",
            Self::Lds(_) => "ds",
            Self::Scratch(_) => "scratch",
        }
    }

    fn resource(&self) -> u32 {
        match self {
            Self::Lds(_) => resource::LDS,
            Self::Scratch(_) => resource::SCRATCH,
            _ => resource::MEMORY,
        }
    }

    /// The most bytes, of those wanted, that one instruction moves at this alignment.
    fn chunk(&self, wanted: u32, align: u32) -> u32 {
        let fits = |&bytes: &u32| {
            bytes <= wanted && align >= if let Self::Lds(_) = self { bytes.next_power_of_two() } else { bytes.min(4) }
        };
        let Self::Scalar { base, .. } = self else { return [16, 12, 8, 4, 2].into_iter().find(fits).unwrap_or(1) };
        // A load through a pointer may read more than is wanted only where that cannot cross into another page.
        let more = wanted.next_power_of_two().clamp(4, 64);
        if base.len() == 4 || align >= more || more <= wanted { more } else { more / 2 }
    }

    fn mnemonic(&self, stores: bool, bytes: u32) -> String {
        let width = match (self, bytes, stores) {
            (Self::Lds(_), ..4, false) => format!("read_u{}", 8 * bytes),
            (Self::Lds(_), ..) => format!("{}_b{}", if stores { "write" } else { "read" }, 8 * bytes),
            (_, ..4, _) => {
                format!("{}{}", if stores { "store_" } else { "load_u" }, if bytes == 1 { "byte" } else { "short" })
            }
            _ => format!(
                "{}_dword{}",
                if stores { "store" } else { "load" },
                if bytes == 4 { String::new() } else { format!("x{}", bytes / 4) }
            ),
        };
        format!("{}_{width}", self.prefix())
    }
}

impl Reader<'_> {
    /// The results of an intrinsic on memory, or `None` if it is another.
    pub(super) fn memory_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        def: Option<Def>,
        b: &mut Builder,
    ) -> Result<Option<Values>> {
        let name = intrinsic.name.as_str();
        if name.ends_with("shared2_amd") {
            return self.lds_pair(intrinsic, def, b).map(Some);
        }
        let (stores, atomic) = (name.starts_with("store_"), name.contains("_atomic"));
        let kind =
            if atomic { name.split('_').next() } else { name.strip_prefix("load_").or(name.strip_prefix("store_")) };
        let Some(access) = self.access(kind.unwrap_or_default(), intrinsic, usize::from(stores), def, b)? else {
            return Ok(None);
        };
        Ok(Some(match () {
            _ if intrinsic.lists("access", "uses-format-amd") => self.formatted(&access, def, b)?,
            _ if kind == Some("typed_buffer_amd") => self.attribute(&access, result(intrinsic, def)?, b)?,
            _ if stores => self.store(&access, b)?,
            _ if atomic => self.atomic(&access, result(intrinsic, def)?, b)?,
            _ => self.load(&access, result(intrinsic, def)?, b)?,
        }))
    }

    /// An offset as a variable part and a constant. Only what cannot wrap is taken apart here.
    fn split(&self, intrinsic: &Intrinsic, at: usize, b: &mut Builder) -> Result<(Option<ValueId>, u32)> {
        let whole = sized_source(intrinsic, at, 32, b)?;
        let constant = |b: &Builder, value| b.constant_of(value).map(|value| value as u32);
        if let Some(bytes) = constant(b, whole) {
            return Ok((None, bytes));
        }
        let terms = self.exact_terms(intrinsic.src(at)?, b)?.into_iter().flat_map(|[x, y]| [(x, y), (y, x)]);
        let mut small =
            terms.filter_map(|(rest, term)| Some((Some(rest), constant(b, term).filter(|&bytes| bytes < SMALL_TERM)?)));
        Ok(small.next().unwrap_or((Some(whole), 0)))
    }

    fn access<'a>(
        &mut self,
        kind: &str,
        intrinsic: &'a Intrinsic,
        first: usize,
        def: Option<Def>,
        b: &mut Builder,
    ) -> Result<Option<Access<'a>>> {
        let scalar = intrinsic.lists("access", "smem-amd") && def.is_some_and(|def| def.bits >= 32);
        let base = if intrinsic.get("base").is_some() { intrinsic.uint("base")? } else { 0 };
        let (space, bytes) = match kind {
            "ubo" | "ssbo" | "constant" => {
                let descriptor = match kind {
                    "constant" => self.constant_descriptor(base.saturating_add(intrinsic.uint("range")?), b),
                    _ => self.uniform_words(intrinsic.src(first)?, 4, b)?,
                };
                let (offset, bytes) = self.split(intrinsic, first + usize::from(kind != "constant"), b)?;
                let uniform = offset.filter(|&offset| b.uniformity(offset) != Uniformity::Divergent);
                let space = match scalar {
                    true => Space::Scalar { base: descriptor, offset: offset.map(|offset| self.uniform(offset, b)) },
                    false => Space::Buffer {
                        descriptor,
                        index: None,
                        offset: offset.filter(|_| uniform.is_none()),
                        scalar: uniform,
                    },
                };
                (space, bytes)
            }
            "buffer_amd" | "typed_buffer_amd" => {
                let descriptor = self.uniform_words(intrinsic.src(first)?, 4, b)?;
                let (offset, bytes) = self.split(intrinsic, first + 1, b)?;
                let [scalar, index] =
                    [sized_source(intrinsic, first + 2, 32, b)?, sized_source(intrinsic, first + 3, 32, b)?];
                let scalar = (b.constant_of(scalar) != Some(0)).then(|| self.uniform(scalar, b));
                // On GFX9 the index's presence selects how bounds are checked.
                let indexed = b.constant_of(index) != Some(0)
                    || !self.chip.is_gfx10() && intrinsic.lists("access", "uses-format-amd");
                (Space::Buffer { descriptor, index: indexed.then_some(index), offset, scalar }, bytes)
            }
            "global_amd" | "global" if intrinsic.name.ends_with("_amd") => {
                let (offset, bytes) = self.split(intrinsic, intrinsic.srcs.len().saturating_sub(1), b)?;
                let pointer = sized_source(intrinsic, first, 64, b)?;
                let space = match scalar {
                    true => Space::Scalar {
                        base: self.uniform_words(intrinsic.src(first)?, 2, b)?,
                        offset: offset.map(|offset| self.uniform(offset, b)),
                    },
                    false => Space::Global { pointer, offset },
                };
                if bytes.checked_add(base).is_none() {
                    return Err(Error::new("unsupported constant offset of more than 32 bits"));
                }
                (space, bytes)
            }
            "shared" => self.split(intrinsic, first, b).map(|(offset, bytes)| (Space::Lds(offset), bytes))?,
            "scratch" => self.split(intrinsic, first, b).map(|(offset, bytes)| (Space::Scratch(offset), bytes))?,
            _ => return Ok(None),
        };
        if intrinsic.flag("offset_shift")
            || intrinsic.lists("access", "is-swizzled-amd")
            || intrinsic.lists("access", "sparse")
        {
            return Err(Error::new(format!("unsupported `@{}`: shifted, swizzled or sparse", intrinsic.name)));
        }
        Ok(Some(Access { intrinsic, space, bytes: bytes.wrapping_add(base) }))
    }

    fn constant_descriptor(&mut self, end: u32, b: &mut Builder) -> Values {
        let mut descriptor = self.call(Payload::ConstantAddress, &[32, 32], Manner::PURE, &[], b);
        let size = end.min(self.input.shader.constant_size);
        descriptor.extend(
            [size, self.chip.generation.pick(RAW_BUFFER[0], RAW_BUFFER[1])].map(|word| b.constant(32, word.into())),
        );
        descriptor
    }

    fn address(&mut self, space: &Space, bytes: u32, b: &mut Builder) -> Address {
        // What the offset field cannot hold goes into a register, in steps that neighbouring accesses share.
        let excess = |most: u32| bytes & !most;
        let add = |b: &mut Builder, offset: Option<ValueId>, most: u32| match (offset, excess(most)) {
            (None, 0) => None,
            (None, excess) => Some(b.constant(32, excess.into())),
            (Some(offset), excess) => Some(plus(b, offset, excess)),
        };
        let flat_most = self.chip.generation.pick(0xfff, 0x7ff);
        let fold = |operand: usize, most, wraps| Some(Fold { operand: operand as u8, unit: 1, most, wraps });
        let address = |slots: &[Slot], args: Values, most: u32, fold| Address {
            slots: slots.into(),
            args,
            mods: smallvec![(Mod::Offset, bytes & most)],
            fold,
        };
        match space.clone() {
            Space::Buffer { descriptor, index, mut offset, mut scalar } => {
                if offset.is_some() && (scalar.is_some() || bytes as i32 <= 0) || index.is_some() {
                    offset = add(b, offset, BUFFER_OFFSET);
                } else {
                    scalar = add(b, scalar, BUFFER_OFFSET);
                }
                let vector: Values = index.into_iter().chain(offset).collect();
                let first = if vector.is_empty() { Slot::Off } else { Slot::Vector(vector.len() as u8) };
                let folded = match (offset, scalar) {
                    (Some(_), _) => fold(vector.len() - 1, BUFFER_OFFSET, true),
                    (None, Some(_)) if index.is_none() => fold(4, BUFFER_OFFSET, false),
                    _ => None,
                };
                let slots = [first, Slot::Scalar(4), scalar.map_or(Slot::Constant(0), |_| Slot::Word)];
                let mut address = address(
                    &slots,
                    vector.into_iter().chain(descriptor).chain(scalar).collect(),
                    BUFFER_OFFSET,
                    folded,
                );
                address.mods.extend([(Mod::Idxen, index.is_some().into()), (Mod::Offen, offset.is_some().into())]);
                address
            }
            Space::Scalar { mut base, mut offset } => {
                if let (&[low, high], None, 0) = (&base[..], offset, excess(SCALAR_OFFSET))
                    && let Some(shared) = self.shared_base(low, high, b)
                {
                    (base, offset) = (shared, Some(low));
                }
                let (offset, count) = (add(b, offset, SCALAR_OFFSET), base.len());
                let slots = [Slot::Scalar(count as u8), offset.map_or(Slot::Off, |_| Slot::Scalar(1))];
                address(
                    &slots,
                    base.into_iter().chain(offset).collect(),
                    SCALAR_OFFSET,
                    offset.and(fold(count, SCALAR_OFFSET, false)),
                )
            }
            Space::Global { mut pointer, mut offset } => {
                let divergent = b.uniformity(pointer) == Uniformity::Divergent;
                let far = (excess(flat_most) > 0).then(|| b.constant(32, excess(flat_most).into()));
                if offset.is_none() {
                    offset = far;
                } else if let Some(far) = far {
                    pointer = self.advanced(pointer, far, b);
                }
                if divergent {
                    let pointer = offset.map_or(pointer, |offset| self.advanced(pointer, offset, b));
                    return address(&[Slot::Vector(2), Slot::Off], b.words(pointer), flat_most, None);
                }
                let offset = offset.unwrap_or_else(|| b.constant(32, 0));
                address(
                    &[Slot::Vector(1), Slot::Scalar(2)],
                    [offset].into_iter().chain(b.words(pointer)).collect(),
                    flat_most,
                    fold(0, flat_most, false),
                )
            }
            Space::Lds(offset) => {
                let offset = add(b, offset, LDS_OFFSET).unwrap_or_else(|| b.constant(32, 0));
                address(&[Slot::Vector(1)], smallvec![offset], LDS_OFFSET, fold(0, LDS_OFFSET, true))
            }
            Space::Scratch(offset) => match add(b, offset, flat_most) {
                None if self.chip.is_gfx10() => address(&[Slot::Off; 2], smallvec![], flat_most, None),
                offset => {
                    let offset = offset.unwrap_or_else(|| b.constant(32, 0));
                    let slots = if b.uniformity(offset) == Uniformity::Divergent {
                        [Slot::Vector(1), Slot::Off]
                    } else {
                        [Slot::Off, Slot::Scalar(1)]
                    };
                    address(&slots, smallvec![offset], flat_most, fold(0, flat_most, false))
                }
            },
        }
    }

    /// An instruction with the cache policy of an access.
    pub(super) fn cached(&self, inst: Inst, intrinsic: &Intrinsic, loads: bool) -> Inst {
        let device = intrinsic.lists("access", "coherent") || intrinsic.lists("access", "volatile");
        let streams = intrinsic.lists("access", "non-temporal") && !inst.op.name().starts_with("s_");
        inst.with(Mod::Glc, device.into())
            .with(Mod::Dlc, (device && loads && self.chip.is_gfx10()).into())
            .with(Mod::Slc, streams.into())
    }

    /// The template and the operands of an instruction at some bytes into an access.
    pub(super) fn placed(
        &mut self,
        access: &Access,
        name: &str,
        skipped: u32,
        written: u32,
        b: &mut Builder,
    ) -> Result<(Template, Values)> {
        let Address { slots, args, mods, fold } = self.address(&access.space, access.bytes.wrapping_add(skipped), b);
        let mut inst = mods.into_iter().fold(self.named(name)?, |inst, (which, value)| inst.with(which, value));
        let stores = inst.op.has(crate::target::amd::isa::Trait::Stores);
        if !matches!(access.space, Space::Lds(_)) {
            inst = self.cached(inst, access.intrinsic, !stores);
        }
        let at = if let Space::Scalar { .. } = access.space { loc::SCALAR } else { loc::VECTOR };
        let template = Template { fold, ..Template::new(inst, &slots, at, written as u8) };
        Ok((ordered(template, access.intrinsic, access.space.resource(), stores), args))
    }

    fn load(&mut self, access: &Access, def: Def, b: &mut Builder) -> Result<Values> {
        if let (Some((number, span)), Space::Scalar { offset: None, .. }) = (self.spans.of(def), &access.space) {
            if !self.spans.loaded.contains_key(&number) {
                let (name, skipped) =
                    (access.space.mnemonic(false, span.len() as u32), span.start.wrapping_sub(access.bytes));
                let (template, args) = self.placed(access, &name, skipped, span.len() as u32 / 4, b)?;
                let words = self.inst(template, Manner::load(def), &args, b);
                self.spans.loaded.insert(number, words);
            }
            let place = |(start, &value): (u32, &ValueId)| {
                Some(Piece { start: start.checked_sub(access.bytes)?, bytes: 4, value })
            };
            let pieces: Vec<Piece> = span.step_by(4).zip(&self.spans.loaded[&number]).filter_map(place).collect();
            return Ok((0..def.components.into()).map(|at: u32| words::bytes_at(b, &pieces, 4 * at, 4)).collect());
        }
        let (size, read) = (u32::from(def.bits.max(8) / 8), self.read_mask(def));
        let (mut start, end) =
            (read.trailing_zeros().min(def.components.into()) * size, (32 - read.leading_zeros()) * size);
        // Dropping the first components would cost alignment, unless whole words go.
        if size < 4 || matches!(access.space, Space::Lds(_)) {
            start = 0;
        }
        let mut pieces = vec![];
        while start < end {
            let bytes = access.space.chunk(end - start, alignment(access.intrinsic, start)?);
            let (template, args) =
                self.placed(access, &access.space.mnemonic(false, bytes), start, bytes.div_ceil(4), b)?;
            let call = self.describe(Payload::Inst(template), &vec![32; bytes.div_ceil(4) as usize], Manner::load(def));
            let words = b.call(Call { most: u32::MAX >> (32 - 8 * bytes.min(4)), ..call }, &args);
            pieces.extend((start..).step_by(4).zip(words).map(|(start, value)| Piece {
                start,
                bytes: bytes.min(4),
                value,
            }));
            start += bytes;
        }
        Ok((0..def.components.into()).map(|at: u32| words::bytes_at(b, &pieces, at * size, size)).collect())
    }

    fn store(&mut self, access: &Access, b: &mut Builder) -> Result<Values> {
        let data = access.intrinsic.src(0)?;
        let components = b.get(data.id)?;
        let (pieces, size) = (words::pieces(b, &components), u32::from(data.bits / 8));
        if size == 0 {
            return Err(Error::new("unsupported store of a boolean"));
        }
        let mut mask = access.intrinsic.write_mask()? & ((1 << data.components) - 1);
        while mask != 0 {
            let first = mask.trailing_zeros();
            let last = first + (mask >> first).trailing_ones();
            mask &= u32::MAX << last;
            let mut start = first * size;
            while start < last * size {
                let bytes = access.space.chunk(last * size - start, alignment(access.intrinsic, start)?);
                let (mut template, mut args) = self.placed(access, &access.space.mnemonic(true, bytes), start, 0, b)?;
                template.slots.push(Slot::Vector(bytes.div_ceil(4) as u8));
                args.extend(
                    (start..start + bytes).step_by(4).map(|start| words::bytes_at(b, &pieces, start, bytes.min(4))),
                );
                self.inst(template, Manner::EFFECT, &args, b);
                start += bytes;
            }
        }
        Ok(Values::new())
    }

    /// An access to a texel buffer, whose descriptor has the format.
    fn formatted(&mut self, access: &Access, def: Option<Def>, b: &mut Builder) -> Result<Values> {
        let vector = def.map_or_else(|| access.intrinsic.src(0), Ok)?;
        let count = def.map_or(vector.components.into(), |def| 32 - self.read_mask(def).leading_zeros()).max(1);
        let channels = if vector.bits == 64 { 2 * count } else { count }.min(4);
        let (name, registers) = formatted_access(def.map_or("buffer_store", |_| "buffer_load"), vector.bits, channels);
        let (mut template, mut args) = self.placed(access, &name, 0, def.map_or(0, |_| registers), b)?;
        let Some(def) = def else {
            let components = b.get(vector.id)?;
            template.slots.push(Slot::Vector(registers as u8));
            args.extend(words::packed(b, &components).into_iter().take(registers as usize));
            return Ok(self.inst(template, Manner::EFFECT, &args, b));
        };
        let loaded = self.inst(template, Manner::load(def), &args, b);
        Ok(words::unpacked(b, &loaded, def.bits, def.components.into()))
    }

    fn lds_pair(&mut self, intrinsic: &Intrinsic, def: Option<Def>, b: &mut Builder) -> Result<Values> {
        let pair = def.map_or_else(|| intrinsic.src(0), Ok)?;
        let (spread, words) = (intrinsic.flag("st64"), pair.bits / 32);
        let name =
            format!("ds_{}2{}_b{}", def.map_or("write", |_| "read"), if spread { "st64" } else { "" }, pair.bits);
        let inst = self
            .named(&name)?
            .with(Mod::Offset, intrinsic.uint("offset0")? & 255)
            .with(Mod::Offset1, intrinsic.uint("offset1")? & 255);
        let fold = Some(Fold {
            operand: 0,
            unit: u32::from(pair.bits / 8) << if spread { 6 } else { 0 },
            most: 255,
            wraps: true,
        });
        let template =
            Template { fold, ..Template::new(inst, &[Slot::Vector(1)], loc::VECTOR, def.map_or(0, |_| 2 * words)) };
        let mut template = ordered(template, intrinsic, resource::LDS, def.is_none());
        let mut args: Values = smallvec![source(intrinsic, usize::from(def.is_none()), b)?];
        if let Some(def) = def {
            let loaded = self.inst(template, Manner::load(def), &args, b);
            return Ok(words::unpacked(b, &loaded, def.bits, 2));
        }
        let [first, second] = b.get(pair.id)?[..] else {
            return Err(Error::new("`@store_shared2_amd` stores two components"));
        };
        template.slots.extend([Slot::Vector(words); 2]);
        args.extend([first, second].into_iter().flat_map(|value| b.words(value)));
        Ok(self.inst(template, Manner::EFFECT, &args, b))
    }
}

/// A template with its order against other accesses to a resource, and against discards.
pub fn ordered(template: Template, intrinsic: &Intrinsic, resource: u32, stores: bool) -> Template {
    let lanes = if intrinsic.lists("access", "speculatable") { 0 } else { resource::LANES };
    match () {
        _ if stores || intrinsic.lists("access", "volatile") => template.touching(resource::LANES, resource),
        _ if intrinsic.lists("access", "reorderable")
            || intrinsic.name == "load_ubo"
            || intrinsic.name == "load_constant" =>
        {
            template.touching(lanes, 0)
        }
        _ => template.touching(lanes | resource, 0),
    }
}

/// The largest power of two known to divide the address at some bytes into an access.
pub fn alignment(intrinsic: &Intrinsic, skipped: u32) -> Result<u32> {
    let known = intrinsic.uint("align_mul")?.max(1) | intrinsic.uint("align_offset")?.wrapping_add(skipped);
    Ok(1 << known.trailing_zeros())
}

/// The mnemonic of an access that converts some channels, and the registers that they take.
pub fn formatted_access(stem: &str, bits: u8, channels: u32) -> (String, u32) {
    let (size, registers) = if bits == 16 { ("d16_", channels.div_ceil(2)) } else { ("", channels) };
    (format!("{stem}_format_{size}{}", &"xyzw"[..channels as usize]), registers)
}
