//! Wait counts. Memory results arrive later than their instruction issues, and `s_waitcnt` holds a wave until few
//! enough are outstanding.
//!
//! A forward data flow finds, for each register, how many later operations may still be outstanding once its own has
//! finished. Each wait goes directly before the first instruction that needs it, and close neighbours are then merged.
//! A wait in the input is a memory barrier's request: it shrinks to the counters that can be above zero.

use super::isa::{Block, Chip, Class, Inst, Mod, Operand, Program, Reg, Trait, op};

/// The counters: vector memory, exports, LDS and scalar memory, and GFX10's vector stores.
pub const VM: usize = 0;
/// See [`VM`].
pub const EXP: usize = 1;
/// See [`VM`].
pub const LGKM: usize = 2;
/// See [`VM`].
pub const VS: usize = 3;

/// For each counter, the most operations that may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts(pub [u8; 4]);

impl Counts {
    /// No limit on a counter.
    pub const FREE: u8 = u8::MAX;
    /// No limit on any.
    pub const NONE: Self = Self([Self::FREE; 4]);

    /// The highest value of each counter.
    pub fn limits(chip: Chip) -> [u8; 4] {
        [63, 7, chip.generation.pick(15, 63), 63]
    }

    /// Waits until one counter is at most `count`.
    pub fn only(counter: usize, count: u8) -> Self {
        let mut counts = Self::NONE;
        counts.0[counter] = count;
        counts
    }

    /// Reads the immediate of `s_waitcnt`.
    pub fn unpack(imm: u32, chip: Chip) -> Self {
        let fields = [imm & 15 | imm >> 14 << 4, imm >> 4, imm >> 8, u32::MAX];
        let limits = Self::limits(chip);
        Self(std::array::from_fn(|at| {
            Some(fields[at] as u8 & limits[at]).filter(|&count| count < limits[at]).unwrap_or(Self::FREE)
        }))
    }

    /// What an instruction waits for, if it is a wait on these counters.
    pub fn of(inst: &Inst, chip: Chip) -> Option<Self> {
        if inst.op == op!("s_waitcnt_vscnt") {
            return Some(Self::only(VS, inst.get(Mod::Imm) as u8));
        }
        (inst.op == op!("s_waitcnt")).then(|| Self::unpack(inst.get(Mod::Imm), chip))
    }

    /// The operand of `s_waitcnt` in assembly.
    pub fn text(self, chip: Chip) -> String {
        let limits = Self::limits(chip);
        let shown = (VM..VS).filter(|&at| self.0[at] != Self::FREE || self == Self::NONE);
        shown
            .map(|at| format!("{}cnt({})", ["vm", "exp", "lgkm"][at], self.0[at].min(limits[at])))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The instructions that wait so.
    pub fn insts(self, chip: Chip) -> impl Iterator<Item = Inst> {
        let limits = Self::limits(chip);
        let [vm, exp, lgkm] = [VM, EXP, LGKM].map(|at| u32::from(self.0[at].min(limits[at])));
        let loads = Inst::immediate(op!("s_waitcnt"), vm & 15 | exp << 4 | lgkm << 8 | vm >> 4 << 14);
        let stores =
            Inst::new(op!("s_waitcnt_vscnt"), &[], &[Reg::new(Reg::NULL, 1).into()]).with(Mod::Imm, self.0[VS].into());
        let needed = [self.0[..VS] != [Self::FREE; 3], self.0[VS] != Self::FREE];
        [loads, stores].into_iter().zip(needed).filter_map(|(inst, needed)| needed.then_some(inst))
    }

    /// Waits for both.
    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].min(other.0[at])))
    }
}

/// The counter that an instruction raises.
pub fn counter(inst: &Inst, chip: Chip) -> Option<usize> {
    match inst.class() {
        Class::Vmem if inst.srcs.is_empty() => None,
        Class::Vmem if inst.defs.is_empty() && chip.is_gfx10() => Some(VS),
        Class::Vmem => Some(VM),
        Class::Smem | Class::Lds | Class::Message => Some(LGKM),
        Class::Export => Some(EXP),
        _ => None,
    }
}

