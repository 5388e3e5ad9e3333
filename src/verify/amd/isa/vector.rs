//! Vector arithmetic: VOP1, VOP2, VOPC, VOP3, VOP3P and VINTRP, with SDWA and DPP.

use super::decode::{Decoded, Decoder, LITERAL, require};
use super::vector_table::{CLASSES, COMPARISONS, Typed, VOP1, VOP2, VOP3, VOP3P};
use super::{Body, EXEC, Encoding, Logic, M0, NULL, Relation, Source, Type, VCC};

mod form;
pub use form::*;

/// Values of a short encoding's first operand that announce a second word.
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;

impl Decoder<'_> {
    fn comparison(&mut self, opcode: u32) -> Decoded<(VectorOp, Vec<Type>)> {
        const FLOAT: [&str; 16] =
            ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
        const INTEGER: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
        for (gfx9, gfx10, ty, relations) in COMPARISONS {
            let step = (opcode & !16).wrapping_sub(if self.gfx9 { *gfx9 } else { *gfx10 });
            if let Some(relation) = relations.clone().nth(step as usize) {
                let name = if ty.is_float() { FLOAT[relation as usize] } else { INTEGER[relation as usize] };
                let x = if opcode & 16 != 0 { "x" } else { "" };
                self.name = format!("v_cmp{x}_{name}_{ty:?}").to_lowercase();
                return Ok((VectorOp::Compare(Relation(relation as u8)), vec![Type::U32, *ty, *ty]));
            }
        }
        self.row(CLASSES, opcode)
    }

    fn row(&mut self, table: &[super::Row<Typed>], opcode: u32) -> Decoded<(VectorOp, Vec<Type>)> {
        self.find(table, opcode).map(|(op, types)| (op, types.to_vec()))
    }

    /// An instruction with no operands yet. `short` says whether its opcode has a short encoding.
    fn start(&self, op: VectorOp, result: Type, short: bool) -> Vector {
        // GFX9 clears the upper half under the 16-bit opcodes that it took over from GFX8, the mads aside.
        let clears = self.gfx9 && (short && op != VectorOp::Mad || self.name.contains("legacy"));
        let place = match result.bits() {
            16 => Place { at: 0, bits: 16, rest: if clears { Rest::Zero } else { Rest::Preserve } },
            _ => Place::WHOLE,
        };
        let mut vector = Vector::new(op, result, place);
        vector.writes_exec = self.name.starts_with("v_cmpx");
        vector
    }

    /// Reads the destination field: a VGPR, or the SGPR of a lane read.
    fn destination(&mut self, vector: &mut Vector, at: u8) -> Decoded<()> {
        vector.destination = match vector.op {
            VectorOp::Nop | VectorOp::Compare(_) | VectorOp::Class => 0,
            VectorOp::ReadLane | VectorOp::ReadFirstLane => self.sgpr(at, 8, 1, 1)?,
            _ => self.vgpr(at, vector.result.dwords())?,
        };
        Ok(())
    }

    /// Whether the opcode has a literal as one of three operands, and as which.
    fn literal_operand(&self) -> Option<usize> {
        [("mk_", 1), ("ak_", 2)].into_iter().find(|(mark, _)| self.name.contains(mark)).map(|(_, index)| index)
    }

    pub(super) fn short_vector(&mut self, encoding: Encoding) -> Decoded<Body> {
        let opcode = match encoding {
            Encoding::Vop1 => self.opcode(9, 8),
            Encoding::Vop2 => self.opcode(25, 6),
            _ => self.opcode(17, 8),
        };
        let (op, types) = match encoding {
            Encoding::Vop1 => self.row(VOP1, opcode),
            Encoding::Vop2 => self.row(VOP2, opcode),
            _ => self.comparison(opcode),
        }?;
        let mut vector = self.start(op, types[0], true);
        self.destination(&mut vector, 17)?;
        vector.mask_in = op.reads_mask().then_some(VCC);
        vector.mask_out = (op.writes_mask() && (self.gfx9 || !vector.writes_exec)).then_some(VCC);
        let types = &types[1..];
        let first = self.get(0, 9);
        if matches!(first, DPP8 | DPP8_FETCH_INACTIVE | SDWA | DPP16) {
            self.words = 2;
            let extensible = self.literal_operand().is_none()
                && !types.is_empty()
                && types.iter().chain([&vector.result]).all(|ty| ty.bits() <= 32)
                && !matches!(op, VectorOp::ReadFirstLane | VectorOp::Swap);
            require(extensible, "this opcode takes neither SDWA nor DPP")?;
            if first == SDWA { self.sdwa(&mut vector, types) } else { self.dpp(&mut vector, types) }?;
        } else if let Some(&ty) = types.first() {
            vector.sources.push(Operand::new(self.source(0, 9, ty)?, ty));
            if let Some(&ty) = types.get(1) {
                vector.sources.push(Operand::new(Source::Vector(self.vgpr(9, ty.dwords())?), ty));
            }
        }
        if let Some(&ty) = types.get(2) {
            match self.literal_operand() {
                Some(index) => vector.sources.insert(index, Operand::new(Source::Constant(self.literal().into()), ty)),
                None => vector.sources.push(Operand::new(Source::Vector(vector.destination), ty)),
            }
        }
        if op == VectorOp::FloatDot || self.name == "v_pk_fmac_f16" {
            let high = |operand: &Operand| Operand { select: Select::half(true), ..*operand };
            vector.high_sources = vector.sources.iter().map(high).collect();
        }
        self.finish(vector)
    }

    fn sdwa(&mut self, vector: &mut Vector, types: &[Type]) -> Decoded<()> {
        self.note(true, "sdwa");
        require(types.len() < 3, "an opcode that accumulates takes no SDWA")?;
        let span = |code: u32| match code {
            0..=3 => Ok((8 * code as u8, 8)),
            4 | 5 => Ok((16 * (code as u8 - 4), 16)),
            6 => Ok((0, 32)),
            _ => Err("the SDWA selection is invalid".to_owned()),
        };
        for (&ty, (register, at)) in types.iter().zip([(32, 48), (9, 56)]) {
            let source = match self.flag(at + 7) {
                true if self.get(register, 8) == LITERAL => return Err("SDWA takes no literal".into()),
                true => self.source(register, 8, ty)?,
                false => Source::Vector(self.vgpr(register, 1)?),
            };
            let (first, bits) = span(self.get(at, 3))?;
            let select = Select { at: first, bits, signed: self.feature(at + 3, "sext") };
            require(!(select.signed && ty.is_float()), "a float operand cannot be sign-extended")?;
            let (negate, absolute) = (self.negation(at + 4), self.feature(at + 5, "abs"));
            vector.sources.push(Operand { source, ty, select, negate, absolute });
        }
        if vector.op.is_test() {
            if self.flag(47) && vector.mask_out.is_some() {
                vector.mask_out = Some(self.sgpr(40, 7, 1, self.mask_dwords)?);
            }
            return Ok(());
        }
        let (at, bits) = span(self.get(40, 3))?;
        let rests = [Rest::Zero, Rest::SignExtend, Rest::Preserve];
        let rest = *rests.get(self.get(43, 2) as usize).ok_or("the SDWA padding is invalid")?;
        // A dword selection leaves a 16-bit result where the opcode puts it.
        if bits < 32 {
            vector.place = Place { at, bits, rest };
        }
        vector.clamp = self.feature(45, "clamp");
        vector.output_modifier = self.get(46, 2) as u8;
        Ok(())
    }

    fn dpp(&mut self, vector: &mut Vector, types: &[Type]) -> Decoded<()> {
        // Mesa found that these opcodes swizzle their second operand, against the manual.
        let reversed = self.name.contains("rev_") && !vector.result.is_float() && vector.op != VectorOp::Reverse;
        require(!reversed, "DPP is unreliable on a reversed integer opcode")?;
        let first = self.get(0, 9);
        for (&ty, (register, at)) in types.iter().zip([(32, 52), (9, 54)]) {
            let mut operand = Operand::new(Source::Vector(self.vgpr(register, 1)?), ty);
            if first == DPP16 {
                (operand.negate, operand.absolute) = (self.negation(at), self.feature(at + 1, "abs"));
            }
            vector.sources.push(operand);
        }
        let swizzle = if self.note(first != DPP16, "dpp8") {
            require(!self.gfx9, "GFX9 has no DPP8")?;
            let lanes = Pattern::Fixed(Box::new(std::array::from_fn(|lane| {
                Some(lane as u8 & !7 | self.get(40 + 3 * (lane as u8 & 7), 3) as u8)
            })));
            let fetch_inactive = self.note(first == DPP8_FETCH_INACTIVE, "fi");
            Swizzle { lanes, written: u64::MAX, zero_if_invalid: true, fetch_inactive }
        } else {
            self.note(true, "dpp");
            let mut lanes = [None; 64];
            for (lane, from) in (0..).zip(&mut lanes) {
                *from = dpp16_source(self.get(40, 9), lane, self.gfx9)?;
            }
            let enabled = |lane: &u8| self.flag(60 + lane / 16) && self.flag(56 + lane / 4 % 4);
            let written = (0..64).filter(enabled).fold(0, |mask, lane| mask | 1 << lane);
            self.note(written != u64::MAX, "row_mask");
            let (zero_if_invalid, fetch_inactive) = (self.feature(51, "bound_ctrl"), self.feature(50, "fi"));
            require(!(self.gfx9 && fetch_inactive), "GFX9 cannot fetch inactive lanes")?;
            Swizzle { lanes: Pattern::Fixed(Box::new(lanes)), written, zero_if_invalid, fetch_inactive }
        };
        vector.swizzle = Some(swizzle);
        Ok(())
    }

    pub(super) fn vop3(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(16, 10);
        let vop1 = if self.gfx9 { 0x140..0x1c0 } else { 0x180..0x200 };
        let short = opcode < 0x140 || vop1.contains(&opcode);
        let (op, types) = match opcode {
            0..0x100 => self.comparison(opcode),
            0x100..0x140 => self.row(VOP2, opcode - 0x100),
            _ if short => self.row(VOP1, opcode - vop1.start),
            _ => self.row(VOP3, opcode),
        }?;
        let short_only = matches!(&*self.name, "v_swap_b32" | "v_pk_fmac_f16" | "v_dot2c_f32_f16" | "v_dot4c_i32_i8");
        require(!short_only && self.literal_operand().is_none(), "this opcode has no VOP3 form")?;
        self.note(short, "e64");
        let mut vector = self.start(op, types[0], short);
        self.destination(&mut vector, 0)?;
        vector.clamp = self.feature(15, "clamp");
        vector.output_modifier = self.get(59, 2) as u8;
        let has_carry = op.writes_mask() && !op.is_test();
        if has_carry || op.is_test() && (self.gfx9 || !vector.writes_exec) {
            let at = if has_carry { 8 } else { 0 };
            vector.mask_out = Some(self.sgpr(at, if has_carry { 7 } else { 8 }, 1, self.mask_dwords)?);
        }
        if op.reads_mask() {
            vector.mask_in = Some(self.sgpr(50, 9, 1, self.mask_dwords)?);
        }
        let mut first_field = 0;
        if let VectorOp::Interpolate(_) = op {
            vector.attribute = self.attribute(32, 38, self.flag(40));
            first_field = 1;
        }
        for (index, &ty) in (first_field..).zip(&types[1..]) {
            let accumulates = index == 2 && (short || op == VectorOp::Interpolate(Step::Second));
            let source = if accumulates { Source::Vector(vector.destination) } else { self.long_source(index, ty)? };
            let (negate, absolute) = (self.negation(61 + index), !has_carry && self.feature(8 + index, "abs"));
            vector.sources.push(Operand { negate, absolute, ..Operand::new(source, ty) });
        }
        if self.name.starts_with("v_permlane") {
            let selectors = [vector.sources[1].source, vector.sources[2].source];
            require(!selectors.iter().any(|s| matches!(s, Source::Vector(_))), "lane selectors must be scalar")?;
            require(matches!(vector.sources[0].source, Source::Vector(_)), "the operand must be a VGPR")?;
            let lanes = Pattern::Rows { across: self.name.contains('x') };
            let (fetch_inactive, zero_if_invalid) = (self.feature(11, "fi"), self.feature(12, "bound_ctrl"));
            vector.swizzle = Some(Swizzle { lanes, written: u64::MAX, zero_if_invalid, fetch_inactive });
        } else if !has_carry && self.note(self.get(11, 4) != 0, "op_sel") {
            require(!short && !self.name.contains("legacy"), "this opcode takes no op_sel")?;
            for (index, operand) in (first_field..).zip(&mut vector.sources) {
                if self.flag(11 + index) {
                    require(operand.ty.bits() == 16, "op_sel on an operand that is not of 16 bits")?;
                    operand.select = Select::half(true);
                }
            }
            if self.flag(14) {
                require(vector.result.bits() == 16, "op_sel on a result that is not of 16 bits")?;
                vector.place.at = 16;
            }
        }
        self.finish(vector)
    }

    /// One of the three operands of a 64-bit encoding.
    fn long_source(&mut self, index: u8, ty: Type) -> Decoded<Source> {
        let at = 32 + 9 * index;
        require(!self.gfx9 || self.get(at, 9) != LITERAL, "a 64-bit encoding takes no literal on GFX9")?;
        self.source(at, 9, ty)
    }

    pub(super) fn vop3p(&mut self) -> Decoded<Body> {
        let opcode = self.opcode(16, 7);
        let (op, types) = self.row(VOP3P, opcode)?;
        let mut vector = self.start(op, types[0], false);
        self.destination(&mut vector, 0)?;
        vector.clamp = self.feature(15, "clamp");
        if self.name.contains("mixhi") {
            vector.place.at = 16;
        }
        for (index, &ty) in (0..).zip(&types[1..]) {
            let (low, high) = (self.feature(11 + index, "op_sel"), self.flag([59, 60, 14][usize::from(index)]));
            let negate = self.negation(61 + index);
            if matches!(op, VectorOp::FmaMixed | VectorOp::MadMixed) {
                // Here op_sel_hi chooses the precision, and neg_hi takes the absolute value.
                let (ty, select) = if high { (Type::F16, Select::half(low)) } else { (ty, Select::WHOLE) };
                let (source, absolute) = (self.long_source(index, ty)?, self.feature(8 + index, "abs"));
                vector.sources.push(Operand { source, ty, select, negate, absolute });
                continue;
            }
            let operand = Operand { negate, ..Operand::new(self.long_source(index, ty)?, ty) };
            if ty.bits() == 16 {
                self.note(!high, "op_sel");
                vector.sources.push(Operand { select: Select::half(low), ..operand });
                vector.high_sources.push(Operand {
                    select: Select::half(high),
                    negate: self.negation(8 + index),
                    ..operand
                });
            } else {
                require(!low && (high || index == 2), "op_sel on an integer dot product is not supported")?;
                vector.sources.push(operand);
            }
        }
        self.finish(vector)
    }

    fn attribute(&self, index: u8, channel: u8, high: bool) -> Attribute {
        Attribute { index: self.get(index, 6) as u8, channel: self.get(channel, 2) as u8, high }
    }

    pub(super) fn vintrp(&mut self) -> Decoded<Body> {
        let (name, step) = match self.opcode(16, 2) {
            0 => ("v_interp_p1_f32", Step::First),
            1 => ("v_interp_p2_f32", Step::Second),
            2 if self.get(0, 8) < 3 => ("v_interp_mov_f32", Step::Parameter(self.get(0, 8) as u8)),
            _ => return Err(self.unknown()),
        };
        self.name = name.into();
        let mut vector = self.start(VectorOp::Interpolate(step), Type::F32, true);
        self.destination(&mut vector, 18)?;
        vector.attribute = self.attribute(10, 8, false);
        if !matches!(step, Step::Parameter(_)) {
            vector.sources.push(Operand::new(Source::Vector(self.vgpr(0, 1)?), Type::F32));
        }
        if step == Step::Second {
            vector.sources.push(Operand::new(Source::Vector(vector.destination), Type::F32));
        }
        self.finish(vector)
    }

    /// Checks the limits that hold whatever the encoding.
    fn finish(&mut self, mut vector: Vector) -> Decoded<Body> {
        use VectorOp::*;
        if vector.op == FloatDot {
            let high = std::mem::take(&mut vector.high_sources);
            vector.sources.extend(&high[..2]);
        }
        let op = vector.op;
        let special = matches!(op, MoveIndexed { .. } | ReadLane | ReadFirstLane | WriteLane);
        let plain = vector.sources.iter().all(|o| *o == Operand::new(o.source, o.ty)) && vector.swizzle.is_none();
        require(!special || plain && vector.place == Place::WHOLE, "modifiers on this opcode are not supported")?;
        let operands = || vector.sources.iter().chain(&vector.high_sources);
        let modified = operands().any(|operand| (operand.negate || operand.absolute) && !operand.ty.is_float());
        let takes_signs = op == Select || op == Move && !self.gfx9;
        require(!modified || takes_signs, "an integer operand takes neither neg nor abs")?;
        // ACO's opcode table gives these no output modifiers.
        let is_raw = matches!(op, Mantissa | FloatDot | Interpolate(Step::First | Step::Second));
        require(!is_raw || !vector.clamp && vector.output_modifier == 0, "this opcode takes neither clamp nor omod")?;
        let writes_scalar = matches!(op, ReadLane | ReadFirstLane).then_some(vector.destination).or(vector.mask_out);
        require(writes_scalar != Some(M0), "vector arithmetic cannot write m0")?;
        self.note(vector.output_modifier != 0, "omod");
        require(vector.output_modifier == 0 || vector.result.is_float(), "an integer result takes no omod")?;
        let saturates = vector.result.is_float() || op.saturates() && (op != Add || vector.sources.len() == 2);
        require(!vector.clamp || saturates, "this opcode takes no clamp")?;
        let is_vector = |index: usize| matches!(vector.sources[index].source, Source::Vector(_));
        match op {
            ReadFirstLane | Swap | MoveIndexed { source: true, .. } => require(is_vector(0), "it must read a VGPR")?,
            ReadLane => require(is_vector(0) && !is_vector(1), "it takes a VGPR and a scalar lane")?,
            WriteLane => require(!is_vector(0) && !is_vector(1), "it takes a scalar value and a scalar lane")?,
            Interpolate(_) => require((0..vector.sources.len()).all(is_vector), "it interpolates from VGPRs only")?,
            _ => {}
        }

        let mut scalars: Vec<(Source, u8)> = Vec::new();
        let masks = vector.mask_in.map(|mask| (Source::Scalar(mask), self.mask_dwords));
        let index = matches!(op, MoveIndexed { .. }).then_some((Source::Scalar(M0), 1));
        for read in operands().map(|operand| (operand.source, operand.ty.dwords())).chain(masks).chain(index) {
            let free = matches!(read.0, Source::Vector(_) | Source::Constant(_) | Source::Scalar(NULL))
                || op == WriteLane && read.0 == Source::Scalar(M0);
            if !free && !scalars.contains(&read) {
                scalars.push(read);
            }
        }
        let wide_shift = matches!(op, ShiftLeft | ShiftRight) && vector.result.bits() == 64;
        let limit = if self.gfx9 || wide_shift { 1 } else { 2 };
        let used = scalars.len() + usize::from(self.has_literal);
        if used > limit {
            return Err(format!("it reads {used} scalar values, and the constant bus carries {limit}"));
        }
        vector.writes_exec |= vector.mask_out == Some(EXEC);
        Ok(Body::Vector(vector))
    }
}

