//! The const file: what the machine IR calls its slots, where they end up, and the preamble code that fills them.
//!
//! Push constants and the driver's parameters stay where they are. So do Mesa's copies of uniform buffers if the
//! shader indexes the file, since an index is relative to that layout. The rest is laid out around them: computed
//! values first, then immediates, then stretches of uniform buffers.

use std::collections::BTreeSet;
use std::ops::Range;

use super::alu::{converts_consts, takes_immediate};
use super::calls::{Arg, Template};
use super::isa::{self, File, Flags, Instr, Operand, Type, field, reg};
use super::names::{self, Details};
use crate::ir::float_value;
use crate::mir::{Function, Inst, Source};

/// A const before it has a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    /// This dword of the file.
    Fixed(u32),
    /// The dword `a0.x` places after this one.
    Relative(u32),
    /// The value that the preamble stores under this number.
    Stored(u32),
    /// A dword of the buffer at this place in [`Sources::buffers`].
    Buffer(u32, u32),
}

impl Token {
    /// How many dwords of a buffer can be named.
    pub const BUFFER_DWORDS: u32 = 1 << 20;
    /// How many buffers can be.
    pub const BUFFERS: usize = 1 << 10;

    /// The token that a source is.
    pub fn of(source: Source) -> Option<Self> {
        let Source::Token(bits) = source else { return None };
        let rest = bits & ((1 << 30) - 1);
        Some(match bits >> 30 {
            0 => Self::Fixed(rest),
            1 => Self::Relative(rest),
            2 => Self::Stored(rest),
            _ => Self::Buffer(rest / Self::BUFFER_DWORDS, rest % Self::BUFFER_DWORDS),
        })
    }
}

impl From<Token> for Source {
    fn from(token: Token) -> Self {
        Self::Token(match token {
            Token::Fixed(slot) => slot,
            Token::Relative(slot) => 1 << 30 | slot,
            Token::Stored(number) => 2 << 30 | number,
            Token::Buffer(buffer, dword) => 3 << 30 | (buffer * Token::BUFFER_DWORDS + dword),
        })
    }
}

/// A uniform buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    /// Its descriptor set, unless the driver binds it.
    pub set: Option<u32>,
    /// Its index.
    pub index: u32,
}

impl Buffer {
    /// The fields of an instruction that names it in a register that is uniform.
    pub fn details(self) -> Details {
        let details = Details::default().with(field::INDEXING, 1).with(field::BINDLESS, self.set.is_some().into());
        details.with(field::SET, self.set.unwrap_or(0))
    }

    /// An `ldc` of one dword.
    pub fn load(self, args: &[Arg]) -> Template {
        Template { details: self.details(), ..Template::named("ldc", args) }
    }
}

/// A stretch of the const file that is filled from elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// The buffer's place in [`Sources::buffers`], or nothing for push constants.
    pub buffer: Option<u32>,
    /// The first dword there.
    pub from: u32,
    /// The dwords of the file.
    pub slots: Range<u32>,
}

impl Stretch {
    /// The slot that holds a dword of a buffer, if it is in this stretch.
    pub fn slot_of(&self, buffer: u32, dword: u32) -> Option<u32> {
        let slot = self.slots.start + dword.checked_sub(self.from)?;
        (self.buffer == Some(buffer) && self.slots.contains(&slot)).then_some(slot)
    }
}

/// What a shader fills consts from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The uniform buffers that tokens name.
    pub buffers: Vec<Buffer>,
    /// The stretches that stay where Mesa has them.
    pub fixed: Vec<Stretch>,
    /// The dwords that the driver fills.
    pub driver: Range<u32>,
    /// The end of what Mesa's own preamble fills.
    pub captured_end: u32,
}

/// The bits of the const that stands in for an immediate source, if its instruction cannot hold it.
pub fn pooled(inst: &Inst, index: usize) -> Option<u32> {
    let (Source::Imm(bits), row) = (inst.operands[index].source, names::row(inst.op)?) else { return None };
    let half = Details::of(inst).flags.has(Flags::HALF);
    let widened = if half && converts_consts(row) { float_value(16, bits)?.to_bits() } else { bits };
    (!takes_immediate(row, index, half, bits)).then_some(widened)
}

/// Where each const of a function is.
#[derive(Debug, Default)]
pub struct Layout {
    stretches: Vec<Stretch>,
    /// The slot of the first stored value.
    stored: u32,
    /// The slot of the first immediate, and all their bits.
    pool: (u32, Vec<u32>),
    /// The size of the file, in vec4.
    pub length: u32,
}

