//! What a wave has in flight, and what `s_waitcnt` proves to be done.
//!
//! Each counter counts several streams. A stream finishes in order, but streams overtake one another, so a count of
//! N proves only that all but the newest N of each stream are done. Scalar loads have no order even among themselves.

use smallvec::SmallVec;

use super::isa::Wait;
use super::{Step, hazard};
use crate::verify::Space;

/// Operations that finish in the order in which they were issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    /// Vector memory loads, and on GFX9 stores too.
    Memory,
    /// Vector memory stores on GFX10.
    Store,
    Lds,
    ColourExport,
    PositionExport,
    ParameterExport,
    PrimitiveExport,
}

impl Stream {
    fn is_export(self) -> bool {
        !matches!(self, Self::Memory | Self::Store | Self::Lds)
    }

    /// The counter's name, and what a wait asks of it.
    fn counter(self, wait: Wait) -> (&'static str, Option<u16>) {
        match self {
            Self::Memory => ("vmcnt", wait.vm),
            Self::Store => ("vscnt", wait.vs),
            Self::Lds => ("lgkmcnt", wait.lgkm),
            _ => ("expcnt", wait.exp),
        }
    }
}

/// A dword of memory that an operation touches, and whether it writes it.
pub(super) type Touch = ((Space, u64), bool);

/// An operation in flight.
#[derive(Clone, Debug)]
pub(super) struct Flight {
    pub stream: Stream,
    /// Whether it goes through the sampler. Such results are written out of order with those of plain loads.
    pub sampled: bool,
    /// The VGPRs that it has yet to write, or an export to read.
    pub registers: SmallVec<[u8; 8]>,
    pub lanes: u64,
    /// What other waves must keep away from until it is done.
    pub touches: Vec<Touch>,
}

/// What an instruction does with a VGPR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    /// A write by an operation of this stream, sampled or not.
    Load(Stream, bool),
}

/// The operations that one wave has in flight.
pub(super) struct Counters {
    /// Each with the number of later operations in its stream.
    flights: Vec<(Flight, u16)>,
    /// The VGPRs that they involve, one bit each.
    involved: [u64; 4],
    /// The scalar registers that a load has yet to write.
    scalars: u128,
    /// The greatest value of lgkmcnt.
    lgkm_limit: u16,
}

impl Counters {
    pub fn new(gfx9: bool) -> Self {
        Self { flights: Vec::new(), involved: [0; 4], scalars: 0, lgkm_limit: if gfx9 { 15 } else { 63 } }
    }

    pub fn issue(&mut self, flight: Flight) {
        self.flights.iter_mut().filter(|(older, _)| older.stream == flight.stream).for_each(|(_, later)| *later += 1);
        self.flights.push((flight, 0));
        // A wave stalls rather than overflow a counter.
        self.wait(Wait { vm: Some(63), vs: Some(63), exp: Some(7), lgkm: Some(self.lgkm_limit) });
    }

    pub fn issue_scalar(&mut self, first: u8, count: u8) {
        self.scalars |= ((1 << count) - 1) << first;
    }

    pub fn wait(&mut self, wait: Wait) {
        self.flights.retain(|(flight, later)| flight.stream.counter(wait).1.is_none_or(|left| *later < left));
        self.involved = [0; 4];
        for &register in self.flights.iter().flat_map(|(flight, _)| &flight.registers) {
            self.involved[usize::from(register / 64)] |= 1 << (register % 64);
        }
        if wait.lgkm == Some(0) {
            self.scalars = 0;
        }
    }

    /// What would be in flight on another path from here, on which the `absent` lanes did nothing.
    pub fn fork(&self, absent: u64) -> Self {
        let copy = |(flight, later): &(Flight, u16)| {
            let (registers, lanes) = (flight.registers.clone(), flight.lanes & !absent);
            // Without its touches, a store has nothing left to clash with.
            let matters = lanes != 0 && (!registers.is_empty() || flight.stream.is_export());
            matters.then_some((Flight { registers, lanes, touches: Vec::new(), ..*flight }, *later))
        };
        Self { flights: self.flights.iter().filter_map(copy).collect(), ..*self }
    }

