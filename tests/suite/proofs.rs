//! `shirr rules check`, `import` and `suggest`, run as a user runs them.

use shirr::capture::Gpu;
use shirr::kernel::Kernel;

use crate::folder::{Folder, Run, SHIRR, json};

#[test]
fn check_lists_what_is_not_proven_and_fails_on_a_refutation() {
    let folder = Folder::new()
        .with("mine/a.rules", "\u{feff}; mine\r\n\r\nright: (isub ?a ?a) => 0\r\nwrong: (fadd ?a 0.0) => ?a\r\n")
        .with(
            "mine/amd/b.rules",
            "shift: (ishl@32 ?a ?n) => (v_lshlrev_b32 ?n ?a)\nodd: (fsin ?a) => (fneg (fsin (fneg ?a)))",
        );
    let lines: Vec<String> = folder.expect(1, "rules check mine").out.lines().map(String::from).collect();
    assert!(
        lines[0].starts_with("mine/a.rules:4: wrong: refuted: with ?a = -0.0 ") && lines[0].ends_with("`needs nsz`")
    );
    assert_eq!(
        lines[1..],
        [
            "mine/amd/b.rules:2: odd: tested only, on 20000 inputs: `fsin` is transcendental",
            "4 rules: 2 proven, 1 tested only, 1 refuted"
        ]
    );
    let report = json(&folder.expect(1, "rules check mine --target a750 --json").out);
    assert_eq!((&report["proven"], &report["rules"][1]["right"]), (&1.into(), &"-0.0 (0x80000000)".into()));

    folder.expect(0, "rules check mine/amd/b.rules --require 50");
    folder.expect(1, "rules check mine/amd/b.rules --require 51");
    assert_eq!(folder.expect(0, "rules check --rule fuse").out, "1 rule: 1 proven, 0 tested only, 0 refuted\n");
    assert_eq!(folder.expect(2, "rules check --rule frob").err, "error: there is no rule `frob`\n");
    let folder = folder.with("bad.rules", "\nr: (frob ?a) => ?a");
    assert_eq!(folder.expect(2, "rules check bad.rules").err, "error: bad.rules:2: unknown operation `frob`\n");
}

#[test]
fn check_says_how_to_install_z3() {
    let run = Run::of(Folder::new().command(SHIRR).args(["rules", "check"]).env("PATH", ""));
    assert_eq!(run.status, 2);
    assert!(run.err.contains("pip install z3-solver"), "{}", run.err);
}

/// Rules of our own, in a file of the shape of Mesa's.
const CHECKOUT: &str = "
import nir_algebraic
rules = [(('ixor', 'a', ('ixor(is_used_once)', 'b(is_not_const)', 'a')), 'b')]
for bits in (32, 64):
    rules += [(('umod' if bits == 32 else 'iand', f'a@{bits}', 2 ** bits - 1), 'a')]
rules += [
    (('fsub(nnan)', 'a', 'a'), 0.0, 'options->tidy && !options->lower_fsub'),
    (('~fmul', ('b2f', 'a'), ('b2f', 'a')), ('b2f', 'a'), '!options->no_booleans'),
    (('ult', 'a', 'b(is_not_uint_zero)'), ('uge', ('iadd', 'b', -1), 'a')),
    (('iand(only_lower_8_bits_used)', 'a@32', 0x1ff), 'a'),
    (('fadd', 'a.x', 'b(is_frob)'), 'a'),
]
print(nir_algebraic.AlgebraicPass('nir_opt_algebraic_late', rules).render())
";

fn with_checkout(rules: &str) -> Folder {
    Folder::new()
        .with("mesa/src/compiler/nir/nir_algebraic.py", "import mako.template\nclass AlgebraicPass: pass\n")
        .with("mesa/src/compiler/nir/nir_opt_algebraic.py", rules)
}

