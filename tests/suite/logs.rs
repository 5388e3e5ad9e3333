//! Logs as inputs, and the versions of Mesa.

use shirr::capture::log::{LeftOut, Shader};
use shirr::capture::{Capture, Gpu, Log};
use shirr::nir::infer_divergence;
use shirr::target::adreno::printed::printed_figures;
use shirr::target::adreno::stats::Stats;

use crate::corpus;
use crate::folder::{Folder, example, json};

/// Mesa 26.2 on a fragment, a compute and a vertex shader.
const RADV: &str = include_str!("../../examples/logs/radv.log");
const TURNIP: &str = include_str!("../../examples/logs/turnip.log");
const LOGS: [(&str, Gpu); 2] = [(RADV, Gpu::Navi21), (TURNIP, Gpu::A750)];

fn read(text: &str) -> Log {
    Log::read(text.as_bytes()).unwrap()
}

/// Each shader's name and text, or else its error.
fn shaders(text: &str, gpu: Gpu) -> Vec<Result<(String, String), String>> {
    let log = read(text);
    let one = |shader| log.capture(shader, Some(gpu)).map(|_| (shader.name.clone(), log.text(shader).unwrap()));
    log.shaders.iter().map(|shader| one(shader).map_err(|error| error.to_string())).collect()
}

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(at, line)| change(at, line) + "\n").collect()
}

/// The number of the first line that holds a text.
fn line_of(text: &str, part: &str) -> usize {
    1 + text.lines().position(|line| line.contains(part)).unwrap()
}

/// The part of a log from the first line that holds one text, up to the next that holds another.
fn between<'a>(text: &'a str, from: &str, to: &str) -> &'a str {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let start = text.find(from).unwrap();
    &text[line_start(start)..line_start(start + from.len() + text[start + from.len()..].find(to).unwrap())]
}

#[test]
fn logs_compile_whole_and_are_compared_with_mesa() {
    for ((text, gpu), count, printed) in [(LOGS[0], 3, "Instructions: "), (LOGS[1], 6, " prog ")] {
        let folder = Folder::new().with("game.log", text.repeat(2));
        let run = folder.expect(0, &format!("compile game.log -t {gpu} -o out -e none --json"));
        assert!(run.err.starts_with(&format!("game.log: {count} shaders, and {count} repeats\n")), "{}", run.err);
        let counts = text.lines().filter(|line| gpu != Gpu::A750 || line.contains(" instr, "));
        let count_in = |line: &str| line.split_once(printed)?.1.split(' ').find_map(|word| word.parse::<u64>().ok());
        let totals = &json(&run.out)["totals"][gpu.name()];
        assert_eq!(totals["compared"], count);
        assert_eq!(totals["figures"]["instructions"]["mesa"], counts.filter_map(count_in).sum::<u64>());
        assert_eq!(folder.names("out/game").len(), 3 * count);

        let run = folder.expect(2, "compile game.log -o out");
        assert!(run.err.contains("game.log: this log does not say which GPU it is for: give that with --target"));
    }
}

#[test]
fn twenty_shaders_of_each_driver_and_version_compile() {
    let logs = [("radv-26.1", "vega10"), ("radv-26.2", "navi21"), ("turnip-26.1", "a750"), ("turnip-26.2", "a750")];
    for (name, gpu) in logs {
        let log = format!("{}/tests/logs/{name}.log", env!("CARGO_MANIFEST_DIR"));
        let run = Folder::new().run(&["compile", &log, "-t", gpu, "-o", "out", "-e", "none", "--json"]);
        assert_eq!(run.status, 0, "{}", run.err);
        assert!(json(&run.out)["totals"][gpu]["compared"].as_u64().unwrap() >= 20, "{name}");
    }
}

#[test]
fn captures_of_mesa_26_2_verify_in_its_code_and_in_ours() {
    let (captures, folder) = (format!("{}/tests/logs/26.2.captures", env!("CARGO_MANIFEST_DIR")), Folder::new());
    assert_eq!(folder.run(&["verify", &captures]).out.lines().next(), Some("5 shaders verified in Mesa's code"));
    let run = folder.run(&["compile", &captures, "-o", "out", "-e", "none"]);
    assert_eq!(run.out.lines().last(), Some("5 shaders compiled and verified"), "{}", run.err);
}

