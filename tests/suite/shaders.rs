//! SPIR-V and GLSL as inputs, through a real Mesa. `scripts/test` gets one.

use shirr::capture::Gpu;

use crate::folder::{Folder, json};

const VERTEX: &str = "#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 tint;
layout(binding = 0) uniform Camera { mat4 view; };
layout(location = 0) out vec4 colour;
layout(location = 1) out float unread;
void main() { gl_Position = view * vec4(position, 1); colour = tint; unread = sin(position.x); }
";

const FRAGMENT: &str = "#version 450
layout(constant_id = 3) const int TAPS = 2;
layout(constant_id = 4) const bool GAMMA = false;
layout(location = 0) in vec4 colour;
layout(binding = 1) uniform sampler2D images[TAPS];
layout(location = 0) out vec4 result;
void main() {
    result = colour;
    for (int i = 0; i < TAPS; i++) result += texture(images[i], colour.xy);
    if (GAMMA) result = sqrt(result);
}
";

/// Its array's length is an expression that the reflection crate cannot evaluate.
const COMPUTE: &str = "#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool WIDE = true;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Floats { float floats[]; };
shared uint tile[WIDE ? 2 * gl_WorkGroupSize.x : gl_WorkGroupSize.x];
void main() {
    uint at = gl_LocalInvocationIndex;
    tile[at] = words[at];
    barrier();
    floats[at] = float(tile[at ^ 1]);
}
";

fn folder() -> Folder {
    Folder::new().with("a.vert", VERTEX).with("a.frag", FRAGMENT).with("b.comp", COMPUTE)
}

fn run_in_shell(folder: &Folder, line: &str) {
    let run = folder.shell(line);
    assert_eq!(run.status, 0, "{line}\n{}{}", run.out, run.err);
}

/// How many lines of a capture's machine code hold a word.
fn count(capture: &str, word: &str) -> usize {
    let code = capture.split("\n=== ").find(|it| it.starts_with("Assembly") || it.starts_with("IR3 Assembly"));
    code.unwrap().lines().filter(|line| line.contains(word)).count()
}

#[test]
fn glsl_becomes_verified_code_and_a_comparison_in_one_command() {
    for gpu in Gpu::ALL {
        let folder = folder();
        let run = json(&folder.expect(0, &format!("compile . --target {gpu} --spec 0=64 -e quick --json")).out);
        assert_eq!(run["totals"][gpu.name()]["compared"], 3, "{run}");
        let binaries: Vec<_> = folder.names("shirr-out").into_iter().filter(|name| name.ends_with(".bin")).collect();
        assert_eq!(binaries, ["a.frag.bin", "a.vert.bin", "b.bin"]);
        assert!(folder.read("shirr-out/b.mesa.txt").contains("workgroup_size: 64, 1, 1"));
        folder.expect(0, "verify shirr-out/b.mesa.txt shirr-out/b.bin");
        folder.expect(0, &format!("verify a.frag --target {gpu}"));
    }
}

#[test]
fn two_stages_of_one_name_stay_apart_in_two_commands() {
    let folder = folder();
    for name in ["a.vert", "a.frag"] {
        folder.expect(0, &format!("capture {name} -t vega10 -o out"));
    }
    assert_eq!(folder.names("out"), ["a.frag.capture", "a.vert.capture"]);
}

#[test]
fn a_second_run_sees_the_changed_shader_and_not_its_own_captures() {
    let folder = Folder::new().with("a.frag", FRAGMENT);
    let size = |folder: &Folder| {
        let run = json(&folder.expect(0, "compile . -t navi21 -e none --json").out);
        assert_eq!(run["shaders"].as_array().unwrap().len(), 1);
        run["shaders"][0]["mesa"]["instructions"].as_u64().unwrap()
    };
    let before = size(&folder);
    let folder = folder.with("a.frag", FRAGMENT.replace("TAPS = 2", "TAPS = 4"));
    assert!(size(&folder) > before);
    folder.expect(0, "report shirr-out --html page.html --no-explain");
    assert!(folder.read("page.html").contains("image_sample"));

    let folder = folder.with("a.frag", "#version 450\nvoid main() { oops }\n");
    folder.expect(1, "compile . -t navi21");
    assert_eq!(folder.names("shirr-out"), [""; 0]);
}

