//! Between a vector's components and the registers that hold its bytes.

use super::with_constant;
use crate::ir::{Builder, ValueId, Values};
use crate::ops::Op;

/// Some bytes of a vector, in the low bytes of a value.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: u32,
    pub bytes: u32,
    pub value: ValueId,
}

/// The pieces of a vector. None is wider than a word.
pub fn pieces(b: &Builder, components: &[ValueId]) -> Vec<Piece> {
    let piece = |(at, value): (u32, ValueId)| {
        let bytes = u32::from(b.bits(value)).div_ceil(8);
        Piece { start: at * bytes, bytes, value }
    };
    (0..).zip(components.iter().flat_map(|&component| b.words(component))).map(piece).collect()
}

/// The value of 1, 2, 4 or 8 bytes of a vector. Bytes that no piece has are undefined.
pub fn bytes_at(b: &mut Builder, pieces: &[Piece], start: u32, bytes: u32) -> ValueId {
    let bits = 8 * bytes as u8;
    if let Some(piece) = pieces.iter().find(|piece| piece.start <= start && start + bytes <= piece.start + piece.bytes)
    {
        let skipped = start - piece.start;
        let op = match (b.bits(piece.value), bits, skipped) {
            (from, to, _) if from == to => return piece.value,
            (32, 16, 2) => Op::Unpack322x16SplitY,
            (_, 16, _) => Op::U2u16,
            _ => Op::U2u8,
        };
        let shifts = skipped > 0 && op != Op::Unpack322x16SplitY;
        let value = if shifts { with_constant(b, Op::Ushr, piece.value, 8 * skipped) } else { piece.value };
        return b.alu(op, &[value]);
    }
    if !pieces.iter().any(|piece| piece.start < start + bytes && start < piece.start + piece.bytes) {
        return b.undefined(bits);
    }
    if bytes == 4 && pieces.iter().any(|piece| piece.bytes == 1) {
        let parts = [0, 1, 2, 3].map(|at| bytes_at(b, pieces, start + at, 1));
        return b.alu(Op::Pack324x8Split, &parts);
    }
    let [low, high] = [start, start + bytes / 2].map(|start| bytes_at(b, pieces, start, bytes / 2));
    match bytes {
        8 => b.join(low, high),
        4 if b.is_undefined(high) => low,
        4 => b.alu(Op::Pack322x16Split, &[low, high]),
        _ => {
            let [low, high] = [low, high].map(|half| b.alu(Op::U2u16, &[half]));
            let high = with_constant(b, Op::Ishl, high, 8);
            b.alu(Op::Ior, &[low, high])
        }
    }
}

/// A vector packed into registers.
pub fn packed(b: &mut Builder, components: &[ValueId]) -> Values {
    let pieces = pieces(b, components);
    let bytes = pieces.last().map_or(0, |last| last.start + last.bytes);
    (0..bytes).step_by(4).map(|start| bytes_at(b, &pieces, start, 4)).collect()
}

/// The first components of a vector that is packed into registers.
pub fn unpacked(b: &mut Builder, words: &[ValueId], bits: u8, count: u32) -> Values {
    let (pieces, bytes) = (pieces(b, words), u32::from(bits / 8));
    (0..count).map(|at| bytes_at(b, &pieces, at * bytes, bytes)).collect()
}
