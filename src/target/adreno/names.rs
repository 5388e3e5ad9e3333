//! The vocabulary of the machine IR: opcodes, modifiers, locations and register classes.
//!
//! An opcode of the machine IR is a row of the instruction table, a *variant* (a row with a flag or a modifier built
//! in, so that a rule can name it), or a [`Pseudo`].

use std::ops::Range;

use super::isa::{self, Flags, Form, field, reg};
use crate::index::Table;
use crate::ir::{FormId, Opcode};
use crate::mir::{ClassId, File, FileId, Inst, Mods, RegClass, Registers};
use crate::rules::Name;
use crate::select::Loc;

/// Where a value can be.
pub mod loc {
    use super::Loc;

    /// A register of each lane: a full one for 32 bits, otherwise a half one.
    pub const GPR: Loc = Loc(0);
    /// A boolean in a full register.
    pub const WIDE: Loc = Loc(1);
    /// A boolean in a predicate register.
    pub const PREDICATE: Loc = Loc(2);
    /// In the instruction.
    pub const IMMEDIATE: Loc = Loc(3);
    /// In the const file, zero-extended.
    pub const CONST: Loc = Loc(4);
    /// A 16-bit float in the const file as a 32-bit one, which is how float instructions read it.
    pub const FLOAT_CONST: Loc = Loc(5);
    /// A full shared register.
    pub const SHARED: Loc = Loc(6);
    /// A shared register while the preamble runs: a half one for 8 or 16 bits.
    pub const PREAMBLE: Loc = Loc(7);
}

/// The register classes.
pub mod class {
    use super::ClassId;

    pub const FULL: ClassId = ClassId(0);
    pub const HALF: ClassId = ClassId(1);
    pub const SHARED: ClassId = ClassId(2);
    pub const SHARED_HALF: ClassId = ClassId(3);
    pub const PREDICATE: ClassId = ClassId(4);
    /// `a0.x`.
    pub const INDEX: ClassId = ClassId(5);
    /// A spill slot in private memory.
    pub const PRIVATE: ClassId = ClassId(6);
    pub const PRIVATE_HALF: ClassId = ClassId(7);

    /// Whether a class is 16 bits wide.
    pub fn is_half(class: ClassId) -> bool {
        [HALF, SHARED_HALF, INDEX, PRIVATE_HALF].contains(&class)
    }

    /// Whether a class is shared by a wave's lanes.
    pub fn is_shared(class: ClassId) -> bool {
        [SHARED, SHARED_HALF].contains(&class)
    }

    /// Whether a class is in private memory.
    pub fn is_private(class: ClassId) -> bool {
        [PRIVATE, PRIVATE_HALF].contains(&class)
    }
}

/// The class of the registers that hold a value of some width in a location.
pub fn class_at(at: Loc, bits: u8) -> ClassId {
    match (at, bits) {
        (loc::PREDICATE, _) => class::PREDICATE,
        (loc::PREAMBLE, 8 | 16) => class::SHARED_HALF,
        (loc::PREAMBLE | loc::SHARED, _) => class::SHARED,
        (loc::WIDE, _) | (_, 32) => class::FULL,
        _ => class::HALF,
    }
}

/// The register files of a shader that may use so many vec4 registers, at these occupancy steps, less its arrays.
/// The last two registers are kept for spill code.
pub fn registers(most: u32, steps: &[u32], arrays: Range<u32>) -> Registers {
    let units = (8 * most) as u16;
    let plain = |name, units| File { name, units, ..File::default() };
    let files = [
        File {
            per_lane: true,
            rotate: true,
            reserved: vec![2 * arrays.start as u16..2 * arrays.end as u16, units - 4..units],
            steps: steps.iter().map(|&registers| 8 * registers as u16).collect(),
            ..plain("registers", units)
        },
        File { rotate: true, ..plain("shared registers", 2 * (reg::SHARED_END - reg::SHARED) as u16) },
        File { scarce: true, ..plain("predicates", 4) },
        File { scarce: true, ..plain("address register", 1) },
        // As far as the 13-bit signed offset of a load reaches.
        File { per_lane: true, ..plain("private memory", 2048) },
    ];
    let class = |name, file: u8, size: u8, limit: u16, spill| RegClass {
        name,
        file: FileId(file),
        size,
        limit: limit.min(files[usize::from(file)].units),
        spill,
        ..RegClass::default()
    };
    let classes = [
        class("r", 0, 2, u16::MAX, Some(class::PRIVATE)),
        class("hr", 0, 1, reg::SHARED as u16, Some(class::PRIVATE_HALF)),
        class("shared", 1, 2, u16::MAX, Some(class::FULL)),
        class("hshared", 1, 1, (reg::SHARED_END - reg::SHARED) as u16, Some(class::HALF)),
        RegClass { prefer: Some(0), ..class("p", 2, 1, u16::MAX, None) },
        class("a", 3, 1, u16::MAX, None),
        class("private", 4, 2, u16::MAX, None),
        class("hprivate", 4, 1, u16::MAX, None),
    ];
    Registers { classes: classes.into_iter().collect(), files: files.into_iter().collect::<Table<_, _>>() }
}

