//! `shirr explain`.

use std::collections::BTreeMap;

use serde_json::Value;
use shirr::capture::{Capture, Gpu};
use shirr::compile::Effort;
use shirr::explain::{Cause, Definition, explain};
use shirr::kernel::Kernel;
use symbolic_expressions::Sexp;

use crate::folder::{Folder, example, json};
use crate::pipeline;

/// The options that leave only the rules in `mine/`, so that a change to the shipped ones changes no test.
pub const ONLY_MINE: &str = "-t navi21 -e quick --rules mine --without float,integer,logic,refactor";

/// The first rule saves nothing until the second takes up its result, and the third tidies up.
pub const TWO_STEPS: &str = "\
spread: (inot (iand ?a ?b)) => (ior (inot ?a) (inot ?b))
absorb: (iand ?a (ior (inot ?a) ?b)) => (iand ?a ?b)
unflip: (inot (inot ?a)) => ?a
";
pub const NEEDS_TWO_STEPS: &str = "(kernel (divergent u32 x y) (iand x (inot (iand x (inot y)))))";

/// A kernel as any other NIR, with lines and without names of its own.
pub fn nir(kernel: &str) -> String {
    Kernel::parse_all(kernel).unwrap()[0].to_nir(Gpu::Navi21).unwrap().replace(shirr::kernel::NAMES, "name")
}

/// The name and the line of each instruction with an operation.
fn find(nir: &str, op: &str) -> Vec<(String, usize)> {
    let lines = nir.lines().zip(1..).filter(|(line, _)| line.contains(&format!("= {op}")));
    lines.map(|(line, number)| (line.split_whitespace().nth(2).unwrap().into(), number)).collect()
}

/// The value of a sum of products, with a number of its own for each name that nothing defines.
fn evaluate(sexp: &Sexp, known: &BTreeMap<String, f64>) -> f64 {
    let Sexp::List(items) = sexp else {
        let word = sexp.string().unwrap();
        let free =
            || 1.0 + fastrand::Rng::with_seed(word.bytes().fold(0, |sum, byte| sum * 131 + u64::from(byte))).f64();
        return word.parse().ok().or(known.get(word).copied()).unwrap_or_else(free);
    };
    let args: Vec<f64> = items[1..].iter().map(|item| evaluate(item, known)).collect();
    match items[0].to_string().as_str() {
        "fadd" => args[0] + args[1],
        "fmul" => args[0] * args[1],
        "fneg" => -args[0],
        _ => f64::NAN,
    }
}

fn values(given: &[Definition], definitions: &[Definition]) -> BTreeMap<String, f64> {
    let mut known = BTreeMap::new();
    for Definition { name, expression } in given.iter().chain(definitions) {
        known.insert(name.clone(), evaluate(&symbolic_expressions::parser::parse_str(expression).unwrap(), &known));
    }
    known
}

#[test]
fn the_wins_are_of_the_compiled_bytes_add_up_to_the_gain_and_are_true() {
    let mut compared = 0;
    for (gpu, name) in Gpu::ALL.into_iter().flat_map(|gpu| ["lighting.frag", "tonemap.frag"].map(|name| (gpu, name))) {
        let (compiler, input) =
            (pipeline::compiler(gpu, Effort::Quick), Capture::parse(&example(gpu, name), None).unwrap().input);
        let explanation = explain(&compiler, &input).unwrap();
        let compiled = compiler.compile(&input).unwrap();
        assert_eq!(explanation.compiled.binary, compiled.binary);
        assert_eq!(explanation.after, compiled.extraction.unwrap().cost);
        let plain = pipeline::compiler(gpu, Effort::None).compile(&input).unwrap();
        assert!(explanation.flattened || explanation.before == plain.extraction.unwrap().cost);

        let (gain, wins) = (explanation.before - explanation.after, &explanation.wins);
        assert!((wins.iter().map(|win| win.saved).sum::<f64>() - gain).abs() < 0.01, "{explanation}");
        assert!(explanation.saved[&Cause::Rewriting] >= 0.9 * gain, "{explanation}");
        assert!(wins.is_sorted_by(|a, b| a.saved >= b.saved));
        for win in wins.iter().filter(|win| win.cause == Cause::Rewriting) {
            assert!(!win.steps.is_empty() && !win.lines.is_empty(), "{win}");
            let (before, after) = (values(&win.given, &win.before), values(&win.given, &win.after));
            let root = &win.after.last().unwrap().name;
            if let Some(old) = before.get(root).filter(|old| !old.is_nan() && !after[root].is_nan()) {
                assert!((old / after[root] - 1.0).abs() < 1e-4, "{gpu} {name}: {win}");
                compared += 1;
            }
        }
    }
    assert!(compared >= 10, "only {compared} wins were evaluated");
}

