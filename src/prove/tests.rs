//! The solver's formulas agree with the interpreter, right rules are proven, and wrong ones refuted.

use super::sample::{some_float, some_integer};
use super::term::{TermId, Terms};
use super::*;
use crate::capture::Family;
use crate::ops::{FloatMode, Kind, Op, mask};

/// The verdict on each line of a file.
fn verdicts(family: Option<Family>, lines: &[&str]) -> Vec<Verdict> {
    let text: String = lines.iter().map(|line| format!("rule: {line}\n")).collect();
    let listing = Listing::parse(vec![(family, ("test.rules".into(), text))]).unwrap();
    let prover = Prover::new(DEFAULT_WORK).unwrap();
    listing.entries.iter().map(|entry| prover.check_entry(&listing, entry).unwrap()).collect()
}

/// Checks that each line's verdict holds its text.
fn expect(family: Option<Family>, cases: &[(&str, &str)]) {
    let found = verdicts(family, &cases.iter().map(|case| case.0).collect::<Vec<_>>());
    let differs = |(case, verdict): &(&(&str, &str), Verdict)| !verdict.to_string().contains(case.1);
    let faults: Vec<_> =
        cases.iter().zip(found).filter(differs).map(|(case, it)| format!("{}: {it}", case.0)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// That an operation's formula differs from the interpreter on one of some inputs.
fn disagreement(op: Op, bits: u8, mode: FloatMode, random: &mut fastrand::Rng) -> (Terms, TermId) {
    let (mut terms, mut given, mut wrong) = (Terms::default(), Vec::new(), Vec::new());
    terms.mode = mode;
    for _ in 0..12 {
        let (mut values, mut args) = (Vec::new(), Vec::new());
        for ty in op.inputs() {
            let bits = ty.width(bits);
            let value = match ty.kind {
                Kind::Float => some_float(random, bits, true),
                _ if op.is_partial() && random.bool() => random.u64(..4),
                _ => some_integer(random, bits),
            };
            let (input, constant) = (terms.input(bits), terms.constant(bits, value));
            given.push(terms.apply(Op::Ieq, &[input, constant]));
            values.push(value & mask(bits));
            args.push(input);
        }
        let result = terms.apply(op, &args);
        let (defined, expected) = (terms.defined(result), terms.truth(op.is_defined(bits, &values)));
        wrong.push(terms.apply(Op::Ixor, &[defined, expected]));
        assert!(op.is_partial() || op.is_defined(bits, &values), "{op} is partial");
        if op.is_defined(bits, &values) {
            let expected = terms.constant(terms.bits(result), op.eval_in(mode, bits, &values));
            wrong.push(terms.apply(Op::Ine, &[result, expected]));
        }
    }
    given.push(terms.some(wrong));
    let goal = terms.every(given);
    (terms, goal)
}

#[test]
fn every_formula_agrees_with_the_interpreter() {
    let (mut solver, mut random) = (Solver::start().unwrap(), fastrand::Rng::with_seed(1));
    let (mut unknown, mut faults) = (Vec::new(), Vec::new());
    let other_mode = FloatMode::DEFAULT.flushing(32).toward_zero(16);
    for &op in Op::ALL {
        let widths = [32, 16, 64].into_iter().filter(|&bits| op.has_width(bits) && (bits == 32 || op.is_unsized()));
        let modes = [FloatMode::DEFAULT, other_mode].into_iter().take(1 + usize::from(op.is_float()));
        for (bits, mode) in widths.flat_map(|bits| modes.clone().map(move |mode| (bits, mode))) {
            let (terms, goal) = disagreement(op, bits, mode, &mut random);
            let question = Question::new(&terms, goal, Arithmetic::Rounded, Style::Exact);
            if question.unknown().is_some() {
                unknown.extend((!op.is_approximate()).then_some(op.name()));
            } else if let answer @ (Answer::At(_) | Answer::Open) = solver.ask(&question, DEFAULT_WORK).unwrap() {
                faults.push(format!("{op} at {bits} bits in {mode:?}: {answer:x?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    unknown.dedup();
    assert_eq!(unknown, ["ldexp", "frexp_sig", "frexp_exp", "pack_unorm_2x16_split", "pack_snorm_2x16_split"]);
}

#[test]
fn loose_and_real_arithmetic_admit_what_the_interpreter_finds() {
    // Were a property of an unknown function false, inputs that break it would have no model.
    let (mut solver, mut random) = (Solver::start().unwrap(), fastrand::Rng::with_seed(2));
    let ops = [Op::Fadd, Op::Fmul, Op::Ffma, Op::Frcp, Op::Frsq, Op::Fsqrt, Op::Fexp2, Op::Flog2, Op::Fsin, Op::Fmin];
    for (op, arithmetic) in ops.into_iter().flat_map(|op| [(op, Arithmetic::Rounded), (op, Arithmetic::Real)]) {
        let (mut terms, mut demands) = (Terms::default(), Vec::new());
        // Every result of these is a float, so the two arithmetics agree.
        let edges = [0.0, 1.0, 4.0, 0.25, f64::INFINITY, f64::NAN].into_iter().flat_map(|size| [size, -size]);
        let edges: Vec<u64> = edges.map(|value| crate::ops::float::from_f64(value, 16)).collect();
        for &first in &edges {
            let values = [first, edges[random.usize(..edges.len())], edges[random.usize(..edges.len())]];
            let args = values.map(|value| terms.constant(16, value));
            let (result, expected) =
                (terms.apply(op, &args[..op.inputs().len()]), terms.constant(16, op.eval(16, &values)));
            demands.push(terms.same(result, expected, true));
        }
        let goal = terms.every(demands);
        let answer = solver.ask(&Question::new(&terms, goal, arithmetic, Style::Loose), DEFAULT_WORK).unwrap();
        assert_eq!(answer, Answer::At(Vec::new()), "{op} in {arithmetic:?}");
    }
}

#[test]
fn wrong_rules_are_refuted() {
    expect(
        None,
        &[
            (
                "(fadd ?a 0.0) => ?a",
                "?a = -0.0 (0x80000000), the left side is 0.0 (0x00000000) and the right side is -0.0",
            ),
            ("(inot (flt ?a ?b)) => (fge ?a ?b)", "= NaN"),
            ("(ishl (ishl ?a #m) #n) => (ishl ?a (iadd #m #n))", "refuted"),
            // Wrong only below 32 bits.
            ("(ushr (ushr ?a 10) 10) => (ushr ?a 20) if (ult (width ?a) 16)", "proven"),
            ("(ushr (ushr ?a 10) 10) => (ushr ?a 20)", "the left side is 0x0000 and"),
            ("(ushr (iadd ?a ?a) 1) => ?a", "refuted"),
            // No operation here can refuse the permission.
            ("(fabs ?a) => ?a if (not-negative ?a) needs nsz", "?a = -0.0"),
            ("(ilt ?a (iadd ?a@32 1)) => true", "?a = 0x7fffffff, the left side is false"),
            ("(iand ?a 0xff) => ?a if (not (fits-unsigned ?a 8))", "refuted"),
            ("(iand ?a 0xff) => (extract_u8 ?a 4)", "the right side is undefined"),
            ("(ior ?a ?b) <=> (ior (ior ?a ?b) (iand ?a ?b))", "proven"),
            ("(fadd ?a ?b) => (fmul ?a ?b) needs transform nsz ninf nnan", "refuted"),
        ],
    );
}

#[test]
fn the_solver_finds_what_no_sample_does() {
    expect(
        None,
        &[
            ("(ieq (imul@32 ?a 3) 0x369d0368) => false", "?a = 0x12345678, the left side is true"),
            ("(feq (fadd@32 ?a 0.375) 12345.0) => false", "?a = 12344.625"),
            ("(feq (fmul@32 ?a 8.0) 98757.0) => false needs transform", "?a = 12344.625"),
        ],
    );
}

#[test]
fn a_missing_permission_is_named() {
    expect(
        None,
        &[
            ("(fadd ?a 0.0) => ?a", "lacks `needs nsz`"),
            ("(inot (flt ?a ?b)) => (fge ?a ?b)", "lacks `needs nnan`"),
            ("(fmul ?a 0.0) => 0.0 needs transform", "lacks `needs nsz nnan`"),
            ("(fadd (fmul ?a ?b) ?c) => (ffma ?a ?b ?c)", "lacks `needs contract`"),
            ("(fmul (fmul ?a ?b) ?c) => (fmul ?a (fmul ?b ?c)) needs contract", "lacks `needs reassoc`"),
            (
                "(fsqrt (fmul ?a ?b)) => (fmul (fsqrt (fabs ?a)) (fsqrt (fabs ?b))) needs reassoc nsz nnan",
                "`needs transform`",
            ),
        ],
    );
}

#[test]
fn right_rules_are_proven_or_say_why_not() {
    expect(
        None,
        &[
            ("(fadd ?a 0.0) => ?a needs nsz", "proven"),
            ("(f2i64 (i2f32 ?a@64)) => ?a needs transform", "tested only"),
            ("(fmul (fmul ?a ?b) ?c) => (fmul ?a (fmul ?b ?c)) needs reassoc", "proven"),
            ("(fadd (fmul ?a ?b) ?c) => (ffma ?a ?b ?c) needs contract", "proven"),
            ("(iadd (imul ?a ?b) (imul ?a ?c)) => (imul ?a (iadd ?b ?c))", "proven"),
            ("(u2u32 (ushr ?a@64 32)) => (unpack_64_2x32_split_y ?a)", "proven"),
            ("(fexp2 (flog2 ?a)) => ?a needs transform nsz nnan", "is transcendental"),
            ("(iadd ?a #b) => ?a if (ult #b 0)", "unchecked: it applies at no width and to no value"),
        ],
    );
}

#[test]
fn lowering_rules_are_held_to_their_instructions() {
    expect(
        Some(Family::Amd),
        &[
            ("(ishl@32 ?a ?n) => (v_lshlrev_b32 ?n ?a)", "proven"),
            ("(ishl@32 ?a ?n) => (v_lshlrev_b32 ?a ?n)", "refuted"),
            ("(umin@16 ?a ?b) => (v_min_u32 ?a ?b)", "the unused bits of a register"),
            ("(inot@1 ?a) => (s_not_b32 ?a)", "the right side is undefined"),
            ("(fadd@32 (fmul ?a ?b) ?c) => (v_fma_f32 ?a ?b ?c)", "lacks `needs contract`"),
            ("(fadd@32 (fmul ?a ?b) ?c) => (v_mad_f32 ?a ?b ?c)", "flush32 off"),
            ("(f2f16_rtne ?a@32) => (v_cvt_f16_f32 ?a)", "toward-zero16 on"),
            ("(iadd@32 ?a ?b) => (v_sad_u32 ?a 0 ?b)", "unchecked: no meaning is written down for `v_sad_u32`"),
        ],
    );
    expect(
        Some(Family::Adreno),
        &[
            ("(ult ?a ?b) => (cmps.u.lt ?a ?b) if (ine (width ?a) 8)", "proven"),
            ("(ult ?a ?b) => (cmps.u.lt ?a ?b)", "the unused bits of a register"),
            ("(f2f16 ?a@32) => (cov.f32f16 ?a)", "round_f16_to_even on"),
        ],
    );
}
