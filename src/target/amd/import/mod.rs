//! NIR's intrinsics and texture operations, as calls whose payloads say what code they become.

mod atomics;
mod attributes;
mod image;
mod lanes;
mod memory;
mod scalar_loads;
mod stage;
mod wide;
mod words;

use super::files::loc;
use super::isa::{self, Chip, Inst};
use super::machine::{resource, shape};
use super::model::{Features, Model};
use super::select::calls::Payload;
use super::select::template::{Slot, Template};
use crate::capture::Input;
use crate::ir::{self, Builder, Call, Placement, Program, Spread, Uniformity, ValueId, Values};
use crate::launch::amd::{HardwareStage, Interface};
use crate::nir::{self, AluOp, Def, InstrKind, Intrinsic, Scalar};
use crate::ops::{Flags, Op};
use crate::{Error, Map, Result, Set};

/// The lanes in the workgroup of an NGG shader, at most.
const NGG_WORKGROUP: u32 = 256;

/// The most lanes in one of a shader's workgroups.
pub fn workgroup_size(shader: &nir::Shader, interface: &Interface) -> u32 {
    match interface.stage {
        HardwareStage::Compute => shader.workgroup_size.iter().product(),
        HardwareStage::Ngg => NGG_WORKGROUP,
        _ => interface.wave_size,
    }
}

/// Whether every lane of every wave is active at the top level.
pub fn starts_full(shader: &nir::Shader, interface: &Interface) -> bool {
    interface.stage == HardwareStage::Ngg
        || interface.stage == HardwareStage::Compute
            && workgroup_size(shader, interface).is_multiple_of(interface.wave_size)
}

/// Reads a shader, and returns its program with the payloads of its calls.
pub fn read(
    input: &Input,
    interface: &Interface,
    chip: Chip,
    model: &Model,
    exact: bool,
) -> Result<(Program, Vec<Payload>)> {
    let shader = &input.shader;
    let mut components_read = Map::default();
    for instr in shader.instrs() {
        let mut mark = |value, mask: u32| *components_read.entry(value).or_insert(0) |= mask;
        let InstrKind::Alu(alu) = &instr.kind else {
            instr.uses().into_iter().for_each(|value| mark(value, u32::MAX));
            continue;
        };
        for scalar in alu.scalarize() {
            let components = match &scalar {
                Scalar::Copy(of) => std::slice::from_ref(of),
                Scalar::Op { args, .. } => args,
            };
            components.iter().for_each(|of| mark(of.value, 1 << of.index));
        }
    }
    mark_conditions(&shader.body, &mut components_read);
    let whole = shader.blocks().into_iter().filter(|block| !block.divergent && starts_full(shader, interface));
    let in_full_wave = whole.flat_map(|block| &block.instrs).filter_map(|instr| Some(instr.def?.id)).collect();
    let definitions = shader.definitions();
    let mut reader = Reader {
        input,
        interface,
        chip,
        features: model.features,
        definitions,
        components_read,
        in_full_wave,
        payloads: vec![],
        scaled: Map::default(),
        spans: Default::default(),
    };
    reader.plan_spans(model.loads.spare_bytes);
    let program = ir::import(&shader.body, exact, &mut reader)?;
    Ok((program, reader.payloads))
}

fn mark_conditions(nodes: &[nir::Node], read: &mut Map<nir::ValueId, u32>) {
    for node in nodes {
        match node {
            nir::Node::Block(_) => {}
            nir::Node::If(branch) => {
                read.insert(branch.condition.id, u32::MAX);
                [&branch.then_body, &branch.else_body].into_iter().for_each(|side| mark_conditions(side, read));
            }
            nir::Node::Loop(repeat) => mark_conditions(&repeat.body, read),
        }
    }
}

struct Reader<'a> {
    input: &'a Input,
    interface: &'a Interface,
    chip: Chip,
    features: Features,
    definitions: Vec<Option<&'a nir::Instr>>,
    /// One bit for each component of a value that anything reads.
    components_read: Map<nir::ValueId, u32>,
    /// The values that are computed with every lane active.
    in_full_wave: Set<nir::ValueId>,
    payloads: Vec<Payload>,
    /// The 64-bit values that are a word times a constant.
    scaled: Map<ValueId, wide::Scaled>,
    spans: scalar_loads::Spans,
}

/// How a call's results vary, and how free it is to move.
#[derive(Clone, Copy)]
struct Manner(Spread, Placement);

