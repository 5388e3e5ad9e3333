//! Moves between locations, phis and branches in selection.

use smallvec::SmallVec;

use super::consts::Token;
use super::isa::Flags;
use super::names::{Details, Pseudo, class, class_at, loc, mods, named};
use super::shader::Shader;
use crate::egraph::Class;
use crate::ir::{BlockId, Kind, Phi, Uniformity};
use crate::mir::{ClassId, Inst, Mods, Operand, Pin, Source};
use crate::ops::Op;
use crate::select::{Emitter, Loc, Offer, Recipe, View, product};

/// In the variant of a branch: it is taken where either predicate holds. The two bits below invert the predicates.
const EITHER: u64 = 4;

/// Appends an instruction with one new result.
pub fn emit(name: &str, class: ClassId, sources: &[Source], out: &mut Emitter) -> Source {
    let reg = out.reg(class);
    out.push(Inst::new(named(name), &[reg], sources.iter().copied()));
    Source::Reg(reg)
}

/// A copy of `source` in a new register of `class`.
pub fn copied(source: Source, class: ClassId, out: &mut Emitter) -> Source {
    let reg = out.reg(class);
    out.push(Inst::copy(reg, source));
    Source::Reg(reg)
}

/// `source` in a register of `class`: itself, a copy, or its truncation or zero extension.
pub fn resized(source: Source, class: ClassId, out: &mut Emitter) -> Source {
    let Source::Reg(reg) = source else { return copied(source, class, out) };
    let from = out.function.regs[reg].class;
    match (class::is_half(from), class::is_half(class)) {
        _ if from == class => source,
        (true, false) => emit("cov.u16u32", class, &[source], out),
        (false, true) => emit("cov.u32u16", class, &[source], out),
        _ => copied(source, class, out),
    }
}

