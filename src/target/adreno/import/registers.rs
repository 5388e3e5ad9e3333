//! NIR's registers: variables, and arrays with a computed index.

use super::super::calls::{Arg, Operation, Template};
use super::super::isa::{Flags, Type, reg};
use super::super::names::{Details, Pseudo, resource};
use super::memory::local_access;
use super::{EACH_LANE, Reader, Site, narrowed, spread, widened};
use crate::ir::{Builder, Placement, ValueId, Values};
use crate::nir::{InstrKind, Intrinsic};
use crate::ops::Op;
use crate::{Error, Result};

/// The most registers that arrays with a computed index may take. Any more go to private memory.
const MOST_ARRAY_REGISTERS: u32 = 96;
/// The most elements of one of NIR's registers.
const MOST_ELEMENTS: u32 = 1 << 16;

/// Where one of NIR's registers is.
#[derive(Clone, Copy)]
pub enum Storage {
    /// In a variable for each element, since no index is computed.
    Variables,
    /// In the full registers from the first number to before the second.
    Registers(u32, u32),
    /// In private memory from this byte on, a dword an element.
    Private(u32),
}

impl Reader<'_> {
    /// Writes a variable, or with no value reads it.
    pub(super) fn variable(&mut self, key: u64, value: Option<ValueId>, bits: u8, b: &mut Builder) -> Values {
        let (results, placement) =
            if value.is_some() { (&[][..], Placement::Effect) } else { (&[bits][..], Placement::Pinned) };
        b.call(self.describe("variable", Operation::Variable(key), results, EACH_LANE, placement), value.as_slice())
    }

    fn declare(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let (id, intrinsic) = (site.def()?.id, site.intrinsic);
        let indexes =
            |other: &Intrinsic| other.name.ends_with("_reg_indirect") && other.srcs.iter().any(|src| src.id == id);
        let indexed =
            self.shader.instrs().any(|instr| matches!(&instr.kind, InstrKind::Intrinsic(other) if indexes(other)));
        let elements = intrinsic.uint("num_array_elems")?.max(1).saturating_mul(intrinsic.uint("num_components")?);
        if elements > MOST_ELEMENTS || intrinsic.uint("bit_size")? > 32 {
            return Err(site.unsupported("this size"));
        }
        let found = &mut self.found;
        let storage = if !indexed {
            Storage::Variables
        } else if found.arrays.len() as u32 + elements <= MOST_ARRAY_REGISTERS {
            let first = found.arrays.end.max(4 * found.fixed_registers());
            found.arrays = if found.arrays.is_empty() { first } else { found.arrays.start }..first + elements;
            if found.arrays.end > reg::SHARED - 4 {
                return Err(Error::new("the inputs and the arrays do not fit the register file"));
            }
            Storage::Registers(first, first + elements)
        } else {
            let first = found.private_memory.next_multiple_of(4);
            found.private_memory = first.saturating_add(4 * elements);
            Storage::Private(first)
        };
        self.registers.insert(id, storage);
        Ok([b.undefined(32)][..].into())
    }

    fn access(&mut self, site: Site, b: &mut Builder) -> Result<Values> {
        let stores = site.intrinsic.name.starts_with("store");
        let (handle, shape) =
            (site.intrinsic.src(stores.into())?.id, if stores { site.intrinsic.src(0)? } else { site.def()? });
        let storage =
            *self.registers.get(&handle).ok_or_else(|| site.unsupported("a register that is not declared"))?;
        let (data, count) = (if stores { site.words(0, b)? } else { Values::new() }, u32::from(shape.components));
        let (mask, first) =
            (if stores { site.intrinsic.write_mask()? } else { u32::MAX }, site.base()?.min(MOST_ELEMENTS) * count);
        let index = site
            .intrinsic
            .srcs
            .get(1 + usize::from(stores))
            .map(|_| site.sized(1 + usize::from(stores), 32, b))
            .transpose()?;
        let scaled = |by: u32, b: &mut Builder| {
            let (index, factor) = (index.unwrap_or_else(|| b.constant(32, 0)), b.constant(32, by.into()));
            if by == 1 { index } else { b.alu(Op::Imul24, &[index, factor]) }
        };
        let mut results = Values::new();
        for component in (0..count).filter(|at| mask >> at & 1 != 0) {
            let (element, value) = (first + component, data.get(component as usize).copied());
            let (template, args, space) = match storage {
                Storage::Variables => {
                    results.extend(self.variable(u64::from(handle.0) << 32 | u64::from(element), value, shape.bits, b));
                    continue;
                }
                Storage::Registers(start, end) if element >= end - start => return Err(site.unsupported("this base")),
                Storage::Registers(start, end) => {
                    let address = index.map(|_| scaled(count, b)).map(|index| narrowed(index, 16, b));
                    let kinds: Vec<Arg> =
                        value.map(|_| Arg::Vector(1)).into_iter().chain(address.map(|_| Arg::Address)).collect();
                    let details =
                        Details { fields: (start << 8 | end).into(), flags: Flags::NONE, extra: Some(start + element) };
                    let access = Template {
                        details,
                        ..Template::new(if stores { Pseudo::StoreArray } else { Pseudo::LoadArray }, &kinds)
                    };
                    (
                        access,
                        value.map(|value| widened(value, b)).into_iter().chain(address).collect::<Values>(),
                        resource::ARRAYS,
                    )
                }
                Storage::Private(start) => {
                    let address = (scaled(4 * count, b), start.wrapping_add(4 * element));
                    let (access, address) = local_access(if stores { "stp" } else { "ldp" }, Type::U32, 1, address, b);
                    (
                        access,
                        [address].into_iter().chain(value.map(|value| widened(value, b))).collect(),
                        resource::PRIVATE,
                    )
                }
            };
            if stores {
                self.effect(template.ordered(0, space), &args, b);
            } else {
                let word =
                    self.call(template.ordered(space, 0), &args, &[32], (spread(shape), Placement::Pinned), b)[0];
                results.push(narrowed(word, shape.bits, b));
            }
        }
        Ok(results)
    }

    /// Reads an intrinsic that concerns NIR's registers.
    pub(super) fn registers(&mut self, site: Site, b: &mut Builder) -> Result<Option<Values>> {
        match site.intrinsic.name.as_str() {
            "decl_reg" => self.declare(site, b).map(Some),
            "load_reg" | "load_reg_indirect" | "store_reg" | "store_reg_indirect" => self.access(site, b).map(Some),
            _ => Ok(None),
        }
    }
}
