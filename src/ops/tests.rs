//! The table's rows against the host's arithmetic and against known values.

use super::*;

fn f(value: f32) -> u64 {
    value.to_bits().into()
}

/// Bit patterns that favour edges, cancellation and denormals.
fn pattern(rng: &mut fastrand::Rng) -> u64 {
    match rng.u8(..4) {
        0 => rng.u64(..),
        1 => rng.u64(..70),
        2 => !rng.u64(..70) >> rng.u8(..64),
        _ => (rng.u64(..8) << rng.u8(..64)) ^ (rng.u64(..8) << rng.u8(..32)) ^ 0x3f80_0000,
    }
}

#[test]
fn every_row_stays_in_its_width_and_commutes_as_declared() {
    let mut rng = fastrand::Rng::with_seed(1);
    for &op in Op::ALL {
        assert_eq!(Op::from_name(op.name()), Some(op));
        for bits in [1, 8, 16, 32, 64].into_iter().filter(|&bits| op.has_width(bits)) {
            for _ in 0..300 {
                let mut args: Vec<u64> = op.inputs().iter().map(|_| pattern(&mut rng)).collect();
                let result = op.eval(bits, &args);
                assert!(result <= mask(op.output().width(bits)), "{op} {bits} {args:x?}");
                if op.is_commutative() {
                    args.swap(0, 1);
                    assert_eq!(op.eval(bits, &args), result, "{op} {bits} {args:x?}");
                }
            }
        }
    }
}

#[test]
fn single_precision_agrees_with_the_host() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..100_000 {
        let args = [(); 3].map(|()| pattern(&mut rng));
        let [a, b, c] = args.map(|bits| f32::from_bits(bits as u32));
        let cases = [(Op::Fadd, a + b), (Op::Fmul, a * b), (Op::Ffma, a.mul_add(b, c)), (Op::Fsqrt, a.sqrt())];
        for (op, want) in cases {
            assert_eq!(op.eval(32, &args), if want.is_nan() { float::nan(32) } else { f(want) }, "{op} {args:x?}");
        }
        assert_eq!(Op::U2f32.eval(64, &args), f(args[0] as f32));
        if !a.is_nan() {
            assert_eq!(Op::F2f16.eval(32, &args), u64::from(half::f16::from_f32(a).to_bits()), "{a}");
        }
    }
}

#[test]
fn known_values() {
    let cases: &[(Op, u8, &[u64], u64)] = &[
        (Op::Fneg, 32, &[0x7f80_0001], 0xff80_0001),
        (Op::Fmin, 32, &[f(0.0), f(-0.0)], f(-0.0)),
        (Op::Fsat, 32, &[f(-0.0)], 0),
        (Op::Fsat, 32, &[f(f32::NAN)], 0),
        (Op::Fmulz, 32, &[f(-0.0), f(f32::INFINITY)], 0),
        (Op::F2f16Rtz, 32, &[f(1e9)], 0x7bff),
        (Op::F2f16Rtz, 32, &[f(f32::INFINITY)], 0x7c00),
        (Op::F2f16Rd, 32, &[f(-1e-20)], 0x8001),
        (Op::F2f16, 64, &[(1.0 + 2f64.powi(-11) + 2f64.powi(-40)).to_bits()], 0x3c01),
        (Op::Ldexp, 32, &[f(1.5), -3i64 as u64], f(0.1875)),
        (Op::FrexpExp, 32, &[1], -148i32 as u32 as u64),
        (Op::FcosNormalized2Pi, 32, &[f(1.5)], f(-1.0)),
        (Op::F2i32, 32, &[f(-3e10)], 0x8000_0000),
        (Op::Ibfe, 32, &[0x8000_0000, 28, 8], 0xffff_fff8),
        (Op::Ubfe, 32, &[0xffff_ffff, 4, 32], 0),
        (Op::Ishl, 16, &[1, 17], 2),
        (Op::UmulHigh, 64, &[u64::MAX, u64::MAX], u64::MAX - 1),
        (Op::ImadshMix16, 32, &[0x7_0003, 0x5_0002, 1], 0xf_0001),
        (Op::IfindMsbRev, 32, &[0xffff_0000], 16),
        (Op::BytePermAmd, 32, &[0x8877_6655, 0x4433_2211, 0x0b0c_0400], 0xff00_5511),
        (Op::Sudot4x8Iadd, 32, &[0xff, 0xff, 300], 45),
        (Op::B2b32, 1, &[1], 0xffff_ffff),
        (Op::Inot, 1, &[1], 0),
        (Op::CubeId, 32, &[f(1.0), f(-1.0), f(0.5)], f(3.0)),
    ];
    for &(op, bits, args, want) in cases {
        assert_eq!(op.eval(bits, args), want, "{op} {args:x?}");
    }
}

#[test]
fn modes_precision_and_undefined_results() {
    assert_eq!(Op::Fadd.eval_in(FloatMode::DEFAULT.flushing(32), 32, &[1, 1]), 0);
    assert_eq!(Op::Fadd.eval_in(FloatMode::DEFAULT.toward_zero(32), 32, &[f(1.0), f(-1e-30)]), f(1.0) - 1);
    assert_eq!(Op::Fadd.eval_wide(16, &[1f64.to_bits(), 1e-9f64.to_bits()]), (1.0 + 1e-9f64).to_bits());
    assert_eq!(Op::Fneg.eval_wide(32, &[1f64.to_bits()]), (-1f64).to_bits());
    assert!(Op::F2u8.is_defined(32, &[f(255.5)]) && !Op::F2u8.is_defined(32, &[f(256.0)]));
}
