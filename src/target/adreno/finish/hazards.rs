//! What is still in flight at a point in the program, and what an instruction must do about it.
//!
//! ALU results arrive after a fixed number of cycles, which the program must fill. Everything else arrives when it
//! is ready: `(ss)` or `(sy)` waits for all of its kind. Those instructions also read their sources late, so
//! overwriting a source needs a wait as well.

use std::ops::Range;

use smallvec::SmallVec;

use super::units::{Units, units};
use crate::target::adreno::isa::{File, Flags, Form, Instr, Operand};
use crate::target::adreno::timing::{ALU_DELAY, OTHER_DELAY};

/// What one of the two sync flags would wait for.
#[derive(Clone, Debug, Default, PartialEq)]
struct Outstanding {
    results: Units,
    consts: Vec<Range<u32>>,
    /// The next instruction waits whatever it does.
    forced: bool,
}

impl Outstanding {
    fn blocks(&self, instr: &Instr, touched: &Units) -> bool {
        let filling = |src: Operand| match src.file {
            File::Const => self.consts.iter().any(|range| range.contains(&src.value)),
            file => file == File::RelativeConst,
        };
        self.forced || self.results.meets(touched) || !self.consts.is_empty() && instr.reads().any(filling)
    }

    fn merge(&mut self, other: &Self) {
        self.results |= other.results;
        self.forced |= other.forced;
        for range in &other.consts {
            if !self.consts.contains(range) {
                self.consts.push(range.clone());
            }
        }
    }
}

/// The instructions in flight that need a sync flag.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Syncs {
    ss: Outstanding,
    sy: Outstanding,
    /// Results of the scalar ALU, full and half. It forwards them to itself at the same width.
    scalar: [Units; 2],
    /// Sources that only `(ss)` frees.
    held: Units,
    /// Sources that either flag frees.
    held_by_loads: Units,
    /// Sources of the scalar ALU, which runs in order.
    held_by_scalar: Units,
}

impl Syncs {
    /// The state in which these registers await `(sy)`.
    pub fn loading(results: Units) -> Self {
        Self { sy: Outstanding { results, ..Outstanding::default() }, ..Self::default() }
    }

    /// The flags that `instr` needs.
    pub fn needed(&self, instr: &Instr) -> Flags {
        if instr.op.form() == Form::Flow && instr.is("shpe") {
            return Flags::SS | Flags::SY;
        }
        let written: Units = instr.writes().collect();
        let mut touched: Units = instr.reads().collect();
        touched |= written;
        let sy = self.sy.blocks(instr, &touched);
        let scalar = if instr.is_scalar() {
            instr.reads().chain(instr.writes()).any(|operand| self.scalar[usize::from(!operand.half)].touches(operand))
        } else {
            self.scalar.iter().any(|results| results.meets(&touched)) || self.held_by_scalar.meets(&written)
        };
        let overwrites = self.held.meets(&written) || !sy && self.held_by_loads.meets(&written);
        Flags::SS.when(scalar || overwrites || self.ss.blocks(instr, &touched)) | Flags::SY.when(sy)
    }

    /// Whether the very next instruction must wait.
    pub fn is_forced(&self) -> bool {
        self.ss.forced
    }

    /// Applies sync flags.
    pub fn wait(&mut self, flags: Flags) {
        if flags.has(Flags::SS) {
            *self = Self { sy: std::mem::take(&mut self.sy), ..Self::default() };
        }
        if flags.has(Flags::SY) {
            (self.sy, self.held_by_loads) = Default::default();
        }
    }

    /// Applies an `(ss)` that came before all of `since`.
    pub fn wait_before(&mut self, since: &Self) {
        *self = Self { sy: std::mem::take(&mut self.sy), ..since.clone() };
    }

