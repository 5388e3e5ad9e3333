//! `shirr sweep`, and the experiments that ship.

use serde_json::{Value, json};
use shirr::capture::Gpu;

use crate::folder::{Folder, example, json};

/// Some number of each point of a sweep.
fn column(sweep: &Value, gpu: Gpu, pointer: &str) -> Vec<u64> {
    sweep["targets"][gpu.name()]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.pointer(pointer).unwrap().as_u64().unwrap())
        .collect()
}

const INSTRUCTIONS: &str = "/all/figures/instructions/after";

fn experiment(folder: &Folder, name: &str) -> Value {
    json(&folder.expect(0, &format!("sweep in -o out --effort quick --json --experiment {name}")).out)
}

#[test]
fn a_grid_gives_a_run_a_row_and_a_bar_for_each_point_and_names_failures() {
    let folder = Folder::new().with("in/a.capture", example(Gpu::Navi21, "outline.frag")).with("in/bad.capture", "?");
    let command =
        "sweep in -o out -e none --vary features.dpp=true,false --vary features.dpp_after_allocation=true,false";
    let sweep = json(&folder.expect(1, &format!("{command} --json")).out);
    let counts = column(&sweep, Gpu::Navi21, INSTRUCTIONS);
    assert_eq!(sweep["experiment"]["points"][2]["name"], "false, true");
    assert!(sweep["left_out"]["bad"].as_str().unwrap().starts_with("at true, true: in/bad.capture"));

    folder.expect(0, "compile in/a.capture -o alone -e none --no-cache --set features.dpp=false --set features.dpp_after_allocation=false");
    assert!(folder.files("alone") == folder.files("out/4"));
    assert_eq!(json(&folder.read("alone/a.json"))["figures"]["instructions"], json!(counts[3]));
    assert!(counts[3] > counts[0], "{counts:?}");

    let cell = format!("{} (+{:.2}%)", counts[3], 100.0 * (counts[3] - counts[0]) as f64 / counts[0] as f64);
    let (table, plot) =
        (folder.expect(1, &format!("{command} --figures instructions")).out, folder.read("out/sweep.svg"));
    assert!(table.lines().any(|line| line.starts_with("false, false") && line.ends_with(&cell)), "{table}");
    assert!(plot.contains(&cell) && plot.contains("class=\"hurt\"") && table.contains("\n  bad: "), "{plot}");
}

#[test]
fn a_faulty_sweep_is_refused_before_anything_is_compiled() {
    let folder = Folder::new()
        .with("in/a.capture", example(Gpu::Navi21, "outline.frag"))
        .with("typo.toml", "[[point]]\nname = 'a'\nsett = []");
    let many = format!("--vary prices.trans={}1", "1,".repeat(300));
    let cases = [
        ("--vary prices.trans=1,2,-3", "`prices.trans` takes a number from 0 to 10000, not -3"),
        ("--vary prices.trnas=1,2", "the nearest is `prices.trans`"),
        ("--vary prices.trans=1", "at least two points"),
        ("--vary prices.trans=1,2 --vary prices.trans=3", "varied twice"),
        ("--vary prices.trans=1,2 --figures vgpr", "the nearest is `vgprs`"),
        ("--vary prices.trans=1,2 --count (", "unclosed group"),
        (&many, "at most 256 points"),
        ("--experiment dp", "alias-rt, dpp, objectives, shift-add"),
        ("--experiment alias-rt", "this experiment is about a750, and no input is"),
        ("--experiment typo.toml", "typo.toml:3: unknown field `sett`"),
    ];
    for (options, message) in cases {
        let error = folder.expect(2, &format!("sweep in -o out {options}")).err;
        assert!(error.contains(message) && !folder.path("out").exists(), "{options}: {error}");
    }
}

#[test]
fn a_users_experiment_finds_its_models_and_keeps_its_names_as_text() {
    let file = "about = '<b> & co'\n[[point]]\nname = '</text>'\n[[point]]\nname = 'b'\ncost_model = 'off.toml'";
    let folder = Folder::new()
        .with("in/a.capture", example(Gpu::A750, "outline.frag"))
        .with("lab/mine.toml", file)
        .with("lab/off.toml", "features.preamble = false");
    let counts = column(&experiment(&folder, "lab/mine.toml"), Gpu::A750, INSTRUCTIONS);
    assert!(counts[0] < counts[1], "{counts:?}");
    let plot = folder.read("out/sweep.svg");
    assert!(plot.contains(">&lt;b&gt; &amp; co<") && plot.contains(">&lt;/text&gt;<"), "{plot}");
}

#[test]
fn pricing_alias_rt_removes_the_movs_of_a_uniform_output() {
    let folder = Gpu::ALL
        .iter()
        .fold(Folder::new(), |f, &gpu| f.with(&format!("in/{gpu}.capture"), example(gpu, "outline.frag")));
    let sweep = experiment(&folder, "alias-rt");
    assert_eq!(sweep["targets"].as_object().unwrap().len(), 1);
    assert_eq!(column(&sweep, Gpu::A750, "/counts/0"), [0, 4]);
    let movs = column(&sweep, Gpu::A750, "/all/figures/movs/after");
    assert!(movs[1] < movs[0], "{movs:?}");
}

#[test]
fn each_step_of_the_amd_experiments_changes_the_code_and_saves_instructions() {
    let cases = [
        ("shift-add", "tile-lookup", [0, 1, 3]),
        ("dpp", "nearest-hit", [8, 8, 2]),
        ("dpp", "quad-filter", [12, 0, 0]),
    ];
    for (gpu, (name, shader, lines)) in
        [Gpu::Navi21, Gpu::Vega10].into_iter().flat_map(|gpu| cases.map(|case| (gpu, case)))
    {
        let path = format!("{}/experiments/shaders/{gpu}/{shader}.comp.capture", env!("CARGO_MANIFEST_DIR"));
        let sweep = experiment(&Folder::new().with("in/a.capture", std::fs::read(path).unwrap()), name);
        assert_eq!(column(&sweep, gpu, "/counts/0"), lines, "{gpu}: {shader}");
        let counts = column(&sweep, gpu, INSTRUCTIONS);
        assert!(
            (1..3).all(|at| lines[at] == lines[at - 1] || counts[at] < counts[at - 1]),
            "{gpu}: {shader}: {counts:?}"
        );
    }
}
