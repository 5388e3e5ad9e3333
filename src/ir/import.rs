//! From NIR to the IR. Control flow, phis, constants and arithmetic are read here; the target reads the rest.

use super::builder::PartingLoop;
use super::{BlockId, Builder, Exit, Kind, Program, Region, Uniformity, ValueId, Values, has_operation, wide};
use crate::nir::{self, InstrKind, Jump, Scalar};
use crate::ops::{Flags, Op};
use crate::{Error, Map, Result};

/// A target's part in reading NIR. An error needs no line.
pub trait Import {
    /// Is shown each instruction but for phis and jumps, and returns whether it has dealt with it. It must deal with
    /// intrinsics and texture operations.
    fn instruction(&mut self, instr: &nir::Instr, b: &mut Builder) -> Result<bool>;

    /// Is shown each scalar operation, and may give its value. It must do so for 64-bit arithmetic that carries
    /// between the halves.
    fn operation(&mut self, _op: Op, _flags: Flags, _args: &[ValueId], _b: &mut Builder) -> Result<Option<ValueId>> {
        Ok(None)
    }

    /// Runs in the last block, after its instructions.
    fn end(&mut self, _b: &mut Builder) -> Result<()> {
        Ok(())
    }
}

/// Reads the body of a shader. With `exact`, every float operation has every restriction.
pub fn import(body: &[nir::Node], exact: bool, target: &mut dyn Import) -> Result<Program> {
    let mut b = Builder::default();
    b.exact = exact;
    b.start_block(0, 0);
    let mut importer =
        Importer { b, target, blocks: Map::default(), headers: Vec::new(), loops: Vec::new(), branch_depth: 0 };
    let body = importer.list(body)?;
    importer.target.end(&mut importer.b)?;
    importer.close_headers()?;
    let mut program = importer.b.program;
    program.skeleton.body = body;
    program.skeleton.connect();
    Ok(program)
}

/// A loop being read.
#[derive(Default)]
struct OpenLoop {
    breaks: Vec<BlockId>,
    /// How many divergent branches within it are open.
    parted: u32,
    divergent: bool,
}

struct Importer<'a> {
    b: Builder,
    target: &'a mut dyn Import,
    blocks: Map<nir::BlockId, BlockId>,
    /// The phis at the heads of loops, whose sources come later, with their words and their lines.
    headers: Vec<(&'a nir::Phi, Values, u32)>,
    loops: Vec<OpenLoop>,
    branch_depth: u8,
}