#[test]
fn geometry_prologs_and_epilogs_are_left_out() {
    let kinds = |text| read(text).left_out.into_iter().map(|(reason, (count, _))| (reason, count)).collect::<Vec<_>>();
    let (radv, turnip) = (include_str!("../logs/radv-26.1.log"), include_str!("../logs/turnip-26.1.log"));
    assert_eq!(kinds(radv), [(LeftOut::Stage, 1), (LeftOut::Internal, 1), (LeftOut::Unlinked, 2)]);
    assert_eq!(kinds(turnip), [(LeftOut::Stage, 1), (LeftOut::Merged, 1)]);
}

#[test]
fn other_commands_read_logs_and_pipes() {
    let first = between(RADV, "shader: MESA_SHADER_FRAGMENT", "shader: MESA_SHADER_");
    let text = format!("{first}{}", between(RADV, "shader: MESA_SHADER_COMPUTE", "shader: MESA_SHADER_"));
    let folder = Folder::new().with("game.log", &text);
    folder.expect(0, "compile game.log -t navi21 -o out -e none");
    assert!(folder.expect(0, "verify game.log out").out.starts_with("2 shaders verified\n"));
    assert!(folder.expect(0, "verify game.log -t navi21").out.starts_with("2 shaders verified in Mesa's code\n"));
    folder.expect(0, "report out --html page.html --no-explain");
    assert!(folder.read("page.html").contains("v_interp_p1_f32_e32"), "the page has Mesa's listing");

    // The same shaders elsewhere in another log come from the cache.
    let run = folder.shell("(echo started; cat game.log) | shirr compile /dev/stdin -t navi21 -o piped -e none");
    assert!(run.err.contains("0 shaders compiled anew"), "{}", run.err);
    assert_eq!(folder.files("piped/stdin"), folder.files("out/game"));
}

#[test]
fn an_error_has_its_line_in_the_log_even_from_the_cache() {
    let text = between(RADV, "shader: MESA_SHADER_FRAGMENT", "shader: MESA_SHADER_").replace("@export_amd", "@frob");
    let folder = Folder::new().with("a.log", &text).with("b.log", format!("one\ntwo\n{text}"));
    for (name, shift) in [("a.log", 0), ("b.log", 2)] {
        let run = folder.expect(1, &format!("compile {name} -t navi21 -o out -e none"));
        let expected =
            format!("{name}:{}: unsupported intrinsic `@frob`; a log names", line_of(&text, "@frob") + shift);
        assert!(run.err.contains(&expected), "{}", run.err);
    }
}

#[test]
fn prefixes_and_other_lines_change_nothing() {
    let changes: [fn(usize, &str) -> String; 9] = [
        |_, line| format!("{line}\r"),
        |_, line| format!("\x1b[32m{line}\x1b[0m"),
        |at, line| format!("[{:5}.{at:06}] {line}", at / 7),
        |at, line| format!("2026-10-30T08:08:{:02}.{at:07}Z {line}", at % 60),
        |at, line| format!("{} deck game[812]: {}", ["Jan 31 23:59:59", "Feb  1 00:00:00"][at / 99 % 2], line.trim()),
        |at, line| {
            format!("10-30 08:08:01.{:03}  4711  4730 I MESA    : {}", at % 999, line.replace("MESA: info:", ""))
        },
        |at, line| {
            format!("{line}\n{}.125:0124:0128:fixme:d3d:frob_%1 @stub (1)\ninfo:  Presenter: 2 images", 900 + at / 9)
        },
        |_, line| format!("{line}\nLoading level 3; please wait\nwarning: slow frame\nTU: info: Created an instance"),
        |_, line| {
            line.replace("shader: MESA", "[cube] 50%:shader: MESA")
                .replace("MESA: info: [cube] 50%:", "50%MESA: info: ")
        },
    ];
    for (text, gpu) in LOGS {
        let clean = shaders(text, gpu);
        assert!(clean.iter().all(Result::is_ok), "{clean:?}");
        for (number, change) in changes.into_iter().enumerate() {
            assert!(shaders(&each_line(text, change), gpu) == clean, "change {number} on {gpu}");
        }
        let wide: Vec<u8> = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        assert_eq!(Log::read(&wide[..]).unwrap().shaders[2].name, read(text).shaders[2].name);
    }
}

