//! Gives each web a base in its file.
//!
//! Webs take the lowest base that fits, in some order. Whichever end up too high move to the front for the next try
//! (Joslin and Clements' squeaky wheel, 1999). Once all fit, each moves to the base that it likes best.

use super::ranges::Spans;
use super::webs::{Web, WebId, Webs};
use crate::index::Table;
use crate::mir::File;

/// The distance in positions from a register's last read beyond which reusing it is harmless.
const SAFE_GAP: u32 = 32;
/// What a class's preferred unit is worth, where a copy is worth 1: a shorter encoding at most.
const PREFERENCE: f32 = 0.05;
/// What a register that has rested for the safe gap is worth. It is less, so that it only breaks ties.
const REST: f32 = 0.04;

/// A base for each web.
pub(super) struct Assignment {
    pub bases: Table<WebId, u16>,
    /// The units that it may use at its occupancy.
    pub step: u16,
    units: Vec<Unit>,
}

#[derive(Clone, Default)]
struct Unit {
    spans: Spans,
    reserved: bool,
    /// Whether its registers are written in all lanes, once it has any.
    whole_wave: Option<bool>,
}

impl Assignment {
    /// The best assignment of `tries`, stopping at one within `goal` units. `None` if none fits the file.
    pub fn search(file: &File, webs: &Webs, goal: u16, tries: u32) -> Option<Self> {
        let start = |web: &Web| web.units.iter().filter_map(|spans| spans.0.first()).map(|span| span.start).min();
        let mut order: Vec<WebId> =
            webs.all.entries().filter(|(_, web)| !web.regs.is_empty()).map(|(id, _)| id).collect();
        order.sort_by_cached_key(|&id| {
            let web = &webs.all[id];
            (web.fixed.is_none(), !web.whole_wave, web.units.len() <= web.align.min(2).into(), start(web))
        });
        let fixed = order.iter().take_while(|&&id| webs.all[id].fixed.is_some()).count();
        let mut best: Option<Self> = None;
        for _ in 0..tries.max(1) {
            let (assignment, complete) = Self::first_fit(file, webs, &order);
            let aim = best.iter().chain(complete.then_some(&assignment)).map(|known| known.step).min();
            let aim =
                aim.map_or(file.units, |step| file.steps.iter().copied().rfind(|&lower| lower < step).unwrap_or(goal));
            let too_high = |&id: &WebId| usize::from(assignment.bases[id]) + webs.all[id].units.len() > aim.into();
            order[fixed..].sort_by_key(|id| !too_high(id));
            if complete && best.as_ref().is_none_or(|best| assignment.step < best.step) {
                best = Some(assignment);
            }
            if best.as_ref().is_some_and(|best| best.step <= goal) {
                break;
            }
        }
        best
    }

    fn first_fit(file: &File, webs: &Webs, order: &[WebId]) -> (Self, bool) {
        let unit =
            |at: u16| Unit { reserved: file.reserved.iter().any(|range| range.contains(&at)), ..Unit::default() };
        let mut this = Self {
            bases: Table::filled(webs.all.len(), file.units),
            step: 0,
            units: (0..file.units).map(unit).collect(),
        };
        let (mut complete, mut top) = (true, 0);
        for &id in order {
            let web = &webs.all[id];
            match Self::candidates(web, file.units).find(|&base| this.fits(web, base, Spans::conflicts)) {
                Some(base) => {
                    this.place(id, web, base);
                    // A unit past the last step, such as a condition register, costs no occupancy.
                    let end = base + web.units.len() as u16;
                    top = top.max(if web.fixed.is_some() && file.steps.last().is_some_and(|&last| base >= last) {
                        0
                    } else {
                        end
                    });
                }
                None => complete = false,
            }
        }
        this.step = file.step_for(top);
        (this, complete)
    }

    fn candidates(web: &Web, units: u16) -> impl Iterator<Item = u16> + use<> {
        let highest = web.highest.min(i32::from(units) - web.units.len() as i32);
        let range = web.fixed.map_or(i32::from(web.phase)..highest + 1, |base| base.into()..i32::from(base) + 1);
        range.step_by(web.align.into()).map(|base| base as u16)
    }

