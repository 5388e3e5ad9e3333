//! Operations across the lanes of a quad or a wave.

use smallvec::smallvec;

use super::{Manner, Reader, sized_source, source, with_constant};
use crate::ir::{Builder, Call, Uniformity, ValueId, Values};
use crate::nir::{Def, Intrinsic};
use crate::ops::{self, Op};
use crate::target::amd::files::loc;
use crate::target::amd::isa::{Encoding, Inst, Mod, dpp, op};
use crate::target::amd::machine::resource::{QUAD, SUBGROUP};
use crate::target::amd::machine::shape;
use crate::target::amd::select::calls::{Payload, Scan};
use crate::target::amd::select::template::{Slot, Template};
use crate::{Error, Result};

impl Reader<'_> {
    /// The results of an intrinsic across lanes, or `None` if it is another.
    pub(super) fn lane_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        def: Option<Def>,
        b: &mut Builder,
    ) -> Result<Option<Values>> {
        let (name, wave) = (intrinsic.name.as_str(), self.chip.wave_size);
        let Some(def) = def else { return Ok(None) };
        let value = match name {
            "is_subgroup_invocation_lt_amd" => return self.lanes_below(intrinsic, b).map(Some),
            "ddx" | "ddy" | "ddx_coarse" | "ddy_coarse" | "ddx_fine" | "ddy_fine" => {
                return self.derivative(intrinsic, b).map(Some);
            }
            "ballot" | "ballot_relaxed" => {
                let condition = source(intrinsic, 0, b)?;
                let condition = if b.bits(condition) == 1 { condition } else { b.alu(Op::B2b1, &[condition]) };
                let mut words = self.ballot(condition, b);
                words.resize(4, b.constant(32, 0));
                return Ok(Some(super::words::unpacked(b, &words, def.bits, def.components.into())));
            }
            "inverse_ballot" => {
                let words = self.mask_words(intrinsic.src(0)?, b)?;
                let words: Values = words.into_iter().map(|word| self.uniform(word, b)).collect();
                self.call(Payload::InverseBallot, &[1], Manner::PER_LANE, &words, b)[0]
            }
            "mbcnt_amd" => {
                let (words, addend) = (self.mask_words(intrinsic.src(0)?, b)?, sized_source(intrinsic, 1, 32, b)?);
                if words.iter().all(|&word| b.constant_of(word) == Some(u32::MAX.into()))
                    && b.constant_of(addend).is_none()
                {
                    // The lane's own number is often wanted again, and its bound helps whatever uses the sum.
                    let own = self.lane_number(b);
                    b.alu(Op::Iadd, &[own, addend])
                } else {
                    self.count_below(&words, addend, b)
                }
            }
            "vote_any" | "vote_all" | "quad_vote_any" | "quad_vote_all" => {
                let flip =
                    |b: &mut Builder, value| if name.ends_with("all") { b.alu(Op::Inot, &[value]) } else { value };
                let condition = sized_source(intrinsic, 0, 1, b).map(|condition| flip(b, condition))?;
                let (payload, manner) = if name.starts_with("quad") {
                    (Payload::AnyInQuad, Manner::ACROSS)
                } else {
                    (Payload::Any, Manner::WAVE)
                };
                let any = self.call(payload, &[1], manner, &[condition], b)[0];
                flip(b, any)
            }
            "first_invocation" | "last_invocation" | "elect" => {
                let lane = if name == "elect" && self.in_full_wave.contains(&def.id) {
                    b.constant(32, 0)
                } else {
                    self.extreme_lane(name, b)
                };
                let own = self.lane_number(b);
                if name == "elect" { b.alu(Op::Ieq, &[own, lane]) } else { lane }
            }
            "reduce" | "inclusive_scan" | "exclusive_scan" => {
                let cluster = intrinsic
                    .uint("cluster_size")
                    .ok()
                    .filter(|&size| size > 0)
                    .map_or(wave, |size| size.min(wave).next_power_of_two());
                let scan = match name {
                    "reduce" => Scan::Total(cluster),
                    "inclusive_scan" => Scan::Inclusive,
                    _ => Scan::Exclusive,
                };
                let (op, full) = (intrinsic.op("reduction_op")?, self.in_full_wave.contains(&def.id));
                return b
                    .get(intrinsic.src(0)?.id)?
                    .into_iter()
                    .map(|value| self.reduce(op, value, scan, full, b))
                    .collect::<Result<_>>()
                    .map(Some);
            }
            _ => return self.permutation(intrinsic, def, b),
        };
        Ok(Some(smallvec![value]))
    }

    /// A lane mask as the wave's number of words.
    fn mask_words(&mut self, mask: Def, b: &mut Builder) -> Result<Values> {
        let mut words: Values = b.get(mask.id)?.into_iter().flat_map(|value| b.words(value)).collect();
        words.resize(self.chip.mask_size().into(), b.constant(32, 0));
        if mask.bits < 32 { Err(Error::new("a lane mask must have 32 or 64 bits")) } else { Ok(words) }
    }

    fn ballot(&mut self, condition: ValueId, b: &mut Builder) -> Values {
        self.call(Payload::Ballot, &[32, 32][..self.chip.mask_size().into()], Manner::WAVE, &[condition], b)
    }

    fn extreme_lane(&mut self, name: &str, b: &mut Builder) -> ValueId {
        let every = b.constant(1, 1);
        let (words, op) = (self.ballot(every, b), if name == "last_invocation" { Op::UfindMsb } else { Op::FindLsb });
        let [low, high] = words[..] else { return b.alu(op, &words) };
        let both = b.join(low, high);
        self.find_bit(op, both, b)
    }

    /// A sum with the number of a mask's bits below the lane's own.
    fn count_below(&mut self, words: &[ValueId], addend: ValueId, b: &mut Builder) -> ValueId {
        let mut most = b.constant_of(addend).map_or(u32::MAX, |addend| addend as u32);
        words.iter().zip([op!("v_mbcnt_lo_u32_b32"), op!("v_mbcnt_hi_u32_b32")]).fold(addend, |sum, (&word, op)| {
            let last = op == op!("v_mbcnt_hi_u32_b32") || words.len() == 1;
            most = most.saturating_add(32 - u32::from(last));
            let call = self.describe(
                Payload::Inst(Template::new(shape(op), &[Slot::Any(1); 2], loc::VECTOR, 1)),
                &[32],
                Manner::PER_LANE,
            );
            b.call(Call { most, ..call }, &[word, sum])[0]
        })
    }

    fn lane_number(&mut self, b: &mut Builder) -> ValueId {
        let (every, zero) = (b.constant(32, u64::MAX), b.constant(32, 0));
        self.count_below(&[every, every][..self.chip.mask_size().into()], zero, b)
    }

    /// A move with a DPP16 control, which gives zero where there is no lane to read.
    fn dpp(&self, control: u32, fetch_inactive: bool) -> Inst {
        let inst = shape(op!("v_mov_b32"))
            .encoded(Encoding::Dpp16)
            .with(Mod::Dpp, control)
            .with(Mod::RowMask, 15)
            .with(Mod::BankMask, 15);
        inst.with(Mod::BoundCtrl, 1).with(Mod::FetchInactive, (fetch_inactive && self.chip.is_gfx10()).into())
    }

    /// Runs an instruction that reads another lane of its first operand.
    fn across(&mut self, inst: Inst, reads: u32, value: ValueId, selectors: &[ValueId], b: &mut Builder) -> ValueId {
        let slots = &[Slot::Vector(1), Slot::Word, Slot::Word][..1 + selectors.len()];
        let template = Template::new(inst, slots, loc::VECTOR, 1).touching(reads, 0);
        self.call(Payload::Inst(template), &[b.bits(value)], Manner::ACROSS, &[&[value], selectors].concat(), b)[0]
    }

    fn derivative(&mut self, intrinsic: &Intrinsic, b: &mut Builder) -> Result<Values> {
        let lanes = match intrinsic.name.as_str() {
            "ddx_fine" => [[1, 1, 3, 3], [0, 0, 2, 2]],
            "ddy_fine" => [[2, 3, 2, 3], [0, 1, 0, 1]],
            "ddx" | "ddx_coarse" => [[1; 4], [0; 4]],
            _ => [[2; 4], [0; 4]],
        };
        let values = b.get(intrinsic.src(0)?.id)?;
        let difference = |value: ValueId| {
            if !matches!(b.bits(value), 16 | 32) {
                return Err(Error::new("unsupported derivative of this width"));
            }
            let uniform = b.uniformity(value) != Uniformity::Divergent;
            let ends = lanes.map(|lanes| {
                if uniform { value } else { self.across(self.dpp(dpp::quad(lanes), true), QUAD, value, &[], b) }
            });
            Ok(b.float(Op::Fsub, intrinsic.float_flags(), &ends))
        };
        values.into_iter().map(difference).collect()
    }

    /// An operation that gives each lane the value of some lane. Each word goes its own way, and a boolean as a word.
    fn permutation(&mut self, intrinsic: &Intrinsic, def: Def, b: &mut Builder) -> Result<Option<Values>> {
        const NAMES: [&str; 14] = [
            "read_invocation",
            "read_first_invocation",
            "as_uniform",
            "shuffle",
            "rotate",
            "quad_broadcast",
            "quad_swap_horizontal",
            "quad_swap_vertical",
            "quad_swap_diagonal",
            "quad_swizzle_amd",
            "masked_swizzle_amd",
            "dpp16_shift_amd",
            "lane_permute_16_amd",
            "write_invocation_amd",
        ];
        if !NAMES.contains(&intrinsic.name.as_str()) {
            return Ok(None);
        }
        let mut values = Values::new();
        for value in b.get(intrinsic.src(0)?.id)? {
            if b.uniformity(value) != Uniformity::Divergent && intrinsic.name != "write_invocation_amd" {
                values.push(value);
                continue;
            }
            let words = if def.bits == 1 { smallvec![b.alu(Op::B2i32, &[value])] } else { b.words(value) };
            let moved = words
                .into_iter()
                .enumerate()
                .map(|(at, word)| self.permuted(intrinsic, def, word, at, b))
                .collect::<Result<Values>>()?;
            values.push(match moved[..] {
                [low, high] => b.join(low, high),
                _ if def.bits == 1 => with_constant(b, Op::Ine, moved[0], 0),
                _ => moved[0],
            });
        }
        Ok(Some(values))
    }

    fn permuted(
        &mut self,
        intrinsic: &Intrinsic,
        def: Def,
        value: ValueId,
        word: usize,
        b: &mut Builder,
    ) -> Result<ValueId> {
        let (wave, full) = (self.chip.wave_size, self.in_full_wave.contains(&def.id));
        let lane = |at, b: &mut Builder| sized_source(intrinsic, at, 32, b);
        let numbers = |key| {
            Ok::<_, Error>(
                intrinsic.text(key)?.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()),
            )
        };
        let quad = match intrinsic.name.as_str() {
            "read_first_invocation" | "as_uniform" => return Ok(self.uniform(value, b)),
            "read_invocation" => return lane(1, b).map(|lane| self.read_lane(value, lane, b)),
            "shuffle" => return lane(1, b).map(|lane| self.shuffle(value, lane, wave, full, b)),
            "rotate" => {
                let cluster = Some(intrinsic.uint("cluster_size")?)
                    .filter(|&size| size > 0)
                    .map_or(wave, |size| size.min(wave).next_power_of_two());
                return lane(1, b).map(|by| self.rotate(value, by, cluster, full, b));
            }
            "masked_swizzle_amd" => {
                let masks: Vec<u32> = numbers("swizzle_mask")?.filter_map(|digits| digits.parse().ok()).collect();
                let [and, or, xor] = masks[..] else { return Err(Error::new("`swizzle_mask` needs three numbers")) };
                return Ok(self.swizzle(value, and & !or & 31, (xor ^ or) & 31, intrinsic.flag("fetch_inactive"), b));
            }
            "dpp16_shift_amd" => {
                let by = intrinsic.int("base")?;
                let control =
                    if by < 0 { dpp::ROW_SHIFT_RIGHT } else { dpp::ROW_SHIFT_LEFT } + (by.unsigned_abs() & 15);
                return Ok(self.across(self.dpp(control, true), SUBGROUP, value, &[], b));
            }
            "lane_permute_16_amd" => {
                let selectors = [lane(1, b)?, lane(2, b)?].map(|selector| self.uniform(selector, b));
                return Ok(self.across(self.named("v_permlane16_b32")?, SUBGROUP, value, &selectors, b));
            }
            "write_invocation_amd" => {
                let (own, lane, new) = (self.lane_number(b), lane(2, b)?, source(intrinsic, 1, b)?);
                let new = if def.bits == 1 { b.alu(Op::B2i32, &[new]) } else { b.words(new)[word] };
                let chosen = b.alu(Op::Ieq, &[own, lane]);
                return Ok(b.alu(Op::Bcsel, &[chosen, new, value]));
            }
            "quad_swap_horizontal" => [1, 0, 3, 2],
            "quad_swap_vertical" => [2, 3, 0, 1],
            "quad_swap_diagonal" => [3, 2, 1, 0],
            "quad_broadcast" => {
                [lane(1, b)
                    .map(|lane| b.constant_of(lane))?
                    .ok_or_else(|| Error::new("unsupported `@quad_broadcast` from a variable lane"))?
                    as u32
                    & 3; 4]
            }
            _ => {
                let digits: Vec<u32> =
                    numbers("swizzle_mask")?.flat_map(str::bytes).map(|digit| u32::from(digit & 3)).collect();
                digits.try_into().map_err(|_| Error::new("`swizzle_mask` needs four digits"))?
            }
        };
        let fetch_inactive = intrinsic.name != "quad_swizzle_amd" || intrinsic.flag("fetch_inactive");
        Ok(self.across(self.dpp(dpp::quad(quad), fetch_inactive), QUAD, value, &[], b))
    }

    fn read_lane(&mut self, value: ValueId, lane: ValueId, b: &mut Builder) -> ValueId {
        let template = Template::new(shape(op!("v_readlane_b32")), &[Slot::Vector(1), Slot::Word], loc::SCALAR, 1)
            .touching(SUBGROUP, 0);
        let lane = self.uniform(lane, b);
        self.call(Payload::Inst(template), &[b.bits(value)], Manner::WAVE, &[value, lane], b)[0]
    }

    /// The value of any lane within the same `reach` lanes.
    fn shuffle(&mut self, value: ValueId, lane: ValueId, reach: u32, full: bool, b: &mut Builder) -> ValueId {
        if b.uniformity(lane) != Uniformity::Divergent {
            return self.read_lane(value, lane, b);
        }
        let (args, bits) = ([with_constant(b, Op::Ishl, lane, 2), value], b.bits(value));
        if reach <= 32 || !self.chip.is_gfx10() {
            let template = Template::new(shape(op!("ds_bpermute_b32")), &[Slot::Vector(1); 2], loc::VECTOR, 1)
                .touching(SUBGROUP, 0);
            return self.call(Payload::Inst(template), &[bits], Manner::ACROSS, &args, b)[0];
        }
        let (halves, own) =
            (self.call(Payload::PermuteHalves { full }, &[bits; 2], Manner::ACROSS, &args, b), self.lane_number(b));
        let difference = b.alu(Op::Ixor, &[lane, own]);
        let same_half = with_constant(b, Op::Bitz, difference, 5);
        b.alu(Op::Bcsel, &[same_half, halves[0], halves[1]])
    }

    fn rotate(&mut self, value: ValueId, by: ValueId, cluster: u32, full: bool, b: &mut Builder) -> ValueId {
        match b.constant_of(by).map(|by| by as u32 % cluster) {
            Some(0) => value,
            Some(32) if self.chip.is_gfx10() => {
                self.call(Payload::SwapHalves, &[b.bits(value)], Manner::ACROSS, &[value], b)[0]
            }
            Some(by) if 2 * by == cluster && by < 32 => self.swizzle(value, 31, by, true, b),
            Some(by) if cluster == 4 => self.across(
                self.dpp(dpp::quad([0, 1, 2, 3].map(|lane| (lane + by) % 4)), true),
                SUBGROUP,
                value,
                &[],
                b,
            ),
            Some(by) if cluster == 16 => {
                self.across(self.dpp(dpp::ROW_ROTATE_RIGHT + 16 - by, true), SUBGROUP, value, &[], b)
            }
            _ => {
                let (own, within) = (self.lane_number(b), b.constant(32, (cluster - 1).into()));
                let moved = b.alu(Op::Iadd, &[own, by]);
                // The permutation ignores the bits above a wave's.
                let lane = if cluster == self.chip.wave_size {
                    moved
                } else {
                    b.alu(Op::BitfieldSelect, &[within, moved, own])
                };
                self.shuffle(value, lane, cluster, full, b)
            }
        }
    }

    /// Within 32 lanes, each reads lane `(id & and) ^ xor`. DPP comes first, since other instructions can absorb it.
    fn swizzle(&mut self, value: ValueId, and: u32, xor: u32, fetch_inactive: bool, b: &mut Builder) -> ValueId {
        let (lane, gfx10) = (|id: u32| (id & and) ^ xor, self.chip.is_gfx10());
        let stays_within = |lanes: u32| and | (lanes - 1) == 31 && xor < lanes;
        let control = match (and, xor) {
            _ if stays_within(4) => Some(dpp::quad([0, 1, 2, 3].map(lane))),
            (31, 8) => Some(dpp::ROW_ROTATE_RIGHT + 8),
            (31, 7) => Some(dpp::ROW_HALF_MIRROR),
            (31, 15) => Some(dpp::ROW_MIRROR),
            _ => None,
        };
        let table =
            |first: u32, bits: u32| (0..8).map(|at| (lane(first + at) & ((1 << bits) - 1)) << (bits * at)).sum::<u32>();
        let inst = match control {
            Some(control) => self.dpp(control, fetch_inactive),
            None if gfx10 && self.features.dpp8 && stays_within(8) => shape(op!("v_mov_b32"))
                .encoded(Encoding::Dpp8)
                .with(Mod::Dpp, table(0, 3))
                .with(Mod::FetchInactive, fetch_inactive.into()),
            None if gfx10 && stays_within(16) && (and == 31 || and == 16) => {
                self.dpp(if and == 31 { dpp::ROW_XOR } else { dpp::ROW_SHARE } + xor, fetch_inactive)
            }
            None if gfx10 && and & 16 != 0 => {
                let inst = shape(if xor & 16 == 0 { op!("v_permlane16_b32") } else { op!("v_permlanex16_b32") });
                let selectors = [0, 8].map(|first| b.constant(32, table(first, 4).into()));
                return self.across(
                    inst.with(Mod::OpSel, 2 | u32::from(fetch_inactive)),
                    SUBGROUP,
                    value,
                    &selectors,
                    b,
                );
            }
            None => shape(op!("ds_swizzle_b32")).with(Mod::Offset, dpp::swizzle(and, 0, xor)),
        };
        self.across(inst, SUBGROUP, value, &[], b)
    }

    fn reduce(&mut self, op: Op, value: ValueId, scan: Scan, full: bool, b: &mut Builder) -> Result<ValueId> {
        let bits = b.bits(value);
        if scan == Scan::Total(1) {
            return Ok(value);
        } else if bits == 64 {
            return self.reduce_wide(op, value, scan, full, b);
        } else if scan == Scan::Exclusive && matches!(op, Op::Iadd | Op::Ixor) && bits > 1 {
            let inclusive = self.reduce(op, value, Scan::Inclusive, full, b)?;
            return Ok(b.alu(if op == Op::Iadd { Op::Isub } else { op }, &[inclusive, value]));
        }
        let float = |value: f64| ops::float::from_f64(value, bits) as u32;
        let (name, identity) = match op {
            Op::Iadd => ("v_add_nc_u32", 0),
            Op::Imul => ("v_mul_lo_u32", 1),
            Op::Iand => ("v_and_b32", u32::MAX),
            Op::Ior => ("v_or_b32", 0),
            Op::Ixor => ("v_xor_b32", 0),
            Op::Umin => ("v_min_u32", u32::MAX),
            Op::Umax => ("v_max_u32", 0),
            Op::Imin => ("v_min_i32", ops::mask(bits) as u32 >> 1),
            Op::Imax => ("v_max_i32", !(ops::mask(bits) as u32 >> 1)),
            Op::Fadd => ("v_add_f32", 0),
            Op::Fmul => ("v_mul_f32", float(1.0)),
            Op::Fmin => ("v_min_f32", float(f64::INFINITY)),
            Op::Fmax => ("v_max_f32", float(f64::NEG_INFINITY)),
            _ => return Err(Error::new(format!("unsupported reduction with `{op}`"))),
        };
        let combine = self.named(&if bits == 16 { name.replace("f32", "f16") } else { name.to_owned() })?.op;
        let widen = match (bits, op) {
            (1, _) => Some(Op::B2i32),
            (8 | 16, Op::Imin | Op::Imax) => Some(Op::I2i32),
            (8 | 16, Op::Umin | Op::Umax) => Some(Op::U2u32),
            _ => None,
        };
        let value = widen.map_or(value, |widen| b.alu(widen, &[value]));
        let manner = if scan == Scan::Total(self.chip.wave_size) { Manner::WAVE } else { Manner::ACROSS };
        let total =
            self.call(Payload::Reduce { combine, identity, scan, full }, &[b.bits(value)], manner, &[value], b)[0];
        Ok(match (widen, bits) {
            (None, _) => total,
            (_, 1) => with_constant(b, Op::Bitnz, total, 0),
            _ => b.alu(if bits == 8 { Op::U2u8 } else { Op::U2u16 }, &[total]),
        })
    }

    /// A 64-bit reduction, from 32-bit ones.
    fn reduce_wide(&mut self, op: Op, value: ValueId, scan: Scan, full: bool, b: &mut Builder) -> Result<ValueId> {
        let words = b.words(value);
        let (low, high) = match (op, scan) {
            (Op::Iand | Op::Ior | Op::Ixor, _) => {
                (self.reduce(op, words[0], scan, full, b)?, self.reduce(op, words[1], scan, full, b)?)
            }
            (Op::Iadd, _) => {
                // Sums of 16-bit parts cannot overflow, so they tell the carry.
                let parts =
                    [with_constant(b, Op::Iand, words[0], 0xffff), with_constant(b, Op::Ushr, words[0], 16), words[1]];
                let sums =
                    parts.into_iter().map(|part| self.reduce(op, part, scan, full, b)).collect::<Result<Values>>()?;
                let (carried, shifted) =
                    (with_constant(b, Op::Ushr, sums[0], 16), with_constant(b, Op::Ishl, sums[1], 16));
                let middle = b.alu(Op::Iadd, &[sums[1], carried]);
                let carried = with_constant(b, Op::Ushr, middle, 16);
                (b.alu(Op::Iadd, &[sums[0], shifted]), b.alu(Op::Iadd, &[sums[2], carried]))
            }
            (Op::Umin | Op::Umax | Op::Imin | Op::Imax, Scan::Total(_)) => {
                // The low words compete only where the high word wins.
                let (high, least) = (self.reduce(op, words[1], scan, full, b)?, matches!(op, Op::Umin | Op::Imin));
                let (wins, loser) =
                    (b.alu(Op::Ieq, &[high, words[1]]), b.constant(32, if least { u64::MAX } else { 0 }));
                let low = b.alu(Op::Bcsel, &[wins, words[0], loser]);
                (self.reduce(if least { Op::Umin } else { Op::Umax }, low, scan, full, b)?, high)
            }
            _ => return Err(Error::new(format!("unsupported 64-bit reduction or scan with `{op}`"))),
        };
        Ok(b.join(low, high))
    }
}
