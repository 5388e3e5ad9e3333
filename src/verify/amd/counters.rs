//! What a wave has in flight, and what `s_waitcnt` proves to be done.
//!
//! Each counter counts several streams. A stream finishes in order, but streams overtake one another, so a count of
//! N proves only that all but the newest N of each stream are done. Scalar loads have no order even among themselves.

use std::collections::VecDeque;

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
    const ALL: [Self; 7] = [
        Self::Memory,
        Self::Store,
        Self::Lds,
        Self::ColourExport,
        Self::PositionExport,
        Self::ParameterExport,
        Self::PrimitiveExport,
    ];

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
    streams: [VecDeque<Flight>; Stream::ALL.len()],
    /// How many flights involve each VGPR.
    involved: [u16; 256],
    /// The scalar registers that a load has yet to write.
    scalars: u128,
    /// The greatest value of lgkmcnt.
    lgkm_limit: usize,
}

impl Counters {
    pub fn new(gfx9: bool) -> Self {
        Self { streams: Default::default(), involved: [0; 256], scalars: 0, lgkm_limit: if gfx9 { 15 } else { 63 } }
    }

    pub fn issue(&mut self, flight: Flight) {
        let stream = flight.stream;
        flight.registers.iter().for_each(|&register| self.involved[usize::from(register)] += 1);
        self.streams[stream as usize].push_back(flight);
        // A wave stalls rather than overflow a counter.
        let limit = match stream {
            Stream::Memory | Stream::Store => 63,
            Stream::Lds => self.lgkm_limit,
            _ => 7,
        };
        self.retire(stream, limit);
    }

    pub fn issue_scalar(&mut self, first: u8, count: u8) {
        self.scalars |= ((1 << count) - 1) << first;
    }

    fn retire(&mut self, stream: Stream, left: usize) {
        let flights = &mut self.streams[stream as usize];
        for flight in flights.drain(..flights.len().saturating_sub(left)) {
            flight.registers.iter().for_each(|&register| self.involved[usize::from(register)] -= 1);
        }
    }

    pub fn wait(&mut self, wait: Wait) {
        for stream in Stream::ALL {
            if let (_, Some(left)) = stream.counter(wait) {
                self.retire(stream, left.into());
            }
        }
        if wait.lgkm == Some(0) {
            self.scalars = 0;
        }
    }

    /// Takes a stream's accesses to be ordered before any later ones of the workgroup, though they are not done.
    pub fn order(&mut self, stream: Stream) {
        self.streams[stream as usize].iter_mut().for_each(|flight| flight.touches.clear());
    }

    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.streams.iter().flatten().flat_map(|flight| &flight.touches)
    }

    #[inline]
    pub fn check_vector(&self, register: u8, lanes: u64, purpose: Use) -> Step {
        if self.involved[usize::from(register)] == 0 { Ok(()) } else { self.find_clash(register, lanes, purpose) }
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
        let Some(flight) = self.streams.iter().flatten().find(clashes) else { return Ok(()) };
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
        let exporting =
            Stream::ALL.iter().any(|&stream| stream.is_export() && !self.streams[stream as usize].is_empty());
        if exporting { Err(hazard("it overwrites exec before a wait on expcnt")) } else { Ok(()) }
    }
}
