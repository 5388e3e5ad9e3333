//! Instructions that read or write 64-bit floats. These have no shadow, and share the mode of 16-bit floats.

use super::super::isa::{Type, Vector, VectorOp};
use super::super::vector::Operands;
use super::super::word::Word;
use super::{OUTPUT_FACTORS, Unit, class, keeps_inputs, keeps_outputs};
use crate::ops::float::{Real, Round, flush, frexp, ldexp, max, min};
use crate::verify::Cell;

impl Unit<'_> {
    /// The two dwords of the result. A narrower result, or a test's one bit, is the first.
    pub fn compute_double(&self, cells: &Operands) -> [Cell; 2] {
        use VectorOp::*;
        let Vector { op, result, ref sources, output_modifier, clamp, .. } = *self.vector;
        let (mut values, mut slot) = ([0.0; 3], 0);
        let wide = |slot: usize| Word::of_pair(cells[slot], cells[slot + 1]).bits;
        for (value, source) in values.iter_mut().zip(sources) {
            *value = match source.ty {
                Type::F64 if keeps_inputs(self.mode.denormals16) => f64::from_bits(wide(slot)),
                Type::F64 => f64::from_bits(flush(wide(slot), 64)),
                ty => self.read(cells[slot], ty),
            };
            slot += usize::from(source.ty.dwords());
        }
        let poison = cells[..slot].iter().any(|cell| cell.is_poison());
        let narrow = |cell: Cell| [cell.poisoned_if(poison), Cell::ZERO];
        let [a, b, c] = values;
        let rounded = |real: Real| {
            let bits =
                real.round(64, [Round::Nearest, Round::Up, Round::Down, Round::Zero][self.mode.round16 as usize]);
            f64::from_bits(if keeps_outputs(self.mode.denormals16) { bits } else { flush(bits, 64) })
        };
        let mut value = match op {
            Compare(relation) => return narrow(Cell::new(relation.holds(a.partial_cmp(&b)).into())),
            Class => return narrow(Cell::new(cells[2].bits() >> class(wide(0), Type::F64) & 1)),
            Add => rounded(Real::sum(a, b)),
            Multiply => rounded(Real::product(a, b)),
            Fma => rounded(Real::fused(a, b, c)),
            Min => min(a, b),
            Max => max(a, b),
            Scale => ldexp(a, b as i64),
            Fract if a.is_finite() => (a - a.floor()).min(1f64.next_down()),
            Fract => f64::NAN,
            Truncate => a.trunc(),
            Ceiling => a.ceil(),
            RoundEven => a.round_ties_even(),
            Floor => a.floor(),
            Reciprocal => 1.0 / a,
            ReciprocalRoot => 1.0 / a.sqrt(),
            Root => a.sqrt(),
            Exponent => frexp(a).1.into(),
            Mantissa => frexp(a).0,
            Convert => a,
            op => unreachable!("{op:?} has no 64-bit form"),
        };
        if result != Type::F64 {
            return narrow(self.finish(value));
        }
        if output_modifier != 0 {
            value = rounded((value * OUTPUT_FACTORS[usize::from(output_modifier)]).into()) + 0.0;
        }
        let bits = rounded(if clamp { min(max(value, 0.0), 1.0) } else { value }.into()).to_bits();
        [bits, bits >> 32].map(|bits| Cell::new(bits as u32).poisoned_if(poison))
    }
}