impl<'a> Importer<'a> {
    fn list(&mut self, nodes: &'a [nir::Node]) -> Result<Vec<Region>> {
        let region = |node: &'a nir::Node| match node {
            nir::Node::Block(block) => self.block(block),
            nir::Node::If(branch) => self.branch(branch).map_err(|error| error.on_line(branch.line)),
            nir::Node::Loop(repeat) => self.repeat(repeat),
        };
        nodes.iter().map(region).collect()
    }

    fn branch(&mut self, branch: &'a nir::If) -> Result<Region> {
        let condition = self.b.scalar(branch.condition.id)?;
        let after_loop = matches!(self.b.value(condition).kind, Kind::Phi(_));
        let divergent =
            self.b.uniformity(condition) == Uniformity::Divergent && (branch.condition.divergent || after_loop);
        self.b.end_block(Exit::Branch { divergent });
        self.b.program.conditions.push((self.b.block(), condition));
        self.nest(|open| open.parted += u32::from(divergent));
        self.branch_depth = self.branch_depth.checked_add(1).ok_or_else(|| Error::new("branches nest too deeply"))?;
        let (then, otherwise) = (self.list(&branch.then_body)?, self.list(&branch.else_body)?);
        self.branch_depth -= 1;
        self.nest(|open| open.parted -= u32::from(divergent));
        Ok(Region::If {
            divergent,
            always_taken: branch.hint == Some(nir::IfHint::DivergentAlwaysTaken),
            then,
            otherwise,
        })
    }

    fn nest(&mut self, change: impl FnOnce(&mut OpenLoop)) {
        self.loops.last_mut().map(change);
    }

    fn repeat(&mut self, repeat: &'a nir::Loop) -> Result<Region> {
        let header = self.b.block().next();
        self.loops.push(OpenLoop::default());
        let body = self.list(&repeat.body)?;
        let OpenLoop { breaks, divergent, .. } = self.loops.pop().unwrap_or_default();
        let exit = self.b.block().next();
        self.b.breaks.insert(exit, breaks);
        self.b.parting_loops.extend(divergent.then_some(PartingLoop { header, exit }));
        Ok(Region::Loop { divergent, body })
    }

    fn block(&mut self, block: &'a nir::Block) -> Result<Region> {
        let id = self.b.start_block(self.loops.len() as u8, self.branch_depth);
        self.blocks.insert(block.id, id);
        for instr in &block.instrs {
            self.b.line = instr.line;
            self.instruction(instr, block).map_err(|error| error.on_line(instr.line))?;
        }
        Ok(Region::Block(id))
    }

    fn instruction(&mut self, instr: &'a nir::Instr, block: &nir::Block) -> Result<()> {
        let b = &mut self.b;
        let (def, values): (nir::Def, Values) = match (&instr.kind, instr.def) {
            (InstrKind::Jump(jump), _) => return self.jump(*jump),
            (InstrKind::Phi(phi), Some(def)) => (def, self.phi(phi, def, block)?),
            _ if self.target.instruction(instr, b)? => return Ok(()),
            (InstrKind::Const(parts), Some(def)) => {
                (def, parts.iter().map(|&part| b.constant(def.bits, part)).collect())
            }
            (InstrKind::Undef, Some(def)) => (def, (0..def.components).map(|_| b.undefined(def.bits)).collect()),
            (InstrKind::Alu(alu), Some(def)) => {
                (def, alu.scalarize().iter().map(|scalar| self.scalar(scalar, alu.flags)).collect::<Result<_>>()?)
            }
            (InstrKind::Intrinsic(intrinsic), _) => {
                return Err(Error::new(format!("unsupported intrinsic `@{}`", intrinsic.name)));
            }
            _ => return Err(Error::new("unsupported instruction")),
        };
        self.b.define(def.id, values);
        Ok(())
    }

    fn jump(&mut self, jump: Jump) -> Result<()> {
        let block = self.b.block();
        if jump != Jump::Halt {
            let open = self.loops.last_mut().ok_or_else(|| Error::new("a jump outside any loop"))?;
            open.divergent |= open.parted > 0;
            open.breaks.extend((jump == Jump::Break).then_some(block));
        }
        self.b.end_block(match jump {
            Jump::Break => Exit::Break,
            Jump::Continue => Exit::Continue,
            Jump::Halt => Exit::Halt,
        });
        Ok(())
    }

    fn scalar(&mut self, scalar: &Scalar, flags: Flags) -> Result<ValueId> {
        let b = &mut self.b;
        let mut component = |of: &nir::Component| Ok(b.get(of.value)?[of.index as usize]);
        let (op, bits, args) = match scalar {
            Scalar::Copy(of) => return component(of),
            Scalar::Op { op, bits, args } => (*op, *bits, args.iter().map(component).collect::<Result<Values>>()?),
        };
        if let Some(value) = self.target.operation(op, flags, &args, b)? {
            Ok(value)
        } else if op.output().width(bits) == 64 || args.iter().any(|&arg| b.bits(arg) == 64) {
            wide::split(b, op, &args).ok_or_else(|| Error::new(format!("unsupported 64-bit operation `{op}`")))
        } else if has_operation(op, bits) {
            Ok(b.float(op, flags, &args))
        } else {
            Err(Error::new(format!("unsupported {bits}-bit operation `{op}`")))
        }
    }

    /// The sources of each word of a phi.
    fn sources(&mut self, phi: &nir::Phi) -> Result<Vec<Vec<(BlockId, ValueId)>>> {
        let mut all = Vec::new();
        for (from, value) in &phi.srcs {
            let from = *self.blocks.get(from).ok_or_else(|| Error::new(format!("{from} does not lead to this phi")))?;
            let words: Values = self.b.get_in(*value, from)?.into_iter().flat_map(|part| self.b.words(part)).collect();
            all.resize(words.len(), Vec::new());
            for (sources, word) in all.iter_mut().zip(words) {
                sources.extend((!self.b.is_undefined(word)).then_some((from, word)));
            }
        }
        Ok(all)
    }

    fn phi(&mut self, phi: &'a nir::Phi, def: nir::Def, block: &nir::Block) -> Result<Values> {
        let (here, bits) = (self.b.block(), def.bits.min(32));
        let parted = self.b.parting_loops.last().is_some_and(|parting| parting.exit == here);
        let uniformity = if def.divergent || parted { Uniformity::Divergent } else { Uniformity::Wave };
        let count = usize::from(def.components) * usize::from(def.bits / bits);
        let words: Values = if block.preds.iter().any(|pred| *pred >= block.id) {
            let words: Values = (0..count).map(|_| self.b.phi(here, bits, uniformity, Vec::new())).collect();
            self.headers.push((phi, words.clone(), self.b.line));
            words
        } else {
            let mut all = self.sources(phi)?;
            all.resize(count, Vec::new());
            let word = |sources: Vec<(BlockId, ValueId)>| match sources.first() {
                None => self.b.undefined(bits),
                Some(&(_, first))
                    if sources.iter().all(|source| source.1 == first)
                        && (sources.len() == phi.srcs.len() || self.b.home(first) <= BlockId::ENTRY) =>
                {
                    self.b.seen_from(first, here)
                }
                _ => self.b.phi(here, bits, uniformity, sources),
            };
            all.into_iter().map(word).collect()
        };
        Ok(if def.bits == 64 { words.chunks(2).map(|pair| self.b.join(pair[0], pair[1])).collect() } else { words })
    }

    fn close_headers(&mut self) -> Result<()> {
        for (phi, words, line) in std::mem::take(&mut self.headers) {
            for (word, sources) in words.into_iter().zip(self.sources(phi).map_err(|error| error.on_line(line))?) {
                if let Kind::Phi(id) = self.b.value(word).kind {
                    self.b.program.phis[id].sources = sources;
                }
            }
        }
        Ok(())
    }
}
