//! A graph with one node to a class as a plain program, which destructive rewriting copies pass by pass.

use super::{Class, Graph, Node};
use crate::Map;
use crate::index::post_order;
use crate::ir::{Kind, Program};

impl Graph {
    /// A copy of what a program needs, made from its operands up. `replace` is given each class of the copy with its
    /// number of readers, and says what takes its place. The graph must have had no unions.
    pub fn rewritten(&self, program: &Program, mut replace: impl FnMut(&mut Self, Class, u32) -> Class) -> Self {
        let (readers, mut copy) = (self.readers(program), Self::empty(self.egraph.analysis.clone()));
        let phis = program.phis.iter().map(|phi| phi.value);
        let roots = program.roots().chain(phis).filter(|&id| self.is_live(id)).map(|id| self.class_of(id));
        let operands = |class| self.nodes(class)[0].args.iter().copied();
        let (mut images, mut reads) = (Map::<Class, Class>::default(), Vec::new());
        for class in post_order(self.class_limit(), roots, operands) {
            let mut node = self.nodes(class)[0].clone();
            node.args.iter_mut().for_each(|arg| *arg = images[arg]);
            reads.extend_from_slice(&node.args);
            let plain = copy.add(node);
            let image = if copy.settle(plain) {
                replace(&mut copy, plain, readers.get(&class).map_or(1, |&n| n))
            } else {
                plain
            };
            copy.settle(image);
            images.insert(class, image);
        }
        copy.values = self.values.iter().map(|class| images.get(&self.find((*class)?)).copied()).collect();
        reads.extend(program.roots().filter_map(|id| copy.values[id]));
        copy.reads = Some(reads);
        copy.refresh();
        copy
    }

    /// Extends the snapshot to the classes that have been added since, and returns whether a class is an operation.
    fn settle(&mut self, class: Class) -> bool {
        for number in (self.entries.len()..self.size()).map(Class::from) {
            let (facts, start) = (*self.latest_facts(number), self.nodes.len() as u32);
            let constant = facts.constant.map(|value| Node::new(Kind::Const(value), facts.bits, &[]));
            self.nodes.push(constant.unwrap_or_else(|| self.numbered(number)));
            self.entries.push((start..start + 1, facts));
        }
        self.nodes(class)[0].op().is_some()
    }
}
