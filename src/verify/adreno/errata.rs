//! Faults of the hardware that Mesa 26.1 does not avoid and Mesa 26.3 does, under their names in `freedreno_dev_info.h`.
//!
//! Those that depend on the path taken are in `hazards`.

use super::fault_at;
use super::instruction::{Instruction, Op, Place, Unit, release};
use super::rules;
use crate::verify::{Fault, FaultKind};

/// Checks the faults that show in the order of the code.
pub fn check(code: &[Instruction]) -> Result<(), Fault> {
    let refuse = |index: usize, why: &str| Err(fault_at(FaultKind::Illegal, code, index, why));
    let mut predicated = false;
    for (index, instruction) in code.iter().enumerate() {
        match instruction.op {
            Op::Predicate(mode) => predicated = mode.is_some(),
            Op::AliasSource { .. } if predicated => return refuse(index, "it may hang if predicated (QCTDD11183148)"),
            Op::Varying if instruction.name == "flat.b" && instruction.releases & release::VARYINGS != 0 => {
                return refuse(index, "only `bary.f` can carry (ei) (QCTDD10204462)");
            }
            _ => {}
        }
    }
    match lone_const_reader(code) {
        Some(index) => refuse(index, "it reads a const, so another ALU instruction must follow (QCTDD13523866)"),
        None => Ok(()),
    }
}

/// The main body's only instruction of category 2 or 3, if it reads a const and no move follows.
fn lone_const_reader(code: &[Instruction]) -> Option<usize> {
    let is_move = |instruction: &Instruction| matches!(instruction.op, Op::Convert { .. });
    // Mesa counts before it adds the `bary.f` that only releases varyings.
    let computes = |&index: &usize| match code[index].op {
        Op::Arithmetic { .. } => code[index].unit != Unit::Special,
        Op::Varying => code[index].destinations().any(|operand| operand.place != Place::Nowhere),
        _ => false,
    };
    let [only] = (rules::preamble(code).end..code.len()).filter(computes).collect::<Vec<_>>()[..] else { return None };
    let reads_const =
        code[only].sources().any(|source| matches!(source.place, Place::Const(_) | Place::RelativeConst(_)));
    (reads_const && !code[only..].iter().any(is_move)).then_some(only)
}
