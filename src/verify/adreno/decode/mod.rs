//! From bytes to instructions, after the ISA description in Mesa's `src/freedreno/isa`.
//!
//! A word whose meaning neither that description nor Mesa's compiler shows is refused, never guessed at.

mod arithmetic;
mod memory;
mod texture;

use super::instruction::{Condition, Instruction, Op, Operand, Place, Refusal, Type, Unit, release};
use super::{fault_at, illegal};
use crate::verify::{Fault, FaultKind};

/// Instructions in a line of the instruction cache.
const CACHE_LINE: usize = 16;

/// The bits of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Word(pub u64);

impl Word {
    /// Bits `low` to `high`, both included.
    pub fn field(self, low: u32, high: u32) -> u32 {
        (self.0 >> low & ((1 << (high - low + 1)) - 1)) as u32
    }

    /// One bit.
    pub fn bit(self, position: u32) -> bool {
        self.0 >> position & 1 == 1
    }

    /// The category, from 0 to 7.
    pub fn category(self) -> u32 {
        self.field(61, 63)
    }

    fn signed(self, low: u32, high: u32) -> i32 {
        let unused = 31 - (high - low);
        (self.field(low, high) << unused) as i32 >> unused
    }

    /// The register whose eight bits start at `low`.
    fn register(self, low: u32, half: bool) -> Result<Operand, Refusal> {
        Operand::register(self.field(low, low + 7), half)
    }

    fn expect(self, low: u32, high: u32, value: u32) -> Result<(), Refusal> {
        require(self.field(low, high) == value, || format!("bits {low} to {high} must be {value:#b}"))
    }

    fn data_type(self, low: u32) -> Result<Type, Refusal> {
        let types = [Type::F16, Type::F32, Type::U16, Type::U32, Type::S16, Type::S32, Type::U8];
        types.get(self.field(low, low + 2) as usize).copied().ok_or_else(|| "type 7 is not supported".into())
    }
}

/// Refuses unless `condition` holds.
pub fn require<M: Into<Refusal>>(condition: bool, why: impl FnOnce() -> M) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(why().into()) }
}

fn unknown<T>(word: Word, opcode: u32) -> Result<T, Refusal> {
    Err(format!("opcode {opcode} of category {} is not supported", word.category()))
}

/// The words of a binary.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = Word> {
    bytes.as_chunks().0.iter().map(|&chunk| Word(u64::from_le_bytes(chunk)))
}

/// Decodes up to the first `end` that no branch passes, and substitutes `alias.tex`.
pub fn program(bytes: &[u8]) -> Result<Vec<Instruction>, Fault> {
    let (mut code, mut furthest) = (Vec::new(), 0);
    for (index, word) in words(bytes).enumerate() {
        let decoded =
            instruction(word, index).map_err(|why| illegal(format!("instruction {index} ({:016x}): {why}", word.0)))?;
        if let Op::Branch { target, .. } = decoded.op {
            furthest = furthest.max(target);
        }
        let is_last = matches!(decoded.op, Op::End) && furthest <= index;
        code.push(decoded);
        if is_last {
            substitute_aliases(&mut code)?;
            return Ok(code);
        }
    }
    Err(illegal("the code runs or branches past its last `end`"))
}

/// Decodes the word at this index.
pub fn instruction(word: Word, index: usize) -> Result<Instruction, Refusal> {
    let decoded = match word.category() {
        0 => flow(word, index),
        1 => arithmetic::moves(word),
        2 => arithmetic::binary(word),
        3 => arithmetic::ternary(word),
        4 => arithmetic::special(word),
        5 => texture::decode(word),
        6 => memory::decode(word),
        _ => barrier_or_alias(word),
    }?;
    let ss = word.bit(44) && !matches!(word.category(), 5 | 6);
    Ok(Instruction { ss, jp: word.bit(59), sy: word.bit(60), ..decoded })
}

