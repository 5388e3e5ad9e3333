//! 64-bit arithmetic. Sums, products and constant shifts become operations on halves, which rules can see through;
//! the rest are single instructions on register pairs.

use super::{Manner, Reader, with_constant};
use crate::ir::{Builder, Uniformity, ValueId, Values};
use crate::ops::{Flags, Op};
use crate::target::amd::files::loc;
use crate::target::amd::isa::{Encoding, Format, Mod, Type};
use crate::target::amd::select::calls::Payload;
use crate::target::amd::select::template::{Slot, Template};

const SIGN: u32 = 1 << 31;

/// The product of a word, extended to 64 bits, and a constant.
#[derive(Clone, Copy)]
pub struct Scaled {
    index: ValueId,
    signed: bool,
    stride: u32,
}

/// The word that a 64-bit value extends, and whether it does so by its sign.
fn extended(b: &mut Builder, value: ValueId) -> Option<(ValueId, bool)> {
    let [low, high] = b.words(value)[..] else { return None };
    if b.constant_of(high) == Some(0) {
        Some((low, false))
    } else {
        (with_constant(b, Op::Ishr, low, 31) == high).then_some((low, true))
    }
}

impl Reader<'_> {
    /// The value of an operation with a 64-bit operand or result, unless it is the same on each half.
    pub(super) fn wide(&mut self, op: Op, flags: Flags, args: &[ValueId], b: &mut Builder) -> Option<ValueId> {
        for (&x, &y) in args.iter().zip(args.iter().rev()).filter(|_| op == Op::Iadd) {
            if let Some(&Scaled { index, signed, stride }) = self.scaled.get(&x) {
                // The address of an array's element takes one instruction.
                let name = if signed { "v_mad_i64_i32" } else { "v_mad_u64_u32" };
                return self.on_pairs(name, &[index, b.constant(32, stride.into()), y], u32::MAX, b);
            }
        }
        let value = self.by_halves(op, flags, args, b)?;
        let factor = match op {
            Op::Ishl => b.constant_of(args[1]).map(|by| (args[0], 1 << (by % 64))),
            Op::Imul => args.iter().zip(args.iter().rev()).find_map(|(&x, &y)| Some((x, b.constant_of(y)?))),
            _ => None,
        };
        if let Some((word, stride @ 2..0x8000_0000)) = factor
            && b.uniformity(word) == Uniformity::Divergent
            && let Some((index, signed)) = extended(b, word)
        {
            self.scaled.insert(value, Scaled { index, signed, stride: stride as u32 });
        }
        Some(value)
    }

    fn by_halves(&mut self, op: Op, flags: Flags, args: &[ValueId], b: &mut Builder) -> Option<ValueId> {
        let words: Vec<Values> = args.iter().map(|&arg| b.words(arg)).collect();
        let (x, from) = (&words[0], b.bits(args[0]));
        let y = words.get(1).unwrap_or(x);
        let zero = b.constant(32, 0);
        let (low, high) = match op {
            Op::Iadd | Op::Isub => {
                let carry = b.alu(if op == Op::Iadd { Op::UaddCarry } else { Op::UsubBorrow }, &[x[0], y[0]]);
                let high = if b.constant_of(y[1]) == Some(0) { x[1] } else { b.alu(op, &[x[1], y[1]]) };
                (b.alu(op, &[x[0], y[0]]), b.alu(op, &[high, carry]))
            }
            Op::Ineg => return self.wide(Op::Isub, flags, &[b.constant(64, 0), args[0]], b),
            Op::UaddCarry | Op::UsubBorrow | Op::UaddSat | Op::UsubSat => {
                let adds = matches!(op, Op::UaddCarry | Op::UaddSat);
                let wrapped = self.wide(if adds { Op::Iadd } else { Op::Isub }, flags, args, b)?;
                let wraps =
                    self.wide(Op::Ult, flags, &if adds { [wrapped, args[0]] } else { [args[0], args[1]] }, b)?;
                if matches!(op, Op::UaddCarry | Op::UsubBorrow) {
                    (b.alu(Op::B2i32, &[wraps]), zero)
                } else {
                    let (limit, halves) = (b.constant(32, if adds { u32::MAX.into() } else { 0 }), b.words(wrapped));
                    (b.alu(Op::Bcsel, &[wraps, limit, halves[0]]), b.alu(Op::Bcsel, &[wraps, limit, halves[1]]))
                }
            }
            Op::Imul => {
                let terms = [b.alu(Op::UmulHigh, &[x[0], y[0]]), b.alu(op, &[x[0], y[1]]), b.alu(op, &[x[1], y[0]])];
                (b.alu(op, &[x[0], y[0]]), terms.into_iter().reduce(|sum, term| b.alu(Op::Iadd, &[sum, term]))?)
            }
            Op::Ishl | Op::Ushr | Op::Ishr => return Some(self.shift(op, args[0], args[1], b)),
            Op::Imin | Op::Imax | Op::Umin | Op::Umax => {
                let less =
                    self.wide(if matches!(op, Op::Imin | Op::Imax) { Op::Ilt } else { Op::Ult }, flags, args, b)?;
                let (if_less, otherwise) = if matches!(op, Op::Imin | Op::Umin) { (x, y) } else { (y, x) };
                (
                    b.alu(Op::Bcsel, &[less, if_less[0], otherwise[0]]),
                    b.alu(Op::Bcsel, &[less, if_less[1], otherwise[1]]),
                )
            }
            Op::Iabs => {
                let sign = with_constant(b, Op::Ishr, x[1], 31);
                let flipped = [0, 1].map(|at| b.alu(Op::Ixor, &[x[at], sign]));
                return self.wide(Op::Isub, flags, &[b.join(flipped[0], flipped[1]), b.join(sign, sign)], b);
            }
            Op::Isign => {
                let (sign, either) = (with_constant(b, Op::Ishr, x[1], 31), b.alu(Op::Ior, x));
                let nonzero = with_constant(b, Op::Umin, either, 1);
                (b.alu(Op::Ior, &[sign, nonzero]), sign)
            }
            Op::Bitz | Op::Bitnz => {
                let shifted = self.shift(Op::Ushr, args[0], args[1], b);
                return Some(b.alu(op, &[b.words(shifted)[0], zero]));
            }
            Op::InsertU8 | Op::InsertU16 => {
                let bits = if op == Op::InsertU8 { 8 } else { 16 };
                let (part, by) =
                    (with_constant(b, Op::Iand, x[0], (1 << bits) - 1), b.constant_of(args[1])?.wrapping_mul(bits));
                return Some(self.shift(Op::Ishl, b.join(part, zero), b.constant(32, by), b));
            }
            Op::FindLsb | Op::UfindMsb => return Some(self.find_bit(op, args[0], b)),
            Op::BitCount if b.uniformity(args[0]) != Uniformity::Divergent => {
                return self.on_pairs("s_bcnt1_i32_b64", args, 64, b);
            }
            Op::BitfieldReverse => (b.alu(op, &[x[1]]), b.alu(op, &[x[0]])),
            Op::Fneg => (x[0], with_constant(b, Op::Ixor, x[1], SIGN)),
            Op::Fabs => (x[0], with_constant(b, Op::Iand, x[1], !SIGN)),
            Op::Fsub => {
                let negated = self.wide(Op::Fneg, flags, &args[1..], b)?;
                return self.wide(Op::Fadd, flags, &[args[0], negated], b);
            }
            Op::B2f64 => {
                let one = b.constant(32, 1f64.to_bits() >> 32);
                (zero, b.alu(Op::Bcsel, &[args[0], one, zero]))
            }
            Op::Fsign => {
                let nothing = b.constant(64, 0);
                let (signed, sign) =
                    (self.wide(Op::Fneo, flags, &[args[0], nothing], b)?, with_constant(b, Op::Iand, x[1], SIGN));
                let (unit, is_zero) = (
                    with_constant(b, Op::Ior, sign, (1f64.to_bits() >> 32) as u32),
                    self.wide(Op::Feq, flags, &[args[0], nothing], b)?,
                );
                let otherwise = b.alu(Op::Bcsel, &[is_zero, sign, zero]);
                (zero, b.alu(Op::Bcsel, &[signed, unit, otherwise]))
            }
            Op::F2f64 | Op::I2f64 | Op::U2f64 if from < 32 => {
                let widen = [(Op::F2f64, Op::F2f32), (Op::I2f64, Op::I2i32)]
                    .into_iter()
                    .find(|pair| pair.0 == op)
                    .map_or(Op::U2u32, |pair| pair.1);
                return self.wide(op, flags, &[b.float(widen, flags, args)], b);
            }
            Op::F2i8 | Op::F2i16 | Op::F2u8 | Op::F2u16 => {
                let word = self.wide(Op::F2i32, flags, args, b)?;
                return Some(b.alu(if op.output().bits == Some(8) { Op::U2u8 } else { Op::U2u16 }, &[word]));
            }
            _ => return self.on_pairs(&pair_instruction(op, from)?, args, u32::MAX, b),
        };
        Some(b.join(low, high))
    }

    /// A pointer plus a 32-bit offset.
    pub(super) fn advanced(&mut self, pointer: ValueId, offset: ValueId, b: &mut Builder) -> ValueId {
        let zero = b.constant(32, 0);
        self.wide(Op::Iadd, Flags::NONE, &[pointer, b.join(offset, zero)], b).expect("sums are supported")
    }

    /// The position of the lowest or the highest set bit, or -1.
    pub(super) fn find_bit(&mut self, op: Op, value: ValueId, b: &mut Builder) -> ValueId {
        if op == Op::FindLsb && b.uniformity(value) != Uniformity::Divergent {
            return self.on_pairs("s_ff1_i32_b64", &[value], u32::MAX, b).expect("both generations have it");
        }
        let words = b.words(value);
        let (low, high) = (b.alu(op, &words[..1]), b.alu(op, &words[1..]));
        // -1 stays -1.
        let high = with_constant(b, Op::Ior, high, 32);
        b.alu(if op == Op::FindLsb { Op::Umin } else { Op::Imax }, &[low, high])
    }

    fn shift(&mut self, op: Op, value: ValueId, by: ValueId, b: &mut Builder) -> ValueId {
        let Some(by) = b.constant_of(by).map(|by| by as u32 % 64) else {
            let uniform = b.uniformity(value).max(b.uniformity(by)) != Uniformity::Divergent;
            let (stem, kind) = [(Op::Ishl, ("lshl", "b")), (Op::Ushr, ("lshr", "b"))]
                .into_iter()
                .find(|it| it.0 == op)
                .map_or(("ashr", "i"), |it| it.1);
            let (name, args) = if uniform {
                (format!("s_{stem}_{kind}64"), [value, by])
            } else {
                (format!("v_{stem}rev_{kind}64"), [by, value])
            };
            return self.on_pairs(&name, &args, u32::MAX, b).expect("both generations have it");
        };
        let (words, zero) = (b.words(value), b.constant(32, 0));
        let shifted = |b: &mut Builder, op, word, by| if by == 0 { word } else { with_constant(b, op, word, by) };
        let funnel = |b: &mut Builder, by: u32| match b.constant_of(words[1]) {
            Some(0) => shifted(b, Op::Ushr, words[0], by),
            _ => {
                let by = b.constant(32, by.into());
                b.alu(Op::Shfr, &[words[1], words[0], by])
            }
        };
        let (low, high) = match (op, by) {
            (_, 0) => return value,
            (Op::Ishl, ..32) => (shifted(b, op, words[0], by), funnel(b, 32 - by)),
            (Op::Ishl, _) => (zero, shifted(b, op, words[0], by - 32)),
            (_, ..32) => (funnel(b, by), shifted(b, op, words[1], by)),
            _ => (shifted(b, op, words[1], by - 32), if op == Op::Ishr { shifted(b, op, words[1], 31) } else { zero }),
        };
        b.join(low, high)
    }

    /// One instruction, if the widths are its own. A name that ends in `.clamp` saturates its one operand.
    fn on_pairs(&mut self, name: &str, args: &[ValueId], most: u32, b: &mut Builder) -> Option<ValueId> {
        let saturates = name.ends_with(".clamp");
        let inst = self.named(name.trim_end_matches(".clamp")).ok()?.with(Mod::Clamp, saturates.into());
        let (info, vector) = (inst.op.info(), inst.class().is_valu());
        let args: Vec<Values> = args.iter().cycle().take(info.sources.len()).map(|&arg| b.words(arg)).collect();
        if args.iter().zip(&info.sources).any(|(words, ty)| words.len() != usize::from(ty.size(self.chip))) {
            return None;
        }
        let (mut slots, mut operands) = (vec![], Values::new());
        for words in args {
            let small = match words[..] {
                [low, high] => b.constant_of(low).filter(|&low| low <= 64 && b.constant_of(high) == Some(0)),
                _ => None,
            };
            slots.push(match (small, words.len() as u8) {
                (Some(value), _) => Slot::Constant(value as u32),
                (_, count) if vector => Slot::Any(count),
                (_, 1) => Slot::Word,
                (_, count) => Slot::Scalar(count),
            });
            operands.extend(words.into_iter().filter(|_| small.is_none()));
        }
        let (at, written, bits) = match info.results[0] {
            Type::Mask => (loc::MASK, 1, 1),
            ty => (if vector { loc::VECTOR } else { loc::SCALAR }, ty.size(self.chip), 32),
        };
        let short = matches!(inst.op.format(self.chip.generation)?, Format::Vop1 | Format::Vopc);
        let inst = if short { inst.encoded(Encoding::Vop3) } else { inst };
        let call = self.describe(
            Payload::Inst(Template::new(inst, &slots, at, written)),
            &vec![bits; written.into()],
            Manner::PURE,
        );
        let results = b.call(crate::ir::Call { most, ..call }, &operands);
        Some(if let [low, high] = results[..] { b.join(low, high) } else { results[0] })
    }
}

