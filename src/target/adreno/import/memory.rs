//! Buffers, images, global, workgroup and private memory, and barriers.

use super::super::calls::{Arg, Offset, Template};
use super::super::consts::Buffer;
use super::super::isa::{Field, Flags, Type, field};
use super::super::names::resource;
use super::global::global_access;
use super::texture::{addressing, data_type, sampling};
use super::{EACH_LANE, Reader, Site, joined, plus, spread, widths};
use crate::Result;
use crate::ir::{Builder, Placement, ValueId, Values};
use crate::nir::{Def, Dim};
use crate::ops::{Kind, Op};

/// The offset of `ldib.b` and `stib.b`, and the bit that turns it on.
const ELEMENT_OFFSET: (Field, Option<Field>) = (field::IMAGE_OFFSET, Some(field::HAS_OFFSET));

/// How an instruction finds a descriptor that is in a register.
pub fn indexing(site: Site) -> u32 {
    if site.intrinsic.lists("access", "non-uniform") { 2 } else { 1 }
}

/// An instruction on a buffer or an image.
fn described(name: &str, args: &[Arg], site: Site, set: Option<u32>, ty: Type) -> Template {
    let template = Template { details: Buffer { set, index: 0 }.details(), ..Template::named(name, args) };
    template.with(field::INDEXING, indexing(site)).with(field::TYPE, ty as u32)
}

/// Splits `base + address` into an operand and an immediate that a field holds. Nearby constants share an operand.
fn split(
    address: ValueId,
    base: u32,
    operand: usize,
    fields: (Field, Option<Field>),
    b: &mut Builder,
) -> (ValueId, Offset) {
    let offset = Offset { operand, field: fields.0, enable: fields.1, value: base as i32 };
    let reach = (1 << (fields.0.width() - u32::from(fields.1.is_none()))) - 1;
    match b.constant_of(address).map(|address| base.wrapping_add(address as u32)) {
        Some(whole) => (b.constant(32, (whole & !reach).into()), Offset { value: (whole & reach) as i32, ..offset }),
        None if offset.holds(offset.value) => (address, offset),
        None => (plus(address, base, b), Offset { value: 0, ..offset }),
    }
}

/// The data that a source of a store gives, and its type.
fn stored(site: Site, index: usize, b: &mut Builder) -> Result<(Values, Type)> {
    let (source, words) = (site.intrinsic.src(index)?, site.words(index, b)?);
    let whole = site.intrinsic.get("wrmask").is_none() || site.intrinsic.write_mask()? + 1 == 1 << source.components;
    if !whole || words.len() > 4 || source.bits == 1 {
        return Err(site.unsupported("this write mask or width"));
    }
    Ok((words, data_type(Kind::Uint, source.bits.min(32))))
}

/// The result of a load, and its type.
fn loaded(site: Site) -> Result<(Def, Type)> {
    let def = site.def()?;
    if widths(def).len() > 4 || def.bits == 1 {
        Err(site.unsupported("this width"))
    } else {
        Ok((def, data_type(Kind::Uint, def.bits.min(32))))
    }
}

/// The end of an atomic's opcode, and its type.
fn atomic(site: Site) -> Result<(&'static str, Type)> {
    let (name, kind) = match site.intrinsic.text("atomic_op")? {
        "iadd" => ("add", Kind::Uint),
        "imin" => ("min", Kind::Int),
        "umin" => ("min", Kind::Uint),
        "imax" => ("max", Kind::Int),
        "umax" => ("max", Kind::Uint),
        "iand" => ("and", Kind::Uint),
        "ior" => ("or", Kind::Uint),
        "ixor" => ("xor", Kind::Uint),
        "xchg" => ("xchg", Kind::Uint),
        "cmpxchg" => ("cmpxchg", Kind::Uint),
        other => return Err(site.unsupported(&format!("`atomic_op={other}`"))),
    };
    match site.def()? {
        Def { bits: bits @ (32 | 64), components: 1, .. } if bits == 32 || kind == Kind::Uint => {
            Ok((name, data_type(kind, bits)))
        }
        _ => Err(site.unsupported("this width")),
    }
}

/// The operands of an atomic from source `first` on: a swap takes the new value, then the one to compare with.
fn atomic_data(site: Site, first: usize, b: &mut Builder) -> Result<Values> {
    let mut data = if site.intrinsic.name.contains("_swap") { site.words(first + 1, b)? } else { Values::new() };
    data.extend(site.words(first, b)?);
    if data.len() <= 4 && data.iter().all(|&word| b.bits(word) == 32) {
        Ok(data)
    } else {
        Err(site.unsupported("this width"))
    }
}

