//! Mesa's printed NIR: a plain syntax tree, and the parser that checks it.
//!
//! A [`Shader`] that came from [`parse()`] is well formed. Each list of nodes starts and ends with a block, and blocks
//! alternate with `if`s and loops; a definition dominates its uses; a phi has one source for each predecessor of its
//! block; and ALU operands have the widths that their operation asks for.

mod alu;
mod divergence;
mod flow;
mod instr;
mod parse;
mod tex;

use std::fmt;

pub use alu::{Alu, AluOp, AluSrc, Component, Scalar};
pub use divergence::infer_divergence;
pub use instr::{Def, Instr, InstrKind, Intrinsic, Jump, Phi};
pub use parse::{MAX_INSTRUCTIONS, parse, parse_lines};
pub use tex::{Dim, Tex, TexOp, TexSrc};

use crate::ops::FloatMode;

/// An SSA value, by the number that it is printed with. Numbers may have gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

/// A block, by its place in the text, from 0. That is the number that Mesa prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl ValueId {
    /// An index below [`Shader::value_count`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    /// An index into [`Shader::blocks`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for ValueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

/// A pipeline stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// A vertex shader.
    Vertex,
    /// A fragment shader.
    Fragment,
    /// A compute shader.
    Compute,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Stage::Vertex => "vertex",
            Stage::Fragment => "fragment",
            Stage::Compute => "compute",
        })
    }
}

/// One shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    /// Its stage.
    pub stage: Stage,
    /// The `key: value` lines of the header, less the hash and the names of the source.
    pub info: Vec<(String, String)>,
    /// The size of a compute workgroup; ones where none is printed.
    pub workgroup_size: [u32; 3],
    /// What it demands of denormals and rounding.
    pub float_mode: FloatMode,
    /// Bytes of shared memory in a workgroup.
    pub shared_size: u32,
    /// Bytes of scratch memory in an invocation.
    pub scratch_size: u32,
    /// Bytes of constant data that the header declares.
    pub constant_size: u32,
    /// The constant data. NIR does not print it, so [`parse()`] leaves it empty, and a capture fills it in.
    pub constant_data: Vec<u8>,
    /// The UBOs that Turnip adds, such as `$consts`, each with its index.
    pub driver_buffers: Vec<(String, u32)>,
    /// The entry point's body.
    pub body: Vec<Node>,
    /// One more than the highest value number.
    pub value_count: usize,
}

/// A piece of structured control flow.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// Straight-line code.
    Block(Block),
    /// A two-way branch.
    If(If),
    /// A loop.
    Loop(Loop),
}

/// Straight-line code: phis first, and a jump only last.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Its number.
    pub id: BlockId,
    /// The line of its label.
    pub line: u32,
    /// Whether it is marked `div`: it may run with only some of the lanes that entered the shader.
    pub divergent: bool,
    /// The blocks that may run just before it, in order.
    pub preds: Vec<BlockId>,
    /// Its instructions.
    pub instrs: Vec<Instr>,
}

/// A two-way branch.
#[derive(Clone, Debug, PartialEq)]
pub struct If {
    /// The line of the `if`.
    pub line: u32,
    /// A scalar boolean.
    pub condition: Def,
    /// What the source or the driver asked for.
    pub hint: Option<IfHint>,
    /// What runs where the condition holds.
    pub then_body: Vec<Node>,
    /// What runs elsewhere.
    pub else_body: Vec<Node>,
}

/// NIR's selection control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfHint {
    /// Better run both sides than jump.
    Flatten,
    /// Better jump.
    DontFlatten,
    /// Some lane always takes each side, so a jump over one never pays.
    DivergentAlwaysTaken,
}

/// A loop, which only a jump leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The line of the `loop`.
    pub line: u32,
    /// Whether it is marked `div`: lanes may leave in different iterations.
    pub divergent: bool,
    /// What repeats.
    pub body: Vec<Node>,
}

impl Shader {
    /// The value of a header line.
    pub fn info(&self, key: &str) -> Option<&str> {
        self.info.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Whether the header says `key: true`.
    pub fn has(&self, key: &str) -> bool {
        self.info(key) == Some("true")
    }

    /// Every block, in the order of the text.
    pub fn blocks(&self) -> Vec<&Block> {
        blocks(&self.body)
    }

    /// Every instruction, in the order of the text.
    pub fn instrs(&self) -> impl Iterator<Item = &Instr> {
        self.blocks().into_iter().flat_map(|block| &block.instrs)
    }

    /// The instruction that defines each value, by [`ValueId::index`].
    pub fn definitions(&self) -> Vec<Option<&Instr>> {
        let mut table = vec![None; self.value_count];
        for instr in self.instrs() {
            if let Some(def) = instr.def {
                table[def.id.index()] = Some(instr);
            }
        }
        table
    }
}

/// Every block under some nodes, in the order of the text.
pub fn blocks(nodes: &[Node]) -> Vec<&Block> {
    fn under(node: &Node) -> Vec<&Block> {
        match node {
            Node::Block(block) => vec![block],
            Node::If(branch) => [blocks(&branch.then_body), blocks(&branch.else_body)].concat(),
            Node::Loop(repeat) => blocks(&repeat.body),
        }
    }
    nodes.iter().flat_map(under).collect()
}

/// As [`blocks`], to change them.
pub fn blocks_mut(nodes: &mut [Node]) -> Vec<&mut Block> {
    let mut all = Vec::new();
    for node in nodes {
        match node {
            Node::Block(block) => all.push(block),
            Node::If(branch) => {
                all.extend(blocks_mut(&mut branch.then_body));
                all.extend(blocks_mut(&mut branch.else_body));
            }
            Node::Loop(repeat) => all.extend(blocks_mut(&mut repeat.body)),
        }
    }
    all
}