/// The bits of [`Mods`]. Each is also the form whose number is its place.
pub mod mods {
    /// A source's float sign is flipped.
    pub const NEG: u32 = 1;
    /// A source's float sign is cleared first.
    pub const ABS: u32 = 1 << 1;
    /// A source's bits, or a predicate, are inverted.
    pub const NOT: u32 = 1 << 2;
    /// An integer source is negated.
    pub const MINUS: u32 = 1 << 3;
    /// A float result is clamped to [0, 1].
    pub const SAT: u32 = 1 << 4;
    /// A float result is converted to the other width.
    pub const RESIZE_FLOAT: u32 = 1 << 5;
    /// An integer result is truncated or zero-extended to the other width.
    pub const RESIZE: u32 = 1 << 6;
}

pub const FORMS: [&str; 7] = ["neg", "abs", "not", "minus", "sat", "resize.f", "resize.u"];

/// The modifier that a form stands for.
pub fn form_bit(form: FormId) -> u32 {
    1 << form.0
}

/// The resources that order instructions.
pub mod resource {
    /// Buffers, images and global memory.
    pub const MEMORY: u32 = 1;
    /// Workgroup memory.
    pub const LOCAL: u32 = 1 << 1;
    /// Private memory.
    pub const PRIVATE: u32 = 1 << 2;
    /// Which lanes are alive.
    pub const LANES: u32 = 1 << 3;
    /// Register arrays.
    pub const ARRAYS: u32 = 1 << 4;
}

/// An instruction of the machine IR that is no single machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pseudo {
    /// Its operand, under another type. It never reaches the machine IR.
    Same,
    /// One component of an output, until all are gathered into `end`.
    Output,
    /// The branch that ends a block, on one predicate or on both of two.
    BranchOnAll,
    /// The same, on either of two.
    BranchOnAny,
    /// The same, on the [`Self::Any`], [`Self::All`] or [`Self::Elect`] that is its parameter.
    BranchOnVote,
    /// Reads a register array, at `a0.x` if that is an operand.
    LoadArray,
    /// Writes a register array, likewise.
    StoreArray,
    /// Whether a predicate holds in some lane.
    Any,
    /// Whether it holds in all.
    All,
    /// Whether this is the first active lane.
    Elect,
    /// The lanes in which a predicate holds.
    Ballot,
    /// A value from the first lane in which a predicate holds.
    ReadWhere,
    /// A value from the last active lane of the first cluster.
    ReadLast,
    /// A scan or reduction across clusters of eight lanes, each already scanned.
    ScanClusters,
}

const PSEUDOS: [Pseudo; 14] = {
    use Pseudo::*;
    [
        Same,
        Output,
        BranchOnAll,
        BranchOnAny,
        BranchOnVote,
        LoadArray,
        StoreArray,
        Any,
        All,
        Elect,
        Ballot,
        ReadWhere,
        ReadLast,
        ScanClusters,
    ]
};

/// Rows with something built in: the name, the row, its flags, and the modifier of its one source.
const VARIANTS: [(&str, &str, Flags, u32); 15] = [
    ("neg.f", "absneg.f", Flags::NONE, mods::NEG),
    ("abs.f", "absneg.f", Flags::NONE, mods::ABS),
    ("sat.f", "absneg.f", Flags::SAT, 0),
    ("neg.s", "absneg.s", Flags::NONE, mods::NEG),
    ("abs.s", "absneg.s", Flags::NONE, mods::ABS),
    ("add.u.sat", "add.u", Flags::SAT, 0),
    ("add.s.sat", "add.s", Flags::SAT, 0),
    ("sub.u.sat", "sub.u", Flags::SAT, 0),
    ("sub.s.sat", "sub.s", Flags::SAT, 0),
    ("add.u.halved", "add.u", Flags::EI, 0),
    ("add.s.halved", "add.s", Flags::EI, 0),
    ("dp4acc.unsigned.low.sat", "dp4acc.unsigned.low", Flags::SAT, 0),
    ("dp4acc.mixed.low.sat", "dp4acc.mixed.low", Flags::SAT, 0),
    ("dp4acc.mixed.high.sat", "dp4acc.mixed.high", Flags::SAT, 0),
    ("cov.f32f16.even", "cov.f32f16", Flags::NONE, 0),
];
const FIRST_VARIANT: u16 = 1000;
const FIRST_PSEUDO: u16 = 2000;

