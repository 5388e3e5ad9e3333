//! ALU instructions that rules have found: in which locations their operands may be, and their code.
//!
//! Each choice is written out as a physical instruction on stand-in registers, and is legal if that can be encoded.

use smallvec::{SmallVec, smallvec};

use super::forms::{Form, Read, Write};
use super::names::{Suffix, Usage};
use crate::egraph::Class;
use crate::ir::{Opcode, Uniformity};
use crate::mir::{self, Group, Mods, Source, Tie};
use crate::select::{Emitter, Loc, Offer, Shape, View, Wrapper, product};
use crate::target::amd::Shader;
use crate::target::amd::files::{class, class_of, loc};
use crate::target::amd::isa::{self, Encoding, Format, Inst, Mod, Operand, Reg, Trait, Type, op, sel};
use crate::target::amd::machine::{self, Amend, Pseudo, resource};

/// Whether an f32 opcode is a case of `v_fma_mix_f32`, or mixes precisions itself.
fn can_mix(op: isa::Opcode) -> bool {
    op.has(Trait::Mixed) || [op!("v_fma_f32"), op!("v_mul_f32"), op!("v_add_f32")].contains(&op)
}

/// The stand-in for the operand at a position.
fn stand_in(at: usize, vector: bool, size: u8) -> Reg {
    Reg::new(if vector { Reg::V0 } else { 0 } + 2 * at as u16, size)
}

/// The position of the stand-in for a result.
const RESULT: usize = 8;

