//! Nodes and terms as text, in the syntax of rules.

use super::{Explainer, Step};
use crate::egraph::{Class, Link, Node, Proofs, Term, Witness};
use crate::ir::{Kind, float_value};
use crate::{Map, ops};

/// How deep a step spells out a variable that has no name.
const VARIABLE_DEPTH: u8 = 2;
/// How deep it spells out a right side that does not say where it ends.
const SIDE_DEPTH: u8 = 4;

/// A constant as its reader takes it. One that is not told goes by whether it would be an everyday float.
fn literal(bits: u8, value: u32, kind: Option<ops::Kind>) -> String {
    let signed = ops::sign_extend(value.into(), bits);
    let everyday = |float: &f32| (1e-6..1e6).contains(&float.abs()) && bits == 32;
    let float = float_value(bits, value).filter(|float| kind.map_or(everyday(float), |kind| kind == ops::Kind::Float));
    match float {
        _ if bits == 1 => (value != 0).to_string(),
        Some(float) if !float.is_nan() => format!("{float:?}"),
        _ if signed.unsigned_abs() <= 4096 => signed.to_string(),
        _ => format!("{value:#x}"),
    }
}

impl Explainer<'_> {
    /// The operator of a node, with its width if that is neither 32 nor implied.
    pub(super) fn operator(&self, node: &Node) -> String {
        let isa = self.compiler.isa();
        match node.kind {
            Kind::Const(value) => literal(node.bits, value, None),
            Kind::Alu(op, _) if op.output().bits.is_none() && matches!(node.bits, 8 | 16) => {
                format!("{op}@{}", node.bits)
            }
            Kind::Alu(op, _) => op.name().into(),
            Kind::Call(call) => format!("@{}", self.trace.program.calls[call].call.name),
            Kind::Part(part) => format!("part{part}"),
            Kind::Phi(_) => "phi".into(),
            Kind::Machine(opcode, _) => isa.opcode_name(opcode),
            Kind::Form(form, _) => isa.form_name(form).into(),
        }
    }

    /// A class as the given operand of a node, if it is a constant.
    pub(super) fn constant(&self, class: Class, reader: Option<(&Node, usize)>) -> Option<String> {
        let facts = self.graph.facts(class);
        let op = reader.and_then(|(node, at)| Some((node.op()?, at))).filter(|(op, _)| *op != ops::Op::Bcsel);
        Some(literal(facts.bits, facts.constant?, op.map(|(op, at)| op.inputs()[at].kind)))
    }

    /// A node on the names of its operands.
    pub(super) fn shallow(&self, node: &Node) -> String {
        let operand = |(at, &arg)| self.constant(arg, Some((node, at))).unwrap_or_else(|| self.names.class(arg));
        apply(self.operator(node), node.args.iter().enumerate().map(operand))
    }

    /// Names the terms that the NIR has, for [`Self::step`].
    pub(super) fn by_nir(&self, proofs: &Proofs) -> impl FnMut(Term, bool) -> Option<String> + use<> {
        let values = self.graph.values().rev().map(|(id, _)| id).filter(|&id| self.names.is_plain(id));
        let names: Map<Term, String> =
            values.filter_map(|id| Some((proofs.original(id), self.names.value(id)?.into()))).collect();
        // A variable may stand for another term of a value's class.
        let variables = self.graph.events().ids().flat_map(|event| proofs.variables(event));
        let first = |term| self.names.first(proofs.class(term)?).filter(|&id| self.names.is_plain(id));
        let others: Map<Term, String> =
            variables.filter_map(|&term| Some((term, self.names.value(first(term)?)?.into()))).collect();
        move |term, is_variable| names.get(&term).or(others.get(&term).filter(|_| is_variable)).cloned()
    }

    /// A link of a chain. `name` may name any term, and is told whether that is a variable of the rule.
    pub(super) fn step(&self, proofs: &Proofs, link: Link, name: &mut dyn FnMut(Term, bool) -> Option<String>) -> Step {
        let (event, [left, right]) = (&self.graph.events()[link.event], proofs.sides(link.event));
        let value = name(left, false).unwrap_or_else(|| self.names.class(self.graph.find(event.right)));
        let mut writer = Writer { explainer: self, proofs, variables: proofs.variables(link.event), name };
        let left = writer.matched(left, &event.left, None);
        let right = match event.top() {
            Some(_) => writer.spelled(right, SIDE_DEPTH),
            None => writer.term(right, VARIABLE_DEPTH, None),
        };
        Step { rule: event.reason.as_str(), value, left, right, backward: link.backward }
    }
}

/// An operator with its operands.
pub(super) fn apply(operator: String, operands: impl Iterator<Item = String>) -> String {
    let operands: String = operands.map(|operand| format!(" {operand}")).collect();
    if operands.is_empty() { operator } else { format!("({operator}{operands})") }
}

struct Writer<'a> {
    explainer: &'a Explainer<'a>,
    proofs: &'a Proofs<'a>,
    variables: &'a [Term],
    name: &'a mut dyn FnMut(Term, bool) -> Option<String>,
}

type Reader<'a> = Option<(&'a Node, usize)>;

impl Writer<'_> {
    fn matched(&mut self, term: Term, witness: &Witness, reader: Reader) -> String {
        let node = self.proofs.node(term);
        match witness {
            Witness::Node(_, operands) if !operands.is_empty() => {
                let operand = |(at, witness)| self.matched(node.args[at], witness, Some((node, at)));
                let operands: Vec<String> = operands.iter().enumerate().map(operand).collect();
                apply(self.explainer.operator(node), operands.into_iter())
            }
            // What is rewritten to a constant is one itself by now.
            _ if reader.is_none() => self.spelled(term, VARIABLE_DEPTH),
            _ => self.term(term, VARIABLE_DEPTH, reader),
        }
    }

    fn spelled(&mut self, term: Term, depth: u8) -> String {
        let node = self.proofs.node(term);
        let operator = self.explainer.operator(node);
        apply(operator, node.args.iter().enumerate().map(|(at, &arg)| self.term(arg, depth - 1, Some((node, at)))))
    }

    fn term(&mut self, term: Term, depth: u8, reader: Reader) -> String {
        let Some(class) = self.proofs.class(term) else { return self.spelled(term, depth.max(1)) };
        let is_variable = self.variables.contains(&term);
        let depth = if is_variable { depth.min(VARIABLE_DEPTH) } else { depth };
        let constant =
            self.explainer.constant(class, reader).filter(|_| depth == 0 || self.proofs.node(term).args.is_empty());
        let name = constant.or_else(|| (self.name)(term, is_variable));
        match name {
            Some(name) => name,
            None if depth == 0
                || matches!(self.proofs.node(term).kind, Kind::Call(_) | Kind::Part(_) | Kind::Phi(_)) =>
            {
                self.explainer.names.class(class)
            }
            None => self.spelled(term, depth),
        }
    }
}
