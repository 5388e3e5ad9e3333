//! LDS instructions, with those that only use its crossbar to move values between lanes.

use super::isa::{Access, Lds, LdsOp, Part};
use super::memory::sum;
use super::port::{Group, Location, Port, bounded};
use super::wave::{Row, Wave};
use super::word::{Lanes, Word};
use super::{Step, illegal, undefined};
use crate::verify::{Cell, Space};

impl Wave<'_> {
    pub(super) fn run_lds(&mut self, lds: &Lds, group: &mut Group) -> Step {
        let offset = u64::from(lds.offset);
        let (access, offsets) = match lds.op {
            LdsOp::Single(access) | LdsOp::ByLane(access) => (access, [Some(offset), None]),
            LdsOp::Pair(access, stride) => {
                let scaled = |offset: u64| Some(offset * u64::from(stride) * u64::from(access.bytes()));
                (access, [scaled(offset & 0xff), scaled(offset >> 8)])
            }
            LdsOp::Count(op) => (Access::Atomic { op, dwords: 1 }, [Some(offset), None]),
            LdsOp::Swizzle | LdsOp::Scatter | LdsOp::Gather => return self.run_crossbar(lds, group),
        };
        let bases = match lds.op {
            LdsOp::ByLane(_) | LdsOp::Count(_) => {
                let (m0, step) = (u64::from(self.m0()? & 0xffff), if let LdsOp::Count(_) = lds.op { 0 } else { 4 });
                std::array::from_fn(|lane| Word::new(m0 + step * lane as u64))
            }
            _ => self.addresses(lds.address)?,
        };
        let size = self.program.launch.lds_bytes;
        let mut port = Port::open(self, group, true, true)?;
        let (sent, received) = match access {
            Access::Atomic { dwords, .. } => (dwords, dwords),
            _ => access.dwords(),
        };
        let mut data = [port.send(lds.data[0], sent)?, port.send(lds.data[1], sent)?];
        if let Access::Atomic { .. } = access {
            // LDS takes the value to compare with, or the mask, before the value to write.
            data = [data.into_iter().rev().flatten().collect(), Vec::new()];
        }
        let active = port.lanes;
        if let LdsOp::Count(_) = lds.op {
            data[0] = vec![[Cell::new(active.count_ones()); 64]];
            port.lanes &= active.wrapping_neg();
        }
        for (index, offset) in offsets.into_iter().flatten().enumerate() {
            let mut starts = [Location::POISON; 64];
            for lane in Lanes(port.lanes) {
                let Some(address) = sum(&[bases[lane], Word::new(offset)]).low(32, false).known() else { continue };
                if address % u64::from(access.bytes().next_power_of_two()) != 0 {
                    return Err(undefined(format!("LDS address {address} is misaligned for {} bytes", access.bytes())));
                }
                starts[lane] = bounded(Space::Shared, address, access, size);
            }
            let destination = lds.destination.map(|first| first + index as u8 * received);
            port.transfer(access, &data[index], destination, |lane, dword| starts[lane].plus(4 * u64::from(dword)))?;
        }
        if let (LdsOp::Count(_), Some(destination), Some(first)) = (lds.op, lds.destination, Lanes(active).next()) {
            port.lanes = active;
            let old = port.peek_register(destination)[first];
            port.receive(destination, Part::Whole, &[old; 64])?;
        }
        port.close();
        Ok(())
    }

    fn run_crossbar(&mut self, lds: &Lds, group: &mut Group) -> Step {
        let (lanes, addresses) = (self.exec()?, self.addresses(lds.address)?);
        let missing = || illegal("it lacks a register");
        let values = self.vector(lds.data[0].or(lds.address).ok_or_else(missing)?, lanes)?;
        // GFX10 runs a wave of 64 as two halves, which cannot reach each other.
        let reach = if self.gfx9 { 63 } else { 31 };
        let named = |lane: usize| {
            let address = Word::from_lower(addresses[lane].bits + u64::from(lds.offset), &[addresses[lane]]);
            (address >> 2 & Word::new(reach as u64)).known().map(|named| lane & !reach | named as usize)
        };
        let read = |from: usize| if lanes >> from & 1 != 0 { values[from] } else { Cell::ZERO };
        let mut row: Row = [Cell::ZERO; 64];
        for lane in Lanes(lanes) {
            match (lds.op, named(lane)) {
                (LdsOp::Swizzle, _) => row[lane] = read(swizzled(lds.offset, lane)),
                (LdsOp::Gather, from) => row[lane] = from.map_or(Cell::POISON, read),
                (_, to) => row[to.ok_or_else(|| undefined("the lane that it sends to is poison"))?] = values[lane],
            }
        }
        let mut port = Port::open(self, group, true, true)?;
        port.receive(lds.destination.ok_or_else(missing)?, Part::Whole, &row)?;
        port.close();
        Ok(())
    }
}

/// The lane that `ds_swizzle_b32` reads under a pattern.
fn swizzled(pattern: u16, lane: usize) -> usize {
    let field = |at: u16| usize::from(pattern >> at & 31);
    let (half, own) = (lane & 32, lane & 31);
    half | match pattern {
        0xe000.. => usize::from((own as u8).reverse_bits() >> 3) >> field(0).count_ones() | own & field(0),
        0xc000.. => {
            let rotated = if pattern & 0x400 != 0 { own.wrapping_sub(field(5)) } else { own + field(5) };
            own & field(0) | rotated & !field(0) & 31
        }
        0x8000.. => own & !3 | usize::from(pattern >> (2 * (own & 3)) & 3),
        _ => (own & field(0) | field(5)) ^ field(10),
    }
}
