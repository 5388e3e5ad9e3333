//! What a world achieves: which steps ran, and which of them an output could tell on.
//!
//! Running an instruction checks nothing if a select, a saturation or a NaN then hides its result. So need flows
//! backward through the trace, lane by lane, from outputs, stores and branches to all that bore on them.

use std::collections::BTreeSet;

use crate::ops::{self, Op};
use crate::verify::interp::Run;
use crate::verify::interp::code::{Code, Kind, Lanes, Step};
use crate::verify::{World, interp};

/// The step ran.
pub const RAN: u8 = 1;
/// Its result was needed: for a condition, while it was true.
pub const SEEN: u8 = 2;
/// A condition was needed while it was false.
pub const SEEN_FALSE: u8 = 4;
/// Its result was needed while an operand had its top bit set, which tells signed from unsigned and narrow from wide.
pub const SEEN_NEGATIVE: u8 = 8;

fn minds_signs(step: &Step) -> bool {
    use Op::*;
    let Kind::Alu(alu) = step.kind else { return false };
    match alu.op {
        Fabs | Fsat | Fsign | Ffloor | Fceil | Ftrunc | Ffract | F2i32 => true,
        Bcsel | IcselEqz | Ieq | Ine | Iand | Ior | Ixor | Inot | Ishl => false,
        op => op.inputs()[0].kind != ops::Kind::Float && step.args[0].bits > 1,
    }
}

/// Whether the step decides which lanes go on.
pub fn is_branch(step: &Step) -> bool {
    matches!(step.kind, Kind::If | Kind::Discard { .. })
}

/// Whether the step computes or tests a condition.
pub fn is_condition(step: &Step) -> bool {
    is_branch(step) || matches!(step.kind, Kind::Alu(_)) && step.results[0].bits == 1
}

/// The goals that a step has.
pub fn possible(step: &Step) -> u8 {
    let plain = match step.kind {
        Kind::Else | Kind::EndIf | Kind::Loop | Kind::EndLoop(_) => 0,
        _ if is_condition(step) => RAN | SEEN | SEEN_FALSE,
        Kind::Alu(_) | Kind::Load(_) | Kind::Sample(_) | Kind::Store(_) | Kind::Output(_) => RAN | SEEN,
        _ => RAN,
    };
    if minds_signs(step) { plain | SEEN_NEGATIVE } else { plain }
}

/// The goals that a traced run reached, for each step. The outputs of `unsteady` invocations tell nothing.
pub fn reached(code: &Code, world: &World, run: &Run, unsteady: &BTreeSet<u32>) -> Vec<u8> {
    let mut goals = vec![0; code.steps.len()];
    for (wave, trace) in (0..).zip(&run.traces) {
        let mute = run.outcome.killed.union(unsteady).filter(|&invocation| invocation / world.wave_size == wave);
        let mute = mute.fold(0u128, |mask, invocation| mask | 1 << (invocation % world.wave_size));
        let mut need = vec![0u128; code.constants.len()];
        for event in trace.iter().rev() {
            let step = &code.steps[event.step];
            let written = if matches!(step.kind, Kind::Broadcast) { u128::MAX } else { event.active };
            let each: smallvec::SmallVec<[u128; 4]> =
                step.results.iter().map(|result| need[result.row.index()] & written).collect();
            step.results.iter().for_each(|result| need[result.row.index()] &= !written);
            let any = each.iter().fold(0, |all, needed| all | needed);
            let needed = match step.kind {
                Kind::Output(_) => event.truth & !mute,
                Kind::Store(_) => event.truth,
                Kind::Load(_) | Kind::Sample(_) => any & event.truth,
                _ if step.results.is_empty() || matches!(step.kind, Kind::Atomic(..)) => event.active,
                _ => any,
            };
            let sound = needed & event.bearing.iter().fold(0, |all, lanes| all | lanes);
            let seen = |lanes: u128, goal: u8| if lanes != 0 { goal } else { 0 };
            goals[event.step] |= RAN
                | seen(needed & event.negative, SEEN_NEGATIVE) & possible(step)
                | match is_condition(step) {
                    true => seen(needed & event.truth, SEEN) | seen(needed & !event.truth, SEEN_FALSE),
                    false => seen(sound, SEEN) & possible(step),
                };
            for (index, arg) in step.args.iter().enumerate().filter(|_| needed != 0) {
                need[arg.row.index()] |= match step.kind {
                    Kind::Copy => each[index],
                    Kind::Alu(_) => needed & event.bearing[index.min(2)],
                    Kind::Derivative { .. } => interp::whole_quads(needed),
                    Kind::Lanes(Lanes::InverseBallot | Lanes::CountBelow) => needed,
                    Kind::Lanes(_) | Kind::Broadcast => event.active,
                    _ => needed,
                };
            }
        }
    }
    goals
}
