//! Large runs in small: the cache, stopping and resuming, and shards.

use std::fs;
use std::process::Stdio;

use shirr::capture::Gpu;

use crate::folder::{Folder, SHIRR, example, json};

const TINY: &str = include_str!("../shaders/tiny.nir");
const COMPILE: &str = "compile in --effort none";

/// A folder `in` with so many different shaders.
fn inputs(count: usize) -> Folder {
    let shader = |at: usize| TINY.replace("3f812345", &format!("3f81{at:04x}"));
    (0..count).fold(Folder::new(), |folder, at| folder.with(&format!("in/app{}-{at:03}.nir", at % 3), shader(at)))
}

/// How many shaders a command really compiled, by the items that it added to the cache.
fn compiled(folder: &Folder, status: i32, command: &str) -> usize {
    fs::create_dir_all(folder.path("cache")).unwrap();
    let before = folder.names("cache").len();
    folder.expect(status, command);
    folder.names("cache").len() - before
}

fn assert_same_run(folder: &Folder, a: &str, b: &str) {
    assert_eq!(folder.names(a), folder.names(b));
    assert!(folder.files(a) == folder.files(b));
    assert_eq!(folder.read(&format!("{a}/run.jsonl")), folder.read(&format!("{b}/run.jsonl")));
}

#[test]
fn the_cache_is_keyed_on_what_decides_the_code_and_on_nothing_else() {
    let folder = inputs(2).with("in/twin.nir", TINY).with("in/twin2.nir", TINY);
    assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out")), 3);
    let again = folder.expect(0, &format!("{COMPILE} -o elsewhere --jobs 1 --target navi21 --set features.dpp=true"));
    assert_eq!(again.err, "0 shaders compiled anew, and the rest came from the cache\n");
    assert!(folder.files("out") == folder.files("elsewhere"));

    let folder = folder.with("m.toml", "prices.trans = 9").with("r/own.rules", "own-a: (imul ?a 0) => 0");
    let model = "--cost-model m.toml";
    for option in ["--float exact", "--no-verify", "--export-graphs", "--set prices.trans=8", model, "--rules r"] {
        assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out {option}")), 3, "{option}");
    }
    assert_eq!(compiled(&folder, 0, "compile in -o out --effort quick"), 3);
    for option in ["--set prices.trans=9", "--set a750.prices.alu=2", "--no-cache --set prices.trans=5"] {
        assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out {option}")), 0, "{option}");
    }
    let folder = folder.with("m.toml", "prices.trans = 7").with("r/own.rules", "own-b: (imul ?a 0) => 0");
    for option in [model, "--rules r"] {
        assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out {option}")), 3, "{option}");
    }
    let folder = folder.with("in/twin.nir", TINY.replace("fmul", "fadd"));
    assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out")), 1);
    assert!(folder.read("out/twin.asm").contains("v_add_f32") && folder.read("out/twin2.asm").contains("v_mul_f32"));

    // A program with one byte more is another build. A shell copies it, since a file that this process is writing
    // may be open in another test's child, and cannot be run.
    let before = folder.names("cache").len();
    assert_eq!(
        folder.shell(&format!("cp \"$(command -v shirr)\" other; echo >>other; ./other {COMPILE} -o out")).status,
        0
    );
    assert_eq!(folder.names("cache").len() - before, 4);
}

#[test]
fn a_damaged_or_useless_cache_and_damaged_outputs_do_no_harm() {
    let folder = inputs(3);
    folder.expect(0, &format!("{COMPILE} -o out"));
    folder.expect(0, &format!("{COMPILE} -o good"));
    let folder = folder.names("cache").iter().fold(folder, |folder, name| folder.with(&format!("cache/{name}"), "?"));
    let folder = folder.with("out/app0-000.asm", "").with("out/app1-001.bin", "?").with("file", "");
    assert_eq!(folder.expect(0, &format!("{COMPILE} -o out")).err, "");
    assert_same_run(&folder, "out", "good");
    let run = folder.expect(0, &format!("{COMPILE} -o third --cache file"));
    assert_eq!(run.err.matches("results are not being cached").count(), 1, "{}", run.err);
    assert_same_run(&folder, "third", "good");
}

#[test]
fn wrong_usage_leaves_an_earlier_run_as_it_was() {
    let folder = inputs(2).with("other/run.jsonl", "{\"format\":2}\n").with("notes/run.jsonl", "mine");
    folder.expect(0, &format!("{COMPILE} -o out"));
    folder.expect(0, &format!("{COMPILE} -o good"));
    for option in ["--set prices.trans=-1", "--shard 0/2", "--shard 3/2", "--shard 1", "--shard 1/0"] {
        folder.expect(2, &format!("{COMPILE} -o out {option}"));
    }
    assert_same_run(&folder, "out", "good");
    for command in [&format!("{COMPILE} -o other"), "report other"] {
        assert_eq!(
            folder.expect(2, command).err,
            "error: other/run.jsonl:1: this run has format 2, and shirr reads 1\n"
        );
    }
    folder.expect(2, &format!("{COMPILE} -o notes"));
    assert_eq!(folder.read("notes/run.jsonl"), "mine");
}