#[test]
fn a_win_has_its_lines_its_expressions_and_its_chain_in_order() {
    let text = nir(NEEDS_TWO_STEPS);
    let folder = Folder::new().with("a.nir", &text).with("mine/bits.rules", TWO_STEPS);
    let run = json(&folder.expect(0, &format!("explain a.nir {ONLY_MINE} --json")).out);
    let [win] = &run["shaders"][0]["wins"].as_array().unwrap()[..] else { panic!("{run:#}") };
    let (ands, nots) = (find(&text, "iand"), find(&text, "inot"));
    assert_eq!(win["lines"], serde_json::json!([nots[0].1, ands[0].1, nots[1].1, ands[1].1]));
    let rules: Vec<&Value> = win["steps"].as_array().unwrap().iter().map(|step| &step["rule"]).collect();
    assert_eq!(rules, ["spread", "absorb", "unflip"]);
    assert_eq!(
        (&win["steps"][0]["value"], &win["after"][0]["name"]),
        (&nots[1].0.as_str().into(), &ands[1].0.as_str().into())
    );
    let operations = |side: &str| win[side][0]["expression"].as_str().unwrap().matches('(').count();
    assert_eq!((operations("before"), operations("after")), (4, 1));
    assert!(win["saved"].as_f64().unwrap() > 0.9);
}

#[test]
fn a_kernel_keeps_its_names_and_a_refactoring_has_the_rules_that_led_to_it() {
    let kernel = "(kernel (divergent f32 s x y) (let r (fadd (fmul (fmul s x) y) (fmax (fmul s y) (fmul s y)))) r)";
    let folder =
        Folder::new().with("mine/a.rules", "alone: (fmax ?a ?a) => ?a").with("two.sexp", [kernel; 2].join(" "));
    let run = folder.run(&["explain", kernel, "--rules", "mine", "--without", "float,logic", "--json"]);
    let win = &json(&run.out)["shaders"][0]["wins"][0];
    assert_eq!(win["before"].as_array().unwrap().last().unwrap()["name"], "r", "{win:#}");
    assert!(
        win["before"][0]["expression"].as_str().unwrap().contains("(fmul s ") && win["lines"] == serde_json::json!([])
    );
    let rules: Vec<&Value> = win["steps"].as_array().unwrap().iter().map(|step| &step["rule"]).collect();
    assert!(rules.starts_with(&[&"alone".into(), &"refactor".into()]), "{win:#}");
    let both = folder.expect(0, "explain two.sexp -e quick -t a750").out;
    assert!(both.starts_with("line 1: cost ") && both.contains("\nline 1 (2): cost "), "{both}");
}

#[test]
fn a_value_that_equals_another_is_shown_as_that() {
    let text = nir("(kernel (divergent u32 x y) (let a (umin x y)) a (imul (umin a y) y))");
    let folder =
        Folder::new().with("a.nir", &text).with("mine/a.rules", "again: (umin (umin ?a ?b) ?b) => (umin ?a ?b)");
    let run =
        json(&folder.expect(0, &format!("explain a.nir {ONLY_MINE} --set features.three_operand=false --json")).out);
    let minima = find(&text, "umin");
    assert_eq!(
        run["shaders"][0]["wins"][0]["after"],
        serde_json::json!([{ "name": minima[1].0, "expression": minima[0].0 }])
    );
}

#[test]
fn a_value_that_comes_down_to_a_part_of_its_own_code_has_both_expressions() {
    let kernel = "(kernel (divergent bool c Some) (let Both (bcsel c Some false)) Both)";
    let folder =
        Folder::new().with("k.sexp", kernel).with("mine/a.rules", "is-and: (bcsel ?c ?a false) => (iand ?c ?a)");
    let run = json(&folder.expect(0, &format!("explain k.sexp {ONLY_MINE} --json")).out);
    let win = &run["shaders"][0]["wins"][0];
    assert_eq!(win["before"], serde_json::json!([{ "name": "Both", "expression": "(bcsel c Some false)" }]), "{win:#}");
    assert_eq!(win["after"], serde_json::json!([{ "name": "Both", "expression": "(iand c Some)" }]));
    assert!(
        folder.expect(0, &format!("explain k.sexp {ONLY_MINE} --graph Both")).out.contains("\"Both: 1 bits, divergent")
    );
}

