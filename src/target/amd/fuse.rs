//! Instructions with two results, which extraction can only choose one at a time.

use super::isa::op;
use super::machine;
use crate::mir::{Function, Inst, Source};

/// A sum or a difference next to the instruction that finds its carry takes that instruction's other result.
pub fn carries(function: &mut Function) {
    let pairs = [
        (op!("v_add_co_u32"), op!("v_add_nc_u32")),
        (op!("v_sub_co_u32"), op!("v_sub_nc_u32")),
        (op!("v_subrev_co_u32"), op!("v_subrev_nc_u32")),
        (op!("s_add_u32"), op!("s_add_i32")),
        (op!("s_sub_u32"), op!("s_sub_i32")),
    ];
    let sources = |inst: &Inst| inst.operands.iter().map(|operand| operand.source).collect::<Vec<Source>>();
    for block in function.blocks.iter_mut() {
        let mut at = 0;
        while at < block.len() {
            let Some(&(_, plain)) = pairs.iter().find(|pair| Some(pair.0) == machine::opcode(&block[at])) else {
                at += 1;
                continue;
            };
            let operands = sources(&block[at]);
            let same = |inst: &Inst| {
                let Some(op) = machine::opcode(inst).filter(|&op| op == plain || Some(op) == plain.commuted()) else {
                    return false;
                };
                let mut theirs = sources(inst);
                let direct = op == plain && theirs == operands;
                theirs.reverse();
                (direct || Some(op) == plain.commuted() && theirs == operands) && is_plain(inst)
            };
            match block.iter().position(same).filter(|_| is_plain(&block[at])) {
                Some(sum)
                    if sum > at
                        || !block[sum..at].iter().any(|inst| inst.reads().any(|reg| reg == block[sum].results[0])) =>
                {
                    block[at].results[0] = block[sum].results[0];
                    block.remove(sum);
                    at += usize::from(sum > at);
                }
                // The carry in a lane mask can wait; one in SCC cannot.
                Some(sum) if plain.class().is_valu() => {
                    let mut both = block.remove(at);
                    both.results[0] = block[sum].results[0];
                    block[sum] = both;
                }
                _ => at += 1,
            }
        }
    }
}

fn is_plain(inst: &Inst) -> bool {
    machine::shape_of(inst).is_some_and(|shape| shape.mods().next().is_none())
}