impl Manner {
    /// A function of its operands alone.
    const PURE: Self = Self(Spread::AtLeast(Uniformity::Wave), Placement::Floating);
    /// A function of its operands and the lane.
    const PER_LANE: Self = Self(Spread::Exactly(Uniformity::Divergent), Placement::Floating);
    /// A function of other lanes' operands.
    const ACROSS: Self = Self(Spread::Exactly(Uniformity::Divergent), Placement::Lanes);
    /// One answer for all the active lanes.
    const WAVE: Self = Self(Spread::Exactly(Uniformity::Wave), Placement::Lanes);
    const EFFECT: Self = Self(Spread::Exactly(Uniformity::Divergent), Placement::Effect);

    /// A load, as uniform as NIR says.
    fn load(def: Def) -> Self {
        Self(Spread::Exactly(if def.divergent { Uniformity::Divergent } else { Uniformity::Wave }), Placement::Pinned)
    }
}

impl ir::Import for Reader<'_> {
    fn instruction(&mut self, instr: &nir::Instr, b: &mut Builder) -> Result<bool> {
        let values = match (&instr.kind, instr.def) {
            (InstrKind::Tex(tex), Some(def)) => Some(self.texture(tex, def, b)?),
            (InstrKind::Intrinsic(intrinsic), def) => self.intrinsic(intrinsic, def, b)?,
            (InstrKind::Alu(alu), Some(def)) if self.features.packed => pairs(alu, def, b)?,
            _ => None,
        };
        if let (Some(def), Some(values)) = (instr.def, &values) {
            if values.len() != usize::from(def.components) || values.iter().any(|&value| b.bits(value) != def.bits) {
                return Err(Error::new(format!(
                    "unsupported result of {} components of {} bits",
                    def.components, def.bits
                )));
            }
            b.define(def.id, values.iter().copied());
        }
        Ok(values.is_some())
    }

    fn operation(&mut self, op: Op, flags: Flags, args: &[ValueId], b: &mut Builder) -> Result<Option<ValueId>> {
        let is_wide = op.output().bits == Some(64) || args.iter().any(|&arg| b.bits(arg) == 64);
        Ok(if is_wide { self.wide(op, flags, args, b) } else { None })
    }
}

impl Reader<'_> {
    fn intrinsic(&mut self, intrinsic: &Intrinsic, def: Option<Def>, b: &mut Builder) -> Result<Option<Values>> {
        let families = [Self::stage_intrinsic, Self::memory_intrinsic, Self::image_intrinsic, Self::lane_intrinsic];
        for family in families {
            if let Some(values) = family(self, intrinsic, def, b)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }

    fn describe(&mut self, payload: Payload, results: &[u8], manner: Manner) -> Call {
        let name = match &payload {
            Payload::Inst(template) => template.shape.op.name(),
            Payload::Argument { .. } => "argument",
            Payload::Discard { .. } => "discard",
            _ => "sequence",
        };
        let known = self.payloads.iter().position(|known| *known == payload);
        let index = known.unwrap_or_else(|| {
            self.payloads.push(payload);
            self.payloads.len() - 1
        });
        Call::new(name, index as u32, results, manner.0, manner.1)
    }

    fn call(&mut self, payload: Payload, results: &[u8], manner: Manner, args: &[ValueId], b: &mut Builder) -> Values {
        b.call(self.describe(payload, results, manner), args)
    }

    /// A call of one instruction, with a 32-bit result for each register that it writes.
    fn inst(&mut self, template: Template, manner: Manner, args: &[ValueId], b: &mut Builder) -> Values {
        let results = vec![if template.at == loc::MASK { 1 } else { 32 }; template.written.into()];
        self.call(Payload::Inst(template), &results, manner, args, b)
    }

    /// An instruction with a name that is put together from NIR's.
    fn named(&self, name: &str) -> Result<Inst> {
        let op = isa::Opcode::named(name).filter(|op| op.format(self.chip.generation).is_some());
        op.map(shape).ok_or_else(|| Error::new(format!("unsupported operation: the target has no `{name}`")))
    }

    /// A value that the program promises is the same in all active lanes, where a scalar operand can have it.
    fn uniform(&mut self, value: ValueId, b: &mut Builder) -> ValueId {
        if b.uniformity(value) != Uniformity::Divergent {
            return value;
        }
        let read = Template::new(shape(isa::op!("v_readfirstlane_b32")), &[Slot::Vector(1)], loc::SCALAR, 1);
        let bits = b.bits(value);
        self.call(Payload::Inst(read.touching(resource::SUBGROUP, 0)), &[bits], Manner::WAVE, &[value], b)[0]
    }

    /// The 32-bit words of a descriptor or a pointer, where a scalar operand can have them.
    fn uniform_words(&mut self, def: Def, count: usize, b: &mut Builder) -> Result<Values> {
        let words: Values = b.get(def.id)?.into_iter().flat_map(|value| b.words(value)).collect();
        if words.len() < count || def.bits < 32 {
            return Err(Error::new(format!("{} is not {count} words wide", def.id)));
        }
        Ok(words[..count].iter().map(|&word| self.uniform(word, b)).collect())
    }

    /// One bit for each component of a result that anything reads.
    fn read_mask(&self, def: Def) -> u32 {
        self.components_read.get(&def.id).map_or(0, |mask| mask & ((1 << def.components) - 1))
    }

    /// The two terms of a sum that NIR says does not wrap.
    fn exact_terms(&self, def: Def, b: &mut Builder) -> Result<Option<[ValueId; 2]>> {
        let Some(InstrKind::Alu(alu)) = self.definitions[def.id.index()].map(|instr| &instr.kind) else {
            return Ok(None);
        };
        if !alu.nuw || alu.op != AluOp::Each(Op::Iadd) || def.components != 1 {
            return Ok(None);
        }
        let mut term = |at: usize| Ok::<_, Error>(b.get(alu.srcs[at].def.id)?[usize::from(alu.srcs[at].swizzle[0])]);
        Ok(Some([term(0)?, term(1)?]))
    }
}

