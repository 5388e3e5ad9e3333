//! The back end for AMD's GFX9 and GFX10.3.
//!
//! `import` reads what is not arithmetic, `select` makes the offers, `flow` handles exec, and `late` turns an allocated
//! function into a [`isa::Program`], which the passes for waits, hazards and fetching complete.

mod backend;
pub mod fetch;
mod files;
mod flow;
mod frequency;
mod fuse;
pub mod hazards;
mod import;
pub mod isa;
mod late;
mod machine;
mod model;
mod select;
pub mod stats;
pub mod waits;

use isa::{Chip, Generation};
use machine::Pseudo;
use model::Model;
use select::calls::Payload;
use select::forms::Form;
use select::names::Usage;

use super::{Backend, Figures, Isa};
use crate::capture::{Gpu, Input};
use crate::cost::CostModel;
use crate::ir::{FormId, Opcode, Program};
use crate::launch::Launch;
use crate::launch::amd::{Denormals, FloatMode, HardwareStage, Interface, Rounding};
use crate::mir::Registers;
use crate::nir::{self, InstrKind, Scalar};
use crate::ops::{self, Op};
use crate::rules::Name;
use crate::schedule::Queue;
use crate::{Error, Result};

/// The target for an AMD GPU under a cost model.
pub fn isa(gpu: Gpu, model: &CostModel) -> Result<Box<dyn Isa>> {
    let generation = if gpu == Gpu::Vega10 { Generation::Gfx9 } else { Generation::Gfx10_3 };
    Ok(Box::new(Amd { generation, model: model.read::<Model>()?.indexed() }))
}

struct Amd {
    generation: Generation,
    model: Model,
}

/// The back end for one shader.
struct Shader<'a> {
    chip: Chip,
    model: &'a Model,
    interface: Interface,
    payloads: Vec<Payload>,
    registers: Registers,
    queues: [Queue; 3],
    float_mode: FloatMode,
    /// Whether every lane is active at the start.
    starts_full: bool,
    /// The lanes in a workgroup of a compute shader.
    workgroup_size: Option<u32>,
    lds_bytes: u32,
    scratch_bytes: u32,
    constant_data: Vec<u8>,
}

impl Shader<'_> {
    fn may_have_helpers(&self) -> bool {
        self.interface.stage == HardwareStage::Pixel
    }
}

impl Isa for Amd {
    fn resolve(&self, name: &str) -> Option<Name> {
        if let Some(form) = Form::parse(name) {
            return Some(Name::Form(FormId(form as u16)));
        } else if let Some(pseudo @ (Pseudo::Same | Pseudo::AsInteger)) = Pseudo::parse(name) {
            return Some(Name::Machine(pseudo.opcode(), 1));
        }
        let usage = Usage::parse(name).filter(|usage| usage.is_selectable())?;
        Some(
            usage
                .op
                .format(self.generation)
                .map_or(Name::Absent, |_| Name::Machine(usage.number(), usage.arity() as u8)),
        )
    }

    fn opcode_name(&self, opcode: Opcode) -> String {
        Pseudo::of(opcode).map_or_else(|| Usage::of(opcode).to_string(), |pseudo| pseudo.spelling().to_owned())
    }

    fn form_name(&self, form: FormId) -> &'static str {
        Form::of(form).spelling()
    }

    fn traits(&self) -> &'static [&'static str] {
        &["gfx10", "flush32", "toward-zero16"]
    }

    fn open(&self, input: &Input, exact: bool) -> Result<(Program, Box<dyn Backend + '_>)> {
        let (shader, interface) = (&input.shader, Interface::of(input)?);
        let chip = Chip { generation: self.generation, wave_size: interface.wave_size };
        let (program, payloads) = import::read(input, &interface, chip, &self.model, exact)?;
        let lanes = import::workgroup_size(shader, &interface);
        let prices = self.model.queues;
        let queue = |in_order| Queue { in_order, wait: prices.wait, stall: prices.stall, run: prices.run };
        let backend = Shader {
            chip,
            model: &self.model,
            payloads,
            registers: files::registers(
                chip,
                lanes,
                shader.stage == nir::Stage::Vertex,
                self.model.objective.vgprs > 0.0,
            ),
            queues: [queue(true), queue(false), Queue { run: 0.0, ..queue(true) }],
            float_mode: float_mode(shader),
            starts_full: import::starts_full(shader, &interface),
            workgroup_size: (interface.stage == HardwareStage::Compute).then_some(lanes),
            lds_bytes: input.lds_size.unwrap_or(shader.shared_size),
            scratch_bytes: shader.scratch_size.next_multiple_of(4),
            constant_data: shader.constant_data.clone(),
            interface,
        };
        Ok((program, Box::new(backend)))
    }

    fn figures(&self, binary: &[u8], launch: &Launch) -> Result<Figures> {
        let Launch::Amd(launch) = launch else { return Err(Error::new("the launch state is not for an AMD GPU")) };
        let chip = Chip { generation: self.generation, wave_size: launch.interface.wave_size };
        if ![32, 64].contains(&chip.wave_size) {
            return Err(Error::new(format!("no wave has {} lanes", chip.wave_size)));
        }
        Ok(figures_of(&stats::measure(&isa::decode(chip, binary)?, None), chip))
    }
}

