//! The back end of one shader: what the shared pipeline asks, passed on to the module that knows.

use super::consts::Layout;
use super::import::Imported;
use super::isa::{self, Flags, Form, reg};
use super::model::Model;
use super::names::{self, Details, Pseudo, class, loc, mods};
use super::timing::{ALU_DELAY, OTHER_DELAY};
use super::{alu, moves, physical, prepare};
use crate::egraph::Class;
use crate::ir::{BlockId, CallId, FormId, Opcode, Phi, Skeleton};
use crate::launch::adreno::{BASE_WAVE_SIZE, Dispatch, MAX_CONST_LENGTH};
use crate::mir::{ClassId, FileId, Function, Inst, Mods, Reg, Registers, Source};
use crate::schedule::{Hardware, Queue, Timing};
use crate::select::{Emitter, Loc, Offer, Recipe, Selector, Shape, Sources, View, Wrapper};
use crate::target::{Backend, Compiled};
use crate::{Error, Result};

/// The vec4 consts that a shader may take beyond what Mesa's preamble fills, where that is over the model's limit.
const SPARE_CONSTS: u32 = 16;

/// One shader under one cost model.
pub struct Shader<'a> {
    /// The cost model.
    pub model: &'a Model,
    /// What reading the NIR found.
    pub source: Imported,
    /// The most vec4 registers that it may use.
    pub most_registers: u32,
    /// In a drop-in for code that may work in place, the units of the register file that it should keep to.
    pub place: Option<u16>,
    registers: Registers,
    queues: [Queue; 2],
}

impl<'a> Shader<'a> {
    /// The back end for an imported shader.
    pub fn new(model: &'a Model, source: Imported) -> Result<Self> {
        let dispatch = source.interface.dispatch;
        // A barrier hangs unless all waves of a workgroup are resident at once.
        let resident = match dispatch {
            Dispatch::Compute { lanes, .. } if source.has_barrier => lanes.div_ceil(BASE_WAVE_SIZE),
            _ => 1,
        };
        let most = (1..=reg::SHARED / 4).rfind(|&registers| dispatch.occupancy(registers) >= resident);
        let most = most.ok_or_else(|| Error::new("the workgroup is too large for a barrier"))?;
        let costs = |at: u32| model.objective.registers > 0.0 || dispatch.occupancy(at + 1) < dispatch.occupancy(at);
        let least = if source.kept.is_some() { source.fixed_registers().clamp(1, most) } else { 1 };
        let steps: Vec<u32> = (least..=most).filter(|&at| at == most || costs(at)).collect();
        let queue = |wait, stall| Queue { in_order: false, wait, stall, run: 0.0 };
        let queues = [queue(model.waits.ss, model.waits.ss_cycle), queue(model.waits.sy, model.waits.sy_cycle)];
        let mut registers = names::registers(most, &steps, source.arrays.clone());
        let place = source.kept.as_ref().and_then(|kept| kept.place(&source.interface));
        let place = place.map(|units| units.last().map_or(0, |&last| last as u16 + 1));
        // Scheduling and allocation aim for it as for a level of occupancy.
        let steps = &mut registers.files[FileId(0)].steps;
        steps.splice(..0, place.filter(|&units| units < steps[0]));
        Ok(Self { model, source, most_registers: most, place, registers, queues })
    }

    /// The most vec4 consts that it may use.
    fn const_budget(&self) -> u32 {
        let limits = &self.model.limits;
        let compute = matches!(self.source.interface.dispatch, Dispatch::Compute { .. });
        let limit = if compute { limits.compute_consts } else { limits.graphics_consts };
        let captured = self.source.consts.captured_end.div_ceil(4);
        (if captured > limit { captured + SPARE_CONSTS } else { limit }).min(self.most_consts())
    }

    /// The most vec4 consts that it can be launched with.
    pub fn most_consts(&self) -> u32 {
        let kept = self.source.kept.as_ref().map(|kept| kept.most_consts(self.source.interface.dispatch));
        kept.map_or(MAX_CONST_LENGTH, |most| most.min(MAX_CONST_LENGTH))
    }

    /// The layout of a function's consts, with gaps loaded only if there is room.
    pub fn layout(&self, function: &Function) -> Layout {
        let roomy = Layout::new(function, &self.source.consts, self.model.limits.const_gap);
        if roomy.length <= self.const_budget() { roomy } else { Layout::new(function, &self.source.consts, 0) }
    }
}

/// An instruction of the same kind as `inst` on the same kinds of register, to ask about timing.
fn likeness(function: &Function, inst: &Inst) -> isa::Instr {
    let place = |class: ClassId| match class {
        class::PREDICATE => isa::Operand::full(reg::P0),
        class::INDEX => isa::Operand::full(reg::A0),
        _ => isa::Operand::full(if class::is_shared(class) { reg::SHARED } else { 0 }),
    };
    let results = prepare::true_results(function, inst);
    let dst = results.first().map(|&reg| place(function.regs[reg].class).vector(results.len().min(4) as u32));
    let src = inst.reads().next().map_or(isa::Operand::imm(0), |reg| place(function.regs[reg].class));
    let op = names::row(inst.op).unwrap_or_else(|| match names::pseudo(inst.op) {
        None | Some(Pseudo::LoadArray | Pseudo::StoreArray) => isa::Opcode::named("mov.u32u32"),
        _ => isa::Opcode::named("br"),
    });
    isa::Instr::new(op, dst, &[src]).flagged(if inst.op == Opcode::COPY {
        Flags::NONE
    } else {
        Details::of(inst).flags
    })
}

