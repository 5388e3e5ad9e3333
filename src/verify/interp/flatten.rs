//! From NIR's tree to [`Code`]: control flow, phis, arithmetic and textures.
//!
//! Moves and vectors cost nothing: they give another name to the same rows.

use super::code::*;
use crate::capture::{Family, Input};
use crate::nir::{self, BlockId, Def, InstrKind, Jump, Node, Scalar, Stage, TexOp, TexSrc, ValueId};
use crate::ops::{self, Flags, Op};
use crate::verify::{Dim, Shape};
use crate::{Error, Map, Result};

pub(super) struct Flattener<'a> {
    pub input: &'a Input,
    pub code: Code,
    line: u32,
    values: Map<ValueId, Values>,
    numbers: Map<(u64, u8), Value>,
    /// For each block, the phis that it feeds and with what.
    edges: Map<BlockId, Vec<(Def, ValueId)>>,
    /// The descriptor set of each `bindless_resource_ir3`.
    pub sets: Map<ValueId, u32>,
    /// The slots of the const file that the preamble stores to.
    pub consts: Map<u32, Value>,
    /// Each `decl_reg`, with the bytes of one element.
    pub registers: Map<ValueId, (Region, u32)>,
}

/// Flattens a shader, or names what the interpreter does not know.
pub fn flatten(input: &Input) -> Result<Code> {
    let mut edges: Map<BlockId, Vec<_>> = Map::default();
    for instr in input.shader.instrs() {
        if let (InstrKind::Phi(phi), Some(def)) = (&instr.kind, instr.def) {
            phi.srcs.iter().for_each(|&(block, value)| edges.entry(block).or_default().push((def, value)));
        }
    }
    let (code, values, numbers, sets, consts, registers) = Default::default();
    let mut flattener = Flattener { input, code, line: 0, values, numbers, edges, sets, consts, registers };
    flattener.nodes(&input.shader.body).map_err(|error| error.on_line(flattener.line))?;
    Ok(flattener.code)
}