    /// Takes over what another path would have left in flight.
    ///
    /// Flights that differ only in their lanes become one, or each branch in a row could double their number.
    pub fn join(&mut self, other: Self) {
        for (mut flight, later) in other.flights {
            let mut twin = None;
            for (own, own_later) in &mut self.flights {
                if (own.stream, own.sampled, &own.registers) == (flight.stream, flight.sampled, &flight.registers) {
                    if *own_later <= later {
                        flight.lanes &= !own.lanes;
                    }
                    if *own_later == later {
                        twin = Some(own);
                    }
                }
            }
            match twin {
                Some(twin) => twin.lanes |= flight.lanes,
                None if flight.lanes != 0 => self.flights.push((flight, later)),
                None => {}
            }
        }
        self.involved.iter_mut().zip(other.involved).for_each(|(own, other)| *own |= other);
        self.scalars |= other.scalars;
    }

    /// Takes a stream's accesses to be ordered before any later ones of the workgroup, though they are not done.
    pub fn order(&mut self, stream: Stream) {
        self.flights
            .iter_mut()
            .filter(|(flight, _)| flight.stream == stream)
            .for_each(|(flight, _)| flight.touches.clear());
    }

    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.flights.iter().flat_map(|(flight, _)| &flight.touches)
    }

    #[inline]
    pub fn check_vector(&self, register: u8, lanes: u64, purpose: Use) -> Step {
        if self.involved[usize::from(register / 64)] >> (register % 64) & 1 == 0 {
            Ok(())
        } else {
            self.find_clash(register, lanes, purpose)
        }
    }

    fn find_clash(&self, register: u8, lanes: u64, purpose: Use) -> Step {
        let clashes = |flight: &&Flight| {
            let harmless = match purpose {
                Use::Read => flight.stream.is_export(),
                Use::Write => false,
                Use::Load(stream, sampled) => (stream, sampled) == (flight.stream, flight.sampled),
            };
            !harmless && flight.lanes & lanes != 0 && flight.registers.contains(&register)
        };
        let Some(flight) = self.flights.iter().map(|(flight, _)| flight).find(clashes) else { return Ok(()) };
        let verb = if purpose == Use::Read { "reads" } else { "overwrites" };
        Err(hazard(format!("it {verb} v{register} before a wait on {}", flight.stream.counter(Wait::default()).0)))
    }

    #[inline]
    pub fn check_scalar(&self, register: u8, verb: &str) -> Step {
        if self.scalars >> register & 1 == 0 {
            return Ok(());
        }
        Err(hazard(format!("it {verb} s{register} before a wait for lgkmcnt(0)")))
    }

    /// An export reads exec as late as it reads its data.
    pub fn check_exec_write(&self) -> Step {
        let exporting = self.flights.iter().any(|(flight, _)| flight.stream.is_export());
        if exporting { Err(hazard("it overwrites exec before a wait on expcnt")) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_skipped_stores_leaves_few_flights_and_loses_no_clash() {
        let flight = |registers: &[u8], lanes| Flight {
            stream: Stream::Memory,
            sampled: false,
            registers: registers.into(),
            lanes,
            touches: Vec::new(),
        };
        let (mut counters, mut rng) = (Counters::new(true), fastrand::Rng::with_seed(1));
        counters.issue(flight(&[7], u64::MAX));
        for _ in 0..40 {
            // Lane 0 never stores, and lane 1 always does.
            let storing = rng.u64(..) & rng.u64(..) & rng.u64(..) & !1 | 2;
            let skipped = counters.fork(storing);
            counters.issue(flight(&[], storing));
            counters.join(skipped);
            assert!(counters.flights.len() <= 40 + 41);
        }
        counters.wait(Wait { vm: Some(1), ..Wait::default() });
        assert!(counters.check_vector(7, 1, Use::Read).is_err() && counters.check_vector(7, 2, Use::Read).is_ok());
    }
}
