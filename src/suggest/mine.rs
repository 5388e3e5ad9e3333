//! Finds the places where a shader's e-graph holds something cheaper than Mesa's NIR.
//!
//! A *cone* is a value with some of the operations that only it reads, directly or not. Its operands are its leaves. If
//! the graph can make the value from those leaves for less, the cone and that expression are a rewrite.

use super::tree::{Rewrite, Tree};
use super::{is_plausible, parse};
use crate::egraph::{Class, Graph, Node};
use crate::ir::{Kind, Program, ValueId};
use crate::nir::{AluOp, InstrKind, Shader};
use crate::ops::{Flags, Op};
use crate::{Map, Set};

/// The most operations in a cone.
const MOST_OPERATIONS: usize = 6;
/// The deepest right side.
const DEEPEST: usize = 4;

/// The operations that every back end of Mesa's takes. A right side may also have those of its left side.
const PORTABLE: &str = "fneg fabs fadd fmul fmin fmax fsat frcp frsq fsqrt fexp2 flog2 feq fneu flt fge ieq ine ilt ige \
                        ult uge bcsel ineg iabs iadd isub imul imin imax umin umax inot iand ior ixor ishl ishr ushr \
                        b2f32 b2i32 i2f32 u2f32 f2i32 f2u32 f2f32 u2u8 u2u16 u2u32 i2i32";

/// One place where a rewrite pays.
#[derive(Clone, Debug)]
pub struct Site {
    pub(super) rewrite: Rewrite,
    /// The restrictions of the operations that it matches.
    pub(super) flags: Flags,
}

#[derive(Clone)]
struct Cone {
    tree: Tree,
    flags: Flags,
    size: usize,
}

struct Miner<'a> {
    program: &'a Program,
    graph: &'a Graph,
    /// The values that may be in a cone.
    open: Set<ValueId>,
    readers: Map<Class, u32>,
    /// The operations that read each class, with their own classes.
    parents: Map<Class, Vec<(Class, &'a Node)>>,
}

/// The sites of a shader, given its program and that program's saturated graph. No two overlap.
pub fn mine(shader: &Shader, program: &Program, graph: &Graph) -> Vec<Site> {
    // A target makes operations of its own as it reads the NIR, which no rule of Mesa's would see.
    let written: Map<u32, Op> = shader
        .instrs()
        .filter_map(|instr| match (&instr.kind, instr.def) {
            (InstrKind::Alu(alu), Some(def)) if def.bits < 64 && alu.srcs.iter().all(|src| src.def.bits < 64) => {
                if let AluOp::Each(op) = alu.op {
                    Some((instr.line, op))
                } else {
                    None
                }
            }
            _ => None,
        })
        .collect();
    let is_written = |&id: &ValueId| match (program.values[id].kind, written.get(&program.origins[id].line)) {
        (Kind::Alu(op, _), Some(&theirs)) => op == theirs || matches!(theirs, Op::Fsub | Op::Ffma),
        _ => false,
    };
    let mut parents: Map<Class, Vec<(Class, &Node)>> = Map::default();
    for &class in graph.classes() {
        for node in graph.nodes(class).iter().filter(|node| node.op().is_some()) {
            let varying = node.args.iter().filter(|&&arg| graph.facts(arg).constant.is_none());
            varying.for_each(|&arg| parents.entry(arg).or_default().push((class, node)));
        }
    }
    let values: Vec<ValueId> = graph.values().map(|(id, _)| id).filter(is_written).collect();
    let mut miner =
        Miner { program, graph, open: values.iter().copied().collect(), readers: graph.readers(program), parents };
    let mut sites = Vec::new();
    for id in values {
        let mut cones = miner.cones(id, MOST_OPERATIONS);
        cones.sort_by_key(|cone| cone.size);
        if let Some(site) = cones.iter().find_map(|cone| miner.improve(id, cone)) {
            miner.open.remove(&id);
            sites.push(site);
        }
    }
    sites
}

impl Miner<'_> {
    /// The cones of a value that have at most so many operations.
    fn cones(&self, id: ValueId, most: usize) -> Vec<Cone> {
        let value = &self.program.values[id];
        let Kind::Alu(op, flags) = value.kind else { return Vec::new() };
        let mut partial = vec![(Vec::new(), flags, 1)];
        for &arg in &value.args {
            let (class, bits) = (self.graph.class_of(arg), self.program.values[arg].bits);
            let leaf = if let Kind::Const(number) = self.program.values[arg].kind {
                Tree::Number((bits, number))
            } else {
                Tree::Leaf(class, bits)
            };
            let mut options = vec![Cone { tree: leaf, flags: Flags::NONE, size: 0 }];
            if most > 1 && self.open.contains(&arg) && self.readers.get(&class) == Some(&1) {
                options.extend(self.cones(arg, most - 1));
            }
            let extend = |(args, flags, size): (Vec<Tree>, Flags, usize)| {
                let fitting = options.iter().filter(move |cone| size + cone.size <= most);
                fitting.map(move |cone| {
                    ([&args[..], std::slice::from_ref(&cone.tree)].concat(), flags | cone.flags, size + cone.size)
                })
            };
            partial = partial.into_iter().flat_map(extend).collect();
        }
        partial.into_iter().map(|(args, flags, size)| Cone { tree: Tree::Apply(op, args), flags, size }).collect()
    }

    /// The cheapest expression of a value in a cone's leaves, if that costs less and is equal whatever they are.
    fn improve(&self, id: ValueId, cone: &Cone) -> Option<Site> {
        let (root, limit, own) = (self.graph.class_of(id), cone.tree.price(), cone.tree.operations());
        let constant = |class| Some(Tree::Number((self.graph.facts(class).bits, self.graph.facts(class).constant?)));
        let leaf = |part: &Tree| if let Tree::Leaf(class, _) = *part { Some((class, part.clone())) } else { None };
        let mut made: Map<Class, Tree> = cone.tree.parts().into_iter().filter_map(leaf).collect();
        let mut new: Vec<Class> = made.keys().copied().collect();
        let rank = |tree: &Tree| (tree.price(), tree.parts().len());
        for _ in 0..DEEPEST {
            new.sort_unstable();
            new.dedup();
            for &(class, node) in std::mem::take(&mut new).iter().filter_map(|class| self.parents.get(class)).flatten()
            {
                if !node.args.iter().all(|&arg| made.contains_key(&arg) || constant(arg).is_some()) {
                    continue;
                }
                let op = node.op().filter(|op| own.contains(op) || PORTABLE.split(' ').any(|name| name == op.name()));
                let args =
                    node.args.iter().filter_map(|&arg| constant(arg).or_else(|| made.get(&arg).cloned())).collect();
                let tree = op.map(|op| Tree::Apply(op, args)).filter(|tree| tree.price() < limit);
                if let Some(tree) = tree.filter(|tree| made.get(&class).is_none_or(|old| rank(tree) < rank(old))) {
                    made.insert(class, tree);
                    new.push(class);
                }
            }
        }
        let right = constant(root).or(made.remove(&root)).filter(|right| right.price() < limit)?;
        // The graph also knows things that hold only in this shader.
        let rewrite = Rewrite::new(&cone.tree, &right);
        is_plausible(&parse(&rewrite, Flags::ALL.without(cone.flags))?).then_some(Site { rewrite, flags: cone.flags })
    }
}
