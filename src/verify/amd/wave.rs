//! One wave: its registers, the checks on every access to them, and the loop that runs it.

use super::counters::{Counters, Stream, Use};
use super::export::Exports;
use super::hazards::{Event, Hazards};
use super::isa::{Body, Condition, Control, EXEC, HardwareField, Instruction, M0, NULL, Source};
use super::port::Group;
use super::word::{Lanes, Word, ones};
use super::{Program, Step, blame, illegal, undefined};
use crate::launch::amd::{Argument, FloatMode, Generation, HardwareStage, RegisterFile, Role};
use crate::verify::{Cell, Fault, FaultKind, Precision, STEP_BUDGET, World};

/// One VGPR. A wave of 32 uses the first half.
pub(super) type Row = [Cell; 64];

/// What `prim_mask` holds, unless the NIR reads it. Interpolation must find it in m0.
const PRIM_MASK: u32 = 0x1234_0600;
/// Where the scratch base is kept outside compute shaders, unless the NIR reads that address.
const RING_OFFSETS: u64 = 0x7a11_0000_1000;
/// The scratch base as RADV gives it: an address, under a descriptor's swizzle bit.
pub(super) const SCRATCH_BASE: u64 = 0x8000_8001_ffff_f000;

/// Hardware registers.
const MODE: u8 = 1;
const FLAT_SCRATCH_LOW: u8 = 20;
const FLAT_SCRATCH_HIGH: u8 = 21;

/// Why a wave stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    Barrier,
    End,
}

/// What a forward branch that was not taken would have brought to its target.
///
/// Inputs seldom make every lane skip a block, so the code behind the block is held to both paths at once.
struct Skip {
    /// The position behind the branch. A loop's exit keeps only its latest state.
    from: usize,
    target: usize,
    counters: Counters,
    hazards: Hazards,
}

/// The state of one wave.
pub(super) struct Wave<'a> {
    pub program: &'a Program,
    pub world: &'a World,
    pub precision: Precision,
    pub index: u32,
    pub gfx9: bool,
    /// The position of the next instruction.
    position: usize,
    steps: u64,
    /// By their number in the operand encoding.
    scalars: [Cell; 128],
    /// The poison of each bit of those.
    scalar_poison: [u32; 128],
    pub scc: Word,
    /// A copy of exec, which is never poison once it is used.
    exec: Word,
    pub vectors: Vec<Row>,
    /// What `v_writelane_b32` last put in each lane of a VGPR, so that a spilled mask keeps the poison of each bit.
    pub spilled: crate::Map<(u8, usize), Word>,
    /// The shared VGPRs that the running instruction wrote, and in which lanes.
    shared_written: Vec<(u8, u64)>,
    pub mode: FloatMode,
    /// The scratch address on GFX10, where it is a hardware register.
    pub flat_scratch: [Word; 2],
    pub counters: Counters,
    pub hazards: Hazards,
    skips: Vec<Skip>,
    pub exports: Exports,
}

impl<'a> Wave<'a> {
    /// A wave as the hardware starts it: poison everywhere but in its arguments and exec.
    pub fn launch(program: &'a Program, world: &'a World, precision: Precision, index: u32) -> Self {
        let interface = &program.launch.interface;
        let gfx9 = interface.generation == Generation::Gfx9;
        let mut wave = Self {
            program,
            world,
            precision,
            index,
            gfx9,
            position: 0,
            steps: 0,
            scalars: [Cell::POISON; 128],
            scalar_poison: [u32::MAX; 128],
            scc: Word::POISON.low(1, false),
            exec: Word::POISON,
            vectors: vec![[Cell::POISON; 64]; (program.launch.vgprs + program.launch.shared_vgprs) as usize],
            shared_written: Vec::new(),
            mode: program.launch.float_mode,
            flat_scratch: [Word::POISON; 2],
            counters: Counters::new(gfx9),
            hazards: Hazards::new(gfx9),
            spilled: Default::default(),
            skips: Vec::new(),
            exports: Exports::default(),
        };
        (wave.scalars[usize::from(NULL)], wave.scalar_poison[usize::from(NULL)]) = (Cell::ZERO, 0);
        if interface.stage != HardwareStage::Ngg {
            let live = Word::new(world.live(index) as u64);
            (0..2).for_each(|half| wave.put_scalar(EXEC + half, live >> (32 * u32::from(half)), &[]));
        }
        for argument in &interface.arguments {
            for dword in 0..argument.dwords {
                let register = argument.register + dword;
                if argument.file == RegisterFile::Scalar {
                    wave.put_scalar(register, Word::of(wave.argument(argument, dword, 0)), &[]);
                    continue;
                }
                for lane in Lanes(world.launched(index) as u64) {
                    wave.vectors[usize::from(register)][lane] = wave.argument(argument, dword, lane);
                }
            }
        }
        wave
    }

