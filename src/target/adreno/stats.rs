//! Mesa's statistics for any a750 program, ours or its own, and the wave size that follows from a program.
//!
//! Counts leave the preamble out. The stall estimate is Mesa's: a sync flag waits for what remains of the latency of
//! the last instruction of its kind.

use super::isa::{Flags, Form, Instr, Operand, decode_program};
use crate::launch::adreno::{
    BASE_WAVE_SIZE, BRANCH_STACK_ENTRIES, Dispatch, Interface, Launch, MAX_BRANCH_STACK, REGISTER_FILE_VEC4, Register,
};
use crate::target::Figures;
use crate::{Error, Map, Result};

/// The most waves that a core holds.
const MOST_WAVES: u32 = 16;
/// Waves are given registers in pairs.
const WAVE_GRANULE: u32 = 2;
/// Bytes of local memory in a core, and the unit in which a workgroup gets them.
const LOCAL_MEMORY: (u32, u32) = (32 * 1024, 1024);

impl Dispatch {
    /// The wave size that Turnip picks for this code and this many registers.
    pub fn wave_size(self, code: &[Instr], registers: u32) -> u32 {
        let is_half = |instr: &&Instr| {
            instr.dst.is_some_and(|dst| dst.half && !dst.is_predicate()) && instr.srcs.iter().any(|src| src.half)
        };
        let alu = code.iter().filter(|instr| instr.op.category() <= 4);
        let half = alu.clone().filter(is_half).count();
        // Half arithmetic runs twice as fast in double waves, which is worth most of the occupancy.
        let room = if alu.count() - half < 4 * half { REGISTER_FILE_VEC4 } else { REGISTER_FILE_VEC4 / 4 };
        if self.can_double() && 2 * registers <= room { 2 * BASE_WAVE_SIZE } else { BASE_WAVE_SIZE }
    }

    fn can_double(self) -> bool {
        match self {
            Self::Vertex => false,
            Self::Fragment => true,
            Self::Compute { lanes, .. } => lanes > BASE_WAVE_SIZE,
        }
    }

    /// The waves that a core holds.
    pub fn waves(self, registers: u32, wave_size: u32, branch_stack: u32) -> u32 {
        let by_registers = REGISTER_FILE_VEC4 / (registers.max(1) * wave_size / BASE_WAVE_SIZE) * WAVE_GRANULE;
        let by_stack = BRANCH_STACK_ENTRIES / branch_stack.clamp(1, MAX_BRANCH_STACK).next_multiple_of(2);
        let by_memory = match self {
            Self::Compute { lanes, local_memory: bytes @ 1.. } => {
                let groups = LOCAL_MEMORY.0 / LOCAL_MEMORY.1 / bytes.div_ceil(LOCAL_MEMORY.1);
                lanes.div_ceil(wave_size * WAVE_GRANULE) * WAVE_GRANULE * groups
            }
            _ => MOST_WAVES,
        };
        MOST_WAVES.min(by_registers).min(by_stack).min(by_memory)
    }

    /// The lanes that a core holds, in units of 64, if a shader of 32-bit arithmetic has this many registers.
    pub fn occupancy(self, registers: u32) -> u32 {
        let wave_size = self.wave_size(&[], registers);
        self.waves(registers, wave_size, 0) * wave_size / BASE_WAVE_SIZE
    }
}

/// The figures of one program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Issue cycles: every repeat and idle cycle counts.
    pub instructions: u32,
    /// Idle cycles.
    pub nops: u32,
    /// Moves that convert nothing.
    pub movs: u32,
    /// Conversions.
    pub covs: u32,
    /// Issue cycles by category.
    pub categories: [u32; 8],
    /// Instructions with `(ss)`.
    pub ss: u32,
    /// Instructions with `(sy)`.
    pub sy: u32,
    /// Estimated cycles spent waiting on `(ss)`.
    pub ss_stall: u32,
    /// Estimated cycles spent waiting on `(sy)`.
    pub sy_stall: u32,
    /// `(eq)`, `(eolm)`, `(eogm)` and `(ei)` flags.
    pub markers: u32,
    /// Issue cycles of the preamble.
    pub preamble: u32,
    /// The size in dwords, with its padding.
    pub code_size: u32,
    /// Full vec4 registers a lane.
    pub registers: u32,
    /// Waves that a core holds.
    pub waves: u32,
    /// Lanes that a core holds, in units of 64.
    pub occupancy: u32,
}

