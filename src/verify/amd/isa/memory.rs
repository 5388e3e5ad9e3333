//! Vector memory instructions and exports: DS, MUBUF, MTBUF, FLAT, MIMG and EXP.

use super::decode::{Decoded, Decoder, LITERAL, require};
use super::memory_table::{CACHE, DS, DS_ATOMICS, FORMATTED, MIMG, PLAIN};
use super::{Body, Control, Encoding, NULL, Source, Type};

mod form;
pub use form::*;

/// The scalar address that means none: always on GFX9, and on GFX10.3 no vector address either.
const OFF: u32 = 0x7f;

impl Decoder<'_> {
    /// Reads the data and destination fields of an access.
    fn transfer(&mut self, access: Access, data: u8, destination: u8, returns: bool) -> Decoded<Transfer> {
        let (sent, received) = access.dwords();
        let returns = received > 0 && (sent == 0 || self.note(returns, "return"));
        let data = (sent > 0).then(|| self.vgpr(data, sent)).transpose()?;
        let destination = returns.then(|| self.vgpr(destination, received)).transpose()?;
        Ok(Transfer { access, data, destination })
    }

    /// GFX10.3 may hang if an instruction that writes memory sets the `dlc` bit.
    fn check_dlc(&self, at: u8, writes: bool) -> Decoded<()> {
        require(self.gfx9 || !writes || !self.flag(at), "only a load takes dlc")
    }

    pub(super) fn ds(&mut self) -> Decoded<Body> {
        let at = if self.gfx9 { 17 } else { 18 };
        let opcode = self.opcode(at, 8);
        let (op, returns) = match self.find(DS, opcode) {
            Ok(op) => (op, true),
            Err(_) => {
                let (op, dwords) = self.find(DS_ATOMICS, opcode & !32)?;
                if let (Some(last), 32) = (self.name.rfind('_'), opcode & 32) {
                    self.name.insert_str(last, "_rtn");
                }
                (LdsOp::Single(Access::Atomic { op, dwords }), opcode & 32 != 0)
            }
        };
        require(!self.flag(at - 1), "GDS is not supported")?;
        let (first, second, result) = match op {
            LdsOp::Single(Access::Atomic { op, dwords }) => {
                (dwords, if op.takes_two() { dwords } else { 0 }, if returns { dwords } else { 0 })
            }
            LdsOp::Single(access) | LdsOp::ByLane(access) => (access.dwords().0, 0, access.dwords().1),
            LdsOp::Pair(access, _) => (access.dwords().0, access.dwords().0, 2 * access.dwords().1),
            LdsOp::Count(_) | LdsOp::Swizzle => (0, 0, 1),
            LdsOp::Scatter | LdsOp::Gather => (1, 0, 1),
        };
        let has_address = !matches!(op, LdsOp::ByLane(_) | LdsOp::Count(_));
        let mut field = |at, count| (count > 0).then(|| self.vgpr(at, count)).transpose();
        let (address, data) = (field(32, has_address.into())?, [field(40, first)?, field(48, second)?]);
        let destination = field(56, result)?;
        Ok(Body::Lds(Lds { op, address, data, destination, offset: self.get(0, 16) as u16 }))
    }

    pub(super) fn buffer(&mut self, encoding: Encoding) -> Decoded<Body> {
        let typed = encoding == Encoding::Mtbuf;
        let opcode = match (typed, self.gfx9) {
            (true, true) => self.opcode(15, 4),
            (true, false) => self.opcode(16, 3) | self.get(53, 1) << 7,
            (false, true) => self.opcode(18, 7),
            (false, false) => self.opcode(18, 8),
        };
        if !typed && self.find(CACHE, opcode).is_ok() {
            return Ok(Body::Control(Control::Nop(1)));
        }
        let access = self.find(FORMATTED, opcode).or_else(|_| self.find(PLAIN, opcode))?;
        self.name.insert_str(0, if typed { "tbuffer_" } else { "buffer_" });
        require(typed || !self.flag(16), "a load into LDS is not supported")?;
        let transfer = self.transfer(access, 40, 40, self.flag(14))?;
        self.check_dlc(15, transfer.data.is_some())?;
        let status = self.feature(55, "tfe");
        require(!status || matches!(access, Access::Format { store: false, .. }), "tfe needs a format load")?;
        let (indexed, has_offset) = (self.feature(13, "idxen"), self.feature(12, "offen"));
        let count = u8::from(indexed) + u8::from(has_offset);
        let address = if count > 0 { self.vgpr(32, count)? } else { 0 };
        require(self.get(56, 8) != LITERAL, "the scalar offset cannot be a literal")?;
        Ok(Body::Buffer(Buffer {
            transfer,
            descriptor: self.sgpr(48, 5, 4, 4)?,
            index: indexed.then_some(address),
            vector_offset: has_offset.then_some(address + u8::from(indexed && has_offset)),
            scalar_offset: self.source(56, 8, Type::U32)?,
            offset: self.get(0, 12),
            format: typed.then(|| self.get(19, 7) as u8),
            status,
        }))
    }

    pub(super) fn flat(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(18, 7);
        let access = self.find(PLAIN, opcode)?;
        let segments = [(Segment::Flat, "flat_"), (Segment::Scratch, "scratch_"), (Segment::Global, "global_")];
        let &(segment, prefix) = segments.get(self.get(14, 2) as usize).ok_or("the segment is invalid")?;
        self.name.insert_str(0, prefix);
        require(!self.flag(13), "a load into LDS is not supported")?;
        require(segment != Segment::Scratch || !matches!(access, Access::Atomic { .. }), "scratch has no atomics")?;
        let transfer = self.transfer(access, 40, 56, self.flag(16))?;
        self.check_dlc(12, transfer.data.is_some())?;
        let offset = self.signed(0, if self.gfx9 { 13 } else { 12 });
        let in_range = offset == 0 || self.gfx9 && offset > 0;
        require(segment != Segment::Flat || in_range, "a flat access cannot take this offset")?;
        let scalar = self.get(48, 7);
        let has_base = segment != Segment::Flat && scalar != OFF && (self.gfx9 || scalar != u32::from(NULL));
        self.note(has_base, "saddr");
        let page_faults = self.gfx9 && segment == Segment::Scratch && has_base && offset < 0;
        require(!page_faults, "GFX9 cannot add a negative offset to a scalar scratch address")?;
        let (base, address) = match segment {
            Segment::Scratch if has_base => (Some(self.sgpr(48, 7, 1, 1)?), None),
            Segment::Scratch if scalar == OFF && !self.gfx9 => (None, None),
            Segment::Scratch => (None, Some(self.vgpr(32, 1)?)),
            _ if has_base => (Some(self.sgpr(48, 7, 1, 2)?), Some(self.vgpr(32, 1)?)),
            _ if scalar == OFF && !self.gfx9 => return Err("GFX10 writes a missing scalar address as null".into()),
            _ => (None, Some(self.vgpr(32, 2)?)),
        };
        Ok(Body::Flat(Flat { transfer, segment, base, address, offset }))
    }

    /// The opcodes of samples and gathers, whose bits say which address parts they take.
    fn sample(&mut self, opcode: u32) -> Decoded<Sample> {
        let (gather, g16) = (opcode & 0x60 == 0x40, opcode & 0x80 != 0);
        let (level, clamp, suffix) = match opcode & 7 {
            0 => (Level::Implicit, false, ""),
            1 => (Level::Implicit, true, "_cl"),
            2 => (Level::Derivatives, false, "_d"),
            3 => (Level::Derivatives, true, "_d_cl"),
            4 => (Level::Explicit, false, "_l"),
            5 => (Level::Bias, false, "_b"),
            6 => (Level::Bias, true, "_b_cl"),
            _ => (Level::Zero, false, "_lz"),
        };
        let derivatives = level == Level::Derivatives;
        if !(0x20..0x60).contains(&(opcode & 0x7f)) || gather && derivatives || g16 && !derivatives {
            return Err(self.unknown());
        }
        let (compare, offset) = (opcode & 8 != 0, opcode & 16 != 0);
        let part = |present: bool, text: &'static str| if present { text } else { "" };
        let stem = if gather { "image_gather4" } else { "image_sample" };
        self.name = [stem, part(compare, "_c"), suffix, part(offset, "_o"), part(g16, "_g16")].concat();
        Ok(Sample { gather, level, clamp, compare, offset, g16 })
    }

    pub(super) fn image(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(18, 7) | if self.gfx9 { 0 } else { self.get(0, 1) << 7 };
        let extra = if self.gfx9 { 0 } else { self.get(1, 2) };
        self.words += extra;
        let (mut op, mip) = match self.find(MIMG, opcode) {
            Ok(row) => row,
            Err(_) => (ImageOp::Sample(self.sample(opcode)?), false),
        };
        require(self.gfx9 || !self.flag(15), "a 128-bit image descriptor is not supported")?;
        let (a16, d16) = (self.feature(if self.gfx9 { 15 } else { 62 }, "a16"), self.feature(63, "d16"));
        let mask = self.get(8, 4) as u8;
        match &mut op {
            ImageOp::Sample(sample) => {
                sample.g16 |= self.gfx9 && a16;
                require(!sample.gather || mask.count_ones() == 1, "a gather takes exactly one component")?;
            }
            ImageOp::Atomic(atomic) => {
                let masks = if atomic.takes_two() { [3, 15] } else { [1, 3] };
                require(masks.contains(&mask) && !d16, "the dmask does not fit the atomic")?;
            }
            _ => {}
        }
        require(mask != 0, "the dmask is empty")?;
        let has_sampler = matches!(op, ImageOp::Sample(_) | ImageOp::QueryLod);
        let unnormalized = self.flag(12);
        let writes = matches!(op, ImageOp::Store | ImageOp::Atomic(_));
        require(unnormalized || !writes, "a store must set unorm")?;
        self.check_dlc(7, writes)?;
        let returns = match op {
            ImageOp::Store => false,
            ImageOp::Atomic(_) => self.feature(13, "return"),
            _ => true,
        };
        let mut image = Image {
            op,
            mip,
            shape: if self.gfx9 { Shape::Layered(self.flag(14)) } else { Shape::Given(self.dimension()) },
            descriptor: self.sgpr(48, 5, 4, 8)?,
            sampler: has_sampler.then(|| self.sgpr(53, 5, 4, 4)).transpose()?,
            addresses: Vec::new(),
            scattered: self.note(extra > 0, "nsa"),
            data: 0,
            mask,
            returns,
            unnormalized,
            a16,
            d16,
            status: self.note(self.get(16, 2) != 0, "tfe"),
        };
        image.data = self.vgpr(40, image.data_dwords())?;
        // GFX9 learns the dimension from the descriptor, so the bytes promise only the shortest address.
        let least = if let Shape::Given(dimension) = image.shape { dimension } else { Dimension::Line };
        let count = image.address_dwords(least);
        if image.scattered {
            require(u32::from(count) <= 1 + 4 * extra, "the instruction lists too few address registers")?;
            for index in 0..count {
                image.addresses.push(self.vgpr(if index == 0 { 32 } else { 56 + 8 * index }, 1)?);
            }
        } else {
            image.addresses = (self.vgpr(32, count)?..=u8::MAX).take(16).collect();
        }
        Ok(Body::Image(image))
    }

    fn dimension(&self) -> Dimension {
        Dimension::ALL[self.get(3, 3) as usize]
    }

    pub(super) fn export(&mut self) -> Decoded<Body> {
        self.name = "exp".into();
        let (mask, compressed) = (self.get(0, 4) as u8, self.feature(10, "compr"));
        let target = self.get(4, 6) as u8;
        let exists = matches!(target, 0..=9 | 12..=15 | 32..) || !self.gfx9 && matches!(target, 16 | 20);
        require(exists, "the target is invalid")?;
        let mut sources = [None; 4];
        for (index, source) in (0..).zip(&mut sources) {
            let enabled = if compressed { mask >> (2 * index) & 3 } else { mask >> index & 1 };
            *source = (enabled != 0).then(|| self.vgpr(32 + 8 * index, 1)).transpose()?;
        }
        Ok(Body::Export(Export { target, mask, sources, compressed, done: self.flag(11), valid_mask: self.flag(12) }))
    }
}
