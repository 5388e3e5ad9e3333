//! One dump of NIR, picked out from the lines around it.

use std::sync::LazyLock;

use regex::Regex;

use super::lines::LogLine;
use super::{Draft, regex};
use crate::capture::version;
use crate::{Error, text};

/// A line of the header.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(decl_[a-z]+ |name:|label:|[a-z_][a-z_0-9.]*: (true$|false$|[0-9{]|[A-Z0-9]+_[A-Z0-9_]+$))")
});
/// The lines of the header on which the meaning of the body depends.
static ESSENTIAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(workgroup_size|shared_size|scratch|constants|execution_mode|subgroup_size):"));
/// A line of the body.
static BODY: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:(?:div|con) +)?(?:[0-9]+(?:x[0-9]+)? +%[0-9]+ = |@[a-z_0-9]+(?:$| \(| +//)|block b[0-9]+:|if %|loop( +//.*)? \{$|",
        r"\}$|\} else \{$|(?:break|continue|halt|return)$|// succs:|decl_var |preamble )",
    ))
});
/// What is left of a line of the body when other text has landed in it.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"%[0-9]+(?:$|[ ,.)])|@[a-z_0-9]+(?:$| \()|^(?:[,.)|]|//|\([a-z_]+=)|  (?:break|continue|halt)")
});

/// What is said of a dump that other text has landed in.
pub(super) const MIXED: &str =
    "another thread's output is mixed into this shader: have the program compile its shaders on one thread";

/// A dump that is being read, or is whole.
#[derive(Default)]
pub(super) struct Dump {
    /// Its lines, and what is known of its shader.
    pub draft: Draft,
    /// Whether it has an intrinsic that only AMD has, as the NIR that ACO gets does.
    pub is_for_aco: bool,
    /// Whether its blocks are marked as uniform or not, which of Turnip's forms only the last has.
    pub is_marked: bool,
    declares_function: bool,
    in_body: bool,
    depth: u32,
}

impl Dump {
    /// Starts at the `shader:` line.
    pub fn new(line: LogLine) -> Self {
        let mut draft = Draft::new(line);
        draft.push(line);
        Self { draft, ..Self::default() }
    }

    /// Takes a line if it is NIR, and returns whether that was the last.
    pub fn take(&mut self, line: LogLine) -> bool {
        let (text, draft) = (line.text, &mut self.draft);
        if let Some(error) = version::of_line(text) {
            draft.unreadable(error.on_line(line.number));
        }
        if line.foreign || !self.in_body && !text.starts_with("impl ") {
            if !line.foreign && HEADER.is_match(text) {
                self.declares_function |= text.starts_with("decl_function ");
                draft.push(line);
            } else if if self.in_body { PIECE.is_match(text) } else { ESSENTIAL.is_match(text) || BODY.is_match(text) }
            {
                draft.fail(Error::at(line.number, MIXED));
            }
        } else if !self.in_body {
            (self.in_body, self.depth) = (true, 1);
            draft.push(line);
            if !self.declares_function {
                draft.fail(Error::at(line.number, MIXED));
            }
        } else if BODY.is_match(text) {
            self.depth = self.depth + u32::from(opens(text)) - u32::from(text.starts_with('}'));
            self.is_marked |= text.starts_with("con block");
            self.is_for_aco = self.is_for_aco || text.contains("_amd");
            draft.push(line);
        } else if PIECE.is_match(text) || text.starts_with("impl ") {
            self.depth += u32::from(text.ends_with('{'));
            let message = format!("this line is neither NIR nor another writer's: `{}`", text::excerpt(text));
            draft.fail(Error::at(line.number, message));
        }
        self.in_body && self.depth == 0
    }
}

/// Whether a line of NIR opens a function, a branch or a loop.
pub(super) fn opens(text: &str) -> bool {
    text.ends_with('{')
        && ["impl ", "if ", "} ", "loop ", "div loop ", "con loop "].iter().any(|it| text.starts_with(it))
}
