//! Small programs, and the waits, delays and marks that finishing gives them.

use super::flow::Program;
use super::{Surroundings, finish};
use crate::launch::adreno::Dispatch;
use crate::target::adreno::isa::{File, Flags, Instr, Operand, Type, field, listing, reg};
use crate::target::adreno::model::Objective;

fn op(name: &str, dst: u32, srcs: &[u32]) -> Instr {
    Instr::of(name, Operand::full(dst), &Vec::from_iter(srcs.iter().map(|&src| Operand::full(src))))
}

fn end(outputs: &[u32]) -> Instr {
    Instr::effect("end", &Vec::from_iter(outputs.iter().map(|&output| Operand::full(output))))
}

fn private(instr: Instr) -> Instr {
    instr.with(field::TYPE, Type::U32 as u32).with(field::SIZE, 1)
}

fn finished(blocks: Vec<Vec<Instr>>, sweeps: u32) -> Vec<Instr> {
    let weights = Objective { instructions: 1.0, ss_stall: 0.1, sy_stall: 0.1, registers: 0.0 };
    let surroundings = Surroundings { dispatch: Dispatch::Vertex, weights, sweeps, units: 64, ..Default::default() };
    finish(Program { blocks, main: 0 }, &surroundings).code
}

fn cycles(code: &[Instr]) -> u32 {
    code.iter().map(Instr::cycles).sum()
}

#[test]
fn a_result_takes_as_long_as_its_reader_needs() {
    let idle = |reader: Instr| cycles(&finished(vec![vec![op("add.f", 0, &[1, 2]), reader, end(&[4])]], 0)) - 3;
    assert_eq!(idle(op("mul.f", 4, &[0, 1])), 2);
    assert_eq!(idle(op("mad.f32", 4, &[1, 2, 0])), 1);
    assert_eq!(idle(op("rcp", 4, &[0])), 5);
    assert_eq!(idle(op("mul.f", 4, &[1, 2])), 0);
}

#[test]
fn late_results_and_late_reads_are_waited_for() {
    let flags = |first: Instr, second: Instr| finished(vec![vec![first, second, end(&[])]], 0)[1].flags;
    assert_eq!(flags(op("rcp", 0, &[1]), op("add.f", 2, &[0, 3])), Flags::SS);
    assert_eq!(flags(op("rcp", 0, &[1]), op("add.f", 1, &[2, 3])), Flags::SS);
    assert_eq!(flags(op("rcp", 0, &[1]), op("add.f", 2, &[1, 3])), Flags::NONE);
    assert_eq!(flags(private(op("ldp", 0, &[1])), op("add.f", 2, &[0, 3])), Flags::SY);
}

#[test]
fn neighbours_merge_into_a_repeat() {
    let code = finished(vec![(0..3).map(|at| op("add.f", 8 + at, &[at, 4])).chain([end(&[8, 9, 10])]).collect()], 0);
    assert_eq!((code.len(), code[0].repeat), (2, 2), "{}", listing(&code));
}

#[test]
fn a_wait_reaches_around_a_loop_and_lanes_meet_after_it() {
    let again = Instr::effect("br", &[Operand::full(reg::P0)]).flagged(Flags::DIVERGENT);
    let code = finished(vec![vec![op("add.f", 1, &[0, 1]), op("rcp", 0, &[2]), again], vec![end(&[1])]], 0);
    // The sum reads its own last result, and neither the reciprocal nor the branch fills its two idle cycles.
    assert!(code[0].is("nop") && code[0].cycles() == 2, "{}", listing(&code));
    assert!(code[1].flags.has(Flags::SS) && code[4].flags.has(Flags::JP), "{}", listing(&code));
}

#[test]
fn polishing_renames_values_to_interleave_chains() {
    let chain = |input: u32| [op("add.f", 0, &[input, input]), op("mul.f", 0, &[0, 0]), op("add.f", input, &[0, 0])];
    let code: Vec<Instr> = (1..4).flat_map(chain).chain([end(&[1, 2, 3])]).collect();
    assert_eq!([0, 400].map(|sweeps| cycles(&finished(vec![code.clone()], sweeps))), [22, 10]);
}

#[test]
fn polishing_fills_a_branchs_delay_but_never_with_a_store() {
    let skip = Instr { target: 2, ..Instr::effect("br", &[Operand::full(reg::P0)]).flagged(Flags::DIVERGENT) };
    let store = |data| private(Instr::effect("stp", &[Operand::full(0), Operand::full(data)]));
    let side = vec![store(1), op("add.f", 2, &[0, 1]), store(2)];
    let code = finished(vec![vec![op("cmps.f.lt", reg::P0, &[0, 1]), skip], side, vec![end(&[])]], 400);
    let place = |name| code.iter().position(|instr| instr.is(name));
    assert!(place("add.f") < place("br") && place("br") < place("stp"), "{}", listing(&code));
}

#[test]
fn a_move_follows_a_lone_reader_of_a_const() {
    let sum = |dst, src| Instr::of("add.f", Operand::full(dst), &[Operand::full(dst), src]);
    let names = |code| Vec::from_iter(finished(vec![code], 0).iter().map(|instr| instr.op.name()));
    let constant = Operand::new(File::Const, 0, false);
    assert_eq!(names(vec![sum(4, constant), sum(5, constant), end(&[4, 5])]), ["add.f", "mov.u32u32", "end"]);
    assert_eq!(names(vec![sum(4, constant), sum(6, constant), end(&[4, 6])]), ["add.f", "add.f", "end"]);
    assert_eq!(names(vec![sum(4, Operand::full(0)), end(&[4])]), ["add.f", "end"]);
}
