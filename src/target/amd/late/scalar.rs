//! Removes scalar work that the registers, once known, show to be needless: most of it is on exec and SCC.

use super::branches::opposite;
use super::liveness::{self, Scalars};
use crate::target::amd::isa::{Block, Chip, Class, Encoding, Inst, Mod, Opcode, Operand, Program, Reg, Trait, op};
use crate::target::amd::machine::for_masks;

const SCC: Reg = Reg::new(Reg::SCC, 1);
/// How far back a pattern looks for the instruction that wrote a register.
const REACH: usize = 64;

/// Runs each pattern once over every block.
pub fn improve(program: &mut Program, cmpx: bool) {
    let chip = program.chip;
    for (block, mut live) in liveness::live_out(program).into_iter().enumerate() {
        let insts = &mut program.blocks[block];
        let mut at = insts.len();
        while at > 0 {
            at -= 1;
            let mut here = Site { insts, at, live, chip };
            let gone = here.is_useless() || here.retest() || here.forward_result();
            if gone {
                insts.remove(at);
                continue;
            }
            here.drop_save();
            here.narrow_directly();
            here.use_constants();
            if cmpx && here.compare_into_exec() {
                at -= 1;
            } else if here.already_masked() {
                insts.remove(at);
                live = live.before(&insts[insts.len() - 1], chip);
                continue;
            }
            live = live.before(&insts[at], chip);
        }
    }
}

/// An instruction in its block, with what is live after it.
struct Site<'a> {
    insts: &'a mut Block,
    at: usize,
    live: Scalars,
    chip: Chip,
}

