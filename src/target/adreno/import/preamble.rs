//! Mesa's preamble and the const file that it fills.

use std::ops::RangeInclusive;

use super::super::calls::{Arg, Operation, Template};
use super::super::consts::{Buffer, Stretch, Token};
use super::super::isa::{Instr, Operand, Type, field, reg};
use super::{Reader, Site, plus, spread, widths};
use crate::ir::{BlockId, Builder, Placement, Spread, Uniformity, ValueId, Values};
use crate::launch::adreno::MAX_CONST_LENGTH;
use crate::nir::{Block, InstrKind, Intrinsic, Node};
use crate::ops::Op;
use crate::{Error, Map, Result};

/// Dwords in the largest const file.
const SLOTS: u32 = 4 * MAX_CONST_LENGTH;
/// One past the largest offset of a relative const.
const RELATIVE_REACH: u32 = 512;
/// Tells the variables that stand for consts from those that stand for NIR's registers.
const CONST_VARIABLES: u64 = 1 << 63;

/// What Mesa's preamble has put into the const file so far.
#[derive(Default)]
pub struct Preamble {
    /// Its lines.
    lines: Option<RangeInclusive<u32>>,
    /// The values that it has stored. One stored under a branch lives in a variable instead.
    stored: Map<u32, Option<ValueId>>,
    /// The stretches that it has copied.
    copied: Vec<Stretch>,
    /// Whether the shader reads consts at a computed index.
    indexed: bool,
}

fn calls(block: &Block, name: &str) -> bool {
    block.instrs.last().is_some_and(|instr| matches!(&instr.kind, InstrKind::Intrinsic(call) if call.name == name))
}

/// The body of a shader with the preamble's two branches taken away, so that it simply runs first.
pub fn inline(body: &[Node]) -> (Vec<Node>, Preamble) {
    if let [Node::Block(first), Node::If(outer), Node::Block(main), rest @ ..] = body
        && let [Node::Block(elect), Node::If(inner), _] = &outer.then_body[..]
        && calls(first, "preamble_start_ir3")
        && calls(elect, "elect_any_ir3")
    {
        let mut nodes = inner.then_body.clone();
        if let Some(Node::Block(opening)) = nodes.first_mut() {
            let before = [first, elect].map(|block| &block.instrs[..block.instrs.len() - 1]);
            opening.instrs.splice(0..0, before.concat());
            opening.preds.clear();
        }
        if let Some(Node::Block(closing)) = nodes.last_mut() {
            closing.id = main.id;
            closing.instrs.extend(main.instrs.iter().cloned());
        }
        nodes.extend(rest.iter().cloned());
        return (nodes, Preamble { lines: Some(inner.line..=main.line), ..Preamble::default() });
    }
    (body.to_vec(), Preamble::default())
}

