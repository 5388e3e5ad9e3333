//! Runs: what `shirr compile` leaves in a folder beside the code, and the cache that makes a second run quick.
//!
//! A run's [`Journal`] names every shader before any is compiled, so whenever the run stops, each is either finished or
//! known to be missing. Resuming is running again: what was finished comes from the [`Cache`].

mod cache;
mod entry;
mod journal;
pub mod pipeline;
pub mod record;
mod setup;
mod stored;

pub use cache::{Cache, Digest};
pub use entry::{Entry, Measured, Outcome, Part, Shard};
pub use journal::{FORMAT, JOURNAL, Journal};
pub use setup::Setup;
pub use stored::Run;