/// The words that a program of `length` instructions takes: whole cache lines, and at least four nops.
pub fn padded_length(length: usize) -> usize {
    length.next_multiple_of(16).max(length + 4)
}

/// The registers that the hardware fills for an input or a prefetch.
pub fn given(register: Register, mask: u8) -> Operand {
    Operand { mask: mask.into(), half: register.half, ..Operand::full(register.number.into()) }
}

/// The vec4 registers that the code, its inputs and its prefetches take.
pub fn registers(code: &[Instr], interface: &Interface) -> u32 {
    let inputs = interface.inputs.iter().map(|input| given(input.register, input.mask));
    let prefetches = interface.prefetches.iter().map(|prefetch| given(prefetch.register, prefetch.mask));
    // A texture instruction's sources may be aliases, and whatever else they are was written somewhere.
    let operands = code.iter().flat_map(|instr| {
        let reads = instr.reads().filter(|_| !matches!(instr.op.form(), Form::Texture(..)));
        reads.chain(instr.writes().filter(|_| instr.op.form() != Form::Alias))
    });
    let used = inputs.chain(prefetches).chain(operands).filter(|operand| operand.is_gpr());
    used.map(reach).max().unwrap_or(0)
}

/// The vec4 registers up to the last that an operand touches.
pub fn reach(operand: Operand) -> u32 {
    (operand.value + operand.span()).div_ceil(if operand.half { 8 } else { 4 })
}

/// The most places at which lanes can be waiting at once, going by the branches that cross each instruction.
fn nesting(code: &[Instr]) -> u32 {
    let (mut open, mut most) = (Vec::new(), 0);
    for (address, branch) in (0..).zip(code).filter(|(_, instr)| instr.is_branch()) {
        let point = address + branch.target.max(1);
        open.retain(|&other| other > address && other != point);
        open.extend(code.get(point as usize).filter(|instr| instr.flags.has(Flags::JP)).map(|_| point));
        most = most.max(open.len() as u32);
    }
    most
}

/// The cycles for which the last producer of each kind is still busy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latencies {
    ss: u32,
    sy: u32,
}

impl Latencies {
    /// Runs `instr`, and returns the cycles that it stalls on `(ss)` and on `(sy)`.
    pub fn issue(&mut self, instr: &Instr, dispatch: Dispatch) -> (u32, u32) {
        let step = |left: &mut u32, flag: Flags, latency: Option<u32>| {
            let stall = if instr.flags.has(flag) { std::mem::take(left) } else { 0 };
            *left = latency.unwrap_or(left.saturating_sub(instr.cycles()));
            stall
        };
        let wide = dispatch != Dispatch::Vertex;
        (step(&mut self.ss, Flags::SS, instr.ss_latency()), step(&mut self.sy, Flags::SY, instr.sy_latency(wide)))
    }

    fn join(self, other: Self) -> Self {
        Self { ss: self.ss.max(other.ss), sy: self.sy.max(other.sy) }
    }
}

impl Stats {
    /// The figures of a binary that is launched as `launch` says.
    pub fn of_binary(binary: &[u8], launch: &Launch) -> Result<Self> {
        let Launch { registers, wave_size, .. } = *launch;
        if registers > REGISTER_FILE_VEC4 || ![BASE_WAVE_SIZE, 2 * BASE_WAVE_SIZE].contains(&wave_size) {
            return Err(Error::new(format!("no wave has {wave_size} lanes of {registers} registers")));
        }
        Ok(Self::of_code(&decode_program(binary)?, launch))
    }