impl Flattener<'_> {
    pub fn is_amd(&self) -> bool {
        self.input.gpu.family() == Family::Amd
    }

    /// New rows, which hold poison until a step writes them.
    pub fn fresh(&mut self, bits: u8) -> Value {
        let value = Value { row: Row(self.code.constants.len() as u32), bits };
        self.code.constants.extend(value.rows().map(|_| None));
        value
    }

    pub fn number(&mut self, number: u64, bits: u8) -> Value {
        let number = number & ops::mask(bits);
        if let Some(&known) = self.numbers.get(&(number, bits)) {
            return known;
        }
        let value = self.fresh(bits);
        for (part, row) in value.rows().enumerate() {
            self.code.constants[row.index()] = Some((number >> (32 * part)) as u32);
        }
        self.numbers.insert((number, bits), value);
        value
    }

    pub fn word(&mut self, number: u32) -> Value {
        self.number(number.into(), 32)
    }

    /// The components of a value, which get rows when they are first named.
    pub fn get(&mut self, def: Def) -> Values {
        if !self.values.contains_key(&def.id) {
            let values = (0..def.components).map(|_| self.fresh(def.bits)).collect();
            self.values.insert(def.id, values);
        }
        self.values[&def.id].clone()
    }

    pub fn define(&mut self, def: Def, values: Values) -> Result<()> {
        if values.len() != usize::from(def.components) || values.iter().any(|value| value.bits != def.bits) {
            return Err(Error::new(format!("{} has the wrong width or number of components", def.id)));
        }
        self.values.insert(def.id, values);
        Ok(())
    }

    pub fn push(&mut self, kind: Kind, args: &[Value], results: &[Value]) {
        self.code.steps.push(Step { line: self.line, kind, args: args.into(), results: results.into() });
    }

    /// A step with one new result.
    pub fn compute(&mut self, kind: Kind, args: &[Value], bits: u8) -> Value {
        let result = self.fresh(bits);
        self.push(kind, args, &[result]);
        result
    }

    /// An exact operation that an intrinsic implies. It is folded if its operands are constant.
    pub fn alu(&mut self, op: Op, args: &[Value]) -> Value {
        let sized = op.inputs().iter().zip(args).find(|(ty, _)| ty.bits.is_none());
        let bits = sized.map_or(32, |(_, value)| value.bits);
        let width = op.output().width(bits);
        match args.iter().map(|&arg| self.code.constant(arg)).collect::<Option<Vec<_>>>() {
            Some(numbers) => self.number(op.eval(bits, &numbers), width),
            None => self.compute(Kind::Alu(Alu { op, bits, flags: Flags::ALL, nuw: false, nsw: false }), args, width),
        }
    }

    pub fn alu_with(&mut self, op: Op, value: Value, number: u32) -> Value {
        let number = self.word(number);
        self.alu(op, &[value, number])
    }

    fn nodes(&mut self, nodes: &[Node]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Block(block) => self.block(block)?,
                Node::If(branch) => {
                    self.line = branch.line;
                    let condition = self.get(branch.condition);
                    self.push(Kind::If, &condition, &[]);
                    self.nodes(&branch.then_body)?;
                    self.push(Kind::Else, &[], &[]);
                    self.nodes(&branch.else_body)?;
                    self.push(Kind::EndIf, &[], &[]);
                }
                Node::Loop(repeat) => {
                    self.push(Kind::Loop, &[], &[]);
                    let top = self.code.steps.len();
                    self.nodes(&repeat.body)?;
                    self.push(Kind::EndLoop(top), &[], &[]);
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &nir::Block) -> Result<()> {
        let mut jump = None;
        for instr in &block.instrs {
            self.line = instr.line;
            match (&instr.kind, instr.def) {
                (InstrKind::Jump(to), _) => jump = Some(*to),
                (InstrKind::Intrinsic(intrinsic), def) => self.intrinsic(intrinsic, def)?,
                (InstrKind::Const(numbers), Some(def)) => {
                    let values = numbers.iter().map(|&number| self.number(number, def.bits)).collect();
                    self.define(def, values)?;
                }
                (InstrKind::Alu(alu), Some(def)) => self.arithmetic(alu, def)?,
                (InstrKind::Tex(tex), Some(def)) => self.texture(tex, def)?,
                (_, def) => drop(def.map(|def| self.get(def))),
            }
        }
        let (mut sources, mut phis) = (Values::new(), Values::new());
        for (phi, source) in self.edges.remove(&block.id).unwrap_or_default() {
            sources.extend(self.get(Def { id: source, ..phi }));
            phis.extend(self.get(phi));
        }
        if !phis.is_empty() {
            self.push(Kind::Copy, &sources, &phis);
        }
        match jump {
            Some(Jump::Break) => self.push(Kind::Break, &[], &[]),
            Some(Jump::Continue) => self.push(Kind::Continue, &[], &[]),
            Some(Jump::Halt) => self.push(Kind::Halt, &[], &[]),
            None => {}
        }
        Ok(())
    }

    fn arithmetic(&mut self, alu: &nir::Alu, def: Def) -> Result<()> {
        let mut results = Values::new();
        for scalar in alu.scalarize() {
            let part = |part: &nir::Component| self.values[&part.value][usize::from(part.index)];
            results.push(match scalar {
                Scalar::Copy(source) => part(&source),
                Scalar::Op { op, bits, args } => {
                    let mut args: Values = args.iter().map(part).collect();
                    let kind = |op| Kind::Alu(Alu { op, bits, flags: alu.flags, nuw: alu.nuw, nsw: alu.nsw });
                    if op == Op::Ffma && !self.is_amd() {
                        // ir3's mad rounds its product.
                        args = [self.compute(kind(Op::Fmul), &args[..2], bits), args[2]][..].into();
                        self.compute(kind(Op::Fadd), &args, bits)
                    } else {
                        self.compute(kind(op), &args, def.bits)
                    }
                }
            });
        }
        self.define(def, results)
    }

    /// The handle that a source is, and its operands. `plain` says what a mere number names.
    pub fn handle(&mut self, source: Def, plain: Handle) -> (Handle, Values) {
        let values = self.get(source);
        match self.sets.get(&source.id) {
            _ if self.is_amd() => (Handle::Descriptor(values.len()), values),
            Some(&set) => (Handle::Bindless(set), values[..1].into()),
            None => (plain, values[..1].into()),
        }
    }

    fn texture_handle(&mut self, handle: Option<Def>, index: u32, offset: Option<Def>) -> (Handle, Values) {
        if let Some(handle) = handle {
            return self.handle(handle, Handle::Bound);
        }
        let offset = match offset {
            Some(offset) => self.get(offset)[0],
            None => self.word(0),
        };
        (Handle::Bound, [self.alu_with(Op::Iadd, offset, index)][..].into())
    }

    /// The five operands of a texel's address.
    pub fn texel(&mut self, coords: &[Value], lod: Option<Value>, sample: Option<Value>) -> Values {
        let operands = (0..3).map(|axis| coords.get(axis).copied()).chain([lod, sample]);
        operands.map(|operand| operand.unwrap_or_else(|| self.word(0))).collect()
    }

    fn texture(&mut self, tex: &nir::Tex, def: Def) -> Result<()> {
        if tex.sparse || tex.gather_offsets.is_some() || tex.op == TexOp::SamplesIdentical || def.components > 4 {
            return Err(Error::new(format!("the interpreter does not support this form of `{}`", tex.op.name())));
        }
        let (image, mut args) =
            self.texture_handle(tex.src(TexSrc::TextureHandle), tex.texture, tex.src(TexSrc::TextureOffset));
        let mut coords = tex.coord().map(|coord| self.get(coord)).unwrap_or_default();
        let shape = shape(tex.dim, coords.len(), tex.is_array, tex.dest_type.kind != ops::Kind::Float);
        let mut source = |role| tex.src(role).map(|def| self.get(def)).unwrap_or_default();
        let (lod, sample) = (source(TexSrc::Lod).first().copied(), source(TexSrc::MsIndex).first().copied());
        let offsets = source(TexSrc::Offset);
        let results = self.get(def);
        let query = match tex.op {
            TexOp::Txs => Question::Size,
            TexOp::QueryLevels => Question::Levels,
            TexOp::TextureSamples => Question::Samples,
            TexOp::Txf | TexOp::TxfMs | TexOp::FragmentFetchAmd | TexOp::FragmentMaskFetchAmd => {
                for (coord, offset) in coords.iter_mut().zip(offsets) {
                    *coord = self.alu(Op::Iadd, &[*coord, offset]);
                }
                args.extend(self.texel(&coords, lod, sample));
                // The mask of a multisampled image is an ordinary image with a descriptor of its own.
                let dim = if tex.op == TexOp::FragmentMaskFetchAmd { Dim::D2 } else { shape.dim };
                let region = Region::Image(Shape { dim, ..shape });
                self.push(Kind::Load(Access { region, handle: image, offset: 0, align: 1 }), &args, &results);
                return Ok(());
            }
            _ => return self.sample(tex, image, shape, args, &results),
        };
        args.push(lod.unwrap_or_else(|| self.word(0)));
        self.push(Kind::Query { handle: image, shape, query }, &args, &results);
        Ok(())
    }

    fn sample(
        &mut self,
        tex: &nir::Tex,
        image: Handle,
        shape: Shape,
        mut args: Values,
        results: &[Value],
    ) -> Result<()> {
        let (sampler, words) =
            self.texture_handle(tex.src(TexSrc::SamplerHandle), tex.sampler, tex.src(TexSrc::SamplerOffset));
        args.extend(words);
        let mut roles = Vec::new();
        for &(source, def) in &tex.srcs {
            let (role, most): (fn(usize) -> Role, u8) = match source {
                TexSrc::Coord | TexSrc::Backend1 => (Role::Coord, 4),
                TexSrc::Ddx => (|axis| Role::Gradient(0, axis), 3),
                TexSrc::Ddy => (|axis| Role::Gradient(1, axis), 3),
                TexSrc::Offset | TexSrc::Backend2 => (Role::Offset, 3),
                TexSrc::Lod => (|_| Role::Lod, 1),
                TexSrc::Bias => (|_| Role::Bias, 1),
                TexSrc::MinLod => (|_| Role::MinLod, 1),
                TexSrc::Comparator => (|_| Role::Comparator, 1),
                _ => continue,
            };
            if def.components > most {
                return Err(Error::new(format!("`{}` has too many components", source.name())));
            }
            roles.extend((0..def.components.into()).map(role));
            args.extend(self.get(def));
        }
        let derives =
            matches!(tex.op, TexOp::Tex | TexOp::Txb | TexOp::Lod) && self.input.shader.stage == Stage::Fragment;
        let layer = u32::from(shape.array && !self.is_amd() && tex.op != TexOp::Lod);
        let sampling = Sampling {
            image,
            sampler,
            shape,
            roles,
            implicit: if derives { shape.coords.saturating_sub(layer).min(3) as usize } else { 0 },
            whole_quad: tex.src(TexSrc::Backend1).is_some(),
            gather: (tex.op == TexOp::Tg4).then(|| tex.src(TexSrc::Comparator).map_or(tex.component.into(), |_| 0)),
            query_lod: tex.op == TexOp::Lod,
        };
        self.push(Kind::Sample(sampling), &args, results);
        Ok(())
    }
}

pub(super) fn shape(dim: nir::Dim, coords: usize, array: bool, integer: bool) -> Shape {
    let dim = match dim {
        nir::Dim::D1 => Dim::D1,
        nir::Dim::D3 => Dim::D3,
        nir::Dim::Cube => Dim::Cube,
        nir::Dim::Buf => Dim::Buffer,
        nir::Dim::Ms | nir::Dim::SubpassMs => Dim::Multisampled,
        _ => Dim::D2,
    };
    Shape { dim, coords: coords as u32, array, integer }
}
