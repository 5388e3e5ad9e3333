//! Whether code is safe as an override: a file that Turnip loads from `IR3_SHADER_OVERRIDE_PATH` in place of its own code.
//!
//! Turnip compiles the shader as usual, then assembles the file, and keeps most of the launch state that it chose for its
//! own code. It checks nothing. So this module works out that state from the capture and the file's text, as Turnip
//! would, and has the emulator run the code under it. Nothing here calls the compiler, or believes what it declares.
//!
//! An override is safe for a capture if it passes both [`verify()`] and [`check_against_mesa`].

mod launch;
mod listing;
mod mesa;

pub use launch::launches;
pub use mesa::check_against_mesa;

use crate::capture::Capture;
use crate::launch::Launch;
use crate::verify::{self, Report};
use crate::{Error, Result};

/// Checks an override, given as text and as the bytes of that text, against a capture's NIR. Returns the first of its
/// [`launches`], with the report for that one.
pub fn verify(capture: &Capture, text: &str, binary: &[u8], options: verify::Options) -> Result<(Launch, Report)> {
    let check = |launch| {
        let launch = Launch::Adreno(launch);
        verify::verify(&capture.input, binary, &launch, options).map(|report| (launch, report))
    };
    let checked =
        launches(capture, text, binary).and_then(|all| all.into_iter().map(check).collect::<Result<Vec<_>>>());
    match checked {
        Ok(mut all) => Ok(all.swap_remove(0)),
        Err(error) => Err(Error { message: format!("as Turnip would launch it, {}", error.message), ..error }),
    }
}