impl Shader<'_> {
    /// The modifiers of an operand that is read through one more wrapper.
    pub(in crate::target::amd) fn absorb(
        &self,
        view: View,
        opcode: Opcode,
        at: usize,
        outer: Mods,
        inner: Wrapper,
    ) -> Option<Mods> {
        let op = Pseudo::of(opcode).is_none().then(|| Usage::of(opcode).op).filter(|op| op.class().is_valu())?;
        let ty = *op.info().sources.get(at).filter(|&&ty| ty != Type::Mask)?;
        let (read, features) = (Read::of(outer), &self.model.features);
        let read = match inner {
            Wrapper::Form(form) => read.through(Form::of(form), ty)?,
            Wrapper::Call(call) => {
                let payload = view.call(call).payload;
                let plain = read.part.is_none() && !read.widen && read.lanes.is_none();
                self.dpp_move(payload).filter(|_| features.dpp && plain && at < 2)?;
                Read { lanes: Some(payload), ..read }
            }
        };
        let mixes = self.chip.is_gfx10() && features.mixed_precision && can_mix(op);
        // The ISA does not say what `op_sel` does to a dot product.
        let by_halves =
            (read.widen || matches!(ty, Type::F16 | Type::I16 | Type::F16x2 | Type::I16x2)) && !op.has_part("dot2");
        let selects = features.sdwa && op.has_encoding(Encoding::Sdwa, self.chip.generation);

        ((mixes || !read.widen) && (read.part.is_none() || selects || by_halves && read.part >= Some(4)))
            .then(|| read.mods())
    }

    /// Offers each legal choice of locations.
    pub(in crate::target::amd) fn offer_alu(&self, view: View, shape: Shape, out: &mut Vec<Offer>) {
        let uniform = |class: Class| view.uniformity(class) != Uniformity::Divergent;
        if let Some(pseudo) = Pseudo::of(shape.opcode) {
            if shape.result == Mods(0) {
                out.extend((pseudo == Pseudo::Same).then(|| shape.offer(loc::VECTOR, &[loc::VECTOR], 0.0)));
                out.extend(uniform(shape.operands[0].0).then(|| shape.offer(loc::SCALAR, &[loc::SCALAR], 0.0)));
            }
            return;
        }
        let usage = Usage::of(shape.opcode);
        let (info, vector) = (usage.op.info(), usage.op.class().is_valu());
        if !vector && usage.suffix != Suffix::Mask && !shape.operands.iter().all(|operand| uniform(operand.0)) {
            return;
        }
        let permutes = shape.operands.iter().any(|operand| Read::of(operand.1).lanes.is_some());
        let choices = |(at, &(class, _)): (usize, &(Class, Mods))| -> SmallVec<[Loc; 3]> {
            let constant = view.constant(class).is_some();
            match info.sources.get(at) {
                None if usage.merges() => smallvec![loc::VECTOR],
                None => smallvec![loc::SCC],
                Some(Type::Mask) => smallvec![loc::MASK],
                _ if usage.suffix == Suffix::Mask => smallvec![if constant { loc::IMMEDIATE } else { loc::MASK }],
                _ if permutes || !uniform(class) => smallvec![loc::VECTOR],
                _ => [(constant, loc::IMMEDIATE), (true, loc::SCALAR), (vector, loc::VECTOR)]
                    .iter()
                    .filter(|it| it.0)
                    .map(|it| it.1)
                    .collect(),
            }
        };
        let choices: SmallVec<[_; 4]> = shape.operands.iter().enumerate().map(choices).collect();
        let mut legal: SmallVec<[SmallVec<[Loc; 4]>; 8]> = SmallVec::new();
        product(&choices, |locs| {
            // A constant goes into a register only where it cannot stay in the instruction.
            let no_better = |known: &SmallVec<[Loc; 4]>| {
                known.iter().zip(locs).all(|(&known, &at)| known == at || known == loc::IMMEDIATE)
            };
            if legal.iter().any(no_better) {
                return;
            }
            let Some(inst) = self.plan(view, shape, locs) else { return };
            let mut price =
                self.model.price(&inst, self.chip) + if usage.merges() { self.model.extras.tie } else { 0.0 };
            if inst.srcs.contains(&self.chip.vcc().into()) || inst.defs.contains(&self.chip.vcc()) {
                price += self.model.extras.vcc;
            }
            if usage.suffix == Suffix::Carry {
                price *= self.model.extras.carry;
            }
            out.push(shape.offer(result_location(usage), locs, price));
            legal.push(locs.into());
        });
    }

    /// The instruction for one choice, on stand-in registers. It names VCC only where it must.
    fn plan(&self, view: View, shape: Shape, locs: &[Loc]) -> Option<Inst> {
        let (chip, usage) = (self.chip, Usage::of(shape.opcode));
        let op = if usage.suffix == Suffix::Mask { machine::for_masks(usage.op, chip) } else { usage.op };
        let (info, vector) = (op.info(), op.class().is_valu());
        let mut inst = machine::shape(op);
        let results = info.results.iter().enumerate();
        inst.defs = results.map(|(at, &ty)| stand_in(RESULT + at, vector && ty != Type::Mask, ty.size(chip))).collect();
        let reads: SmallVec<[Read; 4]> = shape.operands.iter().map(|operand| Read::of(operand.1)).collect();
        let mixed = op.has(Trait::Mixed) || reads.iter().any(|read| read.widen);
        for (at, (&ty, &(class, _))) in info.sources.iter().zip(shape.operands).enumerate() {
            inst.set_bit(Mod::Neg, at, reads[at].neg);
            inst.set_bit(Mod::Abs, at, reads[at].abs);
            let source = if locs[at] == loc::IMMEDIATE {
                let (value, bits) = (view.constant(class).filter(|_| reads[at] == Read::default())?, view.bits(class));
                let (constant, negated) = immediate(value, bits, ty, usage.suffix == Suffix::Mask);
                inst.set_bit(Mod::Neg, at, negated);
                constant
            } else {
                let first = (0..at).find(|&earlier| (shape.operands[earlier].0, locs[earlier]) == (class, locs[at]));
                stand_in(first.unwrap_or(at), locs[at] == loc::VECTOR, ty.size(chip)).into()
            };
            inst.srcs.push(source);
        }
        let write = Write::of(shape.result);
        let rounds = info.results.first().is_some_and(|&ty| matches!(ty, Type::F32 | Type::F16))
            && op != op!("v_cndmask_b32")
            && !op.has_part("frexp");
        if write != Write::default() && (!rounds || usage.merges() || write.scale != 0 && info.results[0] != Type::F32)
        {
            return None;
        }
        // Hardware scales before it clamps, so no scale can stand outside an instruction's own clamp.
        if write.scale != 0 && usage.suffix == Suffix::Clamp {
            return None;
        }
        inst.set(Mod::Clamp, (write.clamp || usage.suffix == Suffix::Clamp).into());
        inst.set(Mod::Omod, write.scale);
        if mixed {
            mix(&mut inst, &reads)?;
        } else {
            self.select_parts(&mut inst, &reads, usage.suffix)?;
        }
        let mut permuted = reads.iter().enumerate().filter_map(|(at, read)| Some((at, read.lanes?)));
        if let Some((at, payload)) = permuted.next() {
            if permuted.next().is_some() || inst.encoding != Encoding::Native {
                return None;
            }
            inst = with_lanes_of(if at == 1 { inst.commuted()? } else { inst }, self.dpp_move(payload)?);
        }
        if !vector {
            return inst.is_legal(chip).then_some(inst);
        }
        inst.shortest(chip).or_else(|| {
            // A compare or a select that needs a short encoding needs VCC. DPP waits to see whether it gets it anyway.
            let masks = info.results.iter().zip(&mut inst.defs).filter(|(ty, _)| **ty == Type::Mask);
            let mut changed = masks.map(|(_, def)| *def = chip.vcc()).count();
            let masks = info.sources.iter().zip(&mut inst.srcs).filter(|(ty, _)| **ty == Type::Mask);
            changed += masks.map(|(_, src)| *src = chip.vcc().into()).count();
            (changed == 1 && !inst.is_dpp()).then(|| inst.shortest(chip))?
        })
    }

    /// Reads and writes parts of registers, with `op_sel` where the opcode has it and otherwise with SDWA.
    fn select_parts(&self, inst: &mut Inst, reads: &[Read], suffix: Suffix) -> Option<()> {
        let (info, format) = (inst.op.info(), inst.op.format(self.chip.generation)?);
        let part =
            |at: usize| reads[at].part.map(u32::from).filter(|&part| part != sel::WORD0 || !info.sources[at].is_half());
        let written = match suffix {
            Suffix::High => Some(sel::WORD0 + 1),
            Suffix::Byte1 | Suffix::Byte2 | Suffix::Byte3 => Some(suffix as u32 - Suffix::High as u32),
            _ => None,
        };
        let sources = 0..info.sources.len();
        if format == Format::Vop3p {
            let twice = |high: bool| {
                sources
                    .clone()
                    .filter(|&at| part(at) == Some(sel::WORD0 + u32::from(high)))
                    .map(|at| 1 << at)
                    .sum::<u32>()
            };
            inst.set(Mod::OpSel, twice(true));
            inst.set(Mod::OpSelHi, 7 & !twice(false));
            // The field for abs negates the high halves here.
            let plain = !inst.is(Mod::Abs) && written.is_none();
            inst.set(Mod::Abs, inst.get(Mod::Neg));
            return plain.then_some(());
        }
        if written.is_none() && sources.clone().all(|at| part(at).is_none()) {
            return Some(());
        }
        if format == Format::Vop3 {
            let places = sources.map(|at| (at, part(at), info.sources[at])).chain([(3, written, info.results[0])]);
            for (at, part, ty) in places.filter(|place| place.1.is_some()) {
                (part == Some(sel::WORD0 + 1) && ty.is_half()).then(|| inst.set_bit(Mod::OpSel, at, true))?;
            }
            return Some(());
        }
        inst.encoding = self.model.features.sdwa.then_some(Encoding::Sdwa)?;
        for (at, which) in sources.zip([Mod::Sel0, Mod::Sel1]) {
            let extends = reads[at].signed && part(at).is_some();
            inst.set(which, part(at).unwrap_or(sel::DWORD));
            (!extends || !info.sources[at].is_float()).then(|| inst.set_bit(Mod::Sext, at, extends))?;
        }
        if format != Format::Vopc {
            inst.set(Mod::DstSel, written.unwrap_or(sel::DWORD));
            inst.set(Mod::DstUnused, written.map_or(0, |_| sel::PRESERVE));
        }
        Some(())
    }

    /// Writes the instruction of an offer.
    pub(in crate::target::amd) fn emit_alu(
        &self,
        view: View,
        shape: Shape,
        offer: &Offer,
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Source {
        if Pseudo::of(shape.opcode).is_some() {
            return inputs[0];
        }
        let (chip, usage) = (self.chip, Usage::of(shape.opcode));
        let locs: SmallVec<[Loc; 4]> = offer.inputs.iter().map(|input| input.1).collect();
        let planned = self.plan(view, shape, &locs).expect("an offer is legal");
        let info = planned.op.info();
        let source = |(at, (&src, &ty)): (usize, (&Operand, &Type))| match src {
            Operand::Reg(reg) if reg == chip.vcc() => inputs[at],
            Operand::Reg(reg) => inputs[usize::from(reg.index % Reg::V0 / 2)],
            Operand::Inline(240..) if matches!(ty, Type::F16 | Type::F16x2) => {
                Source::Imm(half::f16::from_f32(f32::from_bits(src.value().unwrap_or(0))).to_bits().into())
            }
            constant => Source::Imm(constant.value().unwrap_or(0)),
        };
        let mut operands: SmallVec<[Source; 4]> =
            planned.srcs.iter().zip(&info.sources).enumerate().map(source).collect();
        operands.extend_from_slice(&inputs[usage.op.info().sources.len()..]);
        let class_for = |def: &Reg, ty: Type| match (def.is_vector(), ty == Type::Mask || usage.suffix == Suffix::Mask)
        {
            (true, _) => class::VECTOR,
            (_, true) => class::MASK,
            _ => class::SCALAR,
        };
        let mut results: SmallVec<[mir::Reg; 2]> =
            planned.defs.iter().zip(&info.results).map(|(def, &ty)| out.reg(class_for(def, ty))).collect();
        results.extend((offer.at == loc::SCC).then(|| out.reg(class::SCC)));
        let value = results.iter().copied().find(|&reg| out.function.regs[reg].class == class_of(offer.at));
        let mut inst = machine::build(&mut out.function, &planned, &results, &operands);
        let in_vcc = |group: Group| Group { fixed: Some(Reg::VCC), ..group };
        inst.groups.extend(
            planned
                .defs
                .iter()
                .position(|&def| def == chip.vcc())
                .map(|at| in_vcc(Group::results(at, 1, class::MASK, 1))),
        );
        let reads_vcc = planned.srcs.iter().position(|&src| src == chip.vcc().into());
        inst.groups.extend(reads_vcc.map(|at| in_vcc(Group::operands(at, 1, class::MASK, 1))));
        if usage.merges() {
            inst = inst.tied(operands.len() - 1);
        } else if accumulates_shorter(&planned) && locs.get(2) == Some(&loc::VECTOR) {
            inst.ties.push(Tie { result: 0, operand: 2, loose: true });
        }
        if let Some(payload) = shape.operands.iter().find_map(|operand| Read::of(operand.1).lanes) {
            inst = inst.touching(self.template(payload).map_or(resource::LANES, |template| template.effects.reads), 0);
        }
        out.push(inst);
        Source::Reg(value.expect("an instruction has a result in its offer's location"))
    }
}

