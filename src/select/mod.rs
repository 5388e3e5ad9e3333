//! Instruction selection: from a lowered e-graph to a choice graph, and from a choice to machine IR.

mod emitter;
mod offer;
mod view;

pub use emitter::{Emitter, Sources};
pub use offer::{Loc, Offer, Recipe, Shape, Wrapper, product};
pub use view::View;
