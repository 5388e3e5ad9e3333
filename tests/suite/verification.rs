//! Verification itself: it passes Mesa's code, rejects damaged code and wrong formulas, and measures float safety.

use std::path::PathBuf;

use rayon::prelude::*;
use shirr::capture::{Capture, Gpu, Input};
use shirr::compile::{Compiled, Effort};
use shirr::kernel::Kernel;
use shirr::nir::Stage;
use shirr::verify::mutation::{Score, mutate};
use shirr::verify::{Options, Report, mesa_binary, safety, verify, verify_mesa};

use crate::corpus;
use crate::pipeline::compiler;

/// The least part of the instructions that must run on average, and of the mutants that must be rejected.
const NINE_TENTHS: f64 = 0.9;

fn read(paths: Vec<PathBuf>) -> Vec<(PathBuf, Capture)> {
    paths.into_par_iter().map(|path| (path.clone(), Capture::read(path, None).unwrap())).collect()
}

fn fragments(gpu: Gpu) -> Vec<PathBuf> {
    corpus::captures(gpu).into_iter().filter(|path| path.to_string_lossy().ends_with(".frag.capture")).collect()
}

fn assert_mesa_passes(name: &str, paths: Vec<PathBuf>) {
    let check = |(path, capture): &(PathBuf, Capture)| {
        verify_mesa(capture, Options::default()).map_err(|error| error.in_file(path))
    };
    let results: Vec<_> = read(paths).par_iter().map(check).collect();
    let failures: Vec<String> = results.iter().filter_map(|result| Some(result.as_ref().err()?.to_string())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let reports: Vec<Report> = results.into_iter().flatten().collect();
    if !reports.is_empty() {
        let coverage = reports.iter().map(Report::coverage).sum::<f64>() / reports.len() as f64;
        let total = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>();
        let (compared, inconclusive) = (total(|report| report.compared), total(|report| report.inconclusive));
        println!(
            "{name}: {} shaders, coverage {coverage:.3}, {inconclusive} of {compared} inconclusive",
            reports.len()
        );
        assert!(coverage >= NINE_TENTHS, "{name}: coverage {coverage}");
    }
}

fn assert_mutants_die(name: &str, paths: Vec<PathBuf>, one_in: u32) {
    let score = |(path, capture): &(PathBuf, Capture)| {
        let (binary, launch) = mesa_binary(capture).unwrap();
        let score = mutate(&capture.input, &binary, &launch, Options::default(), one_in)
            .map_err(|error| error.in_file(path))
            .unwrap();
        score.survivors.iter().for_each(|(mutant, _)| println!("{}: {}", path.display(), mutant.description));
        score
    };
    let mut total = Score::default();
    read(paths).par_iter().map(score).collect::<Vec<_>>().into_iter().for_each(|score| total.add(score));
    let unrun = total.survivors.iter().filter(|(_, ran)| !ran).count();
    println!(
        "{name}: {:.3} of {} rejected, {unrun} survivors never ran; {:?}",
        total.rejected(),
        total.tried(),
        total.by_damage
    );
    assert!(total.tried() == 0 || total.rejected() >= NINE_TENTHS, "{name}: {:?}", total.by_damage);
}

#[test]
fn mesas_code_passes_for_our_own_shaders() {
    Gpu::ALL.into_iter().for_each(|gpu| assert_mesa_passes(gpu.name(), corpus::own(gpu)));
}

#[test]
fn mesas_code_passes_for_the_fragment_shaders_of_the_corpus() {
    [Gpu::Navi21, Gpu::A750].into_iter().for_each(|gpu| assert_mesa_passes(gpu.name(), fragments(gpu)));
}

#[test]
#[ignore = "takes minutes"]
fn mesas_code_passes_for_the_whole_corpus() {
    for gpu in Gpu::ALL {
        assert_mesa_passes(gpu.name(), [corpus::captures(gpu), corpus::large(gpu)].concat());
    }
}

#[test]
fn a_sample_of_mutants_is_rejected() {
    for gpu in [Gpu::Navi21, Gpu::A750] {
        let examples = corpus::examples(gpu).into_iter();
        assert_mutants_die(gpu.name(), examples.chain(fragments(gpu).into_iter().step_by(4)).collect(), 10);
    }
}

#[test]
#[ignore = "takes minutes"]
fn mutants_of_all_fragment_shaders_are_rejected() {
    [Gpu::Navi21, Gpu::A750].into_iter().for_each(|gpu| assert_mutants_die(gpu.name(), fragments(gpu), 10));
}

fn kernel(gpu: Gpu, body: &str) -> Input {
    let ty = if body.starts_with("(f") || body.starts_with("(exact") { "f32" } else { "u32" };
    let text = format!("(kernel k (divergent {ty} a b c) {body})");
    Kernel::parse_all(&text).unwrap()[0].to_capture(gpu).unwrap().input
}

/// Code that does just what a kernel says.
fn code(gpu: Gpu, body: &str) -> Compiled {
    compiler(gpu, Effort::None).compile(&kernel(gpu, body)).unwrap()
}

/// Whether code for one kernel passes as code for another.
fn passes(gpu: Gpu, nir: &str, binary: &str, exact: bool) -> shirr::Result<Report> {
    let code = code(gpu, binary);
    verify(&kernel(gpu, nir), &code.binary, &code.launch, Options { exact, ..Options::default() })
}

#[test]
fn identities_of_the_reals_pass_unless_floats_are_exact() {
    let pairs = [
        ("(fadd (fmul a b) (fmul a c))", "(fmul a (fadd b c))"),
        ("(fmul a (fsub b c))", "(fsub (fmul a b) (fmul a c))"),
        ("(fadd (fmul (fmul a 0.3) 0.7) (fmul b c))", "(fadd (fmul a 0.21) (fmul b c))"),
        ("(fmul (fmul (fexp2 a) (fexp2 b)) c)", "(fmul (fexp2 (fadd a b)) c)"),
        ("(fsub (fadd (fmul a b) c) c)", "(fadd (fmul a b) (fsub c c))"),
    ];
    for gpu in Gpu::ALL {
        for (nir, binary) in pairs {
            passes(gpu, nir, binary, false).unwrap_or_else(|error| panic!("{gpu}: {binary} for {nir}: {error}"));
            assert!(passes(gpu, nir, binary, true).is_err(), "{gpu}: {binary} passes for exact {nir}");
            assert!(
                passes(gpu, &format!("(exact {nir})"), binary, false).is_err(),
                "{gpu}: {binary} passes for flagged {nir}"
            );
        }
    }
}

#[test]
fn rounding_does_not_excuse_a_wrong_formula() {
    let pairs = [
        ("(fadd (fmul a 0.7) (fmul b c))", "(fadd (fmul a 0.7001) (fmul b c))"),
        ("(fadd (fmul a b) (fmul c 0.0001))", "(fsub (fmul a b) (fmul c 0.0001))"),
        ("(fmul (fsat (fadd a b)) c)", "(fmul (fmax (fadd a b) 0.0) c)"),
        ("(fmul (ffloor (fmul a b)) c)", "(fmul (fround_even (fmul a b)) c)"),
        ("(fmul (bcsel (flt 100.0 a) b c) a)", "(fmul (bcsel (flt 100.0 a) (fneg b) c) a)"),
        ("(iadd (bcsel (ieq a 123456) b c) a)", "(iadd (bcsel (ieq a 123456) (inot b) c) a)"),
        ("(iadd (ushr a b) c)", "(iadd (ishr a b) c)"),
        ("(iadd (umin a b) c)", "(iadd (imin a b) c)"),
    ];
    for gpu in Gpu::ALL {
        for (nir, binary) in pairs {
            passes(gpu, nir, nir, false).unwrap();
            let error = passes(gpu, nir, binary, false).expect_err(&format!("{gpu}: {binary} passes for {nir}"));
            assert!(error.message.contains("of lane") && error.message.contains("expected"), "{error}");
        }
    }
}

fn accuracy(gpu: Gpu, nir: &str, binary: &str) -> safety::Accuracy {
    let code = code(gpu, binary);
    safety::measure(&kernel(gpu, nir), &code.binary, &code.launch, Options::default()).unwrap().remove(0)
}

#[test]
fn the_safety_measure_sees_lost_precision_and_new_nans() {
    for gpu in [Gpu::Navi21, Gpu::A750] {
        assert!(accuracy(gpu, "(fmul (fmul a b) c)", "(fmul a (fmul b c))").is_safe());
        let cancelled = accuracy(gpu, "(fmul (fmul a b) c)", "(exact (fsub (fadd (fmul (fmul a b) c) 64.0) 64.0))");
        assert!(!cancelled.is_safe() && cancelled.new_non_finite == 0, "{cancelled:?}");
        let root = accuracy(gpu, "(fmul (fsqrt a) (fadd b c))", "(exact (fmul (fmul a (frsq a)) (fadd b c)))");
        assert!(root.new_non_finite > 0, "{root:?}");
    }
}

fn assert_safe(gpu: Gpu, effort: Effort, paths: Vec<PathBuf>) {
    let compiler = compiler(gpu, effort);
    let unsafe_outputs = |(path, capture): &(PathBuf, Capture)| {
        let code = compiler.compile(&capture.input).unwrap();
        let measures = safety::measure(&capture.input, &code.binary, &code.launch, Options::default()).unwrap();
        let worst = measures.into_iter().find(|accuracy| !accuracy.is_safe());
        worst.map(|accuracy| format!("{}: {accuracy:?}", path.display()))
    };
    let failures: Vec<String> = read(paths).par_iter().filter_map(unsafe_outputs).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn default_floats_are_safe_for_the_examples() {
    [Gpu::Navi21, Gpu::A750].into_iter().for_each(|gpu| assert_safe(gpu, Effort::Default, corpus::examples(gpu)));
}

#[test]
fn a_sum_that_cancels_under_a_root_stays_as_written() {
    let body = "(fsqrt (fsub (fmul (fadd a b) c) (fmul a c)))";
    for gpu in Gpu::ALL {
        let input = kernel(gpu, body);
        let code = compiler(gpu, Effort::Quick).compile(&input).unwrap();
        verify(&input, &code.binary, &code.launch, Options { exact: true, ..Options::default() }).unwrap();
    }
}

#[test]
fn what_cannot_be_checked_is_an_error_and_not_a_pass() {
    let (_, capture) = read(corpus::own(Gpu::Navi21))
        .into_iter()
        .find(|(_, capture)| capture.input.shader.stage == Stage::Fragment)
        .unwrap();
    let (binary, launch) = mesa_binary(&capture).unwrap();
    let check = |body: &str| {
        let text = format!("shader: MESA_SHADER_FRAGMENT\nimpl main {{\nblock b0:\n{body}\n}}\n");
        verify(&Capture::parse(&text, Some(Gpu::Navi21)).unwrap().input, &binary, &launch, Options::default())
            .unwrap_err()
            .to_string()
    };
    assert_eq!(check("div 32 %0 = @frob"), "line 4: the interpreter does not support `@frob`");
    assert!(check("con 1 %0 = undefined\n@demote_if (%0)").starts_with("line 5: cannot verify: this is undefined"));
}
