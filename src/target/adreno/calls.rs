//! What intrinsics and texture operations become: their offers, and their machine IR.
//!
//! Most are a [`Template`]: one instruction with its fields filled in, and a list that says how it takes its operands.

use smallvec::{SmallVec, smallvec};

use super::consts::Token;
use super::isa::{self, Field, Flags, field};
use super::moves::{copied, emit};
use super::names::{self, Details, Pseudo, class, class_at, loc, mods, named};
use super::shader::Shader;
use crate::egraph::Class;
use crate::ir::{BlockId, Call, CallId, Opcode, Placement, Uniformity};
use crate::launch::adreno::Register;
use crate::mir::{ClassId, Effects, Group, Inst, Mods, Operand, Pin, Reg, Source, Tie};
use crate::ops::Op;
use crate::select::{Emitter, Loc, Offer, Recipe, Sources, View, product};

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Is in a register from the start.
    Input(Register),
    /// Is a dword of push constants, of the driver's parameters or of a uniform buffer.
    Word(Token),
    /// Gives a component of an output slot its value.
    Output {
        /// The slot's place among the shader's outputs.
        slot: u32,
        /// The component.
        component: u32,
    },
    /// Reads or, with an operand, writes the variable with this key.
    Variable(u64),
    /// Is one instruction.
    Template(Template),
}

/// How an instruction takes some of a call's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// So many in adjacent registers.
    Vector(u8),
    /// So many anywhere, for `alias.tex` to gather.
    Loose(u8),
    /// The second number of them in adjacent registers, after room for the first number of results.
    Padded(u8, u8),
    /// A descriptor's index: an immediate or a register, as a field says.
    Index,
    /// An immediate below 256, or a register.
    Small,
    /// A predicate.
    Predicate,
    /// A 16-bit index that goes through `a0.x`.
    Address,
    /// No operand of the call: this source.
    Given(Source),
}

impl Arg {
    fn len(self) -> usize {
        match self {
            Self::Vector(count) | Self::Loose(count) | Self::Padded(_, count) => count.into(),
            Self::Given(_) => 0,
            _ => 1,
        }
    }
}

/// An immediate that an instruction adds to one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offset {
    /// The operand's place among the call's.
    pub operand: usize,
    /// Where the immediate goes.
    pub field: Field,
    /// The bit that turns it on, if it is unsigned and has one.
    pub enable: Option<Field>,
    /// The immediate before any constant of the operand is folded into it.
    pub value: i32,
}

impl Offset {
    /// Whether the field holds `value`.
    pub fn holds(&self, value: i32) -> bool {
        let size = 1 << self.field.width();
        if self.enable.is_some() { (0..size).contains(&value) } else { (-size / 2..size / 2).contains(&value) }
    }
}

/// One instruction, but for its registers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// What it does.
    pub op: Opcode,
    /// Its fields and flags.
    pub details: Details,
    /// How it takes the call's operands, in order.
    pub args: SmallVec<[Arg; 3]>,
    /// Its immediate offset.
    pub offset: Option<Offset>,
    /// Whether its results are in shared registers.
    pub shared: bool,
    /// The operand, by its place in the instruction, whose register the first result takes.
    pub tied: Option<u8>,
    /// What orders it.
    pub effects: Effects,
}

impl Template {
    /// An instruction with no field set.
    pub fn new(op: impl Into<Opcode>, args: &[Arg]) -> Self {
        Self { op: op.into(), args: args.into(), ..Self::default() }
    }

    /// The same for a row of the instruction table.
    pub fn named(name: &str, args: &[Arg]) -> Self {
        Self::new(named(name), args)
    }

    /// The same with a field set.
    pub fn with(self, field: Field, value: u32) -> Self {
        Self { details: self.details.with(field, value), ..self }
    }

    /// The same with more flags.
    pub fn flagged(mut self, flags: Flags) -> Self {
        self.details.flags |= flags;
        self
    }

    /// The same, reading and writing these resources.
    pub fn ordered(self, reads: u32, writes: u32) -> Self {
        Self { effects: Effects { reads, writes }, ..self }
    }

    /// Each [`Arg`] with its share of `all`.
    fn split<'a, T>(&self, mut all: &'a [T]) -> impl Iterator<Item = (Arg, &'a [T])> {
        self.args.iter().map(move |&arg| (arg, all.split_off(..arg.len()).unwrap_or_default()))
    }

    fn is(&self, name: &str) -> bool {
        names::row(self.op).is_some_and(|row| row.name() == name)
    }
}