impl Shader<'_> {
    /// Offers the moves of a class, and the ways to make a constant.
    pub(super) fn offer_move(&self, view: View, class: Class, out: &mut Vec<Offer>) {
        let (facts, prices) = (view.facts(class), &self.model.prices);
        let mut offer = |at: Loc, from: Option<Loc>, cost: f32| {
            let pin = [loc::PREAMBLE, loc::CONST, loc::FLOAT_CONST].contains(&at).then_some(BlockId::PREAMBLE);
            out.push(Offer { pin, ..Offer::new(at, from.map(|from| (class, from)), cost, Recipe::Move) });
        };
        if facts.bits == 0 {
            return;
        }
        let registers: &[Loc] = if facts.bits == 1 { &[loc::GPR, loc::WIDE] } else { &[loc::GPR] };
        let (hoists, shares) = (self.can_hoist(view, class), self.can_share(view, class));
        let early_copy = prices.copy * prices.preamble;
        // One store serves up to four consts.
        let store = early_copy / 4.0 + prices.const_slot;
        if facts.constant.is_some() {
            offer(loc::IMMEDIATE, None, 0.0);
            offer(loc::CONST, None, early_copy + store);
            offer(loc::PREAMBLE, None, early_copy);
            registers.iter().chain(shares.then_some(&loc::SHARED)).for_each(|&at| offer(at, None, prices.copy));
            if facts.bits == 16 {
                offer(loc::FLOAT_CONST, None, early_copy + store);
            }
        } else {
            if self.is_uniform_word(view, class) {
                offer(loc::PREAMBLE, Some(loc::CONST), early_copy);
            } else if hoists {
                let narrow = matches!(facts.bits, 8 | 16);
                offer(loc::CONST, Some(loc::PREAMBLE), if narrow { store + early_copy } else { store });
                if facts.bits == 16 {
                    offer(loc::FLOAT_CONST, Some(loc::PREAMBLE), store + early_copy);
                }
            }
            if self.can_be_const(view, class) {
                registers
                    .iter()
                    .chain(shares.then_some(&loc::SHARED))
                    .for_each(|&at| offer(at, Some(loc::CONST), prices.copy));
            }
            if shares {
                registers.iter().for_each(|&at| offer(at, Some(loc::SHARED), prices.copy + prices.shared_read));
                offer(loc::SHARED, registers.last().copied(), prices.copy + prices.shared_read);
            }
        }
        if facts.bits == 1 {
            offer(loc::WIDE, Some(loc::GPR), prices.copy);
            offer(loc::GPR, Some(loc::WIDE), prices.copy);
            registers.iter().for_each(|&from| offer(loc::PREDICATE, Some(from), prices.vector_predicate));
            if shares {
                offer(loc::PREDICATE, Some(loc::SHARED), prices.scalar);
            }
            if hoists && facts.constant.is_none() {
                offer(loc::PREDICATE, Some(loc::CONST), prices.scalar);
            }
        }
    }

    /// Writes a move.
    pub(super) fn emit_move(
        &self,
        view: View,
        class: Class,
        offer: &Offer,
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Source {
        let facts = view.facts(class);
        let source = inputs.first().copied().unwrap_or(Source::Imm(facts.constant.unwrap_or(0)));
        match (offer.at, inputs) {
            // An immediate that its instruction cannot hold gets its const when the program is finished.
            (loc::IMMEDIATE | loc::CONST | loc::FLOAT_CONST, []) => source,
            (loc::CONST | loc::FLOAT_CONST, _) => {
                let wide = match offer.at {
                    loc::CONST => resized(source, class::SHARED, out),
                    _ => emit("cov.f16f32", class::SHARED, &[source], out),
                };
                let slot = out.fresh();
                out.push(Details { extra: Some(slot), ..Details::default() }.onto(Inst::new(
                    named("stc"),
                    &[],
                    [wide],
                )));
                Token::Stored(slot).into()
            }
            (loc::PREDICATE, _) => {
                let from = offer.inputs[0].1;
                let flags = Flags::UNIFORM.when(self.is_uniform_test(&[from])) | Flags::HALF.when(from == loc::GPR);
                let reg = out.reg(class::PREDICATE);
                let test = Inst::new(named("cmps.s.ne"), &[reg], [source, Source::Imm(0)]);
                out.push(Details { flags, ..Details::default() }.onto(test));
                Source::Reg(reg)
            }
            (at, _) => resized(source, class_at(at, facts.bits), out),
        }
    }

    /// Offers the branch on a condition: on it, on its opposite, or on the two halves of an `and` or an `or`.
    pub(super) fn offer_condition(&self, view: View, block: BlockId, condition: Class, out: &mut Vec<Offer>) {
        let spellings = |class: Class| -> SmallVec<[(Class, bool); 2]> {
            let opposites =
                view.nodes(class).filter(|node| node.op() == Some(Op::Inot)).map(|node| (node.args[0], true));
            [(class, false)].into_iter().chain(opposites.take(1)).collect()
        };
        let mut offer = |tests: &[(Class, bool)], either: bool, invert: bool| {
            let inverted = (0..).zip(tests).fold(0, |bits, (at, test)| bits | u64::from(test.1 != invert) << at);
            let inputs = tests.iter().map(|test| (test.0, loc::PREDICATE));
            let branch = Offer::new(loc::GPR, inputs, self.model.prices.branch, Recipe::Branch(block));
            out.push(Offer { variant: inverted | if either != invert { EITHER } else { 0 }, ..branch });
        };
        for (class, invert) in spellings(condition) {
            offer(&[(class, false)], invert, invert);
            for node in view.nodes(class).filter(|node| matches!(node.op(), Some(Op::Iand | Op::Ior))) {
                let halves = [spellings(node.args[0]), spellings(node.args[1])];
                product(&halves, |tests| offer(tests, node.op() == Some(Op::Ior), invert));
            }
        }
    }

    /// Where a phi lives. A loop counter that the whole wave shares stays on the scalar ALU, whose tests need no delay.
    pub(super) fn home_of(&self, view: View, phi: &Phi) -> (Loc, ClassId) {
        let program = view.program;
        let is_draw = |value| view.uniformity(view.class(value)) == Uniformity::Draw;
        let counts = match phi.sources[..] {
            [(_, start), (latch, next)] if latch >= phi.block && is_draw(start) => {
                let step = &program.values[next];
                matches!(step.kind, Kind::Alu(Op::Iadd | Op::Isub | Op::Ishl | Op::Ushr, _))
                    && step.args.iter().all(|&arg| arg == phi.value || is_draw(arg))
            }
            _ => false,
        };
        let at = if counts && self.model.features.scalar_alu && self.can_share(view, view.class(phi.value)) {
            loc::SHARED
        } else {
            loc::GPR
        };
        (at, class_at(at, program.values[phi.value].bits))
    }

    /// The other locations from which one copy brings a class to `to`.
    pub(super) fn copy_origins(&self, view: View, class: Class, to: Loc) -> Vec<(Loc, f32)> {
        let from = match view.facts(class) {
            facts if facts.constant.is_some() => Some(loc::IMMEDIATE),
            _ if self.can_be_const(view, class) => Some(loc::CONST),
            facts if facts.bits == 32 && self.can_share(view, class) => {
                Some(if to == loc::GPR { loc::SHARED } else { loc::GPR })
            }
            _ => None,
        };
        from.map(|from| (from, self.model.prices.copy)).into_iter().collect()
    }
}

/// Writes the branch that ends a block.
pub fn emit_branch(offer: &Offer, inputs: &[Source], out: &mut Emitter) {
    let test = |(at, &source)| Operand { source, mods: Mods(if offer.variant >> at & 1 != 0 { mods::NOT } else { 0 }) };
    let opcode = if offer.variant & EITHER != 0 { Pseudo::BranchOnAny } else { Pseudo::BranchOnAll };
    out.push(Inst::new(opcode.into(), &[], inputs.iter().enumerate().map(test)).pinned(Pin::Last));
}
