//! Vector integer arithmetic, for one lane.

use super::isa::{Type, Vector, VectorOp};
use super::vector::Operands;
use super::word::{Word, ones};

/// The least and the greatest value of an integer type.
pub(super) fn range(ty: Type) -> (i128, i128) {
    let least = if ty.is_signed() { -(1 << (ty.bits() - 1)) } else { 0 };
    (least, least + (1 << ty.bits()) - 1)
}

/// The result, and the lane's bit of the mask that is written.
#[inline]
pub(super) fn compute(vector: &Vector, types: [Type; 3], cells: &Operands, carry: Word, lane: u32) -> (Word, Word) {
    use VectorOp::*;
    let (mut words, mut slot) = ([Word::default(); 3], 0);
    for index in 0..vector.sources.len() {
        words[index] = match types[index] {
            Type::U32 => Word::of(cells[slot]),
            Type::U64 | Type::I64 => {
                slot += 1;
                Word::of_pair(cells[slot - 1], cells[slot])
            }
            ty => Word::of(cells[slot]).typed(ty),
        };
        slot += 1;
    }
    let [a, b, c] = words;
    let three = vector.sources.len() == 3;
    let (width, signed) = (u32::from(vector.result.bits()), vector.result.is_signed());
    let (x, y, z) = (a.number(types[0].is_signed()), b.number(types[1].is_signed()), c.number(types[2].is_signed()));
    // Wraps or saturates an exact result, and tells whether it was beyond the type.
    let exact = |value: i128, operands: &[Word]| {
        let (least, greatest) = range(vector.result);
        let beyond = Word::from_all((value < least || value > greatest).into(), operands);
        match vector.clamp {
            true => (Word::from_all(value.clamp(least, greatest) as u64, operands), beyond),
            false => (Word::from_lower(value as u64, operands), beyond),
        }
    };
    let amount = |word: Word| word.bits as u32 & (width - 1);
    let unsure = |word: Word| word.poison & u64::from(width - 1) != 0;
    let left = |value: Word, by: Word| (value << amount(by)).poisoned_if(unsure(by));
    let sum = |p: Word, q: Word| Word::from_lower(p.bits.wrapping_add(q.bits), &[p, q]);
    let part =
        |word: Word, bits: u8, index: u8| (word >> (bits * index).into()).low(bits.into(), signed).number(signed);
    let whole = |value: i128| Word::from_all(value as u64, &words);
    let value = match vector.op {
        Add | AddCarry | AddCarryIn => return exact(x + y + z + i128::from(carry.bits), &[a, b, c, carry]),
        Subtract | SubtractBorrow | SubtractBorrowIn => return exact(x - y - i128::from(carry.bits), &[a, b, carry]),
        SubtractFrom | SubtractFromBorrow | SubtractFromBorrowIn => {
            return exact(y - x - i128::from(carry.bits), &[a, b, carry]);
        }
        Multiply | Mad | MadWide => return exact(x * y + z, &words),
        Multiply24 | Multiply24High | Mad24 => {
            let (a, b) = (a.low(24, signed), b.low(24, signed));
            let product = a.number(signed) * b.number(signed);
            if vector.op != Multiply24High {
                return exact(product + z, &[a, b, c]);
            }
            Word::from_all((product >> 32) as u64, &[a, b])
        }
        Compare(relation) => return (Word::default(), whole(relation.holds(Some(x.cmp(&y))).into())),
        MultiplyHigh => whole((x * y) >> 32),
        Min => whole(if three { x.min(y).min(z) } else { x.min(y) }),
        Max => whole(if three { x.max(y).max(z) } else { x.max(y) }),
        Median => whole(x.min(y).max(x.max(y).min(z))),
        Dot(bits) => {
            exact((0..32 / bits).map(|i| part(a, bits, i) * part(b, bits, i)).sum::<i128>() + z, &[whole(0)]).0
        }
        Differences(bits) => {
            exact((0..32 / bits).map(|i| (part(a, bits, i) - part(b, bits, i)).abs()).sum::<i128>() + z, &[whole(0)]).0
        }
        MaskedDifferences => {
            let counted = (0..4).filter(|&i| part(b, 8, i) != 0);
            exact(counted.map(|i| (part(a, 8, i) - part(b, 8, i)).abs()).sum::<i128>() + z, &[whole(0)]).0
        }
        AverageBytes => {
            whole((0..4).map(|i| (part(a, 8, i) + part(b, 8, i) + (part(c, 8, i) & 1)) >> 1 << (8 * i)).sum())
        }
        Logic(logic) if three => a.logic(logic, b).logic(logic, c),
        Logic(logic) => a.logic(logic, b),
        Not => !a,
        ShiftLeft => left(b, a),
        ShiftRight => b.shift_right(amount(a), signed).poisoned_if(unsure(a)),
        ShiftAdd => sum(left(a, b), c),
        AddShift => left(sum(a, b), c),
        ShiftOr => left(a, b) | c,
        AndOr => a & b | c,
        XorAdd => sum(a ^ b, c),
        Extract => a.shift_right(amount(b), signed).low(amount(c), signed).poisoned_if(unsure(b) || unsure(c)),
        Insert => a & b | !a & c,
        BitMask => Word::new(ones(amount(a)) << amount(b)).poisoned_if(unsure(a) || unsure(b)),
        Align(unit) => {
            let by = c << unit.ilog2();
            ((a << 32 | b) >> amount(by)).poisoned_if(unsure(by))
        }
        Permute => (0..4).fold(Word::default(), |bytes, i| bytes | permuted(a << 32 | b, c >> (8 * i)) << (8 * i)),
        Reverse => a.moved(|bits| bits.reverse_bits() >> 32),
        FindHighest => a.find_highest(types[0]),
        FindLowest => a.find_lowest(),
        Count => sum(a.count(), b),
        CountBelow(first) => sum(a.low(lane.saturating_sub(first.into()), false).count(), b),
        PackBytes => whole((0..2).map(|i| (a >> (16 * i)).low(16, true).number(true).clamp(0, 255) << (8 * i)).sum()),
        PackSaturated => {
            let (least, greatest) = range(if types[0].is_signed() { Type::I16 } else { Type::U16 });
            let half =
                |number: i128, word| Word::from_all(number.clamp(least, greatest) as u64, &[word]).low(16, false);
            half(x, a) | half(y, b) << 16
        }
        op => unreachable!("{op:?} is not integer arithmetic"),
    };
    (value, Word::default())
}

/// The byte of `v_perm_b32` that the low byte of `selector` chooses.
fn permuted(bytes: Word, selector: Word) -> Word {
    let selector = selector.low(8, false);
    let byte = match selector.bits as u32 {
        index @ 0..8 => bytes >> (8 * index),
        index @ 8..12 => (bytes >> (16 * (index - 8) + 15)).low(1, true),
        12 => Word::new(0),
        _ => Word::new(0xff),
    };
    byte.poisoned_if(selector.poison != 0).low(8, false)
}