impl Layout {
    /// Lays out the consts that `function` reads. Stretches of one buffer at most `gap` vec4 apart are loaded as one.
    pub fn new(function: &Function, sources: &Sources, gap: u32) -> Self {
        let (mut stored, mut relative) = (0, false);
        let (mut pool, mut fixed, mut words) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for inst in function.insts() {
            if names::row(inst.op).is_some_and(|row| row.form() == isa::Form::StoreConst) {
                stored = stored.max(Details::of(inst).extra.unwrap_or(0) + inst.operands.len() as u32);
            }
            for (index, operand) in inst.operands.iter().enumerate() {
                pool.extend(pooled(inst, index).filter(|bits| !pool.contains(bits)));
                match Token::of(operand.source) {
                    Some(Token::Fixed(slot)) => drop(fixed.insert(slot)),
                    Some(Token::Buffer(buffer, dword)) => drop(words.insert((buffer, dword / 4))),
                    Some(Token::Relative(_)) => relative = true,
                    _ => {}
                }
            }
        }
        let is_read = |stretch: &&Stretch| relative || fixed.range(stretch.slots.clone()).next().is_some();
        let mut stretches: Vec<Stretch> = sources.fixed.iter().filter(is_read).cloned().collect();
        let mut taken: Vec<Range<u32>> = stretches.iter().map(|stretch| stretch.slots.clone()).collect();
        taken.push(sources.driver.clone());
        let mut allocate = |dwords: u32| {
            let is_free = |&start: &u32| taken.iter().all(|other| other.end <= start || start + dwords <= other.start);
            let ends = taken.iter().map(|other| other.end.next_multiple_of(4));
            let start = ends.chain([0]).filter(is_free).min().unwrap_or(0);
            taken.extend((dwords > 0).then_some(start..start + dwords));
            start
        };
        let stored_at = allocate(stored + pool.len() as u32);
        let words: Vec<(u32, u32)> = words.into_iter().collect();
        let runs = words.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= gap + 1 && a.1 / 256 == b.1 / 256);
        for run in runs {
            let ((buffer, first), last) = (run[0], run[run.len() - 1].1);
            let start = allocate(4 * (last + 1 - first));
            stretches.push(Stretch {
                buffer: Some(buffer),
                from: 4 * first,
                slots: start..start + 4 * (last + 1 - first),
            });
        }
        let length = taken.iter().map(|range| range.end.div_ceil(4)).max().unwrap_or(0).next_multiple_of(4);
        Self { stretches, stored: stored_at, pool: (stored_at + stored, pool), length }
    }

    /// The operand that a token is.
    pub fn operand(&self, token: Token, half: bool) -> Operand {
        let slot = match token {
            Token::Relative(slot) => return Operand::new(File::RelativeConst, slot, half),
            Token::Fixed(slot) => slot,
            Token::Stored(number) => self.stored + number,
            Token::Buffer(buffer, dword) => self
                .stretches
                .iter()
                .find_map(|stretch| stretch.slot_of(buffer, dword))
                .expect("every token of the function has a place"),
        };
        Operand::new(File::Const, slot, half)
    }

    /// The const that holds an immediate.
    pub fn immediate(&self, bits: u32, half: bool) -> Operand {
        let place =
            self.pool.1.iter().position(|&known| known == bits).expect("every immediate of the function has a place");
        Operand::new(File::Const, self.pool.0 + place as u32, half)
    }

    /// The instructions that fill all but the computed consts, each with what `a1.x` must hold for it.
    /// `spare` are the first registers of shared vec4s that hold nothing yet.
    pub fn fill(&self, sources: &Sources, spare: &[u32]) -> Vec<(Instr, Option<u32>)> {
        let mut code = Vec::new();
        let mut spare = spare.iter().copied().cycle();
        for Stretch { buffer, from, slots } in &self.stretches {
            let (dst, size) = (Operand::new(File::Const, slots.start, false), slots.len() as u32);
            let Some(buffer) = buffer.map(|at| sources.buffers[at as usize]) else {
                let push = Instr::of("stsc", dst, &[]).with(field::TYPE, Type::U32 as u32).with(field::SIZE, size);
                code.push((push.with(field::STORE_OFFSET, slots.start).with(field::PUSH, *from), None));
                continue;
            };
            let scratch = spare.next().unwrap_or(reg::SHARED);
            let mut small = |value: u32, register: u32| {
                code.extend((value > 255).then(|| (Instr::mov(Operand::full(register), Operand::imm(value)), None)));
                if value > 255 { Operand::full(register) } else { Operand::imm(value) }
            };
            let srcs = [small(from / 4, scratch), small(buffer.index, scratch + 1)];
            let load = Instr { fields: buffer.details().fields, ..Instr::of("ldc.k", dst, &srcs) };
            code.push((
                load.with(field::INDEXING, (buffer.index > 255).into()).with(field::CONST, size / 4 - 1),
                Some(slots.start),
            ));
        }
        for (slot, values) in (self.pool.0..).step_by(4).zip(self.pool.1.chunks(4)) {
            let first = spare.next().unwrap_or(reg::SHARED);
            code.extend(
                (first..)
                    .zip(values)
                    .map(|(register, &bits)| (Instr::mov(Operand::full(register), Operand::imm(bits)), None)),
            );
            code.push(store(slot, Operand::full(first).vector(values.len() as u32)));
        }
        code
    }
}

/// The `stc` of a vector to the consts from `slot` on, with what `a1.x` must hold for it.
pub fn store(slot: u32, vector: Operand) -> (Instr, Option<u32>) {
    let store = Instr::of("stc", Operand::new(File::Const, slot, false), &[vector]).with(field::TYPE, Type::U32 as u32);
    let store =
        store.with(field::SIZE, vector.span()).with(field::CONST, slot).with(field::CONST_A1, (slot > 255).into());
    (store, (slot > 255).then_some(slot & !255))
}
