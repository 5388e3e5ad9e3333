//! The command line, run as a user runs it.

use std::fs;

use shirr::capture::Gpu;

use crate::folder::{Folder, example, json};

#[test]
fn a_compiled_shader_verifies_from_its_files_and_a_damaged_one_does_not() {
    for gpu in Gpu::ALL {
        let folder = Folder::new().with("a.frag.capture", example(gpu, "outline.frag"));
        let run = json(&folder.expect(0, "compile a.frag.capture -o out --effort quick --json").out);
        assert_eq!(folder.names("out"), ["a.frag.asm", "a.frag.bin", "a.frag.json"]);
        let record = json(&fs::read_to_string(folder.path("out/a.frag.json")).unwrap());
        assert_eq!((&record["format"], &record["target"]), (&1.into(), &gpu.name().into()));
        assert_eq!(run["totals"][gpu.name()]["figures"]["instructions"]["shirr"], record["figures"]["instructions"]);
        assert!(record["figures"]["instructions"].as_u64().unwrap() > 10);

        folder.expect(0, "verify a.frag.capture");
        folder.expect(0, "verify a.frag.capture out/a.frag.bin");
        let folder = folder.with("other.capture", example(gpu, "tonemap.frag"));
        folder.expect(1, "verify other.capture out/a.frag.bin");
        let binary = fs::read(folder.path("out/a.frag.bin")).unwrap();
        folder.with("out/a.frag.bin", &binary[..24]).expect(1, "verify a.frag.capture out/a.frag.bin");
    }
}

#[test]
fn a_failing_shader_leaves_no_output_and_the_others_go_on() {
    let good = example(Gpu::Navi21, "outline.frag");
    let folder = Folder::new().with("in/a.capture", &good).with("in/b.capture", &good);
    folder.expect(0, "compile in -o out --effort none");
    let line = 1 + good.lines().position(|line| line.contains("= fmul")).unwrap();
    let folder = folder.with("in/a.capture", good.replacen("= fmul", "= frob", 1));
    let run = folder.expect(1, "compile in missing.capture -o out --effort none");
    assert!(run.err.contains(&format!("in/a.capture:{line}: unsupported operation `frob`")), "{}", run.err);
    assert!(run.err.contains("missing.capture: ") && run.out.contains("2 failed"), "{}{}", run.out, run.err);
    assert_eq!(folder.names("out"), ["b.asm", "b.bin", "b.json"]);
}

#[test]
fn inputs_with_one_stem_never_overwrite_each_other_or_an_input() {
    let text = example(Gpu::Navi21, "outline.frag");
    let names = ["in/x/a.capture", "in/y/a.capture", "in/y/a.nir", "in/y/b.capture", "out/c.asm"];
    let folder = names.iter().fold(Folder::new(), |folder, name| folder.with(name, &text));
    folder.expect(0, "compile in in/x/a.capture -o out --effort none --no-verify");
    let binaries: Vec<_> = folder.names("out").into_iter().filter(|name| name.ends_with(".bin")).collect();
    assert_eq!(binaries, ["b.bin", "x/a.bin", "y/2/a.bin", "y/a.bin"]);
    folder.expect(2, "compile out/c.asm -o out");
    assert_eq!(folder.read("out/c.asm"), text);
}

/// A capture with each of Mesa's instructions replaced by the result of `blank`.
fn blanked(capture: &str, blank: fn(&str) -> &'static str) -> String {
    let mut section = "";
    let line = |line| {
        section = str::strip_prefix(line, "=== ").unwrap_or(section);
        let is_code = matches!(section, "ACO IR" | "Assembly" | "IR3 Assembly" | "Binary");
        let is_interface = line.starts_with([';', '@', '=']) || line.ends_with("p_startpgm");
        if is_code && !is_interface { blank(section) } else { line }
    };
    capture.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn output_depends_on_nothing_but_the_shader() {
    for gpu in Gpu::ALL {
        let text = example(gpu, "outline.frag");
        let without = |text: &str, title| {
            let sections = text.split("=== ").filter(|section| !section.starts_with(title));
            sections.collect::<Vec<_>>().join("=== ")
        };
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; 8] = [
            text.clone().into(),
            blanked(&text, |_| "").into(),
            blanked(&text, |section| if section == "Binary" { "0000000000000000" } else { "nop" }).into(),
            without(&without(&without(&text, "Assembly"), "Binary"), "Statistics").into(),
            format!("\u{feff}Saved from a bug report:\r\n\r\n{}\r\nThanks!", text.replace('\n', " \r\n")).into(),
            text.lines().map(|line| format!("MESA: info: {line}\n")).collect::<String>().into(),
            text.replace(' ', "\u{a0}").replace("fmul", "\x1b[1;32mfmul\x1b[0m").into(),
            utf16,
        ];
        let folder =
            forms.iter().enumerate().fold(Folder::new(), |f, (i, form)| f.with(&format!("in/{i}.capture"), form));
        folder.expect(0, "compile in -o out --effort quick --jobs 3 --no-cache");
        folder.expect(0, "compile in/0.capture -o alone --effort quick --jobs 1 --no-cache");
        let (files, alone) = (folder.files("out"), folder.files("alone"));
        assert_eq!(files.len(), 3 * forms.len());
        for (name, bytes) in &files {
            assert!(*bytes == alone[&format!("0{}", &name[1..])], "{gpu}: {name} differs");
        }
    }
}

