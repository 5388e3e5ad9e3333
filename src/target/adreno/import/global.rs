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

/// What an access adds to its address: the bytes that the instruction holds, and those that a register does.
fn displacement(site: Site, source: usize, b: &mut Builder) -> Result<(i32, Option<ValueId>)> {
    if site.intrinsic.name.ends_with("_global") {
        return Ok((0, None));
    }
    let (offset, base) = (site.sized(source, 32, b)?, site.base()?);
    // Mesa 26.1 counts dwords, and a constant may be negative. Mesa 26.2 counts bytes, with no sign.
    let (bytes, least) = if site.intrinsic.name.ends_with("_ir3") {
        let two = b.constant(32, 2);
        (b.alu(Op::Ishl, &[offset, two]), -REACH.0)
    } else if site.intrinsic.flag("offset_shift") {
        return Err(site.unsupported("a shift of its offset"));
    } else {
        (offset, 0)
    };
    let whole = b.constant_of(bytes).map(|bytes| (bytes as u32).wrapping_add(base) as i32);
    Ok(match whole.filter(|whole| (least..REACH.0).contains(whole)) {
        Some(whole) => (whole, None),
        None if base < REACH.1 as u32 => (base as i32, Some(bytes)),
        None => {
            let base = b.constant(32, base.into());
            (0, Some(b.alu(Op::Iadd, &[bytes, base])))
        }
    })
}

/// A global load or store, whose address and offset are the sources from `first` on.
pub fn global_access(site: Site, first: usize, ty: Type, count: usize, b: &mut Builder) -> Result<(Template, Values)> {
    let (address, stores) = (site.sized(first, 64, b)?, first > 0);
    let words = b.words(address);
    let (mut base, (mut offset, mut index)) = ([words[0], words[1]], displacement(site, first + 1, b)?);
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
