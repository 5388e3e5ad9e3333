//! Scalar arithmetic.

use smallvec::SmallVec;

use super::hazards::Event;
use super::isa::{EXEC, M0, Scalar, ScalarOp, Source, Type};
use super::memory::CODE_ADDRESS;
use super::wave::Wave;
use super::word::{Word, ones};
use super::{Step, general_sgprs, illegal};
use crate::verify::Cell;

impl Wave<'_> {
    /// Runs one instruction. `next` is the byte after it.
    pub(super) fn run_scalar(&mut self, scalar: &Scalar, next: u32) -> Step {
        use ScalarOp::*;
        let mut operands = [Word::default(); 2];
        let mut cells = SmallVec::<[Cell; 4]>::new();
        for (operand, &(mut source, ty)) in operands.iter_mut().zip(&scalar.sources) {
            if let (MoveFromIndexed, Source::Scalar(first)) = (scalar.op, source) {
                source = Source::Scalar(self.indexed(first, ty)?);
            }
            *operand = self.uniform(source, ty.dwords())?.typed(ty);
            for dword in 0..ty.dwords() {
                cells.push(self.uniform_cell(source, dword)?);
            }
        }
        let [a, b] = operands;
        let ty = scalar.sources.first().map_or(Type::U64, |source| source.1);
        let Some((mut destination, result)) = scalar.destination else {
            self.scc = test(scalar.op, ty, a, b).low(1, false);
            return Ok(());
        };
        let (dwords, width) = (result.dwords(), u32::from(result.bits()));
        let (value, scc) = match scalar.op {
            Move | MoveFromIndexed => (a, None),
            MoveToIndexed => {
                destination = self.indexed(destination, result)?;
                (a, None)
            }
            MoveIf | Select if self.scc.known() == Some(1) => (a, None),
            MoveIf if self.scc.poison == 0 => return Ok(()),
            MoveIf | Select => (b.poisoned_if(self.scc.poison != 0), None),
            GetPc => (Word::new(CODE_ADDRESS + u64::from(next)), None),
            SetBit(set) => {
                let (old, bit) = (self.scalar(destination, dwords)?, Word::new(1 << (a.bits % u64::from(width))));
                cells[0] = self.scalar_cell(destination)?;
                (if set { old | bit } else { old & !bit }.poisoned_if(a.poison != 0), None)
            }
            SaveExec(logic) | WriteExec(logic) => {
                let old = self.scalar(EXEC, dwords)?;
                let new = a.logic(logic, old).low(width, false);
                self.write(EXEC, dwords, new, &[])?;
                (if scalar.op == SaveExec(logic) { old } else { new }, Some(new.any()))
            }
            op => compute(op, ty, width, a, b, self.scc),
        };
        self.scc = scc.map_or(self.scc, |scc| scc.low(1, false));
        self.write(destination, dwords, value, &cells)
    }

    fn write(&mut self, destination: u8, dwords: u8, value: Word, sources: &[Cell]) -> Step {
        match destination {
            M0 => self.hazards.note(Event::ScalarWroteM0),
            EXEC.. => self.hazards.note(Event::ScalarWroteExec),
            _ => {}
        }
        self.set_scalar(destination, dwords, value, sources)
    }

    /// The register that m0 selects, counting from `first`.
    fn indexed(&self, first: u8, ty: Type) -> Step<u8> {
        let general = general_sgprs(self.program.launch.interface.generation);
        let register = u8::try_from(self.m0()?.saturating_add(first.into())).ok();
        let register = register.filter(|&register| register < general && register % ty.dwords() == 0);
        let register = register.ok_or_else(|| illegal("m0 selects no SGPR"))?;
        self.program.check_declared(Source::Scalar(register), ty.dwords()).map(|()| register)
    }
}

/// An operation whose only result is SCC.
fn test(op: ScalarOp, ty: Type, a: Word, b: Word) -> Word {
    match op {
        ScalarOp::TestBit(set) => {
            (a >> (b.bits % u64::from(ty.bits())) as u32 ^ Word::new((!set).into())).poisoned_if(b.poison != 0)
        }
        ScalarOp::Compare(relation) => {
            let ordering = a.number(ty.is_signed()).cmp(&b.number(ty.is_signed()));
            let decided = matches!(relation.0, 2 | 5) && (a ^ b).any().poison == 0;
            Word::new(relation.holds(Some(ordering)).into()).poisoned_if(!decided && a.poison | b.poison != 0)
        }
        _ => Word::POISON,
    }
}

