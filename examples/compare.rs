//! Compiles captures through the library, and prints their instructions beside Mesa's.
//!
//! `cargo run --release --example compare examples/a750/*.capture`

use shirr::{Compiler, Shader};

fn main() -> shirr::Result<()> {
    let compiler = Compiler::default();
    for path in std::env::args_os().skip(1) {
        let shader = Shader::read(&path, None)?;
        let ours = compiler.compile(&shader)?.figures()["instructions"];
        let mesa = compiler.mesa_figures(&shader)?.map_or("none".into(), |figures| figures["instructions"].to_string());
        println!("{}: Mesa {mesa}, shirr {ours}", path.display());
    }
    Ok(())
}
