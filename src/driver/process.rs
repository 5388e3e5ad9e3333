//! Runs a program that may crash or hang.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use wait_timeout::ChildExt;

/// Mesa compiles the largest shaders that we know in a second or two.
const USUAL_TIME: Duration = Duration::from_secs(10);
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Runs a command to its end, and gives all that it printed. One that takes unusually long is stopped if `is_hopeless`.
pub(super) fn run(mut command: Command, is_hopeless: impl FnOnce() -> bool) -> io::Result<(ExitStatus, String)> {
    let mut log: File = tempfile::tempfile()?;
    let mut child = command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let mut status = child.wait_timeout(USUAL_TIME)?;
    if status.is_none() && !is_hopeless() {
        status = child.wait_timeout(TIME_LIMIT - USUAL_TIME)?;
    }
    let Some(status) = status else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::new(io::ErrorKind::TimedOut, "it did not finish"));
    };
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| io::copy(&mut log, &mut bytes))?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}
