//! From allocated machine IR to a binary: physical operands, the preamble's frame, branches and the launch state.

use smallvec::SmallVec;

use super::consts::{self, Layout, Token};
use super::finish::flow::Program;
use super::finish::{Surroundings, finish};
use super::footprint;
use super::isa::{self, File, Flags, Form, Instr, Operand, Type, field, reg};
use super::names::{self, Details, Pseudo, class, mods};
use super::prepare;
use super::shader::Shader;
use super::stats::{self, Stats};
use crate::ir::{BlockId, Exit, Opcode, Region, Skeleton};
use crate::launch::adreno::{DATA_ALIGNMENT, Dispatch, Launch, MAX_BRANCH_STACK, Output, Register};
use crate::mir::{Function, Inst, Reg, Role, Source};
use crate::target::{Backend, Compiled};
use crate::{Error, Result};

/// Private memory is given to a lane in multiples of this many bytes.
const PRIVATE_ALIGNMENT: u32 = 512;
/// A binary ends at a multiple of this many bytes.
const BINARY_ALIGNMENT: usize = 128;
/// The smallest const file of a vertex shader, in vec4.
const LEAST_VERTEX_CONSTS: u32 = 8;
/// Idle cycles that the hardware needs after the second side of a predicated branch starts, and after it ends.
const PREDICATION_NOPS: (u8, u8) = (5, 7);

/// A place that a branch can go to.
#[derive(Clone, Copy)]
pub struct Label(usize);

/// Where the jumps of the innermost loop go.
#[derive(Clone, Copy)]
struct Exits {
    next_round: Label,
    after: Label,
}

/// A program being written.
pub struct Writer<'a> {
    shader: &'a Shader<'a>,
    skeleton: &'a Skeleton,
    function: &'a Function,
    layout: Layout,
    blocks: Vec<Vec<Instr>>,
    /// The block of each label.
    labels: Vec<usize>,
    /// What `a1.x` is known to hold.
    a1: Option<u32>,
    /// The end of the spill slots in use, in bytes.
    spilled: u32,
}

