//! Constants, moves between locations, phis and the conditions of branches.

use super::calls::Payload;
use crate::egraph::Class;
use crate::ir::{BlockId, Exit, Kind, Phi, Uniformity};
use crate::mir::{Pin, Source};
use crate::ops::{self, Op};
use crate::select::{Emitter, Loc, Offer, Recipe, View};
use crate::target::amd::Shader;
use crate::target::amd::files::{class, class_of, loc};
use crate::target::amd::isa::{self, Encoding, Operand, op};
use crate::target::amd::machine::{self, Pseudo, for_masks, shape};

/// How far to look for the arithmetic behind a phi.
const PHI_DEPTH: u32 = 3;

impl Shader<'_> {
    /// Offers the ways to make a constant, or to bring a class from one location to another.
    pub(in crate::target::amd) fn offer_transfers(&self, view: View, class: Class, out: &mut Vec<Offer>) {
        let [scalar, vector] = [isa::Class::Salu, isa::Class::Valu].map(|class| self.model.class_price(class));
        let (boolean, uniform) = (view.bits(class) == 1, view.uniformity(class) != Uniformity::Divergent);
        if let Some(value) = view.constant(class) {
            let word = if Operand::word(value).is_literal() { self.model.extras.word } else { 0.0 };
            let mut make = |at, price| out.push(Offer::new(at, [], price, Recipe::Move));
            make(loc::IMMEDIATE, 0.0);
            make(loc::SCALAR, scalar + word);
            if boolean {
                [loc::MASK, loc::SCC].into_iter().for_each(|at| make(at, scalar));
            } else {
                make(loc::VECTOR, vector + word + self.model.extras.vector_constant);
            }
            return;
        }
        let mut carry = |from, to, price| out.push(Offer::new(to, [(class, from)], price, Recipe::Move));
        if !boolean {
            // NIR may know that a phi is uniform where the analysis does not know it of the phi's source.
            carry(loc::VECTOR, loc::SCALAR, vector + self.model.extras.tie);
        }
        match (boolean, uniform) {
            (false, true) => carry(loc::SCALAR, loc::VECTOR, vector),
            (true, true) => {
                [loc::SCALAR, loc::MASK].into_iter().for_each(|at| carry(loc::SCC, at, scalar));
                [loc::SCALAR, loc::MASK].into_iter().for_each(|at| carry(at, loc::SCC, scalar));
            }
            (true, false) => {
                carry(loc::MASK, loc::SCC, scalar);
                carry(loc::SCC, loc::SCALAR, scalar);
            }
            (false, false) => {}
        }
    }

    /// Writes a constant or a move.
    pub(in crate::target::amd) fn emit_transfer(
        &self,
        view: View,
        class: Class,
        offer: &Offer,
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Source {
        let mask = |op| shape(for_masks(op, self.chip));
        let bits = view.bits(class);
        let value = view
            .constant(class)
            .map_or(0, |value| if bits == 1 { value } else { ops::sign_extend(value.into(), bits) as u32 });
        let (from, source) =
            offer.inputs.first().map_or((loc::IMMEDIATE, Source::Imm(value)), |input| (input.1, inputs[0]));
        let [zero, one, all] = [0, 1, u32::MAX].map(Source::Imm);
        let (shape, operands) = match (from, offer.at) {
            (_, loc::IMMEDIATE) => return source,
            (loc::VECTOR, _) => (shape(op!("v_readfirstlane_b32")), vec![source]),
            (_, loc::VECTOR) => (shape(op!("v_mov_b32")).encoded(Encoding::Native), vec![source]),
            (loc::SCC, loc::MASK) => (mask(op!("s_cselect_b64")), vec![all, zero, source]),
            (loc::SCC, _) => (shape(op!("s_cselect_b32")), vec![one, zero, source]),
            (loc::MASK, _) => (mask(op!("s_and_b64")), vec![source, machine::token(self.chip.exec())]),
            (_, loc::SCC) => (shape(op!("s_cmp_lg_u32")), vec![source, zero]),
            (_, loc::MASK) => (mask(op!("s_mov_b64")), vec![Source::Imm(value.wrapping_neg())]),
            _ => (shape(op!("s_mov_b32")), vec![source]),
        };
        let result = out.reg(class_of(offer.at));
        let results = if from == loc::MASK { vec![out.reg(class::MASK), result] } else { vec![result] };
        let inst = machine::build(&mut out.function, &shape, &results, &operands);
        out.push(inst);
        Source::Reg(result)
    }

    /// Where a phi lives. A uniform one stays in a VGPR if the vector ALU computes it.
    pub(in crate::target::amd) fn phi_location(&self, view: View, phi: &Phi) -> Loc {
        let (boolean, divergent) = (view.program.values[phi.value].bits == 1, phi.uniformity == Uniformity::Divergent);
        // A VGPR would have the value only in the lanes that came from a defined side.
        let complete = phi.sources.len() > 1;
        let vector = complete && phi.sources.iter().any(|source| is_vector_work(view, view.class(source.1), PHI_DEPTH));
        match (boolean, divergent || vector) {
            (true, true) => loc::MASK,
            (false, true) => loc::VECTOR,
            _ => loc::SCALAR,
        }
    }

    /// Offers a branch on a condition, and on any negation of it.
    pub(in crate::target::amd) fn offer_condition(
        &self,
        view: View,
        block: BlockId,
        condition: Class,
        out: &mut Vec<Offer>,
    ) {
        let divergent = view.program.skeleton.blocks[block].exit == Exit::Branch { divergent: true };
        let at = if divergent { loc::MASK } else { loc::SCC };
        if let Some(lanes) = self.constant_lanes(view, condition).filter(|_| divergent) {
            return out
                .push(Offer { variant: u64::from(lanes) << 32, ..Offer::new(at, [], 1.0, Recipe::Branch(block)) });
        }
        for (class, negated) in either_sense(view, condition) {
            out.push(Offer { variant: negated.into(), ..Offer::new(at, [(class, at)], 1.0, Recipe::Branch(block)) });
        }
    }

    /// The lanes in which a boolean holds, if they are a constant that fits in an instruction.
    fn constant_lanes(&self, view: View, class: Class) -> Option<u32> {
        let (call, words, _) = view.as_call(class)?;
        let is_mask = self.payloads[view.call(call).payload as usize] == Payload::InverseBallot;
        let low = view.constant(*words.first()?).filter(|&low| is_mask && low >> 31 == 0)?;
        words[1..].iter().all(|&word| view.constant(word) == Some(0)).then_some(low)
    }

    /// Writes the end of a block that branches.
    pub(in crate::target::amd) fn emit_condition(&self, offer: &Offer, inputs: &[Source], out: &mut Emitter) {
        let condition = inputs.first().copied().unwrap_or(Source::Imm((offer.variant >> 32) as u32));
        let mut inst = Pseudo::If.inst(&mut out.function, &[condition]);
        if offer.at == loc::SCC {
            inst.op = Pseudo::Jump.opcode();
            inst.results.clear();
        }
        inst.data[0] = offer.variant as u32;
        out.push(inst.pinned(Pin::Last));
    }
}

/// A boolean class, and those of which it is the negation.
pub fn either_sense(view: View, condition: Class) -> impl Iterator<Item = (Class, bool)> {
    let negations = view.nodes(condition).filter(|node| node.op() == Some(Op::Inot)).map(|node| (node.args[0], true));
    std::iter::once((condition, false)).chain(negations)
}

/// Whether a class comes from float arithmetic, which the scalar ALU lacks.
fn is_vector_work(view: View, class: Class, depth: u32) -> bool {
    let mut nodes = view.nodes(class).filter(|node| matches!(node.kind, Kind::Alu(..) | Kind::Phi(_))).peekable();
    depth > 0
        && nodes.peek().is_some()
        && nodes.all(|node| match node.kind {
            Kind::Phi(phi) => view.program.phis[phi]
                .sources
                .iter()
                .any(|source| is_vector_work(view, view.class(source.1), depth - 1)),
            Kind::Alu(Op::Bcsel, _) => node.args[1..].iter().any(|&arg| is_vector_work(view, arg, depth - 1)),
            Kind::Alu(op, _) => {
                crate::ir::has_flags(op) && op.output().kind != ops::Kind::Int && op.output().kind != ops::Kind::Uint
            }
            _ => false,
        })
}
