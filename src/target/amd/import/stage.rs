//! A shader's arguments, inputs, exports, discards and barriers.

use super::{Manner, Reader, result, sized_source, source, with_constant, workgroup_size};
use crate::ir::{Builder, Call, Placement, Spread, Uniformity, ValueId, Values};
use crate::launch::amd::{RegisterFile, Role};
use crate::nir::{Def, Intrinsic};
use crate::ops::Op;
use crate::target::amd::files::loc;
use crate::target::amd::isa::{Inst, Mod, op};
use crate::target::amd::machine::{resource, shape};
use crate::target::amd::select::calls::Payload;
use crate::target::amd::select::template::{Slot, Template};
use crate::target::amd::waits::{self, Counts};
use crate::{Error, Result};

/// The `s_waitcnt_depctr` that lets every memory instruction read its operands, and so take its place in the queue.
const MEMORY_ISSUED: u32 = 0xffe3;

impl Reader<'_> {
    /// The results of an intrinsic on the stage's inputs, outputs or lanes' lives, or `None` if it is another.
    pub(super) fn stage_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        def: Option<Def>,
        b: &mut Builder,
    ) -> Result<Option<Values>> {
        Ok(Some(match intrinsic.name.as_str() {
            "load_scalar_arg_amd" | "load_vector_arg_amd" => self.argument(intrinsic, result(intrinsic, def)?, b)?,
            "load_interpolated_input" | "load_input" | "load_input_vertex" => {
                self.varying(intrinsic, result(intrinsic, def)?, b)?
            }
            "export_amd" => self.export(intrinsic, b)?,
            "sendmsg_amd" => {
                let payload = source(intrinsic, 0, b)?;
                let payload = self.uniform(payload, b);
                self.call(Payload::Message(intrinsic.uint("base")?), &[], Manner::EFFECT, &[payload], b)
            }
            name @ ("demote" | "demote_if" | "terminate" | "terminate_if") => {
                let condition =
                    if name.ends_with("_if") { sized_source(intrinsic, 0, 1, b)? } else { b.constant(1, 1) };
                let manner = Manner(Spread::Exactly(Uniformity::Divergent), Placement::Kill);
                self.call(Payload::Discard { demotes: name.starts_with("demote") }, &[], manner, &[condition], b)
            }
            "is_helper_invocation" | "load_helper_invocation" => {
                self.call(Payload::IsHelper, &[1], Manner::ACROSS, &[], b)
            }
            "barrier" => self.barrier(intrinsic, b)?,
            _ => return Ok(None),
        }))
    }

    fn argument(&mut self, intrinsic: &Intrinsic, def: Def, b: &mut Builder) -> Result<Values> {
        let index = intrinsic.uint("base")?;
        let argument = self.interface.argument(index).filter(|argument| def.components <= argument.dwords);
        let argument =
            argument.ok_or_else(|| Error::new(format!("the shader has no argument {index} of this width")))?;
        let (at, manner) = match argument.file {
            RegisterFile::Scalar => (loc::SCALAR, Manner::PURE),
            RegisterFile::Vector => (loc::VECTOR, Manner::PER_LANE),
        };
        let most = match argument.role {
            Role::LocalId(axis) => self.input.shader.workgroup_size[usize::from(axis)].saturating_sub(1),
            _ => intrinsic.uint("arg_upper_bound_u32_amd").ok().filter(|&bound| bound > 0).unwrap_or(u32::MAX),
        };
        let mut word = |first: u16| {
            let call = self.describe(Payload::Argument { at, first }, &[32], manner);
            b.call(Call { most, ..call }, &[])[0]
        };
        Ok((u16::from(argument.register)..).take(def.components.into()).map(&mut word).collect())
    }

    fn varying(&mut self, intrinsic: &Intrinsic, def: Def, b: &mut Builder) -> Result<Values> {
        let offset = source(intrinsic, intrinsic.srcs.len().saturating_sub(1), b)?;
        if b.constant_of(offset) != Some(0) || self.interface.with_role(Role::PrimMask).is_none() || def.bits < 16 {
            return Err(Error::new(format!(
                "unsupported `@{}`: not a fragment input at a fixed place",
                intrinsic.name
            )));
        }
        let first = 4 * intrinsic.uint("base")? + intrinsic.uint("component")?;
        let high = intrinsic.get("high_16bits").is_some();
        let mut words = Values::new();
        for at in first..first + u32::from(def.components) * u32::from(def.bits.div_ceil(32)) {
            let place = |op| shape(op).with(Mod::Attr, at / 4).with(Mod::Chan, at % 4);
            let mut step = |shape: Inst, slots: &[Slot], bits: u8, args: &[ValueId], b: &mut Builder| {
                self.call(
                    Payload::Inst(Template::new(shape, slots, loc::VECTOR, 1)),
                    &[bits],
                    Manner::PER_LANE,
                    args,
                    b,
                )[0]
            };
            let one = Slot::Vector(1);
            if intrinsic.name == "load_interpolated_input" {
                let [i, j] = b.get(intrinsic.src(0)?.id)?[..] else {
                    return Err(Error::new("barycentrics must have two components"));
                };
                let (first, second, last) = match def.bits {
                    16 => (op!("v_interp_p1ll_f16"), op!("v_interp_p2_f16"), one),
                    _ => (op!("v_interp_p1_f32"), op!("v_interp_p2_f32"), Slot::Replaced(1)),
                };
                let half = |op| place(op).with(Mod::High, (high && def.bits == 16).into());
                let partial = step(half(first), &[one], 32, &[i], b);
                words.push(step(half(second), &[one, last], def.bits.min(32), &[j, partial], b));
                continue;
            }
            let vertex = if intrinsic.name == "load_input" {
                Some(0)
            } else {
                source(intrinsic, 0, b).map(|vertex| b.constant_of(vertex))?
            };
            let vertex = vertex.ok_or_else(|| Error::new("unsupported `@load_input_vertex` with a variable vertex"))?;
            let word =
                step(place(op!("v_interp_mov_f32")).with(Mod::Imm, (vertex as u32 % 3 + 2) % 3), &[], 32, &[], b);
            words.push(if def.bits == 16 {
                b.alu(if high { Op::Unpack322x16SplitY } else { Op::U2u16 }, &[word])
            } else {
                word
            });
        }
        Ok(if def.bits == 64 { words.chunks(2).map(|pair| b.join(pair[0], pair[1])).collect() } else { words })
    }

    fn export(&mut self, intrinsic: &Intrinsic, b: &mut Builder) -> Result<Values> {
        let (values, flags) = (b.get(intrinsic.src(0)?.id)?, intrinsic.uint("flags")?);
        let (compressed, mut enabled) = (flags & 1 != 0, intrinsic.uint("enabled_channels")? & 15);
        let (mut slots, mut args) = ([Slot::Off; 4], Values::new());
        for (at, &value) in values.iter().enumerate().take(4) {
            let channels = if compressed { 3 << (2 * at) } else { 1 << at };
            if b.bits(value) != 32 {
                return Err(Error::new("an export's channels must have 32 bits"));
            } else if b.is_undefined(value) && enabled & !channels != 0 {
                enabled &= !channels;
            } else if enabled & channels != 0 {
                slots[at] = Slot::Vector(1);
                args.push(value);
            }
        }
        let mut inst = shape(op!("exp")).with(Mod::Target, intrinsic.uint("target")? & 63).with(Mod::Enable, enabled);
        (0..).zip([Mod::Compr, Mod::Done, Mod::Vm]).for_each(|(bit, which)| inst.set(which, flags >> bit & 1));
        let after = resource::LANES | resource::MEMORY;
        let template = Template::new(inst, &slots, loc::VECTOR, 0)
            .touching(after, resource::EXPORTS | resource::HELPERS | resource::SEES_HELPERS);
        Ok(self.inst(template, Manner::EFFECT, &args, b))
    }

    fn barrier(&mut self, intrinsic: &Intrinsic, b: &mut Builder) -> Result<Values> {
        let waves = workgroup_size(&self.input.shader, self.interface) > self.chip.wave_size;
        let shared = intrinsic.lists("mem_modes", "shared");
        let memory = ["ssbo", "global", "image"].iter().any(|mode| intrinsic.lists("mem_modes", mode));
        let meets = waves && intrinsic.text("execution_scope")? == "WORKGROUP";
        let (beyond_wave, beyond_workgroup) = match intrinsic.text("memory_scope")? {
            "NONE" | "INVOCATION" | "SUBGROUP" => (false, false),
            "WORKGROUP" => (waves, false),
            _ => (true, memory),
        };
        // RADV keeps a workgroup that uses LDS on one compute unit, whose memory operations stay in order.
        let in_order = self.chip.is_gfx10()
            && meets
            && !beyond_workgroup
            && self.input.lds_size.unwrap_or(self.input.shader.shared_size) > 0;
        let mut counts = Counts::NONE;
        if beyond_wave && !in_order {
            counts.0[waits::LGKM] = if shared && waves || memory { 0 } else { Counts::FREE };
            let counters = &[waits::VM, waits::VS][..self.chip.generation.pick(1, 2)];
            counters.iter().filter(|_| memory).for_each(|&counter| counts.0[counter] = 0);
        }
        let mut insts: Vec<Inst> = counts.insts(self.chip).collect();
        insts.iter_mut().for_each(|inst| inst.srcs.clear());
        insts.extend((beyond_wave && in_order).then(|| Inst::immediate(op!("s_waitcnt_depctr"), MEMORY_ISSUED)));
        insts.extend(meets.then(|| shape(op!("s_barrier"))));
        Ok(self.call(Payload::Fence(insts, resource::LDS | resource::MEMORY), &[], Manner::EFFECT, &[], b))
    }

    /// The lanes whose number is below a count in seven bits of a word.
    pub(super) fn lanes_below(&mut self, intrinsic: &Intrinsic, b: &mut Builder) -> Result<Values> {
        let (word, at) = (sized_source(intrinsic, 0, 32, b)?, intrinsic.uint("base")?);
        let mut count = self.uniform(word, b);
        // The bits below the count are the field's offset, and those that land in 6 to 15 are ignored.
        if !matches!(at, 0 | 8) {
            count = with_constant(b, Op::Ushr, count, at);
        }
        let field = with_constant(b, Op::Ishl, count, if at == 8 { 8 } else { 16 });
        Ok(self.call(Payload::LanesBelow, &[1], Manner::PER_LANE, &[field], b))
    }
}