#[test]
fn a_killed_run_names_what_it_lacks_and_resumes() {
    let folder = inputs(8);
    folder.expect(0, &format!("{COMPILE} -o whole --no-cache"));
    // The last shader but one finds a pipe where its assembly goes, and nothing is written to that, so the kill finds the run there.
    let held = "out/app2-002.asm";
    assert_eq!(folder.shell(&format!("mkdir out && mkfifo {held}")).status, 0);
    let mut command = folder.command(SHIRR);
    let mut child = command.args(COMPILE.split(' ')).args(["-j1", "-o", "out"]).stdout(Stdio::null()).spawn().unwrap();
    let finished =
        || fs::read_to_string(folder.path("out/run.jsonl")).unwrap_or_default().matches("\"compiled\"").count();
    while finished() < 6 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let _open = fs::File::create(folder.path(held)).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    fs::remove_file(folder.path(held)).unwrap();

    // As if it had died in the middle of a file and of a line.
    let journal = folder.read("out/run.jsonl") + "{\"name\":\"app2-002\",\"appl";
    let folder = folder.with("out/run.jsonl", journal).with("out/app2-002.asm.part", "v_");
    assert!(folder.expect(1, "report out").out.contains("Left out, unfinished (2):\n  app2-002\n  app2-005\n"));
    // The seventh had reached the cache.
    assert_eq!(compiled(&folder, 0, &format!("{COMPILE} -o out")), 1);
    assert_same_run(&folder, "out", "whole");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let folder = inputs(12);
    folder.expect(0, &format!("{COMPILE} -o whole --no-cache"));
    fs::create_dir(folder.path("out")).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path("out/app0-006.json.part")).unwrap();
    let run = folder.expect(1, &format!("{COMPILE} -o out --jobs 1"));
    assert!(run.err.starts_with("error: out/app0-006: No space left") && run.out.contains("resumes"), "{}", run.err);
    assert_eq!(folder.names("out").len(), 2 * 3);
    assert!(folder.expect(1, "report out").out.contains("Left out, unfinished (10):"));

    assert_eq!(folder.shell(&format!("trap '' XFSZ; ulimit -f 1; shirr {COMPILE} -o out")).status, 1);
    assert!(folder.expect(1, "report out").out.contains("Left out, unfinished (10):"));

    // Now the journal is what cannot grow.
    let run = folder.shell(&format!("trap '' XFSZ; ulimit -f 6; shirr {COMPILE} -o out"));
    assert!(run.status == 1 && run.err.starts_with("error: out/run.jsonl: File too large"), "{}", run.err);
    let report = folder.expect(1, "report out");
    assert!(report.out.contains("Left out, unfinished") && report.err.is_empty(), "{}", report.err);

    folder.expect(0, &format!("{COMPILE} -o out"));
    assert_same_run(&folder, "out", "whole");
}

#[test]
fn merged_shards_equal_the_single_run() {
    let shaders = Gpu::ALL.map(|gpu| (format!("in/{gpu}/outline.capture"), example(gpu, "outline.frag")));
    let folder = shaders.iter().fold(inputs(4), |folder, (name, text)| folder.with(name, text));
    let folder = folder.with("in/{} $(touch x).nir", TINY);
    let report = |status, runs: &str| {
        ["", " --json", " --csv"].map(|form| folder.expect(status, &format!("report {runs}{form}")).out)
    };
    folder.expect(0, &format!("{COMPILE} -o whole --no-cache"));
    let whole = report(0, "whole");
    assert_eq!(json(&whole[1])["shaders"].as_array().unwrap().len(), 3);

    let recipes = concat!(env!("CARGO_MANIFEST_DIR"), "/recipes");
    let task =
        |at| folder.shell(&format!("SLURM_ARRAY_TASK_ID={at} '{recipes}/slurm.sh' 3 array in --effort none")).status;
    assert_eq!([task(1), task(3)], [0, 0]);
    assert!(folder.expect(1, "report array").out.contains("Warning: the run lacks 1 shard: 2/3\n"));
    assert_eq!(task(2), 0);
    assert_eq!([1, 2, 3].map(|at| folder.names(&format!("array/{at}")).len() / 3), [3, 3, 2]);
    assert_eq!(report(0, "array"), whole);
    assert_eq!(report(0, "array --target a750"), report(0, "whole --target a750"));
    assert_eq!(json(&report(0, "array --target a750")[1])["shaders"].as_array().unwrap().len(), 1);
    assert_eq!(report(0, "array/3 array/1 array/2"), whole);
    assert_eq!(report(0, "array/1 array/2 array/3 whole"), report(0, "whole whole"));

    // These shards write to one folder at once, and one has nothing to do.
    let run = folder.shell(&format!("'{recipes}/parallel.sh' 9 shared in 'in/{{}} $(touch x).nir' --effort none"));
    assert_eq!((run.status, &run.out), (0, &whole[0]), "{}", run.err);
    assert!(folder.files("shared") == folder.files("whole") && !folder.path("x").exists());
}
