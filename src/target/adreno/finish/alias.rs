//! `alias.tex`: lets a texture instruction read a vector whose parts lie anywhere.
//!
//! Each vector source is given a run of register names. Parts that already have the right name cost nothing, and
//! each of the others costs one `alias.tex`. The run of aliases and its user must share a line of the instruction cache.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::target::adreno::isa::{Flags, Form, Instr, Operand, field, reg};

/// The entries in the alias table.
pub const TABLE_SIZE: usize = 16;
/// Instructions in a line of the instruction cache.
const LINE: usize = 16;
/// `r40.x`: names from here on are free to stand for anything, since an alias hides the register.
const SPARE: u32 = 160;

/// The vector sources of a texture instruction.
fn vectors(instr: &Instr) -> impl Iterator<Item = &[Operand]> {
    instr.srcs.chunk_by(|_, next| next.joined)
}

/// How many parts of `vector` are in place if it starts at `base`.
fn in_place(vector: &[Operand], base: u32) -> usize {
    (base..).zip(vector).filter(|&(number, part)| part.is_gpr() && part.value == number).count()
}

/// The starts of `vector` that leave a part in place.
fn bases(vector: &[Operand]) -> impl Iterator<Item = u32> {
    let own = (0..).zip(vector).filter(|(_, part)| part.is_gpr()).filter_map(|(at, part)| part.value.checked_sub(at));
    own.filter(|base| base + vector.len() as u32 <= reg::SHARED)
}

fn is_whole(vector: &[Operand]) -> bool {
    vector[0].is(reg::A1)
        || vector[0].mask == 0
        || vector[0].is_gpr() && in_place(vector, vector[0].value) == vector.len()
}

/// Whether `instr` needs aliases.
pub fn is_needed(instr: &Instr) -> bool {
    matches!(instr.op.form(), Form::Texture(..)) && !vectors(instr).all(is_whole)
}

/// The first name of each vector source, and the aliases that make them right.
fn plan(instr: &Instr) -> (SmallVec<[Operand; 3]>, Vec<(Operand, Operand)>) {
    let vectors: Vec<_> = vectors(instr).collect();

    let mut order: Vec<_> = (0..vectors.len()).collect();
    order.sort_by_key(|&at| {
        let vector = vectors[at];
        (!is_whole(vector), Reverse(bases(vector).map(|base| in_place(vector, base)).max()))
    });
    let plain = |part: Operand| Operand { joined: false, last: false, ..part };
    // What each name stands for, in this instruction.
    let mut names: Vec<(Operand, Operand)> = Vec::new();
    let mut srcs: SmallVec<[Operand; 3]> = vectors.iter().map(|vector| vector[0]).collect();
    for at in order {
        let vector = vectors[at];
        if vector[0].is(reg::A1) || vector[0].mask == 0 {
            continue;
        }
        let name = |number: u32| Operand { half: vector[0].half, ..Operand::full(number) };
        let cost = |base: u32| {
            (base..).zip(vector).try_fold(0, |cost, (number, &part)| {
                match names.iter().find(|(known, _)| *known == name(number)) {
                    Some(&(_, meaning)) => (meaning == plain(part)).then_some(cost),
                    None => Some(cost + usize::from(name(number) != plain(part))),
                }
            })
        };
        let reused = names.iter().map(|(name, _)| name.value);
        let candidates = bases(vector).chain(reused).chain((SPARE..SPARE + 20).chain(0..SPARE));
        let (_, base) = candidates
            .filter(|base| base + vector.len() as u32 <= reg::SHARED)
            .filter_map(|base| Some((cost(base)?, base)))
            .min_by_key(|&(cost, _)| cost)
            .expect("three vectors cannot cover every register");
        for (number, &part) in (base..).zip(vector) {
            if !names.contains(&(name(number), plain(part))) {
                names.push((name(number), plain(part)));
            }
        }
        srcs[at] = name(base).vector(vector.len() as u32);
    }
    names.retain(|(name, meaning)| name != meaning);
    (srcs, names)
}

/// How many aliases `instr` needs, if its vectors neither share names nor compete for them.
pub fn estimate(instr: &Instr) -> usize {
    let strays =
        |vector: &[Operand]| vector.len() - bases(vector).map(|base| in_place(vector, base)).max().unwrap_or(0);
    if is_needed(instr) { vectors(instr).filter(|vector| !is_whole(vector)).map(strays).sum() } else { 0 }
}