    fn argument(&self, argument: &Argument, dword: u8, lane: usize) -> Cell {
        let compute = self.program.launch.interface.stage == HardwareStage::Compute;
        let own = match argument.role {
            Role::PrimMask => Some(PRIM_MASK.into()),
            Role::RingOffsets => Some(if compute { SCRATCH_BASE } else { RING_OFFSETS }),
            Role::ScratchOffset => Some(u64::from(self.index + 1) << 20),
            _ => None,
        };
        let chosen = self.world.argument(argument.index, dword.into(), self.invocation(lane));
        chosen
            .or(own.and_then(|own| own.checked_shr(32 * u32::from(dword))).map(|own| own as u32))
            .map_or(Cell::POISON, Cell::new)
    }

    /// What a scalar argument held at launch.
    pub fn launched_with(&self, role: Role) -> Option<u64> {
        let argument = self.program.launch.interface.with_role(role)?;
        let high = if argument.dwords > 1 { self.argument(argument, 1, 0) } else { Cell::ZERO };
        Word::of_pair(self.argument(argument, 0, 0), high).known()
    }

    #[inline(always)]
    pub fn invocation(&self, lane: usize) -> u32 {
        self.index * self.world.wave_size + lane as u32
    }

    /// The lanes of a fragment shader that started as helpers, or were never launched.
    pub fn helpers(&self) -> u64 {
        let pixel = self.program.launch.interface.stage == HardwareStage::Pixel;
        if pixel { !self.world.live(self.index) as u64 } else { 0 }
    }

    /// Registers in a lane mask.
    pub fn mask_dwords(&self) -> u8 {
        (self.world.wave_size / 32) as u8
    }

    /// The active lanes.
    #[inline]
    pub fn exec(&self) -> Step<u64> {
        self.exec.known().ok_or_else(|| undefined("exec holds poison"))
    }

    #[inline]
    pub fn scalar_cell(&self, register: u8) -> Step<Cell> {
        self.counters.check_scalar(register, "reads")?;
        Ok(self.scalars[usize::from(register)])
    }

    /// One or two scalar registers.
    pub fn scalar(&self, first: u8, dwords: u8) -> Step<Word> {
        let one = |register: u8| {
            let bits = self.scalar_cell(register)?.bits().into();
            Ok(Word { bits, poison: self.scalar_poison[usize::from(register)].into() })
        };
        if dwords == 1 || first == NULL { one(first) } else { Ok(one(first)? | one(first + 1)? << 32) }
    }

    /// An operand that is the same in all lanes.
    pub fn uniform(&self, source: Source, dwords: u8) -> Step<Word> {
        match source {
            Source::Scalar(register) => self.scalar(register, dwords),
            Source::Constant(bits) => Ok(Word::new(bits)),
            Source::Scc => Ok(self.scc),
            Source::IsZero(mask) => Ok(self.scalar(mask, self.mask_dwords())?.any() ^ Word::new(1)),
            Source::Vector(_) => Err(illegal("a VGPR stands where a scalar must")),
        }
    }

    /// One dword of such an operand, with its shadow.
    pub fn uniform_cell(&self, source: Source, dword: u8) -> Step<Cell> {
        match source {
            Source::Scalar(register) if register != NULL => self.scalar_cell(register + dword),
            _ => Ok((self.uniform(source, 1)? >> (32 * u32::from(dword))).cell(&[])),
        }
    }

    fn put_scalar(&mut self, register: u8, value: Word, sources: &[Cell]) {
        self.scalars[usize::from(register)] = value.cell(sources);
        self.scalar_poison[usize::from(register)] = value.poison as u32;
        if register >= EXEC {
            let half = |at: u8| Word {
                bits: self.scalars[usize::from(at)].bits().into(),
                poison: self.scalar_poison[usize::from(at)].into(),
            };
            self.exec = (half(EXEC) | half(EXEC + 1) << 32).low(self.world.wave_size, false);
        }
    }

    /// Writes one or two scalar registers. The result keeps the shadow of any source that it equals.
    pub fn set_scalar(&mut self, first: u8, dwords: u8, value: Word, sources: &[Cell]) -> Step {
        if first == NULL {
            return Ok(());
        }
        for dword in 0..dwords {
            let register = first + dword;
            self.counters.check_scalar(register, "overwrites")?;
            if register >= EXEC {
                self.counters.check_exec_write()?;
            }
            self.hazards.forget(Event::VectorWroteScalar(register));
            self.put_scalar(register, value >> (32 * u32::from(dword)), sources);
        }
        Ok(())
    }

