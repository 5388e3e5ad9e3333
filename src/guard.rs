//! What stands between the compiler and whoever calls it: a stack that is deep enough, and no panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use crate::{Error, Result};

/// Passes recurse along chains of dependent values, which are as long as a shader. Untouched stack costs nothing.
pub const STACK_BYTES: usize = 256 << 20;

/// The result of some work, with a panic turned into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(format!("internal error in shirr: {}", message.unwrap_or("a panic"))))
    })
}

/// The same, on a thread with a stack of [`STACK_BYTES`].
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || guarded(work));
        let worker = worker.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        worker.join().expect("the work is guarded")
    })
}
