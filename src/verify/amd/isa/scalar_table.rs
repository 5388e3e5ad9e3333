//! The scalar opcodes.

use super::Logic::*;
use super::ScalarOp::*;
use super::Type::*;
use super::{Condition, Control, EXEC, NO, Relation, Row, ScalarOp, Source, Type, VCC, Wait};

/// An operation with the types of its result, if a register takes one, and of its operands.
type Typed = (ScalarOp, &'static [Type]);

/// What a SOPK instruction does with its constant.
#[derive(Clone, Copy)]
pub(super) enum Immediate {
    Arithmetic(ScalarOp, Type),
    Get,
    Set,
    SetLiteral,
    Wait(fn(&mut Wait) -> &mut Option<u16>),
}

/// What a SOPP instruction does with its constant.
#[derive(Clone, Copy)]
pub(super) enum Program {
    Plain(Control),
    Nop,
    Branch(Condition),
    Wait,
    WaitDependencies,
    Message,
    Clause,
    RoundMode,
    DenormalMode,
}

const HINT: Program = Program::Plain(Control::Nop(1));
const LT: ScalarOp = Compare(Relation(1));
const EQ: ScalarOp = Compare(Relation(2));
const LE: ScalarOp = Compare(Relation(3));
const GT: ScalarOp = Compare(Relation(4));
const LG: ScalarOp = Compare(Relation(5));
const GE: ScalarOp = Compare(Relation(6));

const fn branch(source: Source, value: bool) -> Program {
    Program::Branch(Condition::When(source, value))
}

/// Two operands.
pub(super) const SOP2: &[Row<Typed>] = &[
    Row("s_add_u32", 0x00, 0x00, (Add, &[U32, U32, U32])),
    Row("s_sub_u32", 0x01, 0x01, (Subtract, &[U32, U32, U32])),
    Row("s_add_i32", 0x02, 0x02, (Add, &[I32, I32, I32])),
    Row("s_sub_i32", 0x03, 0x03, (Subtract, &[I32, I32, I32])),
    Row("s_addc_u32", 0x04, 0x04, (AddCarry, &[U32, U32, U32])),
    Row("s_subb_u32", 0x05, 0x05, (SubtractBorrow, &[U32, U32, U32])),
    Row("s_min_i32", 0x06, 0x06, (Min, &[I32, I32, I32])),
    Row("s_min_u32", 0x07, 0x07, (Min, &[U32, U32, U32])),
    Row("s_max_i32", 0x08, 0x08, (Max, &[I32, I32, I32])),
    Row("s_max_u32", 0x09, 0x09, (Max, &[U32, U32, U32])),
    Row("s_cselect_b32", 0x0a, 0x0a, (Select, &[U32, U32, U32])),
    Row("s_cselect_b64", 0x0b, 0x0b, (Select, &[U64, U64, U64])),
    Row("s_and_b32", 0x0c, 0x0e, (Logic(And), &[U32, U32, U32])),
    Row("s_and_b64", 0x0d, 0x0f, (Logic(And), &[U64, U64, U64])),
    Row("s_or_b32", 0x0e, 0x10, (Logic(Or), &[U32, U32, U32])),
    Row("s_or_b64", 0x0f, 0x11, (Logic(Or), &[U64, U64, U64])),
    Row("s_xor_b32", 0x10, 0x12, (Logic(Xor), &[U32, U32, U32])),
    Row("s_xor_b64", 0x11, 0x13, (Logic(Xor), &[U64, U64, U64])),
    Row("s_andn2_b32", 0x12, 0x14, (Logic(AndNot2), &[U32, U32, U32])),
    Row("s_andn2_b64", 0x13, 0x15, (Logic(AndNot2), &[U64, U64, U64])),
    Row("s_orn2_b32", 0x14, 0x16, (Logic(OrNot2), &[U32, U32, U32])),
    Row("s_orn2_b64", 0x15, 0x17, (Logic(OrNot2), &[U64, U64, U64])),
    Row("s_nand_b32", 0x16, 0x18, (Logic(Nand), &[U32, U32, U32])),
    Row("s_nand_b64", 0x17, 0x19, (Logic(Nand), &[U64, U64, U64])),
    Row("s_nor_b32", 0x18, 0x1a, (Logic(Nor), &[U32, U32, U32])),
    Row("s_nor_b64", 0x19, 0x1b, (Logic(Nor), &[U64, U64, U64])),
    Row("s_xnor_b32", 0x1a, 0x1c, (Logic(Xnor), &[U32, U32, U32])),
    Row("s_xnor_b64", 0x1b, 0x1d, (Logic(Xnor), &[U64, U64, U64])),
    Row("s_lshl_b32", 0x1c, 0x1e, (ShiftLeft, &[U32, U32, U32])),
    Row("s_lshl_b64", 0x1d, 0x1f, (ShiftLeft, &[U64, U64, U32])),
    Row("s_lshr_b32", 0x1e, 0x20, (ShiftRight, &[U32, U32, U32])),
    Row("s_lshr_b64", 0x1f, 0x21, (ShiftRight, &[U64, U64, U32])),
    Row("s_ashr_i32", 0x20, 0x22, (ShiftRight, &[I32, I32, U32])),
    Row("s_ashr_i64", 0x21, 0x23, (ShiftRight, &[I64, I64, U32])),
    Row("s_bfm_b32", 0x22, 0x24, (BitMask, &[U32, U32, U32])),
    Row("s_bfm_b64", 0x23, 0x25, (BitMask, &[U64, U32, U32])),
    Row("s_mul_i32", 0x24, 0x26, (Multiply, &[I32, I32, I32])),
    Row("s_bfe_u32", 0x25, 0x27, (Extract, &[U32, U32, U32])),
    Row("s_bfe_i32", 0x26, 0x28, (Extract, &[I32, I32, U32])),
    Row("s_bfe_u64", 0x27, 0x29, (Extract, &[U64, U64, U32])),
    Row("s_bfe_i64", 0x28, 0x2a, (Extract, &[I64, I64, U32])),
    Row("s_absdiff_i32", 0x2a, 0x2c, (AbsDifference, &[I32, I32, I32])),
    Row("s_lshl1_add_u32", 0x2e, 0x2e, (ShiftAdd(1), &[U32, U32, U32])),
    Row("s_lshl2_add_u32", 0x2f, 0x2f, (ShiftAdd(2), &[U32, U32, U32])),
    Row("s_lshl3_add_u32", 0x30, 0x30, (ShiftAdd(3), &[U32, U32, U32])),
    Row("s_lshl4_add_u32", 0x31, 0x31, (ShiftAdd(4), &[U32, U32, U32])),
    Row("s_pack_ll_b32_b16", 0x32, 0x32, (Pack(false, false), &[U32, U32, U32])),
    Row("s_pack_lh_b32_b16", 0x33, 0x33, (Pack(false, true), &[U32, U32, U32])),
    Row("s_pack_hh_b32_b16", 0x34, 0x34, (Pack(true, true), &[U32, U32, U32])),
    Row("s_mul_hi_u32", 0x2c, 0x35, (MultiplyHigh, &[U32, U32, U32])),
    Row("s_mul_hi_i32", 0x2d, 0x36, (MultiplyHigh, &[I32, I32, I32])),
];

/// One operand.
pub(super) const SOP1: &[Row<Typed>] = &[
    Row("s_mov_b32", 0x00, 0x03, (Move, &[U32, U32])),
    Row("s_mov_b64", 0x01, 0x04, (Move, &[U64, U64])),
    Row("s_cmov_b32", 0x02, 0x05, (MoveIf, &[U32, U32])),
    Row("s_cmov_b64", 0x03, 0x06, (MoveIf, &[U64, U64])),
    Row("s_not_b32", 0x04, 0x07, (Not, &[U32, U32])),
    Row("s_not_b64", 0x05, 0x08, (Not, &[U64, U64])),
    Row("s_wqm_b32", 0x06, 0x09, (WholeQuad, &[U32, U32])),
    Row("s_wqm_b64", 0x07, 0x0a, (WholeQuad, &[U64, U64])),
    Row("s_brev_b32", 0x08, 0x0b, (Reverse, &[U32, U32])),
    Row("s_brev_b64", 0x09, 0x0c, (Reverse, &[U64, U64])),
    Row("s_bcnt0_i32_b32", 0x0a, 0x0d, (Count(false), &[U32, U32])),
    Row("s_bcnt0_i32_b64", 0x0b, 0x0e, (Count(false), &[U32, U64])),
    Row("s_bcnt1_i32_b32", 0x0c, 0x0f, (Count(true), &[U32, U32])),
    Row("s_bcnt1_i32_b64", 0x0d, 0x10, (Count(true), &[U32, U64])),
    Row("s_ff0_i32_b32", 0x0e, 0x11, (FindLowest(false), &[U32, U32])),
    Row("s_ff0_i32_b64", 0x0f, 0x12, (FindLowest(false), &[U32, U64])),
    Row("s_ff1_i32_b32", 0x10, 0x13, (FindLowest(true), &[U32, U32])),
    Row("s_ff1_i32_b64", 0x11, 0x14, (FindLowest(true), &[U32, U64])),
    Row("s_flbit_i32_b32", 0x12, 0x15, (FindHighest, &[U32, U32])),
    Row("s_flbit_i32_b64", 0x13, 0x16, (FindHighest, &[U32, U64])),
    Row("s_flbit_i32", 0x14, 0x17, (FindHighest, &[U32, I32])),
    Row("s_flbit_i32_i64", 0x15, 0x18, (FindHighest, &[U32, I64])),
    Row("s_sext_i32_i8", 0x16, 0x19, (SignExtend(8), &[I32, U32])),
    Row("s_sext_i32_i16", 0x17, 0x1a, (SignExtend(16), &[I32, U32])),
    Row("s_bitset0_b32", 0x18, 0x1b, (SetBit(false), &[U32, U32])),
    Row("s_bitset0_b64", 0x19, 0x1c, (SetBit(false), &[U64, U32])),
    Row("s_bitset1_b32", 0x1a, 0x1d, (SetBit(true), &[U32, U32])),
    Row("s_bitset1_b64", 0x1b, 0x1e, (SetBit(true), &[U64, U32])),
    Row("s_getpc_b64", 0x1c, 0x1f, (GetPc, &[U64])),
    Row("s_and_saveexec_b64", 0x20, 0x24, (SaveExec(And), &[U64, U64])),
    Row("s_or_saveexec_b64", 0x21, 0x25, (SaveExec(Or), &[U64, U64])),
    Row("s_xor_saveexec_b64", 0x22, 0x26, (SaveExec(Xor), &[U64, U64])),
    Row("s_andn2_saveexec_b64", 0x23, 0x27, (SaveExec(AndNot2), &[U64, U64])),
    Row("s_orn2_saveexec_b64", 0x24, 0x28, (SaveExec(OrNot2), &[U64, U64])),
    Row("s_nand_saveexec_b64", 0x25, 0x29, (SaveExec(Nand), &[U64, U64])),
    Row("s_nor_saveexec_b64", 0x26, 0x2a, (SaveExec(Nor), &[U64, U64])),
    Row("s_xnor_saveexec_b64", 0x27, 0x2b, (SaveExec(Xnor), &[U64, U64])),
    Row("s_quadmask_b32", 0x28, 0x2c, (QuadMask, &[U32, U32])),
    Row("s_quadmask_b64", 0x29, 0x2d, (QuadMask, &[U64, U64])),
    Row("s_movrels_b32", 0x2a, 0x2e, (MoveFromIndexed, &[U32, U32])),
    Row("s_movrels_b64", 0x2b, 0x2f, (MoveFromIndexed, &[U64, U64])),
    Row("s_movreld_b32", 0x2c, 0x30, (MoveToIndexed, &[U32, U32])),
    Row("s_movreld_b64", 0x2d, 0x31, (MoveToIndexed, &[U64, U64])),
    Row("s_abs_i32", 0x30, 0x34, (Abs, &[I32, I32])),
    Row("s_andn1_saveexec_b64", 0x33, 0x37, (SaveExec(AndNot1), &[U64, U64])),
    Row("s_orn1_saveexec_b64", 0x34, 0x38, (SaveExec(OrNot1), &[U64, U64])),
    Row("s_andn1_wrexec_b64", 0x35, 0x39, (WriteExec(AndNot1), &[U64, U64])),
    Row("s_andn2_wrexec_b64", 0x36, 0x3a, (WriteExec(AndNot2), &[U64, U64])),
    Row("s_bitreplicate_b64_b32", 0x37, 0x3b, (Replicate, &[U64, U32])),
    Row("s_and_saveexec_b32", NO, 0x3c, (SaveExec(And), &[U32, U32])),
    Row("s_or_saveexec_b32", NO, 0x3d, (SaveExec(Or), &[U32, U32])),
    Row("s_xor_saveexec_b32", NO, 0x3e, (SaveExec(Xor), &[U32, U32])),
    Row("s_andn2_saveexec_b32", NO, 0x3f, (SaveExec(AndNot2), &[U32, U32])),
    Row("s_orn2_saveexec_b32", NO, 0x40, (SaveExec(OrNot2), &[U32, U32])),
    Row("s_nand_saveexec_b32", NO, 0x41, (SaveExec(Nand), &[U32, U32])),
    Row("s_nor_saveexec_b32", NO, 0x42, (SaveExec(Nor), &[U32, U32])),
    Row("s_xnor_saveexec_b32", NO, 0x43, (SaveExec(Xnor), &[U32, U32])),
    Row("s_andn1_saveexec_b32", NO, 0x44, (SaveExec(AndNot1), &[U32, U32])),
    Row("s_orn1_saveexec_b32", NO, 0x45, (SaveExec(OrNot1), &[U32, U32])),
    Row("s_andn1_wrexec_b32", NO, 0x46, (WriteExec(AndNot1), &[U32, U32])),
    Row("s_andn2_wrexec_b32", NO, 0x47, (WriteExec(AndNot2), &[U32, U32])),
];

/// Comparisons.
pub(super) const SOPC: &[Row<Typed>] = &[
    Row("s_cmp_eq_i32", 0x00, 0x00, (EQ, &[I32, I32])),
    Row("s_cmp_lg_i32", 0x01, 0x01, (LG, &[I32, I32])),
    Row("s_cmp_gt_i32", 0x02, 0x02, (GT, &[I32, I32])),
    Row("s_cmp_ge_i32", 0x03, 0x03, (GE, &[I32, I32])),
    Row("s_cmp_lt_i32", 0x04, 0x04, (LT, &[I32, I32])),
    Row("s_cmp_le_i32", 0x05, 0x05, (LE, &[I32, I32])),
    Row("s_cmp_eq_u32", 0x06, 0x06, (EQ, &[U32, U32])),
    Row("s_cmp_lg_u32", 0x07, 0x07, (LG, &[U32, U32])),
    Row("s_cmp_gt_u32", 0x08, 0x08, (GT, &[U32, U32])),
    Row("s_cmp_ge_u32", 0x09, 0x09, (GE, &[U32, U32])),
    Row("s_cmp_lt_u32", 0x0a, 0x0a, (LT, &[U32, U32])),
    Row("s_cmp_le_u32", 0x0b, 0x0b, (LE, &[U32, U32])),
    Row("s_bitcmp0_b32", 0x0c, 0x0c, (TestBit(false), &[U32, U32])),
    Row("s_bitcmp1_b32", 0x0d, 0x0d, (TestBit(true), &[U32, U32])),
    Row("s_bitcmp0_b64", 0x0e, 0x0e, (TestBit(false), &[U64, U32])),
    Row("s_bitcmp1_b64", 0x0f, 0x0f, (TestBit(true), &[U64, U32])),
    Row("s_cmp_eq_u64", 0x12, 0x12, (EQ, &[U64, U64])),
    Row("s_cmp_lg_u64", 0x13, 0x13, (LG, &[U64, U64])),
];

/// A register and a 16-bit constant.
pub(super) const SOPK: &[Row<Immediate>] = &[
    Row("s_movk_i32", 0x00, 0x00, Immediate::Arithmetic(Move, I32)),
    Row("s_cmovk_i32", 0x01, 0x02, Immediate::Arithmetic(MoveIf, I32)),
    Row("s_cmpk_eq_i32", 0x02, 0x03, Immediate::Arithmetic(EQ, I32)),
    Row("s_cmpk_lg_i32", 0x03, 0x04, Immediate::Arithmetic(LG, I32)),
    Row("s_cmpk_gt_i32", 0x04, 0x05, Immediate::Arithmetic(GT, I32)),
    Row("s_cmpk_ge_i32", 0x05, 0x06, Immediate::Arithmetic(GE, I32)),
    Row("s_cmpk_lt_i32", 0x06, 0x07, Immediate::Arithmetic(LT, I32)),
    Row("s_cmpk_le_i32", 0x07, 0x08, Immediate::Arithmetic(LE, I32)),
    Row("s_cmpk_eq_u32", 0x08, 0x09, Immediate::Arithmetic(EQ, U32)),
    Row("s_cmpk_lg_u32", 0x09, 0x0a, Immediate::Arithmetic(LG, U32)),
    Row("s_cmpk_gt_u32", 0x0a, 0x0b, Immediate::Arithmetic(GT, U32)),
    Row("s_cmpk_ge_u32", 0x0b, 0x0c, Immediate::Arithmetic(GE, U32)),
    Row("s_cmpk_lt_u32", 0x0c, 0x0d, Immediate::Arithmetic(LT, U32)),
    Row("s_cmpk_le_u32", 0x0d, 0x0e, Immediate::Arithmetic(LE, U32)),
    Row("s_addk_i32", 0x0e, 0x0f, Immediate::Arithmetic(Add, I32)),
    Row("s_mulk_i32", 0x0f, 0x10, Immediate::Arithmetic(Multiply, I32)),
    Row("s_getreg_b32", 0x11, 0x12, Immediate::Get),
    Row("s_setreg_b32", 0x12, 0x13, Immediate::Set),
    Row("s_setreg_imm32_b32", 0x14, 0x15, Immediate::SetLiteral),
    Row("s_waitcnt_vscnt", NO, 0x17, Immediate::Wait(|wait| &mut wait.vs)),
    Row("s_waitcnt_vmcnt", NO, 0x18, Immediate::Wait(|wait| &mut wait.vm)),
    Row("s_waitcnt_expcnt", NO, 0x19, Immediate::Wait(|wait| &mut wait.exp)),
    Row("s_waitcnt_lgkmcnt", NO, 0x1a, Immediate::Wait(|wait| &mut wait.lgkm)),
];

/// Program control.
pub(super) const SOPP: &[Row<Program>] = &[
    Row("s_nop", 0x00, 0x00, Program::Nop),
    Row("s_endpgm", 0x01, 0x01, Program::Plain(Control::End)),
    Row("s_branch", 0x02, 0x02, Program::Branch(Condition::Always)),
    Row("s_cbranch_scc0", 0x04, 0x04, branch(Source::Scc, false)),
    Row("s_cbranch_scc1", 0x05, 0x05, branch(Source::Scc, true)),
    Row("s_cbranch_vccz", 0x06, 0x06, branch(Source::IsZero(VCC), true)),
    Row("s_cbranch_vccnz", 0x07, 0x07, branch(Source::IsZero(VCC), false)),
    Row("s_cbranch_execz", 0x08, 0x08, branch(Source::IsZero(EXEC), true)),
    Row("s_cbranch_execnz", 0x09, 0x09, branch(Source::IsZero(EXEC), false)),
    Row("s_barrier", 0x0a, 0x0a, Program::Plain(Control::Barrier)),
    Row("s_waitcnt", 0x0c, 0x0c, Program::Wait),
    Row("s_sleep", 0x0e, 0x0e, HINT),
    Row("s_setprio", 0x0f, 0x0f, HINT),
    Row("s_sendmsg", 0x10, 0x10, Program::Message),
    Row("s_code_end", 0x1f, 0x1f, Program::Plain(Control::CodeEnd)),
    Row("s_inst_prefetch", NO, 0x20, HINT),
    Row("s_clause", NO, 0x21, Program::Clause),
    Row("s_waitcnt_depctr", NO, 0x23, Program::WaitDependencies),
    Row("s_round_mode", NO, 0x24, Program::RoundMode),
    Row("s_denorm_mode", NO, 0x25, Program::DenormalMode),
];

/// Whether a load goes through a descriptor, and its length. A cache control has neither.
pub(super) const SMEM: &[Row<Option<(bool, u8)>>] = &[
    Row("s_load_dword", 0x00, 0x00, Some((false, 1))),
    Row("s_load_dwordx2", 0x01, 0x01, Some((false, 2))),
    Row("s_load_dwordx4", 0x02, 0x02, Some((false, 4))),
    Row("s_load_dwordx8", 0x03, 0x03, Some((false, 8))),
    Row("s_load_dwordx16", 0x04, 0x04, Some((false, 16))),
    Row("s_buffer_load_dword", 0x08, 0x08, Some((true, 1))),
    Row("s_buffer_load_dwordx2", 0x09, 0x09, Some((true, 2))),
    Row("s_buffer_load_dwordx4", 0x0a, 0x0a, Some((true, 4))),
    Row("s_buffer_load_dwordx8", 0x0b, 0x0b, Some((true, 8))),
    Row("s_buffer_load_dwordx16", 0x0c, 0x0c, Some((true, 16))),
    Row("s_gl1_inv", NO, 0x1f, None),
    Row("s_dcache_inv", 0x20, 0x20, None),
    Row("s_dcache_inv_vol", 0x22, NO, None),
];
