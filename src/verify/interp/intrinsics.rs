//! From NIR's intrinsics to steps: inputs, outputs, control and operations across lanes.

use super::code::*;
use super::flatten::Flattener;
use crate::nir::{Def, Intrinsic};
use crate::ops::Op;
use crate::verify::{Barycentric, Output, System};
use crate::{Error, Result};

/// `AC_EXP_FLAG_COMPRESSED`.
const EXPORT_COMPRESSED: u32 = 1;
/// The export target that writes nothing.
const EXPORT_NULL: u32 = 9;

impl Flattener<'_> {
    pub(super) fn intrinsic(&mut self, it: &Intrinsic, def: Option<Def>) -> Result<()> {
        let known = match def {
            Some(def) => match self.input_value(it, def)? {
                Some(values) => self.define(def, values).map(|()| true)?,
                None => self.across_lanes(it, def)?,
            },
            None => self.effect(it)?,
        };
        if known || self.access(it, def)? {
            return Ok(());
        }
        Err(Error::new(format!("the interpreter does not support `@{}`", it.name)))
    }

    pub(super) fn vector(&mut self, it: &Intrinsic, source: usize) -> Result<Values> {
        Ok(self.get(it.src(source)?))
    }

    pub(super) fn scalar(&mut self, it: &Intrinsic, source: usize) -> Result<Value> {
        Ok(self.vector(it, source)?[0])
    }

    pub(super) fn fixed(&mut self, it: &Intrinsic, source: usize) -> Result<u32> {
        let value = self.scalar(it, source)?;
        let number = self.code.constant(value).map(|number| number as u32);
        number.ok_or_else(|| Error::new(format!("source {source} of `@{}` must be a constant", it.name)))
    }

    fn step(&mut self, kind: Kind, args: &[Value], def: Def) -> Values {
        let results = self.get(def);
        self.push(kind, args, &results);
        results
    }

    fn input_value(&mut self, it: &Intrinsic, def: Def) -> Result<Option<Values>> {
        let one = |value| Values::from_slice(&[value]);
        Ok(Some(match it.name.as_str() {
            "load_scalar_arg_amd" | "load_vector_arg_amd" => {
                let bound = it.uint("arg_upper_bound_u32_amd").ok().filter(|&bound| bound != 0).unwrap_or(u32::MAX);
                self.step(Kind::Argument { index: it.uint("base")?, bound }, &[], def)
            }
            "load_input" | "load_per_primitive_input" | "load_interpolated_input" | "load_input_vertex" => {
                let base = it.uint("base")?.wrapping_add(self.fixed(it, it.srcs.len().saturating_sub(1))?);
                let (component, high) = (it.uint("component")?, it.get("high_16bits").is_some());
                let vertex = if it.name == "load_input_vertex" { self.fixed(it, 0)? % 3 } else { 0 };
                let ij = if it.name == "load_interpolated_input" { self.vector(it, 0)? } else { Values::new() };
                if def.bits > 32 || !matches!(ij.len(), 0 | 2) {
                    return Ok(None);
                }
                match self.input.shader.stage {
                    crate::nir::Stage::Fragment => self.step(Kind::Varying { base, component, vertex, high }, &ij, def),
                    _ => self.step(Kind::Attribute { base, component }, &[], def),
                }
            }
            "preamble_start_ir3" => one(self.number(1, 1)),
            "strict_wqm_coord_amd" | "as_uniform" => self.vector(it, 0)?,
            "bindless_resource_ir3" => {
                self.sets.insert(def.id, it.uint("desc_set")?);
                self.vector(it, 0)?
            }
            "is_helper_invocation" | "load_helper_invocation" => self.step(Kind::IsHelper, &[], def),
            "load_sample_pos_from_id" => {
                let sample = self.scalar(it, 0)?;
                self.step(Kind::SamplePosition, &[sample], def)
            }

            "load_subgroup_invocation" => one(self.lane()),
            "load_vertex_id_zero_base" => {
                let ids = [System::VertexId, System::BaseVertex].map(|id| self.compute(Kind::System(id), &[], 32));
                one(self.alu(Op::Isub, &ids))
            }
            "ddx" | "ddx_coarse" | "ddx_fine" | "ddy" | "ddy_coarse" | "ddy_fine" => {
                let (vertical, fine) = (it.name.starts_with("ddy"), it.name.ends_with("fine"));
                let kind = Kind::Derivative { vertical, fine, flags: it.float_flags() };
                self.vector(it, 0)?.into_iter().map(|value| self.compute(kind.clone(), &[value], value.bits)).collect()
            }
            _ => match system_value(it) {
                Some(value) => self.step(Kind::System(value), &[], def),
                None => return Ok(None),
            },
        }))
    }

    fn lane(&mut self) -> Value {
        self.compute(Kind::Lanes(Lanes::Index), &[], 32)
    }

    fn across_lanes(&mut self, it: &Intrinsic, def: Def) -> Result<bool> {
        let cluster = it.uint("cluster_size").ok().filter(|&size| size != 0).unwrap_or(128).min(128);
        let zero = !it.flag("fetch_inactive");
        let quad = |pattern| Lanes::Read(Source::QuadPattern { pattern, zero: false });
        let (lanes, sources) = match it.name.as_str() {
            "shuffle" | "read_invocation" => (Lanes::Read(Source::Lane), 2),
            "read_first_invocation" => (Lanes::Read(Source::First), 1),
            "read_getlast_ir3" => (Lanes::Read(Source::LastOfFirstGroup), 1),
            "read_invocation_cond_ir3" => (Lanes::Read(Source::Where), 2),
            "shuffle_xor_uniform_ir3" => (Lanes::Read(Source::Xor), 2),
            "shuffle_up_uniform_ir3" => (Lanes::Read(Source::Up), 2),
            "shuffle_down_uniform_ir3" => (Lanes::Read(Source::Down), 2),
            "rotate" => (Lanes::Read(Source::Rotate { cluster }), 2),
            "quad_broadcast" => (Lanes::Read(Source::InQuad), 2),
            "quad_swap_horizontal" => (quad(0b10_11_00_01), 1),
            "quad_swap_vertical" => (quad(0b01_00_11_10), 1),
            "quad_swap_diagonal" => (quad(0b00_01_10_11), 1),
            "lane_permute_16_amd" => (Lanes::Read(Source::Permute16), 3),
            "dpp16_shift_amd" => (Lanes::Read(Source::RowShift(it.int("base")? % 16)), 1),
            "quad_swizzle_amd" => {
                let digits = it.text("swizzle_mask")?.bytes().rev();
                let pattern = digits.fold(0, |pattern, digit| pattern << 2 | u32::from(digit & 3));
                (Lanes::Read(Source::QuadPattern { pattern, zero }), 1)
            }
            "masked_swizzle_amd" => {
                let words = it.text("swizzle_mask")?.split(|c: char| !c.is_ascii_digit());
                let [and, or, xor] = words.filter_map(|word| word.parse().ok()).collect::<Vec<u32>>()[..] else {
                    return Ok(false);
                };
                (Lanes::Read(Source::Masked { and, or, xor, zero }), 1)
            }
            "inverse_ballot" => return self.whole(Lanes::InverseBallot, it, 1, def),
            "ballot" | "ballot_relaxed" => return self.whole(Lanes::Ballot, it, 1, def),
            "mbcnt_amd" => return self.whole(Lanes::CountBelow, it, 2, def),
            "first_invocation" => return self.whole(Lanes::Extreme { last: false }, it, 0, def),
            "last_invocation" => return self.whole(Lanes::Extreme { last: true }, it, 0, def),
            "vote_all" => (Lanes::Reduce { op: Op::Iand, cluster }, 1),
            "vote_any" => (Lanes::Reduce { op: Op::Ior, cluster }, 1),
            "quad_vote_all" => (Lanes::Reduce { op: Op::Iand, cluster: 4 }, 1),
            "quad_vote_any" => (Lanes::Reduce { op: Op::Ior, cluster: 4 }, 1),
            "reduce" => (Lanes::Reduce { op: reduction(it)?, cluster }, 1),
            "inclusive_scan" => (Lanes::Scan { op: reduction(it)?, inclusive: true }, 1),
            "exclusive_scan" => (Lanes::Scan { op: reduction(it)?, inclusive: false }, 1),
            "reduce_clusters_ir3" => (Lanes::Clusters { op: reduction(it)?, scan: false }, 1),
            "inclusive_scan_clusters_ir3" => (Lanes::Clusters { op: reduction(it)?, scan: true }, 1),
            "exclusive_scan_clusters_ir3" => (Lanes::Clusters { op: reduction(it)?, scan: true }, 2),
            "brcst_active_ir3" => (Lanes::BroadcastActive { cluster }, 2),
            _ => return self.by_lane_number(it, def),
        };
        let rest = (1..sources).map(|source| self.scalar(it, source)).collect::<Result<Values>>()?;
        let results = self
            .vector(it, 0)?
            .into_iter()
            .map(|v| self.compute(Kind::Lanes(lanes), &joined(v, &rest), v.bits))
            .collect();
        self.define(def, results).map(|()| true)
    }

    /// An operation that takes its sources whole, not a component at a time.
    fn whole(&mut self, lanes: Lanes, it: &Intrinsic, sources: usize, def: Def) -> Result<bool> {
        let args = (0..sources).map(|source| self.vector(it, source)).collect::<Result<Vec<_>>>()?;
        self.step(Kind::Lanes(lanes), &args.iter().flatten().copied().collect::<Values>(), def);
        Ok(true)
    }

    fn by_lane_number(&mut self, it: &Intrinsic, def: Def) -> Result<bool> {
        let results = match it.name.as_str() {
            // Only a preamble has this, at its top, where lane 0 is active.
            "elect_any_ir3" => {
                let lane = self.lane();
                Values::from_slice(&[self.alu_with(Op::Ieq, lane, 0)])
            }
            "elect" => {
                let lanes = [self.lane(), self.compute(Kind::Lanes(Lanes::Extreme { last: false }), &[], 32)];
                Values::from_slice(&[self.alu(Op::Ieq, &lanes)])
            }
            "is_subgroup_invocation_lt_amd" => {
                let field = [self.scalar(it, 0)?, self.word(it.uint("base")?), self.word(8)];
                let compared = [self.lane(), self.alu(Op::Ubfe, &field)];
                Values::from_slice(&[self.alu(Op::Ult, &compared)])
            }
            "write_invocation_amd" => {
                let lanes = [self.lane(), self.scalar(it, 2)?];
                let here = self.alu(Op::Ieq, &lanes);
                let pairs = self.vector(it, 0)?.into_iter().zip(self.vector(it, 1)?);
                pairs.map(|(old, new)| self.alu(Op::Bcsel, &[here, new, old])).collect()
            }
            _ => return Ok(false),
        };
        self.define(def, results).map(|()| true)
    }

    fn effect(&mut self, it: &Intrinsic) -> Result<bool> {
        match it.name.as_str() {
            "prefetch_sam_ir3" | "prefetch_tex_ir3" | "prefetch_ubo_ir3" | "preamble_end_ir3" | "nop_amd" => {}
            "barrier" => self.push(Kind::Barrier { workgroup: it.text("execution_scope")? == "WORKGROUP" }, &[], &[]),
            "demote" | "terminate" | "demote_if" | "terminate_if" => {
                let condition = if it.name.ends_with("_if") { self.scalar(it, 0)? } else { self.number(1, 1) };
                self.push(Kind::Discard { demote: it.name.starts_with("demote") }, &[condition], &[]);
            }
            "sendmsg_amd" => {
                let payload = self.scalar(it, 0)?;
                self.push(Kind::Message(it.uint("base")?), &[payload], &[]);
            }
            "export_amd" => {
                let (target, enabled) = (it.uint("target")?, it.uint("enabled_channels")?);
                let compressed = it.uint("flags")? & EXPORT_COMPRESSED != 0;
                let mask =
                    if compressed { u32::from(enabled & 3 != 0) | u32::from(enabled & 12 != 0) << 1 } else { enabled };
                let mask = if target == EXPORT_NULL { 0 } else { mask };
                self.outputs(it, mask, |channel| Output::Export { target, channel, compressed })?;
            }
            "store_output" => {
                let slots = self.fixed(it, 1)?.wrapping_add(it.get("dualsrc").is_some().into());
                let (location, first) = (location(it.text("location")?, slots), it.uint("component")? % 4);
                let half = it.src(0)?.bits == 16;
                let output = |i| Output::Slot { location: location.clone(), component: first + i, half };
                self.outputs(it, it.write_mask()?, output)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn outputs(&mut self, it: &Intrinsic, mask: u32, output: impl Fn(u32) -> Output) -> Result<()> {
        let written = (0..).zip(self.vector(it, 0)?).filter(|(index, _)| mask >> index & 1 == 1);
        let (outputs, values): (Vec<_>, Values) = written.map(|(index, value)| (output(index), value)).unzip();
        self.push(Kind::Output(outputs), &values, &[]);
        Ok(())
    }
}

fn joined(first: Value, rest: &[Value]) -> Values {
    std::iter::once(first).chain(rest.iter().copied()).collect()
}

fn reduction(it: &Intrinsic) -> Result<Op> {
    use Op::*;
    match it.op("reduction_op")? {
        op @ (Iadd | Imul | Imin | Imax | Umin | Umax | Iand | Ior | Ixor | Fadd | Fmul | Fmin | Fmax)
            if op.has_width(it.src(0)?.bits) =>
        {
            Ok(op)
        }
        op => Err(Error::new(format!("`@{}` cannot reduce by `{op}`", it.name))),
    }
}

/// The location that lies some slots after a numbered one.
fn location(name: &str, slots: u32) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match name[stem.len()..].parse::<u32>() {
        Ok(number) => format!("{stem}{}", number.wrapping_add(slots)),
        Err(_) => name.to_owned(),
    }
}

fn system_value(it: &Intrinsic) -> Option<System> {
    let linear = it.get("interp_mode") == Some("INTERP_MODE_NOPERSPECTIVE");
    let at = |perspective, without| System::Barycentric(if linear { without } else { perspective });
    Some(match it.name.strip_prefix("load_")? {
        "barycentric_pixel" => at(Barycentric::PerspectivePixel, Barycentric::LinearPixel),
        "barycentric_centroid" => at(Barycentric::PerspectiveCentroid, Barycentric::LinearCentroid),
        "barycentric_sample" => at(Barycentric::PerspectiveSample, Barycentric::LinearSample),
        "persp_center_rhw_ir3" => System::CenterRhw,
        "frag_coord" | "frag_coord_unscaled_ir3" => System::FragCoord,
        "front_face" => System::FrontFace,
        "sample_id" => System::SampleId,
        "sample_mask_in" => System::SampleMask,
        "frag_shading_rate" => System::ShadingRate,
        "primitive_id" => System::PrimitiveId,
        "vertex_id" => System::VertexId,
        "instance_id" => System::InstanceId,
        "base_vertex" | "first_vertex" => System::BaseVertex,
        "base_instance" => System::BaseInstance,
        "draw_id" => System::DrawId,
        "view_index" => System::ViewIndex,
        "local_invocation_id" => System::LocalId,
        "local_invocation_index" => System::LocalIndex,
        "workgroup_id" => System::WorkgroupId,
        _ => return None,
    })
}
