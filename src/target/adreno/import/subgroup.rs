//! Operations across lanes: derivatives, exchanges, votes and scans.

use super::super::calls::{Arg, Operation, Template};
use super::super::isa::{self, Flags, Type, field};
use super::super::names::{self, Details, Pseudo, resource};
use super::texture::data_type;
use super::{EACH_LANE, Reader, Site, joined, narrowed, widened, widths};
use crate::Result;
use crate::ir::{Builder, Call, Placement, Spread, Uniformity, ValueId, Values, float_bits};
use crate::mir::Source;
use crate::ops::{Kind, Op, mask};

/// The highest lane of a wave.
const LAST_LANE: u32 = 127;

/// The instruction that combines two values in a scan, and the value that changes nothing.
fn combiner(op: Op, bits: u8) -> Option<(&'static str, u32)> {
    let (ones, float) = (mask(bits) as u32, |number| float_bits(bits, number));
    Some(match op {
        Op::Iadd => ("add.u", 0),
        Op::Imul => (if bits == 32 { "mull.u" } else { "mul.s24" }, 1),
        Op::Umin => ("min.u", ones),
        Op::Umax => ("max.u", 0),
        Op::Imin => ("min.s", ones >> 1),
        Op::Imax => ("max.s", ones ^ ones >> 1),
        Op::Iand => ("and.b", ones),
        Op::Ior => ("or.b", 0),
        Op::Ixor => ("xor.b", 0),
        Op::Fadd => ("add.f", 0),
        Op::Fmul => ("mul.f", float(1.0)?),
        Op::Fmin => ("min.f", float(f64::INFINITY)?),
        Op::Fmax => ("max.f", float(f64::NEG_INFINITY)?),
        _ => return None,
    })
}

/// The type in which lanes exchange a value.
fn raw_type(bits: u8) -> u32 {
    (if bits == 32 { Type::U32 } else { Type::U16 }) as u32
}

