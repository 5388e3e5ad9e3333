//! Bad input gets an error that names its cause, and never a panic, a hang or runaway memory.

mod captures;
mod checks;
mod edges;
mod limits;
mod names;

use std::fs;
use std::path::Path;

/// The check with this name.
fn check(target: &str) -> checks::Check {
    checks::TARGETS.iter().find(|known| known.0 == target).unwrap().1
}

/// Each file in a folder of `tests/damaged/` goes through that folder's check, and `expected.txt` says what comes of it.
/// `SHIRR_BLESS=1` rewrites that file.
#[test]
fn each_finding_has_its_error() {
    let (root, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/damaged"), String::new());
    for (target, check) in checks::TARGETS {
        for path in shirr::text::files_in(&root.join(target)).unwrap() {
            eprintln!("{}", path.display());
            let outcome = check(&fs::read(&path).unwrap()).map_or_else(|error| error.to_string(), |()| "ok".into());
            found += &format!("{target}/{}: {outcome}\n", path.file_name().unwrap().display());
        }
    }
    let path = root.join("expected.txt");
    if std::env::var_os("SHIRR_BLESS").is_some() {
        fs::write(&path, &found).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.lines().count(), expected.lines().count());
}
