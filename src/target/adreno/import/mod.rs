//! Reads ir3's NIR into the IR, and undoes Mesa's preamble on the way.
//!
//! The preamble's instructions are read as if they opened the shader. A const that it stores is then simply the value
//! stored, and a const that it copies is a dword of a buffer. Extraction decides anew what is computed ahead.

mod global;
mod inputs;
mod memory;
mod preamble;
mod registers;
mod subgroup;
mod texture;

use std::ops::Range;

use super::calls::{Operation, Template};
use super::consts::Sources;
use super::isa::Instr;
use crate::capture::Input;
use crate::ir::{self, Builder, Call, Placement, Program, Spread, Uniformity, ValueId, Values};
use crate::launch::adreno::{self, Interface, Kept};
use crate::nir::{self, Def, InstrKind, Intrinsic};
use crate::ops::{Flags, FloatMode, Op};
use crate::{Error, Map, Result};

/// A result that each lane has for itself.
const EACH_LANE: Spread = Spread::Exactly(Uniformity::Divergent);

/// An output slot.
#[derive(Clone, Debug)]
pub struct Output {
    /// NIR's name for it.
    pub slot: String,
    /// The render target, if it is a colour.
    pub target: Option<u32>,
    /// The components that are written.
    pub mask: u8,
    /// Those of them whose value is defined.
    pub defined: u8,
    /// Whether they are 16 bits wide.
    pub half: bool,
    /// In a drop-in, where it must be.
    pub kept: Option<adreno::Output>,
}

impl Output {
    /// Whether a component must be aliased, or must not be. Only a drop-in has no choice.
    pub fn must_alias(&self, component: u32) -> Option<bool> {
        self.kept.as_ref().map(|kept| kept.aliased >> component & 1 == 1)
    }
}

/// What the back end keeps of the NIR.
#[derive(Debug, Default)]
pub struct Imported {
    /// What stays as captured.
    pub interface: Interface,
    /// In a drop-in, what Mesa chose.
    pub kept: Option<Kept>,
    /// What each call does, by its payload.
    pub operations: Vec<Operation>,
    /// The output slots.
    pub outputs: Vec<Output>,
    /// What consts are filled from.
    pub consts: Sources,
    /// The preamble's instructions that warm the descriptor cache, each with what `a1.x` must hold for it.
    pub prefetches: Vec<(Instr, Option<u32>)>,
    /// The full registers that hold arrays with a computed index.
    pub arrays: Range<u32>,
    /// The bytes of private memory that the shader addresses itself.
    pub private_memory: u32,
    /// The data that follows the code.
    pub constant_data: Vec<u8>,
    /// How floats must round.
    pub float_mode: FloatMode,
    /// Whether the workgroup meets at a barrier.
    pub has_barrier: bool,
    /// Whether helper lanes are launched.
    pub has_helpers: bool,
}

impl Imported {
    /// The vec4 registers that the launch state names: those of the inputs, and of a drop-in's outputs.
    pub fn fixed_registers(&self) -> u32 {
        let outputs = self.kept.iter().flat_map(|kept| &kept.outputs);
        let outputs = outputs.flat_map(|output| output.register.masked_units(output.mask & !output.aliased));
        outputs.chain(self.interface.given_units()).max().map_or(0, |last| last / 8 + 1)
    }

    /// Whether the preamble will run early, whatever it holds.
    pub fn must_run_early(&self) -> bool {
        self.kept.as_ref().is_some_and(|kept| kept.early_preamble)
    }
}

/// Reads a shader.
pub fn import(input: &Input, kept: Option<Kept>, exact: bool) -> Result<(Program, Imported)> {
    let shader = &input.shader;
    let found = Imported {
        interface: Interface::of(input)?,
        kept,
        private_memory: shader.scratch_size,
        constant_data: shader.constant_data.clone(),
        float_mode: shader.float_mode,
        has_helpers: shader.stage == nir::Stage::Fragment && shader.has("needs_coarse_quad_helper_invocations"),
        ..Imported::default()
    };
    let (body, preamble) = preamble::inline(&shader.body);
    let mut reader = Reader {
        shader,
        definitions: adreno::Values(shader.definitions()),
        found,
        payloads: Map::default(),
        preamble,
        registers: Map::default(),
        outputs: Vec::new(),
        line: 0,
    };
    reader.survey_consts();
    let program = ir::import(&body, exact, &mut reader)?;
    Ok((program, reader.found))
}

