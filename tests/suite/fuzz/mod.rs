//! Random programs, compiled and verified.

mod lanes;
mod program;
mod writer;

use std::collections::BTreeSet;

use quickcheck::{Arbitrary, Gen};
use shirr::capture::{Capture, Gpu};
use shirr::nir::{InstrKind, Scalar};
use shirr::ops::Op;

use crate::corpus;
use program::Program;

/// The most statements at the top level of a program.
const SIZE: usize = 14;

/// Each operation, at each width, that Mesa gives a target's back end in the project's own shaders.
fn forms(gpu: Gpu) -> Vec<(Op, u8)> {
    let mut forms = BTreeSet::new();
    for path in corpus::own(gpu) {
        for instr in Capture::read(path, None).unwrap().input.shader.instrs() {
            let InstrKind::Alu(alu) = &instr.kind else { continue };
            forms.extend(alu.scalarize().into_iter().filter_map(|scalar| match scalar {
                Scalar::Op { op, bits, .. } => Some((op, bits)),
                Scalar::Copy(_) => None,
            }));
        }
    }
    // Adreno has 64-bit values only as addresses.
    let has_wide = forms.contains(&(Op::Iand, 64));
    let is_wide = |&(op, bits): &(Op, u8)| op.inputs().iter().chain([&op.output()]).any(|ty| ty.width(bits) == 64);
    forms.into_iter().filter(|form| has_wide || !is_wide(form)).collect()
}

fn program(seed: u64) -> Program {
    Program::arbitrary(&mut Gen::from_size_and_seed(SIZE, seed))
}

#[test]
fn random_programs_are_well_formed_and_reach_every_operation() {
    for gpu in Gpu::ALL {
        let forms = forms(gpu);
        let mut unseen: BTreeSet<_> = forms.iter().map(|form| form.0).collect();
        for seed in 0..400 {
            let text = writer::write(&program(seed), gpu, &forms);
            let capture = Capture::parse(&text, Some(gpu)).unwrap_or_else(|error| panic!("{error}\n{text}"));
            for instr in capture.input.shader.instrs() {
                if let InstrKind::Alu(shirr::nir::Alu { op: shirr::nir::AluOp::Each(op), .. }) = &instr.kind {
                    unseen.remove(op);
                }
            }
        }
        assert_eq!(unseen, BTreeSet::new(), "{gpu}");
    }
}
