//! The 64-bit operations that are the same on each half. The rest is the target's to import.

use super::{Builder, ValueId};
use crate::ops::Op;

/// A 64-bit operation as operations on halves, if it is that simple.
pub(super) fn split(b: &mut Builder, op: Op, args: &[ValueId]) -> Option<ValueId> {
    let half = |b: &Builder, at: usize| -> Vec<ValueId> {
        args.iter().map(|&arg| b.words(arg)).map(|words| words[at.min(words.len() - 1)]).collect()
    };
    let (low, high) = (half(b, 0), half(b, 1));
    let (low, high) = match op {
        Op::Unpack642x32SplitX => return Some(low[0]),
        Op::Unpack642x32SplitY => return Some(high[0]),
        Op::Unpack644x16SplitX => return Some(b.alu(Op::Unpack322x16SplitX, &low)),
        Op::Unpack644x16SplitY => return Some(b.alu(Op::Unpack322x16SplitY, &low)),
        Op::Unpack644x16SplitZ => return Some(b.alu(Op::Unpack322x16SplitX, &high)),
        Op::Unpack644x16SplitW => return Some(b.alu(Op::Unpack322x16SplitY, &high)),
        Op::U2u32 | Op::I2i32 => return Some(low[0]),
        Op::U2u16 | Op::I2i16 => return Some(b.alu(Op::U2u16, &low)),
        Op::U2u8 | Op::I2i8 => return Some(b.alu(Op::U2u8, &low)),
        Op::Ieq => return Some(both(b, op, Op::Iand, &low, &high)),
        Op::Ine => return Some(both(b, op, Op::Ior, &low, &high)),
        Op::BitCount => return Some(both(b, op, Op::Iadd, &low, &high)),
        Op::Pack642x32Split => (args[0], args[1]),
        Op::Iand | Op::Ior | Op::Ixor | Op::Inot | Op::Bcsel | Op::BitfieldSelect => {
            (b.alu(op, &low), b.alu(op, &high))
        }
        Op::ExtractU8 | Op::ExtractU16 | Op::ExtractI8 | Op::ExtractI16 => {
            let (in_high, index) = part(b, op, args[1])?;
            let word = b.alu(op, &[if in_high { high[0] } else { low[0] }, index]);
            return split(b, if matches!(op, Op::ExtractU8 | Op::ExtractU16) { Op::U2u64 } else { Op::I2i64 }, &[word]);
        }
        Op::InsertU8 | Op::InsertU16 => {
            let (in_high, index) = part(b, op, args[1])?;
            let (word, zero) = (b.alu(op, &[low[0], index]), b.constant(32, 0));
            if in_high { (zero, word) } else { (word, zero) }
        }
        Op::U2u64 | Op::I2i64 if b.bits(args[0]) == 64 => return Some(args[0]),
        Op::B2i64 => (b.alu(Op::B2i32, args), b.constant(32, 0)),
        Op::U2u64 => (widen(b, Op::U2u32, args[0]), b.constant(32, 0)),
        Op::I2i64 => {
            let (low, top) = (widen(b, Op::I2i32, args[0]), b.constant(32, 31));
            (low, b.alu(Op::Ishr, &[low, top]))
        }
        _ => return None,
    };
    Some(b.join(low, high))
}

/// Whether the byte or the 16 bits at a constant index lie in the high half, and their index within that half.
fn part(b: &mut Builder, op: Op, index: ValueId) -> Option<(bool, ValueId)> {
    let in_a_half = if matches!(op, Op::ExtractU8 | Op::ExtractI8 | Op::InsertU8) { 4 } else { 2 };
    let index = b.constant_of(index)?;
    Some((index >= in_a_half, b.constant(32, index % in_a_half)))
}

fn both(b: &mut Builder, op: Op, combine: Op, low: &[ValueId], high: &[ValueId]) -> ValueId {
    let halves = [b.alu(op, low), b.alu(op, high)];
    b.alu(combine, &halves)
}

fn widen(b: &mut Builder, op: Op, value: ValueId) -> ValueId {
    if b.bits(value) == 32 { value } else { b.alu(op, &[value]) }
}
