//! What each machine instruction computes, in NIR's operations. The files in `meanings/` open with their syntax.

use std::cell::RefCell;

use crate::capture::Family;
use crate::ir::Opcode;
use crate::rules::{self, Condition, Head, Name, Pattern, Rule, Sizing, Vocabulary};
use crate::{Error, Result};

const OPERANDS: [&str; 4] = ["?a", "?b", "?c", "?d"];

/// One line's meaning.
#[derive(Clone, Debug)]
pub struct Meaning {
    /// The width at which each operand is read, or `None` for that of the instruction's registers.
    pub operands: Vec<Option<u8>>,
    /// The result.
    pub result: Pattern,
    /// What must hold of the shader's mode.
    pub conditions: Vec<Condition>,
}

/// The names that one family's lowering rules may use. The opcode of a name is its place here.
#[derive(Clone, Debug, Default)]
pub struct Meanings {
    /// The family, or `None` for algebraic rules, which have no such names.
    pub family: Option<Family>,
    names: Vec<(String, Vec<Meaning>)>,
}

impl Meanings {
    /// The meanings of a family of GPUs.
    pub fn of(family: Family) -> Result<Self> {
        let text = match family {
            Family::Amd => include_str!("meanings/amd.txt"),
            Family::Adreno => include_str!("meanings/adreno.txt"),
        };
        let mut meanings = Self { family: Some(family), names: Vec::new() };
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with(';')) {
            meanings
                .read(line)
                .map_err(|error| Error::at(number, error.message).in_file(format!("{}.txt", family.name())))?;
        }
        Ok(meanings)
    }

    fn read(&mut self, line: &str) -> Result<()> {
        let parts = line.split_once(':').and_then(|(names, rest)| Some((names, rest.split_once('=')?)));
        let (names, (widths, result)) = parts.ok_or_else(|| Error::new("expected `NAME...: WIDTH... = RESULT`"))?;
        let operands: Vec<Option<u8>> = widths.split_whitespace().map(|width| width.parse().ok()).collect();
        for name in names.split_whitespace() {
            // A line is a rule from the instruction to its result, in which `it` is the instruction less its suffix.
            let (whole, stem) = (operands.len() as u8, name.rsplit_once('.').map_or(name, |parts| parts.0));
            let resolve = |word: &str| match word {
                "instruction" => Some(Name::Machine(Opcode(0), whole)),
                "it" => self.resolve(stem),
                _ => self.resolve(word),
            };
            let text = format!("meaning: (instruction {}) => {result}", OPERANDS[..operands.len()].join(" "));
            let parsed = rules::parse(&text, &Vocabulary { resolve: &resolve, is_switch: &|_| true })?;
            let Rule { right, conditions, .. } = parsed.into_iter().flat_map(|line| line.1).next().expect("one rule");
            let meaning = Meaning { operands: operands.clone(), result: right, conditions };
            match self.names.iter_mut().find(|known| known.0 == name) {
                Some(known) => known.1.push(meaning),
                None => self.names.push((name.into(), vec![meaning])),
            }
        }
        Ok(())
    }

    fn resolve(&self, name: &str) -> Option<Name> {
        let place = self.names.iter().position(|known| known.0 == name)?;
        Some(Name::Machine(Opcode(place as u16), self.names[place].1.first()?.operands.len() as u8))
    }

    /// Reads a rule file. A name that has no meaning but is known to `target` is added, with none.
    pub fn parse(&mut self, text: &str, target: &Vocabulary) -> Result<Vec<(u32, Vec<Rule>)>> {
        let known = RefCell::new(self);
        let resolve = |name: &str| {
            let (operands, mut known) = ((target.resolve)(name)?, known.borrow_mut());
            known.resolve(name).or_else(|| {
                known.names.push((name.into(), Vec::new()));
                let operands = if let Name::Machine(_, operands) = operands { operands } else { 1 };
                Some(Name::Machine(Opcode(known.names.len() as u16 - 1), operands))
            })
        };
        rules::parse(text, &Vocabulary { resolve: &resolve, is_switch: target.is_switch })
    }

    /// The name of an instruction, and its meanings.
    pub fn get(&self, head: Head) -> (&str, &[Meaning]) {
        let Head::Machine(Opcode(place)) = head else { unreachable!("every name here is an instruction") };
        let (name, meanings) = &self.names[usize::from(place)];
        (name, meanings)
    }

    /// Every instruction.
    #[cfg(test)]
    pub fn heads(&self) -> impl Iterator<Item = Head> {
        (0..self.names.len() as u16).map(|place| Head::Machine(Opcode(place)))
    }

    /// The widths of an instruction's operands and then of its result, with full registers.
    pub fn signature(&self, head: Head) -> Vec<u8> {
        let Some(meaning) = self.get(head).1.first() else { return Vec::new() };
        let operands: Vec<u8> = meaning.operands.iter().map(|bits| bits.unwrap_or(32)).collect();
        let result = Sizing(|slot| operands[usize::from(slot)]).bits(&meaning.result, None);
        operands.iter().copied().chain(result).collect()
    }
}