    /// The figures of laid-out code.
    pub fn of_code(code: &[Instr], launch: &Launch) -> Self {
        let main = code.iter().position(|instr| instr.is("shpe")).map_or(0, |end| end + 1);
        let (registers, dispatch) =
            (registers(code, &launch.interface).max(launch.registers), launch.interface.dispatch);
        // Mesa's launch state gives only a bound on the branch stack.
        let waves = dispatch.waves(registers, launch.wave_size, launch.branch_stack.min(nesting(code)));
        let mut stats = Self {
            preamble: code[..main].iter().map(Instr::cycles).sum(),
            code_size: 2 * padded_length(code.len()) as u32,
            registers,
            waves,
            occupancy: waves * launch.wave_size / BASE_WAVE_SIZE,
            ..Self::default()
        };
        let mut busy = Latencies::default();
        let mut arriving: Map<i32, Latencies> = Map::default();
        // The other path of a predicated region.
        let mut other: Option<Latencies> = None;
        for (address, instr) in (0..).zip(&code[main..]) {
            busy = arriving.get(&address).map_or(busy, |&branch| busy.join(branch));
            // Mesa's graph leads past a block that only jumps, as the one after a predicated region may.
            let is_bypassed =
                instr.is("jump") && code[..main + address as usize].last().is_some_and(|last| last.is("prede"));
            let (ss, sy) = if is_bypassed && instr.flags.without(Flags::JP) == Flags::NONE {
                (0, 0)
            } else {
                busy.issue(instr, dispatch)
            };
            stats.ss_stall += ss;
            stats.sy_stall += sy;
            stats.count(instr);
            if instr.is_branch() {
                let there = arriving.entry(address + instr.target).or_default();
                *there = there.join(busy);
            }
            match instr.op.name() {
                "jump" => busy = Latencies::default(),
                "predt" | "predf" => busy = other.replace(busy).unwrap_or(busy),
                "prede" => busy = busy.join(other.take().unwrap_or_default()),
                _ => {}
            }
        }
        stats
    }

    /// The figures by name.
    pub fn figures(&self) -> Figures {
        let categories =
            ["cat0", "cat1", "cat2", "cat3", "cat4", "cat5", "cat6", "cat7"].into_iter().zip(self.categories);
        let named = [
            ("instructions", self.instructions),
            ("nops", self.nops),
            ("movs", self.movs),
            ("covs", self.covs),
            ("ss", self.ss),
            ("sy", self.sy),
            ("ss_stall", self.ss_stall),
            ("sy_stall", self.sy_stall),
            ("markers", self.markers),
            ("preamble", self.preamble),
            ("code_size", self.code_size),
            ("registers", self.registers),
            ("waves", self.waves),
            ("occupancy", self.occupancy),
            ("exposure", self.instructions / self.occupancy.max(1)),
            ("vacancy", MOST_WAVES.saturating_sub(self.occupancy)),
        ];
        named.into_iter().chain(categories).map(|(name, value)| (name, value.into())).collect()
    }

    fn count(&mut self, instr: &Instr) {
        let idle = if instr.is("nop") { instr.cycles() } else { instr.nops.into() };
        let busy = instr.cycles() - idle;
        self.instructions += instr.cycles();
        self.nops += idle;
        self.categories[0] += idle;
        self.categories[usize::from(instr.op.category())] += busy;
        if let Form::Move(from, to) = instr.op.form() {
            *(if from == to { &mut self.movs } else { &mut self.covs }) += busy;
        }
        let count = |flags: &[Flags]| flags.iter().filter(|&&flag| instr.flags.has(flag)).count() as u32;
        self.ss += count(&[Flags::SS]);
        self.sy += count(&[Flags::SY]);
        self.markers += count(&[Flags::EQ, Flags::EOLM, Flags::EOGM, Flags::EI]);
    }
}