/// Whether an instruction has a shorter encoding if its result replaces its addend.
fn accumulates_shorter(inst: &Inst) -> bool {
    [op!("v_fma_f32"), op!("v_mad_f32"), op!("v_fma_f16"), op!("v_dot4_i32_i8")].contains(&inst.op)
        && inst.mods().all(|(which, _)| which == Mod::OpSelHi)
}

fn result_location(usage: Usage) -> Loc {
    let result = usage.op.info().results.first();
    match usage.suffix {
        Suffix::Mask => loc::MASK,
        _ if usage.op.class().is_valu() && (usage.suffix == Suffix::Carry || result == Some(&Type::Mask)) => loc::MASK,
        _ if usage.op.class().is_valu() => loc::VECTOR,
        Suffix::Scc | Suffix::Carry => loc::SCC,
        _ => result.map_or(loc::SCC, |_| loc::SCALAR),
    }
}

/// A constant of some width as a source of a type, and whether the source must negate it.
fn immediate(value: u32, bits: u8, ty: Type, is_mask: bool) -> (Operand, bool) {
    if is_mask {
        return (Operand::word(value.wrapping_neg()), false);
    }
    // Above its width a value may hold anything, and small negative numbers are inline.
    let extended = if bits > 1 { crate::ops::sign_extend(value.into(), bits) as u32 } else { value };
    let value = if ty.is_half() { extended & 0xffff } else { extended };
    let sign = match (ty, bits) {
        (Type::F32, 32) => 1 << 31,
        (Type::F16, 16) => 1 << 15,
        _ => 0,
    };
    let inline = |value: u32| Operand::inline(value.into(), ty);
    let negated = || inline(value ^ sign).filter(|_| value & sign != 0).map(|constant| (constant, true));
    inline(value).map(|constant| (constant, false)).or_else(negated).unwrap_or((Operand::Literal(value), false))
}

