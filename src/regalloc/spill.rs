//! Spilling: moves registers to another file between their uses, until the pressure is below a mark.
//!
//! Where too much is live, the register whose neighbouring uses are furthest apart goes, after Belady. It is stored
//! after each write and loaded before its reads; a constant is made again instead.

use super::ranges::Ranges;
use crate::index::Table;
use crate::ir::Skeleton;
use crate::mir::{FileId, Function, Inst, Pin, Reg, Registers, Role, Source};
use crate::{Error, Map, Result, Set};

/// How many instructions a loaded value stays for further reads.
const LINGER: usize = 6;
/// Each round frees one more unit in this many, so that the last round can have freed the whole file.
const FREED_ONE_IN: u16 = super::SPILL_ROUNDS;

/// What earlier rounds have done.
#[derive(Default)]
pub(super) struct Spiller {
    marks: Map<FileId, u16>,
    /// Registers that are as short-lived as spilling can make them.
    brief: Set<Reg>,
}

impl Spiller {
    /// Lowers the pressure on a file, further each time.
    pub fn relieve(
        &mut self,
        skeleton: &Skeleton,
        registers: &Registers,
        function: &mut Function,
        file: FileId,
    ) -> Result<()> {
        let ranges = Ranges::new(skeleton, registers, function);
        let mut pressure = ranges.pressure(registers, function, file);
        let info = &registers.files[file];
        let peak = pressure.iter().copied().max().unwrap_or(0);
        let mark = self.marks.entry(file).or_insert(info.usable(info.units));
        *mark = (*mark).min(peak).saturating_sub(1 + info.units / FREED_ONE_IN);
        let mark = *mark;

        let touches = touches(function);
        let class = |reg: Reg| &registers.classes[function.regs[reg].class];
        let eligible = |&reg: &Reg| class(reg).file == file && class(reg).spill.is_some() && !self.brief.contains(&reg);
        let mut candidates: Vec<Reg> =
            function.regs.ids().filter(eligible).filter(|&reg| !ranges.spans[reg].0.is_empty()).collect();
        let mut victims = Set::default();
        for position in 0..pressure.len() as u32 {
            while pressure[position as usize] > mark {
                let live = |reg: Reg| ranges.spans[reg].0.iter().any(|span| (span.start..span.end).contains(&position));
                let idle = |reg: Reg| {
                    let next = touches[reg].partition_point(|&touch| touch + 1 < position);
                    let before = next.checked_sub(1).map_or(0, |at| touches[reg][at]);
                    let after = touches[reg].get(next).copied().unwrap_or(ranges.end);
                    (after > position).then(|| (after - before) / (1 + touches[reg].len() as u32))
                };
                let rated = candidates
                    .iter()
                    .enumerate()
                    .filter(|(_, reg)| live(**reg))
                    .filter_map(|(at, &reg)| Some((idle(reg)?, at)));
                let Some((_, at)) = rated.max() else { break };
                let victim = candidates.swap_remove(at);
                let between = ranges.spans[victim].0.iter().flat_map(|span| span.start..span.end);
                for at in between.filter(|at| touches[victim].binary_search(&(at & !1)).is_err()) {
                    pressure[at as usize] = pressure[at as usize].saturating_sub(class(victim).size.into());
                }
                victims.insert(victim);
            }
        }
        if victims.is_empty() && mark == 0 || candidates.is_empty() && victims.is_empty() {
            return Err(Error::new(format!("the shader needs more {} than there are", info.name)));
        }
        self.rewrite(registers, function, &victims);
        Ok(())
    }

    fn rewrite(&mut self, registers: &Registers, function: &mut Function, victims: &Set<Reg>) {
        let mut homes: Map<Reg, Source> = Map::default();
        let mut stores = Vec::new();
        for reg in function.regs.ids().filter(|reg| victims.contains(reg)) {
            let info = function.regs[reg];
            let Some(class) = registers.classes[info.class].spill else { continue };
            let home = function.reg(class, if info.role == Role::Variable { Role::Variable } else { Role::Value });
            homes.insert(reg, Source::Reg(home));
            stores.extend((info.role == Role::Input).then(|| Inst::copy(home, reg)));
            self.brief.insert(reg);
        }
        for block in function.blocks.ids() {
            let mut out = Vec::new();
            let mut loaded: Map<Reg, (Reg, usize)> = Map::default();
            let mut prologue = block == crate::ir::BlockId::ENTRY;
            for mut inst in std::mem::take(&mut function.blocks[block]) {
                if prologue && inst.pin != Pin::First {
                    prologue = false;
                    out.append(&mut stores);
                }
                let arriving = |reg: Reg, function: &Function| {
                    function.regs[reg].role == Role::Input && (prologue || block.0 == 0)
                };
                for operand in &mut inst.operands {
                    let Some((reg, &home)) = operand.reg().and_then(|reg| Some((reg, homes.get(&reg)?))) else {
                        continue;
                    };
                    if !arriving(reg, function) {
                        let near = loaded.get(&reg).filter(|load| out.len() - load.1 <= LINGER).copied();
                        let load = near.unwrap_or_else(|| {
                            out.push(Inst::copy(self.temporary(function, reg), home).pinned(inst.pin));
                            (out[out.len() - 1].results[0], out.len())
                        });
                        loaded.insert(reg, load);
                        operand.source = Source::Reg(load.0);
                    }
                }
                if inst.is_plain_copy()
                    && homes.contains_key(&inst.results[0])
                    && function.regs[inst.results[0]].role == Role::Value
                    && let constant @ Source::Imm(_) = inst.operands[0].source
                {
                    homes.insert(inst.results[0], constant);
                    continue;
                }
                let mut after = Vec::new();
                for result in &mut inst.results {
                    if let Some(&Source::Reg(home)) = homes.get(result) {
                        let own = self.temporary(function, *result);
                        loaded.insert(std::mem::replace(result, own), (own, out.len()));
                        after.push(Inst::copy(home, own).pinned(inst.pin));
                    }
                }
                if inst.widens {
                    loaded.clear();
                }
                out.push(inst);
                out.extend(after);
            }
            if prologue {
                out.append(&mut stores);
            }
            function.blocks[block] = out;
        }
    }

    fn temporary(&mut self, function: &mut Function, like: Reg) -> Reg {
        let reg = function.reg(function.regs[like].class, Role::Value);
        self.brief.insert(reg);
        reg
    }
}

/// The positions of the instructions that read or write each register.
fn touches(function: &Function) -> Table<Reg, Vec<u32>> {
    let mut touches = Table::filled(function.regs.len(), Vec::new());
    let mut position = 0;
    for insts in function.blocks.iter() {
        position += 2;
        for inst in insts {
            inst.reads().chain(inst.results.iter().copied()).for_each(|reg| touches[reg].push(position));
            position += 2;
        }
    }
    touches
}
