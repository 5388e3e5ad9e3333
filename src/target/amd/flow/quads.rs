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

/// Whether helper lanes must be told from the others. An export needs no such care, since coverage leaves them out.
pub fn must_end(function: &Function, skip_helpers: bool) -> bool {
    function.insts().any(|inst| {
        matches!(Pseudo::of(inst.op), Some(Pseudo::Discard | Pseudo::IsHelper))
            || is_store(inst)
            || skip_helpers && inst.effects.reads & resource::SKIPS_HELPERS != 0
    })
}

/// Each lane has its own scratch memory, and a helper lane may need what it stores there.
fn is_store(inst: &mir::Inst) -> bool {
    machine::opcode(inst).is_some_and(|op| op.has(Trait::Stores)) && inst.effects.writes & resource::SCRATCH == 0
}

fn sees_helpers(inst: &mir::Inst) -> bool {
    inst.effects.reads & (resource::HELPERS | resource::SEES_HELPERS) != 0
}

/// The first block outside all control flow that nothing which sees helper lanes comes after.
pub fn end_block(skeleton: &Skeleton, function: &Function) -> BlockId {
    let last = function.blocks.ids().rfind(|&block| function.blocks[block].iter().any(sees_helpers));
    let top_level =
        skeleton.body.iter().filter_map(|region| if let Region::Block(block) = region { Some(*block) } else { None });
    top_level.into_iter().find(|&block| Some(block) >= last).unwrap_or(BlockId::ENTRY)
}

/// Turns the helper lanes on in a scheduled function, and off again in `end_block`.
pub fn add(chip: Chip, function: &mut Function, end_block: Option<BlockId>) {
    let start =
        machine::build_into(function, &shape(for_masks(op!("s_wqm_b64"), chip)), chip.exec(), &[token(chip.exec())]);
    function.blocks[BlockId::ENTRY].insert(0, mir::Inst { widens: true, ..start.pinned(Pin::First) });
    let Some(end_block) = end_block else { return };
    let head = function.blocks[end_block].iter().take_while(|inst| inst.pin == Pin::First).count();
    let end_at = function.blocks[end_block].iter().rposition(sees_helpers).map_or(head, |last| last + 1);

    let (live, exec) = (function.reg(class::SAVED, Role::Variable), chip.exec());
    let mask = |op: isa::Opcode| shape(for_masks(op, chip));
    let end =
        machine::build_into(function, &mask(op!("s_mov_b64")).with(Mod::EndsQuads, 1), exec, &[Source::Reg(live)]);
    let after = function.blocks[end_block].split_off(end_at);
    for block in (BlockId::ENTRY.0..=end_block.0).map(BlockId) {
        let mut code = vec![];
        for mut inst in std::mem::take(&mut function.blocks[block]) {
            let stores = inst.op == mir::Opcode(op!("exp").0) || is_store(&inst);
            match Pseudo::of(inst.op) {
                Some(Pseudo::Discard) => {
                    inst.operands.push(live.into());
                    inst.results.push(live);
                    inst.data[2] = 1;
                }
                Some(Pseudo::IsHelper) => inst.operands.push(live.into()),
                _ if stores => {
                    let saved = function.reg(class::MASK, Role::Value);
                    let narrow =
                        machine::build(function, &mask(op!("s_and_saveexec_b64")), &[saved], &[Source::Reg(live)]);
                    let widen = machine::set_exec(function, chip, Source::Reg(saved));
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
    function.blocks[BlockId::ENTRY].insert(0, save.pinned(Pin::First));
}
