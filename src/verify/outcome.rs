//! What a run leaves behind, and how it can go wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::cell::Cell;
use super::memory::Memory;

/// The most instructions that one wave may run. The interpreter gives up on a world long before a right program would.
pub const STEP_BUDGET: u64 = 1 << 20;

/// One dword of a shader's outputs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    /// AMD: an enabled channel of an export. A compressed export has channels 0 and 1. A null export has none.
    #[allow(missing_docs)]
    Export { target: u32, channel: u32, compressed: bool },
    /// Adreno: a component of a location such as `FRAG_RESULT_DATA0`. A half register fills the low 16 bits.
    ///
    /// Record all four components: those that the NIR does not write are ignored.
    #[allow(missing_docs)]
    Slot { location: String, component: u32, half: bool },
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |index: u32| ['x', 'y', 'z', 'w'][index as usize % 4];
        match self {
            Output::Export { target, channel, compressed } => {
                write!(f, "{}export {target}.{}", if *compressed { "compressed " } else { "" }, letter(*channel))
            }
            Output::Slot { location, component, half } => {
                write!(f, "{}{location}.{}", if *half { "16-bit " } else { "" }, letter(*component))
            }
        }
    }
}

/// An `s_sendmsg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The wave that sent it.
    pub wave: u32,
    /// The instruction's immediate.
    pub id: u32,
    /// The contents of m0.
    pub payload: u32,
}

/// All that can be observed of a run. Poison is recorded as it is: it is wrong only where the NIR defines the value.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Each output, by invocation.
    pub(super) outputs: BTreeMap<Output, Vec<Option<Cell>>>,
    /// The fragments that were discarded. Helpers may be listed too. The outputs of both are ignored.
    pub killed: BTreeSet<u32>,
    /// Memory after all stores and atomics.
    pub memory: Memory,
    /// The messages sent, in order.
    pub messages: Vec<Message>,
    /// For each instruction up to the end of the code, whether it ran for at least one lane.
    pub ran: Vec<bool>,
}

impl Outcome {
    /// Records an output for some invocations.
    pub fn write(&mut self, output: Output, values: impl IntoIterator<Item = (u32, Cell)>) {
        let lanes = self.outputs.entry(output).or_default();
        for (invocation, value) in values {
            lanes.resize(lanes.len().max(invocation as usize + 1), None);
            lanes[invocation as usize] = Some(value);
        }
    }

    /// What an invocation wrote to an output.
    pub fn read(&self, output: &Output, invocation: u32) -> Option<Cell> {
        *self.outputs.get(output)?.get(invocation as usize)?
    }
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Bytes that do not decode, or something that the hardware or the launch state forbids.
    Illegal,
    /// A missing wait, sync flag or delay slot.
    Hazard,
    /// Poison decided a branch or the address of a store, or a store was out of bounds. This is excused in a world
    /// where the NIR does something undefined too.
    Undefined,
    /// A wave ran more than [`STEP_BUDGET`] instructions.
    Budget,
}

/// Why an emulator stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kind.
    pub kind: FaultKind,
    /// What happened and at which instruction, in lower case and without a full stop.
    pub message: String,
}

impl Fault {
    /// A fault of this kind.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        Fault { kind, message: message.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The ways in which a [`Mutant`] is damaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    /// Another opcode.
    Opcode,
    /// Another register.
    Register,
    /// A lost negation.
    Negation,
    /// A dropped wait or sync flag.
    Wait,
    /// A dropped delay slot.
    Delay,
}

/// A small change to a binary, which verification should notice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    /// The kind of change.
    pub damage: Damage,
    /// The index of the instruction, as in [`Outcome::ran`].
    pub instruction: usize,
    /// Where `bytes` overwrite the binary.
    pub offset: usize,
    /// The new bytes.
    pub bytes: Vec<u8>,
    /// What changed, for whoever looks into a survivor.
    pub description: String,
}
