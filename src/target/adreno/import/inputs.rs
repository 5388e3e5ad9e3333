//! Inputs, system values, outputs and discards.

use super::super::calls::{Arg, Operation, Template};
use super::super::consts::Token;
use super::super::isa::{Type, field, reg};
use super::super::names::resource;
use super::{EACH_LANE, Output, Reader, Site};
use crate::ir::{BlockId, Builder, Call, Placement, Spread, Uniformity, ValueId, Values};
use crate::launch::adreno::{InputKind, Register};
use crate::mir::Source;
use crate::nir::Stage;
use crate::ops::{Flags, Op};
use crate::{Error, Result};

/// The most workgroups along one axis of a dispatch.
const MOST_WORKGROUPS: u32 = 65535;
/// The most lanes in a workgroup.
const MOST_INVOCATIONS: u32 = 1024;
/// The hardware gives a fragment's position in this fraction of a pixel.
const SUBPIXEL: f32 = 1.0 / 16.0;

impl Reader<'_> {
    /// The value that is `component` registers after `first` when the shader starts.
    pub(super) fn given(
        &mut self,
        first: Register,
        component: u8,
        spread: Spread,
        most: u32,
        b: &mut Builder,
    ) -> ValueId {
        let register = Register { number: first.number.wrapping_add(component), ..first };
        let call = self.describe(
            "input",
            Operation::Input(register),
            &[if first.half { 16 } else { 32 }],
            spread,
            Placement::Floating,
        );
        b.call(Call { most, ..call }, &[])[0]
    }

    /// The components of an input. Those that the hardware does not supply are undefined.
    fn input(&mut self, kind: InputKind, b: &mut Builder) -> Values {
        let input = self.found.interface.input(kind).cloned();
        let Some(input) = input else { return [b.undefined(32); 4][..].into() };
        let component = |at: u8| match kind {
            _ if input.mask >> at & 1 == 0 => b.undefined(32),
            InputKind::WorkgroupId => {
                self.given(input.register, at, Spread::Exactly(Uniformity::Wave), MOST_WORKGROUPS, b)
            }
            // Mesa's hash leaves the workgroup's size out, so an override may also run in workgroups of another.
            InputKind::LocalInvocationId if self.found.kept.is_some() => {
                self.given(input.register, at, EACH_LANE, MOST_INVOCATIONS - 1, b)
            }
            InputKind::LocalInvocationId => {
                let size = self
                    .shader
                    .workgroup_size
                    .get(usize::from(at))
                    .filter(|_| !self.shader.has("workgroup_size_variable"));
                self.given(input.register, at, EACH_LANE, size.map_or(u32::MAX, |size| size.wrapping_sub(1)), b)
            }
            _ => self.given(input.register, at, EACH_LANE, u32::MAX, b),
        };
        (0..4).map(component).collect()
    }

    fn system_value(&mut self, kind: InputKind, b: &mut Builder) -> Values {
        let mut values = self.input(kind, b);
        match kind {
            InputKind::FragCoord => {
                let scale = b.constant(32, SUBPIXEL.to_bits().into());
                for axis in &mut values[..2] {
                    let whole = b.float(Op::U2f32, Flags::NONE, &[*axis]);
                    *axis = b.float(Op::Fmul, Flags::NONE, &[whole, scale]);
                }
            }
            InputKind::FrontFace => {
                let zero = b.constant(b.bits(values[0]), 0);
                values[0] = b.alu(Op::Ieq, &[values[0], zero]);
            }
            InputKind::SampleId => values[0] = b.alu(Op::U2u32, &values[..1]),
            _ => {}
        }
        values
    }

    fn load_input(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, (slot, base, first)) = (site.def()?, self.definitions.slot(site.intrinsic)?);
        if self.shader.stage != Stage::Fragment {
            let attribute = slot.strip_prefix("VERT_ATTRIB_GENERIC").and_then(|number| number.parse().ok());
            let attribute = attribute.ok_or_else(|| Error::new(format!("unsupported input `{slot}`")))?;
            return Ok(self.input(InputKind::Attribute(attribute), b)[first as usize..].into());
        }
        let flat = site.intrinsic.name == "load_input";
        let weights = if flat { Values::new() } else { site.words(0, b)? };
        if !matches!(def.bits, 16 | 32) || !flat && (weights.len() != 2 || b.bits(weights[0]) != 32) {
            return Err(site.unsupported("this width"));
        }
        // A varying is read in the first block, unless its weights come later.
        let stays = weights.iter().any(|&weight| b.home(weight) > BlockId::ENTRY);
        let load = |location: u32| {
            let at = Arg::Given(Source::Imm(location));
            let load = if flat {
                Template::named("flat.b", &[at, at])
            } else {
                Template::named("bary.f", &[at, Arg::Vector(2)])
            };
            self.call(
                load,
                &weights,
                &[def.bits],
                (EACH_LANE, if stays { Placement::Pinned } else { Placement::Floating }),
                b,
            )[0]
        };
        Ok((4 * base + first..).take(def.components.into()).map(load).collect())
    }

    fn store_output(&mut self, site: Site, b: &mut Builder) -> Result<()> {
        let (slot, _, first) = self.definitions.slot(site.intrinsic)?;
        let (source, mask) = (site.intrinsic.src(0)?, site.intrinsic.write_mask()?);
        let block = &b.program().skeleton.blocks[b.block()];
        if !matches!(source.bits, 16 | 32) || mask << first > 0xf || block.branch_depth > 0 || block.loop_depth > 0 {
            return Err(site.unsupported("this width, these components, or under control flow"));
        }
        let (outputs, half) = (&mut self.found.outputs, source.bits == 16);
        let place = outputs.iter().position(|output| output.slot == slot).unwrap_or_else(|| {
            let target = slot
                .strip_prefix("FRAG_RESULT_DATA")
                .and_then(|number| number.parse().ok())
                .filter(|&number| number < 8);
            let kept = self.found.kept.iter().flat_map(|kept| &kept.outputs).find(|kept| kept.slot == slot).cloned();
            outputs.push(Output { slot, target, mask: 0, defined: 0, half, kept });
            self.outputs.push([None; 4]);
            outputs.len() - 1
        });
        if outputs[place].half != half {
            return Err(site.unsupported("two widths in one slot"));
        }
        if let Some(kept) = outputs[place].kept.as_ref().filter(|kept| mask << first & !u32::from(kept.aliased) != 0) {
            let last = u32::from(kept.register.number) + (mask << first).ilog2();
            if kept.register.half != half || last >= reg::SHARED {
                return Err(Error::new(format!(
                    "Mesa's `outputs:` line has {}, which cannot hold this",
                    kept.register
                )));
            }
        }
        outputs[place].mask |= (mask << first) as u8;
        for (at, value) in site.words(0, b)?.into_iter().enumerate().filter(|(at, _)| mask >> at & 1 != 0) {
            self.outputs[place][first as usize + at] = Some(value);
        }
        Ok(())
    }

    /// Reads an intrinsic that concerns the shader's interface.
    pub(super) fn inputs(&mut self, site: Site, b: &mut Builder) -> Result<Option<Values>> {
        if let Some(kind) = InputKind::of(site.intrinsic) {
            return Ok(Some(self.system_value(kind, b)));
        }
        let parameter = |reader: &mut Self, at: u32, b: &mut Builder| {
            [reader.word(Token::Fixed(reader.found.consts.driver.start + at), b)][..].into()
        };
        Ok(Some(match site.intrinsic.name.as_str() {
            "load_input" | "load_interpolated_input" => self.load_input(site, b)?,
            "store_output" => self.store_output(site, b).map(|()| Values::new())?,
            "load_draw_id" => parameter(self, 0, b),
            "load_first_vertex" | "load_base_vertex" => parameter(self, 1, b),
            "load_base_instance" => parameter(self, 2, b),
            "load_sample_pos_from_id" => {
                let position = Template::named("rgetpos", &[Arg::Vector(1)]).with(field::TEX_TYPE, Type::F32 as u32);
                self.call(position, &[site.sized(0, 32, b)?], &[32; 2], (EACH_LANE, Placement::Lanes), b)
            }
            name @ ("demote" | "terminate" | "demote_if" | "terminate_if") => {
                let condition = if name.ends_with("_if") { site.sized(0, 1, b)? } else { b.constant(1, 1) };
                let kill = Template::named("kill", &[Arg::Predicate]).ordered(0, resource::LANES);
                self.call(kill, &[condition], &[], (EACH_LANE, Placement::Kill), b)
            }
            _ => return Ok(None),
        }))
    }
}
