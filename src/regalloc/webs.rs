//! Coalescing: joins the registers of one file into webs, in which each has a fixed offset.

use super::ranges::{Ranges, Spans};
use crate::index::{Table, index};
use crate::ir::Skeleton;
use crate::mir::{FileId, Function, Inst, Reg, Registers, Role};

index!(
    /// A web.
    WebId(u32), "web"
);

/// How far a web may grow past the longer of its two parts, in units. Long webs are hard to place.
const LONGEST_GROWTH: usize = 16;
/// What a copy of an input or a phi weighs beyond the 1 of any copy. Those can more often go than a vector's can.
const SETTLED: f32 = 0.25;
/// What a loose group's neighbours weigh. Strays cost a word or an alias, which is less than a copy.
const LOOSE_GROUP: f32 = 0.9;
/// What a loose tie weighs. It only shortens an encoding.
const LOOSE_TIE: f32 = 0.1;

/// How much is coalesced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Eagerness {
    /// Only copies between single registers that are free to go anywhere.
    Scalars,
    /// Also copies that make no web longer.
    Snug,
    /// All copies.
    Copies,
    /// Also loose groups.
    All,
}

/// Registers at fixed offsets from one base.
#[derive(Clone, Debug, Default)]
pub(super) struct Web {
    pub regs: Vec<Reg>,
    /// Where each unit is live.
    pub units: Vec<Spans>,
    /// The base, divided by `align`, leaves `phase`.
    pub align: u16,
    pub phase: u16,
    pub fixed: Option<u16>,
    /// The highest base.
    pub highest: i32,
    pub whole_wave: bool,
}

/// That `b` would best be `distance` units after `a`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wish {
    pub a: Reg,
    pub b: Reg,
    pub distance: i32,
    pub weight: f32,
    /// The eagerness from which it is granted by joining webs. Otherwise assignment tries to.
    joins_from: Option<Eagerness>,
}

/// The webs of a file.
pub(super) struct Webs {
    /// Every web. Those that were joined into others are empty.
    pub all: Table<WebId, Web>,
    /// The wishes that joining did not grant.
    pub wishes: Vec<Wish>,
    /// The registers whose class prefers a unit.
    pub preferences: Vec<(Reg, u16)>,
    places: Table<Reg, Option<(WebId, u16)>>,
}

impl Webs {
    /// Joins what must be joined, and then as many wishes as `eagerness` allows, the heaviest first.
    pub fn new(
        skeleton: &Skeleton,
        registers: &Registers,
        function: &Function,
        ranges: &Ranges,
        file: FileId,
        eagerness: Eagerness,
    ) -> Self {
        let places = Table::filled(function.regs.len(), None);
        let mut webs = Self { all: Table::default(), wishes: Vec::new(), preferences: Vec::new(), places };
        for reg in function.insts().flat_map(|inst| inst.reads().chain(inst.results.iter().copied())) {
            let (info, class) = (function.regs[reg], &registers.classes[function.regs[reg].class]);
            if class.file == file && webs.places[reg].is_none() {
                let web = webs.all.push(Web {
                    regs: vec![reg],
                    units: vec![ranges.spans[reg].clone(); class.size.into()],
                    align: class.size.into(),
                    phase: 0,
                    fixed: info.unit.filter(|_| info.role == Role::Input),
                    highest: i32::from(class.limit) - i32::from(class.size),
                    whole_wave: class.whole_wave,
                });
                webs.places[reg] = Some((web, 0));
                webs.preferences.extend(class.prefer.map(|unit| (reg, unit)));
            }
        }
        for (block, insts) in function.blocks.entries() {
            let weight = 1.0 + f32::from(skeleton.blocks[block].loop_depth);
            insts.iter().for_each(|inst| webs.constrain(registers, function, inst, weight));
        }
        let mut wishes = std::mem::take(&mut webs.wishes);
        wishes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        wishes.retain(|wish| {
            let allowed = wish.joins_from.is_some_and(|least| eagerness >= least);
            !(allowed && webs.can_join(wish, eagerness) && webs.join(wish.a, wish.b, wish.distance))
        });
        wishes.retain(|wish| webs.web(wish.a) != webs.web(wish.b));
        Self { wishes, ..webs }
    }

    /// The web of a register of this file.
    pub fn web(&self, reg: Reg) -> WebId {
        self.places[reg].map_or(WebId::default(), |place| place.0)
    }

    /// Its units from that web's base.
    pub fn offset(&self, reg: Reg) -> u16 {
        self.places[reg].map_or(0, |place| place.1)
    }

