//! The instruction table: one row an opcode.
//!
//! A row gives the bits that identify the opcode and its [`Form`], which fixes where operands go and how the
//! instruction is written. Compare conditions and conversion types are part of the opcode, so that a rule names them.

use std::fmt;
use std::sync::LazyLock;

use crate::Map;

/// A data type, numbered as in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    F16,
    F32,
    U16,
    U32,
    S16,
    S32,
    /// Eight bits in a half register. An atomic reads this number as 64 bits.
    U8,
    /// Eight bits in a full register.
    U8Full,
}

impl Type {
    const ALL: [Type; 8] = [Self::F16, Self::F32, Self::U16, Self::U32, Self::S16, Self::S32, Self::U8, Self::U8Full];

    /// The type with this number.
    pub fn from_code(code: u32) -> Self {
        Self::ALL[code as usize & 7]
    }

    /// Whether values of this type live in half registers.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::U16 | Self::S16 | Self::U8)
    }

    /// The spelling in assembly text.
    pub fn name(self) -> &'static str {
        ["f16", "f32", "u16", "u32", "s16", "s32", "u8", "u8_32"][self as usize]
    }
}

/// How an ALU opcode reads its sources, which decides the immediates and modifiers that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Table immediates; `(neg)` and, outside category 3, `(abs)`.
    Float,
    /// Integer immediates; no modifiers.
    Int,
    /// Integer immediates; `(neg)` inverts every bit.
    Bits,
}

/// A layout of operands and fields that several opcodes share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Category 0 with no operand.
    Flow,
    /// `kill`: one predicate.
    Kill,
    /// A branch on this many predicates.
    Branch(u8),
    /// `mov` and `cov`, from one type to another.
    Move(Type, Type),
    /// `movs`: one lane's value, for the whole wave.
    Broadcast(Type),
    /// `swz`: two moves in parallel. The second destination is listed as a third source.
    Swap(Type),
    /// `movmsk`: the mask of active lanes.
    Mask,
    /// Category 2 with this many sources.
    Alu(u8),
    /// `bary.f` and `flat.b`.
    Varying,
    /// Category 3, whose opcode fixes the width of its sources.
    Three {
        /// Whether the sources are half registers.
        half: bool,
    },
    /// Category 3 shifts and masks, which take immediates in place of consts.
    Shift,
    /// `dp4acc`.
    Dot,
    /// Category 4: the special function unit.
    Special,
    /// Category 5 with this many vector sources, and whether it names a sampler and a texture.
    Texture(u8, bool, bool),
    /// Category 5 exchanges between lanes, with this many sources.
    Exchange(u8),
    /// A load at a register plus an offset, from the space with this letter.
    Load(char),
    /// A store at a register plus an offset.
    Store(char),
    /// `ldg.a`.
    LoadIndexed,
    /// `stg.a`.
    StoreIndexed,
    /// `ldg.k`: global memory to consts.
    GlobalToConst,
    /// `stc`: registers to consts.
    StoreConst,
    /// `stsc`: push constants to consts.
    PushToConst,
    /// `ldc`: a uniform buffer to registers.
    LoadUniform,
    /// `ldc.k`: a uniform buffer to consts.
    UniformToConst,
    /// An atomic on the space with this letter.
    Atomic(char),
    /// `ldib.b`.
    LoadImage,
    /// `stib.b`.
    StoreImage,
    /// An atomic on a buffer or an image, whose result replaces the first component of its data.
    ImageAtomic,
    /// `resinfo.b`.
    ImageInfo,
    /// `getfiberid`.
    LaneId,
    /// `shfl`.
    Shuffle,
    /// Barriers, fences and cache control.
    Barrier,
    /// `alias`.
    Alias,
}

/// All that is known about one opcode.
#[derive(Debug)]
pub struct Row {
    /// The name in rules and, for most forms, in assembly text.
    pub name: String,
    /// The layout.
    pub form: Form,
    /// How sources are read.
    pub domain: Domain,
    /// The bits that the opcode sets.
    pub bits: u64,
    /// The bits that tell it from later rows.
    pub mask: u64,
}

/// An index into the instruction table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub u16);

impl Opcode {
    /// The opcode with this name.
    pub fn find(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<Map<&str, Opcode>> =
            LazyLock::new(|| Opcode::all().map(|op| (op.name(), op)).collect());
        BY_NAME.get(name).copied()
    }