#[test]
fn imported_rules_keep_their_widths_conditions_and_flags_and_load() {
    let folder = with_checkout(CHECKOUT);
    let before = folder.files("mesa");
    let run = folder.expect(0, "rules import mesa -o out");
    assert!(run.out.starts_with("6 of 8 rules imported (75.0%), as 7 lines\n"), "{}", run.out);
    assert_eq!(folder.files("mesa"), before);
    let lines = |name| -> Vec<String> {
        folder.read(name).lines().filter(|line| line.starts_with("mesa")).map(String::from).collect()
    };
    let inexact = "needs contract reassoc transform nsz ninf nnan";
    assert_eq!(
        lines("out/mesa.rules"),
        [
            "mesa-late-1: (ixor ?a (ixor ?b ?a)) => ?b if (unshared) (not (constant ?b))",
            "mesa-late-3: (iand ?a@64 18446744073709551615) => ?a",
            &format!("mesa-late-5.1: (fmul (b2f32 ?a) (b2f32 ?a)) => (b2f32 ?a) {inexact}"),
            &format!("mesa-late-5.2: (fmul (b2f16 ?a) (b2f16 ?a)) => (b2f16 ?a) {inexact}"),
            "mesa-late-6: (ult ?a #b) => (uge (iadd #b -1) ?a) if (ine #b 0)",
            "mesa-late-7: (u2u8 (iand ?a@32 511)) => (u2u8 ?a)",
        ]
    );
    assert_eq!(lines("out/mesa-optional.rules"), ["mesa-late-4: (fadd ?a (fneg ?a)) => 0.0 needs nnan"]);
    assert_eq!(
        lines("out/mesa-skipped.txt"),
        [
            "mesa-late-2: it has an operation that the graph lacks: `umod`",
            "mesa-late-8: it picks components of a vector"
        ]
    );
    assert_eq!(folder.expect(0, "rules check out").out, "7 rules: 7 proven, 0 tested only, 0 refuted\n");
    assert_eq!(folder.run(&["opt", "(ult a 5)", "--rules", "out", "--effort", "quick"]).status, 0);
    folder.expect(0, "rules import mesa -o out");
}

#[test]
fn import_refuses_what_is_no_checkout_and_replaces_no_file_of_the_users() {
    let folder = with_checkout("raise ValueError('broken')").with("own/mesa.rules", "r: (isub ?a ?a) => 0");
    assert!(folder.expect(2, "rules import own -o out").err.contains("own: this is no checkout of Mesa"));
    assert!(
        folder.expect(2, "rules import mesa -o out").err.ends_with("algebraic.py: Python failed: ValueError: broken\n")
    );
    assert!(
        folder.expect(2, "rules import mesa -o own").err.contains("own/mesa.rules: this file is no earlier import")
    );
    assert_eq!(folder.read("own/mesa.rules"), "r: (isub ?a ?a) => 0");
    assert!(!folder.path("out").exists());
}

#[test]
fn suggestions_are_general_proven_ranked_and_read_back() {
    let nir = |text: &str| Kernel::parse_all(text).unwrap()[0].to_nir(Gpu::Navi21).unwrap();
    let folder = Folder::new()
        .with("in/one.nir", nir("(kernel (divergent u32 a b) (iadd (iadd a 17) 40) (iadd (iadd b 3) 900))"))
        .with("in/two\n.nir", nir("(kernel (divergent u32 a) (divergent f32 x) (iadd (iadd a 5) 6) (frcp (fsqrt x)))"))
        // Exact floats allow no such rule, and the mask is needless only in this shader.
        .with("in/three.nir", nir("(kernel (divergent f32 x) (divergent u32 a b) (exact (frcp (fsqrt x))) (let c (ushr a 24)) c (iand c 0xfff))"));
    let report = json(&folder.expect(0, "rules suggest in -t navi21 --effort quick --json").out);
    let expected = serde_json::json!([
        {
            "mesa": "(('iadd', ('iadd(is_used_once)', 'a@32', '#b@32'), '#c@32'), ('iadd', ('iadd', 'b', 'c'), 'a'))",
            "rule": "suggested-1: (iadd (iadd ?a@32 #b@32) #c@32) => (iadd (iadd #b #c) ?a) if (unshared)",
            "saved": 3,
            "shaders": [{ "shader": "one", "saved": 2 }, { "shader": "two\n", "saved": 1 }],
        },
        {
            "mesa": "(('frcp(contract)', ('fsqrt(contract)', 'a@32')), ('frsq', 'a'))",
            "rule": "suggested-2: (frcp (fsqrt ?a@32)) => (frsq ?a) needs contract",
            "saved": 1,
            "shaders": [{ "shader": "two\n", "saved": 1 }],
        },
    ]);
    assert_eq!(report["rules"], expected);

    let module = folder.expect(0, "rules suggest in -t navi21 --effort quick").out;
    let folder =
        with_checkout(&format!("{module}import nir_algebraic\nnir_algebraic.AlgebraicPass('new', optimizations)"));
    folder.expect(0, "rules import mesa -o out");
    assert_eq!(folder.expect(0, "rules check out").out, "2 rules: 2 proven, 0 tested only, 0 refuted\n");
}