impl Site<'_> {
    fn inst(&self) -> &Inst {
        &self.insts[self.at]
    }

    fn is(&self, op: Opcode) -> bool {
        self.inst().op == for_masks(op, self.chip)
    }

    /// The last instruction before `end` that writes any of a register.
    fn writer_before(&self, end: usize, reg: Reg) -> Option<usize> {
        (end.saturating_sub(REACH)..end).rfind(|&at| self.insts[at].writes_reg(self.chip, reg))
    }

    fn writer(&self, reg: Reg) -> Option<usize> {
        self.writer_before(self.at, reg)
    }

    fn written_since(&self, earlier: usize, reg: Reg) -> bool {
        self.insts[earlier + 1..self.at].iter().any(|inst| inst.writes_reg(self.chip, reg))
    }

    fn read_since(&self, earlier: usize, reg: Reg) -> bool {
        self.insts[earlier + 1..self.at].iter().any(|inst| inst.reads_reg(self.chip, reg))
    }

    fn is_move(&self) -> bool {
        self.inst().op == op!("s_mov_b32") || self.inst().op == op!("s_mov_b64")
    }

    fn is_useless(&self) -> bool {
        let inst = self.inst();
        self.live.can_drop(inst, self.chip)
            || self.is_move() && (inst.srcs[0] == inst.defs[0].into() || self.is_repeat())
    }

    /// Whether the same move has been made, and both its ends are as it left them.
    fn is_repeat(&self) -> bool {
        let inst = self.inst();
        let same = self.writer(inst.defs[0]).filter(|&writer| self.insts[writer] == *inst);
        same.is_some_and(|writer| {
            inst.srcs[0].reg().is_none_or(|reg| !self.written_since(writer, reg) && !reg.overlaps(inst.defs[0]))
        })
    }

    /// A compare with zero, of what the instruction that last set SCC has compared with zero anyway.
    fn retest(&mut self) -> bool {
        let inst = self.inst();
        let equal = match inst.op.name() {
            "s_cmp_lg_u32" | "s_cmp_lg_i32" => false,
            "s_cmp_eq_u32" | "s_cmp_eq_i32" => true,
            _ => return false,
        };
        let tested = match inst.srcs[..] {
            [Operand::Reg(reg), Operand::ZERO] | [Operand::ZERO, Operand::Reg(reg)] => reg,
            _ => return false,
        };
        let Some(writer) = self
            .writer(tested)
            .filter(|&writer| self.insts[writer].defs[..] == [tested] && !self.written_since(writer, SCC))
        else {
            return false;
        };
        let source = &self.insts[writer];
        let tests = [
            "and", "or", "xor", "not", "andn2", "orn2", "nand", "nor", "xnor", "lshl", "lshr", "ashr", "bfe", "abs",
            "bcnt1",
        ];
        let selects = source.op == op!("s_cselect_b32")
            && source.srcs[0].value().is_some_and(|value| value != 0)
            && source.srcs[1] == Operand::ZERO;
        if !(selects || source.class() == Class::Salu && tests.iter().any(|part| source.op.has_part(part))) {
            return false;
        }
        if !equal {
            return true;
        }
        // SCC is never live out of a block, so its readers are here.
        let end = (self.at + 1..self.insts.len())
            .find(|&at| self.insts[at].op.has(Trait::SetsScc))
            .map_or(self.insts.len(), |at| at + 1);
        let readers = || self.insts[self.at + 1..end].iter().filter(|inst| inst.op.has(Trait::ReadsScc));
        if !readers().all(|reader| reader.op.has_part("cselect") || reader.target().is_some()) {
            return false;
        }
        for reader in self.insts[self.at + 1..end].iter_mut().filter(|inst| inst.op.has(Trait::ReadsScc)) {
            match opposite(reader.op) {
                Some(opposite) => reader.op = opposite,
                None => reader.srcs.swap(0, 1),
            }
        }
        true
    }

    /// A move of a result that nothing else reads: the result goes there at once.
    fn forward_result(&mut self) -> bool {
        let (true, Some(from)) = (self.is_move(), self.inst().srcs.first().and_then(|src| src.reg())) else {
            return false;
        };
        let to = self.inst().defs[0];
        let Some(writer) =
            self.writer(from).filter(|_| !self.live.has(from) && from.index <= Reg::VCC && !from.overlaps(to))
        else {
            return false;
        };
        let source = &self.insts[writer];
        let able = match source.class() {
            Class::Salu => !source.op.has(Trait::SetsExec) && !source.merges() && source.op != op!("s_getpc_b64"),
            _ => source.op.has(Trait::ScalarResult) && to.index < Reg::VCC,
        };
        if !able
            || source.defs[..] != [from]
            || self.read_since(writer, from)
            || self.read_since(writer, to)
            || self.written_since(writer, to)
        {
            return false;
        }
        self.insts[writer].defs[0] = to;
        true
    }

    /// A saved exec that nothing restores.
    fn drop_save(&mut self) {
        let negated = self.is(op!("s_andn1_saveexec_b64"));
        if (negated || self.is(op!("s_and_saveexec_b64"))) && !self.live.has(self.inst().defs[0]) {
            let (exec, op) = (self.chip.exec(), if negated { op!("s_andn2_b64") } else { op!("s_and_b64") });
            self.insts[self.at] = Inst::new(for_masks(op, self.chip), &[exec], &[exec.into(), self.inst().srcs[0]]);
        }
    }

    /// Narrows exec from what was just put there, so that the earlier write may go.
    fn narrow_directly(&mut self) {
        let (exec, inst) = (self.chip.exec(), self.inst());
        if inst.class() != Class::Salu
            || inst.defs[..] != [exec]
            || inst.op.has(Trait::SetsExec)
            || !inst.srcs.contains(&exec.into())
        {
            return;
        }
        let Some(writer) = self.writer(exec).filter(|&writer| !self.read_since(writer, exec)) else { return };
        let earlier = self.insts[writer].clone();
        if earlier.op == for_masks(op!("s_mov_b64"), self.chip) && earlier.defs[0] == exec {
            if !earlier.srcs[0].is_literal() && earlier.srcs[0].reg().is_none_or(|reg| !self.written_since(writer, reg))
            {
                self.insts[self.at]
                    .srcs
                    .iter_mut()
                    .filter(|src| **src == exec.into())
                    .for_each(|src| *src = earlier.srcs[0]);
            }
        } else if writer + 1 == self.at
            && self.is(op!("s_andn2_b64"))
            && inst.srcs[1] == exec.into()
            && !self.live.has_scc()
        {
            // A branch whose first side is empty turns to the second at once.
            let all = Operand::word(u32::MAX);
            let flips = [
                (op!("s_and_saveexec_b64"), op!("s_andn1_saveexec_b64")),
                (op!("s_andn1_saveexec_b64"), op!("s_and_saveexec_b64")),
            ];
            let flipped = flips.into_iter().find(|flip| {
                for_masks(flip.0, self.chip) == earlier.op
                    && inst.srcs[0] == earlier.defs[0].into()
                    && inst.srcs[0] != all
            });
            if let Some((_, flipped)) = flipped {
                self.insts[writer].op = for_masks(flipped, self.chip);
                self.insts[self.at] = Inst::new(for_masks(op!("s_mov_b64"), self.chip), &[exec], &[exec.into()]);
            }
        }
    }

    /// Reads the constant that a move has just put in a mask, and then does without an `and` with all ones.
    fn use_constants(&mut self) {
        if !self.is(op!("s_mov_b64")) && !self.is(op!("s_and_b64")) {
            return;
        }
        for at in 0..self.inst().srcs.len() {
            let Some(reg) = self.inst().srcs[at].reg() else { continue };
            let Some(writer) = self.writer(reg).map(|writer| &self.insts[writer]) else { continue };
            if writer.op == for_masks(op!("s_mov_b64"), self.chip)
                && writer.defs[0] == reg
                && matches!(writer.srcs[0], Operand::Inline(_))
            {
                self.insts[self.at].srcs[at] = writer.srcs[0];
            }
        }
        let all = Operand::word(u32::MAX);
        if let (&[x, y], false) = (&self.inst().srcs[..], self.live.has_scc())
            && (x == all || y == all)
        {
            self.insts[self.at] =
                Inst::new(for_masks(op!("s_mov_b64"), self.chip), &self.inst().defs, &[if x == all { y } else { x }]);
        }
    }

    /// The mask that this instruction combines with exec, and whether it negates it.
    fn masked(&self) -> Option<(Reg, bool)> {
        let exec = Operand::Reg(self.chip.exec());
        match self.inst().srcs[..] {
            [Operand::Reg(mask), other] | [other, Operand::Reg(mask)] if other == exec && self.is(op!("s_and_b64")) => {
                Some((mask, false))
            }
            [other, Operand::Reg(mask)] if other == exec && self.is(op!("s_andn2_b64")) => Some((mask, true)),
            _ => None,
        }
    }

    /// A compare whose only use is to narrow exec becomes `v_cmpx`, one place earlier in the block.
    fn compare_into_exec(&mut self) -> bool {
        let (chip, exec) = (self.chip, self.chip.exec());
        let moved = self
            .inst()
            .srcs
            .first()
            .and_then(|src| src.reg())
            .filter(|_| self.is(op!("s_mov_b64")))
            .map(|mask| (mask, false));
        let Some((mask, negated)) = self.masked().or(moved).filter(|_| self.inst().defs[..] == [exec]) else {
            return false;
        };
        let Some(writer) = self.writer(mask) else { return false };
        let mut compare = self.insts[writer].clone();
        let scc_matters = moved.is_none() && self.live.has_scc();
        if !compare.op.name().starts_with("v_cmp_")
            || compare.defs[0] != mask
            || self.live.has(mask)
            || scc_matters
            || self.read_since(writer, mask)
        {
            return false;
        }
        if compare.reads(chip).any(|reg| self.written_since(writer, reg) || reg.overlaps(mask)) {
            return false;
        }
        let Some(op) = into_exec(compare.op, negated) else { return false };
        compare.op = op;
        if chip.is_gfx10() {
            compare.defs.clear();
        }
        self.insts[self.at] = compare;
        self.insts.remove(writer);
        true
    }

    /// Whether a mask has no inactive lane before the instruction at `end`.
    fn within_exec(&self, end: usize, mask: Operand) -> bool {
        let exec = self.chip.exec();
        let Some(mask) = mask.reg().filter(|&mask| mask != exec) else {
            return mask == exec.into() || mask == Operand::ZERO;
        };
        let Some(writer) = self.writer_before(end, mask).filter(|&writer| self.at - writer < REACH / 4) else {
            return false;
        };
        let (inst, is) = (&self.insts[writer], |op| self.insts[writer].op == for_masks(op, self.chip));
        let within = |at: usize| self.within_exec(writer, inst.srcs[at]);
        inst.defs.last() == Some(&mask)
            && !self.insts[writer..end].iter().any(|inst| inst.writes_reg(self.chip, exec))
            && match () {
                _ if is(op!("s_and_b64")) => within(0) || within(1),
                _ if is(op!("s_or_b64")) || is(op!("s_xor_b64")) => within(0) && within(1),
                _ if is(op!("s_andn2_b64")) || is(op!("s_mov_b64")) => within(0),
                _ => inst.op.name().starts_with("v_cmp_"),
            }
    }

    /// A mask that has only active lanes needs no `and` with exec. Returns whether the instruction can go.
    fn already_masked(&mut self) -> bool {
        let Some((mask, false)) = self.masked() else { return false };
        let (result, last) = (self.inst().defs[0], self.insts.len() - 1);
        if !self.within_exec(self.at, mask.into()) {
            return false;
        } else if !self.live.has_scc() {
            self.insts[self.at] = Inst::new(for_masks(op!("s_mov_b64"), self.chip), &[result], &[mask.into()]);
            return false;
        } else if self.live.has(result) {
            return false;
        }
        let rest = &self.insts[self.at + 1..last];
        let undisturbed = !rest.iter().any(|inst| {
            inst.reads_reg(self.chip, SCC) || inst.writes_reg(self.chip, SCC) || inst.writes_reg(self.chip, mask)
        });
        let on_vcc = [(op!("s_cbranch_scc0"), op!("s_cbranch_vccz")), (op!("s_cbranch_scc1"), op!("s_cbranch_vccnz"))];
        match on_vcc.into_iter().find(|pair| pair.0 == self.insts[last].op && undisturbed && mask == self.chip.vcc()) {
            Some((_, branch)) => self.insts[last].op = branch,
            None => {
                return self.writer(mask).is_some_and(|writer| {
                    self.insts[writer].op.has(Trait::SetsScc) && !self.written_since(writer, SCC)
                });
            }
        }
        true
    }
}