impl Writer<'_> {
    /// Appends an instruction.
    pub fn push(&mut self, instr: Instr) {
        self.blocks.last_mut().expect("there is always an open block").push(instr);
    }

    /// A label with no place yet.
    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    /// Starts the block that a label names.
    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.blocks.len();
        self.blocks.push(Vec::new());
        self.a1 = None;
    }

    /// Ends the open block with a branch.
    pub fn branch(&mut self, branch: Instr, to: Label) {
        self.push(Instr { target: to.0 as i32, ..branch });
        self.blocks.push(Vec::new());
    }

    fn jump(&mut self, to: Label) {
        self.branch(Instr::effect("jump", &[]), to);
    }

    /// Appends an instruction that may need a value in `a1.x`.
    fn push_with_a1(&mut self, (mut instr, a1): (Instr, Option<u32>)) {
        if let Some(value) = a1 {
            if self.a1.replace(value) != a1 {
                self.push(Instr::mov(Operand::half(reg::A1), Operand::imm(value)));
            }
            instr.srcs.push(Operand::half(reg::A1));
        }
        self.push(instr);
    }

    fn register(&self, of: Reg) -> Operand {
        let (class, unit) = (self.function.regs[of].class, u32::from(self.function.unit(of)));
        let half = class::is_half(class);
        let number = match class {
            class::PREDICATE => reg::P0 + unit,
            class::INDEX => reg::A0,
            _ => unit / if half { 1 } else { 2 } + if class::is_shared(class) { reg::SHARED } else { 0 },
        };
        Operand::new(File::Reg, number, half)
    }

    /// Operand `index` of `inst`, at half width if `half` and it is no register.
    fn source(&self, inst: &Inst, index: usize, half: bool) -> Operand {
        let operand = inst.operands[index];
        let plain = match (operand.source, Token::of(operand.source), consts::pooled(inst, index)) {
            (Source::Reg(of), ..) => self.register(of),
            (_, Some(token), _) => self.layout.operand(token, half),
            (.., Some(bits)) => self.layout.immediate(bits, half),
            (Source::Imm(bits), ..) => Operand::new(File::Imm, bits, half),
            _ => Operand::new(File::Imm, 0, half),
        };
        let has = |bits: u32| operand.mods.0 & bits != 0;
        Operand { neg: has(mods::NEG | mods::NOT | mods::MINUS), abs: has(mods::ABS), ..plain }
    }

    /// The vector that some adjacent registers make, of which those that are given are touched.
    fn vector(&self, members: impl Iterator<Item = Option<Reg>>) -> Option<Operand> {
        let parts = (0..).zip(members).filter_map(|(at, member)| Some((at, self.register(member?))));
        parts.fold(None, |vector: Option<Operand>, (at, part)| {
            Some(Operand { value: part.value - at, mask: vector.map_or(0, |vector| vector.mask) | 1 << at, ..part })
        })
    }

    fn sources(&self, inst: &Inst, half: bool) -> SmallVec<[Operand; 3]> {
        let is_texture = names::row(inst.op).is_some_and(|row| matches!(row.form(), Form::Texture(..)));
        let mut srcs = SmallVec::new();
        for index in 0..inst.operands.len() {
            match inst.groups.iter().find(|group| !group.results && group.range().contains(&index)) {
                Some(group) if is_texture => {
                    let part = self.source(inst, index, class::is_half(group.class));
                    srcs.push(Operand { joined: index != group.range().start, ..part });
                }
                Some(group) if index == group.range().start => {
                    srcs.extend(self.vector(inst.operands[group.range()].iter().map(|operand| operand.reg())));
                }
                Some(_) => {}
                None => srcs.push(self.source(inst, index, half)),
            }
        }
        srcs
    }

    fn instruction(&mut self, inst: &Inst) {
        if inst.op == Opcode::COPY {
            return self.copy(inst);
        }
        let details = Details::of(inst);
        let half = details.flags.has(Flags::HALF);
        let srcs = self.sources(inst, half);
        let results = prepare::true_results(self.function, inst);
        let written = results.iter().map(|&of| Some(of).filter(|&of| self.function.regs[of].role != Role::Hole));
        let Some(op) = names::row(inst.op) else {
            let results: Vec<Operand> = written.flatten().map(|of| self.register(of)).collect();
            return match names::pseudo(inst.op) {
                Some(Pseudo::LoadArray | Pseudo::StoreArray) => {
                    self.array_access(details, results.first().copied(), &srcs)
                }
                Some(Pseudo::BranchOnAll | Pseudo::BranchOnAny | Pseudo::BranchOnVote) | None => {}
                Some(pseudo) => self.expand(pseudo, details, &results, &srcs),
            };
        };
        let flags = details.flags.without(Flags::HALF);
        let mut instr = Instr { srcs, flags, fields: details.fields, ..Instr::new(op, self.vector(written), &[]) };
        let extra = details.extra.unwrap_or(0);
        match op.form() {
            Form::StoreConst => {
                let slot = self.layout.operand(Token::Stored(extra), false).value;
                return self.push_with_a1(consts::store(slot, instr.srcs[0]));
            }
            Form::Alias => return self.push(Instr { dst: Some(Operand::new(File::Target, extra, false)), ..instr }),
            Form::Mask => {
                (instr.repeat, instr.dst) = (inst.results.len() as u8 - 1, instr.dst.map(|dst| dst.vector(1)))
            }
            _ => {}
        }
        self.push_with_a1((instr, details.extra));
    }

    /// A move from or to an element of a register array, whose bounds are in the fields.
    fn array_access(&mut self, details: Details, dst: Option<Operand>, srcs: &[Operand]) {
        let (number, bounds) = (details.extra.unwrap_or(0), details.fields as u32);
        let index = srcs.last().copied().filter(|src| src.is(reg::A0));
        let element = index.map_or(Operand::full(number), |_| Operand::in_array(number, bounds >> 8..bounds & 0xff));
        let mut access = dst.map_or_else(|| Instr::mov(element, srcs[0]), |dst| Instr::mov(dst, element));
        access.srcs.extend(index);
        self.push(access);
    }

    /// The two registers that spill code keeps for itself: a temporary, and the address of the first slot.
    fn spill_registers(&self) -> [Operand; 2] {
        [2, 1].map(|back| Operand::full(4 * self.shader.most_registers - back))
    }

    fn copy(&mut self, inst: &Inst) {
        let is_private = |of: &Reg| class::is_private(self.function.regs[*of].class);
        let (to, from) = (Some(inst.results[0]).filter(is_private), inst.operands[0].reg().filter(is_private));
        let dst = self.register(inst.results[0]);
        let mut src = self.source(inst, 0, dst.half);
        if to.is_none() && from.is_none() {
            return self.push(Instr::mov(dst, src));
        }
        // A half value passes through a full temporary, since the last registers have no halves.
        let [temporary, address] = self.spill_registers();
        let mut access = |instr: Instr, slot: Reg, offset| {
            let bytes = 2 * u32::from(self.function.unit(slot));
            self.spilled = self.spilled.max(bytes + 4);
            let ty = if dst.half { Type::U16 } else { Type::U32 };
            instr.with(field::TYPE, ty as u32).with(field::SIZE, 1).with(offset, bytes).flagged(Flags::SPILL)
        };
        let direct = (to.is_none() && dst.is_gpr()) || (from.is_none() && src.is_gpr());
        // The lower half of the first register stands in for the temporary meanwhile.
        let stand_in = (dst.half && !direct)
            .then(|| Instr::of("swz.u32u32", Operand::full(0), &[temporary, Operand::full(0), temporary]));
        let between = if dst.half { Operand::half(0) } else { temporary };
        let mut code = Vec::from_iter(stand_in.clone());
        if let Some(slot) = from {
            src = if direct { dst } else { between };
            code.push(access(Instr::of("ldp", src, &[address]), slot, field::LOAD_OFFSET));
        } else if !direct {
            code.push(Instr::mov(between, std::mem::replace(&mut src, between)));
        }
        match to {
            Some(slot) => code.push(access(Instr::effect("stp", &[address, src]), slot, field::STORE_OFFSET)),
            None if !direct => code.push(Instr::mov(dst, src)),
            None => {}
        }
        code.into_iter().chain(stand_in).for_each(|instr| self.push(instr));
    }

    fn regions(&mut self, list: &[Region], exits: Option<Exits>, end: Label) {
        for (at, region) in list.iter().enumerate() {
            match region {
                Region::Block(block) => {
                    for inst in &self.function.blocks[*block] {
                        if inst.op == names::named("end") {
                            self.place(end);
                        }
                        self.instruction(inst);
                    }
                    match (self.skeleton.blocks[*block].exit, exits) {
                        (Exit::Break, Some(exits)) => self.jump(exits.after),
                        (Exit::Continue, Some(exits)) => self.jump(exits.next_round),
                        (Exit::Halt, _) => self.jump(end),
                        _ => {}
                    }
                }
                Region::If { divergent, then, otherwise, .. } => {
                    let skip = self.skip(Region::last(&list[..at])).flagged(Flags::DIVERGENT.when(*divergent));
                    if self.can_predicate(&skip, [then, otherwise]) {
                        self.predicated(&skip, [then, otherwise], end);
                        continue;
                    }
                    let (second, after) = (self.label(), self.label());
                    self.branch(skip, second);
                    self.regions(then, exits, end);
                    self.jump(after);
                    self.place(second);
                    self.regions(otherwise, exits, end);
                    self.place(after);
                }
                Region::Loop { body, .. } => {
                    // Lanes that continue wait for the others at the foot of the loop.
                    let (header, next_round, after) = (self.label(), self.label(), self.label());
                    self.place(header);
                    self.regions(body, Some(Exits { next_round, after }), end);
                    self.place(next_round);
                    self.jump(header);
                    self.place(after);
                }
            }
        }
    }

    /// The branch that is taken where the condition that ends a block fails.
    fn skip(&self, block: BlockId) -> Instr {
        let inst = self.function.blocks[block].last().expect("the block ends in a branch");
        let details = Details::of(inst);
        let vote = details.extra.and_then(|vote| names::pseudo(Opcode(vote as u16)));
        let name = match (inst.operands.len(), vote.or(names::pseudo(inst.op))) {
            (_, Some(Pseudo::Elect)) => return Instr::effect("getone", &[]).flagged(Flags::DIVERGENT | details.flags),
            (_, Some(Pseudo::Any)) => "ball",
            (_, Some(Pseudo::All)) => "bany",
            (1, _) => "br",
            (_, Some(Pseudo::BranchOnAny)) => "braa",
            _ => "brao",
        };
        let opposites: Vec<Operand> = self.sources(inst, false).into_iter().map(Operand::negated).collect();
        Instr::effect(name, &opposites)
    }

    fn can_predicate(&self, test: &Instr, sides: [&Vec<Region>; 2]) -> bool {
        let model = self.shader.model;
        let is_plain = |inst: &Inst| {
            let is_local = inst.results.iter().all(|&of| !class::is_shared(self.function.regs[of].class));
            // `alias.tex` may hang if it is predicated (Mesa's QCTDD11183148).
            let may_alias = inst.groups.iter().any(|group| group.loose);
            is_local
                && !may_alias
                && (inst.op == Opcode::COPY || names::row(inst.op).is_some_and(|row| (1..7).contains(&row.category())))
        };
        let is_short = |side: &&Vec<Region>| match side[..] {
            [Region::Block(block)] => {
                let insts = &self.function.blocks[block];
                self.skeleton.blocks[block].exit == Exit::Next
                    && insts.len() as u32 <= model.limits.predicated
                    && insts.iter().all(is_plain)
            }
            _ => false,
        };
        let on_first = test.is("br") && test.srcs[0].is(reg::P0);
        model.features.predication && test.flags.has(Flags::DIVERGENT) && on_first && sides.iter().all(is_short)
    }

    fn predicated(&mut self, test: &Instr, sides: [&Vec<Region>; 2], end: Label) {
        let idle = |cycles: u8| Instr { repeat: cycles - 1, ..Instr::nop() };
        let mut is_second = false;
        for (side, inverts) in sides.into_iter().zip([false, true]) {
            if !self.function.blocks[Region::first(side)].is_empty() {
                // The second side keeps the mask that the first took from the predicate.
                let predicate = [Operand::full(reg::P0)];
                let name = if inverts != test.srcs[0].neg { "predt" } else { "predf" };
                self.push(Instr::effect(name, &predicate));
                if std::mem::replace(&mut is_second, true) {
                    self.push(idle(PREDICATION_NOPS.0));
                }
                self.regions(side, None, end);
                self.a1 = None;
            }
        }
        if is_second {
            self.push(Instr::effect("prede", &[]));
            self.push(idle(PREDICATION_NOPS.1));
        }
    }

    /// Writes the preamble, if it has anything to do or is launched anyway. Returns whether it can run early.
    fn preamble(&mut self) -> bool {
        let source = &self.shader.source;
        let inputs: Vec<u32> = source.interface.inputs.iter().map(|input| input.register.number.into()).collect();
        let is_spare = |first: &u32| inputs.iter().all(|input| input.abs_diff(*first) >= 4);
        let spare: Vec<u32> = (reg::SHARED..reg::SHARED_END).step_by(4).rev().filter(is_spare).collect();
        self.layout
            .fill(&source.consts, &spare)
            .into_iter()
            .chain(source.prefetches.iter().cloned())
            .for_each(|instr| self.push_with_a1(instr));
        self.function.blocks[BlockId::PREAMBLE].iter().for_each(|inst| self.instruction(inst));
        let mut body = std::mem::take(&mut self.blocks[0]);
        if body.is_empty() && !source.must_run_early() {
            return false;
        }
        let early = !body.iter().flat_map(|instr| instr.reads().chain(instr.writes())).any(Operand::is_gpr);
        // An early preamble runs even for a draw with no lanes. Only Mesa's choice shows that its loads are safe then.
        let loads =
            body.iter().any(|instr| matches!(instr.op.category(), 5 | 6) && !instr.is("stc") && !instr.is("stsc"));
        let early = early && source.kept.as_ref().is_none_or(|kept| kept.early_preamble || !loads);
        for instr in body.iter_mut().filter(|_| early) {
            instr.flags |= Flags::UNIFORM.when(instr.dst.is_some_and(|dst| dst.is(reg::A1)));
            instr.fields |= field::TYPED.put(instr.is("ldc").into());
        }
        if self.spilled > 0 {
            body.insert(0, self.spill_address());
        }
        let main = self.label();
        self.branch(Instr::effect("shps", &[]), main);
        self.branch(Instr::effect("getone", &[]).flagged(Flags::DIVERGENT), main);
        body.into_iter().chain([Instr::effect("shpe", &[])]).for_each(|instr| self.push(instr));
        self.place(main);
        early
    }

    fn spill_address(&self) -> Instr {
        Instr::mov(self.spill_registers()[1], Operand::imm(self.shader.source.private_memory.next_multiple_of(4)))
    }
}