struct Reader<'a> {
    shader: &'a nir::Shader,
    definitions: adreno::Values<'a>,
    found: Imported,
    payloads: Map<Operation, u32>,
    preamble: preamble::Preamble,
    /// Where each of NIR's registers is.
    registers: Map<nir::ValueId, registers::Storage>,
    /// The latest value of each component of each output slot.
    outputs: Vec<[Option<ValueId>; 4]>,
    /// The line of the instruction being read.
    line: u32,
}

/// An intrinsic with its result, if it has one.
#[derive(Clone, Copy)]
struct Site<'a> {
    intrinsic: &'a Intrinsic,
    result: Option<Def>,
}

impl Site<'_> {
    fn def(&self) -> Result<Def> {
        self.result.ok_or_else(|| Error::new(format!("`@{}` needs a result", self.intrinsic.name)))
    }

    /// The first component of a source.
    fn scalar(&self, index: usize, b: &mut Builder) -> Result<ValueId> {
        b.scalar(self.intrinsic.src(index)?.id)
    }

    /// The same, which must be `bits` wide.
    fn sized(&self, index: usize, bits: u8, b: &mut Builder) -> Result<ValueId> {
        let value = self.scalar(index, b)?;
        if b.bits(value) == bits { Ok(value) } else { Err(self.unsupported(&format!("source {index} at this width"))) }
    }

    /// The components of a source, with each of 64 bits as two.
    fn words(&self, index: usize, b: &mut Builder) -> Result<Values> {
        Ok(b.get(self.intrinsic.src(index)?.id)?.into_iter().flat_map(|part| b.words(part)).collect())
    }

    fn constant(&self, index: usize, b: &mut Builder) -> Result<Option<u32>> {
        let value = self.scalar(index, b)?;
        Ok(b.constant_of(value).map(|value| value as u32))
    }

    /// Its `base`, or 0 if it has none.
    fn base(&self) -> Result<u32> {
        self.intrinsic.get("base").map_or(Ok(0), |_| self.intrinsic.uint("base"))
    }

    fn unsupported(&self, what: &str) -> Error {
        Error::new(format!("`@{}` is not supported with {what}", self.intrinsic.name))
    }
}

/// The widths of the registers that hold a result.
fn widths(def: Def) -> Vec<u8> {
    vec![def.bits.min(32); usize::from(def.components) * usize::from(def.bits.div_ceil(32))]
}

/// The components of a result, given its words.
fn joined(def: Def, words: Values, b: &mut Builder) -> Values {
    if def.bits == 64 { words.chunks_exact(2).map(|pair| b.join(pair[0], pair[1])).collect() } else { words }
}

/// `value` plus a constant.
fn plus(value: ValueId, more: u32, b: &mut Builder) -> ValueId {
    let constant = b.constant(32, more.into());
    if more == 0 { value } else { b.alu(Op::Iadd, &[value, constant]) }
}

/// A value of at most 32 bits, zero-extended.
fn widened(value: ValueId, b: &mut Builder) -> ValueId {
    match b.bits(value) {
        32 => value,
        1 => b.alu(Op::B2i32, &[value]),
        _ => b.alu(Op::U2u32, &[value]),
    }
}

/// The value of `bits` bits that [`widened`] made a word of.
fn narrowed(word: ValueId, bits: u8, b: &mut Builder) -> ValueId {
    let zero = b.constant(32, 0);
    match bits {
        1 => b.alu(Op::Ine, &[word, zero]),
        8 => b.alu(Op::U2u8, &[word]),
        16 => b.alu(Op::U2u16, &[word]),
        _ => word,
    }
}

/// How uniform the result of a load is, by NIR's account.
fn spread(def: Def) -> Spread {
    Spread::AtLeast(if def.divergent { Uniformity::Divergent } else { Uniformity::Wave })
}

