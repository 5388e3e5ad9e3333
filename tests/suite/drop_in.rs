//! Drop-ins: the launch state that Turnip gives an override, and the folder that it loads them from.

use std::collections::BTreeSet;

use rayon::prelude::*;
use regex::Regex;
use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiled, Compiler, Effort, Options};
use shirr::launch::Launch;
use shirr::launch::adreno::Kept;
use shirr::{drop_in, verify};

use crate::corpus;
use crate::folder::{Folder, example, json};

/// The text of one of the project's own captures.
fn own(name: &str) -> String {
    let path = corpus::own(Gpu::A750).into_iter().find(|path| path.file_stem().unwrap() == name);
    shirr::text::read(&path.unwrap()).unwrap()
}

fn parse(text: &str) -> Capture {
    Capture::parse(text, None).unwrap()
}

fn hash(text: &str) -> String {
    Kept::hash(&parse(text).input.kept).unwrap().into()
}

fn compiler(drop_in: bool, effort: Effort) -> Compiler {
    Compiler::new(Gpu::A750, &Options { effort, drop_in, ..Options::default() }).unwrap()
}

/// Both checks of an override, on few inputs.
fn check(capture: &Capture, text: &str, compiled: &Compiled) -> shirr::Result<Launch> {
    let options = verify::Options { brief: true, ..Default::default() };
    let (launch, _) = drop_in::verify(capture, text, &compiled.binary, options)?;
    drop_in::check_against_mesa(capture, text).map(|()| launch)
}

/// A text with every match of a pattern replaced. There must be one.
fn edited(text: &str, pattern: &str, new: &str) -> String {
    let pattern = Regex::new(pattern).unwrap();
    assert!(pattern.is_match(text), "no {pattern}");
    pattern.replace_all(text, new).into()
}

#[test]
fn turnip_would_launch_every_own_shader_as_the_back_end_expects() {
    let compiler = compiler(true, Effort::None);
    corpus::own(Gpu::A750).par_iter().for_each(|path| {
        let capture = Capture::read(path, None).unwrap();
        let compiled = compiler.compile(&capture.input).unwrap();
        let launch = check(&capture, &compiled.assembly, &compiled).map_err(|error| error.in_file(path)).unwrap();
        let Launch::Adreno(mut launch) = launch else { panic!("{launch:?}") };
        launch.helpers_end_early = false;
        assert_eq!(Launch::Adreno(launch), compiled.launch, "{}", path.display());
    });
}

#[test]
fn turnip_counts_only_the_registers_that_the_text_shows() {
    let (text, compiler) = (own("vert-in-place.vert"), compiler(true, Effort::None));
    let compiled = compiler.compile(&parse(&text).input).unwrap();
    let registers = |line: &str| {
        let code = edited(&compiled.assembly, "mov.u32u32 r0.w.*", line);
        drop_in::launches(&parse(&text), &code, &compiled.binary).unwrap()[0].registers
    };
    let lines = [
        "(rpt3)mov.u32u32 r2.z, 0",
        "(rpt3)mov.u32u32 (xyzw)r2.z, 0",
        "ldg.u32 r4.w, g[r0.x], 4",
        "mov.u16u16 hr6.x, hr48.x",
        "mov.u32u32 r<a0.x + 40>, r0.x",
        "alias.tex.b32.0 r40.x, r5.x",
    ];
    assert_eq!(lines.map(registers), [3, 4, 5, 4, 2, 6]);

    // No instruction writes this output, and its register must still exist.
    let undefined = edited(&text, r"%2 = @load_input.*", "%2 = undefined");
    let far = parse(&edited(&undefined, r"r1.x (\(VARYING)", "r9.x $1"));
    let compiled = compiler.compile(&far.input).unwrap();
    assert_eq!(drop_in::launches(&far, &compiled.assembly, &compiled.binary).unwrap()[0].registers, 10);
}

#[test]
fn a_normal_result_that_breaks_the_kept_state_is_rejected() {
    let compiler = compiler(false, Effort::None);
    for name in ["outline.frag", "frag-outputs.frag", "vert-attributes.vert"] {
        let capture = parse(&own(name));
        let compiled = compiler.compile(&capture.input).unwrap();
        verify::verify(&capture.input, &compiled.binary, &compiled.launch, Default::default()).unwrap();
        let error = check(&capture, &compiled.assembly, &compiled).unwrap_err();
        assert!(error.message.starts_with("as Turnip would launch it"), "{name}: {error}");
    }
}

