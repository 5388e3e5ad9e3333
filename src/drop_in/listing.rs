//! ir3's assembly, ours or Mesa's, read only as far as launch state depends on it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::launch::adreno::Register;

/// A register that an operand names.
#[derive(Clone, Copy)]
pub struct Named {
    /// The operand's place.
    place: usize,
    first: Register,
    /// The registers up to the last of its write mask. Without one it is a single register.
    count: u32,
}

impl Named {
    /// Its units of the register file.
    pub fn units(self) -> Range<u32> {
        self.first.units(self.count)
    }
}

/// One instruction.
pub struct Statement<'a> {
    flags: &'a str,
    /// The opcode with its modes, as in `ldc.offset0.4.imm`.
    pub mnemonic: &'a str,
    /// Each with its modifiers.
    pub operands: Vec<&'a str>,
    /// The registers that its operands name, aliases apart.
    pub named: Vec<Named>,
}

/// The instructions among some lines.
pub fn statements<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Statement<'a>> {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^((?:\([a-z0-9]+\) ?)*)([a-z][a-z0-9_.]*)(?:\s+([^;]*))?(?:;.*)?$").expect("it is valid")
    });
    let mut aliases: Vec<Register> = Vec::new();
    let read = |line: &'a str| {
        let parts = STATEMENT.captures(line.trim())?;
        let [flags, mnemonic, rest] = [1, 2, 3].map(|at| parts.get(at).map_or("", |part| part.as_str()));
        let operands: Vec<&str> = rest.split(',').map(str::trim).filter(|operand| !operand.is_empty()).collect();
        let mut named: Vec<_> = operands.iter().enumerate().flat_map(|(place, text)| registers(place, text)).collect();
        named.retain(|of| of.place == 0 || !aliases.contains(&of.first));
        if mnemonic.starts_with("alias.tex") {
            aliases.extend(named.extract_if(.., |of| of.place == 0).map(|name| name.first));
        } else {
            aliases.clear();
        }
        Some(Statement { flags, mnemonic, operands, named })
    };
    lines.into_iter().filter_map(read).collect()
}

fn registers(place: usize, operand: &str) -> impl Iterator<Item = Named> {
    static REGISTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\((x?y?z?w?)\))?(h?r[0-9]+\.[xyzw])").expect("it is valid"));
    REGISTER.captures_iter(operand).filter_map(move |parts| {
        let last = parts.get(1).and_then(|mask| "xyzw".rfind(mask.as_str().chars().last()?));
        Some(Named { place, first: parts[2].parse().ok()?, count: 1 + last.unwrap_or(0) as u32 })
    })
}

impl Statement<'_> {
    /// The mnemonic up to its first dot.
    pub fn opcode(&self) -> &str {
        self.mnemonic.split('.').next().unwrap_or_default()
    }

    /// How many more times it runs.
    pub fn repeats(&self) -> u32 {
        self.flags.split_once("(rpt").and_then(|(_, rest)| rest.chars().next()?.to_digit(8)).unwrap_or(0)
    }

    /// Whether its result goes to `r63.x`, which is nowhere.
    pub fn is_discarded(&self) -> bool {
        self.operands.first().is_some_and(|first| first.ends_with("r63.x"))
    }

    /// Whether it reads a 16-bit source and has a 16-bit result.
    pub fn is_half(&self) -> bool {
        let is_half = |operand: &&str| {
            let mut bare = *operand;
            while let Some((_, rest)) = bare.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
                bare = rest;
            }
            bare.starts_with(['h', 'a'])
        };
        self.operands.split_first().is_some_and(|(result, sources)| is_half(result) && sources.iter().any(is_half))
    }

    /// The components of a load, which are a field of the mnemonic or else the last operand.
    pub fn loaded(&self) -> u32 {
        let mut fields = self.mnemonic.split('.').chain(self.operands.last().copied());
        let count = fields.find_map(|field| field.parse::<u8>().ok()).filter(|_| self.opcode().starts_with("ld"));
        count.map_or(1, u32::from)
    }

    /// The units of the registers that it names, with all of its result.
    pub fn units(&self) -> impl Iterator<Item = u32> {
        let result = self.loaded() + self.repeats();
        self.named.iter().flat_map(move |of| of.first.units(of.count.max(if of.place == 0 { result } else { 1 })))
    }
}
