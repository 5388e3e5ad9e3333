//! Fewer instructions for scalar loads: neighbours become one load, and 32-bit pointers share one base.

use std::ops::Range;

use super::{Manner, Reader};
use crate::Map;
use crate::ir::{Builder, ValueId, Values};
use crate::nir::{self, Def, InstrKind};
use crate::target::amd::files::loc;
use crate::target::amd::isa::op;
use crate::target::amd::machine::shape;
use crate::target::amd::select::template::{Slot, Template};

/// The bytes of the widest scalar load.
const WIDEST: u32 = 64;

/// The loads that serve several of NIR's.
#[derive(Default)]
pub struct Spans {
    /// The bytes that each reads.
    ranges: Vec<Range<u32>>,
    /// Which of them serves a value.
    serving: Map<nir::ValueId, usize>,
    /// The results of those that have been read.
    pub loaded: Map<usize, Values>,
}

impl Spans {
    /// The number and the bytes of the load that serves a value.
    pub fn of(&self, def: Def) -> Option<(usize, Range<u32>)> {
        self.serving.get(&def.id).map(|&number| (number, self.ranges[number].clone()))
    }
}

/// A load at a constant offset, of memory that nothing writes.
struct Load {
    base: Def,
    bytes: Range<u32>,
    value: Def,
}

impl Reader<'_> {
    /// Finds the loads to join. One may read `spare` bytes more than those that it replaces.
    pub(super) fn plan_spans(&mut self, spare: u32) {
        let is_discard = |instr: &nir::Instr| matches!(&instr.kind, InstrKind::Intrinsic(it) if it.name.starts_with("demote") || it.name.starts_with("terminate"));
        for stretch in self.input.shader.blocks().into_iter().flat_map(|block| block.instrs.split(is_discard)) {
            let mut loads: Vec<Load> = stretch.iter().filter_map(|instr| self.constant_load(instr)).collect();
            loads.sort_by_key(|load| (load.base.id, load.bytes.start));
            let mut rest = &loads[..];
            while !rest.is_empty() {
                let joined = (2..=rest.len().min(WIDEST as usize / 4))
                    .rev()
                    .find_map(|count| Some((count, span(&rest[..count], spare)?)));
                let (taken, left) = rest.split_at(joined.as_ref().map_or(1, |joined| joined.0));
                if let Some((_, range)) = joined {
                    self.spans.serving.extend(taken.iter().map(|load| (load.value.id, self.spans.ranges.len())));
                    self.spans.ranges.push(range);
                }
                rest = left;
            }
        }
    }

    fn constant_load(&self, instr: &nir::Instr) -> Option<Load> {
        let (InstrKind::Intrinsic(load), Some(value)) = (&instr.kind, instr.def) else { return None };
        let fixed = load.name == "load_ubo"
            || matches!(load.name.as_str(), "load_global_amd" | "load_ssbo") && load.lists("access", "reorderable");
        let read = self.read_mask(value);
        let &[base, offset] = &load.srcs[..] else { return None };
        let InstrKind::Const(offset) = &self.definitions[offset.id.index()]?.kind else { return None };
        let start = u32::try_from(offset[0])
            .ok()?
            .checked_add(load.uint("base").unwrap_or(0))
            .filter(|start| start % 4 == 0 && start >> 19 == 0)?;
        let bytes = start + 4 * read.trailing_zeros()..start + 4 * (32 - read.leading_zeros());
        (fixed && load.lists("access", "smem-amd") && value.bits == 32 && read != 0).then_some(Load {
            base,
            bytes,
            value,
        })
    }

    /// The address whose low word is zero and whose high word is that of a 32-bit pointer. Every such pointer can be the
    /// offset from it, and then needs no pair of registers of its own.
    pub(super) fn shared_base(&mut self, low: ValueId, high: ValueId, b: &mut Builder) -> Option<Values> {
        let high = b.constant_of(high).filter(|&high| high != 0 && b.constant_of(low).is_none())? as u32;
        let (zeros, ones) = (high.trailing_zeros(), high.count_ones());
        let template =
            Template::new(shape(op!("s_bfm_b64")), &[Slot::Constant(ones), Slot::Constant(32 + zeros)], loc::SCALAR, 2);
        ((high >> zeros).trailing_ones() == ones).then(|| self.inst(template, Manner::PURE, &[], b))
    }
}

/// The bytes of one load that can replace these, which are in order.
fn span(loads: &[Load], spare: u32) -> Option<Range<u32>> {
    let (first, end) = (&loads[0], loads.iter().map(|load| load.bytes.end).max()?);
    let (start, apart) =
        (first.bytes.start, loads.iter().map(|load| (load.bytes.len() as u32).next_power_of_two()).sum::<u32>());
    let size = end.checked_sub(start)?.next_power_of_two();
    // A descriptor must stay aligned in its registers, and a pointer has no bound to stop a load that reads too far.
    let fits = |load: &Load| {
        load.base.id == first.base.id
            && (load.base.bits != 64
                || load.bytes.len() < 16
                || load.bytes.start.wrapping_sub(start).is_multiple_of(16))
    };
    (size <= WIDEST.min(apart + spare) && loads.iter().all(fits) && (first.base.bits != 64 || start + size == end))
        .then_some(start..start + size)
}
