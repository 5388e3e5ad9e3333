//! The opcode table, read once from `opcodes.txt`.

use std::fmt;
use std::sync::LazyLock;

use super::{Chip, Encoding, Generation};
use crate::Map;

/// Declares an enum whose variants have a spelling in text.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$about])* #[doc = concat!("Written `", $text, "`.")] $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The variant with this spelling.
            pub fn parse(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }

            /// How the variant is written.
            #[allow(dead_code, reason = "some of these enums are only read")]
            pub fn spelling(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}
pub(crate) use spelled;

spelled! {
    /// The encoding that an opcode's number belongs to.
    Format {
        Sop1 = "sop1", Sop2 = "sop2", Sopk = "sopk", Sopc = "sopc", Sopp = "sopp", Smem = "smem",
        Vop1 = "vop1", Vop2 = "vop2", Vopc = "vopc", Vop3 = "vop3", Vop3p = "vop3p", Vintrp = "vintrp",
        Ds = "ds", Mubuf = "mubuf", Mtbuf = "mtbuf", Global = "global", Scratch = "scratch", Mimg = "mimg", Exp = "exp",
    }
}

spelled! {
    /// The type of a source or result. Floats take the modifiers neg, abs, clamp and omod.
    Type {
        I16 = "i16", I32 = "i32", I64 = "i64", F16 = "f16", F32 = "f32", F64 = "f64", I16x2 = "i16x2", F16x2 = "f16x2",
        X3 = "x3", X4 = "x4", X8 = "x8", X16 = "x16",
        /// One bit a lane.
        Mask = "mask",
        /// The instruction's modifiers decide the width.
        Any = "any",
        /// The format has this operand, and the opcode does not use it.
        Unused = "-",
    }
}

spelled! {
    /// The unit that runs an instruction, and how fast.
    Class {
        Salu = "salu", Smem = "smem", Branch = "branch", Message = "message", Wait = "wait", Control = "control",
        Valu = "valu", Fma = "fma", Convert = "convert", HalfRate = "half-rate", QuarterRate = "quarter-rate",
        Trans = "trans", Double = "double", DoubleAdd = "double-add", DoubleConvert = "double-convert",
        DoubleTrans = "double-trans", Lds = "lds", Vmem = "vmem", Export = "export",
    }
}

spelled! {
    /// What an opcode does beyond reading its sources and writing its results.
    Trait {
        SetsScc = "sets-scc", ReadsScc = "reads-scc", SetsExec = "sets-exec", ReadsExec = "reads-exec",
        ReadsVcc = "reads-vcc", ReadsM0 = "reads-m0",
        /// The first two sources may change places.
        Commutes = "commutes",
        /// The third source is the result's register.
        Tied = "tied",
        /// The result's register is read too, though no source names it.
        Accumulates = "accumulates",
        /// The third source is a literal.
        LiteralAddend = "literal-addend",
        /// The second source is a literal.
        LiteralFactor = "literal-factor",
        /// A vector instruction whose result is an SGPR.
        ScalarResult = "scalar-result",
        /// Each source is f32 or f16, as `op_sel_hi` says.
        Mixed = "mixed",
        /// Writes memory.
        Stores = "stores",
        /// Has its result only under `glc`.
        Atomic = "atomic",
        /// Accesses two places in LDS.
        TwoOffsets = "two-offsets",
    }
}

impl Type {
    /// How many registers hold it; one where the type does not say.
    pub fn size(self, chip: Chip) -> u8 {
        match self {
            Self::I64 | Self::F64 => 2,
            Self::X3 => 3,
            Self::X4 => 4,
            Self::X8 => 8,
            Self::X16 => 16,
            Self::Mask => chip.mask_size(),
            _ => 1,
        }
    }

    /// Whether it takes float modifiers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F16x2)
    }

    /// Whether it fills half a register.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::I16)
    }
}

impl Class {
    /// Whether the vector ALU runs it.
    pub fn is_valu(self) -> bool {
        (Self::Valu..=Self::DoubleTrans).contains(&self)
    }

    /// Whether it works lane by lane, under exec.
    pub fn is_vector(self) -> bool {
        self >= Self::Valu
    }
}

/// One row of the table.
#[derive(Debug)]
pub struct Info {
    /// LLVM's name, on GFX10.3 where the opcode exists there.
    pub name: &'static str,
    /// The types of the results that the instruction names.
    pub results: Vec<Type>,
    /// The types of the sources that the instruction names.
    pub sources: Vec<Type>,
    /// The timing class.
    pub class: Class,
    gfx9_name: &'static str,
    twin_name: Option<&'static str>,
    twin: Option<Opcode>,
    numbers: [Option<(Format, u16)>; 2],
    traits: u32,
}

/// An index into the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

/// The opcode with a name that is known to be in the table, looked up once.
macro_rules! op {
    ($name:literal) => {{
        static OPCODE: std::sync::LazyLock<$crate::target::amd::isa::Opcode> =
            std::sync::LazyLock::new(|| $crate::target::amd::isa::Opcode::named($name).expect($name));
        *OPCODE
    }};
}
pub(crate) use op;