impl From<Pseudo> for Opcode {
    fn from(pseudo: Pseudo) -> Self {
        Self(FIRST_PSEUDO + pseudo as u16)
    }
}

impl From<isa::Opcode> for Opcode {
    fn from(row: isa::Opcode) -> Self {
        Self(row.0)
    }
}

/// The opcode of the table's row with this name.
pub fn named(name: &str) -> Opcode {
    isa::Opcode::named(name).into()
}

/// The pseudo-instruction that an opcode is, if any.
pub fn pseudo(opcode: Opcode) -> Option<Pseudo> {
    PSEUDOS.get(usize::from(opcode.0.checked_sub(FIRST_PSEUDO)?)).copied()
}

/// The row that an opcode is, unless it is a variant, a pseudo-instruction or a copy.
pub fn row(opcode: Opcode) -> Option<isa::Opcode> {
    (opcode.0 < FIRST_VARIANT).then_some(isa::Opcode(opcode.0))
}

/// An opcode that a rule has named, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// Its row.
    pub row: isa::Opcode,
    /// What it adds to the row.
    pub details: Details,
    /// The modifier that it applies to its source, outside the source's own.
    pub source: u32,
}

impl Variant {
    /// Takes an opcode apart, unless it is a pseudo-instruction.
    pub fn of(opcode: Opcode) -> Option<Self> {
        if let Some(row) = row(opcode) {
            return Some(Self { row, details: Details::default(), source: 0 });
        }
        let &(name, row, flags, source) = VARIANTS.get(usize::from(opcode.0 - FIRST_VARIANT))?;
        let fields = field::ROUND.put(name.ends_with(".even").into());
        Some(Self { row: isa::Opcode::named(row), details: Details { fields, flags, extra: None }, source })
    }
}

/// The modifiers of a source that applies `outer` to what `inner` gives.
pub fn compose(outer: Mods, inner: Mods) -> Mods {
    if outer.0 & mods::ABS != 0 { outer } else { Mods(outer.0 ^ inner.0) }
}

/// What a name in a lowering rule stands for.
pub fn resolve(name: &str) -> Option<Name> {
    if let Some(form) = FORMS.iter().position(|&form| form == name) {
        return Some(Name::Form(FormId(form as u16)));
    }
    if name == "same" {
        return Some(Name::Machine(Pseudo::Same.into(), 1));
    }
    let variant = VARIANTS.iter().position(|variant| variant.0 == name).map(|at| Opcode(FIRST_VARIANT + at as u16));
    let opcode = variant.or(isa::Opcode::find(name).map(Opcode::from))?;
    match Variant::of(opcode)?.row.form() {
        Form::Move(..) | Form::Special => Some(Name::Machine(opcode, 1)),
        Form::Alu(sources) => Some(Name::Machine(opcode, sources)),
        Form::Three { .. } | Form::Shift | Form::Dot => Some(Name::Machine(opcode, 3)),
        _ => None,
    }
}

/// The name of an opcode.
pub fn opcode_name(opcode: Opcode) -> String {
    match (row(opcode), pseudo(opcode)) {
        (Some(row), _) => row.name().to_owned(),
        (_, Some(pseudo)) => format!("{pseudo:?}").to_lowercase(),
        _ => VARIANTS.get(usize::from(opcode.0 - FIRST_VARIANT)).map_or("copy", |variant| variant.0).to_owned(),
    }
}

/// What an instruction of the machine IR keeps in [`Inst::data`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Details {
    /// Its fields, in place.
    pub fields: u64,
    /// Its flags.
    pub flags: Flags,
    /// What `a1.x` must hold. For a pseudo-instruction or a const store, its own parameter.
    pub extra: Option<u32>,
}

impl Details {
    /// Those of an instruction.
    pub fn of(inst: &Inst) -> Self {
        let [low, high, flags, extra] = inst.data;
        Self { fields: u64::from(low) | u64::from(high) << 32, flags: Flags(flags as u16), extra: extra.checked_sub(1) }
    }

    /// The instruction with these details.
    pub fn onto(self, inst: Inst) -> Inst {
        let extra = self.extra.map_or(0, |extra| extra + 1);
        Inst { data: [self.fields as u32, (self.fields >> 32) as u32, self.flags.0.into(), extra], ..inst }
    }

    /// The same with a field set.
    pub fn with(self, field: isa::Field, value: u32) -> Self {
        Self { fields: self.fields & !field.put(u32::MAX) | field.put(value), ..self }
    }
}
