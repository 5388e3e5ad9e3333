//! The passes after allocation, on a few instructions at a time.

use super::{cross_lane, scalar};
use crate::target::amd::isa::{Block, Chip, Encoding, Generation, Inst, Mod, Opcode, Operand, Program, Reg, dpp};
use crate::target::amd::{hazards, waits};

const NAVI: Chip = Chip { generation: Generation::Gfx10_3, wave_size: 64 };
const VEGA: Chip = Chip { generation: Generation::Gfx9, wave_size: 64 };
const VCC: Reg = Reg::new(Reg::VCC, 2);
const EXEC: Reg = Reg::new(Reg::EXEC, 2);

fn v(number: u16) -> Reg {
    Reg::new(Reg::V0 + number, 1)
}

fn s(number: u16, size: u8) -> Reg {
    Reg::new(number, size)
}

fn inst(name: &str, defs: &[Reg], srcs: &[Reg]) -> Inst {
    let srcs: Vec<Operand> = srcs.iter().map(|&reg| reg.into()).collect();
    Inst::new(Opcode::named(name).unwrap(), defs, &srcs)
}

/// `v1` from `v0` of the neighbouring lane.
fn lane_move() -> Inst {
    let mods = [
        (Mod::Dpp, dpp::quad([1, 0, 3, 2])),
        (Mod::RowMask, 15),
        (Mod::BankMask, 15),
        (Mod::BoundCtrl, 1),
        (Mod::SingleUse, 1),
    ];
    mods.into_iter().fold(inst("v_mov_b32", &[v(1)], &[v(0)]).encoded(Encoding::Dpp16), |mov, (which, value)| {
        mov.with(which, value)
    })
}

fn lines(block: &Block, chip: Chip) -> Vec<String> {
    block.iter().map(|inst| inst.text(chip).split(" quad_perm").next().unwrap().to_owned()).collect()
}

fn folded(reader: Inst) -> Vec<String> {
    let mut block = vec![lane_move(), reader];
    cross_lane::fold_moves(&mut block, NAVI);
    lines(&block, NAVI)
}

#[test]
fn dpp_folds_once_the_registers_allow_it() {
    assert_eq!(folded(inst("v_cndmask_b32", &[v(3)], &[v(1), v(2), VCC])), ["v_cndmask_b32_dpp v3, v0, v2, vcc"]);
    assert_eq!(
        folded(inst("v_add_co_ci_u32", &[v(3), VCC], &[v(2), v(1), VCC])),
        ["v_add_co_ci_u32_dpp v3, vcc, v0, v2, vcc"]
    );
    assert_eq!(folded(inst("v_fma_f32", &[v(3)], &[v(2), v(1), v(3)])), ["v_fmac_f32_dpp v3, v0, v2"]);
    assert_eq!(folded(inst("v_sub_f32", &[v(3)], &[v(2), v(1)]).with(Mod::Abs, 2)), ["v_subrev_f32_dpp v3, |v0|, v2"]);
}

#[test]
fn dpp_does_not_fold_into_a_trap() {
    let add = || inst("v_add_f32", &[v(3)], &[v(1), v(2)]);
    let constant = Inst::new(add().op, &[v(3)], &[v(1).into(), Operand::word(2)]);
    let traps = [
        ("the source is overwritten", vec![lane_move(), inst("v_mov_b32", &[v(0)], &[v(4)]), add()]),
        ("the moved value is overwritten", vec![lane_move(), inst("v_mov_b32", &[v(1)], &[v(4)]), add()]),
        ("exec changes", vec![lane_move(), inst("s_mov_b64", &[EXEC], &[VCC]), add()]),
        ("a compare changes exec", vec![lane_move(), inst("v_cmpx_lt_f32", &[], &[v(4), v(5)]), add()]),
        ("the reader is in another block", vec![lane_move()]),
        ("there is another reader", vec![lane_move().with(Mod::SingleUse, 0), add()]),
        ("an operand is an SGPR", vec![lane_move(), inst("v_add_f32", &[v(3)], &[s(0, 1), v(1)])]),
        ("an operand is a constant", vec![lane_move(), constant]),
        ("the operand is used twice", vec![lane_move(), inst("v_mul_f32", &[v(3)], &[v(1), v(1)])]),
        ("the operand is the addend", vec![lane_move(), inst("v_fma_f32", &[v(1)], &[v(2), v(3), v(1)])]),
        ("the reader is v_cmpx", vec![lane_move(), inst("v_cmpx_lt_f32", &[], &[v(1), v(2)])]),
        ("the reader clamps", vec![lane_move(), add().with(Mod::Clamp, 1)]),
        ("the mask is not VCC", vec![lane_move(), inst("v_cndmask_b32", &[v(3)], &[v(1), v(2), s(0, 2)])]),
        ("the operands cannot change places", vec![lane_move(), inst("v_cndmask_b32", &[v(3)], &[v(2), v(1), VCC])]),
        (
            "the hardware would permute the other operand",
            vec![lane_move(), inst("v_lshlrev_b32", &[v(3)], &[v(1), v(2)])],
        ),
        (
            "the move negates, and the opcode takes no modifier",
            vec![lane_move().with(Mod::Neg, 1), inst("v_and_b32", &[v(3)], &[v(1), v(2)])],
        ),
        ("DPP8 takes no modifier", vec![lane_move().encoded(Encoding::Dpp8), add().with(Mod::Neg, 3)]),
        ("a row is masked", vec![lane_move().with(Mod::RowMask, 3), add()]),
        ("a bank is masked", vec![lane_move().with(Mod::BankMask, 3), add()]),
        ("a lane with no source keeps its value", vec![lane_move().with(Mod::BoundCtrl, 0), add()]),
    ];
    for (trap, block) in traps {
        let mut after = block.clone();
        cross_lane::fold_moves(&mut after, NAVI);
        assert_eq!(after, block, "{trap}");
    }
}

