//! If-conversion: a short branch of pure operations becomes straight code and selects.
//!
//! Both sides then always run, so the cost model bounds their size. Within that bound the compiler builds the shader
//! both ways and keeps the better program.

use serde::Deserialize;

use crate::Map;
use crate::nir::{self, Alu, AluOp, AluSrc, BlockId, Def, IfHint, Instr, InstrKind, Node, Shader};
use crate::ops::{Flags, Op};

/// Intrinsics that only read what the shader was started with.
const HARMLESS: [&str; 7] = [
    "load_scalar_arg_amd",
    "load_vector_arg_amd",
    "load_interpolated_input",
    "load_barycentric_pixel",
    "load_input",
    "load_const_ir3",
    "load_frag_coord",
];

/// The `[flatten]` table of a cost model: the most operations that the two sides of a branch may have together.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Limits {
    /// Where a wave takes one side only.
    pub uniform: usize,
    /// Where it may well run both anyway.
    pub divergent: usize,
}

/// The shader with every branch within the limits flattened, if there is one.
pub fn flatten(shader: &Shader, limits: Limits) -> Option<Shader> {
    let mut flattener = Flattener { limits, definitions: shader.definitions(), merged: Map::default() };
    let mut body = flattener.list(&shader.body);
    if flattener.merged.is_empty() {
        return None;
    }
    let numbers: Map<BlockId, BlockId> =
        nir::blocks(&body).iter().map(|block| block.id).zip((0..).map(BlockId)).collect();
    let renumber = |id: &mut BlockId| *id = numbers[flattener.merged.get(id).unwrap_or(id)];
    for block in nir::blocks_mut(&mut body) {
        block.preds.iter_mut().chain([&mut block.id]).for_each(renumber);
        for instr in &mut block.instrs {
            if let InstrKind::Phi(phi) = &mut instr.kind {
                phi.srcs.iter_mut().for_each(|source| renumber(&mut source.0));
            }
        }
    }
    Some(Shader { body, ..shader.clone() })
}

struct Flattener<'a> {
    limits: Limits,
    definitions: Vec<Option<&'a Instr>>,
    /// The block that each block after a flattened branch has become part of.
    merged: Map<BlockId, BlockId>,
}

impl Flattener<'_> {
    fn list(&mut self, nodes: &[Node]) -> Vec<Node> {
        let mut out: Vec<Node> = Vec::new();
        for node in nodes {
            out.push(match node {
                Node::Block(block) => Node::Block(block.clone()),
                Node::Loop(repeat) => Node::Loop(nir::Loop { body: self.list(&repeat.body), ..*repeat }),
                Node::If(branch) => Node::If(nir::If {
                    then_body: self.list(&branch.then_body),
                    else_body: self.list(&branch.else_body),
                    ..*branch
                }),
            });
            if let [.., Node::Block(before), Node::If(branch), Node::Block(after)] = &mut out[..]
                && let Some(instrs) = self.straighten(branch, after)
            {
                before.instrs.extend(instrs);
                self.merged.insert(after.id, before.id);
                out.truncate(out.len() - 2);
            }
        }
        out
    }

    /// The instructions of a branch and the block after it, if the branch may go.
    fn straighten(&self, branch: &nir::If, after: &nir::Block) -> Option<Vec<Instr>> {
        let ([Node::Block(then)], [Node::Block(otherwise)]) = (&branch.then_body[..], &branch.else_body[..]) else {
            return None;
        };
        let sides = || then.instrs.iter().chain(&otherwise.instrs);
        let size: usize = sides().map(|instr| self.size(instr)).sum::<Option<_>>()?;
        let limit = if branch.condition.divergent { self.limits.divergent } else { self.limits.uniform };
        if size > limit || branch.hint == Some(IfHint::DontFlatten) {
            return None;
        }
        let select = |instr: &Instr| {
            let InstrKind::Phi(phi) = &instr.kind else { return Some(instr.clone()) };
            let lanes = instr.def?.components;
            let side = |id: BlockId| {
                let source = phi.srcs.iter().find(|source| *self.merged.get(&source.0).unwrap_or(&source.0) == id)?;
                let def: Def = self.definitions[source.1.index()]?.def?;
                // A phi of a uniform value and an undefined one is uniform, but a select by lanes would not seem so.
                (instr.def?.divergent || !branch.condition.divergent)
                    .then(|| AluSrc { def, swizzle: (0..lanes).collect() })
            };
            let condition = AluSrc { def: branch.condition, swizzle: (0..lanes).map(|_| 0).collect() };
            let srcs = vec![condition, side(then.id)?, side(otherwise.id)?];
            let alu = Alu { op: AluOp::Each(Op::Bcsel), srcs, flags: Flags::NONE, nuw: false, nsw: false };
            Some(Instr { kind: InstrKind::Alu(alu), ..*instr })
        };
        // A promise not to wrap may hold only on its own side.
        let unpromised = |instr: &Instr| match &instr.kind {
            InstrKind::Alu(alu) => {
                Instr { kind: InstrKind::Alu(Alu { nuw: false, nsw: false, ..alu.clone() }), ..*instr }
            }
            _ => instr.clone(),
        };
        sides().map(|instr| Some(unpromised(instr))).chain(after.instrs.iter().map(select)).collect()
    }

    /// How many operations an instruction is, if it may run where its branch is not taken.
    fn size(&self, instr: &Instr) -> Option<usize> {
        let lanes = usize::from(instr.def?.components);
        let constant =
            |def: &Def| matches!(self.definitions[def.id.index()].map(|instr| &instr.kind), Some(InstrKind::Const(_)));
        match &instr.kind {
            InstrKind::Const(_) | InstrKind::Undef => Some(0),
            InstrKind::Alu(Alu {
                op: AluOp::Vec(_) | AluOp::Each(Op::Mov | Op::Fneg | Op::Fabs | Op::Fsat), ..
            }) => Some(0),
            InstrKind::Alu(_) => Some(lanes),
            InstrKind::Intrinsic(intrinsic)
                if HARMLESS.contains(&intrinsic.name.as_str()) && intrinsic.srcs.last().is_none_or(constant) =>
            {
                Some(if intrinsic.name.ends_with("input") { lanes } else { 0 })
            }
            _ => None,
        }
    }
}
