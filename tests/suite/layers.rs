//! The modules of `src/` import one another in one direction only, as `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// For each module at the top of the crate, the others that it names outside its tests.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let [comment, named] = [r"//.*", r"\bcrate::(\w+|\{[^}]*\})"].map(|pattern| Regex::new(pattern).unwrap());
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for file in walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let relative = file.strip_prefix(&source).unwrap().with_extension("");
        if file.extension() == Some("rs".as_ref()) && !relative.iter().any(|part| part == "tests") {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = comment.replace_all(text.split("\nmod tests {").next().unwrap(), "");
            let words = named.captures_iter(&code).flat_map(|found| {
                found.get(1).unwrap().as_str().split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from)
            });
            imports.entry(relative.iter().next().unwrap().to_string_lossy().into()).or_default().extend(words);
        }
    }
    let modules: BTreeSet<String> = imports.keys().cloned().collect();
    imports.iter_mut().for_each(|(module, named)| named.retain(|other| other != module && modules.contains(other)));
    imports
}

/// All that a module imports, directly or not.
fn reached<'a>(imports: &'a BTreeMap<String, BTreeSet<String>>, module: &str) -> BTreeSet<&'a str> {
    let (mut reached, mut todo) = (BTreeSet::new(), Vec::from_iter(&imports[module]));
    while let Some(next) = todo.pop() {
        if reached.insert(next.as_str()) {
            todo.extend(&imports[next]);
        }
    }
    reached
}

#[test]
fn no_module_is_part_of_a_cycle() {
    let imports = imports();
    assert!(reached(&imports, "cli").is_superset(&["compile", "regalloc", "ir", "nir"].into()));
    let cyclic: Vec<_> =
        imports.iter().filter(|(module, _)| reached(&imports, module).contains(module.as_str())).collect();
    assert!(cyclic.is_empty(), "{cyclic:#?}");
}

#[test]
fn the_verifier_knows_no_compiler_the_extractor_no_gpu_and_the_shared_passes_no_target() {
    let imports = imports();
    for (module, strangers) in [
        ("verify", &["ir", "target", "compile"][..]),
        ("extract", &["ops", "capture"]),
        ("select", &["target"]),
        ("schedule", &["target"]),
        ("regalloc", &["target"]),
    ] {
        let reached = reached(&imports, module);
        assert!(strangers.iter().all(|stranger| !reached.contains(stranger)), "{module} imports {reached:?}");
    }
}
