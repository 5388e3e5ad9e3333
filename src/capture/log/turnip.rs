//! Turnip's log: several dumps of NIR for each shader, of which the last is announced, and then the code.
//!
//! Lines are written whole, but nothing keeps threads apart, and nothing in the code names its NIR. So the two are paired
//! only where no other shader of that stage and name is waiting.

use std::sync::LazyLock;

use regex::Regex;

use super::dump::{Dump, MIXED};
use super::lines::LogLine;
use super::{Draft, Found, regex};
use crate::capture::{Family, version};
use crate::{Error, Map, Result};

/// The stage and the name in the line before a final dump, or before code.
static TITLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(?:NIR \(final form\) for|Native code .*?for unnamed) (\w+ shader .*?)(?: with \w+ \w+)?:$")
});
/// A line of code or of its interface.
static LISTING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(;|@[a-z]+\(|l[0-9]+:$|(\([a-z0-9]+\) ?)*[a-z][a-z0-9._]*($| +[-(#!0-9]| +[a-z]+[-0-9.<\[]))")
});
/// The numbers that Turnip gives a shader and its variant, which differ from run to run.
static SERIAL: LazyLock<Regex> = LazyLock::new(|| regex(r" prog [0-9]+/[0-9]+:"));

/// Code that is being read.
struct Code {
    draft: Draft,
    title: String,
    has_preamble: bool,
}

/// The state of one writer's log.
#[derive(Default)]
pub(super) struct Turnip {
    /// The stage and the name of the final dump that comes next.
    announced: Option<String>,
    /// By stage and name, the final dumps that wait for their code.
    waiting: Map<String, Vec<Draft>>,
    /// By stage and name, the number of the last shader that got code.
    paired: Map<String, usize>,
    code: Option<Code>,
}

impl Turnip {
    /// Whether code is being printed.
    pub fn is_printing_code(&self) -> bool {
        self.code.is_some()
    }

    /// Spoils the code that is being read.
    pub fn fail(&mut self, error: &Error) {
        self.code.iter_mut().for_each(|code| code.draft.fail(error.clone()));
    }

    /// The title of the dump that starts here, if it is a final one.
    pub fn take_title(&mut self) -> Option<String> {
        self.announced.take()
    }

    /// Takes a final dump, whole or not.
    pub fn nir(&mut self, title: String, Dump { mut draft, is_marked, .. }: Dump) {
        if !is_marked {
            draft.fail(Error::new(MIXED));
        }
        draft.entitle("NIR (final form)", Family::Adreno);
        draft.is_binning = title.starts_with("BVERT ");
        let rivals = self.waiting.entry(title).or_default();
        if let Some(rival) = rivals.last_mut() {
            for draft in [rival, &mut draft] {
                draft.fail(Error::new(MIXED));
            }
        }
        rivals.push(draft);
    }

    /// Takes a line that is in no dump of NIR.
    pub fn line(&mut self, line: LogLine, found: &mut Found) -> Result<()> {
        let text = line.text;
        if let Some(title) = TITLE.captures(text).filter(|_| text.starts_with('N')) {
            found.has_code = true;
            match text.starts_with("NIR") {
                true => self.announced = Some(title[1].into()),
                false => self.open(line, &title[1], found)?,
            }
        } else if let Some(code) = self.code.as_mut().filter(|_| !line.foreign && LISTING.is_match(text)) {
            code.draft.push(LogLine { text: &SERIAL.replace(text, " prog 0/0:"), ..line });
            code.has_preamble |= text.contains("shpe");
            if text.ends_with(if code.has_preamble { " early-preamble" } else { " double_threadsize" }) {
                self.paired.insert(std::mem::take(&mut code.title), found.len());
                self.code.take().map_or(Ok(()), |code| found.add(code.draft))?;
            }
        }
        Ok(())
    }

    /// Ends the log, or one process's part of it.
    pub fn finish(&mut self, found: &mut Found) -> Result<()> {
        self.cut(found)?;
        for mut draft in std::mem::take(&mut self.waiting).into_values().flatten() {
            draft.fail(Error::new("no code follows this shader's NIR: the log is cut short, or Turnip failed on it"));
            found.add(draft)?;
        }
        Ok(())
    }

    /// Gives up on the code that is being read.
    pub fn cut(&mut self, found: &mut Found) -> Result<()> {
        let Some(Code { mut draft, .. }) = self.code.take() else { return Ok(()) };
        draft.fail(Error::new("the log breaks off in this shader's code, before the lines that give its interface"));
        found.add(draft)
    }

    fn open(&mut self, line: LogLine, title: &str, found: &mut Found) -> Result<()> {
        self.cut(found)?;
        let mut draft = self.waiting.get_mut(title).and_then(Vec::pop).unwrap_or_else(|| {
            // This may be the code of the last such shader, if that took another thread's.
            self.paired.get(title).into_iter().for_each(|&last| found.doubt(last..last + 1));
            let mut draft = Draft::new(line);
            draft.fail(Error::new(
                "this code has no NIR before it: the log must start earlier, with IR3_SHADER_DEBUG=disasm",
            ));
            draft
        });
        if let Some(error) = version::of_line(line.text) {
            draft.unreadable(error.on_line(line.number));
        }
        draft.section("IR3 Assembly", line.number);
        draft.push(line);
        self.code = Some(Code { draft, title: title.into(), has_preamble: false });
        Ok(())
    }
}
