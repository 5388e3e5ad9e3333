//! What the shared passes ask of the target, for one shader.

use super::files::{self, class, class_of, loc};
use super::flow::{masks, merges, quads, unfold};
use super::isa::{self, Class as Unit, Encoding, Trait, op};
use super::late::physical::Converter;
use super::machine;
use super::select::forms::{Form, Write};
use super::{Shader, figures_of, fuse, hazards, late, stats};
use crate::egraph::Class;
use crate::ir::{BlockId, CallId, FormId, Opcode, Phi, Skeleton, Uniformity};
use crate::launch::amd::{Launch, RegisterFile, Role};
use crate::mir::{ClassId, Function, Inst, Mods, Pin, Registers, Source};
use crate::schedule::{Hardware, Queue, Timing};
use crate::select::{Emitter, Loc, Offer, Recipe, Selector, Shape, Sources, View, Wrapper};
use crate::target::{Backend, Compiled};
use crate::{Result, launch};

/// The positions in [`Hardware::queues`].
const VECTOR_MEMORY: u8 = 0;
const SCALAR_MEMORY: u8 = 1;
const LDS: u8 = 2;

impl Shader<'_> {
    /// The block in which whole-quad mode ends, if it begins and need not last.
    fn quads_end(&self, skeleton: &Skeleton, function: &Function) -> Option<BlockId> {
        let ends = self.may_have_helpers()
            && quads::needed(function)
            && quads::must_end(function, self.model.features.skip_helpers);
        ends.then(|| quads::end_block(skeleton, function))
    }
}

impl Selector for Shader<'_> {
    fn is_transient(&self, at: Loc) -> bool {
        at == loc::SCC
    }

    fn absorb_operand(&self, view: View, opcode: Opcode, operand: usize, outer: Mods, inner: Wrapper) -> Option<Mods> {
        self.absorb(view, opcode, operand, outer, inner)
    }

    fn absorb_result(&self, outer: Mods, inner: FormId) -> Option<Mods> {
        Write::of(outer).through(Form::of(inner))
    }

    fn offer_machine(&self, view: View, shape: Shape, out: &mut Vec<Offer>) {
        self.offer_alu(view, shape, out);
    }

    fn offer_moves(&self, view: View, class: Class, out: &mut Vec<Offer>) {
        self.offer_transfers(view, class, out);
    }

    fn offer_call(&self, view: View, _: Class, call: CallId, args: &[Class], out: &mut Vec<Offer>) {
        self.offer_payload(view, call, args, out);
    }

    fn offer_branch(&self, view: View, block: BlockId, condition: Class, out: &mut Vec<Offer>) {
        self.offer_condition(view, block, condition, out);
    }

    fn phi_home(&self, view: View, phi: &Phi) -> (Loc, ClassId) {
        let at = self.phi_location(view, phi);
        (at, class_of(at))
    }

    fn copy_sources(&self, view: View, class: Class, to: Loc) -> Vec<(Loc, f32)> {
        let price = self.model.class_price(if to == loc::VECTOR { Unit::Valu } else { Unit::Salu });
        let scalar = to == loc::VECTOR && view.uniformity(class) != Uniformity::Divergent;
        let sources = [(view.constant(class).is_some(), loc::IMMEDIATE), (scalar, loc::SCALAR)];
        sources.into_iter().filter(|source| source.0).map(|source| (source.1, price)).collect()
    }

    fn emit(&self, view: View, class: Class, offer: &Offer, inputs: &[Source], out: &mut Emitter) -> Result<Sources> {
        let source = match &offer.recipe {
            Recipe::Machine { opcode, operands, result } => {
                let operands: Vec<(Class, Mods)> =
                    offer.inputs.iter().zip(operands).map(|(input, &mods)| (input.0, mods)).collect();
                self.emit_alu(
                    view,
                    Shape { class, opcode: *opcode, operands: &operands, result: *result },
                    offer,
                    inputs,
                    out,
                )
            }
            Recipe::Move => self.emit_transfer(view, class, offer, inputs, out),
            Recipe::Call(call) => return Ok(self.emit_payload(view, *call, offer, inputs, out)),
            Recipe::Branch(_) => {
                self.emit_condition(offer, inputs, out);
                return Ok(Sources::new());
            }
        };
        Ok([source][..].into())
    }
}

