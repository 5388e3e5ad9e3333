//! The dependences and the values of one block.
//!
//! A node is an instruction's position in the block as it came, which is a legal order.

use std::ops::{AddAssign, SubAssign};

use smallvec::SmallVec;

use super::{Hardware, Timing};
use crate::Map;
use crate::index::{Index, Table, index};
use crate::ir::BlockId;
use crate::mir::{FileId, Function, Inst, Liveness, Opcode, Pin, Reg, Role};

index!(
    /// An instruction of the block.
    Node(u32), "n"
);
index!(
    /// One write of a register, or what it holds at the head of the block.
    Value(u32), "v"
);

/// The most register files that a target may have.
pub(super) const MOST_FILES: usize = 8;

/// Units in each file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Load(pub [i16; MOST_FILES]);

impl Load {
    /// Some units of one file.
    pub fn of(file: FileId, units: i16) -> Self {
        let mut load = Self::default();
        load.0[file.number()] = units;
        load
    }

    /// The greater of two in each file.
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|file| self.0[file].max(other.0[file])))
    }

    /// By how many units it is over a limit, in all files together.
    #[inline]
    pub fn excess(self, limit: Self) -> i16 {
        (0..MOST_FILES).map(|file| (self.0[file] - limit.0[file]).max(0)).sum()
    }
}

impl AddAssign for Load {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        (0..MOST_FILES).for_each(|file| self.0[file] += other.0[file]);
    }
}

impl SubAssign for Load {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        (0..MOST_FILES).for_each(|file| self.0[file] -= other.0[file]);
    }
}

/// That a node comes after another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: Node,
    /// The delay slots between them.
    pub delay: u8,
    /// Whether it reads the other's result, and so waits for it.
    pub data: bool,
}

/// What scheduling knows of an instruction.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeInfo {
    pub before: SmallVec<[Edge; 4]>,
    pub after: SmallVec<[Node; 4]>,
    pub reads: SmallVec<[Value; 4]>,
    pub writes: SmallVec<[Value; 2]>,
    /// What it adds to the pressure: its results that are read.
    pub births: Load,
    /// The scarce registers that it writes, read or not.
    pub scarce: Load,
    pub timing: Timing,
    pub pin: Pin,
}

impl NodeInfo {
    /// Whether its scarce results fit, read or not, given the pressure after it.
    #[inline]
    pub fn fits_scarce(&self, mut after: Load, capacity: Load) -> bool {
        after -= self.births;
        after += self.scarce;
        self.scarce == Load::default() || after.excess(capacity) == 0
    }
}

/// What it knows of a value.
#[derive(Clone, Debug, Default)]
pub(super) struct ValueInfo {
    pub load: Load,
    pub scarce: bool,
    pub writer: Option<Node>,
    pub readers: SmallVec<[Node; 4]>,
    pub live_out: bool,
}

/// The instructions of a block, and what orders them.
pub(super) struct Dag {
    pub nodes: Table<Node, NodeInfo>,
    pub values: Table<Value, ValueInfo>,
    /// The pressure at the head of the block.
    pub entering: Load,
}

impl Dag {
    /// The graph of a block. `mates` are the registers that each would best share a unit with.
    pub fn new(
        hardware: &dyn Hardware,
        function: &Function,
        liveness: &Liveness,
        block: BlockId,
        mates: &Map<Reg, Vec<Reg>>,
    ) -> Self {
        let (insts, registers) = (&function.blocks[block], hardware.registers());
        let mut dag = Self {
            nodes: Table::filled(insts.len(), NodeInfo::default()),
            values: Table::default(),
            entering: Load::default(),
        };
        let value_of = |reg: Reg, writer| {
            let class = &registers.classes[function.regs[reg].class];
            let load = Load::of(class.file, if function.regs[reg].role == Role::Hole { 0 } else { class.size.into() });
            ValueInfo { load, scarce: registers.files[class.file].scarce, writer, ..ValueInfo::default() }
        };
        let mut current: Map<Reg, Value> = Map::default();
        for &reg in &liveness.live_in[block] {
            let value = value_of(reg, None);
            dag.entering += value.load;
            current.insert(reg, dag.values.push(value));
        }
        let mut resources: [(Option<Node>, Vec<Node>); 32] = Default::default();
        for (node, inst) in dag.nodes.ids().zip(insts) {
            dag.nodes[node].pin = inst.pin;
            dag.nodes[node].timing =
                if vanishes(hardware, function, inst) { Timing::default() } else { hardware.timing(function, inst) };
            for (at, operand) in inst.operands.iter().enumerate() {
                let Some(&value) = operand.reg().and_then(|reg| current.get(&reg)) else { continue };
                if let Some(from) = dag.values[value].writer {
                    let producer = &insts[from.number()];
                    let free = vanishes(hardware, function, producer) || vanishes(hardware, function, inst);
                    let delay = if free { 0 } else { hardware.delay(function, producer, inst, at) };
                    dag.link(Edge { from, delay, data: !vanishes(hardware, function, inst) }, node);
                }
                if !dag.nodes[node].reads.contains(&value) {
                    dag.nodes[node].reads.push(value);
                    dag.values[value].readers.push(node);
                }
            }
            for &reg in &inst.results {
                let value = dag.values.push(value_of(reg, Some(node)));
                dag.nodes[node].writes.push(value);
                if let Some(old) = current.insert(reg, value) {
                    let ValueInfo { writer, readers, .. } = dag.values[old].clone();
                    writer.into_iter().chain(readers).for_each(|from| dag.order(from, node));
                }
            }
            let touched = inst.effects.reads | inst.effects.writes;
            for (bit, (writer, readers)) in resources.iter_mut().enumerate().filter(|(bit, _)| touched >> bit & 1 == 1)
            {
                writer.inspect(|&from| dag.order(from, node));
                if inst.effects.writes >> bit & 1 == 1 {
                    readers.drain(..).for_each(|from| dag.order(from, node));
                    *writer = Some(node);
                } else {
                    readers.push(node);
                }
            }
        }
        liveness.live_out[block]
            .iter()
            .filter_map(|reg| current.get(reg))
            .for_each(|&value| dag.values[value].live_out = true);
        for value in dag.values.iter() {
            if let Some(node) = value.writer.map(|node| &mut dag.nodes[node]) {
                node.births += if value.live_out || !value.readers.is_empty() { value.load } else { Load::default() };
                node.scarce += if value.scarce { value.load } else { Load::default() };
            }
        }
        dag.spare_copies(insts, &current, mates);
        dag
    }

