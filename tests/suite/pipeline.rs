//! Compiling and verifying through the library.

use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiler, Effort, Options};
use shirr::verify::{Report, verify};

/// A compiler with the shipped rules and cost model.
pub fn compiler(gpu: Gpu, effort: Effort) -> Compiler {
    Compiler::new(gpu, &Options { effort, ..Options::default() }).unwrap()
}

/// Compiles a capture or bare NIR, and verifies the result.
pub fn check(compiler: &Compiler, gpu: Gpu, text: &str) -> shirr::Result<Report> {
    let input = Capture::parse(text, Some(gpu))?.input;
    let compiled = compiler.compile(&input)?;
    verify(&input, &compiled.binary, &compiled.launch, Default::default())
}