    /// A VGPR, of which these lanes are read.
    #[inline]
    pub fn vector(&self, register: u8, lanes: u64) -> Step<&Row> {
        self.counters.check_vector(register, self.aliases(register, lanes), Use::Read)?;
        match self.vectors.get(usize::from(register)) {
            Some(row) => Ok(row),
            None => Err(self.undeclared(register)),
        }
    }

    /// A VGPR, of which these lanes are written.
    #[inline]
    pub fn vector_mut(&mut self, register: u8, lanes: u64, purpose: Use) -> Step<&mut Row> {
        self.counters.check_vector(register, self.aliases(register, lanes), purpose)?;
        if usize::from(register) >= self.vectors.len() {
            return Err(self.undeclared(register));
        }
        if u32::from(register) >= self.program.launch.vgprs {
            self.shared_written.push((register, lanes));
        }
        if purpose == Use::Write {
            self.hazards.require(1, Event::WideStore(register))?;
            self.hazards.note(Event::VectorWroteVector(register));
        }
        Ok(&mut self.vectors[usize::from(register)])
    }

    /// The lanes of a VGPR that are the same storage as these.
    #[inline(always)]
    fn aliases(&self, register: u8, lanes: u64) -> u64 {
        if u32::from(register) < self.program.launch.vgprs { lanes } else { lanes | lanes.rotate_left(32) }
    }

    /// Makes both halves of each shared VGPR agree again. The high half runs second, so it has the last word.
    fn mirror_shared(&mut self) {
        while let Some((register, lanes)) = self.shared_written.pop() {
            let row = &mut self.vectors[usize::from(register)];
            Lanes(lanes & !(lanes >> 32)).for_each(|lane| row[lane ^ 32] = row[lane]);
        }
    }

    fn undeclared(&self, register: u8) -> Fault {
        illegal(format!("it uses v{register}, but the launch state declares {} such registers", self.vectors.len()))
    }

    /// The value of m0 for an instruction that needs a wait state after it is written.
    pub fn m0(&self) -> Step<u32> {
        self.hazards.require(1, Event::ScalarWroteM0)?;
        self.scalar(M0, 1)?.known().map(|m0| m0 as u32).ok_or_else(|| undefined("m0 holds poison"))
    }

