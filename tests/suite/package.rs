//! What a user gets from `cargo install`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use walkdir::WalkDir;

use crate::folder::{Folder, Run, json};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn cargo(arguments: &str) -> String {
    let run = Run::of(Command::new(env!("CARGO")).current_dir(ROOT).args(arguments.split(' ')).arg("--locked"));
    assert_eq!(run.status, 0, "{}", run.err);
    run.out
}

fn files(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(path).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}

#[test]
fn the_package_holds_every_file_that_is_embedded() {
    let root = Path::new(ROOT).canonicalize().unwrap();
    let packaged: BTreeSet<_> = cargo("package --list --allow-dirty").lines().map(|name| root.join(name)).collect();
    let embeds = Regex::new(r#"include_(?:str|bytes|dir)!\(\s*"([^"]+)""#).unwrap();
    let mut needed = BTreeSet::new();
    for source in files(root.join("src")).filter(|path| path.extension() == Some("rs".as_ref())) {
        for found in embeds.captures_iter(&fs::read_to_string(&source).unwrap()) {
            let path = source.with_file_name(found[1].replace("$CARGO_MANIFEST_DIR", ROOT));
            needed.extend(files(path.canonicalize().unwrap()));
        }
        needed.insert(source);
    }
    assert!(needed.contains(&root.join("cost_models/a750.toml")) && needed.contains(&root.join("scripts/get-mesa")));
    assert_eq!(needed.difference(&packaged).next(), None, "`include` in Cargo.toml lacks it");
}

#[test]
fn no_locked_dependency_asks_for_a_newer_rust() {
    let numbers = |version: &str| -> Vec<u32> { version.split('.').take(2).map(|it| it.parse().unwrap()).collect() };
    let metadata = json(&cargo("metadata --format-version 1 --filter-platform host-tuple"));
    let packages = metadata["packages"].as_array().unwrap().iter();
    let asked =
        packages.filter_map(|package| Some((numbers(package["rust_version"].as_str()?), package["name"].as_str())));
    let (newest, name) = asked.max().unwrap();
    assert_eq!(newest, numbers(env!("CARGO_PKG_RUST_VERSION")), "{name:?}");
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    let complete = |line: &str| {
        let call = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _shirr shirr "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        folder
            .shell(&format!("source <(shirr completions bash); COMP_WORDS=({line}); {call}; echo ${{COMPREPLY[*]}}"))
            .out
    };
    assert_eq!(complete("shirr comp"), "compile completions\n");
    assert_eq!(complete("shirr rules ablate --extr"), "--extraction-only\n");
    assert_eq!(complete("shirr opt --target v"), "vega10\n");
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = json(&folder.expect(0, &format!("completions {shell} --json")).out)["script"].to_string();
        assert!(script.contains("cost-model") && !script.contains(shirr::driver::CHILD_COMMAND), "{shell}");
    }
}
