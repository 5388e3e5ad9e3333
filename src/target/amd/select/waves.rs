//! Reductions, scans and permutations over a whole wave.
//!
//! They work in every lane. Where some may be inactive, exec is widened for the duration, those lanes get the identity,
//! and the temporaries are registers that nothing else uses.

use super::calls::{Code, Scan};
use crate::mir::{self, ClassId, Source};
use crate::target::amd::Shader;
use crate::target::amd::files::class;
use crate::target::amd::isa::{self, Encoding, Inst, Mod, Operand, Reg, dpp, op};
use crate::target::amd::machine::{self, Amend, SHARED_VGPR, for_masks, resource, shape, token};

/// A combining opcode and the value that it leaves others alone with.
type Monoid = (isa::Opcode, u32);

/// A DPP instruction that writes only in some rows, and only in lanes whose source lane exists.
fn masked(op: isa::Opcode, control: u32, rows: u32) -> Inst {
    shape(op).encoded(Encoding::Dpp16).with(Mod::Dpp, control).with(Mod::RowMask, rows).with(Mod::BankMask, 15)
}

/// A value on its way through a reduction.
struct Running<'a, 'b> {
    code: &'a mut Code<'b>,
    chip: isa::Chip,
    class: ClassId,
    monoid: Monoid,
    value: Source,
}

impl Running<'_, '_> {
    fn op(&mut self, op: isa::Opcode, operands: &[Source]) -> Source {
        self.code.value(&shape(op), self.class, operands)
    }

    fn combine(&mut self, other: Source) {
        self.value = self.op(self.monoid.0, &[other, self.value]);
    }

    /// The identity, but for what a DPP move brings from `from`.
    fn moved(&mut self, from: Source, control: u32, rows: u32) -> Source {
        let identity = self.op(op!("v_mov_b32"), &[Source::Imm(self.monoid.1)]);
        self.code.merged(&masked(op!("v_mov_b32"), control, rows), self.class, &[from, identity])
    }

    /// Combines with another lane of `from`, in some rows.
    fn combine_lanes(&mut self, from: Source, control: u32, rows: u32) {
        if self.monoid.0.has_encoding(Encoding::Dpp16, self.chip.generation) {
            self.value = self.code.merged(&masked(self.monoid.0, control, rows), self.class, &[from, self.value]);
        } else {
            let moved = self.moved(from, control, rows);
            self.combine(moved);
        }
    }

    fn step(&mut self, control: u32, rows: u32) {
        self.combine_lanes(self.value, control, rows);
    }

    fn lane(&mut self, lane: u32) -> Source {
        self.code.value(&shape(op!("v_readlane_b32")), class::SCALAR, &[self.value, Source::Imm(lane)])
    }

    /// The last lane of the neighbouring row.
    fn other_row(&mut self) -> Source {
        self.op(op!("v_permlanex16_b32"), &[self.value, Source::Imm(u32::MAX), Source::Imm(u32::MAX)])
    }

    /// Leaves each cluster's total in its lanes, or that of a wave64 in its last lane at least.
    fn total(&mut self, cluster: u32) {
        let controls = [dpp::quad([1, 0, 3, 2]), dpp::quad([2, 3, 0, 1]), dpp::ROW_HALF_MIRROR, dpp::ROW_MIRROR];
        controls.into_iter().take(cluster.ilog2() as usize).for_each(|control| self.step(control, 15));
        match (cluster, self.chip.is_gfx10()) {
            (..32, _) => {}
            (_, true) => {
                let other = self.other_row();
                self.combine(other);
                if cluster == 64 {
                    let first = self.lane(0);
                    self.combine(first);
                }
            }
            (32, false) => {
                let swizzle = shape(op!("ds_swizzle_b32")).with(Mod::Offset, dpp::swizzle(31, 0, 16));
                let other = self.code.value(&swizzle, self.class, &[self.value]);
                self.combine(other);
            }
            _ => self.broadcast_rows(),
        }
    }

    fn broadcast_rows(&mut self) {
        self.step(dpp::ROW_BROADCAST_15, 0b1010);
        self.step(dpp::ROW_BROADCAST_31, 0b1100);
    }

    fn inclusive(&mut self) {
        [1, 2, 4, 8].into_iter().for_each(|lanes| self.step(dpp::ROW_SHIFT_RIGHT + lanes, 15));
        if !self.chip.is_gfx10() {
            return self.broadcast_rows();
        }
        let other = self.other_row();
        self.combine_lanes(other, dpp::IDENTITY, 0b1010);
        if self.chip.wave_size == 64 {
            let half = self.lane(31);
            let half = self.op(op!("v_mov_b32"), &[half]);
            self.combine_lanes(half, dpp::IDENTITY, 0b1100);
        }
    }