/// The coordinates of an image access. The layers of a cube array are counted with its faces.
fn coordinates(site: Site, b: &mut Builder) -> Result<Values> {
    let (dim, mut all) = (site.intrinsic.image_dim()?, site.words(1, b)?);
    let count = usize::from(dim.coordinates()) + usize::from(site.intrinsic.flag("image_array") && dim != Dim::Cube);
    if all.len() < count || b.bits(all[0]) != 32 || matches!(dim, Dim::Ms | Dim::SubpassMs) {
        return Err(site.unsupported("these coordinates"));
    }
    all.truncate(count);
    Ok(all)
}

/// How many channels an image's format has, as in `r8g8_unorm`. An unknown format may have all four.
fn channels(site: Site) -> usize {
    let layout = site.intrinsic.get("format").and_then(|format| format.split_once('_')).map(|(layout, _)| layout);
    layout.map_or(4, |layout| layout.chars().filter(char::is_ascii_alphabetic).count().clamp(1, 4))
}

fn image_type(site: Site, key: &str, bits: u8) -> Type {
    data_type(site.intrinsic.ty(key).map_or(Kind::Uint, |ty| ty.kind), bits)
}

/// A load or a store in workgroup or private memory, at an address plus a constant, and its first operand.
pub fn local_access(
    name: &str,
    ty: Type,
    count: usize,
    address: (ValueId, u32),
    b: &mut Builder,
) -> (Template, ValueId) {
    let stores = name.starts_with("st");
    let (address, offset) =
        split(address.0, address.1, 0, (if stores { field::STORE_OFFSET } else { field::LOAD_OFFSET }, None), b);
    let access = Template::named(name, &[Arg::Vector(1), Arg::Vector(count as u8)][..1 + usize::from(stores)]);
    (Template { offset: Some(offset), ..access }.with(field::TYPE, ty as u32).with(field::SIZE, count as u32), address)
}