impl Hardware for Shader<'_> {
    fn registers(&self) -> &Registers {
        &self.registers
    }

    fn queues(&self) -> &[Queue] {
        &self.queues
    }

    fn interlock(&self) -> f32 {
        self.model.queues.interlock
    }

    fn timing(&self, _: &Function, inst: &Inst) -> Timing {
        let unit = machine::opcode(inst).map_or(Unit::Salu, |op| op.class());
        let (latency, issue) = stats::cycles(unit, self.chip);
        let (queue, latency) = match unit {
            Unit::Vmem => (Some(VECTOR_MEMORY), stats::VECTOR_MEMORY_LATENCY),
            // A descriptor and a variable offset
            Unit::Smem if inst.operands.len() == 5 && inst.operands[4].reg().is_some() => {
                (Some(SCALAR_MEMORY), stats::SCALAR_MISS_LATENCY)
            }
            Unit::Smem => (Some(SCALAR_MEMORY), stats::SCALAR_CACHE_LATENCY),
            Unit::Lds => (Some(LDS), stats::LDS_LATENCY),
            _ => (None, latency),
        };
        Timing { issue: issue as u8, fills: 1, queue, latency: latency as u16 }
    }

    fn delay(&self, function: &Function, producer: &Inst, consumer: &Inst, operand: usize) -> u8 {
        let (Some(first), Some(second), false) =
            (machine::opcode(producer), machine::opcode(consumer), self.chip.is_gfx10())
        else {
            return 0;
        };
        let scalar = consumer
            .operands
            .get(operand)
            .and_then(|operand| operand.reg())
            .is_some_and(|reg| function.regs[reg].class == class::SCALAR);
        match () {
            _ if !first.class().is_valu() => 0,
            _ if scalar && second.class() == Unit::Vmem => hazards::BEFORE_MEMORY,
            _ if scalar && second == op!("v_readlane_b32") => hazards::BEFORE_LANE_SELECT,
            _ if operand == 0 && machine::encoding(consumer) == Encoding::Dpp16 => hazards::BEFORE_DPP,
            _ => 0,
        }
    }
}

impl Backend for Shader<'_> {
    fn has(&self, name: &str) -> bool {
        use launch::amd::{Denormals, Rounding};
        match name {
            "gfx10" => self.chip.is_gfx10(),
            "flush32" => self.float_mode.denormals32 == Denormals::Flush,
            "toward-zero16" => self.float_mode.round16 == Rounding::TowardZero,
            _ => false,
        }
    }

    fn before_scheduling(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()> {
        fuse::carries(function);
        let quads_end = self.quads_end(skeleton, function);
        masks::add(self.chip, skeleton, function, self.starts_full, quads_end)?;
        merges::rewrite(self.chip, skeleton, function);
        let interpolates =
            |inst: &Inst| machine::opcode(inst).is_some_and(|op| op.has(Trait::ReadsM0) && op.class().is_valu());
        if let Some(primitives) =
            self.interface.with_role(Role::PrimMask).filter(|_| function.insts().any(interpolates))
        {
            let primitives = Source::Reg(function.input(class::SCALAR, primitives.register.into()));
            let set = machine::set_m0(function, primitives);
            function.blocks[BlockId::ENTRY].insert(0, set.pinned(Pin::First));
        }
        Ok(())
    }

    fn before_allocation(&self, skeleton: &Skeleton, function: &mut Function) -> Result<()> {
        if self.may_have_helpers() && quads::needed(function) {
            quads::add(self.chip, function, self.quads_end(skeleton, function));
        }
        Ok(())
    }

    fn finish(&self, skeleton: &Skeleton, function: &Function) -> Result<Compiled> {
        let interface = self.interface.clone();
        let converter = Converter::new(self.chip, function, interface.registers(RegisterFile::Vector) as u16);
        let blocks =
            unfold::unfold(skeleton, function, &converter, converter.prologue(&interface, self.scratch_bytes)?)?;
        let mut program = isa::Program { chip: self.chip, blocks, constant_data: self.constant_data.clone() };
        late::finish(&mut program, self.model);
        let binary = isa::assemble(&program)?;
        let stats = stats::measure(&program, self.workgroup_size);
        let shares = self.chip.is_gfx10() && stats.vgprs > converter.own_vgprs.into();
        let launch = Launch {
            sgprs: stats.sgprs.max(interface.registers(RegisterFile::Scalar)),
            vgprs: if shares {
                converter.first_shared().into()
            } else {
                stats.vgprs.max(converter.own_vgprs.max(1).into())
            },
            shared_vgprs: if shares { files::SHARED_VGPRS.into() } else { 0 },
            float_mode: self.float_mode,
            lds_bytes: self.lds_bytes,
            scratch_bytes_per_lane: self.scratch_bytes + 4 * converter.slots,
            code_bytes: stats.code_size,
            constant_data_offset: (!program.constant_data.is_empty())
                .then(|| (binary.len() - program.constant_data.len()) as u32),
            interface,
        };
        Ok(Compiled {
            assembly: isa::print(&program),
            binary,
            launch: launch::Launch::Amd(launch),
            figures: figures_of(&stats, self.chip),
            extraction: None,
        })
    }
}