/// Kinds of operation, as bits. Operations of one kind write their registers in order, but for scalar loads.
mod kind {
    pub const LOAD: u8 = 1;
    pub const SAMPLE: u8 = 2;
    pub const LDS: u8 = 4;
    pub const SCALAR: u8 = 8;
    pub const COLOUR: u8 = 16;
    pub const POSITION: u8 = 32;
    pub const PARAMETER: u8 = 64;
    pub const PRIMITIVE: u8 = 128;
    /// The kinds under each counter.
    pub const COUNTED: [u8; 4] = [LOAD | SAMPLE, COLOUR | POSITION | PARAMETER | PRIMITIVE, LDS | SCALAR, 0];
}

fn kind_of(inst: &Inst) -> u8 {
    match inst.class() {
        Class::Vmem if inst.op.name().starts_with("image") && inst.srcs[1] != Operand::Off => kind::SAMPLE,
        Class::Vmem => kind::LOAD,
        Class::Lds => kind::LDS,
        Class::Smem => kind::SCALAR,
        Class::Export => match inst.get(Mod::Target) {
            ..12 => kind::COLOUR,
            12..20 => kind::POSITION,
            20..32 => kind::PRIMITIVE,
            _ => kind::PARAMETER,
        },
        _ => 0,
    }
}

/// Operations in flight that hold one register.
#[derive(Clone, Copy, PartialEq)]
struct Pending {
    reg: u16,
    kinds: u8,
    /// The wait that frees it.
    counts: Counts,
}

/// Stands for memory that a barrier may have to wait for.
const MEMORY: u16 = 254;

/// Everything in flight, sorted by register.
#[derive(Clone, Default, PartialEq)]
struct State(Vec<Pending>);

impl State {
    fn hold(&mut self, new: Pending) {
        match self.0.binary_search_by_key(&new.reg, |held| held.reg) {
            Ok(at) => {
                self.0[at] = Pending {
                    reg: new.reg,
                    kinds: self.0[at].kinds | new.kinds,
                    counts: self.0[at].counts.and(new.counts),
                }
            }
            Err(at) => self.0.insert(at, new),
        }
    }

    fn within(&self, reg: Reg) -> impl Iterator<Item = &Pending> {
        let start = self.0.partition_point(|held| held.reg < reg.index);
        self.0[start..].iter().take_while(move |held| usize::from(held.reg) < reg.range().end)
    }

    fn need(&self, inst: &Inst, chip: Chip) -> Counts {
        let mut need = Counts::NONE;
        if let Some(request) = Counts::of(inst, chip) {
            for held in self.within(Reg::new(MEMORY, 1)) {
                need =
                    Counts(std::array::from_fn(|at| if request.0[at] == 0 { held.counts.0[at] } else { Counts::FREE }));
            }
            return need;
        }
        for held in inst.reads(chip).flat_map(|reg| self.within(reg)) {
            need = need.and(Counts([held.counts.0[VM], Counts::FREE, held.counts.0[LGKM], Counts::FREE]));
        }
        let own = kind_of(inst) & !kind::SCALAR;
        for held in inst.writes(chip).flat_map(|reg| self.within(reg)) {
            let in_order = |at: usize| held.kinds & kind::COUNTED[at] == own;
            need =
                need.and(Counts(std::array::from_fn(|at| if in_order(at) { Counts::FREE } else { held.counts.0[at] })));
        }
        need
    }

    fn wait(&mut self, counts: Counts) {
        self.0.retain_mut(|held| {
            let before = held.counts;
            for at in (0..4).filter(|&at| counts.0[at] <= before.0[at] && counts.0[at] != Counts::FREE) {
                held.counts.0[at] = Counts::FREE;
                held.kinds &= !kind::COUNTED[at];
            }
            held.counts != Counts::NONE
        });
    }

