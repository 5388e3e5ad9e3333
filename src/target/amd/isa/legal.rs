//! Which operands and modifiers each encoding takes, and the shortest way to write an instruction.
//!
//! Selection asks with stand-in registers, and the last pass asks again with the real ones.

use smallvec::{SmallVec, smallvec};

use super::{Chip, Class, Encoding, Format, Inst, Mod, Opcode, Operand, Reg, Trait, Type, op};

impl Inst {
    /// Whether the chip can run this ALU instruction as it is encoded.
    pub fn is_legal(&self, chip: Chip) -> bool {
        let literal = self.literal();
        let one_literal = self.srcs.iter().all(|src| !src.is_literal() || src.value() == literal);
        let Some(format) = self.op.format(chip.generation).filter(|_| one_literal) else { return false };
        if !self.class().is_valu() || format == Format::Vintrp {
            return self.class() != Class::Salu || !self.srcs.iter().any(|src| src.is_vector());
        }
        if !self.op.has_encoding(self.encoding, chip.generation) || !self.fits_constant_bus(chip) {
            return false;
        }
        if self.op.has(Trait::Tied)
            && (self.srcs[2] != self.defs[0].into() || self.bit(Mod::Neg, 2) || self.bit(Mod::Abs, 2))
        {
            return false;
        }
        let any = |mods: &[Mod]| mods.iter().any(|&which| self.is(which));
        if self.encoding == Encoding::Vop3 || matches!(format, Format::Vop3 | Format::Vop3p) {
            // LLVM cannot write a mixed-precision instruction's 32-bit literal.
            return (literal.is_none() || chip.is_gfx10() && !self.op.has(Trait::Mixed))
                && !(self.is(Mod::OpSel) && self.encoding == Encoding::Vop3)
                && !(self.is(Mod::Omod) && format == Format::Vop3p);
        }
        let info = self.op.info();
        let is_vcc = |ty: &Type, reg: Option<Reg>| *ty != Type::Mask || reg == Some(chip.vcc());
        let reads_vcc = info.sources.iter().zip(&self.srcs).all(|(ty, src)| is_vcc(ty, src.reg()));
        let writes_vcc = info.results.iter().zip(&self.defs).all(|(ty, &def)| is_vcc(ty, Some(def)));
        let vector = |at: usize| self.srcs.get(at).is_none_or(|src| src.is_vector());
        let plain = writes_vcc && !any(&[Mod::Clamp, Mod::Omod]);
        let signs = any(&[Mod::Neg, Mod::Abs]);
        reads_vcc
            && !self.is(Mod::OpSel)
            && match self.encoding {
                Encoding::Sdwa => literal.is_none() && (writes_vcc || format == Format::Vopc),
                // On these, hardware permutes the other source.
                Encoding::Dpp16 | Encoding::Dpp8 if self.op.name().contains("rev_") && !info.sources[0].is_float() => {
                    false
                }
                Encoding::Dpp16 => plain && vector(0) && vector(1),
                Encoding::Dpp8 => plain && vector(0) && vector(1) && !signs,
                _ if self.op.has(Trait::LiteralFactor) => plain && !signs && self.srcs[1].is_literal() && vector(2),
                _ if self.op.has(Trait::LiteralAddend) => plain && !signs && self.srcs[2].is_literal() && vector(1),
                _ => plain && !signs && vector(1),
            }
    }

    /// A vector instruction reads one scalar value on GFX9, and two on GFX10 unless it is a 64-bit shift.
    fn fits_constant_bus(&self, chip: Chip) -> bool {
        let scalar = |src: &Operand| src.is_literal() || src.reg().is_some_and(|reg| !reg.is_vector());
        let distinct = self.srcs.iter().enumerate().filter(|&(at, src)| scalar(src) && !self.srcs[..at].contains(src));
        let wide_shift = self.class() == Class::HalfRate && self.op.info().results[0] == Type::I64;
        distinct.count() <= if chip.is_gfx10() && !wide_shift { 2 } else { 1 }
    }

    /// The shortest legal instruction that does the same. SDWA and DPP stay as they are.
    pub fn shortest(&self, chip: Chip) -> Option<Self> {
        if !self.class().is_valu() {
            return self.with_short_immediate().or_else(|| self.is_legal(chip).then(|| self.clone()));
        }
        let encodings: &[Encoding] = match self.encoding {
            Encoding::Native | Encoding::Vop3 => &[Encoding::Native, Encoding::Vop3],
            _ => std::slice::from_ref(&self.encoding),
        };
        let mut best: Option<Self> = None;
        for mut order in std::iter::once(self.clone()).chain(self.commuted()) {
            order.absorb_signs();
            for op in order.spellings() {
                for &encoding in encodings {
                    (order.op, order.encoding) = (op, encoding);
                    if best.as_ref().is_none_or(|best| order.words(chip) < best.words(chip)) && order.is_legal(chip) {
                        best = Some(order.clone());
                    }
                }
            }
            if best.as_ref().is_some_and(|best| best.words(chip) == 1) {
                break;
            }
        }
        best
    }