    /// The opcode with a name that the back end spells out itself.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn named(name: &str) -> Self {
        Self::find(name).unwrap_or_else(|| panic!("the instruction table has no `{name}`"))
    }

    /// Every opcode.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len() as u16).map(Self)
    }

    /// Its row.
    pub fn row(self) -> &'static Row {
        &TABLE[self.0 as usize]
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        &self.row().name
    }

    /// Its form.
    pub fn form(self) -> Form {
        self.row().form
    }

    /// Its category, from 0 to 7.
    pub fn category(self) -> u8 {
        (self.row().bits >> 61) as u8
    }

    /// Whether it must not run while `a0.x` is in use: `bar` destroys that register, and the `alias.tex` of a texture
    /// instruction may hang (Mesa's QCTDD11147232).
    pub fn destroys_index(self) -> bool {
        matches!(self.form(), Form::Texture(..)) || self.name() == "bar"
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

static TABLE: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut table = Table(Vec::new());
    table.flow();
    table.moves();
    table.arithmetic();
    table.textures();
    table.memory();
    table.0
});

/// A value, its lowest bit and its width.
type Bits = (u64, u32, u32);

struct Table(Vec<Row>);

impl Table {
    fn add(&mut self, name: impl Into<String>, category: u64, form: Form, fixed: &[Bits]) -> &mut Row {
        let bits = fixed.iter().fold(category << 61, |bits, &(value, at, _)| bits | value << at);
        let mask = fixed.iter().fold(7 << 61, |mask, &(_, at, width)| mask | ((1 << width) - 1) << at);
        self.0.push(Row { name: name.into(), form, domain: Domain::Int, bits, mask });
        self.0.last_mut().expect("a row was just added")
    }

    fn flow(&mut self) {
        use Form::{Branch, Flow, Kill};
        for (name, form, code) in [
            ("nop", Flow, 0),
            ("jump", Branch(0), 2),
            ("kill", Kill, 5),
            ("end", Flow, 6),
            ("getone", Branch(0), 21),
            ("shps", Branch(0), 23),
            ("shpe", Flow, 24),
            ("predt", Flow, 29),
            ("predf", Flow, 30),
            ("prede", Flow, 31),
        ] {
            self.add(name, 0, form, &[(code & 15, 55, 4), (code >> 4, 49, 1)]);
        }
        self.add("getlast.w8", 0, Branch(0), &[(4, 55, 4), (1, 49, 1), (2, 52, 3)]);
        for (name, sources, kind) in [("br", 1, 0), ("brao", 2, 1), ("braa", 2, 2), ("bany", 1, 4), ("ball", 1, 5)] {
            self.add(name, 0, Branch(sources), &[(1, 55, 4), (0, 49, 1), (kind, 37, 3)]);
        }
    }

    fn moves(&mut self) {
        let types = |from: Type, to: Type| [(from as u64, 50, 3), (to as u64, 46, 3)];
        for ty in [Type::U8, Type::U16, Type::U32] {
            let ([from, to], name) = (types(ty, ty), ty.name());
            let fixed = [from, to, (0, 57, 2), (0, 53, 2), (1, 31, 1)];
            self.add(format!("movs.{name}{name}"), 1, Form::Broadcast(ty), &fixed);
            self.add(format!("swz.{name}{name}"), 1, Form::Swap(ty), &[from, to, (2, 57, 2), (0, 40, 2)]);
        }
        self.add("movmsk", 1, Form::Mask, &[(3, 50, 3), (3, 46, 3), (3, 57, 2)]);
        for &from in &Type::ALL[..7] {
            for &to in &Type::ALL[..7] {
                let [source, result] = types(from, to);
                let name = format!("{}.{}{}", if from == to { "mov" } else { "cov" }, from.name(), to.name());
                self.add(name, 1, Form::Move(from, to), &[source, result, (0, 57, 2)]);
            }
        }
    }

