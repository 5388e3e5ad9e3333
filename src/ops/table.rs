//! The table: a row for each operation, with its name, types and meaning.
//!
//! The interpreter runs this code and the prover reads it, so it keeps to the little Rust that `prove::smt::row` knows.

use super::Type;
use super::float::{self, Real, Round};
use super::row::{Bool, Context, Float, Int, Operand, Outcome, Row, Signed, Uint, operations};

type F = Float<0>;
type F16 = Float<16>;
type F32 = Float<32>;
type F64 = Float<64>;
type I = Int<0>;
type I8 = Int<8>;
type I16 = Int<16>;
type I32 = Int<32>;
type I64 = Int<64>;
type U = Uint<0>;
type U8 = Uint<8>;
type U16 = Uint<16>;
type U32 = Uint<32>;
type U64 = Uint<64>;
type B = Bool<0>;
type B1 = Bool<1>;

operations! {
    n;

    // Float arithmetic. The `z` forms take zero times anything to be zero.
    Fneg "fneg" (a: Signed<0>) -> F = a.1 ^ a.0;
    Fabs "fabs" (a: Signed<0>) -> F = a.1 & !a.0;
    Fadd "fadd" commutes (a: F, b: F) -> F = Real::sum(a, b);
    Fsub "fsub" (a: F, b: F) -> F = Real::sum(a, -b);
    Fmul "fmul" commutes (a: F, b: F) -> F = Real::product(a, b);
    Ffma "ffma" commutes (a: F, b: F, c: F) -> F = Real::fused(a, b, c);
    Fmulz "fmulz" commutes (a: F32, b: F32) -> F32 =
        if a == 0.0 || b == 0.0 { Real::from(0.0) } else { Real::product(a, b) };
    Ffmaz "ffmaz" commutes (a: F32, b: F32, c: F32) -> F32 =
        if a == 0.0 || b == 0.0 { Real::sum(0.0, c) } else { Real::fused(a, b, c) };
    Fmin "fmin" commutes (a: F, b: F) -> F = float::min(a, b);
    Fmax "fmax" commutes (a: F, b: F) -> F = float::max(a, b);
    Fsat "fsat" (a: F) -> F = float::min(float::max(a, 0.0), 1.0);
    Fsign "fsign" (a: F) -> F = if a.is_nan() { 0.0 } else if a == 0.0 { a } else { a.signum() };
    Ffloor "ffloor" (a: F) -> F = a.floor();
    Fceil "fceil" (a: F) -> F = a.ceil();
    Ftrunc "ftrunc" (a: F) -> F = a.trunc();
    FroundEven "fround_even" (a: F) -> F = a.round_ties_even();
    Ffract "ffract" (a: F) -> F = Real::sum(a, -a.floor());
    Ldexp "ldexp" (a: F, b: I32) -> F = float::ldexp(a, b as i64);
    FrexpSig "frexp_sig" (a: F) -> F = float::frexp(a).0;
    FrexpExp "frexp_exp" (a: F) -> I32 = i128::from(float::frexp(a).1);
    Fquantize2f16 "fquantize2f16" (a: F32) -> F32 = quantize(a);

    // Transcendentals, which hardware only approximates.
    Frcp "frcp" (a: F) -> F = 1.0 / a;
    Frsq "frsq" (a: F) -> F = 1.0 / a.sqrt();
    Fsqrt "fsqrt" (a: F) -> F = a.sqrt();
    Fexp2 "fexp2" (a: F) -> F = a.exp2();
    Flog2 "flog2" (a: F) -> F = a.log2();
    Fsin "fsin" (a: F) -> F = a.sin();
    Fcos "fcos" (a: F) -> F = a.cos();
    FsinNormalized2Pi "fsin_normalized_2_pi" (a: F) -> F = float::sin_cos_turns(a).0;
    FcosNormalized2Pi "fcos_normalized_2_pi" (a: F) -> F = float::sin_cos_turns(a).1;

    // Comparisons. A final `u` means "or unordered".
    Feq "feq" commutes (a: F, b: F) -> B1 = a == b;
    Fneu "fneu" commutes (a: F, b: F) -> B1 = a != b;
    Flt "flt" (a: F, b: F) -> B1 = a < b;
    Fge "fge" (a: F, b: F) -> B1 = a >= b;
    Fequ "fequ" commutes (a: F, b: F) -> B1 = unordered(a, b) || a == b;
    Fneo "fneo" commutes (a: F, b: F) -> B1 = !unordered(a, b) && a != b;
    Fltu "fltu" (a: F, b: F) -> B1 = unordered(a, b) || a < b;
    Fgeu "fgeu" (a: F, b: F) -> B1 = unordered(a, b) || a >= b;
    Ford "ford" commutes (a: F, b: F) -> B1 = !unordered(a, b);
    Funord "funord" commutes (a: F, b: F) -> B1 = unordered(a, b);
    Ieq "ieq" commutes (a: I, b: I) -> B1 = a == b;
    Ine "ine" commutes (a: I, b: I) -> B1 = a != b;
    Ilt "ilt" (a: I, b: I) -> B1 = a < b;
    Ige "ige" (a: I, b: I) -> B1 = a >= b;
    Ult "ult" (a: U, b: U) -> B1 = a < b;
    Uge "uge" (a: U, b: U) -> B1 = a >= b;
    Bitz "bitz" (a: U, b: U32) -> B1 = a >> shift(b, n) & 1 == 0;
    Bitnz "bitnz" (a: U, b: U32) -> B1 = a >> shift(b, n) & 1 == 1;

    // Copies and selections.
    Mov "mov" (a: U) -> U = a;
    Bcsel "bcsel" (a: B1, b: U, c: U) -> U = if a { b } else { c };
    IcselEqz "icsel_eqz" (a: I, b: I, c: I) -> I = if a == 0 { b } else { c };

    // Integer arithmetic.
    Ineg "ineg" (a: I) -> I = -a;
    Iabs "iabs" (a: I) -> I = a.abs();
    Isign "isign" (a: I) -> I = a.signum();
    Iadd "iadd" commutes (a: I, b: I) -> I = a + b;
    Iadd3 "iadd3" commutes (a: I, b: I, c: I) -> I = a + b + c;
    Isub "isub" (a: I, b: I) -> I = a - b;
    Imin "imin" commutes (a: I, b: I) -> I = a.min(b);
    Imax "imax" commutes (a: I, b: I) -> I = a.max(b);
    Umin "umin" commutes (a: U, b: U) -> U = a.min(b);
    Umax "umax" commutes (a: U, b: U) -> U = a.max(b);
    IaddSat "iadd_sat" commutes (a: I, b: I) -> I = clamp_signed(a + b, n);
    IsubSat "isub_sat" (a: I, b: I) -> I = clamp_signed(a - b, n);
    UaddSat "uadd_sat" commutes (a: U, b: U) -> U = clamp_unsigned(a + b, n);
    UsubSat "usub_sat" (a: U, b: U) -> U = clamp_unsigned(a - b, n);
    UaddCarry "uadd_carry" commutes (a: U, b: U) -> U = (a + b) >> n;
    UsubBorrow "usub_borrow" (a: U, b: U) -> U = i128::from(a < b);
    Ihadd "ihadd" commutes (a: I, b: I) -> I = (a + b) >> 1;
    Uhadd "uhadd" commutes (a: U, b: U) -> U = (a + b) >> 1;
    Imul "imul" commutes (a: I, b: I) -> I = a * b;
    ImulHigh "imul_high" commutes (a: I, b: I) -> I = (a * b) >> n;
    UmulHigh "umul_high" commutes (a: U, b: U) -> U = a.wrapping_mul(b) >> n;
    Imul24 "imul24" commutes (a: I32, b: I32) -> I32 = signed(a, 0, 24) * signed(b, 0, 24);
    Umul24 "umul24" commutes (a: I32, b: I32) -> I32 = field(a, 0, 24) * field(b, 0, 24);
    Imul24Relaxed "imul24_relaxed" commutes partial (a: I32, b: I32) -> I32 =
        only_if(a == signed(a, 0, 24) && b == signed(b, 0, 24), a * b);
    Umul24Relaxed "umul24_relaxed" commutes partial (a: U32, b: U32) -> U32 = only_if((a | b) >> 24 == 0, a * b);
    Imad24Ir3 "imad24_ir3" commutes (a: I32, b: I32, c: I32) -> I32 = signed(a, 0, 24) * signed(b, 0, 24) + c;
    Umul16x16 "umul_16x16" commutes (a: U32, b: U32) -> U32 = field(a, 0, 16) * field(b, 0, 16);
    ImadshMix16 "imadsh_mix16" (a: I32, b: I32, c: I32) -> I32 = ((field(a, 0, 16) * field(b, 16, 16)) << 16) + c;

    // Dot products of packed integers.
    Sdot4x8Iadd "sdot_4x8_iadd" commutes (a: U32, b: U32, c: I32) -> I32 = dot(8, signed, a, signed, b) + c;
    Sudot4x8Iadd "sudot_4x8_iadd" (a: U32, b: U32, c: I32) -> I32 = dot(8, signed, a, field, b) + c;
    Udot4x8Uadd "udot_4x8_uadd" commutes (a: U32, b: U32, c: U32) -> U32 = dot(8, field, a, field, b) + c;
    Sdot2x16Iadd "sdot_2x16_iadd" commutes (a: U32, b: U32, c: I32) -> I32 = dot(16, signed, a, signed, b) + c;
    Udot2x16Uadd "udot_2x16_uadd" commutes (a: U32, b: U32, c: U32) -> U32 = dot(16, field, a, field, b) + c;
    Sdot4x8IaddSat "sdot_4x8_iadd_sat" commutes (a: U32, b: U32, c: I32) -> I32 =
        clamp_signed(dot(8, signed, a, signed, b) + c, 32);
    Sudot4x8IaddSat "sudot_4x8_iadd_sat" (a: U32, b: U32, c: I32) -> I32 =
        clamp_signed(dot(8, signed, a, field, b) + c, 32);
    Udot4x8UaddSat "udot_4x8_uadd_sat" commutes (a: U32, b: U32, c: U32) -> I32 =
        clamp_unsigned(dot(8, field, a, field, b) + c, 32);
    Sdot2x16IaddSat "sdot_2x16_iadd_sat" commutes (a: U32, b: U32, c: I32) -> I32 =
        clamp_signed(dot(16, signed, a, signed, b) + c, 32);
    Udot2x16UaddSat "udot_2x16_uadd_sat" commutes (a: U32, b: U32, c: U32) -> U32 =
        clamp_unsigned(dot(16, field, a, field, b) + c, 32);
    Msad4x8 "msad_4x8" (a: U32, b: U32, c: U32) -> U32 = masked_distance(a, b) + c;

    // Bits. Shifts count modulo the width.
    Inot "inot" (a: I) -> I = !a;
    Iand "iand" commutes (a: U, b: U) -> U = a & b;
    Ior "ior" commutes (a: U, b: U) -> U = a | b;
    Ixor "ixor" commutes (a: U, b: U) -> U = a ^ b;
    Ishl "ishl" (a: I, b: U32) -> I = a << shift(b, n);
    Ishr "ishr" (a: I, b: U32) -> I = a >> shift(b, n);
    Ushr "ushr" (a: U, b: U32) -> U = a >> shift(b, n);
    AndgIr3 "andg_ir3" commutes (a: U, b: U, c: U) -> U = a & b | c;
    ShlgIr3 "shlg_ir3" (a: U, b: U32, c: U) -> U = a << shift(b, n) | c;
    ShlmIr3 "shlm_ir3" (a: U, b: U32, c: U) -> U = a << shift(b, n) & c;
    ShrgIr3 "shrg_ir3" (a: U, b: U32, c: U) -> U = a >> shift(b, n) | c;
    ShrmIr3 "shrm_ir3" (a: U, b: U32, c: U) -> U = a >> shift(b, n) & c;
    Shfr "shfr" (a: U32, b: U32, c: U32) -> U32 = (a << 32 | b) >> (c & 31);
    AlignbyteAmd "alignbyte_amd" (a: U32, b: U32, c: U32) -> U32 = (a << 32 | b) >> ((c & 3) * 8);
    BytePermAmd "byte_perm_amd" (a: U32, b: U32, c: U32) -> U32 = permute_bytes(a << 32 | b, c);
    BitfieldSelect "bitfield_select" (a: U, b: U, c: U) -> U = a & b | !a & c;
    BitfieldReverse "bitfield_reverse" (a: U) -> U = i128::from((a as u64).reverse_bits() >> (64 - n));
    BitCount "bit_count" (a: U) -> U32 = i128::from(a.count_ones());
    FindLsb "find_lsb" (a: I) -> I32 = if a == 0 { -1 } else { i128::from(a.trailing_zeros()) };
    UfindMsb "ufind_msb" (a: U) -> I32 = top_bit(a);
    IfindMsb "ifind_msb" (a: I32) -> I32 = top_bit(a.max(!a));
    UfindMsbRev "ufind_msb_rev" (a: U) -> I32 = if a == 0 { -1 } else { i128::from(n) - 1 - top_bit(a) };
    IfindMsbRev "ifind_msb_rev" (a: I32) -> I32 = if a.max(!a) == 0 { -1 } else { 31 - top_bit(a.max(!a)) };

    // Bit fields, as (value, offset, size), except `bfm`, which is (size, offset).
    Bfm "bfm" (a: I32, b: I32) -> U32 = field(-1, 0, a & 31) << (b & 31);
    Ubfe "ubfe" (a: U32, b: U32, c: U32) -> U32 = field(a, b & 31, c & 31);
    Ibfe "ibfe" (a: I32, b: U32, c: U32) -> I32 = signed(a, b & 31, c & 31);
    UbitfieldExtract "ubitfield_extract" partial (a: U, b: I32, c: I32) -> U =
        only_if(c == 0 || within(b, c, n), field(a, b & 63, c & 127));
    IbitfieldExtract "ibitfield_extract" partial (a: I, b: I32, c: I32) -> I =
        only_if(c == 0 || within(b, c, n), signed(a, b & 63, c & 127));
    ExtractU8 "extract_u8" partial (a: U, b: U) -> U = only_if(within(b * 8, 8, n), field(a, (b * 8) & 63, 8));
    ExtractI8 "extract_i8" partial (a: I, b: I) -> I = only_if(within(b * 8, 8, n), signed(a, (b * 8) & 63, 8));
    ExtractU16 "extract_u16" partial (a: U, b: U) -> U = only_if(within(b * 16, 16, n), field(a, (b * 16) & 63, 16));
    ExtractI16 "extract_i16" partial (a: I, b: I) -> I = only_if(within(b * 16, 16, n), signed(a, (b * 16) & 63, 16));
    InsertU8 "insert_u8" partial (a: U, b: U) -> U = only_if(within(b * 8, 8, n), field(a, 0, 8) << ((b * 8) & 63));
    InsertU16 "insert_u16" partial (a: U, b: U) -> U = only_if(within(b * 16, 16, n), field(a, 0, 16) << ((b * 16) & 63));

    // Conversions.
    F2f16 "f2f16" (a: F) -> F16 = a;
    F2f32 "f2f32" (a: F) -> F32 = a;
    F2f64 "f2f64" (a: F) -> F64 = a;
    F2f16Rtne "f2f16_rtne" (a: F) -> F16 = Outcome::Real(a.into(), Some(Round::Nearest));
    F2f16Rtz "f2f16_rtz" (a: F) -> F16 = Outcome::Real(a.into(), Some(Round::Zero));
    F2f16Ru "f2f16_ru" (a: F) -> F16 = Outcome::Real(a.into(), Some(Round::Up));
    F2f16Rd "f2f16_rd" (a: F) -> F16 = Outcome::Real(a.into(), Some(Round::Down));
    F2i8 "f2i8" partial (a: F) -> I8 = to_integer(a, clamp_signed(a as i128, 8));
    F2i16 "f2i16" partial (a: F) -> I16 = to_integer(a, clamp_signed(a as i128, 16));
    F2i32 "f2i32" partial (a: F) -> I32 = to_integer(a, clamp_signed(a as i128, 32));
    F2i64 "f2i64" partial (a: F) -> I64 = to_integer(a, clamp_signed(a as i128, 64));
    F2u8 "f2u8" partial (a: F) -> U8 = to_integer(a, clamp_unsigned(a as i128, 8));
    F2u16 "f2u16" partial (a: F) -> U16 = to_integer(a, clamp_unsigned(a as i128, 16));
    F2u32 "f2u32" partial (a: F) -> U32 = to_integer(a, clamp_unsigned(a as i128, 32));
    F2u64 "f2u64" partial (a: F) -> U64 = to_integer(a, clamp_unsigned(a as i128, 64));
    I2f16 "i2f16" (a: I) -> F16 = Real::integer(a);
    I2f32 "i2f32" (a: I) -> F32 = Real::integer(a);
    I2f64 "i2f64" (a: I) -> F64 = Real::integer(a);
    U2f16 "u2f16" (a: U) -> F16 = Real::integer(a);
    U2f32 "u2f32" (a: U) -> F32 = Real::integer(a);
    U2f64 "u2f64" (a: U) -> F64 = Real::integer(a);
    I2i8 "i2i8" (a: I) -> I8 = a;
    I2i16 "i2i16" (a: I) -> I16 = a;
    I2i32 "i2i32" (a: I) -> I32 = a;
    I2i64 "i2i64" (a: I) -> I64 = a;
    U2u8 "u2u8" (a: U) -> U8 = a;
    U2u16 "u2u16" (a: U) -> U16 = a;
    U2u32 "u2u32" (a: U) -> U32 = a;
    U2u64 "u2u64" (a: U) -> U64 = a;
    B2f16 "b2f16" (a: B) -> F16 = f64::from(a);
    B2f32 "b2f32" (a: B) -> F32 = f64::from(a);
    B2f64 "b2f64" (a: B) -> F64 = f64::from(a);
    B2i8 "b2i8" (a: B) -> I8 = i128::from(a);
    B2i16 "b2i16" (a: B) -> I16 = i128::from(a);
    B2i32 "b2i32" (a: B) -> I32 = i128::from(a);
    B2i64 "b2i64" (a: B) -> I64 = i128::from(a);
    B2b1 "b2b1" (a: B) -> B1 = a;
    B2b32 "b2b32" (a: B) -> Bool<32> = a;

    // Packing, low part first. NIR has some of these only as vector operations, which `nir::Alu::scalarize` splits.
    Pack642x32Split "pack_64_2x32_split" (a: U32, b: U32) -> U64 = a | b << 32;
    Pack322x16Split "pack_32_2x16_split" (a: U16, b: U16) -> U32 = a | b << 16;
    Pack324x8Split "pack_32_4x8_split" (a: U8, b: U8, c: U8, d: U8) -> U32 = a | b << 8 | c << 16 | d << 24;
    PackHalf2x16Split "pack_half_2x16_split" (a: F32, b: F32) -> U32 =
        halves(half(a, Round::Nearest), half(b, Round::Nearest));
    PackHalf2x16RtzSplit "pack_half_2x16_rtz_split" (a: F32, b: F32) -> U32 =
        halves(half(a, Round::Zero), half(b, Round::Zero));
    PackUnorm2x16Split "pack_unorm_2x16_split" (a: F, b: F) -> U32 =
        halves(normalize(a, 0.0, 65535.0), normalize(b, 0.0, 65535.0));
    PackSnorm2x16Split "pack_snorm_2x16_split" (a: F, b: F) -> U32 =
        halves(normalize(a, -1.0, 32767.0), normalize(b, -1.0, 32767.0));
    PackUint2x16Split "pack_uint_2x16_split" (a: U32, b: U32) -> U32 =
        halves(clamp_unsigned(a, 16), clamp_unsigned(b, 16));
    PackSint2x16Split "pack_sint_2x16_split" (a: I32, b: I32) -> I32 = halves(clamp_signed(a, 16), clamp_signed(b, 16));
    Unpack642x32SplitX "unpack_64_2x32_split_x" (a: U64) -> U32 = a;
    Unpack642x32SplitY "unpack_64_2x32_split_y" (a: U64) -> U32 = a >> 32;
    Unpack644x16SplitX "unpack_64_4x16_split_x" (a: U64) -> U16 = a;
    Unpack644x16SplitY "unpack_64_4x16_split_y" (a: U64) -> U16 = a >> 16;
    Unpack644x16SplitZ "unpack_64_4x16_split_z" (a: U64) -> U16 = a >> 32;
    Unpack644x16SplitW "unpack_64_4x16_split_w" (a: U64) -> U16 = a >> 48;
    Unpack322x16SplitX "unpack_32_2x16_split_x" (a: U32) -> U16 = a;
    Unpack322x16SplitY "unpack_32_2x16_split_y" (a: U32) -> U16 = a >> 16;
    Unpack324x8SplitX "unpack_32_4x8_split_x" (a: U32) -> U8 = a;
    Unpack324x8SplitY "unpack_32_4x8_split_y" (a: U32) -> U8 = a >> 8;
    Unpack324x8SplitZ "unpack_32_4x8_split_z" (a: U32) -> U8 = a >> 16;
    Unpack324x8SplitW "unpack_32_4x8_split_w" (a: U32) -> U8 = a >> 24;

    // The components of `cube_amd`: the two coordinates on the face, twice the major axis, and the face's number.
    CubeTc "cube_tc" (x: F32, y: F32, z: F32) -> F32 = cube(x, y, z)[0];
    CubeSc "cube_sc" (x: F32, y: F32, z: F32) -> F32 = cube(x, y, z)[1];
    CubeMa "cube_ma" (x: F32, y: F32, z: F32) -> F32 = cube(x, y, z)[2];
    CubeId "cube_id" (x: F32, y: F32, z: F32) -> F32 = cube(x, y, z)[3];
}