impl Selector for Shader<'_> {
    fn is_transient(&self, at: Loc) -> bool {
        at == loc::PREDICATE
    }

    fn absorb_operand(&self, _: View, opcode: Opcode, operand: usize, outer: Mods, inner: Wrapper) -> Option<Mods> {
        let Wrapper::Form(form) = inner else { return None };
        alu::absorb_operand(opcode, operand, outer, names::form_bit(form))
    }

    fn absorb_result(&self, outer: Mods, inner: FormId) -> Option<Mods> {
        let bit = names::form_bit(inner);
        (bit & (mods::SAT | mods::RESIZE | mods::RESIZE_FLOAT) != 0
            && outer.0 & (bit | mods::RESIZE) == 0
            && (bit != mods::RESIZE || outer.0 == 0))
            .then_some(Mods(outer.0 | bit))
    }

    fn offer_machine(&self, view: View, shape: Shape, out: &mut Vec<Offer>) {
        self.offer_alu(view, shape, out);
    }

    fn offer_moves(&self, view: View, class: Class, out: &mut Vec<Offer>) {
        self.offer_move(view, class, out);
    }

    fn offer_call(&self, view: View, _: Class, call: CallId, args: &[Class], out: &mut Vec<Offer>) {
        self.offer_operation(view, call, args, out);
    }

    fn offer_branch(&self, view: View, block: BlockId, condition: Class, out: &mut Vec<Offer>) {
        self.offer_condition(view, block, condition, out);
    }

    fn phi_home(&self, view: View, phi: &Phi) -> (Loc, ClassId) {
        self.home_of(view, phi)
    }

    fn copy_sources(&self, view: View, class: Class, to: Loc) -> Vec<(Loc, f32)> {
        self.copy_origins(view, class, to)
    }

    fn emit(&self, view: View, class: Class, offer: &Offer, inputs: &[Source], out: &mut Emitter) -> Result<Sources> {
        Ok(match &offer.recipe {
            Recipe::Machine { opcode, operands, result } => {
                [self.emit_alu(view.bits(class), offer, (*opcode, operands, *result), inputs, out)][..].into()
            }
            Recipe::Move => [self.emit_move(view, class, offer, inputs, out)][..].into(),
            Recipe::Call(call) => self.emit_operation(view, *call, offer, inputs, out),
            Recipe::Branch(_) => {
                moves::emit_branch(offer, inputs, out);
                Sources::new()
            }
        })
    }
}

impl Hardware for Shader<'_> {
    fn registers(&self) -> &Registers {
        &self.registers
    }

    fn queues(&self) -> &[Queue] {
        &self.queues
    }

    fn timing(&self, function: &Function, inst: &Inst) -> Timing {
        let like = likeness(function, inst);
        let sy = like.sy_latency(self.source.interface.dispatch != Dispatch::Vertex).map(|latency| (1, latency));
        let waited = sy.or(like.ss_latency().map(|latency| (0, latency)));
        let latency = waited.map_or(0, |waited| waited.1 as u16);
        Timing { issue: 1, fills: like.fills_delay().into(), queue: waited.map(|waited| waited.0), latency }
    }

    fn delay(&self, function: &Function, producer: &Inst, consumer: &Inst, operand: usize) -> u8 {
        let (writer, reader) = (likeness(function, producer), likeness(function, consumer));
        if !writer.is_alu() || writer.ss_latency().is_some() || reader.op.form() == Form::Flow {
            return 0;
        }
        let forwarded = reader.is_alu() && writer.dst.is_some_and(isa::Operand::is_gpr);
        ((if forwarded { ALU_DELAY } else { OTHER_DELAY }) - reader.read_cycle(operand)) as u8
    }
}

impl Backend for Shader<'_> {
    fn has(&self, name: &str) -> bool {
        name == super::ROUNDS_TO_EVEN && self.source.float_mode.rounds_to_nearest(16)
    }

    fn before_scheduling(&self, _: &Skeleton, function: &mut Function) -> Result<()> {
        prepare::prepare(function, &self.source);
        Ok(())
    }

    fn overdrawn(&self, function: &Function) -> Option<Loc> {
        (self.layout(function).length > self.const_budget()).then_some(loc::CONST)
    }

    fn before_allocation(&self, _: &Skeleton, _: &mut Function) -> Result<()> {
        Ok(())
    }

    fn is_last_resort(&self, function: &Function) -> bool {
        let strays = |of: Reg, place: u16| {
            let class = &self.registers.classes[function.regs[of].class];
            class.file == FileId(0) && function.unit(of) + u16::from(class.size) > place
        };
        self.place.is_some_and(|place| function.insts().flat_map(|inst| &inst.results).any(|&of| strays(of, place)))
    }

    fn finish(&self, skeleton: &Skeleton, function: &Function) -> Result<Compiled> {
        physical::compile(self, skeleton, function, 0)
    }

    fn polish(&self, skeleton: &Skeleton, function: &Function, sweeps: u32) -> Option<Result<Compiled>> {
        Some(physical::compile(self, skeleton, function, sweeps))
    }
}