/// Where each output is, given the preamble's aliases and the sources of `end`.
fn outputs(shader: &Shader, code: &[Instr]) -> Vec<Output> {
    let aliases = code.iter().filter_map(|instr| instr.dst.filter(|dst| dst.file == File::Target));
    let mut vectors = code.last().into_iter().flat_map(|end| &end.srcs);
    let place = |output: &super::import::Output| {
        let own = aliases.clone().filter(|alias| Some(alias.value / 4) == output.target);
        let aliased = own.fold(0, |mask, alias| mask | 1 << (alias.value % 4));
        let vector = (output.defined & !aliased != 0).then(|| vectors.next()).flatten();
        let register = Register { number: vector.map_or(0, |vector| vector.value as u8), half: output.half };
        output.kept.clone().unwrap_or(Output { slot: output.slot.clone(), register, mask: output.mask, aliased })
    };
    shader.source.outputs.iter().map(place).collect()
}

/// The text of a program, with the headers that carry its launch state to Mesa's assembler.
fn assembly(code: &[Instr], launch: &Launch, keeps_consts: bool) -> String {
    let mut text = if keeps_consts { String::new() } else { format!("@constlen {}\n", launch.const_length) };
    text += &format!("@branchstack {}\n", launch.branch_stack);
    text +=
        &format!("@pvtmem {}\n{}", launch.private_memory, if launch.early_preamble { "@earlypreamble\n" } else { "" });
    for Output { slot, register, mask, aliased } in &launch.outputs {
        let slot = crate::text::printable(slot);
        text += &format!("; {register}: {slot}, mask {mask:#x}, aliased {aliased:#x}\n");
    }
    text + &isa::listing(code)
}