#[test]
fn a_message_inside_a_line_is_taken_out_or_fails_its_shader() {
    let text =
        format!("931.002:0124:0128:err:a:b c\n{}", between(RADV, "shader: MESA_SHADER_COMPUTE", "shader: MESA_"));
    let clean = shaders(&text, Gpu::Navi21);
    let mut random = fastrand::Rng::with_seed(1);
    let (start, end) = (text.find("workgroup_size").unwrap(), text.find("After RA").unwrap());
    let mut failed = 0;
    for _ in 0..150 {
        // Mesa writes a word or a number at once.
        let at = random.usize(start..end);
        let at = at + text[at..].find([' ', ',', ')', '\n']).unwrap();
        let with = |message| shaders(&[&text[..at], message, &text[at..]].concat(), Gpu::Navi21);
        for message in ["932.125:0124:0128:fixme:d3d:frob stub\n", "warn:  D3D11: frob\n"] {
            assert!(with(message) == clean, "{message} after {}", &text[at - 40..at]);
        }
        let (broken, line) = (with("Loading level three\n"), text[..at].rsplit('\n').next().unwrap());
        failed += usize::from(broken[0].is_err());
        let meaning = |all: &[Result<(String, String), String>]| {
            let capture = Capture::parse(&all[0].as_ref().ok()?.1, Some(Gpu::Navi21)).unwrap();
            let shader = capture.input.shader;
            Some((
                shader.workgroup_size,
                shader.shared_size,
                shader.instrs().map(|it| it.kind.clone()).collect::<Vec<_>>(),
            ))
        };
        assert!(broken[0].is_err() || meaning(&broken) == meaning(&clean), "after {line}");
    }
    assert!(failed > 50, "{failed}");
}

#[test]
fn a_log_that_is_cut_anywhere_gives_whole_shaders_or_errors() {
    for (text, gpu) in LOGS {
        let text = &text[..text.find("MESA_SHADER_VERTEX").unwrap()];
        let input = |log: &Log, shader: &Shader| log.capture(shader, Some(gpu)).ok();
        let whole = read(text);
        let whole: Vec<_> = whole.shaders.iter().take(2).map(|shader| input(&whole, shader).unwrap()).collect();
        for end in (text.find("source_blake3").unwrap()..text.len() - 99).step_by(397) {
            let log = read(&text[..end]);
            assert!(log.shaders.len() >= text[..end].matches("source_blake3").count(), "a shader is lost at {end}");
            for (shader, whole) in log.shaders.iter().zip(&whole) {
                let Some(cut) = input(&log, shader) else { continue };
                assert_eq!(cut.input, whole.input);
                assert!(!cut.has_binary() || cut.binary() == whole.binary());
                assert_eq!(printed_figures(&cut), printed_figures(whole));
            }
        }
    }
}

#[test]
fn threads_of_turnip_are_told_apart_or_fail() {
    let [first, second] = ["FRAG shader", "CL shader"].map(|stage| between(TURNIP, stage, "NIR (final form)"));
    let other = first.replace("fadd", "fmul").replace("add.f", "mul.f");
    let clean = shaders(&[first, &other, second].concat(), Gpu::A750);
    let mut random = fastrand::Rng::with_seed(2);
    let mut failed = 0;
    for round in 0..60 {
        let mut threads = [first, &other, second].map(str::lines);
        let (mut plain, mut tagged) = (String::new(), String::new());
        for _ in 0..400 {
            let thread = random.usize(..3);
            for line in threads[thread].by_ref().take(random.usize(1..20 + 10 * round)) {
                plain += &format!("{line}\n");
                tagged += &format!("10-30 08:08:01.000 10 1{thread} I MESA : {}\n", &line["MESA: info:".len()..]);
            }
        }
        let apart = shaders(&tagged, Gpu::A750);
        assert!(apart.len() == 3 && apart.iter().all(|shader| clean.contains(shader)), "round {round}");
        let mixed = shaders(&plain, Gpu::A750);
        assert!(mixed.iter().all(|shader| shader.is_err() || clean.contains(shader)), "round {round}");
        assert!(mixed.len() == 3 || mixed.iter().any(Result::is_err), "round {round}");
        failed += mixed.iter().flat_map(|it| it.as_ref().err()).filter(|it| it.contains("on one thread")).count();
    }
    assert!(failed > 60, "{failed}");

    // Whole dumps and whole code do not overlap, but nothing says which code is whose.
    let [nir, other_nir] = [first, &other].map(|text| between(text, "NIR (final", "Native code"));
    let text = [nir, other_nir, &first[nir.len()..], &other[other_nir.len()..]].concat();
    assert!(shaders(&text, Gpu::A750).iter().all(|it| it.as_ref().is_err_and(|it| it.contains("on one thread"))));
    // The same, where the log starts after one thread's NIR.
    let text = [nir, &other[other_nir.len()..], &first[nir.len()..]].concat();
    assert!(shaders(&text, Gpu::A750).iter().all(Result::is_err));
}

