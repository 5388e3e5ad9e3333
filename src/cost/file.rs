//! Files that change a cost model, and the files that those extend.

use std::path::{Path, PathBuf};

use toml::de::DeTable;
use toml::{Table, Value};

use super::{CostModel, SHIPPED, scope};
use crate::capture::Gpu;
use crate::{Error, Result, text};

const EXTENDS: &str = "extends";
/// How many files one model may be made of. A few that each extend the next twice would otherwise take for ever.
const MOST_FILES: usize = 64;

/// Applies a file or a shipped model.
pub(super) fn load(model: &mut CostModel, name: &Path) -> Result<()> {
    Loader { model, chain: Vec::new(), files: 0 }.load(Path::new(""), name)
}

struct Loader<'a> {
    model: &'a mut CostModel,
    /// The files that are being read, each of which extends the next.
    chain: Vec<PathBuf>,
    files: usize,
}

/// One value that a file gives.
struct Assignment<'a> {
    key: Vec<&'a str>,
    value: &'a Value,
    /// Where its key starts in the file, in bytes.
    offset: usize,
}

impl Loader<'_> {
    /// Applies what a name stands for: the file of that name in `folder`, or else a model that ships.
    fn load(&mut self, folder: &Path, name: &Path) -> Result<()> {
        let (path, word) = (folder.join(name), name.to_string_lossy());
        let objectives = SHIPPED.get_dir("objectives").expect("objectives ship").files();
        let objectives =
            objectives.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)));
        let objectives: Vec<_> = objectives.collect();
        // A folder of output may well be named after the model that made it.
        let (identity, source) = if path.exists() && !path.is_dir() {
            (path.canonicalize().unwrap_or_else(|_| path.clone()), text::read(&path)?)
        } else if let Some(&(_, source)) = objectives.iter().find(|&&(known, _)| known == word) {
            (name.to_owned(), source.to_owned())
        } else if let Ok(gpu) = word.parse::<Gpu>() {
            let ours = self.model.gpu;
            let differs = || Error::new(format!("this model is for {gpu}, and a shader is for {ours}"));
            return if gpu == ours { Ok(()) } else { Err(differs()) };
        } else {
            let names = objectives.iter().map(|&(name, _)| name).chain(Gpu::ALL.map(Gpu::name));
            let (path, nearest) = (path.display(), text::nearest(&word, names));
            return Err(Error::new(format!("there is no cost model `{path}`: the nearest that ships is `{nearest}`")));
        };
        self.files += 1;
        if self.chain.contains(&identity) {
            return Err(Error::new(format!("`{word}` extends itself")));
        } else if self.files > MOST_FILES {
            return Err(Error::new(format!("a cost model may be made of at most {MOST_FILES} files")));
        }
        self.chain.push(identity);
        self.apply(&source, path.parent().unwrap_or(folder)).map_err(|error| error.in_file(&path))?;
        self.chain.pop();
        Ok(())
    }

    fn apply(&mut self, source: &str, folder: &Path) -> Result<()> {
        let (table, mut assignments) = (text::toml::<Table>(source)?, Vec::new());
        let spans = DeTable::parse(source).expect("it has been parsed").into_inner();
        flatten(&table, &spans, &[], &mut assignments);
        // Bases come first, then keys for every GPU, for a family and for one GPU, so that the narrowest wins.
        let breadth = |key: &[&str]| (key != [EXTENDS], key[0].parse::<Gpu>().is_ok(), !scope(key[0]).is_empty());
        assignments.sort_by_key(|assignment| (breadth(&assignment.key), assignment.offset));
        assignments.into_iter().try_for_each(|Assignment { key, value, offset }| {
            let done = match key[..] {
                [EXTENDS] => self.extend(folder, value),
                [.., EXTENDS] => Err(Error::new("`extends` belongs above the first table")),
                [word] if text::likeness(word, EXTENDS) > 700 => {
                    Err(Error::new(format!("there is no key `{word}`: the nearest is `{EXTENDS}`")))
                }
                _ => self.model.assign(&key, value.clone()),
            };
            // An error in a base has its own file, and no line of this one.
            done.map_err(
                |error| if error.file.is_some() { error } else { error.on_line(text::line_at(source, offset)) },
            )
        })
    }

    fn extend(&mut self, folder: &Path, bases: &Value) -> Result<()> {
        bases.as_array().map_or(std::slice::from_ref(bases), Vec::as_slice).iter().try_for_each(|base| {
            let name =
                base.as_str().ok_or_else(|| Error::new("`extends` takes a name in quotes, or a list of them"))?;
            self.load(folder, Path::new(name))
        })
    }
}

/// Lists the values under a table. An empty table counts as one, so that its name is checked too.
fn flatten<'a>(table: &'a Table, spans: &DeTable, path: &[&'a str], out: &mut Vec<Assignment<'a>>) {
    for (spanned, inner_spans) in spans {
        let (name, value) = table.get_key_value(spanned.get_ref().as_ref()).expect("both come from one text");
        let key = [path, &[name.as_str()]].concat();
        match (value.as_table().filter(|inner| !inner.is_empty()), inner_spans.get_ref().as_table()) {
            (Some(inner), Some(spans)) => flatten(inner, spans, &key, out),
            _ => out.push(Assignment { key, value, offset: spanned.span().start }),
        }
    }
}
