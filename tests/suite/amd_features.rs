//! The hardware features that extraction decides on AMD, each with its switch. Every program here is verified too.

use shirr::capture::{Capture, Gpu};
use shirr::compile::{Compiler, Effort, Options};
use shirr::kernel::Kernel;
use shirr::verify::verify;

const BOTH: [Gpu; 2] = [Gpu::Navi21, Gpu::Vega10];

/// The arithmetic instructions of a shader, with some features switched off.
fn arithmetic(capture: &Capture, off: &[&str]) -> Vec<String> {
    let set = off.iter().map(|feature| (format!("features.{feature}"), "false".to_owned())).collect();
    let compiler =
        Compiler::new(capture.input.gpu, &Options { effort: Effort::Quick, set, ..Options::default() }).unwrap();
    let compiled = compiler.compile(&capture.input).unwrap();
    verify(&capture.input, &compiled.binary, &compiled.launch, Default::default()).unwrap();
    let frame = ["v_interp", "exp", "s_waitcnt", "s_nop", "s_endpgm", "s_code_end", "s_wqm", "s_mov_b32 m0"];
    let lines =
        compiled.assembly.lines().map(str::trim).filter(|line| !frame.iter().any(|start| line.starts_with(start)));
    lines.map(str::to_owned).collect()
}

fn kernel(gpu: Gpu, text: &str, off: &[&str]) -> Vec<String> {
    arithmetic(&Kernel::parse_all(text).unwrap()[0].to_capture(gpu).unwrap(), off)
}

fn count(code: &[String], part: &str) -> usize {
    code.iter().filter(|line| line.contains(part)).count()
}

#[test]
fn a_shift_with_two_uses_takes_two_instructions() {
    for gpu in BOTH {
        let text = "(kernel (uniform u32 a) (divergent u32 b) (iadd (iadd (ishl a 3) 4) (iadd (ishl a 3) b)))";
        assert_eq!(kernel(gpu, text, &[]).len(), 2);
    }
}

#[test]
fn shifts_join_scalar_sums_as_the_switches_say() {
    let text = "(kernel (uniform u32 a b c) (divergent u32 x)
        (let shifted (ishl a 2)) (ixor x (umul_high (iadd shifted b) (iadd shifted c))))";
    for gpu in BOTH {
        assert_eq!(count(&kernel(gpu, text, &[]), "s_lshl2_add_u32"), 2);
        assert_eq!(count(&kernel(gpu, text, &["shared_scalar_shifts"]), "s_lshl2_add_u32"), 0);
        assert_eq!(count(&kernel(gpu, text, &["scalar_shift_add"]), "s_lshl2_add_u32"), 0);
    }
}

#[test]
fn three_operand_forms_have_a_switch() {
    let forms = [
        ("(iadd (iadd a b) c)", "v_add3_u32"),
        ("(iadd (ishl a 5) b)", "v_lshl_add_u32"),
        ("(ishl (iadd a b) c)", "v_add_lshl_u32"),
        ("(ior (ishl a 5) b)", "v_lshl_or_b32"),
        ("(ior (iand a b) c)", "v_and_or_b32"),
        ("(ior (ior a b) c)", "v_or3_b32"),
        ("(iadd (ixor a b) c)", "v_xad_u32"),
        ("(umax (umax a b) c)", "v_max3_u32"),
        ("(fmin (fmin a b) c)", "v_min3_f32"),
    ];
    for (text, name) in forms {
        let code = kernel(Gpu::Vega10, text, &[]);
        assert!(code.len() == 1 && code[0].starts_with(name), "{text}: {code:?}");
        assert_eq!(count(&kernel(Gpu::Vega10, text, &["three_operand"]), name), 0, "{text}");
    }
}

#[test]
fn a_derivative_is_a_move_and_a_subtraction() {
    for gpu in BOTH {
        assert_eq!(kernel(gpu, "(ddx x)", &[]).len(), 2);
        assert_eq!(kernel(gpu, "(ddx x)", &["dpp"]).len(), 2);
        assert_eq!(kernel(gpu, "(ddx x)", &["dpp", "dpp_after_allocation"]).len(), 3);
    }
}

