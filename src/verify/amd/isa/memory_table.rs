//! The memory opcodes.

use super::Atomic::*;
use super::LdsOp::*;
use super::Part::*;
use super::{Access, Atomic, ImageOp, LdsOp, NO, Part, Row};

const fn load(bytes: u8, signed: bool, part: Part) -> Access {
    Access::Load { bytes, signed, part }
}

const fn store(bytes: u8, part: Part) -> Access {
    Access::Store { bytes, part }
}

const fn atomic(op: Atomic, dwords: u8) -> Access {
    Access::Atomic { op, dwords }
}

const fn format(store: bool, components: u8, part: Part) -> Access {
    Access::Format { store, components, part }
}

/// What buffer, global, scratch and flat instructions share. Each name lacks its prefix.
pub(super) const PLAIN: &[Row<Access>] = &[
    Row("load_ubyte", 0x10, 0x08, load(1, false, Whole)),
    Row("load_sbyte", 0x11, 0x09, load(1, true, Whole)),
    Row("load_ushort", 0x12, 0x0a, load(2, false, Whole)),
    Row("load_sshort", 0x13, 0x0b, load(2, true, Whole)),
    Row("load_dword", 0x14, 0x0c, load(4, false, Whole)),
    Row("load_dwordx2", 0x15, 0x0d, load(8, false, Whole)),
    Row("load_dwordx3", 0x16, 0x0f, load(12, false, Whole)),
    Row("load_dwordx4", 0x17, 0x0e, load(16, false, Whole)),
    Row("store_byte", 0x18, 0x18, store(1, Whole)),
    Row("store_byte_d16_hi", 0x19, 0x19, store(1, High)),
    Row("store_short", 0x1a, 0x1a, store(2, Whole)),
    Row("store_short_d16_hi", 0x1b, 0x1b, store(2, High)),
    Row("store_dword", 0x1c, 0x1c, store(4, Whole)),
    Row("store_dwordx2", 0x1d, 0x1d, store(8, Whole)),
    Row("store_dwordx3", 0x1e, 0x1f, store(12, Whole)),
    Row("store_dwordx4", 0x1f, 0x1e, store(16, Whole)),
    Row("load_ubyte_d16", 0x20, 0x20, load(1, false, Low)),
    Row("load_ubyte_d16_hi", 0x21, 0x21, load(1, false, High)),
    Row("load_sbyte_d16", 0x22, 0x22, load(1, true, Low)),
    Row("load_sbyte_d16_hi", 0x23, 0x23, load(1, true, High)),
    Row("load_short_d16", 0x24, 0x24, load(2, false, Low)),
    Row("load_short_d16_hi", 0x25, 0x25, load(2, false, High)),
    Row("atomic_swap", 0x40, 0x30, atomic(Swap, 1)),
    Row("atomic_cmpswap", 0x41, 0x31, atomic(CompareSwap, 1)),
    Row("atomic_add", 0x42, 0x32, atomic(Add, 1)),
    Row("atomic_sub", 0x43, 0x33, atomic(Subtract, 1)),
    Row("atomic_smin", 0x44, 0x35, atomic(SignedMin, 1)),
    Row("atomic_umin", 0x45, 0x36, atomic(UnsignedMin, 1)),
    Row("atomic_smax", 0x46, 0x37, atomic(SignedMax, 1)),
    Row("atomic_umax", 0x47, 0x38, atomic(UnsignedMax, 1)),
    Row("atomic_and", 0x48, 0x39, atomic(And, 1)),
    Row("atomic_or", 0x49, 0x3a, atomic(Or, 1)),
    Row("atomic_xor", 0x4a, 0x3b, atomic(Xor, 1)),
    Row("atomic_inc", 0x4b, 0x3c, atomic(Increment, 1)),
    Row("atomic_dec", 0x4c, 0x3d, atomic(Decrement, 1)),
    Row("atomic_swap_x2", 0x60, 0x50, atomic(Swap, 2)),
    Row("atomic_cmpswap_x2", 0x61, 0x51, atomic(CompareSwap, 2)),
    Row("atomic_add_x2", 0x62, 0x52, atomic(Add, 2)),
    Row("atomic_sub_x2", 0x63, 0x53, atomic(Subtract, 2)),
    Row("atomic_smin_x2", 0x64, 0x55, atomic(SignedMin, 2)),
    Row("atomic_umin_x2", 0x65, 0x56, atomic(UnsignedMin, 2)),
    Row("atomic_smax_x2", 0x66, 0x57, atomic(SignedMax, 2)),
    Row("atomic_umax_x2", 0x67, 0x58, atomic(UnsignedMax, 2)),
    Row("atomic_and_x2", 0x68, 0x59, atomic(And, 2)),
    Row("atomic_or_x2", 0x69, 0x5a, atomic(Or, 2)),
    Row("atomic_xor_x2", 0x6a, 0x5b, atomic(Xor, 2)),
    Row("atomic_inc_x2", 0x6b, 0x5c, atomic(Increment, 2)),
    Row("atomic_dec_x2", 0x6c, 0x5d, atomic(Decrement, 2)),
    Row("atomic_fcmpswap", NO, 0x3e, atomic(FloatCompareSwap, 1)),
    Row("atomic_fmin", NO, 0x3f, atomic(FloatMin, 1)),
    Row("atomic_fmax", NO, 0x40, atomic(FloatMax, 1)),
];

