//! Calls that are one instruction: loads, stores, samples, exports, interpolation, lane moves and 64-bit arithmetic.

use smallvec::SmallVec;

use crate::egraph::Class;
use crate::ir::{CallId, Uniformity};
use crate::mir::{self, Effects, Group, Role, Source, Tie};
use crate::ops::Op;
use crate::select::{Emitter, Loc, Offer, Recipe, Sources, View};
use crate::target::amd::Shader;
use crate::target::amd::files::{class, class_of, loc};
use crate::target::amd::isa::{self, Mod, Operand, Trait, Type};
use crate::target::amd::machine::{self, Amend};

/// One source of the instruction. A count is the number of the call's operands that fill it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Absent.
    Off,
    /// This constant.
    Constant(u32),
    /// Adjacent VGPRs.
    Vector(u8),
    /// Adjacent VGPRs, which the results replace.
    Replaced(u8),
    /// VGPRs that are better adjacent.
    Scattered(u8),
    /// Adjacent VGPRs that keep their values in inactive lanes. So many at the front come from ordinary ones.
    Whole(u8, u8),
    /// Adjacent SGPRs.
    Scalar(u8),
    /// An SGPR or an inline constant.
    Word,
    /// A source of a vector ALU instruction, in either file.
    Any(u8),
}

impl Slot {
    fn count(self) -> usize {
        match self {
            Self::Off | Self::Constant(_) => 0,
            Self::Word => 1,
            Self::Vector(n)
            | Self::Replaced(n)
            | Self::Scattered(n)
            | Self::Whole(n, _)
            | Self::Scalar(n)
            | Self::Any(n) => n.into(),
        }
    }
}

/// An address whose constant addend may move into the instruction's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The position of the address among the call's operands.
    pub operand: u8,
    /// The bytes in one unit of the offset.
    pub unit: u32,
    /// The largest offset.
    pub most: u32,
    /// Whether the hardware's sum wraps as NIR's does.
    pub wraps: bool,
}

/// The instruction of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    pub shape: isa::Inst,
    pub slots: SmallVec<[Slot; 4]>,
    /// Where the results are.
    pub at: Loc,
    /// The registers that it writes. The call's results are the first of them.
    pub written: u8,
    pub effects: Effects,
    pub fold: Option<Fold>,
}

impl Template {
    /// An instruction that touches no resource.
    pub fn new(shape: isa::Inst, slots: &[Slot], at: Loc, written: u8) -> Self {
        Self { shape, slots: slots.into(), at, written, effects: Effects::default(), fold: None }
    }

    /// The same, reading and writing resources.
    pub fn touching(self, reads: u32, writes: u32) -> Self {
        Self { effects: Effects { reads, writes }, ..self }
    }

    /// The instruction with some bytes added to its offset, if they fit.
    fn displaced(&self, bytes: i32) -> Option<isa::Inst> {
        let mut shape = self.shape.clone();
        let Some(fold) = self.fold.filter(|_| bytes != 0) else { return Some(shape) };
        let units = (bytes % fold.unit as i32 == 0).then_some(bytes / fold.unit as i32)?;
        for &which in &[Mod::Offset, Mod::Offset1][..1 + usize::from(shape.op.has(Trait::TwoOffsets))] {
            shape.set(which, shape.get(which).checked_add_signed(units).filter(|&offset| offset <= fold.most)?);
        }
        Some(shape)
    }
}