    /// Trades negations for another opcode or another constant, since the short encodings have none.
    fn absorb_signs(&mut self) {
        let negated = self.get(Mod::Neg);
        let sums = [
            [op!("v_add_f32"), op!("v_subrev_f32"), op!("v_sub_f32")],
            [op!("v_add_f16"), op!("v_subrev_f16"), op!("v_sub_f16")],
        ];
        if let (1 | 2, Some(sum)) = (negated, sums.iter().find(|sum| sum[0] == self.op)) {
            self.op = sum[negated as usize];
            self.set(Mod::Neg, 0);
        } else if [op!("v_mul_f32"), op!("v_fma_f32"), op!("v_mad_f32")].contains(&self.op) {
            if negated & 3 == 3 {
                self.set(Mod::Neg, negated & 4);
            } else if let (2, Some(factor)) = (negated & 3, self.srcs[0].value().filter(|&bits| bits != 0)) {
                let flipped = Operand::word(factor ^ 1 << 31);
                if flipped.is_literal() == self.srcs[0].is_literal() && !self.bit(Mod::Abs, 0) {
                    self.srcs[0] = flipped;
                    self.set(Mod::Neg, negated & 4);
                }
            }
        }
    }

    /// The opcodes that compute the same from the same sources.
    fn spellings(&self) -> SmallVec<[Opcode; 4]> {
        if self.srcs.len() < 3 {
            return smallvec![self.op];
        }
        let families: [&[Opcode]; 6] = [
            &[op!("v_fma_f32"), op!("v_fmac_f32"), op!("v_fmaak_f32"), op!("v_fmamk_f32")],
            &[op!("v_mad_f32"), op!("v_mac_f32"), op!("v_madak_f32"), op!("v_madmk_f32")],
            &[op!("v_fma_f16"), op!("v_fmac_f16"), op!("v_fmaak_f16"), op!("v_fmamk_f16")],
            &[op!("v_fma_legacy_f32"), op!("v_fmac_legacy_f32")],
            &[op!("v_dot4_i32_i8"), op!("v_dot4c_i32_i8")],
            &[op!("v_dot2_f32_f16"), op!("v_dot2c_f32_f16")],
        ];
        let whole = self.get(Mod::OpSelHi) == if self.op.has_part("dot4") || self.op.has_part("dot2") { 7 } else { 0 };
        families
            .into_iter()
            .find(|family| whole && family.contains(&self.op))
            .map_or(smallvec![self.op], SmallVec::from)
    }

    /// The SOPK form of a scalar instruction whose literal fits 16 bits.
    fn with_short_immediate(&self) -> Option<Self> {
        let value = self.literal().filter(|_| self.class() == Class::Salu && !self.is(Mod::ConstantData))?;
        let signed = i16::try_from(value as i32).is_ok();
        let short = |op, defs: &[Reg], srcs: &[Operand]| Some(Self::new(op, defs, srcs).with(Mod::Imm, value & 0xffff));
        if self.op == op!("s_mov_b32") {
            let reversed = Operand::word(value.reverse_bits());
            let reversal = (!reversed.is_literal()).then(|| Self::new(op!("s_brev_b32"), &self.defs, &[reversed]));
            return if signed { short(op!("s_movk_i32"), &self.defs, &[]) } else { reversal };
        }
        let inst = if self.srcs.len() == 2 && self.srcs[0].is_literal() { self.commuted()? } else { self.clone() };
        let register = inst.srcs[0].reg()?;
        match inst.op.name() {
            "s_add_i32" if signed && inst.defs[0] == register => short(op!("s_addk_i32"), &inst.defs, &[]),
            "s_mul_i32" if signed && inst.defs[0] == register => short(op!("s_mulk_i32"), &inst.defs, &[]),
            name => {
                let op = Opcode::named(&format!("s_cmpk_{}", name.strip_prefix("s_cmp_")?))?;
                short(op, &[], &[register.into()])
                    .filter(|_| if name.ends_with("i32") { signed } else { value <= 0xffff })
            }
        }
    }
}