/// In the variant of a call: its predicate is inverted. The low 32 bits hold its offset.
const INVERTED: u64 = 1 << 32;

/// One way to supply an [`Arg`]: the inputs, their price, and bits of the variant.
type Supply = (SmallVec<[(Class, Loc); 4]>, f32, u64);

impl Shader<'_> {
    fn operation(&self, call: &Call) -> &Operation {
        &self.source.operations[call.payload as usize]
    }

    /// Whether a class is in the const file without being computed.
    pub(super) fn is_uniform_word(&self, view: View, class: Class) -> bool {
        let is_word = |call| matches!(self.operation(view.call(call)), Operation::Word(_));
        view.uniformity(class) == Uniformity::Draw && view.as_call(class).is_some_and(|(call, ..)| is_word(call))
    }

    /// Offers the ways to run a call.
    pub(super) fn offer_operation(&self, view: View, id: CallId, args: &[Class], out: &mut Vec<Offer>) {
        let (call, prices) = (view.call(id), &self.model.prices);
        let offer = |at, from: Loc, cost| Offer::new(at, args.iter().map(|&arg| (arg, from)), cost, Recipe::Call(id));
        match self.operation(call) {
            Operation::Input(register) => {
                let at = if u32::from(register.number) < isa::reg::SHARED { loc::GPR } else { loc::SHARED };
                out.push(Offer { pin: Some(BlockId::ENTRY), ..offer(at, at, 0.0) });
            }
            Operation::Word(token) => {
                out.push(Offer { pin: Some(BlockId::PREAMBLE), ..offer(loc::CONST, loc::CONST, prices.const_slot) });
                if let Token::Buffer(..) = token {
                    out.push(offer(loc::GPR, loc::GPR, 2.0 * prices.memory));
                }
            }
            Operation::Output { slot, component } => {
                let output = &self.source.outputs[*slot as usize];
                let must_alias = output.must_alias(*component);
                out.extend((must_alias != Some(true)).then(|| offer(loc::GPR, loc::GPR, 0.0)));
                let (facts, early) = (view.facts(args[0]), prices.alias * prices.preamble);
                if must_alias.unwrap_or(self.model.features.alias_rt) && output.target.is_some() {
                    if facts.constant.is_some() {
                        out.push(offer(loc::GPR, loc::IMMEDIATE, early));
                    } else if facts.bits == 32 && self.can_be_const(view, args[0]) {
                        out.push(offer(loc::GPR, loc::CONST, early));
                    }
                }
            }
            Operation::Variable(_) => out.push(offer(loc::GPR, loc::GPR, 0.0)),
            Operation::Template(template) => self.offer_template(view, id, template, args, out),
        }
    }

    fn offer_template(&self, view: View, id: CallId, template: &Template, args: &[Class], out: &mut Vec<Offer>) {
        let prices = &self.model.prices;
        let price = match names::row(template.op).map(isa::Opcode::category) {
            Some(5) => prices.texture,
            Some(6) => prices.memory,
            _ => prices.alu,
        };
        let floats = view.call(id).placement == Placement::Floating;
        let is_varying = names::row(template.op).is_some_and(|row| row.form() == isa::Form::Varying);
        let main = (if template.shared { loc::SHARED } else { loc::GPR }, price, is_varying.then_some(BlockId::ENTRY));
        let hoists =
            floats && !is_varying && self.model.features.preamble && args.iter().all(|&arg| self.can_hoist(view, arg));
        let stays_early = template.is("ldc");
        let hoists = hoists && (stays_early || !self.source.must_run_early());
        let late = if stays_early { 0.0 } else { prices.late_preamble };
        let early = hoists.then_some((loc::PREAMBLE, price * prices.preamble + late, Some(BlockId::PREAMBLE)));
        for (at, price, pin) in [main].into_iter().chain(early) {
            let mut first = 0;
            let supplies = template.split(args).map(|(arg, classes)| {
                let offset = template.offset.filter(|offset| offset.operand == first && !classes.is_empty());
                first += classes.len();
                self.supplies(view, arg, classes, offset, at == loc::PREAMBLE)
            });
            let supplies: Vec<Vec<Supply>> = supplies.collect();
            let choices: Vec<Vec<&Supply>> = supplies.iter().map(|ways| ways.iter().collect()).collect();
            product(&choices, |picked| {
                let inputs = picked.iter().flat_map(|supply| supply.0.iter().copied());
                let cost = price + picked.iter().map(|supply| supply.1).sum::<f32>();
                let variant = picked.iter().fold(0, |variant, supply| variant | supply.2);
                let pin = pin.filter(|_| floats);
                out.push(Offer { pin, variant, ..Offer::new(at, inputs, cost, Recipe::Call(id)) });
            });
        }
    }

    /// The ways to supply one [`Arg`].
    fn supplies(&self, view: View, arg: Arg, classes: &[Class], offset: Option<Offset>, early: bool) -> Vec<Supply> {
        let register = if early { loc::PREAMBLE } else { loc::GPR };
        let plain =
            |classes: &[Class], at: Loc, variant| (classes.iter().map(|&class| (class, at)).collect(), 0.0, variant);
        let is_small = |class: Class| view.constant(class).is_some_and(|value| value < 256);
        match (arg, classes) {
            (Arg::Index | Arg::Small, &[class]) if is_small(class) => vec![plain(classes, loc::IMMEDIATE, 0)],
            (Arg::Predicate, &[class]) => {
                let opposite = view.nodes(class).find(|node| node.op() == Some(Op::Inot));
                let opposite = opposite.map(|node| plain(&node.args, loc::PREDICATE, INVERTED));
                [plain(classes, loc::PREDICATE, 0)].into_iter().chain(opposite).collect()
            }
            (Arg::Loose(_), _) if self.model.features.alias_tex && !early => {
                let direct = |class: Class| match view.facts(class) {
                    facts if facts.constant.is_some() => loc::IMMEDIATE,
                    facts if facts.bits == 32 && self.can_be_const(view, class) => loc::CONST,
                    _ => loc::GPR,
                };
                let inputs: SmallVec<_> = classes.iter().map(|&class| (class, direct(class))).collect();
                let aliases = inputs.iter().filter(|input: &&(Class, Loc)| input.1 != loc::GPR).count();
                // A vector that is the same for the whole draw may serve several instructions from registers.
                // Helper lanes would have to fill them, and a drop-in's may run no code.
                let helpers_idle = self.source.kept.as_ref().is_some_and(|kept| kept.helpers_idle);
                let held = (aliases == classes.len() && !helpers_idle).then(|| plain(classes, loc::GPR, 0));
                [(inputs, aliases as f32 * self.model.prices.alias, 0)].into_iter().chain(held).collect()
            }
            (_, &[class]) if offset.is_some() => {
                let offset = offset.expect("the guard found one");
                let sums = view.nodes(class).filter(|node| node.op() == Some(Op::Iadd));
                let folded = sums.flat_map(|sum| [(sum.args[0], sum.args[1]), (sum.args[1], sum.args[0])]).filter_map(
                    |(base, more)| {
                        Some((base, offset.value.wrapping_add(view.constant(more)? as i32)))
                            .filter(|way| offset.holds(way.1))
                    },
                );
                let ways = [(class, offset.value)].into_iter().chain(folded);
                ways.map(|(base, value)| plain(&[base], register, u64::from(value as u32))).collect()
            }
            _ => vec![plain(classes, register, 0)],
        }
    }

    /// Writes a call.
    pub(super) fn emit_operation(
        &self,
        view: View,
        id: CallId,
        offer: &Offer,
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Sources {
        let call = view.call(id);
        let input_class = |at: usize| class_at(loc::GPR, view.bits(offer.inputs[at].0));
        match *self.operation(call) {
            Operation::Input(Register { number, half }) => {
                let number = u16::from(number) % isa::reg::SHARED as u16;
                smallvec![Source::Reg(
                    out.function.input(class_at(offer.at, call.results[0]), if half { number } else { 2 * number })
                )]
            }
            Operation::Word(Token::Buffer(buffer, dword)) if offer.at == loc::GPR => {
                let load = self.source.consts.buffers[buffer as usize]
                    .load(&[Arg::Small, Arg::Index])
                    .with(field::DIMENSIONS, dword % 4);
                let small = |value: u32, out: &mut Emitter| match value {
                    ..256 => Source::Imm(value),
                    _ => copied(Source::Imm(value), class::FULL, out),
                };
                let sources = [small(dword / 4, out), small(self.source.consts.buffers[buffer as usize].index, out)];
                self.emit_template(&load, &[32], offer, &sources, &[class::FULL; 2], out)
            }
            Operation::Word(token) => smallvec![token.into()],
            Operation::Output { slot, component } => {
                let half = Flags::HALF.when(input_class(0) == class::HALF);
                let details = |extra| Details { extra: Some(4 * extra + component), flags: half, fields: 0 };
                match self.source.outputs[slot as usize].target.filter(|_| offer.inputs[0].1 != loc::GPR) {
                    Some(target) => {
                        let alias = details(target).with(field::ALIAS_INTEGER, 1).onto(Inst::new(
                            named("alias.rt"),
                            &[],
                            [inputs[0]],
                        ));
                        out.function.blocks[BlockId::PREAMBLE].push(alias.pinned(Pin::Last));
                    }
                    None => out.push(details(slot).onto(Inst::new(Pseudo::Output.into(), &[], [inputs[0]]))),
                }
                smallvec![]
            }
            Operation::Variable(key) => {
                let class = call.results.first().map_or_else(|| input_class(0), |&bits| class_at(loc::GPR, bits));
                let variable = out.variable(key, class);
                inputs.iter().for_each(|&value| out.push(Inst::copy(variable, value)));
                call.results.iter().map(|_| copied(Source::Reg(variable), class, out)).collect()
            }
            Operation::Template(ref template) => {
                let classes: SmallVec<[ClassId; 8]> = (0..inputs.len()).map(input_class).collect();
                self.emit_template(template, &call.results, offer, inputs, &classes, out)
            }
        }
    }

    fn emit_template(
        &self,
        template: &Template,
        widths: &[u8],
        offer: &Offer,
        inputs: &[Source],
        classes: &[ClassId],
        out: &mut Emitter,
    ) -> Sources {
        // Only `ldc` works on shared registers. Anything else in the preamble goes through those of its one lane.
        let scalar = offer.at == loc::PREAMBLE && template.is("ldc");
        let borrows = offer.at == loc::PREAMBLE && !scalar;
        let mut details = if scalar { template.details.with(field::TYPED, 1) } else { template.details };
        if let Some(offset) = template.offset {
            details = details.with(offset.field, offer.variant as u32);
            details = offset.enable.map_or(details, |enable| details.with(enable, (offer.variant as u32 != 0).into()));
        }
        let mut inst = Inst { op: template.op, effects: template.effects, ..Inst::default() };
        for ((arg, sources), (_, classes)) in template.split(inputs).zip(template.split(classes)) {
            let (start, class) = (inst.operands.len(), classes.first().copied().unwrap_or(class::FULL));
            let mut modifiers = Mods::default();
            match arg {
                Arg::Given(source) => inst.operands.push(source.into()),
                Arg::Padded(room, _) => inst.operands.extend((0..room).map(|_| Source::Undef.into())),
                Arg::Index if matches!(sources[0], Source::Imm(_)) => details = details.with(field::INDEXING, 0),
                Arg::Predicate if offer.variant & INVERTED != 0 => modifiers = Mods(mods::NOT),
                _ => {}
            }
            for &source in sources {
                let source = match (arg, source) {
                    (Arg::Address, _) => emit("mov.s16s16", class::INDEX, &[source], out),
                    (_, Source::Reg(_)) if borrows => copied(source, class, out),
                    _ => source,
                };
                inst.operands.push(Operand { source, mods: modifiers });
            }
            let loose = matches!(arg, Arg::Loose(_)) && self.model.features.alias_tex;
            if inst.operands.len() - start > 1 || loose {
                inst.groups.push(Group { loose, ..Group::operands(start, inst.operands.len() - start, class, 1) });
            }
        }
        let at = if borrows { loc::GPR } else { offer.at };
        inst.results = widths.iter().map(|&bits| out.reg(class_at(at, bits))).collect();
        let results: SmallVec<[Reg; 4]> = inst.results.iter().copied().collect();
        if let [bits, _, ..] = widths {
            inst.groups.push(Group::results(0, widths.len(), class_at(at, *bits), 1));
        }
        inst.ties.extend(template.tied.map(|operand| Tie { result: 0, operand, loose: false }));
        inst.early_clobber = template.is("samgq");
        super::macros::add_temporaries(&mut inst, out);
        out.push(details.onto(inst));
        let settle = |(&reg, &bits): (&Reg, &u8)| match borrows {
            true => copied(Source::Reg(reg), class_at(offer.at, bits), out),
            false => Source::Reg(reg),
        };
        results.iter().zip(widths).map(settle).collect()
    }
}