/// Buffer accesses that convert from or to a format. Each name lacks its prefix.
pub(super) const FORMATTED: &[Row<Access>] = &[
    Row("load_format_x", 0x00, 0x00, format(false, 1, Whole)),
    Row("load_format_xy", 0x01, 0x01, format(false, 2, Whole)),
    Row("load_format_xyz", 0x02, 0x02, format(false, 3, Whole)),
    Row("load_format_xyzw", 0x03, 0x03, format(false, 4, Whole)),
    Row("store_format_x", 0x04, 0x04, format(true, 1, Whole)),
    Row("store_format_xy", 0x05, 0x05, format(true, 2, Whole)),
    Row("store_format_xyz", 0x06, 0x06, format(true, 3, Whole)),
    Row("store_format_xyzw", 0x07, 0x07, format(true, 4, Whole)),
    Row("load_format_d16_x", 0x08, 0x80, format(false, 1, Low)),
    Row("load_format_d16_xy", 0x09, 0x81, format(false, 2, Low)),
    Row("load_format_d16_xyz", 0x0a, 0x82, format(false, 3, Low)),
    Row("load_format_d16_xyzw", 0x0b, 0x83, format(false, 4, Low)),
    Row("store_format_d16_x", 0x0c, 0x84, format(true, 1, Low)),
    Row("store_format_d16_xy", 0x0d, 0x85, format(true, 2, Low)),
    Row("store_format_d16_xyz", 0x0e, 0x86, format(true, 3, Low)),
    Row("store_format_d16_xyzw", 0x0f, 0x87, format(true, 4, Low)),
    Row("load_format_d16_hi_x", 0x26, 0x26, format(false, 1, High)),
    Row("store_format_d16_hi_x", 0x27, 0x27, format(true, 1, High)),
];

/// Buffer instructions that only control a cache.
pub(super) const CACHE: &[Row<()>] = &[
    Row("buffer_wbinvl1", 0x3e, NO, ()),
    Row("buffer_wbinvl1_vol", 0x3f, NO, ()),
    Row("buffer_gl0_inv", NO, 0x71, ()),
    Row("buffer_gl1_inv", NO, 0x72, ()),
];

