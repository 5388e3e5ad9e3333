//! The instruction forms in a binary, to find those that only our own compiler emits.

use std::collections::BTreeSet;

use super::Program;
use super::instruction::{Op, Operand, Place, Unit};

/// Each opcode of a program, and each single way in which it is varied: a kind of operand, a modifier or a mode.
pub fn forms(program: &Program) -> BTreeSet<String> {
    let mut forms = BTreeSet::new();
    for instruction in &program.code {
        let name = match instruction.op {
            Op::Convert { from, to, .. } => format!("{}.{from:?}{to:?}", instruction.name).to_lowercase(),
            Op::Memory(access) => format!("{}.{:?}", instruction.name, access.element).to_lowercase(),
            _ => instruction.name.to_owned(),
        };
        let mut ways: Vec<String> = Vec::new();
        let mut note = |is_set: bool, way: &str| ways.extend(is_set.then(|| way.to_owned()));
        note(instruction.steps.len() > 1, "repeated");
        note(instruction.unit == Unit::Scalar, "on the scalar ALU");
        let step = &instruction.steps[0];
        match instruction.op {
            Op::Convert { round, saturate, .. } => {
                note(saturate, "(sat)");
                note(round != crate::verify::Round::Zero, &format!("rounding {round:?}"));
            }
            Op::Arithmetic { saturate, .. } => {
                let is_predicate = matches!(step.destinations[0].place, Place::Predicate(_));
                note(saturate, "(sat)");
                note(is_predicate, "to a predicate");
                note(step.sources[0].half, "on halves");
                note(!is_predicate && step.sources[0].half != step.destinations[0].half, "changing size");
            }
            Op::Texture(texture) => {
                note(texture.axes == 3, ".3d");
                note(texture.array, ".a");
                note(texture.shadow, ".s");
                note(texture.offset, ".o");
                note(texture.clamp, ".clp");
                note(texture.divergent, ".nonuniform");
                note(texture.result.is_half(), "on halves");
            }
            _ => {}
        }
        if matches!(instruction.op, Op::Convert { .. } | Op::Arithmetic { .. }) {
            for (position, &source) in (1..).zip(&step.sources) {
                note(!matches!(source.place, Place::General(_)), &format!("with source {position} {}", kind(source)));
                note(source.negate, &format!("with (neg) on source {position}"));
                note(source.absolute, &format!("with (abs) on source {position}"));
            }
        }
        forms.extend(ways.into_iter().map(|way| format!("{name} {way}")));
        forms.insert(name);
    }
    forms
}

fn kind(source: Operand) -> &'static str {
    match source.place {
        Place::Shared(_) => "shared",
        Place::Const(_) => "const",
        Place::Immediate(_) => "immediate",
        _ => "relative",
    }
}