/// The vector instruction for an operation whose first operand is `from` bits wide.
fn pair_instruction(op: Op, from: u8) -> Option<String> {
    let name = match op {
        Op::Ilt | Op::Ige | Op::Ult | Op::Uge => {
            return Some(format!("v_cmp_{}_{}64", &op.name()[1..], &op.name()[..1]));
        }
        Op::F2f64 if from == 32 => "v_cvt_f64_f32",
        Op::I2f64 => "v_cvt_f64_i32",
        Op::U2f64 => "v_cvt_f64_u32",
        Op::F2f32 => "v_cvt_f32_f64",
        Op::F2i32 => "v_cvt_i32_f64",
        Op::F2u32 => "v_cvt_u32_f64",
        Op::Fsat => "v_max_f64.clamp",
        Op::FrexpExp => "v_frexp_exp_i32_f64",
        _ => {
            let stems = [
                (Op::Fadd, "add"),
                (Op::Fmul, "mul"),
                (Op::Ffma, "fma"),
                (Op::Fmin, "min"),
                (Op::Fmax, "max"),
                (Op::Ldexp, "ldexp"),
                (Op::Ffloor, "floor"),
                (Op::Fceil, "ceil"),
                (Op::Ftrunc, "trunc"),
                (Op::FroundEven, "rndne"),
                (Op::Ffract, "fract"),
                (Op::Frcp, "rcp"),
                (Op::Frsq, "rsq"),
                (Op::Fsqrt, "sqrt"),
                (Op::FrexpSig, "frexp_mant"),
                (Op::Feq, "cmp_eq"),
                (Op::Fneu, "cmp_neq"),
                (Op::Flt, "cmp_lt"),
                (Op::Fge, "cmp_ge"),
                (Op::Fequ, "cmp_nlg"),
                (Op::Fneo, "cmp_lg"),
                (Op::Fltu, "cmp_nge"),
                (Op::Fgeu, "cmp_nlt"),
                (Op::Ford, "cmp_o"),
                (Op::Funord, "cmp_u"),
            ];
            return stems.into_iter().find(|stem| stem.0 == op).map(|stem| format!("v_{}_f64", stem.1));
        }
    };
    Some(name.to_owned())
}
