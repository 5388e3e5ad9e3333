//! A program as one sequence of nodes, with the values that its registers hold.
//!
//! A value lives from its writer to its last reader in the sequence. Where paths meet with different values in a
//! register, or another value has had the register in between, each path's last node reads the old value and the
//! label writes a new one. Such values keep their register.

use std::ops::Range;

use super::super::flow::Program;
use super::super::units::{PREDICATE_UNITS, UNIT_COUNT, Units, units};
use super::super::{Surroundings, liveness};
use super::node::{Freedom, Node, bit, holds_value, is_idle};
use crate::index::{Table, index};
use crate::target::adreno::isa::{File, Form, Instr, Operand, reg};

index! {
    /// A node.
    NodeId(u32), "n"
}

index! {
    /// A value.
    ValueId(u32), "v"
}

/// The units that hold values and are in a set.
fn value_units(set: Units) -> impl Iterator<Item = usize> {
    (0..2 * reg::SHARED as usize).chain(PREDICATE_UNITS).filter(move |&unit| set.has(unit))
}

/// What a register holds for a while.
#[derive(Clone)]
pub struct Value {
    /// Its first unit, and how many it has.
    pub unit: u16,
    pub size: u16,
    pub writer: NodeId,
    /// Its readers, each with the source that it is there.
    pub readers: Vec<(NodeId, usize)>,
    /// Whether it must keep its register.
    pub pinned: bool,
}

impl Value {
    /// Its units.
    pub fn units(&self) -> Range<usize> {
        self.unit.into()..usize::from(self.unit + self.size)
    }

    /// Whether it is in a predicate register.
    pub fn is_predicate(&self) -> bool {
        PREDICATE_UNITS.contains(&self.unit.into())
    }
}

/// The main body of a program.
#[derive(Clone)]
pub struct Sequence {
    pub nodes: Table<NodeId, Node>,
    pub values: Table<ValueId, Value>,
    pub order: Vec<NodeId>,
    /// The units of register arrays, which hold no value.
    pub arrays: Units,
    /// For each block, its label and its last node.
    pub bounds: Vec<(NodeId, NodeId)>,
    /// For each block, the earlier blocks that lead to it.
    pub entries: Vec<Vec<usize>>,
    /// Every edge between blocks.
    edges: Vec<(usize, usize)>,
}

/// The value that was last written to each unit.
type Current = Vec<Option<ValueId>>;

/// Whether each scalar operand of `instr` could be any register.
fn takes_any_register(instr: &Instr, surroundings: &Surroundings) -> bool {
    match instr.op.form() {
        Form::Move(..) | Form::Alu(_) | Form::Varying | Form::Three { .. } | Form::Shift | Form::Dot => true,
        Form::Special | Form::Load(_) | Form::Store(_) | Form::LoadIndexed | Form::StoreIndexed => true,
        Form::LoadUniform | Form::LoadImage | Form::StoreImage | Form::Branch(_) | Form::Kill => true,
        Form::Texture(..) if instr.is("samgq") || instr.op.name().ends_with("pp.1") => false,
        Form::Texture(..) if !instr.srcs.iter().any(|src| src.joined) => true,
        Form::Texture(..) => surroundings.may_alias && instr.srcs.len() < super::super::alias::TABLE_SIZE,
        Form::Flow => instr.is("end") && !surroundings.pins_outputs,
        _ => false,
    }
}

impl Sequence {
    /// Takes the main body out of a program.
    pub fn new(program: &mut Program, surroundings: &Surroundings) -> Self {
        let count = program.blocks.len();
        let edges: Vec<_> = (program.main..count)
            .flat_map(|from| program.successors(from).into_iter().map(move |to| (from, to)))
            .collect();
        let entries = |to| edges.iter().filter(|edge| edge.1 == to && edge.0 < to).map(|edge| edge.0).collect();
        let operands = program.blocks.iter().flatten().flat_map(|instr| instr.reads().chain(instr.writes()));
        let mut this = Self {
            nodes: Table::default(),
            values: Table::default(),
            order: Vec::new(),
            arrays: operands.filter(|operand| operand.file == File::RelativeReg).collect(),
            bounds: vec![(NodeId(0), NodeId(0)); count],
            entries: (0..count).map(entries).collect(),
            edges: edges.clone(),
        };
        let live_in = liveness::live_in(program);
        let mut ends: Vec<Current> = vec![Vec::new(); count];
        let mut current: Current = vec![None; UNIT_COUNT];
        for block in program.main..count {
            let latch = edges.iter().filter(|edge| edge.1 == block && edge.0 >= block).map(|edge| edge.0).max();
            let repeated = latch.map_or(&[][..], |latch| &program.blocks[block..=latch]);
            let rewritten: Units = repeated.iter().flatten().flat_map(Instr::writes).collect();
            let label = this.nodes.push(Node::label(block));
            for unit in value_units(live_in[block]) {
                let arrives = |&from: &usize| ends[from][unit] == current[unit];
                if current[unit].is_none() || rewritten.has(unit) || !this.entries[block].iter().all(arrives) {
                    for from in this.entries[block].clone() {
                        let exit = Some(this.bounds[from].1).filter(|&last| this.nodes[last].freedom == Freedom::Exit);
                        this.keep(exit.unwrap_or(label), unit, ends[from][unit]);
                    }
                    this.nodes[label].footprint.writes |= bit(unit);
                    this.define(label, unit, 1, true, &mut current);
                }
            }
            let mut predicated = false;
            for instr in std::mem::take(&mut program.blocks[block]) {
                if instr.op.form() == Form::Flow && instr.op.name().starts_with("pred") {
                    predicated = !instr.is("prede");
                }
                this.append(instr, block, predicated, surroundings, &mut current);
            }
            let last = NodeId(this.nodes.len() as u32 - 1);
            for &(_, header) in edges.iter().filter(|edge| edge.0 == block && edge.1 <= block) {
                value_units(live_in[header]).for_each(|unit| this.keep(last, unit, current[unit]));
            }
            (this.bounds[block], ends[block]) = ((label, last), current.clone());
        }
        this.order = this.nodes.ids().collect();
        this
    }

