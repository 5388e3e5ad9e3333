//! The finished e-graph as a target may read it.

use crate::egraph::{Class, Facts, Graph, Node};
use crate::ir::{Call, CallId, Kind, Program, Uniformity, ValueId};

/// A read-only view of a lowered e-graph and its program.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The program that the graph was built from.
    pub program: &'a Program,
    pub(crate) graph: &'a Graph,
}

impl<'a> View<'a> {
    /// The class of a value of the program.
    pub fn class(&self, value: ValueId) -> Class {
        self.graph.class_of(value)
    }

    /// What is known of a class.
    pub fn facts(&self, class: Class) -> &'a Facts {
        self.graph.facts(class)
    }

    /// The value of a constant class.
    pub fn constant(&self, class: Class) -> Option<u32> {
        self.facts(class).constant
    }

    /// The width of a class.
    pub fn bits(&self, class: Class) -> u8 {
        self.facts(class).bits
    }

    /// How uniform a class is.
    pub fn uniformity(&self, class: Class) -> Uniformity {
        self.facts(class).uniformity
    }

    /// The nodes of a class whose operands are at hand wherever the class is needed.
    pub fn nodes(&self, class: Class) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.graph.nodes(class).iter()
    }

    /// A call.
    pub fn call(&self, id: CallId) -> &'a Call {
        &self.program.calls[id].call
    }

    /// The call that a class is the result of, with its operands and which result it is.
    pub fn as_call(&self, class: Class) -> Option<(CallId, &'a [Class], u8)> {
        self.nodes(class).find_map(|node| match node.kind {
            Kind::Call(id) => Some((id, &node.args[..], 0)),
            Kind::Part(part) => self.as_call(node.args[0]).map(|(id, args, _)| (id, args, part)),
            _ => None,
        })
    }
}
