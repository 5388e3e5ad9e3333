//! `shirr rules ablate`, `shirr rules interactions`, and greedy rewriting.

use std::fs;

use serde_json::Value;
use shirr::capture::{Capture, Gpu};
use shirr::compile::{Bench, Compiler, Effort, Options};

use crate::explain::{NEEDS_TWO_STEPS, ONLY_MINE, TWO_STEPS, nir};
use crate::folder::{Folder, example, json};
use crate::pipeline;

fn row<'a>(rows: &'a Value, key: &str, name: impl Into<Value>) -> &'a Value {
    let name = name.into();
    rows.as_array().unwrap().iter().find(|row| row[key] == name).unwrap_or_else(|| panic!("no {name} in {rows:#}"))
}

fn mean(estimate: &Value) -> f64 {
    estimate["mean"].as_f64().unwrap().round()
}

#[test]
fn a_bench_gives_what_a_fresh_compilation_does_whatever_it_skips() {
    for (gpu, name) in [(Gpu::Navi21, "tonemap.frag"), (Gpu::A750, "outline.frag")] {
        let (compiler, input) =
            (pipeline::compiler(gpu, Effort::Quick), Capture::parse(&example(gpu, name), None).unwrap().input);
        let mut bench = Bench::new(&compiler, &input).unwrap();
        for (without, seed) in
            [("", 0), ("integer", 0), ("float", 0), ("float refactor", 0), ("logic", 0), ("", 1), ("refactor", 1)]
        {
            let without: Vec<String> = without.split_whitespace().map(String::from).collect();
            let figures = bench.figures(&compiler.rules().select(&without).unwrap(), seed.into()).unwrap();
            let options = Options { effort: Effort::Quick, without, seed, ..Options::default() };
            assert_eq!(figures, Compiler::new(gpu, &options).unwrap().compile(&input).unwrap().figures, "{options:?}");
        }
    }
}

/// `absorb` needs `spread`, `fold` and `refold` do the same job, and `gather` undoes `spread`.
fn laboratory() -> Folder {
    let rest = "\
gather: (ior (inot ?a) (inot ?b)) => (inot (iand ?a ?b))
fold: (umax (umin ?a ?b) ?a) => ?a
refold: (umax ?a (umin ?a ?b)) => (umin ?a ?a)
single: (umin ?a ?a) => ?a
idle: (fsin (fneg ?a)) => (fneg (fsin ?a))
";
    let bounded = "(kernel (divergent u32 x y) (imul y (umax x (umin x y))))";
    let folder = Folder::new().with("in/a.nir", nir(NEEDS_TWO_STEPS)).with("in/b.nir", nir(bounded));
    folder.with("mine/steps.rules", TWO_STEPS).with("mine/more/rest.rules", rest)
}

#[test]
fn ablation_finds_what_each_rule_and_file_is_worth() {
    let folder = laboratory();
    let ablate = |rest: &str| {
        json(&folder.expect(0, &format!("rules ablate in {ONLY_MINE} --json {rest}")).out)["targets"]["navi21"].clone()
    };
    let by_rule = ablate("--by rule --only steps,more");
    let figures = |name| {
        let row = row(&by_rule["rows"], "name", name);
        (row["shaders"].as_u64().unwrap(), mean(&row["cost"]), mean(&row["instructions"]), row["cost"]["real"] == true)
    };
    assert_eq!(by_rule["rows"].as_array().unwrap().len(), 8);
    assert_eq!((figures("absorb"), figures("spread")), ((1, 1.0, 1.0, true), (1, 1.0, 1.0, true)));
    assert_eq!((figures("fold"), figures("idle")), ((1, 0.0, 0.0, false), (0, 0.0, 0.0, false)));
    assert_eq!(row(&by_rule["rows"], "name", "spread")["losses"][0][0], "a");
    assert_eq!(by_rule["control"]["cost"]["real"], false);

    let by_file = ablate("-j1");
    assert_eq!(row(&by_file["rows"], "name", "amd/integer")["needed"], 2);
    let (steps, rules) = (
        row(&by_file["rows"], "name", "steps"),
        ["spread", "absorb", "unflip"].map(|name| row(&by_rule["rows"], "name", name)),
    );
    for key in ["matches", "applied", "nodes"] {
        assert!(
            steps[key].as_u64() > Some(0)
                && steps[key] == rules.iter().map(|rule| rule[key].as_u64().unwrap()).sum::<u64>()
        );
    }
    assert_eq!(mean(&ablate("--only fold+refold --extraction-only")["rows"][0]["cost"]), 2.0);
    assert!(folder.expect(2, &format!("rules ablate in {ONLY_MINE} --only nothing")).err.contains("`nothing`"));
}

