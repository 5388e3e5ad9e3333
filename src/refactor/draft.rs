//! One short program of NIR operations from the e-graph, for refactoring to start from.

use crate::Map;
use crate::egraph::{Class, Graph, Node};
use crate::extract::{self, Annealing, Choice, Item, ProblemBuilder};
use crate::index::Table;
use crate::ir::{Kind, Program};
use crate::ops::Op;

/// Enough annealing to undo what the greedy start gets wrong.
const SWEEPS: u32 = 3;

/// A program in the e-graph's classes.
pub(super) struct Draft {
    /// A node for each class, after those of its operands.
    pub nodes: Vec<(Class, Node)>,
    /// The classes that effects, branches and phis read.
    pub roots: Vec<Class>,
    /// When each class is made and last read.
    pub lives: Map<Class, Life>,
}

/// A stretch of the input program, counted in its values.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Life {
    pub born: u32,
    pub last_read: u32,
}

impl Draft {
    /// Extracts a draft, unless a root has no finite expression.
    pub fn new(graph: &Graph, program: &Program) -> Option<Self> {
        let mut problem = ProblemBuilder::default();
        let items: Map<Class, Item> = graph.classes().iter().map(|&class| (class, problem.item())).collect();
        let mut nodes: Table<Choice, (Class, &Node)> = Table::default();
        for &class in graph.classes() {
            for node in graph.nodes(class) {
                problem.choice(items[&class], size(node), node.args.iter().map(|arg| items[arg]));
                nodes.push((class, node));
            }
        }
        let roots: Vec<Class> = program.roots().filter(|&id| graph.is_live(id)).map(|id| graph.class_of(id)).collect();
        let problem = problem.finish(roots.iter().map(|root| items[root]).collect());
        let readers = graph.readers(program);
        let start = extract::greedy(&problem, |item| {
            readers.get(&graph.classes()[item.0 as usize]).map_or(1.0, |&count| count.into())
        })?;
        let solution = extract::anneal(&problem, &start, Annealing { sweeps: SWEEPS, temperature: 0.0, seed: 0 });
        let node = |item: Item| solution.choices[item].map(|choice| (nodes[choice].0, nodes[choice].1.clone()));
        let nodes: Vec<_> = solution.in_order(&problem).into_iter().filter_map(node).collect();
        Some(Self { lives: lives(graph, &nodes), nodes, roots })
    }
}

/// A class that the input program lacks is made as soon as its operands are.
fn lives(graph: &Graph, nodes: &[(Class, Node)]) -> Map<Class, Life> {
    let values = graph.values().map(|(_, class)| class);
    let mut places: Map<Class, u32> = Map::default();
    (0..).zip(values).for_each(|(place, class)| _ = places.entry(class).or_insert(place));
    let mut lives: Map<Class, Life> = Map::default();
    for (class, node) in nodes {
        let born = node.args.iter().map(|arg| lives[arg].born).chain(places.get(class).copied()).max().unwrap_or(0);
        for arg in &node.args {
            lives.entry(*arg).and_modify(|life| life.last_read = life.last_read.max(born));
        }
        lives.insert(*class, Life { born, last_read: born });
    }
    lives
}

/// Counts operations, and leans toward those that refactoring can see through.
fn size(node: &Node) -> f64 {
    match node.kind {
        Kind::Alu(Op::Fneg, _) => 0.05,
        Kind::Alu(Op::Fadd | Op::Fmul | Op::Iadd | Op::Isub | Op::Ineg | Op::Imul | Op::Ishl, _) => 0.8,
        Kind::Alu(Op::Bcsel, _) => 1.0,
        Kind::Alu(..) => node.args.len().max(2) as f64 - 1.0,
        _ => 0.0,
    }
}