/// Arithmetic on a pair of halves, passed through the word that holds both, which lets rules find the packed instruction.
fn pairs(alu: &nir::Alu, def: Def, b: &mut Builder) -> Result<Option<Values>> {
    use Op::*;
    let packs = matches!(
        alu.op,
        AluOp::Each(
            Fadd | Fsub
                | Fmul
                | Ffma
                | Fmin
                | Fmax
                | Fsat
                | Iadd
                | Isub
                | Imul
                | Imin
                | Imax
                | Umin
                | Umax
                | Ishl
                | Ushr
                | Ishr
                | Iand
                | Ior
                | Ixor
        )
    );
    let (AluOp::Each(op), true, 16, 2) = (alu.op, packs, def.bits, def.components) else { return Ok(None) };
    let mut halves = Values::new();
    for half in 0..2 {
        let args = alu
            .srcs
            .iter()
            .map(|src| Ok(b.get(src.def.id)?[usize::from(src.swizzle[half])]))
            .collect::<Result<Values>>()?;
        halves.push(b.float(op, alu.flags, &args));
    }
    let word = b.alu(Pack322x16Split, &halves);
    Ok(Some([Unpack322x16SplitX, Unpack322x16SplitY].into_iter().map(|half| b.alu(half, &[word])).collect()))
}

/// The result of an intrinsic that must have one.
fn result(intrinsic: &Intrinsic, def: Option<Def>) -> Result<Def> {
    def.ok_or_else(|| Error::new(format!("`@{}` needs a result", intrinsic.name)))
}

/// The first component of a source.
fn source(intrinsic: &Intrinsic, at: usize, b: &mut Builder) -> Result<ValueId> {
    b.scalar(intrinsic.src(at)?.id)
}

/// The first component of a source that must have a width.
fn sized_source(intrinsic: &Intrinsic, at: usize, bits: u8, b: &mut Builder) -> Result<ValueId> {
    let value = source(intrinsic, at, b)?;
    if b.bits(value) == bits {
        Ok(value)
    } else {
        Err(Error::new(format!("source {at} of `@{}` must have {bits} bits", intrinsic.name)))
    }
}

/// An operation whose last operand is a 32-bit constant.
fn with_constant(b: &mut Builder, op: Op, value: ValueId, constant: u32) -> ValueId {
    let constant = b.constant(32, constant.into());
    b.alu(op, &[value, constant])
}

/// A 32-bit sum with a constant, which may be zero.
fn plus(b: &mut Builder, value: ValueId, constant: u32) -> ValueId {
    if constant == 0 { value } else { with_constant(b, Op::Iadd, value, constant) }
}
