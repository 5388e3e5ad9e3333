//! Instruction selection: from a lowered e-graph to a choice graph, and from a solution of it to machine IR.

mod choices;
mod emit;
mod emitter;
mod extraction;
mod offer;
mod place;
mod selector;
mod shapes;
mod view;

pub use choices::{Choices, MOST_LOCATIONS, Need, Pricing, Step};
pub use emit::emit;
pub use emitter::{Emitter, Sources};
pub use extraction::Extraction;
pub use offer::{Loc, Offer, Recipe, Shape, Wrapper, product};
pub use place::Placing;
pub use selector::Selector;
pub use view::View;