    fn arithmetic(&mut self) {
        use Domain::{Bits, Float, Int};
        #[rustfmt::skip]
        let two_sources = [
            ("add.f", 0, 2, Float), ("min.f", 1, 2, Float), ("max.f", 2, 2, Float), ("mul.f", 3, 2, Float),
            ("sign.f", 4, 1, Float), ("absneg.f", 6, 1, Float), ("floor.f", 9, 1, Float), ("ceil.f", 10, 1, Float),
            ("rndne.f", 11, 1, Float), ("rndaz.f", 12, 1, Float), ("trunc.f", 13, 1, Float),
            ("add.u", 16, 2, Int), ("add.s", 17, 2, Int), ("sub.u", 18, 2, Int), ("sub.s", 19, 2, Int),
            ("min.u", 22, 2, Int), ("min.s", 23, 2, Int), ("max.u", 24, 2, Int), ("max.s", 25, 2, Int),
            ("absneg.s", 26, 1, Int), ("mul.u24", 48, 2, Int), ("mul.s24", 49, 2, Int), ("mull.u", 50, 2, Int),
            ("clz.s", 52, 1, Int), ("and.b", 28, 2, Bits), ("or.b", 29, 2, Bits), ("not.b", 30, 1, Bits),
            ("xor.b", 31, 2, Bits), ("bfrev.b", 51, 1, Bits), ("clz.b", 53, 1, Bits), ("shl.b", 54, 2, Bits),
            ("shr.b", 55, 2, Bits), ("ashr.b", 56, 2, Bits), ("cbits.b", 61, 1, Bits),
        ];
        for (name, code, sources, domain) in two_sources {
            self.add(name, 2, Form::Alu(sources), &[(code, 53, 6)]).domain = domain;
        }
        for (name, code, domain) in [("cmps.f", 5, Float), ("cmps.u", 20, Int), ("cmps.s", 21, Int)] {
            for (condition, test) in (0..).zip(["lt", "le", "gt", "ge", "eq", "ne"]) {
                self.add(format!("{name}.{test}"), 2, Form::Alu(2), &[(code, 53, 6), (condition, 48, 3)]).domain =
                    domain;
            }
        }
        self.add("bary.f", 2, Form::Varying, &[(57, 53, 6), (0, 50, 1)]);
        self.add("flat.b", 2, Form::Varying, &[(57, 53, 6), (1, 50, 1)]);

        #[rustfmt::skip]
        let three_sources = [
            ("mad.u16", 0, true, Int), ("mad.s16", 2, true, Int), ("madsh.m16", 3, false, Int),
            ("mad.u24", 4, false, Int), ("mad.s24", 5, false, Int), ("mad.f16", 6, true, Float),
            ("mad.f32", 7, false, Float), ("sel.b16", 8, true, Float), ("sel.b32", 9, false, Float),
            ("sad.s16", 14, true, Int), ("sad.s32", 15, false, Int),
        ];
        for (name, code, half, domain) in three_sources {
            self.add(name, 3, Form::Three { half }, &[(code, 55, 4), (0, 13, 1)]).domain = domain;
        }
        for (code, name) in (8..).zip(["shrm", "shlm", "shrg", "shlg", "andg"]) {
            self.add(name, 3, Form::Shift, &[(code, 55, 4), (1, 13, 1)]);
        }
        for (name, left, right) in [("unsigned.low", 0, 0), ("mixed.low", 1, 0), ("mixed.high", 1, 1)] {
            let fixed = [(13, 55, 4), (1, 13, 1), (1, 46, 1), (left, 14, 1), (right, 30, 1)];
            self.add(format!("dp4acc.{name}"), 3, Form::Dot, &fixed);
        }

        #[rustfmt::skip]
        let special = [
            ("rcp", 0), ("rsq", 1), ("log2", 2), ("exp2", 3), ("sin", 4), ("cos", 5), ("sqrt", 6),
            ("hrsq", 9), ("hlog2", 10), ("hexp2", 11),
        ];
        for (name, code) in special {
            self.add(name, 4, Form::Special, &[(code, 53, 6)]).domain = Float;
        }
    }

    fn textures(&mut self) {
        #[rustfmt::skip]
        let rows = [
            ("isam", 0, 1, true, true), ("isaml", 1, 2, true, true), ("isamm", 2, 1, true, true),
            ("sam", 3, 1, true, true), ("samb", 4, 2, true, true), ("saml", 5, 2, true, true),
            ("samgq", 6, 1, true, true), ("getlod", 7, 1, true, true), ("getsize", 10, 1, false, true),
            ("getbuf", 11, 0, false, true), ("getinfo", 13, 0, false, true), ("dsx", 14, 1, false, false),
            ("dsy", 15, 1, false, false), ("gather4r", 16, 1, true, true), ("gather4g", 17, 1, true, true),
            ("gather4b", 18, 1, true, true), ("gather4a", 19, 1, true, true), ("samgp0", 20, 1, true, true),
            ("samgp1", 21, 1, true, true), ("samgp2", 22, 1, true, true), ("samgp3", 23, 1, true, true),
            ("dsxpp.1", 24, 1, false, false), ("dsypp.1", 25, 1, false, false), ("rgetpos", 26, 1, false, false),
        ];
        for (name, code, sources, sampler, texture) in rows {
            self.add(name, 5, Form::Texture(sources, sampler, texture), &[(code, 54, 5)]);
        }
        for (code, width) in (0..).zip([2, 4, 8]) {
            self.add(format!("brcst.active.w{width}"), 5, Form::Exchange(1), &[(62, 53, 6), (code, 19, 2)]);
        }
        for (code, (name, sources)) in (0..).zip([("brcst", 2), ("horiz", 1), ("vert", 1), ("diag", 1)]) {
            self.add(format!("quad_shuffle.{name}"), 5, Form::Exchange(sources), &[(63, 53, 6), (code, 19, 2)]);
        }
    }

