//! Sends each of a writer's lines to what it belongs to: a capture, a dump of NIR, or one of the drivers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::dump::{self, Dump, MIXED};
use super::lines::{LogLine, Writer};
use super::radv::Radv;
use super::turnip::Turnip;
use super::{Draft, Found, regex};
use crate::{Error, Result};

/// How logcat and journald say that they have dropped lines.
static LOSS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"chatty.* (expire|identical) [0-9]+ line|Suppressed [0-9]+ messages|message repeated [0-9]+ times")
});

/// The state of a whole log.
#[derive(Default)]
pub(super) struct Scanner {
    writers: BTreeMap<Writer, Stream>,
    /// The last line that said that lines were lost.
    loss: u32,
    /// Whether the last line was RADV's `Device info:`.
    names_device: bool,
    found: Found,
}

/// The state of one writer's lines.
#[derive(Default)]
struct Stream {
    /// A capture that is being read, and whether its present section holds NIR.
    capture: Option<(Draft, bool)>,
    /// A dump that is being read, with Turnip's title if it is a final one.
    dump: Option<(Dump, Option<String>)>,
    /// The headers and the braces that are open, of any number of Turnip's threads.
    open: u32,
    headers: u32,
    /// The number of its last line.
    last: u32,
    radv: Radv,
    turnip: Turnip,
}

impl Scanner {
    pub fn line(&mut self, line: LogLine) -> Result<()> {
        if LOSS.is_match(line.text) {
            self.loss = line.number;
            return Ok(());
        }
        if std::mem::replace(&mut self.names_device, line.text == "Device info:")
            && let Some(name) = line.text.strip_prefix("name = ")
        {
            self.found.devices.entry(name.into()).or_insert(line.number);
        }
        let stream = self.writers.entry(line.writer).or_default();
        if std::mem::replace(&mut stream.last, line.number) < self.loss {
            let error = Error::at(self.loss, "the logger dropped lines of a shader here: log to a file instead");
            stream.dump.iter_mut().for_each(|(dump, _)| dump.draft.fail(error.clone()));
            stream.turnip.fail(&error);
        }
        stream.line(line, &mut self.found)
    }

    pub fn finish(mut self) -> Result<Found> {
        self.writers.values_mut().try_for_each(|stream| stream.finish(&mut self.found))?;
        Ok(self.found)
    }
}

impl Stream {
    fn line(&mut self, line: LogLine, found: &mut Found) -> Result<()> {
        let (text, starts_dump) = (line.text, line.text.starts_with("shader: MESA_SHADER_"));
        if text == "=== Device" {
            self.finish(found)?;
            self.capture = Some((Draft::new(line), false));
        }
        if let Some((capture, in_nir)) = &mut self.capture {
            if !(starts_dump && !*in_nir || text.starts_with("NIR (final form) for ")) {
                *in_nir = text.strip_prefix("=== ").map_or(*in_nir, |title| title.contains("NIR"));
                if !line.foreign {
                    capture.push(line);
                }
                return Ok(());
            }
            self.finish(found)?;
        }
        // Turnip numbers shaders from 1, so what was left open belongs to a process that has ended.
        if text.starts_with("dump nir1: ") {
            self.finish(found)?;
        }
        if starts_dump || text.starts_with("Native code ") {
            return self.start(line, starts_dump, found);
        }
        if !line.foreign {
            self.headers -= u32::from(text.starts_with("impl ")).min(self.headers);
            self.open = (self.open + u32::from(dump::opens(text))).saturating_sub(text.starts_with('}').into());
        }
        match &mut self.dump {
            Some(_) if text.starts_with("NIR (final form) for ") => self.turnip.line(line, found),
            // The lock has passed to another thread, or another run has begun.
            Some(_) if text == "After RA:" => self.cut(found).and_then(|()| self.radv.line(line, found)),
            Some((dump, _)) => {
                if text.starts_with("***")
                    && text.ends_with("***")
                    && (text.contains("STATS") || self.radv.is_printing_figures())
                {
                    dump.draft.fail(Error::at(line.number, MIXED));
                }
                if dump.take(line) { self.hand_over(found) } else { Ok(()) }
            }
            None => self.turnip.line(line, found).and_then(|()| self.radv.line(line, found)),
        }
    }

    /// Starts a dump, or Turnip's code.
    fn start(&mut self, line: LogLine, starts_dump: bool, found: &mut Found) -> Result<()> {
        let mixed = Error::at(line.number, MIXED);
        if line.writer.is_thread {
            (self.open, self.headers) = (0, 0);
        }
        let overlaps = !line.writer.is_thread && (self.open + self.headers > 0 || self.turnip.is_printing_code());
        if overlaps {
            self.turnip.fail(&mixed);
            self.dump
                .iter_mut()
                .filter(|(_, title)| title.is_some())
                .for_each(|(dump, _)| dump.draft.fail(mixed.clone()));
        }
        self.cut(found)?;
        if starts_dump {
            if line.writer.is_thread {
                self.turnip.cut(found)?;
            }
            let (mut dump, title) = (Dump::new(line), self.turnip.take_title());
            if overlaps && title.is_some() || self.radv.is_printing_figures() {
                dump.draft.fail(mixed);
            }
            self.headers += 1;
            self.dump = Some((dump, title));
        } else {
            self.turnip.line(line, found)?;
            if overlaps {
                self.turnip.fail(&mixed);
            }
        }
        Ok(())
    }

    /// Gives up on the dump that is being read.
    fn cut(&mut self, found: &mut Found) -> Result<()> {
        self.dump
            .iter_mut()
            .for_each(|(dump, _)| dump.draft.fail(Error::new("the log breaks off in this shader's NIR")));
        self.hand_over(found)
    }

    fn hand_over(&mut self, found: &mut Found) -> Result<()> {
        match self.dump.take() {
            Some((dump, Some(title))) => self.turnip.nir(title, dump),
            Some((dump, None)) => self.radv.nir(dump, found)?,
            None => {}
        }
        Ok(())
    }

    fn finish(&mut self, found: &mut Found) -> Result<()> {
        self.capture.take().map_or(Ok(()), |(capture, _)| found.add_capture(capture))?;
        (self.open, self.headers) = (0, 0);
        // Whichever dump this is, its shader is lost, and that must be said.
        if let Some((Dump { mut draft, .. }, _)) = self.dump.take() {
            draft.fail(Error::new("the log breaks off in this shader's NIR"));
            found.add(draft)?;
        }
        self.turnip.finish(found)?;
        self.radv.finish(found)
    }
}