#[test]
fn interactions_finds_each_kind_of_pair_with_an_example() {
    let folder = laboratory();
    let found =
        json(&folder.expect(0, &format!("rules interactions in {ONLY_MINE} --json")).out)["targets"]["navi21"].clone();
    let pair = |list: &str, rules: [&str; 2]| row(&found[list], "rules", rules.to_vec()).clone();
    let enabled = pair("enables", ["spread", "absorb"]);
    assert_eq!(enabled["example"][1], "absorb: (iand a (ior (inot a) (inot b))) => (iand a (inot b))");
    assert!(enabled["saved"].as_f64() > Some(0.5));
    let (forth, back) = ("(inot (iand a b))", "(ior (inot a) (inot b))");
    let undone = [format!("spread: {forth} => {back}"), format!("gather: {back} => {forth}")];
    assert_eq!(pair("undoes", ["spread", "gather"])["example"], serde_json::json!(undone));
    assert_eq!(found["undoes"].as_array().unwrap().len(), 1);

    for (rules, alone, together) in [(["absorb", "spread"], 0.0, 1.0), (["fold", "refold"], 2.0, 2.0)] {
        let worth = pair("measured", rules);
        assert_eq!([&worth["alone"][0], &worth["alone"][1], &worth["together"]].map(mean), [alone, alone, together]);
        assert_eq!((mean(&worth["surplus"]), &worth["surplus"]["real"]), (together - 2.0 * alone, &true.into()));
        assert!(worth["example"][1].as_array().unwrap().len() == 2, "{worth}");
    }
    let asked = folder.expect(0, &format!("rules interactions in {ONLY_MINE} --pair refold,fold")).out;
    assert!(
        asked.contains("Worth less together: 1 pair\n  refold, fold: save 2.00 and 2.00 alone, 2.00 together"),
        "{asked}"
    );
}

fn phases() -> Folder {
    let rules = |name: &str| fs::read(format!("{}/examples/phases/{name}.rules", env!("CARGO_MANIFEST_DIR"))).unwrap();
    Folder::new().with("mine/up.rules", rules("up")).with("mine/down.rules", rules("down"))
}

#[test]
fn a_phase_that_helps_one_shader_and_hurts_another_hurts_none_under_saturation() {
    // Factoring saves a product in the first. In the second both products stay, and no longer fuse with their sum.
    let helped = "(kernel (divergent u32 s x y) (iadd (imul s x) (imul s y)))";
    let hurt = "(kernel (divergent f32 s x y) (let a (fmul s x)) (let b (fmul s y)) a b (fadd a b))";
    let folder = phases().with("in/helped.nir", nir(helped)).with("in/hurt.nir", nir(hurt));
    for (strategy, hurt) in [(" --greedy up,down", 1), ("", 0)] {
        let run = json(&folder.expect(0, &format!("rules ablate in {ONLY_MINE} --only down --json{strategy}")).out);
        let row = &run["targets"]["navi21"]["rows"][0];
        assert_eq!((&row["helped"], &row["hurt"]), (&1.into(), &hurt.into()), "{row:#}");
    }
}

#[test]
fn the_last_phase_has_the_last_word_and_rules_that_undo_each_other_stop() {
    let kernel = "(kernel (divergent u32 x y z) (let a (imul (imul x y) 77)) a (iadd z (imul x 77)))";
    let folder =
        phases().with("a.sexp", kernel).with("mine/grow.rules", "grow: (imul ?a ?b) => (imul (imul ?a 1) (imul ?b 1))");
    let products = |order: &str| {
        folder.expect(0, &format!("opt a.sexp {ONLY_MINE} --greedy {order}")).out.matches("v_mul_lo").count()
    };
    // Up, the constant meets `x`, and that product is shared.
    assert_eq!((products("down"), products("up"), products("down,up")), (3, 2, 2));
    assert!((2..=3).contains(&products("up+down")));
    assert!(
        folder.expect(2, &format!("opt a.sexp {ONLY_MINE} --greedy up,amd/float")).err.contains("only algebraic rules")
    );
}

#[test]
fn greedy_rewriting_with_the_shipped_rules_gives_right_code() {
    for (gpu, name) in [(Gpu::Navi21, "histogram.comp"), (Gpu::Vega10, "outline.frag"), (Gpu::A750, "lighting.frag")] {
        let greedy = ["integer", "logic", "float"].map(String::from).to_vec();
        let compiler = Compiler::new(gpu, &Options { effort: Effort::None, greedy, ..Options::default() }).unwrap();
        assert!(pipeline::check(&compiler, gpu, &example(gpu, name)).unwrap().compared > 0);
    }
}