    /// Joins what an instruction needs joined, and notes what it wishes for.
    fn constrain(&mut self, registers: &Registers, function: &Function, inst: &Inst, weight: f32) {
        let class = |reg: Reg| &registers.classes[function.regs[reg].class];
        let mut pairs: Vec<Wish> = Vec::new();
        let mut wish = |a: Reg, b: Reg, distance: i32, weight: f32, joins_from| {
            let alike = class(a).size == class(b).size && class(a).whole_wave == class(b).whole_wave;
            pairs.extend(alike.then_some(Wish { a, b, distance, weight, joins_from }));
        };
        if let Some(from) = inst.reads().next().filter(|_| inst.is_plain_copy()) {
            let settled = [from, inst.results[0]].iter().any(|&reg| function.regs[reg].role != Role::Value);
            wish(from, inst.results[0], 0, weight + if settled { SETTLED } else { 0.0 }, Some(Eagerness::Scalars));
        }
        for group in &inst.groups {
            let size = i32::from(registers.classes[group.class].size);
            let member = |at: usize| if group.results { Some(inst.results[at]) } else { inst.operands[at].reg() };
            let mine = |at: usize| {
                Some((
                    (at as i32 - i32::from(group.start)) * size,
                    member(at).filter(|&reg| self.places[reg].is_some())?,
                ))
            };
            let members: Vec<(i32, Reg)> = group.range().filter_map(mine).collect();
            if group.loose {
                for (at, a) in members.iter().enumerate() {
                    members[at + 1..]
                        .iter()
                        .take(2)
                        .for_each(|b| wish(a.1, b.1, b.0 - a.0, LOOSE_GROUP * weight, Some(Eagerness::All)));
                }
            } else if let Some(&(start, first)) = members.first() {
                members[1..].iter().for_each(|&(offset, reg)| _ = self.join(first, reg, offset - start));
                let (id, ahead) = (self.web(first), i32::from(self.offset(first)) - start);
                let web = &mut self.all[id];
                if u16::from(group.align) > web.align {
                    (web.align, web.phase) = (group.align.into(), (-ahead).rem_euclid(group.align.into()) as u16);
                }
                web.fixed = group.fixed.map(|unit| (i32::from(unit) - ahead) as u16).or(web.fixed);
            }
        }
        for tie in &inst.ties {
            let (result, operand) = (inst.results[tie.result as usize], inst.operands[tie.operand as usize].reg());
            match operand.filter(|&reg| self.places[reg].is_some() && self.places[result].is_some()) {
                Some(operand) if tie.loose => wish(operand, result, 0, LOOSE_TIE * weight, None),
                Some(operand) => _ = self.join(operand, result, 0),
                None => {}
            }
        }
        self.wishes
            .extend(pairs.into_iter().filter(|pair| self.places[pair.a].is_some() && self.places[pair.b].is_some()));
    }

    /// The two webs, the one that would start first ahead, and how far the other would start after it.
    fn arrange(&self, a: Reg, b: Reg, distance: i32) -> (WebId, WebId, usize) {
        let shift = i32::from(self.offset(a)) + distance - i32::from(self.offset(b));
        let (a, b) = (self.web(a), self.web(b));
        let a_leads = shift > 0 || (shift == 0 && self.all[a].regs.len() >= self.all[b].regs.len());
        if a_leads { (a, b, shift as usize) } else { (b, a, -shift as usize) }
    }

    fn can_join(&self, wish: &Wish, eagerness: Eagerness) -> bool {
        let (lead, follower, shift) = self.arrange(wish.a, wish.b, wish.distance);
        let (a, b) = (&self.all[lead], &self.all[follower]);
        let (length, longer) = (a.units.len().max(b.units.len() + shift), a.units.len().max(b.units.len()));
        let modest = match eagerness {
            Eagerness::Scalars => length == a.units.len().min(b.units.len()) && a.fixed.is_none() && b.fixed.is_none(),
            Eagerness::Snug => length == longer,
            _ => length <= longer.max(LONGEST_GROWTH),
        };
        let common = i32::from(a.align.min(b.align));
        let aligned = (i32::from(a.phase) + shift as i32 - i32::from(b.phase)) % common == 0;
        let fits = |web: &Web, base: i32| {
            (0..=web.highest).contains(&base)
                && base % i32::from(web.align) == i32::from(web.phase)
                && web.fixed.is_none_or(|own| i32::from(own) == base)
        };
        let base = a.fixed.map(i32::from).or(b.fixed.map(|base| i32::from(base) - shift as i32));
        lead != follower
            && modest
            && aligned
            && base.is_none_or(|base| fits(a, base) && fits(b, base + shift as i32))
            && !a.units.iter().skip(shift).zip(&b.units).any(|(a, b)| a.conflicts(b))
            && base.is_none_or(|base| {
                self.clears_fixed(a, base, [lead, follower])
                    && self.clears_fixed(b, base + shift as i32, [lead, follower])
            })
    }

    /// Whether a web at a base would conflict with no fixed web but for `except`.
    fn clears_fixed(&self, web: &Web, base: i32, except: [WebId; 2]) -> bool {
        let clashes = |other: &Web, its_base: u16| {
            let unit = |at: usize| {
                usize::try_from(base + at as i32 - i32::from(its_base)).ok().and_then(|at| other.units.get(at))
            };
            web.units.iter().enumerate().any(|(at, spans)| unit(at).is_some_and(|theirs| spans.conflicts(theirs)))
        };
        web.fixed.is_some()
            || !self
                .all
                .entries()
                .any(|(id, other)| other.fixed.is_some_and(|at| !except.contains(&id) && clashes(other, at)))
    }

    /// Puts `b` at `distance` units after `a`, and returns whether they were in different webs.
    fn join(&mut self, a: Reg, b: Reg, distance: i32) -> bool {
        let (lead, follower, shift) = self.arrange(a, b, distance);
        if lead == follower {
            return false;
        }
        let other = std::mem::take(&mut self.all[follower]);
        for &reg in &other.regs {
            self.places[reg] = Some((lead, self.offset(reg) + shift as u16));
        }
        let web = &mut self.all[lead];
        web.regs.extend(other.regs);
        web.units.resize(web.units.len().max(other.units.len() + shift), Spans::default());
        web.units[shift..].iter_mut().zip(&other.units).for_each(|(own, theirs)| own.add(theirs));
        if other.align > web.align {
            (web.align, web.phase) =
                (other.align, (i32::from(other.phase) - shift as i32).rem_euclid(other.align.into()) as u16);
        }
        web.fixed = web.fixed.or(other.fixed.map(|base| base - shift as u16));
        web.highest = web.highest.min(other.highest - shift as i32);
        true
    }
}
