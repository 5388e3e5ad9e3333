//! From NIR's memory intrinsics to steps. Each becomes a load, a store or an atomic on a handle and a byte address.

use super::code::*;
use super::flatten::{Flattener, shape};
use crate::nir::{self, Def, Intrinsic};
use crate::ops::{self, Op};
use crate::verify::{Dim, Shape, Texel};
use crate::{Error, Result};

/// Where an intrinsic reads or writes: the access and its operands.
type Place = (Access, Values);

impl Flattener<'_> {
    /// Flattens an intrinsic if it touches memory.
    pub(super) fn access(&mut self, it: &Intrinsic, def: Option<Def>) -> Result<bool> {
        let name = it.name.as_str();
        match (name, def) {
            ("decl_reg", Some(def)) => {
                let element = it.uint("num_components")?.min(16) * it.uint("bit_size")?.min(64).div_ceil(8);
                let size = element.saturating_mul(it.uint("num_array_elems")?.max(1));
                self.registers.insert(def.id, (Region::Register { id: def.id.0, size }, element));
            }
            ("load_const_ir3", Some(def)) => self.load_const(it, def)?,
            ("store_const_ir3", None) => {
                for (index, value) in (0..).zip(self.vector(it, 0)?) {
                    let slot = it.uint("base")?.wrapping_add(index);
                    let row = self.consts.get(&slot).copied().unwrap_or_else(|| self.fresh(32));
                    self.consts.insert(slot, row);
                    self.push(Kind::Broadcast, &[value], &[row]);
                }
            }
            ("copy_push_const_to_uniform_ir3" | "copy_ubo_to_uniform_ir3" | "copy_global_to_uniform_ir3", None) => {
                let range = it.uint("range")?;
                let ((access, args), base, count) = if name.contains("push") {
                    let address = self.word(it.uint("base")?.wrapping_mul(4));
                    (place(Region::Push, address, 0), self.fixed(it, 0)?, range)
                } else if name.contains("ubo") {
                    let index = self.scalar(it, 1)?;
                    let address = self.alu_with(Op::Ishl, index, 4);
                    (self.buffer(it, 0, address, 0)?, it.uint("base")?, range.saturating_mul(4))
                } else {
                    let address = self.pointer(it, 0)?;
                    (place(Region::Global, address, it.int("base")?), it.uint("range_base")?, range.saturating_mul(4))
                };
                self.push(Kind::MapConsts { access, base, count }, &args, &[]);
            }
            ("load_typed_buffer_amd", Some(def)) => self.attribute(it, def)?,
            ("load_shared2_amd", Some(def)) if def.components == 2 => {
                let results = self.get(def);
                for ((access, args), result) in self.pair(it, 0, def.bits)?.into_iter().zip(results) {
                    self.push(Kind::Load(access), &args, &[result]);
                }
            }
            ("store_shared2_amd", None) => {
                for (place, value) in self.pair(it, 1, it.src(0)?.bits)?.into_iter().zip(self.vector(it, 0)?) {
                    self.store(place, &[value], 1);
                }
            }
            ("get_ssbo_size" | "bindless_image_size" | "image_size", Some(def)) => {
                let (handle, mut args) = self.handle(it.src(0)?, Handle::Bound);
                let shape = match name {
                    "get_ssbo_size" => Shape { dim: Dim::Raw, coords: 0, array: false, integer: true },
                    _ => shape(it.image_dim()?, 0, it.flag("image_array"), false),
                };
                args.push(self.word(0));
                let results = self.get(def);
                self.push(Kind::Query { handle, shape, query: Question::Size }, &args, &results);
            }
            _ if name.starts_with("bindless_image_") || name.starts_with("image_") => return self.image(it, def),
            _ => return self.linear(it, def),
        }
        Ok(true)
    }

    fn load_const(&mut self, it: &Intrinsic, def: Def) -> Result<()> {
        let (index, base) = (self.scalar(it, 0)?, it.uint("base")?);
        let mut results = Values::new();
        for component in 0..u32::from(def.components) {
            let slot = self.alu_with(Op::Iadd, index, base.wrapping_add(component));
            let stored = self.code.constant(slot).and_then(|slot| self.consts.get(&(slot as u32)).copied());
            let word = stored.unwrap_or_else(|| {
                let address = self.alu_with(Op::Ishl, slot, 2);
                let (access, args) = place(Region::Consts, address, 0);
                self.compute(Kind::Load(access), &args, 32)
            });
            results.push(match def.bits {
                // Only 8-bit push constants give this, which Turnip does not offer. ir3 narrows the slot as a float.
                8 => {
                    let half = self.alu(Op::F2f16Rtz, &[word]);
                    self.alu(Op::U2u8, &[half])
                }
                16 => self.alu(Op::F2f16, &[word]),
                _ => word,
            });
        }
        self.define(def, results)
    }

    /// A vertex attribute that the hardware converts. Like a texel, its value is not worked out from bytes.
    fn attribute(&mut self, it: &Intrinsic, def: Def) -> Result<()> {
        let format = it.text("format")?.to_lowercase();
        let types = ["_unorm", "_snorm", "_uscaled", "_sscaled", "_uint", "_sint", "_snorm_ogl", "_float"];
        let numeric = (0..).zip(types).find(|(_, suffix)| format.ends_with(suffix));
        let bits = format.split(char::is_alphabetic).nth(1).and_then(|bits| bits.trim_end_matches('_').parse().ok());
        let (Some((numeric, _)), Some(bits @ ..=32), 16 | 32) = (numeric, bits, def.bits) else {
            return Err(Error::new(format!("the interpreter does not support the format `{format}`")));
        };
        let offsets = [self.scalar(it, 1)?, self.scalar(it, 2)?];
        let (start, index) = (self.alu(Op::Iadd, &offsets), self.scalar(it, 3)?);
        let region = Region::Image(Shape { dim: Dim::Raw, coords: 1, array: false, integer: true });
        let mut results = Values::new();
        for channel in 0..def.components.into() {
            let (skipped, kind, component) = Texel::attribute(bits, numeric, channel);
            let coords =
                [index, self.alu_with(Op::Iadd, start, it.uint("base")?.wrapping_add(skipped)), self.word(kind)];
            let (handle, mut args) = self.handle(it.src(0)?, Handle::Bound);
            args.extend(self.texel(&coords, None, None));
            let texel: Values = (0..=component).map(|_| self.fresh(def.bits)).collect();
            self.push(Kind::Load(Access { region, handle, offset: 0, align: 1 }), &args, &texel);
            results.extend(texel.last().copied());
        }
        self.define(def, results)
    }

    fn pair(&mut self, it: &Intrinsic, source: usize, bits: u8) -> Result<[Place; 2]> {
        let (address, bytes) = (self.scalar(it, source)?, i32::from(bits).max(8) / 8);
        let stride = if it.flag("st64") { 64 * bytes } else { bytes };
        Ok([it.int("offset0")?, it.int("offset1")?].map(|offset| {
            let (access, args) = place(Region::Shared, address, offset.wrapping_mul(stride));
            (Access { align: bytes as u32, ..access }, args)
        }))
    }

    fn pointer(&mut self, it: &Intrinsic, source: usize) -> Result<Value> {
        match self.vector(it, source)?[..] {
            [low, high] => Ok(self.alu(Op::Pack642x32Split, &[low, high])),
            [whole] if whole.bits == 64 => Ok(whole),
            _ => Err(Error::new(format!("`@{}` needs a 64-bit address", it.name))),
        }
    }

    fn buffer(&mut self, it: &Intrinsic, source: usize, address: Value, offset: i32) -> Result<Place> {
        let plain = if it.name.contains("ubo") { Handle::Ubo } else { Handle::Bound };
        let (handle, mut args) = self.handle(it.src(source)?, plain);
        args.push(address);
        Ok((Access { region: Region::Buffer, handle, offset: offset.into(), align: 1 }, args))
    }

    /// An access to anything but an image. Its name says what it does and to what.
    fn linear(&mut self, it: &Intrinsic, def: Option<Def>) -> Result<bool> {
        let name = it.name.as_str();
        let atomic = name.contains("_atomic");
        let what = match (name.strip_prefix("load_"), name.strip_prefix("store_"), def) {
            (Some(what), _, Some(_)) | (_, Some(what), None) => what.to_owned(),
            (.., Some(_)) if atomic => name.replace("_atomic", "").replace("_swap", ""),
            _ => return Ok(false),
        };
        // A store's value comes before its address.
        let first = usize::from(def.is_none());
        let base = it.get("base").map_or(Ok(0), |_| it.int("base"))?;
        let (mut data, last) = (first + 1, it.srcs.len().saturating_sub(1));
        let (mut access, args) = match what.as_str() {
            "shared" => place(Region::Shared, self.scalar(it, first)?, base),
            "scratch" => place(Region::Scratch, self.scalar(it, first)?, base),
            "constant" => place(Region::Constant, self.scalar(it, first)?, base),
            "global" => place(Region::Global, self.pointer(it, first)?, 0),
            "global_amd" | "global_ir3" => {
                let (pointer, mut offset) = (self.pointer(it, first)?, self.scalar(it, last)?);
                if !self.is_amd() {
                    offset = self.alu_with(Op::Ishl, offset, 2);
                }
                let signed = !self.is_amd() && self.code.constant(offset).is_some();
                let offset = self.alu(if signed { Op::I2i64 } else { Op::U2u64 }, &[offset]);
                match self.code.constant(offset).and_then(|offset| base.checked_add((offset as i64).try_into().ok()?)) {
                    Some(offset) => place(Region::Global, pointer, offset),
                    None => place(Region::Global, self.alu(Op::Iadd, &[pointer, offset]), base),
                }
            }
            "global_offset" => {
                let (pointer, offset) = (self.pointer(it, first)?, self.scalar(it, last)?);
                let offset = self.alu_with(Op::Ishl, offset, it.uint("offset_shift")? % 4);
                let (offset, base) = (self.alu(Op::U2u64, &[offset]), base << (it.uint("offset_shift")? % 4));
                match self.code.constant(offset).and_then(|offset| base.checked_add(offset.try_into().ok()?)) {
                    Some(offset) => place(Region::Global, pointer, offset),
                    None => place(Region::Global, self.alu(Op::Iadd, &[pointer, offset]), base),
                }
            }
            "ubo" | "ssbo" => {
                data += 1;
                let address = self.scalar(it, first + 1)?;
                self.buffer(it, first, address, base)?
            }
            "ubo_vec4" => {
                let index = self.scalar(it, 1)?;
                let address = self.alu_with(Op::Ishl, index, 4);
                self.buffer(it, 0, address, base.wrapping_mul(16).wrapping_add(it.int("component")? % 4 * 4))?
            }
            "ssbo_ir3" => {
                data += 1;
                let (index, shift) = (self.scalar(it, last)?, it.uint("offset_shift")? % 4);
                let address = self.alu_with(Op::Ishl, index, shift);
                self.buffer(it, first, address, base << shift)?
            }
            "buffer_amd" => {
                let offsets = [self.scalar(it, first + 1)?, self.scalar(it, first + 2)?];
                let sum = self.alu(Op::Iadd, &offsets);
                let halves = [sum, self.scalar(it, first + 3)?];
                let address = self.alu(Op::Pack642x32Split, &halves);
                self.buffer(it, first, address, base)?
            }
            "reg" | "reg_indirect" => {
                let declared = self.registers.get(&it.src(first)?.id).copied();
                let (region, element) = declared.ok_or_else(|| Error::new(format!("`@{name}` needs a `@decl_reg`")))?;
                let index = if what == "reg" { self.word(0) } else { self.scalar(it, first + 1)? };
                place(region, self.alu_with(Op::Imul, index, element), base.wrapping_mul(element as i32))
            }
            _ => return Ok(false),
        };
        // An atomic is naturally aligned. Other accesses promise their alignment, and a back end may rely on that.
        access.align = match (def, it.uint("align_mul"), it.uint("align_offset")) {
            (Some(def), ..) if atomic => u32::from(def.bits).div_ceil(8),
            (_, Ok(multiple), Ok(offset)) => {
                let most = if access.region == Region::Shared { 16 } else { 4 };
                1 << (multiple | offset | most).trailing_zeros()
            }
            _ => 1,
        };
        match def {
            Some(def) if atomic => self.atomic(it, (access, args), data, def)?,
            Some(def) => {
                let results = self.get(def);
                self.push(Kind::Load(access), &args, &results);
            }
            None => {
                let (values, mask) = (self.vector(it, 0)?, it.get("wrmask").map_or(Ok(u32::MAX), |_| it.write_mask())?);
                self.store((access, args), &values, mask);
            }
        }
        Ok(true)
    }

    /// One store for each run of components in the mask.
    fn store(&mut self, (access, args): Place, values: &[Value], mask: u32) {
        let mut first = 0;
        while first < values.len() {
            let count = ((mask >> first).trailing_ones() as usize).min(values.len() - first);
            if count > 0 {
                let skipped = first as u32 * u32::from(values[0].bits).div_ceil(8);
                let align = 1 << (access.align | skipped).trailing_zeros();
                let access = Access { offset: access.offset + i64::from(skipped), align, ..access };
                self.push(Kind::Store(access), &[&args, &values[first..first + count]].concat(), &[]);
            }
            first += count + 1;
        }
    }

    fn atomic(&mut self, it: &Intrinsic, (access, mut args): Place, data: usize, def: Def) -> Result<()> {
        let atomic = match it.text("atomic_op")? {
            "xchg" => Atomic::Exchange,
            "cmpxchg" => Atomic::CompareExchange(Op::Ieq),
            "fcmpxchg" if def.bits >= 16 => Atomic::CompareExchange(Op::Feq),
            "inc_wrap" => Atomic::IncrementWrap,
            "dec_wrap" => Atomic::DecrementWrap,
            _ => match it.op("atomic_op")? {
                op if op.inputs().len() == 2 && op.has_width(def.bits) => Atomic::Apply(op),
                op => return Err(Error::new(format!("`{op}` is not an atomic operation"))),
            },
        };
        args.push(self.scalar(it, data)?);
        if matches!(atomic, Atomic::CompareExchange(_)) {
            args.push(self.scalar(it, data + 1)?);
        }
        let results = self.get(def);
        self.push(Kind::Atomic(access, atomic), &args, &results[..1]);
        Ok(())
    }

    fn image(&mut self, it: &Intrinsic, def: Option<Def>) -> Result<bool> {
        let what = it.name.trim_start_matches("bindless_").trim_start_matches("image_");
        let (dim, array) = (it.image_dim()?, it.flag("image_array"));
        let mask = what == "fragment_mask_load_amd";
        let count = usize::from(dim.coordinates() + u8::from(array && dim != nir::Dim::Cube));
        let float = ["dest_type", "src_type"].iter().any(|key| it.ty(key).is_ok_and(|ty| ty.kind == ops::Kind::Float));
        let shape = shape(if mask { nir::Dim::D2 } else { dim }, count, array, !float);
        let (handle, mut args) = self.handle(it.src(0)?, Handle::Bound);
        let sample = (shape.dim == Dim::Multisampled).then(|| self.scalar(it, 2)).transpose()?;
        let lod = match what {
            "load" => Some(self.scalar(it, 3)?),
            "store" => Some(self.scalar(it, 4)?),
            _ => None,
        };
        let mut coords = self.vector(it, 1)?;
        coords.truncate(count);
        args.extend(self.texel(&coords, lod, sample));
        let access = Access { region: Region::Image(shape), handle, offset: 0, align: 1 };
        match (what, def) {
            ("load" | "fragment_mask_load_amd", Some(def)) => {
                let results = self.get(def);
                self.push(Kind::Load(access), &args, &results);
            }
            ("atomic" | "atomic_swap", Some(def)) => self.atomic(it, (access, args), 3, def)?,
            ("store", None) => {
                let values = self.vector(it, 3)?;
                self.store((access, args), &values, u32::MAX);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn place(region: Region, address: Value, offset: i32) -> Place {
    (Access { region, handle: Handle::None, offset: offset.into(), align: 1 }, Values::from_slice(&[address]))
}