struct Table {
    rows: Vec<Info>,
    by_name: Map<&'static str, Opcode>,
    by_number: [Map<(Format, u16), Opcode>; 2],
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let lines = include_str!("opcodes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut rows: Vec<Info> = lines.map(|line| row(line).unwrap_or_else(|| panic!("bad opcode row: {line}"))).collect();
    let indexed = || rows.iter().zip((0..).map(Opcode));
    let by_name: Map<_, _> = indexed().map(|(row, opcode)| (row.name, opcode)).collect();
    let by_number = [0, 1].map(|at| indexed().filter_map(|(row, opcode)| Some((row.numbers[at]?, opcode))).collect());
    rows.iter_mut().for_each(|row| row.twin = row.twin_name.map(|name| by_name[name]));
    Table { rows, by_name, by_number }
});

fn row(line: &'static str) -> Option<Info> {
    let number = |word: &str| {
        let (format, number) = word.split_once(':')?;
        Some((Format::parse(format)?, number.parse().ok()?))
    };
    let types = |word: &str| if word == "-" { Some(vec![]) } else { word.split(',').map(Type::parse).collect() };
    let mut words = line.split_whitespace();
    let name = words.next()?;
    let numbers = [number(words.next()?), number(words.next()?)];
    let (results, sources, class) = (types(words.next()?)?, types(words.next()?)?, Class::parse(words.next()?)?);
    let mut info =
        Info { name, gfx9_name: name, twin_name: None, twin: None, numbers, results, sources, class, traits: 0 };
    for word in words {
        match word.split_once('=') {
            Some(("twin", twin)) => info.twin_name = Some(twin),
            Some(("gfx9", name)) => info.gfx9_name = name,
            _ => info.traits |= 1 << Trait::parse(word)? as u32,
        }
    }
    Some(info)
}

impl Opcode {
    /// The opcode with this name.
    ///
    /// ```
    /// use shirr::target::amd::isa::Opcode;
    /// assert_eq!(Opcode::named("v_sub_f32").unwrap().commuted(), Opcode::named("v_subrev_f32"));
    /// ```
    pub fn named(name: &str) -> Option<Self> {
        TABLE.by_name.get(name).copied()
    }

    /// Every opcode of either generation.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.rows.len() as u16).map(Self)
    }

    /// The opcode with a number in a format.
    pub(super) fn numbered(generation: Generation, format: Format, number: u16) -> Option<Self> {
        TABLE.by_number[generation as usize].get(&(format, number)).copied()
    }

    /// Its row.
    pub fn info(self) -> &'static Info {
        &TABLE.rows[usize::from(self.0)]
    }

    /// Its name in the table.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Its timing class.
    pub fn class(self) -> Class {
        self.info().class
    }

    /// Its name in one generation's assembly.
    pub fn mnemonic(self, generation: Generation) -> &'static str {
        generation.pick(self.info().gfx9_name, self.name())
    }

    /// Its format and number, if the generation has it.
    pub fn number(self, generation: Generation) -> Option<(Format, u16)> {
        self.info().numbers[generation as usize]
    }

    /// Its format, if the generation has it.
    pub fn format(self, generation: Generation) -> Option<Format> {
        self.number(generation).map(|(format, _)| format)
    }

    /// Whether the generation has it in an encoding.
    pub fn has_encoding(self, encoding: Encoding, generation: Generation) -> bool {
        let Some(format) = self.format(generation) else { return false };
        let info = self.info();
        let plain = !self.embeds_literal() && !self.has(Trait::ScalarResult) && !self.has(Trait::Accumulates);
        let short = matches!(format, Format::Vop1 | Format::Vop2 | Format::Vopc) && plain;
        let narrow =
            || short && !info.sources.iter().chain(&info.results).any(|ty| matches!(ty, Type::I64 | Type::F64));
        let tied = self.has(Trait::Tied);
        match encoding {
            Encoding::Native => true,
            Encoding::Vop3 => short && !(tied && self.name().starts_with("v_dot")),
            Encoding::Sdwa => narrow() && !tied,
            // The hardware takes DPP on compares too, but LLVM does not write it on these generations.
            Encoding::Dpp16 => narrow() && format != Format::Vopc && !(tied && self.has_part("legacy")),
            Encoding::Dpp8 => generation == Generation::Gfx10_3 && self.has_encoding(Encoding::Dpp16, generation),
        }
    }

    /// Whether it has a trait.
    pub fn has(self, which: Trait) -> bool {
        self.info().traits & 1 << which as u32 != 0
    }

    /// The opcode that gives the same result with the first two sources exchanged.
    pub fn commuted(self) -> Option<Self> {
        if self.has(Trait::Commutes) { Some(self) } else { self.info().twin }
    }

    /// Whether the name holds this part between underscores, as `image_sample_c_lz` holds `lz`.
    pub fn has_part(self, part: &str) -> bool {
        self.name().split('_').any(|word| word == part)
    }

    /// Whether it is a multiply-add with a literal of its own.
    pub fn embeds_literal(self) -> bool {
        self.has(Trait::LiteralAddend) || self.has(Trait::LiteralFactor)
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