/// LDS instructions, but for the atomics that come with and without a result.
pub(super) const DS: &[Row<LdsOp>] = &[
    Row("ds_write_b8", 0x1e, 0x1e, Single(store(1, Whole))),
    Row("ds_write_b16", 0x1f, 0x1f, Single(store(2, Whole))),
    Row("ds_write_b32", 0x0d, 0x0d, Single(store(4, Whole))),
    Row("ds_write_b64", 0x4d, 0x4d, Single(store(8, Whole))),
    Row("ds_write_b96", 0xde, 0xde, Single(store(12, Whole))),
    Row("ds_write_b128", 0xdf, 0xdf, Single(store(16, Whole))),
    Row("ds_write_b8_d16_hi", 0x54, 0xa0, Single(store(1, High))),
    Row("ds_write_b16_d16_hi", 0x55, 0xa1, Single(store(2, High))),
    Row("ds_write2_b32", 0x0e, 0x0e, Pair(store(4, Whole), 1)),
    Row("ds_write2st64_b32", 0x0f, 0x0f, Pair(store(4, Whole), 64)),
    Row("ds_write2_b64", 0x4e, 0x4e, Pair(store(8, Whole), 1)),
    Row("ds_write2st64_b64", 0x4f, 0x4f, Pair(store(8, Whole), 64)),
    Row("ds_write_addtid_b32", 0x1d, 0xb0, ByLane(store(4, Whole))),
    Row("ds_read_i8", 0x39, 0x39, Single(load(1, true, Whole))),
    Row("ds_read_u8", 0x3a, 0x3a, Single(load(1, false, Whole))),
    Row("ds_read_i16", 0x3b, 0x3b, Single(load(2, true, Whole))),
    Row("ds_read_u16", 0x3c, 0x3c, Single(load(2, false, Whole))),
    Row("ds_read_b32", 0x36, 0x36, Single(load(4, false, Whole))),
    Row("ds_read_b64", 0x76, 0x76, Single(load(8, false, Whole))),
    Row("ds_read_b96", 0xfe, 0xfe, Single(load(12, false, Whole))),
    Row("ds_read_b128", 0xff, 0xff, Single(load(16, false, Whole))),
    Row("ds_read_u8_d16", 0x56, 0xa2, Single(load(1, false, Low))),
    Row("ds_read_u8_d16_hi", 0x57, 0xa3, Single(load(1, false, High))),
    Row("ds_read_i8_d16", 0x58, 0xa4, Single(load(1, true, Low))),
    Row("ds_read_i8_d16_hi", 0x59, 0xa5, Single(load(1, true, High))),
    Row("ds_read_u16_d16", 0x5a, 0xa6, Single(load(2, false, Low))),
    Row("ds_read_u16_d16_hi", 0x5b, 0xa7, Single(load(2, false, High))),
    Row("ds_read2_b32", 0x37, 0x37, Pair(load(4, false, Whole), 1)),
    Row("ds_read2st64_b32", 0x38, 0x38, Pair(load(4, false, Whole), 64)),
    Row("ds_read2_b64", 0x77, 0x77, Pair(load(8, false, Whole), 1)),
    Row("ds_read2st64_b64", 0x78, 0x78, Pair(load(8, false, Whole), 64)),
    Row("ds_read_addtid_b32", 0xb6, 0xb1, ByLane(load(4, false, Whole))),
    Row("ds_wrxchg_rtn_b32", 0x2d, 0x2d, Single(atomic(Swap, 1))),
    Row("ds_wrxchg_rtn_b64", 0x6d, 0x6d, Single(atomic(Swap, 2))),
    Row("ds_add_rtn_f32", 0x35, 0x55, Single(atomic(FloatAdd, 1))),
    Row("ds_consume", 0xbd, 0x3d, Count(Subtract)),
    Row("ds_append", 0xbe, 0x3e, Count(Add)),
    Row("ds_swizzle_b32", 0x3d, 0x35, Swizzle),
    Row("ds_permute_b32", 0x3e, 0xb2, Scatter),
    Row("ds_bpermute_b32", 0x3f, 0xb3, Gather),
];