fn figures_of(stats: &stats::Stats, chip: Chip) -> Figures {
    let occupancy = stats::waves(chip, stats.vgprs, 0);
    let figures = [
        ("instructions", stats.instructions),
        ("code_size", stats.code_size),
        ("vgprs", stats.vgprs),
        ("sgprs", stats.sgprs),
        ("occupancy", occupancy),
        ("exposure", stats.instructions / occupancy.max(1)),
        ("waves", stats.waves),
        ("copies", stats.copies),
        ("branches", stats.branches),
        ("valu", stats.valu),
        ("salu", stats.salu),
        ("vmem", stats.vmem),
        ("smem", stats.smem),
        ("vmem_clauses", stats.vmem_clauses),
        ("smem_clauses", stats.smem_clauses),
        ("latency", stats.latency),
        ("inverse_throughput", stats.inverse_throughput),
    ];
    figures.into_iter().map(|(name, value)| (name, value.into())).collect()
}

/// The mode that a shader runs in: what it demands, and otherwise what is cheapest. 32-bit denormals are flushed, which
/// output scaling and GFX9's multiply-add need. A shader whose only 16-bit floats are conversions toward zero rounds so,
/// and any instruction with a 16-bit result can then convert.
fn float_mode(shader: &nir::Shader) -> FloatMode {
    let demands = shader.float_mode;
    let scalars = shader
        .instrs()
        .filter_map(|instr| if let InstrKind::Alu(alu) = &instr.kind { Some(alu.scalarize()) } else { None });
    let (mut truncates, mut rounds) = (false, false);
    for scalar in scalars.flatten() {
        let Scalar::Op { op, bits, .. } = scalar else { continue };
        let truncating = matches!(op, Op::PackHalf2x16RtzSplit | Op::F2f16Rtz);
        let other_width =
            op.output().kind == ops::Kind::Float && (op.output().width(bits) != 32 || op.is_unsized() && bits == 64);
        truncates |= truncating;
        rounds |= !truncating && (other_width || matches!(op, Op::PackHalf2x16Split | Op::Fquantize2f16));
    }
    // Interpolation, derivatives and reductions round too.
    let rounds_itself = |name: &str| {
        ["load_interpolated_input", "reduce"].contains(&name) || name.starts_with("dd") || name.ends_with("_scan")
    };
    let narrow = |instr: &&nir::Instr| instr.def.is_some_and(|def| def.bits != 32);
    rounds |= shader
        .instrs()
        .filter(narrow)
        .any(|instr| matches!(&instr.kind, InstrKind::Intrinsic(intrinsic) if rounds_itself(&intrinsic.name)));
    let rounding = |toward_zero| if toward_zero { Rounding::TowardZero } else { Rounding::NearestEven };
    let denormals = |keep| if keep { Denormals::Keep } else { Denormals::Flush };
    FloatMode {
        round32: rounding(demands.rounds_toward_zero(32)),
        round16: rounding(demands.rounds_toward_zero(16) || demands.rounds_toward_zero(64) || truncates && !rounds),
        denormals32: denormals(demands.preserves_denormals(32)),
        denormals16: denormals(!demands.flushes_denormals(16) && !demands.flushes_denormals(64)),
    }
}