fn only_if(defined: bool, value: i128) -> Outcome {
    if defined { Outcome::Integer(value) } else { Outcome::Undefined(value) }
}

fn unordered(a: f64, b: f64) -> bool {
    a.is_nan() || b.is_nan()
}

fn shift(count: i128, bits: u8) -> i128 {
    count & i128::from(bits - 1)
}

fn within(offset: i128, size: i128, bits: u8) -> bool {
    offset >= 0 && size >= 0 && offset + size <= bits.into()
}

fn field(value: i128, offset: i128, size: i128) -> i128 {
    value >> offset & !(-1 << size)
}

fn signed(value: i128, offset: i128, size: i128) -> i128 {
    let sign = 1 << size >> 1;
    (field(value, offset, size) ^ sign) - sign
}

fn clamp_signed(value: i128, bits: u8) -> i128 {
    value.clamp(-1 << (bits - 1), !(-1 << (bits - 1)))
}

fn clamp_unsigned(value: i128, bits: u8) -> i128 {
    value.clamp(0, !(-1 << bits))
}

/// A conversion is defined where clamping had nothing to do.
fn to_integer(value: f64, clamped: i128) -> Outcome {
    only_if(!value.is_nan() && value as i128 == clamped, clamped)
}

/// The place of the highest set bit, or -1.
fn top_bit(value: i128) -> i128 {
    127 - i128::from(value.leading_zeros())
}

