//! Whole-quad mode: a fragment shader that takes derivatives runs its helper lanes too, from its start to the first point
//! outside all control flow at which nothing needs them any more.

use crate::ir::{BlockId, Region, Skeleton};
use crate::mir::{self, Function, Pin, Role, Source};
use crate::target::amd::files::class;
use crate::target::amd::isa::{self, Chip, Mod, Trait, op};
use crate::target::amd::machine::{self, Pseudo, for_masks, resource, shape, token};

/// Whether any instruction needs helper lanes.
pub fn needed(function: &Function) -> bool {
    function.insts().any(|inst| inst.effects.reads & resource::HELPERS != 0)
}

/// Turns the helper lanes on and off in a scheduled function.
pub fn add(chip: Chip, skeleton: &Skeleton, function: &mut Function) {
    let sees = |inst: &mir::Inst| inst.effects.reads & (resource::HELPERS | resource::SEES_HELPERS) != 0;
    let last = function.blocks.entries().rev().find_map(|(block, insts)| Some((block, insts.iter().rposition(sees)?)));
    let Some((last_block, last_at)) = last else { return };
    let mut top_level =
        skeleton.body.iter().filter_map(|region| if let Region::Block(block) = region { Some(*block) } else { None });
    let end_block = top_level.find(|&block| block >= last_block).unwrap_or(last_block);
    let head = function.blocks[end_block].iter().take_while(|inst| inst.pin == Pin::First).count();
    let end_at = if end_block == last_block { last_at + 1 } else { head };

    let (live, exec) = (function.reg(class::MASK, Role::Variable), chip.exec());
    let mask = |op: isa::Opcode| shape(for_masks(op, chip));
    let end =
        machine::build_into(function, &mask(op!("s_mov_b64")).with(Mod::EndsQuads, 1), exec, &[Source::Reg(live)]);
    let after = function.blocks[end_block].split_off(end_at);
    for block in (BlockId::ENTRY.0..=end_block.0).map(BlockId) {
        let mut code = vec![];
        for mut inst in std::mem::take(&mut function.blocks[block]) {
            let stores =
                inst.op == mir::Opcode(op!("exp").0) || machine::opcode(&inst).is_some_and(|op| op.has(Trait::Stores));
            match Pseudo::of(inst.op) {
                Some(Pseudo::Discard) => {
                    inst.operands.push(live.into());
                    inst.results.push(live);
                    inst.data[2] = 1;
                }
                Some(Pseudo::IsHelper) => inst.operands.push(live.into()),
                // Each lane has its own scratch memory, and a helper lane may need what it stores there.
                _ if stores && inst.effects.writes & resource::SCRATCH == 0 => {
                    let saved = function.reg(class::MASK, Role::Value);
                    let narrow =
                        machine::build(function, &mask(op!("s_and_saveexec_b64")), &[saved], &[Source::Reg(live)]);
                    let widen = machine::build_into(function, &mask(op!("s_mov_b64")), exec, &[Source::Reg(saved)]);
                    code.extend([narrow, inst, mir::Inst { widens: true, ..widen }]);
                    continue;
                }
                _ => {}
            }
            code.push(inst);
        }
        function.blocks[block] = code;
    }
    function.blocks[end_block].extend(std::iter::once(end).chain(after));
    let save = machine::build(function, &mask(op!("s_mov_b64")), &[live], &[token(exec)]);
    let start = machine::build_into(function, &mask(op!("s_wqm_b64")), exec, &[token(exec)]);
    function.blocks[BlockId::ENTRY]
        .splice(0..0, [save, start].map(|inst| mir::Inst { widens: true, ..inst.pinned(Pin::First) }));
}
