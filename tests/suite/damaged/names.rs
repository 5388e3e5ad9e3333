//! Two inputs never share an output, and what they are called stays text.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::folder::{Folder, json};

const COMPILE: &str = "--effort none --no-verify --no-cache";

/// A shader whose code holds a number of its own.
fn shader(number: usize) -> String {
    include_str!("../../shaders/tiny.nir").replace("0x3f812345", &format!("{:#x}", 0x3f81_0000 + number))
}

#[test]
fn each_input_keeps_all_its_files() {
    let long = ["a", "b"].map(|last| format!("{}{last}", "n".repeat(246)));
    let cases: [(&[u8], &str); 13] = [
        (b"A", "A"),
        (b"a", "2/a"),
        (b"b", "b"),
        (b"b.egraph", "2/b.egraph"),
        (b"b.bin/c", "b.bin_/c"),
        (b"run.jsonl/c", "run.jsonl_/c"),
        (b"run", "run"),
        (b"run.jsonl", "run.jsonl"),
        (b"caf\xe8", "caf%E8"),
        (b"caf\xe9", "2/caf%E9"),
        (long[0].as_bytes(), "nnnn"),
        (long[1].as_bytes(), "nnnn"),
        (b"x/b.bin/d", "d"),
    ];
    let folder = Folder::new();
    for (number, (name, _)) in cases.iter().enumerate() {
        let path = folder.path("in").join(OsStr::from_bytes(&[name, &b".capture"[..]].concat()));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, shader(number)).unwrap();
    }
    symlink("x/b.bin/d.capture", folder.path("in/link.capture")).unwrap();
    let run = json(&folder.expect(0, &format!("compile in -o out --export-graphs --json {COMPILE}")).out);
    let stems: Vec<_> = run["shaders"].as_array().unwrap().iter().map(|row| row["stem"].as_str().unwrap()).collect();
    for (number, (_, expected)) in cases.iter().enumerate() {
        let is_its = |stem: &&&str| {
            let is_named = *stem == expected || *expected == "nnnn" && stem.starts_with(expected);
            is_named && folder.read(&format!("out/{stem}.asm")).contains(&format!("{:#x}", 0x3f81_0000 + number))
        };
        let stem = stems.iter().find(is_its).unwrap_or_else(|| panic!("{expected} in {stems:?}"));
        assert_eq!(json(&folder.read(&format!("out/{stem}.json")))["target"], "navi21");
    }
    assert_eq!(folder.read("out/link.asm"), folder.read("out/d.asm"));
    assert_eq!((stems.len(), folder.names("out").len()), (cases.len() + 1, 4 * (cases.len() + 1)));
    assert!(folder.expect(0, "verify in out").out.starts_with("14 shaders verified"));
}

#[test]
fn the_shaders_of_a_log_stay_in_the_run() {
    let log = |first| shader(first) + &shader(first + 1);
    let folder = Folder::new().with("...log", log(0)).with("run.jsonl.log", log(2)).with("a.bin.log", log(4));
    let folder = folder.with("a.capture", shader(6)).with("A.BIN.txt", log(4));
    folder.expect(0, &format!("compile ...log run.jsonl.log a.bin.log a.capture A.BIN.txt -o out {COMPILE}"));
    let mut names = folder.names("out");
    names.retain(|name| name.ends_with(".bin"));
    let folders: Vec<_> = names.iter().map(|name| name.rsplit_once('/').unwrap_or_default().0).collect();
    assert_eq!(folders, [".._", ".._", "2/A.BIN_", "2/A.BIN_", "", "a.bin_", "a.bin_", "run.jsonl_", "run.jsonl_"]);
}

#[test]
fn a_later_command_does_not_overwrite_a_namesake() {
    let folder = Folder::new().with("x/a.nir", shader(1)).with("y/a.nir", shader(2)).with("z/a.nir", shader(1));
    let compile = |status, input: &str| folder.expect(status, &format!("compile {input}/a.nir -o out {COMPILE}")).err;
    compile(0, "x");
    let before = (folder.files("out"), folder.read("out/run.jsonl"));
    let error = compile(2, "y");
    assert!(error.contains("`a` is the result of ") && error.contains("y/a.nir would overwrite it"), "{error}");
    assert_eq!((folder.files("out"), folder.read("out/run.jsonl")), before);

    // A copy may, and so may an input that has been edited or moved.
    compile(0, "z");
    fs::write(folder.path("z/a.nir"), shader(3)).unwrap();
    compile(0, "z");
    fs::remove_file(folder.path("z/a.nir")).unwrap();
    compile(0, "y");
    assert!(folder.read("out/a.asm").contains("0x3f810002"));
}

#[test]
fn no_input_steers_the_terminal() {
    let line = serde_json::json!({
        "name": "a", "application": "\x1bc", "input": "", "setup": { "without": ["\x1bc"] },
        "outcome": { "failed": "\x1bc\r\u{9b}2J" },
    });
    let folder = Folder::new()
        .with("in/\x1bc.capture", "text")
        .with("r/\x1bc.rules", "name: (frob ?a) => ?a")
        .with("model.toml", "\"extend\\u001b\" = 1")
        .with("tiny.nir", shader(0))
        .with("e.toml", "about = \"\\u001bc\"\n[[point]]\nname = \"\\u001bc\"\n[[point]]\nname = \"b\"\n")
        .with("\x1bc/run.jsonl", format!("{{\"format\":1}}\n{line}\n{{\"name\":"));
    let commands = [
        (1, "compile in -o out"),
        (2, "opt (fneg\ta) --rules r"),
        (2, "cost-model model.toml -t a750"),
        (1, "report \x1bc"),
        (1, "report \x1bc --csv"),
        (0, "sweep tiny.nir -o swept --experiment e.toml --effort none"),
    ];
    for (status, command) in commands {
        let run = folder.expect(status, command);
        let text = run.out + &run.err;
        assert!(text.contains('\u{fffd}') && !text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
}

#[test]
fn the_name_of_an_output_stays_in_its_comment() {
    let text = include_str!("../../shaders/a750/frag-stencil.frag.capture").replace("_DATA0", "\0\x0c_DATA0");
    let folder = Folder::new().with("a.capture", text);
    folder.expect(0, &format!("compile a.capture -o out {COMPILE}"));
    assert!(folder.read("out/a.asm").contains("FRAG_RESULT\u{fffd}\u{fffd}_DATA0, mask"));
}

#[test]
fn a_folder_of_rules_is_read_as_people_keep_it() {
    let rule = "; a comment\rmine: (iadd ?a 0) => ?a\r";
    let folder = Folder::new().with("r/MINE.RULES", rule).with("r/._MINE.rules", "\0\x05").with("r/x.rules/y", "");
    symlink("nowhere", folder.path("r/.#MINE.rules")).unwrap();
    folder.expect(0, "opt (fneg\ta) --effort none --rules r --without mine");
}