    /// Starts `instr`, after its own flags.
    pub fn issue(&mut self, instr: &Instr) {
        self.wait(instr.flags);
        let (form, category) = (instr.op.form(), instr.op.category());
        self.sy.forced = form == Form::Barrier;
        self.ss.forced = self.sy.forced || form == Form::ImageInfo && !instr.is_prefetch();
        let answers_ss = instr.ss_latency().is_some();
        if !answers_ss && !matches!(category, 5 | 6) {
            return;
        }
        if let Some(range) = instr.const_range() {
            let loads = matches!(form, Form::UniformToConst | Form::GlobalToConst);
            (if loads { &mut self.sy } else { &mut self.ss }).consts.push(range);
        }
        let (written, read): (Units, Units) = (instr.writes().collect(), instr.reads().collect());
        if instr.is_scalar() {
            match instr.dst {
                Some(dst) if dst.is_shared() => self.scalar[usize::from(dst.half)] |= written,
                _ => self.ss.results |= written,
            }
            self.held_by_scalar |= read;
            return;
        }
        if answers_ss || matches!(form, Form::ImageInfo | Form::Atomic('l')) {
            self.ss.results |= written;
        }
        if instr.sy_latency(true).is_some() && form != Form::Atomic('l') {
            self.sy.results |= written;
        }
        let stores = matches!(form, Form::Store(_) | Form::StoreIndexed | Form::StoreImage | Form::StoreConst);
        *(if answers_ss || stores || form == Form::Atomic('l') { &mut self.held } else { &mut self.held_by_loads }) |=
            read;
    }

    /// Adds what is in flight on another path.
    pub fn merge(&mut self, other: &Self) {
        self.ss.merge(&other.ss);
        self.sy.merge(&other.sy);
        self.scalar[0] |= other.scalar[0];
        self.scalar[1] |= other.scalar[1];
        self.held |= other.held;
        self.held_by_loads |= other.held_by_loads;
        self.held_by_scalar |= other.held_by_scalar;
    }

    /// The part that concerns shared registers, which reaches even blocks that no lane goes on to.
    pub fn shared(&self) -> Self {
        let part = |of: &Outstanding| Outstanding { results: of.results.shared(), ..Outstanding::default() };
        Self {
            ss: part(&self.ss),
            sy: part(&self.sy),
            held: self.held.shared(),
            held_by_loads: self.held_by_loads.shared(),
            ..self.clone()
        }
    }
}

/// The ALU results of the last few cycles, each with the cycles since it was issued.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delays(SmallVec<[(Operand, u32); 8]>);

/// The cycles that must pass between an ALU write of `dst` and source `index` of `reader`, which overlaps it.
pub fn delay_between(dst: Operand, reader: &Instr, index: usize) -> u32 {
    let forwarded =
        reader.is_alu() && (dst.is_gpr() || dst.file == File::RelativeReg) && dst.half == reader.srcs[index].half;
    let output = reader.op.form() == Form::Flow && reader.is("end");
    if output { 0 } else { (if forwarded { ALU_DELAY } else { OTHER_DELAY }) - reader.read_cycle(index) }
}

impl Delays {
    /// The idle cycles that `instr` needs.
    pub fn needed(&self, instr: &Instr) -> u32 {
        let mut delay = 0;
        for (index, src) in instr.reads().enumerate().filter(|(_, src)| src.file != File::Imm) {
            for &(dst, age) in &self.0 {
                if units(dst).any(|written| units(src).any(|read| read == written)) {
                    delay = delay.max(delay_between(dst, instr, index).saturating_sub(age));
                }
            }
        }
        delay
    }

    /// Lets cycles pass.
    pub fn idle(&mut self, cycles: u32) {
        self.0.retain(|(_, age)| {
            *age += cycles;
            *age < OTHER_DELAY
        });
    }

    /// Runs `instr`.
    pub fn issue(&mut self, instr: &Instr) {
        if instr.fills_delay() {
            for dst in instr.writes() {
                self.idle(1);
                self.0.extend(instr.ss_latency().is_none().then_some((dst, 0)));
            }
            self.idle(instr.cycles() - instr.writes().count() as u32);
        }
    }

    /// Adds the results of another path.
    pub fn merge(&mut self, other: &Self) {
        for &(dst, age) in &other.0 {
            if !self.0.iter().any(|&(known, younger)| known == dst && younger <= age) {
                self.0.push((dst, age));
            }
        }
    }
}
