//! The machine nodes of a class, under every choice of the modifiers that they can absorb.

use smallvec::SmallVec;

use super::{Selector, Shape, View, Wrapper, product};
use crate::egraph::Class;
use crate::ir::{Kind, Opcode, Placement, Point};
use crate::mir::Mods;

/// How many modifiers may be stacked on an operand or a result.
const DEEPEST: u8 = 3;
/// How many ways to read one operand are kept. Their product is the number of shapes.
const MOST_READINGS: usize = 8;

/// One way to read an operand, with the point of the cross-lane call that it absorbs.
#[derive(Clone, Copy, PartialEq)]
struct Reading {
    class: Class,
    mods: Mods,
    lanes: Option<Point>,
}

/// Calls `visit` with each shape of a class, and the point that it must stand at if it absorbs a cross-lane call.
pub(super) fn for_each(view: View, target: &dyn Selector, class: Class, visit: &mut dyn FnMut(Shape, Option<Point>)) {
    let mut results: SmallVec<[(Class, Mods, u8); 4]> = [(class, Mods::default(), 0)][..].into();
    let mut next = 0;
    while let Some(&(inner, result, depth)) = results.get(next) {
        next += 1;
        for node in view.nodes(inner) {
            match node.kind {
                Kind::Form(form, _) if depth < DEEPEST => {
                    let mods = target.absorb_result(result, form);
                    let new = |mods: &Mods| !results.iter().any(|known| (known.0, known.1) == (node.args[0], *mods));
                    results.extend(mods.filter(new).map(|mods| (node.args[0], mods, depth + 1)));
                }
                Kind::Machine(opcode, _) => {
                    let operands = node.args.iter().enumerate();
                    let lists: SmallVec<[_; 4]> =
                        operands.map(|(at, &arg)| readings(view, target, opcode, at, arg)).collect();
                    product(&lists, |pick| {
                        let operands: SmallVec<[_; 4]> =
                            pick.iter().map(|reading| (reading.class, reading.mods)).collect();
                        if let Some(point) = standing(view, pick) {
                            visit(Shape { class, opcode, operands: &operands, result }, point);
                        }
                    });
                }
                _ => {}
            }
        }
    }
}

/// Where an instruction with these operands must stand. It is illegal if it absorbs a cross-lane call and has an
/// operand that is ready only once other lanes are active.
fn standing(view: View, operands: &[Reading]) -> Option<Option<Point>> {
    let calls = || operands.iter().filter_map(|reading| reading.lanes);
    let Some(last) = calls().max() else { return Some(None) };
    let due = operands.iter().map(|reading| view.facts(reading.class).ready).fold(last, Point::max);
    let points = &view.program.skeleton.points;
    calls().all(|call| points[call].stretch == points[due].stretch).then_some(Some(due))
}

fn readings(
    view: View,
    target: &dyn Selector,
    opcode: Opcode,
    operand: usize,
    class: Class,
) -> SmallVec<[Reading; MOST_READINGS]> {
    let mut all: SmallVec<[Reading; MOST_READINGS]> =
        [Reading { class, mods: Mods::default(), lanes: None }][..].into();
    let mut level = 0..1;
    for _ in 0..DEEPEST {
        for at in level.clone() {
            let outer = all[at];
            for node in view.nodes(outer.class) {
                let (wrapper, lanes) = match node.kind {
                    Kind::Form(form, _) => (Wrapper::Form(form), outer.lanes),
                    Kind::Call(call)
                        if view.call(call).placement == Placement::Lanes
                            && node.args.len() == 1
                            && outer.lanes.is_none() =>
                    {
                        (Wrapper::Call(call), view.program.calls[call].point)
                    }
                    _ => continue,
                };
                let mods = target.absorb_operand(view, opcode, operand, outer.mods, wrapper);
                let reading = mods.map(|mods| Reading { class: node.args[0], mods, lanes });
                all.extend(reading.filter(|reading| all.len() < MOST_READINGS && !all.contains(reading)));
            }
        }
        level = level.end..all.len();
    }
    all
}
