//! The NIR parser, on good text and bad.

use shirr::nir::{self, BlockId, InstrKind, Scalar};
use shirr::ops::{Flags, Op};

/// The body starts on line 6, after `%0`, a 32-bit vector of four, and `%1`, a boolean.
fn parse(body: &str) -> shirr::Result<nir::Shader> {
    let start = "shader: MESA_SHADER_FRAGMENT\nimpl main {\nblock b0:\ndiv 32x4 %0 = undefined\ndiv 1 %1 = undefined";
    nir::parse(&format!("{start}\n{}\n}}", body.replace("; ", "\n")))
}

fn last(body: &str) -> InstrKind {
    parse(body).unwrap().instrs().last().unwrap().kind.clone()
}

#[test]
fn faults_are_named_with_their_lines() {
    let cases = [
        ("32 %2 = frob %0.x", "line 6: unsupported operation `frob`"),
        ("32 %2 = fneg %3", "line 6: %3 is not defined"),
        ("32 %1 = fneg %0.x", "line 6: %1 is defined twice"),
        ("32 %2 = fadd %0.x", "line 6: `fadd` takes 2 operands, not 1"),
        ("32 %2 = iadd %0.x, %1", "line 6: `iadd` needs 32 bits where %1 has 1"),
        ("16 %2 = fneg %0.x", "line 6: `fneg` gives 32 bits, not 16"),
        ("1 %2 = fneg %1", "line 6: `fneg` has no 1-bit form"),
        ("32x2 %2 = fneg %0", "line 6: `fneg` needs 2 components of %0, not 4"),
        ("1 %2 = inot %1.y", "line 6: expected a swizzle of 1 components, found `%1.y`"),
        ("32 %2 = fneg %0.x // loose", "line 6: unsupported float flags `loose`"),
        ("24 %2 = undefined", "line 6: expected a shape such as `32` or `16x2`, found `24`"),
        ("8 %2 = load_const (0x100)", "line 6: expected 1 constants of 8 bits, found `(0x100)`"),
        ("32 %4000000000 = undefined", "line 6: value numbers must be below 2097152"),
        ("32x4 %2 = (float32)tex %1 (coord), 3D", "line 6: `tex` needs 3 coordinates, and a layer at most"),
        ("break", "line 6: `break` outside a loop"),
        ("halt; @demote", "line 7: nothing may follow a jump"),
        ("if %0 {", "line 6: the condition %0 is not one boolean"),
        ("if %1 {; block b2:", "line 7: expected `block b1:`, found `block b2:`"),
        ("loop {; block b1:; }; block b2:; loop {; block b3:", "line 12: the NIR ends before its last `}`"),
        (
            "if %1 {; block b1:; 1 %2 = inot %1; } else {; block b2:; }; block b3:; 1 %3 = inot %2",
            "line 13: %2 is not defined on every path to this use",
        ),
        (
            "if %1 {; block b1:; } else {; block b2:; }; block b3:; 1 %2 = phi b1: %1",
            "line 12: this phi needs one source for each of: b1 b2",
        ),
        (
            "if %1 {; block b1:; } else {; block b2:; }; block b3:; 1 %2 = phi b1: %1, b2: %0",
            "line 12: %0 does not have the shape of this phi",
        ),
    ];
    for (body, message) in cases {
        assert_eq!(parse(body).unwrap_err().to_string(), message);
    }
    let nested: String = (1..1000).map(|block| format!("loop {{; block b{block}:; ")).collect();
    assert_eq!(parse(&nested).unwrap_err().message, "control flow is nested more than 128 deep");
    assert_eq!(nir::parse("shader: MESA_SHADER_MESH").unwrap_err().to_string(), "line 1: unsupported stage `mesh`");
}

#[test]
fn a_value_may_be_used_after_a_branch_whose_other_side_jumps() {
    let body = "loop {; block b1:; if %1 {; block b2:; break; } else {; block b3:; 1 %2 = inot %1; }; \
                block b4:; 1 %3 = inot %2; }; block b5:";
    let shader = parse(body).unwrap();
    let preds: Vec<_> = [1, 4, 5].iter().map(|&block| shader.blocks()[block].preds.clone()).collect();
    assert_eq!(preds, [vec![BlockId(0), BlockId(4)], vec![BlockId(3)], vec![BlockId(2)]]);
}

#[test]
fn swizzles_constants_and_flags_are_read() {
    let body = "32x2 %2 = load_const (0x3f000000, 0x1) = (0.5, 0.0); \
                32x2 %3 = fmul %2 (0.500000, 0.000000).yx, %0.wz // no-contract, preserve:sz,nan";
    let InstrKind::Alu(alu) = last(body) else { panic!("not an ALU instruction") };
    assert_eq!(alu.flags, Flags::NO_CONTRACT | Flags::NO_TRANSFORM | Flags::PRESERVE_SZ | Flags::PRESERVE_NAN);
    let Scalar::Op { op: Op::Fmul, bits: 32, args } = &alu.scalarize()[0] else { panic!("not a product") };
    assert_eq!([args[0].index, args[1].index], [1, 3]);

    let text = "@store (%0) (base=-4, wrmask=xw, io location=VAR0 high_16bits, exact, preserve:sz,inf,nan) // name";
    let InstrKind::Intrinsic(store) = last(text) else { panic!("not an intrinsic") };
    assert_eq!((store.int("base"), store.write_mask(), store.text("location")), (Ok(-4), Ok(9), Ok("VAR0")));
    assert!(store.flag("high_16bits") && store.float_flags() == Flags::ALL);
}

#[test]
fn a_level_query_learns_of_layers_from_another_use_of_its_image() {
    let query = |other_image: u32| {
        let body = format!(
            "32 %2 = load_const (0x1); 32 %3 = load_const ({other_image:#x}); 32x2 %4 = mov %0.xy; \
             32x3 %5 = (int32)txs %3 (texture_handle), 2D; 32x2 %6 = (float32)lod %2 (texture_handle), %4 (coord), 2D"
        );
        let InstrKind::Tex(tex) = last(&body) else { panic!("not a texture instruction") };
        tex.array_known.then_some(tex.is_array)
    };
    assert_eq!((query(1), query(2)), (Some(true), None));
}