    fn memory(&mut self) {
        #[rustfmt::skip]
        let atomics = [
            ("add", 16), ("xchg", 18), ("cmpxchg", 21), ("min", 22), ("max", 23), ("and", 24), ("or", 25), ("xor", 26),
        ];
        for (code, name) in [(1, "xor"), (6, "rup"), (7, "rdown")] {
            self.add(format!("shfl.{name}"), 6, Form::Shuffle, &[(27, 54, 5), (2, 52, 2), (0, 9, 14), (code, 45, 3)]);
        }

        // Descriptor instructions keep their opcode in bits 14 to 19, and part of an offset where the others keep it.
        self.add("ldib.b", 6, Form::LoadImage, &[(2, 52, 2), (6, 14, 6), (6, 20, 3)]);
        self.add("stib.b", 6, Form::StoreImage, &[(2, 52, 2), (29, 14, 6), (6, 20, 3)]);
        self.add("resinfo.b", 6, Form::ImageInfo, &[(1, 53, 1), (15, 14, 6), (6, 20, 4)]);
        self.add("getfiberid", 6, Form::LaneId, &[(1, 53, 1), (38, 14, 6), (3, 22, 2)]);
        self.add("ldc", 6, Form::LoadUniform, &[(2, 52, 2), (30, 14, 6), (1, 22, 1), (3, 49, 2)]);
        self.add("ldc.k", 6, Form::UniformToConst, &[(3, 52, 2), (30, 14, 6), (1, 22, 1), (3, 49, 2)]);
        for (name, code) in atomics {
            self.add(format!("atomic.b.{name}"), 6, Form::ImageAtomic, &[(3, 52, 2), (code, 14, 6), (6, 20, 4)]);
            self.add(format!("atomic.{name}"), 6, Form::Atomic('l'), &[(code, 54, 5), (0, 52, 2), (1, 0, 1)]);
            self.add(format!("atomic.g.{name}"), 6, Form::Atomic('g'), &[(code, 54, 5), (1, 52, 2), (1, 0, 1)]);
        }

        self.add("ldg", 6, Form::Load('g'), &[(0, 52, 7), (2, 22, 2), (1, 0, 1)]);
        self.add("ldg.a", 6, Form::LoadIndexed, &[(0, 52, 7), (3, 22, 2), (1, 0, 1)]);
        self.add("ldg.k", 6, Form::GlobalToConst, &[(1, 52, 7), (2, 22, 2), (1, 0, 1)]);
        self.add("ldl", 6, Form::Load('l'), &[(1, 54, 5), (1, 23, 1), (1, 0, 1)]);
        self.add("ldp", 6, Form::Load('p'), &[(2, 54, 5), (1, 23, 1), (1, 0, 1)]);
        self.add("stg", 6, Form::Store('g'), &[(3, 54, 5), (0, 52, 2), (1, 23, 1), (1, 40, 1)]);
        self.add("stg.a", 6, Form::StoreIndexed, &[(3, 54, 5), (1, 52, 2), (1, 23, 1), (1, 40, 1)]);
        self.add("stl", 6, Form::Store('l'), &[(4, 54, 5), (1, 23, 1), (1, 40, 1)]);
        self.add("stp", 6, Form::Store('p'), &[(5, 54, 5), (1, 23, 1), (1, 40, 1)]);
        self.add("stc", 6, Form::StoreConst, &[(28, 54, 5), (1, 23, 1)]);
        self.add("stsc", 6, Form::PushToConst, &[(29, 54, 5), (3, 22, 2)]);

        self.add("bar", 7, Form::Barrier, &[(0, 55, 4), (1, 49, 1)]);
        self.add("fence", 7, Form::Barrier, &[(1, 55, 4), (1, 49, 1)]);
        self.add("ccinv", 7, Form::Barrier, &[(5, 55, 4), (1, 49, 1), (10, 51, 4)]);
        self.add("alias.tex", 7, Form::Alias, &[(8, 55, 4), (0, 47, 1), (0, 49, 1)]);
        self.add("alias.rt", 7, Form::Alias, &[(8, 55, 4), (1, 47, 1), (0, 49, 1)]);
    }
}
