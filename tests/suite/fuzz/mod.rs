//! Random programs, compiled and verified.
//!
//! `SHIRR_FUZZ=20000` runs that many programs on each target, and `SHIRR_FUZZ=100..200` those seeds. A program that
//! fails is shrunk, and saved as bare NIR for `shirr compile`.

mod lanes;
mod program;
mod writer;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use quickcheck::{Arbitrary, Gen};
use rayon::prelude::*;
use shirr::capture::{Capture, Gpu};
use shirr::compile::Effort;
use shirr::nir::{InstrKind, Scalar};
use shirr::ops::Op;
use shirr::verify::Report;

use crate::{corpus, pipeline};
use program::Program;

/// The most statements at the top level of a program.
const SIZE: usize = 14;
/// The programs of an ordinary test run.
const USUAL: Range<u64> = 0..100;
/// How many failures are shrunk, each for another reason.
const SHRUNK: usize = 8;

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

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SHIRR_FUZZ") else { return USUAL };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("SHIRR_FUZZ is N or A..B");
    number(start)..number(end)
}

/// An error's first words, less the numbers, which shrinking changes.
fn reason(error: &str) -> String {
    let words = error.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    words.take(6).collect::<Vec<_>>().join(" ")
}

fn fuzz(gpu: Gpu) {
    let forms = forms(gpu);
    let efforts = [Effort::None, Effort::Quick];
    let compilers = efforts.map(|effort| pipeline::compiler(gpu, effort));
    // Most programs go through the algebraic rules, and the rest show the back end what those would fold away.
    let pick = |seed: u64| usize::from(!seed.is_multiple_of(4));
    let (run, all) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let count = |report: Report| {
        run.fetch_add(report.instructions_run, Ordering::Relaxed);
        all.fetch_add(report.instructions, Ordering::Relaxed);
    };
    let failure = |seed: u64, program: &Program| {
        let check =
            || pipeline::check_briefly(&compilers[pick(seed)], gpu, &writer::write(program, gpu, &forms)).map(count);
        catch_unwind(AssertUnwindSafe(check)).map_or(Some("a panic".into()), |result| result.err().map(|e| e.message))
    };
    let failures: Vec<_> =
        seeds().into_par_iter().filter_map(|seed| Some((seed, failure(seed, &program(seed))?))).collect();
    let mut reasons = BTreeSet::new();
    for (seed, error) in failures.iter().filter(|(_, error)| reasons.insert(reason(error))).take(SHRUNK) {
        let fails_alike = |program: Program| {
            failure(*seed, &program).filter(|other| reason(other) == reason(error)).map(|error| (program, error))
        };
        let mut least = (program(*seed), error.clone());
        while let Some(smaller) = least.0.shrink().find_map(fails_alike) {
            least = smaller;
        }
        let path = format!("{}/{gpu}-{seed}.nir", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, writer::write(&least.0, gpu, &forms)).unwrap();
        let alike = failures.iter().filter(|(_, other)| reason(other) == reason(error)).count();
        println!("{alike} like {path} at effort {:?}: {}", efforts[pick(*seed)], least.1);
    }
    let seeds_that_fail: Vec<_> = failures.iter().map(|failure| failure.0).take(20).collect();
    assert!(
        failures.is_empty(),
        "{} of the programs {:?} fail, among them {seeds_that_fail:?}",
        failures.len(),
        seeds()
    );
    let (run, all) = (run.into_inner(), all.into_inner());
    println!("{gpu}: programs {:?} pass, and {run} of their {all} instructions ran", seeds());
    assert!(10 * run >= 9 * all);
}

#[test]
fn random_programs_verify_on_navi21() {
    fuzz(Gpu::Navi21);
}

#[test]
fn random_programs_verify_on_vega10() {
    fuzz(Gpu::Vega10);
}

#[test]
fn random_programs_verify_on_a750() {
    fuzz(Gpu::A750);
}

#[test]
fn programs_that_once_failed_verify() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/findings");
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let gpu: Gpu = path.file_name().unwrap().to_string_lossy().split('-').next().unwrap().parse().unwrap();
        let text = shirr::text::read(&path).unwrap();
        for effort in [Effort::None, Effort::Quick] {
            pipeline::check(&pipeline::compiler(gpu, effort), gpu, &text)
                .map_err(|error| error.in_file(&path))
                .unwrap();
        }
    }
}
