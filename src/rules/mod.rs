//! Rewrite rules: named lines in `rules/`, by topic.
//!
//! A folder named after a GPU family holds that family's lowering rules. Every other file holds algebraic rules,
//! which serve all targets.

mod catalog;
mod diagnose;
mod greedy;
mod instance;
mod matcher;
mod parse;
mod pattern;
mod saturate;
mod sizing;
mod tally;
#[cfg(test)]
mod tests;
mod witness;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use catalog::Source;
pub use diagnose::{Diagnosis, Obstacle};
pub use matcher::Context;
pub use parse::{LONGEST_LINE, PERMISSIONS, Vocabulary, parse, permissions};
pub use pattern::{Condition, Head, Literal, MOST_VARIABLES, Name, Pattern, Property, Relation, Rule, Term};
pub use saturate::{Budget, RuleSet};
pub use sizing::Sizing;
pub use tally::{EQUAL_POLYNOMIALS, Names, REFACTOR, Tally, Usage, Watch};

use crate::capture::Family;
use crate::egraph::{COMMUTE, FOLD};
use crate::{Error, Map, Result};

static SHIPPED: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/rules");

/// The rules for one target.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Equalities among NIR operations.
    pub algebraic: RuleSet,
    /// The rules that add machine nodes.
    pub lowering: RuleSet,
    /// Where each of them is written, in order.
    pub sources: Vec<Source>,
    /// The name of every file, also of other families.
    file_names: Vec<String>,
}

/// A rule file: the path to name in errors, and its text.
pub type File = (PathBuf, String);

impl Rules {
    /// The shipped algebraic rules, and the lowering rules of a family. A file under `overrides` replaces the shipped
    /// file at the same relative path, or is added.
    pub fn load(family: Option<Family>, vocabulary: &Vocabulary, overrides: Option<&Path>) -> Result<Self> {
        let mut files = BTreeMap::new();
        shipped_files(&SHIPPED, &mut files);
        if let Some(folder) = overrides {
            files.extend(user_files(folder)?);
        }
        let algebra = Vocabulary { resolve: &|_| None, is_switch: vocabulary.is_switch };
        let mut rules = Self::default();
        let mut names = Map::default();
        for (relative, (path, text)) in &files {
            let file = catalog::file_name(relative);
            rules.file_names.push(file.clone());
            let folder = family_of(relative);
            let (set, vocabulary) = match folder {
                None => (&mut rules.algebraic, &algebra),
                Some(_) if folder == family => (&mut rules.lowering, vocabulary),
                Some(_) => continue,
            };
            let parsed = parse(text, vocabulary).map_err(|error| error.in_file(path))?;
            for ((line, directions), written) in parsed.into_iter().zip(parse::statements(text)) {
                let Some(name) = directions.first().map(|rule| rule.name) else { continue };
                if [REFACTOR, EQUAL_POLYNOMIALS, COMMUTE, FOLD].contains(&name.as_str()) {
                    return Err(Error::at(line, format!("`{name}` is the name of a step of shirr's own")).in_file(path));
                }
                if let Some((path_before, line_before)) = names.insert(name.as_str(), (path, line)) {
                    let message = format!("`{name}` already names the rule at {}:{line_before}", path_before.display());
                    return Err(Error::at(line, message).in_file(path));
                }
                let (name, text) = (name.as_str(), written.text);
                let (file, path, lowers) = (file.clone(), path.clone(), folder.is_some());
                rules.sources.push(Source { name, file, path, line, text, lowers });
                directions.into_iter().for_each(|rule| set.push(rule));
            }
        }
        Ok(rules)
    }
}

/// The rule files at a path, or else the shipped ones, each with the family whose lowering rules it holds, if any.
pub fn files(path: Option<&Path>) -> Result<Vec<(Option<Family>, File)>> {
    let mut files = BTreeMap::new();
    match path {
        Some(path) => files.extend(user_files(path)?),
        None => shipped_files(&SHIPPED, &mut files),
    }
    // The path may be that of a family's own folder, or of a file in it.
    let family = |relative: &Path, path: &Path| {
        let folder = path.parent().and_then(Path::file_name).filter(|_| relative.iter().count() < 2);
        family_of(folder.map_or(relative, Path::new))
    };
    Ok(files.into_iter().map(|(relative, file)| (family(&relative, &file.0), file)).collect())
}

/// The family whose lowering rules lie at a path within the folder of rules.
fn family_of(relative: &Path) -> Option<Family> {
    Family::ALL.into_iter().find(|family| relative.starts_with(family.name()))
}

fn is_rule_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"))
}

fn shipped_files(folder: &include_dir::Dir, files: &mut BTreeMap<PathBuf, File>) {
    for file in folder.files().filter(|file| is_rule_file(file.path())) {
        let text = file.contents_utf8().unwrap_or_default().into();
        files.insert(file.path().into(), (Path::new("rules").join(file.path()), text));
    }
    folder.dirs().for_each(|inner| shipped_files(inner, files));
}

fn user_files(folder: &Path) -> Result<Vec<(PathBuf, File)>> {
    let mut files = Vec::new();
    for path in crate::text::files_in(folder)? {
        if is_rule_file(&path) || path == folder {
            let text = crate::text::read(&path)?;
            files.push((path.strip_prefix(folder).unwrap_or(&path).into(), (path, text)));
        }
    }
    if files.is_empty() { Err(Error::new("this folder holds no .rules file").in_file(folder)) } else { Ok(files) }
}
