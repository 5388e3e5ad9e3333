//! The shader corpus, which lives outside the checkout: at `$SHIRR_SHARED`, or else in `../shared`.

use std::path::{Path, PathBuf};

use shirr::capture::Gpu;

/// The folder that holds `corpus/`, `large/` and `tools/`, if it is there.
pub fn shared() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    let folder = std::env::var_os("SHIRR_SHARED").map_or_else(beside, PathBuf::from);
    let found = folder.join("corpus").is_dir();
    if !found {
        eprintln!("no corpus in {}: its shaders are skipped", folder.display());
    }
    found.then_some(folder)
}

/// The captures in a folder, sorted.
pub fn captures_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "capture"));
    paths.sort();
    paths
}

/// The corpus's captures for a target; none without the corpus.
pub fn captures(gpu: Gpu) -> Vec<PathBuf> {
    shared().map_or(Vec::new(), |shared| captures_in(&shared.join("corpus").join(gpu.name())))
}

/// The large shaders' captures for a target; none without the corpus.
pub fn large(gpu: Gpu) -> Vec<PathBuf> {
    shared().map_or(Vec::new(), |shared| captures_in(&shared.join("large").join(gpu.name())))
}

/// The captures of the example shaders for a target.
pub fn examples(gpu: Gpu) -> Vec<PathBuf> {
    in_checkout("examples", gpu)
}

/// The project's own captures for a target: the examples, and the shaders that cover whole families of operations.
pub fn own(gpu: Gpu) -> Vec<PathBuf> {
    [examples(gpu), in_checkout("tests/shaders", gpu)].concat()
}

fn in_checkout(folder: &str, gpu: Gpu) -> Vec<PathBuf> {
    captures_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(gpu.name()))
}