    fn append(&mut self, instr: Instr, block: usize, predicated: bool, within: &Surroundings, current: &mut Current) {
        let free = takes_any_register(&instr, within) && !predicated;
        let id = self.nodes.push(Node::new(instr.clone(), block, within.dispatch));
        let size = |operand: Operand| if operand.half || operand.is_predicate() { 1 } else { 2 };
        // A predicated write keeps the old value in some lanes.
        let reads = instr.reads().chain(instr.writes().filter(|_| predicated));
        for (index, src) in reads.enumerate().filter(|&(_, src)| holds_value(src)) {
            let first = units(src).next().unwrap_or(0);
            for value in units(src).filter_map(|unit| current[unit]) {
                let whole = units(src).all(|unit| current[unit] == Some(value));
                let fits = whole && self.values[value].units() == (first..first + size(src));
                self.read(id, index, value, !(free && fits));
            }
        }
        for dst in instr.writes().filter(|&dst| holds_value(dst)) {
            for unit in units(dst).step_by(size(dst)) {
                self.define(id, unit, size(dst), !free || dst.mask != 1, current);
            }
        }
        let node = &mut self.nodes[id];
        if predicated {
            node.footprint.fence();
        }
        if predicated || instr.reads().chain(instr.writes()).any(|operand| self.arrays.touches(operand)) {
            node.freedom = node.freedom.min(Freedom::Local);
        }
    }

    fn define(&mut self, writer: NodeId, unit: usize, size: usize, pinned: bool, current: &mut Current) {
        if !self.arrays.has(unit) {
            let value =
                self.values.push(Value { unit: unit as u16, size: size as u16, writer, readers: Vec::new(), pinned });
            current[unit..unit + size].fill(Some(value));
            self.nodes[writer].results.push(value);
        }
    }

    fn read(&mut self, reader: NodeId, index: usize, id: ValueId, pins: bool) {
        let value = &mut self.values[id];
        value.pinned |= pins;
        if value.readers.last() != Some(&(reader, index)) {
            value.readers.push((reader, index));
            self.nodes[reader].operands.push(id);
        }
    }

    /// Keeps a value in its unit until `reader`, which passes it on to another block.
    fn keep(&mut self, reader: NodeId, unit: usize, value: Option<ValueId>) {
        self.nodes[reader].kept |= bit(unit);
        self.nodes[reader].footprint.reads |= bit(unit);
        value.into_iter().for_each(|value| self.read(reader, 0, value, true));
    }

    /// How free an instruction of `home` must be to run in `block`, if any may.
    pub fn freedom_needed(&self, home: usize, block: usize) -> Option<Freedom> {
        let (first, last) = (home.min(block), home.max(block));
        let inside = |at: usize| first < at && at <= last;
        // An edge into the stretch, or a loop that holds just one of the two blocks.
        let bypasses = |&(from, to): &(usize, usize)| match to > from {
            true => from < first && inside(to),
            false => inside(to) && from >= last || to <= first && (first..last).contains(&from),
        };
        let leaves = |&(from, to): &(usize, usize)| (first..last).contains(&from) && to > last;
        match (self.edges.iter().any(bypasses), self.edges.iter().any(leaves)) {
            (false, false) => Some(Freedom::Equivalent),
            (false, true) if block < home => Some(Freedom::Speculative),
            _ => None,
        }
    }

    /// Puts the main body back.
    pub fn write(self, program: &mut Program) {
        let mut block = program.main;
        for node in self.order.iter().map(|&id| &self.nodes[id]) {
            match node.freedom {
                Freedom::Label => block = node.home,
                _ if is_idle(&node.instr) => {}
                _ => program.blocks[block].push(node.instr.clone()),
            }
        }
    }
}