type Extract = fn(i128, i128, i128) -> i128;

fn dot(size: i128, part_of_a: Extract, a: i128, part_of_b: Extract, b: i128) -> i128 {
    (0..32 / size).map(|i| part_of_a(a, i * size, size) * part_of_b(b, i * size, size)).sum()
}

/// The sum of the distances between bytes, leaving out those where `reference` has zero.
fn masked_distance(reference: i128, other: i128) -> i128 {
    let distance = |a: i128, b: i128| if a == 0 { 0 } else { (a - b).abs() };
    (0..4).map(|i| distance(field(reference, i * 8, 8), field(other, i * 8, 8))).sum()
}

fn permute_bytes(source: i128, selectors: i128) -> i128 {
    let sign = |selector: i128| field(source, (selector & 3) * 16 + 15, 1) == 1;
    let filled = |selector: i128| if selector < 12 { sign(selector) } else { selector > 12 };
    let byte = |at: i128| if at < 8 { field(source, (at & 7) * 8, 8) } else { i128::from(filled(at)) * 0xff };
    (0..4).map(|i| byte(field(selectors, i * 8, 8)) << (i * 8)).sum()
}

fn halves(low: i128, high: i128) -> i128 {
    low & 0xffff | high << 16
}

fn half(value: f64, direction: Round) -> i128 {
    Real::from(value).round(16, direction).into()
}

fn quantize(value: f64) -> f64 {
    let least_normal = 0.00006103515625;
    if value.abs() < least_normal { 0f64.copysign(value) } else { float::to_f64(float::from_f64(value, 16), 16) }
}

fn normalize(value: f64, lowest: f32, scale: f32) -> i128 {
    ((value as f32).clamp(lowest, 1.0) * scale).round_ties_even() as i128
}

fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [-y, -x, 2.0 * z, 5.0] } else { [-y, x, 2.0 * z, 4.0] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [-z, x, 2.0 * y, 3.0] } else { [z, x, 2.0 * y, 2.0] }
    } else if x < 0.0 {
        [-y, z, 2.0 * x, 1.0]
    } else {
        [-y, -z, 2.0 * x, 0.0]
    }
}