#[test]
fn bare_nir_needs_a_target() {
    for gpu in Gpu::ALL {
        let text = example(gpu, "outline.frag");
        let nir = text[text.find("shader: MESA").unwrap()..].split("=== ").next().unwrap();
        let folder = Folder::new().with("a.nir", nir);
        assert!(folder.expect(1, "compile a.nir -o out").err.contains("--target"));
        let run = folder.expect(0, &format!("compile a.nir -o out --effort none --target {gpu}"));
        assert!(run.out.contains("not compared"), "{}", run.out);
        folder.expect(0, "verify a.nir out/a.bin");
    }
}

#[test]
fn wrong_usage_has_status_two() {
    let folder = Folder::new().with("a.capture", example(Gpu::A750, "outline.frag")).with("empty/notes.txt", "");
    let options = ["--target a660", "--effort most", "--jobs 0", "--set nothing", "--set no.such=1", "--rules none"];
    for option in options.into_iter().chain(["--cost-model none.toml", "--dump nothing", "empty"]) {
        folder.expect(2, &format!("compile a.capture -o out {option}"));
    }
    folder.expect(2, "compile -o out");
    assert!(folder.expect(1, "compile a.capture -o out --target navi21").err.contains("a capture for a750"));
}

#[test]
fn the_example_kernels_compile_and_show_their_features() {
    let folder = Folder::new().with("kernels", include_str!("../../examples/kernels.sexp"));
    for gpu in Gpu::ALL {
        let run = json(&folder.expect(0, &format!("opt kernels --json --target {gpu}")).out);
        let body = |name: &str| {
            let kernel = run["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap();
            kernel["body"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect::<Vec<_>>()
        };
        // An Adreno instruction may repeat, and so do the work of several.
        let repeats = |line: &&str| line.split_once("(rpt").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
        let operations = |name| body(name).iter().map(|line| 1 + repeats(line)).sum::<usize>();
        assert_eq!(["factor", "no-factor"].map(operations), [5, 8], "{gpu}: {:?}", body("factor"));
        if gpu == Gpu::A750 {
            assert_eq!(body("tint"), [""; 0]);
        } else {
            assert_eq!(body("shared-shift").len(), 2, "{:?}", body("shared-shift"));
            assert!(body("slope").iter().any(|line| line.contains("quad_perm") && !line.starts_with("v_mov")));
        }
    }
}

#[test]
fn a_faulty_kernel_is_named_with_its_line() {
    let deep = "(fneg ".repeat(100_000);
    let cases = [
        ("\n(fadd a b", "2: this `(` is never closed"),
        ("(fadd a b))", "1: expected `(`, found `)`"),
        ("(fneg a)\n(frob a)", "2: unknown operation `frob`"),
        ("(fadd a)", "1: `fadd` takes 2 operands: `(fadd a)`"),
        ("(kernel (uniform u32 a) (iadd a b))", "1: this name is not declared: `b`"),
        ("(kernel (uniform u24 a) a)", "1: expected a type such as f32, u16, i64 or bool: `u24`"),
        ("(kernel (uniform u8 a) (iadd a 256))", "1: expected a constant of 8 bits: `256`"),
        ("(kernel (uniform u8 a) (uniform u16 b) (iadd a b))", "1: `iadd` needs 8 bits here, not 16: `b`"),
        ("(kernel (uniform u8 a))", "1: the kernel has no result"),
        (&deep, "1: a kernel may nest at most 200 deep"),
    ];
    for (text, message) in cases {
        assert_eq!(Folder::new().with("k", text).expect(1, "opt k").err, format!("error: k:{message}\n"));
    }
    assert!(Folder::new().run(&["opt", "(ffma a b 0.5)"]).out.contains("1 instruction"));
}

/// `a` and `b` cost 2 each, or share `s` for 3. Cycles and a subsumed node would make them free.
const EGRAPH: &str = r#"{
    "nodes": {
        "a1": {"op": "alone", "eclass": "a", "cost": 2},
        "a2": {"op": "left", "eclass": "a", "cost": 0, "children": ["s1"]},
        "a3": {"op": "loop", "eclass": "a", "cost": 0, "children": ["b1", "a1"]},
        "a4": {"op": "gone", "eclass": "a", "cost": 0, "subsumed": true},
        "b1": {"op": "alone", "eclass": "b", "cost": 2},
        "b2": {"op": "right", "eclass": "b", "cost": 0, "children": ["s1", "s1"]},
        "c1": {"op": "endless", "eclass": "c", "children": ["c1"]},
        "s1": {"op": "shared", "eclass": "s", "cost": 3},
        "s2": {"op": "circle", "eclass": "s", "cost": 0, "children": ["a1", "b1"]}
    },
    "root_eclasses": ["a", "b"]
}"#;

#[test]
fn extract_shares_and_closes_no_cycle() {
    let folder = Folder::new()
        .with("g.json", EGRAPH)
        .with("saved.json", format!("\u{feff}{}\r\n", EGRAPH.replace('\n', "\r\n")));
    let expected = "s = shared\na = left(s)\nb = right(s, s)\n3 nodes, cost 3, lower bound 3: proven optimal\n";
    assert_eq!(folder.expect(0, "extract g.json").out, expected);
    assert_eq!(folder.expect(0, "extract saved.json").out, expected);
    let full = json(&folder.expect(0, "extract g.json --json").out);
    assert_eq!(full["choices"], json(r#"{"a": "a2", "b": "b2", "s": "s1"}"#));
    let hasty = json(&folder.expect(0, "extract g.json --json --effort none").out);
    assert!(hasty["optimal"] == false && hasty["lower_bound"].as_f64().unwrap() <= 3.0, "{hasty}");
}

#[test]
fn extract_says_what_is_wrong_with_a_graph() {
    let cases = [
        (r#""cost": 3"#, r#""cost": -3"#, "node `s1` costs -3"),
        (r#""cost": 3"#, r#""cost": 1e300"#, "node `s1` costs 1e300"),
        (r#""cost": 3"#, r#""cost": 1e999"#, "out of range at line 10"),
        (r#""cost": 3"#, r#""cost": null"#, "at line 10"),
        (r#"["s1"]"#, r#"["s9"]"#, "node `a2` has the child `s9`, which is not a node"),
        (r#"["a", "b"]"#, "[]", "`root_eclasses` is missing or empty"),
        (r#"["a", "b"]"#, r#"["a", "z"]"#, "the root class `z` has no node"),
        (r#"["a", "b"]"#, r#"["c"]"#, "the root class `c` has no finite term"),
        (r#""nodes""#, r#""knots""#, "missing field `nodes`"),
    ];
    for (right, wrong, message) in cases {
        let text = EGRAPH.replace(right, wrong);
        let run = Folder::new().with("g.json", text).expect(2, "extract g.json");
        assert!(run.err.starts_with("error: g.json: ") && run.err.contains(message), "{wrong}: {}", run.err);
    }
}

#[test]
fn an_exported_graph_has_the_optimum_that_its_record_brackets() {
    for gpu in [Gpu::Navi21, Gpu::A750] {
        let folder = Folder::new().with("a.capture", example(gpu, "tonemap.frag"));
        folder.expect(0, "compile a.capture -o out --effort quick --no-verify --export-graphs");
        let mut exported = folder.files("out");
        let stated = &json(str::from_utf8(&exported["a.json"]).unwrap())["extraction"];
        let found = json(&folder.expect(0, "extract out/a.egraph.json --json").out);
        let [bound, optimum, cheapest, cost] =
            [&stated["lower_bound"], &found["cost"], &stated["cheapest"], &stated["cost"]]
                .map(|cost| cost.as_f64().unwrap());
        assert!(found["optimal"] == true && 0.0 < bound, "{found}");
        assert!(bound < optimum + 1e-6 && optimum < cheapest + 1e-6 && cheapest <= cost, "{stated} against {optimum}");
        assert!(stated["optimal"] == false || cost < optimum + 1e-6, "{stated} against {optimum}");

        // Exporting changes nothing else, and a graph does not outlive its binary.
        folder.expect(0, "compile a.capture -o out --effort quick --no-verify");
        exported.remove("a.egraph.json");
        assert!(folder.files("out") == exported);
    }
}