impl Reader<'_> {
    /// A call of an operation, with no bound on its results.
    fn describe(
        &mut self,
        name: &'static str,
        operation: Operation,
        results: &[u8],
        spread: Spread,
        placement: Placement,
    ) -> Call {
        let operations = &mut self.found.operations;
        let payload = *self.payloads.entry(operation).or_insert_with_key(|operation| {
            operations.push(operation.clone());
            operations.len() as u32 - 1
        });
        Call::new(name, payload, results, spread, placement)
    }

    /// Calls one instruction.
    fn call(
        &mut self,
        template: Template,
        args: &[ValueId],
        results: &[u8],
        manner: (Spread, Placement),
        b: &mut Builder,
    ) -> Values {
        let name = super::names::row(template.op).map_or("macro", |row| row.name());
        b.call(self.describe(name, Operation::Template(template), results, manner.0, manner.1), args)
    }

    /// Calls an instruction that has an effect and no result.
    fn effect(&mut self, template: Template, args: &[ValueId], b: &mut Builder) -> Values {
        self.call(template, args, &[], (EACH_LANE, Placement::Effect), b)
    }

    /// How to treat a read of something that the shader never changes. It may run ahead of the draw if its operands
    /// can, and if it is `harmless` there or every lane runs it anyway.
    fn unchanging(&self, def: Def, args: &[ValueId], harmless: bool, b: &Builder) -> (Spread, Placement) {
        // An early preamble runs even if no lane does, so a drop-in adds only harmless reads to Mesa's.
        let may_add = !self.found.must_run_early() || self.in_preamble();
        let everywhere = harmless || may_add && b.block() == ir::BlockId::ENTRY;
        if everywhere && args.iter().all(|&arg| b.uniformity(arg) == Uniformity::Draw) {
            (Spread::AtLeast(Uniformity::Draw), Placement::Floating)
        } else {
            (spread(def), Placement::Lanes)
        }
    }

    /// The set and the index of a descriptor. One that the driver binds has no set.
    fn descriptor(&self, handle: Def, b: &mut Builder) -> Result<(Option<u32>, ValueId)> {
        let set = match self.definitions.0[handle.id.index()].map(|instr| &instr.kind) {
            Some(InstrKind::Intrinsic(resource)) if resource.name == "bindless_resource_ir3" => {
                Some(resource.uint("desc_set")?)
            }
            _ => None,
        };
        match (set, handle.bits) {
            (Some(8..), _) => Err(Error::new("there are only eight descriptor sets")),
            (_, 32) => Ok((set, b.scalar(handle.id)?)),
            _ => Err(Error::new("a descriptor's index must have 32 bits")),
        }
    }

    fn intrinsic(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        if site.intrinsic.name == "bindless_resource_ir3" {
            return Ok([site.scalar(0, b)?][..].into());
        }
        let readers = [Self::consts, Self::inputs, Self::memory, Self::registers, Self::subgroup];
        let read = readers.into_iter().find_map(|read| read(self, site, b).transpose());
        read.unwrap_or_else(|| Err(Error::new(format!("unsupported intrinsic `@{}`", site.intrinsic.name))))
    }
}

impl ir::Import for Reader<'_> {
    fn instruction(&mut self, instr: &nir::Instr, b: &mut Builder) -> Result<bool> {
        self.line = instr.line;
        let values = match (&instr.kind, instr.def) {
            (InstrKind::Intrinsic(intrinsic), result) => self.intrinsic(Site { intrinsic, result }, b)?,
            (InstrKind::Tex(tex), Some(def)) => self.texture(tex, def, b)?,
            _ => return Ok(false),
        };
        if let Some(def) = instr.def {
            let values = &values[..values.len().min(def.components.into())];
            if values.len() < def.components.into() || values.iter().any(|&value| b.bits(value) != def.bits) {
                return Err(Error::new("this instruction is not supported with a result of this shape"));
            }
            b.define(def.id, values.iter().copied());
        }
        Ok(true)
    }

    /// This GPU's `ffma` rounds its product, and its `andg` also takes booleans.
    fn operation(&mut self, op: Op, flags: Flags, args: &[ValueId], b: &mut Builder) -> Result<Option<ValueId>> {
        if op == Op::AndgIr3 && b.bits(args[0]) == 1 {
            let both = b.alu(Op::Iand, &args[..2]);
            return Ok(Some(b.alu(Op::Ior, &[both, args[2]])));
        }
        Ok((op == Op::Ffma && b.bits(args[0]) < 64).then(|| {
            let product = b.float(Op::Fmul, flags, &args[..2]);
            b.float(Op::Fadd, flags, &[product, args[2]])
        }))
    }

    fn end(&mut self, b: &mut Builder) -> Result<()> {
        for (slot, components) in (0..).zip(std::mem::take(&mut self.outputs)) {
            for (component, value) in (0..).zip(components) {
                // The hardware looks up an aliased component even if its value does not matter.
                let output = &self.found.outputs[slot as usize];
                let filler = (output.must_alias(component) == Some(true)).then_some(if output.half { 16 } else { 32 });
                let value = value.filter(|&value| !b.is_undefined(value));
                let Some(value) = value.or_else(|| filler.map(|bits| b.constant(bits, 0))) else { continue };
                self.found.outputs[slot as usize].defined |= 1 << component;
                b.call(
                    self.describe("output", Operation::Output { slot, component }, &[], EACH_LANE, Placement::Effect),
                    &[value],
                );
            }
        }
        Ok(())
    }
}
