//! The Adreno back end: its encodings and figures against Mesa's, and the switches of its cost model.

use std::path::PathBuf;

use rayon::prelude::*;
use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiler, Effort, Options};
use shirr::launch::{Launch, adreno};
use shirr::target::Compiled;
use shirr::target::adreno::isa::{decode_program, to_bytes};
use shirr::target::adreno::stats::Stats;
use shirr::verify::verify;

use crate::corpus;

/// Each capture that has Mesa's code, with that code.
fn with_code() -> impl ParallelIterator<Item = (PathBuf, Capture, Vec<u8>)> {
    let paths = [corpus::own, corpus::captures, corpus::large].map(|list| list(Gpu::A750)).concat();
    paths.into_par_iter().filter_map(|path| {
        let capture = Capture::read(&path, None).unwrap();
        let binary = capture.has_binary().then(|| capture.binary().unwrap())?;
        Some((path, capture, binary))
    })
}

/// Compiles and verifies one of the project's own shaders, with some features switched.
fn compile(name: &str, features: &[(&str, bool)]) -> Compiled {
    let is_named = |path: &PathBuf| path.file_stem().is_some_and(|stem| stem == name);
    let input = Capture::read(corpus::own(Gpu::A750).into_iter().find(is_named).unwrap(), None).unwrap().input;
    let set = features.iter().map(|(key, on)| (format!("features.{key}"), on.to_string())).collect();
    let compiler = Compiler::new(Gpu::A750, &Options { effort: Effort::None, set, ..Options::default() }).unwrap();
    let compiled = compiler.compile(&input).unwrap();
    verify(&input, &compiled.binary, &compiled.launch, Default::default())
        .unwrap_or_else(|error| panic!("{name} with {features:?}: {error}\n{}", compiled.assembly));
    compiled
}

/// The text of a program after its preamble.
fn main_body(compiled: &Compiled) -> &str {
    compiled.assembly.rsplit("shpe").next().unwrap()
}

#[test]
fn mesas_code_encodes_back_to_its_bytes() {
    let check = |(path, _, binary): (PathBuf, Capture, Vec<u8>)| {
        let bytes = decode_program(&binary).and_then(|code| to_bytes(&code));
        assert!(bytes.is_ok_and(|bytes| binary.starts_with(&bytes)), "{}", path.display());
    };
    assert!(with_code().map(check).count() > 50);
}

#[test]
fn figures_of_mesas_code_are_those_that_it_reports() {
    with_code().for_each(|(path, capture, binary)| {
        let stats = Stats::of_binary(&binary, &adreno::Launch::of_mesa(&capture).unwrap()).unwrap();
        let figures = [
            ("Instruction Count", stats.instructions),
            ("NOPs Count", stats.nops),
            ("MOV Count", stats.movs),
            ("COV Count", stats.covs),
            ("Code size", stats.code_size),
            ("Preamble Instruction Count", stats.preamble),
            ("Instructions with SS sync bit", stats.ss),
            ("Estimated cycles stalled on SS", stats.ss_stall),
            ("Estimated cycles stalled on SY", stats.sy_stall),
            ("Max Waves Per Core", stats.waves),
        ];
        for (name, ours) in figures {
            assert_eq!(Some(ours.into()), capture.statistic(name), "{name} of {}", path.display());
        }
    });
}

#[test]
fn no_word_makes_the_decoder_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        // Sparse words are valid more often.
        let word = random.u64(..) & (random.u64(..) | 0xffe << 52);
        if let Ok(instr) = shirr::target::adreno::isa::decode(word) {
            shirr::target::adreno::isa::listing(&[instr]);
        }
    }
}

#[test]
fn an_aliased_output_costs_no_instruction() {
    let [on, off] = [true, false].map(|on| compile("frag-outputs.frag", &[("alias_rt", on)]));
    let aliased = |compiled: &Compiled| match &compiled.launch {
        Launch::Adreno(launch) => launch.outputs.iter().map(|output| u64::from(output.aliased.count_ones())).sum(),
        _ => 0u64,
    };
    assert!(aliased(&on) > 0 && aliased(&off) == 0 && !off.assembly.contains("alias.rt"));
    assert!(off.figures["instructions"] >= on.figures["instructions"] + aliased(&on));
    assert!(off.figures["preamble"] < on.figures["preamble"]);
}

#[test]
fn the_preamble_takes_uniform_work() {
    let [on, off] = [true, false].map(|on| compile("alu-f32-uniform.comp", &[("preamble", on)]));
    assert!(on.figures["instructions"] < off.figures["instructions"]);
    // That preamble reads a storage buffer, which takes a general register. One that reads uniforms alone runs early.
    assert!(!on.assembly.contains("@earlypreamble"));
    assert!(compile("lighting.frag", &[]).assembly.contains("@earlypreamble"));
}

#[test]
fn texture_aliases_can_be_turned_off() {
    let [on, off] = [true, false].map(|on| compile("tex-shadow.frag", &[("alias_tex", on)]));
    assert!(on.assembly.contains("alias.tex") && !off.assembly.contains("alias.tex"));
}

#[test]
fn the_scalar_alu_can_be_turned_off() {
    let [on, off] = [true, false].map(|on| compile("flow-loops.comp", &[("scalar_alu", on)]));
    let uses = |compiled| main_body(compiled).lines().any(|line| line.contains("add.u r48"));
    assert!(uses(&on) && !uses(&off));
}

#[test]
fn short_divergent_branches_can_be_predicated() {
    let [on, off] = [true, false].map(|on| compile("flow-branches.comp", &[("predication", on)]));
    assert!(on.assembly.contains("prede") && !off.assembly.contains("prede"));
}

#[test]
fn every_own_shader_verifies_with_each_feature_the_other_way() {
    let others =
        [("preamble", false), ("alias_rt", false), ("alias_tex", false), ("scalar_alu", false), ("predication", true)];
    corpus::own(Gpu::A750)
        .par_iter()
        .for_each(|path| drop(compile(path.file_stem().unwrap().to_str().unwrap(), &others)));
}

#[test]
fn calls_fold_into_their_readers() {
    let has = |name, text| main_body(&compile(name, &[])).contains(text);
    assert!(!has("tex-half.frag", "cov.f32f16"));
    assert!(has("memory-global.comp", "ldg.a"));
}