/// A fragment shader that exports `%9`, given two varyings `%3` and `%4`, a uniform `%5`, and `%6`, which is `%3` from the
/// lane whose number differs in the bits of `xor`.
fn swizzled(gpu: Gpu, xor: u32, code: &str, off: &[&str]) -> Vec<String> {
    let varying = |id: u32, component: u32| {
        format!(
            "div 32 %{id} = @load_interpolated_input (%1, %0 (0x0)) (base=0, component={component}, dest_type=float32, io location=VARYING_SLOT_VAR0 slots=1)"
        )
    };
    let text = format!(
        "shader: MESA_SHADER_FRAGMENT
        impl main {{
            con block b0:
            con 32 %0 = load_const (0x00000000)
            div 32x2 %1 = @load_vector_arg_amd (base=5, arg_upper_bound_u32_amd=0)
            {}
            {}
            con 32 %5 = @load_scalar_arg_amd (base=1, arg_upper_bound_u32_amd=0)
            div 32 %6 = @masked_swizzle_amd (%3) (swizzle_mask=((id & 31) | 0) ^ {xor}, fetch_inactive=1)
            {code}
            div 32x4 %20 = vec4 %9, %9, %9, %9
            @export_amd (%20) (target=0, enabled_channels=15, flags=6)
        }}
        s2: s[0-1], s1: s[2], s1: s[3], s1: s[4], v2: v[0-1] = p_startpgm",
        varying(3, 0),
        varying(4, 1),
    );
    arithmetic(&Capture::parse(&text, Some(gpu)).unwrap(), off)
}

#[test]
fn dpp_swaps_operands_and_composes_modifiers() {
    let cases = [
        ("div 32 %9 = fsub %4, %6", "v_subrev_f32_dpp"),
        ("div 32 %9 = iand %4, %6", "v_and_b32_dpp"),
        ("div 32 %7 = fneg %6\n div 32 %8 = fabs %7\n div 32 %9 = fmul %4, %8", ", |v"),
        ("div 32 %7 = fabs %6\n div 32 %8 = fneg %7\n div 32 %9 = fmax %4, %8", ", -|v"),
    ];
    for (gpu, (code, part)) in BOTH.into_iter().flat_map(|gpu| cases.map(|case| (gpu, case))) {
        let found = swizzled(gpu, 1, code, &["dpp_after_allocation"]);
        assert!(found.len() == 1 && found[0].contains(part), "{code}: {found:?}");
    }
}

#[test]
fn dpp8_serves_what_dpp16_lacks() {
    let add = "div 32 %9 = fadd %4, %6";
    let found = swizzled(Gpu::Navi21, 5, add, &[]);
    assert!(found.len() == 1 && found[0].contains("dpp8:[5,4,7,6,1,0,3,2]"), "{found:?}");
    assert_eq!(count(&swizzled(Gpu::Navi21, 5, add, &["dpp8"]), "dpp8"), 0);
    assert_eq!(count(&swizzled(Gpu::Vega10, 5, add, &[]), "ds_swizzle_b32"), 1);
}

#[test]
fn extraction_keeps_a_lane_move_out_of_traps() {
    let traps = [
        "div 32 %9 = fadd %5, %6",
        "con 32 %7 = load_const (0x40400000)\n div 32 %9 = fmul %7, %6",
        "div 32 %9 = fmul %6, %6",
        "div 32 %7 = fneg %6\n div 32 %9 = imul %4, %7",
        "div 32 %9 = ishl %4, %6",
        // Other lanes are active where the reader runs.
        "div 1 %7 = flt %3, %4\n @terminate_if (%7)\n div 32 %8 = @quad_swap_vertical (%4)\n div 32 %9 = fadd %8, %6",
    ];
    for (gpu, code) in BOTH.into_iter().flat_map(|gpu| traps.map(|code| (gpu, code))) {
        let found = swizzled(gpu, 1, code, &[]);
        let kept = found.iter().any(|line| line.starts_with("v_mov_b32_dpp") && line.contains("quad_perm:[1,0,3,2]"));
        assert!(kept, "{code}: {found:?}");
    }
}

#[test]
fn halves_are_computed_in_pairs() {
    let text = "(kernel (divergent u32 a b) (pack_32_2x16_split
        (fmul (unpack_32_2x16_split_x a) (unpack_32_2x16_split_y b)) (fmul (unpack_32_2x16_split_y a) (unpack_32_2x16_split_y b))))";
    for gpu in BOTH {
        let code = kernel(gpu, text, &[]);
        assert!(code.len() == 1 && code[0].starts_with("v_pk_mul_f16"), "{code:?}");
        assert_eq!(count(&kernel(gpu, text, &["packed"]), "v_pk_"), 0);
    }
}
