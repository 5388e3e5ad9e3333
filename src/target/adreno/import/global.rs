//! Loads and stores at a 64-bit address. NIR adds offsets with a carry, which these instructions can do themselves.

use super::super::calls::{Arg, Template};
use super::super::isa::{Type, field};
use super::Site;
use crate::Result;
use crate::ir::{Builder, Kind, ValueId, Values};
use crate::ops::Op;

/// The byte offsets that `ldg` and `stg` hold, and those that their forms with an index do.
const REACH: (i32, i32) = (1024, 256);

/// The operands of a value that an operation computes.
fn operands(value: ValueId, op: Op, b: &Builder) -> Option<Vec<ValueId>> {
    matches!(b.value(value).kind, Kind::Alu(own, _) if own == op).then(|| b.value(value).args.to_vec())
}

/// An address as another plus an unsigned word: a constant if it has one, and otherwise the less uniform term.
fn as_sum([low, high]: [ValueId; 2], b: &mut Builder) -> Option<([ValueId; 2], ValueId)> {
    let mut terms = operands(low, Op::Iadd, b)?;
    let is_carry = |term: ValueId| {
        let test = operands(term, Op::B2i32, b).and_then(|test| operands(test[0], Op::Ult, b));
        test.is_some_and(|test| test[0] == low && terms.contains(&test[1]))
    };
    let mut rest = operands(high, Op::Iadd, b).or_else(|| operands(high, Op::Iadd3, b))?;
    rest.remove(rest.iter().position(|&term| is_carry(term))?);
    let high = if rest.len() == 1 { rest[0] } else { b.alu(Op::Iadd, &rest) };
    terms.sort_by_key(|&term| (b.constant_of(term).is_some(), b.uniformity(term)));
    Some(([terms[0], high], terms[1]))
}

/// A global load or store, whose address and offset in dwords are the sources from `first` on.
pub fn global_access(site: Site, first: usize, ty: Type, count: usize, b: &mut Builder) -> Result<(Template, Values)> {
    let (address, stores) = (site.sized(first, 64, b)?, first > 0);
    let (words, dwords, two) = (b.words(address), site.sized(first + 1, 32, b)?, b.constant(32, 2));
    let (mut base, bytes) = ([words[0], words[1]], b.alu(Op::Ishl, &[dwords, two]));
    let near = b.constant_of(bytes).map(|bytes| bytes as i32).filter(|bytes| (-REACH.0..REACH.0).contains(bytes));
    let (mut offset, mut index) = (near.unwrap_or(0), near.is_none().then_some(bytes));
    while let Some((nearer, term)) = index.is_none().then(|| as_sum(base, b)).flatten() {
        match b.constant_of(term).map(|term| term as i64 + i64::from(offset)) {
            Some(sum) if sum < REACH.0.into() => offset = sum as i32,
            _ if (0..REACH.1).contains(&offset) => index = Some(term),
            _ => break,
        }
        base = nearer;
    }
    let (name, place) = match (stores, index) {
        (false, None) => ("ldg", field::LOAD_OFFSET),
        (false, Some(_)) => ("ldg.a", field::LOAD_INDEXED_OFFSET),
        (true, None) => ("stg", field::STORE_OFFSET),
        (true, Some(_)) => ("stg.a", field::STORE_INDEXED_OFFSET),
    };
    let lengths = [Some(2), index.map(|_| 1), stores.then_some(count as u8)];
    let kinds: Vec<Arg> = lengths.into_iter().flatten().map(Arg::Vector).collect();
    let access = Template::named(name, &kinds).with(place, offset as u32);
    Ok((access.with(field::TYPE, ty as u32).with(field::SIZE, count as u32), base.into_iter().chain(index).collect()))
}
