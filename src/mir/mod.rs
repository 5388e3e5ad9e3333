//! The machine IR: target instructions on virtual registers, in the blocks of the IR's skeleton.
//!
//! It is in SSA form but for *variables*, which may be written many times. Phis arrive as copies into a variable at
//! the end of each predecessor and a copy out of it at the head of the block. Every register holds one scalar;
//! a [`Group`] asks for several to be adjacent.

mod liveness;
mod registers;

use smallvec::SmallVec;

pub use liveness::Liveness;
pub use registers::{ClassId, File, FileId, RegClass, Registers};

use crate::index::{Table, index};
use crate::ir::BlockId;
pub use crate::ir::Opcode;

index!(
    /// A virtual register.
    Reg(u32), "r"
);

impl Opcode {
    /// A copy of one operand, of any kind or file, to one register. The allocator adds and removes these; the target
    /// expands those that remain. A copy must not write a scarce file or touch any resource.
    pub const COPY: Self = Self(u16::MAX);
}

/// Modifiers of an operand or a result. Only the target knows what the bits mean; 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mods(pub u32);

/// What an operand reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A virtual register.
    Reg(Reg),
    /// An immediate.
    Imm(u32),
    /// Something that the target names and the allocator ignores, such as a const register or `exec`.
    Token(u32),
    /// Nothing in particular. In a group it leaves a hole.
    Undef,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// What it reads.
    pub source: Source,
    /// Its modifiers.
    pub mods: Mods,
}

impl Operand {
    /// Its register, if it reads one.
    pub fn reg(&self) -> Option<Reg> {
        match self.source {
            Source::Reg(reg) => Some(reg),
            _ => None,
        }
    }
}

impl From<Source> for Operand {
    fn from(source: Source) -> Self {
        Self { source, mods: Mods::default() }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Source::Reg(reg).into()
    }
}

/// A run of an instruction's results or operands that lie in adjacent registers.
///
/// The allocator adds whatever copies it takes, also from immediates, tokens and other files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    /// Whether the members are results and not operands.
    pub results: bool,
    /// The position of the first member.
    pub start: u8,
    /// How many members there are.
    pub len: u8,
    /// The class of each member.
    pub class: ClassId,
    /// What the first member's unit must be a multiple of.
    pub align: u8,
    /// The unit of the first member, if it is not free.
    pub fixed: Option<u16>,
    /// Whether adjacency is only a wish. No copy is added, and the target copes with strays.
    pub loose: bool,
}

impl Group {
    /// `len` adjacent operands from position `start`.
    pub fn operands(start: usize, len: usize, class: ClassId, align: u8) -> Self {
        Self { results: false, start: start as u8, len: len as u8, class, align, fixed: None, loose: false }
    }

    /// `len` adjacent results from position `start`.
    pub fn results(start: usize, len: usize, class: ClassId, align: u8) -> Self {
        Self { results: true, ..Self::operands(start, len, class, align) }
    }

    /// The positions of its members.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A result and an operand that share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tie {
    /// The position of the result.
    pub result: u8,
    /// The position of the operand.
    pub operand: u8,
    /// Whether it is only a wish, such as one for a shorter encoding.
    pub loose: bool,
}

/// The resources that an instruction reads and writes, a bit each. The target chooses their meaning. The scheduler
/// keeps a write in order with every other access to the same resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects {
    /// What it reads.
    pub reads: u32,
    /// What it writes.
    pub writes: u32,
}

/// Where in its block an instruction must stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pin {
    /// At the head, in order with its like.
    First,
    /// Wherever its dependences allow.
    #[default]
    Free,
    /// At the end, in order with its like.
    Last,
}

/// A machine instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Opcode,
    /// What it writes. A clobbered flag is a result that nobody reads.
    pub results: SmallVec<[Reg; 2]>,
    /// What it reads.
    pub operands: SmallVec<[Operand; 3]>,
    /// Modifiers of the result.
    pub mods: Mods,
    /// Whatever else the target must remember, such as an offset or a mask.
    pub data: [u32; 4],
    /// Which results and operands are adjacent.
    pub groups: Vec<Group>,
    /// Which results share a register with an operand.
    pub ties: SmallVec<[Tie; 2]>,
    /// Whether results are written while operands are still needed, so that they may not overlap.
    pub early_clobber: bool,
    /// Whether it turns on lanes within a block, so that no copy made before it may stand in for one after it.
    pub widens: bool,
    /// What orders it against other instructions.
    pub effects: Effects,
    /// Where in its block it must stay.
    pub pin: Pin,
}

