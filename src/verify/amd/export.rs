//! Exports and messages, and the order in which the hardware expects them.

use super::counters::{Flight, Stream};
use super::isa::Export;
use super::port::Group;
use super::wave::Wave;
use super::word::Lanes;
use super::{Step, illegal};
use crate::launch::amd::HardwareStage;
use crate::verify::{Message, Output};

/// The target that takes no data.
const NULL_TARGET: u8 = 9;
/// `GS_ALLOC_REQ`, by which an NGG workgroup asks for room for its vertices and primitives.
const ALLOCATE: u16 = 9;

/// What a wave has exported so far.
#[derive(Default)]
pub(super) struct Exports {
    /// The kinds of which a last export is still owed.
    open: Vec<Stream>,
    /// The kinds whose last export has been seen.
    done: Vec<Stream>,
    /// The pixels that the latest valid mask kept.
    survivors: Option<u64>,
}

impl Wave<'_> {
    pub(super) fn run_export(&mut self, export: &Export, group: &mut Group) -> Step {
        use HardwareStage::*;
        let lanes = self.exec()?;
        let stage = self.program.launch.interface.stage;
        let stream = match (export.target, stage) {
            (0..=NULL_TARGET, Pixel) => Stream::ColourExport,
            (12..=16, Vertex | Ngg) => Stream::PositionExport,
            (20, Ngg) => Stream::PrimitiveExport,
            (32.., Vertex | Ngg) => Stream::ParameterExport,
            _ => return Err(illegal(format!("this stage cannot export to target {}", export.target))),
        };
        if stage != Pixel && lanes == 0 && !self.gfx9 {
            return Err(illegal("GFX10 may hang on a vertex export with no active lane"));
        }
        if stage == Ngg && !group.allocated {
            return Err(illegal("it comes before the workgroup's GS_ALLOC_REQ"));
        }
        if export.valid_mask && stage == Pixel {
            // The mask can only take pixels away: a helper has no coverage, so ACO leaves helpers active here.
            self.exports.survivors = Some(lanes);
        }
        // GFX9 skips a vertex export with no active lane. A pixel export still carries its flags.
        if stream != Stream::ParameterExport && (lanes != 0 || stage == Pixel) {
            if self.exports.done.contains(&stream) {
                return Err(illegal("it follows the export that was marked as the last"));
            }
            self.exports.open.retain(|&open| open != stream);
            if export.done { &mut self.exports.done } else { &mut self.exports.open }.push(stream);
        }
        for (channel, register) in (0..).zip(export.sources) {
            let Some(register) = register.filter(|_| export.target != NULL_TARGET && lanes != 0) else { continue };
            let row = self.vector(register, lanes)?;
            let output = Output::Export { target: export.target.into(), channel, compressed: export.compressed };
            group.outcome.write(output, Lanes(lanes).map(|lane| (self.invocation(lane), row[lane])));
        }
        let registers = export.sources.into_iter().flatten().collect();
        self.counters.issue(Flight { stream, sampled: false, registers, lanes, touches: Vec::new() });
        Ok(())
    }

    pub(super) fn send_message(&mut self, id: u16, group: &mut Group) -> Step {
        if id != ALLOCATE || self.program.launch.interface.stage != HardwareStage::Ngg {
            return Err(illegal(format!("this stage cannot send message {id:#x}")));
        }
        group.allocated = true;
        group.outcome.messages.push(Message { wave: self.index, id: id.into(), payload: self.m0()? });
        Ok(())
    }

    /// Checks that the hardware is not left waiting for an export, and records the pixels that were discarded.
    pub(super) fn finish(&mut self, group: &mut Group) -> Step {
        if !self.exports.open.is_empty() {
            return Err(illegal("no export was marked as the last of its kind"));
        }
        if self.program.launch.interface.stage == HardwareStage::Pixel {
            // Only GFX10 lets a pixel shader export nothing at all.
            match self.exports.survivors {
                Some(survivors) => {
                    let killed = Lanes(self.world.launched(self.index) as u64 & !survivors);
                    group.outcome.killed.extend(killed.map(|lane| self.invocation(lane)));
                }
                None if self.gfx9 || !self.exports.done.is_empty() => {
                    return Err(illegal("no export gave the valid mask"));
                }
                None => {}
            }
        }
        Ok(())
    }
}