    /// Runs until a barrier or the end.
    pub fn run(&mut self, group: &mut Group) -> Step<Pause> {
        let instructions = self.program.instructions();
        loop {
            let position = self.position;
            let instruction =
                instructions.get(position).ok_or_else(|| illegal("a wave runs past the end of the code"))?;
            for skip in self.skips.extract_if(.., |skip| skip.target <= position).filter(|skip| skip.target == position)
            {
                self.counters.join(skip.counters);
                self.hazards.join(skip.hazards);
            }
            self.position += 1;
            self.steps += 1;
            if self.steps > STEP_BUDGET {
                return Err(blame(instruction, Fault::new(FaultKind::Budget, "the wave does not end")));
            }
            let scalar = matches!(instruction.body, Body::Scalar(_) | Body::Control(_) | Body::ScalarLoad(_));
            group.outcome.ran[position] |= scalar || self.exec.bits != 0;
            let pause = self.step(instruction, group).map_err(|fault| blame(instruction, fault))?;
            self.mirror_shared();
            log::trace!("{}", self.trace(instruction));
            self.hazards.tick(if let Body::Control(Control::Nop(count)) = instruction.body { count } else { 1 });
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
    }

    /// An instruction that has run, with exec and every lane of the registers that it names. `?` marks poison.
    fn trace(&self, instruction: &Instruction) -> String {
        let show = |cell: &Cell| format!("{:x}{}", cell.bits(), if cell.is_poison() { "?" } else { "" });
        let (seed, Instruction { offset, name, .. }) = (self.world.seed, instruction);
        let mut text = format!(
            "world {seed} {:?} wave {} {offset:#x} {name} exec={:x}",
            self.precision, self.index, self.exec.bits
        );
        for field in &instruction.registers {
            for index in 0..usize::from(field.count) {
                text += &match field.register {
                    Source::Scalar(first) => {
                        format!(" s{}={}", usize::from(first) + index, show(&self.scalars[usize::from(first) + index]))
                    }
                    Source::Vector(first) => {
                        let row = &self.vectors[usize::from(first) + index][..self.world.wave_size as usize];
                        format!(
                            " v{}=[{}]",
                            usize::from(first) + index,
                            row.iter().map(show).collect::<Vec<_>>().join(",")
                        )
                    }
                    _ => continue,
                };
            }
        }
        text
    }

    fn step(&mut self, instruction: &Instruction, group: &mut Group) -> Step<Option<Pause>> {
        match &instruction.body {
            Body::Control(control) => return self.control(*control, group),
            Body::Scalar(scalar) => self.run_scalar(scalar, instruction.offset + instruction.size),
            Body::ScalarLoad(load) => self.run_scalar_load(load, group),
            Body::Vector(vector) => self.run_vector(vector),
            Body::Lds(lds) => self.run_lds(lds, group),
            Body::Buffer(buffer) => self.run_buffer(buffer, group),
            Body::Flat(flat) => self.run_flat(flat, group),
            Body::Image(image) => self.run_image(image, group),
            Body::Export(export) => self.run_export(export, group),
        }
        .map(|()| None)
    }

    fn control(&mut self, control: Control, group: &mut Group) -> Step<Option<Pause>> {
        match control {
            Control::Nop(_) | Control::Clause(_) | Control::WaitDependencies(false) => {}
            Control::End => return self.finish(group).map(|()| Some(Pause::End)),
            Control::Barrier => return Ok(Some(Pause::Barrier)),
            Control::CodeEnd => return Err(illegal("padding runs")),
            Control::Branch { condition, target } => {
                let taken = match condition {
                    Condition::Always => true,
                    Condition::When(source, value) => {
                        self.uniform(source, 1)?.known().ok_or_else(|| undefined("poison decides it"))?
                            == u64::from(value)
                    }
                };
                let target = self.program.code.position(target).unwrap_or(usize::MAX);
                if taken {
                    self.position = target;
                } else if target > self.position {
                    let absent =
                        if condition == Condition::When(Source::IsZero(EXEC), true) { self.exec.bits } else { 0 };
                    let mut skip = Skip {
                        from: self.position,
                        target,
                        counters: self.counters.fork(absent),
                        hazards: self.hazards.clone(),
                    };
                    skip.hazards.tick(1);
                    self.skips.retain(|older| older.from != self.position);
                    self.skips.push(skip);
                }
            }
            Control::Wait(wait) => {
                self.counters.wait(wait);
                self.hazards.forget(Event::FloatAtomic);
            }
            Control::WaitDependencies(true) => {
                self.counters.order(Stream::Lds);
                // RADV keeps a workgroup that has LDS on one compute unit, whose cache orders what has been sent to it.
                if self.program.launch.lds_bytes > 0 {
                    self.counters.order(Stream::Memory);
                    self.counters.order(Stream::Store);
                }
            }
            Control::Message(id) => self.send_message(id, group)?,
            Control::RoundMode(bits) => self.set_mode(0, 4, bits.into()),
            Control::DenormalMode(bits) => {
                self.hazards.require(3, Event::FloatAtomic)?;
                self.set_mode(4, 4, bits.into());
            }
            Control::SetRegister(field, source) => {
                self.hazards.require(2, Event::SetRegister)?;
                self.hazards.note(Event::SetRegister);
                let value = self.uniform(source, 1)?;
                match self.hardware_register(field)? {
                    Some(half) => self.flat_scratch[half] = value,
                    None => {
                        let value = value.low(field.bits.into(), false).known();
                        self.set_mode(field.at, field.bits, value.ok_or_else(|| undefined("the mode is poison"))?);
                    }
                }
            }
            Control::GetRegister(field, destination) => {
                self.hazards.require(2, Event::SetRegister)?;
                let mode = (Word::new(self.mode.bits().into()) >> field.at.into()).low(field.bits.into(), false);
                let value = self.hardware_register(field)?.map_or(mode, |half| self.flat_scratch[half]);
                self.set_scalar(destination, 1, value, &[])?;
            }
        }
        Ok(None)
    }

    /// Which half of the scratch address a field is, or none if it is within the float mode.
    fn hardware_register(&self, field: HardwareField) -> Step<Option<usize>> {
        match (field.register, field.at, field.bits) {
            (MODE, at, bits) if at + bits <= 8 => Ok(None),
            (FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH, 0, 32) if !self.gfx9 => {
                Ok(Some((field.register - FLAT_SCRATCH_LOW).into()))
            }
            _ => Err(illegal(format!("this field of hardware register {} is not supported", field.register))),
        }
    }

    fn set_mode(&mut self, at: u8, bits: u8, value: u64) {
        let field = ones(bits.into()) << at;
        self.mode = FloatMode::from_bits((u64::from(self.mode.bits()) & !field | value << at & field) as u8);
    }
}