/// The lane that a DPP16 control reads for `lane`, unless that lies outside its row or the wave.
fn dpp16_source(control: u32, lane: u8, gfx9: bool) -> Decoded<Option<u8>> {
    let (row, column, amount) = (lane & !15, lane & 15, control as u8 & 15);
    Ok(match (control, gfx9) {
        (0..=0xff, _) => Some(lane & !3 | (control >> (2 * (lane & 3))) as u8 & 3),
        (0x101..=0x10f, _) => (column + amount < 16).then_some(lane + amount),
        (0x111..=0x11f, _) => column.checked_sub(amount).map(|column| row | column),
        (0x121..=0x12f, _) => Some(row | column.wrapping_sub(amount) & 15),
        (0x130, true) => (lane < 63).then_some(lane + 1),
        (0x134, true) => Some((lane + 1) % 64),
        (0x138, true) => lane.checked_sub(1),
        (0x13c, true) => Some((lane + 63) % 64),
        (0x140, _) => Some(lane ^ 15),
        (0x141, _) => Some(lane ^ 7),
        (0x142, true) => row.checked_sub(1),
        (0x143, true) => (lane >= 32).then_some(31),
        (0x150..=0x15f, false) => Some(row | amount),
        (0x160..=0x16f, false) => Some(lane ^ amount),
        _ => return Err(format!("DPP control {control:#x} is invalid on this generation")),
    })
}
