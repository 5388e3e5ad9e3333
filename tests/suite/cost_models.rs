//! Cost models: their keys, their files, and what they can and cannot do to the code.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;
use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiled, Compiler, Effort, Options};
use shirr::cost::CostModel;
use shirr::figures::Figure;
use shirr::verify::verify;

use crate::folder::{Folder, example, json};

/// Compiles and verifies an example.
fn compile(gpu: Gpu, name: &str, options: &Options) -> Compiled {
    let input = Capture::parse(&example(gpu, name), None).unwrap().input;
    let compiled = Compiler::new(gpu, options).unwrap().compile(&input).unwrap();
    verify(&input, &compiled.binary, &compiled.launch, Default::default())
        .unwrap_or_else(|e| panic!("{gpu} {options:?}: {e}"));
    compiled
}

#[test]
fn the_keys_in_the_manual_are_those_that_ship() {
    let cells = include_str!("../../docs/cost-models.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let keys = cells.flat_map(|cell| cell.split('`').step_by(2)).filter(|key| key.contains('.'));
    let documented: BTreeSet<String> = keys.map(String::from).collect();
    let models = Gpu::ALL.map(|gpu| CostModel::shipped(gpu).unwrap());
    let general = |key: String| match key.split('.').collect::<Vec<_>>()[..] {
        ["refactor", "float" | "integer", "hoistable" | "uniform" | "divergent", last] => {
            format!("refactor.TYPE.SPREAD.{last}")
        }
        _ => key,
    };
    let shipped: BTreeSet<String> = models.iter().flat_map(|model| model.values().into_keys()).map(general).collect();
    let odd: Vec<_> = shipped.symmetric_difference(&documented).collect();
    assert!(odd.is_empty(), "docs/cost-models.md and cost_models/ differ in {odd:?}");
}

#[test]
fn every_figure_has_a_weight_and_every_shipped_value_is_allowed() {
    for gpu in Gpu::ALL {
        let figures = compile(gpu, "outline.frag", &Options { effort: Effort::None, ..Options::default() }).figures;
        let known: BTreeSet<_> = Figure::of(gpu.family()).map(|figure| figure.name).collect();
        assert_eq!(figures.into_keys().collect::<BTreeSet<_>>(), known, "src/figures.rs");
        let printed = Folder::new().expect(0, &format!("cost-model --target {gpu}")).out;
        let folder = Folder::new().with("all.toml", &printed);
        assert_eq!(folder.expect(0, &format!("cost-model all.toml --target {gpu}")).out, printed);
    }
}

#[test]
fn later_and_narrower_values_win() {
    let base =
        "[navi21.prices]\nfma = 4\n[amd.prices]\nfma = 3\nlds = 3\n[prices]\nfma = 2\nlds = 2\nvmem = 2\nsmem = 2";
    let folder = Folder::new().with("models/base.toml", base).with(
        "models/top.toml",
        "\u{feff}extends = ['navi21', 'pressure', 'base.toml']\r\n\r\n[prices]\r\nvmem = 5\r\nexport = 5\r\n",
    );
    let model = json(&folder.expect(0, "cost-model models/top.toml --set prices.export=.5 --json").out);
    let values = ["fma", "lds", "smem", "vmem", "export"].map(|name| model["values"][format!("prices.{name}")].clone());
    assert_eq!(json!(values), json!([4.0, 3.0, 2.0, 5.0, 0.5]));
    assert!(model["values"]["objective.vgprs"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_fault_is_named_with_its_file_its_line_and_the_nearest_name() {
    let unknown =
        |key: &str, nearest: &str| format!("navi21's cost model has no key `{key}`: the nearest is `{nearest}`");
    let cases = [
        ("[prices]\n\nvalu = 1\ntrnas = 2", format!("m:4: {}", unknown("prices.trnas", "prices.trans"))),
        ("[feature]\ndpp = false", format!("m:2: {}", unknown("feature.dpp", "features.dpp"))),
        ("sdwa = false", format!("m:1: {}", unknown("sdwa", "features.sdwa"))),
        ("[objective]\nvgpr = 1", format!("m:2: {}", unknown("objective.vgpr", "objective.vgprs"))),
        ("[extractoin]", format!("m:1: {}", unknown("extractoin", "extraction.loop_weight"))),
        ("[a750.waits]\nss_cylce = 1", "m:2: a750's cost model has no key `waits.ss_cylce`: the nearest is `waits.ss_cycle`".into()),
        ("features.alias_rt = true", "m:1: navi21's cost model has no key `features.alias_rt`: write `adreno.features.alias_rt` to set it for that family alone".into()),
        ("\nprices.valu = -1", "m:2: `prices.valu` takes a number from 0 to 10000, not -1".into()),
        ("prices.valu = nan", "m:1: `prices.valu` takes a number from 0 to 10000, not nan".into()),
        ("prices.valu = '1'", "m:1: `prices.valu` takes a number from 0 to 10000, not \"1\"".into()),
        ("features.dpp = 0", "m:1: `features.dpp` takes true or false, not 0".into()),
        ("flatten.uniform = 1.5", "m:1: `flatten.uniform` takes a whole number from 0 to 10000, not 1.5".into()),
        ("extraction.loop_weight = 0", "m:1: `extraction.loop_weight` takes a number from 1 to 64, not 0".into()),
        ("objective.occupancy = 1", "m:1: `objective.occupancy` takes a number from -10000 to 0, since more of it is better, not 1".into()),
        ("objective.latency = -1", "m:1: `objective.latency` takes a number from 0 to 10000, not -1".into()),
        ("a750.limits.compute_consts = 513", "m:1: `limits.compute_consts` takes a whole number from 1 to 512, not 513".into()),
        ("vega10.features.dpp8 = true", "m:1: `features.dpp8` cannot be switched on: shirr has no such instructions for vega10".into()),
        ("extends = 'instructions'\nobjective.instructions = 0", "m: every weight under `objective` is 0, so no program is better than another".into()),
        ("\nextends = 'cylces'", "m:2: there is no cost model `cylces`: the nearest that ships is `cycles`".into()),
        ("extend = 'cycles'", "m:1: there is no key `extend`: the nearest is `extends`".into()),
        ("[prices]\nextends = 'cycles'", "m:2: `extends` belongs above the first table".into()),
        ("extends = 'a750'", "m:1: this model is for a750, and a shader is for navi21".into()),
        ("extends = 'circle'", "circle:2: `m` extends itself".into()),
        ("extends = 'faulty'", "faulty:3: `features.dpp` takes true or false, not 1".into()),
        ("prices.valu = 1\nprices.valu = 2", "m:2: duplicate key".into()),
    ];
    for (text, message) in cases {
        let folder =
            Folder::new().with("m", text).with("circle", "\nextends = 'm'").with("faulty", "\n\nfeatures.dpp = 1");
        assert_eq!(folder.expect(2, "cost-model m").err, format!("error: {message}\n"));
    }
}

#[test]
fn the_extremes_of_a_model_still_give_right_code() {
    for gpu in Gpu::ALL {
        let model = CostModel::shipped(gpu).unwrap();
        // Each key takes the first of some values that it allows. The emulator knows only the GPU's own instructions.
        for values in [&["true", "10000", "512", "64", "-10000"][..], &["false", "0", "1", "2"]] {
            let allowed = |key: String| {
                let value = values.iter().find(|value| model.clone().set(&key, value).is_ok())?;
                Some((key, value.to_string()))
            };
            let keys =
                model.values().into_keys().filter(|key| key != "objective.instructions" && !key.ends_with("_consts"));
            compile(
                gpu,
                "outline.frag",
                &Options { effort: Effort::Quick, set: keys.filter_map(allowed).collect(), ..Options::default() },
            );
        }
    }
}

#[test]
fn each_ready_objective_beats_another_at_its_own_figure() {
    let aims: [(Gpu, &[&[&str]]); 2] = [
        (Gpu::Navi21, &[&["instructions"], &["latency", "inverse_throughput"], &["code_size"], &["vgprs"]]),
        (Gpu::A750, &[&["instructions"], &["instructions", "ss_stall", "sy_stall"], &["code_size"], &["registers"]]),
    ];
    for (gpu, aims) in aims {
        let figures = ["instructions", "cycles", "size", "pressure"].map(|name| {
            let options =
                Options { effort: Effort::Quick, cost_model: Some(Path::new(name).into()), ..Options::default() };
            ["tonemap.frag", "skinning.vert"].map(|shader| compile(gpu, shader, &options).figures)
        });
        for (own, aim) in aims.iter().enumerate() {
            let sums =
                figures.each_ref().map(|all| all.iter().flat_map(|one| aim.iter().map(|&name| one[name])).sum::<u64>());
            assert!(sums.iter().any(|&other| other > sums[own]), "{gpu} {aim:?}: {sums:?}");
        }
    }
}
