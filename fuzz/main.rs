//! libFuzzer's entry to the check that `SHIRR_FUZZ_TARGET` names.

#![no_main]

#[path = "../tests/suite/damaged/checks.rs"]
mod checks;

use std::sync::LazyLock;

static CHECK: LazyLock<checks::Check> = LazyLock::new(|| {
    // Handing work to another thread would take longer than the work.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("this is the first pool");
    let name = std::env::var("SHIRR_FUZZ_TARGET").unwrap_or_default();
    checks::TARGETS.iter().find(|target| target.0 == name).expect("SHIRR_FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Errors are formatted too, since that is what becomes of them.
    _ = CHECK(bytes).map_err(|error| error.to_string());
});