/// Turns a product, a sum or a multiply-add into the multiply-add that reads f16 sources.
fn mix(inst: &mut Inst, reads: &[Read]) -> Option<()> {
    for (at, read) in reads.iter().enumerate().take(inst.srcs.len()) {
        let part = read.part.map_or(sel::WORD0, u32::from);
        (read.part.is_none() || read.widen && part >= sel::WORD0)
            .then(|| inst.set_bit(Mod::OpSel, at, part > sel::WORD0))?;
        inst.set_bit(Mod::OpSelHi, at, read.widen);
    }
    if inst.op == op!("v_mul_f32") {
        inst.srcs.push(Operand::ZERO);
        inst.set_bit(Mod::Neg, 2, true);
    } else if inst.op == op!("v_add_f32") {
        inst.srcs.insert(0, Operand::word(1f32.to_bits()));
        [Mod::Neg, Mod::Abs, Mod::OpSel, Mod::OpSelHi]
            .into_iter()
            .for_each(|which| inst.set(which, inst.get(which) << 1));
    }
    if !inst.op.has(Trait::Mixed) {
        inst.op = op!("v_fma_mix_f32");
    }
    Some(())
}

/// An instruction that reads its first source as a DPP move does.
pub fn with_lanes_of(inst: Inst, dpp_move: &Inst) -> Inst {
    let lanes = [Mod::Dpp, Mod::RowMask, Mod::BankMask, Mod::BoundCtrl, Mod::FetchInactive];
    lanes.into_iter().fold(inst.encoded(dpp_move.encoding), |inst, which| inst.with(which, dpp_move.get(which)))
}
