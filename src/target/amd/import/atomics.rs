//! Atomics on buffers, images, global memory and LDS.

use super::memory::{Access, Space};
use super::{Manner, Reader, sized_source, words};
use crate::Result;
use crate::ir::{Builder, Values};
use crate::nir::{Def, Intrinsic};
use crate::target::amd::isa::Mod;
use crate::target::amd::select::template::{Slot, Template};

impl Reader<'_> {
    /// An atomic on anything but an image.
    pub(super) fn atomic(&mut self, access: &Access, def: Def, b: &mut Builder) -> Result<Values> {
        let intrinsic = access.intrinsic;
        let first = if let Space::Buffer { .. } = access.space { 2 } else { 1 };
        let returns = self.read_mask(def) != 0;
        let Space::Lds(_) = access.space else {
            let name = format!(
                "{}_atomic_{}{}",
                access.space.prefix(),
                atomic_name(intrinsic)?,
                if def.bits == 64 { "_x2" } else { "" }
            );
            let (template, args) = self.placed(access, &name, 0, 0, b)?;
            return self.vector_atomic(template, args, intrinsic, first, def, b);
        };
        let operation = intrinsic.text("atomic_op")?;
        let (stem, kind) = match operation {
            "xchg" => ("wrxchg", "b"),
            "cmpxchg" => ("cmpst", "b"),
            "iand" | "ior" | "ixor" => (&operation[1..], "b"),
            "iadd" | "isub" => (&operation[1..], "u"),
            "inc_wrap" | "dec_wrap" => (&operation[..3], "u"),
            _ => operation.split_at_checked(1).map_or(("", ""), |(kind, stem)| (stem, kind)),
        };
        let returns = returns || operation == "xchg";
        let words = u32::from(def.bits / 32);
        let name = format!("ds_{stem}_{}{kind}{}", if returns { "rtn_" } else { "" }, def.bits);
        let (mut template, mut args) = self.placed(access, &name, 0, if returns { words } else { 0 }, b)?;
        for at in first..first + 1 + usize::from(operation == "cmpxchg") {
            template.slots.push(Slot::Vector(words as u8));
            args.extend(sized_source(intrinsic, at, def.bits, b).map(|value| b.words(value))?);
        }
        let old = self.inst(template, Manner::EFFECT, &args, b);
        Ok(words::unpacked(b, &old, def.bits, 1))
    }

    /// Completes an atomic on a buffer, an image or global memory, whose data is source `first`.
    pub(super) fn vector_atomic(
        &mut self,
        mut template: Template,
        mut args: Values,
        intrinsic: &Intrinsic,
        first: usize,
        def: Def,
        b: &mut Builder,
    ) -> Result<Values> {
        // A compare-and-swap takes the new value first.
        let sources = (first..first + 1 + usize::from(intrinsic.name.contains("swap"))).rev();
        let values = sources.map(|at| sized_source(intrinsic, at, def.bits, b)).collect::<Result<Values>>()?;
        let data: Values = values.into_iter().flat_map(|value| b.words(value)).collect();
        let (returns, count, name) = (self.read_mask(def) != 0, data.len() as u8, template.shape.op.name());
        let in_place = !name.starts_with("global");
        let slot = if returns && in_place { Slot::Replaced(count) } else { Slot::Vector(count) };
        template.written = if !returns {
            0
        } else if in_place {
            count
        } else {
            def.bits / 32
        };
        template.shape.set(Mod::Glc, returns.into());
        if name.starts_with("image") {
            template.shape.set(Mod::Dmask, (1 << count) - 1);
            template.slots[2] = slot;
            args.insert_many(8, data);
        } else {
            template.slots.push(slot);
            args.extend(data);
        }
        let old = self.inst(template, Manner::EFFECT, &args, b);
        Ok(words::unpacked(b, &old, def.bits, 1))
    }
}

/// How a vector memory instruction spells an atomic operation.
pub fn atomic_name(intrinsic: &Intrinsic) -> Result<&str> {
    Ok(match intrinsic.text("atomic_op")? {
        "xchg" => "swap",
        "cmpxchg" => "cmpswap",
        "imin" => "smin",
        "imax" => "smax",
        name @ ("inc_wrap" | "dec_wrap") => &name[..3],
        name => name.strip_prefix('i').unwrap_or(name),
    })
}