#[test]
fn dropped_lines_fail_their_shader() {
    let notice = "MESA: info: chatty : uid=10 expire 3 lines\nMESA: info: @store_output";
    let found = shaders(&TURNIP.replacen("@store_output", notice, 1), Gpu::A750);
    assert!(
        found[0].as_ref().unwrap_err().contains("the logger dropped lines") && found[1..].iter().all(Result::is_ok)
    );
}

#[test]
fn figures_go_only_to_the_shader_that_they_are_of() {
    let lds = |text: &str| {
        let log = read(text);
        let size = |shader| log.capture(shader, Some(Gpu::Navi21)).unwrap().input.lds_size;
        (log.shaders.iter().filter_map(size).collect::<Vec<_>>(), log.remarks().len())
    };
    let vertex = &RADV[RADV.find("shader: MESA_SHADER_VERTEX").unwrap()..];
    let (code, figures) = vertex.split_at(vertex.find("Vertex Shader as ESGS:").unwrap());
    let (other, larger) = (code.replace("fadd", "fmul"), figures.replace("LDS size: 4096", "LDS size: 8192"));
    assert_eq!(lds(&[code, figures, &other, &larger].concat()), (vec![4096, 8192], 0));
    assert_eq!(lds(&[code, &other, figures, figures].concat()), (vec![4096, 4096], 0));
    assert_eq!(lds(&[code, &other, &larger, figures].concat()), (vec![65536, 65536], 1));
    assert!(read(code).remarks()[0].message.ends_with("RADV_DEBUG=shaders,shaderstats prints it"));

    let torn = other.replacen("fmul %", &format!("fmul %\n{figures}"), 1);
    assert!(shaders(&[code, &torn].concat(), Gpu::Navi21)[1].is_err());
}

#[test]
fn the_gpu_comes_from_the_log_or_must_fit_it() {
    let error = |text: &str, gpu| {
        let log = read(text);
        log.capture(&log.shaders[0], gpu).err().map(|error| error.message)
    };
    let described =
        |names: &[&str]| names.iter().fold(RADV.to_owned(), |text, it| text + "Device info:\n name = " + it + "\n");
    assert_eq!(error(&described(&["NAVI21"]), None), None);
    assert!(error(&described(&["NAVI31"]), Some(Gpu::Navi21)).unwrap().starts_with("unsupported GPU `RADV NAVI31`"));
    assert!(error(&described(&["NAVI21", "RENOIR"]), None).unwrap().ends_with("--target"));
    assert_eq!(error(RADV, Some(Gpu::Vega10)).unwrap(), "Mesa's code for this shader is for another GPU than vega10");
    assert!(error(&RADV.replace("; bf810000", "; bfb00000"), Some(Gpu::Navi21)).is_some());
    assert_eq!(error(TURNIP, Some(Gpu::Navi21)).unwrap(), "this is a shader of Turnip, not for navi21");
}

#[test]
fn what_is_not_compiled_is_counted() {
    let shader = between(RADV, "shader: MESA_SHADER_FRAGMENT", "shader: MESA_SHADER_");
    let vertex = between(RADV, "shader: MESA_SHADER_VERTEX", "After RA");
    let geometry = shader.replace("SHADER_FRAGMENT", "SHADER_GEOMETRY").replace("SW (FS)", "SW (VS+GS)");
    let cases = [
        (format!("{vertex}{geometry}"), LeftOut::Stage),
        (shader.replace("HW (PIXEL_SHADER)", "HW (LOCAL_SHADER)"), LeftOut::Merged),
        (shader.replace("flrp_lowered", "internal"), LeftOut::Internal),
        (shader.replace("p_logical_end", "p_jump_to_epilog"), LeftOut::Unlinked),
        ("Vertex prolog\ndisasm:\ns_endpgm ; bf810000\n".into(), LeftOut::Part),
    ];
    for (text, reason) in cases {
        let log = read(&[&text, shader].concat());
        assert_eq!((log.shaders.len(), log.left_out.keys().collect()), (1, vec![&reason]));
        assert!(log.capture(&log.shaders[0], Some(Gpu::Navi21)).is_ok());
    }
}