/// Gives every texture instruction of a legal block whole vectors. The first alias takes over its `(ss)`.
pub fn insert(code: Vec<Instr>) -> Vec<Instr> {
    let mut out = Vec::with_capacity(code.len());
    for mut instr in code {
        if is_needed(&instr) {
            let (srcs, aliases) = plan(&instr);
            let first = out.len();
            let alias = |&(name, meaning)| Instr::of("alias.tex", name, &[meaning]).with(field::ALIAS_INTEGER, 1);
            out.extend(aliases.iter().map(alias));
            out[first].fields |= field::ALIAS_COUNT.put(aliases.len() as u32 - 1);
            out[first].flags = Flags::SS.when(instr.flags.has(Flags::SS));
            (instr.srcs, instr.flags) = (srcs, instr.flags.without(Flags::SS));
        } else if let Form::Texture(..) = instr.op.form() {
            let whole =
                |vector: &[Operand]| if vector.len() > 1 { vector[0].vector(vector.len() as u32) } else { vector[0] };
            instr.srcs = vectors(&instr).map(whole).collect();
        }
        out.push(instr);
    }
    out
}

/// Ways to make an instruction one word longer that cost no cycle: spelling out an idle cycle or a repeat.
fn lengthened(instr: &Instr) -> Option<[Instr; 2]> {
    let mut first = instr.clone();
    if instr.nops > 0 {
        first.nops -= 1;
        return Some([first, Instr::nop()]);
    }
    if instr.repeat == 0 || instr.op.form() == Form::Mask {
        return None;
    }
    first.repeat -= 1;
    let mut second = Instr { repeat: 0, flags: Flags::SAT.when(instr.flags.has(Flags::SAT)), ..instr.clone() };
    if instr.flags.has(Flags::EI) {
        second.flags |= Flags::EI;
        first.flags = first.flags.without(Flags::EI.when(instr.op.form() == Form::Varying));
    }
    let step = u32::from(instr.repeat);
    second.dst.iter_mut().for_each(|dst| dst.value += step);
    for (early, late) in first.srcs.iter_mut().zip(&mut second.srcs) {
        early.last &= early.step;
        late.value += if std::mem::take(&mut late.step) { step } else { 0 };
        early.step &= first.repeat > 0;
    }
    Some([first, second])
}

/// The first run of aliases that crosses a cache line: its block, its place there, and the words that would move it.
fn first_crossing(blocks: &[Vec<Instr>]) -> Option<(usize, usize, usize)> {
    let places = blocks.iter().enumerate().flat_map(|(block, code)| (0..code.len()).map(move |at| (block, at)));
    places.enumerate().find_map(|(address, (block, at))| {
        let (instr, room) = (&blocks[block][at], LINE - address % LINE);
        let length = instr.get(field::ALIAS_COUNT) as usize + 2;
        let starts = instr.is("alias.tex") && (at == 0 || !blocks[block][at - 1].is("alias.tex"));
        (starts && length > room && room < LINE).then_some((block, at, room))
    })
}

/// Moves each run of aliases that crosses a cache line to the next line, with new nops only as a last resort.
pub fn align(blocks: &mut [Vec<Instr>], main: usize) {
    while let Some((block, at, missing)) = first_crossing(blocks) {
        // Lengthen the nearest earlier instruction that leaves every earlier run within its line.
        let earlier = (0..=block).rev().flat_map(|index| {
            (0..if index == block { at } else { blocks[index].len() }).rev().map(move |place| (index, place))
        });
        let candidates: Vec<_> =
            earlier.filter(|&(index, place)| lengthened(&blocks[index][place]).is_some()).collect();
        let harmless = |blocks: &[Vec<Instr>], grown: usize| {
            first_crossing(blocks)
                .is_none_or(|(next, place, _)| (next, place) >= (block, at + usize::from(grown == block)))
        };
        let free = candidates.first().is_some_and(|&(index, place)| {
            let old = blocks[index][place].clone();
            blocks[index].splice(place..=place, lengthened(&old).into_iter().flatten());
            harmless(blocks, index) || {
                blocks[index].splice(place..place + 2, [old]);
                false
            }
        });
        if free {
            continue;
        }
        // A nop in the preamble runs once for a whole draw.
        if let Some(preamble) = main.checked_sub(1).filter(|&preamble| preamble < block) {
            blocks[preamble].insert(0, Instr::nop());
            if harmless(blocks, preamble) {
                continue;
            }
            blocks[preamble].remove(0);
        }
        blocks[block].splice(at..at, std::iter::repeat_n(Instr::nop(), missing));
    }
}