fn flow(word: Word, index: usize) -> Result<Instruction, Refusal> {
    let predicate = |invert: u32| Operand {
        negate: word.bit(invert),
        ..Operand::at(Place::Predicate(word.field(invert + 1, invert + 2)), false)
    };
    let branch = |condition| match index.checked_add_signed(word.signed(0, 31) as isize) {
        Some(target) => Ok(Op::Branch { condition, target }),
        None => Err("the branch leaves the code"),
    };
    let (one, two) = (vec![predicate(52)], vec![predicate(52), predicate(45)]);
    let first_predicate = vec![Operand::at(Place::Predicate(0), false)];
    let (name, op, sources) = match (word.field(55, 58) | u32::from(word.bit(49)) << 4, word.field(37, 39)) {
        (0, _) => ("nop", Op::Nop, vec![]),
        (1, 0) => ("br", branch(Condition::Every)?, one),
        (1, 1) => ("brao", branch(Condition::Some)?, two),
        (1, 2) => ("braa", branch(Condition::Every)?, two),
        (1, 4) => ("bany", branch(Condition::AnyLane)?, one),
        (1, 5) => ("ball", branch(Condition::AllLanes)?, one),
        (2, _) => ("jump", branch(Condition::Always)?, vec![]),
        (5, 0) => ("kill", Op::Kill, one),
        (6, _) => ("end", Op::End, vec![]),
        (20, _) => ("getlast", branch(Condition::NotLast)?, vec![]),
        (21, _) => ("getone", branch(Condition::NotFirst)?, vec![]),
        (23, _) => ("shps", branch(Condition::PreambleDone)?, vec![]),
        (24, _) => ("shpe", Op::PreambleEnd, vec![]),
        (29, _) => ("predt", Op::Predicate(Some(true)), first_predicate),
        (30, _) => ("predf", Op::Predicate(Some(false)), first_predicate),
        (31, _) => ("prede", Op::Predicate(None), vec![]),
        (opcode, _) => return unknown(word, opcode),
    };
    let flags = [(48, release::HELPERS), (32, release::LOCAL_MEMORY), (33, release::MEMORY)];
    let releases = flags.iter().filter(|&&(bit, _)| word.bit(bit)).fold(0, |all, (_, flag)| all | flag);
    let nops = word.field(40, 42);
    require(name == "nop" || releases == 0 && nops == 0, || "only `nop` takes (rpt), (eq), (eolm) or (eogm)")?;
    if !matches!(op, Op::Branch { .. }) {
        word.expect(34, 39, 0)?;
        word.expect(45, 47, 0)?;
        if name != "kill" {
            word.expect(52, 54, 0)?;
        }
    }
    Ok(Instruction { nops, releases, ..Instruction::new(name, Unit::Flow, op, vec![], sources) })
}

fn barrier_or_alias(word: Word) -> Result<Instruction, Refusal> {
    let (name, op) = match word.field(55, 58) {
        0 if word.bit(49) => ("bar", Op::Barrier),
        1 if word.bit(49) => ("fence", Op::Nop),
        5 if word.bit(49) && word.field(51, 54) == 0b1010 => ("ccinv", Op::Nop),
        8 => return alias(word),
        opcode => return unknown(word, opcode),
    };
    Ok(Instruction::new(name, Unit::Barrier, op, vec![], vec![]))
}

fn alias(word: Word) -> Result<Instruction, Refusal> {
    let half = !word.bit(50);
    let value = match word.field(51, 52) {
        0 => word.expect(8, 31, 0).and(word.register(0, half))?,
        1 => word.expect(11, 31, 0).map(|()| Operand::at(Place::Const(word.field(0, 10)), half))?,
        2 => Operand::at(Place::Immediate(word.field(0, if half { 15 } else { 31 })), half),
        _ => return Err("an alias has no source of kind 3".into()),
    };
    require(!word.bit(49), || "`alias.mem` is not supported")?;
    if word.bit(47) {
        word.expect(37, 39, 0)?;
        let allowed = value.is_immediate() || value.is_const() && !half;
        require(allowed, || "`alias.rt` takes an immediate or a full const")?;
        return Ok(Instruction::new("alias.rt", Unit::Alias, Op::AliasOutput(word.field(32, 36)), vec![], vec![value]));
    }
    let name = word.register(32, half)?;
    require(name.is_general(), || "only a general register can be an alias")?;
    require(value.is_general() || value.is_const() || value.is_immediate(), || format!("{value} cannot be aliased"))?;
    let op = Op::AliasSource { entries: word.field(40, 43) + 1, name, value };
    Ok(Instruction::new("alias.tex", Unit::Alias, op, vec![], vec![]))
}

/// Replaces aliased sources of the instruction after each table. A table serves that instruction alone.
fn substitute_aliases(code: &mut [Instruction]) -> Result<(), Fault> {
    let mut index = 0;
    while index < code.len() {
        let table: Vec<_> = code[index..]
            .iter()
            .map_while(|instruction| match instruction.op {
                Op::AliasSource { entries, name, value } => Some((entries, name, value)),
                _ => None,
            })
            .collect();
        let user = index + table.len();
        if let Some(&(entries, ..)) = table.first() {
            let takes_aliases = match code[user].op {
                Op::Texture(texture) => {
                    !matches!(texture.request, super::instruction::Request::FetchVector(1..))
                        && code[user].destinations().any(|operand| operand.place != Place::Nowhere)
                }
                Op::Derivative { fine, .. } => !fine,
                _ => false,
            };
            let why = if entries as usize != table.len() {
                Some("the table is not as long as its first entry says")
            } else if !takes_aliases {
                Some("the table is not followed by an instruction that can use it")
            } else if index / CACHE_LINE != user / CACHE_LINE {
                Some("the table and its user cross a line of the instruction cache, which can hang the GPU")
            } else if index > 0 && matches!(code[index - 1].op, Op::AliasOutput(_)) {
                Some("`alias.tex` directly after `alias.rt` hangs the GPU")
            } else {
                None
            };
            if let Some(why) = why {
                return Err(fault_at(FaultKind::Illegal, code, index, why));
            }
            for source in &mut code[user].steps[0].sources {
                *source = table.iter().rfind(|(_, name, _)| name == source).map_or(*source, |&(.., value)| value);
            }
        }
        index = user + 1;
    }
    Ok(())
}