#[test]
fn captures_may_share_a_file() {
    let captures = [example(Gpu::Vega10, "tonemap.frag"), example(Gpu::A750, "histogram.comp")];
    let both = each_line(&captures.concat(), |at, line| format!("12:00:{at:02} {line}"));
    let folder =
        Folder::new().with("both.capture", both).with("a.capture", &captures[0]).with("b.capture", &captures[1]);
    folder.expect(0, "compile both.capture a.capture b.capture -o out -e none");
    let (together, alone) = (folder.files("out/both"), folder.files("out"));
    assert_eq!(together.len(), 6);
    for name in ["a.bin", "a.json", "b.bin", "b.json"] {
        assert!(together.values().any(|bytes| *bytes == alone[name]), "{name}");
    }
}

#[test]
fn other_versions_are_named() {
    let reads = "and shirr reads the text of Mesa 26.1 and 26.2";
    for version in ["25.0.7-2", "26.0.8", "26.3.0-devel", "27.1.0"] {
        let text = example(Gpu::A750, "tonemap.frag").replacen("driver: Mesa ", &format!("driver: Mesa {version} "), 1);
        let error = Capture::parse(&text, None).unwrap_err();
        assert_eq!(error.to_string(), format!("line 3: this is from Mesa {version}, {reads}"));
    }
    let cases = [
        (RADV, "source_blake3", "source_sha1", "an older"),
        (RADV, "api_subgroup_size: 64", "subgroup_size: 0", "an older"),
        (TURNIP, "with blake3", "with sha1", "an older"),
        (RADV, " arg_upper_bound_u32_amd=0,", "", "a newer"),
        (TURNIP, "(desc_set=0)", "(desc_set=0, access=none)", "a newer"),
    ];
    for (text, from, to, age) in cases {
        let error = Log::read(text.replace(from, to).as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), format!("line {}: this line is from {age} Mesa, {reads}", line_of(text, from)));
    }
    let fused = shaders(&TURNIP.replacen("= fmad", "= ffma", 1), Gpu::A750);
    assert!(fused[0].as_ref().unwrap_err().ends_with("beside `fmad`, `ffma` is fused"));
}

#[test]
fn inferred_divergence_is_acos() {
    let (mut values, mut cautious) = (0, 0);
    for path in [corpus::own(Gpu::Navi21), corpus::captures(Gpu::Navi21)].concat() {
        let text = shirr::text::read(&path).unwrap();
        let nir = &text[text.find("=== NIR Shader").unwrap()..];
        let bare = each_line(nir, |_, line| line.trim().trim_start_matches("div ").trim_start_matches("con ").into());
        let (marked, mut inferred) = (shirr::nir::parse(nir).unwrap(), shirr::nir::parse(&bare).unwrap());
        infer_divergence(&mut inferred);
        for (theirs, ours) in marked.instrs().zip(inferred.instrs()) {
            let Some((mesa, own)) = theirs.def.zip(ours.def) else { continue };
            assert!(own.divergent || !mesa.divergent, "{}: {}", path.display(), mesa.id);
            values += 1;
            cautious += usize::from(own.divergent != mesa.divergent);
        }
        for (theirs, ours) in marked.blocks().into_iter().zip(inferred.blocks()) {
            assert!(
                ours.divergent || !theirs.divergent || theirs.instrs.is_empty(),
                "{}: {}",
                path.display(),
                theirs.id
            );
        }
    }
    assert!(cautious * 200 < values, "{cautious} of {values} are divergent only for shirr");
}

#[test]
fn printed_figures_are_those_of_the_binary() {
    for path in [corpus::own(Gpu::A750), corpus::captures(Gpu::A750)].concat() {
        let capture = Capture::read(&path, None).unwrap();
        let launch = shirr::launch::adreno::Launch::of_mesa(&capture).unwrap();
        let measured = Stats::of_binary(&capture.binary().unwrap(), &launch).unwrap().figures();
        assert_eq!(printed_figures(&capture), Some(measured), "{}", path.display());
    }
}
