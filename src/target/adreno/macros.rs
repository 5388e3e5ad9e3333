//! The subgroup operations that are small pieces of control flow. Each stays one instruction until registers are known.

use super::isa::{self, Flags, Instr, Operand};
use super::names::{self, Details, Pseudo, class};
use super::physical::Writer;
use crate::mir::Inst;
use crate::select::Emitter;

/// Gives a macro the registers that it works in, after its results, and keeps them all apart from its operands.
///
/// A scan has the running total in a shared register, then the inclusive result, then the exclusive one, then a
/// copy of the total. Whichever of them the call yields comes first.
pub fn add_temporaries(inst: &mut Inst, out: &mut Emitter) {
    match names::pseudo(inst.op) {
        None | Some(Pseudo::LoadArray | Pseudo::StoreArray) => return,
        Some(Pseudo::ScanClusters) => {
            let lane = inst.reads().next().map_or(class::FULL, |reg| out.function.regs[reg].class);
            let reduces = class::is_shared(out.function.regs[inst.results[0]].class);
            inst.results.push(out.reg(if reduces { lane } else { class::SHARED }));
            for _ in 0..inst.operands.len() {
                inst.results.push(out.reg(lane));
            }
        }
        _ => {}
    }
    inst.early_clobber = true;
}

impl Writer<'_> {
    /// Runs `body` in the lanes that do not take a branch.
    fn unless(&mut self, branch: Instr, body: Instr) {
        let after = self.label();
        self.branch(branch, after);
        self.push(body);
        self.place(after);
    }

    /// Writes a macro.
    pub(super) fn expand(&mut self, pseudo: Pseudo, details: Details, results: &[Operand], srcs: &[Operand]) {
        let (dst, parts) = (results[0], Flags::DIVERGENT | Flags::HELPERS);
        let failing = |name: &str| Instr::effect(name, &[srcs[0].negated()]);
        match pseudo {
            Pseudo::Any | Pseudo::All | Pseudo::Elect => {
                self.push(Instr::mov(dst, Operand::imm(0)));
                let skip = match pseudo {
                    Pseudo::Any => failing("ball"),
                    Pseudo::All => failing("bany"),
                    _ => Instr::effect("getone", &[]).flagged(Flags::DIVERGENT | details.flags),
                };
                self.unless(skip, Instr::mov(dst, Operand::imm(1)));
            }
            Pseudo::Ballot => {
                results.iter().for_each(|&word| self.push(Instr::mov(word, Operand::imm(0))));
                let mask = Instr { repeat: results.len() as u8 - 1, ..Instr::of("movmsk", dst, &[]) };
                self.unless(failing("br").flagged(Flags::DIVERGENT), mask);
            }
            Pseudo::ReadWhere => {
                self.unless(failing("br").flagged(Flags::DIVERGENT), Instr::mov(dst, srcs[1]).flagged(Flags::HELPERS))
            }
            Pseudo::ReadLast => self.unless(
                Instr::effect("getlast.w8", &[]).flagged(parts),
                Instr::mov(dst, srcs[0]).flagged(Flags::HELPERS),
            ),
            _ => self.scan_clusters(details, results, srcs),
        }
    }

    /// Visits the clusters in order. Each adds the total so far to its own scan, and its last lane passes the sum on.
    fn scan_clusters(&mut self, details: Details, results: &[Operand], srcs: &[Operand]) {
        let total = results[usize::from(!results[0].is_shared())];
        let (inclusive, exclusive) = match results[..] {
            [exclusive, _, inclusive, _] => (inclusive, Some(exclusive)),
            _ => (results[usize::from(results[0].is_shared())], None),
        };
        let (op, half) = (isa::Opcode(details.extra.unwrap_or(0) as u16), inclusive.half);
        let multiplies = op.name() == "mull.u";
        let (again, after) = (self.label(), self.label());
        self.push(Instr::mov(total, Operand::imm(details.fields as u32)));
        self.place(again);
        // A shared register is no half source, nor the second of three.
        let carried = if half || multiplies { results[results.len() - 1] } else { total };
        if carried != total {
            self.push(Instr::of(if half { "cov.u32u16" } else { "mov.u32u32" }, carried, &[total]));
        }
        for (dst, &src) in [inclusive].into_iter().chain(exclusive).zip(srcs) {
            self.push(Instr::new(op, Some(dst), &[src, carried]));
            if multiplies {
                self.push(Instr::of("madsh.m16", dst, &[src, carried, dst]));
                self.push(Instr::of("madsh.m16", dst, &[carried, src, dst]));
            }
        }
        self.branch(Instr::effect("getlast.w8", &[]).flagged(Flags::DIVERGENT), after);
        self.push(Instr::of(if half { "cov.u16u32" } else { "mov.u32u32" }, total, &[inclusive]));
        self.branch(Instr::effect("getone", &[]).flagged(Flags::DIVERGENT | Flags::HELPERS), again);
        self.place(after);
    }
}
