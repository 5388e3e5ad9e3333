//! Where each rule is written, and the names by which a user picks rules.

use std::path::{Path, PathBuf};

use super::tally::{Names, REFACTOR};
use super::{Rules, family_of};
use crate::{Error, Result, text};

/// Where a rule is written.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name.
    pub name: &'static str,
    /// Its file's path within the folder of rules, without `.rules`, such as `float/sign`.
    pub file: String,
    /// The path of that file.
    pub path: PathBuf,
    /// Its line.
    pub line: u32,
    /// That line, without its comment.
    pub text: String,
    /// Whether it is a lowering rule.
    pub lowers: bool,
}

/// The name of a rule file, given its path within the folder of rules.
pub(super) fn file_name(relative: &Path) -> String {
    relative.with_extension("").iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl Rules {
    /// Where the rule with a name is written.
    pub fn source(&self, name: &str) -> Result<&Source> {
        self.sources.iter().find(|source| source.name == name).ok_or_else(|| self.unknown(name, "rule"))
    }

    /// The rules that some names stand for. Each is a rule, a file such as `float/sign`, a folder such as `float`,
    /// or `refactor`. A file or a folder of another family stands for nothing, so that one command serves all targets.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Names> {
        let mut all = Names::new();
        for name in names {
            let name = name.as_ref().trim();
            let path = name.strip_suffix(".rules").unwrap_or(name).trim_end_matches('/');
            let within =
                |file: &str| file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            if self.file_names.iter().any(|file| within(file)) {
                all.extend(self.sources.iter().filter(|source| within(&source.file)).map(|source| source.name));
            } else if name == REFACTOR {
                all.insert(REFACTOR);
            } else {
                all.insert(self.source(name).map_err(|_| self.unknown(name, "rule, rule file or folder"))?.name);
            }
        }
        Ok(all)
    }

    /// The rules of each phase of greedy rewriting, given as names that `+` joins.
    pub fn phases(&self, phases: &[String]) -> Result<Vec<Names>> {
        let phase = |text: &String| {
            let names = self.select(text.split('+'))?;
            let lowering = text.split('+').any(|name| family_of(Path::new(name)).is_some());
            if lowering || names.iter().any(|name| !self.source(name).is_ok_and(|source| !source.lowers)) {
                return Err(Error::new(format!(
                    "a phase may hold only algebraic rules, and `{}` has more",
                    text::excerpt(text)
                )));
            }
            Ok(names)
        };
        phases.iter().map(phase).collect()
    }

    fn unknown(&self, name: &str, what: &str) -> Error {
        let known = self.file_names.iter().map(String::as_str).filter(|_| what != "rule");
        let known = known.chain(self.sources.iter().map(|source| source.name));
        let nearest = text::nearest(name, known);
        Error::new(format!("this target has no {what} named `{}`; the nearest is `{nearest}`", text::excerpt(name)))
    }
}
