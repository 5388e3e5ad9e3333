//! ALU instructions in selection: the modifiers that each takes, and where its sources and its result may be.
//!
//! An instruction runs in one of three places: on the vector ALU, on the scalar ALU, or on the scalar ALU in the
//! preamble. All its sources have one width, and a boolean source takes whichever width the others have.

use smallvec::{SmallVec, smallvec};

use super::isa::{self, Domain, Flags, Form, float_index};
use super::names::{self, Pseudo, Variant, class_at, loc, mods};
use super::shader::Shader;
use crate::egraph::Class;
use crate::ir::{BlockId, Opcode, Uniformity};
use crate::mir::{Inst, Mods, Operand, Source};
use crate::select::{Emitter, Loc, Offer, Shape, View, product};

/// Where an instruction runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Vector,
    Scalar,
    Preamble,
}

/// Whether source `index` of an instruction can hold these bits itself.
pub fn takes_immediate(row: isa::Opcode, index: usize, half: bool, bits: u32) -> bool {
    match row.form() {
        Form::Alu(_) if row.row().domain == Domain::Float => float_index(bits, half).is_some(),
        Form::Alu(_) => (bits as i32).unsigned_abs() < 512,
        Form::Shift => index != 1 && bits < 4096,
        Form::Three { .. } | Form::Dot | Form::Special => false,
        _ => true,
    }
}

/// Whether an instruction converts a const that it reads at half width as a float. Otherwise it truncates.
pub fn converts_consts(row: isa::Opcode) -> bool {
    match row.form() {
        Form::Move(from, _) => from == isa::Type::F16,
        _ => row.row().domain == Domain::Float && !row.name().starts_with("sel"),
    }
}

/// The modifiers of an operand that reads through one more form.
pub fn absorb_operand(opcode: Opcode, operand: usize, outer: Mods, inner: u32) -> Option<Mods> {
    let row = Variant::of(opcode)?.row;
    let takes = match (inner, row.row().domain) {
        (mods::NEG, Domain::Float) => !(row.name().starts_with("sel") && operand == 1),
        (mods::ABS, Domain::Float) => row.category() != 3,
        (mods::NOT, _) => matches!(row.name(), "and.b" | "or.b" | "xor.b"),
        (mods::MINUS, _) => row.name().starts_with("sad"),
        _ => false,
    };
    takes.then(|| names::compose(outer, Mods(inner)))
}

/// Whether an instruction takes these modifiers of its result.
fn takes_result(variant: &Variant, result: Mods, half: bool) -> bool {
    let (name, has) = (variant.row.name(), |bit| result.0 & bit != 0);
    let saturates = variant.row.row().domain == Domain::Float
        && matches!(variant.row.category(), 2 | 3)
        && !name.starts_with("sel")
        && !name.starts_with("cmps");
    let converts = matches!(name, "add.f" | "mul.f" | "mad.f16" | "mad.f32");
    let resizes = variant.details.flags == Flags::NONE
        && match name {
            "add.u" | "sub.u" | "min.u" | "max.u" | "and.b" | "or.b" | "not.b" | "xor.b" => true,
            "shl.b" | "shr.b" | "ashr.b" => true,
            "mull.u" | "mul.u24" | "mul.s24" | "min.s" | "max.s" | "absneg.s" => !half,
            _ => variant.row.form() == Form::Shift,
        };
    (saturates || !has(mods::SAT)) && (converts || !has(mods::RESIZE_FLOAT)) && (resizes || !has(mods::RESIZE))
}

/// The order in which to give the sources, so that the second of three is one that it may be.
fn arrangement(row: isa::Opcode, locations: &[Loc], modifiers: &[Mods], scalar: bool) -> Option<[usize; 3]> {
    const AS_GIVEN: [usize; 3] = [0, 1, 2];
    let from_file = |at: &&Loc| [loc::CONST, loc::FLOAT_CONST, loc::SHARED].contains(at);
    if row.category() != 3 {
        return (scalar || locations.iter().filter(from_file).count() < 2).then_some(AS_GIVEN);
    }
    let orders: &[[usize; 3]] = match row.name() {
        "sad.s32" | "sad.s16" => &[AS_GIVEN, [1, 0, 2], [0, 2, 1]],
        "mad.f32" | "mad.f16" | "mad.s24" | "andg" => &[AS_GIVEN, [1, 0, 2]],
        _ => &[AS_GIVEN],
    };
    orders.iter().copied().find(|&[first, middle, last]| {
        let register = if scalar { [loc::SHARED, loc::PREAMBLE] } else { [loc::GPR, loc::WIDE] };
        register.contains(&locations[middle]) && (modifiers[first].0 | modifiers[last].0) & mods::MINUS == 0
    })
}