    fn fits(&self, web: &Web, base: u16, clash: impl Fn(&Spans, &Spans) -> bool) -> bool {
        let free = |(unit, spans): (&Unit, &Spans)| {
            (!unit.reserved || web.fixed.is_some())
                && unit.whole_wave.is_none_or(|kind| kind == web.whole_wave)
                && !clash(&unit.spans, spans)
        };
        self.units
            .get(base.into()..usize::from(base) + web.units.len())
            .is_some_and(|units| units.iter().zip(&web.units).all(free))
    }

    fn place(&mut self, id: WebId, web: &Web, base: u16) {
        self.bases[id] = base;
        for (unit, spans) in self.units[base.into()..].iter_mut().zip(&web.units) {
            unit.spans.add(spans);
            unit.whole_wave = Some(web.whole_wave);
        }
    }

    /// Moves webs, at no cost in occupancy, to grant wishes and to let registers rest before they are reused.
    pub fn polish(&mut self, file: &File, webs: &Webs) {
        let mut wants = Table::<WebId, _>::filled(webs.all.len(), Vec::new());
        for wish in &webs.wishes {
            let shift = i32::from(webs.offset(wish.a)) + wish.distance - i32::from(webs.offset(wish.b));
            wants[webs.web(wish.b)].push((Some(webs.web(wish.a)), shift, wish.weight));
            wants[webs.web(wish.a)].push((Some(webs.web(wish.b)), -shift, wish.weight));
        }
        for &(reg, unit) in &webs.preferences {
            wants[webs.web(reg)].push((None, i32::from(unit) - i32::from(webs.offset(reg)), PREFERENCE));
        }
        let sharing = self.sharing(webs);
        let movable = |&(id, web): &(WebId, &Web)| !web.regs.is_empty() && web.fixed.is_none() && !sharing[id];
        for (id, web) in webs.all.entries().filter(movable).filter(|(id, _)| file.rotate || !wants[*id].is_empty()) {
            let old = self.bases[id];
            self.units[old.into()..].iter_mut().zip(&web.units).for_each(|(unit, spans)| unit.spans.remove(spans));
            let wanted =
                |want: &(Option<WebId>, i32, f32)| want.0.map_or(0, |other| i32::from(self.bases[other])) + want.1;
            let merit = |base: u16| {
                let granted: f32 =
                    wants[id].iter().filter(|want| wanted(want) == i32::from(base)).map(|want| want.2).sum();
                let units = self.units[base.into()..].iter().zip(&web.units).filter(|_| file.rotate);
                let gaps = units.flat_map(|(unit, spans)| spans.0.iter().map(|&span| unit.spans.gaps(span)));
                let rest = gaps.map(|(before, after)| before.min(after)).fold(SAFE_GAP, u32::min);
                granted + REST * rest as f32 / SAFE_GAP as f32
            };
            let preferred = |base: u16| wants[id].iter().any(|want| want.0.is_none() && want.1 == i32::from(base));
            let affordable = |&base: &u16| base + web.units.len() as u16 <= self.step || preferred(base);
            let worth_a_look =
                |&base: &u16| file.rotate || wants[id].iter().any(|want| wanted(want) == i32::from(base));
            let open = Self::candidates(web, file.units).filter(affordable).filter(worth_a_look);
            let rated = open.filter(|&base| self.fits(web, base, Spans::overlaps)).map(|base| (merit(base), base));
            let best = rated.fold((merit(old), old), |best, new| if new.0 > best.0 { new } else { best });
            self.place(id, web, best.1);
        }
    }

    /// The webs whose spans have merged with another's that holds the same value, and so cannot be taken out again.
    fn sharing(&self, webs: &Webs) -> Table<WebId, bool> {
        let mut owners: crate::Map<(usize, u32), WebId> = crate::Map::default();
        let mut sharing = Table::filled(webs.all.len(), false);
        for (id, web) in webs.all.entries() {
            for (unit, spans) in (usize::from(self.bases[id])..).zip(&web.units) {
                let placed = &self.units[unit].spans.0;
                for span in &spans.0 {
                    let merged = placed[placed.partition_point(|own| own.end <= span.start)];
                    let owner = *owners.entry((unit, merged.start)).or_insert(id);
                    if owner != id {
                        (sharing[id], sharing[owner]) = (true, true);
                    }
                }
            }
        }
        sharing
    }
}
