//! The project's own shaders, which cover whole families of operations, compiled and verified.

use rayon::prelude::*;
use shirr::capture::Gpu;
use shirr::compile::Effort;

use crate::{corpus, pipeline};

fn compile_all(gpu: Gpu) {
    let compiler = pipeline::compiler(gpu, Effort::Quick);
    let check = |path: &std::path::PathBuf| pipeline::check(&compiler, gpu, &shirr::text::read(path)?);
    let paths = corpus::own(gpu);
    let errors: Vec<_> =
        paths.par_iter().filter_map(|path| Some(check(path).err()?.in_file(path).to_string())).collect();
    assert!(paths.len() > 50 && errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn own_shaders_verify_on_navi21() {
    compile_all(Gpu::Navi21);
}

#[test]
fn own_shaders_verify_on_vega10() {
    compile_all(Gpu::Vega10);
}

#[test]
fn own_shaders_verify_on_a750() {
    compile_all(Gpu::A750);
}