    fn issue(&mut self, inst: &Inst, chip: Chip) {
        let (Some(counter), kinds @ 1..) = (counter(inst, chip), kind_of(inst)) else { return };
        let most = Counts::limits(chip)[counter] - 1;
        for held in &mut self.0 {
            let ordered =
                matches!(counter, VM | VS) || kinds != kind::SCALAR && held.kinds & kind::COUNTED[counter] == kinds;
            if ordered && held.counts.0[counter] < most {
                held.counts.0[counter] += 1;
            }
        }
        let mut held: Vec<Reg> = inst.defs.to_vec();
        match inst.class() {
            Class::Export => held.extend(inst.reads(chip)),
            Class::Lds if !inst.op.has(Trait::Stores) && !inst.op.name().starts_with("ds_read") => {}
            // Scalar loads read only what no shader writes, unless they bypass the cache.
            Class::Smem if !inst.is(Mod::Glc) => {}
            _ => held.push(Reg::new(MEMORY, 1)),
        }
        for reg in held.into_iter().flat_map(Reg::range) {
            self.hold(Pending { reg: reg as u16, kinds, counts: Counts::only(counter, 0) });
        }
    }

    /// Runs a block, and tells `visit` what each instruction must wait for.
    fn run<'a>(&mut self, block: &'a Block, chip: Chip, mut visit: impl FnMut(&'a Inst, Counts)) {
        for inst in block {
            // This wait orders memory operations before a barrier, and there may be none.
            if inst.op == op!("s_waitcnt_depctr") && self.within(Reg::new(MEMORY, 1)).next().is_none() {
                continue;
            }
            let need = if self.0.is_empty() { Counts::NONE } else { self.need(inst, chip) };
            if need != Counts::NONE {
                self.wait(need);
            }
            visit(inst, need);
            self.issue(inst, chip);
        }
    }
}

/// Inserts the waits. One that follows another by at most `merge_distance` instructions joins it.
pub fn insert(program: &mut Program, merge_distance: usize) {
    let chip = program.chip;
    let mut entries = vec![State::default(); program.blocks.len()];
    let mut stale = vec![true; program.blocks.len()];
    while let Some(block) = stale.iter().position(|&stale| stale) {
        stale[block] = false;
        let mut state = entries[block].clone();
        state.run(&program.blocks[block], chip, |_, _| {});
        for next in program.successors(block) {
            let before = entries[next].clone();
            state.0.iter().for_each(|&held| entries[next].hold(held));
            stale[next] |= entries[next] != before;
        }
    }
    for (block, mut state) in program.blocks.iter_mut().zip(entries) {
        let mut steps = vec![];
        state.run(block, chip, |inst, need| steps.push((need, inst)));
        merge(&mut steps, chip, merge_distance);
        let kept = |inst: &Inst| Counts::of(inst, chip).is_none().then(|| inst.clone());
        *block = steps.into_iter().flat_map(|(need, inst)| need.insts(chip).chain(kept(inst))).collect();
    }
}

/// Moves waits up into earlier ones, where that holds up no memory operation and little else.
fn merge(steps: &mut [(Counts, &Inst)], chip: Chip, distance: usize) {
    let mut open: Option<usize> = None;
    let mut issued = [false; 4];
    for at in 0..steps.len() {
        let need = steps[at].0;
        if need != Counts::NONE {
            let joins = |&earlier: &usize| {
                // A wait for vector memory outlasts one for LDS or the scalar cache.
                let hidden =
                    need == Counts::only(LGKM, need.0[LGKM]) && !issued[LGKM] && steps[earlier].0.0[VM] != Counts::FREE;
                let slower = need.0[VM] != Counts::FREE && steps[earlier].0.0[VM] == Counts::FREE;
                hidden || issued == [false; 4] && at - earlier <= if slower { distance / 2 } else { distance }
            };
            if let Some(earlier) = open.filter(joins) {
                steps[earlier].0 = steps[earlier].0.and(need);
                steps[at].0 = Counts::NONE;
            } else {
                (open, issued) = (Some(at), [false; 4]);
            }
        }
        if let Some(counter) = counter(steps[at].1, chip) {
            issued[counter] = true;
        }
        if steps[at].1.op == op!("s_barrier") {
            open = None;
        }
    }
}