/// LDS atomics without a result, with their length in dwords. The opcode that has a result is 32 higher.
pub(super) const DS_ATOMICS: &[Row<(Atomic, u8)>] = &[
    Row("ds_add_u32", 0x00, 0x00, (Add, 1)),
    Row("ds_sub_u32", 0x01, 0x01, (Subtract, 1)),
    Row("ds_rsub_u32", 0x02, 0x02, (SubtractFrom, 1)),
    Row("ds_inc_u32", 0x03, 0x03, (Increment, 1)),
    Row("ds_dec_u32", 0x04, 0x04, (Decrement, 1)),
    Row("ds_min_i32", 0x05, 0x05, (SignedMin, 1)),
    Row("ds_max_i32", 0x06, 0x06, (SignedMax, 1)),
    Row("ds_min_u32", 0x07, 0x07, (UnsignedMin, 1)),
    Row("ds_max_u32", 0x08, 0x08, (UnsignedMax, 1)),
    Row("ds_and_b32", 0x09, 0x09, (And, 1)),
    Row("ds_or_b32", 0x0a, 0x0a, (Or, 1)),
    Row("ds_xor_b32", 0x0b, 0x0b, (Xor, 1)),
    Row("ds_mskor_b32", 0x0c, 0x0c, (MaskOr, 1)),
    Row("ds_cmpst_b32", 0x10, 0x10, (CompareSwap, 1)),
    Row("ds_add_u64", 0x40, 0x40, (Add, 2)),
    Row("ds_sub_u64", 0x41, 0x41, (Subtract, 2)),
    Row("ds_rsub_u64", 0x42, 0x42, (SubtractFrom, 2)),
    Row("ds_inc_u64", 0x43, 0x43, (Increment, 2)),
    Row("ds_dec_u64", 0x44, 0x44, (Decrement, 2)),
    Row("ds_min_i64", 0x45, 0x45, (SignedMin, 2)),
    Row("ds_max_i64", 0x46, 0x46, (SignedMax, 2)),
    Row("ds_min_u64", 0x47, 0x47, (UnsignedMin, 2)),
    Row("ds_max_u64", 0x48, 0x48, (UnsignedMax, 2)),
    Row("ds_and_b64", 0x49, 0x49, (And, 2)),
    Row("ds_or_b64", 0x4a, 0x4a, (Or, 2)),
    Row("ds_xor_b64", 0x4b, 0x4b, (Xor, 2)),
    Row("ds_mskor_b64", 0x4c, 0x4c, (MaskOr, 2)),
    Row("ds_cmpst_b64", 0x50, 0x50, (CompareSwap, 2)),
    Row("ds_cmpst_f32", 0x11, 0x11, (FloatCompareSwap, 1)),
    Row("ds_min_f32", 0x12, 0x12, (FloatMin, 1)),
    Row("ds_max_f32", 0x13, 0x13, (FloatMax, 1)),
    Row("ds_add_f32", 0x15, 0x15, (FloatAdd, 1)),
];

/// Image instructions but for samples and gathers, and whether a mip level follows the coordinates.
pub(super) const MIMG: &[Row<(ImageOp, bool)>] = &[
    Row("image_load", 0x00, 0x00, (ImageOp::Load, false)),
    Row("image_load_mip", 0x01, 0x01, (ImageOp::Load, true)),
    Row("image_store", 0x08, 0x08, (ImageOp::Store, false)),
    Row("image_store_mip", 0x09, 0x09, (ImageOp::Store, true)),
    Row("image_get_resinfo", 0x0e, 0x0e, (ImageOp::Size, true)),
    Row("image_get_lod", 0x60, 0x60, (ImageOp::QueryLod, false)),
    Row("image_atomic_swap", 0x10, 0x0f, (ImageOp::Atomic(Swap), false)),
    Row("image_atomic_cmpswap", 0x11, 0x10, (ImageOp::Atomic(CompareSwap), false)),
    Row("image_atomic_add", 0x12, 0x11, (ImageOp::Atomic(Add), false)),
    Row("image_atomic_sub", 0x13, 0x12, (ImageOp::Atomic(Subtract), false)),
    Row("image_atomic_smin", 0x14, 0x14, (ImageOp::Atomic(SignedMin), false)),
    Row("image_atomic_umin", 0x15, 0x15, (ImageOp::Atomic(UnsignedMin), false)),
    Row("image_atomic_smax", 0x16, 0x16, (ImageOp::Atomic(SignedMax), false)),
    Row("image_atomic_umax", 0x17, 0x17, (ImageOp::Atomic(UnsignedMax), false)),
    Row("image_atomic_and", 0x18, 0x18, (ImageOp::Atomic(And), false)),
    Row("image_atomic_or", 0x19, 0x19, (ImageOp::Atomic(Or), false)),
    Row("image_atomic_xor", 0x1a, 0x1a, (ImageOp::Atomic(Xor), false)),
    Row("image_atomic_inc", 0x1b, 0x1b, (ImageOp::Atomic(Increment), false)),
    Row("image_atomic_dec", 0x1c, 0x1c, (ImageOp::Atomic(Decrement), false)),
    Row("image_atomic_fcmpswap", NO, 0x1d, (ImageOp::Atomic(FloatCompareSwap), false)),
    Row("image_atomic_fmin", NO, 0x1e, (ImageOp::Atomic(FloatMin), false)),
    Row("image_atomic_fmax", NO, 0x1f, (ImageOp::Atomic(FloatMax), false)),
];