/// Turns an allocated function into machine code.
pub fn compile(shader: &Shader, skeleton: &Skeleton, function: &Function, sweeps: u32) -> Result<Compiled> {
    let (source, layout) = (&shader.source, shader.layout(function));
    let (dispatch, blocks) = (source.interface.dispatch, vec![Vec::new()]);
    let (is_drop_in, most_consts) = (source.kept.is_some(), shader.most_consts());
    let least_consts = if is_drop_in { most_consts } else { LEAST_VERTEX_CONSTS };
    let const_length = layout.length.max(if dispatch == Dispatch::Vertex { least_consts } else { 0 });
    if const_length > most_consts {
        return Err(Error::new(format!("the shader needs {const_length} vec4 of consts, and there are {most_consts}")));
    }
    let mut writer = Writer { shader, skeleton, function, layout, blocks, labels: Vec::new(), a1: None, spilled: 0 };
    let early_preamble = writer.preamble();
    if source.must_run_early() && !early_preamble {
        return Err(Error::new("Mesa's preamble runs early, and this one needs a general register"));
    }
    let (main, end) = (writer.blocks.len() - 1, writer.label());
    writer.regions(&skeleton.body, None, end);
    if writer.spilled > 0 {
        let address = writer.spill_address();
        writer.blocks[main].insert(0, address);
    }
    let Writer { mut blocks, labels, spilled, .. } = writer;
    blocks
        .iter_mut()
        .flatten()
        .filter(|instr| instr.is_branch())
        .for_each(|branch| branch.target = labels[branch.target as usize] as i32);

    let prefetched =
        source.interface.prefetches.iter().map(|prefetch| stats::given(prefetch.register, prefetch.mask)).collect();
    let (weights, has_helpers) = (shader.model.objective, source.has_helpers);
    let used = stats::registers(&blocks.concat(), &source.interface).max(source.arrays.end.div_ceil(4));
    let is_free = |&more: &u32| weights.registers == 0.0 && dispatch.occupancy(more) == dispatch.occupancy(used);
    let registers = (used..=shader.most_registers).take_while(is_free).last().unwrap_or(used);
    let units = shader.place.filter(|_| !shader.is_last_resort(function)).unwrap_or(8 * registers as u16);
    let (may_alias, pins_outputs) = (shader.model.features.alias_tex, is_drop_in);
    let surroundings =
        Surroundings { dispatch, has_helpers, prefetched, weights, sweeps, units, may_alias, pins_outputs };
    let finished = finish(Program { blocks, main }, &surroundings);
    if finished.branch_stack > MAX_BRANCH_STACK {
        return Err(Error::new("divergent branches nest too deeply for the branch stack"));
    }
    let mut code = finished.code;
    let outputs = outputs(shader, &code);
    let registers =
        stats::registers(&code, &source.interface).max(source.arrays.end.div_ceil(4)).max(source.fixed_registers());
    if is_drop_in {
        footprint::declare(&mut code, &source.interface, registers);
    }
    let mut binary = isa::to_bytes(&code)?;
    binary.resize(8 * stats::padded_length(code.len()), 0);
    let data_offset =
        (!source.constant_data.is_empty()).then(|| binary.len().next_multiple_of(DATA_ALIGNMENT as usize));
    if let Some(offset) = data_offset {
        binary.resize(offset, 0);
        binary.extend(&source.constant_data);
    }
    binary.resize(binary.len().next_multiple_of(BINARY_ALIGNMENT), 0);
    let launch = Launch {
        interface: source.interface.clone(),
        outputs,
        const_length,
        early_preamble,
        helpers_end_early: false,
        branch_stack: finished.branch_stack,
        private_memory: (source.private_memory.next_multiple_of(4) + spilled).next_multiple_of(PRIVATE_ALIGNMENT),
        registers,
        wave_size: dispatch.wave_size(&code, registers),
        constant_data_offset: data_offset.map(|offset| offset as u32),
    };
    let assembly = assembly(&code, &launch, is_drop_in && dispatch == Dispatch::Vertex);
    let figures = Stats::of_code(&code, &launch).figures();
    Ok(Compiled { binary, assembly, figures, launch: crate::launch::Launch::Adreno(launch), extraction: None })
}