impl Shader<'_> {
    /// Whether a class can be in a shared register of the main body.
    pub(super) fn can_share(&self, view: View, class: Class) -> bool {
        let facts = view.facts(class);
        facts.uniformity <= Uniformity::Wave && matches!(facts.bits, 1 | 32)
    }

    /// Whether the preamble can compute a class.
    pub(super) fn can_hoist(&self, view: View, class: Class) -> bool {
        self.model.features.preamble && view.uniformity(class) == Uniformity::Draw
    }

    /// Whether a class can be in the const file.
    pub(super) fn can_be_const(&self, view: View, class: Class) -> bool {
        self.can_hoist(view, class) || view.constant(class).is_some() || self.is_uniform_word(view, class)
    }

    /// The locations worth trying for one source.
    fn sources(
        &self,
        view: View,
        row: isa::Opcode,
        shape: &Shape,
        index: usize,
        half: bool,
        unit: Unit,
    ) -> SmallVec<[Loc; 3]> {
        let class = shape.operands[index].0;
        let facts = view.facts(class);
        let immediate = |index: usize| {
            let place = if row.name() == "andg" { 0 } else { index };
            view.constant(shape.operands[index].0).is_some_and(|bits| takes_immediate(row, place, half, bits))
        };
        // Only an instruction of three sources holds more than one immediate.
        if immediate(index) && (row.category() == 3 || !(0..index).any(immediate)) {
            return smallvec![loc::IMMEDIATE];
        }
        let takes_const = !matches!(row.form(), Form::Shift | Form::Dot | Form::Special);
        let constant = if half && converts_consts(row) { loc::FLOAT_CONST } else { loc::CONST };
        let constant = (takes_const && self.can_be_const(view, class)).then_some(constant);
        let shares = !half && self.can_share(view, class);
        match unit {
            // The preamble reads no const that it computes itself.
            Unit::Preamble => {
                let word = constant.filter(|_| self.is_uniform_word(view, class));
                word.into_iter().chain((!half || facts.bits != 1).then_some(loc::PREAMBLE)).collect()
            }
            Unit::Scalar => constant.into_iter().chain(shares.then_some(loc::SHARED)).collect(),
            Unit::Vector => {
                let shared = shares && facts.uniformity == Uniformity::Wave && row.form() != Form::Special;
                let register = if facts.bits == 1 && !half { loc::WIDE } else { loc::GPR };
                constant.into_iter().chain(shared.then_some(loc::SHARED)).chain([register]).collect()
            }
        }
    }

    /// Offers each legal choice of locations for a machine node.
    pub(super) fn offer_alu(&self, view: View, shape: Shape, out: &mut Vec<Offer>) {
        let Some(variant) = Variant::of(shape.opcode) else { return self.offer_same(view, shape, out) };
        let (row, prices, bits) = (variant.row, &self.model.prices, view.bits(shape.class));
        let modifiers: SmallVec<[Mods; 3]> = shape.operands.iter().map(|operand| operand.1).collect();
        let widths: &[bool] =
            match (row.form(), shape.operands.iter().map(|of| view.bits(of.0)).find(|&bits| bits != 1)) {
                (Form::Move(from, _), _) => &[from.is_half()],
                (Form::Three { half }, _) => &[half],
                (_, Some(bits)) => &[bits != 32],
                _ => &[true, false],
            };
        let has_scalar_form = !matches!(row.form(), Form::Three { .. } | Form::Dot) || row.name().starts_with("sel");
        let sets_predicate = row.name().starts_with("cmps") || matches!(row.name(), "and.b" | "or.b" | "xor.b");
        let price = if row.form() == Form::Special { prices.special } else { prices.alu };
        for &half in widths.iter().filter(|&&half| takes_result(&variant, shape.result, half)) {
            // A select cannot change the width of a boolean.
            let writes = |narrow: bool| bits != 1 || !matches!(row.form(), Form::Three { .. }) || narrow == half;
            let mut places: SmallVec<[(Unit, Loc, f32); 4]> = SmallVec::new();
            places.extend(writes(true).then_some((Unit::Vector, loc::GPR, price)));
            if bits == 1 {
                places.extend(writes(false).then_some((Unit::Vector, loc::WIDE, price)));
                places.extend(sets_predicate.then_some((Unit::Vector, loc::PREDICATE, prices.vector_predicate)));
            }
            if has_scalar_form && writes(false) && self.can_hoist(view, shape.class) {
                places.push((Unit::Preamble, loc::PREAMBLE, price * prices.preamble));
            } else if has_scalar_form && !half && self.model.features.scalar_alu && self.can_share(view, shape.class) {
                places.push((Unit::Scalar, loc::SHARED, price * prices.scalar));
            }
            for (unit, at, price) in places {
                let choices: SmallVec<[_; 3]> =
                    (0..shape.operands.len()).map(|index| self.sources(view, row, &shape, index, half, unit)).collect();
                product(&choices, |locations| {
                    let tests = at == loc::PREDICATE && self.is_uniform_test(locations);
                    if arrangement(row, locations, &modifiers, unit != Unit::Vector || tests).is_none() {
                        return;
                    }
                    let shared = locations.iter().filter(|&&from| from == loc::SHARED).count();
                    let price = match unit {
                        _ if tests => prices.scalar,
                        Unit::Vector => price + shared as f32 * prices.shared_read,
                        _ => price,
                    };
                    let pin = (unit == Unit::Preamble).then_some(BlockId::PREAMBLE);
                    out.push(Offer { pin, variant: half.into(), ..shape.offer(at, locations, price) });
                });
            }
        }
    }

    /// Whether a predicate with sources in these locations is computed on the scalar ALU.
    pub(super) fn is_uniform_test(&self, locations: &[Loc]) -> bool {
        self.model.features.scalar_alu && !locations.iter().any(|&from| from == loc::GPR || from == loc::WIDE)
    }

    /// A change of type alone costs nothing wherever both types have the same registers.
    fn offer_same(&self, view: View, shape: Shape, out: &mut Vec<Offer>) {
        if names::pseudo(shape.opcode) != Some(Pseudo::Same) || shape.result != Mods::default() {
            return;
        }
        let (to, from) = (view.bits(shape.class), view.bits(shape.operands[0].0));
        out.push(shape.offer(loc::GPR, &[if from == 1 && to == 32 { loc::WIDE } else { loc::GPR }], 0.0));
        if to == 32 && self.can_share(view, shape.class) {
            out.push(shape.offer(loc::SHARED, &[loc::SHARED], 0.0));
        }
        if self.can_hoist(view, shape.class) {
            let (at, price) = (loc::PREAMBLE, self.model.prices.preamble);
            let price = if class_at(at, to) == class_at(at, from) { 0.0 } else { price };
            out.push(Offer { pin: Some(BlockId::PREAMBLE), ..shape.offer(at, &[at], price) });
        }
    }

    /// Writes the instruction of a machine node.
    pub(super) fn emit_alu(
        &self,
        bits: u8,
        offer: &Offer,
        node: (Opcode, &[Mods], Mods),
        inputs: &[Source],
        out: &mut Emitter,
    ) -> Source {
        let ((opcode, modifiers, result), class) = (node, class_at(offer.at, bits));
        let Some(Variant { row, mut details, source }) = Variant::of(opcode) else {
            return super::moves::resized(inputs[0], class, out);
        };
        let locations: SmallVec<[Loc; 3]> = offer.inputs.iter().map(|input| input.1).collect();
        let tests = offer.at == loc::PREDICATE && self.is_uniform_test(&locations);
        let scalar = tests || [loc::SHARED, loc::PREAMBLE].contains(&offer.at);
        let order = arrangement(row, &locations, modifiers, scalar).expect("only what can be arranged is offered");
        let operand = |&at: &usize| Operand { source: inputs[at], mods: names::compose(Mods(source), modifiers[at]) };
        details.flags |= Flags::SAT.when(result.0 & mods::SAT != 0);
        details.flags |= Flags::UNIFORM.when(tests);
        details.flags |= Flags::HALF.when(offer.variant != 0);
        if let Form::Move(from, to) = row.form() {
            let is_float = |ty| matches!(ty, isa::Type::F16 | isa::Type::F32);
            if !is_float(from) && is_float(to) && self.source.float_mode.rounds_to_nearest(bits) {
                details = details.with(isa::field::ROUND, 1);
            }
        }
        let reg = out.reg(class);
        out.push(details.onto(Inst::new(row.into(), &[reg], order[..inputs.len()].iter().map(operand))));
        Source::Reg(reg)
    }
}