impl Reader<'_> {
    /// Calls an instruction whose result depends on which lanes are active.
    fn across(&mut self, template: Template, args: &[ValueId], results: &[u8], b: &mut Builder) -> Values {
        let uniform = template.shared || matches!(names::pseudo(template.op), Some(Pseudo::Any | Pseudo::All));
        let spread = if uniform { Spread::Exactly(Uniformity::Wave) } else { EACH_LANE };
        self.call(template.ordered(resource::LANES, 0), args, results, (spread, Placement::Lanes), b)
    }

    /// Passes each word of source 0 through `exchange`.
    fn each_word(
        &mut self,
        site: Site,
        b: &mut Builder,
        mut exchange: impl FnMut(&mut Self, ValueId, &mut Builder) -> ValueId,
    ) -> Result<Values> {
        let words = site.words(0, b)?.into_iter().map(|word| exchange(self, word, b)).collect();
        Ok(joined(site.def()?, words, b))
    }

    /// Gives all lanes one lane's source 0, through a shared register. `before` and `after` are the other operands.
    fn broadcast(
        &mut self,
        site: Site,
        template: Template,
        before: &[ValueId],
        after: &[ValueId],
        b: &mut Builder,
    ) -> Result<Values> {
        let template = Template { shared: true, ..template }.flagged(Flags::HELPERS);
        self.each_word(site, b, |reader, word, b| {
            let args = [before, &[widened(word, b)], after].concat();
            let read = reader.across(template.clone(), &args, &[32], b)[0];
            narrowed(read, b.bits(word), b)
        })
    }

    /// Gives each lane another's source 0. `more` makes any further operand, given the width of the first.
    fn exchange(
        &mut self,
        site: Site,
        template: Template,
        more: impl Fn(u8, &mut Builder) -> Option<ValueId>,
        b: &mut Builder,
    ) -> Result<Values> {
        let ty =
            if names::row(template.op).is_some_and(|row| row.category() == 5) { field::TEX_TYPE } else { field::TYPE };
        self.each_word(site, b, |reader, word, b| {
            let bits = b.bits(word);
            let args: Values = [word].into_iter().chain(more(bits, b)).collect();
            reader.across(template.clone().with(ty, raw_type(bits)), &args, &[bits], b)[0]
        })
    }

    fn scan(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, name) = (site.def()?, site.intrinsic.name.as_str());
        let combiner =
            combiner(site.intrinsic.op("reduction_op")?, def.bits).filter(|_| matches!(def.bits, 1 | 16 | 32));
        let (combine, identity) = combiner.ok_or_else(|| site.unsupported("this operation or width"))?;
        let sources = 1 + usize::from(name.starts_with("exclusive"));
        let args = (0..sources).map(|at| site.sized(at, def.bits, b)).collect::<Result<Values>>()?;
        let details =
            Details { fields: identity.into(), flags: Flags::NONE, extra: Some(isa::Opcode::named(combine).0.into()) };
        let shared = name.starts_with("reduce");
        let scan = Template { details, shared, ..Template::new(Pseudo::ScanClusters, &[Arg::Vector(1); 2][..sources]) };
        let result = self.across(scan, &args, &[if shared { 32 } else { def.bits }], b)[0];
        Ok([if shared { narrowed(result, def.bits, b) } else { result }][..].into())
    }

    /// Reads an intrinsic that works across lanes.
    pub(super) fn subgroup(&mut self, site: Site, b: &mut Builder) -> Result<Option<Values>> {
        let (name, one) = (site.intrinsic.name.as_str(), Arg::Vector(1));
        Ok(Some(match name {
            "ddx" | "ddx_coarse" | "ddx_fine" | "ddy" | "ddy_coarse" | "ddy_fine" => {
                let opcode = format!("ds{}{}", &name[2..3], if name.ends_with("fine") { "pp.1" } else { "" });
                self.each_word(site, b, |reader, word, b| {
                    let derivative = Template::named(&opcode, &[one])
                        .with(field::TEX_TYPE, data_type(Kind::Float, b.bits(word)) as u32);
                    reader.call(derivative, &[word], &[b.bits(word)], (EACH_LANE, Placement::Lanes), b)[0]
                })?
            }
            "quad_swap_horizontal" => {
                self.exchange(site, Template::named("quad_shuffle.horiz", &[one]), |_, _| None, b)?
            }
            "quad_swap_vertical" => {
                self.exchange(site, Template::named("quad_shuffle.vert", &[one]), |_, _| None, b)?
            }
            "quad_swap_diagonal" => {
                self.exchange(site, Template::named("quad_shuffle.diag", &[one]), |_, _| None, b)?
            }
            "quad_broadcast" => {
                let lane = site.sized(1, 32, b)?;
                let lane = |bits, b: &mut Builder| Some(narrowed(lane, if bits == 32 { 32 } else { 16 }, b));
                self.exchange(site, Template::named("quad_shuffle.brcst", &[one; 2]), lane, b)?
            }
            "rotate" | "shuffle_up_uniform_ir3" | "shuffle_down_uniform_ir3" | "shuffle_xor_uniform_ir3" => {
                if site.intrinsic.flag("cluster_size") {
                    return Err(site.unsupported("clusters"));
                }
                let opcode = match name {
                    "shuffle_xor_uniform_ir3" => "shfl.xor",
                    "shuffle_up_uniform_ir3" => "shfl.rup",
                    _ => "shfl.rdown",
                };
                let distance = site.sized(1, 32, b)?;
                self.exchange(site, Template::named(opcode, &[one, Arg::Small]), |_, _| Some(distance), b)?
            }
            "brcst_active_ir3" => {
                let (def, opcode) = (site.def()?, format!("brcst.active.w{}", site.intrinsic.uint("cluster_size")?));
                let opcode = isa::Opcode::find(&opcode)
                    .filter(|_| def.bits <= 32)
                    .ok_or_else(|| site.unsupported("this cluster size or width"))?;
                // Lanes that receive nothing keep the default, which is in the result's register.
                let template = Template { tied: Some(1), ..Template::new(opcode, &[one; 2]) }
                    .with(field::TEX_TYPE, raw_type(def.bits));
                self.across(template, &[site.sized(1, def.bits, b)?, site.sized(0, def.bits, b)?], &[def.bits], b)
            }
            "reduce_clusters_ir3" | "inclusive_scan_clusters_ir3" | "exclusive_scan_clusters_ir3" => {
                self.scan(site, b)?
            }
            "read_first_invocation" => self.broadcast(site, Template::named("mov.u32u32", &[one]), &[], &[], b)?,
            "read_getlast_ir3" => self.broadcast(site, Template::new(Pseudo::ReadLast, &[one]), &[], &[], b)?,
            "read_invocation_cond_ir3" => self.broadcast(
                site,
                Template::new(Pseudo::ReadWhere, &[Arg::Predicate, one]),
                &[site.sized(1, 1, b)?],
                &[],
                b,
            )?,
            "read_invocation" => match site.constant(1, b)? {
                Some(lane) => self.broadcast(
                    site,
                    Template::named("movs.u32u32", &[one, Arg::Given(Source::Imm(lane & LAST_LANE))]),
                    &[],
                    &[],
                    b,
                )?,
                None => {
                    let lane = narrowed(site.sized(1, 32, b)?, 16, b);
                    self.broadcast(site, Template::named("movs.u32u32", &[one, Arg::Address]), &[], &[lane], b)?
                }
            },
            "vote_any" | "vote_all" => {
                let vote = Template::new(if name == "vote_any" { Pseudo::Any } else { Pseudo::All }, &[Arg::Predicate]);
                self.across(vote, &[site.sized(0, 1, b)?], &[1], b)
            }
            "elect" | "elect_any_ir3" => self.across(
                Template::new(Pseudo::Elect, &[]).flagged(Flags::HELPERS.when(name == "elect")),
                &[],
                &[1],
                b,
            ),
            "ballot" => {
                let (def, condition) = (site.def()?, site.sized(0, 1, b)?);
                let words = &[32; 4][..widths(def).len().min(4)];
                let words = match b.constant_of(condition) {
                    Some(1) => self.across(Template { shared: true, ..Template::named("movmsk", &[]) }, &[], words, b),
                    _ => self.across(
                        Template { shared: true, ..Template::new(Pseudo::Ballot, &[Arg::Predicate]) },
                        &[condition],
                        words,
                        b,
                    ),
                };
                joined(def, words, b)
            }
            "load_subgroup_invocation" => {
                let lane = Operation::Template(Template::named("getfiberid", &[]).with(field::TYPE, Type::U32 as u32));
                b.call(
                    Call { most: LAST_LANE, ..self.describe("getfiberid", lane, &[32], EACH_LANE, Placement::Lanes) },
                    &[],
                )
            }
            _ => return Ok(None),
        }))
    }
}
