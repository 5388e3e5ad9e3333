//! Which values may differ between lanes, for NIR that does not say. RADV logs its NIR before ACO has marked it.
//!
//! Everything starts as uniform, and passes over the shader mark what cannot be, until one marks nothing. An intrinsic
//! that is not known here is divergent.

use super::{BlockId, Def, Instr, InstrKind, Intrinsic, Jump, Node, Shader, TexSrc, ValueId};
use crate::{Map, Set};

/// Each pass carries divergence once around a loop, and real shaders need a few. After this many, every phi is divergent.
const PASSES: usize = 32;

/// The same for all lanes, whatever their sources.
const UNIFORM: [&str; 10] = [
    "as_uniform",
    "ballot",
    "ballot_relaxed",
    "first_invocation",
    "last_invocation",
    "load_scalar_arg_amd",
    "read_first_invocation",
    "read_invocation",
    "vote_all",
    "vote_any",
];
/// The same for all lanes if their sources are.
const FOLLOWS_SOURCES: [&str; 10] = [
    "bindless_image_load",
    "load_buffer_amd",
    "load_constant",
    "load_global_amd",
    "load_shared",
    "load_shared2_amd",
    "load_ssbo",
    "load_typed_buffer_amd",
    "load_ubo",
    "strict_wqm_coord_amd",
];

/// Marks the values, blocks and loops of a shader that has no `div` or `con` marks. One that has any is left as it is.
pub fn infer_divergence(shader: &mut Shader) {
    let is_marked =
        |block: &&super::Block| !block.divergent || block.instrs.iter().filter_map(|it| it.def).any(|it| !it.divergent);
    if shader.blocks().iter().any(is_marked) {
        return;
    }
    let mut analysis = Analysis { values: vec![Value::default(); shader.value_count], ..Analysis::default() };
    for pass in 0.. {
        (analysis.changed, analysis.gives_up) = (false, pass >= PASSES);
        analysis.list(&mut shader.body, false, &mut Exits::default());
        if !analysis.changed {
            break;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Value {
    divergent: bool,
    undefined: bool,
    /// The first block of the innermost loop that defines it.
    home: Option<BlockId>,
}

/// What is known of the jumps of the innermost loop at some point of its body.
#[derive(Default)]
struct Exits {
    /// Whether only some of the loop's lanes get here.
    parted: bool,
    breaks_apart: bool,
    continues_apart: bool,
}

#[derive(Default)]
struct Analysis {
    values: Vec<Value>,
    /// The loops that are open, outermost first, by their first blocks.
    open: Vec<BlockId>,
    /// The loop around each loop.
    parents: Map<BlockId, BlockId>,
    /// The loops that lanes may leave in different iterations.
    parting: Set<BlockId>,
    /// The loops whose head lanes may reach by different ways.
    rejoining: Set<BlockId>,
    changed: bool,
    gives_up: bool,
}

impl Analysis {
    /// Whether a value differs between lanes here: a uniform one does, after a loop that they left at different times.
    fn varies(&self, id: ValueId) -> bool {
        let value = self.values[id.index()];
        let loops = std::iter::successors(value.home, |inner| self.parents.get(inner).copied());
        value.divergent || loops.take_while(|it| !self.open.contains(it)).any(|left| self.parting.contains(&left))
    }

    /// `partial` says whether some lanes of the wave may be elsewhere.
    fn list(&mut self, nodes: &mut [Node], partial: bool, exits: &mut Exits) {
        // Whether lanes may come into the next block by different ways.
        let mut merges = false;
        for node in nodes {
            match node {
                Node::Block(block) => {
                    let is_head = self.open.last() == Some(&block.id);
                    let merges = merges || is_head && self.rejoining.contains(&block.id);
                    block.divergent = partial || exits.parted;
                    block.instrs.iter_mut().for_each(|instr| self.instr(instr, merges, exits));
                }
                Node::If(branch) => {
                    merges = self.varies(branch.condition.id);
                    branch.condition.divergent = merges;
                    let before = exits.parted;
                    for side in [&mut branch.then_body, &mut branch.else_body] {
                        exits.parted = before || merges;
                        self.list(side, partial, exits);
                    }
                    exits.parted = before || exits.continues_apart;
                }
                Node::Loop(repeat) => {
                    let Some(Node::Block(head)) = repeat.body.first() else { continue };
                    let (head, mut inner) = (head.id, Exits::default());
                    self.parents.extend(self.open.last().map(|&outer| (head, outer)));
                    self.open.push(head);
                    let apart = self.parting.contains(&head) || self.rejoining.contains(&head);
                    self.list(&mut repeat.body, partial || exits.parted || apart, &mut inner);
                    self.open.pop();
                    self.changed |= inner.breaks_apart && self.parting.insert(head);
                    self.changed |= inner.continues_apart && self.rejoining.insert(head);
                    (repeat.divergent, merges) = (inner.breaks_apart || inner.continues_apart, inner.breaks_apart);
                }
            }
        }
    }

    fn instr(&mut self, instr: &mut Instr, merges: bool, exits: &mut Exits) {
        let mark = |source: &mut Def| {
            source.divergent = self.varies(source.id);
            source.divergent
        };
        let any = |found: bool, next: bool| found | next;
        let divergent = match &mut instr.kind {
            InstrKind::Const(_) | InstrKind::Undef => false,
            InstrKind::Alu(alu) => alu.srcs.iter_mut().map(|source| mark(&mut source.def)).fold(false, any),
            InstrKind::Tex(tex) => {
                // A descriptor is uniform by promise, unless the instruction says otherwise.
                let counts = |role| match role {
                    TexSrc::TextureHandle => tex.texture_non_uniform,
                    TexSrc::SamplerHandle => tex.sampler_non_uniform,
                    _ => true,
                };
                tex.srcs.iter_mut().map(|(role, source)| mark(source) && counts(*role)).fold(tex.skip_helpers, any)
            }
            InstrKind::Intrinsic(intrinsic) => {
                let sources = intrinsic.srcs.iter_mut().map(mark).fold(false, any);
                varies(intrinsic, sources)
            }
            InstrKind::Phi(phi) => {
                // Lanes that bring no value may take the one that the others bring.
                let mut defined = phi.srcs.iter().filter(|(_, id)| !self.values[id.index()].undefined);
                let is_choice = defined.nth(1).is_some() || instr.def.is_some_and(|def| def.bits == 1);
                self.gives_up || merges && is_choice || phi.srcs.iter().any(|&(_, id)| self.varies(id))
            }
            InstrKind::Jump(jump) => {
                exits.breaks_apart |= *jump == Jump::Break && exits.parted;
                exits.continues_apart |= *jump == Jump::Continue && exits.parted;
                return;
            }
        };
        if let Some(def) = &mut instr.def {
            let value = &mut self.values[def.id.index()];
            self.changed |= divergent && !value.divergent;
            def.divergent = divergent || value.divergent;
            let undefined = instr.kind == InstrKind::Undef;
            *value = Value { divergent: def.divergent, undefined, home: self.open.last().copied() };
        }
    }
}

/// Whether an intrinsic's result may differ between lanes, given whether any of its sources does.
fn varies(intrinsic: &Intrinsic, sources: bool) -> bool {
    match intrinsic.name.as_str() {
        _ if intrinsic.lists("access", "smem-amd") => false,
        _ if intrinsic.lists("access", "skip-helpers") => true,
        "reduce" => intrinsic.flag("cluster_size"),
        name if FOLLOWS_SOURCES.contains(&name) => sources,
        name => !UNIFORM.contains(&name),
    }
}