fn program(chip: Chip, mut blocks: Vec<Block>) -> Program {
    blocks.last_mut().unwrap().push(inst("s_endpgm", &[], &[]));
    Program { chip, blocks, constant_data: vec![] }
}

fn text(program: &Program) -> Vec<String> {
    let mut all: Vec<String> = program.blocks.iter().flat_map(|block| lines(block, program.chip)).collect();
    all.pop();
    all
}

#[test]
fn a_compare_goes_straight_into_exec_unless_its_operands_change() {
    let (compare, narrow) = (inst("v_cmp_lt_f32", &[VCC], &[v(0), v(1)]), inst("s_andn2_b64", &[EXEC], &[EXEC, VCC]));
    let improved = |between: Inst| {
        let mut program =
            program(NAVI, vec![vec![compare.clone(), between, narrow.clone(), inst("v_mov_b32", &[v(3)], &[v(2)])]]);
        scalar::improve(&mut program, true);
        text(&program)
    };
    assert_eq!(
        improved(inst("v_mov_b32", &[v(2)], &[v(0)]))[..2],
        ["v_mov_b32_e32 v2, v0", "v_cmpx_nlt_f32_e32 v0, v1"]
    );
    assert_eq!(improved(inst("v_mov_b32", &[v(0)], &[v(2)]))[2], "s_andn2_b64 exec, exec, vcc");
}

fn lds_read(to: u16) -> Inst {
    inst("ds_read_b32", &[v(to)], &[v(0)])
}

fn read(from: u16) -> Inst {
    inst("v_mov_b32", &[v(9)], &[v(from)])
}

fn waits_of(blocks: Vec<Block>, merge_distance: usize) -> Vec<String> {
    let mut program = program(NAVI, blocks);
    waits::insert(&mut program, merge_distance);
    text(&program).into_iter().filter(|line| line.starts_with("s_waitcnt")).collect()
}

#[test]
fn waits_are_late_and_merge_when_close() {
    let code = || vec![vec![lds_read(1), lds_read(2), read(1), read(2)]];
    assert_eq!(waits_of(code(), 0), ["s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"]);
    assert_eq!(waits_of(code(), 4), ["s_waitcnt lgkmcnt(0)"]);
}

#[test]
fn a_wait_serves_the_path_that_skips_a_load() {
    let skip = Inst::immediate(Opcode::named("s_cbranch_scc0").unwrap(), 2);
    assert_eq!(waits_of(vec![vec![lds_read(1), skip], vec![lds_read(2)], vec![read(1)]], 0), ["s_waitcnt lgkmcnt(0)"]);
}

#[test]
fn gfx9_waits_between_a_write_and_dpp() {
    let nops = |chip| {
        let mut program = program(chip, vec![vec![inst("v_mov_b32", &[v(0)], &[v(2)])], vec![lane_move()]]);
        hazards::insert(&mut program);
        text(&program).into_iter().filter(|line| line.starts_with("s_nop")).collect::<Vec<_>>()
    };
    assert_eq!(nops(VEGA), ["s_nop 1"]);
    assert!(nops(NAVI).is_empty());
}