#[test]
fn constants_formats_and_wave_size_reach_the_driver() {
    let folder = folder();
    let capture = |options: &str| folder.expect(0, &format!("capture -t navi21 {options}")).out;
    let plain = capture("a.frag");
    assert_eq!([count(&plain, "image_sample"), count(&plain, "v_sqrt"), count(&plain, "compr")], [2, 0, 1]);
    let changed = capture("a.frag --spec TAPS=5 --spec 4=true --color-format r32g32b32a32_sfloat --wave-size 32");
    assert_eq!([count(&changed, "image_sample"), count(&changed, "v_sqrt"), count(&changed, "compr")], [5, 4, 0]);
    assert!(plain.contains("subgroup size: 64") && changed.contains("subgroup size: 32"));
    assert_eq!(count(&capture("a.vert"), "8_8_8_8_UNORM"), 0);
    assert_eq!(count(&capture("a.vert --vertex-format 1=R8G8B8A8_UNORM"), "8_8_8_8_UNORM"), 1);
    assert_eq!(count(&capture("a.vert --mesa-env RADV_DEBUG=nongg"), "exp prim"), 0);
    assert!(count(&folder.shell("RADV_DEBUG=nongg shirr capture a.vert -t navi21").out, "exp prim") > 0);
}

#[test]
fn linking_removes_what_the_fragment_shader_does_not_read() {
    for (gpu, sine) in [(Gpu::Vega10, "v_sin_f32"), (Gpu::A750, "sin ")] {
        let folder = folder();
        folder.expect(0, &format!("capture . -t {gpu} -o alone"));
        folder.expect(0, &format!("capture . -t {gpu} -o linked --link"));
        let sines = ["alone", "linked"].map(|run| count(&folder.read(&format!("{run}/a.vert.capture")), sine));
        assert_eq!(sines, [1, 0]);
        assert_eq!(folder.read("alone/b.capture"), folder.read("linked/b.capture"));
        folder.expect(0, "compile linked/a.vert.capture linked/a.frag.capture -e quick");
    }
}

#[test]
fn only_a_compute_shader_is_left_unlinked() {
    let folder = Folder::new().with("x.comp/a.compose.vert", VERTEX).with("x.comp/a.compose.frag", FRAGMENT);
    let folder = folder.with("x.comp/b.comp", COMPUTE);
    folder.expect(0, "capture x.comp -t a750 -o out --link");
    assert_eq!(count(&folder.read("out/a.compose.vert.capture"), "sin "), 0);
}

#[test]
fn a_module_with_two_entry_points_needs_their_names() {
    let folder = folder();
    let glslang =
        |file, entry| format!("glslangValidator -V {file} -e {entry} --source-entrypoint main -o {entry}.spv");
    let line = [glslang("a.vert", "vs"), glslang("a.frag", "fs"), "spirv-link vs.spv fs.spv -o both.spv".into()];
    run_in_shell(&folder, &line.join(" && "));
    assert!(folder.expect(1, "capture both.spv -t a750").err.contains("--entry: vs, fs"));
    assert!(folder.expect(0, "capture both.spv -t a750 --entry fs").out.contains("executable: FS"));
    folder.expect(0, "capture both.spv -t a750 --entry vs --entry fs --link -o out");
    assert_eq!(folder.names("out"), ["both.fs.capture", "both.vs.capture"]);
    assert_eq!(count(&folder.read("out/both.vs.capture"), "sin "), 0);
}

#[test]
fn shaders_as_people_save_them_give_the_same_capture() {
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let including = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"body.h\"\n";
    let body = FRAGMENT.replace("#version 450", "").replace("TAPS = 2", "TAPS = COUNT");
    let folder = folder().with("-x y.frag.glsl", wide(&FRAGMENT.replace('\n', "\r\n")));
    let folder = folder.with("src/top.glsl", including).with("include/body.h", body);
    run_in_shell(&folder, "glslangValidator --target-env vulkan1.3 a.frag -o module");
    let swapped: Vec<u8> =
        std::fs::read(folder.path("module")).unwrap().chunks(4).flat_map(|it| it.iter().rev()).copied().collect();
    let folder = folder.with("swapped.spv", swapped);

    let code = |arguments: &[&str]| {
        let run = folder.run(&[&["capture", "-t", "a750"], arguments].concat());
        run.out.split_once("=== Binary").unwrap_or_else(|| panic!("{}", run.err)).1.to_owned()
    };
    let clean = code(&["a.frag"]);
    let macros = ["src/top.glsl", "--stage", "frag", "-I", "include", "-DCOUNT=2"];
    for arguments in [&["--", "-x y.frag.glsl"][..], &macros, &["module"], &["swapped.spv"]] {
        assert_eq!(code(arguments), clean, "{arguments:?}");
    }
}