    /// Moves every value one lane up. GFX10 shifts only within rows.
    fn shift(&mut self) {
        let mut shifted =
            self.moved(self.value, self.chip.generation.pick(dpp::WAVE_SHIFT_RIGHT, dpp::ROW_SHIFT_RIGHT + 1), 15);
        for first in (16..self.chip.generation.pick(0, self.chip.wave_size)).step_by(16) {
            let last = self.lane(first - 1);
            shifted =
                self.code.merged(&shape(op!("v_writelane_b32")), self.class, &[last, Source::Imm(first), shifted]);
        }
        self.value = shifted;
    }
}

impl Shader<'_> {
    /// Turns every lane on, and returns the mask that was active.
    fn widen(&self, code: &mut Code) -> Source {
        let saved = code.out.reg(class::MASK);
        let widen = |inst: mir::Inst| mir::Inst { widens: true, ..inst.touching(0, resource::WAVE) };
        code.amended(&shape(for_masks(op!("s_or_saveexec_b64"), self.chip)), &[saved], &[Source::Imm(u32::MAX)], widen);
        Source::Reg(saved)
    }

    fn narrow(&self, code: &mut Code, saved: Source) {
        let inst = machine::set_exec(&mut code.out.function, self.chip, saved);
        code.out.push(inst.touching(code.reads, resource::WAVE));
    }

    /// Writes a reduction or a scan. `full` says that all lanes are active.
    pub(super) fn reduce(&self, code: &mut Code, value: Source, monoid: Monoid, scan: Scan, full: bool) -> Source {
        code.reads = resource::SUBGROUP;
        let saved = (!full).then(|| self.widen(code));
        let class = if full { class::VECTOR } else { class::WHOLE };
        let mut running = Running { code, chip: self.chip, class, monoid, value };
        if let Some(saved) = saved {
            let mut identity = Source::Imm(monoid.1);
            if Operand::word(monoid.1).is_literal() && !self.chip.is_gfx10() {
                identity = running.op(op!("v_mov_b32"), &[identity]);
            }
            running.value = running.op(op!("v_cndmask_b32"), &[identity, value, saved]);
        }
        match scan {
            Scan::Total(cluster) => running.total(cluster),
            Scan::Inclusive => running.inclusive(),
            Scan::Exclusive => {
                running.shift();
                running.inclusive();
            }
        }
        saved.into_iter().for_each(|saved| self.narrow(running.code, saved));
        match scan {
            Scan::Total(cluster) if cluster == self.chip.wave_size => running.lane(cluster - 1),
            _ if full => running.value,
            _ => running.code.value(&shape(op!("v_mov_b32")), class::VECTOR, &[running.value]),
        }
    }

    /// Lanes `i` and `i + 32` have the same storage in a shared VGPR, so each half writes one and reads the other.
    pub(super) fn swap_halves(&self, code: &mut Code, value: Source, class: ClassId) -> Source {
        let copy = |rows| masked(op!("v_mov_b32"), dpp::IDENTITY, rows);
        let shared = [0, 1].map(|at| Reg::new(SHARED_VGPR + at, 1));
        for (reg, rows) in shared.into_iter().zip([0b0011, 0b1100]) {
            let inst = machine::build_into(&mut code.out.function, &copy(rows), reg, &[value]);
            code.out.push(inst.touching(code.reads, resource::SHARED));
        }
        code.reads |= resource::SHARED;
        let low = code.value(&copy(0b0011), class, &[token(shared[1])]);
        code.merged(&copy(0b1100), class, &[token(shared[0]), low])
    }

    /// `ds_bpermute_b32` reads only active lanes of its own half, so the swapped value must be there in all of them.
    pub(super) fn permute_halves(&self, code: &mut Code, address: Source, value: Source, full: bool) -> [Source; 2] {
        code.reads = resource::SUBGROUP;
        let permute = shape(op!("ds_bpermute_b32"));
        let own = code.value(&permute, class::VECTOR, &[address, value]);
        let saved = (!full).then(|| self.widen(code));
        let class = if full { class::VECTOR } else { class::WHOLE };
        let swapped = self.swap_halves(code, value, class);
        let other = code.value(&permute, class, &[address, swapped]);
        let Some(saved) = saved else { return [own, other] };
        self.narrow(code, saved);
        [own, code.value(&shape(op!("v_mov_b32")), class::VECTOR, &[other])]
    }
}
