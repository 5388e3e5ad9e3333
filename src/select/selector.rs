//! What selection asks of a target.

use super::{Emitter, Loc, Offer, Shape, Sources, View, Wrapper};
use crate::Result;
use crate::egraph::Class;
use crate::ir::{BlockId, CallId, FormId, Opcode, Phi};
use crate::mir::{ClassId, Mods, Source};

/// A target's part in selection: it offers the ways to have each value, and writes those that are chosen.
pub trait Selector {
    /// Whether a location is in a scarce file. A value there is made again for each reader, by an offer that yields
    /// nothing else and has no effects.
    fn is_transient(&self, loc: Loc) -> bool;

    /// The modifiers of an operand that reads through one more wrapper, inside those in `outer`.
    fn absorb_operand(&self, view: View, opcode: Opcode, operand: usize, outer: Mods, inner: Wrapper) -> Option<Mods>;

    /// The modifiers of a result that has one more form, inside those in `outer`. [`Self::offer_machine`] decides
    /// whether an instruction takes them.
    fn absorb_result(&self, outer: Mods, inner: FormId) -> Option<Mods>;

    /// Offers each legal choice of locations for a machine node. Offers with an input that cannot be had are dropped.
    fn offer_machine(&self, view: View, shape: Shape, out: &mut Vec<Offer>);

    /// Offers the moves of a class between locations, and for a constant the ways to make it.
    fn offer_moves(&self, view: View, class: Class, out: &mut Vec<Offer>);

    /// Offers the ways to run a call. Unless it floats, all must have one location.
    fn offer_call(&self, view: View, class: Class, call: CallId, args: &[Class], out: &mut Vec<Offer>);

    /// Offers the ways to end a block with a branch on a condition. Their location does not matter.
    fn offer_branch(&self, view: View, block: BlockId, condition: Class, out: &mut Vec<Offer>);

    /// Where a phi lives, and in what registers.
    fn phi_home(&self, view: View, phi: &Phi) -> (Loc, ClassId);

    /// The other locations that one [`Opcode::COPY`] brings a class to `to` from, each with its price.
    fn copy_sources(&self, view: View, class: Class, to: Loc) -> Vec<(Loc, f32)>;

    /// Writes the instructions of an offer for `class`, given its inputs, and returns its results.
    fn emit(&self, view: View, class: Class, offer: &Offer, inputs: &[Source], out: &mut Emitter) -> Result<Sources>;
}