#[test]
fn why_names_what_stood_in_a_rules_way() {
    let rules = "\
used: (fadd (fmul ?a ?b) (fmul ?a ?c)) => (fmul ?a (fadd ?b ?c)) needs reassoc
dearer: (frcp ?a) => (fmul (frsq ?a) (frsq ?a))
guarded: (frcp ?a) => (frcp (fabs ?a)) if (not (constant ?a)) (not-negative ?a)
narrow: (frcp@16 ?a) => (frcp (fneg (fneg ?a)))
other: (frcp (fadd ?a 1.0)) => ?a
huge: (frcp (fadd ?a #k)) => (fmul ?a (fmul #k 3e38))
same: (frcp ?a) => (frcp ?a)
absent: (fsin ?a) => (fcos ?a)
a1: (fsqrt ?a) => (ffloor ?a)
a2: (ffloor ?a) => (fceil ?a)
a3: (fceil ?a) => (ftrunc ?a)
a4: (ftrunc ?a) => (ffract ?a)
a5: (ffract ?a) => (fexp2 ?a)
a6: (fexp2 ?a) => (flog2 ?a)
a7: (flog2 ?a) => (fround_even ?a)
";
    let text =
        nir("(kernel (divergent f32 s x y z) (fadd (fmul s (fmul x z)) (fmul s y)) (frcp (fadd z 3.0)) (fsqrt y))");
    let factors = "(kernel (divergent f32 s x y) (fadd (fmul s x) (fmul s y)) (fadd x y))";
    let folder = Folder::new().with("a.nir", &text).with("b.nir", nir(factors)).with("mine/a.rules", rules);
    let ask =
        |rest: &str| json(&folder.expect(0, &format!("explain {ONLY_MINE} --json {rest}")).out)["shaders"][0].clone();
    for (question, outcome, reason) in [
        ("b.nir --why used", "used", ""),
        ("b.nir --why used --float exact", "permission", "`no-reassoc`"),
        ("a.nir --why dearer", "not-chosen", "v_mul_f32 in place of v_rcp_f32 would cost 1.0"),
        ("a.nir --why guarded", "condition", "`(not-negative ?a)` does not hold"),
        ("a.nir --why narrow", "pattern", "a width"),
        ("a.nir --why other", "pattern", "all matches but `1.0`"),
        ("a.nir --why huge", "meaningless", "infinity"),
        ("a.nir --why same", "known", "other rules"),
        ("a.nir --why a7", "budget", "rounds"),
    ] {
        let place = &ask(question)["places"][0];
        assert!(
            place["outcome"] == outcome && place["reason"].as_str().unwrap().contains(reason),
            "{question}: {place}"
        );
    }
    assert_eq!(
        ask("a.nir --why absent")["notes"].as_array().unwrap().last().unwrap(),
        "The operation at its root is not there."
    );
    assert_eq!(ask("b.nir --why used --without used")["places"], serde_json::json!([]));
    let (name, line) = &find(&text, "fadd")[1];
    for at in [name.clone(), line.to_string()] {
        let places = ask(&format!("a.nir --why used --at {at}"))["places"].clone();
        assert_eq!((places.as_array().unwrap().len(), &places[0]["line"]), (1, &(*line).into()));
    }
}

#[test]
fn graphviz_reads_the_graph_and_shows_a_rules_name_as_it_is() {
    let (text, name) = (nir(NEEDS_TWO_STEPS), r#"a"]\N&lt"#);
    let folder = Folder::new().with("a.nir", &text).with("mine/a.rules", TWO_STEPS.replace("absorb", name));
    let root = &find(&text, "iand")[1].0;
    let run = folder.shell(&format!("set -o pipefail; shirr explain a.nir {ONLY_MINE} --graph {root} | dot -Tjson"));
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    let drawing = json(&run.out);
    let objects = drawing["objects"].as_array().unwrap();
    let texts = |object: &Value| {
        object["_ldraw_"].as_array().unwrap().iter().filter_map(|op| op["text"].as_str().map(String::from)).collect()
    };
    let lines: Vec<Vec<String>> = objects.iter().map(texts).collect();
    assert!(
        lines.iter().any(|lines| lines[0].starts_with("(iand ") && lines.get(1) == Some(&format!("by {name}"))),
        "{lines:?}"
    );
    assert!(lines.iter().any(|lines| lines[0].starts_with(&format!("{root}: 32 bits"))));
    let chosen = objects.iter().zip(&lines).filter(|(object, _)| object["fillcolor"] == "palegreen");
    assert_eq!(chosen.filter(|(_, lines)| lines[0].starts_with("(v_")).count(), 1);
}

#[test]
fn a_wrong_question_is_wrong_usage_and_a_bad_shader_costs_only_itself() {
    let folder =
        Folder::new().with("in/a.nir", nir(NEEDS_TWO_STEPS)).with("in/b.nir", "junk").with("mine/a.rules", TWO_STEPS);
    for (rest, message) in [
        ("in/a.nir --why spraed", "no rule named `spraed`"),
        ("in/a.nir --why spread --at %999", "`%999` is not the name or the line of a value"),
        ("in/a.nir --graph e99999", "`e99999` is not"),
        ("in --graph %1", "one shader"),
        ("in/a.nir --without nothing", "no rule, rule file or folder named `nothing`"),
        ("in/a.nir --greedy a", "--greedy"),
    ] {
        let run = folder.expect(2, &format!("explain {ONLY_MINE} {rest}"));
        assert!(run.err.contains(message), "{rest}: {}", run.err);
    }
    let taken = Folder::new().with("mine/a.rules", "\ncommute: (fneg (fneg ?a)) => ?a");
    assert!(taken.run(&["explain", "(fneg x)", "--rules", "mine"]).err.contains("a.rules:2: `commute` is the name"));
    let run = folder.expect(1, &format!("explain in {ONLY_MINE}"));
    assert!(run.out.ends_with("1 shader explained; 1 failed\n") && run.err.contains("b.nir"), "{}", run.out);
}
