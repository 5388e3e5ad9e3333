//! Compiling and verifying through the library.

use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiler, Effort, Options};
use shirr::verify::{self, Report};

/// A compiler with the shipped rules and cost model.
pub fn compiler(gpu: Gpu, effort: Effort) -> Compiler {
    Compiler::new(gpu, &Options { effort, ..Options::default() }).unwrap()
}

/// Compiles a capture or bare NIR, and verifies the result.
pub fn check(compiler: &Compiler, gpu: Gpu, text: &str) -> shirr::Result<Report> {
    check_with(compiler, gpu, text, verify::Options::default())
}

/// The same on the first few inputs that give a result, for tests of many programs.
pub fn check_briefly(compiler: &Compiler, gpu: Gpu, text: &str) -> shirr::Result<Report> {
    check_with(compiler, gpu, text, verify::Options { brief: true, ..verify::Options::default() })
}

fn check_with(compiler: &Compiler, gpu: Gpu, text: &str, options: verify::Options) -> shirr::Result<Report> {
    let input = Capture::parse(text, Some(gpu))?.input;
    let compiled = compiler.compile(&input)?;
    verify::verify(&input, &compiled.binary, &compiled.launch, options)
}