#[test]
fn each_part_of_the_kept_state_is_enforced() {
    let compiler = compiler(true, Effort::None);
    let refusal = |name, capture: (&str, &str), text: (&str, &str)| {
        let compiled = compiler.compile(&parse(&own(name)).input).unwrap();
        let capture = parse(&edited(&own(name), capture.0, capture.1));
        check(&capture, &edited(&compiled.assembly, text.0, text.1), &compiled).unwrap_err().message
    };
    const SAME: (&str, &str) = ("^", "");
    for (name, capture, text, message) in [
        ("frag-outputs.frag", ("outputs: r2.z", "outputs: r2.y"), SAME, "FRAG_RESULT_DEPTH"),
        ("tonemap.frag", (r"alias\.rt.*", "nop"), SAME, "FRAG_RESULT_DATA0"),
        ("tonemap.frag", (r"\nnop", "\nalias.rt.b32.0 rt0.x, (0x0)"), SAME, "FRAG_RESULT_DATA0"),
        ("alu-f32-uniform.comp", ("0 early-preamble", "1 early-preamble"), SAME, "an early preamble"),
        ("frag-derivatives.frag", (r"\(eq\)|\d+( last-helper)", "0$1"), SAME, "FRAG_RESULT_DATA0"),
        ("tonemap.frag", SAME, (r"@constlen \d+", "@constlen 104"), "only 100 are sure to fit"),
        ("vert-in-place.vert", SAME, ("^", "@constlen 4\n"), "a variant that has 8"),
        ("vert-in-place.vert", SAME, ("^", "@constlen 12\n"), "a variant that has 8"),
        ("flow-branches.comp", SAME, (r"@branchstack \d+\n", ""), "the branch stack overflows"),
        ("tonemap.frag", SAME, ("^", "@localmem 0\n"), "not a header"),
        ("tonemap.frag", SAME, (r"\n.*end\n", "\n"), "the text's instructions"),
        ("outline.frag", (r"(ldc\S*)\.base\d", "$1"), SAME, "bindless uniform buffers"),
        ("frag-discard.frag", ("kill ", "br "), SAME, "`kill`"),
        ("frag-outputs.frag", (r"\(rpt3\)bary", "(rpt2)bary"), SAME, "varying 3"),
        ("vert-in-place.vert", SAME, (r"(mov\S*) r0.w", "$1 r1.z"), "pass an input on"),
        ("tonemap.frag", (r"\nbary.*|\n\(rpt.*", ""), SAME, "has only"),
        ("tonemap.frag", ("Native code", "Native code (overridden)"), SAME, "without IR3_SHADER_OVERRIDE_PATH"),
        ("tonemap.frag", (r"with blake3 ..", "with blake3 ./"), SAME, "64 hexadecimal digits"),
    ] {
        let error = refusal(name, capture, text);
        assert!(error.contains(message), "{name} with {capture:?} and {text:?}: {error}");
    }
}

#[test]
fn an_override_is_checked_at_a_wave_size_that_the_program_may_require() {
    let text = own("tonemap.frag");
    let compiled = compiler(true, Effort::None).compile(&parse(&text).input).unwrap();
    let sizes = |text: &str| -> Vec<u32> {
        let launches = drop_in::launches(&parse(text), &compiled.assembly, &compiled.binary).unwrap();
        launches.iter().map(|launch| launch.wave_size).collect()
    };
    assert_eq!(sizes(&text), [128]);
    assert_eq!(sizes(&edited(&text, "1 double_threadsize", "0 double_threadsize")), [128, 64]);
}

#[test]
fn code_in_place_stays_there_however_long_the_search() {
    let capture = parse(&own("vert-in-place.vert"));
    let compiled = compiler(true, Effort::Default).compile(&capture.input).unwrap();
    check(&capture, &compiled.assembly, &compiled).unwrap();
    assert!(!Regex::new(r"r1\.[zw]|r[2-9]\.").unwrap().is_match(&compiled.assembly), "{}", compiled.assembly);
}

#[test]
fn of_mesas_instructions_the_compiler_reads_only_the_output_aliases() {
    let (text, compiler) = (own("outline.frag"), compiler(true, Effort::Quick));
    let (start, end) = (text.find("\nshps").unwrap(), text.find("\n; FRAG: outputs").unwrap());
    let aliases: String = text[start..end].split_inclusive('\n').filter(|line| line.contains("alias.rt")).collect();
    let blanked = format!("{}\n{aliases}{}", &text[..start], text[end..].split("=== Binary").next().unwrap());
    let [whole, blanked] = [text, blanked].map(|text| compiler.compile(&parse(&text).input).unwrap());
    assert_eq!((whole.binary, whole.assembly), (blanked.binary, blanked.assembly));
}