/// The `v_cmpx` for a compare, or for its negation.
fn into_exec(compare: Opcode, negated: bool) -> Option<Opcode> {
    let (relation, ty) = compare.name().strip_prefix("v_cmp_")?.split_once('_')?;
    let pairs: &[[&str; 2]] = match ty.starts_with('f') {
        true => &[["lt", "nlt"], ["le", "nle"], ["gt", "ngt"], ["ge", "nge"], ["eq", "neq"], ["lg", "nlg"], ["o", "u"]],
        false => &[["lt", "ge"], ["le", "gt"], ["eq", "ne"]],
    };
    let other =
        || pairs.iter().find(|pair| pair.contains(&relation)).map(|pair| pair[usize::from(pair[0] == relation)]);
    Opcode::named(&format!("v_cmpx_{}_{ty}", if negated { other()? } else { relation }))
}

/// Joins two moves of neighbouring registers into one of 64 bits.
pub fn pair_moves(block: &mut Block, chip: Chip) {
    let is_move = |inst: &Inst| {
        (inst.op == op!("s_mov_b32") || inst.op == op!("v_mov_b32") && chip.is_gfx10())
            && matches!(inst.encoding, Encoding::Native | Encoding::Vop3)
    };
    let mut at = 0;
    while at < block.len() {
        let independent = |inst: &Inst, first: &Inst| {
            !first.reads(chip).any(|reg| inst.writes_reg(chip, reg))
                && !inst.reads_reg(chip, first.defs[0])
                && !inst.writes_reg(chip, first.defs[0])
        };
        let later = block[at + 1..]
            .iter()
            .take(REACH / 4)
            .take_while(|inst| is_move(&block[at]) && inst.target().is_none() && independent(inst, &block[at]));
        let mut pairs = (at + 1..).zip(later).filter(|(_, inst)| inst.op == block[at].op && is_move(inst));
        match pairs
            .find_map(|(other, inst)| Some((other, paired(&block[at], inst).or_else(|| paired(inst, &block[at]))?)))
        {
            Some((other, both)) => {
                block[other] = both;
                block.remove(at);
            }
            None => at += 1,
        }
    }
}

fn paired(low: &Inst, high: &Inst) -> Option<Inst> {
    let pair = |low: Reg, high: Reg| {
        (high == low.part(1) && (low.is_vector() || low.index.is_multiple_of(2) && low.index <= Reg::VCC))
            .then_some(Reg::new(low.index, 2))
    };
    let result = pair(low.defs[0], high.defs[0])?;
    let source = match (low.srcs[0], high.srcs[0]) {
        (Operand::Reg(low), Operand::Reg(high)) => pair(low, high).filter(|&source| !source.overlaps(result))?.into(),
        (low, high) => Operand::inline(
            u64::from(low.value()?) | u64::from(high.value()?) << 32,
            crate::target::amd::isa::Type::I64,
        )
        .filter(|inline| inline.value() == low.value())?,
    };
    let plain = !low.is(Mod::Neg) && !high.is(Mod::Neg);
    plain.then(|| match result.is_vector() {
        true => Inst::new(op!("v_lshrrev_b64"), &[result], &[Operand::ZERO, source]),
        false => Inst::new(op!("s_mov_b64"), &[result], &[source]),
    })
}
