//! The library's interface, beyond its doctests.

use std::fs;

use shirr::{Compiler, Effort, Gpu, Options, Shader};

use crate::folder::{Folder, example};

fn compiler(effort: Effort) -> Compiler {
    Compiler::new(Options { effort, ..Options::default() })
}

#[test]
fn it_gives_the_files_of_the_command() {
    let compiler = compiler(Effort::Quick);
    for gpu in Gpu::ALL {
        let folder = Folder::new().with("a.capture", example(gpu, "outline.frag"));
        folder.expect(0, "compile a.capture -o out --effort quick");
        let program = compiler.compile(&Shader::read(folder.path("a.capture"), None).unwrap()).unwrap();
        assert_eq!(program.binary(), fs::read(folder.path("out/a.bin")).unwrap());
        assert_eq!([program.assembly(), program.record()], [folder.read("out/a.asm"), folder.read("out/a.json")]);
    }
}

#[test]
fn a_small_stack_is_enough_for_a_deep_shader() {
    let chain: String = (0..1500).map(|n| format!("(let v{} (fabs (fadd v{n} x)))", n + 1)).collect();
    let nest = format!("{}v1500{}", "(fmul x ".repeat(190), ")".repeat(190));
    let text = format!("(kernel (divergent f32 v0 x) {chain} {nest})");
    let work = move || compiler(Effort::None).compile(&Shader::kernel(&text, Gpu::Vega10)?);
    let program = std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap().unwrap();
    assert!(program.figures()["valu"] >= 1690);
}

#[test]
fn an_error_names_what_is_at_fault() {
    let text = example(Gpu::Navi21, "outline.frag");
    let line = 1 + text.lines().position(|line| line.contains("= fmul")).unwrap() as u32;
    let folder = Folder::new().with("a.capture", text.replacen("= fmul", "= frob", 1)).with("my/a.rules", "\nbad: (");
    let path = folder.path("a.capture");
    let error = Shader::read(&path, None).and_then(|shader| compiler(Effort::None).compile(&shader)).unwrap_err();
    assert_eq!((error.file, error.line), (Some(path), Some(line)));

    let kernel = Shader::kernel("(fadd a b)", Gpu::A750).unwrap();
    let faulty = Compiler::new(Options { rules: Some(folder.path("my")), ..Options::default() });
    let error = faulty.compile(&kernel).unwrap_err();
    assert_eq!((error.file, error.line), (Some(folder.path("my/a.rules")), Some(2)));

    let plain = compiler(Effort::None);
    assert_eq!(plain.mesa_figures(&kernel), Ok(None));
    let program = plain.compile(&kernel).unwrap();
    let error = Shader::parse(&text, None).unwrap().verify(program.binary(), program.record(), 0).unwrap_err();
    assert_eq!(error.message, "this is a binary for a750, not for navi21");
}