#[test]
fn the_folder_holds_the_verified_results_of_the_last_command() {
    let [a, b] = ["outline.frag", "vert-in-place.vert"].map(own);
    let [file_a, file_b] = [&a, &b].map(|text| format!("{}.asm", hash(text)));
    let folder = Folder::new().with("in/a.capture", &a).with("in/b.capture", &b);
    folder.expect(0, "compile in -o out -e none");
    assert!(folder.expect(1, "verify in out --drop-in").err.contains("as Turnip would launch it"));

    // The normal results are in the cache, and must not be taken from there.
    let said = folder.expect(0, "compile in -o out -e none --drop-in").out;
    assert!(said.contains("2 overrides written") && said.contains("not on a GPU"), "{said}");
    assert!(said.contains(&format!("IR3_SHADER_OVERRIDE_PATH={} ", folder.path("out/overrides").display())), "{said}");
    assert!(folder.read(&format!("out/overrides/{file_a}")).ends_with(&folder.read("out/a.asm")));
    assert_eq!(json(&folder.read("out/b.json"))["drop_in"]["hash"], hash(&b));
    assert!(folder.expect(0, "report out").out.contains("--effort none --drop-in"));
    let folder = folder.with("other/a.capture", &b);
    folder.expect(2, "compile other -o out -e none");
    assert_eq!(folder.names("out/overrides").len(), 2);
    folder.expect(0, "verify in out");

    // A file that someone has changed fails verification, and is neither removed nor replaced.
    let changed = folder.read(&format!("out/overrides/{file_b}")).replace("mul.f", "add.f");
    let folder = folder.with(&format!("out/overrides/{file_b}"), &changed);
    assert!(folder.expect(1, "verify in out").err.contains("not the result that shirr wrote"));
    assert!(folder.expect(1, "compile in -o out -e none --drop-in").err.contains("another file has its name"));
    folder.expect(0, "compile in/b.capture -o out -e none");
    assert_eq!(folder.files("out/overrides"), [(file_b, changed.into())].into());

    let changed = folder.read("out/a.asm").replace("mul.f", "add.f");
    let folder = folder.with("out/a.asm", changed);
    assert!(folder.expect(1, "verify in/a.capture out/a.bin").err.contains("has changed since"));
}

#[test]
fn a_shared_hash_gets_a_file_only_if_one_result_suits_all_its_shaders() {
    let main = own("vert-in-place.vert");
    // Like a binning variant, this has the position alone. Its result is as short, and sorts first.
    let binning = edited(&main, r".*@store_output.*VARYING_SLOT_VAR0.*\n", "");
    let folder = Folder::new().with("in/main.capture", &main).with("in/binning.capture", &binning);
    let said = json(&folder.expect(0, "compile in -o out -e none --drop-in --json").out);
    assert_eq!(said["overrides"]["hashes"], serde_json::json!([{ "hash": hash(&main), "stems": ["binning", "main"] }]));
    assert_eq!(folder.names("out/overrides"), [format!("{}.asm", hash(&main))]);
    folder.expect(0, "verify in out");

    let other = edited(&main, "fneg", "fabs");
    let unreadable = edited(&main, "fneg", "frob");
    for (twin, compiled) in [(other, "3 shaders compiled"), (unreadable, "2 shaders compiled")] {
        std::fs::write(folder.path("in/twin.capture"), twin).unwrap();
        let run = folder.expect(1, "compile in -o out -e none --drop-in");
        assert!(run.out.contains(compiled) && run.out.contains("0 overrides written; 1 withheld"), "{}", run.out);
        assert!(run.err.contains("no override for binning, main, twin: they share a hash"), "{}", run.err);
        assert!(folder.names("out/overrides").is_empty());
    }
}

#[test]
fn a_log_gives_a_file_for_each_variant() {
    let log = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/logs/turnip.log")).unwrap();
    let folder = Folder::new().with("game.log", &log);
    folder.expect(0, "compile game.log -t a750 -o out -e none --drop-in");
    let title = Regex::new(r"Native code.* blake3 (\w+):").unwrap();
    let hashes: BTreeSet<String> = title.captures_iter(&log).map(|title| format!("{}.asm", &title[1])).collect();
    assert!(log.contains("BVERT") && hashes.len() > 3);
    assert_eq!(folder.names("out/overrides"), Vec::from_iter(hashes));
    folder.expect(0, "verify game.log out");
}

#[test]
fn nothing_is_written_that_could_not_be_checked() {
    let text = own("outline.frag");
    let nir = text[text.find("shader: MESA").unwrap()..].split("=== ").next().unwrap();
    let folder = Folder::new()
        .with("a.capture", &text)
        .with("b.nir", nir)
        .with("c.capture", example(Gpu::Navi21, "outline.frag"));
    for (status, arguments, message) in [
        (2, "a.capture --no-verify", "cannot be used with"),
        (2, "a.capture c.capture", "--drop-in is for a750"),
        (1, "b.nir -t a750", "needs a capture or a log"),
        (0, "a.capture --shard 1/2", "a shard writes no overrides"),
    ] {
        let run = folder.expect(status, &format!("compile {arguments} -o out -e none --drop-in"));
        assert!((run.out + &run.err).contains(message), "{arguments}: {}", run.err);
        assert!(!folder.path("out/overrides").exists(), "{arguments}");
    }
}