impl Inst {
    /// An instruction with no constraints.
    pub fn new(op: Opcode, results: &[Reg], operands: impl IntoIterator<Item = impl Into<Operand>>) -> Self {
        Self {
            op,
            results: results.into(),
            operands: operands.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// A copy.
    pub fn copy(to: Reg, from: impl Into<Operand>) -> Self {
        Self::new(Opcode::COPY, &[to], [from])
    }

    /// The same instruction, pinned.
    pub fn pinned(self, pin: Pin) -> Self {
        Self { pin, ..self }
    }

    /// The same instruction with one more group.
    pub fn grouped(mut self, group: Group) -> Self {
        self.groups.push(group);
        self
    }

    /// Whether it is a copy with no modifiers.
    pub fn is_plain_copy(&self) -> bool {
        self.op == Opcode::COPY && self.mods == Mods::default() && self.operands[0].mods == Mods::default()
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands.iter().filter_map(Operand::reg)
    }
}

/// How a virtual register gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One instruction writes it.
    Value,
    /// Any number of instructions write it.
    Variable,
    /// It is in its unit when the shader starts.
    Input,
    /// It pads a group of results and is never really written.
    Hole,
}

/// What is known of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegInfo {
    /// Its class.
    pub class: ClassId,
    /// How it gets its value.
    pub role: Role,
    /// Its first unit in its file: from the start for an input, and after allocation for all.
    pub unit: Option<u16>,
}

/// A shader in machine instructions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The instructions of each block of the skeleton.
    pub blocks: Table<BlockId, Vec<Inst>>,
    /// Every virtual register. Some are unused.
    pub regs: Table<Reg, RegInfo>,
}

impl Function {
    /// A new register.
    pub fn reg(&mut self, class: ClassId, role: Role) -> Reg {
        self.regs.push(RegInfo { class, role, unit: None })
    }

    /// The register that arrives in a unit.
    pub fn input(&mut self, class: ClassId, unit: u16) -> Reg {
        let same = |info: &RegInfo| info.role == Role::Input && info.class == class && info.unit == Some(unit);
        let known = self.regs.entries().find(|(_, info)| same(info)).map(|(reg, _)| reg);
        known.unwrap_or_else(|| self.regs.push(RegInfo { class, role: Role::Input, unit: Some(unit) }))
    }

    /// The unit of a register.
    ///
    /// # Panics
    /// Before allocation.
    pub fn unit(&self, reg: Reg) -> u16 {
        self.regs[reg].unit.expect("registers are allocated")
    }

    /// Every instruction, in program order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flatten()
    }

    /// The function as text, for dumps.
    pub fn listing(&self, registers: &Registers, name: impl Fn(Opcode) -> String) -> String {
        let reg = |reg: Reg| {
            let RegInfo { class, unit, .. } = self.regs[reg];
            format!(
                "{reg:?}:{}{}",
                registers.classes[class].name,
                unit.map_or(String::new(), |unit| format!("={unit}"))
            )
        };
        let mods = |mods: Mods| if mods.0 == 0 { String::new() } else { format!("{{{:#x}}}", mods.0) };
        let operand = |operand: &Operand| match operand.source {
            Source::Reg(source) => reg(source) + &mods(operand.mods),
            source => format!("{source:x?}{}", mods(operand.mods)),
        };
        let mut text = String::new();
        for (block, insts) in self.blocks.entries() {
            text += &format!("{block:?}:\n");
            for inst in insts {
                let results: Vec<_> = inst.results.iter().copied().map(reg).collect();
                let operands: Vec<_> = inst.operands.iter().map(operand).collect();
                let name = if inst.op == Opcode::COPY { "copy".into() } else { name(inst.op) };
                let data = if inst.data == [0; 4] { String::new() } else { format!(" {:x?}", inst.data) };
                text += &format!("  {} = {name}{} {}{data}\n", results.join(" "), mods(inst.mods), operands.join(" "));
            }
        }
        text
    }
}
