//! Runs a program that may crash or hang.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use wait_timeout::ChildExt;

/// Mesa compiles the largest shaders that we know in a few seconds.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Runs a command to its end, and gives all that it printed.
pub(super) fn run(mut command: Command) -> io::Result<(ExitStatus, String)> {
    let mut log: File = tempfile::tempfile()?;
    let mut child = command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::new(io::ErrorKind::TimedOut, format!("it was stopped after {TIME_LIMIT:?}")));
    };
    let mut bytes = Vec::new();
    log.rewind().and_then(|()| io::copy(&mut log, &mut bytes))?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}