/// The result of `width` bits from operands of type `ty`, and SCC if the operation sets it.
fn compute(op: ScalarOp, ty: Type, width: u32, a: Word, b: Word, scc: Word) -> (Word, Option<Word>) {
    use ScalarOp::*;
    let signed = ty.is_signed();
    let (x, y) = (a.number(signed), b.number(signed));
    // SCC tells whether the exact result is beyond the type: a carry, a borrow or an overflow.
    let checked = |exact: i128, operands: &[Word]| {
        let wrapped = Word::from_lower(exact as u64, operands);
        (wrapped, Some(Word::from_all((wrapped.typed(ty).number(signed) != exact).into(), operands)))
    };
    let tested = |value: Word| (value, Some(value.low(width, false).any()));
    let chosen = |first: bool| {
        (Word::from_all(if first { a.bits } else { b.bits }, &[a, b]), Some(Word::from_all(first.into(), &[a, b])))
    };
    let amount = |word: Word| word.bits as u32 % width;
    let unsure = |word: Word| word.poison & u64::from(width - 1) != 0;
    let quads = |step: u32, each: u64| {
        let any = |quad: u32| (a >> (4 * quad)).low(4, false).any().moved(|bit| bit * each) << (step * quad);
        (0..width / 4).fold(Word::default(), |mask, quad| mask | any(quad))
    };
    match op {
        Add => checked(x + y, &[a, b]),
        Subtract => checked(x - y, &[a, b]),
        AddCarry => checked(x + y + i128::from(scc.bits), &[a, b, scc]),
        SubtractBorrow => checked(x - y - i128::from(scc.bits), &[a, b, scc]),
        ShiftAdd(shift) => checked((x << shift) + y, &[a << shift.into(), b]),
        Min => chosen(x < y),
        Max => chosen(x > y),
        Logic(logic) => tested(a.logic(logic, b)),
        Not => tested(!a),
        ShiftLeft => tested((a << amount(b)).poisoned_if(unsure(b))),
        ShiftRight => tested(a.shift_right(amount(b), signed).poisoned_if(unsure(b))),
        Extract => {
            let field = a.shift_right(amount(b), signed).low(b.bits as u32 >> 16 & 0x7f, signed);
            tested(field.poisoned_if(unsure(b) || b.poison >> 16 & 0x7f != 0))
        }
        BitMask => (Word::new(ones(amount(a)) << amount(b)).poisoned_if(unsure(a) || unsure(b)), None),
        Multiply => (Word::from_lower((x * y) as u64, &[a, b]), None),
        MultiplyHigh => (Word::from_all(((x * y) >> 32) as u64, &[a, b]), None),
        Abs => tested(Word::from_all(x.unsigned_abs() as u64, &[a])),
        AbsDifference => tested(Word::from_all(((x - y) as i32).unsigned_abs().into(), &[a, b])),
        Pack(low, high) => {
            let half = |word: Word, high: bool| (word >> (16 * u32::from(high))).low(16, false);
            (half(a, low) | half(b, high) << 16, None)
        }
        WholeQuad => tested(quads(4, 15)),
        QuadMask => tested(quads(1, 1)),
        Reverse => (a.moved(|bits| bits.reverse_bits() >> (64 - width)), None),
        Replicate => (a.moved(|bits| (0..32).fold(0, |wide, bit| wide | ((bits >> bit & 1) * 3) << (2 * bit))), None),
        Count(set) => tested(if set { a } else { (!a).typed(ty) }.count()),
        FindLowest(set) => (if set { a } else { (!a).typed(ty) }.find_lowest(), None),
        FindHighest => (a.find_highest(ty), None),
        SignExtend(bits) => (a.low(bits.into(), true), None),
        Move | MoveIf | Select | MoveFromIndexed | MoveToIndexed | GetPc | SetBit(_) | SaveExec(_) | WriteExec(_)
        | TestBit(_) | Compare(_) => unreachable!("{op:?} needs the wave's state"),
    }
}
