//! Control flow under an exec mask. Before allocation, pseudo-instructions hold the masks that must be kept; after it,
//! they become branches and operations on exec.

pub mod masks;
pub mod merges;
pub mod quads;
pub mod unfold;