    fn link(&mut self, edge: Edge, to: Node) {
        match self.nodes[to].before.iter_mut().find(|known| known.from == edge.from) {
            Some(known) => *known = Edge { delay: known.delay.max(edge.delay), data: known.data || edge.data, ..edge },
            None => {
                self.nodes[to].before.push(edge);
                self.nodes[edge.from].after.push(to);
            }
        }
    }

    fn order(&mut self, from: Node, to: Node) {
        if from != to {
            self.link(Edge { from, delay: 0, data: false }, to);
        }
    }

    /// A result can take the register of a tied operand or of its phi only once nothing else needs that, so such
    /// readers go first where they can.
    fn spare_copies(&mut self, insts: &[Inst], current: &Map<Reg, Value>, mates: &Map<Reg, Vec<Reg>>) {
        for (node, inst) in self.nodes.ids().zip(insts).filter(|(_, inst)| inst.pin == Pin::Free) {
            let tied =
                inst.ties.iter().filter(|tie| !tie.loose).filter_map(|tie| inst.operands[tie.operand as usize].reg());
            let old = inst.results.iter().filter_map(|reg| mates.get(reg)).flatten().copied().chain(tied);
            let dying = old
                .filter_map(|reg| current.get(&reg))
                .map(|&value| &self.values[value])
                .filter(|value| !value.live_out);
            let readers: Vec<Node> = dying.flat_map(|value| value.readers.clone()).collect();
            let plain = |node: Node| {
                let info = &self.nodes[node];
                info.pin == Pin::Free
                    && !info
                        .writes
                        .iter()
                        .any(|&value| self.values[value].scarce && !self.values[value].readers.is_empty())
            };
            if !readers.is_empty() && plain(node) {
                let below = self.descendants(node);
                let movable: Vec<Node> = readers
                    .into_iter()
                    .filter(|&reader| !below[reader] && self.nodes[reader].pin == Pin::Free)
                    .collect();
                movable.into_iter().for_each(|reader| self.order(reader, node));
            }
        }
    }

    fn descendants(&self, node: Node) -> Table<Node, bool> {
        let (mut below, mut todo) = (Table::filled(self.nodes.len(), false), vec![node]);
        while let Some(node) = todo.pop() {
            if !std::mem::replace(&mut below[node], true) {
                todo.extend(&self.nodes[node].after);
            }
        }
        below
    }

    /// How often each value is read, counting the end of the block as a reader.
    pub fn reads(&self) -> Table<Value, u32> {
        self.values.iter().map(|value| value.readers.len() as u32 + u32::from(value.live_out)).collect()
    }

    /// Takes a node's reads off `unread`, and updates the pressure.
    #[inline]
    pub fn step(&self, node: Node, unread: &mut Table<Value, u32>, load: &mut Load) {
        for &value in &self.nodes[node].reads {
            unread[value] -= 1;
            if unread[value] == 0 {
                *load -= self.values[value].load;
            }
        }
        *load += self.nodes[node].births;
    }

    /// The pressure after each node of an order.
    pub fn profile(&self, order: &[Node]) -> Vec<Load> {
        let (mut unread, mut load) = (self.reads(), self.entering);
        let after = |&node: &Node| {
            self.step(node, &mut unread, &mut load);
            load
        };
        order.iter().map(after).collect()
    }

    /// The highest pressure of an order.
    pub fn peak(&self, order: &[Node]) -> Load {
        self.profile(order).into_iter().fold(self.entering, Load::max)
    }
}

/// Whether an instruction is a copy that allocation will most likely remove.
fn vanishes(hardware: &dyn Hardware, function: &Function, inst: &Inst) -> bool {
    let file = |reg: Reg| hardware.registers().classes[function.regs[reg].class].file;
    inst.op == Opcode::COPY
        && inst.pin != Pin::Free
        && (inst.operands[0].source == crate::mir::Source::Undef
            || inst.reads().any(|from| file(from) == file(inst.results[0])))
}