impl Reader<'_> {
    /// Whether the instruction being read is in Mesa's preamble.
    pub(super) fn in_preamble(&self) -> bool {
        self.preamble.lines.as_ref().is_some_and(|lines| lines.contains(&self.line))
    }

    /// Notes what must be known of the const file before the first instruction.
    pub(super) fn survey_consts(&mut self) {
        let is_computed = |load: &Intrinsic| {
            let index = load.srcs.first().and_then(|index| self.definitions.0[index.id.index()]);
            load.name == "load_const_ir3" && !index.is_some_and(|index| matches!(index.kind, InstrKind::Const(_)))
        };
        self.preamble.indexed =
            self.shader.instrs().any(|instr| matches!(&instr.kind, InstrKind::Intrinsic(load) if is_computed(load)));
        self.found.consts.driver =
            self.found.interface.driver_params.clone().map_or(0..0, |range| 4 * range.start..4 * range.end);
    }

    /// A dword that is the same for the whole draw, and in the const file if anything wants it there.
    pub(super) fn word(&mut self, token: Token, b: &mut Builder) -> ValueId {
        let spread = Spread::AtLeast(Uniformity::Draw);
        b.call(self.describe("const", Operation::Word(token), &[32], spread, Placement::Floating), &[])[0]
    }

    /// A dword of a uniform buffer.
    fn buffer_word(&mut self, buffer: u32, dword: u32, b: &mut Builder) -> ValueId {
        let kept = self.found.consts.fixed.iter().find_map(|stretch| stretch.slot_of(buffer, dword));
        self.word(kept.map_or(Token::Buffer(buffer, dword), Token::Fixed), b)
    }

    /// The place among the shader's buffers of the one that source 0 names, and the dword that source 1 names in
    /// vec4, if both are constant and a token can name them.
    fn buffer_place(&mut self, site: Site, b: &mut Builder) -> Result<Option<(u32, u32)>> {
        let (set, index) = self.descriptor(site.intrinsic.src(0)?, b)?;
        let offset = site.constant(1, b)?.filter(|&offset| offset < (Token::BUFFER_DWORDS - SLOTS) / 4);
        let (Some(index), Some(offset)) = (b.constant_of(index), offset) else { return Ok(None) };
        let (buffer, buffers) = (Buffer { set, index: index as u32 }, &mut self.found.consts.buffers);
        if !buffers.contains(&buffer) && buffers.len() < Token::BUFFERS {
            buffers.push(buffer);
        }
        Ok(buffers.iter().position(|&known| known == buffer).map(|place| (place as u32, 4 * offset)))
    }

    fn copy(&mut self, buffer: Option<u32>, from: u32, first: u32, dwords: u32) -> Result<()> {
        let end = first.checked_add(dwords).filter(|&end| end <= SLOTS && dwords > 0);
        let end = end.ok_or_else(|| Error::new("this copy does not fit the const file"))?;
        let stretch = Stretch { buffer, from, slots: first..end };
        self.found.consts.captured_end = self.found.consts.captured_end.max(end);
        self.found.consts.fixed.extend((buffer.is_none() || self.preamble.indexed).then(|| stretch.clone()));
        self.preamble.copied.push(stretch);
        Ok(())
    }

    fn slot(&mut self, slot: u32, b: &mut Builder) -> Result<ValueId> {
        let copied = self.preamble.copied.iter().rfind(|stretch| stretch.slots.contains(&slot));
        Ok(match (self.preamble.stored.get(&slot), copied) {
            (Some(&Some(value)), _) => value,
            (Some(None), _) => self.variable(CONST_VARIABLES | u64::from(slot), None, 32, b)[0],
            (_, Some(&Stretch { buffer: Some(buffer), from, ref slots })) => {
                self.buffer_word(buffer, from + slot - slots.start, b)
            }
            (_, Some(_)) => self.word(Token::Fixed(slot), b),
            _ if self.found.consts.driver.contains(&slot) => self.word(Token::Fixed(slot), b),
            _ => return Err(Error::new(format!("nothing fills const {slot}"))),
        })
    }

    fn load_const(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, base, index) = (site.def()?, site.base()?, site.sized(0, 32, b)?);
        let count = widths(def).len() as u32;
        let words: Values = match b.constant_of(index) {
            Some(index) => (0..count)
                .map(|at| self.slot(base.wrapping_add(index as u32).wrapping_add(at), b))
                .collect::<Result<_>>()?,
            None => {
                let near = if base < RELATIVE_REACH - count { base } else { 0 };
                let index = plus(index, base - near, b);
                let index = b.alu(Op::U2u16, &[index]);
                let load =
                    |at| Template::named("mov.u32u32", &[Arg::Given(Token::Relative(near + at).into()), Arg::Address]);
                (0..count)
                    .map(|at| self.call(load(at), &[index], &[32], (spread(def), Placement::Lanes), b)[0])
                    .collect()
            }
        };
        // A narrow load converts the 32-bit float in its slot.
        let narrow = |word: ValueId, b: &mut Builder| {
            let half = b.alu(if def.bits == 8 { Op::F2f16Rtz } else { Op::F2f16 }, &[word]);
            if def.bits == 8 { b.alu(Op::U2u8, &[half]) } else { half }
        };
        Ok(if def.bits < 32 {
            words.into_iter().map(|word| narrow(word, b)).collect()
        } else {
            super::joined(def, words, b)
        })
    }

    fn load_buffer(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (def, first) = (site.def()?, site.intrinsic.uint("component")?);
        let count = u32::from(def.components);
        if def.bits != 32 || site.base()? != 0 || first.saturating_add(count) > 4 {
            return Err(site.unsupported("this width, base or component"));
        }
        // What Mesa left in the main body did not fit the const file, so it stays a load that may be hoisted.
        if self.in_preamble()
            && b.block() == BlockId::ENTRY
            && let Some((buffer, dword)) = self.buffer_place(site, b)?
        {
            return Ok((first..first + count).map(|at| self.buffer_word(buffer, dword + at, b)).collect());
        }
        let (set, index) = self.descriptor(site.intrinsic.src(0)?, b)?;
        let load = Buffer { set, index: 0 }.load(&[Arg::Small, Arg::Index]).with(field::DIMENSIONS, first);
        let load = load.with(field::COMPONENTS, count - 1).with(field::INDEXING, super::memory::indexing(site));
        let args = [site.sized(1, 32, b)?, index];
        let manner = self.unchanging(def, &args, site.intrinsic.lists("access", "speculatable"), b);
        Ok(self.call(load, &args, &widths(def), manner, b))
    }

    /// Keeps a descriptor prefetch whose indices are in the instruction. One that reads registers of a lane would keep
    /// the whole preamble from running early.
    fn prefetch(&mut self, site: Site, b: &mut Builder) -> Result<()> {
        let (set, index) = self.descriptor(site.intrinsic.src(0)?, b)?;
        let (Some(_), Some(small @ ..256)) = (set, b.constant_of(index)) else { return Ok(()) };
        let (nothing, index_operand) = (Operand::full(reg::NONE), Operand::imm(small as u32));
        let fields = Buffer { set, index: 0 }.details().with(field::INDEXING, 0).fields;
        let prefetch = match site.intrinsic.name.as_str() {
            "prefetch_tex_ir3" => (
                Instr { fields, ..Instr::of("resinfo.b", nothing, &[index_operand]) }
                    .with(field::TYPE, Type::U32 as u32),
                None,
            ),
            "prefetch_ubo_ir3" => {
                (Instr { fields, ..Instr::of("ldc", nothing, &[Operand::imm(0), index_operand]) }, None)
            }
            _ => {
                let sampler = self.descriptor(site.intrinsic.src(1)?, b)?;
                let (details, indices) = super::texture::addressing((set, index), Some(sampler), false, b);
                if indices.is_some() {
                    return Ok(());
                }
                let sample = Instr::of("sam", nothing.vector(4), &[Operand { mask: 0, ..Operand::full(reg::SHARED) }]);
                (Instr { fields: details.fields, ..sample }.with(field::TEX_TYPE, Type::F32 as u32), details.extra)
            }
        };
        self.found.prefetches.push(prefetch);
        Ok(())
    }

    /// Reads an intrinsic that concerns the const file.
    pub(super) fn consts(&mut self, site: Site, b: &mut Builder) -> Result<Option<Values>> {
        let intrinsic = site.intrinsic;
        match intrinsic.name.as_str() {
            "load_const_ir3" => return self.load_const(site, b).map(Some),
            "load_ubo_vec4" => return self.load_buffer(site, b).map(Some),
            "store_const_ir3" => {
                for (slot, value) in (site.base()?.min(SLOTS)..).zip(site.words(0, b)?) {
                    if b.bits(value) != 32 || slot >= SLOTS {
                        return Err(site.unsupported("this width or base"));
                    }
                    let dominates = b.program().skeleton.blocks[b.block()].branch_depth == 0;
                    if !dominates {
                        self.variable(CONST_VARIABLES | u64::from(slot), Some(value), 32, b);
                    }
                    self.preamble.stored.insert(slot, dominates.then_some(value));
                    self.found.consts.captured_end = self.found.consts.captured_end.max(slot + 1);
                }
            }
            "copy_push_const_to_uniform_ir3" => {
                let (from, dwords) = (site.base()?, intrinsic.uint("range")?);
                let first = site.constant(0, b)?.filter(|_| from < 256 && dwords < 256);
                self.copy(None, from, first.ok_or_else(|| site.unsupported("this range"))?, dwords)?;
            }
            "copy_ubo_to_uniform_ir3" => {
                let vec4s = intrinsic.uint("range")?;
                let place = self.buffer_place(site, b)?.filter(|_| vec4s <= 256);
                let (buffer, from) =
                    place.ok_or_else(|| site.unsupported("a computed buffer or offset, or this range"))?;
                self.copy(Some(buffer), from, site.base()?, 4 * vec4s)?;
            }
            "prefetch_sam_ir3" | "prefetch_tex_ir3" | "prefetch_ubo_ir3" => self.prefetch(site, b)?,
            "preamble_end_ir3" if self.in_preamble() => {}
            _ => return Ok(None),
        }
        Ok(Some(Values::new()))
    }
}
