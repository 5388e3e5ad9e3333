//! Constants: values of at most 32 bits, zero-extended.

use smallvec::SmallVec;

use crate::ops::{Flags, FloatMode, Op};

/// The value of a width with every bit set.
pub fn mask(bits: u8) -> u32 {
    ((1u64 << bits.min(32)) - 1) as u32
}

/// The result, `bits` wide, of an operation on constants that are given with their widths.
pub fn fold(op: Op, bits: u8, args: &[(u8, u32)]) -> u32 {
    fold_in(FloatMode::DEFAULT, op, bits, args)
}

/// Whether folding gives what the hardware would. An exact operation rounds as the shader's float mode says, and a
/// conversion as the GPU prefers, so these fold only if the direction does not matter.
pub fn is_foldable(op: Op, flags: Flags, bits: u8, args: &[(u8, u32)]) -> bool {
    if let (Op::F2f16, &[(width, value)]) = (op, args) {
        return float_value(16, fold(op, bits, args)) == float_value(width, value);
    }
    let converts = matches!(op, Op::I2f16 | Op::U2f16 | Op::I2f32 | Op::U2f32);
    let toward_zero = FloatMode::DEFAULT.toward_zero(16).toward_zero(32);
    !(converts || op.is_float() && flags.intersects(Flags::EXACT))
        || fold_in(toward_zero, op, bits, args) == fold(op, bits, args)
}

fn fold_in(mode: FloatMode, op: Op, bits: u8, args: &[(u8, u32)]) -> u32 {
    let values: SmallVec<[u64; 4]> = args.iter().map(|arg| u64::from(arg.1)).collect();
    op.eval_in(mode, op.unsized_operand(args).map_or(bits, |arg| arg.0), &values) as u32 & mask(bits)
}

/// A constant read as a float, if its width is that of one.
pub fn float_value(bits: u8, value: u32) -> Option<f32> {
    match bits {
        16 => Some(half::f16::from_bits(value as u16).to_f32()),
        32 => Some(f32::from_bits(value)),
        _ => None,
    }
}

/// The float of a width that is nearest to a number, if there are floats of that width.
pub fn float_bits(bits: u8, number: f64) -> Option<u32> {
    match bits {
        16 => Some(half::f16::from_f64(number).to_bits().into()),
        32 => Some((number as f32).to_bits()),
        _ => None,
    }
}