impl Reader<'_> {
    /// A load of memory that the shader may change, unless its access says otherwise.
    fn load(&mut self, site: Site, template: Template, args: &[ValueId], b: &mut Builder) -> Result<Values> {
        let (def, access) = (site.def()?, |word| site.intrinsic.lists("access", word));
        let words = if access("reorderable") || self.in_preamble() {
            let manner = self.unchanging(def, args, access("speculatable"), b);
            self.call(template.flagged(Flags::REORDER), args, &widths(def), manner, b)
        } else {
            let template = if access("volatile") {
                template.ordered(0, resource::MEMORY)
            } else {
                template.ordered(resource::MEMORY, 0)
            };
            self.call(template, args, &widths(def), (spread(def), Placement::Pinned), b)
        };
        Ok(joined(def, words, b))
    }

    fn store(&mut self, template: Template, args: &[ValueId], space: u32, b: &mut Builder) -> Values {
        self.effect(template.ordered(resource::LANES, space), args, b)
    }

    fn run_atomic(
        &mut self,
        def: Def,
        template: Template,
        args: &[ValueId],
        written: usize,
        space: u32,
        b: &mut Builder,
    ) -> Values {
        let words = self.call(
            template.ordered(resource::LANES, space),
            args,
            &vec![32; written],
            (EACH_LANE, Placement::Effect),
            b,
        );
        joined(def, words, b)
    }

    /// An atomic on a buffer or an image. It writes its result in front of its data.
    fn described_atomic(
        &mut self,
        site: Site,
        data: Values,
        place: Values,
        typed: bool,
        b: &mut Builder,
    ) -> Result<Values> {
        let ((name, ty), def) = (atomic(site)?, site.def()?);
        let ((set, index), room) = (self.descriptor(site.intrinsic.src(0)?, b)?, def.bits / 32);
        let args = [Arg::Padded(room, data.len() as u8), Arg::Vector(place.len() as u8), Arg::Index];
        let template = described(&format!("atomic.b.{name}"), &args, site, set, ty)
            .with(field::TYPED, typed.into())
            .with(field::DIMENSIONS, place.len() as u32 - 1)
            .with(field::COMPONENTS, if typed { u32::from(room) - 1 } else { 0 });
        let operands = [&data[..], &place, &[index]].concat();
        Ok(self.run_atomic(
            def,
            Template { tied: Some(0), ..template },
            &operands,
            usize::from(room) + data.len(),
            resource::MEMORY,
            b,
        ))
    }

    fn load_storage_buffer(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let ((def, ty), handle) = (loaded(site)?, self.descriptor(site.intrinsic.src(0)?, b)?);
        let (address, count) = (site.sized(2, 32, b)?, widths(def).len() as u32);
        if site.intrinsic.lists("access", "reorderable") && def.bits > 8 && handle.0.is_some() {
            let (address, offset) = split(address, site.base()?, 0, (field::TEX_OFFSET, Some(field::TEX_PROJECT)), b);
            let (mut load, args) =
                sampling("isam", ty, &[&[address]], addressing(handle, None, indexing(site) == 2, b));
            // With an immediate offset, aliases do not always work.
            load.args.iter_mut().zip([1, 2]).for_each(|(arg, count)| *arg = Arg::Vector(count));
            let load = Template { offset: Some(offset), ..load }.with(field::TEX_SHADOW, 1).with(field::TEX_CLAMP, 1);
            return self.load(site, load, &args, b);
        }
        if def.bits == 8 && count > 1 {
            return Err(site.unsupported("a vector of bytes"));
        }
        // Bytes go through a descriptor of their own, which has a format.
        let (address, offset) = split(address, site.base()?, 0, ELEMENT_OFFSET, b);
        let load = described(
            "ldib.b",
            &[Arg::Vector(1), Arg::Index],
            site,
            handle.0,
            if def.bits == 8 { Type::U16 } else { ty },
        );
        let load = Template { offset: Some(offset), ..load }
            .with(field::COMPONENTS, count - 1)
            .with(field::TYPED, (def.bits == 8).into());
        self.load(site, load, &[address, handle.1], b)
    }

    fn store_storage_buffer(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let ((mut data, ty), (set, index)) = (stored(site, 0, b)?, self.descriptor(site.intrinsic.src(1)?, b)?);
        let byte = ty == Type::U8;
        match data[..] {
            [value] if byte => data[0] = b.alu(Op::U2u16, &[value]),
            _ if byte => return Err(site.unsupported("a vector of bytes")),
            _ => {}
        }
        let (address, offset) = split(site.sized(3, 32, b)?, site.base()?, data.len(), ELEMENT_OFFSET, b);
        let args = [Arg::Vector(data.len() as u8), Arg::Vector(1), Arg::Index];
        let store = Template {
            offset: Some(offset),
            ..described("stib.b", &args, site, set, if byte { Type::U16 } else { ty })
        };
        let store =
            store.with(field::TYPED, byte.into()).with(field::COMPONENTS, if byte { 3 } else { data.len() as u32 - 1 });
        Ok(self.store(store, &[&data[..], &[address, index]].concat(), resource::MEMORY, b))
    }

    fn load_image(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, handle) = (loaded(site)?.0, self.descriptor(site.intrinsic.src(0)?, b)?);
        let (mut place, ty, dim) =
            (coordinates(site, b)?, image_type(site, "dest_type", def.bits), site.intrinsic.image_dim()?);
        if !matches!(def.bits, 16 | 32) {
            return Err(site.unsupported("this width"));
        }
        if site.intrinsic.lists("access", "reorderable") && handle.0.is_some() {
            if dim.coordinates() == 1 {
                place.insert(1, b.constant(32, 0));
            }
            let (load, args) = sampling("isam", ty, &[&place], addressing(handle, None, indexing(site) == 2, b));
            let layered = dim == Dim::Cube || site.intrinsic.flag("image_array");
            let load = load.with(field::TEX_ARRAY, layered.into()).with(field::TEX_3D, (dim == Dim::D3).into());
            return self.load(site, load, &args, b);
        }
        let load = described("ldib.b", &[Arg::Vector(place.len() as u8), Arg::Index], site, handle.0, ty)
            .with(field::TYPED, 1);
        let load =
            load.with(field::DIMENSIONS, place.len() as u32 - 1).with(field::COMPONENTS, u32::from(def.components) - 1);
        self.load(site, load, &[&place[..], &[handle.1]].concat(), b)
    }

    fn store_image(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let ((mut data, _), (set, index), place) =
            (stored(site, 3, b)?, self.descriptor(site.intrinsic.src(0)?, b)?, coordinates(site, b)?);
        data.truncate(channels(site));
        let args = [Arg::Vector(data.len() as u8), Arg::Vector(place.len() as u8), Arg::Index];
        let store =
            described("stib.b", &args, site, set, image_type(site, "src_type", b.bits(data[0]))).with(field::TYPED, 1);
        let store =
            store.with(field::DIMENSIONS, place.len() as u32 - 1).with(field::COMPONENTS, data.len() as u32 - 1);
        Ok(self.store(store, &[&data[..], &place, &[index]].concat(), resource::MEMORY, b))
    }

    /// The size of a buffer or an image. The instruction always writes three components.
    fn size(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, (set, index)) = (site.def()?, self.descriptor(site.intrinsic.src(0)?, b)?);
        let query = described("resinfo.b", &[Arg::Index], site, set, Type::U32)
            .with(field::DIMENSIONS, u32::from(def.components) - 1);
        let manner = self.unchanging(def, &[index], site.intrinsic.lists("access", "speculatable"), b);
        Ok(self.call(query, &[index], &[32; 3], manner, b))
    }

    fn barrier(&mut self, site: Site, b: &mut Builder) -> Values {
        let intrinsic = site.intrinsic;
        let (mode, order) = (|name| intrinsic.lists("mem_modes", name), |name| intrinsic.lists("mem_semantics", name));
        let among = |key, scopes: &[&str]| intrinsic.get(key).is_some_and(|scope| scopes.contains(&scope));
        let described = mode("ssbo") || mode("image");
        let mut steps = Vec::new();
        if (described || mode("shared") || mode("global")) && (order("ACQ") || order("REL")) {
            // A fence does not bring in what other workgroups wrote: that takes invalidating the cache.
            let invalidates = described && order("ACQ") && among("memory_scope", &["QUEUE_FAMILY", "DEVICE"]);
            let (read, local, global) = (!invalidates, described && !invalidates, described || mode("global"));
            steps.push(("fence", 1 | u32::from(read) << 1 | u32::from(local) << 2 | u32::from(global) << 3));
            steps.extend(invalidates.then_some(("ccinv", 0)));
        }
        if among("execution_scope", &["WORKGROUP", "QUEUE_FAMILY", "DEVICE"]) {
            self.found.has_barrier = true;
            steps.push(("bar", 1 << 3));
        }
        for (name, scopes) in steps {
            self.store(
                Template::named(name, &[]).with(field::SCOPES, scopes),
                &[],
                resource::MEMORY | resource::LOCAL,
                b,
            );
        }
        Values::new()
    }

    /// Reads an intrinsic that concerns memory.
    pub(super) fn memory(&mut self, site: Site, b: &mut Builder) -> Result<Option<Values>> {
        let name = site.intrinsic.name.as_str();
        let (letter, space) = if name.contains("scratch") { ('p', resource::PRIVATE) } else { ('l', resource::LOCAL) };
        Ok(Some(match name {
            "load_ssbo_ir3" => self.load_storage_buffer(site, b)?,
            "store_ssbo_ir3" => self.store_storage_buffer(site, b)?,
            "ssbo_atomic_ir3" | "ssbo_atomic_swap_ir3" => {
                let address = plus(site.sized(3 + usize::from(name.contains("swap")), 32, b)?, site.base()?, b);
                self.described_atomic(site, atomic_data(site, 2, b)?, [address][..].into(), false, b)?
            }
            "bindless_image_load" => self.load_image(site, b)?,
            "bindless_image_store" => self.store_image(site, b)?,
            "bindless_image_atomic" | "bindless_image_atomic_swap" => {
                self.described_atomic(site, atomic_data(site, 3, b)?, coordinates(site, b)?, true, b)?
            }
            "bindless_image_size" | "get_ssbo_size" => self.size(site, b)?,
            "load_shared" | "load_scratch" => {
                let ((def, ty), address) = (loaded(site)?, (site.sized(0, 32, b)?, site.base()?));
                let (load, address) = local_access(&format!("ld{letter}"), ty, widths(def).len(), address, b);
                let words =
                    self.call(load.ordered(space, 0), &[address], &widths(def), (spread(def), Placement::Pinned), b);
                joined(def, words, b)
            }
            "store_shared" | "store_scratch" => {
                let ((data, ty), address) = (stored(site, 0, b)?, (site.sized(1, 32, b)?, site.base()?));
                let (store, address) = local_access(&format!("st{letter}"), ty, data.len(), address, b);
                self.effect(store.ordered(0, space), &[&[address], &data[..]].concat(), b)
            }
            "load_global_ir3" | "load_global_offset" | "load_global" => {
                let (def, ty) = loaded(site)?;
                let (load, args) = global_access(site, 0, ty, widths(def).len(), b)?;
                self.load(site, load, &args, b)?
            }
            "store_global_ir3" | "store_global_offset" | "store_global" => {
                let (data, ty) = stored(site, 0, b)?;
                let (store, args) = global_access(site, 1, ty, data.len(), b)?;
                self.store(store, &[&args[..], &data].concat(), resource::MEMORY, b)
            }
            "shared_atomic" | "shared_atomic_swap" | "global_atomic" | "global_atomic_swap" => {
                let ((operation, ty), def, data) = (atomic(site)?, site.def()?, atomic_data(site, 1, b)?);
                let (address, prefix, space) = match name.starts_with("global") {
                    true => (site.sized(0, 64, b)?, "atomic.g", resource::MEMORY),
                    false if def.bits == 32 => (plus(site.sized(0, 32, b)?, site.base()?, b), "atomic", space),
                    false => return Err(site.unsupported("this width")),
                };
                let address = b.words(address);
                let kinds = [Arg::Vector(address.len() as u8), Arg::Vector(data.len() as u8)];
                let template = Template::named(&format!("{prefix}.{operation}"), &kinds).with(field::TYPE, ty as u32);
                self.run_atomic(def, template, &[&address[..], &data].concat(), widths(def).len(), space, b)
            }
            "barrier" => self.barrier(site, b),
            _ => return Ok(None),
        }))
    }
}