impl Shader<'_> {
    /// Offers a call with each way to split its address, and with a uniform ALU source in either file.
    pub(super) fn offer_template(
        &self,
        view: View,
        template: &Template,
        call: CallId,
        args: &[Class],
        out: &mut Vec<Offer>,
    ) {
        let slots = template.slots.iter().flat_map(|&slot| (0..slot.count()).map(move |at| (slot, at)));
        let slots: SmallVec<[(Slot, usize); 16]> = slots.collect();
        let mut price = self.model.class_price(template.shape.class());
        let mut place = |(&class, &(slot, at)): (&Class, &(Slot, usize))| {
            let inline = view.constant(class).map(|value| !Operand::word(value).is_literal());
            let place = match (slot, inline) {
                (Slot::Word | Slot::Any(1), Some(true)) => loc::IMMEDIATE,
                // The allocator copies a constant into its place in a group.
                (Slot::Vector(2..) | Slot::Replaced(_) | Slot::Scalar(2..) | Slot::Any(2..), Some(_)) => {
                    price += self.model.class_price(isa::Class::Salu);
                    loc::IMMEDIATE
                }
                (Slot::Scalar(_) | Slot::Word, _) => loc::SCALAR,
                (Slot::Whole(_, ordinary), _) if at >= ordinary.into() => loc::WHOLE,
                _ => loc::VECTOR,
            };
            (class, place)
        };
        let inputs: SmallVec<[(Class, Loc); 4]> = args.iter().zip(&slots).map(&mut place).collect();
        let plain = Offer::new(template.at, inputs, price, Recipe::Call(call));
        if let Some(fold) = template.fold {
            let address = usize::from(fold.operand);
            for node in view.nodes(args[address]).filter(|node| node.op() == Some(Op::Iadd)) {
                let split = |at: usize| Some((node.args[1 - at], view.constant(node.args[at])?));
                let Some((base, addend)) = split(0).or(split(1)) else { continue };
                let exact = fold.wraps || view.facts(base).integer.most.checked_add(addend).is_some();
                if exact && (fold.wraps || addend as i32 > 0) && template.displaced(addend as i32).is_some() {
                    let mut offer = Offer { variant: addend.into(), ..plain.clone() };
                    offer.inputs[address].0 = base;
                    out.push(offer);
                }
            }
        }
        let bus_is_free = !template.slots.iter().any(|slot| matches!(slot, Slot::Word | Slot::Scalar(_)));
        let has_room = bus_is_free || self.chip.is_gfx10() && template.shape.class() == isa::Class::Valu;
        for (start, &(slot, at)) in slots.iter().enumerate().filter(|_| has_room) {
            let members = start..start + slot.count();
            if matches!((slot, at), (Slot::Any(_), 0))
                && args[members.clone()].iter().all(|&arg| view.uniformity(arg) != Uniformity::Divergent)
            {
                let mut offer = Offer { variant: (start as u64 + 1) << 32, ..plain.clone() };
                offer.inputs[members]
                    .iter_mut()
                    .filter(|input| input.1 == loc::VECTOR)
                    .for_each(|input| input.1 = loc::SCALAR);
                out.push(offer);
            }
        }
        out.push(plain);
    }

    /// Writes the instruction of an offer that [`Self::offer_template`] made, and returns `wanted` results.
    pub(super) fn emit_template(
        &self,
        template: &Template,
        offer: &Offer,
        inputs: &[Source],
        wanted: usize,
        out: &mut Emitter,
    ) -> Sources {
        let shape = template.displaced(offer.variant as i32).expect("an offer's offset fits");
        let scalar_source = ((offer.variant >> 32) as usize).checked_sub(1);
        let scalar_align = |count: usize| count.next_power_of_two().min(4) as u8;
        let (mut operands, mut groups, mut ties, mut next) = (vec![], vec![], SmallVec::new(), 0);
        for &slot in &template.slots {
            let (start, count) = (operands.len(), slot.count());
            let vector = Group::operands(start, count, class::VECTOR, 1);
            let scalar = Group::operands(start, count, class::SCALAR, scalar_align(count));
            operands.extend_from_slice(&inputs[next..next + count]);
            match slot {
                Slot::Off => operands.push(Source::Undef),
                Slot::Constant(value) => operands.push(Source::Imm(value)),
                Slot::Replaced(_) => {
                    groups.push(vector);
                    ties.extend((0..count as u8).map(|at| Tie { result: at, operand: start as u8 + at, loose: false }));
                }
                Slot::Whole(..) => groups.push(Group { class: class::WHOLE, ..vector }),
                _ if count == 1 => {}
                Slot::Scattered(_) => groups.push(Group { loose: true, ..vector }),
                Slot::Any(_) if scalar_source == Some(next) => groups.push(scalar),
                Slot::Vector(_) | Slot::Any(_) => groups.push(vector),
                Slot::Scalar(_) | Slot::Word => groups.push(scalar),
            }
            next += count;
        }
        let (class, written) = (class_of(template.at), usize::from(template.written));
        let mut results: Vec<mir::Reg> = (0..written).map(|_| out.function.reg(class, Role::Value)).collect();
        if written > 1 {
            groups.push(Group::results(
                0,
                written,
                class,
                if class == class::SCALAR { scalar_align(written) } else { 1 },
            ));
        }
        let values = results[..wanted].iter().map(|&reg| Source::Reg(reg)).collect();
        results.extend((shape.op.info().results.get(1) == Some(&Type::Mask)).then(|| out.reg(class::MASK)));
        if self.may_have_helpers() && shape.op.has(Trait::Stores) {
            // Turning helper lanes off around it takes SCC.
            results.push(out.reg(class::SCC));
        }
        let inst = machine::build(&mut out.function, &shape, &results, &operands);
        out.push(mir::Inst { groups, ties, ..inst }.touching(template.effects.reads, template.effects.writes));
        values
    }
}