#[test]
fn a_shader_for_opengl_compiles() {
    let source = "#version 330\nuniform sampler2D a, b; uniform float k; in vec2 uv; out vec4 colour;
        void main() { colour = mix(texture(a, uv), texture(b, uv), k); }";
    let folder = Folder::new().with("a.frag", source);
    folder.expect(0, "compile a.frag -t vega10 -e quick");
    assert_eq!(folder.read("shirr-out/a.asm").matches("image_sample").count(), 2);
}

#[test]
fn each_mistake_is_named() {
    let folder = folder().with("typo.frag", FRAGMENT.replace("= colour", "= color")).with("text.spv", "; SPIR-V");
    let folder = folder.with("a.geom", "").with("c.capture", "").with("half/libvulkan_radeon.so", "");
    run_in_shell(&folder, "glslangValidator -V a.frag -o whole.spv && head -c 600 whole.spv > cut.spv");
    for (status, arguments, message) in [
        (2, "compile a.frag", "a.frag: SPIR-V and GLSL name no GPU: give one with --target"),
        (2, "compile c.capture --link", "cannot change a capture"),
        (2, "capture a.frag -t navi21 --mesa half", "has no libamdgpu_noop_drm_shim.so with it"),
        (2, "capture a.frag -t a750 --mesa half", "half holds no Mesa with libvulkan_freedreno.so"),
        (2, "capture a.frag -t a750 --color-format RGBA8_UNORM", "no Vulkan format is called `RGBA8_UNORM`"),
        (2, "capture a.frag a.vert -t a750 -o one.capture", "several shaders need a folder"),
        (2, "capture c.capture -t a750 -o .", "would overwrite this input"),
        (1, "capture typo.frag -t a750", "typo.frag:8: 'color' : undeclared identifier"),
        (1, "compile a.geom -t a750", "a.geom: shirr compiles vertex, fragment and compute shaders"),
        (1, "capture text.spv -t a750", "text.spv: this is not a SPIR-V binary"),
        (1, "capture cut.spv -t a750", "cut short"),
        (1, "capture a.frag -t a750 --entry other", "no entry point is called `other`: the module has main"),
        (1, "capture a.frag -t a750 --spec TAP=1", "no specialization constant is called `TAP`"),
        (1, "capture a.frag -t a750 --spec TAPS=1.5", "the constant `TAPS` is i32, and `1.5` is not"),
        (1, "capture a.frag -t a750 --color-format R8_UINT", "location 0 needs numbers like those of R8G8B8A8_UNORM"),
        (1, "capture a.frag -t a750 --color-format 2=R8_UNORM", "location 2 is given a format, but has no colour"),
        (1, "capture a.frag -t a750 --color-format D16_UNORM", "no colour target of format D16_UNORM"),
        (1, "capture a.frag -t a750 --samples 3", "no targets of 3 samples"),
        (1, "capture a.frag -t vega10 --wave-size 32", "vega10 has no waves of 32 lanes"),
        (1, "capture a.frag b.comp -t a750 --link", "--link needs one vertex shader and one fragment shader"),
    ] {
        let said = folder.expect(status, arguments).err;
        assert!(said.contains(message), "shirr {arguments}\n{said}");
    }
}

#[test]
fn a_crash_in_the_driver_is_one_shaders_error() {
    let crash = "#include <stdio.h>\n#include <stdlib.h>
        __attribute__((constructor)) static void die(void) { fputs(\"last words\\n\", stderr); abort(); }";
    let folder = folder().with("crash.c", crash).with("my mesa/lib/libvulkan_radeon.so", "");
    run_in_shell(&folder, "cc -shared -fPIC crash.c -o 'my mesa/lib/libamdgpu_noop_drm_shim.so'");
    let run = folder.run(&["capture", "a.frag", "-t", "navi21", "--mesa", "my mesa"]);
    assert!(
        run.status == 1 && run.err.contains("a.frag: Mesa crashed") && run.err.contains("last words"),
        "{}",
        run.err
    );

    // This module stores a value that it never defines.
    let damage = "glslangValidator -V a.frag -o a.spv && spirv-dis a.spv | sed 's/OpStore %result .*/OpStore %result %none/' \
        | spirv-as --target-env vulkan1.0 -o bad.spv -";
    run_in_shell(&folder, damage);
    let run = folder.expect(1, "capture bad.spv a.vert -t navi21 -o out");
    assert!(run.err.contains("bad.spv: Mesa failed, and the SPIR-V is not valid"), "{}", run.err);
    assert_eq!(folder.names("out"), ["a.vert.capture"]);
}
